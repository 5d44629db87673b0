test_that("autocorrelation times match an autoregression's closed form", {
  skip_on_cran()
  set.seed(1)
  rho <- c(-0.5, 0, 0.5, 0.9, 0.98)
  times <- estimate_moment_times(simulate_ar1(1e6, rho), c(250001, 749999), 2L)
  expect_lt(max(abs(times$values / ((1 + rho) / (1 - rho)) - 1)), 0.3)
  expect_lt(max(abs(times$squares / ((1 + rho^2) / (1 - rho^2)) - 1)), 0.3)
})

test_that("they ignore units, and are long when chains disagree or never move", {
  set.seed(2)
  x <- simulate_ar1(1000, 0.5)
  expect_equal(
    estimate_autocorrelation_times(x * 1e-9, 1000), estimate_autocorrelation_times(x + 1e8, 1000), tolerance = 1e-6
  )
  expect_gt(estimate_autocorrelation_times(x + rep(c(-5, 5), each = 500), c(500, 500)), 400)
  expect_equal(estimate_autocorrelation_times(0 * x + 0.1, 1000), 1000)
})

test_that("a slow direction that no coordinate shows still sets the ESS", {
  skip_on_cran()
  set.seed(3)
  x <- simulate_ar1(8000, c(0.97, rep(0, 39))) %*% qr.Q(qr(draw_normals(40, 40)))
  expect_lt(stein_test(x, new_standard_normal())$ess, 8000 / 35)
})

test_that("a weak, slow component is detected, with its mean lag", {
  set.seed(4)
  x <- sqrt(0.05) * simulate_ar1(20000, rep(0.98, 9)) + sqrt(0.95) * draw_normals(20000, 9)
  times <- estimate_moment_times(x, 20000)
  expect_equal(stats::median(times$values), 0.95 + 0.05 * 99, tolerance = 0.25)
  expect_equal(stats::median(times$mean_lag), 0.05 * 99 * (99 - 1 / 99) / (0.95 + 0.05 * 99), tolerance = 0.5)
})

test_that("all statistics share their signs, and the first replicate has none flipped", {
  set.seed(1)
  sums <- stats::rnorm(60)
  scaled <- outer(sums, 1:50 / 50)
  values <- .Call(ffi_bootstrap_statistics, list(tcrossprod(sums)), list(scaled), rep(0.5, 60), 5000L, new_seed())
  expect_equal(values[, 1], values[, 2])
  expect_equal(values[1, 1], sum(sums)^2)
  expect_equal(mean(values[-1, 1]), sum(sums^2), tolerance = 0.1)
})

test_that("the negative log p-value follows the rank, and is unbounded", {
  expect_equal(compute_neg_log_p(c(5, 5, 1:4))[1:4], -log(c(2, 2, 6, 5) / 6))
  set.seed(2)
  expect_equal(compute_neg_log_p(c(30, stats::rexp(5000)))[1], 30, tolerance = 0.2)
})

test_that("a large error reaches the smallest p-value through a statistic of low weight", {
  set.seed(3)
  x <- draw_normals(2000, 20)
  x[, 2] <- 0.954 * x[, 2] + 0.3 * x[, 1]
  result <- stein_test(x, new_standard_normal())
  expect_equal(result$p.value, 0.001)
  expect_equal(result$components[["correlations"]], 0.001)
})

test_that("a deficit in spread is discounted, and an excess is not", {
  expect_equal(compute_scale_correction(cbind(rep(c(6, -4), 5)), 100), 1 / 0.9^2)
  expect_equal(compute_scale_correction(cbind(rep(c(-6, 4), 5)), 100), 1 / 1.1)
  expect_equal(compute_scale_correction(cbind(numeric(10)), 100), 1)
})

test_that("the whole test agrees with its reference implementation", {
  skip_on_cran()
  set.seed(4)
  mixing <- chol(0.6^abs(outer(1:3, 1:3, "-")))
  simulate_slow_component <- function() {
    sqrt(0.04) * simulate_ar1(2500, rep(0.97, 3)) + sqrt(0.96) * draw_normals(2500, 3)
  }
  # Redraw until the slow component is detected, as it is in about half of the samples.
  repeat {
    slow <- simulate_slow_component()
    if (estimate_reference_dependence(slow, slow, 2500)$has_long_lag) break
  }
  cases <- list(
    list(repeat_rows(simulate_ar1(600, c(0.5, 0.2, 0.7)), 0.4)[1:1200, ] %*% mixing * 0.93, c(700, 500)),
    list(simulate_ar1(900, c(0.8, -0.3, 0.5)) %*% mixing * 1.05, 900), list(slow, 2500)
  )
  for (case in cases) {
    x <- case[[1]]
    s <- -x %*% chol2inv(mixing)
    reference <- withr::with_seed(1, run_reference_test(x, s, case[[2]], 999))
    result <- withr::with_seed(1, stein_test(data.frame(x, .chain = rep(seq_along(case[[2]]), case[[2]])), score = s))
    expect_equal(unname(result$components), reference$components)
    expect_equal(unname(c(result$statistic, result$bootstrap)), reference$combined, tolerance = 1e-6)
    expect_equal(result$p.value, reference$p.value)
  }
})

test_that("the kernels detect errors that no feature does", {
  set.seed(5)
  x <- draw_normals(3000, 3)
  # Any two of these are independent normals, but the product of all three is positive.
  parity <- stein_test(cbind(x[, 1:2], abs(x[, 3]) * sign(x[, 1] * x[, 2])), new_standard_normal())
  expect_equal(parity$components[["kernel"]], 0.001)
  expect_identical(parity$verdict, "rejected")
  # A ripple whose wavelength is about the standard deviation.
  ripple <- stein_test(c(x), score = -c(x) + 2 * sin(7 * c(x)))
  expect_equal(ripple$components[["narrow kernel"]], 0.001)
  expect_gt(ripple$components[["kernel"]], 0.001)
})

simulate_ar1_vector <- function(n, rho) simulate_ar1(n, rho)[, 1]

compute_gaussian_beta <- function(rho) {
  grid <- seq(-6, 6, by = 0.02)
  gap <- outer(grid, grid, function(x, y) dnorm(x) * (dnorm(y, rho * x, sqrt(1 - rho^2)) - dnorm(y)))
  sum(abs(gap)) * 0.02^2 / 2
}

test_that("the coefficients match those of a Gaussian AR(1)", {
  skip_on_cran()
  withr::local_seed(1)
  lags <- c(20, 1, 5, 100)
  for (rho in c(-0.5, 0.95)) {
    result <- mixing_coefficients(simulate_ar1_vector(1e5, rho), lags)
    alpha <- abs(asin(rho^lags)) / (2 * pi)
    expect_identical(result$lag, as.integer(lags))
    expect_lt(max(abs(result$beta - vapply(rho^lags, compute_gaussian_beta, 1))), 0.04)
    expect_lt(max(abs(result$alpha - alpha)), 0.02)
    expect_equal(result$tau, 4 * dnorm(qnorm(result$alpha)), tolerance = 0.03)
    expect_identical(attr(result, "decay"), "consistent")
  }
})

test_that("independent draws are near zero, and dependence with no correlation is seen", {
  skip_on_cran()
  withr::local_seed(2)
  expect_lt(max(mixing_coefficients(matrix(rt(2e4, 2), 4000), 1:10)$beta), 0.06)
  x <- cbind(plain = rnorm(2e4), hidden = abs(simulate_ar1_vector(2e4, 0.95)) * sample(c(-1, 1), 2e4, TRUE))
  result <- mixing_coefficients(x, 1, threads = 2)
  expect_gt(result$alpha, 0.12)
  expect_identical(result$variable, "hidden")
  expect_identical(mixing_coefficients(x, 1, threads = 1), result)
  expect_equal(mixing_coefficients(score_draws(1e8 + x / 4, score = x), 1), result, tolerance = 1e-3)
})

test_that("pairs never span two chains, and chains that disagree do not mix", {
  withr::local_seed(3)
  constant_chains <- lapply(1:500, function(i) matrix(rep(rnorm(1), 4)))
  expect_gt(mixing_coefficients(constant_chains, 2)$beta, 0.9)
  expect_identical(attr(mixing_coefficients(constant_chains), "decay"), "inconclusive")
  separated <- mixing_coefficients(list(rnorm(2000), rnorm(1500, 8)))
  expect_identical(attr(separated, "decay"), "too slow")
  expect_output(print(separated), "too slowly")
})

test_that("a power law is too slow even when it ends in the noise", {
  new_decay_table <- function(beta) data.frame(beta = beta, noise = 0.02)
  expect_identical(classify_decay(new_decay_table(0.2 * (2^(0:10))^-0.4)), "too slow")
  expect_identical(classify_decay(new_decay_table(0.4 * 0.98^(2^(0:10)))), "consistent")
})

test_that("results print and plot, and bad input is refused", {
  withr::local_seed(4)
  x <- simulate_ar1_vector(1000, 0.5)
  expect_output(print(mixing_coefficients(x)), "tau +noise.*consistent")
  expect_plot(plot(mixing_coefficients(cbind(x, 1))))
  for (lags in list(0, 1.5, 501, NA, "1", numeric())) expect_abort(mixing_coefficients(x, lags), "`lags` must be")
  expect_abort(mixing_coefficients(x, rep(1, 1e5)), "limit")
  expect_abort(mixing_coefficients(rep(1, 50)), "are constant")
  expect_abort(mixing_coefficients(1:3), "too short")
  expect_abort(mixing_coefficients(cbind(x, .log_weight = 0)), "weighted")
})

test_that("dependence on another variable's past is seen, and nothing printed is called a bound", {
  withr::local_seed(5)
  noise <- rnorm(4001)
  result <- mixing_coefficients(cbind(a = noise[-4001], b = noise[-1], c = rnorm(4000)), 1:2)
  expect_gt(result$beta[1], 0.9)
  expect_gt(result$tau[1], 1)
  expect_identical(result$variable[1], "a")
  expect_lt(result$beta[2], 0.1)
  expect_no_match(capture_print(result), "bound")
})

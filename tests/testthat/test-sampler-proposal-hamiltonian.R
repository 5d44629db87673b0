test_that("divergences are counted, printed, warned of and passed to the test", {
  set.seed(1)
  expect_warning(
    fit <- metropolis(target_product("quartic", 2), 1000, c(0, 0), proposal = proposal_nuts(0.8), chains = 2),
    class = "steinmc_warning_divergent"
  )
  total <- get_fit_state(fit, 1)$divergent + get_fit_state(fit, 2)$divergent
  expect_output(print(fit), paste("Divergences:", total, "of 2,000 transitions"))
  expect_equal(stein_test(fit, effort = 0)$divergences, c(divergent = total, transitions = 2000))
  expect_equal(sum(read_draws(fit[1:500, ])$divergent) + sum(read_draws(fit[501:1000, ])$divergent), total)
  expect_null(read_draws(metropolis(target_normal(), 20))$divergent)
})

test_that("divergences in warm-up shorten the step", {
  skip_on_cran()
  set.seed(2)
  target <- target_density(function(u) 0.1 * u - exp(u), function(u) 0.1 - exp(u))
  fit <- suppressWarnings(metropolis(target, 2000, 0, proposal = proposal_nuts()))
  expect_gt(mean(acceptance_rate(fit)), 0.9)
  expect_lt(compute_max_z(fit, 0.1, exp), 4.5)
})

test_that("an undeclared support boundary is not a divergence", {
  set.seed(3)
  target <- target_density(function(x) if (x > 0) -x^2 / 2 else -Inf, function(x) -x)
  for (proposal in list_other_proposals()[1:2]) {
    expect_silent(fit <- metropolis(target, 2000, 1, proposal = proposal, chains = 2))
    expect_lt(compute_max_z(fit, sqrt(2 / pi)), 5)
  }
})

test_that("a badly scaled and rotated normal costs few gradients", {
  set.seed(4)
  cholesky <- t(qr.R(qr(10^seq(-2, 2, length.out = 8) * qr.Q(qr(matrix(rnorm(64), 8))), tol = 0)))
  precision <- chol2inv(t(cholesky))
  gradients <- 0
  target <- target_density(function(x) -sum(x * precision %*% x) / 2, function(x) {
    gradients <<- gradients + 1
    -precision %*% x
  })
  fit <- metropolis(target, 1000, rep(50, 8), proposal = proposal_nuts(), chains = 1)
  expect_lt(gradients / min(summarise_variables(fit)$ess), 20)
})

test_that("tuned steps have no energy error on a normal target, whatever its dimension", {
  set.seed(7)
  fit <- metropolis(target_normal(numeric(100), sd = 1:100), 200, proposal = proposal_nuts(), chains = 1)
  expect_equal(acceptance_rate(fit), 1, ignore_attr = TRUE)
  expect_gt(get_fit_state(fit)$transition$scale, 1)
})

test_that("a few high-variance directions among many variables get a low-rank covariance", {
  skip_on_cran()
  set.seed(5)
  directions <- qr.Q(qr(matrix(rnorm(600 * 2), 600)))
  apply_precision <- function(x) x - 0.99 * drop(directions %*% crossprod(directions, x))
  target <- target_density(function(x) -sum(x * apply_precision(x)) / 2, function(x) -apply_precision(x))
  fit <- metropolis(target, 20, rnorm(600), proposal = proposal_nuts(), chains = 1, warmup = 300)
  transition <- get_fit_state(fit)$transition
  expect_output(print(fit), "low-rank")
  expect_gt(min(colSums(crossprod(transition$directions[, 1:2], directions)^2)), 0.5)
  expect_gt(min(transition$direction_scales[1:2]), 2)
})

test_that("a chain recovers from a start with a huge gradient", {
  set.seed(6)
  target <- target_density(function(x) x - exp(x), function(x) 1 - exp(x))
  fit <- metropolis(target, 500, 60, proposal = proposal_nuts(), chains = 1)
  expect_lt(compute_max_z(fit, 1, exp), 5)
})

test_that("NUTS reaches the neck of a funnel that is written in R", {
  set.seed(1)
  funnel <- target_density(function(x) -x[1]^2 / 18 + sum(stats::dnorm(x[-1], 0, exp(x[1] / 2), TRUE)))
  draws <- as.matrix(suppressWarnings(metropolis(funnel, 2000, numeric(10), proposal = proposal_nuts())))
  expect_equal(stats::quantile(draws[, 1], 0.02, names = FALSE), stats::qnorm(0.02, 0, 3), tolerance = 0.15)
})

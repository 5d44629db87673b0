test_that("a normal's means and second moments are exact, beside the plain averages", {
  set.seed(1)
  covariance <- 0.7^abs(outer(1:3, 1:3, "-"))
  x <- simulate_ar1(1000, rep(0.5, 3)) %*% chol(covariance) + rep(1:3, each = 1000)
  target <- target_normal(c(a = 1, b = 2, c = 3), cov = covariance)
  result <- stein_estimate(x, target)
  expect_named(result, c("variable", "mean", "mean_se", "estimate", "se"))
  expect_identical(result$variable, c("a", "b", "c"))
  expect_equal(result$mean, colMeans(x))
  expect_equal(result$mean_se, rep(sqrt(3 / 1000), 3), tolerance = 0.3)
  expect_equal(result$estimate, 1:3, tolerance = 1e-7)
  products <- stein_estimate(x, target, f = function(x) cbind(ab = x[, "a"] * x[, "b"], x[, "c"]^2))
  expect_equal(
    products[c("variable", "estimate")], data.frame(variable = c("ab", "f[2]"), estimate = c(2.7, 10)), tolerance = 1e-6
  )
})

test_that("on skewed and constrained targets the errors shrink, and the intervals cover", {
  skip_on_cran()
  set.seed(2)
  gamma <- target_density(score = function(x) 2 / x - 1, lower = 0, vectorised = TRUE)
  result <- do.call(
    rbind, replicate(200, stein_estimate(stats::rgamma(500, 3), gamma, f = function(x) log(x[, 1])), FALSE)
  )
  expect_lt(mean((result$estimate - digamma(3))^2), mean((result$mean - digamma(3))^2) / 10)
  expect_gt(mean(abs(result$estimate - digamma(3)) < 1.96 * result$se), 0.82)
  expect_gt(mean(abs(result$estimate - digamma(3)) > 0.3 * result$se), 0.4)
  case <- support_cases$simplex
  weights <- stein_estimate(case$draw(1000), new_support_target(case, case$score))
  expect_lt(max(abs(weights$estimate - case$exact[1:3]) / weights$se), 6)
})

test_that("weights count, and useless scores leave the plain average", {
  set.seed(3)
  x <- stats::rnorm(2000, sd = 2)
  result <- stein_estimate(x, target_normal(1), weights = stats::dnorm(x, 1) / stats::dnorm(x, 0, 2))
  expect_equal(result$estimate, 1)
  expect_lt(abs(result$mean - 1), 5 * result$mean_se)
  uninformative <- suppressWarnings(stein_estimate(x, score = stats::rnorm(2000)))
  expect_identical(uninformative$estimate, uninformative$mean)
  expect_equal(stein_estimate(c(1, 2, 4), target_normal())$estimate, 7 / 3)
})

test_that("on approximate draws a standard error covers the truth, or is infinite", {
  skip_on_cran()
  set.seed(4)
  # A mean-field approximation to eight schools, which is too narrow in log tau.
  x <- draw_normals(2000, 10) * rep(c(0.3, rep(2, 9)), each = 2000) + rep(c(1.5, rep(4.5, 9)), each = 2000)
  x <- `colnames<-`(cbind(exp(x[, 1]), x[, -1]), colnames(draw_schools(1)))
  result <- stein_estimate(x, new_schools_target(), f = function(x) log(x[, "tau"]))
  expect_equal(result$mean, mean(log(x[, "tau"])))
  expect_lt(abs(result$estimate - mean(schools$quantile(stats::ppoints(1e4)))), 4.5 * result$se)
  expect_lt(result$se, 0.1)
  expect_warning(result <- stein_estimate(x, new_schools_target(), effort = 0), class = "steinmc_warning_unbounded")
  expect_identical(result$se[1], Inf)
  # An exact control variate is right for any draws.
  expect_equal(expect_no_warning(stein_estimate(x[, 2], score = -x[, 2]))$estimate, 0, tolerance = 1e-6)
})

test_that("a faulty f is refused", {
  run_estimate <- function(f) stein_estimate(draw_normal_matrix(50, 2), target_normal(), f = f)
  expect_abort(run_estimate(function(x) stop("no {luck}")), "`f` failed: no \\{luck")
  expect_abort(run_estimate(sum), "for each of the 50 draws")
  expect_abort(run_estimate(function(x) 1 / (seq_len(50) - 7)), "Inf at chain 1, row 7")
})

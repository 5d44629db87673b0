fit_normal <- function(x) target_normal(mean(x), sd = sd(x))

test_that("p-values are uniform for a true model, and a skewed sample is rejected", {
  skip_on_cran()
  set.seed(1)
  p <- replicate(30, stein_model_test(rnorm(30, 5, 3), fit_normal, replicates = 19)$p.value)
  expect_lt(abs(mean(p) - 0.525), 4 * sqrt(1 / 12 / 30))
  skewed <- stein_model_test(rgamma(1500, 10), fit_normal, replicates = 39)
  expect_equal(skewed$p.value, 0.025)
  expect_output(print(skewed), "Rejected.*skew")
})

test_that("simulated data follow the fitted target, in the form of the user's", {
  set.seed(2)
  data <- data.frame(b = rexp(3000), a = rexp(3000))
  simulate_data <- function(target) new_data_simulator(NULL, target, score_draws(data, target), data, 1L)()
  cov <- matrix(c(4, 1, 1, 1), 2)
  targets <- list(
    target_student(5, c(a = 1, b = -1), scale_matrix = cov), target_product(marginal("gamma", 3), 2, scale = 1:2),
    target_mixture(list(target_normal(c(0, 0)), target_normal(c(2, 1), cov = cov)), c(1, 3)),
    target_density(function(x) log(x[["a"]]) - sum(x), lower = 0, variables = c("a", "b"))
  )
  for (target in targets) {
    drawn <- simulate_data(target)
    expect_named(drawn, c("b", "a"))
    expect_gt(stein_test(drawn, target, independent = TRUE, effort = 0)$p.value, 0.001)
  }
  expect_lt(abs(cor(drawn$a[-1], drawn$a[-3000])), 0.08)
})

test_that("the user's simulation is used, and a fit may fail occasionally", {
  set.seed(3)
  calls <- 0
  fit_unreliably <- function(x) if ((calls <<- calls + 1) == 5) stop("no fit") else fit_normal(x)
  # Against skewed simulations, skewed data are nothing unusual.
  result <- stein_model_test(rexp(100), fit_unreliably, simulate = function(target, n) rexp(n)^2, replicates = 19)
  expect_gt(result$p.value, 0.5)
  expect_equal(c(result$failures, calls), c(1, 21))
})

test_that("invalid inputs are reported", {
  skip_on_cran()
  set.seed(4)
  x <- rnorm(50)
  expect_abort(stein_model_test(x, mean), "must return a target")
  expect_abort(stein_model_test(x, function(x) stop("no {luck}")), "`fit` failed: no \\{luck")
  expect_abort(stein_model_test(x, function(y) if (y[1] == x[1]) fit_normal(y)), "20 of 20 simulated")
  expect_abort(stein_model_test(x, fit_normal, simulate = function(n) rnorm(3)), "must return 50 rows")
  expect_abort(stein_model_test(c(x, NA), fit_normal), "NA")
  expect_abort(stein_model_test(1:3, fit_normal), "at least 5 more")
  fit_bimodal <- function(x) target_density(function(x) -(abs(x) - 40)^2)
  expect_abort(stein_model_test(x + c(-40, 40), fit_bimodal), "Give `simulate`")
})

test_that("the normal's reference values hold", {
  set.seed(1)
  exact <- c(0.37202, 0.61411, 0.65766)
  expect_equal(compute_exact_speed(2.38, c(1, 10, 100)) / 2, exact, tolerance = 1e-5)
  result <- dirichlet_form(function(x) x[, 1], "normal", c(1, 10, 100), 2.38)
  expect_near_truth(result$estimate, result$se, exact)
  expect_equal(result$limit, rep(0.66287, 3), tolerance = 1e-5)
})

test_that("a nonlinear function of two coordinates converges on the quartic", {
  set.seed(2)
  result <- dirichlet_form(function(x) sin(2 * x[, 1]) * x[, 2], "quartic", c(2, 101), 1.18, coordinates = 2)
  compute_mean <- function(f) integrate(function(x) f(x) * exp(-x^4), -Inf, Inf)$value / (gamma(0.25) / 2)
  gradient <- compute_mean(function(x) 4 * cos(2 * x)^2) * compute_mean(function(x) x^2) +
    compute_mean(function(x) sin(2 * x)^2)
  expect_equal(result$limit[1], 1.18^2 * pnorm(-1.18 * sqrt(4.055869) / 2) * gradient, tolerance = 1e-3)
  expect_lt(result$estimate[1], 0.75 * result$limit[1])
  expect_near_truth(result$estimate[2], result$se[2], result$limit[2], max_bias = 0.003)
  expect_output(print(result[2, ]), "Dirichlet form: random walk on quartic")
  expect_plot(plot(result))
})

test_that("h is called only inside the support, and a jump in it gives an infinite limit", {
  skip_on_cran()
  set.seed(3)
  speed <- scaling_theory("gamma")$speed
  expect_equal(dirichlet_form(log, "gamma", 2, iterations = 1000)$limit, speed / 2 / 12, tolerance = 0.02)
  expect_equal(dirichlet_form(abs, "normal", 2, 2.38, iterations = 100)$limit, 0.66287, tolerance = 1e-3)
  sharp <- dirichlet_form(function(x) sin(1000 * x), "normal", 2, 2.38, iterations = 100)
  expect_equal(sharp$limit, 0.66287 * 5e5, tolerance = 0.01)
  jumping <- dirichlet_form(function(x) x > 0, "normal", c(1, 25), iterations = 1e4)
  expect_equal(jumping$limit, c(Inf, Inf))
  expect_gt(jumping$estimate[2], 3 * jumping$estimate[1])
  expect_plot(plot(jumping))
  constant <- dirichlet_form(function(x) 0 * x, "normal", 2, iterations = 100)
  expect_equal(c(constant$estimate, constant$limit), c(0, 0))
})

test_that("errors in h and the other arguments are explained", {
  expect_abort(dirichlet_form(function(x) x[, 2], "normal", 5, 1), "Set `coordinates`")
  expect_abort(dirichlet_form(function(x) x[1], "normal", 5, 1), "one number for each row")
  expect_abort(dirichlet_form(function(x) 1 / (x > 0), "normal", 5, 1), "not finite at the point")
  expect_abort(dirichlet_form(rowSums, "normal", 1:3, 1, coordinates = 2), "`dims` includes 1")
  expect_abort(dirichlet_form(sin, "uniform", 5, 1), "Fisher information is infinite")
  expect_abort(dirichlet_form("normal", sin, 5, 1), "`h` must be a function")
})

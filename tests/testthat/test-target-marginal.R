# Each built-in marginal beside R's own log density and distribution function.
marginal_references <- list(
  list(marginal("normal", 1, 2), function(x) dnorm(x, 1, 2, log = TRUE), function(x) pnorm(x, 1, 2)),
  list(marginal("quartic"), function(x) -x^4, function(x) 0.5 + sign(x) * pgamma(x^4, 0.25) / 2),
  list(marginal("laplace", scale = 3), function(x) -abs(x) / 3, function(x) 0.5 + sign(x) * pexp(abs(x) / 3) / 2),
  list(marginal("logistic", -2), function(x) dlogis(x, -2, log = TRUE), function(x) plogis(x, -2)),
  list(marginal("student", df = 2.5), function(x) dt(x, 2.5, log = TRUE), function(x) pt(x, 2.5)),
  list(marginal("gamma", 3.5, 2), function(x) dgamma(x, 3.5, 2, log = TRUE), function(x) pgamma(x, 3.5, 2)),
  list(marginal("uniform", -1, 3), function(x) dunif(x, -1, 3, log = TRUE), function(x) punif(x, -1, 3))
)

test_that("log densities and quantiles match R's own on every back end", {
  p <- c(1e-6, 1:9 / 10, 1 - 1e-6)
  run_on_each_backend(function() {
    for (reference in marginal_references) {
      x <- compute_quantiles(reference[[1]], p)
      expect_equal(reference[[3]](x), p)
      expect_equal(diff(evaluate_marginal(reference[[1]], x)), diff(reference[[2]](x)))
    }
    expect_equal(evaluate_marginal(marginal("gamma"), c(-1, 0)), c(-Inf, -Inf))
    expect_equal(evaluate_marginal(marginal("uniform"), c(-0.1, 1.1, NaN)), c(-Inf, -Inf, NaN))
    expect_equal(evaluate_marginal(marginal("student", 1e14), 3), -4.5)
  })
})

test_that("Fisher information has its published values", {
  skip_on_cran()
  expect_equal(marginal("quartic")$fisher, 4.055869, tolerance = 1e-6)
  expect_equal(marginal("laplace")$fisher, 1)
  expect_equal(marginal("logistic")$fisher, 1 / 3)
  expect_equal(marginal("student", 7)$fisher, 8 / 10)
  expect_equal(marginal("gamma", 6)$fisher, 1 / 4)
  expect_equal(marginal("gamma", 2)$fisher, Inf)
  for (reference in marginal_references) {
    m <- reference[[1]]
    expect_equal(get_regularity(m)$moments[["slope2"]] / m$scale^2, m$fisher, tolerance = 1e-7)
  }
})

test_that("bad names and parameters are refused", {
  expect_abort(marginal(), "`name` is missing")
  expect_abort(marginal("gaussian"), "`name` must be one of")
  expect_abort(marginal("student", d = 3), "has no `d`")
  expect_abort(marginal("normal", 0, 1, 2), "takes `mean` and `sd`")
  expect_abort(marginal("normal", sd = -1), "`sd` must be")
  expect_abort(marginal("uniform", 2, 1), "`max` must be")
  expect_abort(as_marginal(dnorm), "marginal_density")
})

test_that("marginals print and plot", {
  expect_output(print(marginal("student", 3)), "student\\(df = 3\\).*-0.765, 0.000, 0.765.*0.6666667")
  expect_output(print(marginal("uniform")), "0 to 1.*infinite")
  expect_plot(plot(marginal("gamma", 0.5)))
})

test_that("the theory holds up to the limits on the scale", {
  for (sd in c(1e-35, 1e35)) {
    expect_equal(scaling_theory(marginal("normal", sd = sd), "mala")$sigma / sd, 1.6503, tolerance = 1e-4)
    expect_true(all(check_regularity(marginal("normal", sd = sd))$met))
  }
  expect_abort(marginal("normal", sd = 1e-100), "limits are")
})

test_that("a plot shows a peak whole, and cuts off a pole", {
  withr::local_pdf(NULL)
  plot(marginal("laplace"))
  expect_gt(graphics::par("usr")[4], 1)
  plot(marginal("gamma", 0.5))
  expect_lt(graphics::par("usr")[4], 0.2)
})

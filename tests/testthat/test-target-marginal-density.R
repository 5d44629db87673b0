# The table must invert `cdf`, and the Fisher information must be right.
expect_density <- function(phi, cdf, fisher, ...) {
  m <- marginal_density(phi, ...)
  p <- c(0.001, 1:20 / 21, 0.999)
  testthat::expect_lt(max(abs(cdf(compute_quantiles(m, p)) - p)), 1e-4)
  testthat::expect_equal(m$fisher / min(fisher, 1e300), if (fisher < Inf) 1 else Inf, tolerance = 1e-5)
  invisible(m)
}

test_that("the mass is found wherever it lies", {
  skip_on_cran()
  for (case in list(c(0, 1), c(1e8, 1), c(-1234.567, 1e-6), c(0, 1e9), c(0, 1e-15))) {
    m <- expect_density(function(x) ((x - case[1]) / case[2])^2 / 2,
                        function(x) pnorm(x, case[1], case[2]), case[2]^-2)
    expect_equal(m$log_normaliser, log(sqrt(2 * pi) * case[2]), tolerance = 1e-6)
  }
  expect_density(function(x) -log(dnorm(x, 2.34567, 1e-6)), function(x) pnorm(x, 2.34567, 1e-6), 1e12)
  expect_density(function(x) x^2 / 2 + 1e8, pnorm, 1)
  expect_density(function(x) x^2 / 2 - 1e5 * x + 5e9, function(x) pnorm(x, 1e5), 1)
})

test_that("heavy tails, skew and several modes are handled", {
  skip_on_cran()
  expect_density(function(x) log1p(x^2), pcauchy, 0.5)
  expect_density(function(x) -dt(x, 0.4, log = TRUE), function(x) pt(x, 0.4), 1.4 / 3.4)
  expect_density(function(x) x + exp(-x), function(x) exp(-exp(-x)), 1)
  expect_density(function(x) -log(3 * dnorm(x) + dnorm(x, 1000, 0.5)),
                 function(x) 0.75 * pnorm(x) + 0.25 * pnorm(x, 1000, 0.5), 1.75)
  expect_density(function(x) x^2 / 2 - log(cosh(9 * x)), function(x) (pnorm(x, -9) + pnorm(x, 9)) / 2, 1)
})

test_that("bounds, kinks and poles are handled", {
  skip_on_cran()
  for (shape in c(0.3, 1, 2, 2.1, 7)) {
    expect_density(function(x) x - (shape - 1) * log(x), function(x) pgamma(x, shape),
                   1 / max(shape - 2, 0), lower = 0)
  }
  expect_density(function(x) -2 * log(x * (1 - x)), function(x) pbeta(x, 3, 3), 40, lower = 0, upper = 1)
  expect_density(function(x) log(x * (1 - x)) / 2, function(x) pbeta(x, 0.5, 0.5), Inf, lower = 0, upper = 1)
  expect_density(function(x) log(abs(x - 1)) / 2 + abs(x - 1),
                 function(x) 0.5 + sign(x - 1) * pgamma(abs(x - 1), 0.5) / 2, Inf)
  for (power in c(0.5, 0.7, 1, 1.5)) {
    expect_density(function(x) abs(x - pi)^power,
                   function(x) 0.5 + sign(x - pi) * pgamma(abs(x - pi)^power, 1 / power) / 2,
                   if (power > 0.5) power^2 * gamma(2 - 1 / power) / gamma(1 / power) else Inf)
  }
})

test_that("an undeclared support is found", {
  skip_on_cran()
  m <- expect_density(function(x) -dgamma(x, 4, log = TRUE), function(x) pgamma(x, 4), 0.5)
  expect_equal(c(m$lower, m$upper), c(0, Inf))
  expect_silent(expect_density(function(x) x - 4 * log(x), function(x) pgamma(x, 5), 1 / 3))
  m <- expect_density(function(x) -dunif(x, 2, 5, log = TRUE), function(x) punif(x, 2, 5), Inf)
  expect_equal(as.list(m$regularity$jumps), list(position = c(2, 5), left = c(0, 1 / 3), right = c(1 / 3, 0)),
               tolerance = 1e-6)
  expect_abort(marginal_density(function(x) x + log(x) / 2), "NaN or -Inf beyond x = 0")
})

test_that("an improper density is an error", {
  skip_on_cran()
  for (phi in c(function(x) -x^2, function(x) 0 * x, function(x) x^3, function(x) log1p(x^2) / 2, sin, exp)) {
    expect_error(marginal_density(phi), "improper", class = "steinmc_improper")
  }
  expect_error(marginal_density(function(x) x + log(x), lower = 0), class = "steinmc_improper")
})

test_that("errors in the functions and bounds are explained", {
  skip_on_cran()
  expect_abort(marginal_density(function(x) sum(x^2)), "one number for each element")
  expect_abort(marginal_density(function(x) stop("no {value}")), "no \\{value\\}")
  expect_abort(marginal_density(function(x) x^2 + 1e-3 * seq_along(x) * (length(x) < 10)), "one at a time")
  expect_abort(marginal_density(function(x) x^2 + 1e15), "rounding error")
  expect_abort(marginal_density(function(x) x^2 / 2, function(x) -x), "not the derivative")
  expect_abort(marginal_density(function(x) x + Inf, lower = 0, upper = 1), "not finite at any point")
  expect_abort(marginal_density(abs, lower = 1, upper = 0), "`upper` must be a number above 1")
  expect_abort(marginal_density(abs, lower = NA), "`lower`")
})

test_that("the numerical derivative is accurate at any scale and near a bound", {
  narrow <- marginal_density(function(x) ((x - 50) / 1e-4)^4)
  expect_equal(narrow$dphi(50 + c(-1, 0.5) * 1e-4), 4 * c(-1, 0.5)^3 / 1e-4, tolerance = 1e-6)
  bounded <- marginal_density(function(x) x - 2 * log(x), lower = 0)
  expect_equal(bounded$dphi(c(1e-9, 3)), 1 - 2 / c(1e-9, 3), tolerance = 1e-6)
})

test_that("it prints and plots", {
  skip_on_cran()
  m <- marginal_density(abs, sign)
  expect_output(print(m), "a density of your own.*Fisher information: 1")
  expect_output(print(marginal_density(function(x) x^4)), "phi = x\\^4.*4.055869")
  expect_plot(plot(m))
})

# Where JAGS differs from R or from its manual. The expected values are those that JAGS 4.3 gives.

# The values of the BUGS `expression`, with the scalar `a` both as data and as an unknown node.
expect_bugs_value <- function(expression, expected, a = 0, data = list()) {
  code <- sprintf(
    "model { a ~ dnorm(0, 1); k ~ dcat(rep(1, length(v))); v <- c(%s); zero ~ dnorm(v[k], 1) }", expression
  )
  for (a_data in list(NULL, a)) {
    target <- target_bugs(code, c(data, list(a = a_data, zero = -100)))
    log_density <- evaluate_target(target, cbind(a = a, k = seq_along(expected)))$log_density
    log_prior <- stats::dnorm(a, log = TRUE) - log(length(expected))
    testthat::expect_equal(log_density - log_prior, stats::dnorm(-100, expected, log = TRUE), tolerance = 1e-12)
  }
}

# The log density of `y` under `distribution`, whose parameters may use the unknown node `a`.
compute_bugs_log_density <- function(distribution, y, a, data = list()) {
  target <- target_bugs(sprintf("model { a ~ dnorm(0, 1); y ~ %s }", distribution), c(data, list(y = y)))
  log_density <- evaluate_target(target, c(a = a))$log_density - stats::dnorm(a, log = TRUE)
  if (is.na(log_density)) -Inf else log_density
}

test_that("rounding and equality decide ties as JAGS does", {
  expect_bugs_value("round(a), round(-a), trunc(a), dround(a, 0), dround(a * 10, -1)", c(-2, 3, -2, -2, -20), a = -2.5)
  expect_bugs_value("dround(a, 1), dround(-a, 1)", c(1.1, -1.1), a = 1.15)
  expect_bugs_value("equals(a * 3, 0.3), a * 3 == 0.3, equals(a, 0.1 + 1.0E-14)", c(1, 0, 0), a = 0.1)
  x <- seq(0, 1, 0.1)
  expect_bugs_value("step(x - mean(x))", as.double(x >= Reduce(`+`, x) / 11), data = list(x = x))
})

test_that("a zero factor absorbs infinities, and NaN compares as in C", {
  expect_bugs_value("a * log(a), log(a) * 0, a * sqrt(a - 1) * 2", c(0, 0, 0))
  expect_bugs_value("step(log(a)), log(a) != 1, ifelse(log(a), 2, 3), log(a) && 1", c(0, 1, 2, 1), a = -1)
  expect_bugs_value("log(1 - phi(a)), log(phi(-5 * a))", rep(log(.Machine$double.eps), 2), a = 9)
})

test_that("t() and dim() keep extents of 1, and a subset drops them", {
  data <- list(x = 1:3, X = matrix(1:6, 3))
  expect_bugs_value("t(t(x)) %*% (t(x) + a), t(x) %*% x", c(outer(1:3, 2:4), 14), a = 1, data = data)
  expect_bugs_value("dim(X[, 1]), dim(X[2, 1]), dim(x), length(X[, 1])", c(3, 1, 1, 1, 3, 3), data = data)
  target <- target_bugs("model { w ~ ddirch(A) }", list(A = matrix(1:2)))
  expect_identical(target$variables, c("w[1]", "w[2]"))
})

test_that("a count is rounded within a tolerance, and a category is truncated", {
  expect_equal(compute_bugs_log_density("dpois(a)", 0.07 * 100, 2), dpois(7, 2, log = TRUE))
  expect_equal(compute_bugs_log_density("dbin(a, 60)", 0.57 * 100, 0.9), dbinom(57, 60, 0.9, log = TRUE))
  expect_equal(compute_bugs_log_density("dnegbin(a, 2)", 0.57 * 100, 0.1), dnbinom(57, 2, 0.1, log = TRUE))
  expect_equal(compute_bugs_log_density("dcat(c(1, a, 5))", 2.9, 2), log(2 / 8))
  expect_equal(compute_bugs_log_density("dpois(a) T(1.5, )", 2, 2), log(dpois(2, 2) / (1 - dpois(0, 2))))
  expect_bugs_value("dinterval(a, c(2, 0, 3))", 0, a = 1)
})

test_that("parameters that JAGS rejects have density zero", {
  data <- list(E = diag(2))
  expect_identical(compute_bugs_log_density("dcat(c(2, a))", 1, -1), -Inf)
  expect_identical(compute_bugs_log_density("dmulti(c(2, a), 1)", 1:0, -1), -Inf)
  expect_identical(compute_bugs_log_density("ddirch(c(2, a))", c(0.5, 0.5), -0.5), -Inf)
  expect_identical(compute_bugs_log_density("dinterval(0, c(1, 2, a))", 0, 2), -Inf)
  expect_identical(compute_bugs_log_density("dnt(a, 400, 3)", 2, 2), -Inf)
  expect_identical(compute_bugs_log_density("dmt(c(0, 0), E, a)", 1:2, 1.5, data), -Inf)
  expect_identical(compute_bugs_log_density("dwish(E, a)", diag(2), 1.5, data), -Inf)
  target <- target_bugs("model { a ~ dexp(1); y ~ dmt(c(0, 0), E, a) }", c(data, list(y = 1:2)))
  expect_identical(target$space$lower, 2)
})

test_that("data may be empty, or hold the results of the data block, and a path may have a brace", {
  code <- "data { z <- (x - mean(x)) / sd(x) }
           model { b ~ dnorm(sum(z * z), 1); for (i in 1:n) { y[i] ~ dnorm(b, w[i]) } }"
  x <- seq(0, 1, 0.1)
  data <- list(x = x, z = c(scale(x)) + 1e-16, n = 0, y = numeric(0), w = NULL)
  path <- withr::local_tempfile(pattern = "model{1}")
  writeLines(code, path)
  expect_equal(evaluate_target(target_bugs(path, data), c(b = 9))$log_density, dnorm(1, log = TRUE))
  expect_abort(target_bugs(code, replace(data, "z", list(x))), "also in the data")
  expect_silent(target_bugs(paste("model {", strrep(" ", 1e4), "b ~ dnorm(0, 1) }")))
})

test_that("the deviance counts the observed nodes, and is NULL where it cannot be compared", {
  code <- "model { top ~ dexp(1); mu ~ dnorm(top, 1); for (i in 1:3) { y[i] ~ dnorm(mu, 4) T(0, ) }; k ~ dpois(2) %s }"
  data <- list(y = c(1, NA, 2), k = 3)
  target <- target_bugs(sprintf(code, ""), data)
  x <- cbind(other = 0, mu = c(0.5, 1))
  expected <- dnorm(1, x[, 2], 0.5) * dnorm(2, x[, 2], 0.5) / pnorm(x[, 2] / 0.5)^2 * dpois(3, 2)
  expect_equal(compute_bugs_deviance(target, x), -2 * log(expected))
  expect_null(compute_bugs_deviance(target, cbind(top = 1)))
  expect_null(compute_bugs_deviance(target_bugs(sprintf(code, "deviance <- mu"), data), x))
})

test_that("JAGS 5's three forms of truncation are one model", {
  forms <- c("dnorm(0, 1) T(1, )", "dnorm(0, 1) |> T(1, )", "T(dnorm(0, 1), 1, )", "I(dnorm(0, 1), 1, )")
  for (form in forms) {
    target <- target_bugs(sprintf("model { x ~ %s }", form))
    expect_equal(evaluate_target(target, c(x = 2))$log_density, log(dnorm(2) / pnorm(-1)))
    expect_identical(target$space$lower, 1)
  }
  for (form in c("dnorm(0, 1) |> x", "T(dnorm(0, 1))", "T(dnorm(0, 1), 1)", "T(dnorm(0, 1), 1, 2) T(1, 2)")) {
    expect_error(target_bugs(sprintf("model { x ~ %s }", form)), class = "steinmc_error_model")
  }
})

test_that("JAGS 5's functions and distributions, and runjags's half Cauchy, have their closed forms", {
  data <- list(X = matrix(c(2, 1, 0, 3, 5, 4), 2))
  expect_bugs_value("nrow(X), ncol(X), ncol(X[, 1]), rank.average(c(a, 2, a, 0))", c(2, 3, 1, 2.5, 4, 2.5, 1), 1, data)
  expect_bugs_value("inverse.lu(X[, 1:2] + a), inverse.chol(a)", c(solve(data$X[, 1:2] + 2), 0.5), 2, data)
  expect_bugs_value("besselI(a, 1, 0), besselK(a, 1, 1)", c(besselI(2, 1), besselK(2, 1, TRUE)), a = 2)
  expect_bugs_value("phalfcauchy(a, 3), qhalfcauchy(0.3, a)", c(2 * pcauchy(2, 0, 3) - 1, qcauchy(0.65, 0, 2)), a = 2)
  expect_equal(compute_bugs_log_density("dhalfcauchy(a) T(1, )", 3, 2), log(dcauchy(3, 0, 2) / pcauchy(-1, 0, 2)))
  expect_equal(compute_bugs_log_density("dgampois(a, 3)", 4, 2), dnbinom(4, 3, mu = 2, log = TRUE))
  expect_equal(compute_bugs_log_density("dloglik(-a^3)", 0, 2), -8)
  expect_error(target_bugs("model { y ~ dloglik(1) }"), class = "steinmc_error_model")
})

test_that("the glm module's distributions have the right supports and gradients", {
  target <- target_bugs(
    "model { for (i in 1:3) { y[i] ~ dordered.logit(mu, cut); z[i] ~ dordered.probit(mu, cut) }
             cut[1] ~ dnorm(0, 1); cut[2] ~ dnorm(0, 1) T(cut[1], ); mu ~ dnorm(0, tau); tau ~ dscaled.gamma(2, 3)
             P ~ dscaled.wishart(c(1, tau), 2) }", list(y = 1:3, z = 3:1)
  )
  expect_identical(target$variables[target$space$support == "covariance"], c("P[1,1]", "P[2,1]", "P[1,2]", "P[2,2]"))
  point <- stats::setNames(c(-1, 0.5, 0.2, 1.5, 2, 0.3, 0.3, 1), target$variables)
  compute_log_density <- function(part) evaluate_target(target, replace(point, 1:4, part))$log_density
  expected <- estimate_gradient(compute_log_density, point[1:4], 1e-4)
  expect_equal(unname(evaluate_target(target, point)$score[1, 1:4]), expected, tolerance = 1e-7)
})

test_that("the random models use every function and distribution that JAGS 4 has", {
  templates <- unlist(list(bugs_productions, bugs_expressions, lapply(bugs_likelihoods, `[[`, "templates")))
  tokens <- unlist(regmatches(templates, gregexpr("[a-z.]+|%\\*%|[-*/^<>=!&|:+]+", templates)))
  supported <- names(c(
    bugs_scalar_functions, bugs_array_functions, bugs_distributions, bugs_joint_distributions, bugs_aliases
  ))
  absent_in_jags_4 <- c(
    "!", "besselI", "besselK", "nrow", "ncol", "inverse.chol", "inverse.lu", "rank.average", "dgampois", "dloglik",
    "dhalfcauchy"
  )
  expect_setequal(setdiff(supported[!startsWith(supported, ".")], tokens), absent_in_jags_4)
})

test_that("random models have the values and the log density that JAGS computes", {
  skip_on_cran()
  skip_if_not_installed("rjags")
  modules <- setdiff(c("dic", "glm", "mix"), rjags::list.modules())
  for (module in modules) rjags::load.module(module, quiet = TRUE)
  withr::defer(for (module in modules) rjags::unload.module(module, quiet = TRUE))
  set.seed(1)
  comparison <- compare_bugs_models(40)
  expect_identical(comparison$code[!is_jags_value(comparison)], character())
})

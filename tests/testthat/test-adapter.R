# Real Stan and TMB models are tested by tools/test-fitted.R. These mocks follow the same calling conventions.

new_mock_tmb <- function(random = NULL) {
  env <- list2env(stats::setNames(as.list(rep(0, length(tmb_state))), tmb_state))
  env$inner.control <- list(trace = TRUE)
  env$random <- random
  env$par <- c(b = 0, b = 0, u = 0)
  env$f <- function(x, order) {
    env$last.par <- x
    if (order == 0) sum(x^2) / 2 else t(x)
  }
  list(par = env$par[setdiff(1:3, random)], fn = function(x) env$f(x, 0), gr = function(x) env$f(x, 1), env = env)
}

# mu ~ N(0, 1) and log(tau) ~ N(0, 1).
new_mock_stan_instance <- function() {
  get_names <- function(...) c("mu.1", "mu.2", "tau")
  list(
    constrained_param_names = get_names, unconstrained_param_names = get_names,
    num_pars_unconstrained = function() 3L,
    param_dims = function() list(mu = 2L, tau = integer(), derived = 3L, lp__ = integer()),
    log_prob = function(u, ...) -sum(u^2) / 2, grad_log_prob = function(u, ...) -u,
    constrain_pars = function(u) list(mu = u[1:2], tau = exp(u[3])),
    unconstrain_pars = function(p) if (p$tau > 0) c(p$mu, log(p$tau)) else stop("tau is {negative}")
  )
}

test_that("a TMB objective is negated, its names are numbered, and its state is restored", {
  x <- unname(make_stacked_draws())
  obj <- new_mock_tmb(random = 3)
  expect_identical(as_target(obj)$variables, c("b[1]", "b[2]"))
  expect_equal(score_draws(x[, 1:2], as_target(obj))$score, -x[, 1:2], ignore_attr = TRUE)
  expect_equal(score_draws(x, as_target(obj, laplace = FALSE))$score, -x, ignore_attr = TRUE)
  expect_identical(obj$env$last.par, 0)
  obj$env$ADreport <- TRUE
  expect_abort(as_target(obj), "ADreport")
})

test_that("a Stan target infers the scale of the draws from their names", {
  target <- new_rstan_target(new_mock_stan_instance(), code = "")
  expect_identical(target$variables, c("mu[1]", "mu[2]", "tau_unconstrained"))
  u <- unname(make_stacked_draws())
  constrained <- cbind(tau = exp(u[, 3]), `mu[1]` = u[, 1], `mu[2]` = u[, 2], derived = 1)
  for (x in list(constrained, u, `colnames<-`(u, target$variables))) {
    expect_equal(score_draws(x, target)$score, -u, ignore_attr = TRUE)
  }
  constrained[7, "tau"] <- -1
  expect_abort(score_draws(split_two_chains(constrained), target), "chain 2, row 2: tau is \\{negative\\}")
})

test_that("unsupported objects are errors, and a target is returned unchanged", {
  expect_identical(as_target(target_normal()), target_normal())
  expect_abort(as_target(list(fn = sum)), "MakeADFun")
  expect_abort(as_target(1), "target_density")
})

fit_jags_model <- function(y) {
  code <- textConnection("model {
    for (i in 1:length(y)) { y[i] ~ dnorm(mu, tau) }
    mu ~ dnorm(0, 0.01)
    tau ~ dgamma(2, 2)
    sigma <- 1 / sqrt(tau)
    y_new ~ dnorm(mu, tau)
  }")
  on.exit(close(code))
  inits <- lapply(1:2, function(seed) list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = seed))
  rjags::load.module("dic", quiet = TRUE)
  model <- rjags::jags.model(code, list(y = y), inits, n.chains = 2, quiet = TRUE)
  stats::update(model, 200, progress.bar = "none")
  model
}

test_that("JAGS output needs no conversion, and a precision mistaken for a standard deviation is rejected", {
  skip_on_cran()
  skip_if_not_installed("rjags")
  withr::local_seed(1)
  y <- rnorm(30, 3, 2)
  make_target <- function(convert_to_sd, ...) {
    target_density(function(p) {
      sum(dnorm(y, p["mu"], convert_to_sd(p["tau"]), log = TRUE)) +
        dnorm(p["mu"], 0, 10, log = TRUE) + dgamma(p["tau"], 2, 2, log = TRUE)
    }, lower = c(tau = 0), ...)
  }
  convert_tau <- function(tau) 1 / sqrt(tau)
  model <- fit_jags_model(y)
  nodes <- c("mu", "tau", "sigma", "y_new", "deviance")
  fit <- rjags::coda.samples(model, nodes, 500, progress.bar = "none")
  expect_identical(score_draws(fit, make_target(convert_tau))$labels, c("mu", "tau"))
  subset_target <- make_target(convert_tau, variables = nodes[1:2])
  expect_equal(
    stein_discrepancy(fit, make_target(convert_tau)), stein_discrepancy(fit, subset_target), tolerance = 1e-5
  )
  expect_gt(stein_test(fit, make_target(convert_tau))$p.value, 0.001)
  expect_identical(stein_test(fit, make_target(identity))$verdict, "rejected")
  expect_gt(
    stein_test(rjags::jags.samples(model, nodes, 500, progress.bar = "none"), make_target(convert_tau))$p.value, 0.001
  )
})

test_that("MCMCpack output needs no conversion", {
  skip_on_cran()
  skip_if_not_installed("MCMCpack")
  withr::local_seed(1)
  fit <- MCMCpack::MCMCregress(dist ~ speed, datasets::cars, mcmc = 1000, c0 = 2, d0 = 2)
  target <- target_density(function(p) {
    residual <- datasets::cars$dist - p["(Intercept)"] - p["speed"] * datasets::cars$speed
    sum(dnorm(residual, 0, sqrt(p["sigma2"]), log = TRUE)) - 2 * log(p["sigma2"]) - 1 / p["sigma2"]
  }, lower = c(sigma2 = 0))
  expect_gt(stein_test(fit, target)$p.value, 0.001)
})

test_that("jags.samples() of part of a node, of a node with a gap, or as a list of lists, is read", {
  skip_if_not_installed("rjags")
  code <- withr::local_connection(textConnection(
    "model { for (i in 2:3) { b[i] ~ dnorm(i, 1e6) }
     for (i in 1:2) { for (j in 1:3) { c[i, j] ~ dnorm(10 * i + j, 1e6) } } }"
  ))
  model <- rjags::jags.model(code, quiet = TRUE, n.chains = 2)
  compute_means <- function(nodes, ...) {
    draws <- read_draws(rjags::jags.samples(model, nodes, 5, progress.bar = "none", ...))
    stats::setNames(round(colMeans(draws$values)), draws$labels)
  }
  for (actual in list(compute_means("b[2:3]"), compute_means("b"), compute_means("b", force.list = TRUE))) {
    expect_identical(actual, c(`b[2]` = 2, `b[3]` = 3))
  }
  expect_identical(compute_means(c("c[1,2]", "c[2,2:3]")), c(`c[1,2]` = 12, `c[2,2]` = 22, `c[2,3]` = 23))
  expect_identical(expand_monitor_names("c[, 3]", 2), c("c[1,3]", "c[2,3]"))
})

test_that("bayesm's list is read", {
  x <- make_stacked_draws()
  result <- list(
    b = structure(x[, 2:3], class = c("bayesm.mat", "mcmc")), a = structure(x[, 1], class = c("bayesm.mat", "mcmc")),
    acceptr = 0.3
  )
  expect_reads_as(result, x[, c(2, 3, 1)], 10L)
})

test_that("CmdStan's column names match variables and bounds with brackets", {
  x <- cbind(beta.2 = 1:3 / 7, beta.1 = 4:6 / 7)
  expect_identical(unname(read_draws(x, c("beta[1]", "beta[2]"))$values), unname(x[, 2:1]))
  expect_identical(score_draws(x, target_density(compute_log_kernel, lower = c(beta = 0)))$space$lower, c(0, 0))
})

test_that("rstan's complex and tuple parameters are found by name", {
  instance <- list(constrained_param_names = function(...) c("mu", "z.1.real", "z.1.imag", "t:1", "t:2.1", "real.1"))
  expect_identical(find_compound_parameters(instance), c("z", "t"))
})

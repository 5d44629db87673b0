expect_record_error <- function(code, pattern = NULL) expect_error(code, pattern, class = "steinmc_error_record")

regression_code <- "model {
  for (i in 1:length(y)) { y[i] ~ dnorm(a + b * x[i] + 0.1 * z, tau) }
  a ~ dnorm(1000, 1.0E-4)
  b ~ dnorm(0, 0.01)
  z ~ dbern(0.5)
  tau ~ dgamma(1, 1)
}"

load_jags_model <- function(code, data) {
  rjags::load.module("dic", quiet = TRUE)
  inits <- lapply(1:2, function(seed) list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = seed))
  connection <- withr::local_connection(textConnection(code))
  model <- rjags::jags.model(connection, data, inits, n.chains = 2, quiet = TRUE)
  stats::update(model, 200, progress.bar = "none")
  model
}

test_that("JAGS's deviance reveals other data, and lets another prior be rejected", {
  skip_on_cran()
  skip_if_not_installed("rjags")
  set.seed(1)
  data <- list(x = seq(-1, 1, length.out = 40), y = stats::rnorm(40, 1000, 2))
  model <- load_jags_model(regression_code, data)
  samples <- rjags::coda.samples(model, c("a", "b", "z", "tau", "deviance"), 1000, progress.bar = "none")
  expect_false(stein_test(samples, model, alpha = 0.001)$verdict == "rejected")
  other_prior <- load_jags_model(sub("dnorm(0, 0.01)", "dnorm(3, 4)", regression_code, fixed = TRUE), data)
  expect_identical(stein_test(samples, other_prior)$verdict, "rejected")

  other_data <- replace(data, "y", list(data$y + 3 * data$x))
  other_model <- load_jags_model(regression_code, other_data)
  expect_record_error(stein_test(samples, as_target(other_model)), "deviance")
  expect_record_error(stein_test(structure(list(samples = samples, model = other_model), class = "jagsUI")))
  expect_identical(stein_test(samples, target_bugs(regression_code, other_data))$verdict, "rejected")
  expect_identical(stein_test(samples[, c("a", "b", "z", "tau")], other_model)$verdict, "rejected")

  x <- as.matrix(samples)
  variants <- list(
    thinned = stats::window(samples, start = 500, thin = 7), rounded = signif(x, 5), shuffled = x[sample(2000), ],
    shifted = cbind(x[, -3], deviance = x[, "deviance"] + 100), lagged = cbind(x[-1, -3], deviance = x[-2000, 3])
  )
  for (variant in variants) {
    expect_silent(check_recorded_likelihood(as_target(model), variant, "x"))
    expect_record_error(check_recorded_likelihood(as_target(other_model), variant, "x"))
  }
  for (variant in list(x[1, , drop = FALSE], x[1:3, ], x[, -1], replace(x, cbind(1:2000, 3), NA))) {
    expect_silent(check_recorded_likelihood(as_target(other_model), variant, "x"))
  }
})

test_that("a term that differs at a few draws is a mismatch", {
  set.seed(2)
  x <- cbind(a = stats::rnorm(1000), k = stats::rbinom(1000, 1, 0.15))
  table <- as_draws_table(cbind(x, lp__ = -x[, "a"]^2 / 2 + 0.5 * x[, "k"]), "x")
  record <- list(columns = "lp__", factor = 1, variables = c("a", "k"), evaluate = function(x) -x[, "a"]^2 / 2)
  expect_record_error(check_recorded_draws(table, record, discrete = "k"))
})

test_that("a NIMBLE model is checked against the log probabilities of its data alone", {
  set.seed(3)
  # mu ~ dnorm(prior_mean, 1) and y ~ dnorm(mu, 1).
  model <- structure(list2env(list(mu = 0, y = 1, prior_mean = 0)), class = "modelBaseClass")
  list2env(envir = model, list(
    getNodeNames = function(dataOnly = FALSE, ...) if (dataOnly) "y" else "mu", # nolint: object_name_linter.
    expandNodeNames = function(nodes, ...) nodes, getDistribution = function(nodes) "dnorm",
    isDiscrete = function(nodes) FALSE, getDeclInfo = function(node) list(list(boundExprs = list(-Inf, Inf))),
    getBound = function(node, side) if (side == "lower") -Inf else Inf, getDependencies = function(...) c("mu", "y"),
    getVarNames = function(...) c("mu", "y"), getLogProb = function(nodes) stats::dnorm(model$y, model$mu, log = TRUE),
    calculate = function(nodes) stats::dnorm(model$mu, model$prior_mean, log = TRUE) + model$getLogProb("y")
  ))
  mu <- stats::rnorm(500, 0.5, sqrt(0.5))
  samples <- cbind(mu, logProb_mu = stats::dnorm(mu, log = TRUE), logProb_y = stats::dnorm(1, mu, log = TRUE))
  expect_equal(c(score_draws(samples, model)$score), 1 - 2 * mu, tolerance = 1e-6)
  model$prior_mean <- 2
  expect_identical(stein_test(samples, model)$verdict, "rejected")
  model$y <- 2
  expect_record_error(stein_test(samples, model), "logProb_y")
})

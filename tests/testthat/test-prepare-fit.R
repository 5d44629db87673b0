skip_if_not_installed("rjags")

run_jags_fit <- function(code, data, nodes, count = 500, inits = list()) {
  inits <- lapply(1:2, function(chain) c(inits, .RNG.name = "base::Mersenne-Twister", .RNG.seed = sample(1e6, 1)))
  model <- rjags::jags.model(withr::local_connection(textConnection(code)), data, inits, 2, n.adapt = 100, quiet = TRUE)
  stats::update(model, 100, progress.bar = "none")
  list(model = model, draws = rjags::coda.samples(model, nodes, count, progress.bar = "none"))
}

test_quietly <- function(...) suppressMessages(stein_test(..., alpha = 0.002))

edit_chains <- function(draws, node, edit) {
  for (chain in seq_along(draws)) draws[[chain]][, node] <- edit(c(draws[[chain]][, node]))
  draws
}

intercepts_code <- "data { for (i in 1:60) { y[i] <- raw[i] / 10 } } # The data { block }
model {
  for (i in 1:60) { y[i] ~ dnorm(mu + u[group[i]], tau) }
  for (j in 1:12) { u[j] ~ dnorm(0, tau_u) }
  mu ~ dnorm(0, 4)
  tau ~ dgamma(1, 1)
  tau_u ~ dgamma(1, 1)
  sd_u <- 1 / sqrt(tau_u)
  variance_u <- 1 / tau_u
}"

fit_intercepts <- function(nodes = c("mu", "sd_u", "variance_u"), ...) {
  group <- rep(1:12, each = 5)
  run_jags_fit(intercepts_code, list(raw = 10 * rnorm(60, rnorm(12)[group]), group = group), nodes, ...)
}

test_that("a fit without its precisions or random effects gets a verdict, and its model is unchanged", {
  withr::local_seed(1)
  fit <- fit_intercepts(count = 1000)
  get_state <- function() list(fit$model$state(internal = TRUE), fit$model$iter(), rjags::list.factories("sampler"))
  before <- get_state()
  expect_message(result <- stein_test(fit$draws, fit$model, alpha = 0.002), "1,100 iterations in 2 chains")
  expect_identical(result$verdict, "not rejected")
  fit$model$sync()
  expect_identical(get_state(), before)
  table <- summary(result)
  expect_identical(table$variable, c("mu", "tau", "tau_u", "sd_u", "variance_u", sprintf("u[%d]", 1:12)))
  expect_equal(table$centre[c(1, 4)], unname(colMeans(as.matrix(fit$draws))[1:2]))
  expect_length(grep("^ *u\\[", utils::capture.output(print(table[1:5]))), 12)
  expect_length(grep("^ *u\\[", utils::capture.output(print(table))), 1)
  expect_abort(stein_test(fit$draws, fit$model, effort = 0), "No node")
})

test_that("wrong saved draws are not passed, though the new draws are right", {
  skip_on_cran()
  withr::local_seed(2)
  fit <- unserialize(serialize(fit_intercepts(count = 1000), NULL))
  shifted <- test_quietly(edit_chains(fit$draws, "sd_u", function(x) x + sd(x)), fit$model)
  expect_identical(c(shifted$verdict, shifted$findings$variable[1]), c("rejected", "sd_u"))
  expect_equal(with(summary(shifted), shift[variable == "sd_u"]), 1, tolerance = 0.25)
  expect_null(shifted[["nodes"]])
  permuted <- test_quietly(edit_chains(fit$draws, "sd_u", sample), fit$model)
  expect_identical(c(permuted$verdict, permuted$findings$kind[1]), c("rejected", "correlation"))
  unconverged <- test_quietly(edit_chains(fit$draws, "mu", function(x) x + 20 * 0.7^seq_along(x)), fit$model)
  expect_identical(unconverged$reason_code, "warmup")
})

test_that("another prior is rejected, whether the target is a JAGS model or only its code", {
  skip_on_cran()
  withr::local_seed(3)
  code <- "model { for (i in 1:10) { y[i] ~ dnorm(mu, tau) }
    mu ~ dnorm(0, 0.01); tau ~ dgamma(2, 2); sigma <- 1 / sqrt(tau); next_mu ~ dnorm(mu, 1) }"
  data <- list(y = 2 + scale(rnorm(10))[, 1])
  fit <- run_jags_fit(code, data, c("mu", "sigma", "next_mu"))
  other_code <- sub("0.01", "1", code, fixed = TRUE)
  expect_identical(test_quietly(fit$draws, run_jags_fit(other_code, data, "mu", 1)$model)$verdict, "rejected")
  expect_identical(test_quietly(fit$draws, target_bugs(other_code, data))$verdict, "rejected")
  expect_identical(test_quietly(fit$draws, target_bugs(code, data))$verdict, "not rejected")
  result <- structure(list(samples = fit$draws, model = fit$model), class = "jagsUI")
  expect_identical(test_quietly(result, target_bugs(other_code, data))$nodes[1, "sampler"], "bugs::ConjugateNormal")
})

test_that("new chains run no longer than the saved ones, and hold a bounded number of values", {
  withr::local_seed(4)
  for (run in 1:50) {
    schedule <- list(warmup = sample(0:3000, 1), thin = sample(20, 1))
    count <- sample(100:1e5, 1)
    node_count <- round(10^runif(1, 0, 4.5))
    plan <- plan_new_run(list(chain_lengths = rep(count, 3), schedule = schedule), 3, node_count, runif(1, 0.1, 3))
    expect_lte(plan$warmup + plan$count * plan$thin, schedule$warmup + count * schedule$thin)
    expect_lte(3 * plan$count * node_count, new_draw_limits[["max_values"]])
  }
})

test_that("an occupancy model shows its top-level parameters first, with estimates, whether or not z was saved", {
  skip_on_cran()
  withr::local_seed(5)
  code <- "model { for (i in 1:60) { z[i] ~ dbern(psi); y[i] ~ dbin(z[i] * p, 3); y_new[i] ~ dbin(z[i] * p, 3) }
    psi ~ dunif(0, 1); p ~ dunif(0, 1) }"
  data <- list(y = rbinom(60, 3, 0.5 * rbinom(60, 1, 0.5)))
  fit <- run_jags_fit(code, data, c("z", "psi", "p"), inits = list(z = rep(1, 60)))
  expect_silent(summed <- stein_test(fit$draws[, c("psi", "p")], target_bugs(code, data), alpha = 0.002))
  joint <- test_quietly(fit$draws, fit$model)
  for (result in list(summed, joint)) {
    expect_identical(result$verdict, "not rejected")
    expect_identical(summary(result)$variable[1:2], c("psi", "p"))
  }
  # The exact marginal of psi, by quadrature.
  grid <- expand.grid(psi = stats::ppoints(200), p = stats::ppoints(200))
  weight <- proportions(exp(rowSums(outer(seq_len(nrow(grid)), data$y, function(k, y) {
    log(grid$psi[k] * dbinom(y, 3, grid$p[k]) + (1 - grid$psi[k]) * (y == 0))
  }))))
  expected_centre <- plogis(sum(weight * qlogis(grid$psi)))
  for (result in list(summed, joint)) expect_equal(summary(result)$target_centre[1], expected_centre, tolerance = 0.02)
  expect_identical(levels(select_plotted_rows(summary(joint), NULL)$label), c("psi", "p", "z (60 nodes)"))
  expect_plot(plot(joint))
  skip_if_not_installed("ggplot2")
  expect_identical(levels(ggplot2::autoplot(joint)$data$variable), c("z (60 nodes)", "p", "psi"))
})

test_that("the glm module's error is traced to its sampler, also when the module is no longer loaded", {
  skip_on_cran()
  skip_if_not(rjags::jags.version() == "4.3.1")
  withr::local_seed(6)
  rjags::load.module("glm", quiet = TRUE)
  fit <- fit_intercepts(count = 1000)
  rjags::unload.module("glm", quiet = TRUE)
  saved <- unserialize(serialize(structure(list(samples = fit$draws, model = fit$model), class = "jagsUI"), NULL))
  result <- test_quietly(saved)
  expect_identical(result$verdict, "rejected")
  expect_match(result$nodes$sampler[result$nodes$node == "tau_u"], "^glm::")
  expect_output(print(result), "glm::.*Top-level marginals")
  expect_false("glm" %in% rjags::list.modules())
})

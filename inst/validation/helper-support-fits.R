# Real fits of models whose density jumps or ends inside its box. Each case has a function to `sample` a new fit, its
# `target`, and `make_wrong_target()`, which changes one prior. supports.R and tools/fitted use them.

new_jags_case <- function(code, data, inits, prior, wrong_prior, thin) {
  sample <- function() {
    text <- textConnection(code)
    on.exit(close(text))
    seed <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = sample.int(1e9, 1))
    model <- rjags::jags.model(text, data, c(inits, seed), quiet = TRUE)
    stats::update(model, 500, progress.bar = "none")
    rjags::coda.samples(model, names(inits), 2000 * thin, thin, progress.bar = "none")
  }
  wrong_code <- sub(prior, wrong_prior, code, fixed = TRUE)
  list(sample = sample, target = target_bugs(code, data), make_wrong_target = function() target_bugs(wrong_code, data))
}

# Every subject at the highest dose has the event, so the posterior is positive where that risk reaches 1. The data
# are by subject, as the sampler of JAGS 4.3.1 for dbin lets the risk exceed 1 in such a group.
new_log_binomial_case <- function() {
  code <- "model {
    for (i in 1:32) { y[i] ~ dbern(exp(a + b * dose[i])) }
    a ~ dnorm(0, 0.1); b ~ dnorm(0, 0.1)
  }"
  data <- list(dose = rep(-3:0, each = 8), y = as.numeric(outer(1:8, c(2, 4, 6, 8), `<=`)))
  new_jags_case(code, data, list(a = -1, b = 0.1), "b ~ dnorm(0, 0.1)", "b ~ dnorm(0, 10)", thin = 2)
}

new_change_point_case <- function() {
  code <- "model {
    for (i in 1:40) { y[i] ~ dnorm(before + change * step(i - point), tau) }
    point ~ dunif(1, 40); before ~ dnorm(10, 0.01); change ~ dnorm(0, 0.01); tau ~ dgamma(1, 1)
  }"
  data <- list(y = datasets::Nile[11:50] / 100)
  inits <- list(point = 20, before = 10, change = -2, tau = 1)
  new_jags_case(code, data, inits, "point ~ dunif(1, 40)", "point ~ dnorm(10, 0.04) T(1, 40)", thin = 2)
}

# The last four survival times are censored. `prior_rate` is data, so one compiled model serves as both targets.
new_censored_nimble_case <- function() {
  code <- nimble::nimbleCode({
    for (i in 1:12) {
      time[i] ~ dweib(1.5, rate)
      is_censored[i] ~ dinterval(time[i], 2)
    }
    rate ~ dgamma(1, prior_rate)
  })
  time <- c(0.3, 0.6, 0.8, 1, 1.1, 1.4, 1.6, 1.9, NA, NA, NA, NA)
  model <- nimble::nimbleModel(
    code, data = list(time = time, is_censored = as.numeric(is.na(time)), prior_rate = 1),
    inits = list(rate = 0.5, time = ifelse(is.na(time), 3, NA))
  )
  compiled <- nimble::compileNimble(model, nimble::buildMCMC(model, monitors = c("rate", "time")))
  set_prior_rate <- function(value) compiled[[1]]$prior_rate <- value
  sample <- function() {
    set_prior_rate(1)
    nimble::runMCMC(compiled[[2]], 21000, 1000, thin = 20, progressBar = FALSE)
  }
  list(sample = sample, target = as_target(compiled[[1]]), make_wrong_target = function() {
    set_prior_rate(8)
    as_target(compiled[[1]])
  })
}

# The verdicts on one fit, under its own model and with the prior changed.
test_support_case <- function(case, ...) {
  draws <- case$sample()
  correct <- stein_test(draws, case$target, ...)
  wrong <- stein_test(draws, case$make_wrong_target(), ...)
  c(correct = correct$verdict, wrong = wrong$verdict)
}

# One call of each kind, for gctorture.R and check-signals.R. Each takes a size from 1 to 3: tiny, large enough to
# start threads, and long enough to interrupt.

library(steinmc)
options(steinmc.threads = 2)

draw_uniform <- function(n, d = 3) matrix(stats::runif(n * d, -2, 2), n, d)
compute_log_density <- function(x) -sum(x^2) / 2
normal <- target_normal()
banana <- target_compiled(system.file("examples", "banana.c", package = "steinmc"), 2, name = "banana_numerical")

# `sizes` holds the three values of `n`. Draws are made first, so that they are excluded from the call's timing.
new_call <- function(sizes, call, d = NULL) {
  function(size) {
    input <- if (is.null(d)) sizes[size] else draw_uniform(sizes[size], d)
    function() call(input)
  }
}

new_sampler_call <- function(target, proposal = proposal_rw()) {
  new_call(c(3, 2e4, 1e9), function(n) {
    metropolis(target, min(n, 100), c(a = 0.5, b = 0.5), proposal = proposal, chains = 2, warmup = min(n, 2000),
               thin = ceiling(n / 100))
  })
}

new_logistic_target <- function(n) {
  target_glm(y ~ x, list(x = stats::rnorm(n), y = stats::rbinom(n, 1, 0.5)), "binomial")
}

regression <- "model {
  level[1] <- 0
  for (t in 2:n) { level[t] <- a * level[t - 1] + b[z[t]]; z[t] ~ dcat(c(1, 1)); y[t] ~ dnorm(level[t], 1) }
  a ~ dunif(0, 1)
  b ~ dmnorm(c(0, 0), precision)
}"

hidden_markov <- "model {
  z[1] ~ dbern(0.5)
  for (t in 2:n) { z[t] ~ dbern(ifelse(z[t - 1], p, 1 - p)); y[t] ~ dnorm(z[t], 1) }
  p ~ dunif(0, 1)
  y_new ~ dnorm(z[n], 1)
}"

# Its start needs a search, and its chains need sweeps and shifts.
latent_counts <- "model {
  for (i in 1:n) { count[i] ~ dpois(rate + step(i - when)); y[i] ~ dbin(0.5, 2 * count[i]) }
  rate ~ dexp(1)
  when ~ dunif(0, n)
}"

calls <- list(
  `BUGS model` = new_call(c(3, 1e4, 4e5), function(n) {
    target_bugs(regression, list(n = n, y = stats::rnorm(n), precision = diag(2)))
  }),
  `summed BUGS model` = new_call(c(3, 1e3, 1e5), function(n) {
    target <- steinmc:::reduce_bugs_target(target_bugs(hidden_markov, list(n = n, y = stats::rnorm(n))))
    steinmc:::complete_bugs_draws(target, cbind(p = stats::runif(100)))
  }),
  `sampled BUGS model` = new_call(c(3, 100, 1e5), function(n) {
    model <- target_bugs(latent_counts, list(n = n, y = rep(40, n)))
    suppressWarnings(metropolis(model, 5, chains = 2, warmup = 40, reduce = FALSE))
  }),
  translation = new_call(c(3, 2e4, 2e5), d = 3, function(x) {
    y <- seq(-1, 1, length.out = nrow(x))
    evaluate_target(target_density(function(p) sum(cumsum(p), solve(diag(3) + p %o% p), sin(y * p[1]))), x)
  }),
  `default test` = new_call(c(100, 3000, 2e6), d = 10, function(x) stein_test(x, normal)),
  `default test, many variables` = new_call(c(30, 100, 4000), function(n) stein_test(draw_uniform(n, n / 3), normal)),
  moves = new_call(c(1e-2, 0.1, 1000), function(effort) {
    wave <- target_density(function(x) -x[1]^2 / 2 - 50 * (x[2] - sin(2 * x[1]))^2)
    a <- stats::rnorm(100)
    stein_test(cbind(a, b = stats::rnorm(100, sin(2 * a), 0.1)), wave, effort = effort)
  }),
  `compiled moves` = new_call(c(100, 3000, 2e6), d = 2, function(x) stein_test(x, banana)),
  accuracy = new_call(c(100, 3000, 2e6), d = 3, function(x) {
    x[, -1] <- x[, -1] * exp(x[, 1])
    funnel <- target_density(function(p) -p[1]^2 / 2 - 2 * p[1] - sum(p[-1]^2) * exp(-2 * p[1]) / 2)
    check_accuracy(x, funnel, effort = min(nrow(x) / 1e4, 100))
  }),
  `marginal likelihood` = new_call(c(1e-2, 1, 1000), function(effort) {
    x <- matrix(log(stats::rexp(100 * 40)), 100)
    estimate_marginal_likelihood(x, target_density(function(x) sum(x - exp(x))), effort = effort)
  }),
  tempering = new_call(c(3, 2e3, 1e9), function(n) {
    metropolis(normal, min(n, 100), 0, chains = 2, warmup = min(n, 200), thin = ceiling(n / 100), temperatures = 3)
  }),
  estimates = new_call(c(100, 2e4, 3e6), d = 10, function(x) stein_estimate(x, normal)),
  weights = new_call(c(10, 600, 4e4), d = 3, function(x) stein_weights(x, normal, method = "exact")),
  `approximate weights` = new_call(c(10, 3000, 5e5), d = 3, function(x) {
    stein_weights(x, normal, method = "approximate")
  }),
  `exact test` = new_call(c(100, 3000, 3e5), d = 3, function(x) stein_test(x, normal, method = "exact")),
  `approximate test` = new_call(c(200, 3000, 3e6), d = 3, function(x) stein_test(x, normal, method = "approximate")),
  `Markov signs` = new_call(c(50, 3000, 1e5), d = 3, function(x) {
    stein_test(x, normal, kernel = kernel_imq(), bootstrap = wild_markov(0.3))
  }),
  `linear test` = new_call(c(200, 2e4, 3e6), d = 10, function(x) stein_linear_test(x, normal)),
  `optimised locations` = new_call(c(200, 2e4, 1e6), d = 3, function(x) {
    stein_linear_test(x, normal, locations = "optimise")
  }),
  discrepancy = new_call(c(20, 3000, 1e6), d = 3, function(x) stein_discrepancy(x, normal, precondition = "full")),
  matrix = new_call(c(20, 1000, 15000), d = 3, function(x) sum(stein_matrix(x, normal))),
  trace = new_call(c(100, 2e4, 4e6), d = 3, function(x) stein_trace(x, normal)),
  `burn-in` = new_call(c(200, 3000, 1e6), d = 3, function(x) stein_burnin(x, normal)),
  thinning = new_call(c(20, 2e4, 1e6), d = 3, function(x) stein_thin(x, nrow(x) / 10, normal)),
  comparison = new_call(c(100, 3000, 2e6), d = 3, function(x) stein_compare(list(a = x, b = x / 2), normal)),
  witness = new_call(c(100, 2e4, 3e6), d = 3, function(x) stein_witness(x, normal)),
  mixing = new_call(c(500, 2e4, 3e6), d = 10, function(x) mixing_coefficients(x, 1:20)),
  `numerical scores` = new_call(c(2, 100, 1e6), d = 2, function(x) {
    stein_discrepancy(x, target_density(compute_log_density, lower = -3, variables = c("a", "b"), compile = FALSE))
  }),
  `vectorised scores` = new_call(c(2, 100, 2e6), d = 4, function(x) {
    stein_discrepancy(
      x, target_density(function(x) -rowSums(x^2), variables = letters[1:4], vectorised = TRUE, compile = FALSE)
    )
  }),
  `whole-number scores` = new_call(c(2, 100, 1e6), d = 2, function(x) {
    stein_discrepancy(x, target_density(sum, function(x) c(1L, 1L)))
  }),
  supports = new_call(c(30, 3000, 3e5), d = 5, function(x) {
    x <- cbind(proportions(exp(x[, 1:3]), 1), x[, 4], x[, 4] + exp(x[, 5]))
    colnames(x) <- c("w[1]", "w[2]", "w[3]", "a", "b")
    stein_discrepancy(
      x, target_density(function(p) compute_log_density(unlist(p)), support = c(w = "simplex"), as_list = TRUE)
    )
  }),
  `discrete variables` = new_call(c(60, 1000, 1e5), function(n) {
    stein_test(
      cbind(draw_uniform(n, 1), stats::rpois(n, 3)), target_density(function(x) compute_log_density(x - c(0, 4))),
      effort = n / 1e3
    )
  }),
  `many indicators, beside a chain` = new_call(c(300, 1000, 1e5), function(n) {
    x <- cbind(c(stats::filter(stats::rnorm(n), 0.6, "recursive")), matrix(stats::rbinom(30 * n, 1, 0.5), n))
    stein_test(x, target_density(function(x) sum(x[-1]) / 100 - 0.32 * x[1]^2), effort = n / 1e3)
  }),
  modes = new_call(c(60, 1000, 1000), function(n) {
    stein_modes(
      draw_uniform(n, 2), target_mixture(list(normal, target_normal(9))), effort = n^2 / 1000 / if (n > 60) 1 else 30
    )
  }),
  `regression scores` = new_call(c(20, 3000, 2e5), function(n) {
    stein_discrepancy(draw_uniform(n, 2), new_logistic_target(n))
  }),
  `random walk in R` = new_sampler_call(target_density(compute_log_density, lower = 0, compile = FALSE)),
  `compiled MALA` = new_sampler_call(banana, proposal_mala()),
  Barker = new_sampler_call(target_mixture(list(normal, target_student(3, 1))), proposal_barker()),
  independence = new_sampler_call(target_product("logistic", 2), proposal_independence(normal)),
  NUTS = new_sampler_call(normal, proposal_nuts()),
  HMC = new_sampler_call(normal, proposal_hmc()),
  pCN = new_sampler_call(normal, proposal_pcn(target_normal(sd = 2))),
  `coordinate moves` = new_sampler_call(normal, proposal_coordinate()),
  `custom proposal` = new_sampler_call(
    target_density(compute_log_density, lower = 0),
    proposal_custom(function(x, scale) x + scale * stats::rnorm(2), function(...) 0L)
  ),
  extension = new_call(c(3, 2e4, 1e9), function(n) {
    extend_chains(metropolis(normal, 3, c(a = 0.5, b = 0.5), thin = ceiling(n / 100)), min(n, 100))
  }),
  `radial kernel` = new_call(c(5, 1000, 1e5), d = 3, function(x) {
    stein_discrepancy(x, normal, kernel = kernel_radial(function(u) exp(-u), function(u) -exp(-u), function(u) exp(-u)))
  }),
  `Stein points` = new_call(c(3, 300, 2e4), function(n) {
    generate_stein_points(target_normal(c(0, 0)), n, iterations = ceiling(n / 100))
  }),
  `tuned proposal` = new_call(c(2, 2, 1000), function(d) tune_proposal(target_normal(numeric(d)))),
  adaptation = new_call(c(2, 100, 1e4), function(d) adaptation_experiment("normal", d)),
  experiment = new_call(c(200, 1e5, 1e9), function(n) scaling_experiment("normal", 20, 2, iterations = n)),
  `experiment in R` = new_call(c(200, 1e4, 1e9), function(n) {
    scaling_experiment(marginal_density(function(x) x^4), 20, 1, iterations = n)
  }),
  `many dimensions` = new_call(c(10, 100, 1e5), function(d) scaling_experiment("quartic", d, 1, iterations = 100 * d)),
  lattice = new_call(c(200, 1e4, 1e9), function(n) scaling_experiment(family_lattice(), 16, 1, iterations = n)),
  `Dirichlet form` = new_call(c(200, 1e5, 1e9), function(n) dirichlet_form(rowMeans, "normal", 20, iterations = n)),
  `log ratio` = new_call(c(200, 1e4, 1e7), function(n) log_ratio_clt("normal", 1000, iterations = n)),
  diffusion = new_call(c(1000, 5000, 1e6), function(n) diffusion_limit("quartic", n / 500, paths = n))
)

# The call's value for a fixed seed.
run_seeded <- function(call, size) {
  set.seed(1)
  suppressWarnings(call(size)())
}

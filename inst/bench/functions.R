# Every exported function at a small and a large size, on a correlated Student target and other inputs that nothing
# was tuned on. Run it on OpenBLAS and on the reference BLAS.
# Usage: Rscript inst/bench/functions.R

source("inst/bench/harness.R")
options(cli.progress_show_after = Inf)
# Otherwise read_stan_diagnostics() would spend its whole budget in loading this.
loadNamespace("data.table")
set.seed(7)

# What the calls below refer to: `n` draws of `d` variables, and `dim` for what is not made of draws.
create_inputs <- function(n, d, dim) {
  build_ar1_covariance <- function(d) 0.5^abs(outer(seq_len(d), seq_len(d), "-"))
  target <- target_student(8, numeric(d), scale_matrix = build_ar1_covariance(d))
  x <- matrix(rnorm(n * d), n) %*% chol(build_ar1_covariance(d)) / sqrt(rchisq(n, 8) / 8)
  stan_file <- tempfile(fileext = ".csv")
  header <- c("lp__", "accept_stat__", paste0(rep(c("", "p_", "g_"), each = d), "b.", seq_len(d)))
  write.table(cbind(0, 1, x, 0 * x, x), stan_file, sep = ",", quote = FALSE, row.names = FALSE, col.names = header)
  list(
    n = n, d = d, dim = dim, target = target, x = x, stan_file = stan_file, covariance = build_ar1_covariance(dim),
    data = data.frame(y = rpois(n, exp(x[, 1] / 4)), x), fit = metropolis(target, n / 4),
    fall = function(u) exp(-u), in_r = target_density(function(x) -sum(log1p(x^2)))
  )
}

calls <- expression(
  target_density(sum, lower = numeric(dim)), target_normal(cov = covariance),
  target_student(4, scale_matrix = covariance), target_mixture(rep(list(target), dim), rep(1 / dim, dim)),
  target_glm(y ~ ., data, poisson()), target_product("logistic", dim),
  target_compiled(system.file("examples", "banana.c", package = "steinmc"), 2, data = 0.5),
  as_target(target), check_target(target, x), evaluate_target(target, x),
  c(kernel_imq(), kernel_gaussian(), wild_blocks(), wild_markov()),
  stein_test(x, target), stein_test(fit), stein_test(x, in_r), stein_test(fit, bootstrap = wild_markov()),
  stein_linear_test(x, target), stein_linear_test(x, target, locations = "optimise"),
  stein_discrepancy(x, target), stein_matrix(x[seq_len(min(n, 4000)), ], target),
  stein_estimate(x, target), stein_weights(x, target), stein_modes(x, target),
  stein_trace(x, target), stein_burnin(fit), stein_thin(x, 50, target),
  stein_compare(list(exact = x, chain = fit), target), stein_witness(x, target), mixing_coefficients(fit),
  read_stan_diagnostics(stan_file),
  metropolis(target, n, proposal = proposal_rw()), metropolis(target, n, proposal = proposal_mala()),
  metropolis(target, n, proposal = proposal_barker()), metropolis(target, n, proposal = proposal_independence()),
  metropolis(target, n / 10, proposal = proposal_nuts()), metropolis(target, n / 10, proposal = proposal_hmc()),
  metropolis(target, n, proposal = proposal_pcn(target_normal(numeric(d), sd = 3))),
  metropolis(target, n, proposal = proposal_coordinate()),
  metropolis(target, n / 10, proposal = proposal_custom(function(x, scale) x + scale * rnorm(length(x)))),
  stein_discrepancy(x[seq_len(n / 10), ], target, kernel = kernel_radial(fall, function(u) -fall(u), fall)),
  invariance_test(function() rnorm(1), function(a) rnorm(1, a), function(a, y) rnorm(1, y / 2, sqrt(0.5))),
  stein_model_test(x[, 1:2], function(x) target_normal(colMeans(x), cov = cov(x)), replicates = 19),
  extend_chains(fit, n), acceptance_rate(fit), recover_draws(), tune_proposal(target),
  scaling_theory(marginal("student", df = 7)), scaling_theory(marginal_density(cosh)), check_regularity("logistic"),
  scaling_experiment("logistic", dim, iterations = n),
  scaling_experiment(family_scales("normal", 1:3), dim, iterations = n),
  scaling_experiment(family_lattice(), ceiling(sqrt(dim))^2, iterations = n),
  scaling_experiment(family_gaussian_measure(), dim, iterations = n),
  scaling_experiment(family_hypercube(), dim, iterations = n), adaptation_experiment("logistic", dim),
  dirichlet_form(sin, "logistic", dim, 2, iterations = n), log_ratio_clt("logistic", dim, 2, iterations = n),
  diffusion_limit("logistic", dim, 2)
)

measure_milliseconds <- function(input) {
  force(input)
  vapply(calls, function(call) 1000 * measure_seconds(function() eval(call, input), 0.1), 0)
}

save_timings(data.frame(
  call = vapply(calls, deparse1, ""),
  small_ms = measure_milliseconds(create_inputs(n = 400, d = 3, dim = 9)),
  large_ms = measure_milliseconds(create_inputs(n = 20000, d = 25, dim = 400))
), "functions")

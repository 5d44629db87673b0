# How each function's time grows with ten times the draws, the variables or the nodes, in processor time on one thread.
# Usage: Rscript inst/bench/growth.R

source("inst/bench/harness.R")
options(cli.progress_show_after = Inf, steinmc.threads = 1)
set.seed(3)

create_long_input <- function(n) {
  x <- matrix(rnorm(10 * n), n) / sqrt(rchisq(n, 8) / 8)
  list(x = x, tenth = x[seq_len(n / 10), ], target = target_student(8, numeric(10)))
}

# Both sizes are above the limit for dense matrices.
create_wide_input <- function(d) {
  list(
    x = matrix(rlogis(200 * d), 200), target = target_product("logistic", d),
    in_r = target_density(function(x) rowSums(dlogis(x, log = TRUE)), function(x) -tanh(x / 2), vectorised = TRUE)
  )
}

# A normal hierarchy, with exact draws from its posterior. By chance, some samples make the test run transitions, which
# take several times as long as the rest. So that both sizes do the same work, it has an `effort` of 0.
create_bugs_input <- function(node_count, n = 100) {
  y <- rnorm(node_count, 1, sqrt(2))
  precision <- 1 + node_count / 2
  mu <- rnorm(n, sum(y) / 2 / precision, 1 / sqrt(precision))
  x <- cbind(mu, outer(mu, y, "+") / 2 + rnorm(n * node_count, sd = sqrt(1 / 2)))
  colnames(x) <- c("mu", sprintf("theta[%d]", seq_len(node_count)))
  code <- "model { mu ~ dnorm(0, 1); for (i in 1:n) { theta[i] ~ dnorm(mu, 1); y[i] ~ dnorm(theta[i], 1) } }"
  data <- list(y = y, n = node_count)
  list(x = x, code = code, data = data, target = target_bugs(code, data))
}

# The sizes alternate, so that background load affects both. The minimum of two rounds is reported.
measure_growth <- function(growing, small_size, create_input, calls) {
  inputs <- lapply(c(large = 10, small = 1) * small_size, create_input)
  times <- vapply(calls, function(call) {
    rounds <- replicate(2, vapply(inputs, function(input) measure_cpu_seconds(function() eval(call, input), 0.2), 0))
    apply(rounds, 1, min)
  }, c(large = 0, small = 0))
  data.frame(growing, small_size, call = vapply(calls, deparse1, ""), t(times[c("small", "large"), ]))
}

# On wide input, a chance rejection would add the time of its report to one size only, so `alpha` is small.
table <- rbind(
  measure_growth("draws", 1e5, create_long_input, expression(
    stein_test(x, target), stein_linear_test(x, target), stein_trace(x, target),
    stein_compare(list(a = x, b = x), target), stein_burnin(x, target), stein_thin(x, 50, target),
    stein_witness(x, target), stein_modes(x, target), stein_estimate(x, target), stein_weights(tenth, target),
    mixing_coefficients(x), evaluate_target(target, x), metropolis(target, nrow(x), chains = 1)
  )),
  measure_growth("variables", 2000, create_wide_input, expression(
    stein_test(x, target, alpha = 0.001), stein_test(x, in_r, alpha = 0.001), stein_discrepancy(x, target),
    stein_trace(x, target), stein_estimate(x, target), evaluate_target(target, x)
  )),
  measure_growth("nodes", 1e4, create_bugs_input, expression(
    target_bugs(code, data), evaluate_target(target, x), stein_test(x, target, alpha = 0.001, effort = 0)
  ))
)
save_timings(transform(table, ratio = large / small), "growth")

# How much the Stein tests add to the R process's peak memory, their scores included. Linux only.
# Usage: Rscript inst/bench/memory.R

source("inst/bench/harness.R")
set.seed(5)

# Four chains of standard normal autoregressions, or a matrix of independent draws. Wrong draws are 20% too wide.
# Each variable has this `correlation` with the next.
simulate_draws <- function(n, d, is_chain, is_wrong, correlation = 0) {
  x <- matrix(rnorm(n * d, sd = 1 + 0.2 * is_wrong), n, dimnames = list(NULL, sprintf("x[%d]", seq_len(d))))
  for (j in seq_len(d)[-1]) x[, j] <- correlation * x[, j - 1] + sqrt(1 - correlation^2) * x[, j]
  if (!is_chain) {
    return(x)
  }
  x[] <- stats::filter(x * sqrt(0.75), 0.5, "recursive", init = x[n, , drop = FALSE])
  coda::mcmc.list(lapply(split(seq_len(n), ceiling(4 * seq_len(n) / n)), function(rows) coda::mcmc(x[rows, ])))
}

# Runs in a fresh process, as a peak never falls.
measure_added_memory <- function(call, draws_file, correlation) {
  get_peak_megabytes <- function() {
    as.numeric(gsub("\\D", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE))) * 1024 / 1e6
  }
  library(steinmc)
  set.seed(1)
  inputs <- list(
    correlated = target_density(function(x) {
      -(x[1]^2 + sum((x[-1] - correlation * x[-length(x)])^2) / (1 - correlation^2)) / 2
    }),
    x = readRDS(draws_file), score_only = target_density(score = function(x) -x, vectorised = TRUE),
    density = target_density(function(x) -rowSums(x^2) / 2, function(x) -x, vectorised = TRUE)
  )
  before <- get_peak_megabytes()
  result <- eval(str2lang(call), inputs)
  data.frame(verdict = result$verdict, added_mb = get_peak_megabytes() - before)
}

measure_case <- function(call, n, d, is_chain, is_wrong, correlation = 0) {
  draws_file <- tempfile()
  saveRDS(simulate_draws(n, d, is_chain, is_wrong, correlation), draws_file, compress = FALSE)
  worker <- parallel::makeCluster(1)
  on.exit({
    parallel::stopCluster(worker)
    unlink(draws_file)
  })
  data.frame(
    call, n, d, draws = paste(if (is_wrong) "wrong" else "correct", if (is_chain) "mcmc.list" else "matrix"),
    draws_mb = 8 * n * d / 1e6, parallel::clusterCall(worker, measure_added_memory, call, draws_file, correlation)[[1]]
  )
}

# Each pair of the three factors is covered at each shape.
measure_shape <- function(n, d) {
  rbind(
    measure_case("stein_test(x, score_only)", n, d, FALSE, FALSE),
    measure_case("stein_test(x, score_only)", n, d, TRUE, TRUE),
    measure_case("stein_test(x, density)", n, d, FALSE, TRUE),
    measure_case("stein_test(x, density)", n, d, TRUE, FALSE)
  )
}

table <- rbind(
  measure_shape(1e6, 10), measure_shape(4000, 1000), measure_shape(1000, 7680), measure_shape(2000, 10000),
  measure_case("stein_test(x, density)", 4e6, 2, TRUE, TRUE),
  measure_case("stein_test(x, density)", 200, 20000, TRUE, TRUE),
  measure_case("stein_test(x, correlated)", 4000, 1000, FALSE, FALSE, 0.7),
  measure_case("stein_test(x, correlated)", 1000, 1000, TRUE, TRUE, 0.7),
  measure_case("stein_test(x, score_only, bootstrap = wild_markov(0.02))", 1e5, 10, FALSE, FALSE),
  measure_case("stein_linear_test(x, score_only)", 1e6, 10, FALSE, FALSE)
)
save_timings(transform(table, limit_mb = 5 * draws_mb + 100), "memory")

#' Integrated autocorrelation times, about the mean of all chains
#' @param x Double matrix, chains stacked.
#' @return A list by variable: the times of the `values` and of their `squares`, the `mean_lag` of the slower (twice its
#'   mean lag), and the values' `lag_one` correlation.
#' @noRd
estimate_moment_times <- function(x, chain_lengths, threads = 1L) {
  .Call(ffi_estimate_autocorrelation, x, as.integer(chain_lengths), threads)
}

estimate_autocorrelation_times <- function(x, chain_lengths) estimate_moment_times(x, chain_lengths)$values

# Pools autocorrelation times with weights times^2, as slow variables dominate the variance of a Stein statistic.
pool_times <- function(times) max(1, sum(times^3) / sum(times^2))

# A sampler can be antithetic in the values but not in their squares, so both count.
compute_dependence_length <- function(times) max(pool_times(times$values), pool_times(times$squares))

estimate_draws_ess <- function(draws, threads) {
  nrow(draws$position) / compute_dependence_length(estimate_moment_times(draws$position, draws$chain_lengths, threads))
}

# With fewer effective draws than this, block sums are too few or too skewed for sign flips to hold the level.
min_test_ess <- 30

# The index of the chain or block, of these `lengths`, that holds each of the `rows`.
find_row_groups <- function(rows, lengths) findInterval(rows - 1, cumsum(lengths)) + 1L

# Stan's runs on the centred eight schools, which are 30% too narrow, diverge in 0.7% of transitions or more. Correct
# runs on the non-centred form diverge in 0.15% at most.
max_divergent_fraction <- 0.005

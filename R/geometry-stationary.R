# Scaling for the diagnostics, whose chains may include transients. These would inflate the sample covariance, so the
# scale and bandwidth come from the stationary draws: the later half of each chain, with outliers trimmed.

# Evenly spaced rows from the later half of each chain, or from all of a very small sample.
select_late_rows <- function(chain_lengths, max_count) {
  n <- sum(chain_lengths)
  skipped <- if (n < 40) 0L * chain_lengths else chain_lengths %/% 2L
  late <- select_spaced_rows(n - sum(skipped), max_count)
  late + cumsum(skipped)[find_row_groups(late, chain_lengths - skipped)]
}

# Is each squared distance below the 99.9% quantile of a `dim`-variate normal with the same median?
is_within_bulk <- function(squares, dim) {
  median_square <- compute_column_medians(cbind(squares))$median
  median_square == 0 | squares <= median_square * stats::qchisq(0.999, dim) / stats::qchisq(0.5, dim)
}

# Limit for each variable, as an outlier in one adds little to a sum over many. 8 MADs are 5.4 sds of a normal.
max_stationary_mads <- 8

# A subsample of the stationary draws, as one chain: their `position`, and their `rows` in `draws`.
select_stationary_draws <- function(draws, max_count = 600) {
  dim <- ncol(draws$position)
  rows <- select_late_rows(draws$chain_lengths, max(max_count, 10 * dim))
  late <- draws$position[rows, , drop = FALSE]
  medians <- compute_column_medians(late)
  factor <- replace(1 / medians$spread, medians$spread < 1e-300, 0)
  squares <- sum_row_squares(new_scaled_matrix(late, medians$median, factor))
  keep <- is_within_bulk(squares$sum, dim) & squares$largest <= max_stationary_mads^2
  if (mean(keep) < 0.5) keep <- rank(squares$sum, ties.method = "first") <= (length(keep) + 1) / 2
  list(position = late[keep, , drop = FALSE], rows = rows[keep], chain_lengths = sum(keep))
}

fit_stationary_preconditioner <- function(stationary, threads, precondition = "auto") {
  new_preconditioner(stationary, check_precondition(precondition, ncol(stationary$position)), threads)
}

# The preconditioner, and the kernel with its bandwidth set.
fit_stationary_geometry <- function(stationary, kernel, precondition, threads) {
  preconditioner <- fit_stationary_preconditioner(stationary, threads, precondition)
  rows <- select_spaced_rows(nrow(stationary$position), 80)
  position <- precondition_positions(stationary$position, preconditioner, threads, rows)
  list(preconditioner = preconditioner, kernel = resolve_bandwidth(kernel, position))
}

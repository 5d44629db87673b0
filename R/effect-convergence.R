# Has a reference sample forgotten its starts, and covered the target? One slow variable biases the others, so the
# answer is for all of them.

# The means of half-chains may hold this fraction of a variable's variance, which is a nested R-hat of 1.2 (Margossian
# et al., arXiv:2110.13017). Each half then has three effective draws, and so spans six relaxation times.
max_nested_fraction <- 0.3

# Above this fraction, in a half-chain of 8 iterations or more, the lag-one autocorrelation is over 0.75.
short_path_fraction <- 0.55

# The level of the test for a change in any mean from the chains' first halves to their second.
drift_alpha <- 0.001

# Chains whose mean moves by this many standard deviations between their halves are still far from the target's bulk.
min_transient_drift <- 0.5

# A rare state's fraction would be mostly noise, so variances in the units of scale_robustly() have this floor.
min_mixing_variance <- 0.1

#' @param sample What stack_records() returns.
#' @return A list of the flags `converged` and `is_transient`; the label of the `slowest` variable; the value of
#'   find_sticky_tail() as `sticky`; the flag `has_short_paths`, set if a continuous variable's value mixes slowly; and
#'   the `budget_factor` by which a budget that did not suffice should grow.
#' @noRd
diagnose_reference <- function(sample) {
  values <- cbind(sample$position, get_discrete_values(sample))
  length <- sample$chain_lengths[1]
  is_late <- rep(seq_len(length) > length / 2, length(sample$chain_lengths))
  group <- 2L * sample$chain - !is_late
  chunks <- map_chunks(ncol(values), nrow(values), function(j) {
    z <- scale_robustly(values[, j, drop = FALSE])
    lapply(list(z, z^2), function(x) rbind(summarise_columns(x)$sd, rowsum(x, group) / tabulate(group)))
  })
  moments <- do.call(cbind, do.call(Map, c(cbind, chunks)))
  means <- moments[-1, , drop = FALSE]
  fraction <- summarise_columns(means)$sd^2 / pmax(moments[1, ]^2, min_mixing_variance)
  drift <- summarise_columns(means[c(FALSE, TRUE), , drop = FALSE] - means[c(TRUE, FALSE), , drop = FALSE])
  df <- length(sample$chain_lengths) - 1
  p <- compute_two_sided_p(drift$mean / drift$sd * sqrt(df + 1), df)
  has_drift <- p * length(p) <= drift_alpha
  is_long <- length >= round_lengths[["min"]]
  has_mixed <- is_long && max(fraction) <= max_nested_fraction
  sticky <- if (is_long && ncol(sample$position) > 0) find_sticky_tail(sample)
  labels <- sample$space$labels[c(sample$space$coordinate_columns, get_discrete_columns(sample$space))]
  compute_odds <- function(fraction) fraction / (1 - fraction)
  list(
    converged = has_mixed && !any(has_drift) && is.null(sticky), sticky = sticky,
    is_transient = any((has_drift & abs(drift$mean) > min_transient_drift)[seq_along(labels)]),
    has_short_paths = is_long && any(fraction[seq_len(ncol(sample$position))] > short_path_fraction),
    slowest = rep(labels, 2)[if (has_mixed) which.min(p) else which.max(fraction)],
    # The odds are about the autocorrelation time over the length. Twice the bare factor allows for their noise.
    budget_factor = 2 * max(2, compute_odds(min(max(fraction), 0.99)) / compute_odds(max_nested_fraction))
  )
}

# Heavy tails would hide slow mixing in the bulk. A mostly constant variable is discrete, and keeps its units.
scale_robustly <- function(x) {
  robust <- compute_column_medians(x)
  z <- transform_rows(new_scaled_matrix(x, robust$median, 1 / ifelse(robust$spread > 0, robust$spread, 1)))
  z / sqrt(1 + abs(z) / soft_square_limit)
}

# A tail is this fraction of the sample, and it is sticky if its acceptance rate is below this fraction of the average.
sticky_tail <- c(fraction = 0.03, acceptance = 0.5)

# Chains that seldom leave a region seldom enter it, so they may have mixed without covering what lies beyond, as at the
# neck of a funnel. NULL, or the `variable` and `side` of the stickiest tail.
find_sticky_tail <- function(sample) {
  n <- nrow(sample$position)
  ranks <- c(0, n + 1) + c(1, -1) * ceiling(sticky_tail[["fraction"]] * n)
  acceptance <- apply(sample$position, 2, function(values) {
    cuts <- sort.int(values, partial = ranks)[ranks]
    c(mean(sample$acceptance[values <= cuts[1]]), mean(sample$acceptance[values >= cuts[2]]))
  })
  if (min(acceptance) <= sticky_tail[["acceptance"]] * mean(sample$acceptance)) {
    cell <- arrayInd(which.min(acceptance), dim(acceptance))
    list(variable = sample$space$labels[sample$space$coordinate_columns[cell[2]]], side = c("low", "high")[cell[1]])
  }
}

# Puts the user's draws in the form that the tests assume: stationary chains, in order, with each repeat adjacent to its
# original or merged into a weight.

#' @return Scored draws, less any rows that a diagnostic excludes, with these further fields:
#'   * `input`: the `chain_lengths`, `rows`, `approximation` and `divergences` of the user's object, and whether it
#'     `is_chain` by its class or shape;
#'   * `index`: each row's index among the rows of the input;
#'   * `independent`: `TRUE`, `FALSE`, or `NULL` to measure it;
#'   * `diagnostics`, `notes`, and the flag `is_testable`: are there enough distinct rows to compute a statistic?
#' @noRd
prepare_draws <- function(x, target, score, weights, options) {
  draws <- attach_weights(score_draws(x, target, score, options$threads, weights = TRUE, discrete = "all"), weights)
  n <- nrow(draws$position)
  draws$input <- list(
    chain_lengths = draws$chain_lengths, rows = draws$rows, approximation = draws$approximation,
    divergences = if (!is.null(draws$divergent)) c(divergent = sum(draws$divergent), transitions = n),
    is_chain = is.object(x) && !is.data.frame(x) || length(draws$chain_lengths) > 1 || !is.null(draws$divergent)
  )
  draws$index <- seq_len(n)
  draws$independent <- options$independent %||% if (!is.null(draws$approximation)) TRUE
  draws$diagnostics <- diagnose_divergences(draws)
  draws$is_testable <- TRUE
  arranged <- arrange_draws(draws)
  # The classical test keeps every row, and only reports the diagnostics.
  reported <- c("diagnostics", "is_testable")
  if (options$is_classical) replace(draws, reported, unclass(arranged)[reported]) else arranged
}

arrange_draws <- function(draws) {
  if (any(draws$log_weight == -Inf)) draws <- subset_draws(draws, which(draws$log_weight > -Inf))
  if (isTRUE(draws$independent)) {
    if (has_distant_repeats(draws, 0)) draws <- merge_repeats_into_weights(draws)
    # Sorted or grouped rows would make the blocks differ.
    draws <- subset_draws(draws, sample.int(nrow(draws$position)), nrow(draws$position))
  }
  for (screen in list(screen_draw_count, screen_weights, screen_stuck_chains, screen_shared_seeds)) {
    draws <- apply_screen(draws, screen)
  }
  if (isTRUE(draws$independent) || !draws$is_testable) {
    return(draws)
  }
  if (has_distant_repeats(draws, max(min_repeat_distance, nrow(draws$position) * repeat_distance_fraction))) {
    is_weighted <- !is.null(draws$log_weight)
    draws <- merge_repeats_into_weights(draws)
    draws$diagnostics <- bind_diagnostics(draws$diagnostics, diagnose_repeats(draws, is_weighted))
    draws$notes <- "Repeated draws lie far apart, so each repeat was taken as a weight."
    if (nrow(draws$position) < min_test_ess) draws <- apply_screen(draws, screen_draw_count)
  }
  apply_screen(draws, screen_warmup)
}

# `screen` returns a `diagnostic` and the rows to `keep`, or `NULL` for all of them.
apply_screen <- function(draws, screen) {
  result <- if (draws$is_testable) screen(draws)
  draws$diagnostics <- bind_diagnostics(draws$diagnostics, result$diagnostic)
  if (is.null(result$keep)) {
    return(draws)
  }
  if (sum(result$keep) < min_test_ess) replace(draws, "is_testable", FALSE) else subset_draws(draws, which(result$keep))
}

subset_draws <- function(draws, rows, chain_lengths = tabulate(find_row_groups(rows, draws$chain_lengths))) {
  subset <- subset_scored(draws, rows, chain_lengths[chain_lengths > 0])
  carried <- intersect(c("input", "independent", "diagnostics", "notes", "is_testable"), names(draws))
  subset[c("index", carried)] <- c(list(draws$index[rows]), unclass(draws)[carried])
  subset
}

# A step that copies the draws several times keeps this fraction of them, or this many values if that is more.
thinning_limits <- c(fraction = 1 / 4, values = 2^20)

thin_large_draws <- function(draws) {
  n <- nrow(draws$position)
  count <- ceiling(max(thinning_limits * c(n, 1 / ncol(draws$position))))
  collect_garbage(draws$position)
  if (count < n) subset_draws(draws, select_spaced_rows(n, count)) else draws
}

# A sampler repeats a draw at once, or soon after, as when tempered chains swap back. A repeat is distant beyond both
# this many rows and this fraction of the draws.
min_repeat_distance <- 20
repeat_distance_fraction <- 1 / 50

# Repeats are counted in this many leading rows, which bounds the time.
max_matched_rows <- 1e5

# Distant repeats count once they exceed this multiple of the ties that rounding gives, plus this fraction of the rows.
tie_margin <- c(multiple = 3, fraction = 0.01)

has_distant_repeats <- function(draws, distance) {
  rows <- seq_len(min(nrow(draws$position), max_matched_rows))
  position <- select_rows(draws$position, rows)
  first <- if (!is_all_discrete(draws)) .Call(ffi_match_rows, position)
  if (is.null(first)) {
    return(FALSE)
  }
  starts_run <- distance == 0 | c(TRUE, diff(first) != 0)
  expected_ties <- sum(starts_run)^2 / 2 *
    estimate_tie_probability(position[first == rows, , drop = FALSE], draws$rounding)
  sum(starts_run & rows - first > distance) > sum(tie_margin * c(expected_ties, sum(starts_run)))
}

# Two normal draws round to the same value with probability step / sqrt(4 pi). Clustered data, or data converted from
# other units, tie more often, which is estimated from each column of the `distinct` rows.
estimate_tie_probability <- function(distinct, rounding) {
  if (!isTRUE(rounding$all)) {
    return(0)
  }
  tie_counts <- apply(distinct, 2, function(values) sum(choose(tabulate(match(values, values)), 2)))
  max(prod(pmin(1, rounding$step / sqrt(4 * pi))), prod(tie_counts / max(1, choose(nrow(distinct), 2))))
}

merge_repeats_into_weights <- function(draws) {
  first <- match_rows(cbind(draws$position, draws$fixed))
  merged <- subset_draws(draws, unique(first))
  merged$log_weight <- log(as.vector(rowsum(get_row_weights(draws), first)))
  merged
}

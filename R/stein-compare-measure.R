# One sample's discrepancy and error, for stein_compare().

# Four blocks of five effective draws: the minimum that leaves enough pairs of non-adjacent blocks.
min_ranked_ess <- 20

measure_sample <- function(draws, geometry, modes, effort, threads) {
  n <- nrow(draws$position)
  ess <- estimate_draws_ess(draws, threads) * compute_weight_efficiency(draws)
  blocks <- cut_blocks(n, n / length(choose_batch_lengths(n, ess)))
  points <- merge_points(align_columns(draws), geometry$preconditioner, threads, blocks$lengths)
  sums <- compute_discrepancy_gram(points, geometry$kernel, geometry$method, threads)
  size <- sum_block_weights(points)
  error <- c(NA, NA)
  if (ess >= min_ranked_ess) {
    gram <- sums / stats::weighted.mean(compute_stein_diagonal(points, geometry$kernel), points$weight)
    gram <- gram + compute_gram(cbind(
      sum_marginal_errors(draws, blocks, ess, effort, threads),
      sum_mode_mass_errors(align_columns(draws), blocks, modes, threads)
    ))
    error <- jackknife_ratio(zero_adjacent_pairs(gram, blocks), zero_adjacent_pairs(tcrossprod(size), blocks), identity)
  }
  discrepancy <- jackknife_ratio(sums, tcrossprod(size), function(square) sqrt(pmax(square, 0)))
  c(
    error = error[1], error_se = error[2], discrepancy = discrepancy[1], se = discrepancy[2],
    quantile = stats::qt(0.975, max(length(size) - 1, 1)), n = n, ess = ess
  )
}

# f of the ratio of two symmetric matrices' totals, and its standard error from leaving out each block.
jackknife_ratio <- function(sums, weights, f) {
  sum_without <- function(x) sum(x) - 2 * colSums(x) + diag(x)
  count <- nrow(sums)
  defined <- min(sum_without(weights)) > 1e-18 * sum(weights)
  se <- if (defined) stats::sd(f(sum_without(sums) / sum_without(weights))) * (count - 1) / sqrt(count) else NA
  c(f(sum(sums) / sum(weights)), se)
}

# Lower bound on the gain (the fraction of an error that transitions remove), so that dividing by it bounds the noise.
min_transition_gain <- 0.25

# Block sums whose means are the errors in each variable's mean and log sd, divided by sqrt(number of variables).
sum_marginal_errors <- function(draws, blocks, ess, effort, threads) {
  whitening <- new_preconditioner(draws, "auto", threads, ess = ess)
  controls <- fit_control_variates(draws, find_distinct_runs(draws, blocks$lengths), whitening, threads)
  has_power <- has_adequate_power(controls)
  transitions <- if (!all(has_power) && can_run_transitions(draws, effort)) {
    advance_transitions(start_transitions(draws, ess, controls$marginals, effort), threads)
  }
  signals <- if (!is.null(transitions)) compute_transition_signals(transitions, blocks)
  divide_by_gain <- function(signal, gain) signal$sums / rep(gain, each = nrow(signal$sums))
  errors <- lapply(c("mean", "spread"), function(part) {
    control <- controls[[part]]
    sums <- divide_by_gain(control, ifelse(control$r_squared >= min_r_squared_test, control$gain, Inf))
    if (!is.null(signals)) {
      scale <- sum(signals$size) / sum(controls$size)
      gain <- scale * pmax(signals[[part]]$gain, min_transition_gain)
      sums[, !has_power] <- divide_by_gain(signals[[part]], gain)[, !has_power]
    }
    sums
  })
  do.call(cbind, errors) / sqrt(length(has_power))
}

#' The modes against which every sample is measured
#' @param samples List of scored draws, in the first one's order of variables.
#' @param ranks Integer vector: the samples, from the best fit to the worst.
#' @return `NULL` unless there are several. Else the Laplace `approximations`; each one's `class_id`, equal for modes
#'   that differ only by label switching; and each class's `mass` under the target.
#' @noRd
find_pooled_modes <- function(samples, ranks, whitening, effort, threads) {
  first <- samples[[1]]
  if (!can_run_transitions(first, effort) || !can_search(first)) {
    return(NULL)
  }
  rows <- lapply(samples[ranks], function(draws) select_spaced_rows(nrow(draws$position), screened_draw_count))
  parts <- Map(subset_points, samples[ranks], rows)
  sample_index <- rep(seq_along(rows), lengths(rows))
  log_weight <- log(unlist(Map(function(draws, rows) get_row_weights(draws)[rows], samples[ranks], rows)))
  pooled <- new_scored(
    stack_field(parts, "position"), stack_field(parts, "score"),
    list(chain_lengths = length(sample_index), log_weight = log_weight),
    first$space, first$fixed[rep(1, length(sample_index)), , drop = FALSE], first$target
  )
  search <- search_modes(pooled, effort, threads, whitening)
  approximations <- if (length(search$modes) > 1) approximate_modes(search, pooled)
  if (length(approximations) < 2) {
    return(NULL)
  }
  # A bad sample would bias the fluxes, so each mode takes its draws from the best sample that has enough of them.
  cell <- assign_mode_cells(approximations, pooled$position, threads)
  best <- apply(table(factor(cell, seq_along(approximations)), sample_index) >= min_cell_draws, 1, match, x = TRUE)
  kept <- subset_draws(pooled, which(sample_index == best[cell] | is.na(best[cell])))
  blocks <- list(lengths = nrow(kept$position))
  weights <- estimate_mode_weights(kept, search, blocks, base_evaluation_budget, approximations)
  if (!is.null(weights)) {
    class_id <- weights$mode[ifelse(is.na(weights$relabels), seq_along(approximations), weights$relabels)]
    mass <- c(rowsum(weights$target_share, class_id))
    list(approximations = approximations, class_id = match(class_id, sort(unique(class_id))), mass = mass)
  }
}

# A mass error is divided by the sd of the mode's indicator. The floor on its fraction keeps that finite if it is
# missed.
min_mode_fraction <- 0.02

# Block sums whose squared means add up, for two modes, to the squared error of a mode's mass.
sum_mode_mass_errors <- function(draws, blocks, modes, threads) {
  if (!is.null(modes)) {
    class_id <- modes$class_id[assign_mode_cells(modes$approximations, draws$position, threads)]
    membership <- outer(class_id, seq_along(modes$mass), "==")
    weight <- get_row_weights(draws)
    fraction <- pmin(pmax(colMeans(membership * weight), min_mode_fraction), 1 - min_mode_fraction)
    errors <- t((t(membership) - modes$mass) / sqrt(2 * fraction * (1 - fraction)))
    rowsum(errors * weight, find_row_blocks(seq_along(class_id), blocks))
  }
}

#' Stein thinning
#'
#' Picks the `m` draws that best represent the target, for when each draw is expensive to store or to use. Each pick
#' is the draw that most lowers the discrepancy of those picked so far. This skips a transient without needing a
#' burn-in, and corrects some of a sampler's bias.
#'
#' A draw can be picked more than once, which gives it more weight. The first \eqn{k} picks are also the answer for
#' `m = k`. The picks are not a random sample, so do not pass them to [stein_test()]. They favour regions where the
#' score is small, so a long flat tail can get too many, and a few picks lie too close to the mode: for 10 standard
#' normal variables, 30 picks have variance 0.6 and 300 have 0.9.
#'
#' If the draws visit several modes, each is thinned by itself and gets picks in proportion to its target mass,
#' as [stein_modes()] finds it. That needs the log density: from scores alone, light modes and the low-density regions
#' between modes get too many picks.
#'
#' Time grows as \eqn{n m d} and memory as \eqn{n d}, for \eqn{n} draws of \eqn{d} variables. Draws and scores are
#' rounded to seven digits, after preconditioning.
#'
#' @inheritSection stein_trace Scaling
#' @inheritParams stein_discrepancy
#' @param m Whole number of draws to pick, up to a million.
#' @return An integer vector of `m` row numbers, in the order picked. Chains count as stacked, as by `as.matrix()` on a
#'   coda object. For a matrix or data frame they are its own rows.
#' @references Riabiz, M., Chen, W. Y., Cockayne, J., Swietach, P., Niederer, S. A., Mackey, L. and Oates, C. J.
#'   (2022). Optimal thinning of MCMC output. arXiv:2005.03952.
#' @family diagnostics
#' @examples
#' set.seed(1)
#' target <- target_normal(c(0, 0))
#' fit <- metropolis(target, 2000, c(15, 15), proposal = proposal_rw(0.5), chains = 1, warmup = 0)
#' rows <- stein_thin(fit, 30, threads = 2)
#' plot(as.matrix(fit), col = "grey")
#' points(as.matrix(fit)[rows, ], pch = 16)
#' @export
stein_thin <- function(x, m, target = NULL, ..., score = NULL, kernel = kernel_imq(), precondition = "auto",
                       threads = NULL) {
  check_dots_empty(...)
  check_supplied("m")
  kernel <- check_kernel(kernel)
  m <- check_count(m, max = 1e6)
  threads <- resolve_threads(threads)
  draws <- score_draws(x, target, score, threads)
  fit_geometry <- function(x) fit_stationary_geometry(select_stationary_draws(x), kernel, precondition, threads)
  geometry <- fit_geometry(draws)
  modes <- find_visited_modes(draws, geometry$preconditioner, threads)
  rows <- if (is.null(modes)) {
    select_greedily(draws, m, geometry, threads)
  } else {
    select_by_mode(draws, modes, m, fit_geometry, threads)
  }
  draws$rows[rows] %||% rows
}

select_greedily <- function(draws, m, geometry, threads) {
  points <- merge_points(draws, geometry$preconditioner, threads)
  diagonal <- check_no_overflow(compute_stein_diagonal(points, geometry$kernel))
  progress <- new_progress_callback("Thinning")
  points$rows[.Call(ffi_thin_points, points, list(geometry$kernel), diagonal, m, threads, progress)]
}

# The Laplace `approximations` of the visited modes and each one's `mass`, or NULL if there is only one.
find_visited_modes <- function(draws, whitening, threads) {
  if (!can_run_transitions(draws, 1) || !can_search(draws) || nrow(draws$position) < min_test_ess) {
    return(NULL)
  }
  search <- search_modes(draws, 1, threads, whitening, far = FALSE)
  blocks <- list(lengths = nrow(draws$position))
  count <- length(search$modes)
  weights <- if (count > 1) estimate_mode_weights(draws, search, blocks, screened_draw_count * count)
  if (sum(weights$draws_share > 0) > 1) {
    visited <- weights$draws_share > 0
    list(approximations = weights$approximations[visited], mass = weights$target_share[visited])
  }
}

# A draw whose membership probability for a mode is below this is not a candidate for that mode.
min_membership <- 1e-3

# The membership probabilities split the target into overlapping unimodal components. These are interleaved in
# proportion to their masses, so that the first k selections are the result for m = k.
select_by_mode <- function(draws, modes, m, fit_geometry, threads) {
  log_densities <- compute_mode_log_densities(modes$approximations, draws$position, threads)
  cell <- max.col(log_densities, "first")
  membership <- exp(log_densities - log_densities[cbind(seq_along(cell), cell)])
  membership <- membership / rowSums(membership)
  quotas <- ceiling(m * proportions(modes$mass))
  mode_index <- rep(seq_along(quotas), quotas)
  mode_index <- mode_index[order((sequence(quotas) - 0.5) / modes$mass[mode_index])][seq_len(m)]
  selected <- integer(m)
  for (k in unique(mode_index)) {
    rows <- which(membership[, k] > min_membership)
    points <- subset_points(draws, rows)
    points <- add_membership_scores(points, modes$approximations, k, membership[rows, , drop = FALSE], threads)
    cell_draws <- list(position = draws$position[cell == k, , drop = FALSE], chain_lengths = sum(cell == k))
    selected[mode_index == k] <- rows[select_greedily(points, sum(mode_index == k), fit_geometry(cell_draws), threads)]
  }
  selected
}

# Gives `points` the score of the target density times the membership probability of mode `k`.
add_membership_scores <- function(points, approximations, k, membership, threads) {
  overlap <- which(membership[, k] < 1 - min_membership)
  for (other in if (length(overlap) > 0) seq_along(approximations)) {
    standard <- standardise_by_mode(approximations[[other]], points$position[overlap, , drop = FALSE], threads)
    gradient <- multiply_matrices(standard, t(approximations[[other]]$inverse), threads = threads)
    points$score[overlap, ] <- points$score[overlap, ] + gradient * (membership[overlap, other] - (other == k))
  }
  points
}

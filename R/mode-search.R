# Finds a target's modes by optimising from the draws and from distant starts. The optimiser is in src/jump/lbfgs.h.

# The evaluation budget is the number of distinct draws, clamped to these limits, times `effort`. One optimisation run
# may use `max_run_fraction` of it.
search_budget_limits <- c(2000, 20000)
max_run_fraction <- 1 / 8

# A chain that accepts 2% of its proposals reaches the upper limit within this many draws, so no more are counted.
max_counted_draws <- 2^20

# At this effort, the search on a slow function takes a quarter as long as a default run of metropolis().
slow_search_effort <- 1 / 4

# Runs from the draws stop after this many in a row find no new mode. They start from `screened_draw_count` candidates.
max_unproductive_runs <- 3
screened_draw_count <- 1000

# Each coordinate of a far start is normal, with an sd in this range, in units of the draws' sd.
far_start_count <- 64
far_start_sd_range <- c(2, 100)

# 4! permutations: label switching is checked for up to 4 components.
max_modes <- 24

# The modes differ between draws if the density depends on a fixed variable: a discrete one, or a node that the target's
# `notes` list as untested.
has_fixed_variables <- function(draws) has_discrete(draws) || length(draws$target[["notes"]]) > 0

# Why no search can be made even given the fixed variables, or NULL if one can.
explain_unsearchable <- function(draws) {
  if (is_all_discrete(draws)) {
    "every variable is discrete"
  } else if (length(draws$space$point_masses) > 0) {
    "some variables have a point mass"
  } else if (ncol(draws$position) > max_dense_dim) {
    paste("there are more than", format_count(max_dense_dim), "variables")
  }
}

# Can a search find modes that are the same for every draw?
can_search <- function(draws) !has_fixed_variables(draws) && is.null(explain_unsearchable(draws))

#' Searches for the modes of the continuous variables, given the fixed values of one draw
#' @param whitening A preconditioner, which gives the units of the search.
#' @param far Flag: also start from points far from the draws?
#' @return A list of the `modes`; the number of optimisation runs (`climbs`) `from_draws` and from `far` starts; the
#'   `failure_count` of runs in which the target failed, and the first `failure`; and the `target`, affine `transform`
#'   and `fixed` values used. Each mode has a `centre`, also `whitened`, a `log_density`, and the flag `is_from_draws`.
#'   If there are several, each has the fields of add_laplace_approximation().
#' @noRd
search_modes <- function(draws, effort, threads, whitening = new_preconditioner(draws, "auto", threads), far = TRUE) {
  collect_garbage(draws$position)
  n <- nrow(draws$position)
  if (is_slow_target(draws$target)) effort <- effort * slow_search_effort
  move_count <- sum(diff(draws$position[seq_len(min(n, max_counted_draws)), 1]) != 0)
  budget <- effort * min(max(move_count, search_budget_limits[1]), search_budget_limits[2])
  rows <- select_spaced_rows(n, screened_draw_count)
  target <- draws$target
  constrained <- constrain_points(target$space, draws$position[rows, , drop = FALSE], draws$fixed[rows, , drop = FALSE])
  if (needs_differences(target)) target <- set_difference_scale(target, estimate_scales(target, constrained))
  search <- list(
    climbs = c(from_draws = 0, far = 0), target = target, transform = build_search_transform(whitening),
    max_run_evaluations = budget * max_run_fraction, remaining_budget = 0, failure_count = 0, threads = threads
  )
  references <- select_reference_draws(draws, rows)
  starts <- if (far) add_prior_starts(draw_far_starts(search, effort), search)
  if (isTRUE(target[["is_subprocess"]])) {
    return(optimise_in_one_batch(search, draws, constrained, starts, effort))
  }
  pass <- ceiling(seq_len(NROW(starts)) * length(references) / NROW(starts))
  for (index in seq_along(references)) {
    search$remaining_budget <- search$remaining_budget + budget / length(references)
    # Modes are comparable only at the same fixed values, so those change only if there is nothing to compare.
    if (length(search[["modes"]]) < 2) {
      search[c("modes", "fixed")] <- list(list(), draws$fixed[rows[references[index]], , drop = FALSE])
      search$transform$constrained <- constrained[references[index], ]
      search <- optimise_from_draws(search, subset_points(draws, rows), search$remaining_budget / 2)
    }
    for (k in which(pass == index)) {
      if (can_continue_search(search)) search <- optimise_from_starts(search, starts[k, ], "far")
    }
  }
  search
}

# A subprocess costs about as much for many points as for one. So all runs advance together, and this many start at
# evenly spaced draws.
batch_draw_count <- 32

# The slowest run sets the number of subprocesses, and one that converges in whitened coordinates seldom takes more.
max_batch_evaluations <- 150

optimise_in_one_batch <- function(search, draws, constrained, far_starts, effort) {
  search[c("modes", "fixed")] <- list(list(), draws$fixed[1, , drop = FALSE])
  search$transform$constrained <- constrained[1, ]
  search$max_run_evaluations <- min(search$max_run_evaluations, max_batch_evaluations * effort)
  position <- draws$position[select_spaced_rows(nrow(draws$position), batch_draw_count), , drop = FALSE]
  starts <- cbind(whiten_position(search$transform, t(position)), if (!is.null(far_starts)) t(far_starts))
  optimise_from_starts(search, starts, rep(c("from_draws", "far"), c(nrow(position), NROW(far_starts))))
}

# Indices into `rows`: the draw whose fixed values are nearest their mean, and the one whose values differ most from
# those, if any do. A mode may exist at only some of the values.
select_reference_draws <- function(draws, rows) {
  if (!has_fixed_variables(draws)) {
    return(1)
  }
  values <- t(draws$fixed[rows, , drop = FALSE])
  typical <- which.min(colSums((values - rowMeans(values))^2))
  differences <- colSums(values != values[, typical])
  c(typical, if (any(differences > 0)) which.max(differences))
}

# The transform maps z to centre + root z, where `cholesky` is a lower Cholesky factor or a vector of scales.
build_search_transform <- function(whitening) {
  d <- length(whitening$centre)
  dense <- !is.null(whitening$backward) && d <= max_dense_variables
  list(
    centre = whitening$centre,
    cholesky = whitening$scale * if (dense) t(compute_gram_cholesky(whitening$backward)) else rep(1, d)
  )
}

whiten_position <- function(transform, u) {
  if (is.matrix(transform$cholesky)) {
    forwardsolve(transform$cholesky, u - transform$centre)
  } else {
    (u - transform$centre) / transform$cholesky
  }
}

get_transform_axes <- function(transform) {
  if (is.matrix(transform$cholesky)) t(transform$cholesky) else diag(transform$cholesky, length(transform$cholesky))
}

can_continue_search <- function(search, reserve = 0) {
  search$remaining_budget > reserve && length(search$modes) < max_modes
}

# Under a normal mode at m, a draw's score s has s'(m - x) = 2 (log p(m) - log p(x)), whatever the covariance. Each run
# starts from the draw that violates this most, for the best-fitting known mode.
optimise_from_draws <- function(search, points, reserve) {
  log_density <- evaluate_search_density(search, points$position)
  misfit <- rep(Inf, length(log_density))
  row <- which.max(log_density)
  unproductive_runs <- 0
  while (unproductive_runs < max_unproductive_runs && can_continue_search(search, reserve)) {
    known <- length(search$modes)
    search <- optimise_from_starts(search, whiten_position(search$transform, points$position[row, ]), "from_draws")
    unproductive_runs <- (unproductive_runs + 1) * (length(search$modes) == known)
    if (length(search$modes) > known) {
      mode <- search$modes[[known + 1]]
      score_projection <- -rowSums(points$score * transform_rows(new_scaled_matrix(points$position, mode$centre)))
      misfit <- pmin(
        misfit,
        abs(score_projection - 2 * (mode$log_density - log_density)) / (ncol(points$score) + pmax(0, score_projection))
      )
    }
    misfit[log_density == log_density[row]] <- -1
    row <- which.max(misfit)
  }
  search
}

# A row per start, in transformed coordinates. They are antithetic pairs at low-discrepancy distances, so that a search
# which exhausts its budget has covered the range. A built-in mixture adds its components' locations.
draw_far_starts <- function(search, effort) {
  d <- length(search$transform$centre)
  pairs <- ceiling(far_start_count * effort / 2)
  golden <- (seq_len(pairs) * (sqrt(5) - 1) / 2) %% 1
  starts <- matrix(stats::rnorm(pairs * d), pairs) * far_start_sd_range[1] *
    (far_start_sd_range[2] / far_start_sd_range[1])^golden
  known <- lapply(search$target[["components"]], function(part) whiten_position(search$transform, part$location))
  rbind(do.call(rbind, known), starts[rep(seq_len(pairs), each = 2), , drop = FALSE] * c(1, -1))
}

new_search_points <- function(search, position, fixed = NULL) {
  list(position = position, fixed = fixed %||% search$fixed[rep(1, nrow(position)), , drop = FALSE])
}

evaluate_search_density <- function(search, position, fixed = NULL) {
  compute_jump_ratios(search$target, new_search_points(search, position, fixed), search$threads)$log_density
}

# `starts` is a vector, or a matrix with a column for each of the `origins`.
optimise_from_starts <- function(search, starts, origins) {
  runs <- retry_with_guarded_target(search$target, function(target) {
    max_evaluations <- as.integer(min(search$max_run_evaluations, .Machine$integer.max / 2))
    list(optima = .Call(ffi_maximise_density, as_callable(target), search$transform, starts, max_evaluations))
  })
  search$failure_count <- search$failure_count + !is.null(runs$failure)
  search$failure <- search[["failure"]] %||% runs$failure
  for (k in seq_along(origins)) search <- add_optimum(search, runs$optima[[k]], origins[k])
  search
}

add_optimum <- function(search, optimum, origin) {
  d <- length(optimum$centre)
  collect_recent_garbage(d * (search$remaining_budget - optimum$evaluations), d * search$remaining_budget)
  search$remaining_budget <- search$remaining_budget - optimum$evaluations
  search$climbs[origin] <- search$climbs[origin] + 1
  optimum$whitened <- whiten_position(search$transform, optimum$centre)
  is_candidate <- optimum$converged && length(search$modes) < max_modes
  if (!is_candidate || any(vapply(search$modes, is_same_mode, NA, optimum, search))) {
    return(search)
  }
  modes <- c(search$modes, list(replace(optimum, "is_from_draws", origin == "from_draws")))
  # Most targets have one mode, which then needs no Laplace approximation.
  if (length(modes) > 1) {
    search$remaining_budget <- search$remaining_budget - d
    modes <- Filter(Negate(is.null), lapply(modes, add_laplace_approximation, search))
  }
  replace(search, "modes", list(modes))
}

# Two local maxima are one mode unless the log density between them is lower by this much.
min_density_barrier <- 0.02

# The density is checked at these fractions of the way, so a barrier is missed only if it spans under an eighth of it.
barrier_fractions <- 1:7 / 8

# Local maxima this close, in standard deviations, differ only by the optimiser's tolerance.
same_mode_tolerance <- 0.05

is_same_mode <- function(mode, optimum, search) {
  if (sqrt(sum((optimum$whitened - mode$whitened)^2)) < same_mode_tolerance * min(optimum$width, mode$width)) {
    return(TRUE)
  }
  between <-
    outer(barrier_fractions, optimum$centre - mode$centre) + rep(mode$centre, each = length(barrier_fractions))
  min(evaluate_search_density(search, between)) > min(mode$log_density, optimum$log_density) - min_density_barrier
}

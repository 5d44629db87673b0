# A Laplace approximation of each mode. The approximations partition the space into cells, and map each cell onto the
# others.

# The curvature is a finite difference of scores, with this fraction of the mode's width as its step.
curvature_step <- 0.01

# Each axis is then fitted to the drop in log density at this many standard deviations, which suits a flat or a sharp
# maximum better than the curvature does.
axis_fit_distance <- 1.5
max_axis_iterations <- 6

# The fit corrects an sd by this power of the factor that a normal mode would need, which converges for a drop that is
# any power of the distance below 5, and by at most this ratio per iteration.
axis_fit_damping <- 0.75
max_axis_ratio <- 5

# The fit ends at the first error in a log sd, which costs a jump little acceptance. Beyond the second it has failed.
axis_fit_tolerance <- c(converged = 0.1, usable = 1)

# A flat direction's fit starts at this many widths, from which its iterations can reach one width.
max_initial_axis_widths <- 100

# At a true local maximum the norm of the standardised score is below this.
max_mode_gradient <- 0.25

#' Adds a Laplace approximation to a local maximum
#' @return `NULL` if it is not a true maximum. Else the mode, with the `axes` that map standard normal rows to offsets
#'   from its centre, their `inverse`, and its `log_volume`.
#' @noRd
add_laplace_approximation <- function(mode, search) {
  if (!is.null(mode$axes)) {
    return(mode)
  }
  d <- length(mode$centre)
  basis <- get_transform_axes(search$transform)
  step <- curvature_step * mode$width
  add_centre <- function(offsets) offsets + rep(mode$centre, each = nrow(offsets))
  scores <- compute_unconstrained_scores(
    search$target, new_search_points(search, add_centre(rbind(0, step * basis))), search$threads
  )
  gradients <- multiply_matrices(scores, t(basis))
  curvature <- (rep(gradients[1, ], each = d) - gradients[-1, , drop = FALSE]) / step
  if (!is.finite(sum(curvature))) {
    return(NULL)
  }
  spectrum <- eigen((curvature + t(curvature)) / 2, symmetric = TRUE)
  directions <- multiply_matrices(spectrum$vectors, basis, TRUE)
  sd <- fit_axis_sds(pmin(1 / sqrt(abs(spectrum$values)), max_initial_axis_widths * mode$width), function(distance) {
    mode$log_density -
      matrix(evaluate_search_density(search, add_centre(rbind(directions * distance, -directions * distance))), d)
  })
  if (is.null(sd) || sqrt(sum((drop(gradients[1, ] %*% spectrum$vectors) * sd)^2)) > max_mode_gradient) {
    return(NULL)
  }
  # With symmetric square roots, the jump between two modes of equal covariance is a translation.
  compute_matrix_power <- function(exponent) compute_gram(spectrum$vectors * rep(sd^(exponent / 2), each = d))
  add_mode_axes(
    mode, multiply_matrices(compute_matrix_power(1), basis),
    multiply_matrices(backsolve(basis, diag(d)), compute_matrix_power(-1)), sum(log(sd))
  )
}

# `compute_drop` returns the drop in log density at a distance along each axis, on each side. NULL unless all are
# positive.
fit_axis_sds <- function(sd, compute_drop) {
  for (iteration in seq_len(max_axis_iterations)) {
    drops <- compute_drop(axis_fit_distance * sd)
    change <- sqrt(axis_fit_distance^2 / 2 / pmax(0, rowMeans(drops)))
    if (all(abs(log(change)) < axis_fit_tolerance[["converged"]])) break
    sd <- sd * pmin(pmax(change^axis_fit_damping, 1 / max_axis_ratio), max_axis_ratio)
  }
  if (all(drops > 0, abs(log(change)) < axis_fit_tolerance[["usable"]])) sd
}

# `log_volume` is in the search's transformed coordinates.
add_mode_axes <- function(mode, axes, inverse, log_volume) {
  c(mode, list(axes = axes, inverse = inverse, log_volume = log_volume))
}

# Maps points to a mode's standardised coordinates, and back.
standardise_by_mode <- function(mode, position, threads) {
  transform_rows(new_scaled_matrix(position, mode$centre), mode$inverse, threads = threads)
}

unstandardise_by_mode <- function(mode, z, threads) {
  multiply_matrices(z, mode$axes, threads = threads) + rep(mode$centre, each = nrow(z))
}

# The log of each mode's weighted normal density, with a row per point.
compute_mode_log_densities <- function(modes, position, threads) {
  compute_log_density <- function(mode) mode$log_density - rowSums(standardise_by_mode(mode, position, threads)^2) / 2
  matrix(vapply(modes, compute_log_density, numeric(nrow(position))), ncol = length(modes))
}

assign_mode_cells <- function(modes, position, threads) {
  max.col(compute_mode_log_densities(modes, position, threads), "first")
}

# A mode does not describe draws whose median distance from it is this many times that under its approximation.
max_peak_distance_ratio <- 3

#' The normal approximations between which the draws jump
#'
#' Draws with no mode of their own, as in a funnel, or with only a narrow peak, get a first one for their `bulk`.
#' @return The list of approximations. Each has the index of its `mode`, which the bulk shares with its peak.
#' @noRd
approximate_modes <- function(search, draws) {
  d <- ncol(draws$position)
  is_unimodal <- length(search$modes) == 1 && search$modes[[1]]$is_from_draws
  # Draws with other fixed values need not be near the one mode that was found, so it cannot be compared with them.
  can_test_peak <- d <= max_dense_variables & !has_fixed_variables(draws)
  if (length(search$modes) == 0 || is_unimodal && !can_test_peak) {
    return(list())
  }
  modes <- Filter(Negate(is.null), lapply(search$modes, add_laplace_approximation, search))
  position <- draws$position[select_spaced_rows(nrow(draws$position), screened_draw_count), , drop = FALSE]
  # A run from a far start may converge to a mode that runs from the draws did not reach within their budget.
  outermost <- max(colSums(whiten_position(search$transform, t(position))^2))
  near <- vapply(modes, function(mode) mode$is_from_draws || sum(mode$whitened^2) < outermost, NA)
  distances <- if (sum(near) == 1) rowSums(standardise_by_mode(modes[[which(near)]], position, search$threads)^2)
  if (sum(near) > 1 || isTRUE(stats::median(distances) < max_peak_distance_ratio^2 * stats::qchisq(0.5, d))) {
    return(Map(function(mode, k) c(mode, mode = k), modes, seq_along(modes)))
  }
  approximations <- c(list(approximate_bulk(search, position)), modes)
  Map(function(approximation, k) c(approximation, mode = k), approximations, c(1, ifelse(near, 1, 1 + cumsum(!near))))
}

approximate_bulk <- function(search, position) {
  d <- ncol(position)
  axes <- get_transform_axes(search$transform)
  bulk <- list(
    centre = search$transform$centre, log_density = stats::median(evaluate_search_density(search, position)) + d / 2,
    bulk = TRUE
  )
  add_mode_axes(bulk, axes, backsolve(axes, diag(d)), 0)
}

# Label-switched modes agree to this in log density, and in the exchanged values, relative to their change.
relabelling_tolerance <- 0.005

# Do the modes have equal log density, with the values of some variables exchanged?
is_relabelling <- function(mode, other, space) {
  if (abs(mode$log_density - other$log_density) > relabelling_tolerance) {
    return(FALSE)
  }
  changed <- space$coordinate_columns[abs(mode$centre - other$centre) > sqrt(colSums(mode$axes^2))]
  from <- constrain_points(space, other$centre)[changed]
  to <- constrain_points(space, mode$centre)[changed]
  sum(rowSums(abs(outer(to, from, "-")) < relabelling_tolerance * abs(to - from)) > 0) >= 2
}

# For each approximation, the first in `order` of which it is a relabelling, or NA. A built-in mixture has no labels.
match_relabelled_modes <- function(approximations, order, target) {
  original <- rep(NA_integer_, length(approximations))
  for (index in if (target$kind != "mixture") seq_along(order)) {
    earlier <- order[seq_len(index - 1)]
    is_equivalent <- function(k) is_relabelling(approximations[[order[index]]], approximations[[k]], target$space)
    original[order[index]] <- Find(is_equivalent, earlier) %||% NA
  }
  original
}

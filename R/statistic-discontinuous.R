# Tests the variables in which the density is discontinuous. Their scores are replaced by the probability fluxes of
# symmetric random jumps, which balance under any density: see src/jump/flux.h. A jump out of the support has no flux.

# The draws with those variables fixed. Stein's identity holds for the others, given them.
fix_discontinuous_variables <- function(draws) {
  smooth <- -get_discontinuous_coordinates(draws)
  draws$position <- draws$position[, smooth, drop = FALSE]
  draws$score <- draws$score[, smooth, drop = FALSE]
  draws$labels <- draws$labels[smooth]
  draws$space <- exclude_variables(draws$space, draws$space$discontinuous)
  draws$space[c("discontinuous", "reported")] <- NULL
  draws
}

# One jump lowers a normal variable's autocorrelation by 0.2. One with a third of that also needs transitions.
min_flux_decorrelation <- 0.07

#' The default test's statistics of the continuous variables
#' @return As compute_score_statistics(), with the `fluxes` and the other variables' `smooth_controls`. The `controls`
#'   describe every variable but predict none.
#' @noRd
compute_discontinuous_statistics <- function(draws, dependence, options) {
  smooth <- fix_discontinuous_variables(draws)
  statistics <- if (!is_all_discrete(smooth)) {
    # Any other preconditioner would describe the fixed variables too.
    options$precondition <- "auto"
    whitening <- new_preconditioner(smooth, "auto", options$threads, ess = dependence$ess)
    compute_score_statistics(smooth, replace(dependence, "whitening", list(whitening)), options)
  }
  fluxes <- sum_continuous_fluxes(draws, dependence, options)
  min_energy <- min_flux_decorrelation * sum(fluxes$location$size)
  runs <- find_distinct_runs(draws, dependence$blocks$lengths)
  list(
    records = c(statistics$records, if (!is.null(fluxes)) build_flux_statistics(fluxes, dependence)),
    diagnostics = bind_diagnostics(statistics$diagnostics, if (is.null(fluxes)) diagnose_discontinuities(draws)),
    controls = fit_control_variates(draws, runs, dependence$whitening, options$threads),
    smooth_controls = statistics$controls, fluxes = fluxes,
    powered_labels = c(statistics$powered_labels, fluxes$labels[fluxes$location$energy >= min_energy])
  )
}

diagnose_discontinuities <- function(draws) {
  diagnose_testable_count(
    "discontinuous", 0,
    paste(format_discontinuities(draws$space), "Scores cannot test such variables."),
    "Use the default stein_test(), with the log density and an effort of at least 1."
  )
}

# Jumps are normal, with `sd` in whitened units. Each draw has up to `pairs` of opposite jumps along each axis.
# inst/validation/supports.R measures the resulting level and power.
flux_jumps <- c(sd = 1.3, pairs = 3)

# The fraction of the evaluation budget for these jumps, and the fewest evaluations that each draw then gets.
flux_budget <- c(fraction = 1 / 3, min_per_draw = 5)

#' Jumps from the draws along the whitened axes of the discontinuous coordinates
#' @return `NULL` if the target cannot be evaluated. Else a list of the fluxes of each axis' coordinate (`location`), of
#'   its soft square (`spread`) and of the `log_density`; the axes' `labels`; and the number of `evaluations`.
#' @noRd
sum_continuous_fluxes <- function(draws, dependence, options) {
  budget <- get_evaluation_budget(draws, options$effort) * flux_budget[["fraction"]]
  max_count <- budget / flux_budget[["min_per_draw"]]
  if (!can_run_transitions(draws, options$effort) || max_count < min_test_ess) {
    return(NULL)
  }
  jump_draws <- select_jump_draws(draws, dependence$blocks, max_count)
  points <- get_points_with_fixed(draws, jump_draws$rows)
  n <- length(jump_draws$rows)
  coordinates <- get_discontinuous_coordinates(draws)
  whitening <- dependence$whitening
  # A rotated axis would move other variables off their point masses.
  if (!is.null(draws$space$point_masses)) whitening <- whitening[c("centre", "scale")]
  axes <- compute_transform_jacobian(whitening, coordinates)
  z <- precondition_positions(points$position, whitening, options$threads)[, coordinates, drop = FALSE]
  is_movable <- !is_at_point_mass(draws$space, points$position)[, coordinates, drop = FALSE]
  evaluate_density <- function(position) {
    compute_jump_ratios(draws$target, replace(points, "position", list(position)), options$threads)$log_density
  }
  # Draws outside the support have a flux into it, and none back.
  start_density <- pmax(evaluate_density(points$position), -.Machine$double.xmax / 4)
  first_axis <- sample.int(length(coordinates), n, replace = TRUE)
  pair_count <- min(flux_jumps[["pairs"]] * length(coordinates), (budget / n - 1) %/% 2)
  jumps <- do.call(rbind, lapply(seq_len(pair_count), function(pair) {
    cell <- cbind(draw = seq_len(n), axis = (first_axis + pair) %% length(coordinates) + 1)
    step <- stats::rnorm(n, sd = flux_jumps[["sd"]]) * is_movable[cell]
    do.call(rbind, lapply(list(step, -step), function(step) {
      end_density <- evaluate_density(points$position + step * axes[cell[, "axis"], , drop = FALSE])
      cbind(cell, z = z[cell], step = step, log_ratio = end_density - start_density)
    }))
  }))
  sum_changes <- function(change, feature = jumps[, "axis"], count = length(coordinates)) {
    entries <- list(
      draw = jumps[, "draw"], log_ratio = jumps[, "log_ratio"], feature = as.integer(feature), change = change
    )
    fluxes <- sum_fluxes(jump_draws, entries, count, dependence$ess, 2 * pair_count / count)
    # That bound on the variance is for rarely visited states.
    fluxes[names(fluxes) != "min_variance"]
  }
  # Any odd function of the log ratio has a flux of zero, and asinh() shortens its tails.
  list(
    location = sum_changes(jumps[, "step"]),
    spread = sum_changes(compute_soft_square(jumps[, "z"] + jumps[, "step"]) - compute_soft_square(jumps[, "z"])),
    log_density = sum_changes(asinh(jumps[, "log_ratio"]), rep(1, nrow(jumps)), 1),
    labels = draws$labels[coordinates], evaluations = n + nrow(jumps)
  )
}

# The weights of the score statistics that these replace.
flux_weights <- c("flux mean" = 0.4, "flux spread" = 0.15, "flux log density" = 0.15)

# Tilting the target by a feature lowers that feature's flux by its Dirichlet form, as in build_jump_statistics().
build_flux_statistics <- function(fluxes, dependence) {
  assign_weights(Map(function(part, time) {
    signal <- fluxes[[part]]
    energy <- signal$energy / sum(signal$size)
    signal$gain <- if (part == "location") energy else energy * soft_square_elasticity / 2
    new_standardised_statistic(
      signal, has_flux(signal), fluxes$labels, signal$size, dependence$pooled[[time]], sqrt(energy),
      is_pooled = part == "log_density"
    )
  }, c("location", "spread", "log_density"), c("values", "squares", "radius")), flux_weights)
}

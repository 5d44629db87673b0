#' Measure acceptance and speed over dimensions and scales
#'
#' Runs Metropolis-Hastings chains for each dimension and proposal scale, and sets their acceptance rate and speed
#' beside the limits of [scaling_theory()], which defines `sigma` and the speed.
#'
#' Each row averages many short, independent chains that start in equilibrium. There is thus no burn-in bias, and the
#' standard errors come from the variance between chains. Each step contributes its probability of acceptance, which is
#' less noisy than its outcome, and its squared jump is averaged over all coordinates. No chain is stored. Experiments
#' run in constrained coordinates: a proposal outside the support is rejected.
#'
#' Chains run on threads, unless the marginal or the proposal is written in R. Such a marginal is called for many
#' chains at once. Rows run on the workers of your [future::plan()], if you have set one. `set.seed()` fixes
#' the result in every case.
#'
#' @inheritParams scaling_theory
#' @param dims Vector of whole numbers: the dimensions, up to a million.
#' @param sigma Positive numeric vector of scales, or `NULL` for a grid around the best, which is widened until it holds
#'   each dimension's peak. On the hypercube, the numbers of bits to flip.
#' @param ... Must be empty. For `plot()`, graphical parameters.
#' @param iterations Whole number, at least 100: the steps for each row, summed over its chains.
#' @param threads Whole number, or `NULL` for `getOption("steinmc.threads")` and then all available cores.
#' @return A data frame with a row for each `dim` and `sigma`, and the columns `acceptance`, `acceptance_se`,
#'   `acceptance_limit`, `speed`, `speed_se` and `speed_limit`. A limit is `NA` where none is known. Any choice of its
#'   rows can still be summarised and plotted. `plot()` shows the speeds, with the limiting curve.
#' @family optimal scaling
#' @export
#' @examples
#' walk <- scaling_experiment("quartic", c(2, 10, 50), iterations = 1e4, threads = 2)
#' summary(walk)
#' plot(walk)
#' plot(walk, against = "sigma")
#'
#' scaling_experiment("normal", 100, c(1, 1.65, 2), proposal = "mala", iterations = 1e4, threads = 2)
scaling_experiment <- function(marginal, dims, sigma = NULL, ..., proposal = "rw", noise_variance = 0,
                               iterations = 1e5, threads = NULL) {
  check_dots_empty(...)
  check_supplied("marginal", "dims")
  family <- as_family(marginal)
  proposal <- check_scaling_proposal(proposal, family)
  dims <- check_dims(dims)
  if (!is.null(sigma)) sigma <- unique(check_positives(sigma))
  size <- split_iterations(check_count(iterations, min = 100, max = 1e12))
  resolve_threads(threads)

  family <- add_family_noise(realise_scales(family, dims), noise_variance)
  laws <- lapply(dims, function(dim) derive_law(family, proposal, dim, max(dims)))
  measure_sigmas <- function(sigmas) measure_grid(family, dims, laws, sigmas, size, threads)
  if (is.null(sigma)) {
    table <- measure_sigmas(Map(build_sigma_grid, laws, dims))
    for (round in seq_len(if (family$kind == "hypercube") 0 else 10)) {
      extra_sigmas <- lapply(dims, function(dim) extend_sigma_grid(table[table$dim == dim, ], laws[[1]]$max_sigma))
      if (all(lengths(extra_sigmas) == 0)) break
      table <- rbind(table, measure_sigmas(extra_sigmas))
    }
    table <- table[order(match(table$dim, dims), table$sigma), ]
  } else {
    if (family$kind == "hypercube" && any(sigma != round(sigma) | sigma > min(dims))) {
      abort("On the hypercube {.arg sigma} is the number of bits flipped.",
            "Give whole numbers no larger than the smallest of {.arg dims}, or {.code NULL}.")
    }
    table <- measure_sigmas(rep(list(check_sigma_range(sigma, laws[[1]])), length(dims)))
  }
  new_result_table(as.list(table), "steinmc_scaling_experiment", family = family, proposal = proposal,
                   heading = paste("Scaling experiment:", format_scaling_title(family, proposal)))
}

# `laws` and `sigmas` have an element for each of `dims`.
measure_grid <- function(family, dims, laws, sigmas, size, threads) {
  dim_index <- rep(seq_along(dims), lengths(sigmas))
  dim <- dims[dim_index]
  sigma <- unlist(sigmas)
  plans <- Map(new_ensemble, list(family), laws[dim_index], dim, sigma, list(size))
  estimates <- do.call(rbind, dispatch_ensembles(plans, measure_efficiency, threads = threads))
  limit <- unlist(Map(function(law, sigma) law$compute_acceptance(as.double(sigma)), laws, sigmas))
  # From the whole vector's mean squared jump to one coordinate's, times the cost of mixing.
  rescale <- dim^(laws[[1]]$cost_power - 1) / vapply(plans, `[[`, 0, "step_cost")
  list2DF(list(dim = dim, sigma = sigma, acceptance = estimates[, 1], acceptance_se = estimates[, 2],
               acceptance_limit = limit, speed = rescale * estimates[, 3], speed_se = rescale * estimates[, 4],
               speed_limit = unlist(Map(compute_speed, laws[dim_index], sigma, limit))))
}

# Far from the limit, one dimension's peak or the limit's best rate may lie beyond its default grid. Returns the scales
# to add, if any.
extend_sigma_grid <- function(rows, max_sigma) {
  rows <- rows[order(rows$sigma), ]
  near_peak <- rows$speed >= 0.85 * max(rows$speed)
  last <- nrow(rows)
  # Noise or roughness may put the best rate itself lower.
  low_rate <- min(0.05, rows$acceptance_limit[which.max(rows$speed_limit)])
  extra_sigmas <- c(numeric(), if (near_peak[1] || rows$acceptance[1] < low_rate) rows$sigma[1] / 1.35^(1:4),
                    if (rows$acceptance[last] > if (near_peak[last]) low_rate else 0.2) rows$sigma[last] * 1.35^(1:4))
  signif(extra_sigmas[extra_sigmas <= max_sigma], 3)
}

build_sigma_grid <- function(law, dim) {
  if (is.finite(law$max_sigma)) {
    return(law$max_sigma * 1:10 / 10)
  }
  best <- optimise_sigma(law)
  sigma <- if (is.na(best)) {
    law$typical_sigma * 1.35^(-7:4)
  } else if (law$order > 1) {
    multiples <- c(0.4, 0.55, 0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.4, 1.6, 1.9, 2.3, 2.9)
    # Much longer leapfrog steps overshoot the path's length, and resonate.
    (if (law$bits) min(best, dim / 2) else best) * multiples[law$has_diffusion_limit | multiples < 2]
  } else {
    best * c(if (law$bits) 1 / 16, 0.15, 0.3, 0.45, 0.6, 0.72, 0.85, 1, 1.15, 1.35, 1.6, 2, 2.5)
  }
  unit <- if (law$prefers_even) 2 else 1
  if (law$bits) unique(pmin(pmax(unit * round(sigma / unit), 1), dim)) else signif(sigma, 3)
}

measure_efficiency <- function(plan, progress, threads) {
  by_chain <- run_ensemble(plan, list(kind = "efficiency"), threads, progress)
  c(estimate_mean(by_chain[, 1]), estimate_mean(by_chain[, 2]))
}

# The theory at the largest dimension among the rows.
compute_experiment_theory <- function(x, arg) {
  metadata <- get_table_metadata(x, arg)
  scaling_theory(metadata$family, metadata$proposal, dim = max(x$dim))
}

#' @rdname scaling_experiment
#' @param x The result of `scaling_experiment()`.
#' @export
plot.steinmc_scaling_experiment <- function(x, ..., against = "acceptance") {
  theory <- compute_experiment_theory(x, "x")
  dims <- sort(unique(x$dim))
  colours <- get_series_colours(length(dims))
  symbols <- rep_len(c(16, 17, 15, 18), length(dims))
  y_max <- max(x$speed + 2 * x$speed_se, theory$speed, na.rm = TRUE)
  open_speed_plot(x, against, y_max, paste("Efficiency of", theory$title), ...)
  has_limit <- !is.null(theory$curve)
  if (has_limit) draw_limit_curve(theory, against)
  for (i in seq_along(dims)) {
    rows <- which(x$dim == dims[i])
    rows <- rows[order(x$sigma[rows])]
    plot_intervals(x[[against]][rows], x$speed[rows], x$speed_se[rows], colours[i], pch = symbols[i])
  }
  # The legend goes on the side away from the peak.
  peak <- x[[against]][which.max(x$speed * (x$dim == max(dims)))]
  corner <- if (peak < mean(graphics::par("usr")[1:2])) "topright" else "topleft"
  graphics::legend(corner, format_dimension_labels(c(dims, Inf[has_limit])), col = c(colours, "black"),
                   pch = c(symbols, NA), lwd = c(rep(1, length(dims)), 2), bty = "n", cex = 0.85,
                   inset = c(0.02, 0))
  invisible(x)
}

#' A target's modes, and their weights
#'
#' Finds the modes of the target, and each one's fraction of the draws and of the mass. The draws need not have moved
#' between the modes: chains that are each stuck in one will do. Pass the result to [proposal_independence()] to sample
#' all of them.
#'
#' The search maximises the log density from some of the draws, and from up to 64 points that lie 2 to 100 of the draws'
#' standard deviations out in every variable. It takes about as long as finding the scores. No search is complete: a
#' narrow mode beside a wide one is easily missed, above all with many variables. Modes are those of the density on the
#' unconstrained scale (see [target_density()]), and the masses are normalised over the modes that were found.
#'
#' Each mode gets a Laplace approximation, and draws jump to the same standardised position in the other modes. The
#' probability fluxes of these jumps give the masses (Bennett 1976), so the modes need not be normal. But within each
#' mode the draws must be correct, which [stein_test()] checks. The target needs a log density and at most 1,000
#' variables. None may be discrete, as the modes could move with its value: [stein_test()] searches such targets. At
#' most 24 modes are found.
#'
#' @inheritParams stein_inputs
#' @param x For `stein_modes()`, the draws: see [stein_inputs]. For `plot()`, its result.
#' @param effort A positive number up to 1,000, which scales the number of starts and the search's evaluation budget.
#' @param ... Must be empty. For `plot()`, graphical parameters.
#' @return A data frame of class `steinmc_modes`, with a row for each mode, heaviest first:
#'   \item{mode, draws_share}{Its number, and the fraction of the draws that lie nearest it.}
#'   \item{target_share, se}{Its mass under the target, with a standard error.}
#'   \item{basis}{`"estimate"`, or `"at least"` for a mode with under 10 draws, some of whose mass the jumps may miss.}
#'   \item{relabels}{If it is another mode with some variables exchanged, as in a mixture model, that mode's number.}
#'   The other columns give its location, one for each variable.
#' @references Bennett, C. H. (1976). Efficient estimation of free energy differences from Monte Carlo data. *Journal of
#'   Computational Physics*, 22, 245-268.
#' @family diagnostics
#' @examples
#' target <- target_density(function(x) log(0.7 * dnorm(x, -6) + 0.3 * dnorm(x, 6)), variables = "a")
#' stuck <- metropolis(target, 1000, init = -6, proposal = proposal_rw(2), chains = 1)
#' modes <- stein_modes(stuck, threads = 2)
#' modes
#' plot(modes)
#'
#' fit <- metropolis(target, 1000, init = -6, proposal = proposal_independence(modes), chains = 1)
#' mean(as.matrix(fit) > 0)
#' @export
stein_modes <- function(x, target = NULL, ..., score = NULL, effort = 1, threads = NULL) {
  check_dots_empty(...)
  effort <- check_effort(check_number(effort, above = 0))
  threads <- resolve_threads(threads)
  draws <- check_searchable(score_draws(x, target, score, threads, weights = TRUE, discrete = "all"))
  search <- search_modes(draws, effort, threads)
  approximations <- approximate_modes(search, draws)
  blocks <- choose_mode_batches(draws, threads)
  weights <- estimate_mode_weights(draws, search, blocks, base_evaluation_budget * max(1, effort), approximations) %||%
    new_single_mode(approximations, search, draws)
  modes <- build_mode_table(weights, draws$space, draws$fixed)
  rank <- order(-modes$target_share)
  masses <- lapply(modes[c("draws_share", "target_share", "se", "basis")], `[`, rank)
  columns <- c(list(mode = seq_along(rank)), masses, list(relabels = match(modes$relabels, rank)[rank]))
  labels <- make.unique(c(names(columns), draws$space$labels))[-seq_along(columns)]
  used <- which(draws$space$support != "unused")
  locations <- stats::setNames(lapply(used, function(j) modes$location[rank, j]), labels[used])
  new_result_table(
    c(columns, locations), "steinmc_modes", climbs = search$climbs,
    distribution = build_mode_mixture(weights, draws$target),
    separating = labels[draws$space$coordinate_columns[rank_separating_coordinates(modes, draws$space)]]
  )
}

# The ESS that gives a standard error about 25 batches: see count_blocks().
min_batched_ess <- 100

# Chains confined to one mode each have a low ESS overall, but a high ESS within each mode.
choose_mode_batches <- function(draws, threads) {
  list(lengths = choose_batch_lengths(nrow(draws$position), max(estimate_draws_ess(draws, threads), min_batched_ess)))
}

check_searchable <- function(draws) {
  if (!can_run_transitions(draws, 1)) {
    abort("Modes are found from the log density, and these draws have only scores.",
          "Give a {.arg target} such as {.code target_density(log_density)}.")
  }
  if (has_discrete(draws)) {
    abort(
      "In {.arg x}, {.val {draws$space$labels[get_discrete_columns(draws$space)]}} {?is/are} discrete. The modes can
       move with a discrete value, so they have no one location or mass.",
      "{.fn stein_test} searches for missed modes given the discrete values. For a table of modes, sum those variables
       out of the density, or if they are rounded continuous values, give the target {.code support = \"real\"}."
    )
  }
  if (has_fixed_variables(draws)) abort("A search for modes needs every node of the model: {draws$target$notes}")
  if (!can_search(draws)) abort("No search for modes can be made from {.arg x}: {explain_unsearchable(draws)}.")
  if (nrow(draws$position) < min_test_ess) {
    abort(
      "{.arg x} has {nrow(draws$position)} draw{?s}, and a search needs {min_test_ess}.", "Run the sampler for longer."
    )
  }
  draws
}

new_single_mode <- function(approximations, search, draws) {
  if (length(approximations) == 0) approximations <- list(approximate_bulk(search, draws$position))
  list(
    approximations = approximations, mode = 1, relabels = NA_integer_, draws_share = 1, target_share = 1, bound = FALSE,
    influence = cbind(0)
  )
}

# The fraction of a proposal's mass that is uniform over the modes, in case a mode's mass is underestimated; and the
# fraction of each mode's mass that is a Student t, which bounds the ratio of target to proposal.
uniform_mode_fraction <- 0.1
student_fraction <- 0.3
student_df <- 3

build_mode_mixture <- function(weights, target) {
  build_components <- function(approximation) {
    centre <- stats::setNames(approximation$centre, get_unconstrained_names(target))
    cov <- crossprod(approximation$axes)
    list(target_normal(centre, cov = cov), target_student(student_df, centre, scale_matrix = cov))
  }
  masses <- (1 - uniform_mode_fraction) * weights$target_share + uniform_mode_fraction / length(weights$approximations)
  components <- do.call(c, lapply(weights$approximations, build_components))
  target_mixture(components, c(outer(c(1 - student_fraction, student_fraction), masses)))
}

#' @export
print.steinmc_modes <- function(x, ...) {
  x <- migrate_saved(x, "x")
  if (!is_complete_table(x)) {
    return(NextMethod())
  }
  metadata <- attr(x, "metadata")
  shown <- as_plain_frame(x)[c(
    "mode", "draws_share", "target_share", "se", "basis", if (!all(is.na(x$relabels))) "relabels",
    intersect(names(x), utils::head(metadata$separating, max_location_variables))
  )]
  shown[c("draws_share", "target_share")] <- lapply(shown[c("draws_share", "target_share")], function(mass) {
    vapply(mass, format, "", digits = 3, scientific = 2)
  })
  print_estimates(shown, ..., digits = 3)
  hidden <- length(metadata$separating) - max_location_variables
  print_text(paste0(
    if (hidden > 0) sprintf("Not shown: %s in which the modes differ less. ", format_quantity(hidden, "variable")),
    format_search_starts(metadata$climbs), " found no other mode. No search is complete."
  ))
  invisible(x)
}

#' @rdname stein_modes
#' @export
plot.steinmc_modes <- function(x, ...) {
  variable <- get_table_metadata(x, "x")$separating[1]
  y_max <- max(x$draws_share, pmin(1, x$target_share + 2 * x$se))
  index <- seq_len(nrow(x))
  open_plot(c(0.5, nrow(x) + 0.5), c(0, 1.25 * y_max), list(
    main = "Masses of the modes", xlab = paste("Mode, by its value of", variable), ylab = "Mass", xaxt = "n"
  ), ...)
  graphics::axis(1, index, format(zapsmall(x[[variable]], 3), digits = 3, trim = TRUE), tick = FALSE)
  colours <- plot_colours[c("sky", "orange")]
  graphics::rect(c(index - 0.35, index), 0, c(index, index + 0.35), c(x$draws_share, x$target_share),
                 col = rep(colours, each = nrow(x)), border = NA)
  graphics::segments(index + 0.175, x$target_share - 2 * x$se, y1 = x$target_share + 2 * x$se, lwd = 2)
  graphics::text(
    index + 0.175, x$target_share + 2 * x$se, ifelse(x$basis == "estimate", "", "or more"), pos = 3, cex = 0.8
  )
  graphics::legend("top", c("draws", "target, with 95% interval"), fill = colours, border = NA, bty = "n", horiz = TRUE)
  invisible(x)
}

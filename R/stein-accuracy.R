#' Are the reported summaries accurate enough?
#'
#' A test asks whether draws are exact. `check_accuracy()` asks how far their mean, standard deviation and 5% and 95%
#' quantiles are from the target's, for each variable on its own scale. Use it to see whether a few divergences matter,
#' or whether an approximation such as ADVI is good enough to report.
#'
#' @section Method:
#' The reference values come from 64 chains that start at the draws. They use Hamiltonian Monte Carlo, or a random walk
#' if the score is numerical or the density jumps; sweeps of any discrete variables; and jumps between any modes that a
#' search finds, as in [stein_modes()]. Centred hierarchies are found from the scores, and the chains move along their
#' funnels. Stein control variates remove what noise they can.
#'
#' The chains count as converged once they have forgotten their starts: for every variable and its square, the nested
#' R-hat of half-chains is at most 1.2 and there is no drift. They must also be accepted in every variable's tails at
#' half their usual rate, as chains that stick in a tail may have missed what lies beyond. They then run until nearly
#' every row has a status, or the budget ends. A row that is clear of the tolerance is not refined further.
#'
#' If a JAGS fit lacks some nodes, the chains start at new draws, made as in [stein_test()]. The rows are still those of
#' the saved draws.
#'
#' @section What cannot be bounded:
#' An infinite side of an interval means that the error may be of any size in that direction.
#' * Chains that have not converged show only part of an error. The printout names the slowest variable, and the
#'   `effort` that should suffice.
#' * A quantity with very heavy tails has no upper bound on its sd, which is also the unit of its other errors.
#' * With only scores, or a point mass, no chains run. Errors then come from the control variates alone, for variables
#'   that they predict well, and assume that the target has no mass far from the draws.
#'
#' No search finds every mode. Modes that only relabel a visited one are left out, and so is a quantity that has one
#' value throughout the draws and the chains. A variable that is fixed in the test stays fixed in the chains.
#'
#' @inheritParams stein_inputs
#' @inheritParams stein_discrepancy
#' @param tolerance A positive number: the largest acceptable error. It is in the target's standard deviations, and for
#'   an sd it is the log of a ratio.
#' @param f `NULL`, or a function from a matrix of draws, with named columns on the constrained scale, to a vector or a
#'   matrix with a row for each draw. Its results get rows too. Each must depend on its own draw alone.
#' @param effort A number from 0 to 1,000. The chains may evaluate the log density or its gradient at 450,000 times this
#'   many points, and four times the effort halves the intervals that are near the tolerance. 0 runs no chains.
#' @return An object of class `steinmc_accuracy`, with `print()` and `plot()` methods. Its fields are the `tolerance`; a
#'   one-sentence `conclusion`; `notes`; the flag `converged`; the number of `evaluations`; the `required_effort` for
#'   the undetermined rows, or `NA`; and the `table` that `as.data.frame()` gives, with these columns:
#'   \item{variable}{A variable, a derived quantity that the fit saved and the model can recompute, or a column of
#'     `f(draws)`.}
#'   \item{statistic}{`"mean"`, `"sd"`, `"q5"` or `"q95"`.}
#'   \item{value, reference}{The statistic in the draws, and its estimate under the target.}
#'   \item{error}{`value - reference` in the target's standard deviations; for `"sd"`, `log(value / reference)`.}
#'   \item{lower, upper}{A 95% interval for `error`.}
#'   \item{status}{`"within"` or `"outside"` if the whole interval is so against `tolerance`, else `"undetermined"`.}
#' @references Margossian, C. C., Hoffman, M. D., Sountsov, P., Riou-Durand, L., Vehtari, A. and Gelman, A. Nested
#'   R-hat: assessing the convergence of Markov chain Monte Carlo when running many short chains. arXiv:2110.13017.
#'
#'   Wang, Y., Kasprzak, M. and Huggins, J. H. (2023). A targeted accuracy diagnostic for variational approximations.
#'   *AISTATS*.
#' @family diagnostics
#' @examples
#' # A normal approximation to a gamma density has the right mean and sd, but not the right tails
#' log_density <- function(x) dgamma(x[1], 3, log = TRUE) + dnorm(x[2], log = TRUE)
#' target <- target_density(log_density, lower = c(rate = 0))
#' draws <- cbind(rate = abs(rnorm(2000, 3, sqrt(3))), level = rnorm(2000))
#' compute_log_rate <- function(x) cbind(log_rate = log(x[, "rate"]))
#' accuracy <- check_accuracy(draws, target, f = compute_log_rate, threads = 2)
#' accuracy
#' plot(accuracy)
#' @export
check_accuracy <- function(x, target = NULL, ..., tolerance = 0.25, f = NULL, effort = 1, score = NULL, weights = NULL,
                           threads = NULL) {
  check_dots_empty(...)
  check_function(f, null_ok = TRUE)
  tolerance <- check_number(tolerance, above = 0)
  options <- list(kind = "combined", effort = check_effort(effort), threads = resolve_threads(threads))
  fit <- prepare_fit(x, target, score, weights, options)
  draws <- score_draws(fit$x, fit$target, score, options$threads, weights = TRUE, discrete = "all")
  draws <- attach_weights(draws, weights)
  if (nrow(draws$position) < min_test_ess) {
    abort("{.arg x} has {format_quantity(nrow(draws$position), 'draw')}, and their quantiles need {min_test_ess}.",
          "Make more draws.")
  }
  quantities <- new_quantities(draws, x, fit, f)
  reference <- run_accuracy_chains(draws, options, function(sample, previous) {
    estimate_accuracy(quantities, sample, previous, tolerance, options)
  })
  errors <- reference$summary %||% new_errors(quantities$observed)
  if (!reference$converged) errors <- add_field_errors(errors, quantities$labels, draws, reference, options$threads)
  build_accuracy_result(errors, quantities$labels, draws, reference, tolerance, options$effort)
}

# The evaluations that an `effort` of 1 allows: about those of three default runs of Stan on a hierarchical model.
accuracy_evaluation_budget <- 450000

# What run_reference_chains() returns, and the `mode_count` of the target, or NULL if there was no search for modes.
run_accuracy_chains <- function(draws, options, ...) {
  if (!can_move_points(draws, options$effort)) {
    return(list(evaluations = 0, converged = FALSE))
  }
  was_searched <- is.null(explain_unsearchable(draws))
  mode_weights <- if (was_searched) {
    # A shorter search would find no mode, and yet count as one.
    search <- search_modes(draws, max(1, options$effort), options$threads)
    # The weights only tune the jumps between modes, so they need few draws and no standard errors.
    estimate_mode_weights(draws, search, list(lengths = nrow(draws$position)), screened_draw_count * max_modes)
  }
  budget <- accuracy_evaluation_budget * options$effort
  reference <- run_reference_chains(draws, budget, options$threads, mode_weights, ...)
  # The neck of a funnel is a peak of the mode that the draws are in, and not another mode.
  masses <- if (is.null(mode_weights)) 1 else rowsum(mode_weights$target_share, mode_weights$mode)
  c(reference, list(mode_count = if (was_searched) sum(masses >= min_mode_influence)))
}

#' @param fit What prepare_fit() returns for the user's `x`. If it made new `draws`, the quantities are the saved nodes.
#' @return A list of the quantities' `labels`; their `observed` statistics; and `evaluate`, a function from points in
#'   the form of scored draws to a matrix of the quantities.
#' @noRd
new_quantities <- function(draws, x, fit, f) {
  space <- draws$space
  is_new <- !is.null(fit[["saved"]])
  saved <- if (is_new) colnames(fit$saved$values) else find_derived_quantities(draws, x)
  names <- if (is_new) saved else c(space$labels, saved)
  unused <- which(space$support == "unused")
  reported <- which(!names %in% space$labels[c(unused, get_constant_columns(space))])
  reported <- reported[order(match(names[reported], fit$labels[fit$levels$order]))]
  append_results <- function(values, check_results = identity) {
    cbind(values[, reported, drop = FALSE], if (!is.null(f)) check_results(apply_user_summary(f, values)))
  }
  evaluate <- function(points) {
    values <- compute_named_values(points)
    # Chains do not update these, so what `f` makes from them is unknown.
    values[, unused] <- NA
    values <- cbind(values, compute_derived_quantities(draws$target, points, setdiff(names, space$labels)))
    append_results(values[, names, drop = FALSE])
  }
  columns <- if (length(saved) > 0) read_draws(x, saved)
  values <- `colnames<-`(cbind(if (!is_new) compute_named_values(draws), columns$values), names)
  values <- append_results(values, function(results) check_finite_results(results, columns %||% draws))
  list(
    labels = make.unique(colnames(values)), observed = summarise_values(values, get_relative_weights(draws)),
    evaluate = evaluate
  )
}

# A matrix with a column for each of those `names` that the target can compute; or NULL. A target's `derive` is a
# function from a matrix of its own variables, and the names, to a matrix with named columns.
compute_derived_quantities <- function(target, points, names) {
  is_bugs <- is_bugs_target(target)
  if (is_bugs) names <- names[get_base_names(names) %in% list_bugs_arrays(target)]
  if (length(names) > 0 && (is_bugs || is.function(target[["derive"]]))) {
    x <- `colnames<-`(constrain_points(target$space, points$position, points$fixed), target$variables)
    if (!is.null(points[["chain"]])) x[, target$space$support == "unused"] <- NA
    values <- if (is_bugs) complete_bugs_draws(target, x, unique(get_base_names(names))) else target$derive(x, names)
    values[, intersect(names, colnames(values)), drop = FALSE]
  }
}

# Recomputed values are compared with the saved ones at this many draws. Rounding in a file changes them by less than
# this fraction of their sd, and a simulated quantity by more.
derived_check <- c(draws = 100, tolerance = 0.02)

# The names of the saved columns, other than the variables, that vary and that the target recomputes. A BUGS model also
# simulates those that depend on nodes which were summed out, and then each draw's two results differ.
find_derived_quantities <- function(draws, x) {
  if (is.null(draws$target) || inherits(x, "steinmc_scored")) {
    return(character())
  }
  table <- as_draws_table(x, "x")
  rows <- rep(select_spaced_rows(nrow(draws$position), derived_check[["draws"]]), each = 2)
  values <- compute_derived_quantities(
    draws$target, get_points_with_fixed(draws, rows), setdiff(table$names, draws$space$labels)
  )
  Filter(function(name) {
    saved <- get_table_column(table, match(name, table$names))
    difference <- values[, name] - saved[draws$rows[rows] %||% rows]
    is_simulated <- is_bugs_target(draws$target) && any(diff(difference)[c(TRUE, FALSE)] != 0)
    all(is.finite(saved)) &&
      isTRUE(is_simulated || max(abs(difference)) < derived_check[["tolerance"]] * stats::sd(values[, name]))
  }, as.character(colnames(values)))
}

classify_errors <- function(errors, tolerance) {
  is_outside <- errors$lower > tolerance | errors$upper < -tolerance
  is_within <- errors$lower >= -tolerance & errors$upper <= tolerance
  ifelse(is_outside, "outside", ifelse(is_within, "within", "undetermined"))
}

# At an `effort` of 1, chains stop once at most this fraction of the rows are undetermined, with half-widths of at most
# the first fraction of the tolerance. A row whose half-width is below the second is at the tolerance, and not counted.
accuracy_stopping <- c(fraction = 0.08, wide = 1 / 2, narrow = 1 / 8)

# A row is final once an interval this many times as wide would have its status. With a smaller margin, the rows near
# the tolerance would end on their most misleading estimates.
final_row_margin <- 2

is_final_row <- function(errors, tolerance) {
  widened <- lapply(errors[c("lower", "upper")], function(end) errors$error + final_row_margin * (end - errors$error))
  (classify_errors(widened, tolerance) != "undetermined") %in% TRUE
}

#' Updates the rows of the `previous` errors that are not final
#'
#' Control variates take longer than the chains do, so they are fitted only if the plain estimates do not suffice.
#' @return As estimate_chain_errors(), with the flags `is_sufficient` and `lacks_controls`.
#' @noRd
estimate_accuracy <- function(quantities, sample, previous, tolerance, options) {
  values <- quantities$evaluate(sample)
  update_errors <- function(errors, columns, controls = list()) {
    is_final <- array(is_final_row(errors, tolerance), dim(errors$error))
    columns <- intersect(columns, col(is_final)[!is_final])
    updated <- estimate_chain_errors(
      quantities$observed[, columns, drop = FALSE], values[, columns, drop = FALSE], sample,
      controls[quantities$labels[columns]]
    )
    errors$heavy_tails[columns] <- updated$heavy_tails
    # Heavy tails put the unit of a final row in doubt too.
    errors <- replace_errors(errors, columns, updated, !is_final[, columns] | updated$heavy_tails[col(updated$error)])
    replace(errors, "is_sufficient", has_enough_statuses(errors, nrow(values), tolerance, options$effort))
  }
  if (!sample$converged || is.null(previous)) previous <- new_errors(quantities$observed)
  errors <- update_errors(previous, seq_along(quantities$labels))
  if (errors$is_sufficient || !sample$converged || is.null(sample$score) || isTRUE(errors$lacks_controls)) {
    return(errors)
  }
  controls <- fit_reference_controls(sample, options$threads)
  columns <- which(quantities$labels %in% names(controls))
  replace(update_errors(errors, columns, controls), "lacks_controls", length(columns) == 0)
}

# In a smaller sample, a skewed variable such as a gamma with shape 0.2 seems to have heavy tails.
min_heavy_tail_sample <- 10000

# The rows that longer chains would not decide are not counted.
has_enough_statuses <- function(errors, sample_size, tolerance, effort) {
  half_width <- (errors$upper - errors$lower) / 2 / tolerance * sqrt(effort)
  is_heavy <- errors$heavy_tails[col(half_width)]
  is_open <- classify_errors(errors, tolerance) == "undetermined" & half_width > accuracy_stopping[["narrow"]] &
    is.finite(errors$error) & (!is_heavy | sample_size < min_heavy_tail_sample)
  mean(is_open) <= accuracy_stopping[["fraction"]] / effort &&
    all(half_width[is_open & !is_heavy] <= accuracy_stopping[["wide"]])
}

# In `columns` of the errors, replaces the cells that are `used` by those of `others`, which has only those columns.
replace_errors <- function(errors, columns, others, used) {
  cells <- cbind(c(row(others$error)), columns[col(others$error)])[used, , drop = FALSE]
  for (name in c("reference", "error", "lower", "upper")) errors[[name]][cells] <- others[[name]][used]
  errors
}

# Where chains have not converged, uses the draws' own control variates. These cannot see other modes, or a region that
# divergences show to be missing, so they are not used then.
add_field_errors <- function(errors, labels, draws, reference, threads) {
  n <- nrow(draws$position)
  is_incomplete <- isTRUE(reference$has_modes) || isFALSE(diagnose_divergences(draws)$passed)
  ess <- if (!is_incomplete && !has_discrete(draws) && !has_discontinuities(draws)) estimate_draws_ess(draws, threads)
  if (!isTRUE(ess * compute_weight_efficiency(draws) >= min_test_ess)) {
    return(errors)
  }
  blocks <- cut_blocks(draws$chain_lengths, n / count_blocks(ess, block_count_limits))
  whitening <- new_preconditioner(draws, "auto", threads, ess = ess)
  controls <- fit_control_variates(draws, find_distinct_runs(draws, blocks$lengths), whitening, threads)
  # A variable that no field predicts may have any error, which the others' residuals would inherit.
  min_distance <- if (all(controls$mean$r_squared >= min_r_squared_effect)) 0 else max_target_distance
  effects <- estimate_field_effects(controls, blocks, c(values = n / ess, squares = n / ess), min_distance)
  columns <- match(controls$marginals$labels, labels)
  fields <- estimate_field_errors(effects, controls$marginals, errors$value[, columns, drop = FALSE])
  is_used <- !is.na(fields$error[1, ]) & (is.null(reference[["chain"]]) | effects$is_reliable)
  replace_errors(errors, columns, fields, is_used[col(fields$error)])
}

# Computes the statistics of a test.

#' @param diagnostics What run_diagnostics() returns, for the interim analyses.
#' @return A list of:
#'   * `records`: a named list of new_statistic(), empty if the draws cannot be tested;
#'   * the `blocks`, `variance_inflation` and `variable_times` that calibrate them, and the `seed` of their sign flips;
#'   * the `diagnostics` of the statistics, and the `fields` that they add to the result;
#'   * for the default test, the `controls`, `fluxes`, `jumps` and `transitions`, which the report reads.
#' @noRd
compute_statistics <- function(draws, dependence, diagnostics, options) {
  if (!draws$is_testable && !(options$is_classical && !is_all_discrete(draws))) {
    return(list())
  }
  unsupported <- diagnose_unsupported_variables(draws, options)
  if (!is.null(unsupported)) {
    return(list(diagnostics = unsupported))
  }
  options$method <- resolve_method(
    options$method, nrow(draws$position), if (options$kind == "markov") Inf else max_exact_draws
  )
  defaults <- list(
    blocks = dependence$blocks, variance_inflation = dependence$variance_inflation,
    variable_times = dependence$variable_times, seed = new_seed()
  )
  statistics <- switch(options$kind,
    combined = compute_combined_statistics(defaults, draws, dependence, diagnostics, options),
    kernel = compute_kernel_statistic(draws, dependence, options),
    markov = compute_markov_statistic(draws, dependence, options),
    linear = compute_linear_statistic(draws, dependence, options)
  )
  statistics$fields <- c(statistics$fields, list(approximate = options$kind != "linear" && options$method != "exact"))
  replace(defaults, names(statistics), statistics)
}

# Only the default test has statistics for discrete or discontinuous variables.
diagnose_unsupported_variables <- function(draws, options) {
  is_combined <- options$kind == "combined"
  if (is_all_discrete(draws) && !(is_combined && can_run_transitions(draws, options$effort))) {
    diagnose_all_discrete()
  } else if (has_discontinuities(draws) && !is_combined) {
    diagnose_discontinuities(draws)
  }
}

# The interim analysis follows this many stages of transitions. An early rejection leaves the remaining budget for
# effect sizes, and chains that have mixed by then would add little power.
interim_stage_count <- 3

# A p-value below this fraction of alpha ends the transitions early, which raises the level by at most that fraction.
early_stop_fraction <- 1 / 25

compute_combined_statistics <- function(statistics, draws, dependence, diagnostics, options) {
  if (!is_all_discrete(draws)) {
    compute_continuous <- if (has_discontinuities(draws)) compute_discontinuous_statistics else compute_score_statistics
    statistics <- c(statistics, compute_continuous(draws, dependence, options))
  }
  statistics$jumps <- run_jumps(draws, dependence, options)
  statistics$records <- c(statistics$records, build_jump_statistics(statistics$jumps, draws, dependence))
  if (is_all_discrete(draws)) {
    return(c(statistics, list(diagnostics = diagnose_flux(length(statistics$records)))))
  }
  add_transition_statistics(statistics, draws, dependence, diagnostics, options)
}

# A list of the `records`, their `diagnostics`, the `controls`, and the variables that these give adequate power.
compute_score_statistics <- function(draws, dependence, options) {
  sums <- prepare_score_sums(draws, dependence, options)
  records <- build_score_statistics(sums, draws, dependence, options)
  sums$points[c("position", "score")] <- NULL
  collect_garbage(draws$position)
  controls <- fit_control_variates(draws, sums$points, dependence$whitening, options$threads)
  list(
    records = c(records, build_control_statistics(controls, dependence, estimate_min_variance_ratio(sums))),
    diagnostics = sums$diagnostics, controls = controls,
    powered_labels = controls$marginals$labels[has_adequate_power(controls)]
  )
}

# Transitions run only for variables that the other statistics leave without adequate power.
add_transition_statistics <- function(statistics, draws, dependence, diagnostics, options) {
  is_needed <- !statistics$controls$marginals$labels %in% statistics$powered_labels
  can_stop <- function(statistics, has_mixed) {
    all(!is_needed | has_mixed) ||
      calibrate_statistics(statistics, diagnostics, options)$p_value <= early_stop_fraction * options$alpha
  }
  transitions <- if (can_run_transitions(draws, options$effort) && !can_stop(statistics, FALSE)) {
    start_transitions(
      draws, dependence$ess, statistics$controls$marginals, options$effort, count_evaluations(statistics)
    )
  }
  records <- statistics$records
  for (last_stage in if (!is.null(transitions)) c(interim_stage_count, transition_stage_count)) {
    statistics$transitions <- transitions <- advance_transitions(transitions, options$threads, last_stage)
    signals <- compute_transition_signals(transitions, dependence$blocks)
    statistics$records <- c(records, build_transition_statistics(signals, is_needed, transitions, dependence))
    if (last_stage == interim_stage_count && can_stop(statistics, signals$mixed)) break
  }
  statistics
}

count_evaluations <- function(statistics) {
  statistics$transitions$evaluations %||% sum(statistics$jumps$evaluations, statistics$fluxes$evaluations)
}

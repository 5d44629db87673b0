# Builds a test's result. It reads the verdict, and never changes it.

build_report <- function(fit, draws, dependence, statistics, test, detectable, diagnostics, verdict, options) {
  space <- draws$space
  effects <- report_effects(fit, draws, dependence, statistics, test, diagnostics, verdict$verdict, options)
  continuous <- effects$continuous
  continuous$visible_shift <- fill_column(detectable$shift, continuous)
  continuous$visible_spread <- fill_column(detectable$spread, continuous)
  discrete <- effects$discrete
  discrete$table$visible_shift <- fill_column(detectable$discrete, discrete$table)
  reason <- match(verdict$reason_code, replace(diagnostics$code, diagnostics$passed, ""))
  fields <- c(test$fields, statistics$fields, verdict, effects$fields, list(
    method = if (options$kind == "linear") "Linear-time Stein test" else "Kernel Stein test", p.value = test$p_value,
    nominal_p_value = test$nominal_p_value %||% NA_real_, diagnostics = list2DF(diagnostics), alpha = options$alpha,
    ess = dependence$ess, variables = add_discrete_rows(continuous, discrete$table, space),
    untested = discrete$untested, constant = discrete$constant, discrete = space$labels[get_discrete_columns(space)],
    notes = build_result_notes(draws, diagnostics, effects$failure, options),
    search = build_search_record(draws, statistics$jumps, options), labels = space$labels[space$support != "unused"],
    discontinuous = space$labels[space$discontinuous], excluded = draws$excluded, scale = space$scale,
    format = saved_format
  ), draws$input[c("chain_lengths", "divergences", "approximation")])
  fields <- fields[!duplicated(names(fields))]
  if (!is.na(reason)) {
    fields[c("statistic", "p.value", "reason")] <-
      list(NA_real_, NA_real_, c(diagnostics$message[reason], diagnostics$advice[reason]))
  }
  if (is.null(fit[["model"]])) fields else add_bugs_report(fields, fit, draws, dependence, effects$conditional, test)
}

fill_column <- function(values, table) as.double(rep_len(values %||% NA, nrow(table)))

# Below this p-value for the fluxes, effects within the modes, or given the discrete variables, are not the marginal
# effects.
flux_alpha <- 0.05

#' @return A list of the `continuous` variables' table; what estimate_discrete_effects() returns as `discrete`; the
#'   target's first `failure`; and the result's `fields`: `evaluations`, and for a rejection `findings` and `causes`.
#'   A rejection of continuous variables also has their `conditional` effects.
#' @noRd
report_effects <- function(fit, draws, dependence, statistics, test, diagnostics, verdict, options) {
  jumps <- statistics$jumps
  is_rejected <- verdict == "rejected"
  modes <- if (is_rejected && !is.null(jumps$mode_weights)) build_mode_findings(draws, dependence, jumps)
  has_wrong_weights <- any(modes$kind == "mode" & modes$p_value < flux_alpha)
  needs_chains <- is_rejected & !has_wrong_weights
  has_lattice <- !is.null(jumps$lattice)
  joint <- list(
    controls = statistics$controls, smooth_controls = statistics$smooth_controls, mode_weights = jumps$mode_weights,
    # Only chains give the effect sizes of discrete variables.
    reference = if (needs_chains && has_lattice) run_effect_chains(draws, jumps$mode_weights, options),
    is_conditional = is_rejected & has_lattice &
      any(test$fields$components[names(jump_weights)] < flux_alpha, na.rm = TRUE)
  )
  # The default test has fitted its control variates already. Another fits them only if it has reached a verdict.
  has_effects <- all(draws$is_testable, !is_all_discrete(draws), options$kind == "combined" | verdict != "inconclusive")
  effects <- if (has_effects) estimate_effects(fit, draws, joint, dependence, diagnostics, needs_chains, options)
  if (has_wrong_weights || !has_effects) effects[c("table", "correlation")] <- list(tabulate_centres(draws), NULL)
  discrete <- estimate_discrete_effects(draws, dependence, jumps, joint$reference)
  explanation <- if (is_rejected && has_effects) {
    explain_continuous_effects(draws, dependence, effects, statistics$fluxes, test, options)
  }
  fields <- list(evaluations = sum(count_evaluations(statistics), joint$reference$evaluations, effects$evaluations))
  if (is_rejected) {
    fields$findings <- select_findings(rbind(modes, discrete$findings, explanation$findings))
    fields$causes <- as.character(explanation$causes)
  }
  failures <- c(effects$failure, joint$reference[["failure"]], statistics$transitions[["failure"]], jumps[["failure"]])
  list(
    continuous = effects$table, discrete = discrete, conditional = explanation$conditional, fields = fields,
    failure = failures[1]
  )
}

# The table of continuous variables where no effect can be estimated.
tabulate_centres <- function(draws) {
  if (is_all_discrete(draws)) {
    return(new_variable_table(character()))
  }
  marginals <- new_marginal_transforms(draws, seq_len(nrow(draws$position)), get_row_weights(draws))
  new_variable_table(marginals$labels, list(centre = constrain_marginals(marginals, 0 * marginals$centre)))
}

explain_continuous_effects <- function(draws, dependence, effects, fluxes, test, options) {
  conditional <- estimate_conditional_effects(draws, dependence, fluxes, options$threads)
  list(
    conditional = conditional,
    findings = build_continuous_findings(effects, conditional, draws, dependence, test$fields$components),
    causes = find_likely_causes(draws, dependence, conditional, if (options$kind == "combined") test, options$threads)
  )
}

has_excluded_draws <- function(draws, diagnostics) {
  any(diagnostics$code %in% c("stuck_chain", "shared_seed", "warmup") & is_widening(diagnostics)) &&
    nrow(draws$position) < sum(draws$input$chain_lengths)
}

build_result_notes <- function(draws, diagnostics, failure, options) {
  c(
    character(), draws$notes,
    if (has_discontinuities(draws) && draws$is_testable && !"discontinuous" %in% diagnostics$code) {
      paste(format_discontinuities(draws$space), "The test used random jumps there, in place of scores.")
    },
    if (!is.null(draws$space$point_masses)) "The probability of each point mass was not tested.",
    if (has_excluded_draws(draws, diagnostics) && draws$is_testable) {
      sprintf("Only %s passed the diagnostics, and were tested.", format_quantity(nrow(draws$position), "draw"))
    },
    if (options$is_classical && !all(diagnostics$passed)) "A diagnostic failed, so do not rely on this p-value.",
    format_target_failure(failure)
  )
}

format_target_failure <- function(failure) {
  if (!is.null(failure)) {
    paste("The target failed away from the draws, and its density there was taken to be zero:", failure)
  }
}

# Diagnostics of how well the draws have mixed.

# If the overall ESS is too low, variables with less than this have unreliable standard errors too (Vehtari and others
# 2021).
min_variable_ess <- 100

# The bias bound of a slowly mixing variable, in its Monte Carlo standard errors. The blocks' own noise comes on top,
# and covers the error of the ESS: see inst/validation/diagnostics-level.R.
slow_mixing_z <- 3

# An overall ESS under this fraction of every variable's own belongs to a direction, and so affects them all.
min_attributed_fraction <- 1 / 2

# Chains whose means account for more than this fraction of the variance have an R-hat of about 1.3.
max_between_fraction <- 0.4

diagnose_ess <- function(draws, dependence) {
  ess <- dependence$variable_ess
  slowest <- names(which.min(ess))
  is_attributed <- dependence$ess >= min_attributed_fraction * min(ess) && !dependence$independent
  if (dependence$ess >= min_test_ess) {
    return(new_diagnostic("low_ess", dependence$ess, min_test_ess, TRUE, variable = slowest))
  }
  ess <- if (is_attributed) replace(ess, slowest, min(ess, dependence$ess)) else dependence$ess
  variable <- if (is_attributed) names(ess) else NA_character_
  has_few_weights <- nrow(draws$position) * compute_weight_efficiency(draws) < min_test_ess
  subject <- if (is_attributed) variable else if (has_few_weights) "the weights" else "the draws"
  description <- sprintf("The ESS of %s is %.0f", subject, floor(ess))
  advice <- if (has_few_weights) {
    weight_advice
  } else {
    add_order_advice(sprintf(
      "Drop any burn-in, and tune the sampler or run it about %.0f times as long.", ceiling(min_variable_ess / min(ess))
    ), draws)
  }
  # A chain that has covered a fraction of the target's variance has that fraction of the ESS that it shows.
  ratios <- summarise_score_fit(draws, select_spaced_rows(nrow(draws$position), max_warmup_rows))$variance_ratio
  coverage <- pmin(1, ratios[match(variable, draws$labels)], na.rm = TRUE)
  bind_diagnostics(
    diagnose_rhat(draws, slowest),
    new_diagnostic(
      "low_ess", min(ess), min_test_ess, FALSE,
      sprintf("%s; the test needs at least %d.", description[which.min(ess)], min_test_ess), advice,
      variable = variable[which.min(ess)]
    ),
    new_diagnostic(
      "slow_mixing", ess, min_variable_ess, ess >= min_variable_ess,
      sprintf("%s, below %d.", description, min_variable_ess), advice, variable, required = FALSE,
      bias = slow_mixing_z / sqrt(pmax(1, ess * coverage))
    )
  )
}

diagnose_rhat <- function(draws, variable) {
  lengths <- draws$chain_lengths
  if (length(lengths) == 1) {
    return(NULL)
  }
  j <- match(variable, draws$labels)
  fixed_labels <- draws$space$labels[get_fixed_columns(draws$space)]
  x <- if (is.na(j)) draws$fixed[, fixed_labels == variable] else draws$position[, j]
  between <- sum(sum_segments(x - mean(x), lengths)^2 / lengths) / sum((x - mean(x))^2)
  rhat <- 1 / sqrt(pmax(0, 1 - c(between, max_between_fraction)))
  new_diagnostic(
    "high_rhat", rhat[1], rhat[2], !isTRUE(rhat[1] > rhat[2]),
    sprintf("The chains disagree about %s: its R-hat is %.1f, above %.1f.", variable, rhat[1], rhat[2]),
    disagreement_advice, variable
  )
}

disagreement_advice <- "Look at the trace plots. Run for longer; or, for chains in different modes, see stein_modes()."

# The outermost points of a random walk or a Langevin chain are held 0.5 to 1.5 times as long as its average point.
# Independence samplers that the unadjusted test rejects too often hold them twice as long or more.
max_tail_holding_ratio <- 2

# A chain's holding times are its importance weights, so the bias bound is that of diagnose_weight_tail().
diagnose_tail_holding <- function(dependence) {
  ratio <- dependence$tail_holding[["ratio"]]
  new_diagnostic(
    "sticky_tails", ratio, max_tail_holding_ratio, ratio <= max_tail_holding_ratio,
    sprintf(
      "The chain sticks in the tails: it holds its outermost points %.1f times as long as the rest, above %d.", ratio,
      max_tail_holding_ratio
    ),
    "Use a proposal with wider tails.", required = FALSE,
    bias = compute_tail_bias(dependence$tail_holding[["mass"]])
  )
}

# Common mistakes. Each correct_*() returns NULL, or a `text` and the `draws` rescored for the target that they would
# follow under that mistake. A cause is reported only if the corrected draws pass the test.

# The true cause fails this threshold in 2% of runs.
min_corrected_p <- 0.02

#' @param conditional What estimate_conditional_effects() returns.
#' @param test The default test's calibrate_statistics(), or `NULL` if another test was run.
#' @return A sentence, or `character()`.
#' @noRd
find_likely_causes <- function(draws, dependence, conditional, test, threads) {
  # The corrections are judged by scores.
  if (has_discontinuities(draws)) {
    return(character())
  }
  # Each correction copies the draws and repeats the test.
  thinned <- thin_large_draws(draws)
  if (nrow(thinned$position) < nrow(draws$position)) {
    draws <- thinned
    dependence <- estimate_dependence(draws, list(threads = threads), dependence)
    conditional <- estimate_conditional_effects(draws, dependence, NULL, threads)
    test <- NULL
  }
  kept <- intersect(names(test$records), names(c(score_weights, control_weights)))
  score_p <- if (is.null(test)) {
    compute_fit_p(draws, dependence, threads)
  } else {
    compute_bootstrap_p(combine_statistics(test$values[, kept, drop = FALSE], test$records[kept]))
  }
  # A test with no power against the error would accept any correction.
  if (score_p > min_corrected_p) {
    return(character())
  }
  for (apply_correction in list(correct_score_sign, correct_undeclared_bound, correct_jacobian, correct_tempering)) {
    collect_garbage(draws$position)
    cause <- apply_correction(draws, conditional)
    if (!is.null(cause) && compute_fit_p(cause$draws, cause$dependence %||% dependence, threads) > min_corrected_p) {
      return(cause$text)
    }
  }
  as.character(detect_mean_field(draws, dependence, conditional))
}

# The p-value of the default test from scores alone, or 0 if it is inconclusive.
compute_fit_p <- function(draws, dependence, threads) {
  method <- resolve_method("auto", nrow(draws$position), 10 * landmark_count)
  options <- new_test_options("combined", min_corrected_p, threads, method = method, replicates = 499)
  # Correcting draws with a very large error can overflow.
  statistics <- tryCatch(compute_statistics(draws, dependence, NULL, options), steinmc_error = function(error) NULL)
  test <- tryCatch(calibrate_statistics(statistics, NULL, options), steinmc_error = function(error) NULL)
  power <- diagnose_power(compute_detectable_effects(statistics, test, options), draws)
  if (all(dependence$ess >= min_test_ess, statistics$diagnostics$passed, power$passed)) test$p_value %||% 0 else 0
}

format_label_list <- function(labels) toString(labels, width = 60)

replace_score <- function(draws, score) replace(draws, "score", list(score))

# The Jacobian's term in each unconstrained score.
compute_jacobian_score <- function(draws) {
  x <- constrain_points(draws$space, draws$position)
  unconstrain_score(draws$space, x, array(0, dim(x)))
}

# What a term of the score adds to the means of estimate_conditional_effects().
average_score_features <- function(score, draws) {
  weight <- normalise_weights(draws)
  location <- colSums(weight * score)
  spread <- colSums(weight * score * draws$position) - location * colSums(weight * draws$position)
  list(location = location, spread = spread)
}

# The scale feature is 1 plus the variable's covariance with its own score, which under the target is -1. A bounded
# variable's Jacobian keeps its sign, and adds at most 0 to that covariance.
correct_score_sign <- function(draws, conditional) {
  flipped <- conditional$spread$mean > 1 + 2 * conditional$spread$se
  if (any(flipped)) {
    score <- draws$score
    score[, flipped] <- (2 * compute_jacobian_score(draws) - score)[, flipped]
    list(draws = replace_score(draws, score), text = paste0(
      "A sign flipped", if (!all(flipped)) paste(" in the score of", format_label_list(draws$labels[flipped])),
      ". The draws fit once it is corrected: give the log density and its gradient, not their negatives."
    ))
  }
}

# The range of the outer 3% of the draws over that of the next 22% is above 1 for a normal, and 0.14 for a uniform. A
# ratio below this indicates truncation.
max_truncation_ratio <- 0.3

correct_undeclared_bound <- function(draws, conditional) {
  space <- draws$space
  is_significant <- function(estimate) abs(estimate$mean) > 2 * estimate$se
  deviating <- is_significant(conditional$location) | is_significant(conditional$spread)
  coordinates <- which(deviating & space$coordinate_columns %in% get_scalar_columns(space))
  truncations <- lapply(coordinates, detect_truncation, draws)
  truncations <- Filter(Negate(is.null), truncations)
  if (length(truncations) == 0) {
    return(NULL)
  }
  for (truncation in truncations) {
    draws$position[, truncation$coordinate] <- truncation$position
    draws$score[, truncation$coordinate] <- truncation$score
  }
  list(draws = draws, dependence = estimate_dependence(draws, list(threads = 1L)), text = sprintf(
    "An undeclared bound. The draws of %s are truncated, and fit once the target is given %s.",
    format_label_list(draws$labels[vapply(truncations, `[[`, 0L, "coordinate")]),
    paste0(truncations[[1]]$text, if (length(truncations) > 1) " for the first")
  ))
}

# The position and score of a `coordinate`, had the bounds at which its draws are truncated been declared.
detect_truncation <- function(coordinate, draws) {
  box <- new_box_space(draws$space, draws$space$coordinate_columns[coordinate])
  x <- constrain_points(box, draws$position[, coordinate, drop = FALSE])
  ends <- stats::quantile(x, c(0, 0.03, 0.25, 0.75, 0.97, 1), names = FALSE)
  outer <- c(lower = ends[2] - ends[1], upper = ends[6] - ends[5])
  truncated <- which(
    outer < max_truncation_ratio * c(ends[3] - ends[2], ends[5] - ends[4]) & outer > 0 &
      !is.finite(c(box$lower, box$upper))
  )
  if (length(truncated) == 0) {
    return(NULL)
  }
  # The bound is about one spacing of the order statistics beyond the extreme draw.
  bounds <- (ends[c(1, 6)] + c(-1, 1) * outer / (0.03 * length(unique(x))))[truncated]
  declared <- replace(box, names(truncated), bounds)
  constrained_score <- (draws$score[, coordinate] - unconstrain_score(box, x, 0 * x)) /
    project_on_tangents(box, x, 1 + 0 * x)
  step <- 10^floor(log10(ends[4] - ends[3]) - 0.5)
  list(
    coordinate = coordinate, position = unconstrain_points(declared, x),
    score = unconstrain_score(declared, x, constrained_score),
    text = paste(
      sprintf("`%s`, about %s", names(truncated), format(round(bounds / step) * step, trim = TRUE)), collapse = ", and "
    )
  )
}

# Each variable or constraint group gets the change in Jacobian count (0, -1 or 1) that best explains its features.
correct_jacobian <- function(draws, conditional) {
  space <- draws$space
  if (!any(is.finite(c(space$lower, space$upper))) && length(space$groups) == 0) {
    return(NULL)
  }
  jacobian <- compute_jacobian_score(draws)
  features <- average_score_features(jacobian, draws)
  unit <- seq_along(space$coordinate_columns)
  for (group in space$groups) {
    coordinates <- match(group$coordinate_columns, space$coordinate_columns)
    unit[coordinates] <- coordinates[1]
  }
  compute_misfit <- function(part, extra) {
    ((conditional[[part]]$mean + extra * features[[part]]) / conditional[[part]]$se)^2
  }
  misfits <- vapply(c(0, -1, 1), function(extra) {
    stats::ave(compute_misfit("location", extra) + compute_misfit("spread", extra), unit, FUN = sum)
  }, features$location)
  misfits <- matrix(replace(misfits, is.na(misfits), 0), ncol = 3)
  # A change must reduce the misfit by 4, or two standard errors squared.
  extra <- c(0, -1, 1)[max.col(-misfits - rep(c(0, 4, 4), each = nrow(misfits)), "first")]
  changed <- which(extra != 0)
  # A change of units shifts the mean score as a Jacobian does, but also shifts the scale feature.
  residual_p <- compute_two_sided_p(sqrt(compute_misfit("spread", extra)[changed]), conditional$df)
  if (length(changed) > 0 && min(residual_p) * length(changed) > 0.05) {
    list(draws = replace_score(draws, draws$score + jacobian * rep(extra, each = nrow(jacobian))), text = sprintf(
      "%s for %s: the draws fit once that is allowed for. A sampler that works on the log or logit scale needs it; %s",
      if (all(extra <= 0)) "A missing Jacobian" else "A Jacobian counted twice",
      format_label_list(draws$labels[changed]),
      "the target that you give here must be on the natural scale, without it."
    ))
  }
}

# Multiplying the log density by a power multiplies each variable's covariance with its score.
correct_tempering <- function(draws, conditional) {
  jacobian <- compute_jacobian_score(draws)
  jacobian_term <- mean(average_score_features(jacobian, draws)$spread)
  power <- -(1 + jacobian_term) / (mean(conditional$spread$mean) - 1 - jacobian_term)
  # In a hierarchy a power near 1 can mimic a shift, so the scale features themselves must be significant.
  is_significant <- abs(mean(conditional$spread$mean)) > 3 * sqrt(sum(conditional$spread$se^2)) / ncol(jacobian)
  if (isTRUE(power > 0 && is_significant) && is.finite(power)) {
    list(draws = replace_score(draws, jacobian + power * (draws$score - jacobian)), text = paste0(
      "Tempering",
      if (power < 1) ", or the step-size bias of a sampler with no accept step, such as unadjusted Langevin",
      ". The draws fit if the log density is multiplied by ",
      if (power < 0.25) signif(power, 2) else format_number_pair(power, 1)[1], ".",
      if (power > 2) " Check also that the target was given the log of the density."
    ))
  }
}

# The median error in each variable's features that is left by an optimiser that stops early, as ADVI does.
mean_field_tolerance <- 0.25

# A mean-field approximation has independent variables, each of which fits its conditional under the target on average.
# So the only error is the target's dependence, which must be significant in the scores.
detect_mean_field <- function(draws, dependence, conditional) {
  correlation <- dependence$covariance$correlation
  if (length(correlation) < 2 || !is.null(draws$log_weight)) {
    return(NULL)
  }
  off_diagonal <- row(correlation) != col(correlation)
  threshold <- stats::qnorm(0.001 / sum(off_diagonal), lower.tail = FALSE) / sqrt(dependence$ess)
  rows <- select_spaced_rows(nrow(draws$position), 4000)
  points <- subset_points(draws, rows)
  coupling <- compute_cross_covariance(
    standardise_columns(points$position), standardise_columns(points$score), 1L
  )[off_diagonal]
  is_within_tolerance <- function(estimate, unit) {
    stats::median((abs(estimate$mean) - 2 * estimate$se) * unit) < mean_field_tolerance
  }
  coupled <- max(abs(coupling)) > threshold * sqrt(max(1, dependence$ess / length(rows)))
  if (isTRUE(max(abs(correlation[off_diagonal])) < threshold && coupled &&
               is_within_tolerance(conditional$location, dependence$covariance$sd) &&
               is_within_tolerance(conditional$spread, 1))) {
    paste(
      "A factorised approximation, such as mean-field variational inference, or a sampler that ignores the dependence",
      "between variables. Each fits the target given the others, but they are independent, and the target's are not."
    )
  }
}

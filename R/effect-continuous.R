# Effect sizes: how far the draws of each of the user's continuous variables are from the target.

compute_two_sided_p <- function(t, df) ifelse(is.nan(t), 1, 2 * stats::pt(-abs(t), df))

variable_columns <- c(
  "centre", "target_centre", "shift", "shift_se", "p_location", "spread", "spread_se", "p_spread", "tails", "skew",
  "p_shape", "basis", "visible_shift", "visible_spread"
)

# The table that summary() gives. A column that is not in `known` is NA.
new_variable_table <- function(labels, known = list()) {
  columns <- lapply(stats::setNames(nm = variable_columns), function(name) {
    known[[name]] %||% rep(if (name == "basis") NA_character_ else NA_real_, length(labels))
  })
  list2DF(c(list(variable = labels), lapply(columns, unname)))
}

#' Estimates each variable's effect sizes
#' @param fit What prepare_fit() returns.
#' @param joint A list of what is known of the target with all its variables: any `controls`, `smooth_controls`,
#'   `mode_weights` and `reference` sample; and the flag `is_conditional`: are the discrete variables wrong, so that
#'   effects given them are not marginal effects?
#' @param needs_chains Flag: should chains estimate the effect sizes that control variates cannot?
#' @return A list: the `table` by variable; the effects `common` to all; as `correlation`, the target's `slopes`
#'   of regressions between those `coordinates` where it is known; the `marginals`; the estimates' degrees of freedom
#'   `df`; and the `evaluations` and `failure` of any new chains.
#' @noRd
estimate_effects <- function(fit, draws, joint, dependence, diagnostics, needs_chains, options) {
  summed <- if (!is.null(fit[["model"]]) && options$effort > 0) {
    marginalise_scored_draws(draws, fit$model, options$threads)
  }
  if (!is.null(summed)) {
    draws <- summed
    joint <- list(is_conditional = FALSE)
  }
  blocks <- dependence$blocks
  df <- length(blocks$lengths) - 1
  controls <- joint$controls %||%
    fit_control_variates(draws, find_distinct_runs(draws, blocks$lengths), dependence$whitening, options$threads)
  marginals <- controls$marginals
  effects <- estimate_field_effects(controls, blocks, dependence$pooled)
  effects <- add_smooth_effects(effects, marginals$labels, joint$smooth_controls, dependence)
  if (joint$is_conditional) effects[c("shift", "log_spread")] <- list(rep(NA_real_, length(effects$shift)))
  is_unknown <- is.na(effects$shift) & get_base_names(marginals$labels) %in% fit$levels$top_level
  factor <- choose_budget_factor(draws, joint$reference, needs_chains & !all(effects$is_reliable), any(is_unknown))
  chains <- run_effect_chains(draws, joint$mode_weights, options, factor)
  reference <- chains %||% joint$reference
  if (!is.null(reference[["chain"]])) {
    effects <- merge_effects(effects, estimate_chain_effects(reference, controls, dependence))
  }
  shapes <- estimate_marginal_shapes(draws, dependence, controls, effects, blocks, options$threads)
  # Standard errors widen as the statistics do. A bias bound counts as `significant_z` of them.
  adjustment <- get_adjustment(diagnostics, marginals$labels)
  widen_se <- function(se) sqrt(adjustment$inflation * se^2 + (adjustment$bias / significant_z)^2)
  effects[c("shift_se", "log_spread_se")] <- lapply(effects[c("shift_se", "log_spread_se")], widen_se)
  shape_factor <- ifelse(adjustment$bias > 0, NA, 1 / sqrt(adjustment$inflation))
  shapes[c("tails", "skew")] <- lapply(shapes[c("tails", "skew")], `*`, shape_factor)
  mask_missing <- function(size, value) replace(value, is.na(size), NA)
  table <- new_variable_table(marginals$labels, list(
    centre = constrain_marginals(marginals, controls$means$y),
    target_centre = mask_missing(
      effects$shift, constrain_marginals(marginals, replace(effects$target_mean, is.na(effects$shift), 0))
    ),
    shift = effects$shift, shift_se = mask_missing(effects$shift, effects$shift_se),
    p_location = compute_two_sided_p(effects$shift / effects$shift_se, df), spread = exp(effects$log_spread),
    spread_se = exp(effects$log_spread) * effects$log_spread_se,
    p_spread = compute_two_sided_p(effects$log_spread / effects$log_spread_se, df), tails = shapes$tails,
    skew = shapes$skew,
    p_shape = pmin(1, 2 * compute_two_sided_p(pmax(abs(shapes$tails), abs(shapes$skew)), df)),
    basis = replace(effects$basis, is.na(effects$shift) & is.na(effects$log_spread), NA)
  ))
  squares <- estimate_block_mean(
    cbind(rowMeans(controls$squares)), blocks, dependence$pooled[["radius"]], controls$size
  )
  common <- list(
    log_spread = stats::weighted.mean(effects$log_spread, effects$log_spread_se^-2), tails = shapes$common_tails,
    log_spread_se = max(squares$se / (2 * squares$mean), 1 / sqrt(sum(effects$log_spread_se^-2)))
  )
  list(
    table = table, common = common, correlation = shapes$correlation, marginals = marginals, df = df,
    evaluations = chains$evaluations, failure = chains[["failure"]]
  )
}

# What run_reference_chains() returns for a test's effect sizes, which have a budget of their own; or NULL.
run_effect_chains <- function(draws, mode_weights, options, budget_factor = 1) {
  effort <- options$effort * budget_factor
  if (can_move_points(draws, effort)) {
    run_reference_chains(draws, get_evaluation_budget(draws, effort), options$threads, mode_weights)
  }
}

# Chains for the top-level parameters stop once they converge, which behind a step() takes ten times the usual budget.
# They get it multiplied by `program_size` over the size of the model's program, which costs a few seconds at most.
top_level_budget <- c(program_size = 2e4, max_factor = 30)

# The multiple of the usual budget for new chains, given any earlier `reference`. A BUGS model's top-level parameters
# get chains whatever the verdict, unless there are so many variables that those would take longer than the test.
choose_budget_factor <- function(draws, reference, needs_chains, lacks_top_level) {
  if (!lacks_top_level || ncol(draws$position) > max_dense_dim || isTRUE(reference$converged)) {
    return(as.double(needs_chains && is.null(reference)))
  }
  min(max(1, top_level_budget[["program_size"]] / sum(lengths(draws$target$program))), top_level_budget[["max_factor"]])
}

# Effects in the form of estimate_field_effects(). They concern the sampler, so their standard errors include the
# draws' own.
estimate_chain_effects <- function(reference, controls, dependence) {
  means <- controls$means
  variance <- means$y_y - means$y^2
  observed <- rbind(means$y, sqrt(variance), NA, NA)
  errors <- estimate_chain_errors(observed, standardise_marginals(controls$marginals, reference$position), reference)
  error <- ifelse(is.finite(errors$lower) | is.finite(errors$upper), errors$error, NA)
  # Effect sizes of a compressed variable would not be on its own scale.
  error[, is.finite(controls$marginals$width)] <- NA
  squares <- estimate_block_mean(controls$squares, dependence$blocks, dependence$pooled[["squares"]], controls$size)
  list(
    shift = error[1, ], log_spread = error[2, ], target_mean = errors$reference[1, ],
    shift_se = sqrt(errors$se[1, ]^2 + exp(2 * errors$error[2, ]) / dependence$ess),
    log_spread_se = sqrt(errors$se[2, ]^2 + (squares$se / (2 * variance))^2),
    basis = rep(if (reference$converged) "estimate" else "at least", ncol(error))
  )
}

# Uses the chains' effect sizes where those of the fields are unreliable, unless they are missing.
merge_effects <- function(fields, chains) {
  is_unestimated <- function(effects) is.na(effects$shift) & is.na(effects$log_spread)
  use_chains <- is_unestimated(fields) | !fields$is_reliable & !is_unestimated(chains)
  Map(function(from_fields, from_chains) ifelse(use_chains, from_chains, from_fields), fields[names(chains)], chains)
}

# A variable for which a constant field has at most this held-out error is treated as normal.
max_normal_field_error <- 0.01

# Where a constant field predicts a variable, the score along the field is that of the variable's marginal, and the
# field is its covariance with the others under the target.
estimate_marginal_shapes <- function(draws, dependence, controls, effects, blocks, threads) {
  fields <- controls$fields
  coordinate <- controls$marginals$coordinate
  error <- fields$constant$error %||% (1 - controls$mean$r_squared)
  # Unless the target is normal, an error in mean or scale also shifts the shape features.
  moments_fit <- abs(effects$shift) < significant_z * effects$shift_se &
    abs(effects$log_spread) < significant_z * effects$log_spread_se
  nearly_normal <- moments_fit & (error <= 1 - min_r_squared_effect | ncol(draws$position) == 1)
  known <- which(!is.na(coordinate) & (error <= max_normal_field_error | nearly_normal))
  shapes <- list(tails = rep(NA_real_, length(coordinate)), skew = rep(NA_real_, length(coordinate)), common_tails = NA)
  if (length(known) == 0 || has_discontinuities(draws)) {
    return(shapes)
  }
  coordinates <- coordinate[known]
  points <- c(draws[c("position", "score")], list(weight = get_relative_weights(draws), block_lengths = blocks$lengths))
  used <- coordinates
  if (!is.null(fields$constant) && ncol(draws$position) > 1) {
    used <- seq_along(known)
    collect_garbage(draws$position)
    points$position <- select_columns(draws$position, coordinates)
    directions <- compute_constant_directions(fields, known)
    diagonal <- directions[cbind(coordinates, seq_along(coordinates))]
    directions <- transform_rows(new_scaled_matrix(directions, factor = 1 / diagonal))
    points$score <- multiply_matrices(draws$score, directions, threads = threads)
    shapes$correlation <- list(coordinates = coordinates, slopes = select_rows(directions, coordinates))
  }
  features <- sum_variable_features(points, blocks, threads)[c("tails", "skew")]
  features <- lapply(features, function(sums) sums[, used, drop = FALSE])
  compute_t <- function(sums) {
    estimate <- estimate_block_mean(sums, blocks, dependence$pooled[["squares"]], controls$size)
    # Otherwise the outliers that indicate heavy tails would inflate their own standard error, and mask the effect.
    correct_skewness(estimate$mean / estimate$se, estimate$skewness)
  }
  shapes$tails[known] <- compute_t(features$tails)
  shapes$skew[known] <- compute_t(features$skew)
  if (length(known) == length(coordinate)) shapes$common_tails <- compute_t(cbind(rowMeans(features$tails)))
  shapes
}

# The features of each unconstrained coordinate given the others, in the form of estimate_block_mean(). For a
# discontinuous coordinate they come from the `fluxes`, which have the same signs.
estimate_conditional_effects <- function(draws, dependence, fluxes, threads) {
  blocks <- dependence$blocks
  points <- list(
    position = draws$position, score = draws$score, weight = get_relative_weights(draws), block_lengths = blocks$lengths
  )
  features <- sum_variable_features(points, blocks, threads)
  for (kind in c("location", "spread")) {
    features[[kind]][, get_discontinuous_coordinates(draws)] <- fluxes[[kind]]$sums %||% NA_real_
  }
  size <- if (is.null(points$weight)) blocks$lengths else sum_block_weights(points)
  list(
    location = estimate_block_mean(features$location, blocks, dependence$pooled[["values"]], size),
    spread = estimate_block_mean(features$spread, blocks, dependence$pooled[["squares"]], size), df = length(size) - 1
  )
}

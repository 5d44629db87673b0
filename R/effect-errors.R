# The errors of the draws' statistics against a reference sample, with their intervals. Each matrix has a row for each
# of `accuracy_statistics`, and a column for each quantity.

quantile_levels <- c(0.05, 0.95)
accuracy_statistics <- c("mean", "sd", "q5", "q95")

# The probability below the upper end of a 95% interval.
interval_level <- 0.975

# The statistics of each column. Without weights they are those of mean(), sd() and quantile().
summarise_values <- function(values, weight = NULL) {
  if (is.null(weight)) {
    moments <- summarise_columns(values)
    quantiles <- apply(values, 2, stats::quantile, quantile_levels, names = FALSE)
  } else {
    moments <- compute_weighted_moments(values, weight)
    quantiles <- apply(values, 2, function(column) {
      rows <- order(column)
      column[rows[findInterval(quantile_levels, cumsum(proportions(weight[rows])), left.open = TRUE) + 1]]
    })
  }
  unname(rbind(moments$mean, moments$sd, quantiles))
}

compute_point_errors <- function(observed, reference) {
  errors <- (observed - reference) / rep(reference[2, ], each = nrow(reference))
  errors[2, ] <- log(observed[2, ] / reference[2, ])
  errors
}

# A list of matrices: the `value` in the draws, the `reference`, the `error`, and its interval from `lower` to `upper`;
# and a flag by quantity: does it have `heavy_tails`?
new_errors <- function(observed, reference = NA * observed, lower = reference, upper = reference,
                       heavy_tails = logical(ncol(observed))) {
  error <- compute_point_errors(observed, reference)
  list(
    value = observed, reference = reference, error = error, lower = replace(lower, is.na(lower) | is.na(error), -Inf),
    upper = replace(upper, is.na(upper) | is.na(error), Inf), heavy_tails = heavy_tails
  )
}

average_by_chain <- function(values, sample) {
  matrix(.colMeans(values, sample$chain_lengths[1], length(values) / sample$chain_lengths[1]), ncol = ncol(values))
}

#' @param observed What summarise_values() returns for the draws.
#' @param values Double matrix of the same quantities in the `sample`, which is from run_reference_chains().
#' @param controls List with `NULL` or the value of new_stein_control() for each quantity.
#' @return As new_errors(), with each error's `se`.
#' @noRd
estimate_chain_errors <- function(observed, values, sample, controls = vector("list", ncol(values))) {
  columns <- lapply(seq_len(ncol(values)), function(j) estimate_reference(values[, j], sample, controls[[j]]))
  get_part <- function(name) vapply(columns, `[[`, numeric(length(accuracy_statistics)), name)
  reference <- get_part("estimate")
  error <- compute_point_errors(observed, reference)
  # The changes in the error as the reference goes to one end of its interval, and as the target's sd does.
  sd <- rep(reference[2, ], each = nrow(error))
  compute_margin <- function(own_end, sd_end) {
    own <- (reference - own_end) / sd
    through_sd <- error * (sd / sd_end - 1)
    margin <- sqrt(own^2 + through_sd^2 + 2 * sign(error) * get_part("correlation") * abs(own * through_sd))
    margin[2, ] <- abs(log(own_end[2, ] / reference[2, ]))
    margin
  }
  ends <- list(low = get_part("lower"), high = get_part("upper"))
  sd_ends <- lapply(ends, function(end) rep(end[2, ], each = nrow(error)))
  below <- compute_margin(ends$high, ifelse(error > 0, sd_ends$high, sd_ends$low))
  above <- compute_margin(ends$low, ifelse(error > 0, sd_ends$low, sd_ends$high))
  errors <- new_errors(observed, reference, error - below, error + above, vapply(columns, `[[`, NA, "is_heavy"))
  errors$se <- (below + above) / (2 * stats::qnorm(interval_level))
  if (sample$converged) allow_heavy_tails(errors) else keep_lower_bounds(errors, sample$has_modes)
}

# A control variate must cut a variance to this fraction: a smaller gain may be noise.
max_control_variance_ratio <- 0.7

# The residual of a nearly exact control variate lies in tails that the chains seldom visit, so a standard error
# keeps this fraction of the uncontrolled one.
min_controlled_se_ratio <- 0.25

#' The target's statistics of one quantity
#'
#' Each is found from the mean of a response: the standardised value, its square, or the indicator of a tail (Woodruff
#' 1952). The chains' means of these are independent.
#' @return A list of vectors by statistic: the `estimate`, its interval from `lower` to `upper`, and its `correlation`
#'   with that of the sd; and the flag `is_heavy`.
#' @noRd
estimate_reference <- function(values, sample, control) {
  if (!all(is.finite(values)) || all(values == values[1])) {
    unknown <- rep(NA_real_, length(accuracy_statistics))
    estimate <- if (all(is.finite(values))) values[1] * c(1, 0, 1, 1) else unknown
    return(list(estimate = estimate, lower = unknown, upper = unknown, correlation = unknown, is_heavy = FALSE))
  }
  sorted <- sort.int(values, method = "quick")
  get_quantiles <- function(p) ifelse(p > 0 & p <= 1, sorted[pmax(ceiling(p * length(sorted)), 1)], sign(p - 0.5) * Inf)
  centre <- mean(values)
  unit <- stats::sd(values)
  cuts <- get_quantiles(quantile_levels)
  # Of the two sides of a tie, the one whose probability is nearer the level decides the quantile.
  is_closed <- findInterval(cuts, sorted) + findInterval(cuts, sorted, left.open = TRUE) <=
    2 * quantile_levels * length(sorted)
  compute_responses <- function(x) {
    z <- (x - centre) / unit
    cbind(z, z * z, if (is_closed[1]) x > cuts[1] else x >= cuts[1], if (is_closed[2]) x > cuts[2] else x >= cuts[2])
  }
  responses <- average_by_chain(compute_responses(values), sample)
  means <- responses - rep(colMeans(responses), each = nrow(responses))
  plain_sd <- summarise_columns(means)$sd
  if (!is.null(control)) means <- subtract_controls(means, average_by_chain(control(compute_responses), sample))
  offset <- summarise_columns(means)
  # A corrected quantile is read off the sample, whose counts between the two cuts are noisy too (Bahadur 1966).
  remainder <- c(0, 0, abs(offset$mean[3:4]) / (quantile_levels * (1 - quantile_levels)))
  se <- sqrt((offset$sd^2 + plain_sd^2 * (min_controlled_se_ratio^2 + remainder)) / nrow(means))
  z <- transform_rows(standardise_columns(means, offset))
  critical <- stats::qt(interval_level, nrow(means) - 2)
  # The Cornish-Fisher term of a t statistic lengthens the interval toward a long tail.
  skew <- colSums(z^3) / nrow(z)^1.5 * (2 * critical^2 + 1) / 6
  tails <- describe_tails((sorted - centre) / unit, sample$converged)
  locate <- function(side) {
    change <- offset$mean + side * se * (critical + pmax(0, side * skew))
    if (side > 0) change[2] <- change[2] + log1p(tails$unseen_variance)
    c(centre + unit * change[1], unit * exp(change[2] / 2), get_quantiles(quantile_levels + change[3:4]))
  }
  list(
    estimate = locate(0), lower = locate(-1), upper = locate(1), correlation = colSums(z * z[, 2]) / (nrow(z) - 1),
    is_heavy = tails$is_heavy
  )
}

# Each column of the centred `means` loses its regression on the same column of `controls`, whose expectation is 0.
subtract_controls <- function(means, controls) {
  centred <- controls - rep(colMeans(controls), each = nrow(controls))
  slope <- colSums(means * centred) / colSums(centred^2)
  is_useful <- 1 - slope * colSums(means * centred) / colSums(means^2) < max_control_variance_ratio
  used <- which(is_useful)
  means[, used] <- means[, used] - controls[, used] * rep(slope[used], each = nrow(means))
  means
}

# Squares with a Pareto k above this have no usable mean (Vehtari et al., arXiv:1507.02646). An estimate of k is noisy,
# so the kurtosis must also exceed that of an exponential by half. Chains that have not converged may hold only one
# value each, too few to show the sd of anything with longer tails than a Laplace distribution's.
heavy_tail_limits <- c(pareto_k = 0.7, kurtosis = 14, long_kurtosis = 6)

#' Fits a Pareto tail to the squares of standardised values `z`, by Hill's estimator
#'
#' A quantity with few distinct values, such as a rare indicator, is bounded.
#' @return A list of the flag `is_heavy`, and otherwise a bound on the `unseen_variance`: a sample from a long tail
#'   usually misses part of the variance, and its standard error does not show that.
#' @noRd
describe_tails <- function(z, converged) {
  squares <- z * z
  count <- floor(sqrt(length(z)))
  kurtosis <- mean(squares * squares)
  is_long <- kurtosis > heavy_tail_limits[["long_kurtosis"]]
  largest <- if (is_long) utils::head(sort(unique(squares), decreasing = TRUE), count)
  if (!converged || length(largest) < count) {
    return(list(is_heavy = is_long && !converged, unseen_variance = 0))
  }
  pareto_k <- mean(log(largest / min(largest)))
  max_k <- min(pareto_k * (1 + stats::qnorm(interval_level) / sqrt(count)), heavy_tail_limits[["pareto_k"]])
  list(
    is_heavy = kurtosis > heavy_tail_limits[["kurtosis"]] && pareto_k > heavy_tail_limits[["pareto_k"]],
    unseen_variance = max(0, min(largest) / (1 - max_k) - mean(largest)) * count / length(z)
  )
}

# The target's sd may then be any larger value, which shrinks the other errors toward 0.
allow_heavy_tails <- function(errors) {
  heavy <- errors$heavy_tails
  errors$lower[, heavy] <- pmin(errors$lower[, heavy], c(0, -Inf, 0, 0))
  errors$upper[, heavy] <- pmax(errors$upper[, heavy], c(0, -Inf, 0, 0))
  errors
}

# The sign of a change of this many standard errors is taken as known.
significant_z <- 3

# Chains that have drifted this many of their own standard deviations are non-stationary. They disperse along the drift,
# so their sd is not the target's in any variable.
min_transient_shift <- 1.5

# Chains that have not converged show part of each error, which bounds it on one side. But an error in mean can cause
# a smaller, spurious one in scale, and conversely; and chains that started in other modes bound nothing.
keep_lower_bounds <- function(errors, has_modes) {
  size <- abs(errors$error)
  is_far <- (size[1, ] > min_transient_shift) %in% TRUE
  rival <- rbind(1.5 * size[2, ] * !is_far, size[1, ] / 2, 0, 0)
  if (any(is_far)) rival[-1, ] <- Inf
  rival[, errors$heavy_tails | has_modes] <- Inf
  margin <- significant_z * errors$se
  is_bound <- (size > margin & size > rival) %in% TRUE
  replace_fields(errors, list(
    lower = ifelse(is_bound & errors$error > 0, errors$error - margin, -Inf),
    upper = ifelse(is_bound & errors$error < 0, errors$error + margin, Inf)
  ))
}

# The default test's statistics of each variable's marginal distribution.

# The level at which a statistic typically must reject, given its alpha weight, for the test to reject at 0.05.
typical_statistic_alpha <- 0.01

#' A statistic whose columns are each put on their own scale
#' @param signal A list of the block `sums` and their `gain`, as from new_control_signal(). It may have each column's
#'   `priority` for alpha, and a `min_variance` for its total.
#' @param used Logical vector: the columns to test.
#' @param min_skewness Number: a known lower bound on the totals' skewness, which a sample may underestimate.
#' @return `NULL` if no column is tested.
#' @noRd
new_standardised_statistic <- function(signal, used, ..., min_skewness = -Inf) {
  used <- (used & colSums(signal$sums^2) > 0) %in% TRUE
  if (any(used)) {
    new_statistic(
      ..., sums = signal$sums, gain = signal$gain, r_squared = signal$r_squared %||% 0,
      min_variance = signal$min_variance %||% 0, alpha_fractions = proportions((signal$priority %||% 1) * used),
      min_skewness = min_skewness, reduce = reduce_standardised
    )
  }
}

# Each column is divided by its norm, which is invariant to sign flips, so heavy tails in one variable do not reduce the
# power for the others.
reduce_standardised <- function(statistic) {
  used <- which(statistic$alpha_fractions > 0)
  sums <- statistic$sums[, used, drop = FALSE]
  variation <- pmax(colSums(sums^2), .Machine$double.xmin)
  sums <- sums / rep(sqrt(variation), each = nrow(sums))
  totals <- colSums(sums)
  # Skewed sums usually fall on the side opposite their long tail, and then underestimate their variance.
  skewness <- pmax(colSums((sums - rep(totals / nrow(sums), each = nrow(sums)))^3), statistic$min_skewness)
  # Sign flips reproduce only the sample variance.
  variance_ratio <- variation / pmax(variation, rep_len(statistic$min_variance, ncol(statistic$sums))[used])
  corrected <- pmin(totals^2, correct_skewness(totals, skewness)^2) * variance_ratio
  # Divides each total by its critical value at its fraction of `typical_statistic_alpha`.
  factor <- 1 / stats::qnorm(typical_statistic_alpha * statistic$alpha_fractions[used] / 2)
  list(
    features = sums * rep(factor, each = nrow(sums)),
    skew_correction = max(max((totals * factor)^2) / max(corrected * factor^2, .Machine$double.xmin), 1)
  )
}

# A squared normal has skewness 2.8, and most variables have longer tails.
square_skewness <- 3.5

# These weights match those of "one mean" and "spreads". Where the fields are exact, the statistics nearly coincide, and
# so cost the others little power.
control_weights <- c("marginal mean" = 0.26, "marginal spread" = 0.08)

# A field's derivative is the target's variance over that of the draws, in whose units the control variates are. It is
# zero for draws within an exponential tail, where the log density has no curvature, so `min_ratio` bounds it below.
# A variable that is a function of several coordinates takes the largest bound. Both are estimates, and too low a value
# shrinks the bias bound and rejects a correct chain, so the draws' own variance is the minimum.
build_control_statistics <- function(controls, dependence, min_ratio) {
  define_statistic <- function(signal, time, ...) {
    new_standardised_statistic(
      signal, signal$r_squared >= min_r_squared_test, controls$marginals$labels, controls$size,
      dependence$pooled[[time]], ..., is_marginal = TRUE
    )
  }
  min_skewness <- square_skewness / sqrt(dependence$ess)
  coordinate <- controls$marginals$coordinate
  variance <- pmax(1, ifelse(is.na(coordinate), max(min_ratio), min_ratio[coordinate]), abs(controls$means$derivative))
  assign_weights(list(
    define_statistic(controls$mean, "values", sqrt(variance)),
    define_statistic(controls$spread, "squares", sqrt(2) * variance, min_skewness = min_skewness)
  ), control_weights)
}

# Where transitions run, they have most of the power: see inst/validation/curved.R.
transition_weights <- c("moved mean" = 0.4, "moved spread" = 0.15)

build_transition_statistics <- function(signals, used, transitions, dependence) {
  assign_weights(Map(function(signal, time) {
    new_standardised_statistic(
      signal, used, transitions$marginals$labels, signals$size, dependence$pooled[[time]], signal$scale,
      is_marginal = TRUE
    )
  }, signals[c("mean", "spread")], c("values", "squares")), transition_weights)
}

# The default test's statistics of the scores. Any one kernel has little power against some alternatives, so features
# of each variable's moments, given the other variables, complement it.

# Blocks x variables matrices of `location`, `spread`, `tails` and `skew`, and of the `centres` about which they were
# computed.
sum_variable_features <- function(points, blocks, threads) {
  .Call(ffi_sum_variable_features, points, blocks$follows, threads)
}

#' Preconditions the draws, and sums the features that every statistic of the scores needs
#' @return A list of the `points`; each block's `size`; the `features`; their `diagnostics`; and the `score_scale`: by
#'   variable, the standard deviation that its score would have under a normal target as wide as the draws.
#' @noRd
prepare_score_sums <- function(draws, dependence, options) {
  blocks <- dependence$blocks
  preconditioner <- resolve_test_preconditioner(draws, dependence, options)
  points <- merge_points(draws, preconditioner, options$threads, blocks$lengths)
  features <- sum_variable_features(points, blocks, options$threads)
  size <- sum_block_weights(points)
  diagnostics <- bind_diagnostics(
    diagnose_between_chains(features, blocks, size, dependence$tau, draws$labels),
    diagnose_score_outliers(draws, points, allow_funnel = is.null(options$kernel))
  )
  list(
    points = points, size = size, features = features, diagnostics = diagnostics,
    score_scale = estimate_score_scale(points)
  )
}

# By coordinate, the target's variance over that of the draws is at least the reciprocal of its Fisher information in
# their units (Cramer-Rao). That is about the log density's curvature, or within an exponential tail its squared slope.
estimate_min_variance_ratio <- function(sums) {
  slope <- colSums(sums$features$location) / sum(sums$size) / sums$score_scale
  curvature <- 1 - colSums(sums$features$spread) / sum(sums$size)
  1 / pmax(abs(curvature) + slope^2, .Machine$double.eps, na.rm = TRUE)
}

# The alpha weights reflect how common each error is. inst/validation/level-power.R measures the resulting power.
score_weights <- c(
  "kernel" = 0.17, "narrow kernel" = 0.05, "one mean" = 0.26, "spreads" = 0.08, "common spread" = 0.21,
  "common tails" = 0.08, "shapes" = 0.07, "correlations" = 0.08
)

# The narrow kernel's bandwidth is this fraction of the median distance, which is taken between this many draws.
narrow_bandwidth_fraction <- 1 / 4
bandwidth_draw_count <- 100

# Under a normal target, the scale feature 1 + z s has standard deviation sqrt(2), and the shape features less than 1.
build_score_statistics <- function(sums, draws, dependence, options) {
  features <- sums$features
  define_statistic <- function(time, ..., variables = draws$labels) {
    new_statistic(variables, sums$size, dependence$pooled[[time]], ...)
  }
  define_common <- function(time, sums, ...) define_statistic(time, sums = cbind(rowMeans(sums)), is_pooled = TRUE, ...)
  bandwidth <- compute_median_distance(sums$points$position, bandwidth_draw_count)
  kernels <- list(kernel_imq(bandwidth), kernel_imq(bandwidth * narrow_bandwidth_fraction))
  statistics <- c(build_kernel_statistics(sums, kernels, draws, dependence, options), list(
    define_statistic("values", sums = features$location, scale = sums$score_scale, reduce = reduce_to_maximum),
    define_statistic("squares", sums = features$spread, scale = sqrt(2), reduce = reduce_scale_features),
    define_common("radius", features$spread, scale = sqrt(2), reduce = reduce_scale_features),
    define_common("squares", features$tails, scale = 1, reduce = reduce_to_norm),
    define_statistic(
      "squares", sums = cbind(features$tails, features$skew), scale = 1, reduce = reduce_to_norm,
      variables = rep(draws$labels, 2)
    ),
    if (length(draws$labels) %in% 2:max_dense_dim) {
      gram <- .Call(ffi_compute_cross_gram, sums$points, features$centres, options$threads)
      scale <- sqrt(sum(sums$score_scale^2) * sum(sums$score_scale^-2))
      define_statistic("squares", gram = gram, scale = scale, is_pooled = TRUE)
    }
  ))
  assign_weights(statistics, score_weights)
}

# The scale correction follows a deviation of at most this size, and this many standard errors.
max_scale_deviation <- c(size = 0.3, z = 3)

# A sample that misses the tails underestimates both the scale and its standard error, which inflates the statistic for
# a deficit and deflates it for an excess. The sd of -z s is proportional to its mean, which under the target is 1. An
# excess is corrected only as far as a test on the log scale would correct it.
compute_scale_correction <- function(sums, n, column_weights = 1) {
  totals <- colSums(sums)
  max_deviation <- pmin(max_scale_deviation[["size"]], max_scale_deviation[["z"]] * sqrt(colSums(sums^2)) / n)
  observed_mean <- 1 - pmax(-max_deviation, pmin(totals / n, max_deviation))
  squares <- (totals * column_weights)^2
  correction <- sum(squares) / sum(squares * pmin(observed_mean^2, observed_mean))
  if (is.nan(correction)) 1 else correction
}

reduce_scale_features <- function(statistic) {
  correction <- compute_scale_correction(statistic$sums, sum(statistic$size), statistic$column_weights)
  c(reduce_to_norm(statistic), list(skew_correction = correction))
}

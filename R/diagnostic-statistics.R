# Diagnostics of the statistics themselves. Each failure takes power from the test, and so rules out a pass.

diagnose_testable_count <- function(code, count, message, advice) {
  new_diagnostic(code, count, 1, count >= 1, message, advice)
}

diagnose_all_discrete <- function() {
  diagnose_testable_count(
    "all_discrete", 0,
    "Every variable is discrete, and only the default stein_test() tests those, from the log density.",
    "If they are continuous values that were rounded, give the target support = \"real\"."
  )
}

diagnose_flux <- function(statistic_count) {
  diagnose_testable_count(
    "no_flux", statistic_count,
    "The target allows almost no jump from these draws, so there is nothing to test.",
    "If the variables are tied by anything but one fixed total each, write the density for those that are free."
  )
}

diagnose_features <- function(feature_count) {
  diagnose_testable_count(
    "no_features", feature_count, "The kernel is zero between the draws and every location.",
    "Move the locations, or widen the kernel."
  )
}

diagnose_batch_count <- function(count, min_count) {
  new_diagnostic(
    "too_few_batches", count, min_count, count >= min_count,
    sprintf("The draws give %d batch means, and the linear test needs %d for its features.", count, min_count),
    "Use stein_test(), which has no such limit, or fewer locations, or a longer run."
  )
}

# `detectable` is what compute_detectable_effects() returns.
diagnose_power <- function(detectable, draws) {
  if (!is.null(detectable)) {
    diagnose_testable_count(
      "low_power", sum(!is.na(c(detectable$shift, detectable$discrete))),
      "The test has too little power for the mean of any variable, so a large error could have been missed.",
      if (is.null(draws$target) || !has_log_density(draws$target)) {
        "Scores alone have little power on a target as curved as this. Give its log density, for transitions."
      } else {
        "Run for longer, or raise effort, which lets the test run longer transitions."
      }
    )
  }
}

# The rate of false alarms, over all features, and the fewest residual degrees of freedom that can reach it.
disagreement_alpha <- 1e-4
min_within_df <- 4

# An analysis of variance, between chains, of the blocks' mean features.
diagnose_between_chains <- function(features, blocks, size, time, labels) {
  chain_count <- max(blocks$chain)
  within_df <- length(blocks$chain) - chain_count
  if (chain_count == 1 || within_df < min_within_df) {
    return(NULL)
  }
  means <- cbind(features$location, features$spread) / size
  fitted <- (rowsum(means, blocks$chain) / tabulate(blocks$chain))[blocks$chain, , drop = FALSE]
  between <- (colSums(fitted^2) - nrow(means) * colMeans(fitted)^2) / (chain_count - 1)
  ratio <- between / (colSums((means - fitted)^2) / within_df) / compute_neighbour_inflation(time, blocks)
  threshold <- stats::qf(disagreement_alpha / length(ratio), chain_count - 1, within_df, lower.tail = FALSE)
  k <- c(which.max(ratio), 1)[1]
  label <- labels[(k - 1) %% length(labels) + 1]
  new_diagnostic(
    "chain_disagreement", ratio[k], threshold, !isTRUE(ratio[k] > threshold),
    sprintf("The chains disagree about %s: F = %.0f between them, above %.0f.", label, ratio[k], threshold),
    disagreement_advice, label
  )
}

# Scores are outlying if, over this many segments of the draws, their mean sum of squares exceeds this multiple of the
# median: a few segments then hold 90% of it.
outlier_segment_count <- 32
max_score_concentration <- 10

# An outlier's score points back to the bulk, within 45 degrees. That of a draw in a funnel's neck does not, and is no
# obstacle to a test that has marginal statistics.
min_outlier_cosine <- sqrt(1 / 2)

diagnose_score_outliers <- function(draws, points, allow_funnel = FALSE) {
  squares <- sum_row_squares(new_scaled_matrix(points$score))$sum * points$weight
  lengths <- cut_blocks(length(squares), max(1, length(squares) / outlier_segment_count))$lengths
  segments <- sum_segments(squares, lengths)
  concentration <- mean(segments) / stats::median(segments)
  worst <- lapply(subset_points(points, which.max(squares)), function(vector) proportions(abs(vector)) * sign(vector))
  cosine <- -sum(worst$position * worst$score) / sqrt(sum(worst$position^2) * sum(worst$score^2))
  threshold <- if (allow_funnel && isTRUE(cosine < min_outlier_cosine)) Inf else max_score_concentration
  new_diagnostic(
    "score_outliers", concentration, threshold, is.infinite(threshold) || isTRUE(concentration <= threshold),
    sprintf(
      "A few draws have extreme scores: their mean square is %s times its typical value, above %d. The worst is %s.",
      format(signif(concentration, 2)), threshold,
      locate_draw(draws$input, draws$index[points$rows[which.max(squares)]])
    ),
    "Look at those draws: the sampler may have diverged there, or the target may need another parameterisation."
  )
}

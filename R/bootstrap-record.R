# A statistic, and how the diagnostics widen its null distribution.

#' One statistic of the blocks' sums, whose mean is zero under the target
#' @param variables Character vector: the variable of each column of `sums`, or if `is_pooled`, all that it concerns.
#' @param size Double vector: each block's total weight.
#' @param time Number: the autocorrelation time of the summands.
#' @param scale Double vector by column: how far an error of one standard deviation can move the mean of the summands.
#' @param ... One of `sums`, a blocks x columns matrix; `gram`, the inner products of such rows; or `replicates`, the
#'   observed sum of a Gram matrix followed by its bootstrap replicates. Also any fields that `reduce` reads.
#' @param reduce Function from the statistic to a list of a `gram`, which is summed, or of `features`, whose largest
#'   squared total is taken; and optionally a `skew_correction` that divides the observed value.
#' @param is_marginal Flag: can a bias in one variable move the other variables' columns?
#' @param inflation Number: the variance inflation of this statistic alone.
#' @return A list of these, to which assign_weights() adds the alpha `weight`.
#' @noRd
new_statistic <- function(variables, size, time, scale, ..., reduce = function(statistic) NULL, is_pooled = FALSE,
                          is_marginal = FALSE, inflation = 1) {
  list(
    variables = variables, size = size, time = time, scale = scale, ..., reduce = reduce, is_pooled = is_pooled,
    is_marginal = is_marginal, inflation = inflation, column_weights = 1, max_bias = 0
  )
}

# Names the `statistics` after their alpha `weights`, and drops those that are NULL.
assign_weights <- function(statistics, weights) {
  is_present <- !vapply(statistics, is.null, NA)
  Map(function(weight, statistic) c(statistic, weight = weight), as.list(weights[is_present]), statistics[is_present])
}

# Weights each variable's columns by their precision, so that slow variables do not mask fast ones. Autocorrelation
# times that are within noise of the pooled one count as equal.
reduce_statistic <- function(statistic, variable_times) {
  collect_garbage(statistic$sums)
  if (!statistic$is_pooled) {
    times <- pmin(time_noise_factor * pmax(1, variable_times[statistic$variables]), pool_times(variable_times))
    statistic$column_weights <- statistic$column_weights / sqrt(times)
  }
  c(statistic$reduce(statistic), statistic)
}

weight_columns <- function(statistic) statistic$sums * rep(statistic$column_weights, each = length(statistic$size))

reduce_to_maximum <- function(statistic) list(features = weight_columns(statistic))

reduce_to_norm <- function(statistic) list(gram = compute_gram(weight_columns(statistic)))

#' Replaces a statistic's sums by the least significant ones that the diagnostics allow
#'
#' The mean moves toward zero by the bias bound, and the variance about it grows by the inflation. An error well beyond
#' both stays significant. A column of one variable is affected by that variable's diagnostics alone.
#' @noRd
widen_statistic <- function(statistic, diagnostics) {
  # The empty name stands for the diagnostics that affect every variable.
  adjustment <- get_adjustment(diagnostics, if (length(statistic$variables) > 0) statistic$variables else "")
  is_by_variable <- !statistic$is_pooled
  inflation <- if (is_by_variable) adjustment$inflation else max(adjustment$inflation)
  bias <- if (is_by_variable && !statistic$is_marginal) adjustment$bias else max(adjustment$bias)
  statistic$max_bias <- bias * statistic$scale
  max_total <- statistic$max_bias * sum(statistic$size)
  fraction <- proportions(statistic$size)
  if (!is.null(statistic$sums)) {
    totals <- colSums(statistic$sums)
    residuals <- statistic$sums - outer(fraction, totals)
    # The residuals of a constant summand are rounding errors of one sign, which sign flips would find significant.
    is_varying <- colSums(residuals^2) > .Machine$double.eps * totals^2
    statistic$sums <- residuals * rep(is_varying * sqrt(inflation), each = length(fraction)) +
      outer(fraction, sign(totals) * pmax(0, abs(totals) - max_total))
    statistic$min_variance <- statistic$min_variance * inflation
    statistic$column_weights <- 1 / sqrt(inflation)
  } else if (!is.null(statistic$gram)) {
    statistic$gram <- widen_gram(statistic$gram, fraction, inflation, max_total)
  } else {
    statistic$replicates[1] <- max(0, sqrt(max(0, statistic$replicates[1])) - max_total)^2 / inflation
  }
  statistic
}

# The same change, for sums that are known only by their inner products. The diagonal holds noise, not bias.
widen_gram <- function(gram, fraction, inflation, max_total) {
  total <- sqrt(max(0, sum(gram) - sum(diag(gram))) / (1 - sum(fraction^2)))
  retained <- if (max_total > 0) max(0, 1 - max_total / total) else 1
  mixing <- diag(sqrt(inflation), length(fraction)) + (retained - sqrt(inflation)) * fraction
  multiply_matrices(multiply_matrices(mixing, gram), t(mixing))
}

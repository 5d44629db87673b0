# The covariance and autocorrelation of the draws. inst/validation/corrections.R measures what each correction is for.

#' @param draws What prepare_draws() returns.
#' @param known This function's result for draws that include these, whose `covariance` and `whitening` are reused.
#' @return A list with the overall `ess`. If the draws are testable, it also has:
#'   * `variable_ess`, named by variable, and the overall autocorrelation time `tau`;
#'   * `pooled`: the times of the `values`, `squares` and `radius` over all variables, and their `mean_lag`;
#'   * the flag `independent`, the `variance_inflation` (2 for mirrored draws), and the `blocks`;
#'   * if some variable is continuous, the `covariance`, the `whitening` preconditioner, and if those variables are
#'     autocorrelated, the `tail_holding` of measure_tail_holding().
#' @noRd
estimate_dependence <- function(draws, options, known = NULL) {
  if (!draws$is_testable) {
    ess <- if (!is_all_discrete(draws)) estimate_draws_ess(draws, options$threads) * compute_weight_efficiency(draws)
    return(list(ess = max(1, ess)))
  }
  dependence <- if (is_all_discrete(draws)) {
    list(tau = 1, pooled = c(values = 1, mean_lag = 1), independent = TRUE, variance_inflation = 1)
  } else {
    estimate_continuous_dependence(draws, options$threads, known)
  }
  if (has_discrete(draws)) dependence <- add_discrete_dependence(dependence, draws, options$threads)
  weighted_count <- nrow(draws$position) * compute_weight_efficiency(draws)
  dependence$ess <- max(1, weighted_count / dependence$tau)
  dependence$variable_ess <- weighted_count / pmax(dependence$variable_times, 1)
  dependence$blocks <- choose_blocks(draws, dependence, options$bootstrap$length)
  dependence
}

estimate_continuous_dependence <- function(draws, threads, known) {
  n <- nrow(draws$position)
  summary <- summarise_columns(draws$position)
  select_varying <- function(times) lapply(times, `[`, summary$sd > 0)
  times <- raw_times <- estimate_moment_times(draws$position, draws$chain_lengths, threads)
  raw_tau <- compute_dependence_length(select_varying(raw_times))
  covariance <- known$covariance %||% decompose_correlation(draws$position, threads, summary)
  # Strong correlation can mask autocorrelation, so it is also measured after whitening.
  whitening <- known$whitening %||% new_preconditioner(draws, "auto", threads, summary, covariance, n / raw_tau)
  whitened <- new_scaled_matrix(draws$position, whitening$centre, 1 / whitening$scale)
  if (!is.null(whitening$forward)) {
    whitened <- new_scaled_matrix(transform_rows(whitened, whitening$forward, threads = threads))
    times <- estimate_moment_times(whitened$values, draws$chain_lengths, threads)
  }
  squared_radius <- sum_row_squares(whitened)$sum
  pooled <- pool_whitened_times(select_varying(times), whitened, squared_radius, draws$chain_lengths)
  tau <- max(raw_tau, pooled[c("values", "squares", "radius")])
  mean_lag <- pooled[["mean_lag"]]
  pooled <- if (has_slow_component(mean_lag, tau)) pmax(pooled, mean_lag) else replace(pooled, "mean_lag", tau)
  variable_times <- pmax(raw_times$values, raw_times$squares, times$values, times$squares)
  independent <- draws$independent %||% is_uncorrelated(select_varying(times), pooled[["mean_lag"]], n)
  if (independent) pooled[] <- variable_times[] <- tau <- 1
  list(
    tau = tau, pooled = pooled, variable_times = stats::setNames(variable_times, draws$labels),
    independent = independent, variance_inflation = 1 + is_mirrored(draws$position, summary), covariance = covariance,
    whitening = whitening, tail_holding = if (!independent) measure_tail_holding(squared_radius)
  )
}

# How long a chain holds its outermost distinct points, as a `ratio` to its average point, and their total `mass`.
measure_tail_holding <- function(radius) {
  collect_garbage(radius)
  runs <- find_distinct_runs(list(position = radius, score = radius), length(radius))
  radius <- radius[runs$rows]
  rank <- length(radius) - ceiling(sqrt(length(radius))) + 1
  tail <- runs$weight[radius >= sort(radius, partial = rank)[rank]]
  c(ratio = mean(tail) / mean(runs$weight), mass = sum(tail) / sum(runs$weight))
}

# Raises the pooled times to those of the discrete variables. One that never changes may rightly be constant.
add_discrete_dependence <- function(dependence, draws, threads) {
  values <- get_discrete_values(draws)
  varying <- which(summarise_columns(values)$sd > 0)
  variable_times <- stats::setNames(rep(1, ncol(values)), draws$space$labels[get_discrete_columns(draws$space)])
  if (length(varying) > 0 && !isTRUE(draws$independent)) {
    times <- estimate_moment_times(select_columns(values, varying), draws$chain_lengths, threads)
    time <- pool_times(times$values)
    if (isFALSE(draws$independent) || !is_uncorrelated(times, time, nrow(values))) {
      dependence$pooled[c("values", "mean_lag")] <- pmax(dependence$pooled[c("values", "mean_lag")], time)
      dependence[c("tau", "independent")] <- list(max(dependence$tau, time), FALSE)
      variable_times[varying] <- times$values
    }
  }
  replace(dependence, "variable_times", list(c(dependence$variable_times, variable_times)))
}

# An estimate from one series, or of a mean lag, is noisy, so it counts only when over this multiple of the pooled time.
time_noise_factor <- 2

# A weak, slowly decaying component barely lowers the ESS, but blocks must still be longer than its lags.
has_slow_component <- function(mean_lag, tau) mean_lag > time_noise_factor * tau + 1

# For n independent draws, the pooled time stays below 1 + `time` / sqrt(n), and the mean lag-one autocorrelation below
# `lag_one` standard errors, in about 99% of samples.
independence_margin <- c(time = 10, lag_one = 2.5)

is_uncorrelated <- function(times, tau, n) {
  all(c(tau - 1, mean(times$lag_one) * sqrt(length(times$lag_one))) < independence_margin / sqrt(n))
}

# Draws concatenated with their reflection have a skewness of zero, to rounding error, and count each error in scale
# twice.
mirror_tolerance <- 1e-9

is_mirrored <- function(position, summary) {
  j <- which.max(summary$sd > 0)
  cubes <- map_chunks(nrow(position), 1, function(rows) {
    z <- (position[rows, j] - summary$mean[j]) / summary$sd[j]
    sum(z * z * z)
  })
  isTRUE(abs(sum(unlist(cubes))) / nrow(position) < mirror_tolerance)
}

# Pools the times of whitened draws, including those of directions that no single coordinate shows.
pool_whitened_times <- function(times, whitened, squared_radius, chain_lengths) {
  collect_garbage(squared_radius)
  extra <- estimate_moment_times(cbind(sqrt(squared_radius), project_slowest_direction(whitened)), chain_lengths)
  pooled <- c(values = pool_times(times$values), squares = pool_times(times$squares))
  if (extra$values[2] > time_noise_factor * max(pooled)) pooled <- pmax(pooled, c(extra$values[2], extra$squares[2]))
  mean_lag <- stats::weighted.mean(times$mean_lag, pmax(times$values, times$squares)^2)
  c(
    pooled, radius = max(pooled[["squares"]], extra$values[1]),
    mean_lag = max(mean_lag, extra$mean_lag[1] / time_noise_factor)
  )
}

# A direction is slow enough to matter if it shows in this many batch means of each half of the draws.
direction_batch_count <- 32

# Projects the draws on the first principal component of their batch means. Each half of the draws uses the other half's
# direction, since its own would overfit.
project_slowest_direction <- function(whitened) {
  n <- nrow(whitened$values)
  half <- min(direction_batch_count, n %/% 2)
  lengths <- cut_blocks(n, n / (2 * half))$lengths
  means <- (t(sum_segments(whitened$values, lengths) / lengths) - whitened$centre) * whitened$factor
  find_direction <- function(batches) La.svd(means[, batches, drop = FALSE], nu = 1, nv = 0)$u * whitened$factor
  directions <- cbind(find_direction(half + seq_len(half)), find_direction(seq_len(half)))
  projections <- whitened$values %*% directions
  first <- sum(lengths[seq_len(half)])
  offsets <- colSums(whitened$centre * directions)
  c(projections[seq_len(first), 1] - offsets[1], projections[(first + 1):n, 2] - offsets[2])
}

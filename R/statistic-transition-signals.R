# The changes over the transitions, in the form of new_control_signal(). The transitions are reversible, so under the
# target each change is symmetric about zero.

compute_transition_signals <- function(transitions, blocks) {
  block <- find_row_blocks(transitions$rows, blocks)
  weight <- transitions$weight / mean(transitions$weight)
  # Transitions remove the fraction `decorrelation`, 1 minus the autocorrelation, of an error that is proportional to
  # the response. Scores have least power for slowly mixing variables, so those get most of alpha.
  build_signal <- function(start, end) {
    end_sd <- compute_weighted_moments(end, weight)$sd
    variance <- (compute_weighted_moments(start, weight)$sd^2 + end_sd^2) / 2
    decorrelation <- colMeans(weight * (start - end)^2) / (2 * variance)
    decorrelation <- pmin(1, replace(decorrelation, !is.finite(decorrelation), 0))
    list(
      sums = sum_by_block(weight * (start - end), block, blocks), gain = decorrelation, scale = end_sd,
      priority = 1 / pmax(decorrelation, min_decorrelation)^2
    )
  }
  start <- transitions$start
  end <- transitions$end
  squares <- compute_soft_square(start)
  signals <- list(
    mean = build_signal(start, end), spread = build_signal(squares, compute_soft_square(end)),
    size = drop(sum_by_block(weight, block, blocks))
  )
  signals$mixed <- pmin(signals$mean$gain, signals$spread$gain) >= min_mixed_decorrelation
  signals$spread$gain <- signals$spread$gain * soft_square_elasticity * colMeans(weight * squares)
  slow <- which(signals$mean$gain < min_mixed_decorrelation)
  signals$mean$gain[slow] <- vapply(slow, function(j) estimate_shift_gain(start[, j], end[, j], weight), 0)
  signals
}

# A variable with less decorrelation than this has almost no power, whatever its alpha weight.
min_decorrelation <- 0.05

# With this much, transitions have half the power that independent draws from the target would give.
min_mixed_decorrelation <- 1 / 2

# The gain is estimated at a shift of this many standard deviations, with a kernel density of this bandwidth.
trial_shift <- 0.4
trial_bandwidth <- 0.2

# A variable may mix well in only part of its range, so its gain is estimated by reweighting the transitions to a
# shifted marginal, in the direction of smaller gain.
estimate_shift_gain <- function(start, end, weight) {
  values <- pmin(pmax(c(start, end), -6), 6)
  smooth <- stats::density(
    values, trial_bandwidth, weights = proportions(c(weight, weight)), from = -7, to = 7, n = 256
  )
  interpolate_density <- function(x) stats::approx(smooth$x, smooth$y, x)$y
  gains <- vapply(c(-1, 1) * trial_shift, function(shift) {
    ratio <- matrix(interpolate_density(values - shift) / interpolate_density(values), ncol = 2)
    mean(weight * (start - end) * (ratio[, 1] - ratio[, 2])) / 2 / shift
  }, 0)
  max(0, min(gains), na.rm = TRUE)
}

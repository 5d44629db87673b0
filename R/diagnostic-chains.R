# Diagnostics of the chains as the user gave them. Each screen_*() returns a `diagnostic` and, if that has failed, a
# logical vector of the rows to `keep`. The remaining rows can still reject.

# The draws themselves choose which rows are kept, and those may retain a part of the fault. Doubling their variance
# rejects at most 1% of correct chains: see inst/validation/diagnostics-level.R.
exclusion_inflation <- 2

screen_draw_count <- function(draws) {
  n <- nrow(draws$position)
  diagnostic <- new_diagnostic(
    "too_few_draws", n, min_test_ess, n >= min_test_ess,
    sprintf("Too few draws: there are %d, and the test needs at least %d.", n, min_test_ess),
    "Run the sampler for longer."
  )
  list(diagnostic = diagnostic, keep = if (n < min_test_ess) FALSE)
}

# Sign flips of fewer effective draws than this cannot reach p = 0.05.
min_flipped_ess <- 6

screen_weights <- function(draws) {
  ess <- nrow(draws$position) * compute_weight_efficiency(draws)
  if (ess < min_flipped_ess) {
    message <- sprintf("The ESS of the weights is %.0f; the test needs at least %d.", floor(ess), min_test_ess)
    list(diagnostic = new_diagnostic("low_ess", ess, min_test_ess, FALSE, message, weight_advice), keep = FALSE)
  }
}

weight_advice <- "A few draws hold nearly all of the weight. Make more draws, or use a proposal nearer the target."

# A correct sampler can reject half of the proposals of a chain shorter than this in a row, so those are joined.
min_stuck_length <- 100
max_stuck_fraction <- 0.5

screen_stuck_chains <- function(draws) {
  # A discrete variable may rightly keep one value in nearly every draw.
  is_discrete <- is_all_discrete(draws)
  is_joined <- is_discrete || max(draws$chain_lengths) < min_stuck_length
  lengths <- if (is_joined) sum(draws$chain_lengths) else draws$chain_lengths
  position <- if (is_discrete) get_discrete_values(draws) else draws$position
  fraction <- .Call(ffi_count_majority_rows, list(position = position, block_lengths = lengths)) / lengths
  fraction[lengths < min(min_stuck_length, max(lengths))] <- 0
  threshold <- if (is_discrete) 1 - 1 / lengths else max_stuck_fraction
  is_stuck <- fraction > threshold
  chain <- which.max(fraction)
  diagnostic <- new_diagnostic(
    "stuck_chain", fraction[chain], threshold, !any(is_stuck),
    sprintf(
      "%s is stuck: %.0f%% of its draws are the same point, above the limit of %.0f%%.",
      format_chain_name(chain, length(lengths)), 100 * fraction[chain], floor(100 * threshold)
    ),
    "Reduce the sampler's step size, or start it elsewhere.", inflation = exclusion_inflation
  )
  list(diagnostic = diagnostic, keep = if (any(is_stuck)) rep(!is_stuck, lengths))
}

# Increments are compared in the first variable, for at most so many chains and iterations. With `min_steps` in common,
# independent chains reach a correlation near 1 about once in ten million pairs; the limit falls to `max_correlation`
# over 300 steps.
seed_check <- c(chains = 64, iterations = 2000, min_steps = 25, max_correlation = 0.7, decay_steps = 1000)

# Chains that share a seed step in the same direction at the same time, even from different starts, and a reflected
# chain steps in the opposite one.
screen_shared_seeds <- function(draws) {
  lengths <- utils::head(draws$chain_lengths, seed_check[["chains"]])
  if (length(lengths) == 1 || is_all_discrete(draws)) {
    return(NULL)
  }
  rows <- outer(seq_len(min(lengths, seed_check[["iterations"]])), cumsum(lengths) - lengths, "+")
  steps <- sign(matrix(draws$position[c(rows[-1, ])] - draws$position[c(rows[-nrow(rows), ])], ncol = ncol(rows)))
  counts <- compute_gram(t(abs(steps)))
  correlation <- ifelse(upper.tri(counts) & counts >= seed_check[["min_steps"]], compute_gram(t(steps)) / counts, 0)
  threshold <- pmax(1 - counts / seed_check[["decay_steps"]], seed_check[["max_correlation"]])
  is_copy <- colSums(abs(correlation) > threshold) > 0
  worst <- which.max(abs(correlation) - threshold)
  diagnostic <- new_diagnostic(
    "shared_seed", abs(correlation[worst]), threshold[worst], !any(is_copy),
    sprintf(
      "The increments of chains %d and %d have correlation %.2f, beyond %.2f. Do they share a seed?",
      row(counts)[worst], col(counts)[worst], correlation[worst], threshold[worst]
    ),
    "Give each chain its own seed, or test one chain alone.", inflation = exclusion_inflation
  )
  is_kept <- !seq_along(draws$chain_lengths) %in% which(is_copy)
  list(diagnostic = diagnostic, keep = if (any(is_copy)) rep(is_kept, draws$chain_lengths))
}

# A first draw is an outlier if its squared distance from the centre exceeds this multiple of every later draw's. With
# `min_late_draws` for each chain, a normal chain does so by chance in under 1% of runs.
max_start_ratio <- 3
min_late_draws <- 20

# The distances of this many draws give their maximum closely enough.
max_warmup_rows <- 5000

# Distances are measured in the scores too, which show a start that lies across a narrow ridge.
screen_warmup <- function(draws) {
  lengths <- draws$chain_lengths
  if (is_all_discrete(draws) || sum(lengths %/% 2) < min_late_draws * length(lengths)) {
    return(NULL)
  }
  starts <- cumsum(lengths) - lengths + 1L
  is_late <- function(rows, chain = find_row_groups(rows, lengths)) rows >= (starts + ceiling(lengths / 2))[chain]
  is_thinned <- sum(lengths) > max_warmup_rows
  rows <- c(if (is_thinned) starts, select_spaced_rows(sum(lengths), max_warmup_rows))
  points <- if (is_thinned) subset_points(draws, rows) else draws
  compute_distances <- function(x) sum_row_squares(standardise_columns(x))
  distances <- c(compute_distances(points$position), compute_distances(points$score))
  first <- if (is_thinned) seq_along(starts) else starts
  late <- which(is_late(rows))
  ratio <- do.call(pmax, c(lapply(distances, function(x) x[first] / max(x[late])), na.rm = TRUE))
  chain <- c(which.max(ratio), 1)[1]
  has_warmup <- isTRUE(ratio[chain] > max_start_ratio)
  diagnostic <- new_diagnostic(
    "warmup", sqrt(ratio[chain]), sqrt(max_start_ratio), !has_warmup,
    sprintf(
      "%s still holds its warm-up: it starts %s times as far out as any draw in the later half, above %.1f.",
      format_chain_name(chain, length(lengths)), format(signif(sqrt(ratio[chain]), 2)), sqrt(max_start_ratio)
    ),
    add_order_advice("Drop the burn-in, which stein_burnin() finds, and test again.", draws),
    inflation = exclusion_inflation
  )
  list(diagnostic = diagnostic, keep = if (has_warmup) is_late(seq_len(sum(lengths))))
}

# Divergences involve a variable if their mean is at least this many of its standard deviations out, and significantly
# so at this level. On the centred eight schools, they are about 1.5 below the mean of log tau.
divergence_shift <- c(min_size = 0.5, alpha = 0.01)

diagnose_divergences <- function(draws) {
  if (is.null(draws$divergent)) {
    return(NULL)
  }
  rows <- which(draws$divergent > 0)
  fraction <- length(rows) / length(draws$divergent)
  shift <- if (length(rows) > 0 && !is_all_discrete(draws)) {
    colMeans(transform_rows(standardise_columns(draws$position), rows = rows))
  }
  noise <- stats::qnorm(divergence_shift[["alpha"]] / max(1, 2 * length(shift))) / -sqrt(length(rows))
  j <- which.max(ifelse(abs(as.double(shift)) > max(noise, divergence_shift[["min_size"]]), abs(shift), NA))
  new_diagnostic(
    "divergences", fraction, max_divergent_fraction, fraction <= max_divergent_fraction,
    paste0(
      format_percent(fraction), " of the transitions diverged, above ", format_percent(max_divergent_fraction),
      sprintf(", mostly where %s is %s", draws$labels[j], c("low", "high")[1 + (shift[j] > 0)]),
      ". The sampler may not have reached all of the target."
    ),
    "Reparameterise, for instance by writing a hierarchy in its non-centred form, or raise adapt_delta.",
    variable = c(draws$labels[j], NA_character_)[1]
  )
}

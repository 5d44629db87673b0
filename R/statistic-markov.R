# The statistic of Chwialkowski and others (2016), with its replicates under Markov signs.

# Flips remove a fraction of about flip * tau from the bootstrap's mean. That must stay below this multiple of the
# statistic's coefficient of variation, which falls with the square root of the dimension: see inst/validation/paper.R.
max_flip_bias <- 0.2

choose_flip_probability <- function(dependence, d) {
  mean_lag <- dependence$pooled[["mean_lag"]]
  if (dependence$independent) 0.5 else min(0.5, max_flip_bias / (sqrt(d + 1) * (mean_lag - 1 / mean_lag)))
}

compute_markov_statistic <- function(draws, dependence, options) {
  flip <- options$bootstrap$flip %||% choose_flip_probability(dependence, ncol(draws$position))
  # The exact form gives each repeat its own sign, so it cannot take other weights.
  is_exact <- options$method == "exact" && is.null(draws$log_weight)
  length <- max(1, nrow(draws$position) / user_block_count_limits[2])
  blocks <- if (is_exact) list(lengths = draws$chain_lengths) else cut_blocks(draws$chain_lengths, length)
  preconditioner <- resolve_test_preconditioner(draws, dependence, options)
  points <- merge_points(draws, preconditioner, options$threads, blocks$lengths)
  kernel <- resolve_bandwidth(options$kernel %||% kernel_imq(), points$position)
  replicates <- if (is_exact) {
    compute_markov_sums(points, kernel, flip, options)
  } else {
    # Short blocks share a sign, which changes as often as the draws' own would from one block to the next.
    flips <- ifelse(blocks$follows, (1 - (1 - 2 * flip)^blocks$lengths) / 2, 0.5)
    grams <- compute_kernel_grams(points, list(kernel), options)
    .Call(ffi_bootstrap_statistics, grams, list(), flips, options$replicates, new_seed())
  }
  scale <- compute_kernel_scale(kernel, estimate_score_scale(points))
  statistic <- new_statistic(draws$labels, blocks$lengths, 1, scale, replicates = replicates, is_pooled = TRUE)
  list(
    records = list(kernel = statistic), blocks = blocks,
    diagnostics = if (!options$is_classical) diagnose_score_outliers(draws, points),
    fields = list(method = paste("Kernel Stein test with Markov signs:", format(kernel)), parameter = c(flip = flip))
  )
}

# Replicates go in groups, whose flips take at most 72 MB and whose sums fit in the cache.
markov_group_limits <- c(flips = 8e6, replicates = 2000)

# The observed sum of h, then each replicate's.
compute_markov_sums <- function(points, kernel, flip, options) {
  flips <- min(nrow(points$position), 2 * flip * sum(points$weight))
  groups <- ceiling(options$replicates / max(1, min(markov_group_limits / c(flips, 1))))
  sizes <- diff(round(seq(0, options$replicates, length.out = groups + 1)))
  report_progress <- new_progress_callback("Bootstrapping")
  sums <- lapply(seq_len(groups), function(group) {
    collect_garbage(points$position)
    report_group <- function(fraction) report_progress((group - 1 + fraction) / groups)
    .Call(ffi_run_markov_bootstrap, points, list(kernel), flip, sizes[group], new_seed(), options$threads, report_group)
  })
  check_no_overflow(c(sums[[1]][1], unlist(lapply(sums, `[`, -1))))
}

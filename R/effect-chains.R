# A reference sample of the target, from chains that start at the draws. They run in rounds, which are short while the
# chains are transient and then double in length. Their kernel is fitted again after each round until one has converged,
# and the rounds from that one on are the sample.

# Standard errors come from the differences between chains, so the default gives them 63 degrees of freedom. Where each
# evaluation of the batch starts a subprocess, more chains need fewer of those.
reference_chain_counts <- c(min = 16, default = 64, subprocess = 256)

# Iterations in the first round, in the shortest that can converge, and in the one that usually does.
round_lengths <- c(first = 8, min = 16, typical = 32)

# These chains shrink their steps where they must, so they need less jitter than the test's. That raises their effective
# sample size by 40% on hierarchical models.
reference_jitter <- 0.3

# A round records at most this many iterations, and about this many values.
max_round_records <- c(iterations = 512, values = 2^21)

#' Runs chains until they converge and suffice, or the budget ends
#' @param budget Number of evaluations.
#' @param mode_weights `NULL`, or what estimate_mode_weights() returns.
#' @param summarise Function from a sample, and its own `previous` value or `NULL`, to a list with the flag
#'   `is_sufficient`: may the chains stop?
#' @return A list of the `evaluations`; the flags `has_modes` and `converged`; and the `required_budget` that should
#'   suffice to converge. If any chains ran, it has the fields of stack_records() and diagnose_reference(), the
#'   `summary`, and any `failure`.
#' @noRd
run_reference_chains <- function(draws, budget, threads, mode_weights = NULL,
                                 summarise = function(sample, previous) list(is_sufficient = TRUE)) {
  lattice <- if (has_discrete(draws)) new_lattice(draws)
  cost <- count_sweep_evaluations(lattice) + count_min_evaluations(draws)
  # Adaptation and longer trajectories about double the cost of the first rounds.
  typical_cost <- 2 * sum(round_lengths) * cost
  counts <- reference_chain_counts
  if (budget < counts[["min"]] * round_lengths[["typical"]] * cost) {
    return(list(
      evaluations = 0, converged = FALSE, required_budget = counts[["default"]] * typical_cost,
      has_modes = any(mode_weights$mode > 1)
    ))
  }
  max_count <- counts[[if (isTRUE(draws$target[["is_subprocess"]])) "subprocess" else "default"]]
  max_count <- min(max_count, max_round_records[["values"]] %/% (round_lengths[["typical"]] * draws$space$dim))
  count <- max(counts[["min"]], min(max_count, budget %/% typical_cost))
  run_audited(draws$target, function(target) {
    chains <- new_chain_batch(replace(draws, "target", list(target)), select_weighted_rows(draws, count))
    chains <- replace_fields(chains, list(
      lattice = lattice, used = 1, jitter = reference_jitter, step_factor = initial_step_factor, path_factor = 1
    ))
    run_rounds(add_mode_jumps(chains, mode_weights), draws, budget %/% count, threads, summarise)
  })
}

# Systematic resampling.
select_weighted_rows <- function(draws, count) {
  findInterval((seq_len(count) - 0.5) / count, cumsum(normalise_weights(draws))) + 1L
}

# A transient sample is as wide as the chains' drift, and would ask for trajectories that use up the budget. So their
# cost grows by at most this factor a round.
transient_cost_growth <- 1.5

# `budget` is for each chain, and `chains$used` counts toward it.
run_rounds <- function(chains, draws, budget, threads, summarise) {
  report_progress <- new_progress_callback("Running chains from the draws")
  d <- max(1, ncol(draws$position))
  max_rows <- max(compute_max_rows(d), values_per_collection %/% d)
  sample <- c(select_spaced_points(draws, max_rows), list(converged = FALSE, is_transient = FALSE))
  index <- 0
  was_transient <- FALSE
  repeat {
    index <- if (sample$is_transient) 1 else index + 1
    was_transient <- sample$is_transient | was_transient & index <= length(round_lengths)
    if (!sample$converged) {
      records <- list()
      max_cost <- (budget - chains$used) / (2 * round_lengths[["typical"]])
      if (sample$is_transient) max_cost <- min(max_cost, transient_cost_growth * chains$cost)
      chains <- adapt_reference_chains(restart_outliers(chains, sample, was_transient), sample, max_cost, threads)
    }
    # The next round's records need the memory.
    sample[c("position", "fixed", "score")] <- NULL
    collect_garbage(draws$position)
    plan <- plan_round(chains, index, budget, sample$converged)
    round <- record_round(chains, plan$length, threads)
    chains <- round$chains
    records <- c(records, round$records)
    previous <- sample$summary
    sample <- stack_records(records, draws$space)
    sample <- c(sample, diagnose_reference(sample), list(has_modes = !is.null(chains$mode_jump)))
    if (plan$is_last || sample$converged) sample$summary <- summarise(sample, previous)
    report_progress(chains$used / budget)
    if (plan$is_last || isTRUE(sample$summary$is_sufficient)) break
  }
  count <- nrow(chains$position)
  c(sample, list(
    evaluations = count * chains$used, required_budget = count * budget * sample$budget_factor,
    failure = chains[["failure"]]
  ))
}

# The `length` of round `index`, and whether it `is_last`. After the first three, a round costs as much as all those
# before it. The last takes the rest of the budget, as a short round would be of no use after adapting again.
plan_round <- function(chains, index, budget, converged) {
  cost <- count_iteration_evaluations(chains)
  length <- if (index <= length(round_lengths) && !converged) round_lengths[[index]] else ceiling(chains$used / cost)
  available <- (budget - chains$used) %/% cost
  is_last <- available < length * if (converged) 1.5 else 2.5
  list(length = if (is_last) available else length, is_last = is_last)
}

# An iteration has one sweep and one jump between modes. A random walk also takes this many steps along each flow,
# which trajectories in non-centred coordinates follow by themselves.
steps_per_flow <- 4

count_flow_steps <- function(chains) if (chains$kind == "rw") steps_per_flow * length(chains$flows) else 0

# A jump between modes is followed by a new log density and score.
count_iteration_evaluations <- function(chains) {
  sum(count_sweep_evaluations(chains$lattice), 3 * !is.null(chains$mode_jump), count_flow_steps(chains), chains$cost)
}

# The continuous variables move last, which leaves the scores up to date.
run_iteration <- function(chains, threads) {
  if (!is.null(chains$lattice)) chains <- move_chains(chains, build_sweep_stage(chains$lattice), threads)
  if (!is.null(chains$mode_jump)) chains <- move_chains(chains, chains$mode_jump, threads)
  chains <- move_along_flows(chains, count_flow_steps(chains), threads)
  if (ncol(chains$position) > 0) chains <- move_continuous(chains, chains$cost, threads)
  replace(chains, "used", chains$used + count_iteration_evaluations(chains))
}

record_round <- function(chains, length, threads) {
  max_records <- max_round_records[["values"]] / (length(chains$position) + length(chains$fixed))
  thin <- ceiling(length / max(min(max_round_records[["iterations"]], max_records), round_lengths[["typical"]]))
  records <- vector("list", length %/% thin)
  for (index in seq_along(records)) {
    for (iteration in seq_len(thin)) chains <- run_iteration(chains, threads)
    records[[index]] <- chains[c("position", "fixed", "score", "acceptance")]
  }
  list(chains = chains, records = records)
}

# The records in the form of scored draws, with each row's `chain`, and the `acceptance` rate of the move to it.
stack_records <- function(records, space) {
  count <- nrow(records[[1]]$position)
  rows <- order(rep(seq_len(count), length(records)))
  stack_rows <- function(name) stack_field(records, name)[rows, , drop = FALSE]
  list(
    position = stack_rows("position"), fixed = stack_rows("fixed"), score = stack_rows("score"), space = space,
    acceptance = unlist(lapply(records, `[[`, "acceptance"))[rows], chain_lengths = rep(length(records), count),
    chain = rep(seq_len(count), each = length(records))
  )
}

# The step size is tuned by up to this many iterations of at most this cost, until its log changes by less than this.
step_size_tuning <- c(iterations = 8, cost = 8, tolerance = 0.2)

# Tails are usually steeper than the bulk, so the tuned step size is multiplied by the first factor. It shrinks by the
# second whenever the chains stick in a tail, as a higher adapt_delta makes Stan's do.
initial_step_factor <- 0.7
sticky_step_factor <- 0.6

# On a curved target, a path across it is longer than its width. While a continuous variable mixes slowly, the path
# doubles up to this factor.
max_path_factor <- 4

# Fits the kernel to `sample`, and sets the `cost` of its continuous move, which is at most `max_cost`.
adapt_reference_chains <- function(chains, sample, max_cost, threads) {
  if (ncol(chains$position) == 0) {
    return(chains)
  }
  points <- select_spaced_points(sample, compute_max_rows(ncol(chains$position)))
  chains <- if (is.null(sample$score)) rescale_metric(chains, sample) else
    fit_chain_kernel(chains, points, nrow(sample$position) / 4)
  cost <- max(2, floor(min(step_size_tuning[["cost"]], max_cost)))
  for (iteration in seq_len(step_size_tuning[["iterations"]])) {
    previous <- chains$scale
    chains <- adapt_step_size(move_continuous(chains, cost, threads))
    chains$used <- chains$used + cost
    if (abs(log(chains$scale / previous)) < step_size_tuning[["tolerance"]]) break
  }
  if (!is.null(sample$sticky)) chains$step_factor <- chains$step_factor * sticky_step_factor
  chains$scale <- chains$scale * chains$step_factor
  if (isTRUE(sample$has_short_paths)) chains$path_factor <- min(2 * chains$path_factor, max_path_factor)
  distance <- chains$path_factor * estimate_max_width(chains, sample) / chains$scale
  # A random walk's autocorrelation time is about 4 distance^2 over its acceptance rate.
  cost <- if (chains$kind == "rw") 8 * distance^2 else 1 + max(count_quarter_period_steps(1 / distance), 2)
  replace(chains, "cost", max(2, ceiling(min(cost, max_cost))))
}

# Without scores, the metric keeps its correlations and takes the sample's standard deviations.
rescale_metric <- function(chains, sample) {
  sd <- compute_positive_sd(decentre_points(chains$flows, sample)$position, chains$sd)
  replace_fields(chains, list(cholesky = chains$cholesky * (sd / chains$sd), sd = sd))
}

# The sample's sd in its widest direction, in the metric's units.
estimate_max_width <- function(chains, sample) {
  position <- decentre_points(chains$flows, sample["position"])$position
  whitened <- t(solve_cholesky(chains$cholesky, t(position) - colMeans(position)))
  slowest <- if (nrow(whitened) >= 4) project_slowest_direction(new_scaled_matrix(whitened))
  max(1, summarise_columns(cbind(whitened, slowest))$sd, na.rm = TRUE)
}

# Log densities below the lower quartile by this many interquartile ranges are outliers (Vrugt et al. 2009 use 2).
outlier_iqr_multiple <- 4

# An approximation can have draws far out, where the target is too steep for any step. A chain that has stayed at one
# is restarted from another. One that is stuck in a neck has a high density, and remains as evidence, unless a recent
# round `was_transient`: the other chains have then left it behind.
restart_outliers <- function(chains, sample, was_transient) {
  if (is.null(sample$acceptance)) {
    return(chains)
  }
  quartiles <- stats::quantile(chains$log_density, c(0.25, 0.75), names = FALSE, na.rm = TRUE)
  is_typical <- chains$log_density >= quartiles[1] - outlier_iqr_multiple * max(1, diff(quartiles))
  has_moved <- c(rowsum(sample$acceptance, sample$chain)) > 0
  is_kept <- has_moved | is_typical %in% TRUE & !(was_transient && any(has_moved))
  rows <- replace(seq_along(is_kept), !is_kept, rep_len(which(is_kept), sum(!is_kept)))
  fields <- c("position", "fixed", "score", "log_density")
  replace(chains, fields, lapply(chains[fields], function(values) values[rows, , drop = FALSE]))
}

# A mode matters if its mass, times one plus its squared distance in standard deviations, is at least this: it then
# changes a variance by 1%.
min_mode_influence <- 0.01

# A mode that matters starts at least this many chains, which show it if the jumps fail.
min_mode_chains <- 4

# Adds an independence proposal from the Laplace approximations of the modes that matter, if there are several.
add_mode_jumps <- function(chains, mode_weights) {
  if (is.null(mode_weights)) {
    return(chains)
  }
  approximations <- mode_weights$approximations
  main <- approximations[[which.max(mode_weights$draws_share)]]
  distance <- apply(abs(standardise_by_mode(main, stack_field(approximations, "centre"), 1L)), 1, max)
  # Visiting only one labelling is not an error.
  is_relabelling <- mode_weights$draws_share == 0 & !is.na(mode_weights$relabels)
  share <- pmax(mode_weights$target_share, mode_weights$draws_share)
  # Steps reach the peak of a visited mode, unless it is so narrow that the draws missed most of it.
  is_reached_peak <- duplicated(mode_weights$mode) & mode_weights$draws_share > mode_weights$target_share / 4
  kept <- which(share * (1 + distance^2) >= min_mode_influence & !is_relabelling & !is_reached_peak)
  if (length(kept) < 2) {
    return(chains)
  }
  count <- nrow(chains$position)
  seeded <- rep(kept[mode_weights$draws_share[kept] * count < min_mode_chains], min_mode_chains)
  rows <- select_spaced_rows(count, min(length(seeded), count / 2))
  chains$position[rows, ] <- stack_field(approximations[seeded[seq_along(rows)]], "centre")
  components <- Map(function(mode, weight) {
    new_elliptical_component(weight, Inf, mode$centre, t(chol(compute_gram(mode$axes))))
  }, approximations[kept], proportions(sqrt(share[kept])))
  jump <- list(transition = list(kind = "independence", components = components), iterations = 1)
  replace(chains, c("score", "mode_jump"), list(NULL, jump))
}

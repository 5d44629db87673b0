# Short chains from the draws, by transitions that leave the target invariant. If the draws follow the target, no mean
# changes; otherwise the change shows part of each marginal error, for any target. See src/mcmc/points.h.

# Single-point evaluations of the log density or the score that an `effort` of 1 allows.
base_evaluation_budget <- 150000

# The size of the draws shows how many calls of a slow function its user can afford. It gets this many for each value,
# an eighth of what their numerical scores take; or the fewest that give a few hundred chains a step in each stage.
slow_target_budget <- c(per_value = 1 / 4, min = 4000)

get_evaluation_budget <- function(draws, effort) {
  value_count <- length(draws$position) + length(draws$fixed)
  affordable <- if (is_slow_target(draws$target)) max(slow_target_budget * c(value_count, 1))
  effort * min(base_evaluation_budget, affordable)
}

# A test has most power with many short chains. The base budget allows this many 15 evaluations in each stage.
test_chain_count <- 990
transition_stage_count <- 10

# A chain takes the memory of about ten draws, so with thousands of variables only this fraction of the draws start one.
max_chain_fraction <- 1 / 8

# A trajectory should last a quarter period of the widest direction. With this many leapfrog steps or more, its final
# log density is at most a fifth of its cost.
min_leapfrogs <- 4

can_run_transitions <- function(draws, effort) !is.null(draws$target) && has_log_density(draws$target) && effort > 0

# A transition would move a variable off its point mass.
can_move_points <- function(draws, effort) can_run_transitions(draws, effort) && is.null(draws$space$point_masses)

#' Initialises chains at a subset of the draws
#' @param used Number of evaluations that jumps have used.
#' @return `NULL` if the budget allows too few chains. Else a list of the draws' `rows` and `weight`; the standardised
#'   variables at the `start` and `end` of the stages so far; the number of `evaluations`; the message of the target's
#'   first `failure`, if any; and the state for later stages.
#' @noRd
start_transitions <- function(draws, ess, marginals, effort, used = 0) {
  n <- nrow(draws$position)
  budget <- get_evaluation_budget(draws, effort) - used
  # Each chain's first evaluation is of its start, and the rest are divided equally among the stages.
  min_cost <- 1 + transition_stage_count * count_min_evaluations(draws)
  max_count <- max(values_per_collection / ncol(draws$position), n * max_chain_fraction)
  chain_count <- floor(min(n, test_chain_count * max(1, sqrt(effort)), budget / min_cost, max_count))
  if (chain_count < min_test_ess || !can_move_points(draws, effort)) {
    return(NULL)
  }
  rows <- select_spaced_rows(n, chain_count)
  list(
    rows = rows, weight = get_row_weights(draws)[rows], evaluations = used + chain_count, marginals = marginals,
    start = standardise_marginals(marginals, draws$position[rows, , drop = FALSE]), stage = 0,
    halves = lapply(split(rows, rows > n / 2), start_half, draws, ess),
    stage_budget = floor((budget / chain_count - 1) / transition_stage_count)
  )
}

# A kernel fitted to the draws that it updates would break invariance, so each half uses the other's.
start_half <- function(rows, draws, ess) {
  n <- nrow(draws$position)
  other_rows <- select_spaced_rows(n %/% 2, compute_max_rows(ncol(draws$position))) +
    if (rows[1] > n / 2) 0L else n - n %/% 2L
  fit_chain_kernel(new_chain_batch(draws, rows), subset_points(draws, other_rows), ess / 2)
}

# Runs the stages up to `last_stage`.
advance_transitions <- function(transitions, threads, last_stage = transition_stage_count) {
  if (is.null(transitions)) {
    return(NULL)
  }
  report_progress <- new_progress_callback("Moving draws")
  while (transitions$stage < last_stage) {
    transitions$halves <- lapply(transitions$halves, run_test_stage, transitions$stage_budget, threads)
    transitions$evaluations <- transitions$evaluations + length(transitions$rows) * transitions$stage_budget
    transitions$stage <- transitions$stage + 1
    report_progress(transitions$stage / transition_stage_count)
  }
  halves <- transitions$halves
  replace_fields(transitions, list(
    end = standardise_marginals(transitions$marginals, stack_field(halves, "position")),
    failure = halves[[1]][["failure"]] %||% halves[[2]][["failure"]]
  ))
}

run_test_stage <- function(chains, budget, threads) {
  if (chains$kind == "rw") {
    # A flow step does the work of about d^2 steps of a random walk.
    flow_steps <- if (length(chains$flows) > 0) budget %/% 2 else 0
    chains <- move_along_flows(chains, flow_steps, threads)
    return(adapt_step_size(move_continuous(chains, budget - flow_steps, threads)))
  }
  iterations <- max(1, round(budget / (max(count_quarter_period_steps(chains$scale), min_leapfrogs) + 1)))
  adapt_step_size(move_continuous(chains, budget %/% iterations, threads, iterations))
}

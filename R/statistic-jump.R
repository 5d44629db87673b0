# Jumps between the values of a discrete variable or between modes. Their probability fluxes must balance, as
# explained in src/jump/flux.h.

get_points_with_fixed <- function(draws, rows) {
  list(position = select_rows(draws$position, rows), fixed = select_rows(draws$fixed, rows))
}

# Scores in unconstrained coordinates, not validated.
compute_unconstrained_scores <- function(target, points, threads) {
  x <- constrain_points(target$space, points$position, points$fixed)
  score <- retry_with_guarded_target(target, function(target) {
    evaluate_distinct_rows(target, x, threads, function(row) "a point away from the draws")
  })$score
  score[, get_fixed_columns(target$space)] <- 0
  unconstrain_score(target$space, x, score)
}

# The draws that jump: at most `max_count`, evenly spaced, each with its `block` and `weight`.
select_jump_draws <- function(draws, blocks, max_count) {
  rows <- select_spaced_rows(nrow(draws$position), floor(max_count))
  block <- find_row_blocks(rows, blocks)
  weight <- get_row_weights(draws)[rows]
  list(rows = rows, block = block, weight = weight, size = drop(sum_by_block(weight, block, blocks)))
}

#' Sums the probability fluxes of features by block
#' @param jump_draws What select_jump_draws() returns.
#' @param entries A list, for each change in a feature, of the `draw` that jumps, the jump's `log_ratio`, the `feature`
#'   and its `change`; and optionally its `multiplicity`, as in src/jump/flux.h.
#' @param count Whole number of features.
#' @param fraction Number: the probability that each possible jump was tried.
#' @return A list of the blocks' `sums` and `size`, and each feature's total `min_variance` and `energy`: see
#'   src/jump/flux.h.
#' @noRd
sum_fluxes <- function(jump_draws, entries, count, ess, fraction = 1) {
  fluxes <- sum_block_fluxes(entries, jump_draws$block, jump_draws$weight, length(jump_draws$size), count)
  total_block_fluxes(fluxes, jump_draws, ess, fraction)
}

# `block` and `weight` are by draw.
sum_block_fluxes <- function(entries, block, weight, block_count, count) {
  entries <- c(entries, list(block = block[entries$draw], weight = weight[entries$draw]))
  .Call(ffi_sum_fluxes, entries, block_count, count)
}

total_block_fluxes <- function(fluxes, jump_draws, ess, fraction) {
  # A visit to a rare state would last about one autocorrelation time.
  time <- max(1, fraction * length(jump_draws$rows) / ess)
  list(
    sums = fluxes$sums, min_variance = colSums(fluxes$min_variance) * time, energy = colSums(fluxes$energy),
    size = fraction * jump_draws$size
  )
}

# The entries of jumps between two states of a categorical variable.
build_state_entries <- function(draw, log_ratio, from, to) {
  list(
    draw = c(draw, draw), log_ratio = c(log_ratio, log_ratio), feature = as.integer(c(from, to)),
    change = rep(c(-1, 1), each = length(draw))
  )
}

# Each feature's mean flux per draw, with a standard error that allows for unvisited states.
estimate_mean_flux <- function(fluxes, blocks, time) {
  estimate <- estimate_block_mean(fluxes$sums, blocks, time, fluxes$size)
  estimate$se <- pmax(estimate$se, sqrt(fluxes$min_variance) / sum(fluxes$size))
  estimate
}

# A feature with a smaller total flux could never reject, and so gets no alpha weight.
min_flux <- 1

has_flux <- function(fluxes) pmax(fluxes$energy, colSums(abs(fluxes$sums))) >= min_flux / 2

# The first three have the same total weight as `score_weights`. Pairs have less than single variables, and pairs
# together have that of "correlations". Errors in a peak are rare.
jump_weights <- c(
  "one discrete variable" = 0.45, "discrete variables together" = 0.3, "discrete couplings" = 0.25,
  "discrete pairs" = 0.2, "discrete pairs together" = 0.08, "modes" = 0.4, "peak" = 0.1
)

# The fluxes between modes have their own autocorrelation time, and no one variable's diagnostics affect them.
build_jump_statistics <- function(jumps, draws, dependence) {
  labels <- jumps$lattice$label
  variables <- list(
    variables = labels[jumps$features$variable], groups = labels, log_density = labels,
    pairs = unique(c(jumps$fluxes$pairs$variables)), common_pairs = labels, modes = NULL, peak = draws$labels
  )
  assign_weights(Map(function(part, variables) {
    fluxes <- jumps$fluxes[[part]]
    if (!is.null(fluxes)) {
      energy <- fluxes$energy / sum(fluxes$size)
      # Raising a feature by one standard deviation lowers its flux by its Dirichlet form over that deviation.
      fluxes$gain <- if (!is.null(fluxes$sd)) energy / fluxes$sd
      new_standardised_statistic(
        fluxes, has_flux(fluxes), variables, fluxes$size, fluxes$time %||% dependence$pooled[["values"]], sqrt(energy),
        is_pooled = part != "variables", inflation = fluxes$inflation %||% 1
      )
    }
  }, names(variables), variables), jump_weights)
}

# The minimum fraction of the budget that jumps leave for transitions, if any variable is continuous.
transition_budget_fraction <- 0.5

#' Runs jumps between modes, and of the discrete variables
#' @return `NULL` if none is possible. Else a list of the `fluxes` that build_jump_statistics() tests, the number of
#'   `evaluations`, and the fields that run_mode_jumps() and run_discrete_jumps() add.
#' @noRd
run_jumps <- function(draws, dependence, options) {
  if (!can_run_transitions(draws, options$effort)) {
    return(NULL)
  }
  budget <- get_evaluation_budget(draws, options$effort)
  if (!is_all_discrete(draws)) budget <- budget * (1 - transition_budget_fraction)
  modes <- if (is.null(explain_unsearchable(draws))) {
    search <- search_modes(draws, options$effort, options$threads, dependence$whitening)
    run_mode_jumps(draws, search, dependence, if (has_discrete(draws)) budget / 2 else budget)
  }
  discrete <- if (has_discrete(draws)) {
    run_discrete_jumps(draws, dependence, budget - sum(modes$evaluations), options$threads)
  }
  jumps <- c(discrete, modes[!names(modes) %in% names(discrete)])
  if (length(jumps) > 0) {
    replace(jumps, c("fluxes", "evaluations", "failure"), list(
      c(discrete$fluxes, modes$fluxes), sum(discrete$evaluations, modes$evaluations),
      discrete[["failure"]] %||% modes[["failure"]]
    ))
  }
}

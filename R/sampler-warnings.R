# The warnings after sampling.

warn_of_sampling_problems <- function(chains, sampler) {
  warn_of_undefined(sum(get_chain_totals(chains, "nan_count")), sampler)
  warn_if_stuck(chains, sampler)
  warn_of_divergences(chains)
  warn_of_few_round_trips(chains)
  draws <- select_check_draws(chains)
  warn_of_constant_variables(draws, all(get_chain_totals(chains, "accepted") > 0), sampler$target)
  warn_of_rounding(do.call(rbind, draws), sampler$target)
}

get_chain_totals <- function(chains, field) vapply(chains, `[[`, 0, field)

warn_of_undefined <- function(undefined, sampler) {
  # In a BUGS model NaN stands for invalid parameters, where the density is zero.
  if (undefined > 0 && !is_bugs_target(sampler$target)) {
    warn(
      "The log density{if (get_transition_type(sampler$proposal$kind)$needs_score) ' or its score' else ''} was NaN
       (or +Inf) at {format_quantity(undefined, 'proposal')}, which {cli::qty(undefined)}{?was/were} rejected.",
      "If a variable has bounds, declare them with {.arg lower} and {.arg upper}; otherwise return -Inf there.",
      class = "steinmc_warning_nan"
    )
  }
}

# A shorter run may reject every proposal by chance: a tuned random walk does so for 40 steps about once in 40,000
# tries. The threshold is lower for a scale that the user fixed.
min_stuck_iterations <- c(tuned = 40, fixed = 10)

warn_if_stuck <- function(chains, sampler) {
  iterations <- get_chain_totals(chains, "iterations") - get_chain_totals(chains, "warmup")
  min_iterations <- min_stuck_iterations[[if (is_tuned(sampler$proposal)) "tuned" else "fixed"]]
  stuck <- which(get_chain_totals(chains, "accepted") == 0 & iterations >= min_iterations)
  if (length(stuck) > 0 && get_unconstrained_dim(sampler$target) > 0) {
    warn(
      "No proposal was accepted in {cli::qty(length(stuck))}chain{?s} {stuck}, so every draw there is the same.",
      if (is_tuned(sampler$proposal)) {
        "Check that the log density is continuous near the start, and any score with {.fn check_target}."
      } else {
        "The proposal's {.arg scale} or {.arg distribution} does not fit the target. Leave it NULL to have it tuned."
      },
      class = "steinmc_warning_stuck"
    )
  }
}

# The divergent transitions since warm-up, and all transitions. NULL for a sampler that cannot diverge.
sum_divergences <- function(chains) {
  if (all(vapply(chains, function(chain) !is.null(chain[["divergent"]]), NA))) {
    c(sum(get_chain_totals(chains, "divergent")),
      sum(get_chain_totals(chains, "iterations") - get_chain_totals(chains, "warmup")))
  }
}

has_many_divergences <- function(counts) isTRUE(counts[1] > 1 + max_divergent_fraction * counts[2])

warn_of_divergences <- function(chains) {
  counts <- sum_divergences(chains)
  if (has_many_divergences(counts)) {
    warn(
      "{format_count(counts[1])} of {format_count(counts[2])} transitions diverged, so part of the target may be
       missed.",
      "Shorten the steps, as with {.code proposal = proposal_nuts(acceptance = 0.99)}, or reparameterise.",
      class = "steinmc_warning_divergent"
    )
  }
}

# Tuning shrinks the steps of a variable that cannot move until they round to nothing, and those are then accepted.
warn_of_constant_variables <- function(draws, accepting, target) {
  moved <- Reduce(`|`, lapply(draws, function(chain) colSums(chain != rep(chain[1, ], each = nrow(chain))) > 0))
  # A discrete variable may be all but certain.
  moved[get_discrete_columns(target$space)] <- TRUE
  moved[get_constant_columns(target$space)] <- any(moved)
  if (!all(moved) && nrow(draws[[1]]) >= min_stuck_iterations[["tuned"]] && (any(moved) || accepting)) {
    warn(
      "{get_variable_label(target$variables, which(!moved))} never moved.",
      "Declare a discrete variable, as by {.code support = c(k = \"integer\")}, and leave a constant one out.",
      class = "steinmc_warning_frozen"
    )
  }
}

# Mass beyond the range or precision of doubles is lost, which also makes an improper density look proper.
warn_of_rounding <- function(draws, target) {
  space <- target$space
  bounded <- setdiff(which(is.finite(space$lower) | is.finite(space$upper)),
                     c(get_constant_columns(space), get_discrete_columns(space)))
  if (length(bounded) == 0) {
    return()
  }
  x <- t(draws[, bounded, drop = FALSE])
  distance <- pmin(x - space$lower[bounded], space$upper[bounded] - x)
  affected <- bounded[rowMeans(distance < 1e-14 * abs(x) + 1e-300 | distance > 1e290) > 0.01]
  if (length(affected) > 0) {
    warn(
      "Draws of {get_variable_label(target$variables, affected)} come within rounding error of a bound or of infinity,
       so part of the target is missed.",
      "Check that the target is a proper distribution. If it is, write it for the variable's log or logit.",
      class = "steinmc_warning_rounding"
    )
  }
}

warn_if_nonstationary <- function(chains, warmup) {
  # Along a direction in which the density is flat, the metric grows without bound. If the density is unbounded, the
  # chain drifts until the rounding error of its log density exceeds every change.
  is_nonstationary <- function(chain) {
    isTRUE(chain$tuning$has_trend) || is.null(warmup) && !chain$tuning$converged ||
      max(abs(chain$tuning$metric$cholesky)) > 1e100 || abs(chain$log_density) * .Machine$double.eps > 1
  }
  nonstationary <- which(vapply(chains, is_nonstationary, NA))
  if (length(nonstationary) > 0) {
    warn(
      "{cli::qty(length(nonstationary))}Chain{?s} {nonstationary} had not converged when warm-up ended.",
      if (is.null(warmup)) {
        "Check that the target is a proper distribution, or give an {.arg init} nearer its centre."
      } else {
        "Lengthen {.arg warmup}, or leave it NULL."
      },
      class = "steinmc_warning_unsettled"
    )
  }
}

# A wrong score only slows a Metropolis-adjusted sampler, so nothing else would reveal it.
warn_of_wrong_score <- function(draws, sampler) {
  target <- sampler$target
  if (!get_transition_type(sampler$proposal$kind)$needs_score || !is_user_target(target) || needs_differences(target)) {
    return(invisible())
  }
  rows <- select_spaced_rows(nrow(draws), 5)
  local_r_stream(NULL)
  tryCatch(
    compute_checked_scores(target, draws[rows, , drop = FALSE], NULL, 1L, function(i) paste("chain 1, row", rows[i])),
    steinmc_error = function(problem) warn("{conditionMessage(problem)}", class = "steinmc_warning_score")
  )
}

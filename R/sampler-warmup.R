# Warm-up estimates the metric under which the target is closest to a standard normal, whose best settings are known.
# Each window of draws and scores updates the metric (R/sampler-metric.R). A transient window (a trend in the log
# density, or a large update) is repeated; any other is followed by one twice as long, until the estimated error is
# small. A final stage tunes the scale. inst/validation/warmup.R and samplers.R measure the outcome of these constants.

# The effective sample sizes of the first window and of the longest.
initial_window_ess <- 15
max_window_ess <- 16 * initial_window_ess

# A window is transient if it changes a variance by more than this factor.
large_variance_ratio <- 30

# The remaining error in a log variance is estimated as its standard error times the factor of the last update.
log_variance_tolerance <- 0.25

# A target that needs more windows is treated as improper.
max_windows <- 40

# Scores do not detect support boundaries, so secants replace them if this fraction of proposals is non-finite.
max_boundary_fraction <- 0.02

# The maximum tree depth in transient windows, where long trajectories would be wasted.
early_max_depth <- 5

# The minimum gain of the scale's adaptation in a window, to track a non-stationary chain: see src/mcmc/tuner.h.
min_gains <- c(joint = 0.05, by_coordinate = 0.5)

# Secants take 2 * dim calls. So up to this many variables, a score written in R is not called unless it must be.
max_secant_dim <- 15

untuned_warmup <- 1000

run_warmup <- function(chains, sampler, warmup) {
  report <- new_progress_callback("Warming up")
  tunes <- is_tuned(sampler$proposal) && get_unconstrained_dim(sampler$target) > 0
  plan <- if (tunes) plan_tuning(sampler, warmup %||% Inf)
  if (!is.null(plan)) {
    chains <- lapply(chains, function(chain) c(chain, list(tuning = new_tuning_state(chain, plan))))
    if (plan$learns_flows) {
      chains <- learn_flows(map_chains(chains, sampler, adapt_metrics, report, plan, flow_window_ess), plan$dim)
    }
    chains <- map_chains(chains, sampler, adapt_metrics, report, plan)
    warn_if_nonstationary(chains, warmup)
  }
  # All chains share their iteration numbers, so those that were ready sooner get a longer last stage.
  has_sweeps <- length(get_fixed_columns(sampler$target$space)) > 0
  min_length <- if (has_sweeps) get_transition_type("coordinate")$get_final_length(1)
  get_length <- function(chain) chain$iterations + max(plan$final_length, chain$tuning$final_length, min_length)
  warmup <- warmup %||% if (is.null(plan)) untuned_warmup else 10 * ceiling(max(vapply(chains, get_length, 0)) / 10)
  chains <- map_chains(chains, sampler, tune_final_scales, report, plan, warmup)
  lapply(chains, function(chain) replace(chain[!names(chain) %in% c("tuning", "last")], "warmup", warmup))
}

# `budget` is the maximum number of iterations of a chain; Inf to stop at convergence.
plan_tuning <- function(sampler, budget) {
  target <- sampler$target
  proposal <- sampler$proposal
  type <- get_transition_type(proposal$kind)
  dim <- get_unconstrained_dim(target)
  has_score <- type$needs_score || !needs_differences(target) && (!sampler$calls_r || dim > max_secant_dim)
  warmup_kind <- if (is.null(type$get_warmup_kind)) proposal$kind else type$get_warmup_kind(has_score)
  get_acceptance <- function(kind) proposal[["acceptance"]] %||% get_transition_type(kind)$get_acceptance(dim)
  list(
    dim = dim, budget = budget, final_length = min(type$get_final_length(dim), ceiling(budget / 4)),
    target_acceptance = get_acceptance(proposal$kind), warmup_acceptance = get_acceptance(warmup_kind),
    warmup_kind = warmup_kind, iterations_per_ess = get_transition_type(warmup_kind)$get_iterations_per_ess(dim),
    has_score = has_score, adapts_metric = type$has_metric && is.null(proposal[["cov"]]),
    initial_cholesky = if (type$has_metric) get_initial_cholesky(approximate_target(target)),
    learns_shifts = needs_shifts(target), learns_flows = type$can_diverge,
    space = target$space
  )
}

# Runs windows until each chain has converged, or its next window would have an ESS above `max_ess`.
adapt_metrics <- function(chains, sampler, plan, max_ess = Inf) {
  report <- sampler$report
  repeat {
    stages <- lapply(chains, function(chain) if (chain$tuning$ess <= max_ess) plan_next_window(chain, plan))
    active <- which(lengths(stages) > 0)
    if (length(active) == 0) break
    if (!is.null(report)) sampler$report <- new_stage_reporter(report, chains[[active[1]]], stages[[active[1]]], plan)
    chains[active] <- Map(adapt_to_window, run_stages_or_stop(chains[active], stages[active], sampler),
                          stages[active], list(plan))
    chains[active] <- lapply(chains[active], try_newton_step, sampler)
  }
  chains
}

# An open-ended warm-up has no known length, so its progress only approaches 1.
new_stage_reporter <- function(report, chain, stage, plan) {
  function(fraction) {
    done <- chain$iterations + fraction * stage$iterations
    report(done / min(plan$budget, done + 2 * stage$iterations + plan$final_length))
  }
}

# With no score and no initial metric, the first windows update one coordinate at a time, which finds any scales.
new_tuning_state <- function(chain, plan) {
  cholesky <- chain$transition$cholesky %||% plan$initial_cholesky
  list(
    metric = list(cholesky = cholesky %||% rep(1, plan$dim)), ess = initial_window_ess, windows = 0, converged = FALSE,
    is_transient = TRUE, near_boundary = FALSE, rejection_divisor = 1,
    by_coordinate = is.null(cholesky) && plan$adapts_metric && !plan$has_score
  )
}

# NULL when the adaptation has converged, or the budget is spent.
plan_next_window <- function(chain, plan) {
  tuning <- chain$tuning
  remaining <- plan$budget - plan$final_length - chain$iterations
  ended <- is.infinite(remaining) && (tuning$converged || tuning$windows == max_windows)
  if (ended || remaining < initial_window_ess) {
    return(NULL)
  }
  transition <- build_warmup_transition(chain, plan)
  iterations <- ceiling(tuning$ess * get_transition_type(transition$kind)$get_iterations_per_ess(plan$dim))
  # A warm-up of fixed length is used in full, with enough windows to recover from a poor start.
  iterations <- min(iterations, max(initial_window_ess, ceiling(plan$budget * tuning$ess / max_window_ess)))
  if (remaining < 3 * iterations) iterations <- remaining
  uses_secants <- !plan$has_score || tuning$near_boundary
  adapts <- plan$adapts_metric && !tuning$by_coordinate
  rows <- min(tuning$ess * rows_per_ess[[1 + uses_secants]], compute_max_rows(plan$dim))
  list(
    transition = transition, iterations = iterations, thin = max(1, iterations %/% rows), trace = TRUE,
    target_acceptance = adjust_target_acceptance(plan$warmup_acceptance, tuning),
    min_gain = min_gains[[1 + tuning$by_coordinate]], draws = adapts, scores = adapts, uses_secants = uses_secants
  )
}

# Even dependent draws determine the covariance of a normal target exactly, once they have full rank. So this many rows
# are recorded per effective draw: fewer where each costs 2 * dim calls for secants.
rows_per_ess <- c(scores = 20, secants = 5)

# A dense metric needs several rows for each variable, and a low-rank one far fewer.
compute_max_rows <- function(dim) if (dim <= max_dense_metric_dim) 1000 + 3 * dim else max(80, min(500, 2e6 / dim))

build_warmup_transition <- function(chain, plan) {
  tuning <- chain$tuning
  if (tuning$by_coordinate) {
    scale <- get_transition_type("coordinate")$get_scale(1) * tuning$metric$cholesky
    return(new_transition("coordinate", plan$dim, scale = scale))
  }
  if (!get_transition_type(plan$warmup_kind)$has_metric) {
    return(chain$transition)
  }
  depth <- chain$transition[["max_depth"]] %||% formals(proposal_nuts)$max_depth
  transition <- new_transition(plan$warmup_kind, plan$dim, scale = if (!tuning$is_transient) tuning$scale)
  c(replace_fields(transition, tuning$metric),
    list(max_depth = if (tuning$is_transient) min(depth, early_max_depth) else depth,
         is_whitened = is_whitened(tuning, plan)))
}

# Does the metric make the target near the chain like a standard normal? See src/mcmc/hamiltonian.h.
is_whitened <- function(tuning, plan) plan$adapts_metric && !tuning$is_transient

adapt_to_window <- function(chain, stage, plan) {
  last <- chain$last
  tuning <- detect_trend(chain$tuning, last$trace[, trace_columns[["log_density"]]], plan$dim)
  tuning$windows <- tuning$windows + 1
  tuning$score_metric <- if (stage$scores && !stage$uses_secants) stage$transition
  if (!get_transition_type(plan$warmup_kind)$has_metric) {
    chain$transition <- set_tuned_scale(chain$transition, last$scale)
  }
  chain$tuning <- if (tuning$by_coordinate) {
    adapt_coordinate_scales(tuning, last$scale / stage$transition$scale)
  } else {
    assess_window(tuning, estimate_window_metric(tuning$metric, last, stage, plan), last, plan)
  }
  if (stage$draws && plan$learns_shifts) chain$updates <- learn_shifts(chain$updates, last$draws, plan$space)
  chain
}

# While the log density is rising, the chain moves to the estimated centre if its density is higher: a Newton step.
try_newton_step <- function(chain, sampler) {
  centre <- chain$tuning[["centre"]]
  if (!chain$tuning$is_rising || length(centre) == 0 || !all(is.finite(centre))) {
    return(chain)
  }
  candidate <- evaluate_chain(chain, sampler, replace(chain$x, seq_along(centre), centre))
  is_better <- can_start(candidate) && candidate$log_density > chain$log_density
  if (is_better) replace(candidate, "last", chain["last"]) else chain
}

# The scale of a coordinate with a flat density would grow without bound.
max_coordinate_windows <- 6

adapt_coordinate_scales <- function(tuning, change) {
  tuning$metric$cholesky <- tuning$metric$cholesky * change
  tuning$by_coordinate <- tuning$windows < max_coordinate_windows && max(abs(log(change))) > log(large_variance_ratio)
  tuning
}

# See update_metric().
estimate_window_metric <- function(metric, last, stage, plan) {
  if (!plan$adapts_metric) {
    return(list(metric = metric, axis_change = 1, change = 1, noise = 0))
  }
  draws <- last$draws[, seq_len(plan$dim), drop = FALSE]
  # A chain that never moved shows only that its metric is far too wide.
  if (all(draws[1, ] == draws[nrow(draws), ]) && last$scale < stage$transition$scale) {
    metric$cholesky <- metric$cholesky * max(last$scale / stage$transition$scale, sqrt(.Machine$double.eps))
    return(list(metric = metric, axis_change = Inf, change = Inf, noise = 1))
  }
  update_metric(metric, draws, last$scores, min(nrow(draws), last$iterations / plan$iterations_per_ess))
}

assess_window <- function(tuning, estimate, last, plan) {
  # In the first half of a window the scale is still adapting.
  later <- last$trace[-seq_len(nrow(last$trace) %/% 2), , drop = FALSE]
  outside_count <- diff(range(later[, trace_columns[["out_of_support"]]]))
  tuning$near_boundary <- outside_count > 1 + max_boundary_fraction * last$iterations / 2
  tuning$is_transient <- tuning$has_trend || estimate$axis_change > large_variance_ratio
  diverged <- if (tuning$is_transient) 0 else sum(later[, trace_columns[["diverged"]]])
  tuning$rejection_divisor <- raise_rejection_divisor(tuning, diverged)
  tuning$is_accurate <- estimate$change < large_variance_ratio && diverged == 0 &&
    estimate$noise * estimate$change < log_variance_tolerance
  # The metric's error says nothing of the shifts', which need the longest window.
  is_long_enough <- tuning$is_accurate && !plan$learns_shifts || tuning$ess >= max_window_ess
  tuning$converged <- !tuning$is_transient && is_long_enough
  if (!tuning$is_transient) tuning$ess <- 2 * tuning$ess
  replace_fields(tuning, list(
    metric = estimate$metric, centre = estimate$centre, scale = last$scale,
    leapfrogs = last$statistics[["evaluations"]] / last$iterations,
    # Where the metric converged slowly, the best scale varies over the target, and needs a long average too.
    final_length = if (plan$final_length > 0) last$iterations / 3
  ))
}

# Divergences require shorter steps, so they divide the target rejection rate, by at most this.
max_rejection_divisor <- 20

raise_rejection_divisor <- function(tuning, divergences) {
  min(tuning$rejection_divisor * (1 + divergences), max_rejection_divisor)
}

adjust_target_acceptance <- function(acceptance, tuning) 1 - (1 - acceptance) / tuning$rejection_divisor

# Under a normal target the log density has a standard deviation of sqrt(dim / 2). Under heavy tails it varies far more,
# so a trend is only a rise above all earlier windows, or an early decrease from a start at the mode.
detect_trend <- function(tuning, log_densities, dim) {
  early <- seq_len(length(log_densities) %/% 2)
  before <- mean(log_densities[early])
  after <- mean(log_densities[-early])
  noise <- 2 + 1.5 * sqrt(dim / 2)
  tuning$is_rising <- after > max(before, tuning$max_log_density) + noise
  tuning$has_trend <- tuning$is_rising || tuning$windows < 2 && after < before - noise
  tuning$max_log_density <- max(tuning$max_log_density, before, after)
  tuning
}

# On a normal target, NUTS's three steps of this size just pass a U-turn. Longer ones are still accepted, but take the
# chain to nearly minus its start, so that the tails mix slowly.
max_whitened_step <- 1.1

set_tuned_scale <- function(transition, scale) {
  scale <- switch(transition$kind,
    coordinate = scale[seq_along(transition$scale)], pcn = min(scale, 1),
    nuts = min(scale, if (isTRUE(transition[["is_whitened"]])) max_whitened_step), scale
  )
  replace(transition, "scale", list(scale))
}

# The user's kind of transition, with the estimated metric.
build_adapted_transition <- function(chain, plan) {
  tuning <- chain$tuning
  transition <- chain$transition
  type <- get_transition_type(transition$kind)
  if (!type$is_local) {
    return(fit_independence_transition(tuning$centre %||% chain$x[seq_len(plan$dim)], collapse_metric(tuning$metric),
                                       chain$last$draws[, seq_len(plan$dim), drop = FALSE]))
  }
  if (type$has_metric) transition <- replace_fields(transition, tuning$metric)
  if (plan$warmup_kind == "nuts" && !is.null(tuning$scale)) {
    transition[c("scale", "is_whitened")] <- list(tuning$scale, is_whitened(tuning, plan))
    # A no-U-turn trajectory covers from half a period to a whole one, and HMC needs a quarter.
    steps <- max(count_quarter_period_steps(tuning$scale), tuning$leapfrogs / 3)
    if (transition$kind == "hmc") transition$steps <- chain$proposal[["steps"]] %||% min(steps, 2 * tuning$leapfrogs)
  }
  transition
}

# Divergences in the final stage shorten the step, whose square is proportional to the rejection rate. HMC's trajectory
# keeps its length, unless the user set its steps.
build_final_transition <- function(chain) {
  divisor <- raise_rejection_divisor(chain$tuning, chain$last$statistics[["divergent"]])
  factor <- sqrt(divisor / chain$tuning$rejection_divisor)
  transition <- set_tuned_scale(chain$transition, chain$last$scale / factor)
  if (transition$kind == "hmc") {
    transition$steps <- chain$proposal[["steps"]] %||% min(transition$steps * factor, max_leapfrogs)
  }
  transition
}

# Runs each chain to the `end` of warm-up. With no `plan`, only its `updates` are tuned.
tune_final_scales <- function(chains, sampler, plan, end) {
  tunes <- isTRUE(plan$final_length > 0)
  build_stage <- function(chain) {
    transition <- chain$transition
    # Unadjusted moves have no acceptance rate to tune by.
    if (tunes && transition$kind == "ula") transition[c("kind", "max_drift")] <- list("mala", max_drift)
    list(transition = transition, iterations = end - chain$iterations, thin = end + 1, min_gain = 0,
         target_acceptance = if (tunes) adjust_target_acceptance(plan$target_acceptance, chain$tuning))
  }
  set_transition <- function(chain) replace(chain, "transition", list(build_adapted_transition(chain, plan)))
  if (!is.null(plan)) chains <- lapply(chains, set_transition)
  lapply(run_stages_or_stop(chains, lapply(chains, build_stage), sampler), function(chain) {
    if (tunes) chain$transition <- build_final_transition(chain)
    # Tuning tries extreme steps, so its NaN count is not reported.
    if (!is.null(plan)) chain$nan_count <- 0
    chain
  })
}

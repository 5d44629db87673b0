# A batch of chains that start at draws, and the transitions that move it: see src/mcmc/points.h. The test's statistics
# and the effect sizes both use it.

# The step size is adapted toward the optimal acceptance rate of HMC (Beskos et al. 2013), or that of a random walk in
# about five dimensions (Gelman, Roberts and Gilks 1996).
transition_acceptance <- c(hmc = 0.65, rw = 0.3)

# A batch's acceptance rate has little noise, so the gain stays at that of a Newton step. For a normal target,
# d log(step size) / d acceptance is -2.1 for the random walk at its target rate, and -1.5 for HMC.
transition_gain <- 2

# The standard deviation of the log step size, for targets whose local scale varies. A tenth of the steps are then under
# half the median.
transition_jitter <- 0.6

# Above this dimension, a dense metric would cost more than most targets do.
max_dense_variables <- 200

# Numerical scores would cost 2 d evaluations each, and a trajectory is rejected at a discontinuity.
choose_transition_kind <- function(draws) {
  if (needs_differences(draws$target) || has_discontinuities(draws)) "rw" else "hmc"
}

# The evaluations in which a chain's continuous variables can move at all. A random walk needs about d.
count_min_evaluations <- function(draws) {
  d <- ncol(draws$position)
  if (d == 0 || choose_transition_kind(draws) == "rw") ceiling(d / 2) else min_leapfrogs + 1
}

#' @return A list of the `target`, `kind` of transition and `jitter`, with a row for each chain in `position`, `fixed`
#'   and `score`. Transitions add the `log_density`, each chain's `acceptance` rate, and any `failure`.
#' @noRd
new_chain_batch <- function(draws, rows) {
  c(get_points_with_fixed(draws, rows), list(
    score = draws$score[rows, , drop = FALSE], target = wrap_list_functions(draws$target),
    kind = choose_transition_kind(draws), jitter = transition_jitter
  ))
}

# Sets the `flows`, and the metric (`cholesky`) and step size (`scale`) for their non-centred coordinates, from `points`
# with this `ess`.
fit_chain_kernel <- function(chains, points, ess) {
  flows <- find_flows(points)
  points <- decentre_points(flows, points)
  d <- ncol(points$position)
  sd <- compute_positive_sd(points$position, 1)
  score <- points$score * rep(sd, each = nrow(points$score))
  # The scores of a hierarchy's neck would shrink the metric for every chain, so their norms are bounded. A standard
  # normal's typical norm is unchanged.
  score <- score / sqrt((1 + rowSums(score^2) / d) / 2)
  tolerance <- if (d > max_dense_variables) Inf else residual_tolerance
  estimate <- update_metric(list(cholesky = sd), points$position, score, min(ess, nrow(score)), tolerance)
  cholesky <- collapse_metric(estimate$metric)
  replace_fields(chains, list(
    flows = flows, cholesky = cholesky, sd = sd, scale = choose_initial_step_size(points$score, cholesky, chains$kind)
  ))
}

compute_positive_sd <- function(position, fallback) {
  sd <- summarise_columns(position)$sd
  ifelse(sd > 0 & sd < Inf, sd, fallback)
}

# The optimal step size for a normal target whose curvature is the median squared score.
choose_initial_step_size <- function(score, cholesky, kind) {
  d <- ncol(score)
  whitened <- if (is.matrix(cholesky)) multiply_matrices(score, cholesky) else sweep(score, 2, cholesky, `*`)
  curvature <- max(1, stats::median(rowSums(whitened^2)) / stats::qchisq(0.5, d))
  compute_standard_step_size(kind, d) / sqrt(min(curvature, .Machine$double.xmax))
}

# For a standard normal target. Jitter makes some steps far longer than the median, so HMC starts below its optimum,
# with a constant of 1.
compute_standard_step_size <- function(kind, d) if (kind == "rw") get_transition_type(kind)$get_scale(d) else d^(-1 / 4)

adapt_step_size <- function(chains) {
  target_acceptance <- transition_acceptance[[chains$kind]]
  chains$scale <- .Call(ffi_update_scale, chains$scale, mean(chains$acceptance), target_acceptance, transition_gain)
  chains
}

# Spends `cost` evaluations of each chain, `iterations` times: on steps of a random walk, or on one trajectory. That has
# a score for each leapfrog step, and a log density at its end.
move_continuous <- function(chains, cost, threads, iterations = 1) {
  transition <- c(chains[c("kind", "scale", "cholesky", "jitter")], list(steps = cost - 1))
  if (chains$kind == "rw") iterations <- iterations * cost
  chains <- move_chains(chains, list(transition = transition, flows = chains$flows, iterations = iterations), threads)
  replace(chains, "acceptance", list(chains$accepted / iterations))
}

move_along_flows <- function(chains, steps, threads) {
  if (steps > 0) move_chains(chains, list(flows = chains$flows, iterations = steps), threads) else chains
}

# Evaluations for one sweep of one chain, including the log density and score that the next step then needs.
count_sweep_evaluations <- function(lattice) if (is.null(lattice)) 0 else 2 + sum(lattice$neighbours > 0)

# A sweep is the sampler's: see src/mcmc/sites.h. A count's steps are scaled to the draws' sd.
build_sweep_stage <- function(lattice) {
  list(
    lattice = do.call(new_site_lattice, lattice[names(formals(new_site_lattice))]), iterations = 1,
    discrete_scales = get_transition_type("coordinate")$get_scale(1) * lattice$sd / lattice$spacing
  )
}

# Takes every chain through `stage`: see src/ffi/moves.c. Once the user's function has failed, a failure counts as a
# density of zero.
move_chains <- function(chains, stage, threads) {
  # A retry uses the same seed, so that it is not conditional on the failure.
  seed <- new_seed()
  collect_garbage(chains$position)
  replace_fields(chains, retry_with_guarded_target(chains$target, function(target) {
    score_target <- if (target$kind == "density") replace(target, "log_density", list(NULL)) else target
    moved <- .Call(ffi_move_points, as_callable(target), as_callable(score_target), stage, chains, seed, threads)
    c(moved, list(target = target))
  }))
}

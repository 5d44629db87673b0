# A chain with `flows` runs in their non-centred coordinates: see src/mcmc/flow.h. Its `x`, its metric and its windows
# are in those, and only the kept draws are mapped back, as the map is not exact to the last bit.

# Flows are sought once each chain has converged or finished a window of this ESS. A funnel keeps the metric from
# converging, so longer windows would be wasted. After shorter ones, a third of the runs on the BUGS example Seeds have
# over 0.5% of divergent transitions.
flow_window_ess <- 60

# The chains share their flows, as a fit to one window often leaves out a member, which keeps the chain from the neck.
learn_flows <- function(chains, dim) {
  windows <- lapply(Filter(function(chain) !is.null(chain$tuning[["score_metric"]]), chains), function(chain) {
    list(position = chain$last$draws[, seq_len(dim), drop = FALSE],
         score = unwhiten_scores(chain$tuning$score_metric, chain$last$scores))
  })
  points <- list(position = stack_field(windows, "position"), score = stack_field(windows, "score"))
  flows <- if (length(windows) > 0) find_flows(points, is_exhaustive = TRUE)
  if (length(flows) == 0) {
    return(chains)
  }
  points <- decentre_points(flows, points)
  estimate <- update_metric(list(cholesky = rep(1, dim)), points$position, points$score, nrow(points$score))
  lapply(chains, adopt_flows, flows, estimate$metric)
}

adopt_flows <- function(chain, flows, metric) {
  coordinates <- seq_along(chain$score)
  point <- decentre_points(flows, list(position = t(chain$x[coordinates]), score = t(chain$score)))
  tuning <- list(
    metric = metric, ess = 2 * initial_window_ess, converged = FALSE, is_rising = FALSE, rejection_divisor = 1,
    max_log_density = NULL
  )
  replace_fields(chain, list(
    flows = flows, x = replace(chain$x, coordinates, point$position), score = drop(point$score),
    log_density = chain$log_density + point$log_jacobian, tuning = replace_fields(chain$tuning, tuning)
  ))
}

# A matrix of a chain's `states` in the target's own coordinates, and the `log_jacobian` that the log density gains.
recentre_states <- function(chain, states) {
  if (is.null(chain[["flows"]])) {
    return(list(states = states, log_jacobian = 0))
  }
  coordinates <- seq_along(chain$score)
  points <- recentre_points(chain$flows, list(position = states[, coordinates, drop = FALSE]))
  states[, coordinates] <- points$position
  list(states = states, log_jacobian = points$log_jacobian)
}

recentre_chain <- function(chain) {
  point <- recentre_states(chain, t(chain$x))
  replace_fields(chain, list(x = drop(point$states), log_density = chain$log_density + point$log_jacobian))
}

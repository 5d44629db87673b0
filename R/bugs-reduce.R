# Removes nodes from the log density of a BUGS model: those that the data do not depend on, which integrate to 1, and
# discrete ones, which src/graph/eliminate.h sums out.

#' @param kept Names of the nodes that must stay in the density.
#' @param max_cost The most table entries per term of the density that a sum may need.
#' @return These, with the named upper `limits` of some unbounded counts. The limit of any other is `count_range` above
#'   its lower bound. That is only a first guess: see widen_count_limits().
#' @noRd
new_reduction_settings <- function(kept, max_cost) {
  list(kept = kept, max_cost = max_cost, limits = numeric(), count_range = 16)
}

# For each unknown node, is it kept, or an ancestor of a node that is observed or kept?
find_needed_nodes <- function(model, is_kept) {
  nodes <- model$nodes
  known_nodes <- c(nodes$terms[nodes$is_observed], nodes$inputs[is_kept])
  find_ancestors(model$graph, known_nodes, nodes$inputs, through = nodes$terms[nodes$term_index])
}

#' Decides what becomes of each unknown node
#' @param settings From new_reduction_settings(); or `NULL`, to keep every node that `is_monitored` and sum none.
#' @return A list with, for each term, whether it `is_included`; for each node, whether it `is_needed`; and the
#'   `candidates` for summing.
#' @noRd
classify_nodes <- function(model, settings, is_monitored = TRUE) {
  nodes <- model$nodes
  is_kept <- rep_len(is_monitored, length(nodes$inputs))
  if (!is.null(settings)) is_kept <- is_kept & (nodes$names %in% settings$kept | !nodes$is_simulable[nodes$term_index])
  is_needed <- find_needed_nodes(model, is_kept)
  is_discrete <- nodes$support[nodes$term_index] %in% discrete_supports
  list(
    is_needed = is_needed, is_included = replace(nodes$is_observed, nodes$term_index[is_needed], TRUE),
    candidates = if (!is.null(settings)) which(is_needed & is_discrete & !is_kept) else integer()
  )
}

#' Sums out the discrete nodes that `settings` allow
#' @param roles From classify_nodes().
#' @return A list of the new `terms`; for each node, whether it `is_summed`, and `draws` from the conditional
#'   distribution of those that are; and the `reduction` that reduce_bugs_target() describes.
#' @noRd
sum_discrete_nodes <- function(model, roles, settings) {
  nodes <- model$nodes
  candidates <- roles$candidates
  names <- nodes$names[candidates]
  bounds <- find_count_bounds(nodes, candidates, roles$is_included)
  is_unbounded <- bounds$upper == Inf
  limits <- settings$limits[names[is_unbounded]]
  bounds$upper[is_unbounded] <- ifelse(is.na(limits), bounds$lower[is_unbounded] + settings$count_range, limits)
  result <- list(terms = replace(nodes$terms, !roles$is_included, 0), costs = numeric(), draws = numeric())
  if (length(candidates) > 0) {
    deterministic <- lapply(model$defined_arrays, function(array) array$cells[array$pending])
    result <- .Call(ffi_sum_inputs, model$graph, c(bounds, list(
      terms = result$terms, inputs = nodes$inputs[candidates], deterministic = c(0, unlist(deterministic)),
      max_cost = as.double(settings$max_cost)
    )))
  }
  is_summed <- get_node_ids(result$draws) != get_node_ids(nodes$inputs[candidates])
  reasons <- format_sum_costs(result$costs, settings$max_cost)
  reasons[bounds$upper == Inf] <- "no affordable range leaves out a negligible tail"
  get_limits <- function(side) stats::setNames(side, names)[is_unbounded & is_summed]
  list(
    terms = result$terms, is_summed = replace(logical(length(nodes$inputs)), candidates[is_summed], TRUE),
    draws = result$draws[is_summed],
    reduction = list(
      settings = settings, summed = names[is_summed], predictive = nodes$names[!roles$is_needed],
      unsummed = stats::setNames(reasons, names)[!is_summed],
      lower = get_limits(bounds$lower), limits = get_limits(bounds$upper),
      has_infeasible_range = anyNA(result$costs[is_unbounded][is.na(limits)])
    )
  )
}

# MAX_TABLE_SIZE in src/graph/factors.h.
max_sum_table_size <- 2^14

format_sum_costs <- function(costs, max_cost) {
  reasons <- rep("none of their values has a positive density", length(costs))
  reasons[which(costs <= max_cost)] <- "they enter so many terms jointly that updating them one at a time is faster"
  reasons[is.infinite(costs)] <- sprintf("the sum needs a table of over %s values", format_count(max_sum_table_size))
  replace(reasons, is.finite(costs) & costs > max_cost, sprintf(
    "the sum needs up to %s table entries per term of the density, and the limit is %s",
    format_count(ceiling(max(0, costs[is.finite(costs)]))), format_count(max_cost)
  ))
}

# Each pass takes linear time. A count that the bounds have not reached by then is treated as unbounded.
max_bound_passes <- 100

# The bounds of the discrete nodes at `indices`. They pass from one node to another, as in n ~ dbin(p, N).
find_count_bounds <- function(nodes, indices, is_included) {
  is_discrete <- rep(TRUE, length(indices))
  bounds <- find_constant_bounds(nodes, nodes$inputs[indices], is_included, is_discrete)
  is_pair <- bounds$is_other & !is.na(bounds$low) & !is.na(bounds$high)
  low <- bounds$low[is_pair]
  high <- bounds$high[is_pair]
  bounds <- bounds[c("lower", "upper")]
  for (pass in seq_len(max_bound_passes)) {
    if (all(bounds$lower[low] <= bounds$lower[high] & bounds$upper[low] <= bounds$upper[high])) break
    bounds$lower <- pmax(bounds$lower, find_tightest_bounds(bounds$lower[low], high, is_discrete))
    bounds$upper <- pmin(bounds$upper, -find_tightest_bounds(-bounds$upper[high], low, is_discrete))
  }
  bounds
}

# Values of any nodes of a BUGS model, given those of others. `points` is a matrix with named columns, and the result
# has a row for each of its rows. `nodes` names arrays, elements or ranges; NULL stands for all unknown random nodes.

# Completes draws of the variables of `target`, which may be from reduce_bugs_target().
complete_bugs_draws <- function(target, points, nodes = NULL, seeds = NULL) {
  variables <- points[, target$variables, drop = FALSE]
  simulate_bugs_nodes(target, variables, nodes, seeds = seeds, reduction = target$reduction)
}

#' Draws each node that `points` lacks from its prior given its parents, and computes the deterministic ones
#' @param central_mass Each draw is from the part of its distribution that has this probability, between equal tails.
#' @param seeds `NULL`, or integers below 2^53. A row depends only on its point and its seed.
#' @param reduction `NULL`, or a target's. Its summed nodes are drawn from their conditional distribution instead.
#' @noRd
simulate_bugs_nodes <- function(target, points, nodes = NULL, central_mass = 1, seeds = NULL, reduction = NULL) {
  model <- load_bugs_model(target$code, target$data)
  random <- model$nodes
  values <- select_bugs_nodes(model, nodes)
  is_known <- random$names %in% colnames(points)
  is_summed <- random$names %in% reduction$summed
  prior_terms <- replace(random$terms[random$term_index], is_known | is_summed, 0)
  is_required <- find_ancestors(model$graph, values, random$inputs, through = prior_terms)
  draws <- rep(NaN, length(is_known))
  if (any(is_required & is_summed)) {
    draws[is_summed] <- sum_discrete_nodes(model, classify_nodes(model, reduction$settings), reduction$settings)$draws
  }
  is_simulated <- is_required & !is_known & !is_summed
  draws[is_simulated] <- emit_prior_draws(model, random$inputs[is_simulated])
  substituted <- .Call(ffi_substitute_inputs, model$graph, values, random$inputs[!is_known], draws[!is_known])
  if (is.integer(substituted)) {
    abort("{.val {random$names[!is_known][substituted]}} cannot be simulated, as it is its own ancestor.")
  }
  known <- points[, match(random$names[is_known], colnames(points)), drop = FALSE]
  storage.mode(known) <- "double"
  seeds <- as.double(seeds %||% (sum(new_seed() * c(1, 2^20)) + seq_len(nrow(points))))
  result <- .Call(ffi_simulate_nodes, model$graph, substituted, random$inputs[is_known], known, central_mass, seeds)
  dimnames(result) <- list(NULL, names(values))
  result
}

# The cells that `nodes` name, as a named traced vector.
select_bugs_nodes <- function(model, nodes) {
  if (is.null(nodes)) {
    return(stats::setNames(model$nodes$inputs, model$nodes$names))
  }
  scope <- new_root_scope(model, NA)
  array_names <- intersect(get_base_names(nodes), c(model$defined_names, names(model$data)))
  cells <- unlist(lapply(array_names, function(name) select_array_cells(list(name = name), scope)))
  # Single elements may be many, and are not parsed.
  indices <- as.list(match(nodes, names(cells)))
  indices[is.na(indices)] <- lapply(nodes[is.na(indices)], function(node) {
    match(names(select_node_range(node, array_names, scope)), names(cells))
  })
  c(numeric(), cells[unique(unlist(indices))])
}

select_node_range <- function(node, array_names, scope) {
  is_valid <- get_base_names(node) %in% array_names && grepl("^[^[]+(\\[[0-9:, ]*\\])?$", node)
  cells <- if (is_valid) {
    tryCatch(
      select_array_cells(parse_bugs(sprintf("model { %s <- 0 }", node))$model[[1]], scope),
      steinmc_error_model = function(error) NULL
    )
  }
  if (length(cells) == 0) {
    abort("The model has no node {.val {node}}.", "It defines {.val {scope$model$defined_names}}.",
          class = "steinmc_error_unknown_node")
  }
  cells
}

# Those that are defined, among the cells of a `variable` as from split_variable().
select_array_cells <- function(variable, scope) {
  array <- get_model_array(variable$name, scope)
  positions <- c(locate_cells(array$name, array$dim, evaluate_indices(variable$indices, scope), scope)$cells)
  positions <- positions[array$is_known[positions]]
  stats::setNames(array$cells[positions], format_cell_names(array$name, array$dim, positions))
}

#' The unknown random nodes of a BUGS target's model
#' @return A data frame of each one's `name`, and whether it `is_discrete`, `is_top_level` (has no unknown parent) and
#'   `is_predictive` (has no observed descendant).
#' @noRd
describe_bugs_nodes <- function(target) {
  model <- load_bugs_model(target$code, target$data)
  random <- model$nodes
  parents <- map_random_groups(model, function(chunk, array, scope, positions) {
    arguments <- c(as.list(chunk$relation$right)[-1], as.list(chunk$relation$limits)[-1])
    values <- Filter(length, evaluate_indices(arguments, scope))
    has_node <- lapply(values, function(value) rowSums(matrix(is_node(value$cells), nrow(value$cells))) > 0)
    Reduce(`|`, has_node, logical(scope$count))
  })
  data.frame(
    name = random$names, is_discrete = random$support[random$term_index] %in% discrete_supports,
    is_top_level = !unlist(parents)[random$term_index], is_predictive = !find_needed_nodes(model, FALSE)
  )
}

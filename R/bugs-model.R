# From a BUGS model to the terms of its log density, and from those to a program and a space.

# The model block of `code` (one string), with the `user_data` that were read and its random `nodes`. Its `graph` is
# released when `frame` exits.
load_bugs_model <- function(code, data, frame = parent.frame()) {
  graph <- create_local_graph(frame)
  parsed <- parse_bugs(code)
  data <- user_data <- read_bugs_data(data, parsed$names)
  if (length(parsed$data) > 0) data <- run_data_block(define_bugs_model(graph, parsed$data, parsed$declared, data))
  model <- define_bugs_model(graph, parsed$model, parsed$declared, data)
  list2env(list(user_data = user_data, nodes = collect_random_nodes(model)), model)
}

#' @param monitored `NULL`, or names of nodes. Only those are variables, and terms that need others are dropped.
#' @param settings `NULL`, or the value of new_reduction_settings().
#' @return A list of the `program`, its `space` and the `data` read; the variables that are untestable, as
#'   discontinuities (`discontinuous`) or as `missing_neighbours`; the names of the `missing` nodes; and, given
#'   `settings`, the `reduction`. It has only the last two if no variable remains.
#' @noRd
compile_bugs <- function(code, data, monitored = NULL, settings = NULL) {
  model <- load_bugs_model(code, data)
  graph <- model$graph
  nodes <- model$nodes
  is_monitored <- if (is.null(monitored)) TRUE else nodes$names %in% monitored
  roles <- classify_nodes(model, settings, is_monitored)
  sums <- if (is.null(settings)) list(terms = nodes$terms, is_summed = FALSE) else
    sum_discrete_nodes(model, roles, settings)
  is_variable <- roles$is_needed & !sums$is_summed
  is_kept <- is_variable & is_monitored
  if (!any(is_kept)) {
    return(list(missing = nodes$names[!sums$is_summed], reduction = sums$reduction))
  }
  inputs <- nodes$inputs[is_kept]
  is_missing <- is_variable & !is_monitored
  is_dropped <- roles$is_included & .Call(ffi_find_descendants, graph, sums$terms, nodes$inputs[is_missing])
  is_included <- roles$is_included & !is_dropped
  c(build_bugs_space(model, is_kept, is_included), list(
    program = compile_graph(graph, emit_sum(graph, sums$terms[is_included]), inputs),
    data = model$user_data, missing = nodes$names[is_missing], reduction = sums$reduction,
    missing_neighbours = which(find_ancestors(graph, sums$terms[is_dropped], inputs))
  ))
}

# For each of the nodes `candidates`, do `values` depend on it? With `through`, each candidate also depends on its entry
# there.
find_ancestors <- function(graph, values, candidates, through = 0) {
  if (length(candidates) > 0) .Call(ffi_find_ancestors, graph, values, candidates, through) else logical()
}

run_data_block <- function(model) {
  data <- model$data
  for (array in model$defined_arrays) {
    if (length(array$unknown) > 0) {
      abort_at_line(array$chunks[[1]]$scope$line, "the data block draws {.val {array$name}} at random.",
                    "Give the values that were drawn in {.arg data}, or use {.fn as_target} on the JAGS model.")
    }
    if (length(array$cells) > 0) data[[array$name]] <- base::array(Re(array$cells), array$dim)
  }
  data
}

# A list of the results of `callback(chunk, array, scope, positions)` for the random relations, in the order of terms.
map_random_groups <- function(model, callback) {
  do.call(c, lapply(model$defined_arrays, function(array) {
    do.call(c, lapply(Filter(function(chunk) chunk$relation$is_random, array$chunks), function(chunk) {
      map_chunk_groups(chunk, function(scope, positions) callback(chunk, array, scope, positions))
    }))
  }))
}

#' The random nodes of a model
#' @return A list with an entry for each term: its value in `terms`, whether it `is_observed` and `is_simulable`, and
#'   its `support`. For each unknown number: its node in `inputs`, its name in `names`, and its `term_index`. And
#'   `constraints`, a list of vectors as from flatten_constraint(), each of which applies if its `term` is in the log
#'   density.
#' @noRd
collect_random_nodes <- function(model) {
  arrays <- model$defined_arrays
  groups <- map_random_groups(model, build_group_terms)
  join_field <- function(field) unlist(lapply(groups, `[[`, field))
  sizes <- vapply(groups, function(group) length(group$terms), 0L)
  offset_term_indices <- function(field) {
    unlist(Map(function(group, offset) group[[field]] + offset, groups, cumsum(sizes) - sizes))
  }
  inputs <- unlist(lapply(arrays, function(array) array$cells[array$unknown]))
  if (length(inputs) == 0) abort("The model has no unknown node.", "Leave its parameters out of {.arg data}.")
  list(
    terms = join_field("terms"), is_observed = join_field("is_observed"), support = rep(join_field("support"), sizes),
    is_simulable = rep(join_field("is_simulable"), sizes), inputs = inputs,
    names = unlist(lapply(arrays, function(array) format_cell_names(array$name, array$dim, array$unknown))),
    term_index = offset_term_indices("term_index")[match(get_node_ids(inputs), join_field("inputs"))],
    constraints = list(
      low = join_field("low"), high = join_field("high"), limit = join_field("limit"),
      term = offset_term_indices("constraint_term")
    )
  )
}

build_group_terms <- function(chunk, array, scope, positions) {
  x <- new_value(unwrap_constants(array$cells[c(positions)]), scope$count, chunk$selection$dim)
  evaluated <- evaluate_distribution(chunk$relation$right, x, scope, chunk$relation$limits)
  is_scalar <- !is.null(get_bugs_distribution(as.character(chunk$relation$right[[1]])))
  if (ncol(evaluated$density$cells) != 1 || is_scalar && ncol(positions) != 1) {
    abort_at_line(
      scope$line, "{.fn {chunk$relation$right[[1]]}} is univariate, and takes only scalars.", "Put it in a loop."
    )
  }
  terms <- c(broadcast_cells(evaluated$density, scope$count))
  is_input <- matrix(is_node(x$cells), scope$count)
  is_observed <- rowSums(matrix(array$is_data[positions], scope$count)) > 0
  check_finite_terms(terms, array, positions, scope)
  if (evaluated$support %in% names(group_supports) && any(is_observed & is_input)) {
    abort_at_line(scope$line, "a node of {.val {array$name}} is only partly observed.")
  }
  constraints <- lapply(evaluated$constraints, flatten_constraint, scope$count)
  join_field <- function(field) unlist(lapply(constraints, `[[`, field))
  list(
    terms = terms, is_observed = is_observed, support = evaluated$support, inputs = get_node_ids(x$cells)[is_input],
    term_index = row(is_input)[is_input], low = join_field("low"), high = join_field("high"),
    limit = join_field("limit"), constraint_term = join_field("iteration"),
    is_simulable = has_simulator(chunk$relation$right)
  )
}

check_finite_terms <- function(terms, array, positions, scope) {
  # is.finite() is TRUE for a graph node, so only constant terms can fail.
  first_nonfinite <- which(!is.finite(terms))[1]
  if (!is.na(first_nonfinite)) {
    abort_at_line(scope$line, "{.val {format_cell_names(array$name, array$dim, positions[first_nonfinite, 1])}} has
                               a log density of {Re(terms[first_nonfinite])}, whatever the unknown nodes are.",
                  "Check its value and the parameters of its distribution.")
  }
}

# The entries of a `pair` of values that can be active constraints: those with a node, and no infinite side. `low` and
# `high` are node ids. Where one is 0, that side is the constant `limit`.
flatten_constraint <- function(pair, count) {
  cells <- lapply(pair, `[[`, "cells")
  if (!is_traced(cells) || any(vapply(cells, function(side) all(is.infinite(side)), NA))) {
    return(NULL)
  }
  size <- count * max(vapply(cells, ncol, 0))
  # A side with one row is recycled over iterations, and one with one column over entries.
  broadcast_side <- function(side, extract) {
    rep_len(if (nrow(side) < count) rep(extract(side), each = count) else extract(side), size)
  }
  low <- broadcast_side(cells[[1]], get_node_ids)
  high <- broadcast_side(cells[[2]], get_node_ids)
  limit <- broadcast_side(cells[[1]], Re) * (low == 0) + broadcast_side(cells[[2]], Re) * (high == 0)
  binds <- which((low > 0 | high > 0) & is.finite(limit))
  list(low = low[binds], high = high[binds], limit = limit[binds], iteration = rep_len(seq_len(count), size)[binds])
}

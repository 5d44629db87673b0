# A graph records arithmetic on a target's variables, for src/graph to evaluate with its gradient. Its two front ends
# are trace- (R functions) and bugs- (JAGS models).
#
# A *traced* vector is a complex one. An entry with no imaginary part is a constant. Otherwise that part is a node id,
# and the real part is 1 for a logical node, 2 for an integer one, and otherwise 0. So R's own c(), `[`, matrix() and
# the like rearrange nodes and constants together, with names and recycling, and only arithmetic needs a translation.

# The graph is released when `frame` exits.
create_local_graph <- function(frame = parent.frame()) {
  graph <- .Call(ffi_create_graph)
  do.call(on.exit, list(bquote(release_graph(.(graph))), add = TRUE), envir = frame)
  graph
}

release_graph <- function(graph) .Call(ffi_release_graph, graph)

# MAX_NODES in src/graph/builder.h.
max_graph_nodes <- 1e7

# Also called from C.
abort_graph_too_large <- function() {
  abort("The model needs more than the limit of {format_count(max_graph_nodes)} operations, or more memory than there
         is.", class = "steinmc_graph_too_large")
}

check_graph_size <- function(operations) if (operations > max_graph_nodes) abort_graph_too_large()

emit_inputs <- function(graph, count) .Call(ffi_emit_inputs, graph, count)

# The program that computes the number `total` from `inputs`.
compile_graph <- function(graph, total, inputs) .Call(ffi_compile_graph, graph, total, inputs)

# Also true of a list that holds a traced vector at any depth.
is_traced <- function(x) .Call(ffi_is_traced, x)

# 0 for a constant. The result has no names or dimensions.
get_node_ids <- function(x) .Call(ffi_get_node_ids, x)

is_node <- function(x) get_node_ids(x) > 0L

# Is `x` a logical traced vector, or a list that holds one?
has_mask <- function(x) .Call(ffi_has_mask, x)

has_object <- function(values) .Call(ffi_has_object, values)

# `x` as R would hold it if every node had the value 1 or TRUE.
replace_nodes <- function(x) .Call(ffi_replace_nodes, x)

# The nodes of `x`, with the constants, type and attributes of `prototype`.
insert_nodes <- function(prototype, x) .Call(ffi_insert_nodes, prototype, x)

# Converts a traced `x` with no nodes to a double vector.
unwrap_constants <- function(x) if (.Call(ffi_has_only_constants, x)) Re(x) else x

# Applies an entry of `graph_formulas`, or an operation of src/graph/operations.h, to each element, with recycling.
emit_op <- function(graph, name, ...) emit_op_list(graph, name, list(...))

emit_op_list <- function(graph, name, operands) {
  formula <- compiled_formulas[[name]]
  .Call(ffi_emit_formula, graph, if (is.null(formula)) cache_formula(name, length(operands)) else formula, operands)
}

# Reduces each of the `rows` rows of `x` with the associative operation `name`.
emit_reduction <- function(graph, name, x, rows = 1) .Call(ffi_emit_reduction, graph, name, x, rows, FALSE)

emit_scan <- function(graph, name, x, rows = 1) .Call(ffi_emit_reduction, graph, name, x, rows, TRUE)

emit_sum <- function(graph, x, rows = 1) if (length(x) == 0) numeric(rows) else emit_reduction(graph, "+", x, rows)

emit_variance <- function(graph, x) {
  deviations <- emit_op(graph, "-", x, emit_op(graph, "/", emit_sum(graph, x), length(x)))
  emit_op(graph, "/", emit_sum(graph, emit_op(graph, "^", deviations, 2)), length(x) - 1)
}

# The log of the sum of the exponentials.
emit_log_sum_exp <- function(graph, x, rows = 1) {
  largest <- emit_op(graph, "pmax", emit_reduction(graph, "pmax", x, rows), -.Machine$double.xmax)
  total <- emit_sum(graph, emit_op(graph, "exp", emit_op(graph, "-", x, largest)), rows)
  emit_op(graph, "+", largest, emit_op(graph, "log", total))
}

#' Entries of an array, where some of the indices are traced
#' @param cells Positions in `values`, as if each traced index were 1.
#' @param indices List with, for each traced index, its `value` at each of `cells`, and the `extent` and `stride` of
#'   its dimension. Values are rounded down, and give NaN outside the extent.
#' @noRd
emit_lookup <- function(graph, values, cells, indices) {
  if (length(indices) == 0) {
    return(values[cells])
  }
  offsets <- 0
  position <- 1
  for (index in indices) {
    if (index$extent == 0) {
      return(rep(NaN, length(index$value)))
    }
    position <- if (length(indices) == 1) index$value else
      emit_op(graph, "add_index", position, index$value, index$extent, length(offsets))
    offsets <- c(outer(offsets, (seq_len(index$extent) - 1) * index$stride, `+`))
  }
  # A table holds only the entries that an index can reach, so a result depends on no others.
  starts <- unique(c(cells))
  check_graph_size(length(starts) * as.double(length(offsets)))
  tables <- vapply(starts, function(start) emit_matrix_op(graph, "table", matrix(values[start + offsets])), 0i)
  emit_op(graph, "lookup", tables[match(cells, starts)], position, length(offsets))
}

# Sorts each row of a matrix, by Batcher's merge exchange (Knuth, volume 3, algorithm 5.2.2M).
emit_sort <- function(graph, x) {
  offsets <- seq_len(ncol(x)) - 1L
  powers <- rev(2L^(seq_len(ceiling(log2(max(1, ncol(x))))) - 1L))
  for (p in powers) {
    gaps <- c(p, powers[powers > p] - p)
    for (k in seq_along(gaps)) {
      low <- 1 + offsets[bitwAnd(offsets, p) == p * (k > 1) & offsets + gaps[k] < ncol(x)]
      pair <- list(x[, low], x[, low + gaps[k]])
      x[, low] <- emit_op(graph, "pmin", pair[[1]], pair[[2]])
      x[, low + gaps[k]] <- emit_op(graph, "pmax", pair[[1]], pair[[2]])
    }
  }
  x
}

# Evaluates an expression of a BUGS model for all iterations of its loops at once.
#
# A `scope` has the `model`, the `line`, the `count` of iterations, and the values of the `counters` in each iteration.
# A *value* has `cells`, a traced matrix (see graph-values.R) with a row per iteration or one row for all; and `dim`,
# the shape of one row's contents, which is empty for a scalar. As in JAGS, only t() gives an extent of 1.

new_value <- function(cells, rows, dim = length(cells) / rows) {
  dim(cells) <- c(rows, prod(dim))
  list(cells = cells, dim = if (prod(dim) != 1) dim)
}

drop_extents <- function(dim) as.double(dim[dim != 1])

# Applies `callback` to the constants in `value` that are not integers. The real part of a node is an integer.
map_fractions <- function(value, callback) {
  numbers <- Re(value$cells)
  fractions <- which(numbers != floor(numbers))
  if (length(fractions) > 0) value$cells[fractions] <- callback(numbers[fractions])
  value
}

# The cells of `value`, recycled to `rows` rows.
broadcast_cells <- function(value, rows) {
  if (nrow(value$cells) == rows) value$cells else value$cells[rep(1, rows), , drop = FALSE]
}

count_rows <- function(values) {
  rows <- 0
  for (value in values) rows <- max(rows, dim(value$cells)[1])
  rows
}

subset_scope <- function(scope, iterations) {
  replace(scope, c("count", "counters"), list(length(iterations), lapply(scope$counters, `[`, iterations)))
}

# Signals map_iteration_groups() to split the iterations by `keys` (one per iteration) unless all are equal. Iterations
# in which a range such as 1:n[i] differs in length cannot share a matrix.
require_uniform_keys <- function(keys) {
  if (any(keys != keys[1])) stop(errorCondition("", keys = keys, class = "steinmc_ragged_iterations"))
}

# A list of the results of `callback(scope)`, for the fewest groups of iterations that each have one shape.
map_iteration_groups <- function(scope, callback) {
  if (scope$count <= 1) {
    return(if (scope$count == 1) list(callback(scope)))
  }
  result <- tryCatch(list(callback(scope)), steinmc_ragged_iterations = function(signal) signal$keys)
  if (is.list(result)) {
    return(result)
  }
  groups <- unname(split(seq_len(scope$count), result))
  do.call(c, lapply(groups, function(iterations) map_iteration_groups(subset_scope(scope, iterations), callback)))
}

# For each row of a traced matrix, the index of the first identical row.
match_traced_rows <- function(cells) match_rows(cbind(Re(cells), Im(cells)))

evaluate_code <- function(code, scope) {
  if (is.numeric(code)) {
    return(new_value(code, 1))
  }
  if (is.symbol(code) && !is.null(scope$counters[[as.character(code)]])) {
    return(new_value(scope$counters[[as.character(code)]], scope$count))
  }
  if (is.symbol(code) || identical(code[[1]], quote(`[`))) {
    return(read_variable(split_variable(code), scope))
  }
  name <- as.character(code[[1]])
  arguments <- as.list(code)[-1]
  if (name %in% names(bugs_array_functions)) {
    return(evaluate_deduplicated(code, scope, function(scope) call_array_function(name, arguments, scope)))
  }
  call_scalar_function(name, arguments, scope)
}

# Iterations that differ only in counters that `code` does not use share one result, as in sum(x[, j]).
evaluate_deduplicated <- function(code, scope, callback) {
  used <- scope$counters[names(scope$counters) %in% all.vars(code)]
  if (length(used) %in% c(0, length(scope$counters))) {
    return(callback(scope))
  }
  first <- match_traced_rows(do.call(cbind, unname(used)))
  kept <- unique(first)
  iterations <- match(first, kept)
  value <- tryCatch(
    callback(subset_scope(scope, kept)),
    steinmc_ragged_iterations = function(signal) require_uniform_keys(signal$keys[iterations])
  )
  new_value(broadcast_cells(value, length(kept))[iterations, ], scope$count, value$dim)
}

# Applies a formula or an operation to values that are single numbers, or of one shape.
apply_to_values <- function(name, values, scope) {
  rows <- count_rows(values)
  shape <- NULL
  for (k in seq_along(values)) {
    value <- values[[k]]
    if (length(value$dim) > 0) {
      if (length(shape) > 0 && !identical(drop_extents(value$dim), drop_extents(shape))) {
        abort_at_line(scope$line, "arrays of sizes {paste(shape, collapse = ' x ')} and
                                   {paste(value$dim, collapse = ' x ')} cannot be combined.")
      }
      shape <- value$dim
      check_graph_size(rows * prod(shape))
      value$cells <- broadcast_cells(value, rows)
    }
    values[[k]] <- value$cells
  }
  new_value(emit_op_list(scope$model$graph, name, values), rows, shape %||% 1)
}

# apply_to_values() for operands that may also be plain numbers.
apply_op <- function(scope, name, ...) {
  apply_to_values(name, lapply(list(...), function(value) if (is.list(value)) value else new_value(value, 1)), scope)
}

# The cells of a value that must be constant given the data. `description` names it in the error.
get_constant_cells <- function(value, scope, description) {
  cells <- unwrap_constants(value$cells)
  if (is.complex(cells)) abort_at_line(scope$line, "{description} must depend only on the data.")
  cells
}

# JAGS's tolerance for an observed sum. Here it also serves for an index.
bugs_tolerance <- sqrt(.Machine$double.eps)

get_integer_cells <- function(value, scope, description) {
  cells <- get_constant_cells(value, scope, description)
  rounded <- floor(cells + 0.5)
  if (!isTRUE(max(0, abs(cells - rounded)) <= bugs_tolerance)) {
    abort_at_line(
      scope$line, "{description} is {cells[order(abs(cells - rounded))[length(cells)]]}, which is not an integer."
    )
  }
  rounded
}

# The start and the length of the range a:b in each iteration. It is empty if b < a.
evaluate_range <- function(arguments, scope) {
  ends <- lapply(arguments, function(code) get_integer_cells(evaluate_code(code, scope), scope, "the end of a range"))
  if (any(vapply(ends, ncol, 0) != 1)) abort_at_line(scope$line, "the ends of a range must be scalars.")
  lengths <- pmax(c(ends[[2]]) - c(ends[[1]]) + 1, 0)
  check_model_nodes(sum(lengths), scope$line)
  list(start = rep_len(ends[[1]], length(lengths)), length = lengths)
}

# The values of some indices; NULL for an empty one.
evaluate_indices <- function(indices, scope) {
  lapply(indices, function(code) if (!is.null(code)) evaluate_code(code, scope))
}

#' The positions that `indices` select in an array of shape `dim`
#' @return A value that holds the positions; and also the `extents` selected on every axis, and any `traced` indices as
#'   emit_lookup() takes them.
#' @noRd
locate_cells <- function(name, dim, indices, scope) {
  if (length(indices) > 0 && length(indices) != length(dim)) {
    abort_at_line(
      scope$line, "{.val {name}} has {length(dim)} dimension{?s}, but is given {length(indices)} ind{?ex/ices}."
    )
  }
  is_empty <- lengths(indices) == 0
  if (all(is_empty)) {
    return(c(new_value(seq_len(prod(dim)), 1, drop_extents(dim)), list(extents = dim)))
  }
  for (axis in which(is_empty)) indices[[axis]] <- new_value(seq_len(dim[axis]), 1)
  rows <- count_rows(indices)
  shape <- vapply(indices, function(index) ncol(index$cells), 0)
  check_graph_size(rows * prod(shape))
  positions <- 1
  traced <- list()
  for (axis in seq_along(dim)) {
    previous_axes <- seq_len(axis - 1)
    columns <- rep_len(rep(seq_len(shape[axis]), each = prod(shape[previous_axes])), prod(shape))
    index <- c(unwrap_constants(broadcast_cells(indices[[axis]], rows))[, columns])
    if (is.complex(index)) {
      traced <- c(traced, list(list(value = index, extent = as.double(dim[axis]), stride = prod(dim[previous_axes]))))
    } else {
      positions <- positions + (check_bugs_index(index, name, dim[axis], scope) - 1) * prod(dim[previous_axes])
    }
  }
  selection <- new_value(rep_len(positions, rows * prod(shape)), rows, drop_extents(shape))
  c(selection, list(extents = shape, traced = traced))
}

check_bugs_index <- function(index, name, extent, scope) {
  index <- get_integer_cells(list(cells = index), scope, paste("an index of", name))
  if (min(1, index) < 1 || max(0, index) > extent) {
    abort_at_line(
      scope$line, "an index of {.val {name}} is {index[index < 1 | index > extent][1]}, outside its range of 1 to
                   {extent}."
    )
  }
  index
}

format_cell_names <- function(name, dim, positions) {
  if (prod(dim) == 1) {
    return(rep(name, length(positions)))
  }
  indices <- arrayInd(as.integer(positions), as.integer(dim))
  pattern <- sprintf("%s[%s]", name, paste(rep("%d", length(dim)), collapse = ","))
  do.call(sprintf, c(pattern, lapply(seq_along(dim), function(axis) indices[, axis])))
}

read_variable <- function(variable, scope) {
  indices <- evaluate_indices(variable$indices, scope)
  array <- get_model_array(variable$name, scope)
  selection <- locate_cells(variable$name, array$dim, indices, scope)
  positions <- c(selection$cells)
  # While an array is being sized, only its data cells are known.
  undefined <- if (length(selection$traced) == 0) positions[!(array$is_known %||% logical(max(positions)))[positions]]
  if (length(undefined) > 0) {
    abort_at_line(scope$line, "{.val {format_cell_names(variable$name, array$dim, undefined[1])}} is used, but has
                               no value.",
                  "Define it in the model, or give it in {.arg data}.")
  }
  new_value(
    emit_lookup(scope$model$graph, array$cells, positions, selection$traced), nrow(selection$cells), selection$dim
  )
}

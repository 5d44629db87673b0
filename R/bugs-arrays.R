# The arrays of a BUGS model, each evaluated lazily because relations may come in any order.
#
# An array is an environment with its `dim`, its traced `cells`, an `is_known` flag per cell (set by data or a
# relation), and the `chunks` that define it. A chunk is a relation in one group of its loop iterations: the `relation`,
# the `scope`, and `selection`, a value with the positions that it defines. An array's `state` goes from "sizing" to
# "sized", "defining", possibly "recursive" (see bugs-define.R), and "defined".

# Limit on array cells and on loop iterations. A model of this size takes a few seconds to load.
max_model_nodes <- 2e6

check_model_nodes <- function(count, line) {
  if (count > max_model_nodes) {
    abort_at_line(
      line, "the model would have {format_count(count)} nodes or more, and the limit is
             {format_count(max_model_nodes)}."
    )
  }
}

# A model in which each array on the left of one of the `relations` has been evaluated.
define_bugs_model <- function(graph, relations, declared, data) {
  names <- vapply(relations, `[[`, "", "name")
  model <- list2env(list(
    graph = graph, relations = list2env(split(as.list(relations), names)), defined_names = unique(names),
    declared = declared, data = data, arrays = new.env(parent = emptyenv()), node_count = 0, recursive_count = 0
  ))
  model$defined_arrays <- lapply(model$defined_names, function(name) {
    line <- model$relations[[name]][[1]]$line
    tryCatch(get_model_array(name, new_root_scope(model, line)), stackOverflowError = function(error) {
      abort_at_line(line, "{.val {name}} has too long a chain of forward references.", "Define its parents first.")
    })
  })
  model
}

new_root_scope <- function(model, line) list(model = model, line = line, count = 1, counters = list())

get_loop_scope <- function(loop, model) {
  if (is.null(loop)) {
    return(new_root_scope(model, NA))
  }
  if (!identical(loop$scope$model, model)) {
    outer <- replace(get_loop_scope(loop$outer, model), "line", loop$line)
    outer$counters$.iteration <- seq_len(outer$count)
    parts <- map_iteration_groups(outer, function(scope) evaluate_loop_range(loop$range, scope))
    scope <- subset_scope(outer, unlist(lapply(parts, `[[`, "iterations")))
    scope$counters$.iteration <- NULL
    scope$counters[[loop$counter]] <- as.double(unlist(lapply(parts, `[[`, "values")))
    loop$scope <- scope
  }
  loop$scope
}

# The `values` of a loop counter, and which of the outer `iterations` each belongs to.
evaluate_loop_range <- function(range, scope) {
  iterations <- scope$counters$.iteration
  if (is.call(range) && identical(range[[1]], quote(`:`))) {
    ends <- lapply(evaluate_range(as.list(range)[-1], scope), rep_len, scope$count)
    check_model_nodes(sum(ends$length), scope$line)
    return(
      list(iterations = rep(iterations, ends$length), values = rep(ends$start, ends$length) + sequence(ends$length) - 1)
    )
  }
  value <- evaluate_code(range, scope)
  check_model_nodes(ncol(value$cells) * scope$count, scope$line)
  values <- get_integer_cells(list(cells = broadcast_cells(value, scope$count)), scope, "the counter of a loop")
  list(iterations = rep(iterations, each = ncol(values)), values = c(t(values)))
}

# An array whose `dim` is known, but whose cells may not be.
get_array_layout <- function(name, scope) {
  model <- scope$model
  array <- model$arrays[[name]]
  if (is.null(array)) {
    if (is.null(model$data[[name]]) && is.null(model$relations[[name]])) {
      abort_at_line(
        scope$line, "{.val {name}} is used, but is not defined.", "Define it in the model, or give it in {.arg data}."
      )
    }
    array <- model$arrays[[name]] <- list2env(list(name = name, state = "sizing"))
    build_array_layout(array, model)
  }
  if (is.null(array$dim)) {
    # Only a scalar can be read before its own relation has determined its shape.
    if (!isTRUE(array$is_unindexed)) abort_at_line(scope$line, "the size of {.val {name}} depends on itself.")
    fill_array(array, 1, model)
  }
  array
}

build_array_layout <- function(array, model) {
  relations <- model$relations[[array$name]]
  array$dim <- get_declared_dim(array$name, model)
  # The ranges of its own loops may read its data.
  array$cells <- c(model$data[[array$name]])
  if (!is.null(array$cells)) array$is_known <- !is.na(array$cells)
  chunks <- do.call(c, lapply(relations, function(relation) {
    scope <- replace(get_loop_scope(relation$loop, model), "line", relation$line)
    map_iteration_groups(scope, function(scope) {
      indices <- evaluate_indices(relation$indices, scope)
      for (index in Filter(length, indices)) get_constant_cells(index, scope, "an index on the left")
      list(relation = relation, scope = scope, indices = indices)
    })
  }))
  array$chunks <- chunks
  dim <- array$dim %||% infer_array_dim(array, chunks)
  if (array$state == "sizing") fill_array(array, dim, model)
  if (prod(dim) != prod(array$dim)) {
    abort_at_line(relations[[1]]$line, "the size of {.val {array$name}} depends on itself.")
  }
}

# The dimensions from a `var` declaration or from the data; otherwise NULL.
get_declared_dim <- function(name, model) {
  declared <- model$declared[[name]]
  data_dim <- dim(model$data[[name]])
  if (is.null(declared$indices)) {
    return(data_dim)
  }
  scope <- new_root_scope(model, declared$line)
  dim <- unlist(
    lapply(declared$indices, function(code) get_integer_cells(evaluate_code(code %||% 0, scope), scope, "a dimension"))
  )
  if (any(dim < 1)) abort_at_line(declared$line, "each dimension of {.val {name}} must be at least 1.")
  if (!is.null(data_dim) && !identical(drop_extents(dim), drop_extents(data_dim))) {
    abort_at_line(
      declared$line, "{.val {name}} is declared as {paste(dim, collapse = ' x ')}, but its data are
                      {paste(data_dim, collapse = ' x ')}."
    )
  }
  dim
}

# The largest index on the left-hand side; or, for an array defined without indices, the right-hand side's shape.
infer_array_dim <- function(array, chunks) {
  if (length(chunks) == 0) {
    return(0)
  }
  scope <- chunks[[1]]$scope
  axes <- length(chunks[[1]]$indices)
  extents <- vapply(seq_len(axes), function(axis) {
    max(0, unlist(lapply(chunks, function(chunk) Re(chunk$indices[axis][[1]]$cells %||% 0))), na.rm = TRUE)
  }, 0)
  if (axes > 0 && all(extents > 0)) {
    return(round(extents))
  }
  if (any(extents > 0)) {
    abort_at_line(
      scope$line, "the size of {.val {array$name}} is not known.", "Write its ranges out, as in {.code x[i, 1:n]}."
    )
  }
  array$is_unindexed <- TRUE
  dim <- drop_extents(infer_relation_shape(chunks[[1]]$relation, subset_scope(scope, 1)))
  if (length(dim) > 0) dim else 1
}

infer_relation_shape <- function(relation, scope) {
  if (!relation$is_random) {
    return(infer_shape(relation$right, scope))
  }
  name <- resolve_alias(as.character(relation$right[[1]]))
  if (name %in% vector_distributions) rep(infer_shape(relation$right[[2]], scope), 1 + (name == "dscaled.wishart"))
}

# Locates the chunks in the array, and creates a graph input for each unobserved random node.
fill_array <- function(array, dim, model) {
  if (length(array$chunks) > 0) {
    model$node_count <- model$node_count + prod(dim)
    check_model_nodes(model$node_count, array$chunks[[1]]$scope$line)
  }
  array$dim <- dim
  cells <- c(model$data[[array$name]]) %||% rep(NA_real_, prod(dim))
  array$is_data <- !is.na(cells)
  array$chunks <- do.call(c, lapply(array$chunks, locate_chunk, array))
  positions <- lapply(array$chunks, function(chunk) c(chunk$selection$cells))
  defined <- unlist(positions)
  duplicate <- anyDuplicated(defined)
  if (duplicate > 0) {
    line <- array$chunks[[rep(seq_along(positions), lengths(positions))[duplicate]]]$scope$line
    abort_at_line(line, "{.val {format_cell_names(array$name, dim, defined[duplicate])}} is defined twice.")
  }
  is_random <- vapply(array$chunks, function(chunk) chunk$relation$is_random, NA)
  random <- unlist(positions[is_random])
  array$unknown <- which(replace(logical(length(cells)), random, TRUE) & !array$is_data)
  if (length(array$unknown) > 0) cells[array$unknown] <- emit_inputs(model$graph, length(array$unknown))
  array$pending <- unlist(positions[!is_random])
  array$cells <- cells
  array$is_known <- replace(array$is_data, defined, TRUE)
  array$state <- "sized"
}

# A list of `chunk` with its `selection`, split into observed and unobserved iterations for an observable function.
locate_chunk <- function(chunk, array) {
  selection <- locate_cells(array$name, array$dim, chunk$indices, chunk$scope)
  if (length(selection$cells) == 0) abort_at_line(chunk$scope$line, "a range on the left is empty.")
  check_model_nodes(ncol(selection$cells) * chunk$scope$count, chunk$scope$line)
  chunk$selection <- new_value(broadcast_cells(selection, chunk$scope$count), chunk$scope$count, selection$dim)
  if (!chunk$relation$is_random || !as.character(chunk$relation$right[[1]]) %in% observable_functions) {
    return(list(chunk))
  }
  observed <- array$is_data[chunk$selection$cells[, 1]]
  lapply(unname(split(seq_along(observed), observed)), function(iterations) {
    chunk$relation$is_random <- observed[iterations[1]]
    chunk$scope <- subset_scope(chunk$scope, iterations)
    chunk$selection$cells <- chunk$selection$cells[iterations, , drop = FALSE]
    chunk
  })
}

# Calls `callback(scope, positions)` for each group of iterations in which the right-hand side of `chunk` has one shape.
map_chunk_groups <- function(chunk, callback) {
  scope <- chunk$scope
  scope$counters$.iteration <- seq_len(scope$count)
  map_iteration_groups(scope, function(scope) {
    positions <- chunk$selection$cells[scope$counters$.iteration, , drop = FALSE]
    scope$counters$.iteration <- NULL
    callback(scope, positions)
  })
}

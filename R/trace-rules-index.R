# Rules that select entries. R does it, unless the selection itself depends on the variables. Names and types
# then do too, so these rules set their own attributes.

new_extract_rule <- function(name) {
  function(graph, x, ...) {
    indices <- as.list(substitute(list(...)))[-1]
    if (!is_traced(indices)) {
      return(apply_structural(name, c(list(x), indices)))
    }
    if (is.list(x) || has_mask(indices) || is_traced(indices[nzchar(names(indices))])) {
      abort_trace("it subsets by a condition on the variables, so that the length varies")
    }
    extract_entries(graph, name, x, indices)
  }
}

extract_entries <- function(graph, name, x, indices) {
  positional <- indices[!(names(indices) %||% "") %in% c("drop", "exact")]
  axes <- which(vapply(positional, is.complex, NA))
  cells <- `attributes<-`(seq_along(x), attributes(x))
  if (length(positional) > 1) {
    extents <- dim(x)
    dimnames(cells)[axes] <- lapply(dimnames(x)[axes], obscure_names, graph = graph)
    layout <- do.call(`[`, c(list(cells), as_first_indices(positional), drop = FALSE))
    values <- lapply(axes, function(axis) positional[[axis]][slice.index(layout, axis)])
  } else {
    index <- positional[[1]]
    by_rows <- is.matrix(index) && ncol(index) == length(dim(x))
    extents <- if (by_rows) dim(x) else length(x)
    names(cells) <- obscure_names(graph, names(x))
    values <- if (by_rows) split(index, col(index)) else list(index)
    axes <- seq_along(values)
  }
  cells <- do.call(name, c(list(cells), as_first_indices(indices)))
  lookups <- Map(function(value, axis) {
    list(value = emit_index(graph, value, extents[axis]),
         extent = extents[axis], stride = prod(extents[seq_len(axis - 1)]))
  }, values, axes)
  entries <- emit_lookup(graph, as.vector(x), as.vector(cells), lookups)
  prototype <- `attributes<-`(as.vector(Re(entries), typeof(replace_nodes(x))), attributes(cells))
  insert_nodes(prototype, entries)
}

as_first_indices <- function(indices) {
  traced <- vapply(indices, is.complex, NA)
  replace(indices, traced, lapply(indices[traced], function(index) replace(Re(index), TRUE, 1)))
}

# Outside the extent, R's result has another length, or is an error.
emit_index <- function(graph, index, extent) {
  index <- emit_op(graph, "avoid_integer", as.vector(index))
  mark_unless(graph, emit_op(graph, "require_index", index, extent))
  index
}

# With a traced index, only a scalar can be assigned: to one element of a vector, or through a logical mask.
new_replace_rule <- function(name) {
  function(graph, x, ..., value) {
    indices <- as.list(substitute(list(...)))[-1]
    arguments <- c(list(x), indices, list(value = value))
    if (!is_traced(indices)) {
      return(apply_structural(name, arguments))
    }
    index <- as.vector(indices[[1]])
    expected_lengths <- c(1, 1, if (has_mask(index)) length(x) else 1)
    if (is.list(x) || any(lengths(list(indices, value, index)) != expected_lengths)) {
      abort_trace("it assigns to indices that depend on the variables")
    }
    if (!has_mask(index)) {
      index <- emit_op(graph, "==", emit_op(graph, "floor", emit_index(graph, index, length(x))), seq_along(x))
    }
    entries <- emit_op(graph, "ifelse", replace_missing_data(index, 0), value, x)
    insert_nodes(do.call(name, replace_nodes(arguments)), entries)
  }
}

trace_ifelse <- function(graph, test, yes, no) {
  if (is_traced(test) && !is_same_type(yes, no)) abort_trace("the type of an ifelse() in it depends on the variables")
  branches <- lapply(c(TRUE, FALSE), function(outcome) {
    ifelse(replace(replace_nodes(test), is_node(test), outcome), replace_nodes(yes), replace_nodes(no))
  })
  entries <- emit_op(graph, "ifelse", test, rep_len(yes, length(test)), rep_len(no, length(test)))
  insert_nodes(select_prototype(branches), entries)
}

trace_sort <- function(graph, x, decreasing = FALSE) {
  if (is.object(x) || has_mask(x) || is_traced(decreasing)) abort_untraceable("sort")
  # R drops missing values.
  mark_unless(graph, emit_op(graph, "==", x, x))
  sorted <- c(emit_sort(graph, matrix(x, 1)))
  stats::setNames(if (decreasing) rev(sorted) else sorted, obscure_names(graph, names(x)))
}

selection_rules <- list(
  `[` = new_extract_rule("["), `[[` = new_extract_rule("[["),
  `[<-` = new_replace_rule("[<-"), `[[<-` = new_replace_rule("[[<-"), ifelse = trace_ifelse, sort = trace_sort
)

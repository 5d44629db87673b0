# The space of a BUGS model's variables, from their distributions.

#' @param is_kept For each input, is it a variable?
#' @param is_included For each term, is it in the log density?
#' @return A list of the `space`, and of the continuous variables in which the density has a discontinuity or a
#'   support boundary that the space cannot describe (`discontinuous`).
#' @noRd
build_bugs_space <- function(model, is_kept, is_included) {
  nodes <- model$nodes
  inputs <- nodes$inputs[is_kept]
  term_index <- nodes$term_index[is_kept]
  support <- nodes$support[term_index]
  is_discrete <- support %in% discrete_supports
  constraints <- nodes$constraints
  bounds <- find_constant_bounds(nodes, inputs, is_included, is_discrete)
  lower <- bounds$lower
  upper <- bounds$upper
  low <- bounds$low
  high <- bounds$high
  space <- fix_variables(new_space(nodes$names[is_kept], lower, upper), which(is_discrete), support[is_discrete])
  check_bugs_bounds(space)

  is_real <- support == "real"
  pairs <- which(bounds$is_other & is_real[low] & is_real[high])
  sequences <- Filter(
    function(members) get_ordered_range(members, lower[members], upper[members])$fits,
    find_ordered_sequences(low[pairs], high[pairs])
  )
  other <- setdiff(which(bounds$is_other), pairs[low[pairs] %in% unlist(sequences)])
  discontinuities <- unique(model$discontinuities) %||% numeric()
  discontinuities <- discontinuities[find_ancestors(model$graph, nodes$terms[is_included], discontinuities)]
  # Converts node ids to traced values. A constant side has id 0, which depends on nothing.
  boundary_nodes <- c(1i * c(constraints$low[other], constraints$high[other]), discontinuities)
  is_discontinuous <- find_ancestors(model$graph, boundary_nodes, inputs) & !is_discrete

  space <- add_constraint_groups(space, "ordered", sequences)
  for (kind in c("simplex", "covariance")) {
    columns <- which(support == kind & is_included[term_index])
    groups <- unname(split(columns, term_index[columns]))
    # A bound on one entry, as from a censored weight, is a support boundary within the group.
    is_discontinuous[columns] <- is_discontinuous[columns] | is.finite(lower[columns]) | is.finite(upper[columns])
    space$lower[columns] <- -Inf
    space$upper[columns] <- Inf
    space <- add_constraint_groups(space, kind, groups)
  }
  list(space = space, discontinuous = which(is_discontinuous))
}

# The `lower` and `upper` bound of each of `inputs`. And for each constraint, the indices of its `low` and `high` sides
# among `inputs`, and whether it applies but is not such a bound (`is_other`).
find_constant_bounds <- function(nodes, inputs, is_included, is_discrete) {
  constraints <- lapply(nodes$constraints, function(field) field %||% integer())
  is_active <- is_included[constraints$term]
  low <- match(constraints$low, get_node_ids(inputs))
  high <- match(constraints$high, get_node_ids(inputs))
  is_lower <- is_active & constraints$low == 0 & !is.na(high)
  is_upper <- is_active & constraints$high == 0 & !is.na(low)
  list(
    lower = find_tightest_bounds(constraints$limit[is_lower], high[is_lower], is_discrete),
    upper = -find_tightest_bounds(-constraints$limit[is_upper], low[is_upper], is_discrete),
    low = low, high = high, is_other = is_active & !is_lower & !is_upper
  )
}

# For each variable, the largest of its `limits`, rounded up if it is discrete.
find_tightest_bounds <- function(limits, variables, is_discrete) {
  ascending <- order(limits)
  largest <- rep(-Inf, length(is_discrete))
  largest[variables[ascending]] <- limits[ascending]
  largest[is_discrete] <- ceiling(largest[is_discrete])
  largest
}

check_bugs_bounds <- function(space) {
  empty_index <- find_empty_range(space)
  if (!is.na(empty_index)) {
    abort("The support of {.val {space$labels[empty_index]}} is empty: its lower bound is {space$lower[empty_index]},
           and its upper bound is {space$upper[empty_index]}.",
          "Check its distribution, and any truncation or censoring.")
  }
}

# The sequences a < b < c among pairs `low` < `high`, in which no variable has two predecessors or two successors.
find_ordered_sequences <- function(low, high) {
  distinct <- !duplicated(complex(real = low, imaginary = high))
  low <- low[distinct]
  high <- high[distinct]
  branching <- c(low[duplicated(low)], high[duplicated(high)])
  successor <- replace(rep(NA_integer_, max(0, low, high)), low, high)
  sequences <- lapply(setdiff(low, high), function(first) {
    members <- first
    while (!is.na(successor[first]) && !first %in% branching) members[length(members) + 1] <- first <- successor[first]
    members
  })
  Filter(function(members) !any(members %in% branching), sequences)
}

# Checks that points lie in their space.

# Relative tolerance on equality constraints, for values rounded in a file: two significant digits suffice.
rounding_tolerance <- 0.02

#' Finds points outside the space, and projects rounded points onto their constraints
#' @param x Double matrix of finite values on the constrained scale.
#' @return A list of the `constrained` and `unconstrained` values, and `violations`: for each row, the index of a
#'   variable outside its support, or 0. It is `NULL` if there is none.
#' @noRd
project_to_space <- function(space, x) {
  u <- unconstrain_points(space, x)
  violations <- NULL
  flag_rows <- function(rows, j) if (any(rows)) violations <<- replace(violations %||% integer(nrow(x)), rows, j)
  if (!identical(u, x) && !is.finite(sum(u))) {
    for (k in rev(seq_len(ncol(u)))) flag_rows(!is.finite(u[, k]), space$coordinate_columns[k])
  }
  for (j in get_discrete_columns(space)) {
    flag_rows(x[, j] != round(x[, j]) | x[, j] < space$lower[j] | x[, j] > space$upper[j], j)
  }
  redundant <- Filter(function(group) sum(group$columns > 0) > length(group$coordinate_columns), space$groups)
  exact <- if (length(redundant) > 0) constrain_points(space, u)
  for (group in redundant) {
    values <- x[, group$columns, drop = FALSE]
    size <- rowSums(abs(values))
    violated <- rowSums(abs(values - exact[, group$columns])) > rounding_tolerance * (size + stats::median(size)) / 2
    flag_rows(violated %in% TRUE, group$coordinate_columns[1])
    x[, group$columns] <- exact[, group$columns]
  }
  list(constrained = x, unconstrained = u, violations = violations)
}

# The same, with an error for any violation. `locate` formats a row number, as in "chain 2, row 17".
check_in_space <- function(space, x, arg, locate) {
  projected <- project_to_space(space, x)
  row <- match(TRUE, projected$violations > 0)
  if (!is.na(row)) abort_outside_support(space, x, row, projected$violations[row], arg, locate)
  projected
}

abort_outside_support <- function(space, x, row, j, arg, locate) {
  limits <- c(space$lower[j], space$upper[j])
  if (j %in% get_discrete_columns(space)) {
    abort(
      "Variable {.val {space$labels[j]}} of {.arg {arg}} is {format(x[[row, j]])} at {locate(row)}, which is not a
       whole number from {limits[1]} to {limits[2]}.",
      "Correct its {.arg support}, {.arg lower} or {.arg upper}."
    )
  }
  group <- Find(function(group) j %in% group$columns, space$groups)
  if (is.null(group)) {
    abort(
      "Variable {.val {space$labels[j]}} of {.arg {arg}} is {format(x[[row, j]])} at {locate(row)},
       which is {if (x[row, j] %in% limits) 'on' else 'outside'} its bounds ({toString(limits)}).",
      if (x[row, j] %in% limits && sum(x[, j] == x[row, j]) > 1) {
        "A point mass on a bound cannot be tested. For reversible jump, leave the bound at 0 undeclared."
      },
      "Give values on the natural scale and strictly inside the bounds, or correct {.arg lower} and {.arg upper}."
    )
  }
  abort(
    "Variables {.val {space$labels[group$columns]}} of {.arg {arg}} must {group_supports[[group$support]]$values}, but
     at {locate(row)} they are {toString(signif(x[row, group$columns], 6), width = 120)}.",
    "Give all of them on the natural scale, with enough digits, or correct {.arg support}."
  )
}

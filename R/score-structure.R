# Infers undeclared constraints. Those that the draws and the target identify unambiguously are added to its space.

# Fewer draws than this could be integers by chance.
min_structure_draws <- 30

#' @param x Double matrix of draws on the constrained scale.
#' @param score `NULL`, or a matrix of precomputed scores.
#' @return `target`, with the inferred constraints in its space.
#' @noRd
infer_constraints <- function(target, x, score) {
  if (!is_user_target(target) || nrow(x) < min_structure_draws) {
    return(target)
  }
  integers <- find_integer_columns(target, x, score)
  space <- fix_variables(target$space, integers, "integer")
  space$inferred <- integers
  space <- add_constraint_groups(space, "simplex", detect_simplexes(space, x))
  if (has_log_density(target) || !is.null(target[["score"]])) {
    space <- add_constraint_groups(space, "angle", as.list(find_periodic_columns(target, space, x)))
  }
  replace(target, "space", list(space))
}

find_undeclared_columns <- function(target, space) {
  declared <- expand_supports(target$declared$support, space$dim, target$variables)
  setdiff(get_scalar_columns(space), which(declared == "real"))
}

# A user-supplied score marks its variable as continuous, unless it is always 0. Constant draws give no information.
find_integer_columns <- function(target, x, score) {
  candidates <- find_undeclared_columns(target, target$space)
  integers <- Filter(function(j) is_integer_valued(x[, j]), candidates[x[1, candidates] == round(x[1, candidates])])
  subsample <- x[select_spaced_rows(nrow(x), 200), , drop = FALSE]
  if (length(integers) == 0 || all(subsample == rep(subsample[1, ], each = nrow(subsample)))) {
    return(integer())
  }
  if (is.null(score) && needs_differences(target)) {
    return(integers)
  }
  score <- score %||% evaluate_constrained(target, subsample, 1L, function(row) "a draw")$score
  integers[colSums(score[, integers, drop = FALSE] != 0, na.rm = TRUE) == 0]
}

# Rows of one array variable that are declared positive, and sum to 1 with an error far below their sd.
detect_simplexes <- function(space, x) {
  positive <- intersect(get_scalar_columns(space), which(space$lower == 0 & space$upper >= 1))
  groups <- Filter(function(columns) length(columns) > 1, split_by_base_name(space$labels, positive))
  sets <- do.call(c, lapply(unname(groups), function(columns) {
    lapply(split_by_row(parse_indices(space$labels[columns])), function(set) columns[set])
  }))
  Filter(function(columns) {
    abs(sum(x[1, columns]) - 1) < rounding_tolerance && length(columns) > 1 &&
      max(abs(rowSums(x[, columns]) - 1)) < rounding_tolerance * max(summarise_columns(x[, columns])$sd)
  }, sets)
}

# The log density, or else the score, at one constrained point. NaN where it fails.
probe_target <- function(target, point) {
  target <- drop_constraints(target)
  evaluate_probe <- function() {
    if (has_log_density(target)) evaluate_point(target, point, FALSE)$log_density else
      evaluate_point(target, point)$score
  }
  tryCatch(suppressWarnings(evaluate_probe()), error = function(error) NaN)
}

# No proper density on the real line is periodic, so a variable with period 2 pi is an angle.
find_periodic_columns <- function(target, space, x) {
  candidates <- find_undeclared_columns(target, space)
  candidates <- candidates[space$upper[candidates] - space$lower[candidates] == Inf]
  probe_shifted <- function(columns, row, by) probe_target(target, replace(x[row, ], columns, x[row, columns] + by))
  is_close <- function(a, b) isTRUE(all(abs(a - b) <= 1e-9 * (1 + abs(a))))
  rows <- select_spaced_rows(nrow(x), 3)
  at_draws <- lapply(rows, probe_shifted, columns = integer(), by = 0)
  is_angle <- function(j) {
    is_periodic <- function(k, periods) is_close(at_draws[[k]], probe_shifted(j, rows[k], 2 * pi * periods))
    is_periodic(1, 1) && is_periodic(2, -1) && is_periodic(3, 1000) && !is_periodic(1, 0.3)
  }
  if (!is.null(Find(is_angle, select_probed_columns(space$labels, candidates)))) Filter(is_angle, candidates)
}

# No proper density is flat along an unbounded variable. A named column that the log density does not use is therefore a
# derived node or a prediction, such as JAGS saves with the parameters. A flat column that it does use is uniform
# between undeclared bounds, and is kept so that the test can report that.
find_unused_columns <- function(target, x, score) {
  space <- target$space
  candidates <- intersect(get_scalar_columns(space), which(space$lower == -Inf & space$upper == Inf & score[1, ] == 0))
  flat <- Filter(function(j) all(score[, j] == 0), candidates)
  if (length(flat) %in% c(0, length(space$coordinate_columns)) || nrow(x) < 10) {
    return(integer())
  }
  at_first <- probe_target(target, x[1, ])
  Filter(function(j) {
    beyond <- range(x[, j]) + c(-10, 10) * max(abs(x[, j]), 1)
    all(vapply(beyond, function(value) probe_target(target, replace(x[1, ], j, value)), 1) %in% at_first)
  }, flat)
}

# A column inferred to be discrete, such as a count of occupied sites, is also unused if setting it to the minimum and
# maximum of its array leaves the density unchanged at this many draws.
probed_draw_count <- 30

find_unused_integers <- function(target, x) {
  if (length(target$space$inferred) == 0) {
    return(NULL)
  }
  rows <- select_spaced_rows(nrow(x), probed_draw_count)
  at_draws <- lapply(rows, function(row) probe_target(target, x[row, ]))
  unused <- lapply(split_by_base_name(target$space$labels, target$space$inferred), function(columns) {
    ends <- range(x[, columns])
    is_used <- function(j, k) {
      !all(vapply(ends, function(value) probe_target(target, replace(x[rows[k], ], j, value)), 1) %in% at_draws[[k]])
    }
    if (ends[1] < ends[2]) Filter(function(j) is.na(Position(function(k) is_used(j, k), seq_along(rows))), columns)
  })
  unused <- unlist(unused, use.names = FALSE)
  if (length(unused) < ncol(x)) unused
}

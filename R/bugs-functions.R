# The functions of JAGS's base and bugs modules.

# Scalar functions: the formula or operation for each (see graph-formulas-bugs.R), and its number of arguments. A name
# that starts with a dot cannot occur in a model, and is for the templates of `bugs_distributions`.
bugs_scalar_functions <- local({
  name_by_value <- function(...) stats::setNames(nm = c(...))
  unary <- c(
    name_by_value("abs", "exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh", "asin", "acos", "atan",
                  "asinh", "acosh", "atanh", "logit", "cloglog", "icloglog", "trunc"),
    arcsin = "asin", arccos = "acos", arctan = "atan", arcsinh = "asinh", arccosh = "acosh", arctanh = "atanh",
    ilogit = "inverse_logit", phi = "inverse_probit", probit = "standard_qnorm", loggam = "lgamma",
    logfact = "lfactorial", round = "round_half_up", step = "is_nonnegative", `!` = "c_not",
    .require_positive = "require_positive"
  )
  binary <- c(
    name_by_value("-", "/", "^"), `**` = "^", pow = "^", `<` = "c_less", `<=` = "c_less_equal", `>` = "c_greater",
    `>=` = "c_greater_equal", `==` = "c_equal", `!=` = "c_not_equal", `&&` = "c_and", `||` = "c_or",
    equals = "is_nearly_equal", dround = "round_to_digits", .require_small_ncp = "require_small_ncp"
  )
  ternary <- c(ifelse = "c_select", besselI = "bessel_i", besselK = "bessel_k")
  c(lapply(unary, list, 1), lapply(binary, list, 2), lapply(ternary, list, 3))
})

# A factor of 0 makes JAGS's product 0, even if another is infinite or NaN.
bugs_variadic_operators <- c(`+` = "+", `*` = "absorbing_multiply")

# Their values are never NaN, so ifelse() need not check for it.
comparison_functions <- c("step", "equals", "<", "<=", ">", ">=", "==", "!=")

is_comparison <- function(code) is.call(code) && as.character(code[[1]]) %in% comparison_functions

# These can make the density discontinuous in a continuous argument.
discontinuous_functions <- c(
  comparison_functions, "trunc", "round", "dround", "dinterval", "rank", "rank.average", "order"
)

record_discontinuities <- function(is_discontinuous, value, scope) {
  if (is_discontinuous) scope$model$discontinuities <- c(scope$model$discontinuities, value$cells[is_node(value$cells)])
  value
}

check_argument_count <- function(name, arguments, expected_count, scope) {
  if (length(arguments) != expected_count) {
    abort_at_line(scope$line, "{.fn {name}} takes {expected_count} argument{?s}, not {length(arguments)}.")
  }
}

call_scalar_function <- function(name, arguments, scope) {
  if (name %in% names(bugs_variadic_operators)) {
    operation <- bugs_variadic_operators[[name]]
    total <- evaluate_code(arguments[[1]], scope)
    for (code in arguments[-1]) total <- apply_to_values(operation, list(total, evaluate_code(code, scope)), scope)
    return(total)
  }
  entry <- if (name == "-" && length(arguments) == 1) list("negative", 1) else bugs_scalar_functions[[name]]
  if (is.null(entry)) {
    return(call_distribution_function(name, arguments, scope))
  }
  check_argument_count(name, arguments, entry[[2]], scope)
  is_plain_select <- name == "ifelse" && is_comparison(arguments[[1]])
  value <- apply_to_values(if (is_plain_select) name else entry[[1]], lapply(arguments, evaluate_code, scope), scope)
  record_discontinuities(name %in% discontinuous_functions, value, scope)
}

# Such as logdensity.norm(), dnorm(), pnorm() and qnorm().
call_distribution_function <- function(name, arguments, scope) {
  prefix <- regmatches(name, regexpr("^(logdensity\\.|[dpq])?", name))
  distribution <- paste0("d", substring(name, nchar(prefix) + 1))
  is_density <- prefix %in% c("logdensity.", "d")
  is_joint_density <- is_density && !is.null(get_joint_distribution(distribution))
  if (!nzchar(prefix) || is.null(get_bugs_distribution(distribution)) && !is_joint_density) {
    abort_at_line(
      scope$line, "the function {.fn {name}} is not supported.", "See {.code ?target_bugs} for those that are."
    )
  }
  x <- evaluate_code(arguments[[1]], scope)
  right <- as.call(c(as.name(distribution), arguments[-1]))
  if (is_density) {
    value <- evaluate_distribution(right, x, scope)$density
    return(if (prefix == "d") apply_op(scope, "exp", value) else value)
  }
  univariate <- bind_scalar_distribution(right, scope)
  value <- univariate$evaluate_part(if (prefix == "q") "quantile" else "log_cdf", x)
  if (prefix == "p") value <- apply_op(scope, "exp", value)
  # The quantile of a discrete distribution is a step function of every argument.
  record_discontinuities(prefix == "q" && univariate$support != "real", value, scope)
}

call_array_function <- function(name, arguments, scope) {
  f <- bugs_array_functions[[name]]
  if (!"..." %in% names(formals(f))) check_argument_count(name, arguments, length(formals(f)) - 1, scope)
  # These take unevaluated code: they need only shapes, or the ends of a range.
  if (!name %in% c("dim", "length", "nrow", "ncol", ":")) arguments <- lapply(arguments, evaluate_code, scope)
  record_discontinuities(name %in% discontinuous_functions, do.call(f, c(list(scope), arguments), quote = TRUE), scope)
}

concatenate_values <- function(values) {
  rows <- count_rows(values)
  new_value(do.call(cbind, lapply(values, broadcast_cells, rows)), rows)
}

# Constants are accumulated from the left, as in JAGS, so that a tie such as x[i] >= mean(x) is decided in the same way.
new_bugs_reduction <- function(operation) {
  function(scope, ...) {
    cells <- concatenate_values(list(...))$cells
    if (length(cells) == 0) abort_at_line(scope$line, "a range is empty.")
    emit <- if (any(is_node(cells))) emit_reduction else emit_scan
    new_value(utils::tail(emit(scope$model$graph, operation, cells, nrow(cells)), nrow(cells)), nrow(cells))
  }
}

sum_values <- new_bugs_reduction("+")

minimise_values <- new_bugs_reduction("pmin")

average_values <- function(scope, x) apply_op(scope, "/", sum_values(scope, x), ncol(x$cells))

slice_value <- function(value, columns) new_value(value$cells[, columns], nrow(value$cells))

# The matrix in one row of a value.
get_square_matrix <- function(value, row, scope) {
  size <- c(value$dim, 1)[1]
  if (ncol(value$cells) != size^2 || length(value$dim) > 2) abort_at_line(scope$line, "a matrix must be square.")
  matrix(value$cells[row, ], size)
}

# Applies `callback(graph, matrix)` to the square matrix of each iteration.
map_matrices <- function(value, scope, callback, dim) {
  first <- match_traced_rows(value$cells)
  results <- lapply(unique(first), function(row) c(callback(scope$model$graph, get_square_matrix(value, row, scope))))
  new_value(do.call(rbind, results)[match(first, unique(first)), ], length(first), dim)
}

# A vector is a row on the left and a column on the right.
multiply_values <- function(scope, a, b) {
  left <- if (length(a$dim) == 2) a$dim else c(1, ncol(a$cells))
  right <- if (length(b$dim) == 2) b$dim else c(ncol(b$cells), 1)
  if (left[2] != right[1] || length(a$dim) > 2 || length(b$dim) > 2) {
    abort_at_line(scope$line, "a {left[1]} x {left[2]} matrix cannot multiply a {right[1]} x {right[2]} one.")
  }
  graph <- scope$model$graph
  rows <- count_rows(list(a, b))
  shape <- c(left[1], right[2])
  if (nrow(b$cells) == 1) {
    product <- emit_product(graph, matrix(a$cells, ncol = left[2]), matrix(b$cells, left[2]))
    return(new_value(product, rows, drop_extents(shape)))
  }
  check_graph_size(rows * prod(shape) * left[2])
  index <- arrayInd(seq_len(prod(shape) * left[2]), c(shape, left[2]))
  terms <- emit_op(
    graph, "*", broadcast_cells(a, rows)[, index[, 1] + (index[, 3] - 1) * left[1]],
    b$cells[, index[, 3] + (index[, 2] - 1) * left[2]]
  )
  new_value(emit_sum(graph, terms, rows * prod(shape)), rows, drop_extents(shape))
}

# Ties are broken by index.
rank_values <- function(scope, x) {
  size <- ncol(x$cells)
  check_graph_size(length(x$cells) * as.double(size))
  self <- rep(seq_len(size), size)
  other <- rep(seq_len(size), each = size)
  wins_ties <- rep(other <= self, each = nrow(x$cells))
  precedes <- emit_op(scope$model$graph, "is_ranked_before", c(x$cells[, other]), c(x$cells[, self]), wins_ties)
  new_value(emit_sum(scope$model$graph, precedes, length(x$cells)), nrow(x$cells))
}

# The mean of the ranks with ties broken in each direction.
average_ranks <- function(scope, x) {
  reverse_value <- function(value) slice_value(value, rev(seq_len(ncol(value$cells))))
  total <- apply_op(scope, "+", rank_values(scope, x), reverse_value(rank_values(scope, reverse_value(x))))
  apply_op(scope, "/", total, 2)
}

order_values <- function(scope, x) {
  ranks <- rank_values(scope, x)$cells
  output_ranks <- rep(seq_len(ncol(ranks)), each = nrow(ranks))
  from <- rep(seq_len(ncol(ranks)), each = ncol(ranks))
  terms <- emit_op(scope$model$graph, "select_if_equal", c(ranks[, from]), output_ranks, rep(from, each = nrow(ranks)))
  new_value(emit_sum(scope$model$graph, terms, length(ranks)), nrow(ranks))
}

interpolate_values <- function(scope, x, knots, knot_values) {
  size <- ncol(knots$cells)
  if (ncol(knot_values$cells) != size) abort_at_line(scope$line, "{.fn interp.lin} needs two vectors of one length.")
  ends <- list(
    slice_value(knots, -size), slice_value(knots, -1), slice_value(knot_values, -size), slice_value(knot_values, -1)
  )
  sum_values(scope, slice_value(knot_values, 1), apply_to_values("compute_segment_increment", c(list(x), ends), scope))
}

repeat_values <- function(scope, x, times) {
  times <- get_integer_cells(times, scope, "the number of repeats")
  require_uniform_keys(match_traced_rows(times))
  if (any(times < 0) || !ncol(times) %in% c(1, ncol(x$cells))) {
    abort_at_line(scope$line, "the counts of {.fn rep} must be non-negative, and of length 1 or {ncol(x$cells)}.")
  }
  check_model_nodes(sum(times[1, ]) * length(x$cells) / ncol(times), scope$line)
  new_value(x$cells[, rep(seq_len(ncol(x$cells)), times[1, ])], nrow(x$cells))
}

# The extents of an expression. Those of a subset include extents of 1, so that dim(X[, 1]) has two entries.
infer_shape <- function(code, scope) {
  if (!is.symbol(code) && !(is.call(code) && identical(code[[1]], quote(`[`)))) {
    return(evaluate_code(code, scope)$dim)
  }
  variable <- split_variable(code)
  dim <- get_array_layout(variable$name, scope)$dim
  if (is.symbol(code)) {
    return(dim)
  }
  locate_cells(variable$name, dim, evaluate_indices(variable$indices, scope), scope)$extents
}

get_matrix_extent <- function(scope, code, axis) {
  dim <- infer_shape(code, scope)
  if (length(dim) != 2) abort_at_line(scope$line, "{.fn nrow} and {.fn ncol} take a matrix.")
  new_value(dim[axis], 1)
}

invert_values <- function(scope, x) map_matrices(x, scope, emit_solve, x$dim)

bugs_array_functions <- list(
  `:` = function(scope, from, to) {
    ends <- evaluate_range(list(from, to), scope)
    require_uniform_keys(ends$length)
    new_value(outer(ends$start, seq_len(ends$length[1]) - 1, `+`), length(ends$start))
  },
  dim = function(scope, x) {
    dim <- infer_shape(x, scope)
    new_value(if (length(dim) > 0) dim else 1, 1)
  },
  length = function(scope, x) new_value(prod(infer_shape(x, scope)), 1),
  nrow = function(scope, x) get_matrix_extent(scope, x, 1),
  ncol = function(scope, x) get_matrix_extent(scope, x, 2),
  c = function(scope, ...) concatenate_values(list(...)),
  sum = sum_values, prod = new_bugs_reduction("*"), max = new_bugs_reduction("pmax"), min = minimise_values,
  mean = average_values,
  sd = function(scope, x) {
    squares <- apply_op(scope, "^", apply_op(scope, "-", x, average_values(scope, x)), 2)
    apply_op(scope, "sqrt", apply_op(scope, "/", sum_values(scope, squares), ncol(x$cells) - 1))
  },
  dsum = function(scope, ...) Reduce(function(a, b) apply_op(scope, "+", a, b), list(...)),
  # The number of cut points before the first that is at least `x`. They need not be sorted.
  dinterval = function(scope, x, cuts) {
    maxima <- new_value(emit_scan(scope$model$graph, "pmax", cuts$cells, nrow(cuts$cells)), nrow(cuts$cells))
    sum_values(scope, apply_op(scope, "<", maxima, x))
  },
  inprod = function(scope, a, b) {
    flat <- lapply(list(a, b), function(value) new_value(value$cells, nrow(value$cells)))
    if (nrow(a$cells) == 1) flat <- rev(flat)
    multiply_values(scope, flat[[1]], flat[[2]])
  },
  `%*%` = multiply_values,
  # A vector is a column.
  t = function(scope, x) {
    if (length(x$dim) > 2) abort_at_line(scope$line, "{.fn t} takes a vector or a matrix.")
    dim <- c(x$dim, 1, 1)[1:2]
    new_value(x$cells[, c(t(matrix(seq_len(prod(dim)), dim[1])))], nrow(x$cells), rev(dim))
  },
  inverse = invert_values, inverse.chol = invert_values, inverse.lu = invert_values,
  logdet = function(scope, x) {
    map_matrices(x, scope, function(graph, a) emit_op(graph, "*", 2, emit_half_log_det(graph, a)), 1)
  },
  sort = function(scope, x) new_value(emit_sort(scope$model$graph, x$cells), nrow(x$cells)),
  .round_counts = function(scope, x) round_counts(x),
  rank = rank_values, rank.average = average_ranks, order = order_values, rep = repeat_values,
  interp.lin = interpolate_values
)

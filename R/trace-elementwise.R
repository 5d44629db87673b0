# Rules for functions that work element by element. A rule takes the graph, and then the arguments of its function, of
# which at least one is traced.

# Each has a formula or an operation of its own name.
elementwise_functions <- split_words("
  * / ^ ! & | xor abs sign sqrt exp expm1 log1p log2 log10 sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh
  atanh gamma lgamma digamma trigamma factorial lfactorial beta lbeta lchoose
")

# NULL if `name` is not an elementwise or distribution function.
find_elementwise_rule <- function(f, name) {
  if (name %in% distribution_functions) {
    function(graph, ...) trace_distribution(graph, name, match_call_arguments(f, list(...)))
  } else if (name %in% elementwise_functions && is.primitive(f)) {
    function(graph, ...) emit_op(graph, name, ...)
  } else if (name %in% elementwise_functions) {
    function(graph, ...) emit_op_list(graph, name, match_call_arguments(f, list(...)))
  }
}

# The graph and R may round a value differently, which matters where the result of `name` jumps.
new_comparison_rule <- function(name) function(graph, x, y) emit_op(graph, name, emit_op(graph, "avoid_tie", x, y), y)

new_rounding_rule <- function(name) function(graph, x) emit_op(graph, name, emit_op(graph, "avoid_integer", x))

new_division_rule <- function(name) {
  function(graph, x, y) emit_op(graph, name, emit_op(graph, "avoid_multiple", x, y), y)
}

new_missingness_rule <- function(name) {
  function(graph, x) {
    mark_missing(graph, x)
    if (is.list(x)) abort_untraceable(name)
    if (!is.null(graph_formulas[[name]])) emit_op(graph, name, x)
  }
}

new_extremum_rule <- function(name) {
  function(graph, ..., na.rm = FALSE) { # nolint: object_name_linter.
    if (na.rm) abort_trace("it calls %s() with `na.rm`", name)
    count <- max(lengths(list(...)))
    Reduce(function(a, b) emit_op(graph, name, rep_len(a, count), b), list(...))
  }
}

new_bessel_rule <- function(name, sign) {
  function(graph, x, nu, expon.scaled = FALSE) { # nolint: object_name_linter.
    log_scale <- emit_op(graph, "*", x, sign * !expon.scaled)
    emit_op(graph, "*", emit_op(graph, name, x, nu), emit_op(graph, "exp", log_scale))
  }
}

create_rules <- function(names, new_rule) sapply(split_words(names), new_rule, simplify = FALSE)

elementwise_rules <- c(
  create_rules("< <= == > >= !=", new_comparison_rule),
  create_rules("floor ceiling trunc", new_rounding_rule),
  create_rules("%% %/%", new_division_rule),
  # The type of a value that is NA may be logical or numeric.
  create_rules("is.na is.nan anyNA is.finite is.infinite is.numeric is.logical", new_missingness_rule),
  create_rules("pmax pmin", new_extremum_rule),
  create_rules("as.numeric as.double", function(name) function(graph, x) unlist(x)),
  `+` = function(graph, x, y = 0) emit_op(graph, "+", x, y),
  `-` = function(graph, x, y) if (missing(y)) emit_op(graph, "negative", x) else emit_op(graph, "-", x, y),
  log = function(graph, x, base) if (missing(base)) emit_op(graph, "log", x) else emit_op(graph, "log_base", x, base),
  round = function(graph, x, digits = 0) {
    if (identical(digits + 0, 0)) emit_op(graph, "round_safely", x) else abort_untraceable("round")
  },
  besselI = new_bessel_rule("scaled_bessel_i", 1),
  besselK = new_bessel_rule("scaled_bessel_k", -1),
  as.vector = function(graph, x, mode = "any") if (mode %in% c("any", "numeric", "double")) x else stop("invalid mode"),
  is.vector = function(graph, x) NULL,
  as.integer = new_rounding_rule("trunc"),
  as.logical = function(graph, x) emit_op(graph, "as.logical", x),
  isTRUE = function(graph, x) {
    mark_missing(graph, x)
    if (is.complex(x) && length(x) == 1 && has_mask(x)) x
  },
  `%in%` = function(graph, x, table) {
    equal <- elementwise_rules[["=="]](graph, c(x), rep(c(table), each = length(x)))
    mark_missing(graph, c(x, table, equal))
    emit_reduction(graph, "|", replace_missing_data(equal, 0), length(x))
  }
)

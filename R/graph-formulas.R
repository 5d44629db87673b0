# Scalar functions, defined by the operations of src/graph/operations.h and by each other. R never evaluates them:
# compile_formula() reads their code. Both branches of an ifelse() are computed, unless its test is constant, and common
# subexpressions are computed once.

graph_formulas <- list(
  negative = function(x) (0 - 1) * x,
  `>` = function(x, y) y < x,
  `>=` = function(x, y) y <= x,
  `!` = function(x) x == 0,
  `!=` = function(x, y) !(x == y),
  xor = function(x, y) (x != 0) != (y != 0),
  as.logical = function(x) x != 0,
  is.finite = function(x) !is.na(x) & abs(x) < Inf,
  is.infinite = function(x) !is.na(x) & abs(x) == Inf,
  require_index = function(index, extent) require_range(index, 1, (extent + 1) * (1 - 0x1p-52)),
  add_index = function(position, index, extent, stride) position + (floor(require_index(index, extent)) - 1) * stride,
  replace_na = function(x, other) ifelse(is.na(x), other, x),
  ceiling = function(x) -floor(-x),
  trunc = function(x) ifelse(x < 0, ceiling(x), floor(x)),
  sign = function(x) (x > 0) - (x < 0),
  `%%` = function(x, y) remainder(x, y) + ifelse(remainder(x, y) * sign(y) < 0, y, 0),
  `%/%` = function(x, y) {
    ifelse(y == 0 | abs(x) == Inf, x / y, nearest((x - remainder(x, y)) / y) - (remainder(x, y) * sign(y) < 0))
  },
  log_base = function(x, base) log(x) / log(base),
  atan = function(x) atan2(x, 1),
  gamma = function(x) exp(lgamma(x)) * ifelse(x > 0, 1, ifelse(is_count(-x), NaN, sign(sin(pi * x)))),
  lfactorial = function(x) lgamma(x + 1),
  factorial = function(x) gamma(x + 1),
  lbeta = function(a, b) {
    correction <- stirling(a) + stirling(b) - stirling(a + b) + log(1 / a + 1 / b)
    ifelse(pmin(a, b) == 0, Inf, correction - a * log1p(b / a) - b * log1p(a / b))
  },
  beta = function(a, b) exp(lbeta(a, b)),
  lchoose = function(n, k) {
    k <- nearest(k)
    n <- snap_count(ifelse(n < 0, k - n - 1, n))
    large_k <- ifelse(is_count(n), -Inf, lfactorial(n) - lfactorial(k) - lfactorial(n - k))
    ifelse(k < 0, 0 * n - Inf, ifelse(k == 0, 0 * n, ifelse(k < n + 1, -log1p(n) - lbeta(n - k + 1, k + 1), large_k)))
  },
  log1p_exp = function(x) pmax(x, 0) + log1p(exp(-abs(x))),
  # Maechler (2012), "Accurately computing log(1 - exp(-|a|))".
  log1m_exp = function(x) ifelse(x > -log(2), log(-expm1(x)), log1p(-exp(x))),
  inverse_logit = function(x) 1 / (1 + exp(-x)),
  logit = function(p) log(p / (1 - p)),

  # These give NaN where the graph might round differently from R, and that would matter: see trace-marks.R.
  avoid_integer = function(x) avoid_tie(x, nearest(x)),
  round_safely = function(x) nearest(avoid_tie(x, floor(x) + 0.5)),
  avoid_overflow = function(x) require_range(x, 1 - 2^31, 2^31 - 1),
  avoid_multiple = function(x, y) {
    quotient <- x / y
    is_whole <- is_count(abs(x)) & is_count(abs(y)) & abs(x) < 2^53
    is_clear <- abs(quotient) < 1e6 & (abs(quotient - nearest(quotient)) > 1e-9 | remainder(x, y) == 0)
    require_valid(is_clear | is_whole, avoid_tie(x, y * nearest(quotient)))
  },
  # R takes a count to be whole within a relative tolerance, which is 1e-7 or 1e-9 according to its version.
  snap_count = function(x) {
    error <- abs(x - nearest(x))
    ifelse(x == nearest(x) | error > 1e-6 * pmax(1, abs(x)), x, require_valid(error < 1e-9 & x > 0, nearest(x)))
  },

  # Helpers for distributions. `value` must itself be NaN where the parameters are not `valid`.
  is_count = function(x) x >= 0 & x == floor(x) & x < Inf,
  require_valid = function(valid, value) ifelse(valid, value, NaN),
  restrict_support = function(inside, valid, value) ifelse(inside, value, require_valid(valid, -Inf)),
  # Unlike abs(), it has a one-sided derivative at 0, which a formula that branches there needs.
  measure_distance = function(x, from) ifelse(x < from, from - x, x - from),
  # The limit at 0 of a log density that behaves as log(x^(shape - 1)): infinite, or `value` if `shape` is 1.
  get_limit = function(shape, value) ifelse(shape < 1, Inf, ifelse(shape > 1, -Inf, value)),
  restrict_positive = function(x, valid, value, boundary) {
    ifelse(x > 0 & x < Inf, value, require_valid(valid, ifelse(x == 0, boundary, -Inf)))
  },
  # The log probability of a successes and b failures, with probabilities p and q.
  compute_binomial = function(a, b, p, q) {
    stirling(a + b) - stirling(a) - stirling(b) - half_deviance(a, (a + b) * p) - half_deviance(b, (a + b) * q)
  },
  compute_nbinom = function(x, size, p, q) {
    restrict_support(
      is_count(x), size >= 0 & p >= 0 & q >= 0, compute_binomial(size, x, p, q) - ifelse(x == 0, 0, log1p(x / size))
    )
  },
  multiply_log = function(x, y) ifelse(x == 0, 0, x * log(y)),
  compute_multinomial = function(x, weight, total) {
    ifelse(is_count(x), multiply_log(x, weight / total) - lfactorial(x), -Inf)
  },
  sum_multinomial = function(terms, count, size) ifelse(count == size, terms + lfactorial(size), -Inf),
  multi_normal_lpdf = function(distance, log_scale, dim) log_scale - dim / 2 * log(2 * pi) - distance / 2,
  multi_student_t_lpdf = function(distance, log_scale, dim, df) {
    constant <- lgamma(dim / 2) - lbeta(df / 2, dim / 2) - dim / 2 * log(df * pi)
    constant + log_scale - (df + dim) / 2 * log1p(distance / df)
  }
)

# A name such as "norm.density" is one part of an entry in `graph_distributions`. NULL for an operation.
find_formula <- function(name) {
  graph_formulas[[name]] %||% bugs_formulas[[name]] %||%
    graph_distributions[[sub("\\.[a-z_]+$", "", name)]][[sub(".*\\.", "", name)]]
}

compiled_formulas <- new.env(parent = emptyenv())

cache_formula <- function(name, arity) compiled_formulas[[name]] <- compile_formula(name, arity)

#' Compiles a formula to primitive operations, for ffi_emit_formula()
#' @param formula A function of the kind above, or the name of one or of an operation.
#' @param arity Number of arguments.
#' @return A list with each step's operation and three `operands`. These are 0-based indices into the arguments, the
#'   `constants` and the steps.
#' @noRd
compile_formula <- function(formula, arity = length(formals(formula))) {
  constants <- numeric()
  operations <- character()
  operands <- integer()
  # Until their count is known, constants have indices -1, -2 and so on.
  expand_code <- function(code, scope) {
    if (!is.call(code)) {
      add_constant <- function(value) -length(constants <<- c(constants, value))
      if (is.numeric(code)) {
        return(add_constant(code))
      }
      return(scope[[as.character(code)]] %||% add_constant(c(pi = pi)[[code]]))
    }
    name <- as.character(code[[1]])
    if (name == "<-") {
      return(scope[[as.character(code[[2]])]] <- expand_code(code[[3]], scope))
    }
    values <- vapply(as.list(code)[-1], expand_code, 0, scope)
    if (name %in% c("{", "(")) values[length(values)] else expand_call(name, values)
  }
  expand_call <- function(name, values) {
    if (identical(name, "-") && length(values) == 1) name <- "negative"
    definition <- if (is.function(name)) name else find_formula(name)
    if (!is.null(definition)) {
      return(expand_code(body(definition), list2env(stats::setNames(as.list(values), names(formals(definition))))))
    }
    operations <<- c(operations, name)
    operands <<- c(operands, rep_len(values, 3))
    arity + length(operations) - 1
  }
  expand_call(formula, seq_len(arity) - 1)
  operands <- ifelse(operands < 0, arity - operands - 1, operands + length(constants) * (operands >= arity))
  list(arity = arity, constants = constants, operations = operations, operands = as.integer(operands))
}

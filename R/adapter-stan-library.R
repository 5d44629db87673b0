# Stan's functions, distributions and constraint transforms on traced values, as the Stan Functions Reference and
# Reference Manual define them. Vectors and row vectors are both R vectors, and an array's dimensions come first.

# Elementwise functions: the name of an operation or a formula of the graph, or a formula (see graph-formulas.R). A name
# that ends in _lpdf, _lcdf or _lccdf is summed over its elements.
stan_formulas <- list(
  pow = "^", sqrt = "sqrt", exp = "exp", log = "log", log1p = "log1p", expm1 = "expm1", tanh = "tanh", sin = "sin",
  cos = "cos", lgamma = "lgamma", abs = "abs", fabs = "abs", tgamma = "gamma", inv_logit = "inverse_logit",
  logit = "logit", log1p_exp = "log1p_exp", log1m_exp = "log1m_exp",
  inv_cloglog = function(x) -expm1(-exp(x)),
  square = function(x) x^2,
  inv = function(x) 1 / x,
  log1m = function(x) log1p(-x),
  log_inv_logit = function(x) -log1p_exp(-x),
  log1m_inv_logit = function(x) -log1p_exp(x),
  Phi = function(x) exp(log_pnorm(x)),
  std_normal_lpdf = function(y) norm.density(y, 0, 1),
  student_t_lpdf = function(y, df, location, scale) student.density(y, location, scale, df),
  student_t_lcdf = function(y, df, location, scale) student.log_cdf(y, location, scale, df),
  student_t_lccdf = function(y, df, location, scale) student.log_ccdf(y, location, scale, df),
  skew_normal_lpdf = function(y, location, scale, shape) {
    log(2) + norm.density(y, location, scale) + log_pnorm(shape * (y - location) / scale)
  },
  double_exponential_lpdf = function(y, location, scale) laplace.density(y, location, 1 / scale),
  inv_gamma_lpdf = function(y, shape, scale) gamma.density(1 / y, shape, scale) - 2 * log(y),
  inv_chi_square_lpdf = function(y, df) chisq.density(1 / y, df) - 2 * log(y),
  bernoulli_lpdf = function(y, prob) binom.density(y, 1, prob),
  bernoulli_logit_lpdf = function(y, eta) -log1p_exp((1 - 2 * y) * eta),
  binomial_logit_lpdf = function(y, size, eta) lchoose(size, y) + y * eta - size * log1p_exp(eta),
  poisson_log_lpdf = function(y, eta) y * eta - exp(eta) - lfactorial(y),
  neg_binomial_2_lpdf = function(y, mu, size) nbinom_mu.density(y, size, mu),
  neg_binomial_2_log_lpdf = function(y, eta, size) nbinom_mu.density(y, size, exp(eta)),
  .check_bounds_lpdf = function(x, lower, upper) ifelse(x >= lower & x <= upper, 0, -Inf)
)

# Entries of `graph_distributions` whose parameters are Stan's, in the same order.
stan_distributions <- c(
  normal = "norm", lognormal = "lnorm", cauchy = "cauchy", logistic = "logis", uniform = "unif", exponential = "exp",
  gamma = "gamma", chi_square = "chisq", weibull = "weibull", beta = "beta", poisson = "pois", binomial = "binom"
)

# In these, arithmetic is elementwise on traced values, and `graph` and the functions of this file are in scope.
# nolint start: object_usage_linter, cyclocomp_linter. A table's complexity is the sum of its functions'.
stan_functions <- list(
  `%.*%` = function(x, y) x * y,
  `|` = function(from, to) if (to >= from) from:to else integer(),
  pi = function() base::pi,
  choose = function(n, k) base::choose(n, k),
  rows = function(x) NROW(x),
  cols = function(x) NCOL(x),
  size = function(x) NROW(x),
  dims = function(x) dim(x) %||% length(x),
  num_elements = function(x) length(x),
  .bind_literal = function(...) if (length(..1) > 1) rbind(...) else transpose(c(...)),
  transpose = function(x) if (is.matrix(x)) t(x) else structure(x, is_row = TRUE),
  to_vector = function(x) c(x),
  to_matrix = function(x, rows, columns, by_column = 1) matrix(x, rows, columns, byrow = !by_column),
  append_row = function(x, y) c(x, y),
  rep_vector = function(x, count) rep(x, count),
  rep_array = function(x, count) drop(rep_matrix(transpose(x), count)),
  rep_matrix = function(x, count, columns) {
    if (!missing(columns)) {
      return(matrix(x, count, columns))
    }
    if (is.null(attr(x, "is_row"))) matrix(x, length(x), count) else t(matrix(x, length(x), count))
  },
  diag_matrix = function(x) diag(x, length(x)),
  sum = function(x) if (is.complex(x)) emit_sum(graph, c(x)) else base::sum(x),
  prod = function(x) emit_reduction(graph, "*", c(x)),
  mean = function(x) sum(x) / length(x),
  sd = function(x) sqrt(emit_variance(graph, x)),
  min = function(...) emit_reduction(graph, "pmin", c(...)),
  max = function(...) emit_reduction(graph, "pmax", c(...)),
  cumulative_sum = function(x) emit_scan(graph, "+", x),
  log_sum_exp = function(...) emit_log_sum_exp(graph, c(...)),
  log_mix = function(weight, first, second) log_sum_exp(log(weight) + first, log1m(weight) + second),
  softmax = function(x) exp(x - log_sum_exp(x)),
  dot_product = function(x, y) sum(x * y),
  dot_self = function(x) sum(x^2),
  diag_pre_multiply = function(scales, x) scales * x,
  quad_form_diag = function(x, scales) scales * t(scales * t(x)),
  multiply_lower_tri_self_transpose = function(x) .multiply(x, t(x)),
  cholesky_decompose = function(x) t(emit_cholesky(graph, x)),
  qr_thin_R = function(x) (upper <- qr.R(qr(x, tol = 0))) * sign(diag(upper)),
  qr_thin_Q = function(x) x %*% inverse(qr_thin_R(x)),
  inverse = function(x) if (is_traced(x)) emit_solve(graph, x) else solve(x),
  normal_id_glm_lpdf = function(y, x, alpha, beta, sigma) normal_lpdf(y, alpha + .multiply(x, beta), sigma),
  bernoulli_logit_glm_lpdf = function(y, x, alpha, beta) bernoulli_logit_lpdf(y, alpha + .multiply(x, beta)),
  poisson_log_glm_lpdf = function(y, x, alpha, beta) poisson_log_lpdf(y, alpha + .multiply(x, beta)),
  neg_binomial_2_log_glm_lpdf = function(y, x, alpha, beta, size) {
    neg_binomial_2_log_lpdf(y, alpha + .multiply(x, beta), size)
  },
  ordered_logistic_lpdf = function(y, eta, cuts) {
    eta <- rep_len(eta, length(y))
    has_lower <- y > 1
    has_upper <- y <= length(cuts)
    inner <- y[has_lower & has_upper]
    sum(log_inv_logit(eta[has_lower] - cuts[y[has_lower] - 1])) + sum(log1m_exp(cuts[inner - 1] - cuts[inner])) +
      sum(log1m_inv_logit(eta[has_upper] - cuts[y[has_upper]]))
  },
  ordered_logistic_glm_lpdf = function(y, x, beta, cuts) ordered_logistic_lpdf(y, .multiply(x, beta), cuts),
  categorical_logit_lpdf = function(y, eta) sum(eta[y] - log_sum_exp(eta)),
  categorical_logit_glm_lpdf = function(y, x, alpha, beta) {
    eta <- matrix(emit_product(graph, x, beta) + rep(alpha, each = nrow(x)), nrow(x))
    sum(eta[cbind(seq_along(y), y)] - emit_log_sum_exp(graph, eta, nrow(x)))
  },
  multi_normal_cholesky_lpdf = function(y, mu, cholesky) {
    deviations <- matrix(c(t(y)) - c(t(mu)), nrow(cholesky))
    std_normal_lpdf(emit_triangular_solve(graph, cholesky, deviations, upper = FALSE)) -
      ncol(deviations) * sum(log(diag(cholesky)))
  },
  multi_normal_lpdf = function(y, mu, covariance) multi_normal_cholesky_lpdf(y, mu, cholesky_decompose(covariance)),
  dirichlet_lpdf = function(y, alpha) lgamma(sum(alpha)) + sum((alpha - 1) * log(y) - lgamma(alpha)),
  # Both lack their constant, which is enough if `shape` is data.
  lkj_corr_lpdf = function(y, shape) 2 * (shape - 1) * emit_half_log_det(graph, y),
  lkj_corr_cholesky_lpdf = function(y, shape) sum((nrow(y) - seq_len(nrow(y)) + 2 * shape - 2) * log(diag(y))),
  .multiply = function(a, b) {
    if (length(a) == 1 || length(b) == 1) {
      return(a * b)
    }
    # With a node for each row, the rows of a triangular system can be evaluated one at a time.
    if (is.matrix(a) && !is.matrix(b) && !is_traced(a) && nrow(a) == ncol(a)) {
      return(unlist(lapply(asplit(a, 1), function(row) sum(row[row != 0] * b[row != 0])), use.names = FALSE))
    }
    product <- emit_product(graph, if (is.matrix(a)) a else rbind(a), as.matrix(b))
    if (is.matrix(a) && is.matrix(b)) product else c(product)
  }
)

# Each takes a function that returns the next `count` unconstrained coordinates, and the declared size. It returns the
# constrained value, and increments the log density by the log Jacobian, up to a constant.
stan_transforms <- list(
  ordered = function(read, size) cumulative_sum(c(read(1), .constrain_bounded(read(size - 1), lower = 0))),
  positive_ordered = function(read, size) cumulative_sum(.constrain_bounded(read(size), lower = 0)),
  sum_to_zero_vector = function(read, size) {
    k <- seq_len(size - 1)
    weights <- read(size - 1) / sqrt(k * (k + 1))
    c(rev(cumulative_sum(rev(weights))), 0) - c(0, k * weights)
  },
  simplex = function(read, size) {
    weights <- if (uses_stick_breaking) {
      fractions <- read(size - 1) - log(size - seq_len(size - 1))
      exp(c(log_inv_logit(fractions), 0) + c(0, cumulative_sum(log1m_inv_logit(fractions))))
    } else {
      softmax(sum_to_zero_vector(read, size))
    }
    .increment(log(weights))
    weights
  },
  cholesky_factor_corr = function(read, size) {
    partial <- t(replace(diag(size), upper.tri(diag(size)), tanh(read(choose(size, 2)))))
    .convert_partials(partial, (row(partial) - col(partial) + 1) / 2)
  },
  corr_matrix = function(read, size) {
    partial <- replace(diag(size), lower.tri(diag(size)), tanh(read(choose(size, 2))))
    multiply_lower_tri_self_transpose(.convert_partials(partial, (size - col(partial) + 1) / 2))
  },
  cholesky_factor_cov = function(read, size) {
    cholesky <- t(replace(diag(size), upper.tri(diag(size), TRUE), read(choose(size + 1, 2))))
    `diag<-`(cholesky, .constrain_bounded(diag(cholesky), lower = 0))
  },
  cov_matrix = function(read, size) {
    cholesky <- cholesky_factor_cov(read, size)
    .increment((size:1) * log(diag(cholesky)))
    multiply_lower_tri_self_transpose(cholesky)
  },
  # The Cholesky factor for a lower triangle of partial correlations z. The Jacobian has these `powers` of 1 - z^2.
  .convert_partials = function(partial, powers) {
    is_lower <- lower.tri(partial)
    log_remainder <- replace(0 * powers, is_lower, log1m(partial[is_lower]^2))
    .increment(powers[is_lower] * log_remainder[is_lower])
    log_scale <- matrix(emit_scan(graph, "+", cbind(0, log_remainder), nrow(partial)), nrow(partial))
    replace(partial * exp(log_scale[, -ncol(log_scale)] / 2), upper.tri(partial), 0)
  },
  .constrain_bounded = function(u, lower = NULL, upper = NULL, offset = 0, multiplier = 1) {
    if (is.null(lower) && is.null(upper)) {
      .increment(log(multiplier + numeric(length(u))))
      offset + multiplier * u
    } else if (is.null(lower) || is.null(upper)) {
      .increment(u)
      if (is.null(upper)) lower + exp(u) else upper - exp(u)
    } else {
      .increment(log(upper - lower) + log_inv_logit(u) + log1m_inv_logit(u))
      lower + (upper - lower) * inv_logit(u)
    }
  }
)

# The inverse of each transform: a function from a constrained value to its coordinates.
stan_inverse_transforms <- list(
  .unconstrain_ordered = function(x) c(x[1], log(x[-1] - x[-length(x)])),
  .unconstrain_positive_ordered = function(x) log(x - c(0, x[-length(x)])),
  .unconstrain_sum_to_zero_vector = function(x) {
    k <- seq_along(x[-1])
    (cumulative_sum(x)[k] - k * x[-1]) / sqrt(k * (k + 1))
  },
  .unconstrain_simplex = function(x) {
    if (!uses_stick_breaking) {
      return(.unconstrain_sum_to_zero_vector(log(x)))
    }
    log(x[-length(x)] * rev(seq_along(x[-1]) / cumulative_sum(rev(x[-1]))))
  },
  .unconstrain_cholesky_factor_corr = function(x) t(.unconstrain_partials(x))[upper.tri(x)],
  .unconstrain_corr_matrix = function(x) .unconstrain_partials(cholesky_decompose(x))[lower.tri(x)],
  .unconstrain_cholesky_factor_cov = function(x) t(`diag<-`(x, log(diag(x))))[upper.tri(x, TRUE)],
  .unconstrain_cov_matrix = function(x) .unconstrain_cholesky_factor_cov(cholesky_decompose(x)),
  # A partial correlation is an entry of the Cholesky factor, over the norm of its row from that entry on.
  .unconstrain_partials = function(x) matrix(logit((1 + x / sqrt(.multiply(x^2, 1 - upper.tri(x)))) / 2) / 2, nrow(x)),
  .unconstrain_bounded = function(x, lower = NULL, upper = NULL, offset = 0, multiplier = 1) {
    if (is.null(upper)) {
      if (is.null(lower)) (x - offset) / multiplier else log(x - lower)
    } else {
      log(if (is.null(lower)) upper - x else (x - lower) / (upper - x))
    }
  }
)
# nolint end

# An environment of all those functions, for one graph. `...` are the other names that they use.
new_stan_library <- function(graph, ...) {
  parts <- c(lpdf = "density", lcdf = "log_cdf", lccdf = "log_ccdf")
  distributions <- stats::setNames(
    as.list(outer(stan_distributions, parts, paste, sep = ".")),
    outer(names(stan_distributions), names(parts), paste, sep = "_")
  )
  formulas <- c(stan_formulas, distributions)
  library <- list2env(parent = topenv(), c(
    Map(new_formula_emitter, formulas, grepl("_l(pdf|c?cdf)$", names(formulas)), list(graph)),
    lapply(stats::setNames(nm = c("+", "-", "*", "/", "^")), new_operator_emitter, graph), list(graph = graph, ...)
  ))
  list2env(lapply(c(stan_functions, stan_transforms, stan_inverse_transforms), `environment<-`, library), library)
}

# Arithmetic on data stays in R, as the graph would store each intermediate value.
new_operator_emitter <- function(name, graph) {
  operator <- get(name, baseenv())
  function(x, y) {
    if (missing(y)) {
      y <- x
      x <- 0
    }
    if (is.complex(x) || is.complex(y)) emit_op(graph, name, x, y) else operator(x, y)
  }
}

new_formula_emitter <- function(formula, is_summed, graph) {
  compiled <- NULL
  function(...) {
    compiled <<- compiled %||% compile_formula(formula, ...length())
    value <- .Call(ffi_emit_formula, graph, compiled, list(...))
    if (is_summed) emit_sum(graph, c(value)) else value
  }
}

# Univariate distributions of JAGS's bugs, glm and mix modules, and one of runjags's.

# A univariate distribution. `template` maps JAGS's parameters to a call of an entry of `graph_distributions`. Its body,
# `lower` and `upper` are BUGS expressions. Where JAGS rejects a parameter that R accepts, the template makes it NaN.
new_bugs_distribution <- function(template, lower = -Inf, upper = Inf, support = "real") {
  list(
    parameters = names(formals(template)), call = body(template), lower = substitute(lower), upper = substitute(upper),
    support = support
  )
}

bugs_distributions <- list(
  dnorm = new_bugs_distribution(function(mu, tau) norm(mu, 1 / sqrt(tau))),
  dt = new_bugs_distribution(function(mu, tau, k) student(mu, 1 / sqrt(tau), k)),
  dnt = new_bugs_distribution(
    function(mu, tau, k) student_ncp(mu * sqrt(tau), .require_small_ncp(mu * sqrt(tau), 1 / sqrt(tau)), k)
  ),
  dlogis = new_bugs_distribution(function(mu, tau) logis(mu, 1 / tau)),
  ddexp = new_bugs_distribution(function(mu, tau) laplace(mu, tau)),
  dunif = new_bugs_distribution(function(a, b) unif(a, b), a, b),
  dbeta = new_bugs_distribution(function(a, b) beta(.require_positive(a), .require_positive(b)), 0, 1),
  dlnorm = new_bugs_distribution(function(mu, tau) lnorm(mu, 1 / sqrt(tau)), 0),
  dexp = new_bugs_distribution(function(lambda) exp(lambda), 0),
  dgamma = new_bugs_distribution(function(r, lambda) gamma(.require_positive(r), .require_positive(lambda)), 0),
  dgen.gamma = new_bugs_distribution(function(r, lambda, b) generalised(r, lambda, b), 0),
  dchisqr = new_bugs_distribution(function(k) chisq(k), 0),
  dnchisqr = new_bugs_distribution(function(k, delta) chisq_ncp(k, delta), 0),
  df = new_bugs_distribution(function(n, m) f(n, m), 0),
  dweib = new_bugs_distribution(function(v, lambda) weibull_rate(v, lambda), 0),
  dpar = new_bugs_distribution(function(alpha, minimum) pareto(alpha, minimum), minimum),
  dscaled.gamma = new_bugs_distribution(function(s, df) scaled_gamma(.require_positive(s), df), 0),
  dhalfcauchy = new_bugs_distribution(function(sigma) half_cauchy(.require_positive(sigma)), 0),
  dbern = new_bugs_distribution(function(p) binom(1, p), 0, 1, "integer"),
  dbin = new_bugs_distribution(function(p, n) binom(.round_counts(n), p), 0, .round_counts(n), "integer"),
  dbetabin = new_bugs_distribution(
    function(a, b, n) beta_binomial(a, b, .round_counts(n)), 0, .round_counts(n), "integer"
  ),
  dpois = new_bugs_distribution(function(lambda) pois(lambda), 0, support = "integer"),
  dgampois = new_bugs_distribution(function(mu, r) nbinom_mu(.require_positive(r), mu), 0, support = "integer"),
  dnegbin = new_bugs_distribution(function(p, r) nbinom(r, p), 0, support = "integer")
)

bugs_aliases <- c(
  dbinom = "dbin", dchisq = "dchisqr", dnchisq = "dnchisqr", dggamma = "dgen.gamma", dweibull = "dweib",
  dnbinom = "dnegbin", ddirich = "ddirch", dbetabinom = "dbetabin", dmultinom = "dmulti"
)

resolve_alias <- function(name) if (name %in% names(bugs_aliases)) bugs_aliases[[name]] else name

# JAGS takes a count such as 0.07 * 100 for the nearest integer (R_nonint() in its jrmath/nmath.h).
count_tolerance <- 1e-7

round_counts <- function(value) {
  map_fractions(value, function(x) ifelse(abs(x - round(x)) <= count_tolerance * pmax(1, abs(x)), round(x), x))
}

get_bugs_distribution <- function(name) bugs_distributions[[resolve_alias(name)]]

get_joint_distribution <- function(name) bugs_joint_distributions[[resolve_alias(name)]]

# A list of the `lower` and `upper` values, the `support`, and `evaluate_part(part, x)`, where `part` names a function
# of the distribution, such as "density" or "quantile".
bind_scalar_distribution <- function(right, scope) {
  name <- as.character(right[[1]])
  distribution <- get_bugs_distribution(name)
  check_argument_count(name, right[-1], length(distribution$parameters), scope)
  arguments <- stats::setNames(as.list(right)[-1], distribution$parameters)
  evaluate_template <- function(code) evaluate_code(do.call(substitute, list(code, arguments)), scope)
  parameters <- lapply(as.list(distribution$call)[-1], evaluate_template)
  base_name <- as.character(distribution$call[[1]])
  evaluate_part <- function(part, x) {
    if (is.null(graph_distributions[[base_name]][[part]])) {
      abort_at_line(scope$line, "only the density of {.fn {name}} is supported.")
    }
    if (distribution$support == "integer" && part != "quantile") x <- round_counts(x)
    apply_to_values(paste(base_name, part, sep = "."), c(list(x), parameters), scope)
  }
  list(
    evaluate_part = evaluate_part, lower = evaluate_template(distribution$lower),
    upper = evaluate_template(distribution$upper), support = distribution$support, parameters = parameters
  )
}

#' The log density of `x`, and the constraints on it
#' @param right The call of a distribution.
#' @param limits `NULL`, or a call of `T` or `I`.
#' @return A list of the `density`, a value with a number for each iteration; the `support`; and `constraints`, a list
#'   of pairs of values in which the first is at most the second.
#' @noRd
evaluate_distribution <- function(right, x, scope, limits = NULL) {
  name <- as.character(right[[1]])
  if (!is.null(get_bugs_distribution(name))) {
    distribution <- bind_scalar_distribution(right, scope)
    terms <- list(
      density = distribution$evaluate_part("density", x), support = distribution$support,
      constraints = list(list(distribution$lower, x), list(x, distribution$upper))
    )
    return(if (is.null(limits)) terms else truncate_distribution(terms, distribution, x, limits, scope))
  }
  distribution <- get_joint_distribution(name)
  if (is.null(distribution)) {
    abort_at_line(
      scope$line, "the distribution {.fn {name}} is not supported.",
      "See {.code ?target_bugs} for those that are."
    )
  }
  if (!is.null(limits)) abort_at_line(scope$line, "{.fn {name}} cannot be truncated.")
  parameters <- names(formals(distribution))
  if (!"..." %in% parameters) check_argument_count(name, right[-1], length(parameters) - 2, scope)
  do.call(distribution, c(list(scope, x), lapply(as.list(right)[-1], evaluate_code, scope)))
}

truncate_distribution <- function(terms, distribution, x, limits, scope) {
  check_argument_count(as.character(limits[[1]]), limits[-1], 2, scope)
  if (identical(limits[[1]], quote(I)) &&
        is_traced(lapply(distribution$parameters, function(value) unwrap_constants(value$cells)))) {
    abort_at_line(scope$line, "{.fn I} is ambiguous where the distribution has unknown parameters.",
                  "Use {.fn T} for truncation, or {.fn dinterval} for censoring.")
  }
  bounds <- evaluate_indices(as.list(limits)[-1], scope)
  lower <- bounds[[1]] %||% new_value(-Inf, 1)
  upper <- bounds[[2]] %||% new_value(Inf, 1)
  # A discrete variable may equal its lower limit. JAGS subtracts 1 from a fractional limit too, and then rounds down.
  cutoff <- if (distribution$support == "real") lower else apply_op(scope, "-", lower, 1)
  get_log_cdf <- function(x) distribution$evaluate_part("log_cdf", x)
  get_log_ccdf <- function(x) distribution$evaluate_part("log_ccdf", x)
  log_mass <- if (is.null(bounds[[1]])) {
    get_log_cdf(upper)
  } else if (is.null(bounds[[2]])) {
    get_log_ccdf(cutoff)
  } else {
    apply_op(scope, "compute_interval_log_mass", get_log_cdf(cutoff), get_log_cdf(upper),
             get_log_ccdf(cutoff), get_log_ccdf(upper))
  }
  terms$density <- apply_op(scope, "restrict_interval", x, lower, upper, apply_op(scope, "-", terms$density, log_mass))
  terms$constraints <- c(terms$constraints, list(list(lower, x), list(x, upper)))
  terms
}

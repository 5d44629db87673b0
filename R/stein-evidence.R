#' Estimate a marginal likelihood
#'
#' Estimates the log of the integral of a target's density from its draws. If that density is a likelihood times a
#' proper prior, with all their constants, this is the model's log marginal likelihood.
#'
#' @section Method:
#' A reference distribution is fitted to the first third of each chain. It is normal in the unconstrained coordinates,
#' after any funnels of a centred hierarchy are removed, with an independent histogram for each discrete variable. The
#' other draws, and new ones from the reference, give the bridge sampling estimate of Meng and Wong (1996).
#'
#' The aim is a standard error of `0.025 / sqrt(effort)`. If more reference draws would not reach that, chains are
#' annealed (Neal 2001) forward from the reference to the target, and in reverse from the draws. Bennett's (1976) method
#' joins their weights, and the estimate with the smaller standard error is returned. Annealing makes up to about
#' 150,000 evaluations times `effort`.
#'
#' The standard error allows for the draws' autocorrelation. The draws of a variational, Pathfinder or Laplace fit only
#' give the reference, and the estimate is then from the forward direction alone.
#'
#' Discrete nodes of a BUGS model are summed out where that is affordable. If a fit lacks other nodes, new draws are
#' made, as for [stein_test()]: see [as_target()].
#'
#' @section When the estimate is unreliable:
#' There is a warning of class `steinmc_warning_directions` if the two directions disagree: because their weights barely
#' overlap, or because they are inconsistent with each other, as when the draws do not follow the target. The standard
#' error is then at least half of the difference between the two one-sided estimates.
#'
#' Modes that the draws miss are added, and noted in the printout, if the search of [stein_modes()] finds them. It can
#' miss a narrow one, and does not run if discrete variables remain; [metropolis()] with `temperatures` can sample them.
#' A mixture of \eqn{K} exchangeable components has \eqn{K!} labellings, and the printout says how many were found.
#'
#' @section Constants:
#' Marginal likelihoods can be compared only if each density has all its constants, and every prior is proper. Where a
#' density is known to lack some, there is a warning of class `steinmc_warning_constants`, and the printout repeats it.
#'
#' - BUGS models and [target_glm()] keep their constants, except for `dscaled.wishart`. A constant that you add for the
#'   zeros or ones trick counts too.
#' - Stan drops constants from a statement with `~`, `_lupdf` or `_lupmf`. Write `target += normal_lpdf(...)`, as brms
#'   and rstanarm do. A bound on a parameter does not renormalise its prior, and a parameter with no prior has a flat
#'   one: neither is detected, except for the flat priors that brms gives to coefficients by default.
#' - A log density that you wrote is integrated as it is. Use R's `d` functions with `log = TRUE`.
#'
#' @inheritParams stein_inputs
#' @param target A target with a log density, or a model that [as_target()] takes. `NULL` if `x` carries its own.
#' @param ... Must be empty.
#' @param effort Positive number that scales the evaluations. Four times as much about halves the standard error.
#' @return A list of class `steinmc_marginal_likelihood`. It inherits from `bridge`, so `bridgesampling::bf()` and
#'   `bridgesampling::post_prob()` take it.
#'   * `logml`, `se`: the estimate, and its standard error.
#'   * `directions`: the one-sided `forward` and `reverse` estimates, which tend to be too low and too high.
#'   * `consistent`: `FALSE` if the two directions disagree.
#'   * `temperatures`: the number of intermediate distributions, which is 0 with no annealing.
#'   * `omitted`: sentences that say what the log density is known to lack, if anything.
#'   * `notes`: any other sentences of the printout.
#' @references Bennett, C. H. (1976). Efficient estimation of free energy differences from Monte Carlo data. *Journal of
#'   Computational Physics*, 22, 245-268.
#'
#'   Meng, X.-L. and Wong, W. H. (1996). Simulating ratios of normalizing constants via a simple identity. *Statistica
#'   Sinica*, 6, 831-860.
#'
#'   Neal, R. M. (2001). Annealed importance sampling. *Statistics and Computing*, 11, 125-139.
#' @family diagnostics
#' @examples
#' estimate_model <- function(formula) {
#'   target <- target_glm(formula, mtcars, family = binomial(), prior_sd = 10)
#'   estimate_marginal_likelihood(metropolis(target, threads = 1), threads = 1)
#' }
#' small <- estimate_model(am ~ wt)
#' small
#'
#' # The log Bayes factor
#' estimate_model(am ~ wt + qsec)$logml - small$logml
#' @export
estimate_marginal_likelihood <- function(x, target = NULL, ..., effort = 1, threads = NULL) {
  check_dots_empty(...)
  effort <- check_effort(check_number(effort, above = 0))
  options <- list(kind = "combined", effort = 1, threads = resolve_threads(threads), is_classical = FALSE)
  draws <- prepare_integrated_draws(x, target, options)
  estimate <- estimate_log_integral(draws, effort, options$threads)
  constants <- describe_constants(draws$target)
  unvisited <- estimate_unvisited_modes(draws, options$threads)
  shift <- sum(constants$log_constant, unvisited$log_factor)
  se <- max(sqrt(sum(c(estimate$se, unvisited$se)^2)), min_logml_se)
  disagreement <- describe_disagreement(estimate, estimate$directions + shift)
  notes <- c(
    disagreement, unvisited$note, list_failure_messages(draws), constants$note,
    sprintf("The density was taken to be zero where the target failed: %s", estimate$failure)
  )
  if (!is.null(disagreement)) warn("{disagreement[1]}", "{disagreement[2]}", class = "steinmc_warning_directions")
  if (length(constants$omitted) > 0) {
    warn("{format_omissions(constants$omitted)}", class = "steinmc_warning_constants")
  }
  structure(list(
    logml = estimate$logml + shift, se = se, directions = estimate$directions + shift,
    consistent = is.null(disagreement), temperatures = estimate$temperatures, omitted = as.character(constants$omitted),
    notes = as.character(notes), format = saved_format
  ), class = c("steinmc_marginal_likelihood", "bridge"))
}

# A reference can be exact, as for a normal target. The error is then that of rounding, or of the tails beyond a sum.
min_logml_se <- 1e-6

# As prepare_draws(), for every variable over which the density must be integrated.
prepare_integrated_draws <- function(x, target, options) {
  fit <- prepare_fit(x, target, NULL, NULL, options)
  missing <- if (!is.null(fit$model)) find_missing_nodes(fit$target, as_draws_table(fit$x, "x")$names)
  if (length(missing) > 0) {
    message(sprintf("The draws lack %s. Sampling the target with metropolis().", format_grouped_names(missing)))
    fit$x <- metropolis(fit$model, init = fit$x, threads = options$threads)
  }
  if (!is.null(fit$model)) fit$target <- sum_out_discrete_nodes(fit$model, fit$x, fit$target)
  draws <- prepare_draws(fit$x, fit$target, NULL, NULL, options)
  check_integrable(draws)
  draws
}

# The BUGS `model` without the nodes that can be summed out or dropped, even if they were saved.
sum_out_discrete_nodes <- function(model, x, fallback) {
  names <- as_draws_table(x, "x")$names
  if (all(grepl(default_name_pattern, names))) {
    return(fallback)
  }
  check_recorded_likelihood(model, x, "x")
  reduced <- marginalise_bugs_target(reduce_bugs_target(model, max_cost = max_test_sum_cost), x, "x", names)
  if (length(find_missing_nodes(reduced, names)) == 0) reduced else fallback
}

check_integrable <- function(draws) {
  if (is.null(draws$target) || !has_log_density(draws$target)) {
    abort("A marginal likelihood needs the log density, and {.arg x} and {.arg target} give only scores.",
          "Give the model as {.arg target}, or use {.code target_density(log_density = )}.")
  }
  point_masses <- draws$space$labels[draws$space$point_masses]
  if (length(point_masses) > 0) {
    abort("{.val {point_masses}} {?has a point mass/have point masses} at 0, so there is no density to integrate.",
          "Write the model with an indicator and a continuous variable for each.")
  }
  if (length(draws$target[["notes"]]) > 0) {
    abort("The integral needs every variable, and some are excluded. {draws$target$notes}",
          "Sample a variable that underflows on the log scale, or use a prior with less mass at the bound.")
  }
  min_count <- min_test_ess / reference_fraction
  if (nrow(draws$position) < min_count || !draws$is_testable) {
    abort("The estimate needs at least {min_count} distinct draws, from chains that move.",
          if (!draws$is_testable) "{list_failure_messages(draws)}",
          "Run the sampler for longer, and check the draws with {.fn stein_test}.")
  }
  if (ncol(draws$position) %in% seq_len(max_dense_dim)) {
    check_nondegenerate_columns(draws, decompose_correlation(draws$position, 1L))
  }
}

list_failure_messages <- function(draws) draws$diagnostics$message[!draws$diagnostics$passed]

# NULL, or a message and advice.
describe_disagreement <- function(estimate, directions) {
  values <- paste(sprintf("%s %.2f", names(directions), directions)[!is.na(directions)], collapse = ", ")
  if (estimate$overlap < min_bridge_terms) {
    c(sprintf("The two directions disagree (%s): their weights overlap in %.1f effective terms, and need %d.", values,
              estimate$overlap, min_bridge_terms),
      "The estimate is unreliable. Raise `effort`, or make more draws.")
  } else if (!is_consistent_bridge(estimate)) {
    c(sprintf("The two directions disagree (%s), by %.1f standard errors.", values, abs(estimate$z)),
      "The estimate is unreliable, as the draws may not follow the target. Check them with stein_test().")
  }
}

format_omissions <- function(omitted) {
  paste(c(omitted, "So this is not the model's marginal likelihood, and must not be used in a Bayes factor."),
        collapse = " ")
}

#' @export
print.steinmc_marginal_likelihood <- function(x, ...) {
  x <- migrate_saved(x, "x")
  has_omissions <- length(x$omitted) > 0
  print_text(sprintf(
    "%s: %s (standard error %s)", if (has_omissions) "Log integral of the density" else "Log marginal likelihood",
    sprintf("%.*f", min(max(1 - floor(log10(x$se)), 0), 6), x$logml), format(signif(x$se, 2))
  ))
  print_text(paste0(
    "Method: ", if (is.na(x$directions[["reverse"]])) "importance" else "bridge", " sampling",
    if (x$temperatures > 0) paste(", annealed through", format_quantity(x$temperatures, "temperature")), "."
  ))
  print_text(if (has_omissions) format_omissions(x$omitted), x$notes)
  invisible(x)
}

#' @export
summary.steinmc_marginal_likelihood <- function(object, ...) {
  object <- migrate_saved(object, "object")
  data.frame(object[c("logml", "se")], as.list(object$directions), object[c("consistent", "temperatures")])
}

# The standard error of a log is the coefficient of variation, to first order.
# nolint start: object_name_linter, object_length_linter.
#' @exportS3Method bridgesampling::error_measures
error_measures.steinmc_marginal_likelihood <- function(bridge_object, ...) {
  list(re2 = bridge_object$se^2, cv = bridge_object$se, percentage = format_percent(bridge_object$se))
}
# nolint end

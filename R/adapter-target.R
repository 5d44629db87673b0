#' A fitted model as a target
#'
#' Takes the log density and its gradient from a model that another package has compiled, so that draws from any
#' sampler can be tested against it, or [metropolis()] can sample it. The Stein functions call it on their `target`, so
#' `stein_test(draws, model)` is enough.
#'
#' @param x A fit from rstan, cmdstanr, brms, jagsUI, runjags or R2jags; a model from rjags, NIMBLE or cmdstanr; the
#'   list that `TMB::MakeADFun()` returns; or a target.
#' @param data A named list, or the path of a JSON file: the data of a cmdstanr model.
#' @param seed `NULL`, or the seed of the fit, for a cmdstanr model that draws random numbers in `transformed data`.
#' @param ... Must be empty.
#' @param lower,upper Numeric vectors of bounds on the parameters, as in [target_density()].
#' @param laplace `TRUE` or `FALSE`, for a TMB model with random effects. `TRUE` takes the model's own objective, in
#'   which they are integrated out by Laplace's approximation. `FALSE` takes the joint density of all parameters.
#'
#' @section The sampler's record:
#' A target that is not the density that was sampled would have correct draws rejected. So it is compared, at up to 100
#' draws, with the log densities that the sampler saved. Constants and rounding are allowed for. A mismatch is an error
#' of class `steinmc_error_record`, which names the likely cause.
#'
#' - A target made from a Stan or brms fit is compared with the `lp__` of that fit. Any other draws can then be tested
#'   against it.
#' - A target made from a JAGS or NIMBLE model is compared with the `deviance` of the draws under test, or with the
#'   `logProb_` columns of their data nodes, if these were monitored. They hold only the likelihood, so a model with
#'   another prior is tested as usual. To test against another likelihood, leave those columns out.
#' - A fit from [metropolis()] is compared with the last log density of each chain: see [steinmc_fit].
#'
#' A `target` that you make with [target_density()], [target_bugs()] or their kin is tested as it is.
#'
#' @section Stan:
#' `stein_test(fit)` and the diagnostics call `as_target()` themselves. They keep the chains in order, and drop
#' warm-up, transformed parameters and generated quantities.
#'
#' The target lives on Stan's unconstrained scale, with the Jacobian included. A parameter that Stan transforms is
#' renamed, so `tau` becomes `tau_unconstrained`, and a simplex `w` of three becomes `w_unconstrained[1]` and
#' `w_unconstrained[2]`. Draws with the model's own names are unconstrained for you. [metropolis()] returns the model's
#' own variables if it is given the fit, and unconstrained draws if it is given the target.
#'
#' Results name each parameter as you do, on its own scale: every element of a simplex, and one triangle of a matrix
#' with constraints. [check_accuracy()] adds the transformed parameters and the generated quantities that are not
#' random. Draws that were rounded in a file are projected onto their constraints. A `unit_vector` is refused, as Stan
#' saves its length only in a diagnostic file.
#'
#' An rstan fit or target loses its compiled model when it is saved or sent to another R process. To test a saved fit,
#' give `target = as_target(rstan::sampling(model, data, chains = 0))`.
#'
#' @section cmdstanr:
#' MCMC, variational, Pathfinder and Laplace fits need their executable, which must be from CmdStan 2.31 or later. If it
#' or the data file is gone, or the fit is from `as_cmdstan_fit()`, give `target = as_target(model, data = data)`.
#'
#' CmdStan takes milliseconds to start, so steinmc translates the program into its own compiled arithmetic. That covers
#' loops, functions, constraints and the common distributions. The translation is used only if its log density and
#' gradient agree with the executable's to eight digits at 16 random points.
#'
#' For any other program, a message says that the executable will be started for each batch of points. The test then
#' takes some seconds, which is longer than a small program takes to sample, and [metropolis()] is very slow. If the
#' parameters block cannot be translated either, parameters with constraints other than bounds keep Stan's coordinates.
#' The executable runs with the fit's seed, in a temporary directory. A point at which it throws an exception has
#' density zero. Complex and tuple parameters are tested, which they cannot be on an rstan fit.
#'
#' @section brms and rstanarm:
#' A brms fit works on any back end, also after it was saved. If it has no executable, cmdstanr compiles one, with a
#' message. Its program is translated as for cmdstanr, and results are for brms's own variables.
#'
#' By default brms saves its group-level effects, coefficients and scales, and not the standardised parameters from
#' which Stan computes them. steinmc solves the program's own equations for those. The saved draws do not determine the
#' latent values of a lone `me()` or of `mi(se)`, Student group-level effects, or a BYM2 term, and over 600 correlated
#' levels would take too long. An error of class `steinmc_error_unsaved` then gives the `save_pars()` with which to fit
#' again.
#'
#' rstanarm keeps none of Stan's parameters, so the Stein functions say so and sample again with the same seed. Results
#' are for its coefficients, scales, group-level effects and their covariances. Its fits have no `as_target()`.
#'
#' @section NIMBLE:
#' Give `stein_test(samples, model)`. The model's code and current data go to [target_bugs()], in JAGS's dialect, and
#' that target is used if its log density agrees with the model's own `calculate()`. Nodes that were not monitored are
#' then treated as for JAGS, below, with no run to continue.
#'
#' A model with a distribution, parameterisation or function that JAGS lacks, such as `dinvgamma()` or one of your own,
#' is not translated, and a message says so. Monitor every unknown node, and give the compiled model: steinmc compiles a
#' loop over its `calculate()`, and differences that. The model's state is restored after every evaluation.
#'
#' @section TMB:
#' The log density is minus the objective, so it includes only the priors that the template adds. Names that repeat are
#' numbered: `b`, `b` becomes `b[1]`, `b[2]`. The parameters stored in the object, on which `TMB::sdreport()` relies,
#' are restored after every evaluation.
#'
#' @section JAGS:
#' Results of jagsUI, runjags and R2jags hold their model, so `stein_test(fit)` is enough. For `rjags::coda.samples()`
#' or `rjags::jags.samples()`, give `stein_test(samples, model)`. All work after they were saved. The model's code and
#' data go to [target_bugs()], and any nodes may have been monitored:
#'
#' - Nodes that were not saved are dropped if no data depend on them, and summed out if they are discrete and fall into
#'   small groups or chains. Where discrete nodes were saved, they are tested, and summed out for the effect sizes.
#' - If other nodes are missing, such as random effects or the precision behind a monitored `sigma`, the default
#'   [stein_test()] says so and continues a copy of the JAGS model. Your model and its random state are unchanged. The
#'   copy runs for no more iterations than the original did, and is thinned to about 20 million values. An `effort`
#'   below 1 shortens it in proportion, and 0 prevents it.
#' - The new draws are tested, and the saved ones are compared with them, in the location and spread of every node and
#'   the correlations of up to ten. Either can reject. In `summary()`, the rows of the saved nodes, derived ones
#'   included, describe the saved draws.
#' - If JAGS cannot run, or there is only a [target_bugs()], the nodes whose neighbours were all saved are tested. If
#'   there is none but predictions, [metropolis()] makes the new draws.
#'
#' The copy uses the modules of the original. They are unknown if it was saved, ran in parallel or has over 10,000
#' unknown nodes, except for runjags. For jagsUI and R2jags their default, glm, is then assumed. For rjags, first load
#' the modules with which the model ran.
#'
#' A rejection names the nodes in error and JAGS's sampler for each, which are also in the result's `nodes`. It says
#' whether the means and spreads of the top-level parameters are affected, as a sampler can get those right and the
#' joint distribution wrong.
#'
#' @section MCMCpack:
#' It gives no gradients. Write the log density with [target_density()], and pass its output unchanged.
#'
#' @return A target, of class `steinmc_target`.
#' @family targets
#' @examples
#' # A target is returned as it is.
#' as_target(target_normal(c(0, 1)))
#'
#' \dontrun{
#' # These need a compiled model.
#' fit <- rstan::stan("schools.stan", data = schools)
#' stein_test(fit)
#'
#' obj <- TMB::MakeADFun(data, parameters, DLL = "model")
#' stein_test(metropolis(as_target(obj), init = obj$par))
#' }
#' @export
as_target <- function(x, ...) {
  check_supplied("x")
  UseMethod("as_target")
}

#' @export
as_target.default <- function(x, ...) {
  if (is.function(x)) check_is_target(x)
  abort(
    "The model must be a target, a fit or model from Stan, brms, JAGS or NIMBLE, or the result of {.fn TMB::MakeADFun},
     not {describe_value(x)}.",
    "For a regression use {.fn target_glm}, and otherwise give the log density to {.fn target_density}."
  )
}

#' @export
as_target.steinmc_target <- function(x, ...) {
  check_dots_empty(...)
  check_is_target(x, "x")
}

#' @rdname as_target
#' @export
as_target.stanfit <- function(x, ...) {
  check_dots_empty(...)
  new_stanfit_target(x)
}

#' @rdname as_target
#' @export
as_target.jags <- function(x, ...) {
  check_dots_empty(...)
  if (!is.list(x) || !is.function(x[["model"]]) || !is.function(x[["data"]])) as_target.default(x)
  new_rjags_target(list(x))
}

#' @rdname as_target
#' @export
as_target.brmsfit <- function(x, ...) {
  check_dots_empty(...)
  new_brms_target(x)
}

#' @rdname as_target
#' @export
as_target.CmdStanFit <- function(x, ...) {
  check_dots_empty(...)
  new_cmdstan_fit_target(x)
}

#' @rdname as_target
#' @export
as_target.CmdStanModel <- function(x, ..., data = list(), seed = NULL) {
  check_dots_empty(...)
  new_cmdstan_model_target(x, data, check_count(seed, min = 0, max = 2^32 - 1, null_ok = TRUE))
}

#' @rdname as_target
#' @export
as_target.modelBaseClass <- function(x, ...) {
  check_dots_empty(...)
  new_nimble_target(x)
}

#' @rdname as_target
#' @export
as_target.runjags <- function(x, ...) {
  check_dots_empty(...)
  new_runjags_target(x)
}

#' @rdname as_target
#' @export
as_target.jagsUI <- function(x, ...) {
  check_dots_empty(...)
  new_jags_result_target(x)
}

#' @export
as_target.jagsUIbasic <- as_target.jagsUI

#' @export
as_target.rjags <- as_target.jagsUI

#' @rdname as_target
#' @export
as_target.list <- function(x, ..., lower = -Inf, upper = Inf, laplace = TRUE) {
  if (!is.function(x[["fn"]]) || !is.function(x[["gr"]]) || !is.environment(x[["env"]])) as_target.default(x)
  check_dots_empty(...)
  new_tmb_target(x, lower, upper, check_flag(laplace))
}

#' @keywords internal
#' @useDynLib steinmc, .registration = TRUE
"_PACKAGE"

`%||%` <- function(x, fallback) if (is.null(x)) fallback else x

#' Glossary
#'
#' The terms that steinmc's printouts and help pages use.
#'
#' @section What is tested:
#' \describe{
#'   \item{Target}{The distribution that the draws should come from, usually a posterior. Its log density is needed only
#'     up to a constant.}
#'   \item{Score}{The gradient of the target's log density.}
#'   \item{Support}{The values that a variable can take: an interval, a simplex, the integers and so on. See
#'     [target_density()].}
#'   \item{Constrained and unconstrained scales}{You supply constrained values. On the unconstrained scale, a positive
#'     variable becomes its log, and a probability its logit. Tests, samplers and effect sizes use that scale.}
#'   \item{Translated}{Of a log density in R: turned into arithmetic that runs in C, with exact gradients.}
#'   \item{Marginal, conditional}{A variable's distribution by itself, and given the others. A score describes the
#'     second, and effect sizes describe the first.}
#' }
#'
#' @section Results:
#' \describe{
#'   \item{Rejected}{The draws and the target differ by more than chance allows. Either may be at fault.}
#'   \item{Not rejected}{No difference was found, though an error of the minimum detectable size would have been.}
#'   \item{Inconclusive}{The draws cannot decide. The printout says why, and what to do.}
#'   \item{Within, outside, undetermined}{In [check_accuracy()]: the interval for a summary's error lies inside the
#'     tolerance, lies beyond it, or crosses it.}
#'   \item{Diagnostic}{A measurement of one of the test's assumptions, with a threshold. [stein_test()] lists them.}
#'   \item{Nominal and adjusted p-values}{Before and after allowing for the diagnostics that failed.}
#'   \item{Level, power}{The fractions of correct and of incorrect samples that a test rejects.}
#'   \item{Shift}{How much too high a variable's mean is, in the target's standard deviations.}
#'   \item{Spread}{The sd ratio: the standard deviation of a variable's draws over the target's.}
#'   \item{At least}{Of an effect size: the true error is in the same direction, and may be much larger.}
#'   \item{Minimum detectable effect}{The shift or spread that the test would reject with power 0.8. Results give it as
#'     `visible_shift` and `visible_spread`.}
#'   \item{Adequate power}{Of a variable: it has a minimum detectable effect, so non-rejection is informative about it.}
#'   \item{Effective sample size (ESS)}{The number of independent draws that would be as informative.}
#'   \item{Divergence}{A Hamiltonian step whose simulation broke down. It marks a region that the sampler cannot enter.}
#'   \item{Relabelled mode}{One that differs from another only by exchanging variables, as in a mixture model.}
#' }
#'
#' @section Methods:
#' \describe{
#'   \item{Stein feature}{A function of a draw and its score whose mean under the target is zero.}
#'   \item{Kernel Stein discrepancy}{The largest average of a Stein feature, among all those that a kernel gives.}
#'   \item{IMQ}{The inverse multiquadric kernel, [kernel_imq()].}
#'   \item{Wild bootstrap}{Recomputing a statistic with random signs, to find what chance alone would give.}
#'   \item{Block}{A segment of a chain whose draws share one sign.}
#'   \item{Field, control variate}{A vector field is fitted to the draws so that its Stein feature, the control variate,
#'     approximates one variable.}
#'   \item{Transition}{A few sampler steps from a draw. They leave the target invariant, so any drift shows an error.}
#'   \item{Jump, flux}{A jump is a proposed change of a discrete value, or of mode. Under the target, the probability
#'     fluxes into a state and out of it balance.}
#'   \item{Effort}{A multiplier on the evaluations that transitions, jumps and the search for modes may spend.}
#'   \item{Landmark}{One of a few draws through which the others are compared, in linear time.}
#' }
#'
#' @section Samplers and scaling:
#' \describe{
#'   \item{Warm-up, burn-in}{Early iterations that are dropped: those in which a sampler tunes itself, and those in
#'     which a chain is still on its way to the target.}
#'   \item{Acceptance rate}{The fraction of proposals accepted. For a random walk on many independent, smooth
#'     variables, the best is 0.234.}
#'   \item{Speed}{How fast one variable moves, once time is rescaled for the dimension. Optimal scaling maximises it.}
#'   \item{Dirichlet form}{Half of the mean squared change in a function over one step, on that scale of time.}
#' }
#'
#' @return This page defines terms, and has no function of its own.
#' @name steinmc_glossary
NULL

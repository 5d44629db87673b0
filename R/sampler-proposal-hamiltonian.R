#' Hamiltonian proposals
#'
#' Both give the point a random momentum, and follow its motion by leapfrog steps. They need a smooth target and its
#' score, and are usually the best choice for one with many variables or a curved shape.
#'
#' * `proposal_nuts()`, the no-U-turn sampler, doubles its path until it turns back, and picks a point along it. Its
#'   acceptance rate is the mean Metropolis probability of the points on the path.
#' * `proposal_hmc()` takes a set number of steps, and accepts or rejects their end. Unless both `scale` and `steps` are
#'   given, the step varies at random by about a fifth, so that no path keeps returning to its start.
#'
#' Warm-up learns the covariance (the inverse metric) from the draws and their scores together, as described in
#' [metropolis()]. With many variables it is a diagonal one with a low-rank correction. If the scores show the funnel of
#' a hierarchy, centred or not, the chains change to coordinates in which its members have a constant scale.
#'
#' With a learnt covariance, the leapfrog step is modified to be exact for a standard normal. So a nearly normal target
#' takes about three gradients per draw, whatever its dimension. Successive draws then tend to lie on opposite sides of
#' the mean, so the bulk ESS can exceed their number; the ESS of a variance is about 40% of their number.
#'
#' A path *diverges* if its energy rises by 1,000, which happens where the target is too narrow for the step. The
#' printout and [stein_test()] report divergences, and there is a warning if over 0.5% of transitions have one.
#'
#' @param scale Positive number: the leapfrog step, on the unconstrained scale, in units of `cov`. `NULL` to tune it.
#' @param steps Whole number of leapfrog steps, up to a million. `NULL` for about a quarter of an orbit.
#' @param max_depth Whole number from 1 to 20: a path has fewer than `2^max_depth` steps.
#' @param ... Must be empty.
#' @param acceptance Number between 0 and 1: the rate to tune `scale` to. A higher one gives fewer divergences, and
#'   warm-up raises it if it meets any. `proposal_nuts()` exceeds it where a longer step would gain nothing.
#' @inheritParams proposal_rw
#' @inherit proposal_rw return
#' @references Hoffman, M. D. and Gelman, A. (2014). The No-U-Turn Sampler: adaptively setting path lengths in
#'   Hamiltonian Monte Carlo. *Journal of Machine Learning Research*, 15, 1593-1623.
#'
#'   Betancourt, M. (2017). A conceptual introduction to Hamiltonian Monte Carlo. arXiv:1701.02434.
#'
#'   Seyboldt, Carlson and Carpenter (2026), arXiv:2603.18845, for the choice of covariance.
#' @family samplers
#' @examples
#' posterior <- target_glm(am ~ wt + hp, mtcars, family = binomial())
#' metropolis(posterior, proposal = proposal_nuts(), threads = 1)
#' metropolis(target_normal(numeric(3)), proposal = proposal_hmc(0.5, steps = 3), threads = 1)
#' @export
proposal_nuts <- function(scale = NULL, cov = NULL, max_depth = 10, ..., acceptance = 0.85) {
  check_dots_empty(...)
  new_local_proposal("nuts", scale, cov, max_depth = check_count(max_depth, max = 20),
                     acceptance = check_rate(acceptance))
}

#' @rdname proposal_nuts
#' @export
proposal_hmc <- function(scale = NULL, cov = NULL, steps = NULL, ..., acceptance = 0.85) {
  check_dots_empty(...)
  steps <- check_count(steps, max = max_leapfrogs, null_ok = TRUE)
  new_local_proposal("hmc", scale, cov, steps = steps, acceptance = check_rate(acceptance))
}

check_rate <- function(acceptance) check_number(acceptance, above = 0, below = 1)

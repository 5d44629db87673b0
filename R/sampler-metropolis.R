#' Sample a target by Metropolis-Hastings
#'
#' Runs Markov chains that tune themselves during warm-up, and returns their draws as a [coda::mcmc.list] that
#' remembers its target.
#'
#' @section Warm-up:
#' Warm-up looks for the linear map under which the target is most like a standard normal, whose best settings are
#' known. It corrects the map from windows of draws and their scores, which double in length until little error can be
#' left. Last it tunes the overall scale to the acceptance rate that suits the [proposal][proposal_rw]. Nothing changes
#' after warm-up, so the kept draws are an exact Markov chain. Each chain tunes its own map and scale.
#'
#' With `warmup = NULL` this takes a few thousand iterations of a random walk, or a few hundred of [proposal_nuts()],
#' and longer for a hard target. A proposal that needs no tuning gets 1,000. Where there is no score, \eqn{2d} further
#' calls of the log density approximate it at some of the draws. A full covariance is learnt for up to 500 variables,
#' and beyond that a diagonal one with a low-rank correction in up to 100 directions.
#'
#' No warm-up finds a distant second mode: use `temperatures`, or distant starts. Nor can one scale suit a target
#' whose local scale varies greatly, and chains then differ in their acceptance rates. Use [proposal_nuts()] for the
#' funnel of a hierarchy, and for very heavy tails such as a Cauchy's, which a random walk visits too seldom.
#'
#' @section Several modes:
#' With `temperatures`, each chain is the coldest of that many, which swap states by non-reversible parallel tempering
#' (Syed et al. 2022). Their distributions run from the target to a normal that is centred on the draws, and is 10 to
#' 100 times as wide as the mode in which the chain started: the more temperatures, the wider. Discrete variables are
#' tempered toward a flat distribution. A mode beyond that reach is still missed.
#'
#' Warm-up tunes the chain alone, and then spaces the temperatures so that all swaps are accepted equally often. A given
#' `warmup` is divided equally between the two. The default proposal is [proposal_nuts()] wherever the target has a
#' score or is translated. Only the coldest chain's draws are kept.
#'
#' The fit prints its *round trips*: the times that a state went from the hottest chain to the coldest and back. Each
#' gives about one independent draw of the mode, and there is a warning if there are fewer than 25. They are cheapest
#' when about half of the swaps are accepted, which for \eqn{d} variables takes at least \eqn{4 \sqrt{d}}{4 sqrt(d)}
#' temperatures.
#'
#' @section Supports and bad values:
#' Variables with bounds or a `support` are sampled in unconstrained coordinates, and returned on the constrained scale.
#' An angle costs a short pilot run, which finds the side of the circle that it lies on.
#'
#' Variables whose `support` is `"integer"` or `"category"` are moved one at a time after each step of the proposal.
#' Each move costs a call of the log density, or in a translated function only the terms that it changes. A move that
#' meets a density of zero is tried again with the opposite change in another such variable, so counts with a fixed sum
#' can be sampled, given an `init`. No move changes more than two, so the cells of a table with fixed margins keep their
#' starting values.
#'
#' A proposal whose log density is `-Inf` is rejected. So is one where it is `NaN`, with a warning at the end. There is
#' also a warning if a variable never moves, as an undeclared discrete one cannot, or if its draws come within rounding
#' error of a bound or of infinity.
#'
#' If the log density fails, or you press Ctrl-C, the draws kept so far are in the condition's `$draws`, and
#' [recover_draws()] returns them.
#'
#' @section BUGS and JAGS models:
#' A model from [target_bugs()] or [as_target()] needs no other argument. The fit has a column for each unknown random
#' node, or for each node in `monitor`.
#'
#' * Discrete nodes in small groups or chains are summed out, and nodes with no observed descendant are left out. Both
#'   are drawn afterwards from their exact conditional distribution. An unbounded count is summed up to a limit that
#'   leaves out under a millionth of the posterior mass at the draws. The printout says what was done with each node.
#' * Other discrete nodes move one at a time, at the cost of the terms that each touches.
#' * A continuous scalar node at which the density may jump, as behind `step()`, gets random-walk updates in place of
#'   the gradient-based proposal's. Warm-up also learns directions in which such nodes, and latent counts, move together
#'   with the others.
#' * Nodes that `init` leaves out start from the middle half of their priors, or near 0 on the unconstrained scale if a
#'   prior is vague. If the data rule out those starts, a search moves the nodes until the density is positive. Values
#'   in `init` for nodes that are summed out or left out have no effect.
#'
#' A proposal with its own `cov`, `distribution`, `prior` or `draw`, or a `scale` for each coordinate, applies to all
#' the continuous nodes, so none of those is left out or updated separately.
#'
#' With `monitor`, the fit also stores the draws of any other sampled variables, without showing them as columns.
#' [stein_test()] and the other functions that read draws use those too.
#'
#' @section Threads, workers and seeds:
#' Chains run on threads unless they must call R, for a [proposal_custom()] or for a function that is not translated
#' (see [target_density()]). They then run one after another, or on the workers of your `future::plan()` if the
#' future.apply package is installed. Each chain has its own random stream, seeded from R's, so `set.seed()` fixes the
#' draws wherever they are made. A log density may itself draw random numbers.
#'
#' @param target A target with a log density, such as one from [target_density()] or [target_bugs()], or anything that
#'   [as_target()] takes. A fit that holds its model, from this function, Stan, brms or a JAGS package, is also the
#'   default `init`. From a Stan or brms fit, the draws are of the model's own variables, on their own scale.
#' @param n Whole number of draws to keep from each chain. A fit holds at most a billion numbers.
#' @param init Where to start, on the constrained scale: a numeric vector for all chains, a matrix or data frame with a
#'   row per chain, a list with an element per chain, or a function that returns a start (given the chain's number, if
#'   it takes an argument). Its names become the variables' names. A start may also be a named list of numbers, vectors
#'   and arrays. For a BUGS model it may leave nodes out, and have `NA` cells, as in JAGS. A fit, or a coda or posterior
#'   object, gives the last draw of each chain, or evenly spaced draws if it has another number of chains.
#'   `NULL` picks random starts, unless the target is your own function and does not know how many variables it has.
#' @param ... Must be empty.
#' @param proposal A proposal: see [proposal_rw()], [proposal_nuts()] and [proposal_custom()]. `NULL` for
#'   [proposal_nuts()] if `target` is a BUGS model, or a fit whose target has a score; otherwise [proposal_rw()].
#'   With `temperatures`, see the section on several modes.
#' @param chains Whole number of chains. If it is not given and `init` has a start per chain, `init` decides.
#' @param warmup Whole number of iterations to tune on and discard, or `NULL` for as many as the target needs.
#' @param thin Whole number: keep every `thin`-th iteration.
#' @param monitor Character vector of the nodes of a BUGS model to return, such as `c("sigma", "b[1:2]")`. They may be
#'   derived or predictive. `NULL` for all unknown random nodes.
#' @param temperatures `NULL`, or a whole number of at least 2: how many tempered chains run for each chain.
#' @param reduce `FALSE` to run the chains on every unknown node of a BUGS model, with none summed out or left out.
#' @inheritParams stein_inputs
#' @return A [coda::mcmc.list] of class `steinmc_fit`: see [steinmc_fit]. Its iterations are numbered from the start
#'   of warm-up.
#' @references Syed, S., Bouchard-Côté, A., Deligiannidis, G. and Doucet, A. (2022). Non-reversible parallel tempering:
#'   a scalable highly parallel MCMC scheme. *Journal of the Royal Statistical Society B*, 84, 321-350.
#' @family samplers
#' @examples
#' y <- c(4.1, 5.3, 3.8, 6.0, 4.9, 5.5, 4.4, 5.1)
#' post <- target_density(
#'   function(p) sum(dnorm(y, p["mu"], p["sigma"], log = TRUE)) + dexp(p["sigma"], log = TRUE),
#'   lower = c(sigma = 0)
#' )
#' fit <- metropolis(post, n = 2000, init = c(mu = 0, sigma = 1))
#' fit
#' summary(fit)
#'
#' # Tempering finds the second mode, which has 30% of the mass.
#' mixture <- target_density(function(x) log(0.7 * dnorm(x) + 0.3 * dnorm(x, 12, 0.5)))
#' tempered <- metropolis(mixture, init = 0, temperatures = 5, threads = 1)
#' mean(as.matrix(tempered) > 6)
#'
#' occupancy <- "model {
#'   for (i in 1:length(y)) {
#'     z[i] ~ dbern(psi)
#'     y[i] ~ dbin(z[i] * p, 4)
#'   }
#'   psi ~ dunif(0, 1)
#'   p ~ dunif(0, 1)
#'   occupied <- sum(z)
#' }"
#' model <- target_bugs(occupancy, list(y = c(0, 2, 0, 1, 3, 0, 0, 2, 1, 0)))
#' metropolis(model, monitor = c("psi", "p", "occupied"), threads = 1)
#' @export
metropolis <- function(target, n = 1000, init = NULL, ..., proposal = NULL, chains = 4, warmup = NULL, thin = 1,
                       monitor = NULL, temperatures = NULL, reduce = TRUE, threads = NULL) {
  check_dots_empty(...)
  check_supplied("target")
  fitted <- if (!inherits(target, "steinmc_target")) extract_target(target)
  if (!is.null(fitted)) init <- init %||% target
  target <- check_has_log_density(fitted %||% as_target(target))
  settings <- list(
    proposal = check_proposal(proposal %||% choose_default_proposal(target, !is.null(fitted))), n = check_count(n),
    thin = check_count(thin), warmup = check_count(warmup, min = 0, max = 1e12, null_ok = TRUE),
    has_chain_count = !missing(chains), chains = check_count(chains, max = 1e4),
    monitor = check_monitor(monitor, target), reduce = check_flag(reduce), threads = threads
  )
  settings$temperatures <- check_temperatures(temperatures, settings$proposal)
  settings$has_proposal <- !is.null(proposal)
  settings$shown_count <- fitted$declared$source$space$dim
  run <- if (is_bugs_target(target)) run_bugs_model(target, init, settings) else run_target(target, init, settings)
  warn_of_sampling_problems(run$chains, run$sampler)
  warn_of_wrong_score(run$chains[[1]]$chunks[[1]], run$sampler)
  assemble_fit(run$chains, run$sampler, settings$thin)
}

choose_default_proposal <- function(target, is_fit) {
  if (is_bugs_target(target) || is_fit && !needs_differences(target)) proposal_nuts() else proposal_rw()
}

check_monitor <- function(monitor, target) {
  if (is.null(monitor)) {
    return(NULL)
  }
  if (!is.character(monitor) || length(monitor) == 0 || anyNA(monitor)) {
    abort_argument("monitor", "a character vector of the names of nodes", monitor)
  }
  if (!is_bugs_target(target)) {
    abort("{.arg monitor} names nodes of a BUGS model, and {.arg target} is not one.",
          "Leave it out, and choose variables afterwards with {.code fit[, names]}.")
  }
  as_text(as.vector(monitor))
}

# This and run_from_starts() take the checked arguments of metropolis(), and return the `sampler` and the `chains`.
run_target <- function(target, init, settings) {
  starts <- read_starts(init, target, settings$chains, settings$has_chain_count)
  check_fit_size(settings$n, settings$thin, starts$chains, starts$target$dim)
  if (!is.null(settings$shown_count)) {
    record <- list(target = starts$target, column_count = settings$shown_count, seed = 0)
    starts$records <- rep(list(record), starts$chains)
  }
  run_from_starts(recentre_angle_cuts(starts, settings$threads), settings)
}

run_from_starts <- function(starts, settings, model = NULL) {
  proposal <- settings$proposal
  if (!is.null(settings$temperatures) && !settings$has_proposal) proposal <- choose_tempered_proposal(starts$target)
  # With no coordinate to move, only the sweeps are left.
  if (get_unconstrained_dim(starts$target) == 0 && proposal$kind != "custom") proposal <- proposal_coordinate()
  sampler <- new_sampler(starts$target, proposal, settings$threads, model)
  run_chains <- function(sampler) {
    run_new_chains(starts, sampler, settings$n, settings$thin, settings$warmup, settings$temperatures)
  }
  list(sampler = sampler, chains = run_on_graph(sampler, run_chains))
}

#' Continue the chains of a fit
#'
#' Adds draws to each chain, exactly as if the first run had been longer. It uses the random streams and the tuned
#' proposals stored in the fit, so it works after [saveRDS()] and does not depend on `set.seed()`.
#'
#' You may first choose chains, drop early draws, or thin with [window()]. A fit that has lost its last draw or some of
#' its variables, whose last draws were changed, or whose chains have different targets, is refused.
#'
#' @param fit The result of [metropolis()], or one of its chains.
#' @param n Whole number of draws to add to each chain, at the fit's present thinning.
#' @inheritParams metropolis
#' @return A fit that holds the old draws and the new.
#' @family samplers
#' @examples
#' fit <- metropolis(target_normal(c(0, 0)), n = 500, threads = 1)
#' coda::niter(extend_chains(fit, 1500, threads = 1))
#' @export
extend_chains <- function(fit, n, ..., threads = NULL) {
  check_dots_empty(...)
  check_supplied("fit", "n")
  fit <- as_fit(fit)
  n <- check_count(n)
  state <- get_chain_state(fit[[1]])
  model <- if (!is.null(state[["target"]])) check_is_target(attr(fit, "target"), "fit")
  sampler <- new_sampler(get_chain_target(fit[[1]]), state$proposal, threads, model)
  thin <- coda::thin(fit)
  check_fit_size(n + as.double(coda::niter(fit)), thin, length(fit), max(coda::nvar(fit), sampler$target$dim))
  resumed <- lapply(fit, resume_chain, sampler$target)
  chains <- run_on_graph(sampler, function(sampler) sample_chains(resumed, sampler, n, thin))
  warn_of_sampling_problems(chains, sampler)
  warn_of_count_limits(chains, sampler$target)
  assemble_fit(chains, sampler, thin, coda::varnames(fit))
}

# The chains run on `target`. `model` is NULL, or the BUGS target that it was reduced from.
new_sampler <- function(target, proposal, threads, model = NULL) {
  list(
    target = target, model = model, proposal = proposal, threads = resolve_threads(threads),
    calls_r = .Call(ffi_needs_r_callbacks, target) || proposal$kind == "custom", lattices = build_lattices(target$space)
  )
}

check_fit_size <- function(n, thin, chains, dim) {
  values <- as.double(n) * chains * dim
  if (values > 1e9) {
    abort(
      "{.arg n} asks for {format_count(values)} numbers ({format_count(round(values / 1.25e8))} GB), and the limit is
       {format_count(1e9)}.",
      "Keep fewer draws, and use {.arg thin} to run for as long."
    )
  }
  if (as.double(n) * thin > 1e15) {
    abort("{.arg n} times {.arg thin} is past the limit of 1e15 iterations.", "Lower one of them.")
  }
}

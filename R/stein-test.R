#' Test whether draws come from their target
#'
#' R-hat and the effective sample size show whether chains have converged, but not whether it was to the right
#' distribution. `stein_test()` checks that, from the log density or its gradient alone. It needs no tuning, and
#' measures the autocorrelation from the draws. So give them in the order in which they were made, without warm-up.
#'
#' @section Verdicts:
#' * **Rejected**: the draws and the target differ by more than chance allows. The printout says how, in which
#'   variables and by how much. It names a cause only if correcting for it makes the draws fit. A correct sampler is
#'   rejected in a fraction `alpha` of runs. The test cannot tell whether the error is in the sampler or in your target.
#' * **Not rejected**: no difference was found. The printout gives the minimum detectable effect for the hardest
#'   variable, and names those for which the test has too little power.
#' * **Inconclusive**: the draws cannot decide. `reason_code` names the diagnostic, and `p.value` is `NA`.
#'
#' A failed diagnostic never overrules evidence. It widens the null distribution of the statistics of the variables that
#' it affects, by a variance inflation or a bias bound, which turns the nominal p-value into the adjusted one. The
#' verdict then follows from this table.
#'
#' | Adjusted p | Nominal p | A required diagnostic failed | Verdict |
#' |---|---|---|---|
#' | At most `alpha` | | | Rejected |
#' | Above `alpha` | At most `alpha` | | Inconclusive |
#' | Above `alpha`, or none | Above `alpha`, or none | Yes | Inconclusive |
#' | Above `alpha` | Above `alpha` | No | Not rejected |
#'
#' @section Diagnostics:
#' | `code` | Fails if | Required | Adjustment |
#' |---|---|---|---|
#' | `divergences` | Over 0.5% of the sampler's transitions diverged | Yes | |
#' | `too_few_draws` | There are fewer than 30 draws | Yes | |
#' | `stuck_chain` | Over half of a chain is one point | Yes | That chain is left out |
#' | `shared_seed` | Two chains have correlated increments | Yes | The later one is left out |
#' | `warmup` | A chain starts far outside its later draws | Yes | The first halves are left out |
#' | `low_ess`, `high_rhat` | The ESS is below 30; and R-hat is then above 1.3 | Yes | |
#' | `slow_mixing` | The ESS is below 30, and a variable's below 100 | | Bias of 3 standard errors |
#' | `long_memory` | A variable's Hurst exponent is above 0.5 | | The inflation that it implies |
#' | `rounding` | Rounding adds variance that the test could detect | | Bias of the rounding error |
#' | `shuffled` | Repeats lie far apart, and are not from resampling | | Bias of 0.73 standard deviations |
#' | `heavy_weights` | The weights have Pareto k above 0.5 | | Bias of at most 0.5 |
#' | `sticky_tails` | A chain holds its outermost points twice as long | | Bias of at most 0.5 |
#' | `chain_disagreement` | The chains' Stein features differ significantly | Yes | |
#' | `score_outliers` | A few draws have nearly all of the squared score | Yes | |
#' | `low_power` | No variable's mean is tested with adequate power | Yes | |
#' | `all_discrete`, `discontinuous`, `no_flux`, `no_features`, `too_few_batches` | No statistic applies | Yes | |
#'
#' Where rows are left out, the variance of the rest is doubled.
#'
#' @section Discrete variables and modes:
#' A gradient says nothing of these, so both are tested by jumps, whose probability fluxes must balance. Jumps need
#' the log density and an `effort` above 0, and are part of the default test alone.
#'
#' Each integer or category variable (see [target_density()]) jumps to its neighbouring values. Where all those jumps
#' would cost more than the budget, a sample of them is tried.
#'
#' Counts with a fixed total, such as a multinomial's, jump in pairs. The dependence of each discrete variable on every
#' other variable is also tested, and a finding names the pair. Beyond 256 pairs, each half of the draws selects the
#' pairs that the other half tests, and only the first 2,000 discrete features and 1,000 continuous variables take part.
#'
#' The test searches for modes as [stein_modes()] does, and jumps between them. With discrete variables, it searches at
#' the discrete values of up to two draws, and each draw jumps with its own values fixed. It rejects draws that miss a
#' mode or give it the wrong weight. A mode with too little mass to have been visited is no error, and nor is a missed
#' one that only relabels a visited one, as in a mixture model.
#'
#' @section Jumps and boundaries:
#' A variable in which the density jumps, or ends at an undeclared boundary, or whose draws have a point mass at 0, is
#' tested by random jumps in place of its score, and the printout names it. [stein_inputs] says how it is found. This
#' needs the log density, an `effort` above 0 and the default statistics; otherwise the draws cannot pass. Such a
#' variable's effect sizes come from transitions, after a rejection. A point mass has none, and its probability is not
#' tested.
#'
#' @section Limits:
#' No search finds every mode, and a pass says what was searched. A mode that can be reached only by changing discrete
#' and continuous variables together is not found. Nor is a dependence among three or more discrete variables that shows
#' in no pair. A target with only a score must have every bound declared.
#'
#' A shuffled chain looks independent when it is not. Repeated draws reveal it, but a chain that has none tends to be
#' rejected wrongly. So does a correct chain whose memory is long but too weak to show in the run.
#'
#' @section The default test:
#' Constrained variables are made unconstrained, and the draws are whitened. The chains are cut into at most
#' about 128 blocks, each several autocorrelation times long. Four families of statistics come from the blocks' sums:
#' * Two IMQ kernels, and Stein features of location, spread, shape and correlation. These test each variable's error
#'   given the others.
#' * Stein control variates, fitted to the draws, for each variable's marginal mean and spread.
#' * The changes over short runs of transitions that leave the target invariant. These run only if the control variates
#'   have too little power for some variable, and the target has a log density. Where your function fails, away from the
#'   draws, the density is treated as zero, and the result says so.
#' * The probability fluxes of jumps, between discrete values, between modes, or of a discontinuous variable.
#'
#' The same random signs, one for each block, calibrate each statistic and then their weighted smallest p-value.
#' `vignette("stein-tests")` has the details. With more than 1,000 variables, the draws are only standardised, and there
#' is no feature for correlations.
#'
#' With one `kernel`, `precondition = "none"` and `wild_markov(flip)`, this is exactly the test of Chwialkowski,
#' Strathmann and Gretton (2016), and it always gives a p-value.
#'
#' @inheritParams stein_inputs
#' @inheritParams stein_discrepancy
#' @param independent `TRUE` if the order of the rows means nothing, as for importance samples and particles. `FALSE`
#'   or `NULL` measures the dependence from that order. Draws that repeat far apart become weights either way.
#' @param effort A number from 0 to 1,000. Transitions and jumps may evaluate the log density or its gradient at 150,000
#'   times this many points, and the chains that give effect sizes (see [check_accuracy()]) at as many again. The
#'   search for modes takes about this many times as long as finding the scores of the draws, counted as at least 2,000
#'   and at most 20,000. It also bounds the continuation of a JAGS fit that lacks nodes: see [as_target()]. 0 turns them
#'   all off. A log density with no score that calls a solver, such as `deSolve::ode()` or [integrate()], is slow. In
#'   place of 150,000 it gets a quarter of the number of values in the draws, from 4,000 to 150,000, and its search is a
#'   quarter as long. That costs power on curved targets and discrete variables: raise `effort` to regain it.
#' @param kernel `NULL` for the combined test, or one kernel, such as [kernel_imq()] or [kernel_radial()], to use alone.
#'   With [wild_markov()], `NULL` means `kernel_imq()`.
#' @param bootstrap A bootstrap from [wild_blocks()] or [wild_markov()].
#' @param method A string. `"exact"` compares all pairs of draws. `"approximate"` takes linear time, by comparing every
#'   draw with 192 landmarks. `"auto"` is exact up to 10,000 draws, and always with [wild_markov()].
#' @param replicates Whole number of bootstrap replicates, from 19 to 100,000. The smallest possible p-value is
#'   `1 / (replicates + 1)`.
#' @param alpha A number between 0 and 1: the draws are rejected when the p-value is at most this.
#' @return An `htest` of class `steinmc_test`, with [summary()][summary.steinmc_test] and `plot()` methods. Besides
#'   `statistic`, `parameter` and `p.value`, it has:
#'   \item{verdict}{`"rejected"`, `"not rejected"` or `"inconclusive"`.}
#'   \item{ess}{The effective sample size, weighted toward the slowest variables.}
#'   \item{nominal_p_value}{The p-value before any adjustment for the diagnostics, or `NA` if none was computed.}
#'   \item{diagnostics}{A data frame of each diagnostic's `code`, the `variable` concerned (`NA` for all), its measured
#'     `value` and `threshold`, whether it `passed` and is `required`, and for a failure its `inflation`, `bias`,
#'     `message` and `advice`. A diagnostic has a row for each variable that fails it.}
#'   \item{reason_code, reason}{For an inconclusive result, the `code` that decided it, and its message and advice.}
#'   \item{findings}{For a rejection, a data frame of findings, the largest first: `kind` (`"location"`, `"spread"`,
#'     `"correlation"`, `"shape"`, `"discrete"`, `"dependence"` or `"mode"`), `variable`, `p_value` (adjusted for the
#'     search) and `text`.}
#'   \item{causes}{For a rejection, a sentence on the cause, or none.}
#'   \item{divergences}{If the sampler reports them, the number of divergent transitions and the number in all.}
#'   \item{evaluations}{The number of evaluations that transitions and jumps used.}
#'   \item{notes}{A character vector of anything else that bears on the verdict.}
#'   \item{discrete, untested}{The names of the discrete variables, and of those among them that were not tested.}
#'   \item{discontinuous}{The variables in which the density is discontinuous, or that have a point mass.}
#'   \item{top_level, latent, nodes}{For a BUGS model, the names of its top-level and latent arrays; and for a
#'     rejection, a data frame of each `node` in error and its `sampler` in JAGS.}
#'   \item{search}{The search for modes: its optimisation runs (`climbs`), and the numbers of modes that are `visited`,
#'     `unvisited` and only `relabelled`, and the number of runs with `failures` of the target. Or else why it was
#'     `skipped`.}
#'   \item{variables}{The table that `summary()` gives.}
#'   \item{bootstrap}{The replicates of the statistic.}
#'   \item{components}{With [wild_blocks()], each component's own p-value.}
#'   \item{approximate}{Whether the linear-time form was used.}
#' @inherit stein_discrepancy references
#' @family Stein tests
#' @examples
#' target <- target_normal(c(a = 0, b = 0))
#' fit <- metropolis(target, n = 2000, threads = 2)
#' stein_test(fit, threads = 2)
#'
#' # The same draws against a target that they do not follow
#' result <- stein_test(fit, target_normal(c(a = 0, b = 0), sd = c(1, 0.8)), threads = 2)
#' result
#' summary(result)
#' plot(result)
#' @export
stein_test <- function(x, target = NULL, ..., score = NULL, weights = NULL, independent = NULL, effort = 1,
                       kernel = NULL, bootstrap = wild_blocks(), precondition = "auto", method = "auto",
                       replicates = 999, alpha = 0.05, threads = NULL) {
  check_dots_empty(...)
  bootstrap <- check_bootstrap(bootstrap)
  kind <- if (bootstrap$kind == "markov") "markov" else if (is.null(kernel)) "combined" else "kernel"
  options <- new_test_options(
    kind, alpha, threads, independent, effort, kernel, bootstrap, precondition, method, replicates
  )
  run_test(x, target, score, weights, options, deparse(substitute(x), nlines = 1))
}

#' A unit test for a sampler
#'
#' A testthat expectation that a sampler's draws follow a target. One [stein_test()] fails a correct sampler one time in
#' twenty. This one retests on fresh, longer runs until it is sure, after Gandy and Scott (2020).
#'
#' The first run, of `n` draws, is tested at level 0.2. If it is rejected, runs that are 4 and then 8 times as long are
#' tested at level 0.01, and so on. The expectation passes at the first run that is not rejected, and fails once the
#' levels of the rejections multiply to `alpha` or less. The runs are independent, so as far as each test holds its
#' level, a correct sampler is rejected with at most that probability: 2 in 100,000 by default. The first run sets the
#' power, so raise `n` to see smaller errors.
#'
#' An inconclusive run counts for nothing, and the next is 4 times as long. The expectation fails if a run of `max_n`
#' draws is still inconclusive, as when a chain is stuck or runs away; that chance is not part of `alpha`. A failure's
#' message is the last test's printout.
#'
#' @param sampler Function of a whole number `n` that returns `n` draws, in any form that [stein_test()] takes. It must
#'   drop its own warm-up, and must not call `set.seed()`, which would make its runs alike.
#' @param target A target, or `NULL` if the draws carry their own.
#' @param ... Further arguments for [stein_test()].
#' @param n Whole number of draws in the first run, at least 100.
#' @param max_n Whole number: the most draws in any run.
#' @param alpha Number from 1e-12 to 0.01: the greatest chance that a correct sampler is rejected.
#' @param method As for [stein_test()]. The linear-time form keeps long runs quick.
#' @return The last [stein_test()], invisibly, with `runs`: a data frame of each run's `n`, `level`, `p_value` and
#'   `verdict`.
#' @references Gandy, A. and Scott, J. (2020). Unit testing for MCMC and other Monte Carlo methods. arXiv:2001.06465.
#' @family tests of samplers
#' @examplesIf requireNamespace("testthat", quietly = TRUE)
#' gamma <- target_density(function(x) dgamma(x, 3, rate = 2, log = TRUE), lower = 0)
#' expect_follows_target(function(n) rgamma(n, 3, rate = 2), gamma, n = 1000, threads = 2)
#' try(expect_follows_target(function(n) rgamma(n, 3, scale = 2), gamma, n = 1000, threads = 2))
#' @export
expect_follows_target <- function(sampler, target = NULL, ..., n = 5000, max_n = 64 * n, alpha = 1e-4,
                                  method = "approximate") {
  check_supplied("sampler")
  label <- deparse(substitute(sampler), nlines = 1)
  check_arguments(check_function(sampler), "n", "sampler")
  n <- check_count(n, min = 100, max = 1e7)
  max_n <- check_count(max_n, min = n)
  check_between(alpha, 1e-12, 0.01)
  if (!requireNamespace("testthat", quietly = TRUE)) abort("This needs the testthat package.", "Install it.")

  result <- run_sequential_tests(function(n, level) {
    stein_test(call_user_function(sampler(n), "sampler", "sampler(n)"), target, ..., method = method, alpha = level)
  }, n, max_n, alpha)
  passed <- result$verdict == "not rejected"
  testthat::expect(passed, if (passed) "" else format_test_failure(result, label))
  invisible(result)
}

# A high first level lets a short run pass even a small error on to the longer runs.
retest_levels <- c(first = 0.2, later = 0.01)

# The next run is this many times as long.
retest_growth_factors <- c(first = 4, later = 2)

run_sequential_tests <- function(run_test, n, max_n, alpha) {
  runs <- NULL
  level_product <- 1
  repeat {
    stage <- if (level_product == 1) "first" else "later"
    level <- retest_levels[[stage]]
    result <- run_test(n, level)
    runs <- rbind(runs, data.frame(n = n, level = level, p_value = result$p.value, verdict = result$verdict))
    growth <- switch(result$verdict,
      "not rejected" = NULL,
      inconclusive = if (n < max_n) retest_growth_factors[["first"]],
      rejected = if ((level_product <- level_product * level) > alpha) retest_growth_factors[[stage]]
    )
    if (is.null(growth)) {
      return(replace(result, "runs", list(runs)))
    }
    n <- min(max_n, n * growth)
  }
}

format_test_failure <- function(result, label) {
  runs <- result$runs
  paste(c(
    sprintf(
      if (result$verdict == "rejected") "%s does not follow the target." else "%s gives draws that cannot be tested.",
      if (startsWith(label, "function") || startsWith(label, "\\")) "The sampler" else paste0("`", label, "`")
    ),
    paste0("Runs: ", paste(format_count(runs$n), "draws", runs$verdict, collapse = "; "), "."), "",
    utils::capture.output(print(result))
  ), collapse = "\n")
}

#' Weights that minimise the discrepancy
#'
#' Finds the non-negative weights, summing to 1, under which the draws have the smallest [stein_discrepancy()] with the
#' same `kernel` and `precondition`. They correct some of a sampler's bias, and need only the scores.
#'
#' The weights were fitted to these draws, so do not pass them to [stein_test()]. They cannot put mass where there are
#' no draws, or find the weights of separated modes, as [stein_modes()] does. For posterior means, [stein_estimate()] is
#' faster and gives standard errors.
#'
#' Memory grows in proportion to the number of distinct draws. Repeats share their weight equally.
#'
#' @inheritParams stein_discrepancy
#' @param method A string. `"exact"` takes time that grows with the square of the number of distinct draws, and is
#'   limited to 50,000. `"approximate"` minimises the part of the discrepancy that 192 landmarks see, plus each draw's
#'   own remainder. It takes linear time, and is limited to 500,000. `"auto"` is exact up to 2,000.
#' @return A numeric vector with a weight for each draw, in the order that `weights` takes in [stein_discrepancy()].
#' @references Liu, Q. and Lee, J. D. (2017). Black-box importance sampling. arXiv:1610.05247.
#' @family diagnostics
#' @examples
#' x <- rnorm(300, mean = 0.5, sd = 1.3)
#' w <- stein_weights(x, target_normal(), threads = 2)
#' c(plain = mean(x), weighted = sum(w * x))
#' @export
stein_weights <- function(x, target = NULL, ..., score = NULL, kernel = kernel_imq(1), precondition = "none",
                          method = "auto", threads = NULL) {
  check_dots_empty(...)
  method <- check_method(method)
  kernel <- check_kernel(kernel)
  threads <- resolve_threads(threads)
  draws <- score_draws(x, target, score, threads)
  first <- match_rows(cbind(draws$position, draws$score))
  rows <- which(first == seq_along(first))
  method <- resolve_method(method, length(rows), max_auto_exact_draws)
  if (length(rows) > max_weighted_draws[[method]]) {
    abort("{.arg x} has {format_count(length(rows))} distinct draws, and the {method} method's limit is
           {format_count(max_weighted_draws[[method]])}.",
          "Thin them first, or use {.fn stein_estimate}.")
  }
  preconditioner <- new_preconditioner(draws, check_precondition(precondition, ncol(draws$position)), threads)
  points <- precondition_points(draws, preconditioner, threads, rows)
  solve_weights <- if (method == "exact") solve_exact_weights else solve_approximate_weights
  weights <- proportions(solve_weights(points, resolve_bandwidth(kernel, points$position), threads))
  weights <- weights[match(first, rows)] / tabulate(first)[first]
  weights[order(draws$rows %||% seq_along(weights))]
}

max_weighted_draws <- c(exact = 5e4, approximate = 5e5)

# The exact solver makes about 100 passes over all pairs.
max_auto_exact_draws <- 2000

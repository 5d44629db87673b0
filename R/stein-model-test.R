#' Test a model that was fitted to the same data
#'
#' Asks whether independent observations could have come from a family of distributions. [stein_test()] cannot: a model
#' fitted to the data is closer to them than the truth is, and one fitted to other data is further. So the Stein
#' statistics are calibrated by parametric bootstrap, in which each simulated data set is fitted afresh.
#'
#' The data are whitened, on the unconstrained scale. There are four statistics: the IMQ kernel's discrepancy at a broad
#' and at a narrow bandwidth, and Stein features of skew and of tail weight. The test uses their weighted smallest
#' p-value. Above 1,000 observations the kernels take their linear-time form.
#'
#' The level is exact for one normal variable that is fitted by its mean and standard deviation. For other regular
#' families it is right in large samples. Heavily rounded data can be rejected for their rounding, unless `simulate`
#' rounds too. The statistics use only the score, so they say little about the weights of separate modes.
#'
#' @param data Numeric vector, matrix or data frame, with an independent observation of continuous variables in each
#'   row.
#' @param fit Function of such data that returns a target: the fitted distribution of one observation. Its density need
#'   not be normalised. It may fail on up to a tenth of the simulated data sets, which are then drawn again.
#' @param ... Must be empty.
#' @param simulate `NULL`, or a function of a fitted `target` and a whole number `n` that returns `n` independent
#'   observations from it. With `NULL`, built-in normal, Student, mixture and product targets are drawn from exactly,
#'   and others by [metropolis()], thinned until the draws are as good as independent.
#' @param replicates Whole number of simulated data sets, from 19 to 100,000.
#' @param alpha Number between 0 and 1: the model is rejected when the p-value is at most this.
#' @inheritParams stein_inputs
#' @return An `htest` of class `steinmc_model_test`. Besides `statistic`, `parameter` and `p.value`, it has the
#'   `verdict` (`"rejected"` or `"not rejected"`), each of the `components`' own p-value, the fitted `target`, and the
#'   number of `failures` of `fit`.
#' @family Stein tests
#' @examples
#' fit_normal <- function(x) target_normal(mean(x), sd = sd(x))
#' stein_model_test(trees$Volume, fit_normal, replicates = 99)
#' stein_model_test(log(trees$Volume), fit_normal, replicates = 99)
#' @export
stein_model_test <- function(data, fit, ..., simulate = NULL, replicates = 199, alpha = 0.05, threads = NULL) {
  check_dots_empty(...)
  check_supplied("data", "fit")
  name <- deparse(substitute(data), nlines = 1)
  check_observations(data)
  check_arguments(check_function(fit), "data", "fit")
  check_function(simulate, null_ok = TRUE)
  replicates <- check_count(replicates, min = 19, max = max_replicates)
  check_alpha_reachable(check_number(alpha, above = 0, below = 1), replicates)
  threads <- resolve_threads(threads)

  target <- fit_target(data, fit)
  draws <- score_draws(data, target, threads = threads, arg = "data", discontinuous = "ignore")
  observed <- compute_model_statistics(draws, threads)
  simulate_data <- new_data_simulator(simulate, target, draws, data, threads)
  simulated <- bootstrap_model_statistics(simulate_data, fit, replicates, threads)
  ranks <- apply(-rbind(observed, simulated$statistics), 2, rank, ties.method = "max") / (replicates + 1)
  # Ties in the smallest weighted p-value are common, and are broken by the product of them all.
  combined <- -log(apply(t(ranks) / model_weights, 2, min)) - rowMeans(log(ranks)) / (replicates + 1)^2
  p_value <- compute_bootstrap_p(combined)
  structure(list(
    method = "Stein test of a fitted model", data.name = name, statistic = c(evidence = combined[[1]]),
    parameter = c(n = NROW(data), replicates = replicates), p.value = p_value,
    verdict = if (p_value <= alpha) "rejected" else "not rejected", components = ranks[1, ], target = target,
    failures = simulated$failures, alpha = alpha, format = saved_format
  ), class = c("steinmc_model_test", "htest"))
}

check_observations <- function(data) {
  if (!is.data.frame(data) && !(is.numeric(data) && length(dim(data)) <= 2)) {
    abort_argument("data", "a numeric vector, matrix or data frame", data)
  }
  if (NROW(data) < NCOL(data) + 5) {
    abort("{.arg data} has {format_quantity(NROW(data), 'row')}, and needs at least 5 more than it has variables.")
  }
  read_draws(data, NULL, "data")
}

fit_target <- function(data, fit) {
  target <- call_user_function(fit(data), "fit", "fit(data)")
  if (!inherits(target, "steinmc_target")) {
    abort("{.arg fit} must return a target, not {describe_value(target)}.",
          "Give the fitted parameters to a function such as {.fn target_normal} or {.fn target_density}.")
  }
  target
}

max_exact_observations <- 1000

# Relative alpha weights. Skew is the commonest misfit of a fitted family, and the narrow kernel is seldom the only
# statistic to detect one.
model_weights <- c(kernel = 2, `narrow kernel` = 1, skew = 3, tails = 2)

compute_model_statistics <- function(draws, threads) {
  n <- nrow(draws$position)
  points <- precondition_points(draws, new_preconditioner(draws, "auto", threads, ess = Inf), threads)
  z <- points$position
  s <- points$score
  # Whitened points are about sqrt(dimension) apart.
  kernels <- lapply(sqrt(ncol(z)) * c(1, 1 / 4), kernel_imq)
  method <- resolve_method("auto", n, max_exact_observations)
  grams <- compute_kernel_grams(c(points, list(block_lengths = n)), kernels, list(method = method, threads = threads))
  c(
    kernel = grams[[1]][1], `narrow kernel` = grams[[2]][1], skew = sum(colMeans(z^2 * s + 2 * z)^2),
    tails = sum(colMeans(z^3 * s + 3 * z^2)^2)
  )
}

max_failed_fraction <- 0.1

bootstrap_model_statistics <- function(simulate_data, fit, replicates, threads) {
  report_progress <- new_progress_callback("Refitting")
  statistics <- vector("list", replicates)
  completed <- failures <- 0
  while (completed < replicates) {
    data <- simulate_data()
    result <- tryCatch(
      compute_model_statistics(
        score_draws(data, fit_target(data, fit), threads = threads, arg = "simulate", discontinuous = "ignore"), threads
      ),
      steinmc_error = identity
    )
    if (!inherits(result, "error")) {
      completed <- completed + 1
      statistics[[completed]] <- result
      report_progress(completed / replicates)
    } else if ((failures <- failures + 1) > max_failed_fraction * replicates) {
      abort("{failures} of {failures + completed} simulated data sets could not be fitted and scored. The last gave:",
            "{conditionMessage(result)}", data = list(parent = result))
    }
  }
  list(statistics = do.call(rbind, statistics), failures = failures)
}

#' @export
print.steinmc_model_test <- function(x, ...) {
  x <- migrate_saved(x, "x")
  print_text(x$method, sprintf(
    "%s; %s%s", format_quantity(x$parameter[["n"]], "observation"),
    format_quantity(x$parameter[["replicates"]], "simulated data set"),
    if (x$failures > 0) sprintf(", and %s that could not be fitted", format_count(x$failures)) else ""
  ), "")
  descriptions <- c(kernel = "broad shape", `narrow kernel` = "fine detail", skew = "skew", tails = "tails")
  clearest <- descriptions[names(which(x$components == min(x$components)))]
  print_text(if (x$verdict == "rejected") {
    sprintf("Rejected (p = %.3g): the data differ from the fitted model, most clearly in their %s.", x$p.value,
            cli::ansi_collapse(clearest))
  } else {
    sprintf("Not rejected (p = %.3g): the data are as close to the fitted model as its own draws are.", x$p.value)
  })
  invisible(x)
}

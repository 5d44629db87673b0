#' Points that represent a target
#'
#' Places `n` equally weighted points so that averages over them are close to the target's means. In a few dimensions
#' they are far more accurate than as many independent draws, which pays when each point is expensive to use. They are
#' not a random sample, so do not pass them to [stein_test()].
#'
#' `"ksd"` minimises the kernel Stein discrepancy over all the points at once, by L-BFGS (Korba et al. 2021). An
#' iteration takes about two scores at each point. To minimise exactly what [stein_discrepancy()] reports by default,
#' give `kernel = kernel_imq(1)` and `precondition = "none"`.
#'
#' `"svgd"` is Stein variational gradient descent (Liu and Wang 2016). The direction `g` of a point `x` is the mean,
#' over all points `y`, of `k(x, y)` times the score at `y` plus the gradient of `k(x, y)` in `y`. Each coordinate then
#' takes AdaGrad's step, `step_size * g / (1e-6 + sqrt(G))`, where `G` sums its `g^2` over the iterations so far.
#'
#' Both work on the unconstrained scale, and every variable must be continuous. The time of an iteration grows as
#' \eqn{n^2 d} for \eqn{d} variables, and its memory as \eqn{n d}. There is a warning if the points end with a
#' discrepancy well above that of independent draws.
#'
#' @section Limits:
#' In many dimensions the points lie too close to the mode. For a standard normal, 100 points from `"ksd"` have variance
#' 0.96 at `d = 2`, 0.89 at `d = 10` and 0.78 at `d = 100`. Fifty points from SVGD have variance 0.99 at `d = 1`, 0.87
#' at `d = 10`, 0.74 at `d = 50` and 0.55 at `d = 200`, as the last example shows: the repulsion between points fades
#' with `d`, while the pull of each point's own score does not. A wider kernel or more points reduce this bias. Heavy
#' tails are understated too, and a kink in the density stops `"ksd"` early.
#'
#' Scores cannot show the relative mass of separated modes, so each mode keeps about the fraction of the points that
#' start in it. For such a target, give draws with the right fractions as `init`.
#'
#' @param target A target.
#' @param n Whole number of points, up to 20,000.
#' @param ... Must be empty.
#' @param method String: `"ksd"` or `"svgd"`.
#' @param init Draws from which to pick the starting points: a matrix, data frame or fit with at least `n` distinct
#'   rows. Otherwise draws are made, and `init` is `NULL` or a start as for [metropolis()]: a vector, list or function.
#'   They are exact for a normal, Student, mixture or product target, come from a short run of [proposal_nuts()] for any
#'   other with a log density, and from SVGD for one with only a score.
#' @param kernel A kernel, or `NULL` for [kernel_imq()] with bandwidth `max(sqrt(d / 2), d / 3)`. A kernel with no
#'   bandwidth takes the starting points' median distance.
#' @param precondition A string or a covariance matrix, as in [stein_discrepancy()]. The strings standardise the
#'   starting draws' scores, not their positions, so that distant modes and heavy tails do not widen the kernel.
#' @param iterations Whole number, or `NULL` for 20 with `"ksd"`, which may stop sooner, and 500 with `"svgd"`.
#' @param step_size Positive number for `"svgd"`, in preconditioned units, or `NULL` for 0.25.
#' @inheritParams stein_inputs
#' @return A numeric matrix with a row for each point and a column for each variable, on the constrained scale.
#' @references Korba, A., Aubin-Frankowski, P.-C., Majewski, S. and Ablin, P. (2021). Kernel Stein discrepancy descent.
#'   arXiv:2105.09994.
#'
#'   Liu, Q. and Wang, D. (2016). Stein variational gradient descent: a general purpose Bayesian inference algorithm.
#'   arXiv:1608.04471.
#' @seealso [stein_thin()] picks such points from among existing draws.
#' @family samplers
#' @examples
#' set.seed(1)
#' target <- target_normal(c(a = 0, b = 0))
#' points <- generate_stein_points(target, 100, threads = 2)
#' plot(points, asp = 1)
#' stein_discrepancy(points, target)
#' stein_discrepancy(matrix(rnorm(200), 100), target)
#'
#' # The variance of 50 points from SVGD, which should be 1, falls as the dimension grows.
#' sapply(c(`d = 1` = 1, `d = 10` = 10, `d = 50` = 50, `d = 200` = 200), function(d) {
#'   points <- generate_stein_points(target_normal(numeric(d)), 50, method = "svgd", threads = 2)
#'   mean(apply(points, 2, var))
#' })
#' @export
generate_stein_points <- function(target, n, ..., method = c("ksd", "svgd"), init = NULL, kernel = NULL,
                                  precondition = "auto", iterations = NULL, step_size = NULL, threads = NULL) {
  check_dots_empty(...)
  check_supplied("target", "n")
  target <- check_is_target(target)
  n <- check_count(n, max = max_point_count)
  settings <- new_point_settings(if (missing(method)) "ksd" else method, kernel, iterations, step_size, threads)
  if (is.null(init) || is.function(init) || is.vector(init)) init <- draw_initial_points(target, n, init, threads)
  draws <- score_draws(init, target, NULL, threads, arg = "init")
  moved <- move_points(draws, n, precondition, settings)
  if (moved$discrepancy_ratio > max_discrepancy_ratio) {
    warn("The points have not converged: their squared discrepancy is {signif(moved$discrepancy_ratio, 2)} times that
          of independent draws.", "Raise {.arg iterations}, or give an {.arg init} nearer to the target.",
         class = "steinmc_warning_unconverged")
  }
  moved$points
}

# An iteration then takes a few seconds.
max_point_count <- 20000

# Converged points have a ratio under 1, and a single point has exactly 1.
max_discrepancy_ratio <- 2

# On the targets of inst/bench/stein-points.R, five times as many L-BFGS iterations gain at most 15%.
default_point_iterations <- c(ksd = 20, svgd = 500)
default_svgd_step_size <- 0.25

new_point_settings <- function(method, kernel = NULL, iterations = NULL, step_size = NULL, threads = NULL) {
  if (check_choice(method, c("ksd", "svgd")) == "ksd" && !is.null(step_size)) {
    abort("{.arg step_size} is not used by {.code method = \"ksd\"}, which has a line search.", "Leave it out.")
  }
  list(method = method, kernel = if (!is.null(kernel)) check_kernel(kernel),
       iterations = check_count(iterations, null_ok = TRUE) %||% default_point_iterations[[method]],
       step_size = check_number(step_size, above = 0, null_ok = TRUE) %||% default_svgd_step_size,
       threads = resolve_threads(threads))
}

# This many draws give each scale, and each mode's fraction, to a few percent.
min_initial_draws <- 400

# One chain of four in a separate mode gives 1.5 or more. A short run's R-hat is too noisy for the usual threshold.
max_pilot_rhat <- 1.4

draw_initial_points <- function(target, n, init, threads) {
  count <- max(2 * n, min_initial_draws)
  if (is.null(init) && target$kind %in% exact_sample_kinds) {
    # Exact draws are cheap, and more of them give the modes' fractions more accurately.
    return(draw_exact_sample(read_starts(init, target, 1)$target, max(count, 5 * min_initial_draws)))
  }
  if (!has_log_density(target)) {
    return(transport_normal_draws(read_starts(init, target, 1, has_chain_count = FALSE), n, threads))
  }
  # The points' own descent corrects the small errors of which the sampler warns.
  pilot <- suppressWarnings(classes = "steinmc_warning", metropolis(
    target, ceiling(count / 4), init, proposal = proposal_nuts(), chains = 4, threads = threads
  ))
  rhat <- max(1, summarise_variables(pilot)$rhat, na.rm = TRUE)
  if (rhat > max_pilot_rhat) {
    warn("The chains that start the points have R-hat {signif(rhat, 3)}, so a region may get too few points.",
         "Give draws from a longer run of {.fn metropolis} as {.arg init}.", class = "steinmc_warning_unmixed")
  }
  pilot
}

# No chain can run without a log density, so SVGD moves standard normal draws around the start to the target. Its steps
# are long, since the target's scale is not yet known.
transport_normal_draws <- function(starts, n, threads) {
  count <- max(n, min_initial_draws / 4)
  noise <- matrix(stats::rnorm(count * get_unconstrained_dim(starts$target)), ncol = count)
  centre <- if (is.null(starts$points)) 0 else starts$points[1, seq_len(nrow(noise))]
  draws <- score_draws(constrain_points(starts$target$space, t(noise + centre)), starts$target, NULL, threads,
                       arg = "init")
  move_points(draws, count, "none", new_point_settings("svgd", step_size = 1, threads = threads))$points
}

# Returns the constrained `points`, and their `discrepancy_ratio`: the squared discrepancy over its mean for independent
# draws.
move_points <- function(draws, n, precondition, settings) {
  dim <- ncol(draws$position)
  fixed <- draws$space$labels[get_fixed_columns(draws$space)]
  if (length(fixed) > 0) {
    abort("{.val {fixed}} cannot be moved by the score of {.arg target}.",
          "Give a target and an {.arg init} that hold only continuous variables of the log density.")
  }
  preconditioner <- new_score_preconditioner(draws, check_precondition(precondition, dim), settings$threads)
  start <- select_initial_points(precondition_positions(draws$position, preconditioner, settings$threads), n)
  kernel <- resolve_bandwidth(settings$kernel %||% kernel_imq(choose_point_bandwidth(dim)), start)
  run_method <- switch(settings$method, ksd = descend_discrepancy, svgd = run_svgd)
  move_on_target <- function(target) {
    model <- new_particle_model(target, preconditioner, kernel, settings$threads)
    z <- run_method(start, model, settings)
    score <- check_particle_scores(model$compute_scores(z))
    total <- sum(model$compute_sums(z, score, TRUE)$stein)
    list(points = `colnames<-`(model$constrain(z), target$variables),
         discrepancy_ratio = total / sum(compute_stein_diagonal(list(score = score), kernel)))
  }
  run_translated(draws$target, move_on_target, function(moved) moved$points)
}

# Half the typical distance between two draws of a standard normal, but wider above 4 variables. With that distance, 100
# points estimate the variances of 10 or more variables worse than independent draws do. With a bandwidth of dim / 2,
# their discrepancy would no longer be the lowest in inst/bench/stein-points.R.
choose_point_bandwidth <- function(dim) max(sqrt(dim / 2), dim / 3)

# Scores transform inversely to positions, so this inverts the preconditioner that would whiten them.
new_score_preconditioner <- function(draws, precondition, threads) {
  if (is.matrix(precondition)) {
    return(new_preconditioner(draws, precondition, threads))
  }
  inverse <- new_preconditioner(list(position = draws$score), precondition, threads, ess = nrow(draws$score))
  list(centre = colMeans(draws$position), scale = 1 / inverse$scale, forward = inverse$backward,
       backward = inverse$forward)
}

# Equal points would never separate. The rest are stratified by their widest coordinate, in which any modes differ most.
select_initial_points <- function(position, n) {
  distinct <- select_distinct_rows(position, nrow(position))
  if (nrow(distinct) < n) {
    abort("{.arg init} has {nrow(distinct)} distinct row{?s}, and {.arg n} is {n}.",
          "Give at least {n} distinct draws, or one starting point as a vector.")
  }
  rows <- order(distinct[, which.max(colSums(distinct^2))])[select_spaced_rows(nrow(distinct), n)]
  distinct[sort(rows), , drop = FALSE]
}

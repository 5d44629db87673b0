#' A sampler's Dirichlet form against its limit
#'
#' Estimates the Dirichlet form of the random walk, speeded up by the dimension `d`,
#' \deqn{E_d(h) = \frac{d}{2} E[(h(X_1) - h(X_0))^2],}{E_d(h) = (d / 2) E[(h(X_1) - h(X_0))^2],}
#' where \eqn{X_0} is in equilibrium and \eqn{X_1} is one step later. It is set beside that of the limiting diffusion,
#' \deqn{E_\infty(h) = \frac{s}{2} E|\nabla h|^2,}{E_inf(h) = (s / 2) E|grad h|^2,}
#' where \eqn{s} is the speed at `sigma`, as in [scaling_theory()].
#'
#' Other proposals are speeded up by their own cost of mixing in place of `d`. For a [proposal_custom()], \eqn{s} is
#' measured in the largest dimension. The moves of `"hmc"` and `"pcn"` do not shrink, so their `limit` is `NA`.
#'
#' The chains are those of [scaling_experiment()]. Where the coordinates are exchangeable, successive steps apply `h` to
#' different ones, which makes the terms nearly independent. The limit is integrated on randomly shifted quasi-Monte
#' Carlo points, with a numerical gradient. It is `Inf` if `h` jumps, as an indicator does: \eqn{E_d(h)} then grows
#' with `d`.
#'
#' @section Mosco's lower bound and Sun's bound:
#' Mosco convergence asks that \eqn{\liminf E_d(h_d) \ge E_\infty(h)}{liminf E_d(h_d) >= E_inf(h)} whenever \eqn{h_d}
#' tends to \eqn{h} *weakly*, where Gamma-convergence asks it only if \eqn{h_d} does so strongly. Give such a `sequence`
#' to try it. Its `distance` from `h` tends to 0 only under strong convergence, and its `overlap` under either.
#'
#' Sun's (1998) bound, \eqn{E_d(h) \le C (\|h\|^2 + E_\infty(h))}{E_d(h) <= C (|h|^2 + E_inf(h))} for one \eqn{C} and
#' every \eqn{h} and `d`, makes the paths converge too. `sun_ratio` is the least \eqn{C} that serves this `h`. For the
#' random walk on a log-concave target it is never above the reciprocal of the limiting acceptance rate.
#'
#' @section Correction to the source:
#' The theorem in the slides of Zanella, Kendall and Bédard (2017) multiplies the limit by the acceptance rate. The
#' speed already contains that factor, so it is not applied again.
#'
#' @param h Function of a matrix, which has a row for each point and a column for each of the first `coordinates`
#'   coordinates. It returns a number for each row.
#' @param marginal A [marginal()], its name or a [marginal_density()], with finite Fisher information; or one of the
#'   [scaling_families], but not the hypercube. A family's limit is taken at the largest of `dims`.
#' @param sigma Positive number: the scale, as in [scaling_theory()]. `NULL` is the best in the limit.
#' @param coordinates Whole number, at most 100: how many coordinates `h` depends on.
#' @param sequence `NULL`, or a function of such a matrix and of `d`: a function \eqn{h_d} for each dimension.
#' @inheritParams scaling_experiment
#' @return A data frame with a row for each `dim`, and the columns `estimate`, `se`, `limit`, `limit_se` and
#'   `sun_ratio`. With a `sequence` it also has that one's form, as `sequence` and `sequence_se`; its root mean square
#'   `distance` from `h`; and `overlap`, the mean of \eqn{(h_d - h) h} over that of \eqn{h^2}.
#' @inherit scaling_families references
#' @family optimal scaling
#' @export
#' @examples
#' h <- function(x) sin(2 * x[, 1]) * x[, 2]
#' forms <- dirichlet_form(h, "quartic", c(2, 10, 50), sigma = 1.18, coordinates = 2, threads = 2)
#' forms
#' plot(forms)
#'
#' # Oscillations of growing frequency vanish weakly, and only add to the form.
#' rippled <- function(x, d) x[, 1] + sin(sqrt(d) * x[, 1]) / 4
#' dirichlet_form(function(x) x[, 1], "normal", c(10, 50), sequence = rippled,
#'                iterations = 2e4, threads = 2)
dirichlet_form <- function(h, marginal, dims, sigma = NULL, ..., proposal = "rw", coordinates = 1, sequence = NULL,
                           iterations = 1e5, threads = NULL) {
  check_dots_empty(...)
  check_supplied("h", "marginal", "dims")
  check_function(h)
  check_arguments(check_function(sequence, null_ok = TRUE), c("x", "d"), "sequence")
  size <- split_iterations(check_count(iterations, min = 100, max = 1e9))
  resolve_threads(threads)
  dims <- check_dims(dims)
  setting <- new_cylinder_setting(marginal, proposal, dims, sigma, coordinates, needs_diffusion = FALSE)

  plans <- Map(new_ensemble, list(setting$family), setting$laws, dims, setting$sigma, list(size))
  limit <- if (setting$law$has_diffusion_limit) estimate_limit_form(h, setting, threads) else c(NA_real_, NA_real_)
  means <- dispatch_ensembles(plans, measure_form, h = h, sequence = sequence, width = setting$width, threads = threads)
  get_column <- function(name, row = 1) vapply(means, function(terms) terms[row, name], 0)
  rate <- dims^setting$law$cost_power / 2 / vapply(plans, `[[`, 0, "step_cost")
  table <- list(dim = dims, estimate = rate * get_column("form"), se = rate * get_column("form", 2),
                limit = rep(limit[1], length(dims)), limit_se = rep(limit[2], length(dims)))
  table$sun_ratio <- table$estimate / (get_column("square") + limit[1])
  if (!is.null(sequence)) {
    table <- c(table, list(sequence = rate * get_column("sequence"), sequence_se = rate * get_column("sequence", 2),
                           distance = sqrt(get_column("residual")),
                           overlap = get_column("overlap") / get_column("square")))
  }
  new_result_table(table, "steinmc_dirichlet_form", heading = paste("Dirichlet form:", setting$title))
}

# The limiting Dirichlet form of `h`, and its standard error.
estimate_limit_form <- function(h, setting, threads) {
  speed <- estimate_limit_speed(setting, threads)
  gradient <- estimate_squared_gradient(h, setting$leading, setting$width)
  c(speed[1] * gradient[1], sqrt((speed[1] * gradient[2])^2 + (speed[2] * gradient[1])^2)) / 2
}

# A column for each term of compute_form_terms(): its mean, and the standard error of that.
measure_form <- function(plan, progress, h, sequence, width, threads) {
  h_d <- if (!is.null(sequence)) function(x) sequence(x, plan$dim)
  average_chains <- function(proposals) {
    terms <- compute_form_terms(proposals, width, h, h_d)
    matrix(colMeans(matrix(terms, plan$steps)), ncol = ncol(terms), dimnames = list(NULL, colnames(terms)))
  }
  observer <- list(kind = "proposals", width = width, sets = count_coordinate_sets(plan$family, plan$dim, width))
  chunks <- run_ensemble_chunks(plan, ceiling(2e5 / (plan$steps * width)), observer, threads, progress, average_chains)
  apply(do.call(rbind, chunks), 2, estimate_mean)
}

count_coordinate_sets <- function(family, dim, width) if (is_exchangeable(family, dim)) dim %/% width else 1

# `proposals` is the matrix from observer_record_proposal() in src/scaling/ensemble.h.
compute_form_terms <- function(proposals, width, h, h_d) {
  acceptance <- proposals[, 2 * width + 1]
  # A proposal that cannot be accepted may lie outside the support, where h need not be defined.
  acceptable <- which(acceptance > 0)
  evaluate_terms <- function(f, arg) {
    before <- after <- evaluate_cylinder(f, proposals[, seq_len(width), drop = FALSE], arg)
    proposed <- proposals[acceptable, width + seq_len(width), drop = FALSE]
    if (length(acceptable) > 0) after[acceptable] <- evaluate_cylinder(f, proposed, arg)
    list(value = before, form = acceptance * (after - before)^2)
  }
  h_terms <- evaluate_terms(h, "h")
  sequence_terms <- if (!is.null(h_d)) evaluate_terms(h_d, "sequence")
  residual <- sequence_terms$value - h_terms$value
  cbind(form = h_terms$form, square = h_terms$value^2, sequence = sequence_terms$form, residual = residual^2,
        overlap = residual * h_terms$value)
}

# Returns the mean and its standard error.
estimate_squared_gradient <- function(h, leading, width) {
  count <- ceiling(2^14 / max(1, width / 3)^2)
  robust_sd <- rep_len(leading$robust_sd, width)
  estimate_at_shift <- function(shift) {
    points <- leading$transform(generate_qmc_points(count, leading$size, shift))
    x <- points$x
    max_step <- t(pmin(t(x) - leading$lower, leading$upper - t(x))) / 2
    average_squared_partial <- function(j, fraction) {
      step <- pmin(fraction * robust_sd[j] + 4 * .Machine$double.eps * abs(x[, j]), max_step[, j])
      above <- below <- x
      above[, j] <- x[, j] + step
      below[, j] <- x[, j] - step
      partial <- (evaluate_cylinder(h, above) - evaluate_cylinder(h, below)) / (above[, j] - below[, j])
      stats::weighted.mean(partial[step > 0]^2, points$weights[step > 0])
    }
    vapply(c(1e-5, 1e-4, 3e-3), function(fraction) sum(vapply(seq_len(width), average_squared_partial, 0, fraction)), 0)
  }
  estimates <- apply(matrix(stats::runif(8 * leading$size), leading$size), 2, estimate_at_shift)
  # A jump in h adds 1 / step to the mean, or nothing if no point lands near it. Either way the step sizes disagree.
  means <- rowMeans(estimates)
  if (max(means) > 1.5 * min(means[1:2])) c(Inf, NA) else estimate_mean(estimates[1, ])
}

#' @rdname dirichlet_form
#' @param x The result of `dirichlet_form()`.
#' @export
plot.steinmc_dirichlet_form <- function(x, ...) {
  metadata <- get_table_metadata(x, "x")
  rows <- order(x$dim)
  series <- list(list(x$estimate, x$se), if (!is.null(x[["sequence"]])) list(x$sequence, x$sequence_se))
  series <- Filter(length, series)
  y <- unlist(lapply(series, function(one) one[[1]] + outer(one[[2]], c(-2, 2))))
  open_plot(range(x$dim), grDevices::extendrange(c(y, x$limit[is.finite(x$limit)]), f = c(0.35, 0.05)),
            list(log = "x", xaxt = "n", main = metadata$heading, cex.main = 1, xlab = "Dimension d",
                 ylab = "Dirichlet form"), ...)
  graphics::axis(1, x$dim, format_count(x$dim))
  graphics::abline(h = x$limit[1], lwd = 2)
  colours <- get_series_colours(length(series))
  for (k in seq_along(series)) {
    plot_intervals(x$dim[rows], series[[k]][[1]][rows], series[[k]][[2]][rows], colours[k], pch = 15 + k)
  }
  limit <- if (is.finite(x$limit[1])) "limiting diffusion, for h" else if (!is.na(x$limit[1])) "limit: infinite"
  graphics::legend(
    "bottomright", c(c("h, with 95% interval", "the sequence")[seq_along(series)], limit), col = c(colours, "black"),
    pch = c(15 + seq_along(series), NA), lwd = c(rep(1, length(series)), 2), bty = "n", cex = 0.85
  )
  invisible(x)
}

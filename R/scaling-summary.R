#' The best scale in each dimension, and the cost of mixing
#'
#' Finds the peak of each dimension's speed by fitting a polynomial to the scales near it. Then fits the power of `d` in
#' the cost of mixing, which is the reciprocal of one coordinate's mean squared jump at the best scale (times the square
#' of the widest scale, if they differ). [scaling_theory()] gives that power only as `d` grows. Dimensions under 10 are
#' therefore left out of the fit if two others remain. Those that stay still bias it by more than its Monte Carlo error,
#' most of all for Barker's proposal.
#'
#' @param object The result of [scaling_experiment()], or some of its rows.
#' @param ... Must be empty. For `plot()`, graphical parameters.
#' @return A list of class `steinmc_scaling_summary`. `best` is a data frame with a row for each `dim`: the best
#'   `sigma`, its `acceptance` and `speed`, their standard errors, the `cost` of mixing, and `at_edge`, which is `TRUE`
#'   if the best may lie beyond the scales tried. `cost_power` and `cost_power_se` are fitted to `fitted_dims`, and are
#'   `NA` for a single dimension. `theory` is from [scaling_theory()]. `plot()` shows the cost against `d`, with the
#'   fitted slope and the theory's.
#' @family optimal scaling
#' @export
#' @examples
#' mala <- scaling_experiment("normal", c(10, 100), proposal = "mala", iterations = 1e4, threads = 2)
#' summary(mala)
#' plot(summary(mala))
summary.steinmc_scaling_experiment <- function(object, ...) {
  check_dots_empty(...)
  theory <- compute_experiment_theory(object, "object")
  metadata <- get_table_metadata(object, "object")
  law <- derive_law(metadata$family, metadata$proposal, max(object$dim))
  rows <- as_plain_frame(object)[order(object$sigma), ]
  best <- do.call(rbind, unname(lapply(split(rows, rows$dim), find_peak, law)))
  rownames(best) <- NULL
  best$cost <- best$dim^law$cost_power / best$speed * vapply(best$dim, get_max_scale, 0, family = metadata$family)^2

  moving <- best[best$speed > 0, ]
  if (sum(moving$dim >= 10) >= 2) moving <- moving[moving$dim >= 10, ]
  centred <- log(moving$dim) - mean(log(moving$dim))
  slope <- centred / sum(centred^2)
  power <- c(sum(slope * log(moving$cost)), sqrt(sum((slope * moving$speed_se / moving$speed)^2)))
  if (nrow(moving) < 2) power[] <- NA
  structure(list(best = best, cost_power = power[1], cost_power_se = power[2], fitted_dims = moving$dim,
                 theory = theory, format = saved_format),
            class = "steinmc_scaling_summary")
}

# `rows` are one dimension's, in order of sigma.
find_peak <- function(rows, law) {
  best <- which.max(rows$speed)
  at_end <- rows$sigma[best] %in% range(rows$sigma)
  peak <- data.frame(dim = rows$dim[best], sigma = rows$sigma[best], sigma_se = NA_real_,
                     rows[best, c("acceptance", "acceptance_se", "speed", "speed_se")],
                     at_edge = at_end && rows$sigma[best] < law$max_sigma)
  is_adjacent <- abs(match(rows$sigma, unique(rows$sigma)) - match(rows$sigma[best], unique(rows$sigma))) <= 1
  near <- rows[(is_adjacent | rows$speed > 0.65 * rows$speed[best]) & rows$speed > 0.2 * rows$speed[best], ]
  sigma_count <- length(unique(near$sigma))
  if (at_end || law$prefers_even || sigma_count < 3) {
    return(peak)
  }
  # In this power of sigma, the log of the limiting speed is close to a parabola.
  power <- if (law$order > 1) 1.5 else 0.4
  u <- (near$sigma / peak$sigma)^power - 1
  degree <- if (sigma_count >= 7) 4 else min(sigma_count - 1, 3)
  predict_log_speed <- fit_polynomial(u, log(near$speed), near$speed_se / near$speed, degree)
  predict_acceptance <- fit_polynomial(u, near$acceptance, near$acceptance_se, degree)
  u_max <- stats::optimize(function(u) predict_log_speed(u)[1], range(u), maximum = TRUE, tol = 1e-7)$maximum
  u_max_se <- predict_log_speed(u_max, 1)[2] / abs(predict_log_speed(u_max, 2)[1])
  peak$sigma <- peak$sigma * (1 + u_max)^(1 / power)
  peak$sigma_se <- peak$sigma * u_max_se / (power * (1 + u_max))
  if (law$bits) peak$sigma <- round(peak$sigma)
  peak$speed <- exp(predict_log_speed(u_max)[1])
  peak$speed_se <- peak$speed * predict_log_speed(u_max)[2]
  peak$acceptance <- predict_acceptance(u_max)[1]
  peak$acceptance_se <- sqrt(predict_acceptance(u_max)[2]^2 + (predict_acceptance(u_max, 1)[1] * u_max_se)^2)
  peak
}

# By least squares. Returns the function that gives the fit, or one of its derivatives, with its standard error.
fit_polynomial <- function(x, y, se, degree) {
  powers <- 0:degree
  solution <- qr.solve(outer(x, powers, "^"), diag(length(x)), tol = 1e-14)
  function(at, derivative = 0) {
    weights <- drop((choose(powers, derivative) * factorial(derivative) * at^pmax(powers - derivative, 0)) %*% solution)
    c(sum(weights * y), sqrt(sum((weights * se)^2)))
  }
}

#' @export
print.steinmc_scaling_summary <- function(x, ...) {
  x <- migrate_saved(x, "x")
  theory <- x$theory
  print_text(paste("Best scale in each dimension:", theory$title))
  print_estimates(x$best[!names(x$best) %in% c("at_edge", "cost")])
  if (any(x$best$at_edge)) {
    print_text(sprintf("For d = %s, the best scale tried is the first or last, so a better one may lie beyond.",
                       toString(x$best$dim[x$best$at_edge])))
  }
  if (!is.na(theory$sigma)) {
    print_text(sprintf("In the limit: sigma %.4g, acceptance %.3f, speed %.4g.", theory$sigma, theory$acceptance,
                       theory$speed))
  }
  if (!is.na(x$cost_power)) {
    expected <- if (is.na(theory$sigma)) "" else paste0("; theory gives ", format_slope(theory$cost_power))
    print_text(sprintf("From d = %s to %s, the cost of mixing grows as d^%.3f (standard error %.3f)%s.",
                       format_count(min(x$fitted_dims)), format_count(max(x$fitted_dims)), x$cost_power,
                       x$cost_power_se, expected))
  }
  if (!is.null(theory$explanation)) print_text(theory$explanation)
  invisible(x)
}

#' @rdname summary.steinmc_scaling_experiment
#' @param x The result of `summary()`.
#' @export
plot.steinmc_scaling_summary <- function(x, ...) {
  x <- migrate_saved(x, "x")
  if (is.na(x$cost_power)) abort("The cost of mixing is known in fewer than two dimensions.", "Give more {.arg dims}.")
  best <- x$best[x$best$speed > 0, ]
  fitted <- best[best$dim %in% x$fitted_dims, ]
  # Both lines pass through the middle of the fitted points.
  powers <- c(x$cost_power, stats::na.omit(x$theory$cost_power))
  lines <- vapply(powers, function(power) exp(mean(log(fitted$cost / fitted$dim^power))) * best$dim^power, best$cost)
  # A cost that does not grow would otherwise show only its noise.
  open_plot(range(best$dim), range(best$cost, lines, c(0.8, 1.5) * mean(best$cost)), list(
    log = "xy", xaxt = "n", las = 0, main = paste("Cost of mixing:", x$theory$title), cex.main = 1,
    xlab = "Dimension d", ylab = "1 / mean squared jump"
  ), ...)
  graphics::axis(1, best$dim, format_count(best$dim))
  colours <- plot_colours[c("blue", "red")]
  graphics::matlines(best$dim, lines, lty = 1:2, col = c("black", colours[2]))
  plot_intervals(best$dim, best$cost, best$cost * best$speed_se / best$speed, colours[1], type = "p")
  labels <- c("at the best scale", sprintf("fitted: d^%.2f", x$cost_power),
              if (length(powers) > 1) paste("theory:", format_slope(powers[2])))
  graphics::legend("topleft", labels, col = c(colours[1], "black", colours[2]), pch = c(16, NA, NA), lty = 0:2,
                   bty = "n", cex = 0.85, inset = c(0.02, 0))
  invisible(x)
}

format_slope <- function(power) if (power == 0) "d^0" else format_power(power)

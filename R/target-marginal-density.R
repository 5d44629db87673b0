#' A one-dimensional distribution of your own
#'
#' Describes the distribution with density proportional to `exp(-phi(x))`. It is normalised, integrated and sampled for
#' you, and serves wherever a [marginal()] does.
#'
#' The mass is found by a scan of the line, so it may be far from 0, narrow, wide, heavy-tailed or in several modes.
#' Kinks, jumps and poles are located too. An improper density is an error. Draws invert a fine table of the
#' distribution function.
#'
#' The scan steps by at most 0.2% of `x` from 0.001 to 1e9, and more coarsely beyond. It can miss a second mode
#' that shows in `phi` over less than a step, so check such a density with `plot()`, and centre `x` near that mode.
#'
#' @param phi Function: minus the log density, up to a constant. It takes a numeric vector and returns one value for
#'   each element. `Inf` means zero density.
#' @param dphi Function or `NULL`: the derivative of `phi`, also vectorised, which is checked against `phi`. `NULL`
#'   finds it numerically.
#' @param ... Must be empty. Give a function its data by closure.
#' @param lower,upper Numbers: the ends of the support.
#' @return A list of class `steinmc_marginal`, as from [marginal()]. It also has `log_normaliser`, the log of the
#'   integral of `exp(-phi)`.
#' @family optimal scaling
#' @export
#' @examples
#' double_well <- marginal_density(function(x) (x^2 - 1)^2)
#' double_well
#' plot(double_well)
#'
#' marginal_density(function(x) -4 * log(x) - 5 * log(1 - x), lower = 0, upper = 1)
marginal_density <- function(phi, dphi = NULL, ..., lower = -Inf, upper = Inf) {
  check_dots_empty(...)
  check_supplied("phi")
  check_function(phi)
  check_function(dphi, null_ok = TRUE)
  check_interval(lower, upper)
  analysis <- analyse_density(guard_vectorised(phi, "phi"), if (!is.null(dphi)) guard_vectorised(dphi, "dphi"),
                              as.double(lower), as.double(upper))
  median <- .Call(ffi_compute_quantiles, analysis$table, 0.5)
  check_elementwise(phi, .Call(ffi_compute_quantiles, analysis$table, c(0.13, 0.41, 0.62, 0.94)), analysis$noise)
  new_marginal("density", lower = analysis$lower, upper = analysis$upper,
               fisher = analysis$regularity$moments[["slope2"]], phi = phi,
               dphi = dphi %||% build_central_difference(phi, analysis, median), median = median,
               log_normaliser = analysis$log_normaliser, table = analysis$table, regularity = analysis$regularity)
}

check_interval <- function(lower, upper) {
  is_bound <- function(x) is.numeric(x) && length(x) == 1 && !is.na(x)
  if (!is_bound(lower)) abort_argument("lower", "a number or -Inf", lower)
  if (!is_bound(upper) || upper <= lower) abort_argument("upper", paste("a number above", lower), upper)
}

# Validates the `values` that a user's function returned for `x`: one double for each element. Also called from C.
as_elementwise_result <- function(values, x, arg) {
  if (!is.numeric(values) || length(values) != length(x)) {
    abort("{.arg {arg}} must return one number for each element of its argument, but for {length(x)} it returned
          {describe_value(values)}.",
          "Write it for vectors, with no {.fn sum} or {.code if}, or wrap it in {.fn Vectorize}. A constant is
          {.code 0 * x}.")
  }
  as.double(values)
}

# analyse_density() evaluates `f` outside the true support, so warnings about NaN are silenced.
guard_vectorised <- function(f, arg) {
  force(f)
  advice <- "It must take any vector between {.arg lower} and {.arg upper}; {.fn Vectorize} may help."
  function(x) as_elementwise_result(call_user_function(suppressWarnings(f(x)), arg, advice = advice), x, arg)
}

# Catches max() written for pmax(), and data recycled against x.
check_elementwise <- function(phi, x, noise) {
  phi <- guard_vectorised(phi, "phi")
  if (!isTRUE(all.equal(phi(x), vapply(x, phi, 0), tolerance = 1e-6 + noise, scale = 1))) {
    abort("{.arg phi} gives different values for points one at a time and together.",
          "Use {.fn pmax} and {.fn ifelse} for {.fn max} and {.code if}, or wrap it in {.fn Vectorize}.")
  }
}

build_central_difference <- function(phi, analysis, median) {
  force(phi)
  force(median)
  bounds <- c(analysis$lower, analysis$upper)
  min_width <- min(analysis$modes$width)
  fraction <- (analysis$noise / 100)^(1 / 3)
  rm(analysis)
  function(x) {
    length_scale <- min_width + 1e-3 * abs(x - median)
    if (any(is.finite(bounds))) length_scale <- pmin(length_scale, x - bounds[1], bounds[2] - x)
    step <- fraction * length_scale + .Machine$double.eps * abs(x)
    above <- x + step
    below <- x - step
    (phi(above) - phi(below)) / (above - below)
  }
}

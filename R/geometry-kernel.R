#' Base kernels
#'
#' A Stein discrepancy compares draws through a kernel of the distance \eqn{r} between two of them.
#' `kernel_imq()` is the inverse multiquadric \eqn{(1 + r^2 / b^2)^\beta}{(1 + r^2 / b^2)^beta}, and
#' `kernel_gaussian()` is \eqn{\exp(-r^2 / (2 b^2))}{exp(-r^2 / (2 b^2))}, for a bandwidth \eqn{b}.
#' Prefer the first: its slow decay lets it see draws that have drifted far from the target. For any other,
#' see [kernel_radial()].
#'
#' @param bandwidth A positive number, in the units of the draws after any preconditioning. `NULL` takes the median
#'   distance between distinct draws (between 1,000 evenly spaced ones, when there are more).
#' @param beta A number strictly between -1 and 0. The default is the fastest.
#' @return An object of class `steinmc_kernel`, for the `kernel` argument of [stein_test()] and related functions.
#' @references Gorham, J. and Mackey, L. (2017). Measuring sample quality with kernels. arXiv:1703.01717.
#' @family Stein tests
#' @examples
#' x <- rnorm(100)
#' stein_discrepancy(x, target_normal(), kernel = kernel_imq(2, beta = -0.3))
#' stein_discrepancy(x, target_normal(), kernel = kernel_gaussian())
#' @export
kernel_imq <- function(bandwidth = NULL, beta = -0.5) {
  if (!is_number(beta) || beta <= -1 || beta >= 0) {
    abort_argument("beta", "a number in (-1, 0), that is, strictly between -1 and 0", beta)
  }
  new_kernel("imq", bandwidth, beta = as.double(beta))
}

#' @rdname kernel_imq
#' @export
kernel_gaussian <- function(bandwidth = NULL) new_kernel("gaussian", bandwidth)

#' A user-defined kernel
#'
#' Any kernel that is a function \eqn{f(u)} of the squared distance \eqn{u} between two draws. The three functions are
#' called with about a thousand distances at a time, on one thread. They are checked against each other when the kernel
#' is made. It is for you to see that the kernel is positive definite: a test keeps its level either way, but a
#' discrepancy needs it.
#'
#' @param f,df,d2f Vectorised functions: \eqn{f} and its first two derivatives with respect to \eqn{u}. `d2f` need not
#'   be finite at 0.
#' @param ... Must be empty.
#' @param bandwidth A positive number \eqn{b}: the kernel is \eqn{f(u / b^2)}. `NULL` takes the median distance.
#' @inherit kernel_imq return
#' @family Stein tests
#' @examples
#' matern <- kernel_radial(
#'   function(u) (1 + sqrt(u)) * exp(-sqrt(u)), function(u) -exp(-sqrt(u)) / 2,
#'   function(u) exp(-sqrt(u)) / (4 * sqrt(u))
#' )
#' stein_discrepancy(rnorm(100), target_normal(), kernel = matern)
#' @export
kernel_radial <- function(f, df, d2f, ..., bandwidth = 1) {
  check_dots_empty(...)
  check_supplied("f", "df", "d2f")
  kernel <- new_kernel("radial", bandwidth, f = check_function(f), df = check_function(df), d2f = check_function(d2f))
  check_radial_derivatives(kernel)
  kernel
}

radial_function_names <- c("f", "df", "d2f")

# Also called from C. Returns f(u), df(u) and d2f(u), concatenated.
evaluate_radial_kernel <- function(kernel, u) {
  evaluate_function <- function(part) {
    values <- withCallingHandlers(kernel[[part]](u), error = function(error) {
      abort("The kernel's {.arg {part}} failed: {conditionMessage(error)}", "It takes a vector of squared distances.")
    })
    if (!is.numeric(values) || length(values) != length(u)) {
      abort("The kernel's {.arg {part}} must return a number for each of {length(u)} squared distances, not
             {describe_value(values)}.", "Vectorise it.")
    }
    if (!is.finite(sum(values))) {
      # The second derivative is multiplied by u.
      if (part == "d2f") values[u == 0] <- 0
      bad <- match(FALSE, is.finite(values) | !is.finite(u))
      if (!is.na(bad)) abort("The kernel's {.arg {part}} is {values[bad]} at the squared distance {signif(u[bad], 4)}.")
    }
    values
  }
  as.double(unlist(lapply(radial_function_names, evaluate_function), use.names = FALSE))
}

# A wrong derivative would make every test reject. The distances are not round, so that none falls on a knot.
check_radial_derivatives <- function(kernel) {
  u <- 1.1 * exp(-9:7)
  evaluate_at <- function(u) matrix(evaluate_radial_kernel(kernel, u), ncol = 3)
  exact <- evaluate_at(c(u, 0))[seq_along(u), ]
  step <- 1e-5 * u
  differences <- (evaluate_at(u + step) - evaluate_at(u - step))[, 1:2] / (2 * step)
  tolerance <- 1e-3 * abs(differences) + 1e-13 * rep(apply(abs(exact[, 1:2]), 2, max), each = length(u)) / step
  mismatches <- which(abs(differences - exact[, 2:3]) > tolerance, arr.ind = TRUE)
  row <- mismatches[, 1][1]
  if (!is.na(row)) abort_derivative(mismatches[1, 2], u[row], exact[row, -1], differences[row, ])
}

abort_derivative <- function(part, u, supplied, differences) {
  abort(
    "{.arg {radial_function_names[part + 1]}} is not the derivative of {.arg {radial_function_names[part]}}:
     at {signif(u, 3)} it gives {signif(supplied[part], 4)}, but differencing gives {signif(differences[part], 4)}.",
    "Differentiate with respect to the squared distance, not the distance."
  )
}

kernel_titles <- c(imq = "IMQ kernel", gaussian = "Gaussian kernel", radial = "user-defined kernel")

new_kernel <- function(kind, bandwidth, ...) {
  bandwidth <- check_number(bandwidth, above = 0, null_ok = TRUE)
  add_checksum(list(kind = kind, bandwidth = bandwidth, ..., format = saved_format), "steinmc_kernel")
}

check_kernel <- function(kernel) {
  check_class(kernel, "steinmc_kernel", "made by kernel_imq(), kernel_gaussian() or kernel_radial()")
  kernel <- validate_checksum(kernel, "kernel")
  if (!kernel$kind %in% names(kernel_titles)) abort_modified_field("kind", "kernel")
  kernel
}

#' @export
format.steinmc_kernel <- function(x, ...) {
  x <- migrate_saved(x, "x")
  name <- paste0(kernel_titles[[x$kind]], if (!is.null(x$beta)) sprintf(" (beta %s)", format(x$beta)))
  paste(name, "with", if (is.null(x$bandwidth)) "the median bandwidth" else paste("bandwidth", signif(x$bandwidth, 3)))
}

#' @export
print.steinmc_kernel <- function(x, ...) {
  print_text(format(x))
  invisible(x)
}

compute_median_distance <- function(position, max_count = 1000) {
  points <- select_distinct_rows(position, max_count)
  squares <- 0
  # dist() reads across rows, which is slow once they outgrow the cache.
  map_chunks(ncol(points), nrow(points), function(j) {
    squares <<- squares + as.vector(stats::dist(points[, j, drop = FALSE]))^2
    NULL
  })
  if (nrow(points) > 1) stats::median(sqrt(squares)) else 1
}

resolve_bandwidth <- function(kernel, position, max_count = 1000) {
  kernel$bandwidth <- kernel$bandwidth %||% compute_median_distance(position, max_count)
  add_checksum(kernel)
}

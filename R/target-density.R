#' A target from your own log density or score
#'
#' Describes the distribution that draws should come from, by R functions. The log density may leave out any constant.
#' The score is its gradient.
#'
#' @section Functions:
#' A function takes one point: a numeric vector, with names if `variables`, the draws or the starting point have them.
#' It gets its data by closure. With `vectorised = TRUE` it takes a matrix with a point in each row, and returns a log
#' density for each row or a matrix of scores. That matrix may have a single row, so subset it with `drop = FALSE`.
#'
#' With `as_list = TRUE` a function gets a named list instead, in which `b[1]`, `b[2]` are the vector `p$b` and
#' `S[1,1]`, `S[2,1]` and so on the matrix `p$S`. An entry with no variable is `NA`, but a symmetric matrix is
#' completed from one triangle. The score may return a list of the same shape. If the function is also vectorised, each
#' element has a further first dimension, which runs over the points.
#'
#' A score is evaluated once for each distinct draw. When both functions are given, they are compared at a few draws
#' before any test, as by [check_target()], in at most 500 variables: the first of each array, and those whose scores
#' fit the draws worst. Samplers need the log density. What a function prints away from the draws is discarded.
#'
#' @section Translation:
#' A `log_density` with no `score` is translated into a graph of vector operations, which runs in C and gives its own
#' gradient. No compiler is needed. These translate:
#'
#' - arithmetic, comparisons and R's mathematical functions; sums, means, extremes and their cumulative forms;
#' - indexing and assignment, also by a discrete variable as in `mu[z]`; lists, names and matrices;
#' - `%*%`, `crossprod()`, `outer()`, `chol()`, `solve()`, `backsolve()`, `det()` and `determinant()`;
#' - the `d` and `p` functions of the usual distributions, `q` of the continuous ones,
#'   `dmultinom()` and `mvtnorm::dmvnorm()`;
#' - loops, `if`, `ifelse()`, `return()`, `with()`, the `apply()` family, and your own helpers;
#' - parts that depend only on data, such as `model.matrix()`, which are computed once.
#'
#' Anything else runs in R, and the target's printout names the cause: a side effect, a random number, a `stop()`,
#' `while`, size or grouping that depends on the variables, a subset such as `x[x > 0]` whose length varies, an object
#' with methods of its own, or a function or argument with no translation, such as `tryCatch()` or `mean()`'s `trim`.
#'
#' The gradient is exact, except that derivatives with no closed form, such as that of `pgamma()` in its shape, are
#' found by differences. At a kink, `abs()` and the larger or smaller of two numbers take the mean of the one-sided
#' derivatives.
#'
#' Your function is the reference. It is called at any point where the graph cannot follow it, as with an index below 1,
#' a far tail, or a comparison that rounding error could decide; the run then uses one thread. The graph is also
#' compared with it at a sample of the draws, rejected proposals and jumps, and if they differ the work is done in R.
#' If its data change between two calls, the second sees the change. Where R would stop with an error, as `chol()` does
#' on an indefinite matrix, a sampler rejects the point and counts a NaN.
#'
#' Translation follows every iteration of a loop, so it is much quicker for vectorised code. It is decided within about
#' 30,000 calls, or two seconds. A longer `for` loop or `apply()` is then translated, with a progress bar, only for a
#' task that would call your function 1,000 times or more. A function runs in R if it makes over a million calls, if a
#' `while` loop or recursion outlasts the 30,000, or if its graph would have over ten million operations. The last few
#' translations are kept for later calls.
#'
#' @section Numerical scores:
#' For a function that runs in R and has no `score`, central differences find it, in about \eqn{2d + 1} calls for each
#' distinct draw of \eqn{d} variables. Steps start from the draws' scale, follow the curvature and rounding error of
#' the log density, and stay inside the support, so variables need no rescaling. A log density too noisy for this, such
#' as a Monte Carlo estimate, is refused by the Stein functions.
#'
#' @section Bounds:
#' Declare the bounds that you can: only [stein_test()] allows for an undeclared one, and it needs the log density to
#' find it (see [stein_inputs]). Give draws, log density and score on the natural scale. The package moves to
#' \eqn{\log(x - l)}{log(x - l)}, \eqn{-\log(u - x)}{-log(u - x)} or their sum, and adds the Jacobian.
#' A target with bounds and no function serves beside a precomputed `score`.
#'
#' @section Supports:
#' `support` declares what bounds cannot, as in `c(w = "simplex", Sigma = "covariance")`. A name covers its indexed
#' variables. The draws and your functions keep every natural coordinate, and the package adds the Jacobian.
#'
#' | Support | Variables | The density is over |
#' |---|---|---|
#' | `"simplex"` | Positive, and sum to 1 | All but one, as for a Dirichlet |
#' | `"zero_sum"` | Sum to 0 | All but one |
#' | `"ordered"` | Strictly increasing; `lower` may bound the first, and `upper` the last | All |
#' | `"covariance"` | A positive definite matrix, such as a precision | The lower triangle, as for a Wishart |
#' | `"correlation"` | The same, with 1 on the diagonal | The entries below the diagonal, as for an LKJ |
#' | `"angle"` | Radians, in any range | The circle |
#' | `"integer"` | Whole numbers from `lower` to `upper`, both included | |
#' | `"category"` | The same, as labels with no order | |
#' | `"real"` | Continuous, whatever the draws suggest | |
#'
#' With more indices, each row is one simplex, zero-sum or ordered vector, and the last two indices run over a matrix.
#' Variables with no index form one vector, as in `c(a = "ordered", b = "ordered")`. A matrix may come as one triangle
#' alone. Draws that were rounded in a file are projected onto their constraint. A score is the gradient of your
#' function as you wrote it, in every one of its variables.
#'
#' [stein_test()] tests integer and category variables by jumps to their other values, so declare their bounds. Your
#' functions are never called between whole numbers. A variable that was not declared jumps only among the values that
#' variables of its name take in the draws.
#'
#' Given 30 draws or more, the Stein functions find these without a declaration: a column of whole numbers, unless you
#' give it a score other than 0; weights of one name that have `lower = 0` and sum to 1; and an angle, whose
#' density has period \eqn{2\pi}{2 pi}.
#'
#' @param log_density Function returning the log density (`-Inf` outside the support), or `NULL`.
#' @param score Function returning the gradient of the log density, in the order of the variables, or `NULL`.
#' @param ... Must be empty.
#' @param lower,upper Numeric vectors of bounds. Unnamed, they have one element, or one for each variable. Named, they
#'   apply to those variables alone; a bound on `"tau"` also covers `"tau[1]"`, `"tau[2]"` and so on.
#' @param support Named character vector of supports, or `NULL`. One unnamed string covers all the variables.
#' @param as_list `TRUE` if the functions take a named list, `FALSE` if they take a vector or matrix.
#' @param variables Character vector of names, or `NULL`. Columns of the draws are then picked by name, in any order.
#' @param vectorised `TRUE` if the functions take a matrix of points, `FALSE` if they take one point.
#' @param compile `TRUE` to translate `log_density` where it can be, `FALSE` always to call it in R.
#' @return A list of class `steinmc_target`, which can be saved and sent to workers.
#' @family targets
#' @examples
#' y <- c(4.1, 5.3, 3.8, 6.0, 4.9)
#' target_density(
#'   function(p) sum(dnorm(y, p["mu"], p["sigma"], log = TRUE)) + dexp(p["sigma"], log = TRUE),
#'   variables = c("mu", "sigma"), lower = c(sigma = 0)
#' )
#'
#' target_density(score = function(x) -x^3, vectorised = TRUE)
#'
#' wishart <- target_density(
#'   function(p) 1.5 * log(det(p$S)) - sum(diag(p$S)) / 2,
#'   support = c(S = "covariance"), as_list = TRUE
#' )
#' metropolis(wishart, init = list(S = diag(2)), chains = 1)
#' @export
target_density <- function(log_density = NULL, score = NULL, ..., lower = -Inf, upper = Inf, support = NULL,
                           variables = NULL, vectorised = FALSE, as_list = FALSE, compile = TRUE) {
  check_dots_empty(...)
  new_user_target(
    "density",
    log_density = check_function(log_density, null_ok = TRUE), score = check_function(score, null_ok = TRUE),
    vectorised = check_flag(vectorised), as_list = check_flag(as_list), compile = check_flag(compile),
    numerical = !is.null(log_density) && is.null(score), lower = lower, upper = upper, support = support,
    variables = variables
  )
}

# Validates the declarations now if the variables are known, and otherwise in set_target_dim().
new_user_target <- function(kind, ..., lower, upper, support, variables, dim = NULL) {
  lower <- check_bounds(lower, "lower")
  upper <- check_bounds(upper, "upper")
  variables <- check_variables(variables)
  target <- new_target(kind, ..., variables = variables,
                       declared = new_declaration(lower, upper, check_declared_support(support)))
  if (!is.null(variables)) dim <- length(variables)
  if (!is.null(dim)) {
    return(set_target_dim(target, dim))
  }
  if (is.null(names(lower)) && is.null(names(upper)) && is.null(support)) {
    width <- max(length(lower), length(upper))
    checked <- set_target_dim(target, width)
    if (width > 1) target <- checked
  }
  target
}

#' Checks what a user's function returned for `rows` points. Also called from C.
#' @param boxed List holding the value.
#' @param role String: the function's argument name.
#' @return The value, stored as doubles.
#' @noRd
as_returned_numbers <- function(boxed, role, rows, columns) {
  value <- boxed[[1]]
  if (inherits(value, c("Matrix", "data.frame"))) value <- as.matrix(value)
  has_shape <- length(value) == rows * columns && (min(rows, columns) == 1 || identical(dim(value), c(rows, columns)))
  if (!has_shape || !(is.numeric(value) || is.logical(value) && all(is.na(value)))) {
    abort_return_value(value, role, rows, columns)
  }
  if (!is.double(value)) storage.mode(value) <- "double"
  value
}

abort_return_value <- function(value, role, rows, columns) {
  expected <- if (min(rows, columns) > 1) "a {rows} x {columns} matrix" else "{rows * columns} number{?s}"
  remedy <- if (rows > 1) {
    "With {.code vectorised = TRUE} it takes a matrix with a point in each row, and returns a result for each row."
  } else if (role == "score") {
    "Return the gradient of the log density: one number for each variable."
  } else {
    "Return one number: the sum of the log density's terms."
  }
  abort(paste0("{.arg {role}} must return ", expected, ", not {describe_value(value)}."), remedy)
}

# What all targets share. `$kind` selects the C code (src/ffi/target.c), and the class the R methods.

# `declared` is what new_declaration() returns. The `space` is built from it once the variables are known.
new_target <- function(kind, ..., dim = NA_integer_, variables = NULL, declared = new_declaration(), class = kind) {
  fields <- list(kind = kind, dim = dim, variables = variables, declared = declared, format = saved_format)
  add_checksum(c(fields, list(...)), c(paste0("steinmc_target_", class), "steinmc_target"))
}

# Returns the target in the current format.
check_is_target <- function(target, arg = "target") {
  if (is.function(target)) {
    abort(
      "{.arg {arg}} is a bare function, which could be a log density or its gradient.",
      "Say which, with {.code target_density(log_density = f)} or {.code target_density(score = f)}."
    )
  }
  check_class(target, "steinmc_target", "a target, made by target_density() or another target_*() function", arg)
  target <- validate_checksum(target, arg)
  # A graph serves one call, after which the function's data may change.
  if (is_translated(target)) detach_program(target) else target
}

# The closures of an rstan target, in every format, hold rstan's instance. Serialisation leaves a null pointer in it.
check_stan_loaded <- function(target) {
  instance <- if (isTRUE(target[["is_session_bound"]])) environment(target$score %||% target$log_density)[["instance"]]
  pointer <- if (isS4(instance)) as.environment(instance)$.pointer
  if (!is.null(pointer) && identical(pointer, unserialize(serialize(pointer, NULL)))) {
    abort("This rstan target lost its compiled model when it was saved or sent to another R session.",
          "Make the target again, with {.code as_target(rstan::sampling(model, data, chains = 0))}.")
  }
  target
}

has_log_density <- function(target) target$kind != "density" || !is.null(target[["log_density"]])

needs_differences <- function(target) isTRUE(target[["numerical"]])

check_has_log_density <- function(target, arg = "target") {
  target <- check_is_target(target, arg)
  if (!has_log_density(target)) {
    abort("{.arg {arg}} has no log density, and one is needed here.",
          "Give it with {.code target_density(log_density = )}.")
  }
  target
}

check_variables <- function(variables) {
  if (!is.null(variables) && !is_unique_names(variables)) {
    abort_argument("variables", "a character vector of distinct, non-empty names", variables)
  }
  as_text(as.vector(variables))
}

#' Fixes a target's variables to those of some draws or a starting point
#' @param target A target. The function is idempotent.
#' @param dim Whole number of columns.
#' @param variables Their names, or `NULL`. The target's names take precedence: put the columns in their order first.
#' @noRd
set_target_dim <- function(target, dim, variables = NULL) {
  dim <- as.integer(dim)
  if (!is.na(target$dim) && target$dim != dim) {
    abort(
      "{.arg target} has {target$dim} variable{?s}, but the draws or starting point have {dim}.",
      "Give one column for each of the target's variables, and one row for each draw."
    )
  }
  variables <- target[["variables"]] %||% variables
  if (!is.null(target[["space"]]) && identical(variables, target[["variables"]])) {
    return(target)
  }
  target$dim <- dim
  target["variables"] <- list(variables)
  target$space <- build_declared_space(target$declared, dim, variables)
  if (isTRUE(target[["as_list"]])) target$layout <- build_list_layout(target$space)
  if (needs_differences(target) && is.null(target[["steps"]])) target <- set_difference_scale(target, 1)
  add_checksum(switch(target$kind, normal = , student = prepare_elliptical(target),
                      mixture = prepare_mixture(target), target))
}

# Prepares a sized target for src/ffi/target-callback.c, which writes into the result: use it for one .Call only.
as_callable <- function(target) c(wrap_list_functions(check_stan_loaded(target)), list(calls = vector("list", 2)))

get_unconstrained_dim <- function(target) length(target$space$coordinate_columns)

# The name of the variable that each unconstrained coordinate corresponds to, or NULL.
get_unconstrained_names <- function(target) target$variables[target$space$coordinate_columns]

# The target as a function of the constrained values, with no transform or support check.
drop_constraints <- function(target) replace(target, "space", list(new_space(target$space$labels)))

# The log density, Jacobian included, and optionally the `score` at one unconstrained point `u`.
evaluate_point <- function(target, u, score = TRUE) {
  .Call(ffi_evaluate_point, wrap_list_functions(check_stan_loaded(target)), as.double(u), score)
}

#' A normal approximation to a sized target, on the unconstrained scale
#' @return `NULL` if unknown. Else a list of `centre`, `sd` and `cov`, which is `NULL` for uncorrelated variables,
#'   and then so is `cholesky`, its upper Cholesky factor.
#' @noRd
approximate_target <- function(target) {
  switch(target$kind,
    normal = ,
    student = list(centre = target$location, sd = target$scale, cov = target$scale_matrix,
                   cholesky = target[["cholesky"]]),
    mixture = approximate_mixture(target),
    target[["normal_approximation"]]
  )
}

# From any matrix whose cross product is the covariance. chol() may fail on that, so `cholesky` is kept.
new_normal_approximation <- function(centre, factor) {
  cholesky <- compute_gram_cholesky(factor)
  cholesky <- cholesky * sign(diag(cholesky))
  list(centre = centre, sd = sqrt(colSums(cholesky^2)), cov = crossprod(cholesky), cholesky = cholesky)
}

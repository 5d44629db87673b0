# Code shared by rstan and CmdStan. A Stan target is defined on Stan's unconstrained scale. Its coordinates are matched
# to parameters with a probe: a list of a few points' unconstrained values `u`, the parameter name of each coordinate
# (`base_names`), and the points' constrained values `x`, with named columns.

# Points in a probe. The ranks of their values identify a coordinate.
probe_size <- 16

# Each component of a tuple, such as `t:2` or `t.3:2` in an array of tuples, is a parameter of its own.
get_stan_base_names <- function(names) sub("[.[][^:]*$", "", names)

# Stan's `a.1.2`, `z.real` and `t.3:2.1` become `a[1,2]`, `z[real]` and `t.3:2[1]`.
convert_stan_names <- function(names) {
  base_names <- get_stan_base_names(names)
  indices <- chartr(".", ",", substring(names, nchar(base_names) + 2))
  ifelse(nzchar(indices), paste0(base_names, "[", indices, "]"), names)
}

restore_dotted_names <- function(names) gsub("]", "", gsub("[[,]", ".", names), fixed = TRUE)

list_probe_parameters <- function(probe) colnames(probe$x)[get_stan_base_names(colnames(probe$x)) %in% probe$base_names]

#' @param probe See above.
#' @param parameters Character vector: the constrained parameters' elements, in Stan's order.
#' @param unconstrain_draws Function from draws of those to the matrix of unconstrained draws.
#' @param ... For target_density().
#' @param code `NULL`, or the program as a string.
#' @param program `NULL`, or its translation: see translate_stan_program(). If its log density agrees with Stan's, it
#'   is the target's.
#' @param constrain `NULL`, or a function of a matrix of unconstrained points and the names of columns of the probe,
#'   which returns a matrix of those. The translation's is preferred.
#' @return A sized target, whose `source` also has the `probe`, `program` and `constrain`, and the `space` in which
#'   results are reported.
#' @noRd
new_stan_target <- function(probe, parameters, unconstrain_draws, ..., code = NULL, program = NULL, constrain = NULL) {
  constrain <- program$constrain %||% constrain
  matches <- match_stan_coordinates(probe, parameters)
  raw <- probe$base_names %in% probe$base_names[is.na(matches$name) | is.finite(matches$lower)]
  variables <- replace(matches$name, raw, index_duplicate_names(paste0(probe$base_names[raw], "_unconstrained")))
  target <- target_density(..., variables = variables, support = "real")
  compiled <- if (!is.null(program)) compile_stan_density(program, target)
  target[c("automatic", "is_session_bound")] <- TRUE
  if (!is.null(compiled)) {
    target[c("log_density", "score", "is_session_bound")] <- NULL
    target[c("kind", "program", "vectorised")] <- list("graph", compiled, FALSE)
  }
  target$stan_code <- code
  bounded <- new_space(ifelse(is.na(matches$name), variables, matches$name), matches$lower, matches$upper)
  source <- list(variables = parameters, probe = probe, program = program, constrain = constrain)
  source$convert <- function(draws) {
    u <- unconstrain_points(bounded, draws$values[, match(matches$name, parameters), drop = FALSE])
    if (all(is.finite(u))) {
      return(u)
    }
    draws$values <- project_onto_constraints(draws$values, parameters, unique(probe$base_names[is.na(matches$name)]))
    # Stan is slow, so it is asked only if there is no translation, or to explain why a draw is invalid.
    u <- if (!is.null(program)) unconstrain_stan_points(program, draws$values)
    u %||% check_no_unit_vector(unconstrain_draws(draws), probe$base_names)
  }
  source$space <- if (is.null(constrain)) bounded else name_stan_elements(bounded, is.na(matches$name), source, code)
  if (!is.null(constrain)) target$derive <- function(u, names) constrain(u, intersect(names, colnames(probe$x)))
  set_stan_source(target, source)
}

set_stan_source <- function(target, source) {
  target$declared$source <- source
  target$space <- NULL
  set_target_dim(target, target$dim)
}

# Checks a Stan target against the `table` of the fit that it was made from.
check_stan_record <- function(target, table) {
  source <- target$declared$source
  check_recorded_draws(table, list(
    columns = "lp__", factor = 1, variables = source$variables,
    evaluate = function(x) {
      u <- source$convert(list(values = x, chain_lengths = nrow(x)))
      evaluate_distinct_rows(target, u, 1L, as.character)$log_density
    },
    advice = c(
      "The executable or the data have probably changed since the fit was made. Or its chains have different seeds, and
       the program draws random numbers in {.code transformed data}.",
      "Fit the model again, or give the original program and data as {.arg target}: see {.code ?as_target}."
    )
  ))
}

# For each coordinate, the `name` and bounds of the element that depends on it alone; or NA. Stan lists an array of
# vectors in a different order than it stores them, so they are matched by value.
match_stan_coordinates <- function(probe, parameters) {
  x <- probe$x[, intersect(parameters, colnames(probe$x)), drop = FALSE]
  make_rank_key <- function(values, base_names) {
    paste(base_names, apply(values, 2, function(column) toString(order(column))))
  }
  k <- match(make_rank_key(probe$u, probe$base_names), make_rank_key(x, get_stan_base_names(colnames(x))))
  bounds <- vapply(
    seq_along(k), function(j) if (is.na(k[j])) c(NA, NA) else infer_stan_bounds(probe$u[, j], x[, k[j]]), c(0, 0)
  )
  is_matched <- !probe$base_names %in% probe$base_names[is.na(bounds[1, ])]
  list(
    name = ifelse(is_matched, colnames(x)[k], NA_character_), lower = ifelse(is_matched, bounds[1, ], -Inf),
    upper = ifelse(is_matched, bounds[2, ], Inf)
  )
}

# The bounds under which `u` is the unconstrained value of `x`, or NA.
infer_stan_bounds <- function(u, x) {
  is_match <- function(fitted) isTRUE(max(abs(fitted - x)) <= 1e-9 * (diff(range(x)) + 1e-4 * max(abs(x))))
  round_bound <- function(bound) if (abs(bound) < 1e-9 * max(abs(x))) 0 else signif(bound, 9)
  if (is_match(u)) {
    return(c(-Inf, Inf))
  }
  lower <- mean(x - exp(u))
  if (is_match(lower + exp(u))) {
    return(c(round_bound(lower), Inf))
  }
  fraction <- stats::plogis(u)
  width <- stats::cov(fraction, x) / stats::var(fraction)
  lower <- mean(x - width * fraction)
  if (is_match(lower + width * fraction)) c(round_bound(lower), round_bound(lower + width)) else c(NA, NA)
}

# Rounded values violate their constraint by less than this. Stan's own tolerance is 1e-8.
stan_rounding_tolerance <- 1e-2

# Projects rounded vectors onto a sum of 1, a sum of 0 or a norm of 1: the rows of a parameter, or else its columns.
project_onto_constraints <- function(values, parameters, base_names) {
  for (columns in split_by_base_name(parameters)[base_names]) {
    indices <- parse_indices(parameters[columns])
    axes <- seq_len(ncol(indices))
    swapped <- indices[, c(utils::head(axes, -2), rev(utils::tail(axes, 2))), drop = FALSE]
    for (set in unique(c(split_by_row(indices), split_by_row(swapped)))) {
      x <- values[, columns[set], drop = FALSE]
      is_near <- function(totals, expected, size = 1) all(abs(totals - expected) <= stan_rounding_tolerance * size)
      if (is_near(rowSums(x), 1) && min(x) >= 0) {
        x <- x / rowSums(x)
      } else if (is_near(rowSums(x^2), 1) && ncol(x) > 1) {
        x <- x / sqrt(rowSums(x^2))
      } else if (is_near(rowSums(x), 0, rowSums(abs(x)))) {
        x <- x - rowMeans(x)
      }
      values[, columns[set]] <- x
    }
  }
  values
}

# Stan samples a unit vector's length too, and saves it only in a diagnostic file.
check_no_unit_vector <- function(u, base_names) {
  lengths <- rowsum(t(u[select_spaced_rows(nrow(u), probe_size), , drop = FALSE]^2), base_names)
  unit <- rowSums(abs(lengths - round(lengths[, 1])) > 1e-6) == 0 & lengths[, 1] > 0.5 & ncol(lengths) > 1
  if (any(unit)) {
    abort(
      "{.val {rownames(lengths)[unit]}} is a unit vector, whose length Stan samples but does not save.",
      "Sample with {.code diagnostic_file =} (in cmdstanr, {.code save_latent_dynamics = TRUE}), and test
       {.code read_stan_diagnostics(files)}."
    )
  }
  u
}

# The name of an approximate method, from Stan's identifier for it; or NULL.
get_stan_approximation <- function(method) {
  if (length(method) == 1) {
    switch(method, variational = , meanfield = , fullrank = "ADVI", pathfinder = "Pathfinder", laplace = "Laplace")
  }
}

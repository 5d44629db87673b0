#' Draws, targets and scores
#'
#' Every Stein function starts from draws and the score (the gradient of the log density) at each of them. This page
#' says what forms these can take.
#'
#' @param x The draws, in the order in which they were made: a numeric vector, a matrix or data frame with a row per
#'   draw, a list of these with one per chain, an iteration x chain x variable array, a coda or posterior object, a
#'   fit from [metropolis()] or another package (see [as_target()]), or the result of [read_stan_diagnostics()]. See
#'   [stein_inputs].
#' @param target A target, such as one from [target_density()], or a model that [as_target()] takes. `NULL` if `x`
#'   carries its own, or if `score` is given and no variable is constrained.
#' @param score `NULL`, or gradients of the log density that are already computed, on the constrained scale and in the
#'   same shape as `x`.
#' @param threads Whole number of threads. `NULL` means `getOption("steinmc.threads")`, else every available core.
#'   The result does not depend on it.
#'
#' @section Chains:
#' Chains are kept apart, and may differ in length. In a matrix or data frame, a `.chain` column splits the rows into
#' chains, and `.iteration` (failing that, `.draw`) orders each. Columns of whole numbers called `chain`, `iteration`,
#' `iter` or `draw` do the same.
#'
#' An array is iteration x chain x variable, unless the names of its `dimnames` give another order, as those from
#' `as.array()` on a coda object do. A matrix whose columns are marked `chain` in that way holds one variable.
#'
#' An unnamed list holds chains, and a named list of vectors holds variables. The result of `rjags::jags.samples()` is
#' read as it comes.
#'
#' @section Variables:
#' These columns are not taken for variables: those above, `deviance`, any whose name ends in `__` (such as `lp__`),
#' and the leading row numbers that `write.csv()` adds. Names that repeat are numbered, so `b`, `b` becomes
#' `b[1]`, `b[2]`.
#'
#' If the target has `variables`, those columns are picked by name and the others are left out. Columns with no names,
#' or with placeholders such as `V1`, are taken in order. Every value must be finite and strictly inside its support.
#'
#' Without `variables`, a named and unbounded column on which your log density does not depend at all is taken for a
#' derived quantity. It is left out, and a test's printout lists it.
#'
#' Discrete variables (see the supports in [target_density()]) are tested by [stein_test()], and so by [stein_burnin()].
#' [stein_estimate()] averages them, and [stein_linear_test()] tests the others given them. The other functions refuse
#' them.
#'
#' A `.log_weight` column is used by the tests, [stein_discrepancy()], [stein_compare()] and [stein_estimate()]. The
#' other functions refuse it. A `divergent__` column counts as the sampler's divergences.
#'
#' @section Jumps, boundaries and point masses:
#' Stein's identity fails for a variable in which the density jumps, or ends at a boundary that was not declared. Such
#' variables are found by evaluating the log density along lines between and just beyond the draws, at about 1,000
#' points. A target with only a score cannot be examined. A variable whose draws return to exactly 0, as an excluded
#' coefficient does under reversible jump, has a point mass, and is treated in the same way.
#'
#' The default [stein_test()], and so [stein_burnin()], tests these variables by random jumps, given which draws are at
#' a point mass. With a `kernel` it is inconclusive, as is [stein_linear_test()]. [stein_estimate()] gives plain means,
#' with a warning. [stein_model_test()] and [stein_modes()] do not rely on the identity. The other functions give an
#' error of class `steinmc_error_discontinuous`.
#'
#' A variable whose draws underflow to a bound, as under a gamma prior with shape 0.001, is fixed and named.
#'
#' @section Precomputed scores:
#' The rows of `score` go with the rows of `x`. Its columns are matched by name if it has the names of the variables,
#' and otherwise by position, with or without the index and diagnostic columns of `x`.
#'
#' @return This page describes arguments, and has no function of its own.
#' @name stein_inputs
#' @keywords internal
NULL

#' Reads draws and computes their scores, both on the unconstrained scale
#' @param weights Flag: can the caller honour a `.log_weight` column?
#' @param arg String: the name of `x` in messages.
#' @param check_size `NULL`, or a function called with the number of draws before any score is computed.
#' @param reference `NULL`, or the space of other draws, whose unconstrained coordinates these must match.
#' @param discrete String: of the variables, may `"none"`, `"some"` or `"all"` be discrete?
#' @param discontinuous String: `"refuse"` a discontinuous density, `"mark"` its variables, or `"ignore"` the question.
#' @return A `steinmc_scored`; see new_scored().
#' @noRd
score_draws <- function(x, target = NULL, score = NULL, threads = NULL, weights = FALSE, arg = "x", check_size = NULL,
                        reference = NULL, discrete = "none",
                        discontinuous = if (discrete == "none") "refuse" else "mark") {
  check_supplied("x")
  if (is.null(target %||% score)) x <- extract_scores(x, threads)
  already_scored <- inherits(x, "steinmc_scored")
  if (already_scored && !is.null(target %||% score)) {
    abort("{.arg {arg}} already holds its scores.", "Leave out {.arg target} and {.arg score}.")
  }
  if (!already_scored) target <- resolve_target(target %||% extract_target(x, !is.null(score)), x, arg)
  draws <- if (already_scored) check_scored(x, arg) else read_target_draws(x, target, arg)
  check_weights_usable(draws, weights, arg)
  if (!is.null(check_size)) check_size(sum(draws$chain_lengths))
  if (!is.null(score)) score <- read_score(score, draws)
  if (!is.null(target)) {
    draws <- attach_target_scores(draws, target, score, resolve_threads(threads), arg, reference)
    draws <- check_discrete(draws, discrete, arg)
  } else if (!already_scored) {
    draws <- attach_precomputed_scores(draws, score, arg)
  }
  switch(discontinuous,
    ignore = draws, mark = mark_discontinuities(draws, threads),
    refuse = check_continuous_density(mark_discontinuities(draws, threads))
  )
}

as_checked_target <- function(model) check_is_target(if (inherits(model, "steinmc_target")) model else as_target(model))

# `model` is NULL, or anything that as_target() takes. Returns the target against which the draws `x` can be tested.
resolve_target <- function(model, x, arg) {
  if (is.null(model)) {
    return(NULL)
  }
  target <- as_checked_target(model)
  check_recorded_likelihood(target, x, arg)
  if (!is_bugs_target(target)) {
    return(target)
  }
  names <- as_draws_table(x, arg)$names
  restrict_bugs_target(marginalise_bugs_target(target, x, arg, names), names)
}

check_discrete <- function(draws, allowed, arg) {
  discrete <- draws$space$labels[get_discrete_columns(draws$space)]
  if (length(discrete) > 0 && (allowed == "none" || allowed == "some" && ncol(draws$position) == 0)) {
    abort(
      "In {.arg {arg}}, {.val {discrete}} {?is/are} discrete, and this function needs
       {if (allowed == 'none') 'every' else 'some'} variable to be continuous.",
      "{.fn stein_test} tests discrete variables. If these are continuous values that were rounded, give the target
       {.code support = \"real\"}."
    )
  }
  draws
}

attach_precomputed_scores <- function(draws, score, arg) {
  if (is.null(score)) {
    abort(
      "{.arg target} is missing, and {.arg {arg}} does not carry one. A fit loses its target if it is converted, or
       if only some of its variables are kept.",
      "Give a target, such as {.code target_density(log_density)}, or gradients as {.arg score}."
    )
  }
  space <- new_space(draws$labels)
  draws$rounding <- measure_rounding(draws$values, score, space)
  new_scored(draws$values, score, draws, space)
}

unused_suffix <- " (not in the log density)"

attach_target_scores <- function(draws, target, score, threads, arg, reference) {
  locate_row <- function(row) locate_draw(draws, row)
  selects_by_name <- is.function(target[["log_density"]]) && is.null(target$variables) && !is.null(draws$variables)
  target <- infer_constraints(set_target_dim(target, ncol(draws$values), draws$variables), draws$values, score)
  target$space <- centre_angles(target$space, draws$values, reference)
  interior <- fix_underflowing_variables(target, draws$values, locate_row)
  target <- interior$target
  transformed <- check_in_space(target$space, interior$x, arg, locate_row)
  x <- transformed$constrained
  target <- translate_target(target, x)
  score <- compute_checked_scores(target, x, score, threads, locate_row)
  draws$excluded <- c(draws$excluded, target[["notes"]])
  unused <- if (selects_by_name) sort(c(find_unused_columns(target, x, score), find_unused_integers(target, x)))
  if (length(unused) > 0) {
    target$space <- fix_variables(target$space, unused, "unused")
    target$space$inferred <- setdiff(target$space$inferred, unused)
    transformed$unconstrained <- unconstrain_points(target$space, x)
    draws$excluded <- c(draws$excluded, paste0(draws$labels[unused], unused_suffix))
  }
  source_space <- target$declared$source$space
  draws$excluded <- draws$excluded[!draws$excluded %in% source_space$labels]
  draws$rounding <- if (is.null(source_space)) measure_rounding(draws$values, score, target$space) else
    measure_constrained_rounding(source_space, x, score)
  score <- unconstrain_score(target$space, x, score)
  if (!is.finite(sum(score))) check_no_overflow(range(score))
  fixed <- select_columns(x, get_fixed_columns(target$space))
  new_scored(transformed$unconstrained, score, draws, source_space %||% target$space, fixed, target)
}

#' @param position,score Finite double matrices in unconstrained coordinates, with a row per draw.
#' @param draws As from read_draws().
#' @param fixed Double matrix of the fixed variables' values, or `NULL`.
#' @param target The target with its space set, or `NULL` if there are only scores.
#' @noRd
new_scored <- function(position, score, draws, space, fixed = NULL, target = NULL) {
  add_checksum(list(
    position = position, score = score, chain_lengths = draws$chain_lengths,
    labels = space$labels[space$coordinate_columns], space = space, fixed = fixed, target = target,
    divergent = draws$divergent, rounding = draws$rounding, excluded = draws$excluded, log_weight = draws$log_weight,
    rows = draws$rows, approximation = draws$approximation, format = saved_format
  ), "steinmc_scored")
}

check_scored <- function(draws, arg) {
  draws <- validate_checksum(draws, arg)
  n <- sum(draws$chain_lengths)
  is_valid_matrix <- function(values) {
    is.double(values) && identical(dim(values), c(n, length(draws$labels))) && find_first_nonfinite(values) == 0
  }
  valid <- c(
    chain_lengths = isTRUE(all(draws$chain_lengths > 0)), position = is_valid_matrix(draws$position),
    score = is_valid_matrix(draws$score)
  )
  if (!all(valid)) abort_modified_field(names(which(!valid))[1], arg)
  draws
}

# The given `rows` of scored draws.
subset_scored <- function(draws, rows, chain_lengths) {
  metadata <- list(
    chain_lengths = as.integer(chain_lengths), excluded = draws$excluded, log_weight = draws$log_weight[rows],
    divergent = draws$divergent[rows], rounding = draws$rounding
  )
  points <- subset_points(draws, rows)
  new_scored(points$position, points$score, metadata, draws$space, draws$fixed[rows, , drop = FALSE], draws$target)
}

#' @export
print.steinmc_scored <- function(x, ...) {
  x <- check_scored(x, "x")
  print_text(sprintf(
    "%s of %s in %s, with their scores.", format_quantity(nrow(x$position), "draw"),
    format_quantity(length(x$labels), "variable"), format_quantity(length(x$chain_lengths), "chain")
  ))
  print_text(paste("Variables:", toString(x$labels, width = 200)), exdent = 2)
  print_excluded(x$excluded)
  invisible(x)
}

# Prints the excluded columns on one line, omitting sampler diagnostics. Named entries are printed as separate notes.
print_excluded <- function(excluded) {
  is_note <- seq_along(excluded) %in% which(nzchar(names(excluded)))
  if (any(is_note)) print_text(excluded[is_note], exdent = 2)
  excluded <- grep("__$|^lprior$", excluded[!is_note], value = TRUE, invert = TRUE)
  unused <- endsWith(excluded, unused_suffix)
  parts <- c(
    if (any(!unused)) format_grouped_names(excluded[!unused]),
    if (any(unused)) paste0(format_grouped_names(sub(unused_suffix, "", excluded[unused], fixed = TRUE)), unused_suffix)
  )
  if (length(parts) > 0) writeLines(toString(paste("Left out:", paste(parts, collapse = "; ")), getOption("width")))
}

has_discrete <- function(draws) length(get_discrete_columns(draws$space)) > 0

is_all_discrete <- function(draws) ncol(draws$position) == 0

get_discrete_values <- function(draws, fixed = draws$fixed) {
  select_columns(fixed, match(get_discrete_columns(draws$space), get_fixed_columns(draws$space)))
}

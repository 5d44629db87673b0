# A target's scores at draws, with errors that say at which draw they arose.

#' Scores on the constrained scale, checked
#' @param target Value of `set_target_dim()`.
#' @param x Double matrix of draws on the constrained scale, finite and inside the support.
#' @param score `NULL`, or a double matrix of precomputed scores, shaped like `x`.
#' @param threads Whole number, or `NULL` for the default.
#' @param locate Function from a row number to text such as "chain 2, row 17".
#' @return A finite double matrix shaped like `x`.
#' @noRd
compute_checked_scores <- function(target, x, score, threads, locate) {
  precomputed <- !is.null(score)
  score <- score %||% evaluate_constrained(target, x, threads, locate)$score
  fixed <- get_fixed_columns(target$space)
  if (length(fixed) > 0) score[, fixed] <- 0
  check_scores_finite(score, target, x, precomputed, locate)
  if (is_user_target(target) && has_log_density(target) && (precomputed || has_manual_score(target))) {
    check_score_agreement(target, x, score, precomputed, locate)
  }
  score
}

# An automatic gradient is more accurate than the finite differences that would check it, especially in the tails.
has_manual_score <- function(target) {
  !needs_differences(target) && !isTRUE(target[["automatic"]]) && target$kind != "graph"
}

is_user_target <- function(target) target$kind %in% c("density", "compiled") || is_translated(target)

# A list of the `score` and the `log_density`, which may be skipped unless `need_density` is TRUE.
evaluate_constrained <- function(target, x, threads, locate, need_density = FALSE) {
  if (needs_differences(target)) {
    # The steps may cross an undeclared bound, and warnings from there say nothing about the draws.
    values <- suppressWarnings(evaluate_distinct_rows(calibrate_differences(target, x, locate), x, threads, locate))
    # One more call, at a draw, passes on any relevant warning, such as one about recycling.
    evaluate_point(drop_constraints(target), x[1, ], score = FALSE)
    return(values)
  }
  if (target$kind == "density") {
    if (is.null(target[["score"]])) {
      abort("{.arg target} has neither a log density nor a score.",
            "Give one to {.fn target_density}, or pass the gradients at the draws as {.arg score}.")
    }
    if (!need_density) target["log_density"] <- list(NULL)
  }
  values <- evaluate_distinct_rows(target, x, threads, locate)
  if (is_translated(target)) fill_missing_values(values, target, x, threads, locate) else values
}

evaluate_distinct_rows <- function(target, x, threads, locate) {
  # The other kinds take less time to evaluate than to look up.
  first <- if (is_user_target(target) || target$kind %in% c("glm", "graph")) .Call(ffi_match_rows, x)
  if (isTRUE(target[["vectorised"]]) && target$kind == "density") {
    return(evaluate_vectorised(wrap_list_functions(target), x, first, locate))
  }
  threads <- resolve_threads(threads)
  cursor <- new.env(parent = emptyenv())
  reporter <- new_progress_callback("Finding scores")
  withCallingHandlers(
    .Call(ffi_evaluate_rows, as_callable(target), x, first, cursor, threads, reporter),
    error = function(error) if (!is.na(cursor$row %||% NA)) abort_at_draw(error, target, x, cursor$row, locate)
  )
}

# The `width` of a point for map_chunks(). Each call of a subprocess has a large fixed cost, so it takes every point.
get_evaluation_width <- function(target) if (isTRUE(target[["is_subprocess"]])) 0 else target$dim

# The user's function gets a chunk of rows at a time, as it may make many copies of its argument.
evaluate_vectorised <- function(target, x, first, locate) {
  evaluate_rows <- function(points) {
    if (needs_differences(target)) {
      return(.Call(ffi_compute_differences, target, points, FALSE))
    }
    labels <- if (!is.null(target$variables)) list(NULL, target$variables)
    attributes(points) <- list(dim = dim(points), dimnames = labels)
    call_function <- function(name, width) as_returned_numbers(list(target[[name]](points)), name, nrow(points), width)
    list(
      score = call_function("score", ncol(points)),
      log_density = if (has_log_density(target)) call_function("log_density", 1L)
    )
  }
  distinct <- if (is.null(first)) seq_len(nrow(x)) else which(first == seq_along(first))
  score <- array(0, dim(x))
  log_density <- if (has_log_density(target)) numeric(nrow(x))
  map_chunks(length(distinct), get_evaluation_width(target), function(k) {
    values <- apply_to_draws(evaluate_rows, target, x, distinct[k], locate)
    score[distinct[k], ] <<- values$score
    log_density[distinct[k]] <<- values$log_density
    NULL
  })
  if (!is.null(first)) for (j in seq_len(ncol(x))) score[, j] <- score[first, j]
  list(score = score, log_density = if (is.null(first)) log_density else log_density[first])
}

# Calls `evaluate_rows` on `rows` of `x` at once. After an error, bisection finds the first row that causes one.
apply_to_draws <- function(evaluate_rows, target, x, rows, locate) {
  try_rows <- function(rows) tryCatch(evaluate_rows(select_rows(x, rows)), error = identity)
  result <- try_rows(rows)
  if (!inherits(result, "error")) {
    return(result)
  }
  # An error that every draw raises is attributed to row 1, whatever `rows` is.
  first_result <- try_rows(1)
  if (inherits(first_result, "error") && identical(conditionMessage(first_result), conditionMessage(result))) rows <- 1
  while (length(rows) > 1) {
    half <- seq_len(length(rows) %/% 2)
    rows <- if (inherits(try_rows(rows[half]), "error")) rows[half] else rows[-half]
  }
  abort_at_draw(result, target, x, rows, locate)
}

describe_draw <- function(target, x, row, locate) {
  columns <- seq_len(min(ncol(x), 6))
  values <- paste(get_variable_label(target$variables, columns), "=", signif(x[row, columns], 6))
  sprintf("%s (%s)", locate(row), toString(c(values, if (ncol(x) > 6) "...")))
}

abort_at_draw <- function(error, target, x, row, locate) {
  abort(
    "A function of {.arg target} failed at {describe_draw(target, x, row, locate)}:",
    "{conditionMessage(error)}",
    if (!inherits(error, "steinmc_error")) {
      "It gets all the variables in one numeric argument, and must work at and near every draw inside the bounds."
    },
    data = list(parent = error, draw = stats::setNames(x[row, ], target$variables))
  )
}

check_scores_finite <- function(score, target, x, precomputed, locate) {
  index <- find_first_nonfinite(score)
  if (index > 0) abort_non_finite_score(score[index], arrayInd(index, dim(x)), target, x, precomputed, locate)
}

abort_non_finite_score <- function(value, position, target, x, precomputed, locate) {
  cause <- if (precomputed) {
    "{.arg score} is {value} for {get_variable_label(target$variables, position[2])}"
  } else if (target$kind == "density" && !needs_differences(target)) {
    "The score of {.arg target} is {value} for {get_variable_label(target$variables, position[2])}"
  } else {
    "The log density of {.arg target}, or its gradient, is not finite"
  }
  abort(
    paste(cause, "at {describe_draw(target, x, position[1], locate)}."),
    "The target must have a positive density at every draw. Check its formula and the order of the variables.",
    if (!precomputed && is.function(target[["log_density"]] %||% target[["score"]]) && is.null(target$variables)) {
      "If it picks values by name, give the target {.arg variables}: these draws have no names."
    }
  )
}

# Evaluates a target away from the draws, where the user's function may fail.

new_empty_jumps <- function(count) list(counts = integer(count), variable = integer(), value = double())

#' Evaluates a target at points and at their jumps
#' @param points A list of the `position` and the `fixed` values, each with a row per point.
#' @param jumps A list of each point's number of jumps (`counts`), and of each jump's `variable` and new `value`.
#'   It may have each jump's `partner`: a variable that takes the opposite change, or 0.
#' @return A list of the points' `log_density`, the jumps' `log_ratio`, and the message of any `failure`.
#' @noRd
compute_jump_ratios <- function(target, points, threads, jumps = new_empty_jumps(nrow(points$position))) {
  evaluate_target <- function(target) {
    .Call(ffi_compute_jump_ratios, as_callable(target), points, jumps, threads, new_progress_callback("Trying jumps"))
  }
  run_audited(target, function(target) retry_with_guarded_target(target, evaluate_target))
}

# Calls `evaluate_target`, which returns a list. If the user's function fails, retries with each failure treated as a
# density of zero. Its warnings and printed output, such as a solver's at extreme values, say nothing about the draws.
retry_with_guarded_target <- function(target, evaluate_target) {
  if (target$kind == "density") {
    sink(nullfile())
    on.exit(sink())
  }
  tryCatch(suppressWarnings(evaluate_target(target)), error = function(error) {
    guarded <- guard_target_errors(wrap_list_functions(target))
    c(suppressWarnings(evaluate_target(guarded)), list(failure = conditionMessage(error)))
  })
}

guard_target_errors <- function(target) {
  check_length <- function(value, count) if (length(unlist(value)) == count) value else stop("wrong length")
  guard_function <- function(f, width) {
    force(f)
    try_call <- function(x) {
      tryCatch(check_length(f(x), width * if (is.matrix(x)) nrow(x) else 1), error = function(error) {
        if (!is.matrix(x) || nrow(x) == 1) {
          return(rep(NaN, width))
        }
        parts <- split(seq_len(nrow(x)), seq_len(nrow(x)) > nrow(x) / 2)
        do.call(rbind, lapply(parts, function(rows) matrix(try_call(x[rows, , drop = FALSE]), length(rows))))
      })
    }
    try_call
  }
  if (is.function(target[["log_density"]])) target$log_density <- guard_function(target$log_density, 1)
  if (is.function(target[["score"]])) target$score <- guard_function(target$score, target$dim)
  target
}

# Translates an R function into a graph, by interpreting its code on traced values (see graph-values.R). Loops are
# unrolled, helpers are inlined, and R evaluates whatever depends only on data.
#
# A `run` is the state of one translation, in which `path` is the condition for reaching the current code. A `frame` is
# one call within it: it holds the variables in `env`, and the branch state for trace-control.R.

#' @param build_argument Function from the traced vector of `dim` variables to the argument of `f`.
#' @param expected_work `NULL` for a probe (see trace-budget.R), or the `work` that a probe returned.
#' @return A list of the `reads` of external bindings, the `work` of a full pass, and either a `program` and whether it
#'   `has_marks`, or the `cause` of its absence. `failed` is TRUE if the cause is an error rather than an unsupported
#'   call. A probe that needs a full pass returns neither a program nor a cause.
#' @noRd
trace_function <- function(f, dim, build_argument, expected_work = NULL) {
  local_r_stream(NULL)
  graph <- create_local_graph()
  report_progress <- new_progress_callback("Translating")
  run <- list2env(list(
    graph = graph, reads = new.env(parent = emptyenv()), stream = get_r_stream(), path = TRUE,
    branch_depth = 0, call_depth = 0, has_indeterminate_names = FALSE, last_call = "log_density", work = 0,
    skipped_work = 0, next_check = 0, expected_work = expected_work, report_progress = report_progress
  ))
  attr(run$graph, "run") <- run
  build_program <- function() {
    inputs <- emit_inputs(run$graph, dim)
    value <- apply_callee(new_callee(f, "log_density"), list(build_argument(inputs)), new_call_frame(run, emptyenv()))
    if (length(check_determinate(value)) != 1 || !is.numeric(replace_nodes(value))) stop("it did not return one number")
    if (run$skipped_work == 0) {
      total <- emit_sum(run$graph, c(unclass(value), unlist(run$marks)))
      list(program = compile_graph(run$graph, total, inputs), has_marks = !is.null(run$marks))
    }
  }
  result <- tryCatch(
    withCallingHandlers(build_program(), warning = handle_trace_warning),
    steinmc_untranslated = function(condition) list(cause = conditionMessage(condition)),
    steinmc_graph_too_large = function(error) list(cause = "its graph would be too large"),
    error = function(error) {
      cause <- sprintf("translation failed at %s() with \"%s\"", run$last_call, conditionMessage(error))
      # Skipping iterations may itself cause an error.
      if (run$skipped_work == 0) list(cause = cause, failed = TRUE)
    }
  )
  c(result, list(work = get_total_work(run), reads = do.call(c, unname(as.list(run$reads, all.names = TRUE)))))
}

# `cause` ends the sentence "It runs in R, as ...".
abort_trace <- function(cause, ...) stop(errorCondition(sprintf(cause, ...), class = "steinmc_untranslated"))

abort_untraceable <- function(name) {
  abort_trace("it calls %s()", if (make.names(name) == name) name else sprintf("`%s`", name))
}

# Warnings are muffled here, as verify_translation() signals them when it calls the function.
handle_trace_warning <- function(condition) {
  if (conditionMessage(condition) == gettext("imaginary parts discarded in coercion", domain = "R")) {
    abort_trace("a size or an option in it depends on the variables")
  }
  if (conditionMessage(condition) == gettext("NAs produced by integer overflow", domain = "R")) {
    abort_trace("its integer arithmetic overflows")
  }
  tryInvokeRestart("muffleWarning")
}

new_call_frame <- function(run, env) {
  frame <- new.env(parent = emptyenv())
  frame$run <- run
  frame$env <- env
  frame
}

# The environments of traced calls are marked, as all others are the user's and must not be modified.
as_traced_env <- function(env) `attr<-`(env, "traced", TRUE)

# The loops that look up a name inline this test, for speed.
is_traced_env <- function(env) !is.null(attr(env, "traced"))

interpret_code <- function(code, frame) {
  if (is.symbol(code)) {
    return(get_variable(as.character(code), frame))
  }
  if (!is.call(code)) {
    return(if (is.complex(code)) abort_trace("it uses complex numbers") else code)
  }
  run <- frame$run
  run$work <- run$work + 1
  if (run$work > run$next_check) check_work(run)
  callee <- find_callee(code[[1]], frame)
  if (!is.null(callee$syntax)) {
    return(callee$syntax(code, frame))
  }
  arguments <- evaluate_arguments(code, frame, callee$evaluate_argument)
  if (callee$names_arguments) arguments <- name_symbol_arguments(arguments, as.list(code)[-1], run$graph)
  apply_callee(callee, arguments, frame)
}

# An empty argument, as in x[, 1], stays empty.
evaluate_arguments <- function(code, frame, evaluate_code = interpret_code) {
  arguments <- as.vector(code, "list")[-1]
  k <- 0
  while (k < length(arguments)) {
    k <- k + 1
    name <- if (is.symbol(arguments[[k]])) as.character(arguments[[k]])
    if (is.null(name) || nzchar(name) && name != "...") {
      arguments[k] <- list(evaluate_code(arguments[[k]], frame))
    } else if (name == "...") {
      dots <- eval(quote(base::list(...)), frame$env)
      arguments <- append(arguments[-k], dots, k - 1)
      k <- k - 1 + length(dots)
    }
  }
  if (!is.null(frame$exit)) abort_trace("it calls %s() inside an argument", frame$exit)
  arguments
}

# For an argument that R may never evaluate, and which therefore must not assign.
interpret_optional_code <- function(code, frame) {
  if (has_assignment(code)) abort_trace("it assigns inside ifelse()")
  run <- frame$run
  run$branch_depth <- run$branch_depth + 1
  value <- interpret_code(code, frame)
  run$branch_depth <- run$branch_depth - 1
  value
}

has_assignment <- function(code) any(c("<-", "=") %in% all.names(code))

# A call that interprets `code`, for R to force as a lazy argument.
delay_code <- function(code, frame) {
  if (!is.language(code)) {
    return(code)
  }
  if (is.symbol(code) && is_missing_argument(code, frame)) abort_trace("it passes on a missing argument")
  run <- frame$run
  path <- run$path
  undo_log <- frame$undo_log
  branch_depth <- run$branch_depth
  as.call(list(function() {
    # R may force it at another time on another branch, so that time must not matter.
    reads_branch <- !identical(frame$undo_log, undo_log) && length(all.vars(code)) > 0
    if (reads_branch || run$branch_depth > branch_depth && has_assignment(code)) {
      abort_trace("it evaluates a lazy argument in a branch that depends on the variables")
    }
    current_path <- run$path
    run$path <- path
    value <- evaluate_arguments(call("(", code), frame)[[1]]
    run$path <- current_path
    value
  }))
}

is_missing_argument <- function(symbol, frame) {
  default <- frame$defaults[as.character(symbol)]
  length(default) == 1 && is_empty_argument(default) && eval(call("missing", symbol), frame$env)
}

is_empty_argument <- function(argument_list) is.symbol(argument_list[[1]]) && !nzchar(as.character(argument_list[[1]]))

# As cbind(a, b) names the columns that are vectors.
name_symbol_arguments <- function(arguments, code, graph) {
  labels <- names(arguments) %||% character(length(arguments))
  is_unnamed <- !nzchar(labels) & vapply(arguments, function(x) is.atomic(x) && is.null(dim(x)), NA)
  if (any(vapply(code, identical, NA, quote(...)))) {
    return(stats::setNames(arguments, obscure_names(graph, labels, is_unnamed)))
  }
  is_unnamed <- is_unnamed & vapply(code, is.symbol, NA)
  stats::setNames(arguments, replace(labels, is_unnamed, as.character(code[is_unnamed])))
}

get_variable <- function(name, frame) {
  env <- frame$env
  while (!is.null(attr(env, "traced"))) {
    value <- env[[name]]
    if (!is.null(value) || exists(name, env, inherits = FALSE)) {
      # A missing argument looks like a symbol, and get() gives R's error for it.
      return(if (is.symbol(value)) get(name, env) else value)
    }
    env <- parent.env(env)
  }
  read <- read_external_binding(name, env, "any", frame$run)
  if (!read$exists) stop(sprintf("object '%s' not found", name))
  read$value
}

find_callee <- function(head, frame) {
  if (is.call(head) || is.function(head)) {
    return(new_callee(interpret_code(head, frame), if (is.call(head)) deparse(head[[length(head)]])[1] else ""))
  }
  name <- as.character(head)
  env <- frame$env
  while (!is.null(attr(env, "traced"))) {
    if (!is.null(env[[name]]) && is.function(check_determinate(env[[name]]))) {
      return(new_callee(env[[name]], name))
    }
    env <- parent.env(env)
  }
  read <- read_external_binding(name, env, "function", frame$run)
  if (read$exists) read$callee else stop(sprintf("could not find function %s()", name))
}

# Looks up `name` outside the traced calls. The read is recorded, so that a changed binding invalidates the graph.
read_external_binding <- function(name, env, mode, run) {
  for (read in run$reads[[name]]) {
    if (read$mode == mode && identical(read$env, env)) {
      return(read)
    }
  }
  read <- list(
    name = name, env = env, mode = mode, exists = exists(name, env, mode = mode), value = get0(name, env, mode)
  )
  if (mode == "function" && read$exists) read$callee <- new_callee(read$value, name)
  run$reads[[name]] <- c(run$reads[[name]], list(read))
  if (is_traced(read$value)) abort_trace("it uses complex numbers")
  read
}

has_current_reads <- function(reads) {
  for (read in reads) {
    if (!identical(get0(read$name, read$env, read$mode), read$value, num.eq = FALSE)) {
      return(FALSE)
    }
  }
  TRUE
}

# R matches `arguments` in a function that has the formals of `f` and returns its environment. Defaults stay lazy.
call_closure <- function(f, arguments, run) {
  frame <- new_call_frame(run, NULL)
  run$call_depth <- run$call_depth + 1
  on.exit(run$call_depth <- run$call_depth - 1)
  check_call_depth(run)
  parameters <- frame$defaults <- as.list(formals(f))
  for (k in seq_along(parameters)) {
    if (!is_empty_argument(parameters[k])) parameters[k] <- list(delay_code(parameters[[k]], frame))
  }
  capture_frame <- as.function(c(parameters, as.call(list(environment))), environment(f))
  frame$env <- as_traced_env(do.call(capture_frame, arguments))
  run_body(body(f), frame)
}

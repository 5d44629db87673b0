# Handlers of R's syntax: each takes an unevaluated call and its frame.
#
# If a condition depends on the variables, both branches are traced and their assignments are merged. A return() in one
# is recorded in the frame's `returns`, with its `path` condition, and tracing continues. `exit` is set while a return,
# break or next unwinds.

run_body <- function(code, frame) {
  branch_depth <- frame$run$branch_depth
  path <- frame$run$path
  value <- interpret_code(code, frame)
  for (exit in rev(frame$returns)) value <- merge_branches(frame$run$graph, exit$path, exit$value, value)
  frame$run$branch_depth <- branch_depth
  frame$run$path <- path
  value
}

trace_block <- function(code, frame) {
  value <- NULL
  for (k in seq_along(code)[-1]) {
    value <- interpret_code(code[[k]], frame)
    if (!is.null(frame$exit)) break
  }
  value
}

trace_exit <- function(code, frame) {
  value <- if (length(code) > 1) interpret_code(code[[2]], frame)
  frame$exit <- as.character(code[[1]])
  value
}

trace_operand <- function(code, frame) check_determinate(evaluate_arguments(call("(", code), frame)[[1]])

trace_condition <- function(code, frame) {
  test <- trace_operand(code, frame)
  if (!is_traced(test)) {
    return(test)
  }
  if (length(test) != 1 || is.list(test)) stop("the condition is not a single value")
  unwrap_constants(as.vector(test))
}

trace_if <- function(code, frame) {
  test <- trace_condition(code[[2]], frame)
  else_code <- if (length(code) > 3) code[[4]]
  if (is_traced(test)) {
    return(trace_branches(test, code[[3]], else_code, frame))
  }
  interpret_code(if (test) code[[3]] else else_code, frame)
}

trace_branches <- function(test, if_true, if_false, frame) {
  graph <- frame$run$graph
  # R stops at a condition that is NA, even if neither branch has an effect.
  mark_missing(graph, test)
  yes <- run_branch(if_true, test, frame)
  no <- run_branch(if_false, emit_op(graph, "!", test), frame)
  if (yes$returns != no$returns) {
    frame$returns <- c(frame$returns, list(if (yes$returns) yes else no))
    frame$run$branch_depth <- frame$run$branch_depth + 1
    live <- if (yes$returns) no else yes
    frame$run$path <- live$path
    for (name in names(live$assigned)) set_variable(name, live$assigned[[name]], frame)
    return(live$value)
  }
  if (yes$returns) frame$exit <- "return"
  for (name in union(names(yes$assigned), names(no$assigned))) {
    before <- mget(name, frame$env, ifnotfound = list(indeterminate_value))
    value <- merge_branches(graph, test, c(yes$assigned, before)[[name]], c(no$assigned, before)[[name]])
    set_variable(name, value, frame)
  }
  merge_branches(graph, test, yes$value, no$value)
}

# Traces one branch, and restores the variables that it `assigned`. `undo_log` has their old values, in lists.
run_branch <- function(code, test, frame) {
  run <- frame$run
  saved_state <- list(undo_log = frame$undo_log, exit = NULL)
  outer_path <- run$path
  path <- run$path <- emit_op(run$graph, "&", outer_path, test)
  undo_log <- frame$undo_log <- new.env(parent = emptyenv())
  run$branch_depth <- run$branch_depth + 1
  value <- interpret_code(code, frame)
  run$branch_depth <- run$branch_depth - 1
  run$path <- outer_path
  if (isTRUE(frame$exit != "return")) abort_trace("a `%s` in it depends on the variables", frame$exit)
  assigned <- mget(names(undo_log), frame$env)
  branch <- list(value = value, path = path, returns = !is.null(frame$exit), assigned = assigned)
  rm(list = names(undo_log), envir = frame$env)
  for (name in names(undo_log)) list2env(undo_log[[name]], frame$env)
  list2env(saved_state, frame)
  branch
}

set_variable <- function(name, value, frame) {
  if (!is.null(frame$undo_log) && is.null(frame$undo_log[[name]])) {
    frame$undo_log[[name]] <- if (exists(name, frame$env, inherits = FALSE)) mget(name, frame$env) else list()
  }
  frame$env[[name]] <- value
}

merge_branches <- function(graph, test, yes, no) {
  if (identical(yes, no, num.eq = FALSE)) {
    return(yes)
  }
  if (!is_same_type(yes, no) || length(yes) != length(no) || !is_same_structure(yes, no)) {
    return(indeterminate_value)
  }
  if (!is.list(no)) {
    return(merge_vectors(graph, test, yes, no))
  }
  merged <- Map(merge_branches, list(graph), test, unclass(yes), unclass(no))
  if (any(vapply(merged, is_indeterminate, NA))) indeterminate_value else `attributes<-`(merged, attributes(no))
}

merge_vectors <- function(graph, test, yes, no) {
  labels <- attributes(no)
  if (!identical(names(yes), names(no))) labels$names <- obscure_names(graph, names(yes) %||% names(no))
  yes <- as.vector(yes)
  merged <- as.vector(no)
  prototype <- select_prototype(replace_nodes(list(merged, yes)))
  # The reciprocals distinguish 0 from -0.
  differs <- which(!(yes == merged & 1 / Re(yes) == 1 / Re(merged)) %in% TRUE)
  merged[differs] <- emit_op(graph, "ifelse", test, yes[differs], merged[differs])
  `attributes<-`(insert_nodes(prototype, merged), labels)
}

# The branch that gives a merged value its type. It can overflow if either is an integer, and a bare NA has any type.
select_prototype <- function(branches) Find(is.integer, branches) %||% Find(is.double, branches) %||% branches[[1]]

# Are both lists, logical or numeric? A bare NA counts as either of the last two.
is_same_type <- function(x, y) {
  get_types <- function(x) {
    x <- if (is.list(x)) list() else replace_nodes(x)
    c(is.list(x), is.logical(x), is.numeric(x) || is.logical(x) && all(is.na(x)))
  }
  any(get_types(x) & get_types(y))
}

# Do the attributes agree, apart from the names of a vector?
is_same_structure <- function(x, y) {
  get_structure <- function(x) {
    labels <- as.list(attributes(x))
    lapply(sort(setdiff(names(labels), if (!is.list(x)) "names")), function(name) labels[name])
  }
  is.null(attributes(x)) && is.null(attributes(y)) || identical(get_structure(x), get_structure(y))
}

# `start_iteration()` prepares the next iteration, and returns FALSE after the last.
run_loop <- function(start_iteration, body, frame) {
  while (start_iteration()) {
    value <- interpret_code(body, frame)
    exit <- frame$exit %||% "next"
    if (exit == "return") {
      return(value)
    }
    frame$exit <- NULL
    if (exit == "break") break
  }
}

trace_for <- function(code, frame) {
  values <- trace_operand(code[[3]], frame)
  if (is.factor(values)) values <- as.character(values)
  values <- if (has_mask(values)) apply_structural(as.list, list(unclass(values))) else unclass(values)
  start_work <- get_total_work(frame$run)
  done <- 0
  run_loop(function() {
    if (done == length(values) || skip_iterations(frame$run, start_work, done, length(values) - done)) {
      return(FALSE)
    }
    done <<- done + 1
    frame$run$work <- frame$run$work + 1
    set_variable(as.character(code[[2]]), unwrap_constants(values[[done]]), frame)
    TRUE
  }, code[[4]], frame)
}

trace_while <- function(code, frame) {
  start_work <- frame$run$work
  run_loop(function() {
    check_probe_work(frame$run, start_work)
    test <- trace_condition(call("(", if (length(code) > 2) code[[2]] else TRUE), frame)
    if (is_traced(test)) abort_trace("the length of a `while` loop in it depends on the variables") else test
  }, code[[length(code)]], frame)
}

trace_short_circuit <- function(code, frame) {
  graph <- frame$run$graph
  name <- substr(as.character(code[[1]]), 1, 1)
  first <- trace_condition(code[[2]], frame)
  if (!is_traced(first) && isTRUE(as.logical(first) == (name == "|"))) {
    return(name == "|")
  }
  second <- if (is_traced(first)) {
    branch <- run_branch(code[[3]], if (name == "&") first else emit_op(graph, "!", first), frame)
    if (branch$returns || length(branch$assigned) > 0) abort_trace("it assigns or returns inside `%s%s`", name, name)
    check_determinate(branch$value)
  } else {
    trace_operand(code[[3]], frame)
  }
  if (length(first) != 1 || length(second) != 1) stop("an operand does not have length 1")
  as.vector(emit_op(graph, name, first, second))
}

trace_switch <- function(code, frame) {
  choice <- trace_condition(code[[2]], frame)
  if (is_traced(choice)) abort_untraceable("switch")
  options <- as.list(code)[-(1:2)]
  for (k in seq_along(options)) if (!is_empty_argument(options[k])) options[[k]] <- call("quote", options[[k]])
  interpret_code(do.call(switch, c(list(choice), options)), frame)
}

trace_assignment <- function(code, frame) {
  value <- interpret_code(code[[3]], frame)
  if (is.null(frame$exit)) assign_lvalue(code[[2]], value, frame, identical(code[[1]], quote(`<<-`)))
  value
}

# `x[i]$a <- value` assigns to `x[i]` the result of `$<-`, and so on inward.
assign_lvalue <- function(lvalue, value, frame, is_super) {
  if (!is.call(lvalue)) {
    name <- as.character(lvalue)
    return(if (is_super) assign(name, value, find_enclosing_env(name, frame)) else set_variable(name, value, frame))
  }
  if (identical(lvalue[[1]], quote(`$`))) lvalue <- call("[[", lvalue[[2]], as.character(lvalue[[3]]))
  if (is_super && exists(all.vars(lvalue)[1], frame$env, inherits = FALSE)) abort_untraceable("<<-")
  arguments <- evaluate_arguments(lvalue, frame)
  if (is.environment(arguments[[1]])) abort_trace("it assigns into the environment `%s`", deparse(lvalue[[2]])[1])
  callee <- find_callee(paste0(deparse(lvalue[[1]], backtick = FALSE), "<-"), frame)
  assign_lvalue(lvalue[[2]], apply_callee(callee, c(arguments, list(value = value)), frame), frame, is_super)
}

# `<<-` has no side effect if its target is in a traced environment and it is outside any traced branch.
find_enclosing_env <- function(name, frame) {
  env <- parent.env(frame$env)
  while (is_traced_env(env) && !exists(name, env, inherits = FALSE)) env <- parent.env(env)
  if (!is_traced_env(env) || frame$run$branch_depth > 0) abort_trace("it assigns to `%s` with `<<-`", name)
  env
}

trace_with <- function(code, frame) {
  code <- match.call(function(data, expr) NULL, code)
  data <- interpret_code(code$data %||% list(), frame)
  if (!is.list(data)) abort_untraceable("with")
  check_names_determinate(data, frame$run)
  data <- as.list(data)[nzchar(names(data)) & !duplicated(names(data))]
  run_body(code$expr, new_call_frame(frame$run, as_traced_env(list2env(data, parent = frame$env))))
}

trace_member <- function(code, frame) {
  object <- check_determinate(interpret_code(code[[2]], frame))
  if (is.environment(object)) {
    return(get_env_member(object, as.character(code[[3]]), frame))
  }
  check_names_determinate(object, frame$run)
  if (is.object(object) && is_traced(object)) check_methods(as.character(code[[1]]), class(object), frame)
  unwrap_constants(eval(as.call(list(code[[1]], object, code[[3]])), frame$env))
}

get_env_member <- function(env, name, frame) {
  read_external_binding(name, env, "any", frame$run)
  env[[name]]
}

# For calls that quote their arguments, such as a formula. R evaluates them, if they use only data and pure functions.
trace_quoting_call <- function(code, frame) {
  filter_bound <- function(names, mode) Filter(function(name) exists(name, frame$env, mode = mode), names)
  for (name in filter_bound(setdiff(all.names(code), all.vars(code)), "function")) {
    if (!find_callee(name, frame)$pure) abort_untraceable(name)
  }
  values <- lapply(filter_bound(all.vars(code), "any"), get_variable, frame)
  if (is_traced(values)) abort_untraceable(deparse(code[[1]]))
  value <- eval(code, frame$env)
  if (!identical(get_r_stream(), frame$run$stream)) abort_trace("it draws random numbers")
  value
}

trace_match_arg <- function(code, frame) {
  code <- match.call(match.arg, code)
  code$choices <- code$choices %||% frame$defaults[[as.character(code$arg)]]
  do.call(match.arg, evaluate_arguments(code, frame))
}

evaluate_syntax <- function(code, frame) eval(code, frame$env)

syntax_handlers <- list(
  `{` = trace_block, `(` = trace_block, `if` = trace_if, `for` = trace_for, `while` = trace_while,
  `repeat` = trace_while, `return` = trace_exit, `break` = trace_exit, `next` = trace_exit, `&&` = trace_short_circuit,
  `||` = trace_short_circuit, switch = trace_switch, `<-` = trace_assignment, `=` = trace_assignment,
  `<<-` = trace_assignment, with = trace_with, `$` = trace_member, `@` = trace_member, `~` = trace_quoting_call,
  subset = trace_quoting_call, transform = trace_quoting_call, `function` = evaluate_syntax, `::` = evaluate_syntax,
  `:::` = evaluate_syntax, missing = evaluate_syntax, match.arg = trace_match_arg,
  local = function(code, frame) trace_with(call("with", expr = match.call(function(expr) NULL, code)$expr), frame)
)

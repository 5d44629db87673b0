# Dispatch of calls. A function is identified by its value, not its name, so a redefined one is traced like any other
# user function.

split_words <- function(text) strsplit(trimws(text), "\\s+")[[1]]

# These only rearrange values, so R's own implementations work on traced vectors: in any argument for the first list,
# and in the first argument for the second.
combining_functions <- split_words("c list cbind rbind append diag<- data.frame modifyList relist")
structural_functions <- c(combining_functions, split_words("
  rep rep.int rep_len rev matrix array t aperm drop diag length length<- lengths names names<- dim dim<- dimnames
  dimnames<- rownames rownames<- colnames colnames<- nrow ncol NROW NCOL row col seq_along unlist unname as.list
  as.matrix as.array split unsplit lower.tri upper.tri is.null is.list is.matrix is.array is.data.frame is.function
  is.character attr attr<- attributes structure identity force invisible suppressWarnings suppressMessages as.data.frame
  setNames toeplitz embed head tail unclass
"))

# These return the names of their first argument, or match them.
name_functions <- split_words("names dimnames rownames colnames attr attributes modifyList")

# These have no side effects and read only their arguments, so R runs them on data.
pure_functions <- c(structural_functions, split_words("
  : seq seq.int seq_len sequence numeric double integer logical character vector as.character as.factor factor ordered
  levels nlevels droplevels interaction gl is.factor is.double is.integer inherits class which which.max
  which.min order rank unique duplicated match table tabulate prop.table proportions cut findInterval paste paste0
  sprintf nchar substr substring strsplit grep grepl sub gsub startsWith endsWith tolower toupper make.names union
  intersect setdiff identical all.equal anyNA anyDuplicated is.unsorted is.nan isSymmetric stopifnot scale svd qr
  qr.solve qr.Q qr.R qr.coef eigen norm rle signif choose besselJ besselY expand.grid merge data.matrix max.col
  arrayInd Filter Position Find rowsum as.Date difftime I combn sinpi cospi tanpi
"))

# Their functions are pure too, except those that draw random numbers, which is detected, or that write output.
statistical_packages <- c("stats", "splines", "MASS", "Matrix")

# Higher-order functions, with the name of the function argument. They too only rearrange values.
mapping_functions <- list(
  lapply = "FUN", sapply = "FUN", mapply = "FUN", apply = "FUN", tapply = "FUN", outer = "FUN", sweep = "FUN",
  kronecker = "FUN", ave = "FUN", Map = "f", Reduce = "f", do.call = "what", vapply = "FUN"
)

# Arguments of rules and higher-order functions that decide the structure of the result, so must not be traced.
option_arguments <- split_words("
  na.rm trim log log.p lower.tail expon.scaled digits mode lag differences strictly decreasing group k upper.tri
  transpose logarithm inverted size tol checkSymmetry INDEX MARGIN simplify SIMPLIFY USE.NAMES accumulate right
")

# Classes that do not change how numbers are indexed or computed. Matrices of the Matrix package are converted.
plain_classes <- split_words("
  data.frame factor ordered ts mts matrix array table xtabs AsIs logLik dist poly bs ns basis det
")

# A rule applies only to a function from one of these packages.
known_packages <- c("base", "stats", "utils", "mvtnorm", "matrixStats", "Matrix")

get_function_package <- function(f) {
  if (is.primitive(f)) "base" else if (isNamespace(environment(f))) environmentName(environment(f)) else ""
}

# The name of `f` in `package`, whatever the user's alias. NULL if it has none there.
find_canonical_name <- function(f, name, package) {
  env <- asNamespace(package)
  is_match <- function(name) nzchar(name) && identical(get0(name, env, inherits = FALSE), f)
  if (is_match(name)) name else Find(is_match, c(names(traced_rules), distribution_functions, getNamespaceExports(env)))
}

# The descriptions of packages' functions, by the name that they were called with.
described_callees <- new.env(parent = emptyenv())

#' Describes how to trace calls of `f`
#' @return A list of the function `f`, its `name` and `package`, whether it is `pure`, and how to `evaluate_argument`.
#'   It may have a handler of its `syntax`, a `rule` for traced arguments, or the name of its `function_argument`.
#' @noRd
new_callee <- function(f, name) {
  if (!is.function(f)) stop("attempt to apply non-function")
  # An S4 generic that was made from a function of base R keeps it as its default.
  if (isS4(f) && is.function(attr(f, "default"))) f <- asS4(attr(f, "default"), FALSE, FALSE)
  key <- paste0(name, "()")
  if (identical(described_callees[[key]]$f, f)) {
    return(described_callees[[key]])
  }
  package <- get_function_package(f)
  if (!nzchar(package)) {
    return(list(
      f = f, name = name, package = "", pure = FALSE, names_arguments = FALSE, evaluate_argument = delay_code
    ))
  }
  described_callees[[key]] <- describe_package_function(f, find_canonical_name(f, name, package) %||% name, package)
}

describe_package_function <- function(f, name, package) {
  # Another package's function may have the same name as one that has a rule.
  key <- if (package %in% known_packages && nzchar(name)) name else "()"
  callee <- list(
    f = f, name = name, package = package, syntax = syntax_handlers[[key]],
    rule = traced_rules[[key]] %||% find_elementwise_rule(f, key), function_argument = mapping_functions[[key]],
    evaluate_argument = if (key == "ifelse") interpret_optional_code else interpret_code,
    is_structural = key %in% structural_functions, is_selection = key %in% names(selection_rules),
    is_factorisation = key %in% names(factorisation_rules), is_generic = "UseMethod" %in% all.names(body(f)),
    names_arguments = key %in% c("cbind", "rbind", "data.frame")
  )
  callee$has_options <- any(names(formals(callee$rule %||% identity)) %in% option_arguments)
  callee$pure <- if (package %in% statistical_packages) !grepl("plot|print|write|show", name) else
    !is.null(callee$syntax %||% callee$rule %||% callee$function_argument) || key %in% pure_functions
  callee
}

apply_callee <- function(callee, arguments, frame) {
  run <- frame$run
  run$last_call <- callee$name
  if (!callee$pure) {
    return(inline_call(callee, arguments, frame))
  }
  if (run$has_indeterminate_names) check_names_unread(callee, arguments, run)
  if (!is_traced(arguments)) {
    apply_function <- if (is.null(callee$function_argument)) call_on_constants else apply_mapping
    return(apply_function(callee, arguments, frame))
  }
  if (callee$is_generic) check_methods(callee$name, c(.class2(replace_nodes(arguments[[1]])), "default"), frame)
  if (has_object(arguments)) arguments <- check_classes(callee, arguments, frame)
  value <- if (!is.null(callee$function_argument)) {
    apply_mapping(callee, arguments, frame)
  } else if (callee$is_structural) {
    check_first_traced(callee, arguments)
    apply_structural(callee$f, arguments)
  } else if (is.null(callee$rule)) {
    inline_call(callee, arguments, frame)
  } else {
    apply_rule(callee, arguments, run$graph)
  }
  run$work <- run$work +
    length(value) / if (callee$is_structural || callee$is_selection) copied_per_call else emitted_per_call
  value
}

check_names_unread <- function(callee, arguments, run) {
  reads_names <- callee$name %in% name_functions
  for (k in seq_along(arguments)) reads_names <- reads_names || is.character(arguments[[k]])
  if (reads_names && callee$name != "list") check_names_determinate(arguments[[1]], run)
}

# Aborts unless R would treat each of `arguments` as plain numbers. Returns them, with any of class Matrix converted.
check_classes <- function(callee, arguments, frame) {
  for (k in seq_along(arguments)) {
    if (!is.object(arguments[[k]])) next
    classes <- class(check_determinate(arguments[[k]]))
    if (callee$name == "list") next
    if (inherits(arguments[[k]], "Matrix")) {
      arguments[[k]] <- as.matrix(arguments[[k]])
    } else if (!all(classes %in% plain_classes)) {
      abort_trace("it computes with an object of class %s", classes[1])
    }
    check_methods(c(callee$name, "Ops", "Math", "Summary"), classes, frame)
  }
  arguments
}

# Aborts if the user has defined a method for any of `generics` and `classes`.
check_methods <- function(generics, classes, frame) {
  for (name in outer(generics, classes, paste, sep = ".")) {
    if (exists(name, frame$env, mode = "function") && !nzchar(find_callee(name, frame)$package)) abort_untraceable(name)
  }
}

abort_traced_option <- function(name) abort_trace("an option or a grouping in %s() depends on the variables", name)

check_first_traced <- function(callee, arguments) {
  if (length(arguments) > 1 && !callee$name %in% combining_functions) {
    if (!is.primitive(callee$f)) arguments <- match_call_arguments(callee$f, arguments)
    if (is_traced(arguments[-1])) abort_traced_option(callee$name)
  }
}

# Calls `f`, which only rearranges the entries of `arguments`.
apply_structural <- function(f, arguments) {
  value <- do.call(f, arguments)
  if (is.character(value) && any(grepl("[0-9]i$", value))) abort_trace("it converts a variable to text")
  # Only R's own result shows whether logical values were coerced.
  if (has_mask(arguments)) insert_nodes(do.call(f, replace_nodes(arguments)), value) else unwrap_constants(value)
}

# R's own function, on placeholders for the nodes, checks the arguments and gives the type, the attributes and the
# constant entries of the result. So a rule only supplies the nodes, and an argument that it lacks is declined.
apply_rule <- function(callee, arguments, graph) {
  if (callee$is_selection) {
    return(do.call(callee$rule, c(list(graph = graph), arguments)))
  }
  operands <- arguments
  if (callee$has_options) {
    operands <- match_call_arguments(callee$rule, c(list(graph = 0), arguments))[-1]
    if (is_traced(operands[names(operands) %in% option_arguments])) abort_traced_option(callee$name)
  }
  if (has_object(operands)) operands <- as_numeric_operands(operands)
  value <- do.call(callee$rule, c(list(graph = graph), operands))
  if (callee$is_factorisation) {
    return(insert_factorisation(callee$f, arguments, value))
  }
  prototype <- do.call(callee$f, replace_nodes(arguments))
  insert_nodes(prototype, if (is.integer(prototype)) emit_op(graph, "avoid_overflow", value) else value)
}

as_numeric_operands <- function(values) {
  time_ranges <- NULL
  for (k in seq_along(values)) {
    x <- values[[k]]
    if (!is.object(x) || is.factor(x)) next
    time_ranges <- unique(rbind(time_ranges, attr(x, "tsp")))
    values[[k]] <- if (is.data.frame(x)) as.matrix(x) else `attr<-`(unclass(x), "tsp", NULL)
  }
  if (NROW(time_ranges) > 1) abort_trace("it combines time series that R would align")
  values
}

# Traces the body of a function that has no rule. A failure within a package's function is attributed to it.
inline_call <- function(callee, arguments, frame) {
  if (is.primitive(callee$f) || isdebugged(callee$f)) abort_untraceable(callee$name)
  if (!nzchar(callee$package)) {
    return(call_closure(callee$f, arguments, frame$run))
  }
  tryCatch(call_closure(callee$f, arguments, frame$run), error = function(error) abort_untraceable(callee$name))
}

call_on_constants <- function(callee, arguments, frame) {
  for (k in seq_along(arguments)) {
    if (is.environment(arguments[[k]])) {
      if (callee$name != "[[") abort_trace("it passes an environment to %s()", callee$name)
      return(get_env_member(arguments[[1]], arguments[[2]], frame))
    }
    if (is.function(arguments[[k]]) && !callee$is_structural) {
      arguments[[k]] <- as_traced_function(arguments[[k]], frame, data_only_caller = callee$name)
    }
  }
  value <- do.call(callee$f, arguments, envir = frame$env)
  if (callee$package != "base" && !identical(get_r_stream(), frame$run$stream)) {
    abort_trace("it draws random numbers with %s()", callee$name)
  }
  if (is_traced(value)) abort_trace("it uses complex numbers")
  value
}

# Wraps `f`, a function or its name, so that R can call it while tracing.
as_traced_function <- function(f, frame, data_only_caller = NULL) {
  callee <- if (is.character(f)) find_callee(f, frame) else new_callee(f, "")
  if (!is.null(callee$syntax)) abort_untraceable(callee$name)
  function(...) {
    value <- apply_callee(callee, lapply(list(...), unwrap_constants), frame)
    if (!is.null(data_only_caller) && is_traced(value)) abort_untraceable(data_only_caller)
    check_determinate(value)
  }
}

# Names `arguments` by the formals of `f`.
match_call_arguments <- function(f, arguments) as.vector(match.call(f, as.call(c(quote(f), arguments))), "list")[-1]

apply_mapping <- function(callee, arguments, frame) {
  arguments <- match_call_arguments(callee$f, arguments)
  options <- if (callee$name == "ave") arguments[-1] else arguments[names(arguments) %in% option_arguments]
  if (is_traced(options)) abort_traced_option(callee$name)
  # A constant would lose its type on the way to the function.
  for (x in Filter(is.complex, arguments)) if (has_mask(x) && !all(is_node(x))) abort_untraceable(callee$name)
  mapped <- arguments[[callee$function_argument]] %||% eval(formals(callee$f)[[callee$function_argument]], baseenv())
  if (!is.null(mapped)) {
    call_count <- max(vapply(arguments, NROW, 0))
    arguments[[callee$function_argument]] <- monitor_calls(as_traced_function(mapped, frame), call_count, callee, frame)
  }
  if (callee$name != "vapply") {
    return(unwrap_constants(do.call(callee$f, arguments)))
  }
  template <- arguments$FUN.VALUE
  results <- do.call(sapply, c(arguments[names(arguments) != "FUN.VALUE"], simplify = FALSE))
  insert_nodes(vapply(replace_nodes(results), identity, template), unlist(results))
}

# Wraps `f`, which `callee` will call about `call_count` times. A probe repeats the last result of a long sequence.
monitor_calls <- function(f, call_count, callee, frame) {
  start_work <- get_total_work(frame$run)
  done <- 0
  value <- NULL
  has_seen <- c(mask = FALSE, other = FALSE, text = FALSE, node = FALSE)
  function(...) {
    done <<- done + 1
    if (skip_iterations(frame$run, start_work, done - 1, max(1, call_count - done), 1)) {
      return(value)
    }
    value <<- f(...)
    frame$run$work <- frame$run$work + 1
    # R would coerce these to one type as it simplifies them.
    type <- typeof(replace_nodes(value))
    has_seen <<- has_seen | c(is.complex(value) && type == "logical", type %in% c("integer", "double"),
                              type == "character", is.complex(value))
    if (all(has_seen[1:2]) || all(has_seen[3:4])) abort_trace("the results in %s() differ in type", callee$name)
    value
  }
}

# Evaluates a Stan program on traced values. CmdStan cannot constrain a point, and takes milliseconds to start, so a
# graph stands in for it. No part of a translation is used unless it reproduces Stan's own values at the probe.

# Relative to the largest value. Stan and the graph differ only in the order of their operations.
stan_translation_tolerance <- 1e-8

# For each column, do the matrices agree?
agrees_by_column <- function(actual, expected) {
  error <- apply(abs(actual - expected), 2, max)
  is.finite(error) & error <= stan_translation_tolerance * apply(abs(expected), 2, max, 1)
}

#' @param code String: the program.
#' @param data Named list. It is a promise, and may fail.
#' @return `NULL` if the parameters cannot be translated. Else a list of the parsed `blocks`, the `data`, the `probe`,
#'   the flag `uses_stick_breaking`, and `constrain`: see new_stan_evaluator().
#' @noRd
translate_stan_program <- function(code, data, probe) {
  as_stan_value <- function(x) if (length(dim(x)) > 1) array(as.double(x), dim(x)) else as.double(x)
  data <- tryCatch(lapply(data, as_stan_value), error = function(error) NULL)
  if (is.null(code) || is.null(data)) {
    return(NULL)
  }
  program <- list(blocks = parse_stan_program(code), data = data, probe = probe)
  parameters <- list_probe_parameters(probe)
  # Stan 2.37 changed its transform of a simplex.
  for (uses_stick_breaking in c(FALSE, if (grepl("simplex", code, fixed = TRUE)) TRUE)) {
    program$uses_stick_breaking <- uses_stick_breaking
    constrain <- new_stan_evaluator(program, is_constrained = FALSE)
    actual <- tryCatch(constrain(probe$u, parameters), error = function(error) NaN)
    if (all(agrees_by_column(actual, probe$x[, parameters, drop = FALSE]))) {
      return(c(program, list(constrain = constrain)))
    }
  }
  NULL
}

#' @param is_constrained Flag: are the points the constrained parameters, and not the unconstrained coordinates?
#' @return A function of a matrix of points and the names of elements that Stan saves. It returns a matrix of those,
#'   with NaN for any that could not be translated.
#' @noRd
new_stan_evaluator <- function(program, is_constrained) {
  force(program)
  trace <- NULL
  function(points, names) {
    # A graph does not survive serialisation, which leaves a null pointer.
    if (identical(trace$graph, unserialize(serialize(trace$graph, NULL)))) {
      trace <<- trace_stan_outputs(program, is_constrained)
    }
    `colnames<-`(evaluate_traced(trace, trace$outputs[names], points), names)
  }
}

# The coordinates of a matrix `x` of the parameters. NULL unless they give `x` back, as they do if it is valid.
unconstrain_stan_points <- function(program, x) {
  program$blocks[["transformed parameters"]] <- NULL
  graph <- create_local_graph()
  trace <- trace_stan_blocks(program, graph, last_block = "none", is_constrained = TRUE)
  u <- evaluate_traced(trace, trace$coordinates, x)
  is_finite <- ncol(u) == length(program$probe$base_names) && all(is.finite(u))
  if (is_finite && all(agrees_by_column(program$constrain(u, list_probe_parameters(program$probe)), x))) u
}

# The traced `values` at each row of `points`. The graph has no random inputs, so the seeds are unused.
evaluate_traced <- function(trace, values, points) {
  .Call(ffi_simulate_nodes, trace$graph, values, trace$inputs, points, 1, numeric(nrow(points)))
}

trace_stan_outputs <- function(program, is_constrained) {
  trace <- trace_stan_blocks(program, .Call(ffi_create_graph), "generated quantities", is_constrained)
  names <- colnames(program$probe$x)
  trace$outputs <- stats::setNames(rep(NaN, length(names)), names)
  for (columns in split_by_base_name(names)) {
    value <- trace$scope[[get_base_names(names[columns[1]])]]
    if (length(value) == length(columns)) trace$outputs[columns] <- value
  }
  trace
}

# The graph's program for the log density, or NULL unless it agrees at the probe with `reference`, which calls Stan.
compile_stan_density <- function(program, reference) {
  graph <- create_local_graph()
  compiled <- tryCatch(error = function(error) NULL, {
    trace <- trace_stan_blocks(program, graph, "model", is_constrained = FALSE)
    if (trace$is_complete) compile_graph(graph, emit_sum(graph, trace$terms), trace$inputs)
  })
  if (is.null(compiled)) {
    return(NULL)
  }
  evaluate_probe <- function(target) do.call(cbind, evaluate_target(target, program$probe$u, threads = 1L))
  expected <- evaluate_probe(reference)
  is_finite <- is.finite(rowSums(expected))
  if (sum(is_finite) < 2) {
    return(NULL)
  }
  space <- new_space(program$probe$base_names)
  actual <- evaluate_probe(new_target("graph", program = compiled, dim = compiled$dim, space = space))
  # Stan drops some constants, and so must the graph, as marginal likelihoods depend on them.
  offset <- (expected[, 1] - actual[, 1])[which.min(abs(expected[, 1]))]
  actual[, 1] <- actual[, 1] + offset
  compiled$constant_term <- compiled$constant_term + offset
  agrees <- all(agrees_by_column(actual[is_finite, ], expected[is_finite, ]))
  if (agrees && !any(is.finite(actual[!is_finite, 1]))) compiled
}

#' Runs the blocks up to the transformed parameters, and then `last_block`
#' @return An environment with the `graph`, its `inputs`, the `scope` of Stan's variables, the `terms` of the log
#'   density, and the flag `is_complete`: were all its statements translated? If the inputs are constrained, it also
#'   has their unconstrained `coordinates`.
#' @noRd
trace_stan_blocks <- function(program, graph, last_block, is_constrained) {
  probe <- program$probe
  base_names <- if (is_constrained) get_stan_base_names(list_probe_parameters(probe)) else probe$base_names
  trace <- list2env(list(graph = graph, inputs = emit_inputs(graph, length(base_names))))
  terms <- list()
  library <- new_stan_library(graph, uses_stick_breaking = program$uses_stick_breaking, .increment = function(term) {
    terms[[length(terms) + 1]] <<- c(term)
  })
  trace$scope <- list2env(program$data, parent = new_stan_builtins(library))
  run_block <- function(name, declare = declare_stan_variable) {
    trace$scope$.declare <- declare
    vapply(program$blocks[[name]], function(statement) {
      !inherits(tryCatch(suppressWarnings(eval(statement, trace$scope)), error = identity), "error")
    }, NA)
  }
  run_block("functions")
  declare_parameter <- function(name, type, outer, inner, ...) {
    inputs <- trace$inputs[base_names == name]
    value <- if (is_constrained) inputs else constrain_stan_parameter(library, inputs, type, outer, inner, ...)
    declare_stan_variable(name, type, outer, inner, value = value, frame = trace$scope)
    if (is_constrained && name %in% probe$base_names) {
      trace$coordinates <- c(trace$coordinates, unconstrain_stan_parameter(library, inputs, type, outer, inner, ...))
    }
  }
  checks <- list()
  declare_checked <- function(name, type, outer, inner, lower = -Inf, upper = Inf) {
    if (!identical(c(lower, upper), c(-Inf, Inf))) checks[[name]] <<- list(lower, upper)
    if (!type %in% stan_plain_types) checks[[name]] <<- NA
    declare_stan_variable(name, type, outer, inner, frame = parent.frame())
  }
  is_translated <- c(
    run_block("transformed data"), run_block("parameters", declare_parameter),
    run_block("transformed parameters", declare_checked)
  )
  # Stan rejects a point at which a transformed parameter violates its constraint. Only bounds are translated.
  for (name in names(Filter(is.list, checks))) {
    library$.increment(do.call(library$.check_bounds_lpdf, c(list(trace$scope[[name]]), checks[[name]])))
  }
  trace$is_complete <- all(is_translated, run_block(last_block), vapply(checks, is.list, NA))
  trace$terms <- unlist(terms)
  trace
}

# Types whose only constraints are bounds.
stan_plain_types <- c("int", "real", "vector", "row_vector", "matrix")

# `outer` and `inner` are the dimensions of the array and of its elements. A square matrix declares only one.
declare_stan_variable <- function(name, type, outer, inner, ..., value = NaN, frame = parent.frame()) {
  dims <- c(outer, if (grepl("matrix|cholesky", type)) rep_len(inner, 2) else inner)
  frame[[name]] <- if (length(dims) > 1) array(value, dims) else rep_len(value, prod(dims))
}

# The elements in column-major order. Stan's coordinates run through an array in row-major order.
constrain_stan_parameter <- function(library, inputs, type, outer, inner, ...) {
  arrange <- function(values) {
    c(aperm(array(values, c(length(values) / prod(outer), rev(outer))), rev(seq_len(length(outer) + 1))))
  }
  if (length(inputs) == 0) {
    return(1)
  }
  if (type %in% stan_plain_types) {
    return(library$.constrain_bounded(arrange(inputs), ...))
  }
  used <- 0
  read_inputs <- function(count) inputs[(used <<- used + count) - count + seq_len(count)]
  arrange(unlist(lapply(seq_len(prod(outer)), function(k) library[[type]](read_inputs, inner[1]))))
}

unconstrain_stan_parameter <- function(library, inputs, type, outer, inner, ...) {
  # A column for each element of the array, in row-major order.
  arrange <- function(values) {
    matrix(aperm(array(values, c(outer, length(values) / prod(outer)))), ncol = prod(outer))
  }
  if (type %in% stan_plain_types) {
    return(c(arrange(library$.unconstrain_bounded(inputs, ...))))
  }
  c(apply(arrange(inputs), 2, function(x) library[[paste0(".unconstrain_", type)]](drop(matrix(x, inner[1])))))
}

# All that a program can call. Its parent is empty, so no other function of R's is reachable.
new_stan_builtins <- function(library) {
  syntax <- c("{", "(", "=", "if", "for", "while", "break", "function", "return", "!", "&&", "||", "<", "<=", ">", ">=",
              "==", "!=")
  builtins <- list2env(c(mget(syntax, baseenv()), as.list(library, all.names = TRUE)), parent = emptyenv())
  list2env(envir = builtins, list(
    .dims = c, `*` = library$.multiply, `[[` = function(x, ...) library$transpose(x), `[` = get_stan_elements,
    `[<-` = set_stan_elements,
    `~` = function(y, distribution) {
      call <- as.list(substitute(distribution))
      library$.increment(eval(as.call(c(as.name(paste0(call[[1]], "_lpdf")), list(y), call[-1])), parent.frame()))
    }
  ))
}

# Stan may omit the last indices, and drops only the dimensions that have a single one.
get_stan_elements <- function(x, ...) {
  if (is.function(x)) {
    return(x(...))
  }
  if (is.null(dim(x))) {
    return(unwrap_constants(x[...]))
  }
  indices <- pad_stan_indices(x, ...)
  x <- do.call(`[`, c(list(x), indices, drop = FALSE))
  dims <- dim(x)[lengths(indices) != 1 | vapply(indices, is.logical, NA)]
  unwrap_constants(if (length(dims) > 1) array(x, dims) else c(x))
}

set_stan_elements <- function(x, ..., value) {
  if (...length() < length(dim(x))) {
    return(do.call(`[<-`, c(list(x), pad_stan_indices(x, ...), list(value = value))))
  }
  x[...] <- value
  x
}

pad_stan_indices <- function(x, ...) c(list(...), rep(list(TRUE), length(dim(x)) - ...length()))

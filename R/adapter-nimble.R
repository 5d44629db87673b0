# NIMBLE's models, compiled or not. The target is the model's code as a BUGS target, if that agrees with the model's own
# calculate(): see adapter-nimble-bugs.R. Failing that, calculate() is differenced.

nimble_supports <- c(ddirch = "simplex", dwish = "covariance", dinvwish = "covariance", dcat = "category")

new_nimble_target <- function(x) {
  nodes <- x$getNodeNames(stochOnly = TRUE, includeData = FALSE, includePredictive = FALSE)
  if (length(nodes) == 0) abort("This NIMBLE model has no unknown ancestors of its data.", "Give the model its data.")
  target <- translate_nimble_model(x) %||% new_nimble_density_target(x, nodes)
  add_checksum(replace(target, "likelihood_record", list(function(target, names) new_nimble_record(x, nodes, names))))
}

list_nimble_elements <- function(nodes, model) model$expandNodeNames(nodes, returnScalarComponents = TRUE)

new_nimble_density_target <- function(x, nodes) {
  elements <- lapply(nodes, list_nimble_elements, x)
  expand_to_elements <- function(values) stats::setNames(rep(values, lengths(elements)), unlist(elements))
  support <- nimble_supports[x$getDistribution(nodes)]
  support[is.na(support)] <- ifelse(x$isDiscrete(nodes), "integer", "real")[is.na(support)]
  bounds <- vapply(nodes, get_nimble_bounds, c(0, 0), x)
  bounds[, support %in% c("simplex", "covariance")] <- c(-Inf, Inf)
  is_compiled <- inherits(x, "CmodelBaseClass")
  message("steinmc cannot translate this NIMBLE model, so it ", if (is_compiled) {
    "is compiling a loop over calculate(). Keep the result of as_target(model) to compile it only once."
  } else {
    "will call calculate() at each point, which is very slow. Give the compiled model instead."
  })
  target <- target_density(
    new_nimble_density(x, nodes, compile = is_compiled), variables = unlist(elements),
    support = expand_to_elements(support), lower = expand_to_elements(bounds[1, ]),
    upper = expand_to_elements(bounds[2, ]), vectorised = TRUE, compile = FALSE
  )
  replace(target, "is_session_bound", TRUE)
}

# The record, for check_recorded_likelihood(), of the data nodes that have a log probability among the columns `names`.
new_nimble_record <- function(model, nodes, names) {
  if (!any(startsWith(names, "logProb_"))) {
    return(NULL)
  }
  elements <- list_nimble_elements(model$getNodeNames(dataOnly = TRUE), model)
  elements <- elements[paste0("logProb_", elements) %in% names]
  list(
    columns = sprintf("logProb_%s", elements), factor = 1, variables = list_nimble_elements(nodes, model),
    evaluate = function(x) new_nimble_density(model, nodes, terms = model$expandNodeNames(elements))(x),
    advice = c(
      "The model's data have probably changed since it was sampled, or the draws were edited.",
      "Restore the data. To test against another model on purpose, leave out the {.code logProb_} columns."
    )
  )
}

# A bound that depends on other nodes is left undeclared: see score-discontinuities.R.
get_nimble_bounds <- function(node, model) {
  unknowns <- get_base_names(model$getNodeNames(includeData = FALSE))
  is_constant <- vapply(model$getDeclInfo(node)[[1]]$boundExprs, function(code) !any(all.vars(code) %in% unknowns), NA)
  c(
    if (is_constant[[1]]) min(model$getBound(node, "lower")) else -Inf,
    if (is_constant[[2]]) max(model$getBound(node, "upper")) else Inf
  )
}

#' A function from a matrix of values of `nodes` to their log densities. It restores all that it changes in the model.
#' @param affected The nodes to calculate.
#' @param terms `NULL`, or the only nodes whose log probabilities count.
#' @param compile Flag: loop in C++? From R, each node takes about 0.1 ms.
#' @noRd
new_nimble_density <- function(model, nodes, affected = model$getDependencies(nodes, includePredictive = FALSE),
                               terms = NULL, compile = FALSE) {
  fields <- intersect(
    model$getVarNames(includeLogProb = TRUE), outer(c("", "logProb_"), get_base_names(affected), paste0)
  )
  elements <- list_nimble_elements(nodes, model)
  variable_columns <- split_by_base_name(elements)
  cells <- lapply(variable_columns, function(columns) parse_indices(elements[columns]))
  evaluate_point <- function(point) {
    for (variable in names(variable_columns)) {
      model[[variable]] <- replace(model[[variable]], cells[[variable]], point[variable_columns[[variable]]])
    }
    total <- model$calculate(affected)
    if (is.null(terms)) total else model$getLogProb(terms)
  }
  loop <- if (compile) compile_nimble_loop(model$Rmodel, elements, affected)
  function(x) {
    state <- lapply(stats::setNames(nm = fields), function(field) model[[field]] + 0)
    on.exit(for (field in fields) model[[field]] <- state[[field]])
    if (compile) loop$run(x) else apply(x, 1, evaluate_point)
  }
}

# The code is in NIMBLE's language, so it is quoted.
compile_nimble_loop <- function(model, elements, affected) {
  run <- quote(function(x = double(2)) {
    returnType(double(1))
    totals <- numeric(dim(x)[1])
    for (row in 1:dim(x)[1]) { # nolint: seq_linter. NIMBLE has no seq_len().
      values(model, elements) <<- x[row, ]
      totals[row] <- model$calculate(affected)
    }
    return(totals)
  })
  generator <- nimble::nimbleFunction(setup = function(model, elements, affected) NULL, run = eval(run))
  suppressMessages(nimble::compileNimble(generator(model, elements, affected), project = model))
}

# cmdstanr's fits. The target is a translation of the program that agrees with its executable. Failing that, each call
# of the target starts the executable, and the target is `is_subprocess`.

read_cmdstan_table <- function(x, arg) {
  method <- tryCatch(x$metadata()$method, error = function(error) {
    abort("The draws of {.arg {arg}} cannot be read: {conditionMessage(error)}",
          "Save a cmdstanr fit with {.code fit$save_object()}, which reads them first.")
  })
  approximation <- get_stan_approximation(method)
  if (is.null(approximation) && method != "sample") {
    abort("{.arg {arg}} comes from CmdStan's method {.val {method}}, which makes no draws of the parameters.",
          "Give a fit from {.code $sample()}, {.code $variational()}, {.code $pathfinder()} or {.code $laplace()}.")
  }
  table <- read_array_table(x$draws(format = if (is.null(approximation)) "draws_array" else "draws_matrix"), arg)
  # Versions of cmdstanr differ in how they name the elements of an array of tuples.
  table$names <- convert_stan_names(restore_dotted_names(table$names))
  c(table, list(approximation = approximation))
}

read_cmdstan_divergences <- function(x) {
  diagnostics <- tryCatch(x$sampler_diagnostics(format = "draws_array"), error = function(error) NULL)
  if ("divergent__" %in% dimnames(diagnostics)[[3]]) c(unclass(diagnostics)[, , "divergent__"]) == 1
}

new_cmdstan_fit_target <- function(x) {
  table <- read_cmdstan_table(x, "x")
  metadata <- x$metadata()
  if (is.null(x$runset)) {
    abort("This cmdstanr fit was read from CSV files by {.fn as_cmdstan_fit}, so it has no program or data.",
          "Give {.code target = as_target(model, data = data)}, where {.code model} is from {.fn cmdstan_model}.")
  }
  paths <- c(x$runset$exe_file(), Filter(nzchar, as.character(x$data_file())))
  if (!all(file.exists(paths))) {
    abort(
      "This cmdstanr fit needs {.file {paths[!file.exists(paths)]}}, which {?is/are} gone, as temporary files are after
       a restart.",
      "Compile it again with {.code model <- cmdstanr::cmdstan_model(cmdstanr::write_stan_file(fit$code()))}, and give
       {.code target = as_target(model, data = data)}."
    )
  }
  # Fallback for when random initial values have zero density. Rounded draws are projected onto their constraints.
  get_inits <- function() {
    inits <- `colnames<-`(table$cells[select_spaced_rows(nrow(table$cells), probe_size), , drop = FALSE], table$names)
    inits <- inits[, colSums(!is.finite(inits)) == 0 & !endsWith(table$names, "__"), drop = FALSE]
    project_onto_constraints(inits, colnames(inits), unique(get_base_names(colnames(inits))))
  }
  program <- new_cmdstan_program(paths[1], paths[-1], metadata$seed[1], x$runset$args$tbb_dir)
  target <- new_cmdstan_target(program, read_cmdstan_code(x), get_inits)
  # Without the Jacobian, a Laplace approximation records another density.
  if (!identical(table$approximation, "Laplace") || isTRUE(metadata$jacobian == 1)) check_stan_record(target, table)
  target
}

new_cmdstan_model_target <- function(x, data, seed) {
  if (!isTRUE(file.exists(x$exe_file()))) {
    abort("The cmdstanr model has no executable.", "Make it again with {.fn cmdstanr::cmdstan_model}.")
  }
  if (!is.character(data)) {
    path <- tempfile(fileext = ".json")
    if (length(data) > 0) cmdstanr::write_stan_json(data, path)
    data <- path[length(data) > 0]
  }
  program <- new_cmdstan_program(x$exe_file(), data, seed)
  target <- new_cmdstan_target(program, read_cmdstan_code(x))
  if (is.null(seed) && isTRUE(target[["is_subprocess"]])) check_seed_unused(program, target$declared$source$probe$u)
  target
}

check_seed_unused <- function(program, u) {
  scores <- lapply(1:2, function(seed) evaluate_cmdstan_points(replace(program, "seed", seed), u)[, -1])
  if (!isTRUE(all.equal(scores[[1]], scores[[2]]))) {
    abort("This Stan program draws random numbers in {.code transformed data}, so its density depends on the seed.",
          "Give the seed of the fit, as in {.code as_target(model, data = data, seed = fit$metadata()$seed)}.")
  }
}

# NULL for a model that was made from an executable alone, or a fit of one.
read_cmdstan_code <- function(x) {
  lines <- tryCatch(suppressWarnings(x$code()), error = function(error) NULL)
  if (length(lines) > 0) paste(lines, collapse = "\n")
}

# `program` is from new_cmdstan_program(). `get_inits()` returns a few fallback points.
new_cmdstan_target <- function(program, code, get_inits = NULL) {
  probe <- tryCatch(unconstrain_cmdstan_points(program, NULL, TRUE), steinmc_error = function(error) {
    if (is.null(get_inits)) stop(error) else unconstrain_cmdstan_points(program, get_inits(), TRUE)
  })
  parameters <- list_probe_parameters(probe)
  convert_draws <- function(draws) {
    x <- `colnames<-`(draws$values, parameters)
    unconstrain_cmdstan_points(program, x, FALSE, function(row) locate_draw(draws, row))$u
  }
  # One run returns both the log density and the score, and a transition needs both, so the last result is cached.
  cache <- NULL
  evaluate_cached <- function(u) {
    if (!identical(u, cache$u)) cache <<- list(u = u, values = evaluate_cmdstan_points(program, u))
    cache$values
  }
  read_data <- function() if (length(program$data) > 0) jsonlite::read_json(program$data, simplifyVector = TRUE)
  target <- new_stan_target(
    probe, parameters, convert_draws,
    log_density = function(u) evaluate_cached(u)[, 1], score = function(u) evaluate_cached(u)[, -1, drop = FALSE],
    vectorised = TRUE, code = code, program = translate_stan_program(code, read_data(), probe)
  )
  if (target$kind == "graph") {
    return(target)
  }
  message("steinmc cannot translate this Stan program, so it will start the executable for each batch of points: ",
          "hundreds of times for a test, and for every step of metropolis().")
  add_checksum(replace(target, "is_subprocess", TRUE))
}

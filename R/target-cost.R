# Recognises a slow log density from its code, as no budget may depend on the clock.

# After translate_target(), a target that is still translatable runs in R.
is_slow_target <- function(target) is_translatable(target) && calls_solver(target$log_density)

# A solver of equations, integrals or optima evaluates a function many times, and takes it by one of these names.
solver_arguments <- c("f", "fn", "func", "objective")

is_solver <- function(f) {
  !get_function_package(f) %in% c("", "base") && any(utils::head(names(formals(f)), 3) %in% solver_arguments)
}

# Does `f` name a solver, itself or through the user's other functions?
calls_solver <- function(f) {
  functions <- list(f)
  index <- 1
  while (index <= length(functions)) {
    callees <- find_named_functions(functions[[index]])
    if (any(vapply(callees, is_solver, NA))) {
      return(TRUE)
    }
    functions <- unique(c(functions, Filter(function(callee) !nzchar(get_function_package(callee)), unname(callees))))
    index <- index + 1
  }
  FALSE
}

# A name may also belong to a package that `f` names, as in deSolve::ode().
find_named_functions <- function(f) {
  symbols <- unique(all.names(body(f)))
  exports <- lapply(intersect(symbols, loadedNamespaces()), function(package) {
    lapply(intersect(symbols, getNamespaceExports(package)), getExportedValue, ns = package)
  })
  # A lookup evaluates a lazy argument, which may fail although `f` never uses it.
  find_function <- function(name) tryCatch(get0(name, environment(f), "function"), error = function(error) NULL)
  Filter(is.function, c(lapply(symbols, find_function), unlist(exports, recursive = FALSE)))
}

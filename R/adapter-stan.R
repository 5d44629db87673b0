# rstan fits. The compiled model is reached through the fit's instance, as rstan's own functions reach it: they do not
# give the parameters' names, and their dispatch costs more than a small model's gradient.

get_stan_instance <- function(fit) {
  if (inherits(try(rstan::get_num_upars(fit), silent = TRUE), "try-error")) {
    abort(
      "This Stan fit has no compiled model in this R session, as happens when it is saved or read from CSV files.",
      "Give {.code target = as_target(rstan::sampling(model, data, chains = 0))}, or use {.fn read_stan_diagnostics}."
    )
  }
  fit@.MISC$stan_fit_instance
}

get_stan_parameters <- function(instance) convert_dotted_names(instance$constrained_param_names(FALSE, FALSE))

new_stanfit_target <- function(fit) {
  instance <- get_stan_instance(fit)
  target <- new_rstan_target(instance, fit@stanmodel@model_code)
  if (fit@mode == 0 && length(find_compound_parameters(instance)) == 0) {
    check_stan_record(target, read_stanfit_table(fit, "x"))
  }
  target
}

# Complex and tuple parameters. rstan labels their draws as if they were arrays of reals, in another order.
find_compound_parameters <- function(instance) {
  unique(sub("[.:].*", "", grep(":|\\.real$", instance$constrained_param_names(FALSE, FALSE), value = TRUE)))
}

# The program can be translated only with its `data`, which a stanfit lacks.
new_rstan_target <- function(instance, code, data = NULL) {
  parameters <- get_stan_parameters(instance)
  if (length(parameters) == 0) abort("This Stan model has no parameters.", "There is no density to test or sample.")
  log_prob <- instance$log_prob
  grad_log_prob <- instance$grad_log_prob
  constrain <- new_rstan_constrainer(instance)
  base_names <- get_stan_base_names(instance$unconstrained_param_names(FALSE, FALSE))
  u <- matrix(sin(seq_len(probe_size * length(base_names))^2) / 2, probe_size)
  probe <- list(u = u, base_names = base_names, x = constrain(u))
  # Generated quantities may fail away from the posterior, and the coordinates then keep Stan's names.
  if (anyNA(probe$x[, parameters])) constrain <- NULL
  # Stan signals a domain error where the density is zero.
  new_stan_target(
    probe, parameters, new_stan_unconstrainer(instance, parameters),
    log_density = function(u) tryCatch(log_prob(u, TRUE, FALSE), "std::domain_error" = function(e) -Inf),
    score = function(u) tryCatch(as.vector(grad_log_prob(u, TRUE)), "std::domain_error" = function(e) u * NaN),
    code = as.character(code), program = if (!is.null(data)) translate_stan_program(code, data, probe),
    constrain = constrain
  )
}

new_rstan_constrainer <- function(instance) {
  outputs <- convert_dotted_names(instance$constrained_param_names(TRUE, TRUE))
  constrain_pars <- instance$constrain_pars
  function(u, names = outputs) {
    columns <- match(names, outputs)
    values <- matrix(NaN, nrow(u), length(names), dimnames = list(NULL, names))
    row <- 0
    # A handler takes longer to establish than a point does to constrain, so the loop is resumed after each error.
    while (row < nrow(u)) {
      try(silent = TRUE, for (row in seq(row + 1, nrow(u))) {
        values[row, ] <- unlist(constrain_pars(u[row, ]), use.names = FALSE)[columns]
      })
    }
    values
  }
}

# Returns a function from draws of `parameters` to the matrix of unconstrained draws.
new_stan_unconstrainer <- function(instance, parameters) {
  shapes <- instance$param_dims()
  base_names <- get_stan_base_names(parameters)
  # Parameters of size zero have no columns, yet Stan asks for them.
  shapes <- shapes[names(shapes) %in% base_names | vapply(shapes, prod, 1) == 0]
  columns <- lapply(names(shapes), function(name) which(base_names == name))
  skeleton <- lapply(shapes, function(shape) if (length(shape) > 0) array(0, shape) else 0)
  unconstrain_pars <- instance$unconstrain_pars
  dim <- instance$num_pars_unconstrained()
  function(draws) {
    values <- draws$values
    result <- matrix(0, nrow(values), dim)
    point <- skeleton
    row <- 0
    tryCatch(
      for (row in seq_len(nrow(values))) {
        for (k in seq_along(point)) point[[k]][] <- values[row, columns[[k]]]
        result[row, ] <- unconstrain_pars(point)
      },
      error = function(e) {
        abort(
          "Stan could not unconstrain the draw at {locate_draw(draws, row)}: {conditionMessage(e)}",
          "Give draws that meet the model's constraints, in the R session that compiled it."
        )
      }
    )
    result
  }
}

# The post-warm-up draws. `derived` marks what is not in the parameters block, if the compiled model is loaded.
read_stanfit_table <- function(fit, arg) {
  if (fit@mode != 0) abort("{.arg {arg}} is a Stan fit with no draws.", "Run {.fn rstan::sampling} first.")
  table <- read_rstan_draws(fit, arg)
  instance <- tryCatch(get_stan_instance(fit), steinmc_error = function(error) NULL)
  if (!is.null(instance)) {
    compound <- find_compound_parameters(instance)
    if (length(compound) > 0) {
      abort("{.val {compound}} {?is/are} complex or a tuple, and cannot be read from an rstan fit.",
            "Sample with cmdstanr. Or sample with {.code diagnostic_file =}, and test {.fn read_stan_diagnostics}.")
    }
    table$derived <- !table$names %in% get_stan_parameters(instance)
  }
  table$approximation <- get_stan_approximation(fit@stan_args[[1]]$method)
  table
}

# ADVI leaves `lp__` at zero, and keeps the log densities apart, in their order before any importance resampling.
read_rstan_draws <- function(fit, arg) {
  table <- read_array_table(rstan::extract(fit, permuted = FALSE), arg)
  log_p <- fit@sim$diagnostics[[1]][["log_p__"]]
  if (length(log_p) == nrow(table$cells)) {
    table$cells[, table$names == "lp__"] <- log_p[fit@sim$diagnostics$ir_idx %||% seq_along(log_p)]
  }
  table
}

read_stan_divergences <- function(fit) {
  chains <- tryCatch(rstan::get_sampler_params(fit, inc_warmup = FALSE), error = function(error) NULL)
  if ("divergent__" %in% colnames(chains[[1]])) unlist(lapply(chains, function(chain) chain[, "divergent__"])) == 1
}

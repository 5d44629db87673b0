# brms fits, on either back end. brms renames Stan's parameters, and by default saves only quantities made from some of
# them. adapter-brms-solve.R recovers those parameters.

read_brms_table <- function(x, arg) {
  check_brms_draws(x, arg)
  c(read_rstan_draws(x$fit, arg), list(approximation = get_stan_approximation(x$algorithm)))
}

new_brms_target <- function(x) {
  check_brms_draws(x, "x")
  build_target <- if (identical(x$backend %||% "rstan", "rstan")) new_brms_rstan_target else new_brms_cmdstan_target
  # brms looks for some of its own terms, such as me(), on the search path.
  data <- tryCatch(unclass(brms::standata(x)), error = function(error) {
    abort("brms cannot rebuild the data of this fit: {conditionMessage(error)}",
          "Call {.code library(brms)}, and define any other function that the formula uses.")
  })
  target <- build_target(x, data, seed = as.integer(c(x$fit@stan_args[[1]]$seed, 1)[1]))
  stan <- target$declared$source
  names <- get_brms_names(x)
  solution <- plan_brms_solution(stan, names(names))
  unsolved <- setdiff(stan$variables, c(names(names), solution$unknown, names(solution$constants)))
  if (length(unsolved) > 0) abort_unsaved(unsolved, x$save_pars)
  used <- intersect(names(names), c(stan$variables, solution$equations))
  space <- build_brms_space(stan, solution, names, target$stan_code)
  if (!is.null(stan$constrain)) {
    target$derive <- function(u, requested) {
      derived <- intersect(names(names)[names %in% setdiff(requested, "lprior")], colnames(stan$probe$x))
      `colnames<-`(stan$constrain(u, derived), names[derived])
    }
  }
  target$flat_priors <- list_flat_priors(x$prior)
  target <- set_stan_source(target, list(variables = unname(names[used]), space = space, convert = function(draws) {
    stan$convert(replace(draws, "values", list(rebuild_parameters(`colnames<-`(draws$values, used), stan, solution))))
  }))
  check_stan_record(target, read_brms_table(x, "x"))
  target
}

# Parameters that stand for a quantity of the user's: standardised ones, Cholesky factors, centred intercepts and so on.
brms_internal_pattern <- "^(z(?!o?i)|L|Cor|hs_local|R2D2_phi|bQ|par_|theta[[_]|(ordered_|fixed_|first_)?Intercept)"

#' Pairs each unsaved or internal parameter with a `saved` quantity that determines it
#' @return A list of the `stages` of plan_solution(), their `unknown` and `equations`, the function `evaluate`, and the
#'   `constants`: outputs such as the diagonal of a correlation matrix, which are known without being saved.
#' @noRd
plan_brms_solution <- function(stan, saved) {
  if (is.null(stan$program)) {
    return(list())
  }
  probe <- stan$probe$x
  x <- probe[, stan$variables, drop = FALSE]
  evaluate <- new_stan_evaluator(stan$program, is_constrained = TRUE)
  y <- probe[, agrees_by_column(evaluate(x, colnames(probe)), probe), drop = FALSE]
  constants <- y[1, agrees_by_column(y[-1, , drop = FALSE], y[-nrow(y), , drop = FALSE])]
  visible <- c(grep(brms_internal_pattern, saved, value = TRUE, invert = TRUE, perl = TRUE), names(constants))
  # The log prior would give a parameter only up to its sign, and to few digits.
  equations <- setdiff(intersect(visible, colnames(y)), c(stan$variables, "lprior"))
  stages <- plan_solution(evaluate, x, y[, equations, drop = FALSE], setdiff(stan$variables, visible))
  collect_field <- function(name) as.character(unlist(lapply(stages, `[[`, name)))
  list(
    stages = stages, unknown = collect_field("unknown"), equations = collect_field("equations"), evaluate = evaluate,
    constants = constants
  )
}

# A matrix of all the parameters, from a matrix of the `saved` elements that the solution uses.
rebuild_parameters <- function(saved, stan, solution) {
  x <- stan$probe$x[rep(1, nrow(saved)), stan$variables, drop = FALSE]
  known <- intersect(colnames(saved), stan$variables)
  x[, known] <- saved[, known]
  constants <- solution$constants[setdiff(solution$equations, colnames(saved))]
  y <- cbind(saved, outer(rep(1, nrow(saved)), constants))
  for (stage in solution$stages) {
    is_unsaved <- !stage$unknown %in% known
    if (any(is_unsaved)) x[, stage$unknown[is_unsaved]] <- solve_stage(stage, solution$evaluate, x, y)[, is_unsaved]
  }
  x
}

# The advice keeps the fit's own `settings` of save_pars().
abort_unsaved <- function(unsolved, settings) {
  is_latent <- grepl("^(Yl|zme)", unsolved) & !isTRUE(settings$latent)
  needs <- c(latent = any(is_latent) || isTRUE(settings$latent), all = !all(is_latent) || isTRUE(settings$all))
  abort(
    "This brms fit did not save {.val {unique(get_base_names(unsolved))}}, and its draws do not determine {?it/them}.",
    sprintf("Fit it again with {.code update(fit, save_pars = brms::save_pars(%s))}.",
            toString(paste(names(which(needs)), "= TRUE"))),
    class = "steinmc_error_unsaved"
  )
}

check_brms_draws <- function(x, arg) {
  if (!isS4(x$fit) || length(x$fit@sim$samples) == 0) {
    abort("{.arg {arg}} is a brms model with no draws.", "Fit it with {.code chains} above 0.")
  }
  if (inherits(x, "brmsfit_multiple")) {
    abort("The chains of {.arg {arg}} were fitted to different data, so they have no one target.",
          "Fit with {.code combine = FALSE}, and test each fit.")
  }
}

# A saved fit keeps its compiled code, and needs only its data again.
new_brms_rstan_target <- function(x, data, seed) {
  fit <- suppressMessages(rstan::sampling(x$fit@stanmodel, data = data, chains = 0, seed = seed))
  new_rstan_target(get_stan_instance(fit), fit@stanmodel@model_code, data)
}

# Also for a back end that compiles nothing, such as stanli.
new_brms_cmdstan_target <- function(x, data, seed) {
  model <- attr(x$fit, "CmdStanModel")
  if (is.null(model) || !isTRUE(file.exists(model$exe_file()))) {
    if (!requireNamespace("cmdstanr", quietly = TRUE) || is.null(cmdstanr::cmdstan_version(error_on_NA = FALSE))) {
      abort("This brms fit, from the back end {.val {x$backend}}, has no compiled model, and CmdStan is not installed.",
            "Install cmdstanr and CmdStan, or fit it again with {.code update(fit, backend = \"rstan\")}.")
    }
    message("This brms fit has no executable, so steinmc is compiling its model with cmdstanr.")
    model <- cmdstanr::cmdstan_model(cmdstanr::write_stan_file(brms::stancode(x)), quiet = TRUE)
  }
  as_target(model, data = data, seed = seed)
}

# The parameters with an improper flat prior, or NULL. A row of brms's table inherits the prior of its class.
list_flat_priors <- function(priors) {
  class <- paste(priors$class, priors$dpar, priors$nlpar, priors$resp)
  is_general <- !nzchar(priors$coef)
  is_proper <- nzchar(priors$prior) | grepl("[0-9]", priors$lb) & grepl("[0-9]", priors$ub)
  is_flat <- !is_proper & !class %in% class[is_proper & is_general] & !(is_general & class %in% class[!is_general])
  if (any(is_flat)) unique(gsub(" +", "_", trimws(paste(class, priors$coef)[is_flat])))
}

# brms's name for each saved element, named by Stan's. Found by applying brms::rename_pars() to a fit whose draws are
# the elements' indices.
get_brms_names <- function(x) {
  sim <- x$fit@sim
  stan_names <- convert_dotted_names(sim$fnames_oi_old %||% sim$fnames_oi)
  if (is.null(sim$fnames_oi_old)) {
    return(stats::setNames(stan_names, stan_names))
  }
  sim[c("pars_oi", "dims_oi", "fnames_oi")] <- sim[c("pars_oi_old", "dims_oi_old", "fnames_oi_old")]
  numbered <- lapply(stats::setNames(seq_along(stan_names), sim$fnames_oi), function(k) rep(k + 0, sim$n_save[1]))
  sim[c("samples", "chains", "n_save", "warmup2", "permutation")] <- c(
    list(list(numbered), 1), lapply(sim[c("n_save", "warmup2", "permutation")], `[`, 1)
  )
  x$fit@sim <- sim
  sim <- brms::rename_pars(x)$fit@sim
  numbers <- vapply(sim$samples[[1]], `[`, 0, 1)
  known <- numbers %in% seq_along(stan_names)
  stats::setNames(sim$fnames_oi[known], stan_names[numbers[known]])
}

# The space of a Stan source, in brms's `names`, and with each internal parameter replaced by its saved quantity.
build_brms_space <- function(stan, solution, names, code) {
  space <- stan$space
  outputs <- solution$equations[match(space$labels, solution$unknown)]
  is_replaced <- outputs %in% names(names)
  space$labels[is_replaced] <- outputs[is_replaced]
  columns <- union(space$reported$columns, which(is_replaced))
  space$reported <- NULL
  space <- report_stan_outputs(space, columns, space$labels[columns], stan$constrain, list_stan_declarations(code))
  replace(space, "labels", list(unname(ifelse(space$labels %in% names(names), names[space$labels], space$labels))))
}

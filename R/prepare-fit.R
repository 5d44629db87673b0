# Completes a fit of a BUGS model that lacks nodes which cannot be summed out. New draws of them all are tested, and
# the saved draws are compared with those: see statistic-agreement.R.

#' @return A list of the draws `x` and the `target` to test. For a BUGS target it also has:
#'   * `model`, the target with every node, and `get_sampled`, a function that returns the target of the JAGS run;
#'   * the `labels` of its variables and saved nodes, with what arrange_bugs_nodes() returns for them as `levels`;
#'   * if new draws were made, the `saved` draws (see read_saved_draws()) and a `note`.
#' @noRd
prepare_fit <- function(x, target, score, weights, options) {
  check_supplied("x")
  model <- if (is.null(target)) extract_target(x, !is.null(score)) else as_checked_target(target)
  if (!is_bugs_target(model) || inherits(x, "steinmc_scored")) {
    return(list(x = x, target = model))
  }
  # The draws may be tested against another model than their own.
  get_sampled <- function() {
    own <- if (!is.null(target)) tryCatch(extract_target(x), steinmc_error = function(error) NULL)
    Find(function(target) length(target[["jags"]]$states) > 0, list(own, model))
  }
  table <- as_draws_table(x, "x")
  # NIMBLE writes b[1,2] as b[1, 2].
  table$names <- remove_index_spaces(table$names)
  labels <- union(model$variables, table$names)
  fit <- list(
    x = x, target = model, model = model, get_sampled = get_sampled, labels = labels,
    levels = arrange_bugs_nodes(model, labels)
  )
  if (length(find_missing_nodes(model, table$names)) == 0) {
    return(fit)
  }
  check_recorded_likelihood(model, x, "x")
  fit$target <- marginalise_bugs_target(model, x, "x", table$names)
  missing <- find_missing_nodes(fit$target, table$names)
  can_compare <- all(
    options$kind == "combined", options$effort > 0, is.null(score %||% weights), !".log_weight" %in% table$names
  )
  if (length(missing) > 0 && can_compare) add_new_draws(fit, table, missing, options) else fit
}

add_new_draws <- function(fit, table, missing, options) {
  target <- fit$target
  # The summed nodes become variables again if the new draws need too wide a sum.
  required <- c(target$variables, if (length(target[["reduction"]]$limits) > 0) target$reduction$summed)
  saved_nodes <- table$names[get_base_names(table$names) %in% list_bugs_arrays(target)]
  lack <- sprintf("The draws lack %s", format_grouped_names(missing))
  nodes <- union(required, saved_nodes)
  run <- if (length(saved_nodes) > 0) {
    continue_jags_run(fit$get_sampled(), nodes, table, lack, options) %||%
      sample_bugs_nodes(fit$x, target, nodes, table, lack, options)
  }
  if (is.null(run)) {
    return(fit)
  }
  new_table <- as_draws_table(run$draws, "x")
  cells <- `colnames<-`(new_table$cells, new_table$names)
  saved <- read_saved_draws(fit$x, cells[, intersect(saved_nodes, new_table$names), drop = FALSE])
  target <- marginalise_bugs_target(target, run$draws, "x", new_table$names)
  tested <- cells[, intersect(target$variables, new_table$names), drop = FALSE]
  note <- sprintf("%s, so %s were tested, and the saved draws were compared with them.", lack, run$description)
  replace(fit, c("x", "target", "saved", "note"), list(
    structure(coda::mcmc(tested), nchains = length(new_table$chain_lengths)), target, saved, note
  ))
}

# JAGS's default number of adaptive iterations, which the samplers of a copy must repeat.
max_copy_warmup <- 1000

# New draws are thinned to this many values (160 MB), but not to fewer than this many draws.
new_draw_limits <- c(max_values = 2e7, min_count = 500)

# The `warmup`, `thin` and `count` of saved draws for each new chain, which runs no longer than those of `table`.
plan_new_run <- function(table, chain_count, node_count, effort) {
  schedule <- table$schedule %||% list(warmup = max_copy_warmup, thin = 1)
  total <- sum(table$chain_lengths) * min(1, effort)
  stride <- ceiling(total / max(new_draw_limits[["max_values"]] / node_count, new_draw_limits[["min_count"]]))
  list(
    warmup = min(schedule$warmup, max_copy_warmup), thin = schedule$thin * stride,
    count = max(1, floor(total / stride / chain_count))
  )
}

# An array of which no more elements than this are needed is monitored by element, as it may be far larger.
max_element_monitors <- 20

#' Continues a copy of the JAGS model that the target `sampled` records
#' @param lack String: the start of the message.
#' @return A list of the `draws` of `nodes` and their `description`, or `NULL` if JAGS cannot run.
#' @noRd
continue_jags_run <- function(sampled, nodes, table, lack, options) {
  if (is.null(sampled) || !requireNamespace("rjags", quietly = TRUE)) {
    return(NULL)
  }
  chain_count <- length(sampled$jags$states)
  plan <- plan_new_run(table, chain_count, length(nodes), options$effort)
  arrays <- split(nodes, get_base_names(nodes))
  is_small <- lengths(arrays) <= max_element_monitors
  monitors <- c(unlist(arrays[is_small], use.names = FALSE), names(arrays)[!is_small])
  assumed <- if (is.null(sampled$jags$samplers)) sprintf(", with the %s module", sampled$jags$modules)
  description <- sprintf("new draws from a copy of the JAGS model%s", paste(assumed, collapse = ""))
  message(sprintf(
    "%s. Continuing a copy of the JAGS model for %s in %s; effort = 0 prevents this.", lack,
    format_quantity(plan$warmup + plan$count * plan$thin, "iteration"), format_quantity(chain_count, "chain")
  ))
  tryCatch({
    model <- copy_jags_model(sampled)
    if (plan$warmup > 0) stats::update(model, plan$warmup)
    rjags::adapt(model, 0, end.adaptation = TRUE)
    # rjags warns of a node that only the target has.
    draws <- suppressWarnings(rjags::jags.samples(model, monitors, plan$count * plan$thin, plan$thin))
    list(draws = draws, description = description)
  }, error = function(error) message("JAGS failed: ", trimws(conditionMessage(error))))
}

# Without JAGS's state, the nodes that the draws can test alone are tested. If there is none but predictions,
# which say nothing of the posterior, metropolis() makes the new draws.
sample_bugs_nodes <- function(x, target, nodes, table, lack, options) {
  space <- tryCatch(
    suppressMessages(restrict_bugs_target(target, table$names))$space, steinmc_error = function(error) NULL
  )
  described <- describe_bugs_nodes(target)
  if (any(space$labels[space$support != "unused"] %in% described$name[!described$is_predictive])) {
    return(NULL)
  }
  chain_count <- min(4, length(table$chain_lengths))
  plan <- plan_new_run(replace(table, "schedule", NULL), chain_count, length(nodes), options$effort)
  message(sprintf("%s, and there is no run that steinmc can continue. Sampling the target with metropolis().", lack))
  # Chains that start at the saved draws keep their labelling of a mixture.
  saved <- intersect(target$variables, table$names)
  ends <- cumsum(table$chain_lengths)[seq_len(chain_count)]
  init <- if (length(saved) > 0) `colnames<-`(read_draws(x, saved)$values[ends, , drop = FALSE], saved)
  draws <- metropolis(
    target_bugs(target$code, target$data), plan$count, init, chains = chain_count,
    monitor = unique(get_base_names(nodes)), threads = options$threads
  )
  list(draws = draws, description = "new draws from metropolis()")
}

#' The saved draws of the nodes that have new ones
#' @param reference Double matrix of the new draws, with named columns.
#' @return A list of the saved `values`, less any rows that their failed `diagnostics` exclude; their `ess`; the
#'   `reference`; and the names of the saved columns that are `excluded`.
#' @noRd
read_saved_draws <- function(x, reference) {
  reference <- reference[, is.finite(colSums(reference)), drop = FALSE]
  saved <- read_draws(x, colnames(reference))
  values <- `colnames<-`(saved$values, saved$labels)
  is_varying <- summarise_columns(values)$sd > 0
  position <- values[, is_varying & colSums(values != round(values)) > 0, drop = FALSE]
  # The screens also measure distances in the scores, so the values are given for those.
  draws <- new_scored(position, position, saved, new_space(colnames(position)))
  draws[c("index", "is_testable", "input")] <- list(seq_len(nrow(values)), ncol(position) > 0, list(is_chain = TRUE))
  for (screen in list(screen_stuck_chains, screen_shared_seeds, screen_warmup)) draws <- apply_screen(draws, screen)
  values <- values[draws$index, , drop = FALSE]
  times <- estimate_moment_times(values[, is_varying, drop = FALSE], draws$chain_lengths)$values
  ess <- nrow(values) / pool_times(c(1, times))
  slowest <- saved$labels[is_varying][which.max(times)][1]
  diagnostics <- bind_diagnostics(draws$diagnostics, new_diagnostic(
    "low_ess", ess, min_test_ess, ess >= min_test_ess,
    sprintf("The ESS of the saved draws of %s is %.0f; the test needs at least %d.", slowest, floor(ess), min_test_ess),
    "Drop any burn-in, and run the sampler for longer.", slowest, bias = slow_mixing_z / sqrt(max(1, ess))
  ))
  list(
    values = values, ess = ess, reference = reference, diagnostics = lapply(diagnostics, `[`, !diagnostics$passed),
    excluded = saved$excluded
  )
}

# Matches a BUGS target to the nodes that were monitored, and runs copies of a JAGS model.

# The test evaluates far fewer points than a sampler, so it affords this many table entries for each summed term.
max_test_sum_cost <- 3000

# The variables of `target` that have no column among `names`. Columns with no names are taken in order.
find_missing_nodes <- function(target, names) {
  if (!all(grepl(default_name_pattern, names))) setdiff(target$variables, c(names, convert_dotted_names(names)))
}

# Sums out or drops, where that is exact, the nodes that are not `kept`. The draws `x`, whose columns have `names`,
# decide how far unbounded counts are summed.
marginalise_bugs_target <- function(target, x, arg, names, kept = names) {
  if (is.null(target[["reduction"]]) && length(find_missing_nodes(target, kept)) > 0) {
    target <- reduce_bugs_target(target, c(kept, convert_dotted_names(kept)), max_test_sum_cost)
  }
  if (length(target[["reduction"]]$limits) > 0 && length(find_missing_nodes(target, names)) == 0) {
    points <- read_draws(x, target$variables, arg)$values
    target <- widen_count_limits(target, `colnames<-`(points, target$variables))
    # The limits are now final, so a second call does not check them again.
    target$reduction$limits <- NULL
    target <- add_checksum(target)
  }
  target
}

#' Scores the continuous nodes by their marginal density, whose effect sizes are not conditional on the discrete nodes
#' @param model The BUGS target with every node.
#' @return `draws` in the same coordinates, less the nodes that were summed out; or `NULL` if none was.
#' @noRd
marginalise_scored_draws <- function(draws, model, threads) {
  if (!has_discrete(draws)) {
    return(NULL)
  }
  names <- draws$space$labels
  x <- `colnames<-`(constrain_points(draws$space, draws$position, draws$fixed), names)
  target <- marginalise_bugs_target(model, x, "x", names, names[-get_discrete_columns(draws$space)])
  if (all(names %in% target$variables) || length(find_missing_nodes(target, names)) > 0) {
    return(NULL)
  }
  summed <- score_draws(x, target, threads = threads, discrete = "all")
  fields <- c("position", "score", "space", "fixed", "target")
  if (identical(summed$labels, draws$labels)) replace(draws, fields, unclass(summed)[fields])
}

# The names of the model's arrays, whether random or deterministic.
list_bugs_arrays <- function(target) unique(vapply(parse_bugs(target$code)$model, `[[`, "", "name"))

# A list of the names of the samplers of each array.
group_jags_samplers <- function(nodes, samplers) lapply(split(samplers, get_base_names(nodes)), unique)

list_jags_samplers <- function(model) {
  nodes <- rjags::list.samplers(model)
  group_jags_samplers(as.character(unlist(nodes, use.names = FALSE)), rep(as.character(names(nodes)), lengths(nodes)))
}

# A new rjags model in the last state of the run that `target` records: see new_jags_target(). JAGS's data include the
# results of the data block, which must not run again.
copy_jags_model <- function(target) {
  code <- strip_comments(target$code)
  connection <- textConnection(sub("(?s)\\bdata\\s*\\{.*\\}\\s*(?=model\\s*\\{)", "", code, perl = TRUE))
  on.exit(close(connection))
  run <- target$jags
  # rjags warns of the data that only the data block used.
  with_jags_settings(run, suppressWarnings(
    rjags::jags.model(connection, target$data, run$states, length(run$states), n.adapt = 0, quiet = TRUE)
  ))
}

# Evaluates `code` with the modules and sampler factories of `run`, so that JAGS chooses the same samplers. They are
# global to the session, and are restored.
with_jags_settings <- function(run, code) {
  get_modules <- function(names) sub("^base$", "basemod", sub("::.*", "", names))
  used <- get_modules(c(unlist(run$samplers), unlist(lapply(run$states, `[[`, ".RNG.name"))))
  for (module in setdiff(c(run$modules, used), rjags::list.modules())) {
    if (module == "runjags") runjags::load.runjagsmodule(silent = TRUE) else rjags::load.module(module, quiet = TRUE)
    do.call(on.exit, list(bquote(rjags::unload.module(.(module), quiet = TRUE)), add = TRUE))
  }
  factories <- rjags::list.factories("sampler")
  names <- as.character(factories$factory)
  is_active <- factories$status & (is.null(run$samplers) | get_modules(names) %in% used)
  is_active <- ifelse(names %in% names(run$factories), run$factories[names], is_active)
  set_factories <- function(statuses) Map(rjags::set.factory, names, "sampler", statuses)
  on.exit(set_factories(factories$status), add = TRUE, after = FALSE)
  set_factories(is_active)
  code
}

# The samplers of the run that `target` records, if any. If they are unknown, a copy has the same.
find_jags_samplers <- function(target) {
  if (!is.null(target)) {
    target$jags$samplers %||% tryCatch(list_jags_samplers(copy_jags_model(target)), error = function(error) NULL)
  }
}

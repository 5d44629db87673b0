# A bridge covers only the modes that the draws visit. The search of stein_modes() finds others, and jumps into them
# give their mass.

# A smaller fraction of the mass changes a log marginal likelihood by less than a bridge's usual standard error.
min_unvisited_mass <- 1e-3

#' Estimates the mass of the modes that scored draws miss
#' @return `NULL` if none is found. Else a list of the `log_factor` by which they raise the integral, its `se`, and a
#'   `note` for the printout.
#' @noRd
estimate_unvisited_modes <- function(draws, threads) {
  search <- if (can_search(draws)) search_modes(draws, 1, threads)
  if (all(vapply(search$modes, `[[`, NA, "is_from_draws"))) {
    return(NULL)
  }
  weights <- estimate_mode_weights(draws, search, choose_mode_batches(draws, threads), base_evaluation_budget)
  is_visited <- weights$mode %in% weights$mode[weights$draws_share > 0]
  if (sum(weights$target_share[!is_visited]) < min_unvisited_mass) {
    return(NULL)
  }
  visited_mass <- max(sum(weights$target_share[is_visited]), .Machine$double.xmin)
  influence <- rowSums(weights$influence[, is_visited, drop = FALSE]) / visited_mass
  list(
    log_factor = -log(visited_mass), se = sqrt(sum(influence^2)),
    note = describe_unvisited_modes(weights, is_visited, visited_mass)
  )
}

describe_unvisited_modes <- function(weights, is_visited, visited_mass) {
  count <- length(unique(weights$mode[!is_visited & weights$target_share >= min_unvisited_mass / max_modes]))
  labelling_count <- sum(weights$relabels %in% which.max(weights$draws_share)) + 1
  paste(c(
    sprintf(
      "The draws miss %s that a search found, with at least %s of the mass. The estimate includes that mass.",
      format_quantity(count, "mode"), format_proportion(1 - visited_mass)
    ),
    if (labelling_count > 1) {
      sprintf("It has %1$d labellings of a mixture. If K components are exchangeable, add log(K! / %1$d).",
              labelling_count)
    }
  ), collapse = " ")
}

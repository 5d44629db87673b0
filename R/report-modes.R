# The modes that a search found, as a table and as text.

# Masses with no Monte Carlo error still have the error of the Laplace approximations: this, or the mass if it is less.
min_mass_se <- 1e-4

#' @param mode_weights What estimate_mode_weights() returns.
#' @return A list by mode of `draws_share`, `target_share`, `se`, `basis`, `relabels` and `log_density`, with a row of
#'   its constrained `location` and `spread`.
#' @noRd
build_mode_table <- function(mode_weights, space, fixed) {
  mode <- mode_weights$mode
  # A bulk comes before its peak.
  peak_index <- length(mode) + 1L - match(seq_len(max(mode)), rev(mode))
  approximations <- mode_weights$approximations[peak_index]
  sum_by_mode <- function(mass) proportions(c(rowsum(mass, mode)))
  influence <- rowsum(t(mode_weights$influence), mode)
  blocks <- ncol(influence)
  centre <- stack_field(approximations, "centre")
  compute_location <- function(u) compute_reported(space, u, fixed[rep(1, nrow(u)), , drop = FALSE])
  location <- compute_location(centre)
  spread <- do.call(rbind, lapply(approximations, function(approximation) {
    around <- compute_location(rbind(0, approximation$axes) + rep(approximation$centre, each = ncol(centre) + 1))
    sqrt(rowSums((t(around) - around[1, ])^2))
  }))
  target_share <- sum_by_mode(mode_weights$target_share)
  list(
    draws_share = sum_by_mode(mode_weights$draws_share), target_share = target_share,
    se = unname(pmax(sqrt(rowSums(influence^2) * blocks / max(1, blocks - 1)), pmin(min_mass_se, target_share))),
    basis = ifelse(mode_weights$bound[match(seq_len(max(mode)), mode)], "at least", "estimate"),
    relabels = as.integer(mode[mode_weights$relabels[peak_index]]),
    log_density = vapply(approximations, `[[`, 0, "log_density"),
    location = round(location, pmin(300, 2 - floor(log10(spread)))), spread = spread
  )
}

# The unconstrained coordinates, in decreasing order of how far their variables put modes `k` from the most visited one,
# against the spread of both. By default, modes of negligible mass count only if there is no other.
rank_separating_coordinates <- function(modes, space, k = which(modes$target_share + modes$draws_share > min_mass_se)) {
  main <- which.max(modes$draws_share)
  if (all(k == main)) k <- seq_along(modes$se)
  distance <- abs(t(modes$location[k, , drop = FALSE]) - modes$location[main, ]) /
    sqrt(t(modes$spread[k, , drop = FALSE])^2 + modes$spread[main, ]^2)
  order(-apply(distance[space$coordinate_columns, , drop = FALSE], 1, max))
}

# The variables that locate a mode, and the modes that get a finding: few enough for a printout to fit one screen.
max_location_variables <- 4
max_mode_findings <- 3

# Such as "a = 3.1, b = -2".
format_mode_location <- function(modes, k, space, coordinates) {
  columns <- space$coordinate_columns[sort(utils::head(coordinates, max_location_variables))]
  values <- mapply(
    function(x, unit) format_number_pair(x, x + unit)[1], modes$location[k, columns], modes$spread[k, columns]
  )
  toString(c(paste(space$labels[columns], "=", values), if (length(coordinates) > max_location_variables) "..."))
}

format_target_mass <- function(mass, se, basis) {
  paste(format_basis(basis), format_proportion(if (basis == "estimate") mass else max(0, mass - 2 * se)))
}

# Findings for modes with too few of the draws, and for a peak with too few or too many.
build_mode_findings <- function(draws, dependence, jumps) {
  t <- lapply(jumps$fluxes[c("modes", "peak")], function(fluxes) {
    compute_flux_t(fluxes, dependence$blocks, fluxes$time) / sqrt(fluxes$inflation * dependence$variance_inflation)
  })
  p <- lapply(t, function(t) compute_two_sided_p(t, length(dependence$blocks$lengths) - 1) * max(1, length(t) - 1))
  modes <- build_mode_table(jumps$mode_weights, draws$space, draws$fixed)
  underweighted <- which(t$modes > 0 & modes$target_share > modes$draws_share)
  ranked <- underweighted[order((modes$draws_share - modes$target_share)[underweighted])]
  findings <- lapply(utils::head(ranked, max_mode_findings), function(k) {
    # A missed mode invalidates every other effect size, so it is ranked first.
    new_finding(
      "mode", all_variables_label, p$modes[k], format_mode_finding(modes, k, draws$space), .Machine$double.xmax
    )
  })
  peak <- match(TRUE, duplicated(jumps$mode_weights$mode))
  if (!is.na(peak) && p$peak[peak] < weak_finding_alpha) {
    # The variables that are furthest from the bulk locate a peak, as its scale does the neck of a funnel.
    bulk <- jumps$mode_weights$approximations[[1]]
    distance <- abs(jumps$mode_weights$approximations[[peak]]$centre - bulk$centre) / sqrt(colSums(bulk$axes^2))
    location <- format_mode_location(modes, 1, draws$space, order(-distance))
    findings <- c(findings, list(new_finding("shape", all_variables_label, p$peak[peak], sprintf(
      "Too %s of the draws are in the target's peak at %s: it has %s.", if (t$peak[peak] > 0) "few" else "many",
      location, format_proportion(jumps$mode_weights$draws_share[peak])
    ))))
  }
  do.call(rbind, findings)
}

# Log densities this close are equal when rounded to one decimal.
log_density_resolution <- 0.05

format_mode_finding <- function(modes, k, space) {
  location <- format_mode_location(modes, k, space, rank_separating_coordinates(modes, space, k))
  mass <- format_target_mass(modes$target_share[k], modes$se[k], modes$basis[k])
  higher <- modes$log_density[k] - modes$log_density[which.max(modes$draws_share)]
  paste(
    if (modes$draws_share[k] == 0) {
      sprintf("The draws miss a mode at %s, with %s of the mass that was found.", location, mass)
    } else {
      sprintf(
        "The mode at %s has %s of the draws, and %s of the target.", location, format_proportion(modes$draws_share[k]),
        mass
      )
    },
    if (k %in% modes$relabels || modes$draws_share[modes$relabels[k]] %in% modes$draws_share[modes$draws_share > 0]) {
      "It only relabels a visited mode, so results that do not depend on the labels are unharmed."
    } else if (modes$draws_share[k] == 0) {
      sprintf("It is a different fit, whose log density is %s.", if (abs(higher) < log_density_resolution) {
        "about the same"
      } else {
        paste(signif(abs(higher), 2), if (higher > 0) "higher" else "lower")
      })
    }
  )
}

explain_skipped_search <- function(draws, options) {
  if (options$kind != "combined") {
    "only the default stein_test() makes one"
  } else if (!draws$is_testable) {
    "the draws cannot be tested"
  } else if (!can_run_transitions(draws, 1)) {
    "it needs the log density"
  } else if (options$effort == 0) {
    "effort is 0"
  } else {
    explain_unsearchable(draws)
  }
}

# The `search` field of a result.
build_search_record <- function(draws, jumps, options) {
  if (is.null(jumps$climbs)) {
    return(list(skipped = explain_skipped_search(draws, options)))
  }
  modes <- if (!is.null(jumps$mode_weights)) build_mode_table(jumps$mode_weights, draws$space, draws$fixed)
  missed <- modes$draws_share == 0
  relabelling <- missed & modes$relabels %in% which(!missed)
  list(
    climbs = jumps$climbs, visited = max(1, sum(!missed)), relabelled = sum(relabelling),
    unvisited = sum(missed & !relabelling), failures = jumps$failure_count, is_conditional = has_discrete(draws)
  )
}

format_search_record <- function(search, passed) {
  if (is.null(search$climbs)) {
    reason <- paste(c("No search was made for modes that the draws missed", search$skipped), collapse = ": ")
    return(if (passed) paste0(reason, "."))
  }
  c(
    if (passed) {
      paste0(
        if (search$visited > 1) sprintf("Their weights on %d modes match the target. ", search$visited),
        format_search_starts(search$climbs), " found no other mode",
        if (search$unvisited > 0) sprintf(" but %d with too little mass to have been visited", search$unvisited),
        if (search$relabelled > 0) " that changes the fit",
        if (isTRUE(search$is_conditional)) ", with the discrete variables fixed", ". No search is complete."
      )
    },
    if (isTRUE(search$failures > 0)) {
      sprintf("The target failed in %d of the %d optimisation runs of the search.", search$failures, sum(search$climbs))
    },
    if (search$relabelled > 0) {
      sprintf(
        "The draws keep to one labelling. That is no error, though it leaves out %s that only relabel%s theirs.",
        format_quantity(search$relabelled, "mode"), if (search$relabelled == 1) "s" else ""
      )
    }
  )
}

format_search_starts <- function(run_counts) {
  sprintf(
    "A search from %s and %s up to about %d standard deviations out",
    format_quantity(run_counts[["from_draws"]], "draw"),
    format_quantity(run_counts[["far"]], "point"), far_start_sd_range[2]
  )
}

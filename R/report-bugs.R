# What a result says of a BUGS model: its top-level parameters, the saved draws, and JAGS's samplers.

#' @param report The fields that build_report() has made from the tested draws.
#' @param fit What prepare_fit() returns.
#' @param conditional `NULL`, or what estimate_conditional_effects() returns.
#' @return `report`, with the table's top-level parameters first, and the names of the `top_level` and `latent`
#'   arrays. A rejection also has the `nodes` that it concerns.
#' @noRd
add_bugs_report <- function(report, fit, draws, dependence, conditional, test) {
  report$notes <- c(fit[["note"]], format_reduction_note(fit$target[["reduction"]]), report$notes)
  report$excluded <- c(fit$saved$excluded, report$excluded)
  comparison <- test$records[["saved draws"]]
  is_target_rejected <- report$verdict == "rejected" && (is.null(comparison) || has_other_rejection(test))
  if (is_target_rejected) report$nodes <- find_rejected_nodes(report$findings, conditional, fit, draws)
  if (!is.null(comparison)) {
    report <- add_comparison(report, comparison, fit$saved, draws$space, dependence$blocks, is_target_rejected)
  }
  rows <- order(match(report$variables$variable, fit$labels[fit$levels$order]))
  report$variables <- `rownames<-`(report$variables[rows, ], NULL)
  c(report, fit$levels[c("top_level", "latent")])
}

format_reduction_note <- function(reduction) {
  if (length(reduction$summed) > 0) sprintf("Not saved, and summed out: %s.", format_grouped_names(reduction$summed))
}

# Do the statistics of the new draws reject by themselves? They must be as extreme as the comparison, or significant.
has_other_rejection <- function(test) {
  others <- setdiff(names(test$records), names(agreement_weights))
  p <- compute_bootstrap_p(combine_statistics(test$values[, others, drop = FALSE], test$records[others]))
  p <= max(finding_alpha, test$fields$components[names(agreement_weights)])
}

# A data frame of each array that is wrong given the other nodes, and its samplers in JAGS. An error spreads to the
# marginals of other nodes, so findings on marginals count only if nothing else names a node.
find_rejected_nodes <- function(findings, conditional, fit, draws) {
  p <- numeric()
  if (!is.null(conditional)) {
    t <- lapply(conditional[c("location", "spread")], function(estimate) abs(estimate$mean / estimate$se))
    p <- compute_two_sided_p(do.call(pmax, t), conditional$df) * 2 * length(draws$labels)
  }
  significant <- draws$labels[utils::head(order(p), sum(p < finding_alpha, na.rm = TRUE))]
  is_used <- findings$kind %in% c("discrete", "correlation") | length(significant) == 0
  named <- unlist(strsplit(as.character(findings$variable[is_used]), ", ", fixed = TRUE))
  nodes <- intersect(get_base_names(c(significant, named)), get_base_names(draws$space$labels))
  samplers <- find_jags_samplers(fit$get_sampled())
  data.frame(node = nodes, sampler = vapply(nodes, function(node) {
    if (is.null(samplers[[node]])) NA_character_ else paste(samplers[[node]], collapse = " and ")
  }, "", USE.NAMES = FALSE))
}

# Restates the rows and findings of the saved nodes for the saved draws.
add_comparison <- function(report, comparison, saved, space, blocks, is_target_rejected) {
  estimate <- estimate_block_mean(comparison$sums, blocks, comparison$time, comparison$size)
  df <- sum(comparison$size) - 1
  kind <- comparison$columns$kind
  labels <- colnames(saved$values)
  table <- rbind(report$variables, new_variable_table(setdiff(labels, report$variables$variable)))
  rows <- match(labels, table$variable)
  differences <- compare_saved_moments(saved, space)
  # New draws that pass are the best estimate of the target.
  fill_unknown <- function(values, neutral) if (is_target_rejected) values else replace(values, is.na(values), neutral)
  spread <- differences$spread * fill_unknown(table$spread[rows], 1)
  shift <- differences$shift * fill_unknown(table$spread[rows], 1) + fill_unknown(table$shift[rows], 0)
  se <- split(estimate$se, kind)
  margin <- stats::qt(typical_statistic_alpha * comparison$alpha_fractions / 2, df, lower.tail = FALSE) +
    stats::qnorm(detectable_power)
  visible <- split(replace(margin * estimate$se, estimate$se == 0, NA), kind)
  restated <- list(
    centre = differences$centre, target_centre = differences$locate(shift * differences$spread / spread),
    shift = shift, shift_se = se$location + 0 * shift, p_location = compute_two_sided_p(shift / se$location, df),
    spread = spread, spread_se = spread * se$spread, p_spread = compute_two_sided_p(log(spread) / se$spread, df),
    basis = ifelse(is.na(shift), NA_character_, ifelse(table$basis[rows] %in% "at least", "at least", "estimate")),
    visible_shift = pmax(visible$location, table$visible_shift[rows], na.rm = TRUE),
    visible_spread = pmax(expm1(visible$spread), table$visible_spread[rows], na.rm = TRUE)
  )
  table[rows, names(restated)] <- restated
  report$variables <- table
  if (report$verdict == "rejected") {
    p <- compute_two_sided_p(estimate$mean / estimate$se, df) / comparison$alpha_fractions
    findings <- build_comparison_findings(comparison$columns, p, estimate$mean, differences)
    if (is_target_rejected) {
      report$findings <- rbind(report$findings, findings[findings$p_value < finding_alpha, ])
    } else {
      report[c("findings", "causes")] <- list(findings, paste(
        "The saved draws come from another prior or other data, were edited, or had not converged. The new draws show",
        "no error."
      ))
    }
  }
  report
}

#' The saved draws' moments against the new draws', on the scale of the table of variables
#' @return A list by node of the saved `centre`, the `shift` in the new draws' sd, and the ratio of sds (`spread`); and
#'   `locate`, a function from a shift to the value that is so far below the centre.
#' @noRd
compare_saved_moments <- function(saved, space) {
  columns <- match(colnames(saved$values), space$labels)
  is_bounded <- !is.na(columns) & !columns %in% get_fixed_columns(space)
  lower <- ifelse(is_bounded, space$lower[columns], -Inf)
  box <- new_space(colnames(saved$values), lower, ifelse(is_bounded, space$upper[columns], Inf))
  old <- summarise_columns(unconstrain_points(box, saved$values))
  new <- summarise_columns(unconstrain_points(box, saved$reference))
  unit <- replace(new$sd, new$sd == 0, NA)
  locate <- function(shift) {
    values <- old$mean - shift * new$sd
    replace(c(constrain_points(box, replace(values, !is.finite(values), 0))), !is.finite(values), NA)
  }
  list(centre = locate(0), shift = (old$mean - new$mean) / unit, spread = old$sd / unit, locate = locate)
}

# The most significant difference of each array.
build_comparison_findings <- function(columns, p, direction, differences) {
  ranked <- order(p, na.last = NA)
  ranked <- utils::head(ranked[!duplicated(get_base_names(columns$variable[ranked]))], 2 * max_mode_findings)
  size <- abs(c(differences$shift, log(differences$spread)))
  select_findings(do.call(rbind, lapply(ranked, function(k) {
    is_larger <- direction[k] > 0
    how <- switch(columns$kind[k],
      location = sprintf("too %s by about %.2g standard deviations", if (is_larger) "high" else "low", size[k]),
      spread = format_sd_ratio(differences$spread[k - length(differences$shift)]),
      correlation = sprintf("too %s correlated", if (is_larger) "positively" else "negatively")
    )
    text <- sprintf("Beside the new draws, the saved draws of %s are %s.", columns$variable[k], how)
    new_finding(columns$kind[k], columns$variable[k], p[k], text)
  })))
}

# The sentences on the `nodes` of a rejection, and on the marginals of the top-level parameters.
format_rejected_nodes <- function(x) {
  nodes <- utils::head(x$nodes, max_listed_variables)
  table <- x$variables[get_base_names(x$variables$variable) %in% x$top_level, ]
  # The shape features are marginal only if the dependence between nodes is right.
  is_affected <- is_flagged(pmin(table$p_location, table$p_spread, na.rm = TRUE), nrow(table))
  is_known <- !is_affected & table$basis %in% "estimate" & !is.na(table$shift)
  format_rows <- function(template, rows, ...) {
    if (any(rows)) sprintf(template, format_grouped_names(table$variable[rows]), ...)
  }
  samplers <- ifelse(is.na(nodes$sampler), "", sprintf(" (JAGS's sampler: %s)", nodes$sampler))
  c(
    if (nrow(nodes) > 0) sprintf("Nodes in error: %s.", toString(paste0(nodes$node, samplers))),
    if (any(grepl("glm::", nodes$sampler, fixed = TRUE))) "To check that sampler, fit again without the glm module.",
    format_rows("Top-level marginals whose mean or spread is affected: %s.", is_affected),
    format_rows(
      "Top-level marginals that show no error in mean or spread: %s. Their means are within %.2g standard deviations.",
      is_known, max((abs(table$shift) + 2 * table$shift_se)[is_known])
    ),
    format_rows("Top-level marginals whose error is unknown: %s.", !is_affected & !is_known)
  )
}

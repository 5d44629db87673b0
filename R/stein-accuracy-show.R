# The result of check_accuracy(), and its methods.

build_accuracy_result <- function(errors, labels, draws, reference, tolerance, effort) {
  table <- list2DF(c(
    list(variable = labels[col(errors$value)], statistic = accuracy_statistics[row(errors$value)]),
    lapply(errors[c("value", "reference", "error", "lower", "upper")], c),
    list(status = c(classify_errors(errors, tolerance)))
  ))
  constant <- labels[which(errors$reference[2, ] == 0 & colSums(errors$value != errors$reference) == 0)]
  if (!reference$converged || length(constant) == length(labels)) constant <- character()
  table <- `rownames<-`(table[!table$variable %in% constant, ], NULL)
  is_heavy <- reference$converged & table$variable %in% labels[errors$heavy_tails]
  is_unknown <- reference$converged & table$status == "undetermined" & !is.finite(table$error)
  is_open <- table$status == "undetermined" & !is_heavy & !is_unknown
  required_effort <- if (any(is_open)) estimate_required_effort(table[is_open, ], reference, tolerance, effort)
  notes <- c(
    format_divergences(draws, table),
    if (any(is_open) && reference$converged) {
      sprintf("The undetermined rows are near the tolerance: effort = %s should decide half of them.", required_effort)
    },
    if (any(is_open) && !reference$converged) explain_unbounded_errors(draws, reference, effort),
    list_accuracy_caveats(draws, reference, table$variable[is_heavy], table$variable[is_unknown], constant)
  )
  structure(list(
    table = table, tolerance = tolerance, conclusion = format_accuracy_conclusion(table, tolerance), notes = notes,
    converged = reference$converged, evaluations = reference$evaluations,
    required_effort = required_effort %||% NA_real_, format = saved_format
  ), class = "steinmc_accuracy")
}

round_effort <- function(effort) min(ceiling(signif(effort, 2)), max_effort)

get_convergence_effort <- function(reference) round_effort(reference$required_budget / accuracy_evaluation_budget)

# For converged chains, the effort at which half of the `rows` would have intervals that end at the tolerance. The width
# at which chains stop falls as its square root.
estimate_required_effort <- function(rows, reference, tolerance, effort) {
  if (!reference$converged) {
    return(if (!is.null(reference$required_budget)) get_convergence_effort(reference))
  }
  half_width <- (rows$upper - rows$lower) / 2
  round_effort(effort * max(2, stats::median(half_width / abs(abs(rows$error) - tolerance))^2))
}

# Why chains gave no bounds, and what would.
explain_unbounded_errors <- function(draws, reference, effort) {
  if (is.null(reference$required_budget)) {
    return(paste("No chains could run,", if (!can_run_transitions(draws, 1)) {
      "as they need the log density. Give a target that has one."
    } else if (effort == 0) {
      "as effort is 0."
    } else {
      "as they would move variables off their point masses."
    }))
  }
  cause <- if (is.null(reference[["chain"]])) {
    "The budget allows no chains."
  } else if (!is.null(reference$sticky)) {
    sprintf(
      "The chains stick where %s is %s, and may have missed what lies beyond.", reference$sticky$variable,
      reference$sticky$side
    )
  } else {
    sprintf("The chains have not forgotten their starts: the slowest variable is %s.", reference$slowest)
  }
  sprintf("%s Bounds need about effort = %s, and perhaps more.", cause, get_convergence_effort(reference))
}

list_accuracy_caveats <- function(draws, reference, heavy, unknown, constant) {
  fixed <- if (length(draws$target[["notes"]]) > 0) draws$space$labels[draws$space$support == "unused"]
  inferred <- if (!is.null(reference[["chain"]])) draws$space$labels[draws$space$inferred]
  format_names <- function(text, names) if (length(names) > 0) sprintf(text, format_grouped_names(unique(names)))
  c(
    character(), if (isTRUE(reference$mode_count > 1)) "The target has several modes: see stein_modes().",
    if (is.null(reference$mode_count) && !is_all_discrete(draws)) "No search was made for modes that the draws missed.",
    format_names("These have tails too heavy for an upper bound on their sd: %s.", heavy),
    format_names("These were constant or not finite in the chains, so their errors are unknown: %s.", unknown),
    format_names("These had one value throughout the draws and the chains, and are left out: %s.", constant),
    format_names("These could not be moved, so the errors are given their values in the draws: %s.", fixed),
    format_names("These were taken as discrete, and kept within the range of the draws: %s.", inferred),
    format_target_failure(reference[["failure"]])
  )
}

# The arrays that are named as the location of divergences.
max_divergence_variables <- 3

# The count of divergences, the variables that locate them, and whether those variables' summaries are harmed.
format_divergences <- function(draws, table) {
  count <- sum(draws$divergent)
  if (count == 0) {
    return(NULL)
  }
  variables <- sides <- character()
  remaining <- unclass(draws)[c("position", "labels", "divergent")]
  while (length(variables) < max_divergence_variables && !is.na(variable <- diagnose_divergences(remaining)$variable)) {
    values <- remaining$position[, match(variable, remaining$labels)]
    variables <- c(variables, variable)
    sides <- c(sides, if (mean(values[draws$divergent > 0]) > mean(values)) "high" else "low")
    is_other <- get_base_names(remaining$labels) != get_base_names(variable)
    remaining[c("position", "labels")] <- list(remaining$position[, is_other, drop = FALSE], remaining$labels[is_other])
  }
  outcomes <- vapply(variables, function(variable) {
    status <- table$status[table$variable == variable]
    outside <- accuracy_statistics[status == "outside"]
    if (length(outside) > 0) {
      sprintf("%s is outside the tolerance in its %s.", variable, toString(outside))
    } else {
      sprintf("%s is %s.", variable, if (all(status == "within")) "within the tolerance" else "partly undetermined")
    }
  }, "")
  location <- if (length(variables) > 0) paste("mostly where", paste(variables, "is", sides, collapse = " and "))
  paste(c(sprintf(
    "%s of %s diverged, %s.", format_count(count), format_quantity(length(draws$divergent), "transition"),
    location %||% "in no particular region"
  ), outcomes), collapse = " ")
}

# Rows outside the tolerance, then undetermined ones, each by decreasing error.
rank_accuracy_rows <- function(table) {
  order(match(table$status, c("outside", "undetermined", "within")), -abs(table$error))
}

statistic_titles <- c(mean = "mean", sd = "standard deviation", q5 = "5% quantile", q95 = "95% quantile")

format_accuracy_conclusion <- function(table, tolerance) {
  labels <- unique(table$variable)
  subject <- sprintf(
    "%s summaries (mean, standard deviation, and 5%% and 95%% quantiles) of %s", format_count(nrow(table)),
    if (length(labels) == 1) labels else paste(format_count(length(labels)), "quantities")
  )
  limit <- sprintf("within %s posterior standard deviations of their exact values", format(tolerance))
  counts <- vapply(c("within", "outside", "undetermined"), function(status) sum(table$status == status), 0)
  if (counts[["undetermined"]] == nrow(table)) {
    return(sprintf("It was not determined whether any of the %s were %s.", subject, limit))
  }
  if (counts[["within"]] == nrow(table)) {
    return(sprintf("All %s were %s, each with 95%% confidence.", subject, limit))
  }
  worst <- table[rank_accuracy_rows(table)[1], ]
  paste0(
    sprintf("Of the %s, %s", subject, format_were(counts[["within"]], limit)),
    if (counts[["outside"]] > 0) paste(" and", format_were(counts[["outside"]], "not")),
    ", each with 95% confidence",
    if (counts[["undetermined"]] > 0) paste(", and", format_were(counts[["undetermined"]], "undetermined")),
    if (counts[["outside"]] > 0) {
      paste0("; the worst was the ", statistic_titles[[worst$statistic]], " of ", worst$variable, format_error(worst))
    },
    "."
  )
}

format_were <- function(count, predicate) paste(format_count(count), if (count == 1) "was" else "were", predicate)

# A clause that gives the interval of a `row` that is outside the tolerance.
format_error <- function(row) {
  ends <- sort(abs(c(row$lower, row$upper)))
  is_sd <- row$statistic == "sd"
  if (is_sd && row$value == 0) {
    return(", which is 0 in the draws")
  }
  if (is_sd) ends <- exp(ends)
  ends <- trimws(formatC(ends, digits = if (is_sd) 3 else 2, format = "fg"))
  size <- if (ends[2] == "Inf") paste("at least", ends[1]) else paste(unique(ends), collapse = " to ")
  if (is_sd) {
    sprintf(", too %s by a factor of %s", if (row$error > 0) "large" else "small", size)
  } else {
    sprintf(", too %s by %s standard deviations", if (row$error > 0) "high" else "low", size)
  }
}

# The rows that a printout lists, which then fits one screen.
max_printed_errors <- 10

#' @export
print.steinmc_accuracy <- function(x, ...) {
  result <- migrate_saved(x, "x")
  print_text(result$conclusion)
  table <- result$table[rank_accuracy_rows(result$table), ]
  table <- table[table$status != "within", ]
  if (!all(is.na(table$error))) {
    shown <- utils::head(table, max_printed_errors)
    shown[c("value", "reference")] <- lapply(shown[c("value", "reference")], formatC, digits = 3, format = "g")
    shown[c("error", "lower", "upper")] <- lapply(shown[c("error", "lower", "upper")], sprintf, fmt = "%.2f")
    writeLines("")
    print(shown, row.names = FALSE)
    if (nrow(table) > nrow(shown)) print_text(sprintf("as.data.frame() has %d more.", nrow(table) - nrow(shown)))
  }
  if (length(result$notes) > 0) print_text("", result$notes)
  invisible(x)
}

#' @export
as.data.frame.steinmc_accuracy <- function(x, ...) migrate_saved(x, "x")$table

# An axis reaches this multiple of the tolerance, or further to show every estimate.
min_plotted_tolerances <- 2

#' @rdname check_accuracy
#' @param variables For `plot()`, a character vector of the variables or arrays to draw, or `NULL` for the 20 least
#'   accurate.
#' @export
plot.steinmc_accuracy <- function(x, ..., variables = NULL) {
  table <- as.data.frame(x)
  labels <- unique(table$variable)
  labels <- if (is.null(variables)) {
    intersect(labels, utils::head(unique(table$variable[rank_accuracy_rows(table)]), max_plotted[["variables"]]))
  } else {
    labels[match_plotted_variables(variables, labels)]
  }
  table <- table[table$variable %in% labels, ]
  table$height <- length(labels) + 1 - match(table$variable, labels)
  limit <- max(min_plotted_tolerances * x$tolerance, 1.15 * abs(table$error[is.finite(table$error)]))
  label_lines <- min(max(graphics::strwidth(labels, "inches")), graphics::par("din")[1] / 3) / graphics::par("csi")
  old <- graphics::par(c("mfrow", "mar", "oma", "mgp", "cex"))
  on.exit(graphics::par(old))
  graphics::par(mfrow = c(1, 4), cex = 0.8, mar = c(3.5, 0.6, 2, 0.6), oma = c(1.5, label_lines + 1, 0, 0.3))
  for (statistic in accuracy_statistics) {
    plot_error_panel(table[table$statistic == statistic, ], limit, x$tolerance, ...)
    if (statistic == "mean") graphics::mtext(labels, 2, 0.5, at = rev(seq_along(labels)), las = 1, cex = 0.8)
  }
  graphics::legend(
    graphics::grconvertX(0.5, "ndc"), graphics::grconvertY(0, "ndc"), names(status_colours), xjust = 0.5, yjust = 0,
    col = plot_colours[status_colours], pch = status_symbols, horiz = TRUE, bty = "n", xpd = NA
  )
  invisible(x)
}

status_colours <- c(within = "blue", undetermined = "grey", outside = "red")
status_symbols <- c(within = 19, undetermined = 1, outside = 17)

# An unbounded side is drawn as an arrow to the edge.
plot_error_panel <- function(rows, limit, tolerance, ...) {
  statistic <- rows$statistic[1]
  open_plot(c(-limit, limit), c(0.5, nrow(rows) + 0.5), list(
    main = c(mean = "Mean", sd = "Sd", q5 = "5% quantile", q95 = "95% quantile")[[statistic]], ylab = "", yaxt = "n",
    xlab = if (statistic == "sd") "Log ratio" else "Error (sd)", bty = "n", mgp = c(2.1, 0.7, 0)
  ), ...)
  graphics::rect(-tolerance, 0, tolerance, nrow(rows) + 1, col = "grey90", border = NA)
  graphics::abline(v = 0, col = "white")
  colours <- plot_colours[status_colours[rows$status]]
  graphics::segments(pmax(rows$lower, -limit), rows$height, pmin(rows$upper, limit), col = colours, lwd = 2)
  for (side in c(-1, 1)) {
    open <- which(side * (if (side < 0) rows$lower else rows$upper) == Inf)
    edge <- rep(side * limit, length(open))
    graphics::arrows(0.9 * edge, rows$height[open], edge, length = 0.05, col = colours[open], lwd = 2)
  }
  graphics::points(rows$error, rows$height, col = colours, pch = status_symbols[rows$status])
}

#' @export
print.steinmc_test <- function(x, ...) {
  x <- migrate_saved(x, "x")
  print_text(x$method, exdent = 2)
  print_text(sprintf(
    "%s of %s in %s; effective sample size about %s", format_quantity(sum(x$chain_lengths), "draw"),
    format_quantity(length(x$labels), "variable"), format_quantity(length(x$chain_lengths), "chain"),
    format_count(signif(floor(x$ess), 2))
  ), exdent = 2)
  print_excluded(x$excluded)
  print_divergences(x$divergences)
  if (isTRUE(x$divergences[1] > 0)) print_text("check_accuracy() shows which summaries they harm, if any.")
  if (isTRUE(x$approximate)) print_text("The kernels were approximated in linear time, from every draw.")
  if (length(x$notes) > 0) print_text(x$notes, exdent = 2)
  print_scale_note(x[["scale"]])
  cat("\n")
  if (!is.null(x[["approximation"]]) && x$verdict == "rejected") print_approximation(x)
  switch(x$verdict,
    "rejected" = print_rejected(x),
    "not rejected" = print_not_rejected(x),
    "inconclusive" = print_text(paste("Inconclusive.", x$reason[1]), x$reason[2])
  )
  print_diagnostics(x)
  if (x$verdict != "inconclusive") print_coverage(x)
  invisible(x)
}

# The first failure of each code, but for the reason for the verdict, and two codes that follow from others.
print_diagnostics <- function(x) {
  failed <- x$diagnostics[!x$diagnostics$passed, ]
  failed <- failed[!duplicated(failed$code) & !failed$code %in% c(x$reason_code, "slow_mixing", "low_power"), ]
  if (nrow(failed) > 0) {
    print_text(if (x$verdict == "inconclusive") "Other failed diagnostics:" else "Failed diagnostics:")
    print_text(paste("*", failed$message), exdent = 2)
  }
  if (any(is_widening(x$diagnostics)) && !is.na(x$nominal_p_value)) {
    print_text(sprintf("Before adjustment for the diagnostics, %s.", format_p(x$nominal_p_value)))
  }
}

print_coverage <- function(x) {
  text <- format_search_record(x[["search"]], x$verdict == "not rejected")
  if (length(text) > 0) print_text(text)
  if (length(x$untested) > 0) {
    print_text(sprintf(
      "Not tested, as discrete: %s. The verdict is on the other variables, given these.",
      format_grouped_names(x$untested)
    ), exdent = 2)
  }
}

print_scale_note <- function(scale) {
  if (!is.null(scale)) {
    print_text(sprintf("Values are on %s: a variable with a lower bound, for one, is its log.", scale))
  }
}

# The most variables that the printout of an approximation lists.
max_listed_variables <- 12

# An approximation is expected to be rejected, so its effect sizes are printed first. A group shows only its worst
# level.
print_approximation <- function(x) {
  table <- summary(x)
  level <- is_group_level(table$variable)
  error <- pmax(abs(table$shift), abs(log(table$spread)), 0, na.rm = TRUE)
  rows <- order(level, -error)
  rows <- rows[!level[rows] | !duplicated(get_base_names(table$variable[rows]))]
  table <- table[utils::head(rows, max_listed_variables), ]
  beyond <- ifelse(table$basis %in% "at least", " or beyond", "")
  format_cell <- function(values, text) ifelse(is.na(values), "unknown", paste0(text, beyond))
  print_text(sprintf("How far off this %s approximation is:", x$approximation))
  print(data.frame(
    variable = table$variable, `mean too high by (sd)` = format_cell(table$shift, sprintf("%+.2f", table$shift)),
    `sd over the target's` = format_cell(table$spread, sprintf("%.2f", table$spread)), check.names = FALSE
  ), row.names = FALSE, right = FALSE)
  remainder <- if (nrow(table) < length(error)) sprintf("summary() has all %s variables. ", format_count(length(error)))
  print_text(paste0(remainder, "check_accuracy() compares the errors with a tolerance."), "")
}

print_divergences <- function(divergences) {
  if (!is.null(divergences)) {
    print_text(sprintf(
      "Divergences: %s of %s%s.", format_count(divergences[1]), format_quantity(divergences[2], "transition"),
      if (divergences[1] > 0) sprintf(" (%s)", format_percent(divergences[1] / divergences[2])) else ""
    ))
  }
}

format_p <- function(p) if (p < 1e-4) "p < 0.0001" else paste("p =", format(signif(p, 2), scientific = FALSE))

print_rejected <- function(x) {
  print_text(sprintf("Rejected (%s): these draws do not follow the target.", format_p(x$p.value)))
  findings <- x$findings
  if (!is.null(findings)) {
    if (findings$p_value[1] > weak_finding_alpha) print_text("No single finding is significant. The largest:")
    print_text(sprintf("* %s: %s", tools::toTitleCase(findings$kind), findings$text), exdent = 2)
  }
  if ("mode" %in% findings$kind) {
    # stein_modes() refuses discrete variables, and draws that lack some.
    is_refused <- length(x$discrete) > 0 || names(agreement_weights) %in% names(x$components)
    advice <- if (is_refused) "Start chains in each mode." else
      "stein_modes() lists the modes, and proposal_independence() samples from its result."
    print_text(paste(advice, "If the model rules such a region out, declare its bounds."))
  }
  if (!is.null(x[["nodes"]])) print_text(format_rejected_nodes(x), exdent = 2)
  print_text(sprintf("Likely cause: %s", x$causes), exdent = 2)
  if (x$p.value > 0.005) {
    print_text(sprintf(
      "A correct sampler looks this bad in about 1 run in %.0f. A longer run has more power.", 1 / x$p.value
    ))
  }
}

print_not_rejected <- function(x) {
  print_text(sprintf("Not rejected (%s): no sign that these draws differ from the target.", format_p(x$p.value)))
  table <- summary(x)
  is_latent <- seq_len(nrow(table)) %in% unlist(split_latent_rows(table))
  if (all(is.na(table$visible_shift))) {
    return(
      print_text("This result does not say how large an error could have been missed. The default stein_test() does.")
    )
  }
  format_worst <- function(effects, format_effect) {
    j <- order(is.na(effects), is_latent, -effects)[1]
    paste0(format_effect(effects[j]), if (nrow(table) > 1) sprintf(" (for %s)", table$variable[j]))
  }
  print_text(paste0(
    if (any(is_latent) && !all(is.na(table$visible_shift[!is_latent]))) "Latent nodes aside, at worst these" else
      if (nrow(table) > 1) "At worst, these" else "These",
    " draws could have shown an error of about ",
    format_worst(table$visible_shift, function(shift) paste(signif(shift, 2), "standard deviations in a mean")),
    if (!all(is.na(table$visible_spread))) {
      paste0(", or ", format_worst(table$visible_spread, function(spread) paste(format_percent(spread), "in a spread")))
    },
    "."
  ))
  underpowered <- list(
    mean = is.na(table$visible_shift) & !table$variable %in% c(x$untested, x$constant),
    spread = is.na(table$visible_spread) & !is.na(table$visible_shift) & !table$variable %in% x$discrete
  )
  for (part in names(Filter(any, underpowered))) {
    labels <- format_grouped_names(table$variable[underpowered[[part]]])
    print_text(sprintf("Too little power to test the %s of: %s.", part, labels), exdent = 2)
  }
}

#' A Stein test, variable by variable
#'
#' `summary()` estimates how far each variable's draws are from the target. `plot()` draws these estimates, and the
#' test's statistic against the values that a correct sampler would give. Bars are 95% intervals, red is
#' significant, and an open point is a lower bound on the error.
#'
#' Effect sizes are errors of each variable's marginal distribution. They come from Stein control variates fitted to the
#' draws, where those explain 80% of its variance, and otherwise from transitions that leave the target invariant. An
#' effect size is `NA` if neither is reliable, or if the variable has very heavy tails. A variable with a range,
#' such as a weight or a variance, is measured on the log or logit scale. The p-values are not adjusted for the number
#' of variables, so rely on the test's own verdict. No effect size is given if the modes' weights are wrong.
#'
#' A discrete variable has a mean and a shift, unless it is categorical with over two values. Its shift is estimated
#' only after a rejection, and its `p_location` tests it given the other variables.
#'
#' For a BUGS or JAGS model, the top-level parameters come first: those with no unknown parent. Latent arrays come last:
#' those of over 5 nodes with an unknown parent, or of over 20. Each is printed as its node with the largest error, and
#' drawn as one line with a point for each node, or for about 200. Name it in `variables` to draw its nodes singly.
#'
#' @param object,x A result of [stein_test()] or [stein_linear_test()].
#' @param ... For `plot()`, graphical parameters for each panel. Otherwise ignored.
#' @param which A character vector of what to draw: `"statistic"`, `"variables"` or both.
#' @param variables A character vector of the variables to draw, in which a name covers its indexed variables. `NULL`
#'   draws 20: those of the findings, then significant ones outside large arrays, then those with the smallest p.
#' @return `summary()` returns a data frame with a row per variable, and these columns whatever the verdict:
#'   \item{centre, target_centre}{The mean of the draws, and the target's. For a variable with a range, the mean on the
#'     log or logit scale taken back to the natural one.}
#'   \item{shift, shift_se, p_location}{How much too high the draws are, in the target's standard deviations.}
#'   \item{spread, spread_se, p_spread}{The standard deviation of the draws over the target's.}
#'   \item{tails, skew, p_shape}{In standard errors, how much heavier the tails of the draws are than the target's, and
#'     how much more skewed to the right they are. They are given only where the target is nearly normal, or has one
#'     variable.}
#'   \item{basis}{`"estimate"`; or `"at least"`, if the transitions had not converged, so that the true error
#'     is further in the same direction; or `NA`.}
#'   \item{visible_shift, visible_spread}{The minimum effect that the default test detects with 80% power, with draws
#'     like these: 0.1 is a tenth of a standard deviation, or a spread out by a factor of 1.1.}
#'   `plot()` returns `x`, invisibly.
#' @family Stein tests
#' @examples
#' x <- cbind(a = rnorm(1000), b = rnorm(1000, mean = 0.2), c = rnorm(1000, sd = 1.2))
#' result <- stein_test(x, target_normal(c(a = 0, b = 0, c = 0)), threads = 2)
#' summary(result)
#' plot(result)
#' @export
summary.steinmc_test <- function(object, ...) {
  object <- migrate_saved(object, "object")
  structure(
    object$variables, class = c("steinmc_variables", "data.frame"), scale = object[["scale"]],
    latent = object[["latent"]], finding_variables = object[["findings"]]$variable
  )
}

# The rows of each latent array of a summary, unless it has no other rows.
split_latent_rows <- function(table) {
  is_latent <- get_base_names(table[["variable"]]) %in% attr(table, "latent")
  split_by_base_name(table[["variable"]], which(is_latent & !all(is_latent)))
}

#' @export
print.steinmc_variables <- function(x, digits = 2, ...) {
  arrays <- split_latent_rows(x)
  worst <- vapply(arrays, function(rows) rows[order(-abs(x$shift[rows]), x$p_location[rows])[1]], 1L)
  table <- x[c(setdiff(seq_len(nrow(x)), unlist(arrays)), worst), , drop = FALSE]
  shown <- as.data.frame(table)
  for (name in names(shown)[vapply(shown, is.numeric, TRUE)]) {
    shown[[name]] <- if (startsWith(name, "p_")) {
      format.pval(round(shown[[name]], 3), digits, eps = 1e-3)
    } else if (endsWith(name, "centre") && all(c("centre", "target_centre") %in% names(x))) {
      matrix(as.character(mapply(format_number_pair, table$centre, table$target_centre)), 2)[1 + (name != "centre"), ]
    } else {
      round(shown[[name]], digits + !name %in% c("tails", "skew"))
    }
  }
  print(shown, row.names = FALSE)
  if (length(arrays) > 0) {
    print_text(sprintf(
      "Each latent array shows its node with the largest error: %s. as.data.frame() has every row.",
      format_grouped_names(x$variable[unlist(arrays)])
    ))
  }
  print_scale_note(attr(x, "scale"))
  invisible(x)
}

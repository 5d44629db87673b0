#' @rdname summary.steinmc_test
#' @export
plot.steinmc_test <- function(x, ..., which = c("statistic", "variables"), variables = NULL) {
  for (choice in which) check_choice(choice, c("statistic", "variables"), arg = "which")
  result <- migrate_saved(x, "x")
  table <- if ("variables" %in% which && !all(is.na(result$variables$centre))) summary(result)
  draw_header <- function() (if (result$verdict == "inconclusive") plot_reason else plot_statistic)(result, ...)
  if (is.null(table)) draw_header() else plot_table(table, variables, if ("statistic" %in% which) draw_header, ...)
  invisible(x)
}

plot_reason <- function(x, ...) {
  open_plot(0:1, 0:1, list(main = "Inconclusive", xlab = "", ylab = "", axes = FALSE), ...)
  graphics::text(0.5, 0.5, paste(strwrap(x$reason, 70), collapse = "\n"), xpd = NA)
}

# Draws the panels of the variables, below what `draw_header` draws, if it is not NULL.
plot_table <- function(all, variables, draw_header, ...) {
  table <- select_plotted_rows(all, variables)
  has_header <- !is.null(draw_header)
  old <- graphics::par(c("mfrow", "mar", "mgp", "cex"))
  on.exit(graphics::par(old))
  # The labels have a column of their own, beside the three panels.
  size <- min(0.9, 3.5 / sqrt(nlevels(table$label)))
  inches <- max(graphics::strwidth(levels(table$label), "inches", cex = size)) + 0.2
  fraction <- min(0.45, inches / graphics::par("din")[1])
  panels <- rbind(if (has_header) 1, has_header + 1:4)
  graphics::layout(panels, c(fraction, rep((1 - fraction) / 3, 3)), c(if (has_header) 1, 1.8))
  graphics::par(cex = 0.8, mar = c(4, 1, 2.5, 1), mgp = c(2.3, 0.7, 0))
  if (has_header) draw_header()
  plot_variables(table, nrow(all), size * fraction * graphics::par("din")[1] / inches, ...)
}

# Unless `variables` are named, this many are drawn singly, and then so many latent arrays. An array shows its most
# significant nodes, and an evenly spaced sample of so many.
max_plotted <- c(variables = 20, arrays = 10, sampled_nodes = 200)

# The rows of a summary to draw. Those that share a line have the same `label`, a factor, and are flagged `is_grouped`.
select_plotted_rows <- function(table, variables) {
  if (!is.null(variables)) {
    return(label_rows(table, match_plotted_variables(variables, table$variable)))
  }
  p <- pmin(table$p_location, table$p_spread, table$p_shape, na.rm = TRUE)
  is_leading <- is_flagged(p, nrow(table)) & !is_group_level(table$variable)
  ranked <- order(!table$variable %in% attr(table, "finding_variables"), !is_leading, p)
  select_significant <- function(rows) sort(utils::head(intersect(ranked, rows), max_plotted[["variables"]]))
  arrays <- utils::head(split_latent_rows(table), max_plotted[["arrays"]])
  sampled <- lapply(arrays, function(rows) {
    sort(union(select_significant(rows), rows[select_spaced_rows(length(rows), max_plotted[["sampled_nodes"]])]))
  })
  names(sampled) <- sprintf("%s (%s nodes)", names(arrays), format_count(lengths(arrays)))
  label_rows(table, select_significant(setdiff(seq_len(nrow(table)), unlist(split_latent_rows(table)))), sampled)
}

# The indices of the `labels` that the user's `variables` select, in that order.
match_plotted_variables <- function(variables, labels) {
  if (!is.character(variables) || length(variables) == 0) abort_argument("variables", "a character vector", variables)
  order(match_declarations(variables, labels, "variables"), na.last = NA)
}

label_rows <- function(table, rows, groups = list()) {
  labels <- c(table$variable[rows], rep(names(groups), lengths(groups)))
  cbind(
    as.data.frame(table)[c(rows, unlist(groups)), ], label = factor(labels, unique(labels)),
    is_grouped = seq_along(labels) > length(rows)
  )
}

# For each row, are `values` missing throughout its line?
is_line_unknown <- function(values, label) !label %in% label[!is.na(values)] & !duplicated(label)

#' @export
plot.steinmc_variables <- function(x, ..., variables = NULL) {
  plot_table(x, variables, NULL, ...)
  invisible(x)
}

plot_statistic <- function(x, ...) {
  null <- x$bootstrap %||% (x$reference[["scale"]] * stats::qf(stats::ppoints(999), x$parameter, x$reference[["df"]]))
  # A statistic far off the scale would squash the histogram, so it is marked at the edge.
  shown <- min(x$statistic, max(null) + diff(range(null)))
  bars <- graphics::hist(null, breaks = 30, plot = FALSE)
  open_plot(range(bars$breaks, shown), c(0, 1.2 * max(bars$density)), list(
    main = sprintf("%s (%s)", if (x$verdict == "rejected") "Rejected" else "Not rejected", format_p(x$p.value)),
    xlab = "Statistic (grey: a correct sampler's)", ylab = "", yaxt = "n", bty = "n"
  ), ...)
  graphics::rect(utils::head(bars$breaks, -1), 0, bars$breaks[-1], bars$density, col = "grey80", border = "white")
  colour <- plot_colours[[if (x$verdict == "rejected") "red" else "blue"]]
  graphics::abline(v = shown, col = colour, lwd = 2, lty = if (shown < x$statistic) 2 else 1)
  graphics::text(
    shown, 1.12 * max(bars$density),
    paste0("these draws: ", signif(x$statistic, 3), if (shown < x$statistic) " (off the scale)"),
    col = colour, pos = if (shown > mean(range(bars$breaks, shown))) 2 else 4
  )
}

# Significance at 0.05, with a Bonferroni correction for three tests of each of `count` variables.
is_flagged <- function(p, count) (p < 0.05 / (3 * count)) %in% TRUE

# The axis of the spreads ends at a factor of a million. Intervals run off it, as they would overflow its ticks.
max_plotted_log_spread <- log(1e6)

# An interval this many times as long as the median runs off its axis, or it would squash the others.
max_plotted_se_ratio <- 10

# The nodes of an array are spread over this fraction of the distance between lines.
group_height <- 0.5

plot_variables <- function(table, count, label_size, ...) {
  lines <- rev(seq_len(nlevels(table$label)))
  heights <- c(0.5, length(lines) + 0.5)
  offsets <- stats::ave(numeric(nrow(table)), table$label, FUN = function(x) stats::ppoints(length(x)) - 0.5)
  rows <- lines[table$label] - group_height * offsets
  point_size <- ifelse(table$is_grouped, 0.45, 1)
  graphics::par(mar = c(4, 0, 3.6, 0))
  open_plot(0:1, heights, list(axes = FALSE, ann = FALSE, xaxs = "i"))
  graphics::text(1, lines, levels(table$label), adj = 1, cex = label_size / graphics::par("cex"), xpd = NA)
  graphics::par(mar = c(4, 0.7, 3.6, 0.7))
  open_panel <- function(values, min_limit, main, xlab, xaxt = "s", max_limit = Inf) {
    limits <- c(-1, 1) * min(max(Filter(is.finite, c(abs(values), min_limit))), max_limit)
    open_plot(limits, heights, list(main = main, xlab = xlab, ylab = "", yaxt = "n", xaxt = xaxt, bty = "n"), ...)
    graphics::abline(h = lines, col = "grey92")
    graphics::abline(v = 0, col = plot_colours[["grey"]], lty = 2)
  }
  choose_colours <- function(p) plot_colours[ifelse(is_flagged(p, count), "red", "blue")]
  mark_unknown <- function(values) {
    graphics::text(graphics::par("usr")[1], lines[table$label], ifelse(is_line_unknown(values, table$label), "NA", ""),
                   col = plot_colours[["grey"]], cex = 0.8, adj = 0)
  }
  # An open point is a bound: the error is at least that large.
  plot_panel <- function(estimate, se, p, ...) {
    se <- replace(se, table$is_grouped, NA)
    fitted_se <- pmin(se, max_plotted_se_ratio * stats::median(se, na.rm = TRUE))
    open_panel(c(abs(estimate) + 2 * fitted_se, estimate), if (all(is.na(estimate))) 1 else 0.01, ...)
    graphics::segments(estimate - 2 * se, rows, estimate + 2 * se, col = choose_colours(p), lwd = 2)
    graphics::points(
      estimate, rows, pch = ifelse(table$basis %in% "at least", 21, 19), col = choose_colours(p), bg = "white",
      cex = point_size
    )
    mark_unknown(estimate)
  }
  plot_panel(table$shift, table$shift_se, table$p_location, "Mean", "Too high by (sd)")
  plot_panel(
    pmin(pmax(log(table$spread), -max_plotted_log_spread), max_plotted_log_spread),
    pmin(table$spread_se / table$spread, max_plotted_log_spread), table$p_spread, "Spread", "Sd over the target's", "n",
    max_plotted_log_spread
  )
  ticks <- grDevices::axisTicks(graphics::par("usr")[1:2] / log(10), log = TRUE, nint = 4)
  graphics::axis(1, log(ticks), format(ticks, drop0trailing = TRUE, trim = TRUE, scientific = 2))
  open_panel(c(table$tails, table$skew), 3, "Shape", "Excess (standard errors)")
  shapes <- c(table$tails, table$skew)
  graphics::points(shapes, c(rows, rows), pch = rep(c(15, 2), each = length(rows)), cex = point_size,
                   col = choose_colours(4 * stats::pnorm(-abs(shapes))))
  mark_unknown(table$tails)
  graphics::legend(0, graphics::par("usr")[4], c("tails", "skew"), pch = c(15, 2), horiz = TRUE, bty = "n", cex = 0.85,
                   xjust = 0.5, yjust = 0.25, xpd = NA)
}

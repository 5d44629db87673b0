# Okabe and Ito's colours, which stay distinct under colour blindness.
plot_colours <- c(blue = "#0072B2", red = "#D55E00", green = "#009E73", orange = "#E69F00", purple = "#CC79A7",
                  sky = "#56B4E9", grey = "#777777")

get_series_colours <- function(n) rep_len(unname(plot_colours), n)

# Opens an empty plot. The user's `...` (a title, limits) overrides the method's defaults; the dots in the
# other names keep it from matching them.
open_plot <- function(.x_range, .y_range, .defaults, ...) {
  base <- list(x = NA, y = NA, xlim = .x_range, ylim = .y_range, las = 1, bty = "l")
  do.call(graphics::plot.default, utils::modifyList(utils::modifyList(base, .defaults), list(...)))
}

# Points with their 95% intervals.
plot_intervals <- function(x, y, se, colour, type = "o", pch = 16) {
  graphics::segments(x, y - 1.96 * se, x, y + 1.96 * se, col = colour)
  graphics::lines(x, y, type = type, col = colour, pch = pch, cex = 0.8)
}

#' The best proposal scale in high dimensions
#'
#' For a target with `d` independent coordinates, each with density proportional to \eqn{\exp(-\phi)}{exp(-phi)}, gives
#' the scale that is best as `d` grows, with its acceptance rate and speed.
#'
#' `sigma` is the scale free of dimension. The speed is \eqn{\sigma^2 A}{sigma^2 A}, where \eqn{A} is the acceptance
#' rate: it is the limit of one coordinate's mean squared jump, multiplied by the cost of mixing.
#'
#' | Case | Proposal's standard deviation | Cost | `A` | Best `A` |
#' |---|---|---|---|---|
#' | `"rw"` | `sigma / sqrt(d)` | `d` | `2 * pnorm(-sigma * sqrt(I) / 2)` | 0.234 |
#' | `"mala"`, `"barker"` | `sigma / d^(1/6)` | `d^(1/3)` | `2 * pnorm(-K * sigma^3 / 2)` | 0.574 |
#' | `"hmc"` | `sigma / d^(1/4)` | `d^(1/4)` | `2 * pnorm(-H * sigma^2 / 2)` | 0.651 |
#' | `"coordinate"` | `sigma / sqrt(d)` | `d` | `2 * pnorm(-sigma * sqrt(I / 2) / 2)` | 0.234 |
#' | `"pcn"` | `sigma`, at most 1 | 1 | Does not depend on `d` | None |
#' | A [proposal_custom()] | `sigma / d^(cost_power / 2)` | `d^cost_power` | Unknown | Unknown |
#' | A density with a jump | `sigma / d` | `d^2` | `exp(-sigma * sqrt(2 / pi))` on the unit cube | 0.135 |
#' | A rough density | `sigma / d^(1/(2 h))` | `d^(1/h)` | `2 * pnorm(-R * sigma^h / 2)` | 0.070 at `h = 1/2` |
#' | `"informed"` | `sigma` flips | `d^(1/3)` | `2 * pnorm(-B * sigma^1.5 / d / 2)` | 0.574 |
#'
#' `I` is the Fisher information, the mean of \eqn{\phi'^2}{phi'^2}. For MALA, `K^2` is the mean of
#' \eqn{(5 \phi'''^2 + 3 \phi''^3) / 48}{(5 phi'''^2 + 3 phi''^3) / 48}, and for Barker's proposal the mean of
#' \eqn{5 (\phi''' - 3 \phi' \phi'')^2 / 48}{5 (phi''' - 3 phi' phi'')^2 / 48}. A jump inside the support changes the
#' best acceptance rate, which is then computed.
#'
#' `"hmc"` follows leapfrog paths of mean length `pi / 2 / sqrt(I)`, a quarter period for the normal. `H^2` is the
#' mean square of a coordinate's error in energy, over the step's fourth power. Its cost and speed count each leapfrog
#' step. `"coordinate"` is Metropolis-within-Gibbs: a random walk in a random half of the coordinates, so its speed is
#' half of \eqn{\sigma^2 A}{sigma^2 A}. `"pcn"` is for [family_gaussian_measure()], and its speed is that of the high
#' modes, `2 * (1 - sqrt(1 - sigma^2)) * A`.
#'
#' For a rough density with Hurst exponent `h`, `R^2` is `2^h * gamma(h + 1/2) / sqrt(pi)`. For informed flips on
#' [family_hypercube()], `B` is `abs(p - 1/2) / (2 * p * (1 - p))`.
#'
#' A pseudo-marginal chain uses an unbiased estimate of the density, and keeps it until a proposal is accepted. Normal
#' noise of variance `v` in its log turns `A = 2 * pnorm(-s / 2)` into `2 * pnorm(-sqrt(s^2 + 2 * v) / 2)`. Gradients
#' stay exact, and the speed is still per step. If a step costs `1 / v`, the random walk's efficiency is `v` times its
#' speed, which is greatest at `v = 3.283` and `A = 0.070`.
#'
#' Where the constant is infinite and the density has no jump, there is no such limit. The optimum is then `NA`, and
#' `explanation` says why. The formulas are given whenever their constants are finite; [check_regularity()] looks at
#' whether a theorem covers the case.
#'
#' @param marginal A [marginal()], its name, a [marginal_density()], or one of the [scaling_families].
#' @param proposal One of the strings `"rw"` (the random walk), `"mala"`, `"barker"`, `"hmc"`, `"coordinate"` and
#'   `"pcn"`, or a [proposal_custom()]. On the hypercube, `"rw"` or `"informed"`.
#' @param ... Must be empty. For `plot()`, graphical parameters.
#' @param dim Whole number: the dimension at which to take a family's constants, such as its mean scale.
#' @param noise_variance Number from 0 to 50: the variance of the noise in a pseudo-marginal chain's log density.
#' @return A list of class `steinmc_scaling_theory`, with `fisher`; the optimum's `sigma`, `acceptance` and `speed`;
#'   `cost_power`, the power of `d` in the cost of mixing; `explanation`, a string or `NULL`; and `curve`, a data frame
#'   of `sigma`, `acceptance` and `speed`, which `plot()` draws.
#' @references Roberts, Gelman and Gilks (1997) for the random walk, Roberts and Rosenthal (1998) for MALA, Vogrinc,
#'   Livingstone and Zanella (2023) for Barker's proposal, Beskos et al. (2013) for HMC, Neal and Roberts (2006) for
#'   Metropolis-within-Gibbs, Cotter et al. (2013) for pCN, Neal, Roberts and Yuen (2012) for jumps, Vogrinc and
#'   Kendall (2019) for rough densities, Sun, Dai and Schuurmans (2022) for informed flips, and Sherlock et al. (2015)
#'   for noise.
#'   `vignette("optimal-scaling")` lists them in full.
#' @family optimal scaling
#' @export
#' @examples
#' scaling_theory("quartic")
#' plot(scaling_theory("normal", "mala"))
#'
#' scaling_theory(marginal_density(function(x) x + exp(-x)))
#' scaling_theory("uniform")
scaling_theory <- function(marginal, proposal = "rw", ..., dim = 10000, noise_variance = 0) {
  check_dots_empty(...)
  check_supplied("marginal")
  family <- as_family(marginal)
  proposal <- check_scaling_proposal(proposal, family)
  dim <- check_count(dim, max = max_scaling_dim)
  family <- add_family_noise(realise_scales(family, dim), noise_variance)
  law <- derive_law(family, proposal, dim)
  sigma <- optimise_sigma(law)
  acceptance <- if (is.na(sigma)) NA_real_ else law$compute_acceptance(sigma)
  structure(list(fisher = law$fisher, sigma = sigma, acceptance = acceptance,
                 speed = compute_speed(law, sigma, acceptance),
                 cost_power = if (is.na(sigma)) NA_real_ else estimate_cost_power(family, law),
                 step_power = law$step_power, explanation = law$explanation,
                 curve = if (!is.na(sigma)) compute_limit_curve(law, sigma),
                 title = format_scaling_title(family, proposal), bits = law$bits, format = saved_format),
            class = "steinmc_scaling_theory")
}

compute_limit_curve <- function(law, best) {
  sigma <- unique(pmin(best * c(1:75 / 50, seq(1.55, 5, by = 0.1)), law$max_sigma))
  if (law$bits) sigma <- unique(if (law$prefers_even) 2 * ceiling(sigma / 2) else ceiling(sigma))
  acceptance <- law$compute_acceptance(sigma)
  curve <- list2DF(list(sigma = sigma, acceptance = acceptance, speed = compute_speed(law, sigma, acceptance)))
  curve[curve$sigma <= best | curve$speed > 0.002 * max(curve$speed), ]
}

format_scaling_title <- function(family, proposal) {
  if (family$kind == "hypercube" && proposal == "rw") proposal <- "uniform"
  noise <- sprintf(", noise variance %.4g", family[["noise_variance"]])
  paste0(get_scaling_proposal(proposal)$label, " on ", family$label, noise)
}

format_dimension_labels <- function(dims) ifelse(dims == Inf, "limit", paste("d =", format_count(dims)))

format_power <- function(power) {
  if (power %in% 0:1) {
    return(c("1", "d")[power + 1])
  }
  denominator <- match(TRUE, abs(power * 1:12 - round(power * 1:12)) < 1e-9, 1)
  if (denominator == 1) sprintf("d^%.3g", power) else sprintf("d^(%d/%d)", round(power * denominator), denominator)
}

#' @export
print.steinmc_scaling_theory <- function(x, ...) {
  x <- migrate_saved(x, "x")
  print_text(paste("Optimal scaling:", x$title))
  if (is.finite(x$fisher)) print_text(paste("Fisher information:", format(x$fisher, digits = 5)), indent = 2)
  if (!is.na(x$sigma)) {
    power <- x$step_power
    step <- paste0("sigma", if (power > 0) paste(" /", if (power == 1) "sqrt(d)" else format_power(power / 2)))
    meaning <- if (x$bits) "bits flipped at once" else sprintf("(steps have standard deviation %s)", step)
    print_text(paste("Best sigma:", format(x$sigma, digits = 5), meaning),
               paste("Acceptance rate:", format(x$acceptance, digits = 3)),
               paste("Speed:", format(x$speed, digits = 5)),
               paste("Steps to mix: of order", format_power(x$cost_power)), indent = 2)
  }
  if (!is.null(x$explanation)) print_text(x$explanation)
  invisible(x)
}

#' @rdname scaling_theory
#' @param x The result of `scaling_theory()`.
#' @param against String: whether to plot the speed against the `"acceptance"` rate or the scale, `"sigma"`.
#' @export
plot.steinmc_scaling_theory <- function(x, ..., against = "acceptance") {
  x <- migrate_saved(x, "x")
  if (is.null(x$curve)) abort("There is no limit to plot.", "{x$explanation}")
  open_speed_plot(x$curve, against, x$speed, paste("Limit for", x$title), ...)
  draw_limit_curve(x, against)
  invisible(x)
}

# The dots in the names keep the user's graphical parameters from matching them.
open_speed_plot <- function(.rows, .against, .y_max, .title, ...) {
  by_sigma <- check_choice(.against, c("acceptance", "sigma"), "against") == "sigma"
  # In one dimension the speed has a long tail, which would squeeze the peaks.
  x_max <- min(max(.rows$sigma), 1.5 * max(.rows$sigma[.rows$speed >= max(.rows$speed) / 2]))
  open_plot(c(0, if (by_sigma) x_max else 1), c(0, 1.12 * .y_max), list(
    main = .title, cex.main = 1, xlab = if (by_sigma) "Proposal scale, sigma" else "Acceptance rate",
    ylab = "Speed (scaled squared jump)"
  ), ...)
}

draw_limit_curve <- function(theory, against) {
  best <- theory[[against]]
  graphics::lines(theory$curve[[against]], theory$curve$speed, lwd = 2)
  graphics::segments(best, 0, best, theory$speed, lty = 3)
  graphics::text(best, 0.04 * theory$speed, sprintf("best: %.3f", best), cex = 0.85,
                 pos = if (best > 0.85 * graphics::par("usr")[2]) 2 else 4)
}

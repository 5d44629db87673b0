#' Families of targets beyond identical, independent coordinates
#'
#' Each describes a target in every dimension, and goes in place of the marginal in [scaling_experiment()] and
#' [scaling_theory()]. Below, \eqn{A} is the random walk's limiting acceptance rate and \eqn{I} is Fisher information.
#' For a kink or a jump in the density, use the `"laplace"` or `"uniform"` [marginal()].
#'
#' `family_scales()` has independent coordinates with unequal scales \eqn{1 / \theta_j}{1 / theta_j} (Bédard 2007). The
#' limit is that of identical coordinates, with \eqn{I} multiplied by the mean of \eqn{\theta_j^2}{theta_j^2}, unless a
#' few narrow coordinates dominate that mean. Those stay outside the central limit theorem, and the best acceptance rate
#' can fall below 0.234. The limit treats exactly any coordinate with over 2% of the sum of
#' \eqn{\theta_j^2}{theta_j^2} and over five times its median, at the largest dimension asked for. The widest coordinate
#' is the slowest to mix, so scales that spread out as `d` grows raise the power of `d` in the cost.
#'
#' `family_lattice()` is a Gibbs field (Breyer and Roberts 2000). Its log density is minus half of
#' `sum(x^2) + coupling * sum((x[i] - x[j])^2)`, over neighbouring sites `i` and `j`. The lattice wraps round as a
#' helix, so any number of sites from 2 to 100,000 will do. \eqn{I} is the diagonal of the precision matrix,
#' `1 + 2 * axes * coupling`.
#'
#' `family_gaussian_measure()` keeps `dim` modes of a Gaussian measure \eqn{N(0, C)}, reweighted by
#' `exp(-strength * sum(x^2)^2 / 4)` (Mattingly, Pillai and Stuart 2012). Mode `j` has standard deviation proportional
#' to `j^-decay`, and the variances sum to 1. Proposals have covariance proportional to \eqn{C}, and jumps are measured
#' in each mode's own standard deviation. The limit is the standard normal's, whatever the reweighting.
#'
#' `family_hypercube()` has independent bits (Roberts 1998). `sigma` is the number of bits that a proposal flips, and
#' the speed is `sigma` times \eqn{A}. The formula for \eqn{A} is exact in every dimension. The best rate
#' nears 0.234 only as `p` nears a half. With `proposal = "informed"` the bits are picked one after another, a 0 with
#' weight `p` and a 1 with weight `1 - p`, which is a locally balanced proposal (Sun, Dai and Schuurmans 2022). The best
#' number then grows as `d^(2/3)`, the speed is `sigma / d^(2/3)` times \eqn{A}, and the best rate tends to 0.574.
#'
#' @param marginal A [marginal()], its name, or a [marginal_density()].
#' @param scales Function of the dimension `d` that returns `d` positive scales, or a numeric vector to be recycled.
#'   An experiment calls it once for each dimension, so it may draw the scales at random.
#' @param coupling Number from 0 to 10: how strongly neighbours attract.
#' @param axes Whole number from 1 to 3: the lattice's dimension.
#' @param decay Number above 0.5: how fast the modes shrink.
#' @param strength Number from 0 to 10: the size of the reweighting.
#' @param p Number between 0 and 1, at least 0.001 from a half: the probability that a bit is 1.
#' @return A list of class `steinmc_family`.
#' @references `vignette("optimal-scaling")` gives the sources in full.
#' @family optimal scaling
#' @name scaling_families
#' @examples
#' one_narrow <- family_scales("normal", function(d) c(1 / sqrt(d), rep(1, d - 1)))
#' scaling_theory(one_narrow)
#'
#' scaling_theory(family_hypercube(0.6))
#' scaling_experiment(family_lattice(), 100, sigma = 1, iterations = 1e4, threads = 2)
#' scaling_experiment(family_gaussian_measure(), 100, sigma = 2.38, iterations = 1e4, threads = 2)
NULL

#' @rdname scaling_families
#' @export
family_scales <- function(marginal, scales) {
  check_supplied("marginal", "scales")
  marginal <- as_marginal(marginal)
  if (!is.function(scales)) scales <- check_positives(scales)
  new_family("product", paste(format_marginal(marginal), "with unequal scales"), marginal = marginal, scales = scales)
}

#' @rdname scaling_families
#' @export
family_lattice <- function(coupling = 1, axes = 2) {
  coupling <- check_between(coupling, 0, max_interaction_strength)
  axes <- check_count(axes, max = 3)
  new_family("lattice", sprintf("Gaussian field, %d-D lattice, coupling %g", axes, coupling), coupling = coupling,
             axes = axes)
}

#' @rdname scaling_families
#' @export
family_gaussian_measure <- function(decay = 1, strength = 4) {
  decay <- check_number(decay, above = 0.5)
  strength <- check_between(strength, 0, max_interaction_strength)
  new_family("measure", "reweighted Gaussian measure", decay = decay, strength = strength)
}

#' @rdname scaling_families
#' @export
family_hypercube <- function(p = 0.6) {
  p <- check_number(p, above = 0, below = 1)
  if (abs(p - 0.5) < 0.000999) {
    abort("{.arg p} is {p}, too close to a half, where every proposal is accepted.", "Keep it at least 0.001 away.")
  }
  new_family("hypercube", sprintf("hypercube, p = %g", p), p = p)
}

# Above this, drawing an initial point from the target would cost far more than the experiment.
max_interaction_strength <- 10

new_family <- function(kind, label, ...) {
  add_checksum(list(kind = kind, label = label, ..., format = saved_format), "steinmc_family")
}

as_family <- function(marginal) {
  if (inherits(marginal, "steinmc_family")) {
    return(validate_checksum(marginal, "marginal"))
  }
  marginal <- as_marginal(marginal)
  new_family("product", format_marginal(marginal), marginal = marginal, scales = 1)
}

# A pseudo-marginal chain sees the family's log density through normal noise.
add_family_noise <- function(family, noise_variance) {
  noise_variance <- check_between(noise_variance, 0, max_noise_variance)
  if (noise_variance > 0) family$noise_variance <- noise_variance
  add_checksum(family)
}

# At this variance, under one proposal in a million is accepted at any scale.
max_noise_variance <- 50

#' @export
print.steinmc_family <- function(x, ...) {
  x <- migrate_saved(x, "x")
  print_text(paste("Family of targets:", x$label))
  invisible(x)
}

# The family's member of dimension `dim`, in the form that src/ffi/scaling.c reads.
build_family_layout <- function(family, dim) {
  fields <- switch(family$kind,
    product = build_product_layout(family$marginal, dim, get_family_scales(family, dim)),
    lattice = list(dim = dim, offsets = compute_lattice_offsets(family, dim), coupling = family$coupling),
    measure = list(dim = dim, variances = compute_mode_variances(family, dim), strength = family$strength),
    hypercube = list(dim = dim, p = family$p),
    abort_modified_field("kind", "marginal")
  )
  c(list(kind = family$kind, noise_variance = family[["noise_variance"]] %||% 0), fields)
}

compute_mode_variances <- function(family, dim) proportions(seq_len(dim)^(-2 * family$decay))

# The later modes' contribution to the squared norm is nearly constant.
leading_mode_count <- 12

# The reweighting, at rows of whitened leading modes.
compute_measure_weights <- function(family, dim, modes) {
  variances <- compute_mode_variances(family, dim)[seq_len(ncol(modes))]
  exp(-family$strength / 4 * (drop(modes^2 %*% variances) + 1 - sum(variances))^2)
}

# Calls a function of scales once for each dimension. It may be random, and a saved result must not depend on it.
realise_scales <- function(family, dims) {
  draw_scales <- family[["scales"]]
  if (is.function(draw_scales)) {
    family$scales <- lapply(dims, call_scales, draw_scales)
    # How the scales grow shows only between two dimensions, though the function need not work in any other.
    if (length(dims) == 1 && dims >= 20) {
      family$scales <- c(family$scales, tryCatch(list(call_scales(dims %/% 10, draw_scales)), error = function(e) NULL))
    }
  }
  add_checksum(family)
}

get_max_scale <- function(family, dim) if (family$kind == "product") max(get_family_scales(family, dim)) else 1

# The narrow coordinates set the step, and the widest mixes slowest. If their ratio grows as a power of the
# dimension, so does the cost of mixing. That power is read from the two largest dimensions, to the nearest quarter.
estimate_cost_power <- function(family, law) {
  scales <- family[["scales"]]
  if (!is.list(scales) || length(scales) < 2) {
    return(law$cost_power)
  }
  scales <- scales[order(-lengths(scales))[1:2]]
  log_slowdown <- vapply(scales, function(s) log(mean((max(s) / s)^(2 * law$order))) / law$order, 0)
  law$cost_power + max(0, round(4 * diff(log_slowdown) / diff(log(lengths(scales)))) / 4)
}

# Whether every run of consecutive coordinates has the same distribution as the first.
is_exchangeable <- function(family, dim) {
  family$kind == "lattice" || family$kind == "product" && length(unique(get_family_scales(family, dim))) == 1
}

get_family_scales <- function(family, dim) {
  if (is.list(family$scales)) family$scales[[match(dim, lengths(family$scales))]] else rep_len(family$scales, dim)
}

call_scales <- function(dim, draw_scales) {
  usage <- sprintf("scales(%d)", dim)
  scales <- call_user_function(draw_scales(dim), usage, advice = NULL)
  if (length(scales) != dim) abort_argument(usage, format_quantity(dim, "number"), scales)
  check_positives(scales, usage)
}

compute_lattice_offsets <- function(family, dim) {
  # The upper limit keeps the draw of one start, which cannot be interrupted, under a second.
  if (dim < 2 || dim > 1e5) abort("A lattice takes from 2 to 100,000 sites, not {dim}.", "Change {.arg dims}.")
  as.integer(floor(dim^(1 / family$axes) + 1e-9)^(seq_len(family$axes) - 1))
}

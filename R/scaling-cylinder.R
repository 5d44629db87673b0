# A user's cylinder function h, which depends on the first few coordinates only.

evaluate_cylinder <- function(h, x, arg = "h") {
  advice <- "It takes a matrix with a row for each point. Set {.arg coordinates} to the number of columns that it uses."
  values <- call_user_function(h(x), arg, advice = advice)
  if (!(is.numeric(values) || is.logical(values)) || length(values) != nrow(x)) {
    abort("{.arg {arg}} must return one number for each row, but for {nrow(x)} rows it returned
           {describe_value(values)}.",
          "Write it in terms of columns, as in {.code function(x) sin(x[, 1])}.")
  }
  if (!all(is.finite(values))) {
    abort("{.arg {arg}} is not finite at the point ({toString(signif(x[which.min(is.finite(values)), ], 4))}).",
          "It must be finite wherever the marginal has mass.")
  }
  as.double(values)
}

# Maps points of the unit cube to the product of marginals. A built-in's quantile function may cost microseconds, so it
# is interpolated on the normal scale, where it is smooth.
build_quantile_map <- function(marginal) {
  if (!marginal$name %in% c("quartic", "student", "gamma")) {
    return(function(cube) array(compute_quantiles(marginal, cube), dim(cube)))
  }
  z <- seq(-7.1, 7.1, length.out = 2000)
  interpolate <- stats::splinefun(z, compute_quantiles(marginal, stats::pnorm(z)))
  function(cube) array(interpolate(stats::qnorm(cube)), dim(cube))
}

#' The first `width` coordinates of a family's member, at stationarity
#' @return A list: `transform` maps a matrix of points in the unit cube of dimension `size` to a list of
#'   coordinates `x` and their `weights`; and each coordinate's `robust_sd`, `lower` and `upper`.
#' @noRd
build_leading_coordinates <- function(family, dim, width) {
  first <- seq_len(width)
  new_normal <- function(transform, size = width) {
    list(transform = transform, size = size, robust_sd = 1, lower = -Inf, upper = Inf)
  }
  if (family$kind == "measure") {
    return(new_normal(size = max(width, min(dim, leading_mode_count)), function(cube) {
      modes <- stats::qnorm(cube)
      list(x = modes[, first, drop = FALSE], weights = compute_measure_weights(family, dim, modes))
    }))
  }
  if (family$kind == "lattice") {
    by_lag <- colMeans(cos(outer(2 * pi * seq_len(dim) / dim, first - 1)) / compute_lattice_spectrum(family, dim))
    cholesky <- chol(stats::toeplitz(by_lag))
    lattice <- new_normal(function(cube) list(x = stats::qnorm(cube) %*% cholesky, weights = rep(1, nrow(cube))))
    return(replace(lattice, "robust_sd", cholesky[1]))
  }
  marginal <- family$marginal
  scales <- get_family_scales(family, dim)[first]
  map_quantiles <- build_quantile_map(marginal)
  transform <- function(cube) {
    list(x = map_quantiles(cube) * rep(scales, each = nrow(cube)), weights = rep(1, nrow(cube)))
  }
  list(transform = transform, size = width, robust_sd = scales * compute_robust_sd(marginal),
       lower = scales * marginal$lower, upper = scales * marginal$upper)
}

# Shared by dirichlet_form() and diffusion_limit(): the checked `family`, `dims` and `width`; a law for each dimension,
# and the largest one's `law` and `leading` coordinates; `sigma`; and a `title`.
new_cylinder_setting <- function(marginal, proposal, dims, sigma, coordinates, needs_diffusion) {
  family <- as_family(marginal)
  if (family$kind == "hypercube") abort("Bits have no gradient, so the hypercube has no limit of this kind.")
  proposal <- check_scaling_proposal(proposal, family)
  width <- check_count(coordinates, max = 100)
  if (width > min(dims)) {
    abort("{.arg coordinates} is {width}, but {.arg dims} includes {min(dims)}.",
          "Every dimension must be at least the number of coordinates that {.arg h} uses.")
  }
  family <- realise_scales(family, dims)
  laws <- lapply(dims, function(dim) derive_law(family, proposal, dim, max(dims)))
  law <- laws[[which.max(dims)]]
  if (needs_diffusion || law$has_diffusion_limit) require_diffusion(law, allow_custom = !is.character(proposal))
  sigma <- check_sigma_range(check_number(sigma, above = 0, null_ok = TRUE), law) %||% optimise_sigma(law)
  if (is.na(sigma)) abort("{.arg sigma} is missing, and no best one is known.", "{law$explanation}")
  list(family = family, dims = dims, width = width, laws = laws, law = law, sigma = sigma,
       leading = build_leading_coordinates(family, max(dims), width),
       title = sprintf("%s, sigma = %.4g", format_scaling_title(family, proposal), sigma))
}

# A speed that theory does not give is measured over this many steps.
speed_iterations <- 1e5

# The limit's speed and its standard error. Where theory has none, it is measured in the largest dimension.
estimate_limit_speed <- function(setting, threads) {
  speed <- compute_speed(setting$law, setting$sigma)
  if (is.na(speed)) measure_speed(setting, setting$law, setting$sigma, speed_iterations, threads) else c(speed, 0)
}

measure_speed <- function(setting, law, sigma, iterations, threads) {
  size <- split_iterations(iterations)
  estimates <- measure_grid(setting$family, max(setting$dims), list(law), list(sigma), size, threads)
  c(estimates$speed, estimates$speed_se)
}

# Control variates, from the fitted Stein fields, for each variable's marginal mean and scale.

# Fitting on more draws than this gains little, unless there are many variables.
max_training_rows <- 4000

# No richer family is fitted if constant fields leave less than this fraction of every variance.
field_error_tolerance <- 0.05

# Held-out R^2 that a control variate needs to be tested, and to give effect sizes. At the second, the effect size of a
# change that is proportional to the variable is accurate to 20%.
min_r_squared_test <- 0.25
min_r_squared_effect <- 0.8

control_sum_names <- c(
  "y", "y_y", "h", "h_h", "y_h", "derivative", "misfit", "misfit_misfit", "soft", "soft_soft", "response",
  "response_response", "response_soft"
)
block_sum_names <- c("y", "y_y", "h", "soft")

#' Fits a field for each variable, and sums its control variates by block
#' @param points A list of the `rows` and `weight` of each distinct draw, and the `block_lengths`.
#' @return A list of the `marginals`; the `fields`, less their `fits`; each block's `size`; the means of
#'   `control_sum_names` by variable; the blocks' sums of `squares` about the mean; and a new_control_signal() for the
#'   `mean` and the `spread`.
#' @noRd
fit_control_variates <- function(draws, points, whitening, threads) {
  design <- select_training_rows(points, max(max_training_rows, 4 * ncol(draws$position)))
  marginals <- new_marginal_transforms(draws, design$rows, design$weight)
  fields <- fit_stein_fields(
    draws, standardise_marginals(marginals, select_rows(draws$position, design$rows)), marginals$coordinate, design,
    whitening, threads, field_error_tolerance
  )
  collect_garbage(draws$position)
  size <- sum_block_weights(points)
  count <- length(marginals$labels)
  totals <- matrix(0, count, length(control_sum_names))
  sums <- sapply(block_sum_names, function(name) matrix(0, length(size), count), simplify = FALSE)
  # Each variable has a position, a score, a value and a control variate.
  width <- max(NROW(fields$terms), 4 * count)
  map_fold_chunks(points$block_lengths, design$block_fold, width, function(index, fold, block) {
    values <- evaluate_marginal_controls(draws, marginals, fields, points$rows[index], fold, threads)
    chunk <- .Call(ffi_sum_control_variates, list(
      position = values$y, score = values$h, derivative = values$derivative, centre = fields$fits[[fold]]$centre,
      weight = points$weight[index], block_lengths = tabulate(block - block[1] + 1L)
    ))
    totals <<- totals + colSums(chunk)
    blocks <- block[1]:block[length(block)]
    for (name in block_sum_names) {
      sums[[name]][blocks, ] <<- sums[[name]][blocks, ] + chunk[, , match(name, control_sum_names)]
    }
    collect_garbage(chunk)
    NULL
  })
  means <- stats::setNames(split(totals / sum(size), col(totals)), control_sum_names)
  # Where the density is discontinuous, no control variate has a known mean.
  if (has_discontinuities(draws)) means$y_h[] <- means$response_soft[] <- NA
  list(
    marginals = marginals, fields = replace(fields, "fits", NULL), size = size, means = means,
    squares = sums$y_y - sums$y * rep(2 * means$y, each = length(size)) + outer(size, means$y^2),
    mean = new_control_signal(sums$h, means[c("y", "y_y", "h", "h_h", "y_h")], 1),
    spread = new_control_signal(
      sums$soft, means[c("response", "response_response", "soft", "soft_soft", "response_soft")],
      soft_square_elasticity * means$response
    )
  )
}

# A lower bound on d log E[soft square] / d log sd, which is 1.8 for a normal and 1.6 for a t with 5 degrees of freedom.
soft_square_elasticity <- 1.6

#' @param moments List of the means of the response, its square, the control variate, its square, and their product.
#' @param unit The change in the response's mean per unit effect size.
#' @return A list of the control variate's block `sums`, its R^2 (`r_squared`), and its `gain`: the change in its own
#'   mean per unit effect size.
#' @noRd
new_control_signal <- function(sums, moments, unit) {
  variance <- moments[[2]] - moments[[1]]^2
  covariance <- moments[[5]] - moments[[1]] * moments[[3]]
  r_squared <- (2 * covariance - (moments[[4]] - moments[[3]]^2)) / variance
  r_squared <- ifelse(is.finite(r_squared), pmin(r_squared, 1), 0)
  list(sums = sums, r_squared = r_squared, gain = unit * covariance / variance)
}

# Each variable `y`, its control variate `h`, and the derivative of `y` along its field (`derivative`).
evaluate_marginal_controls <- function(draws, marginals, fields, rows, fold, threads) {
  position <- draws$position[rows, , drop = FALSE]
  points <- precondition_points(draws, fields$transform, threads, rows)
  y <- standardise_marginals(marginals, position)
  derivative <- differentiate_along_fields(marginals, fields, fields$fits[[fold]], points, position, y, threads)
  list(y = y, h = evaluate_control_variates(fields, points, fold, threads), derivative = derivative)
}

# The finite-difference step along the field, for a variable that is a function of several coordinates.
derivative_step <- 1e-6

differentiate_along_fields <- function(marginals, fields, fit, points, position, y, threads) {
  transform <- fields$transform
  terms <- fields$terms
  monomials <- compute_field_features(points, fields$monomials$terms)
  derivative <- multiply_matrices(monomials, t(t(fit$own_components) / marginals$scale), threads = threads)
  for (j in which(is.finite(marginals$width))) {
    derivative[, j] <- derivative[, j] * pmax(0, 1 - (marginals$centre[j] + marginals$scale[j] * y[, j])^2)^1.5 /
      marginals$width[j]
  }
  derived <- if (!is.null(terms)) which(is.na(marginals$coordinate))
  if (length(derived) == 0) {
    return(derivative)
  }
  coefficients <- fit$coefficients
  jacobian <- compute_transform_jacobian(transform, terms[, 1])
  evaluate_field <- function(weights) {
    multiply_matrices(monomials, rowsum(weights, fields$monomials$index), threads = threads)
  }
  compute_difference <- function(shift) (standardise_marginals(marginals, position + shift) - y) / derivative_step
  sparse <- colour_coordinates(marginals, position[1, ], transform$scale, derived)
  derivative[, derived] <- 0
  for (index in sparse$colours) {
    j <- sparse$variables
    shift <- derivative_step * transform$scale * (seq_along(transform$scale) %in% index)
    weights <- t(t(jacobian[, pmax(index, 1), drop = FALSE]) * (index > 0) / transform$scale[pmax(index, 1)])
    derivative[, j] <- derivative[, j] +
      compute_difference(rep(shift, each = nrow(y)))[, j] * evaluate_field(coefficients[, j, drop = FALSE] * weights)
  }
  for (j in setdiff(derived, sparse$variables)) {
    field <- evaluate_field(coefficients[, j] * jacobian)
    derivative[, j] <- compute_difference(derivative_step * field)[, j]
  }
  derivative
}

# A group effect among four correlated ones depends on this many coordinates, and a few more under a shrinkage prior.
max_sparse_coordinates <- 12

#' Colours the coordinates so that no variable depends on two of a colour (Curtis, Powell and Reid 1974)
#'
#' A hierarchy's effects then need a finite difference for each colour, and not for each effect.
#' @return A list of those `derived` `variables` that depend on few coordinates, and the `colours`: for each, the
#'   coordinate on which each of those variables depends, or 0. Both are empty if that would save no evaluations.
#' @noRd
colour_coordinates <- function(marginals, point, scale, derived) {
  if (length(derived) <= max_sparse_coordinates) {
    return(list())
  }
  values <- t(compute_marginal_values(marginals, t(point + cbind(0, diag(scale, length(scale))))))
  depends <- values[derived, -1, drop = FALSE] != values[derived, 1]
  is_sparse <- rowSums(depends) <= max_sparse_coordinates
  depends <- depends[is_sparse, , drop = FALSE]
  index <- matrix(0L, nrow(depends), 0)
  for (coordinate in which(colSums(depends) > 0)) {
    colour <- match(0, c(colSums(index[depends[, coordinate], , drop = FALSE]), 0))
    if (colour > ncol(index)) index <- cbind(index, 0L)
    index[depends[, coordinate], colour] <- coordinate
  }
  if (ncol(index) < nrow(index)) list(variables = derived[is_sparse], colours = split(index, col(index))) else list()
}

# A control variate with this R^2 has the power of replacing every draw by an independent one.
min_r_squared_power <- 0.5

# Which variables can be tested without transitions?
has_adequate_power <- function(controls) {
  controls$mean$r_squared >= min_r_squared_power & controls$spread$r_squared >= min_r_squared_test
}

# Finds the flows of hierarchies: see src/mcmc/flow.h. Where a flow's model holds, a member's score is exactly
# -(lambda + a w) x + b + c w^mean_power. So the model is fitted by regression, and the draws need not be correct.

# A nearly exact regression gains little from more rows, and its screen has no power with fewer.
flow_row_limits <- c(30, 500)

# Above this dimension the Gram matrix of one regression takes over a second.
max_flow_dim <- 1500

# The search ends at this many flows, or once this many candidates have given none. An exhaustive search ranks them
# better, and allows one failure fewer.
max_flow_counts <- c(flows = 12, failures = 3)

#' Finds flows from draws and their scores
#' @param points A list of the unconstrained `position` and `score`, finite matrices with a row per draw.
#' @param is_exhaustive Flag: also find weak funnels and those of non-centred hierarchies, and let a coordinate that
#'   shares data with a member be one too? That takes longer, which only a long chain repays.
#' @return A list of flows, which is empty if none helps. Each has the fields of `flow` in src/mcmc/flow.h, with indices
#'   from 1, and with a column for each member in `parents` and `coefficients`.
#' @noRd
find_flows <- function(points, is_exhaustive = FALSE) {
  points <- select_spaced_points(points, flow_row_limits[2])
  flows <- list()
  tried <- integer()
  is_searchable <- nrow(points$position) >= flow_row_limits[1] && ncol(points$position) <= max_flow_dim
  limits <- max_flow_counts - c(0, is_exhaustive)
  while (is_searchable && all(c(length(flows), length(tried) - length(flows)) < limits)) {
    candidate <- screen_scale_coordinates(points, tried, is_exhaustive)
    if (is.null(candidate)) break
    tried <- c(tried, candidate$coordinate)
    flow <- fit_flow(points, candidate, is_exhaustive)
    if (!is.null(flow)) {
      flows <- c(flows, list(flow))
      points <- decentre_points(list(flow), points)
    }
  }
  flows
}

# Each maps a list of the `position` and any `score`, and adds the `log_jacobian` by which the log density rises.
decentre_points <- function(flows, points) .Call(ffi_map_flows, flows, points, TRUE)
recentre_points <- function(flows, points) .Call(ffi_map_flows, flows, points, FALSE)

# A t statistic counts by the excess of its square over this one's. Noise then adds 0.005 for each variable.
min_flow_t <- 3

# The log of the absolute scores. The offset keeps scores near zero from dominating the variance.
compute_score_sizes <- function(points) {
  size <- abs(points$score)
  log(size + rep(colMeans(size) / 100 + .Machine$double.xmin, each = nrow(size)))
}

# At each draw, how far a coordinate's precision is from its average: minus the residual of its score's regression on
# it, times its value. Unless it is highly correlated with others, this shows far weaker funnels than the scores' sizes
# do. The square root lightens its tails.
compute_precision_residuals <- function(points) {
  x <- transform_rows(standardise_columns(points$position))
  score <- transform_rows(standardise_columns(points$score))
  residual <- x * (x * rep(colSums(score * x) / (nrow(x) - 1), each = nrow(x)) - score)
  sign(residual) * sqrt(abs(residual))
}

# The coordinate that best predicts the precisions of the others, with the `t` statistic of each; or NULL.
screen_scale_coordinates <- function(points, tried, is_exhaustive) {
  x <- standardise_columns(points$position)
  compute_t <- function(size) sqrt(nrow(size)) * compute_cross_covariance(x, standardise_columns(size), 1L)
  t <- compute_t(compute_score_sizes(points))
  min_square <- min_flow_t^2
  if (is_exhaustive) {
    other <- compute_t(compute_precision_residuals(points))
    t <- ifelse(abs(other) > abs(t), other, t)
    # A chain's draws are dependent, which inflates the largest of the statistics.
    min_square <- min_square + 2 * log(ncol(t))
  }
  diag(t) <- 0
  strength <- replace(rowSums(pmax(t^2 - min_square, 0)), tried, 0)
  best <- which.max(strength)
  if (isTRUE(strength[best] > min_square)) list(coordinate = best, t = t[best, ])
}

# A flow must cut the sd of its coordinate's score to this fraction. With one member, the exact flow of Neal's funnel
# cuts it to 0.43.
max_flow_score_ratio <- 0.8

# An exhaustive search also fits flows that are nearly linear maps, and extrapolate badly. On posteriordb's hierarchies
# their log Jacobians have an sd under 0.2, and those of funnels over 0.65.
min_log_jacobian_sd <- 0.4

# The optimal random-walk step in one dimension, in standard deviations (Gelman, Roberts and Gilks 1996).
flow_step_factor <- 2.4

# NULL if the flow does not help.
fit_flow <- function(points, candidate, is_exhaustive) {
  k <- candidate$coordinate
  medians <- compute_column_medians(points$position)$median
  forms <- lapply(c(1, if (is_exhaustive) 1 / 2), function(mean_power) {
    # A multiplier scales its members about 0.
    centre <- if (mean_power < 1) replace(0 * medians, k, medians[k]) else medians
    x <- transform_rows(new_scaled_matrix(points$position, centre))
    c(estimate_flow_rate(x, points$score, candidate, mean_power), list(mean_power = mean_power, centre = centre, x = x))
  })
  form <- forms[[which.min(vapply(forms, `[[`, 0, "error"))]]
  fits <- if (form$has_member) {
    fit_flow_members(build_flow_design(form$x, points$score, k, form$rate, form$mean_power), is_exhaustive)
  }
  if (length(fits) == 0) {
    return(NULL)
  }
  flow <- list(
    coordinate = k, rate = form$rate, is_multiplier = form$mean_power < 1, step = 1, centre = form$centre,
    members = vapply(fits, `[[`, 0L, "member"), parents = vapply(fits, `[[`, integer(max_flow_parents), "parents"),
    coefficients = vapply(fits, `[[`, numeric(4 + 2 * max_flow_parents), "coefficients")
  )
  decentred <- decentre_points(list(flow), points)
  score_sd <- stats::sd(decentred$score[, k])
  is_funnel <- !is_exhaustive || stats::sd(decentred$log_jacobian) > min_log_jacobian_sd
  if (isTRUE(is_funnel && score_sd < max_flow_score_ratio * stats::sd(points$score[, k]))) {
    # A score that is nearly constant, as in an exponential tail, does not limit the step.
    replace(flow, "step", flow_step_factor * min(1 / score_sd, max(stats::sd(form$x[, k]), 2 / abs(form$rate))))
  }
}

# The rate is fitted to this many members, of which one may be the group's mean.
flow_pilot_count <- 3

# The rate is 2 for a log sd, 1 for a log variance and -1 for a log precision. An estimate this near is rounded.
flow_rate_tolerance <- 0.15

# The error has local minima in the rate. So the usual rates are tried, and one in the draws' own units, and the best is
# refined within a factor of 2. Returns the `rate`, the pilots' `error`, and the flag `has_member`: is any
# pilot a member?
estimate_flow_rate <- function(x, score, candidate, mean_power) {
  k <- candidate$coordinate
  pilots <- utils::head(setdiff(order(-abs(candidate$t)), k), flow_pilot_count)
  pilot_score <- score[, pilots, drop = FALSE]
  fit_pilots <- function(rate, columns = seq_len(ncol(x))) {
    responses <- match(pilots, columns)
    design <- build_flow_design(select_columns(x, columns), pilot_score, match(k, columns), rate, mean_power, responses)
    fits <- lapply(responses, select_flow_terms, design = design)
    list(
      rate = rate, error = sum(log(vapply(fits, `[[`, 0, "error"))), t = vapply(fits, `[[`, 0, "t"),
      columns = union(k, columns[design$variable[unlist(lapply(fits, `[[`, "terms"))]])
    )
  }
  trials <- lapply(-sign(sum(candidate$t^3)) * c(1, 2, 2 / stats::sd(x[, k])), fit_pilots)
  best <- trials[[which.min(vapply(trials, `[[`, 0, "error"))]]
  refined <- stats::optimize(
    function(power) fit_pilots(best$rate * 2^power, best$columns)$error, c(-1, 1), tol = flow_rate_tolerance / 2
  )
  rate <- best$rate * 2^refined$minimum
  is_member <- function(fit) any(fit$t > min_flow_t, na.rm = TRUE)
  list(rate = if (abs(round(rate) / rate - 1) < flow_rate_tolerance) round(rate) else rate,
       error = min(best$error, refined$objective),
       has_member = is_member(best) || is_member(fit_pilots(rate, best$columns)))
}

# The features, with norms of 1, and their products with the scores of the coordinates `responses`. Each feature is a
# `power` of w times a coordinate, its `variable`, which is 0 for an intercept. The first two powers are the mean's.
build_flow_design <- function(x, score, k, rate, mean_power, responses = seq_len(ncol(x))) {
  collect_garbage(x)
  w <- exp(pmin(-rate * x[, k], log(.Machine$double.xmax) / 4))
  # A member's score has a variance of about lambda + a w.
  weight <- 1 / sqrt(1 + w)
  powers <- unique(c(0, mean_power, 1))
  features <- do.call(cbind, lapply(powers, function(power) cbind(1, x) * (weight * w^power)))
  squares <- colSums(features^2)
  unit <- ifelse(squares > 0, 1 / sqrt(squares), 0)
  features <- transform_rows(new_scaled_matrix(features, factor = unit))
  score <- score * weight
  collect_garbage(x)
  list(
    features = features, cross = multiply_matrices(features, score, TRUE), unit = unit, squares = colSums(score^2),
    # A few responses need only a few of its columns.
    gram = if (length(responses) == ncol(x)) multiply_matrices(features, features, TRUE),
    responses = responses, variable = rep(0:ncol(x), length(powers)), power = rep(powers, each = 1 + ncol(x)),
    mean_power = mean_power, coordinate = k, row_count = nrow(x)
  )
}

# A member has at most this many parents, each of which must cut the residual sum of squares to this fraction.
max_flow_parents <- 4L
max_parent_error_ratio <- 0.8

# A parent must also explain this fraction of the score. Where the model is only nearly exact, as for the logit of a
# bounded sd, other members would be chosen to fit the small remainder, and so leave the group.
min_parent_fraction <- 1e-3

# Sums of squares below this fraction of their total are rounding error.
flow_tolerance <- 1e-12

#' Regresses the score of coordinate `j` on its own features, and on parents' features by forward selection
#' @param excluded Integer vector: coordinates that may not be parents.
#' @param has_data Flag: include the features that have no factor w?
#' @return A list of the selected `terms`, their `estimates`, the `t` statistic of a, and the residual `error`.
#' @noRd
select_flow_terms <- function(design, j, excluded = NULL, has_data = TRUE) {
  is_allowed <- design$power %in% c(if (has_data) 0, design$mean_power)
  # In this order, the term of a is tested given the other three.
  own <- c(which(is_allowed & design$variable == 0),
           which(design$power %in% c(if (has_data) 0, 1) & design$variable == j))
  is_allowed <- is_allowed & !design$variable %in% c(0, j, design$coordinate, excluded)
  response <- match(j, design$responses)
  cross <- design$cross[, response]
  norm <- rep(1, length(cross))
  error <- total <- design$squares[response]
  cholesky <- terms <- gains <- NULL
  for (step in seq_len(length(own) + max_flow_parents)) {
    reduction <- cross^2 / pmax(norm, flow_tolerance)
    term <- c(own[step], which.max(reduction * is_allowed))[1 + (step > length(own))]
    min_reduction <- max((1 - max_parent_error_ratio) * error, min_parent_fraction * total)
    if (step > length(own) && !isTRUE(is_allowed[term] && reduction[term] > min_reduction)) break
    pivot <- sqrt(max(norm[term], flow_tolerance))
    products <- design$gram[, term] %||% drop(crossprod(design$features, design$features[, term]))
    column <- (products - if (step > 1) drop(cholesky %*% cholesky[term, ]) else 0) / pivot
    column[term] <- pivot
    terms <- c(terms, term)
    gains <- c(gains, cross[term] / pivot)
    cholesky <- cbind(cholesky, column)
    cross <- cross - column * gains[step]
    norm <- norm - column^2
    error <- error - gains[step]^2
    is_allowed[term] <- FALSE
  }
  error <- max(error, flow_tolerance * total, .Machine$double.xmin)
  inverse <- forwardsolve(cholesky[terms, , drop = FALSE], diag(length(terms)))
  estimates <- colSums(inverse * gains)
  se <- sqrt(sum(inverse[, length(own)]^2) * error / design$row_count)
  list(
    terms = terms, estimates = estimates * design$unit[terms], t = -estimates[length(own)] / se,
    error = error / max(total, .Machine$double.xmin)
  )
}

# Where the data are not normal, a member may be chosen by chance as a parent with no factor w. It stays a member if its
# t statistic exceeds this. In the BUGS example Seeds, members have over 7 and fixed effects under 4.
min_data_parent_t <- 6

# A list with the `member`, `parents` and `coefficients` of each coordinate whose precision depends on w.
fit_flow_members <- function(design, is_exhaustive) {
  coordinates <- setdiff(seq_along(design$squares), design$coordinate)
  fits <- lapply(coordinates, select_flow_terms, design = design)
  members <- parents <- data_parents <- integer()
  # The score of a group's mean also grows with w. It is a parent of members that fit better, and so is not a member.
  for (index in order(vapply(fits, `[[`, 0, "error"))) {
    min_t <- if (coordinates[index] %in% data_parents) min_data_parent_t else min_flow_t
    if (isTRUE(fits[[index]]$t > min_t) && !coordinates[index] %in% parents) {
      terms <- fits[[index]]$terms
      members <- c(members, coordinates[index])
      parents <- c(parents, design$variable[terms[design$power[terms] > 0 | !is_exhaustive]])
      data_parents <- c(data_parents, design$variable[terms])
    }
  }
  fits <- Map(function(j, fit) {
    others <- setdiff(members, j)
    if (any(design$variable[fit$terms] %in% others)) fit <- select_flow_terms(design, j, others)
    member <- new_flow_member(design, j, fit)
    if (isTRUE(member$coefficients[1] > 0)) member else
      new_flow_member(design, j, select_flow_terms(design, j, others, has_data = FALSE))
  }, members, fits[match(members, coordinates)])
  Filter(function(fit) all(is.finite(fit$coefficients)) && fit$coefficients[2] > 0, fits)
}

# Unused parents are the scale's coordinate, with slopes of zero.
new_flow_member <- function(design, j, fit) {
  estimates <- t(matrix(replace(0 * design$unit, fit$terms, fit$estimates), 1 + length(design$squares)))
  parents <- c(setdiff(design$variable[fit$terms], c(0L, j)), rep(design$coordinate, max_flow_parents))
  parents <- parents[seq_len(max_flow_parents)]
  precision <- -estimates[c(1, nrow(estimates)), 1 + j]
  list(member = j, parents = parents, coefficients = c(precision, estimates[1:2, 1 + c(0, parents)]))
}

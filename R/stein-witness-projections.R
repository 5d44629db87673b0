# Scores projected onto one or two standardised variables. A projection is a list of their `whitening` matrix; the
# `score` and the `weight` of the splines' second derivatives in those coordinates; whether it is `marginal`; and for
# one variable, optionally the `target`'s mean and sd.

# Data common to all projections: the variables `y`, and their control variates, fitted to the stationary draws.
build_witness_context <- function(draws, stationary, marginals, y, threads) {
  count <- length(stationary$rows)
  fold_lengths <- cut_blocks(count, count / field_fold_count)$lengths
  points <- list(rows = stationary$rows, weight = rep(1, count), block_lengths = fold_lengths)
  design <- select_training_rows(points, count)
  fields <- fit_stein_fields(draws, y[stationary$rows, , drop = FALSE], marginals$coordinate, design,
                             fit_stationary_preconditioner(stationary, threads), threads, field_error_tolerance)
  chunks <- map_fold_chunks(nrow(y), 1L, max(NROW(fields$terms), ncol(y)), function(rows, fold, block) {
    evaluate_marginal_controls(draws, marginals, fields, rows, fold, threads)
  })
  ess <- estimate_draws_ess(draws, threads)
  list(
    y = y, h = stack_field(chunks, "h"), derivative = stack_field(chunks, "derivative"),
    position = draws$position, score = draws$score, marginals = marginals, fields = fields,
    stationary_rows = stationary$rows, ess = ess, batches = choose_batch_lengths(nrow(y), ess)
  )
}

# A ratio is marginal if the other variables leave less than this fraction of the field unexplained.
max_unexplained_fraction <- 0.1

project_variable <- function(j, context) {
  rows <- context$stationary_rows[select_spaced_rows(length(context$stationary_rows), 500)]
  y <- context$y[rows, j]
  derivative <- mean(context$derivative[rows, j])
  projection <- list(
    whitening = diag(1), score = cbind(context$h[, j] / derivative), weight = context$derivative[, j] / derivative
  )
  usable <- is.finite(sum(projection$score, projection$weight)) && stats::quantile(projection$weight[rows], 0.01) > 0
  projection$marginal <- usable && {
    basis <- t(.Call(ffi_evaluate_witness_basis, cbind(y)))
    unexplained <- colMeans(stats::.lm.fit(basis, cbind(projection$score[rows], projection$weight[rows]))$residuals^2)
    all(unexplained <= max_unexplained_fraction * c(stats::var(projection$score[rows]), 1))
  }
  # A control variate that is linear in its variable is the score of a normal.
  slope <- stats::cov(y, projection$score[rows]) / stats::var(y)
  if (projection$marginal && slope < 0) {
    projection$target <- list(mean = mean(y) - mean(projection$score[rows]) / slope, sd = sqrt(-1 / slope))
  }
  if (projection$marginal) projection else project_conditional(j, context)
}

# Projects along the variable's unconstrained coordinate, with the others fixed. The last element of a simplex has no
# coordinate, and uses the previous one.
project_conditional <- function(j, context) {
  marginals <- context$marginals
  coordinate <- marginals$coordinate[j]
  derivative <- 1 / marginals$scale[j]
  if (is.na(coordinate)) {
    column <- marginals$columns[j]
    group_columns <- Find(function(group) column %in% group$columns, marginals$space$groups)$coordinate_columns
    if (!column %in% marginals$space$coordinate_columns) column <- group_columns[length(group_columns)]
    coordinate <- match(column, marginals$space$coordinate_columns)
    shifted <- context$position
    shifted[, coordinate] <- shifted[, coordinate] + derivative_step
    derivative <- (standardise_marginals(marginals, shifted)[, j] - context$y[, j]) / derivative_step
  }
  list(
    whitening = diag(1), score = cbind(context$score[, coordinate] / mean(derivative)),
    weight = rep_len(derivative / mean(derivative), nrow(context$y)),
    marginal = ncol(context$score) == 1
  )
}

project_pair <- function(columns, context) {
  coordinates <- context$marginals$coordinate[columns]
  normal <- !is.null(context$fields$constant) && all(context$fields$constant$error[columns] <= max_unexplained_fraction)
  score <- context$score[, coordinates]
  if (normal) {
    directions <- compute_constant_directions(context$fields, columns)
    score <- multiply_matrices(context$score, directions %*% solve(directions[coordinates, ], tol = 0))
  }
  cholesky <- chol(stats::cor(context$y[context$stationary_rows, columns]))
  list(
    whitening = backsolve(cholesky, diag(2)),
    score = multiply_matrices(score, context$marginals$scale[columns] * t(cholesky)),
    marginal = normal || ncol(context$score) == 2
  )
}

# Fitted Stein fields. For a vector field g, A g = s . g + div g has mean zero under the target. Regressing a response
# on such features gives a control variate: an approximation of the response whose mean under the target is known. Each
# fold, a segment of the draws, uses the field that was fitted to the other folds.

field_fold_count <- 4L

# With more features than this, the fit would take longer than the kernels do.
max_field_terms <- 450

# With fewer rows per feature the fit is mostly noise. Constant fields are exempt, as they are exact for a normal target
# at any row count.
min_rows_per_term <- 3

# Up to this dimension every linear field can be fitted, so rotating the coordinates loses nothing.
max_rotated_variables <- floor(sqrt(max_field_terms)) - 1

# A richer family of fields has heavier tails, so it must reduce the held-out error to this fraction.
max_error_ratio <- 0.8

# Added to the features' correlation matrix, which is singular for a normal target: rotations there have no feature.
field_ridge <- 1e-11

#' Selects the training draws
#' @param points A list of the `rows` and `weight` of each distinct draw, and the `block_lengths`.
#' @return A list of the `rows`, `weight` and `fold` of at most `max_rows` of them, and each block's `block_fold`.
#' @noRd
select_training_rows <- function(points, max_rows) {
  blocks <- length(points$block_lengths)
  block_fold <- as.integer(ceiling(seq_len(blocks) * min(field_fold_count, blocks) / blocks))
  chosen <- select_spaced_rows(length(points$rows), max_rows)
  fold <- block_fold[find_row_groups(chosen, points$block_lengths)]
  list(rows = points$rows[chosen], weight = points$weight[chosen], fold = fold, block_fold = block_fold)
}

# The terms of a sparse family refer to single variables, so these are standardised but not rotated.
choose_field_transform <- function(whitening) {
  if (length(whitening$centre) <= max_rotated_variables) whitening else whitening[c("centre", "scale")]
}

# Row k is the derivative of the unconstrained coordinates with respect to transformed coordinate k.
compute_transform_jacobian <- function(transform, rows = seq_along(transform$scale),
                                       columns = seq_along(transform$scale)) {
  (transform$backward[rows, columns, drop = FALSE] %||% outer(rows, columns, "==")) *
    rep(transform$scale[columns], each = length(rows))
}

# The constant fields of these `responses`, as columns in unconstrained coordinates.
compute_constant_directions <- function(fields, responses) {
  coefficients <- select_columns(fields$constant$coefficients, responses)
  transform <- fields$transform
  if (is.null(transform$backward)) {
    coefficients * transform$scale
  } else {
    multiply_matrices(compute_transform_jacobian(transform), coefficients, TRUE)
  }
}

# Terms are rows of three numbers: see field_term in src/stein/fields.h.
new_field_terms <- function(direction, first = 0L, second = 0L) cbind(direction, first, second, deparse.level = 0)

# Each family adds terms to the previous one, and has `capacity` for that many. `hubs` orders the coordinates by
# decreasing error. A variable's own terms model skew and tails, and together scale a hierarchy's groups with their sd.
# Terms in a hub model the dependence of the other variables on it.
field_families <- list(
  function(d, capacity, hubs) new_field_terms(seq_len(d)),
  function(d, capacity, hubs) {
    each <- seq_len(d)
    rbind(new_field_terms(each, each), new_field_terms(each, each, each))
  },
  function(d, capacity, hubs) {
    terms <- new_field_terms(seq_len(d), rep(utils::head(hubs, capacity %/% max(1, d - 1)), each = d))
    terms[terms[, 1] != terms[, 2], , drop = FALSE]
  },
  function(d, capacity, hubs) {
    if (d^2 * (d + 1) / 2 <= min(capacity, max_field_terms / 3)) {
      terms <- new_field_terms(seq_len(d), rep(seq_len(d), each = d), rep(seq_len(d), each = d^2))
      terms[terms[, 2] <= terms[, 3] & (terms[, 1] != terms[, 2] | terms[, 1] != terms[, 3]), , drop = FALSE]
    }
  }
)

# The degree of each family's features, for a target that is nearly normal.
field_degrees <- c(1, 3, 3, 3)

compute_field_features <- function(points, terms) .Call(ffi_evaluate_field_features, points, terms)

#' Fits a field to each response
#' @param y Double matrix of standardised responses at `design$rows`.
#' @param coordinate Integer vector: each response's unconstrained coordinate, or `NA`.
#' @param tolerance Number: no richer family is tried once every held-out error is at most this.
#' @return A list of:
#'   * the affine `transform`, the `terms` and their list_monomials();
#'   * `fits` by fold, with the `coefficients` (terms x responses); the `own_components` (monomials x responses) of each
#'     field, along its response's coordinate; and each response's estimated mean under the target, or `centre`;
#'   * each response's held-out `error` and `degree`, and the `constant` fields' `error` and mean `coefficients`.
#'
#'   With no `terms`, each coefficient multiplies its response's own score.
#' @noRd
fit_stein_fields <- function(draws, y, coordinate, design, whitening, threads, tolerance) {
  d <- ncol(draws$position)
  training <- length(design$rows) - max(tabulate(design$fold))
  if (d > min(max_dense_dim, 0.8 * training)) {
    return(fit_diagonal_fields(draws, y, coordinate, design, whitening))
  }
  fields <- list(transform = choose_field_transform(whitening), error = rep(1, ncol(y)), degree = rep(1, ncol(y)))
  terms <- NULL
  for (family in seq_along(field_families)) {
    capacity <- min(max_field_terms, training %/% min_rows_per_term) - NROW(terms)
    hubs <- unique(c(stats::na.omit(coordinate[order(fields$error, decreasing = TRUE)]), seq_len(d)))
    new_terms <- field_families[[family]](d, capacity, hubs)
    if (family > 1 && !NROW(new_terms) %in% seq_len(max(0, capacity))) next
    terms <- rbind(terms, new_terms)
    collect_garbage(y)
    features <- compute_training_features(draws, fields$transform, terms, design$rows, threads)
    candidate <- cross_fit_features(features, y, design, threads)
    features <- NULL
    collect_garbage(y)
    if (family == 1) fields$constant <- average_fold_fits(candidate)
    fields <- keep_better_fits(fields, candidate, terms, field_degrees[family])
    if (all(fields$error <= tolerance) || is_worse_than_baseline(candidate, family, d)) break
  }
  add_own_components(fields, replace(coordinate, is.na(coordinate), 1L))
}

compute_training_features <- function(draws, transform, terms, rows, threads) {
  # Those of constant fields are the scores, which saves two copies of wide draws.
  if (nrow(terms) == ncol(draws$score)) {
    return(precondition_scores(draws$score, transform, threads, rows))
  }
  compute_field_features(precondition_points(draws, transform, threads, rows), terms)
}

average_fold_fits <- function(fit) {
  list(coefficients = Reduce(`+`, lapply(fit$fits, `[[`, "coefficients")) / length(fit$fits), error = fit$error)
}

# The fields' distinct `terms` without a direction, and each term's `index` among them.
list_monomials <- function(terms) {
  keys <- terms[, 2] * (max(terms) + 1) + terms[, 3]
  list(terms = cbind(0L, terms[!duplicated(keys), 2:3, drop = FALSE]), index = match(keys, unique(keys)))
}

add_own_components <- function(fields, own) {
  fields$monomials <- list_monomials(fields$terms)
  jacobian <- compute_transform_jacobian(fields$transform, fields$terms[, 1], own)
  fields$fits <- lapply(fields$fits, function(fit) {
    collect_garbage(jacobian)
    c(fit, list(own_components = rowsum(fit$coefficients * jacobian, fields$monomials$index)))
  })
  fields
}

# If heavy-tailed features predict worse than the mean, a few hubs among many variables will not correct that.
is_worse_than_baseline <- function(candidate, family, d) {
  family > 1 && d > max_rotated_variables && stats::median(candidate$error) > 1
}

keep_better_fits <- function(fields, candidate, terms, degree) {
  better <- candidate$error < max_error_ratio * fields$error & (is.null(fields$terms) | fields$error > field_ridge)
  if (is.null(fields$terms)) better <- candidate$error < 1
  if (!is.null(fields$terms) && !any(better)) {
    return(fields)
  }
  fields$fits <- if (all(better)) candidate$fits else lapply(seq_along(candidate$fits), function(fold) {
    fit <- candidate$fits[[fold]]
    previous <- fields$fits[[fold]]
    fit$coefficients[, !better] <- 0
    fit$coefficients[seq_len(NROW(fields$terms)), !better] <- previous$coefficients[, !better] %||% 0
    fit$centre[!better] <- previous$centre[!better] %||% 0
    fit
  })
  fields$terms <- terms
  fields$error[better] <- candidate$error[better]
  fields$degree[better] <- degree
  fields
}

# Least squares without each fold, and its mean squared error on that fold.
cross_fit_features <- function(features, y, design, threads) {
  summary <- summarise_columns(features)
  factor <- ifelse(summary$sd > 1e-10 * abs(summary$mean) & summary$sd < 1e150, 1 / summary$sd, 0)
  fit <- .Call(
    ffi_cross_fit_features, new_scaled_matrix(features, summary$mean, factor), y,
    list(weight = design$weight, fold_lengths = tabulate(design$fold), ridge = field_ridge), threads
  )
  error <- fit$squares / sum(design$weight)
  list(fits = fit$fits, error = replace(error, !is.finite(error), Inf))
}

# Where there are too many variables for a matrix, or too few draws, each is regressed on its own score alone.
fit_diagonal_fields <- function(draws, y, coordinate, design, whitening) {
  own <- replace(coordinate, is.na(coordinate), 1L)
  weights <- proportions(outer(design$fold, unique(design$fold), "!=") * design$weight, 2)
  compute_fold_means <- function(x) multiply_matrices(x, weights, TRUE)
  chunks <- map_chunks(ncol(y), nrow(y), function(j) {
    response <- y[, j, drop = FALSE]
    score <- draws$score[design$rows, own[j], drop = FALSE]
    offset <- summarise_columns(score)$mean
    score <- transform_rows(new_scaled_matrix(score, offset, whitening$scale[own[j]]))
    means <- lapply(list(score = score, response = response), compute_fold_means)
    slope <- (compute_fold_means(score * response) - means$score * means$response) /
      (compute_fold_means(score * score) - means$score^2)
    slope[!is.finite(slope) | is.na(coordinate[j])] <- 0
    list(coefficients = slope, centre = means$response - slope * (means$score + offset * whitening$scale[own[j]]))
  })
  parts <- lapply(c(coefficients = "coefficients", centre = "centre"), stack_field, parts = chunks)
  fits <- lapply(seq_len(ncol(weights)), function(fold) {
    slope <- parts$coefficients[, fold]
    list(coefficients = slope, centre = parts$centre[, fold], own_components = rbind(slope * whitening$scale[own]))
  })
  list(
    transform = whitening[c("centre", "scale")], own = own, monomials = list_monomials(new_field_terms(1L)),
    fits = fits, degree = rep(1, ncol(y))
  )
}

# The control variates at `points` of one `fold`, in the fields' transformed coordinates.
evaluate_control_variates <- function(fields, points, fold, threads) {
  coefficients <- fields$fits[[fold]]$coefficients
  if (is.null(fields$terms)) {
    return(transform_rows(new_scaled_matrix(points$score[, fields$own, drop = FALSE], factor = coefficients)))
  }
  multiply_matrices(compute_field_features(points, fields$terms), coefficients, threads = threads)
}

# A cache line holds this many rows of a column.
min_chunk_rows <- 8

#' Maps over all the points, in chunks that each lie within one fold
#' @param callback Function of the points' indices, their fold, and their block indices.
#' @return A list of its results.
#' @noRd
map_fold_chunks <- function(block_lengths, block_fold, width, callback) {
  ends <- cumsum(block_lengths)
  width <- min(width, values_per_chunk / min_chunk_rows)
  map_chunks(max(ends), width, breaks = unique(ends[!duplicated(block_fold, fromLast = TRUE)]), function(index) {
    block <- find_row_groups(index, block_lengths)
    callback(index, block_fold[block[1]], block)
  })
}

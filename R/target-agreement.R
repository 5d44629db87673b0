# Compares a user's score with finite differences of the log density.

score_tolerance <- 1e-3
# Precomputed scores, and their draws, may have been rounded in a file.
stored_score_tolerance <- 0.2

#' @param score Double matrix of constrained-scale scores at `rows` of `x`.
#' @return A list of `log_density`, and of matrices shaped like `score`: `score`, `numerical`, `error` and `wrong`.
#' @noRd
compare_score <- function(target, x, rows, score, tolerance, format_location) {
  target$numerical <- TRUE
  project_score <- function(score) project_on_tangents(target$space, x[rows, , drop = FALSE], score)
  compute_differences <- function(...) {
    differences <- suppressWarnings(differentiate_rows(set_difference_scale(target, ...), x, rows, format_location))
    differences$residual <- project_score(score) - project_score(differences$score)
    differences
  }
  scales <- estimate_scales(target, x)
  estimate <- compute_differences(scales)
  # Near a zero of the score, the curvature sets the tolerance. At a kink, any subgradient is accepted.
  wrong <- abs(estimate$residual) > tolerance / estimate$scale + estimate$curvature / estimate$step
  if (any(wrong, na.rm = TRUE)) {
    # Declaring a noise of 1 fixes each step at a tenth of its scale.
    results <- lapply(3 * 10^-(0:6), function(size) {
      compute_differences(size * scales, 1, may_shrink = FALSE, may_grow = FALSE)
    })
    wrong <- wrong & vapply(seq_len(ncol(x)), is_mismatch_stable, logical(length(rows)), results)
  }
  # In a constraint group the gradient is not unique, so the one nearest to the user's score is reported.
  numerical <- estimate$score
  grouped <- setdiff(seq_len(ncol(x)), get_scalar_columns(target$space))
  jacobian <- project_on_tangents(new_box_space(target$space), x[rows, , drop = FALSE], array(1, dim(score)))
  numerical[, grouped] <- (score - ifelse(estimate$residual == 0, 0, estimate$residual / jacobian))[, grouped]
  list(
    log_density = estimate$log_density, score = score, numerical = numerical,
    error = abs(estimate$residual) * estimate$scale, wrong = !is.na(wrong) & wrong
  )
}

# A residual due to noise varies with the step size, and one due to a wrong score does not. `results` is in order
# of decreasing step size; the adjacent pair that agrees best on variable `j` decides.
is_mismatch_stable <- function(j, results) {
  varies <- vapply(results, function(result) any(result$score[, j] != 0 | result$curvature[, j] != 0, na.rm = TRUE), NA)
  # A rounded log density looks flat over short steps.
  residuals <- do.call(cbind, lapply(results[varies | !any(varies)], function(result) result$residual[, j]))
  if (ncol(residuals) < 2) {
    return(logical(nrow(residuals)))
  }
  changes <- abs(residuals[, -1, drop = FALSE] - residuals[, -ncol(residuals), drop = FALSE])
  change <- apply(changes, 2, max, 0, na.rm = TRUE)
  residual <- abs(residuals[, which.min(change)])
  residual > 10 * min(change) & apply(abs(residuals), 1, min, Inf, na.rm = TRUE) > residual / 10
}

#' Compares each coordinate with its score, at some `rows`
#' @param summarise Function from a matrix of positions to a list of further vectors by column.
#' @return A list by coordinate of the `mean_score`; the `variance_ratio` of the draws to a normal target; and `z`, the
#'   larger error of its location and scale features, in standard errors of independent draws.
#' @noRd
summarise_score_fit <- function(points, rows = seq_len(nrow(points$position)), summarise = function(position) NULL) {
  chunks <- map_chunks(ncol(points$position), length(rows), function(j) {
    position <- points$position[rows, j, drop = FALSE]
    score <- points$score[rows, j, drop = FALSE]
    centred <- transform_rows(new_scaled_matrix(position, colMeans(position)))
    features <- lapply(list(score, 1 + centred * score), summarise_columns)
    z <- lapply(features, function(feature) abs(feature$mean) / feature$sd * sqrt(length(rows)))
    c(summarise(position), list(
      mean_score = features[[1]]$mean, variance_ratio = 1 - features[[2]]$mean,
      z = pmax(z[[1]], z[[2]], 0, na.rm = TRUE)
    ))
  })
  do.call(Map, c(c, chunks))
}

# Probing each variable takes time quadratic in their number, so at most this many are probed by each criterion.
max_probed_variables <- 250

# The first `columns` of every array, then the second, and so on, as the elements of an array share their formula.
select_probed_columns <- function(labels, columns) {
  if (length(columns) <= max_probed_variables) {
    return(columns)
  }
  arrays <- split_by_base_name(labels, columns)
  unlist(arrays, use.names = FALSE)[order(sequence(lengths(arrays)))[seq_len(max_probed_variables)]]
}

# A wrong score changes a verdict only by its misfit to the draws, so the variables that fit worst are probed too.
find_unprobed_columns <- function(space, x, score) {
  columns <- get_scalar_columns(space)
  if (length(columns) > 2 * max_probed_variables) {
    z <- summarise_score_fit(list(position = x, score = score))$z[columns]
    setdiff(columns, c(select_probed_columns(space$labels, columns), columns[order(-z)[seq_len(max_probed_variables)]]))
  }
}

# Runs before every test. Aborts if `score` disagrees with the log density at the pilot rows of `x`.
check_score_agreement <- function(target, x, score, is_precomputed, format_location) {
  rows <- select_pilot_rows(x)
  tolerance <- if (is_precomputed) stored_score_tolerance else score_tolerance
  target$space <- fix_variables(target$space, find_unprobed_columns(target$space, x, score), "unused")
  comparison <- compare_score(target, x, rows, score[rows, , drop = FALSE], tolerance, format_location)
  if (!any(comparison$wrong)) {
    return(invisible())
  }
  index <- arrayInd(which.max(comparison$wrong * pmin(comparison$error, 1)), dim(comparison$wrong))
  abort_score_mismatch(comparison, index, target$space$labels, format_location(rows[index[1]]), is_precomputed)
}

abort_score_mismatch <- function(comparison, index, labels, location, is_precomputed) {
  abort(
    paste(if (is_precomputed) "{.arg score}" else "The score of {.arg target}", "disagrees with the log density. At
      {location} it is {signif(comparison$score[index], 4)} for {labels[index[2]]}, but finite differences give
      {signif(comparison$numerical[index], 4)}."),
    "{explain_score_mismatch(comparison, labels)}",
    "Correct it, or omit it to have it computed from the log density."
  )
}

explain_score_mismatch <- function(comparison, labels) {
  is_mismatched <- colSums(comparison$wrong) > 0
  suffix <- if (all(is_mismatched)) "" else paste(" for", toString(labels[is_mismatched], width = 80))
  ratio <- (comparison$score / comparison$numerical)[comparison$wrong]
  log_density <- comparison$log_density[row(comparison$wrong)[comparison$wrong]]
  is_constant <- function(x) length(x) > 1 && all(is.finite(x)) && diff(range(x)) < 0.01
  # If the log density is nearly constant, any ratio could be its normalising constant, so that is fixed at 1.
  log_constant <- if (diff(range(log_density)) < 0.02) 0
  positive <- isTRUE(all(ratio > 0))
  if (isTRUE(all(abs(ratio + 1) < 0.01))) {
    sprintf("Its sign is flipped%s: it is the gradient of the negative log density.", suffix)
  } else if (positive && is_constant(c(log(ratio) - log_density, log_constant))) {
    "It is the gradient of the density, not of its logarithm."
  } else if (positive && is_constant(log(ratio))) {
    sprintf("It is %.3g times the gradient%s: look for a missing constant.", ratio[1], suffix)
  } else {
    sprintf("Check the derivative of each term%s, and the order of the variables.", suffix)
  }
}

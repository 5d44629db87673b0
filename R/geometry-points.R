# Points are what the C sweep takes: a list of `position`, `score`, `weight` (NULL for ones) and `block_lengths`.

#' Merges each run of repeated draws into one weighted point
#' @param block_lengths Integer vector: the number of draws in each block. No run crosses a block's end.
#' @param weights Double vector with a value per draw, or NULL.
#' @return A list of the `rows` at which the runs start, their `weight`, and the runs' `block_lengths`.
#' @noRd
find_distinct_runs <- function(draws, block_lengths, weights = get_relative_weights(draws)) {
  .Call(ffi_merge_repeats, list(
    position = draws$position, score = draws$score, weight = weights, block_lengths = as.integer(block_lengths)
  ))
}

# The runs of find_distinct_runs(), as preconditioned points.
merge_points <- function(draws, preconditioner, threads, block_lengths = nrow(draws$position),
                          weights = get_relative_weights(draws)) {
  collect_garbage(draws$position)
  runs <- find_distinct_runs(draws, block_lengths, weights)
  c(precondition_points(draws, preconditioner, threads, runs$rows), runs)
}

precondition_points <- function(draws, preconditioner, threads, rows = NULL) {
  list(
    position = precondition_positions(draws$position, preconditioner, threads, rows),
    score = precondition_scores(draws$score, preconditioner, threads, rows)
  )
}

precondition_scores <- function(score, preconditioner, threads, rows = NULL) {
  transform_rows(new_scaled_matrix(score, factor = preconditioner$scale), preconditioner$backward, rows, threads)
}

precondition_positions <- function(position, preconditioner, threads, rows = NULL) {
  centred <- new_scaled_matrix(position, preconditioner$centre, 1 / preconditioner$scale)
  transform_rows(centred, preconditioner$forward, rows, threads)
}

#' Weighted sums of h over each pair of blocks, a point with itself included
#' @param kernels List of kernels whose bandwidths are set.
#' @param landmarks Points. If given, the sums are between each landmark and each block.
#' @return An array: blocks (or landmarks) x blocks x kernels.
#' @noRd
compute_block_sums <- function(points, kernels, threads, landmarks = NULL) {
  progress <- new_progress_callback("Comparing draws")
  check_no_overflow(.Call(ffi_compute_block_sums, points, landmarks, kernels, threads, progress))
}

compute_kernel_matrix <- function(points, kernel, threads) {
  progress <- new_progress_callback("Comparing draws")
  check_no_overflow(.Call(ffi_compute_stein_matrix, points, list(kernel), threads, progress))
}

# h(x, x) for each point: the squared norm of its score, plus a constant for each dimension.
compute_stein_diagonal <- function(points, kernel) {
  origin <- list(position = matrix(0), score = matrix(0))
  sum_row_squares(new_scaled_matrix(points$score))$sum +
    ncol(points$score) * compute_kernel_matrix(origin, kernel, 1L)[1]
}

sum_block_weights <- function(points) drop(sum_segments(points$weight, points$block_lengths))

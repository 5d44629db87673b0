# Tall matrices, with a row per draw.

summarise_columns <- function(x) .Call(ffi_summarise_columns, x)

new_scaled_matrix <- function(values, centre = 0, factor = 1) {
  list(values = values, centre = rep_len(centre, ncol(values)), factor = rep_len(factor, ncol(values)))
}

# A constant column becomes zeros.
standardise_columns <- function(x, summary = summarise_columns(x)) {
  new_scaled_matrix(x, summary$mean, 1 / ifelse(summary$sd > 0, summary$sd, 1))
}

# The `sum` of each row's squares, and the `largest` of them.
sum_row_squares <- function(x) .Call(ffi_sum_row_squares, x)

# A row for the sum of each run of consecutive rows, of these `lengths`.
sum_segments <- function(x, lengths) .Call(ffi_sum_segments, list(position = x, block_lengths = as.integer(lengths)))

compute_cross_covariance <- function(a, b, threads) {
  .Call(ffi_compute_cross_moments, a, b, threads) / max(1, nrow(a$values) - 1)
}

compute_gram <- function(x) .Call(ffi_compute_gram, x)

transform_rows <- function(x, rotation = NULL, rows = NULL, threads = 1L) {
  .Call(ffi_transform_rows, x, rows, rotation, threads)
}

# At most `max_rows` row indices, evenly spaced from 1 to `n`.
select_spaced_rows <- function(n, max_rows) {
  if (n <= max_rows) seq_len(n) else as.integer((seq_len(max_rows) - 0.5) * n / max_rows) + 1L
}

# As `[`, but with no copy if every row or column is selected.
select_rows <- function(x, rows) if (identical(rows, seq_len(NROW(x)))) x else x[rows, , drop = FALSE]
select_columns <- function(x, columns) if (identical(columns, seq_len(ncol(x)))) x else x[, columns, drop = FALSE]

# For each row, the index of the first that equals it.
match_rows <- function(x) .Call(ffi_match_rows, x) %||% seq_len(nrow(x))

# The distinct rows among at most `max_rows` evenly spaced rows.
select_distinct_rows <- function(position, max_rows) {
  selected <- select_rows(position, select_spaced_rows(nrow(position), max_rows))
  select_rows(selected, unique(match_rows(selected)))
}

compute_column_medians <- function(x) .Call(ffi_compute_column_medians, x)

# An upper triangular R with R'R = X'WX, computed without squaring the condition number. Chunking the rows keeps
# them in the cache and lets the user interrupt.
compute_gram_cholesky <- function(x, weights = rep(1, nrow(x))) {
  chunk_size <- max(1024, ncol(x))
  cholesky <- NULL
  for (first in seq(1, nrow(x), by = chunk_size)) {
    rows <- first:min(first + chunk_size - 1, nrow(x))
    cholesky <- qr.R(qr(rbind(cholesky, unname(x[rows, , drop = FALSE]) * sqrt(weights[rows])), tol = 0))
  }
  cholesky
}

subset_points <- function(points, rows) {
  list(position = select_rows(points$position, rows), score = select_rows(points$score, rows))
}

# Binds the rows of the field `name` of each list in `parts`.
stack_field <- function(parts, name) do.call(rbind, lapply(parts, `[[`, name))

select_spaced_points <- function(points, max_rows) {
  subset_points(points, select_spaced_rows(nrow(points$position), max_rows))
}

# Returns the index, or 0 if all values are finite.
find_first_nonfinite <- function(values) .Call(ffi_find_non_finite, values)

check_no_overflow <- function(values) {
  if (!is.finite(sum(values))) {
    abort(
      "The Stein kernel overflows: the draws, scores or bandwidth are too extreme for double precision.",
      "Look for diverged draws, or rescale the variables."
    )
  }
  values
}

# a %*% b, or crossprod(a, b) if `transpose_a`, at full speed on any BLAS.
multiply_matrices <- function(a, b, transpose_a = FALSE, threads = 1L) {
  .Call(ffi_multiply_matrices, a, b, transpose_a, threads)
}

# The inverse of the upper Cholesky factor, or NULL if there is none.
invert_cholesky <- function(x) .Call(ffi_invert_cholesky, x)

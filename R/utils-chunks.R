# Bounds the memory that work on large matrices takes.

# A chunk of this many values fits in the second-level cache.
values_per_chunk <- 2^18

# R lets its heap reach 1.7 times the most that was ever in use before it collects garbage. A collection of the recent
# objects takes a millisecond, about a tenth of the time that this many values take to compute.
values_per_collection <- 2^20

#' Maps over consecutive chunks of the rows or columns of a matrix
#' @param count Whole number of rows or columns.
#' @param width Whole number of values in each.
#' @param callback Function of a chunk's indices.
#' @param breaks Integer vector: indices at which a chunk must end.
#' @return A list of the results of `callback`.
#' @noRd
map_chunks <- function(count, width, callback, breaks = count) {
  size <- ceiling(values_per_chunk / width)
  lasts <- if (count <= size) breaks else sort(unique(c(breaks, seq_len(count %/% size) * size)))
  starts <- c(0, lasts)
  lapply(seq_along(lasts), function(k) {
    collect_recent_garbage(starts[k] * width, lasts[k] * width)
    callback(seq.int(starts[k] + 1, length.out = lasts[k] - starts[k]))
  })
}

# For one step of a loop, which spans the values from `low` to `high` of all that the loop computes.
collect_recent_garbage <- function(low, high) {
  if (high %/% values_per_collection > low %/% values_per_collection) gc(FALSE, full = FALSE)
}

# Frees the copies that a step has made of `x`, before the next step makes its own. A full collection, which also frees
# older objects, takes as long as a test of a small matrix.
collect_garbage <- function(x) if (length(x) > values_per_chunk) gc(FALSE, full = length(x) > values_per_collection)

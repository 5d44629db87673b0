# Sums of the Stein kernel over each pair of blocks: from every pair of draws, or in linear time.

check_method <- function(method) check_choice(method, c("auto", "exact", "approximate"))

# Past this many draws, all the pairs would take several times as long as the rest of a test.
max_exact_draws <- 10000

resolve_method <- function(method, n, max_exact = max_exact_draws) {
  if (method != "auto") method else if (n > max_exact) "approximate" else "exact"
}

landmark_count <- 192

# A list with a blocks x blocks matrix for each kernel.
compute_kernel_grams <- function(points, kernels, options) {
  if (options$method == "exact") {
    sums <- compute_block_sums(points, kernels, options$threads)
    return(lapply(seq_along(kernels), function(k) matrix(sums[, , k], nrow(sums))))
  }
  lapply(compute_landmark_sums(points, kernels, options$threads), function(sums) compute_gram(t(sums)))
}

# Nystrom's approximation: each draw is projected on the span of the landmarks, in the kernel's own feature space. Any
# such features have mean zero under the target, so the level is kept. Returns landmarks x blocks for each kernel.
compute_landmark_sums <- function(points, kernels, threads, landmarks = select_spaced_points(points, landmark_count)) {
  sums <- compute_block_sums(points, kernels, threads, landmarks)
  lapply(seq_along(kernels), function(k) {
    between <- compute_kernel_matrix(landmarks, kernels[[k]], threads)
    # Nearly equal landmarks make the matrix singular.
    diag(between) <- diag(between) * (1 + 1e-8)
    multiply_matrices(
      check_no_overflow(invert_cholesky(between) %||% NaN), matrix(sums[, , k], nrow(sums)), TRUE, threads
    )
  })
}

# A discrepancy is reported as a number, so it needs a closer approximation than a test does. These values give it about
# a test's cost per draw.
discrepancy_landmark_count <- 512
max_segment_length <- 1024

# One kernel's blocks x blocks matrix, for a discrepancy. Landmarks would miss much of the noise that draws share with
# their neighbours, so the pairs within each segment of a block are always exact.
compute_discrepancy_gram <- function(points, kernel, method, threads) {
  if (method == "exact" || nrow(points$position) <= max_segment_length) {
    return(compute_kernel_grams(points, list(kernel), list(method = "exact", threads = threads))[[1]])
  }
  segments <- lapply(points$block_lengths, function(count) cut_blocks(count, min(count, max_segment_length))$lengths)
  block <- rep(seq_along(segments), lengths(segments))
  points$block_lengths <- unlist(segments)
  features <- t(
    compute_landmark_sums(points, list(kernel), threads, select_spaced_points(points, discrepancy_landmark_count))[[1]]
  )
  report_progress <- new_progress_callback("Comparing draws")
  within <- mapply(function(count, end) {
    rows <- end - count + seq_len(count)
    report_progress(end / nrow(points$position))
    segment <- c(subset_points(points, rows), list(weight = points$weight[rows], block_lengths = count))
    compute_block_sums(segment, list(kernel), threads)
  }, points$block_lengths, cumsum(points$block_lengths))
  compute_gram(rowsum(features, block)) + diag(c(rowsum(within - rowSums(features^2), block)), length(segments))
}

resolve_test_preconditioner <- function(draws, dependence, options) {
  precondition <- check_precondition(options$precondition, ncol(draws$position))
  if (identical(precondition, "auto")) {
    return(dependence$whitening)
  }
  new_preconditioner(draws, precondition, options$threads, covariance = dependence$covariance)
}

# This many points give a standard deviation to 2%.
scale_point_count <- 1000

estimate_score_scale <- function(points) {
  standardise_columns(select_rows(points$position, select_spaced_rows(nrow(points$position), scale_point_count)))$factor
}

# A kernel also responds to structure finer than a shift: rounding to one standard deviation moves the narrow kernel's
# feature by up to this multiple of its root mean square times that of the rounding error.
kernel_sensitivity <- 2

# From the root mean square of the kernel's Stein feature, under a normal target as wide as the draws.
compute_kernel_scale <- function(kernel, score_scale) {
  kernel_sensitivity * sqrt(compute_stein_diagonal(list(score = rbind(score_scale)), kernel))
}

# `sums` is what prepare_score_sums() returns.
build_kernel_statistics <- function(sums, kernels, draws, dependence, options) {
  Map(function(kernel, gram) {
    scale <- compute_kernel_scale(kernel, sums$score_scale)
    new_statistic(draws$labels, sums$size, dependence$pooled[["values"]], gram = gram, scale = scale, is_pooled = TRUE)
  }, kernels, compute_kernel_grams(sums$points, kernels, options))
}

compute_kernel_statistic <- function(draws, dependence, options) {
  sums <- prepare_score_sums(draws, dependence, options)
  kernel <- resolve_bandwidth(options$kernel, sums$points$position)
  list(
    records = assign_weights(build_kernel_statistics(sums, list(kernel), draws, dependence, options), c(kernel = 1)),
    diagnostics = sums$diagnostics, fields = list(method = paste("Kernel Stein test:", format(kernel)))
  )
}

# The solvers for stein_weights().

# Relative tolerance on the squared discrepancy.
weights_tolerance <- 1e-4

# A kernel matrix is numerically singular. This fraction of its diagonal is added, so that the minimum is attained.
weights_ridge <- 1e-9

# With H the Stein matrix, the v >= 0 that minimises v'Hv / 2 - sum(v) is proportional to the best weights. This follows
# the central path, on which each v times its slack, Hv - 1, is the same small number.
solve_exact_weights <- function(points, kernel, threads) {
  n <- nrow(points$position)
  low_rank <- factorise_stein_matrix(points, kernel, threads)
  diagonal <- low_rank$diagonal
  lengths <- cut_blocks(n, max(480, n / 16))$lengths
  multiply_h <- function(v) {
    weighted <- c(points, list(weight = v, block_lengths = lengths))
    rowSums(compute_block_sums(weighted, list(kernel), threads, points)) + weights_ridge * diagonal * v
  }
  v <- 1 / diagonal
  gradient <- multiply_h(v)
  scale <- sum(v) / sum(v * gradient)
  v <- v * scale
  gradient <- gradient * scale - 1
  slack <- rep(max(1, abs(gradient)), n)
  report_progress <- new_progress_callback("Weighting draws")
  step <- 0
  for (iteration in 1:200) {
    gap <- (sum(v * slack) + sum(v * abs(gradient - slack))) / sum(v)
    if (gap < weights_tolerance) break
    report_progress(min(1, max(0, log(gap) / log(weights_tolerance))))
    barrier <- mean(v * slack) * max(0.1, (1 - step)^2 / 2)
    remainder <- low_rank$residual + weights_ridge * diagonal + slack / v
    solve_low_rank <- new_woodbury_solver(low_rank$factor, remainder, threads)
    newton <- run_conjugate_gradients(multiply_h, slack / v, barrier / v - gradient, solve_low_rank)
    if (newton$steps > slow_cg_iterations && ncol(low_rank$factor) < max_factor_columns) {
      low_rank <- factorise_stein_matrix(points, kernel, threads, low_rank)
    }
    slack_change <- barrier / v - slack - slack / v * newton$solution
    step <- min(1, 0.99 / max(0, -newton$solution / v, -slack_change / slack))
    v <- v + step * newton$solution
    slack <- slack + step * slack_change
    gradient <- gradient + step * newton$h_solution
  }
  v
}

# A solve that needs more conjugate-gradient iterations than this extends the factor, up to `max_factor_columns`.
slow_cg_iterations <- 15
max_factor_columns <- 900

# The factor can be exact at its landmarks, which would then take all the weight. So this fraction of each draw's
# diagonal is added to its residual.
residual_ridge <- 1e-3

# The landmarks are chosen from this many draws. All draws are then processed in chunks of this size, to fit the cache.
weights_chunk_size <- 2000

# With H approximated by factor factor' + diag(residual), the optimal v is max(0, 1 - factor u) / residual, for the u
# that minimises the convex `objective`. Newton's method finds it.
solve_approximate_weights <- function(points, kernel, threads) {
  subsample <- select_spaced_points(points, weights_chunk_size)
  landmarks <- subset_points(subsample, factorise_stein_matrix(subsample, kernel, threads)$pivots)
  rows <- seq_len(nrow(points$position))
  chunks <- lapply(split(rows, (rows - 1L) %/% weights_chunk_size), function(rows) {
    chunk <- c(subset_points(points, rows), list(block_lengths = rep(1L, length(rows))))
    diagonal <- check_no_overflow(compute_stein_diagonal(chunk, kernel))
    factor <- compute_landmark_sums(chunk, list(kernel), threads, landmarks)[[1]]
    residual_sd <- sqrt(pmax(diagonal - colSums(factor^2), 0) + residual_ridge * diagonal)
    list(residual_sd = residual_sd, scaled = t(factor) / residual_sd)
  })
  evaluate_objective <- function(u) {
    excess <- lapply(chunks, function(chunk) pmax(0, 1 / chunk$residual_sd - chunk$scaled %*% u))
    list(u = u, excess = excess, objective = sum(u^2) + sum(unlist(excess, use.names = FALSE)^2))
  }
  current <- evaluate_objective(numeric(nrow(landmarks$position)))
  for (iteration in 1:100) {
    descent <- -current$u
    hessian <- diag(length(descent))
    for (k in seq_along(chunks)) {
      active <- chunks[[k]]$scaled * (current$excess[[k]] > 0)
      descent <- descent + drop(current$excess[[k]] %*% active)
      hessian <- hessian + multiply_matrices(active, active, TRUE, threads)
    }
    step <- solve(hessian, descent, tol = 0)
    if (sum(step * descent) < weights_tolerance * current$objective) break
    while ((trial <- evaluate_objective(current$u + step))$objective > current$objective) step <- step / 2
    current <- trial
  }
  unlist(Map(function(excess, chunk) excess / chunk$residual_sd, current$excess, chunks), use.names = FALSE)
}

pivot_rounds <- 6

#' Splits H into a low-rank part and a diagonal residual
#'
#' Each round takes its landmarks where most of the diagonal is still unexplained, which in few dimensions is the tails
#' (after Chen, Epperly, Tropp and Webber, arXiv:2207.06503).
#' @param low_rank An earlier result to add columns to, or `NULL`.
#' @return A list of H's `diagonal`, a `factor` with tcrossprod(factor) near H, its `pivots`, and the `residual`.
#' @noRd
factorise_stein_matrix <- function(points, kernel, threads, low_rank = NULL) {
  diagonal <- low_rank$diagonal %||% check_no_overflow(compute_stein_diagonal(points, kernel))
  low_rank <- low_rank %||% list(diagonal = diagonal, factor = matrix(0, length(diagonal), 0), residual = diagonal)
  singletons <- c(points, list(block_lengths = rep(1L, length(diagonal))))
  for (round in seq_len(pivot_rounds)) {
    quantiles <- stats::ppoints(landmark_count / pivot_rounds) * sum(low_rank$residual)
    pivots <- setdiff(findInterval(quantiles, cumsum(low_rank$residual), left.open = TRUE) + 1L, low_rank$pivots)
    if (length(pivots) == 0) break
    sums <- compute_block_sums(singletons, list(kernel), threads, subset_points(points, pivots))
    columns <- t(matrix(sums, length(pivots))) -
      multiply_matrices(low_rank$factor, t(low_rank$factor[pivots, , drop = FALSE]), threads = threads)
    ridge <- diag(weights_ridge * diagonal[pivots], length(pivots))
    inverse <- invert_cholesky(columns[pivots, , drop = FALSE] + ridge)
    if (is.null(inverse)) break
    columns <- multiply_matrices(columns, inverse, threads = threads)
    low_rank$pivots <- c(low_rank$pivots, pivots)
    low_rank$factor <- cbind(low_rank$factor, columns)
    low_rank$residual <- pmax(low_rank$residual - rowSums(columns^2), 0)
  }
  low_rank
}

# Solves (factor factor' + diag(diagonal)) x = b, by Woodbury's identity.
new_woodbury_solver <- function(factor, diagonal, threads) {
  scaled <- factor / sqrt(diagonal)
  inverse <- invert_cholesky(multiply_matrices(scaled, scaled, TRUE, threads) + diag(ncol(factor)))
  function(b) {
    b <- cbind(b / sqrt(diagonal))
    if (!is.null(inverse)) {
      b <- b - multiply_matrices(scaled, inverse %*% crossprod(inverse, multiply_matrices(scaled, b, TRUE)))
    }
    drop(b) / sqrt(diagonal)
  }
}

# An approximate `solution` of (H + diag(extra)) x = b, its product with H as `h_solution`, and the `steps` taken.
# Newton's method needs only one or two digits.
run_conjugate_gradients <- function(multiply_h, extra, b, precondition_vector) {
  result <- list(solution = 0 * b, h_solution = 0 * b)
  direction <- precondition_vector(b)
  initial_norm <- norm <- sum(b * direction)
  for (iteration in 1:50) {
    h_direction <- multiply_h(direction)
    step <- norm / sum(direction * (h_direction + extra * direction))
    if (!is.finite(step)) break
    result <- list(solution = result$solution + step * direction, h_solution = result$h_solution + step * h_direction)
    b <- b - step * (h_direction + extra * direction)
    z <- precondition_vector(b)
    if (sum(b * z) < 1e-4 * initial_norm) break
    direction <- z + sum(b * z) / norm * direction
    norm <- sum(b * z)
  }
  c(result, list(steps = iteration))
}

# Reference implementations, in R, of the transitions that need several points. `draw` is from new_stream_reader().

expand_metric <- function(transition, d) {
  cholesky <- if (is.matrix(transition$cholesky)) transition$cholesky else diag(transition$cholesky %||% 1, d)
  scales <- transition$direction_scales
  if (is.null(scales)) cholesky else cholesky %*% scale_directions(diag(d), transition$directions, scales)
}

run_reference_leapfrog <- function(at, step, transition, score) {
  cholesky <- expand_metric(transition, length(at$x))
  angle <- if (isTRUE(transition$is_whitened)) 2 * asin(min(abs(step), sqrt(2)) / 2) else 0
  kick <- step / 2 / cos(angle / 2)
  p <- at$p + kick * drop(crossprod(cholesky, score(at$x)))
  x <- at$x + step * cos(angle / 2) * drop(cholesky %*% p)
  list(x = x, p = p + kick * drop(crossprod(cholesky, score(x))))
}

run_reference_hmc <- function(x, transition, log_density, score, draw) {
  step <- transition$scale * exp(transition$jitter * draw("normal"))
  steps <- floor(transition$steps + draw("uniform"))
  start <- at <- list(x = x, p = draw("normals", length(x)))
  for (k in seq_len(steps)) at <- run_reference_leapfrog(at, step, transition, score)
  compute_energy <- function(at) sum(at$p^2) / 2 - log_density(at$x)
  if (draw("exponential") > compute_energy(at) - compute_energy(start)) at$x else x
}

# `momenta` has a column for every point of the trajectory, in order.
has_u_turn <- function(momenta, transition) {
  half <- ncol(momenta) / 2
  is_reversed <- function(j) any(rowSums(momenta[, j, drop = FALSE]) %*% momenta[, range(j), drop = FALSE] <= 0)
  is_tested <- half > 1 || !isTRUE(transition$is_whitened)
  is_tested && (is_reversed(seq_len(2 * half)) || is_reversed(seq_len(half + 1)) || is_reversed(half:(2 * half)))
}

build_reference_subtree <- function(from, size, transition, integrate_step, compute_weight, draw) {
  subtree <- list(end = from, total = 0)
  for (k in seq_len(size)) {
    subtree$end <- integrate_step(subtree$end)
    subtree$momenta <- cbind(subtree$momenta, subtree$end$p)
    subtree$total <- subtree$total + compute_weight(subtree$end)
    if (exp(-draw("exponential")) <= compute_weight(subtree$end) / subtree$total) subtree$candidate <- subtree$end$x
    for (span in Filter(function(span) k %% span == 0, 2^(1:10))) {
      if (has_u_turn(subtree$momenta[, k - span + seq_len(span), drop = FALSE], transition)) {
        return(NULL)
      }
    }
  }
  subtree
}

run_reference_nuts <- function(x, transition, log_density, score, draw) {
  near <- far <- start <- list(x = x, p = draw("normals", length(x)))
  compute_weight <- function(at) exp(log_density(at$x) - sum(at$p^2) / 2 - log_density(start$x) + sum(start$p^2) / 2)
  momenta <- cbind(start$p)
  step <- transition$scale
  total <- 1
  for (depth in seq_len(transition$max_depth)) {
    if (draw("uniform") < 0.5) {
      step <- -step
      ends <- list(near, far)
      near <- ends[[2]]
      far <- ends[[1]]
      momenta <- momenta[, rev(seq_len(ncol(momenta))), drop = FALSE]
    }
    integrate_step <- function(at) run_reference_leapfrog(at, step, transition, score)
    subtree <- build_reference_subtree(near, ncol(momenta), transition, integrate_step, compute_weight, draw)
    if (is.null(subtree)) break
    if (exp(-draw("exponential")) < subtree$total / total) x <- subtree$candidate
    near <- subtree$end
    total <- total + subtree$total
    momenta <- cbind(momenta, subtree$momenta)
    if (has_u_turn(momenta, transition)) break
  }
  x
}

run_reference_sweep <- function(x, transition, log_density, score, draw) {
  for (j in seq_along(x)) {
    y <- replace(x, j, x[j] + transition$scale[j] * draw("normal"))
    if (draw("exponential") > log_density(x) - log_density(y)) x <- y
  }
  x
}

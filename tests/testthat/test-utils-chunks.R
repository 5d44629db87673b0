test_that("chunks cover every index once, and end at each break", {
  for (width in c(0, 1, values_per_chunk / 7, 2 * values_per_chunk)) {
    chunks <- map_chunks(20, width, identity, breaks = c(3, 20))
    expect_equal(unlist(chunks), 1:20)
    expect_true(3 %in% vapply(chunks, max, 0))
  }
  expect_equal(lengths(map_chunks(10, values_per_chunk / 4, identity)), c(4, 4, 2))
})

test_that("scores in several chunks, with repeats, equal those of one call", {
  set.seed(1)
  x <- matrix(stats::rnorm(400 * 1000), 400)[c(1:400, 7, 399), ]
  values <- evaluate_target(target_density(function(x) -rowSums(x^2) / 2, function(x) -x, vectorised = TRUE), x)
  expect_equal(values, list(log_density = -rowSums(x^2) / 2, score = -x), ignore_attr = TRUE)
})

test_that("block sums of points too large to pack equal those at landmarks", {
  skip_on_cran()
  set.seed(1)
  x <- matrix(stats::rnorm(350 * 3000), 350)
  block <- rep(1:2, c(100, 250))
  points <- list(position = x, score = 0.1 - x, block_lengths = tabulate(block))
  kernels <- list(kernel_imq(70))
  expected <- rowsum(compute_block_sums(points, kernels, 1L, points)[, , 1], block)
  for (threads in 1:2) expect_equal(compute_block_sums(points, kernels, threads)[, , 1], expected, ignore_attr = TRUE)
})

test_that("weighted moments equal their definitions, at any scale", {
  set.seed(1)
  x <- stats::rexp(50)
  weight <- stats::runif(50)
  compute_moment <- function(power) stats::weighted.mean((x - stats::weighted.mean(x, weight))^power, weight)
  for (unit in c(1e-200, 1, 1e200)) {
    expect_equal(unlist(compute_weighted_moments(cbind(unit * x), weight)) / c(unit, unit, 1), c(
      mean = stats::weighted.mean(x, weight), sd = sqrt(compute_moment(2)),
      kurtosis = compute_moment(4) / compute_moment(2)^2
    ))
  }
})

test_that("sums of segments equal rowsum()'s", {
  x <- matrix(sqrt(1:30), 10)
  expect_equal(sum_segments(x, c(1, 6, 3)), rowsum(x, rep(1:3, c(1, 6, 3))), ignore_attr = TRUE)
})

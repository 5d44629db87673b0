compute_lpdf <- function(x) -sum(x^2) / 2
x <- draw_normal_matrix(100, 3)

test_that("a wrong score is caught, with its likely cause", {
  use_score <- function(score) compute_scores(target_density(compute_lpdf, score), x)
  expect_abort(use_score(function(x) x), "disagrees with the log density.*sign is flipped:")
  expect_abort(use_score(function(x) x * c(-1, 1, -1)), "sign is flipped for x\\[2\\]")
  expect_abort(use_score(function(x) -x * exp(compute_lpdf(x))), "gradient of the density")
  expect_abort(use_score(function(x) -0.98 * x), "0.98 times")
  expect_abort(use_score(function(x) -rev(x)), "order of the variables")
  expect_abort(use_score(function(x) 0 * x), "disagrees")
  expect_abort(compute_scores(target_density(compute_lpdf), x, score = x), "`score` disagrees")
  rescaled <- target_density(function(x) compute_lpdf(x / 1e9) - 1e7, function(x) x / 1e18)
  expect_abort(compute_scores(rescaled, 1e9 * x), "flipped")
  expect_abort(compute_scores(target_density(function(x) -rowSums(x^2), identity, vectorised = TRUE), x), "disagrees")
  jacobian_target <- target_density(function(x) -sum(x), function(x) 1 / x - 1, lower = 0)
  expect_abort(compute_scores(jacobian_target, abs(x)), "disagrees")
})

test_that("kinks, noise, rounding and far tails give no false positive", {
  skip_on_cran()
  laplace <- target_density(function(x) -sum(abs(x)), function(x) ifelse(x >= 0, -1, 1))
  expect_no_error(compute_scores(laplace, round(x)))
  expect_no_error(compute_scores(target_density(compute_lpdf), signif(x, 3), score = signif(-x, 3)))
  expect_no_error(compute_scores(target_density(function(x) sum(log(dnorm(x))), function(x) -x), 30 * x))
  for (seed in 1:10) {
    for (noise in c(1e-9, 1e-5, 1e-3, 0.1)) {
      add_noise <- function(x) compute_lpdf(x) + noise * compute_hash_noise(x)
      round_density <- function(x) noise * round(compute_lpdf(x) / noise)
      expect_no_error(compute_scores(target_density(add_noise, function(x) -x), draw_normal_matrix(20, 4, seed)))
      expect_no_error(compute_scores(target_density(round_density, function(x) -x), draw_normal_matrix(20, 4, seed)))
    }
  }
})

test_that("the check is cheap, and does not change the RNG state", {
  withr::local_seed(1)
  before <- .Random.seed
  log_density <- count_calls(compute_lpdf)
  compute_scores(target_density(log_density, function(x) -x), x)
  expect_lte(get_call_count(log_density), 5 * 7)
  expect_identical(.Random.seed, before)
})

test_that("among many variables, a wrong score is caught by its array or by its misfit", {
  skip_on_cran()
  set.seed(1)
  wide <- matrix(stats::rnorm(60 * 800), 60, dimnames = list(NULL, c(sprintf("a[%d]", 1:799), "b")))
  use_offset <- function(j, offset) {
    compute_scores(target_density(compute_lpdf, function(x) replace(-x, j, offset - x[j])), wide)
  }
  expect_no_error(use_offset(1, 0))
  expect_abort(use_offset(800, 0.01), "disagrees")
  expect_abort(use_offset(700, 1), "disagrees")
})

run_published_test <- function(x, flip, ...) {
  stein_test(
    x, new_standard_normal(), kernel = kernel_imq(1), precondition = "none", bootstrap = wild_markov(flip), ...
  )
}

test_that("every replicate is the quadratic form of some vector of signs, at the right frequency", {
  set.seed(1)
  x <- draw_normals(4, 2)[c(1, 1, 2, 3, 3, 3, 4), ]
  h <- build_reference_matrix(x, -x)
  signs <- cbind(1, as.matrix(expand.grid(rep(list(c(1, -1)), 6))))
  values <- rowSums(signs %*% h * signs) / 7
  flipped <- signs[, -1] != signs[, -7]
  # The second chain starts at row 6, with a sign of its own.
  probabilities <- apply(ifelse(flipped, 0.2, 0.8)[, -5], 1, prod) / 2
  result <- run_published_test(list(x[1:5, ], x[6:7, ]), 0.2, replicates = 20000)
  expect_equal(result$statistic, c("n V" = sum(h) / 7))
  expect_lt(max(vapply(unique(result$bootstrap), function(value) min(abs(value - values)), 0)), 1e-10)
  exact_cdf <- vapply(values, function(value) sum(probabilities[values <= value + 1e-9]), 0)
  expect_lt(max(abs(stats::ecdf(result$bootstrap)(values + 1e-9) - exact_cdf)), 0.015)
  expect_equal(result$p.value, (1 + sum(result$bootstrap >= result$statistic)) / 20001)
})

test_that("across tiles and on every back end, replicates have their exact mean", {
  set.seed(2)
  x <- repeat_rows(simulate_ar1(150, c(0.9, 0.9)) + 0.5, 0.6)
  h <- build_reference_matrix(x, -x)
  for (flip in c(0.02, 0.5)) {
    first <- withr::with_seed(1, run_published_test(x, flip, replicates = 4000))
    exact <- sum(h * (1 - 2 * flip)^abs(row(h) - col(h))) / nrow(x)
    expect_equal(unname(first$statistic), sum(h) / nrow(x), tolerance = 1e-10)
    expect_lt(abs(mean(first$bootstrap) - exact), 4 * stats::sd(first$bootstrap) / sqrt(4000))
    run_on_each_backend(function() {
      again <- withr::with_seed(1, run_published_test(x, flip, replicates = 4000))
      expect_equal(again$bootstrap, first$bootstrap, tolerance = 1e-10)
    })
  }
})

test_that("a replicate with one flip splits the matrix at some row", {
  set.seed(3)
  x <- repeat_rows(draw_normals(110, 2), 0.7)
  h <- build_reference_matrix(x, -x)
  splits <- vapply(seq_len(nrow(x)), function(k) sum(h) - 4 * sum(h[seq_len(k), -seq_len(k)]), 0) / nrow(x)
  replicates <- run_published_test(x, 0.1 / nrow(x), replicates = 3000)$bootstrap
  matched <- vapply(replicates, function(value) match(TRUE, abs(value - splits) < 1e-10), 0)
  expect_gt(mean(!is.na(matched)), 0.985)
  expect_gt(length(unique(matched)), nrow(x) / 2)
})

test_that("the flip is chosen from the chain, and then holds the level where 0.5 does not", {
  skip_on_cran()
  set.seed(4)
  run_short_test <- function(x, ...) stein_test(x, new_standard_normal(), replicates = 99, ...)
  expect_equal(run_short_test(draw_normals(500, 2), bootstrap = wild_markov())$parameter, c(flip = 0.5))
  estimate_rejection_rate <- function(...) {
    mean(sapply(1:40, function(run) run_short_test(simulate_ar1(1000, c(0.7, 0.7)), ...)$p.value <= 0.05))
  }
  expect_lt(estimate_rejection_rate(bootstrap = wild_markov()), 0.2)
  expect_lt(estimate_rejection_rate(bootstrap = wild_markov(), method = "approximate"), 0.2)
  expect_gt(estimate_rejection_rate(bootstrap = wild_markov(0.5)), 0.45)
  shifted <- simulate_ar1(3000, 0.8) + 0.5
  expect_identical(run_short_test(shifted, bootstrap = wild_markov(), method = "approximate")$verdict, "rejected")
})

test_that("the paper's test gives a p-value even where the default would not", {
  expect_equal(run_published_test(0, 0.5)$p.value, 1)
  stuck <- run_published_test(rep(1, 200), 0.1)
  expect_equal(stuck$p.value, 0.001)
  expect_identical(with(stuck$diagnostics, code[!passed]), "stuck_chain")
  expect_match(stuck$notes, "do not rely")
})

test_that("bootstraps check their arguments, and print", {
  expect_abort(wild_markov(0.6), "at most 0.5")
  expect_abort(wild_blocks(2.5), "whole number")
  expect_output(print(wild_markov(0.1)), "flip probability 0.1")
  expect_output(print(wild_blocks()), "block length chosen from the draws")
})

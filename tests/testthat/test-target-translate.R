test_that("a translated function gives exact scores, and is called only to be compared", {
  x <- draw_normal_matrix(200, 3)
  target <- target_density(function(x) -sum(x^4) / 4)
  expect_equal(evaluate_target(target, x)$score, -x^3, tolerance = 1e-15, ignore_attr = TRUE)
  expect_match(capture_print(target), "translated to run in C")
  expect_identical(score_draws(x, target)$target$kind, "graph")
  expect_identical(score_draws(x, target_density(function(x) -sum(x^4) / 4, compile = FALSE))$target$kind, "density")
  expect_identical(evaluate_target(target, x, threads = 1), evaluate_target(target, x, threads = 2))
})

test_that("lists and matrices of points translate", {
  x <- cbind(`b[1]` = 1:3, `b[2]` = 3:1, s = 2)
  for (target in list(
    target_density(function(p) sum(p$b^2) / p$s, as_list = TRUE),
    target_density(function(x) rowSums(x[, 1:2, drop = FALSE]^2) / x[, "s"], vectorised = TRUE)
  )) {
    expect_equal(evaluate_target(target, x)$score, cbind(x[, 1:2], s = -c(10, 8, 10) / 4), tolerance = 1e-15)
  }
})

test_that("data, helpers and functions that change between calls invalidate the cache", {
  data <- list(y = c(1, 2))
  store <- list2env(list(shift = 0))
  prior <- function(x) 0
  # The changes are too small for the comparison with R to notice.
  target <- target_density(function(x) 1e-9 * (sum(data$y * abs(x)) + store$shift * x + prior(x)))
  compute_score <- function() c(evaluate_target(target, 1)$score) * 1e9
  expect_equal(compute_score(), 3)
  data$y[2] <- 5
  expect_equal(compute_score(), 6)
  store$shift <- 1
  expect_equal(compute_score(), 7)
  prior <- function(x) x
  expect_equal(compute_score(), 8)
  abs <- function(x) 2 * x
  expect_equal(compute_score(), 14)
})

test_that("a graph that disagrees with its function is not used", {
  target <- target_density(new_mistranslated_density())
  expect_equal(c(evaluate_target(target, cbind(1:3))$score), c(0, -1, -2), tolerance = 1e-6)
  expect_match(capture_print(target), "runs in R, as its translation disagreed")
})

test_that("where the graph gives NaN, R's value or error is used", {
  x <- cbind(c(1:40, 0, 1:40))
  expect_equal(evaluate_target(target_density(function(x) -sqrt(x^2)), x)$score[40:42], c(-1, 0, -1))
  expect_abort(evaluate_target(target_density(function(x) log(chol(matrix(x))[1])), x), "row 41")
  expect_warning(evaluate_target(target_density(function(x) sum(x * 1:3)), diag(2)), "multiple")
})

test_that("no edit of a program crashes R", {
  skip_on_cran()
  set.seed(6)
  x <- matrix(stats::runif(12), 2)
  f <- function(p) sum(solve(diag(6) + p %o% p, rev(p)), chol(diag(p)), exp(p[c(2, 2, 5, 1)]))
  target <- new_unverified_graph(f, x)
  rejected <- replicate(400, {
    field <- sample(c("instructions", "gathered", "runs", "slots"), 1, prob = c(8, 1, 1, 1))
    index <- sample(length(target$program[[field]]), 1)
    target$program[[field]][index] <- sample(c(-3:12, NA, .Machine$integer.max, -1000L), 1)
    inherits(tryCatch(evaluate_distinct_rows(target, x, 1L, NULL), steinmc_error = identity), "error")
  })
  expect_gt(mean(rejected), 0.3)
})

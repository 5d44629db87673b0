test_that("on independent draws it is the chi-squared test with J d degrees of freedom", {
  set.seed(1)
  x <- draw_normals(3001, 2)
  locations <- rbind(c(1, 0), c(-0.5, 1), c(0, -2))
  compute_features <- function(g, derivative) {
    do.call(cbind, lapply(1:3, function(j) {
      gaps <- sweep(x, 2, locations[j, ])
      -x * g(rowSums(gaps^2)) + 2 * gaps * derivative(rowSums(gaps^2))
    }))
  }
  cases <- list(
    list(kernel_gaussian(1), compute_features(function(u) exp(-u / 2), function(u) -exp(-u / 2) / 2)),
    list(kernel_imq(2), compute_features(function(u) (1 + u / 4)^-0.5, function(u) -(1 + u / 4)^-1.5 / 8))
  )
  for (case in cases) {
    expected <- 3001 * stats::mahalanobis(colMeans(case[[2]]), 0, stats::cov(case[[2]]))
    run_on_each_backend(function() {
      result <- stein_linear_test(x, score = -x, locations = locations, independent = TRUE,
                                  kernel = case[[1]], precondition = "none")
      expect_equal(unname(result$statistic), expected)
      expect_equal(result$parameter[["df"]], 6)
      expect_equal(result$p.value, stats::pchisq(expected, 6, lower.tail = FALSE))
      expect_equal(result$locations, locations, ignore_attr = TRUE)
    })
  }
})

test_that("it holds its level on chains, and detects a shift", {
  skip_on_cran()
  set.seed(2)
  simulate_chain <- function() repeat_rows(simulate_ar1(800, c(0.6, 0.6)), 0.5)
  p <- replicate(100, stein_linear_test(simulate_chain(), new_standard_normal())$p.value)
  expect_lt(mean(p <= 0.05), 0.13)
  expect_gt(mean(p <= 0.5), 0.3)
  expect_identical(stein_linear_test(simulate_chain() + 0.4, new_standard_normal())$verdict, "rejected")
})

test_that("the degrees of freedom are the features' rank", {
  set.seed(3)
  x <- draw_normals(1000, 2)
  get_df <- function(...) stein_linear_test(x, new_standard_normal(), ...)$parameter[["df"]]
  expect_equal(get_df(locations = 3), 6)
  expect_equal(get_df(locations = rbind(c(1, 1), c(1, 1))), 2)
  far <- stein_linear_test(x, new_standard_normal(), locations = rbind(c(500, 0)), kernel = kernel_gaussian(1))
  expect_identical(far$verdict, "inconclusive")
})

test_that("locations are on the constrained scale, and can be reused", {
  set.seed(4)
  x <- cbind(a = stats::rexp(1000), b = stats::rexp(1000))
  target <- target_density(score = function(x) 0 * x - 1, lower = 0, vectorised = TRUE)
  first <- stein_linear_test(x, target)
  expect_true(all(first$locations > 0))
  expect_equal(stein_linear_test(x, target, locations = as.data.frame(first$locations[, 2:1]))$p.value, first$p.value)
  expect_abort(stein_linear_test(x, target, locations = rbind(c(-1, 1))), "inside the target's bounds")
  expect_abort(stein_linear_test(x, target, locations = 1:2), "a row per location and 2 columns")
  expect_abort(stein_linear_test(x, target, locations = 1e4), "limit of 1,000")
  expect_abort(stein_linear_test(x, target, locations = matrix(1, 1001, 2)), "limit is 2000")
})

test_that("optimised locations hold the level, and detect a local error", {
  skip_on_cran()
  set.seed(5)
  run_optimised_test <- function(x) stein_linear_test(x, new_standard_normal(), locations = "optimise")
  expect_lt(mean(replicate(40, run_optimised_test(draw_normals(500, 2))$p.value) <= 0.05), 0.2)
  x <- draw_normals(6000, 2)
  cluster <- sample(6000, 500)
  x[cluster, ] <- 0.2 * x[cluster, ] + rep(c(1, -1), each = 500)
  result <- run_optimised_test(x)
  expect_identical(result$verdict, "rejected")
  expect_lt(min(sqrt(rowSums(sweep(result$locations, 2, c(1, -1))^2))), 1)
})

# At level 0.05, 75 rejections in 1,000 have probability 0.0004. At level 0.1, fewer have probability 0.003.
test_that("both tests hold their level on chains, and the default does in both forms", {
  skip_on_cran()
  set.seed(1)
  target <- new_standard_normal()
  for (method in c("exact", "approximate", "linear")) {
    p <- replicate(1000, {
      x <- simulate_ar1(300, c(0.4, -0.3))
      if (method == "linear") return(stein_linear_test(x, target)$p.value)
      stein_test(x, target, method = method, replicates = 99)$p.value
    })
    expect_lt(sum(p <= 0.05), 75)
    expect_gt(mean(p <= 0.5), 0.35)
  }
})

test_that("it detects errors of location, spread, correlation and shape, in both forms", {
  skip_on_cran()
  set.seed(2)
  x <- draw_normals(1500, 6)
  faults <- list(x + 0.1, x * 1.06, cbind(x[, -1], 0.97 * x[, 1] + 0.243 * x[, 2]), sign(x) * x^2 / sqrt(3))
  for (draws in faults) {
    expect_identical(stein_test(draws, new_standard_normal())$verdict, "rejected")
    expect_identical(stein_test(draws, new_standard_normal(), method = "approximate")$verdict, "rejected")
  }
})

test_that("the result is an htest that a seed fixes, whatever the threads", {
  skip_on_cran()
  set.seed(3)
  draws <- draw_normals(3000, 60)
  run_stein_test <- function(threads, ...) {
    withr::with_seed(1, stein_test(draws, new_standard_normal(), threads = threads, ...))
  }
  result <- run_stein_test(1)
  expect_s3_class(result, "htest")
  expect_identical(result$data.name, "draws")
  expect_identical(result, run_stein_test(2))
  expect_identical(run_stein_test(1, method = "approximate"), run_stein_test(2, method = "approximate"))
  expect_identical(run_stein_test(1, bootstrap = wild_markov(0.1)), run_stein_test(2, bootstrap = wild_markov(0.1)))
})

test_that("a shift or a change of units leaves the p-value as it is", {
  set.seed(4)
  x <- simulate_ar1(1000, c(0.5, 0.7))
  for (test in c(stein_test, stein_linear_test)) {
    compute_p <- function(shift, scale) {
      withr::with_seed(1, test(shift + scale * x, target_normal(c(shift, shift), sd = scale))$p.value)
    }
    expect_equal(compute_p(1e8, 1), compute_p(0, 1), tolerance = 1e-4)
    expect_equal(compute_p(0, 1e-9), compute_p(0, 1), tolerance = 1e-4)
  }
})

test_that("one variable, unequal chains, many short chains and integers all work", {
  set.seed(5)
  chains <- lapply(c(400, 150, 31), function(n) cbind(rate = stats::rnorm(n)))
  expect_identical(summary(stein_test(chains, new_standard_normal(), alpha = 0.001))$variable, "rate")
  expect_gt(stein_test(array(stats::rnorm(1200), c(2, 300, 2)), new_standard_normal())$p.value, 0.001)
  counts <- as.integer(round(stats::rnorm(500, sd = 1000)))
  expect_gt(stein_test(counts, target_normal(sd = 1000))$p.value, 0.001)
})

test_that("exponential draws hold their level once the bound is declared", {
  skip_on_cran()
  set.seed(6)
  target <- target_density(score = function(x) 0 * x - 1, lower = 0, vectorised = TRUE)
  expect_lt(mean(replicate(60, stein_test(stats::rexp(300), target, replicates = 99)$verdict) == "rejected"), 0.17)
})

test_that("the linear-time form is taken by size alone, and announced", {
  skip_on_cran()
  set.seed(7)
  expect_false(stein_test(stats::rnorm(10000, sd = 2), new_standard_normal())$approximate)
  result <- stein_test(stats::rnorm(60000, sd = 1.02), new_standard_normal())
  expect_true(result$approximate)
  expect_match(capture_print(result), "linear time.*Rejected")
})

test_that("with every draw a landmark, the approximation is exact", {
  set.seed(8)
  x <- draw_normals(150, 4)
  compute_statistic <- function(method) {
    stein_test(x, new_standard_normal(), kernel = kernel_imq(1), method = method)$statistic
  }
  expect_equal(compute_statistic("approximate"), compute_statistic("exact"), tolerance = 1e-5)
})

test_that("bad options are refused", {
  run_stein_test <- function(...) stein_test(stats::rnorm(100), target_normal(), ...)
  expect_abort(run_stein_test(bootstrap = "blocks"), "wild_blocks")
  expect_abort(run_stein_test(method = "fast"), "one of")
  expect_abort(run_stein_test(replicates = 1e9), "limit of 100,000")
  expect_abort(run_stein_test(replicates = 99, alpha = 0.001), "at least 999")
  expect_abort(run_stein_test(alpha = 5), "alpha")
  expect_abort(run_stein_test(bootstrap = wild_blocks(20)), "fewer than 8 blocks")
  expect_abort(run_stein_test(rep = 99), "Unknown argument")
  expect_abort(run_stein_test(alpha = 1e-6), "alpha = 1e-5, replicates = 1e5")
  expect_s3_class(run_stein_test(alpha = 1e-5, replicates = 1e5), "steinmc_test")
  expect_abort(run_stein_test(effort = -1), "`effort` must be")
  expect_abort(run_stein_test(independent = NA), "TRUE or FALSE")
  expect_abort(run_stein_test(weights = 1:3), "each of the 100 draws")
})

test_that("thousands of variables are tested without their correlations", {
  skip_on_cran()
  set.seed(9)
  x <- draw_normals(150, 2500)
  expect_gt(stein_test(x, new_standard_normal())$p.value, 0.001)
  x[, 1234] <- x[, 1234] + 1
  expect_identical(stein_test(x, new_standard_normal())$findings$variable[1], "x[1234]")
  expect_abort(stein_test(x, new_standard_normal(), precondition = "full"), "limit of 1000")
  expect_abort(stein_linear_test(x, new_standard_normal()), "limit is 2000")
  expect_identical(stein_linear_test(x[, 1:1001], new_standard_normal())$verdict, "inconclusive")
})

test_that("weights are honoured by both tests, as a column or an argument", {
  skip_on_cran()
  set.seed(1)
  x <- cbind(a = stats::rnorm(3000, 0.3, 1.4), b = stats::rnorm(3000))
  log_weight <- stats::dnorm(x[, 1], log = TRUE) - stats::dnorm(x[, 1], 0.3, 1.4, log = TRUE)
  run_markov <- function(...) stein_test(..., bootstrap = wild_markov())
  for (test in c(stein_test, stein_linear_test, run_markov)) {
    run_seeded <- function(...) withr::with_seed(1, test(..., target = new_standard_normal()))
    correct <- run_seeded(x, weights = exp(log_weight))
    expect_gt(correct$p.value, 0.001)
    expect_lt(correct$ess, 2800)
    expect_equal(run_seeded(cbind(x, .log_weight = log_weight + 500))$p.value, correct$p.value)
    expect_identical(run_seeded(x)$verdict, "rejected")
    tilted <- run_seeded(x, weights = exp(log_weight + 0.4 * x[, 1]))
    expect_equal(summary(tilted)$shift[1], 0.4, tolerance = 0.25)
    expect_gt(run_seeded(rbind(x, 1e6), weights = c(exp(log_weight), 0))$p.value, 0.001)
    expect_match(run_seeded(x, weights = exp(30 * x[, 1]))$reason[1], "ESS of the weights")
  }
})

test_that("resampled, shuffled and mirrored draws are not rejected, and wrong ones still are", {
  skip_on_cran()
  set.seed(2)
  generators <- list(
    resampled = function() draw_normals(600, 2)[sample(600, replace = TRUE), ],
    shuffled = function() {
      x <- repeat_rows(simulate_ar1(300, c(0.9, 0.9)))
      x[sample(nrow(x)), ]
    },
    mirrored = function() kronecker(c(1, -1), draw_normals(300, 2))
  )
  for (test in c(stein_test, stein_linear_test)) {
    for (generate_draws in generators) {
      expect_lt(mean(replicate(20, test(generate_draws(), new_standard_normal())$verdict) == "rejected"), 0.3)
      expect_identical(test(generate_draws() + 2.5, new_standard_normal())$verdict, "rejected")
    }
  }
  expect_match(
    capture_print(stein_test(generators$resampled() + 0.4, new_standard_normal())), "taken as a weight.*Rejected"
  )
  expect_match(stein_test(generators$shuffled() + 1, new_standard_normal(), independent = TRUE)$verdict, "^rejected")
  expect_match(
    stein_test(lapply(c(1, -1), `*`, simulate_ar1(500, 0.5)), new_standard_normal())$reason[1], "correlation -1.00"
  )
})

test_that("sorted draws are inconclusive, with advice that works", {
  set.seed(3)
  for (test in c(stein_test, stein_linear_test)) {
    x <- sort(stats::rnorm(400))
    expect_match(test(x, target_normal())$reason[2], "independent = TRUE")
    result <- test(x, target_normal(), independent = TRUE, alpha = 0.001)
    expect_identical(result[c("verdict", "ess")], list(verdict = "not rejected", ess = 400))
    expect_identical(test(x + 0.4, target_normal(), independent = TRUE)$verdict, "rejected")
  }
})

test_that("rounding is measured, and never causes a rejection", {
  skip_on_cran()
  set.seed(4)
  x <- draw_normals(3000, 2)
  get_rounding_step <- function(x) score_draws(x, target_normal())$rounding$step * stats::sd(x)
  expect_null(score_draws(x, target_normal())$rounding)
  expect_equal(
    c(get_rounding_step(round(x[, 1], 2)), get_rounding_step(round(4 * x[, 1]) / 4)), c(0.01, 0.25), tolerance = 0.25
  )
  by_year <- solve(crossprod(cbind(1, 1990:2020)))
  years <- round(x %*% chol(by_year), 4)
  for (test in c(stein_test, stein_linear_test)) {
    expect_true(test(years, target_normal(c(0, 0), cov = by_year))$verdict != "rejected")
    expect_true(test(signif(2e5 + x[, 1], 6), target_normal(2e5))$verdict != "rejected")
    expect_identical(test(round(x + 0.3, 2), target_normal())$verdict, "rejected")
  }
  expect_match(stein_test(signif(2e5 + x[, 1], 6), target_normal(2e5))$reason_code, "rounding")
  expect_identical(stein_test(signif(2e5 + 3 + x[, 1], 6), target_normal(2e5))$verdict, "rejected")
})

test_that("rounded data whose rows meet by chance are not taken for a shuffled chain", {
  set.seed(1)
  result <- stein_test(faithful, target_normal(colMeans(faithful), cov = stats::cov(faithful)))
  expect_false("shuffled" %in% result$diagnostics$code)
  expect_identical(result$verdict, "rejected")
})

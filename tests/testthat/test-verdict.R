test_that("the verdict follows the decision table", {
  for (replicates in c(99, 199, 999)) {
    for (alpha in c(0.01, 0.05, 0.2)) {
      # The p-values on either side of alpha that these replicates can give.
      low <- floor(alpha * (replicates + 1) + 1e-9) / (replicates + 1)
      high <- low + 1 / (replicates + 1)
      table <- data.frame(
        p_value = c(low, low, low, low, high, high, high, high, NA),
        nominal_p_value = c(low, low, high, high, low, low, high, high, NA),
        has_failed = c(FALSE, TRUE, FALSE, TRUE, FALSE, TRUE, TRUE, FALSE, TRUE),
        verdict = rep(c("rejected", "inconclusive", "not rejected", "inconclusive"), c(4, 3, 1, 1)),
        reason_code = c(NA, NA, NA, NA, "rounding", "low_ess", "low_ess", NA, "low_ess")
      )
      for (row in split(table, seq_len(nrow(table)))) {
        diagnostics <- list(
          code = c("low_ess", "heavy_weights", "rounding"), passed = c(!row$has_failed, FALSE, FALSE),
          required = c(TRUE, FALSE, FALSE)
        )
        expect_identical(
          decide_verdict(c(row, decisive_code = "rounding"), diagnostics, alpha),
          as.list(row[c("verdict", "reason_code")])
        )
      }
    }
  }
})

test_that("real draws reach every row of the table, at any alpha and number of replicates", {
  set.seed(1)
  x <- draw_normals(1000, 2)
  for (options in Map(list, alpha = c(0.05, 0.01, 0.001), replicates = c(19, 199, 999))) {
    run_at_mean <- function(x, mean = 0) do.call(stein_test, c(list(x, target_normal(c(mean, 0))), options))
    with_warmup <- x + 40 * exp(-(1:1000) / 15)
    expect_identical(run_at_mean(with_warmup, 2)$verdict, "rejected")
    rounded <- run_at_mean(round(x / 2.1) * 2.1)
    expect_identical(rounded$reason_code, "rounding")
    expect_lte(rounded$nominal_p_value, options$alpha)
  }
  expect_identical(run_at_mean(with_warmup)$reason_code, "warmup")
  passed <- run_at_mean(x)
  expect_identical(passed[c("verdict", "reason_code")], list(verdict = "not rejected", reason_code = NA_character_))
  expect_identical(passed$nominal_p_value, passed$p.value)
  expect_true(all(c("code", "variable", "value", "threshold", "passed") %in% names(passed$diagnostics)))
})

test_that("no nuisance condemns correct draws, or hides a large error", {
  skip_on_cran()
  set.seed(2)
  for (nuisance in nuisances) {
    correct <- replicate(4, run_with_nuisance(nuisance, 0, replicates = 199), simplify = FALSE)
    expect_lte(sum(vapply(correct, function(result) result$verdict == "rejected", NA)), 2)
    expect_true(nuisance$code %in% unlist(lapply(correct, function(result) with(result$diagnostics, code[!passed]))))
    expect_identical(run_with_nuisance(nuisance, 20)$verdict, "rejected")
  }
})

test_that("a slow variable does not hide an error in a fast one, which the report names", {
  skip_on_cran()
  set.seed(3)
  slow <- list(
    simulate_ar1(4000, 0.995), simulate_two_timescales(4000, 4), replicate(3, simulate_fractional_noise(4000, 0.8))
  )
  for (others in slow) {
    for (test in c(stein_test, stein_linear_test)) {
      result <- test(cbind(stats::rnorm(4000, 0.5), others), new_standard_normal())
      expect_identical(result$verdict, "rejected")
      expect_true("x[1]" %in% utils::head(result$findings$variable, 2))
    }
    wide <- stein_test(cbind(stats::rnorm(4000, sd = 1.5), others), new_standard_normal())
    expect_identical(wide$verdict, "rejected")
  }
})

test_that("a slow chain within an exponential tail is inconclusive, unless it is far from the centre", {
  set.seed(7)
  target <- target_density(function(x) -abs(x))
  x <- 1.6 + sin(1:200 / 40) + stats::rnorm(200, sd = 0.05)
  expect_identical(stein_test(x, target)$verdict, "inconclusive")
  expect_identical(stein_test(x / 20, target)$verdict, "inconclusive")
  expect_identical(stein_test(20 * x, target)$verdict, "rejected")
})

test_that("a variable that barely moves within an exponential tail is not blamed, and hides no shift in another", {
  set.seed(8)
  target <- target_density(function(x) -abs(x[1]) - x[2]^2 / 2)
  slow <- 1 + sin(1:1000 / 200) / 50 + stats::rnorm(1000, sd = 0.001)
  verdicts <- replicate(5, stein_test(cbind(slow, fast = stats::rnorm(1000)), target, alpha = 0.01)$verdict)
  expect_gte(sum(verdicts == "inconclusive"), 3)
  expect_identical(stein_test(cbind(slow, fast = stats::rnorm(1000, 1)), target)$verdict, "rejected")
})

test_that("no nuisance hides a missed mode", {
  set.seed(4)
  target <- target_mixture(list(target_normal(c(0, 0)), target_normal(c(9, 9))), c(0.5, 0.5))
  x <- draw_normals(2000, 2)
  for (draws in list(round(2 * x) / 2, x[sample(2000, replace = TRUE), ], simulate_ar1(2000, c(0, 0.99)))) {
    expect_identical(stein_test(draws, target)$findings$kind[1], "mode")
  }
})

test_that("all-discrete draws are inconclusive for every test but the default", {
  set.seed(5)
  target <- target_density(function(x) stats::dpois(x, 3, log = TRUE), support = "integer", lower = 0)
  x <- stats::rpois(300, 3)
  results <- list(
    stein_test(x, target, bootstrap = wild_markov()), stein_test(x, target, bootstrap = wild_markov(0.1)),
    stein_test(x, target, kernel = kernel_imq(1), bootstrap = wild_markov(0.1), precondition = "none"),
    stein_test(x, target, kernel = kernel_imq()), stein_test(x, target, effort = 0), stein_linear_test(x, target)
  )
  for (result in results) {
    expect_identical(result$reason_code, "all_discrete")
    expect_equal(summary(result)$centre, mean(x))
  }
})

test_that("an inconclusive result shows what is known", {
  set.seed(6)
  x <- cbind(a = stats::rnorm(1000), b = sin(1:1000 / 150))
  slow <- stein_test(x, target_normal(), alpha = 0.001)
  expect_identical(slow$reason_code, "low_ess")
  expect_equal(summary(slow)$centre, unname(colMeans(x)))
  expect_equal(summary(slow)$shift[1], mean(x[, 1]), tolerance = 0.01)
  few <- stein_test(x[1:10, ], target_normal())
  expect_equal(summary(few)$centre, unname(colMeans(x[1:10, ])))
  for (result in list(slow, few)) expect_plot(plot(result))
  skip_if_not_installed("ggplot2")
  expect_gt(nrow(ggplot2::layer_data(ggplot2::autoplot(slow), 2)), 0)
})

test_that("failures of the target during the search for modes are counted", {
  set.seed(7)
  for (compile in c(TRUE, FALSE)) {
    target <- target_density(function(x) if (any(abs(x) > 6)) stop("too far") else -sum(x^2) / 2, compile = compile)
    result <- stein_test(draw_normals(500, 2), target)
    expect_gt(result$search$failures, 10)
    expect_match(result$notes, "too far")
  }
})

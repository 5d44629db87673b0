test_that("the table matches the exact formulas for a normal target", {
  set.seed(1)
  scales <- c(0.3, 0.5, 0.75, 1, 1.4)
  tuned <- tune_proposal(target_normal(), rep(0, 10), proposal = proposal_rw(1), scales = scales)
  table <- tuned$table
  expect_lt(max(abs(table$acceptance - 2 * pt(-scales * sqrt(10) / 2, 10)) / table$acceptance_se), 5)
  expect_equal(table$efficiency, scales^2 * pt(-scales * sqrt(12) / 2, 12) / 2, tolerance = 0.1)
  expect_equal(tuned$scale, 0.75)
  expect_equal(unname(tuned$cov), diag(10))
})

test_that("the verdict says where the textbook rate suits and where it fails", {
  skip_on_cran()
  set.seed(2)
  one <- tune_proposal(target_normal(), 0)
  expect_identical(one$verdict, "does not suit")
  expect_equal(one$best$acceptance, 0.44, tolerance = 0.15)
  for (proposal in c("rw", "mala")) {
    expect_identical(tune_proposal(target_normal(1:20), proposal = proposal)$verdict, "suits")
  }
  narrow <- tune_proposal(target_normal(sd = c(0.01, rep(1, 19))), proposal = proposal_rw(cov = diag(20)))
  expect_identical(narrow$verdict, "does not suit")
  expect_lt(narrow$best$acceptance, 0.1)
  short <- tune_proposal(target_normal(1:2), scales = c(0.1, 0.2))
  expect_identical(short$verdict, "inconclusive")
  expect_output(print(short), "may lie beyond.*do not span")
})

test_that("the result is a proposal that works, and does not depend on threads", {
  skip_on_cran()
  target <- target_density(function(x) dgamma(x["a"], 3, 1000, log = TRUE) - x["b"]^2 / 2e6, lower = c(a = 0))
  set.seed(3)
  tuned <- tune_proposal(target, c(a = 1, b = 0), iterations = 5000)
  for (proposal in list(tuned, tuned$proposal)) {
    fit <- metropolis(target, 2000, c(b = 0, a = 0.003), proposal = proposal)
    expect_equal(mean(acceptance_rate(fit)), tuned$best$acceptance, tolerance = 0.15)
  }
  run_tuning <- function(threads) {
    set.seed(4)
    tune_proposal(target_normal(1:3), proposal = proposal_barker(), iterations = 1e4, threads = threads)
  }
  expect_identical(run_tuning(1), run_tuning(2))
  expect_output(print(tuned), "Best scale.*textbook rate of 0.234")
  expect_plot(plot(tuned))
})

test_that("what cannot be tuned is refused", {
  expect_abort(tune_proposal(target_normal(1:2), proposal = proposal_independence()), "no acceptance rate")
  expect_abort(tune_proposal(target_normal(1:2), scales = -1), "`scales` must be positive")
  expect_abort(tune_proposal(target_normal(1:2), scales = 1e9), "No chain moved")
  spike <- target_density(function(x) if (x == 0) 0 else -Inf)
  expect_abort(suppressWarnings(tune_proposal(spike, 0)), "pilot draws is 0:")
})

test_that("an improper target is refused", {
  expect_abort(suppressWarnings(tune_proposal(target_density(function(x) 0), 0)), "too near 0 or infinity")
})

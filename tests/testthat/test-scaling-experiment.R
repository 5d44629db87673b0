test_that("the normal's exact formulas hold in every dimension, on every back end", {
  set.seed(1)
  run_on_each_backend(function() {
    result <- scaling_experiment("normal", c(1, 2, 10, 100), c(0.5, 2.38, 4), iterations = 1e4)
    expect_named(result, c("dim", "sigma", paste0(rep(c("acceptance", "speed"), each = 3), c("", "_se", "_limit"))))
    expect_near_truth(result$acceptance, result$acceptance_se, compute_exact_acceptance(result$sigma, result$dim))
    expect_near_truth(result$speed, result$speed_se, compute_exact_speed(result$sigma, result$dim))
    expect_equal(result$speed_limit, result$sigma^2 * 2 * pnorm(-result$sigma / 2))
  })
})

test_that("95% intervals cover the exact values 90% to 99% of the time", {
  set.seed(2)
  result <- scaling_experiment("normal", c(1, 5, 20), seq(1, 3.5, length.out = 250), iterations = 2000)
  coverage <- with(result, c(mean(abs(acceptance - compute_exact_acceptance(sigma, dim)) < 1.96 * acceptance_se),
                             mean(abs(speed - compute_exact_speed(sigma, dim)) < 1.96 * speed_se)))
  expect_true(all(coverage > 0.9 & coverage < 0.99))
})

test_that("the slides' three scales have their acceptance rates", {
  set.seed(3)
  result <- scaling_experiment("quartic", 10, c(0.01, 0.1, 1) * sqrt(10))
  expect_near_truth(result$acceptance, result$acceptance_se, c(0.977, 0.775, 0.0158), max_bias = 0.001)
})

test_that("every marginal starts at stationarity", {
  set.seed(4)
  custom <- marginal_density(function(x) x - 2 * log(x), lower = 0)
  for (m in c(lapply(names(built_in_marginals), marginal), list(marginal("normal", 5, 0.1), custom))) {
    plan <- new_ensemble(as_family(m), new_law("rw", 1, 1), 2000L, 1, list(chains = 5, steps = 1))
    draws <- run_ensemble(plan, list(kind = "paths", width = 1L, sets = 2000L, at = 0), 1, NULL)
    counts <- tabulate(findInterval(draws, compute_quantiles(m, 1:19 / 20)) + 1)
    expect_gt(chisq.test(counts)$p.value, 1e-5)
  }
})

test_that("marginals and proposals approach their limits", {
  set.seed(5)
  expect_reaches_limit("laplace", 500, max_bias = 0.015)
  expect_reaches_limit(marginal("uniform", 0, 3), 200)
  expect_reaches_limit(marginal_density(function(x) x, lower = 0), 200, max_bias = 0.01)
  expect_reaches_limit("normal", 1000, "mala", 1e4, max_bias = 0.02)
  expect_reaches_limit("logistic", 2000, "barker", 2000, max_bias = 0.04)
})

test_that("a marginal written in R agrees with the built-in one, and is called for many chains at once", {
  calls <- 0
  custom <- marginal_density(function(x) {
    calls <<- calls + 1
    x^4
  }, function(x) 4 * x^3)
  set.seed(6)
  for (proposal in c("rw", "mala", "barker")) {
    calls <- 0
    result <- scaling_experiment(custom, 7, 0.7, proposal = proposal, iterations = 2e4)
    expect_lt(calls, 200)
    built_in <- scaling_experiment("quartic", 7, 0.7, proposal = proposal, iterations = 2e4)
    expect_near_truth(result$speed, sqrt(result$speed_se^2 + built_in$speed_se^2), built_in$speed)
  }
})

test_that("a marginal's errors during a run are reported", {
  evaluate_phi <- function(x) x^2
  custom <- marginal_density(function(x) evaluate_phi(x))
  evaluate_phi <- function(x) stop("phi error")
  expect_abort(scaling_experiment(custom, 2, 1), "phi error")
  evaluate_phi <- function(x) "text"
  expect_abort(scaling_experiment(custom, 2, 1), "one number for each element")
  evaluate_phi <- function(x) integer(length(x))
  expect_equal(scaling_experiment(custom, 2, 1, iterations = 100)$acceptance, 1)
})

test_that("the default grid widens until it contains the peak", {
  set.seed(7)
  truncated <- marginal_density(function(x) x^2 / 2, lower = -4, upper = 4)
  best <- summary(scaling_experiment(truncated, 2, iterations = 5000))$best
  expect_equal(best$sigma / sqrt(2), 2.4, tolerance = 0.25)
  unknown <- scaling_experiment("laplace", 3, proposal = "mala", iterations = 2000)
  expect_true(all(is.na(unknown$speed_limit)))
  expect_false(summary(unknown)$best$at_edge)
  expect_plot(plot(unknown))
})

test_that("the seed fixes the result, whatever the threads or workers", {
  skip_on_cran()
  steepness <- 3
  custom <- marginal_density(function(x) steepness * x^2)
  run_experiments <- function(threads) {
    set.seed(8)
    list(scaling_experiment("student", c(3, 40), c(1, 2, 3), iterations = 2e4, threads = threads),
         scaling_experiment(custom, 3, 1:2, iterations = 500, threads = threads),
         dirichlet_form(function(x) x^steepness, "normal", c(1, 30), 2, iterations = 2e4, threads = threads),
         diffusion_limit("normal", c(2, 40), paths = 1000, threads = threads), runif(1))
  }
  sequential <- run_experiments(1)
  expect_identical(run_experiments(2), sequential)
  skip_if_not_installed("future.apply")
  old_plan <- future::plan("multisession", workers = 2)
  withr::defer(future::plan(old_plan))
  expect_identical(run_experiments(1), sequential)
})

test_that("the number of chains, and so the memory, is bounded", {
  for (iterations in c(100, 1234, 1e5, 1e12)) {
    size <- split_iterations(iterations)
    expect_true(size$chains >= 100 && size$chains <= 4000)
    expect_equal(size$chains * size$steps, iterations, tolerance = 0.01)
  }
})

test_that("arguments are checked, and it plots", {
  expect_abort(scaling_experiment("normal"), "`dims` is missing")
  expect_abort(scaling_experiment("normal", 2.5), "`dims` must be")
  expect_abort(scaling_experiment("normal", "ten"), "`dims` must be")
  expect_abort(scaling_experiment("normal", 1e9), "limit of 1,000,000")
  expect_abort(scaling_experiment("normal", 2, c(1, -1)), "`sigma` must be")
  expect_abort(scaling_experiment("normal", 2, iterations = 10), "`iterations` must be")
  expect_abort(scaling_experiment("normal", 2, iter = 1000), "Unknown argument")
  expect_plot(plot(scaling_experiment("normal", c(2, 5), proposal = "mala", iterations = 500)))
})

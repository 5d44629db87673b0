# tools/save-format.R makes these files. The older ones lack some of the lists.
saved_files <- lapply(list.files(test_path("saved"), "^format-", full.names = TRUE), readRDS)

test_that("saved targets and fits give the values that they gave", {
  skip_on_cran()
  for (saved in saved_files) {
    expect_equal(vapply(saved$targets, stein_discrepancy, 0, x = saved$points), saved$discrepancies, tolerance = 1e-6)
    expect_equal(as.matrix(extend_chains(saved$fit, 1)[301, , drop = FALSE]), saved$next_draws, tolerance = 1e-6)
    expect_gt(stein_test(saved$fit)$ess, 100)
    for (k in seq_along(saved[["fits"]])) {
      extended <- suppressWarnings(extend_chains(saved$fits[[k]], 2))
      expect_equal(as.matrix(extended[4:5, ]), saved$continuations[[k]], tolerance = 1e-6)
    }
  }
})

test_that("saved objects serve as arguments", {
  for (saved in saved_files) {
    set.seed(1)
    for (proposal in saved$proposals) {
      expect_length(suppressWarnings(metropolis(saved$targets$normal, 3, proposal = proposal, chains = 1)), 1)
    }
    for (draws in saved$scored) expect_gt(stein_discrepancy(draws), 0)
    for (kernel in saved$kernels) expect_gt(stein_discrepancy(saved$fit, kernel = kernel), 0)
    for (bootstrap in saved$bootstraps) {
      expect_s3_class(stein_test(saved$fit, kernel = kernel_imq(), bootstrap = bootstrap), "steinmc_test")
    }
    for (family in saved$families) expect_gt(scaling_experiment(family, 4, 1, iterations = 200)$acceptance, 0)
    expect_length(stein_thin(saved$fit, 5), 5)
  }
})

test_that("saved objects print and plot", {
  skip_on_cran()
  for (saved in saved_files) {
    lists <- c("targets", "fits", "proposals", "scored", "kernels", "bootstraps", "families", "results", "reports")
    for (object in c(list(saved$fit), do.call(c, saved[lists]))) expect_output(print(object))
    for (result in saved$results) expect_plot(plot(result))
  }
})

test_that("saved tables keep their class when subsetted and combined", {
  for (saved in saved_files) {
    for (table in Filter(function(x) inherits(x, "steinmc_table"), saved$results)) {
      combined <- rbind(table, table[1, ])
      expect_s3_class(combined, class(table), exact = TRUE)
      expect_identical(nrow(combined), nrow(table) + 1L)
      expect_false("tau_bound" %in% names(combined))
    }
  }
})

# Release 0.2.0's adapters made these from small mock models, so that neither Stan nor brms is needed here.
test_that("closures saved by the adapters find the functions that have since been renamed", {
  saved <- readRDS(test_path("saved", "closures-2.rds"))
  expect_equal(lapply(saved$scored, function(draws) stein_estimate(draws)$mean), saved$means)
  expect_equal(stein_discrepancy(saved$points, saved$stan), saved$discrepancy)
})

test_that("a migrated object has the current fields, and one that was edited is rejected", {
  saved <- readRDS(test_path("saved", "format-2-extended.rds"))
  normal <- target_normal(c(1, 1), cov = matrix(c(1, 0.5, 0.5, 1), 2))
  expect_equal(check_is_target(saved$targets$normal), normal)
  expect_abort(stein_discrepancy(saved$points, replace(saved$targets$normal, "location", 1)), "location")
  test <- migrate_saved(saved$results[[1]], "x")
  expect_identical(test$nominal_p_value, test$p.value)
  expect_identical(nrow(test$diagnostics), 0L)
})

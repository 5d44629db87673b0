draw_grouped_normals <- function(shift = 0) {
  x <- draw_normal_matrix(600, 12) + rep(shift, each = 600)
  `colnames<-`(x, c("a_population_level_parameter_with_a_long_name", "b", sprintf("r[%d]", 1:10)))
}

test_that("reports have the same columns whatever the verdict", {
  skip_if_not_installed("generics")
  set.seed(1)
  x <- draw_grouped_normals()
  results <- list(
    stein_test(x, target_normal(), alpha = 1e-4, replicates = 9999), stein_test(x + 1, target_normal()),
    stein_test(x[1:10, ], target_normal()), stein_linear_test(x + 1, target_normal())
  )
  for (report in c(as.data.frame, generics::tidy, generics::glance)) {
    tables <- lapply(results, report)
    expect_length(unique(lapply(tables, vapply, typeof, "")), 1)
    expect_identical(
      rle(do.call(rbind, tables)$verdict)$values, c("not rejected", "rejected", "inconclusive", "rejected")
    )
  }
  expect_identical(as.data.frame(results[[2]])$shift, summary(results[[2]])$shift)
  expect_identical(generics::glance(results[[2]])$finding, results[[2]]$findings$text[1])
})

test_that("findings start with population-level parameters, and group the levels of an effect", {
  set.seed(2)
  findings <- stein_test(draw_grouped_normals(c(0.4, 0.5, 1.5, rep(0.8, 6), 0, 0, 0)), target_normal())$findings
  expect_setequal(findings$variable[1:2], colnames(draw_grouped_normals())[1:2])
  expect_identical(findings$variable[3], "r[1]")
  expect_match(findings$text[3], "7 of the 10 in r are out")
})

test_that("an approximation is taken as independent, and its effect sizes are printed first", {
  set.seed(3)
  x <- draw_grouped_normals(c(0, 1, rep(0, 10)))
  draws <- score_draws(x[order(x[, 1]), ], target_normal())
  approximate <- new_scored(draws$position, draws$score, replace(draws, "approximation", "ADVI"), draws$space)
  expect_match(
    capture_print(stein_test(approximate)), "How far off this ADVI.* b +\\+(0\\.[89]|1\\.[012]).*all 12.*Rejected"
  )
})

test_that("plots take `variables`", {
  set.seed(4)
  result <- stein_test(draw_grouped_normals(0.3), target_normal())
  expect_identical(select_plotted_rows(summary(result), c("r", "b"))$variable, c(sprintf("r[%d]", 1:10), "b"))
  expect_plot(plot(result, variables = c("b", "r")))
  expect_abort(plot(result, variables = "c"), "\"c\", which is not among")
  skip_if_not_installed("ggplot2")
  layers <- ggplot2::ggplot_build(ggplot2::autoplot(result, variables = "b"))$data
  expect_equal(layers[[2]]$x, with(summary(result)[2, ], c(shift, log2(spread))))
})

test_that("the spreads are drawn whatever their size and standard error", {
  set.seed(4)
  table <- summary(stein_test(draw_grouped_normals(0), target_normal(), effort = 0))
  for (size in c(1e-300, 1, 1e300)) {
    for (se in c(0, 1e3, 1e300, Inf)) {
      table[1, c("spread", "spread_se", "shift_se")] <- list(size, se, se)
      expect_plot(plot(table))
    }
  }
})

test_that("what was left out takes one line, without the sampler's columns", {
  expect_output(print_excluded(c("lp__", "energy__")), NA)
  left_out <- c("lp__", sprintf("theta[%d]", 1:500), paste0("y", 1:90))
  expect_match(
    utils::capture.output(print_excluded(left_out)), "^Left out: theta \\(500 variables\\), y1, .*\\.\\.\\.$"
  )
})

test_that("a plot of many variables includes those of the findings", {
  set.seed(9)
  x <- `colnames<-`(draw_normals(1000, 31) + rep(c(rep(1, 30), 0.5), each = 1000), c(sprintf("u[%d]", 1:30), "slope"))
  result <- stein_test(x, target_normal())
  plotted <- select_plotted_rows(summary(result), NULL)$variable
  expect_true(all(c("slope", result$findings$variable[1]) %in% plotted))
})

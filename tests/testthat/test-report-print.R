test_that("each verdict prints what to make of it", {
  set.seed(1)
  x <- data.frame(a = stats::rnorm(1000), b = stats::rnorm(1000), lp__ = 0)
  expect_match(
    capture_print(stein_test(x, new_standard_normal(), alpha = 0.001)),
    "1,000 draws of 2 variables in 1 chain.*Not rejected.*standard deviations in a mean.*% in a spread"
  )
  expect_match(
    capture_print(stein_test(1.2 * x, new_standard_normal())), "Rejected \\(p = 0.001\\).*Spread: .*Likely cause"
  )
  expect_match(capture_print(stein_test(x, new_standard_normal(), alpha = 0.9999)), "1 run in")
})

test_that("summary() gives a row per variable and the same columns, whatever the verdict", {
  set.seed(2)
  table <- summary(stein_test(draw_normals(500, 3) + 1e6, target_normal(rep(1e6, 3))))
  expect_identical(table$variable, c("x[1]", "x[2]", "x[3]"))
  expect_output(print(table), "target_centre.*1000000.0")
  expect_output(print(table[, c("variable", "centre")]), "centre")
  undecided <- summary(stein_test(1:5, target_normal()))
  expect_identical(lapply(undecided, class), lapply(table, class))
  expect_identical(undecided$centre, 3)
  expect_true(all(is.na(undecided[-(1:2)])))
})

test_that("every result plots", {
  set.seed(3)
  x <- draw_normals(300, 25)
  result <- stein_test(x + 0.3, new_standard_normal())
  expect_plot(plot(result))
  expect_plot(plot(result, which = "statistic", main = "Mine", xlim = c(-5, 60)))
  expect_plot(plot(stein_linear_test(x[, 1:2] * 1e100, new_standard_normal())))
  expect_plot(plot(summary(result)))
  expect_plot(plot(stein_test(x[, 1], score = x[, 1])))
  expect_plot(plot(stein_linear_test(x[, 1:2], new_standard_normal())))
  expect_plot(plot(stein_test(1:5, target_normal())))
})

# Digits, and so line breaks, vary with the seed and the BLAS.
print_masked_text <- function(x) {
  writeLines(strwrap(gsub("-?[0-9][0-9.,]*[0-9]|[0-9]|(?<=\\(for )[ak]", "#", x, perl = TRUE), 100))
}

test_that("the printouts match their snapshots", {
  skip_on_cran()
  set.seed(4)
  x <- cbind(a = stats::rnorm(2000), b = stats::rnorm(2000))
  one <- x[, "a", drop = FALSE]
  mixed <- cbind(one, k = stats::rbinom(2000, 1, 0.3), lp__ = 0, divergent__ = 0)
  compute_coupled <- function(p) stats::dbinom(p[["k"]], 1, 0.3, log = TRUE) - p[["a"]]^2 / 2
  results <- list(
    stein_test(one, target_normal(), alpha = 1e-4, replicates = 9999),
    stein_linear_test(one, target_normal(), alpha = 1e-6),
    stein_test(mixed, target_density(compute_coupled), alpha = 1e-4, replicates = 9999),
    stein_test(mixed, target_density(compute_coupled), effort = 0, alpha = 1e-4, replicates = 9999),
    stein_test(x[rep(1, 100), ], target_normal()), stein_test(sort(one), target_normal())
  )
  wrong <- stein_test(x + rep(c(0, 0.5), each = 2000), target_normal())
  wrong$findings <- wrong$findings[1, ]
  expect_snapshot(for (result in c(results, list(wrong))) print_masked_text(c(capture_print(result), "")))
})

test_that("the main errors match their snapshots", {
  x <- cbind(`w[1]` = c(0.2, 0.5), `w[2]` = c(0.8, 0.7))
  calls <- expression(
    stein_test(x), stein_test(x, function(x) -x), stein_test(x, target_density(sum, support = c(w = "simplex"))),
    stein_test(x, target_density(sum, lower = 0.3)), stein_test(x, target_density(function(x) stop("no luck"))),
    stein_test(x, target_density(sum, variables = "w1")), stein_test(x, replace(target_normal(), "scale", NULL)),
    stein_test(x, replace(target_normal(), "format", 99)), stein_test(x, target_normal(), alpha = 1e-6)
  )
  expect_snapshot(for (call in calls) writeLines(c(tryCatch(eval(call), steinmc_error = conditionMessage), "")))
})

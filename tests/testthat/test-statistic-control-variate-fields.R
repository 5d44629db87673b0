test_that("a field's feature is the score along it plus its divergence", {
  set.seed(1)
  z <- draw_normals(7, 3)
  s <- draw_normals(7, 3)
  terms <- new_field_terms(
    c(1L, 2L, 2L, 3L, 3L, 1L, 0L, 0L), c(0L, 2L, 1L, 3L, 1L, 2L, 0L, 1L), c(0L, 0L, 0L, 3L, 3L, 3L, 0L, 2L)
  )
  expect_equal(compute_field_features(list(position = z, score = s), terms), cbind(
    s[, 1], z[, 2] * s[, 2] + 1, z[, 1] * s[, 2], z[, 3]^2 * s[, 3] + 2 * z[, 3], z[, 1] * z[, 3] * s[, 3] + z[, 1],
    z[, 2] * z[, 3] * s[, 1], 1, z[, 1] * z[, 2]
  ))
})

test_that("products and inverse roots agree with R's, on every back end and any threads", {
  set.seed(2)
  a <- draw_normals(500, 210)
  b <- draw_normals(210, 7)
  run_on_each_backend(function() {
    expect_equal(multiply_matrices(a, b, threads = 2L), a %*% b)
    expect_identical(multiply_matrices(a, a, TRUE, 2L), multiply_matrices(a, a, TRUE, 1L))
    expect_equal(invert_cholesky(multiply_matrices(a, a, TRUE)), backsolve(chol(crossprod(a)), diag(210)))
  })
  expect_null(invert_cholesky(diag(c(rep(1, 99), -1))))
})

test_that("each fold's fit is weighted least squares on the other folds, on every back end and any threads", {
  set.seed(5)
  design <- list(fold = rep(1:4, c(300, 250, 1, 149)), weight = stats::rexp(700))
  features <- draw_normals(700, 110) + 3
  y <- features[, 1:53] * features[, 2] + draw_normals(700, 53)
  expected <- lapply(1:4, function(fold) {
    rows <- design$fold != fold
    unname(stats::lm.wfit(cbind(1, features[rows, ]), y[rows, ], design$weight[rows])$coefficients)
  })
  fitted <- do.call(rbind, lapply(1:4, function(fold) {
    cbind(1, features)[design$fold == fold, , drop = FALSE] %*% expected[[fold]]
  }))
  run_on_each_backend(function() {
    actual <- cross_fit_features(features, y, design, 2L)
    expect_equal(lapply(actual$fits, function(fit) rbind(fit$centre, fit$coefficients)), expected)
    expect_equal(actual$error, unname(colSums(proportions(design$weight) * (y - fitted)^2)))
    expect_identical(cross_fit_features(features, y, design, 1L), actual)
  })
})

test_that("a constant feature gets no coefficient, and one that overflows gives no fit", {
  set.seed(6)
  design <- list(fold = rep(1:4, each = 25), weight = rep(1, 100))
  x <- stats::rnorm(100)
  fit <- cross_fit_features(cbind(x, 7), cbind(2 * x + 1), design, 1L)$fits[[1]]
  expect_equal(c(fit$centre, fit$coefficients), c(1, 2, 0))
  overflowed <- cross_fit_features(cbind(x, c(Inf, x[-1])), cbind(2 * x + 1), design, 1L)
  expect_identical(c(overflowed$fits[[2]]$coefficients, overflowed$error), c(0, 0, Inf))
})

test_that("every control variate has mean zero under the target, for each kind of variable", {
  skip_on_cran()
  set.seed(3)
  cases <- list(
    list(draw_funnel(20000), target_density(score = compute_funnel_score, vectorised = TRUE)),
    list(support_cases$ordered$draw(6000), new_support_target(support_cases$ordered, support_cases$ordered$score)),
    list(
      support_cases$covariance$draw(6000), new_support_target(support_cases$covariance, support_cases$covariance$score)
    ),
    list(cbind(stats::rcauchy(20000)), target_student(1))
  )
  for (case in cases) {
    draws <- score_draws(case[[1]], case[[2]])
    blocks <- cut_blocks(nrow(case[[1]]), nrow(case[[1]]) / 100)
    controls <- fit_control_variates(
      draws, find_distinct_runs(draws, blocks$lengths), new_preconditioner(draws, "auto", 1L), 1L
    )
    expect_gt(max(controls$mean$r_squared), min_r_squared_test)
    for (signal in controls[c("mean", "spread")]) {
      estimate <- estimate_block_mean(
        signal$sums[, signal$r_squared > min_r_squared_test, drop = FALSE], blocks, 1, controls$size
      )
      expect_lt(max(0, abs(estimate$mean / estimate$se)), 5)
    }
  }
})

test_that("on a funnel, scores alone detect a marginal error, and give its size", {
  set.seed(4)
  summarise_first_variable <- function(...) {
    x <- draw_funnel(2000, ...)
    result <- stein_test(x, score = unname(compute_funnel_score(x)))
    c(summary(result)[1, ], list(verdict = result$verdict, p = result$components[["marginal mean"]]))
  }
  shifted <- summarise_first_variable(shift = 0.3)
  expect_identical(shifted[c("verdict", "basis")], list(verdict = "rejected", basis = "estimate"))
  expect_equal(shifted$p, 0.001)
  expect_lt(abs(shifted$shift - 0.3), 0.1)
  expect_lt(abs(summarise_first_variable(spread = 0.7)$spread - 0.7), 0.06)
})

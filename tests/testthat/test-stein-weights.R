test_that("the weights meet the optimality conditions", {
  skip_on_cran()
  set.seed(1)
  for (x in list(draw_normals(40, 1) + 0.5, 1.3 * draw_normals(500, 2), draw_normals(600, 8) + 0.3)) {
    w <- stein_weights(x, new_standard_normal())
    expect_equal(sum(w), 1)
    expect_gte(min(w), 0)
    # No draw would lower the square if it had more weight. By convexity that bounds the distance from the minimum.
    gradient <- drop(build_reference_matrix(x, -x) %*% w)
    expect_gt(min(gradient) / sum(w * gradient), 0.98)
  }
})

test_that("they correct a bias, follow the rows as given, and are shared by repeats", {
  skip_on_cran()
  set.seed(2)
  x <- stats::rnorm(300, 0.5, 1.3)
  w <- stein_weights(x, target_normal())
  expect_lt(abs(sum(w * x)), 0.05)
  order <- sample(300)
  expect_equal(stein_weights(data.frame(x, .iteration = 1:300)[order, ], target_normal()), w[order])
  expect_equal(stein_weights(c(x, x), target_normal()), c(w, w) / 2, tolerance = 0.05)
  expect_identical(stein_weights(0, target_normal()), 1)
  expect_abort(stein_weights(stats::rnorm(50001), target_normal(), method = "exact"), "limit is 50,000")
})

test_that("the linear-time weights remove most of the discrepancy that the exact ones do", {
  skip_on_cran()
  set.seed(3)
  for (d in c(1, 3, 10)) {
    x <- 1.2 * draw_normals(600, d) + 0.3
    compute_squared <- function(w) stein_discrepancy(x, new_standard_normal(), weights = w, squared = TRUE)
    w <- stein_weights(x, new_standard_normal(), method = "approximate")
    expect_gte(min(w), 0)
    optimum <- compute_squared(stein_weights(x, new_standard_normal()))
    expect_gt((compute_squared(NULL) - compute_squared(w)) / (compute_squared(NULL) - optimum), 0.9)
  }
  expect_identical(stein_weights(0, target_normal(), method = "approximate"), 1)
})

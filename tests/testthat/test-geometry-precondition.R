test_that("preconditioning is a linear change of coordinates", {
  skip_on_cran()
  set.seed(1)
  x <- draw_normals(300, 50) %*% (diag(50) + matrix(stats::rnorm(2500, sd = 0.1), 50)) + 5
  s <- draw_normals(300, 50)
  compute_exact <- function(covariance) {
    cholesky <- chol(covariance)
    sqrt(mean(build_reference_matrix(x %*% solve(cholesky), s %*% t(cholesky))))
  }
  supplied <- crossprod(draw_normals(100, 50)) / 100
  run_on_each_backend(function() {
    expect_equal(stein_discrepancy(x, score = s, precondition = "diagonal"), compute_exact(diag(diag(stats::cov(x)))))
    expect_equal(stein_discrepancy(x, score = s, precondition = "full"), compute_exact(stats::cov(x)))
    expect_equal(stein_discrepancy(x, score = s, precondition = supplied), compute_exact(supplied))
  })
})

test_that("automatic preconditioning keeps real correlations and drops noise", {
  expect_equal(denoise_eigenvalues(c(2.9, 1.1, 0.9, 0.001), ess = 100), c(2.9, 1, 1, 0.001))
  set.seed(2)
  x <- draw_normals(500, 2) %*% chol(matrix(c(1, 0.99, 0.99, 1), 2))
  compute_ksd <- function(precondition) stein_discrepancy(x, score = -x, precondition = precondition)
  expect_equal(compute_ksd("auto"), compute_ksd("full"))
})

test_that("a preconditioner that is not a covariance matrix is an error", {
  x <- cbind(1:5, c(2, 1, 5, 3, 3))
  compute_ksd <- function(value, draws = x) stein_discrepancy(draws, new_standard_normal(), precondition = value)
  expect_abort(compute_ksd(diag(3)), "2 x 2 covariance")
  expect_abort(compute_ksd(matrix(c(1, 0, 0.5, 1), 2)), "symmetric")
  expect_abort(compute_ksd(matrix(c(1, 2, 2, 1), 2)), "positive definite")
  expect_abort(compute_ksd("whiten"), "one of")
  expect_abort(compute_ksd("full", cbind(x, 1)), "singular")
})

compute_reference_svgd <- function(x, compute_score, f, iterations, step_size) {
  sum_squares <- 0
  for (iteration in seq_len(iterations)) {
    distances <- list(u = as.matrix(dist(x))^2)
    slope <- -2 * eval(D(f, "u"), distances)
    direction <- (eval(f, distances) %*% compute_score(x) + rowSums(slope) * x - slope %*% x) / nrow(x)
    sum_squares <- sum_squares + direction^2
    x <- x + step_size * direction / (1e-6 + sqrt(sum_squares))
  }
  unname(x)
}

test_that("SVGD matches a plain-R reference on every back end", {
  set.seed(1)
  start <- draw_normals(53, 3)
  compute_score <- function(x) -tanh(x / 2)
  gaussian <- kernel_radial(function(u) exp(-u / 2), function(u) -exp(-u / 2) / 2, function(u) exp(-u / 2) / 4)
  cases <- list(list(kernel_imq(2), quote((1 + u / 4)^-0.5)), list(kernel_gaussian(1), quote(exp(-u / 2))),
                list(gaussian, quote(exp(-u / 2))))
  for (case in cases) {
    expected <- compute_reference_svgd(start, compute_score, case[[2]], 50, 0.1)
    run_on_each_backend(function() {
      points <- generate_stein_points(target_product("logistic", 3), 53, method = "svgd", init = start,
                                      kernel = case[[1]], precondition = "none", iterations = 50, step_size = 0.1)
      expect_lt(max(abs(points - expected)), 1e-10)
    })
  }
})

test_that("the discrepancy and its gradient match the definition", {
  set.seed(2)
  z <- draw_normals(50, 2)
  target <- set_target_dim(target_product("logistic", 2), 2)
  for (kernel in list(kernel_imq(1.5, -0.3), kernel_gaussian(0.7))) {
    compute_expected <- function(z) log(sum(build_reference_matrix(z, -tanh(z / 2), kernel)))
    result <- evaluate_log_discrepancy(z, new_particle_model(target, list(centre = 0, scale = 1), kernel, 1L))
    expect_equal(result$value, compute_expected(z))
    indices <- c(1, 49, 51, 100)
    differences <- vapply(indices, function(index) {
      step <- replace(0 * z, index, 1e-5)
      (compute_expected(z + step) - compute_expected(z - step)) / 2e-5
    }, 0)
    expect_equal(result$gradient[indices], differences, tolerance = 1e-3)
  }
})

test_that("points have the target's moments, whatever its location, scales and correlation", {
  set.seed(3)
  sd <- c(1e-3, 1e3)
  correlation <- matrix(c(1, 0.95, 0.95, 1), 2)
  target <- target_normal(c(a = 5, b = -1e4), cov = correlation * outer(sd, sd))
  for (method in c("ksd", "svgd")) {
    points <- generate_stein_points(target, 100, method = method)
    expect_identical(dimnames(points), list(NULL, c("a", "b")))
    expect_lt(max(abs(colMeans(points) - c(5, -1e4)) / sd), 0.02)
    expect_lt(max(abs(cov(points) / outer(sd, sd) - correlation)), 0.08)
  }
})

test_that("separated modes keep their masses", {
  set.seed(4)
  target <- target_mixture(list(target_normal(c(0, -8)), target_normal(c(0, 8))), weights = c(0.2, 0.8))
  expect_lt(abs(mean(generate_stein_points(target, 50)[, 2] < 0) - 0.2), 0.07)
})

test_that("points stay in each support, and have its moments", {
  skip_on_cran()
  set.seed(5)
  for (case in support_cases[c("simplex", "ordered", "correlation", "angle")]) {
    target <- new_support_target(case, score = case$score)
    points <- generate_stein_points(target, 60, init = case$draw(300), iterations = 15)
    expect_null(project_to_space(set_target_dim(target, ncol(points), colnames(points))$space, points)$violations)
    expect_lt(max(abs(colMeans(case$moments(points)) - case$exact)), 0.1)
  }
})

test_that("a target of the user's own needs no draws", {
  set.seed(6)
  gamma <- target_density(function(x) 4 * log(x) - x, lower = 0)
  expect_equal(mean(generate_stein_points(gamma, 30, init = c(rate = 1))[, "rate"]), 5, tolerance = 0.02)
  score_only <- target_density(score = function(x) (7 - x) * 25, vectorised = TRUE, variables = c("a", "b"))
  points <- generate_stein_points(score_only, 60)
  expect_lt(max(abs(colMeans(points) - 7), abs(apply(points, 2, sd) - 0.2)), 0.02)
  expect_equal(c(generate_stein_points(target_normal(3), 1)), 3, tolerance = 1e-3)
})

test_that("the seed fixes the points, whatever the threads", {
  generate_seeded <- function(threads) {
    set.seed(7)
    generate_stein_points(target_normal(numeric(3)), 600, iterations = 3, threads = threads)
  }
  expect_identical(generate_seeded(1), generate_seeded(2))
})

test_that("points that have not converged, or whose chains have not mixed, give a warning", {
  set.seed(8)
  expect_warning(generate_stein_points(target_normal(), 20, method = "svgd", init = draw_normals(20, 1) + 30,
                                       iterations = 2), class = "steinmc_warning_unconverged")
  modes <- target_mixture(list(target_normal(-20), target_normal(20)))
  expect_warning(generate_stein_points(modes, 20, init = list(-20, -20, 20, 20)), class = "steinmc_warning_unmixed")
})

test_that("bad input is refused", {
  normal <- target_normal(c(0, 0))
  expect_abort(generate_stein_points(normal, 0), "`n`")
  expect_abort(generate_stein_points(normal, 5, method = "greedy"), "`method`")
  expect_abort(generate_stein_points(normal, 5, step_size = 1), "`step_size`")
  expect_abort(generate_stein_points(normal, 5, init = matrix(0, 9, 2)), "1 distinct row")
  expect_abort(generate_stein_points(target_density(function(x) -x^2), 5), "`init`")
  counts <- target_density(function(x) -sum(x^2), support = c(k = "integer"), variables = c("a", "k"))
  expect_abort(generate_stein_points(counts, 5), "discrete")
  undefined <- target_density(score = function(x) ifelse(abs(x) < 3, -x, NaN), vectorised = TRUE)
  expect_abort(generate_stein_points(undefined, 2, method = "svgd", init = cbind(1:2), step_size = 9), "not finite")
})

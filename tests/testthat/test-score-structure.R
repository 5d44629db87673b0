test_that("an undeclared simplex or angle is tested as if it were declared", {
  set.seed(1)
  bounds <- list(simplex = list(lower = 0, upper = 1), angle = list())
  for (name in names(bounds)) {
    case <- support_cases[[name]]
    x <- case$draw(300)
    undeclared <- do.call(target_density, c(case$log_density, bounds[[name]]))
    expect_equal(score_draws(x, undeclared)$score, score_draws(x, new_support_target(case))$score)
  }
  expect_identical(
    score_draws(draw_von_mises(100, 2), target_density(score = support_cases$angle$score))$space$support, "angle"
  )
})

test_that("nothing is inferred from a constant score, or from a flat density", {
  set.seed(2)
  expect_length(score_draws(stats::rexp(100, 0.1), target_density(score = function(x) -0.1))$space$groups, 0)
  expect_length(score_draws(stats::runif(100, 0, 10), target_density(function(x) 0))$space$groups, 0)
})

test_that("a constraint that the draws do not identify is an error that shows the declaration", {
  set.seed(3)
  x <- unname(draw_dirichlet(300, 3:5))
  dirichlet <- target_density(function(x) sum(2:4 * log(x)), lower = 0, upper = 1)
  expect_abort(stein_test(`colnames<-`(x, c("p", "q", "r")), dirichlet), "linear functions.*support = c\\(")
  wishart <- target_density(function(x) 1.5 * log(det(matrix(x, 3))) - sum(x[c(1, 5, 9)]) / 2)
  expect_abort(stein_test(support_cases$covariance$draw(100), wishart), "linear functions.*covariance")
})

test_that("an integer column gives one result however it is used, and is evaluated only on its lattice", {
  skip_on_cran()
  set.seed(4)
  z <- stats::rbinom(500, 1, 0.3)
  x <- cbind(y = stats::rnorm(500, c(-1, 2)[z + 1]), z = z)
  new_lattice_density <- function(get_mean) {
    function(p) {
      if (!p[["z"]] %in% 0:1) left_lattice <<- TRUE
      stats::dnorm(p[["y"]], get_mean(p[["z"]]), log = TRUE) + stats::dbinom(p[["z"]], 1, 0.3, log = TRUE)
    }
  }
  left_lattice <- FALSE
  results <- list()
  for (get_mean in c(function(z) c(-1, 2)[z + 1], function(z) ifelse(z == 1, 2, -1), function(z) 3 * z - 1)) {
    for (extra in list(list(), list(variables = c("y", "z")), list(support = c(z = "category"), lower = c(z = 0)))) {
      target <- do.call(target_density, c(new_lattice_density(get_mean), extra))
      result <- withr::with_seed(1, stein_test(x, target, alpha = 1e-4, replicates = 9999, effort = 0.2))
      results <- c(results, list(result))
    }
  }
  expect_false(left_lattice)
  expect_length(unique(lapply(results, `[`, c("verdict", "p.value", "untested"))), 1)
  expect_identical(results[[1]][c("verdict", "untested")], list(verdict = "not rejected", untested = character()))
  expect_identical(stein_test(x, target_density(new_lattice_density(function(z) 2 * z - 1)))$verdict, "rejected")
})

test_that("integers are inferred to be discrete, unless they are declared continuous or have a score", {
  set.seed(5)
  x <- round(stats::rnorm(300, sd = 1000))
  compute_log_density <- function(x) -x^2 / 2e6
  expect_match(stein_linear_test(x, target_density(compute_log_density))$reason[1], "discrete")
  expect_identical(stein_test(x + 500, target_density(compute_log_density))$findings$kind[1], "discrete")
  expect_abort(stein_discrepancy(x, target_density(compute_log_density)), "support = \"real\"")
  expect_equal(
    stein_discrepancy(x, target_density(compute_log_density, support = "real")),
    stein_discrepancy(x, target_density(compute_log_density, function(x) -x / 1e6)), tolerance = 1e-6
  )
  expect_abort(stein_test(cbind(a = x / 999.5, k = 1), target_density(compute_log_kernel)), "\"k\" is constant")
  expect_match(stein_test(matrix(0, 100, 2), target_density(compute_log_kernel))$reason[1], "stuck")
})

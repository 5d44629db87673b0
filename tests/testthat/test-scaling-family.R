one_narrow <- family_scales("normal", function(d) c(1 / sqrt(d), rep(1, d - 1)))

draw_initial_points <- function(family, dim, count) {
  plan <- new_ensemble(family, new_law("rw", 1, 1), dim, 1, list(chains = count, steps = 1))
  run_ensemble(plan, list(kind = "paths", width = dim, sets = 1L, at = 0), 1, NULL)
}

test_that("unequal scales keep 0.234 unless one dominates", {
  skip_on_cran()
  set.seed(1)
  mixed <- family_scales("logistic", c(1, 0.5))
  expect_equal(scaling_theory(mixed)$sigma, 2.381202 / sqrt(2.5 / 3), tolerance = 1e-6)
  expect_reaches_limit(mixed, 300)
  expect_reaches_limit(family_scales("normal", c(1, 2)), 1000, "mala", 5000, max_bias = 0.02)
  expect_reaches_limit(family_scales("uniform", c(1, 2)), 200)

  # Given the narrow coordinate's step z, the log ratio is N(-v / 2, v) with v = sigma^2 (1 + z^2).
  theory <- scaling_theory(one_narrow)
  exact <- integrate(function(z) 2 * pnorm(-theory$sigma * sqrt(1 + z^2) / 2) * dnorm(z), -Inf, Inf)$value
  expect_equal(theory$acceptance, exact, tolerance = 2e-3)
  expect_lt(theory$acceptance, 0.21)
  expect_reaches_limit(one_narrow, 300)
  expect_match(scaling_theory(one_narrow, "mala")$explanation, "dominate")
})

test_that("the lattice starts with the right covariance and reaches its limit", {
  set.seed(2)
  neighbours <- outer(1:9, 1:9, function(i, j) (i - j) %% 9 %in% c(1, 3, 6, 8))
  exact <- solve(diag(9, 9) - 2 * neighbours)
  expect_lt(max(abs(cov(draw_initial_points(family_lattice(2), 9L, 20000)) - exact)), 0.012)
  expect_equal(scaling_theory(family_lattice(2, axes = 3))$fisher, 13)
  expect_reaches_limit(family_lattice(), 400)
  expect_reaches_limit(family_lattice(0.5, axes = 1), 1000, "mala", 5000, max_bias = 0.02)
  expect_equal(scaling_theory(family_lattice(0))$sigma, scaling_theory("normal")$sigma)
  expect_equal(scaling_theory(family_lattice(), "barker")$sigma, NA_real_)
})

test_that("the Gaussian measure is reweighted, and has the normal's limit", {
  set.seed(3)
  family <- family_gaussian_measure(strength = 4)
  compute_moment <- function(k) integrate(function(x) x^k * exp(-x^2 / 2 - x^4), -Inf, Inf)$value
  expect_equal(mean(draw_initial_points(family, 1L, 20000)^2), compute_moment(2) / compute_moment(0), tolerance = 0.04)
  same <- marginal_density(function(x) x^2 / 2 + x^4)
  result <- rbind(scaling_experiment(family, 1, 1, proposal = "mala"),
                  scaling_experiment(same, 1, 1, proposal = "mala"))
  expect_near_truth(diff(result$speed), sqrt(sum(result$speed_se^2)), 0)
  expect_reaches_limit(family, 500, max_bias = 0.01)
})

test_that("the hypercube matches its exact formula", {
  set.seed(4)
  theory <- scaling_theory(family_hypercube(0.6))
  expect_equal(c(theory$sigma, round(theory$acceptance, 4)), c(34, 0.2422))
  result <- scaling_experiment(family_hypercube(0.3), c(8, 50), c(1, 2, 5, 8), iterations = 2e4)
  exact <- vapply(result$sigma, function(r) sum(dbinom(0:r, r, 0.3) * pmin(1, (3 / 7)^(r - 2 * 0:r))), 0)
  expect_equal(result$acceptance_limit, exact)
  expect_near_truth(result$acceptance, result$acceptance_se, exact)
  expect_equal(result$speed, result$sigma * result$acceptance)
  grid <- scaling_experiment(family_hypercube(), c(10, 100), iterations = 500)
  expect_true(all(grid$sigma <= grid$dim) && 34 %in% grid$sigma)
  expect_output(print(summary(grid)), "bit flips")
  expect_output(print(theory), "34 bits")
})

test_that("families check their arguments and print", {
  expect_abort(family_scales("normal", -1), "`scales` must be")
  expect_abort(scaling_experiment(family_scales("normal", function(d) 1), 3), "`scales\\(3\\)` must be 3 numbers")
  expect_abort(scaling_experiment(family_scales("normal", function(d) stop("oops")), 3), "3.*oops")
  expect_abort(family_lattice(11), "from 0 to 10")
  expect_abort(scaling_experiment(family_lattice(), 1), "from 2 to 100,000 sites")
  expect_abort(family_gaussian_measure(0.5), "above 0.5")
  expect_abort(family_hypercube(0.5), "close to a half")
  expect_abort(scaling_experiment(family_hypercube(), 10, 11), "number of bits")
  expect_abort(scaling_experiment(family_hypercube(), 10, proposal = "mala"), "`proposal`")
  expect_output(print(one_narrow), "normal with unequal scales")
})

test_that("random scales are drawn once for each dimension, and kept with the result", {
  drawn <- list()
  random <- family_scales("normal", function(d) drawn[[length(drawn) + 1]] <<- rep(runif(1, 0.1, 10), d))
  set.seed(1)
  walk <- scaling_experiment(random, c(5, 50), sigma = c(1, 4), iterations = 1e4)
  scale <- rep(vapply(drawn, `[`, 0, 1), each = 2)
  expect_lt(max(abs(walk$acceptance - 2 * pt(-walk$sigma / scale / 2, walk$dim)) / walk$acceptance_se), 5)
  expect_equal(walk$acceptance_limit, 2 * pnorm(-walk$sigma / scale / 2))
  expect_equal(summary(walk)$theory$fisher, 1 / scale[4]^2)
  expect_length(drawn, 2)
})

custom_walk <- proposal_custom(function(x, scale) x + scale * rnorm(length(x)))

# In standard errors, with 2% allowed for the finite dimension.
compute_limit_z <- function(estimate, se, limit) max((abs(estimate - limit) - 0.02 * limit) / se)

test_that("HMC's limit is the normal's closed form, and is best at 0.651", {
  theory <- scaling_theory("normal", "hmc")
  expect_equal(theory$acceptance, 0.65126, tolerance = 1e-4)
  expect_equal(theory$curve$acceptance, 2 * pnorm(-theory$curve$sigma^2 / 8), tolerance = 1e-3)
  expect_equal(theory$speed, theory$sigma * theory$acceptance * 4 / pi, tolerance = 1e-3)
  expect_output(print(theory), "sigma / d\\^\\(1/4\\).*order d\\^\\(1/4\\)")
})

test_that("HMC and Metropolis-within-Gibbs reach their limits", {
  skip_on_cran()
  set.seed(1)
  for (proposal in c("hmc", "coordinate")) {
    for (family in list("logistic", family_lattice(axes = 1), family_scales("quartic", 1:2))) {
      sigma <- scaling_theory(family, proposal, dim = 1000)$sigma
      result <- scaling_experiment(family, 1000, sigma, proposal = proposal, iterations = 3000)
      expect_lt(compute_limit_z(result$acceptance, result$acceptance_se, if (proposal == "hmc") 0.651 else 0.234), 4)
      expect_lt(compute_limit_z(result$speed, result$speed_se, result$speed_limit), 4)
    }
  }
  in_r <- scaling_experiment(marginal_density(function(x) x^2 / 2), 500, 1.9, proposal = "hmc", iterations = 500)
  expect_lt(compute_limit_z(in_r$acceptance, in_r$acceptance_se, 2 * pnorm(-1.9^2 / 8)), 4)
})

test_that("pCN's acceptance does not fall with the dimension", {
  skip_on_cran()
  set.seed(2)
  result <- scaling_experiment(family_gaussian_measure(), c(10, 500), proposal = "pcn", iterations = 3000)
  expect_lt(compute_limit_z(result$acceptance, result$acceptance_se, result$acceptance_limit), 4)
  expect_lt(abs(summary(result)$cost_power), 0.08)
  expect_plot(plot(result, against = "sigma"))
  expect_plot(plot(summary(result)))
  expect_abort(scaling_experiment("logistic", 10, proposal = "pcn"), "family_gaussian_measure")
  expect_abort(scaling_experiment("normal", 10, 2, proposal = "pcn"), "at most 1")
})

test_that("a custom random walk has the exact curve, whatever the threads", {
  run_experiment <- function(threads) {
    set.seed(3)
    scaling_experiment("normal", 10, c(1, 2.4, 4), proposal = custom_walk, iterations = 5000, threads = threads)
  }
  result <- run_experiment(1)
  expect_lt(max(abs(result$acceptance - compute_exact_acceptance(result$sigma, 10)) / result$acceptance_se), 4)
  expect_lt(max(abs(result$speed - compute_exact_speed(result$sigma, 10)) / result$speed_se), 4)
  expect_identical(run_experiment(2), result)
  failing <- proposal_custom(function(x, scale) stop("no {value}"))
  expect_abort(scaling_experiment("normal", 3, 1, proposal = failing), "The proposal failed: no \\{value")
})

test_that("scales that spread out raise the order of mixing", {
  skip_on_cran()
  get_cost_power <- function(scales) scaling_theory(family_scales("normal", scales))$cost_power
  expect_equal(get_cost_power(function(d) 1 / (1:d)), 3)
  expect_equal(get_cost_power(function(d) seq(0.5, 2, length.out = d)), 1)
  expect_equal(get_cost_power(function(d) c(1 / sqrt(d), rep(1, d - 1))), 1)
  expect_equal(get_cost_power(function(d) c(sqrt(d), rep(1, d - 1))), 2)
  set.seed(4)
  result <- summary(scaling_experiment(family_scales("normal", function(d) d / (1:d)), c(20, 200), iterations = 3000))
  expect_equal(result$cost_power, 3, tolerance = 0.04)
  expect_output(print(result$theory), "sigma / sqrt\\(d\\).*order d\\^3")
})

test_that("Dirichlet forms converge for other proposals and families", {
  skip_on_cran()
  set.seed(5)
  h <- function(x) sin(x[, 1]) * x[, 2]
  cases <- list(
    list("normal", "mala"), list("normal", custom_walk), list(family_lattice(), "rw"),
    list(family_gaussian_measure(), "coordinate"), list(family_scales("logistic", 1:2), "rw")
  )
  for (case in cases) {
    dim <- if (is.character(case[[2]])) 400 else 40
    result <- dirichlet_form(h, case[[1]], dim, 1, proposal = case[[2]], coordinates = 2, iterations = 1e4)
    expect_lt(compute_limit_z(result$estimate, result$se, result$limit), 4)
  }
  expect_true(is.na(dirichlet_form(rowMeans, "normal", 5, proposal = "hmc", iterations = 100)$limit))
  expect_abort(dirichlet_form(rowMeans, family_hypercube(), 5), "no gradient")
  expect_abort(dirichlet_form(rowMeans, "normal", 5, proposal = custom_walk), "`sigma` is missing")
})

test_that("a weakly convergent sequence keeps Mosco's lower bound, and Sun's ratio has its exact value", {
  set.seed(6)
  add_oscillation <- function(x, d) x[, 1] + sin(d * x[, 1])
  result <- dirichlet_form(function(x) x[, 1], "normal", c(10, 100), 2.38, sequence = add_oscillation, iterations = 2e4)
  expect_equal(result$distance, rep(sqrt(0.5), 2), tolerance = 0.03)
  expect_lt(max(abs(result$overlap)), 0.05)
  expect_true(all(result$sequence > result$limit))
  expect_equal(result$sun_ratio, c(0.61411, 0.65766) / 1.66287, tolerance = 0.08)
  expect_plot(plot(result))
})

test_that("the diffusion limit holds for other proposals and families", {
  skip_on_cran()
  set.seed(7)
  mala <- diffusion_limit("normal", 200, 1, proposal = "mala", paths = 2e4)$correlation
  expect_equal(mala$limit, exp(-2 * pnorm(-1 / 8) * mala$time / 2), tolerance = 0.05)
  expect_lt(max(abs(mala$estimate - mala$limit)), 0.08)
  ring <- diffusion_limit(family_lattice(axes = 1), 40, paths = 2e4)
  rates <- 3 - 2 * cos(2 * pi * 1:40 / 40)
  exact <- colSums(exp(-ring$speed / 2 * outer(rates, ring$correlation$time)) / rates) / sum(1 / rates)
  expect_lt(max(abs(ring$correlation$limit - exact), abs(ring$correlation$estimate - exact)), 0.05)
  expect_abort(diffusion_limit("normal", 5, proposal = "hmc"), "do not shrink")
})

test_that("adaptation starts at `sigma`, and accepts coordinate and custom proposals", {
  set.seed(8)
  for (proposal in list("coordinate", custom_walk)) {
    result <- adaptation_experiment("normal", 40, 0.1, proposal = proposal, iterations = 1000, chains = 4)
    expect_equal(result$sigma[1], 0.1)
    expect_equal(result$sigma[nrow(result)], if (is.character(proposal)) 3.4 else 2.4, tolerance = 0.1)
  }
})

draw_walk <- function(x, scale) x + scale * rnorm(length(x))

test_that("a custom proposal sees named constrained values, and its Hastings ratio counts", {
  target <- target_density(function(x) dgamma(x[["rate"]], 3, log = TRUE), lower = 0)
  rescale_x <- function(x, scale) x[["rate"]] * exp(scale * rnorm(1))
  run_fit <- function(...) metropolis(target, 5000, c(rate = 1), proposal = proposal_custom(rescale_x, ...), chains = 2)
  set.seed(1)
  expect_lt(compute_max_z(run_fit(function(x, y, scale) log(y / x)), 3), 4)
  expect_lt(compute_max_z(run_fit(), 2), 4)
})

test_that("a custom proposal must keep a constraint itself", {
  skip_on_cran()
  target <- target_density(function(w) sum(c(0, 1, 4) * log(w)), support = c(w = "simplex"))
  start <- list(w = c(0.2, 0.3, 0.5))
  centred <- proposal_custom(function(x, scale) x + scale * drop(scale(rnorm(3), scale = FALSE)))
  set.seed(2)
  expect_lt(compute_max_z(metropolis(target, 2000, start, proposal = centred, chains = 2), c(1, 2, 5) / 8), 4.5)
  expect_warning(metropolis(target, 50, start, proposal = proposal_custom(draw_walk, scale = 0.1)), "No proposal was")
})

test_that("a custom proposal's errors are explained", {
  run_fit <- function(...) {
    metropolis(target_normal(c(0, 0)), 50, proposal = proposal_custom(..., scale = 1), warmup = 0)
  }
  expect_abort(run_fit(function(x, scale) stop("no {luck}")), "or the proposal failed.*no \\{luck")
  expect_abort(run_fit(function(x, scale) 1), "`draw` must return 2 numbers")
  expect_abort(run_fit(draw_walk, function(x, y, scale) x), "`log_ratio` must return 1 number")
  draw_missing <- function(x, scale) if (runif(1) < 0.3) x * NA else draw_walk(x, scale)
  expect_true(all(is.finite(as.matrix(run_fit(draw_missing)))))
})

test_that("discrete variables are sampled beside any proposal", {
  skip_on_cran()
  target <- target_density(
    function(p) dpois(p[1], p[2], log = TRUE) + dgamma(p[2], 4, log = TRUE) + log(p[3]),
    function(p) c(0, (p[1] + 3) / p[2] - 2, 0), support = c(k = "integer", z = "category"),
    lower = c(k = 0, rate = 0, z = 1), upper = c(z = 4), variables = c("k", "rate", "z")
  )
  set.seed(3)
  for (proposal in c(list_tuned_proposals()[-3], list_other_proposals())) {
    fit <- metropolis(target, 1500, proposal = proposal, chains = 2)
    expect_lt(compute_max_z(fit, c(4, 4, 3, 20), function(x) cbind(x, x[, 1] * x[, 2])), 5)
  }
  run_fit <- function(n) {
    set.seed(4)
    metropolis(target, n, proposal = proposal_nuts(), chains = 1)
  }
  expect_identical(as.matrix(extend_chains(run_fit(20), 30)), as.matrix(run_fit(50)))
  expect_output(print(run_fit(20)), "discrete\\s+variables\\s+move")
  expect_abort(tune_proposal(target), "discrete variables")
})

test_that("fair bits do not flip together, and a wide count gets a large step size", {
  set.seed(5)
  bits <- target_density(function(z) z[3], support = "integer", lower = 0, upper = 1)
  fit <- metropolis(bits, 2000, c(0, 0, 0), chains = 1)
  expect_lt(compute_max_z(fit, c(0.5, 0.5, plogis(1), 0.25), function(z) cbind(z, z[, 1] * z[, 2])), 4.5)
  expect_abort(metropolis(bits, 10, 0:1, proposal = proposal_custom(draw_walk)), "only continuous")
  count <- target_density(function(k) dpois(k, 1e6, log = TRUE), support = "integer", lower = 0)
  expect_equal(summarise_variables(metropolis(count, 1000, 10))$sd, 1000, tolerance = 0.15)
})

test_that("discrete variables with a joint constraint can move", {
  set.seed(7)
  run_fit <- function(log_density, init, ...) metropolis(target_density(log_density, ...), 8000, init, chains = 1)
  probs <- c(0.2, 0.3, 0.5)
  counts <- run_fit(function(k) if (sum(k) == 10) sum(k * log(probs) - lgamma(k + 1)) else -Inf, c(10, 0, 0),
                support = "integer", lower = 0)
  expect_lt(compute_max_z(counts, c(10 * probs, 1.6), function(k) cbind(k, (k[, 1] - 2)^2)), 5)
  # Here an exchange could lead out of (1, 4) but never back, so it must be refused.
  states <- as.matrix(expand.grid(1:4, 1:4))
  log_density <- function(z) if (z[1] > 1 && z[2] == 4) -Inf else z[2] / 2
  weights <- proportions(exp(apply(states, 1, log_density)))
  labels <- run_fit(log_density, c(1, 1), support = "category", lower = 1, upper = 4)
  compute_moments <- function(z) cbind(z, z[, 1] == z[, 2])
  expect_lt(compute_max_z(labels, colSums(weights * compute_moments(states)), compute_moments), 5)
})

test_that("a proposal that tunes quickly leaves discrete variables enough iterations to tune their step sizes", {
  set.seed(8)
  target <- target_density(function(p) dpois(p[1], 50, log = TRUE) - p[2]^2 / 2, support = c(k = "integer"))
  expect_gt(start(metropolis(target, 1, c(k = 50, x = 0), proposal = proposal_nuts())), 400)
})

test_that("chains of different proposals can be extended and printed together", {
  set.seed(6)
  run_fit <- function(x) metropolis(target_normal(c(0, 0)), 20, proposal = x, chains = 1, warmup = 100)[[1]]
  chains <- coda::mcmc.list(run_fit(proposal_nuts()), run_fit(proposal_custom(draw_walk)))
  mixed <- extend_chains(chains, 2e4, threads = 2)
  expect_lt(compute_max_z(mixed, c(1, 1), function(x) x^2), 5)
  expect_output(print(mixed), "2 chains")
  expect_null(read_draws(mixed)$divergent)
})

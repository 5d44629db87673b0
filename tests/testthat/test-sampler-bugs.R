occupancy_counts <- c(0, 2, 0, 1, 3, 0, 0, 2, 1, 0, 0, 4)

make_occupancy_target <- function(y = occupancy_counts) {
  target_bugs("model {
    for (i in 1:length(y)) { z[i] ~ dbern(psi); y[i] ~ dbin(z[i] * p, 4) }
    psi ~ dunif(0, 1); p ~ dunif(0, 1); total <- sum(z); next_y ~ dbin(p, 4); next_rate ~ dnorm(p, 100)
  }", list(y = y))
}

change_point_data <- list(y = c(0.3, -0.4, 0.1, 1.1, 0.2, 1.6, 0.9, 2.1, 1.2, 1.5))

make_change_point_target <- function() {
  target_bugs("model {
    for (t in 1:10) { y[t] ~ dnorm(jump * step(t - when), 4) }
    jump ~ dnorm(0, 1); when ~ dunif(0, 10)
  }", change_point_data)
}

# The counts are too large and too entangled to be summed.
make_population_target <- function() {
  target_bugs("model {
    N[1] <- 400
    for (t in 2:5) { old[t] ~ dbin(survival, N[t - 1]); young[t] ~ dpois(birth * N[t - 1]); N[t] <- old[t] + young[t] }
    for (t in 2:5) { y[t] ~ dnorm(N[t], 1.0E-8) }
    survival ~ dbeta(12, 8); birth ~ dgamma(20, 50)
  }", list(y = rep(400, 5)))
}

school_data <- list(y = c(28, 8, -3, 7, -1, 1, 18, 12), se = c(15, 10, 16, 11, 9, 11, 10, 18))

make_schools_target <- function() {
  target_bugs("model {
    for (j in 1:8) { y[j] ~ dnorm(theta[j], 1 / se[j]^2); theta[j] ~ dnorm(mu, 1 / tau^2) }
    mu ~ dnorm(0, 1 / 25); tau ~ dnorm(0, 1 / 25) T(0, )
  }", school_data)
}

# `values` has a column for each chain.
expect_chain_mean <- function(values, expected) {
  se <- sqrt(stats::var(c(values)) / sum(coda::effectiveSize(values)))
  expect_lt(abs(mean(values) - expected), 5 * se)
}

get_node_draws <- function(fit, node) vapply(fit, function(chain) as.vector(chain[, node]), numeric(coda::niter(fit)))

get_first_draws <- function(target, init, ...) {
  as.matrix(metropolis(target, 1, init, proposal = proposal_rw(1e-12), warmup = 0, ...))
}

test_that("summed, predictive and derived nodes have their posterior means, with or without the sums", {
  skip_on_cran()
  set.seed(1)
  grid <- expand.grid(psi = (1:200 - 0.5) / 200, p = (1:200 - 0.5) / 200)
  joint <- vapply(occupancy_counts, function(y) grid$psi * stats::dbinom(y, 4, grid$p), grid$p)
  marginal <- joint + outer(1 - grid$psi, occupancy_counts == 0)
  weight <- proportions(exp(rowSums(log(marginal))))
  expected <- c(psi = sum(weight * grid$psi), total = sum(weight * joint / marginal), next_y = 4 * sum(weight * grid$p))
  for (reduce in c(TRUE, FALSE)) {
    fit <- metropolis(make_occupancy_target(), 1000, monitor = names(expected), reduce = reduce)
    expect_identical(coda::varnames(fit), names(expected))
    expect_identical(get_chain_target(fit[[1]])$dim, if (reduce) 2L else 16L)
    for (node in names(expected)) expect_chain_mean(get_node_draws(fit, node), expected[[node]])
  }
})

test_that("by default NUTS returns every unknown node, and the fit passes the test", {
  set.seed(1)
  target <- make_occupancy_target()
  fit <- metropolis(target)
  expect_identical(coda::varnames(fit), target$variables)
  expect_identical(get_fit_state(fit)$proposal$kind, "nuts")
  expect_identical(stein_test(fit, alpha = 0.001)$verdict, "not rejected")
})

test_that("a fit keeps the sampled variables that are not monitored, through subsets", {
  set.seed(1)
  fit <- metropolis(make_schools_target(), 100, monitor = c("tau", "theta[2:3]"), chains = 2) |> suppressWarnings()
  expect_identical(coda::varnames(fit), c("tau", "theta[2]", "theta[3]"))
  all <- read_draws(fit, attr(fit, "target")$variables)$values
  for (part in list(fit[51:100, ], window(fit, start = stats::start(fit) + 50))) {
    expect_equal(read_draws(part, attr(fit, "target")$variables)$values, all[c(51:100, 151:200), ], ignore_attr = TRUE)
  }
  expect_error(metropolis(make_schools_target(), monitor = "sigma"), class = "steinmc_error_unknown_node")
  expect_abort(metropolis(make_schools_target(), monitor = 1), "`monitor`")
  expect_abort(metropolis(target_normal(), monitor = "x"), "`monitor`")
})

test_that("two continued runs equal one long run, on any number of threads", {
  skip_on_cran()
  cases <- list(
    list(make_occupancy_target()), list(make_occupancy_target(), monitor = c("total", "next_y")),
    list(make_occupancy_target(rep(occupancy_counts, 20)), reduce = FALSE), list(make_change_point_target()),
    list(make_population_target()), list(make_schools_target())
  )
  for (arguments in cases) {
    run_sampler <- function(n, threads) {
      set.seed(1)
      suppressWarnings(do.call(metropolis, c(arguments, n = n, thin = 2, chains = 2, threads = threads)))
    }
    restored <- unserialize(serialize(run_sampler(10, 1), NULL))
    expect_identical(as.matrix(suppressWarnings(extend_chains(restored, 15))), as.matrix(run_sampler(25, 2)))
  }
})

test_that("a node behind a step gets a gradient-free update", {
  set.seed(1)
  y <- change_point_data$y
  # The log marginal likelihood of a change between t - 1 and t.
  log_weight <- vapply(1:10, function(t) (4 * sum(y[t:10]))^2 / (2 * (1 + 4 * (11 - t))) - log(1 + 4 * (11 - t)) / 2, 0)
  fit <- expect_no_warning(metropolis(make_change_point_target()))
  expect_chain_mean(get_node_draws(fit, "when"), sum(proportions(exp(log_weight)) * (1:10 - 0.5)))
  expect_gt(get_fit_state(fit)$transition$scale, 0.2)
  expect_gt(coda::effectiveSize(fit)[["when"]], 400)
})

test_that("incremental sweeps give the draws of full evaluations", {
  # The pairs have fixed sums, so they move only by exchanges.
  log_density <- function(x) {
    sum(stats::dpois(x, 1:60, log = TRUE)) + sum(ifelse(x[1:10 * 2] + x[1:10 * 2 - 1] == 20, 0, -Inf))
  }
  run_sampler <- function(compile) {
    set.seed(1)
    target <- target_density(log_density, support = "integer", lower = 0, compile = compile)
    as.matrix(metropolis(target, 30, rep(10, 60), chains = 1, warmup = 0))
  }
  expect_identical(run_sampler(TRUE), run_sampler(FALSE))
})

test_that("latent counts move together with their rates", {
  skip_on_cran()
  set.seed(1)
  fit <- metropolis(make_population_target(), 1000)
  # The data say nothing, so the posterior is the prior. Sweeps alone give an ESS under 40.
  expect_chain_mean(get_node_draws(fit, "survival"), 0.6)
  expect_chain_mean(get_node_draws(fit, "old[2]"), 240)
  expect_gt(coda::effectiveSize(fit)[["survival"]], 80)
})

test_that("the limits of summed counts grow to hold their mass", {
  set.seed(1)
  target <- target_bugs("model { N ~ dpois(rate); y ~ dbin(0.1, N); rate ~ dgamma(20, 0.4) }", list(y = 3))
  fit <- metropolis(target, 1000)
  expect_identical(get_chain_target(fit[[1]])$variables, "rate")
  expect_chain_mean(get_node_draws(fit, "N"), 3 + 0.9 * 23 / 0.5)
})

test_that("NUTS reaches the neck of a centred hierarchy", {
  set.seed(1)
  compute_density <- Vectorize(function(tau) {
    cov <- diag(school_data$se^2 + tau^2) + 25
    stats::dnorm(tau, 0, 5) * exp(-sum(school_data$y * solve(cov, school_data$y)) / 2) / sqrt(det(cov / 100))
  })
  expected <- stats::integrate(compute_density, 0, 0.3)$value / stats::integrate(compute_density, 0, 40)$value
  fit <- suppressWarnings(metropolis(make_schools_target(), 2000))
  expect_chain_mean(1 * (get_node_draws(fit, "tau") < 0.3), expected)
})

test_that("init takes JAGS's forms, with nodes left out and NA cells", {
  set.seed(1)
  target <- make_schools_target()
  inits <- list(list(mu = 1, theta = c(NA, 7, rep(NA, 6)), .RNG.name = "base::Wichmann-Hill"), list(tau = 2), list())
  for (starts in list(get_first_draws(target, inits), get_first_draws(target, \(k) inits[[k]], chains = 3))) {
    expect_equal(c(starts[1, c("mu", "theta[2]")], starts[2, "tau"]), c(1, 7, 2), ignore_attr = TRUE)
    expect_length(unique(starts[, "theta[1]"]), 3)
  }
  expect_equal(get_first_draws(target, list(mu = 3, tau = NA))[, "mu"], rep(3, 4))
  expect_equal(get_first_draws(make_occupancy_target(), list(z = rep(1, 12), p = 0.2))[, "p"], rep(0.2, 4))
  expect_warning(get_first_draws(target, list(mu = 1, sigma = 2)), class = "steinmc_warning_init")
  expect_abort(get_first_draws(target, list(tau = -1)), "\"tau\" of `init`")
  expect_abort(get_first_draws(target, list(tau = "1")), "`init` must be")
  expect_error(get_first_draws(make_occupancy_target(), list(z = rep(0, 12)), reduce = FALSE),
               class = "steinmc_error_start")
})

test_that("a fit or draws give the starts, and a fit gives its target too", {
  set.seed(1)
  fit <- suppressWarnings(metropolis(make_schools_target(), 20, chains = 2))
  expect_equal(get_first_draws(fit, NULL), as.matrix(fit[20, ]))
  expect_equal(get_first_draws(attr(fit, "target"), fit[, c("mu", "tau")])[, "mu"], as.matrix(fit[20, ])[, "mu"])
  expect_equal(get_first_draws(fit, NULL, chains = 4), as.matrix(fit[c(10, 20), ]))
  expect_identical(get_fit_state(metropolis(metropolis(target_normal(), 10), 10))$proposal$kind, "nuts")
  skip_if_not_installed("posterior")
  expect_equal(get_first_draws(attr(fit, "target"), posterior::as_draws_df(fit)), as.matrix(fit[20, ]))
})

test_that("chains start unaided where the data constrain the nodes, or the priors are vague or far from 0", {
  skip_on_cran()
  set.seed(1)
  seen <- cbind(NA, matrix(0, 30, 4), 1)
  cases <- list(
    list("model { for (i in 1:30) { z[i, 1] <- 1
            for (t in 2:6) { z[i, t] ~ dbern(s * z[i, t - 1]); y[i, t] ~ dbern(0.5 * z[i, t]) } }
          s ~ dunif(0, 1) }", list(y = seen)),
    list("model { for (i in 1:3) { y[i] ~ dunif(0, 2 * half) }; half ~ dexp(1) }", list(y = c(10, 900, 400))),
    list("model { a ~ dpois(2); b ~ dpois(3); y ~ dbin(p, a + b); p ~ dbeta(1, 1) }", list(y = 60)),
    list("model { y ~ dpois(exp(a)); a ~ dnorm(0, tau); tau ~ dgamma(0.001, 0.001) }", list(y = 3)),
    list("model { y ~ dnorm(log(mu - 900), 1); mu ~ dnorm(1000, 0.01) }", list(y = 4)),
    list("model { y ~ dweib(shape, 1); shape ~ dgamma(1, 0.001) }", list(y = 60)),
    list("model { for (k in 1:7) { cut[k] ~ dnorm(0, 0.01); p[k] <- ilogit(cut[k]) }
          y ~ dcat(c(p, 1) - c(0, p)) }", list(y = 3)),
    list("model { y ~ dmulti(p, 10); y_new ~ dmulti(p, 10); p ~ ddirch(c(1, 1, 1)) }", list(y = c(2, 3, 5)))
  )
  for (case in cases) {
    target <- target_bugs(case[[1]], case[[2]])
    for (reduce in c(TRUE, FALSE)) {
      expect_true(all(is.finite(evaluate_target(target, get_first_draws(target, NULL, reduce = reduce))$log_density)))
    }
  }
})

test_that("a model with no data is simulated", {
  set.seed(1)
  fit <- metropolis(target_bugs("model { rate ~ dgamma(2, 0.1); count ~ dpois(rate); size ~ dnorm(count, 1) }"), 500)
  expect_identical(get_chain_target(fit[[1]])$variables, "rate")
  expect_chain_mean(get_node_draws(fit, "size"), 20)
})

test_that("a covariance for all the continuous nodes still applies", {
  fit <- metropolis(make_occupancy_target(), 10, proposal = proposal_rw(cov = diag(3)), chains = 1)
  expect_setequal(get_chain_target(fit[[1]])$variables, c("psi", "p", "next_rate"))
})

test_that("the printout has top-level parameters first, and a row for each latent array", {
  set.seed(1)
  lines <- utils::capture.output(print(metropolis(make_occupancy_target(), 200)))
  rows <- intersect(sub(" .*", "", lines), c(make_occupancy_target()$variables, "z"))
  expect_setequal(rows[1:2], c("psi", "p"))
  expect_identical(rows[-(1:4)], "z")
})

# The contract that every proposal keeps.

compute_log_mixture <- function(x, components) {
  log(sum(vapply(components, function(part) {
    cov <- compute_covariance(part$cholesky)
    squared <- mahalanobis(x, part$location, cov)
    d <- length(x)
    df <- part$df
    density <- if (is.finite(df)) {
      gamma((df + d) / 2) / gamma(df / 2) / (df * pi)^(d / 2) * (1 + squared / df)^(-(df + d) / 2)
    } else {
      exp(-squared / 2) / (2 * pi)^(d / 2)
    }
    part$weight * density / sqrt(det(cov))
  }, 0)))
}

# Each kind's way to propose from x, and its log density of a move, straight from the definitions.
new_reference_proposal <- function(transition, score, draw, d) {
  cholesky <- transition$scale * expand_metric(transition, d)
  whiten_score <- function(x) drop(crossprod(cholesky, score(x)))
  whiten_step <- function(x, y) solve(cholesky, y - x)
  compute_drift <- function(x) sign(whiten_score(x)) * pmin(abs(whiten_score(x)) / 2, transition$max_drift %||% Inf)
  langevin <- list(
    propose = function(x) x + drop(cholesky %*% (compute_drift(x) + draw("normals", d))),
    log_q = function(x, y) sum(dnorm(whiten_step(x, y), compute_drift(x), log = TRUE))
  )
  prior <- transition$components[[1]]
  shrink_x <- function(x) prior$location + sqrt(1 - transition$scale^2) * (x - prior$location)
  switch(transition$kind,
    rw = list(propose = function(x) x + drop(cholesky %*% draw("normals", d)), log_q = function(x, y) 0),
    pcn = list(
      propose = function(x) shrink_x(x) + transition$scale * multiply_cholesky(prior$cholesky, draw("normals", d)),
      log_q = function(x, y) -mahalanobis(y, shrink_x(x), transition$scale^2 * compute_covariance(prior$cholesky)) / 2
    ),
    custom = list(
      propose = function(x) x + transition$scale * (rnorm(d) + 0.2),
      log_q = function(x, y) sum(dnorm(y, x + 0.2 * transition$scale, transition$scale, log = TRUE))
    ),
    barker = list(
      propose = function(x) {
        z <- draw("normals", d)
        x + drop(cholesky %*% ifelse(draw("uniforms", d) < plogis(z * whiten_score(x)), z, -z))
      },
      log_q = function(x, y) sum(plogis(whiten_step(x, y) * whiten_score(x), log.p = TRUE))
    ),
    langevin
  )
}

new_reference_independence <- function(components, draw, d) {
  list(
    propose = function(x) {
      part <- components[[1 + sum(draw("uniform") > cumsum(vapply(components, `[[`, 0, "weight")))]]
      radial_scale <- if (is.finite(part$df)) sqrt(part$df / 2 / draw("gamma", shape = part$df / 2)) else 1
      part$location + radial_scale * multiply_cholesky(part$cholesky, draw("normals", d))
    },
    log_q = function(x, y) compute_log_mixture(y, components)
  )
}

replay_chain <- function(state, log_density, score, steps) {
  draw <- new_stream_reader(state$stream)
  x <- state$x
  transition <- state$transition
  reference <- if (transition$kind == "independence") {
    new_reference_independence(transition$components, draw, length(x))
  } else if (transition$kind != "coordinate") {
    new_reference_proposal(transition, score, draw, length(x))
  }
  run_metropolis_step <- function(x, ...) {
    y <- reference$propose(x)
    energy_change <- log_density(x) + reference$log_q(x, y) - log_density(y) - reference$log_q(y, x)
    if (transition$kind == "ula" || draw("exponential") > energy_change) y else x
  }
  run_step <- switch(transition$kind,
    hmc = run_reference_hmc, nuts = run_reference_nuts, coordinate = run_reference_sweep, run_metropolis_step
  )
  local_r_stream(state$r_stream)
  path <- matrix(0, steps, length(x))
  for (i in seq_len(steps)) path[i, ] <- x <- run_step(x, transition, log_density, score, draw)
  path
}

list_fixed_proposals <- function(d) {
  cov <- 0.5^abs(outer(1:d, 1:d, "-"))
  mixture <- target_mixture(list(target_normal(0.1, sd = 1.7), target_student(6, scale_matrix = 2 * cov + diag(d))))
  list(
    proposal_rw(0.5), proposal_rw(0.5, cov), proposal_mala(0.8, diag(1:d / d, d)), proposal_mala(0.8, cov),
    proposal_barker(0.8), proposal_barker(0.8, cov), proposal_mala(0.5, cov, adjust = FALSE),
    proposal_independence(mixture), proposal_hmc(0.6, cov, 3), proposal_nuts(0.3, cov, max_depth = 3),
    proposal_pcn(target_normal(0.2, cov = 2 * cov + diag(d)), 0.3), proposal_coordinate(1 + 1:d / d),
    new_drift_proposal(0.5)
  )
}

list_all_proposals <- function(d) {
  c(list_tuned_proposals(), list_other_proposals(), list(proposal_mala(adjust = FALSE)), list_fixed_proposals(d))
}

test_that("a recorded chain replays step by step in plain R", {
  skip_on_cran()
  log_density <- function(x) sum(dlogis(x, log = TRUE))
  score <- function(x) -tanh(x / 2)
  set.seed(1)
  for (d in c(1, 5, 19)) {
    for (proposal in list_all_proposals(d)) {
      fit <- metropolis(target_product("logistic", d), 60, proposal = proposal, chains = 1, warmup = 1000)
      path <- replay_chain(get_fit_state(fit), log_density, score, 50)
      expect_gt(nrow(unique(path)), 1)
      run_on_each_backend(function() {
        expect_equal(unname(as.matrix(extend_chains(fit, 50))[-(1:60), , drop = FALSE]), path, tolerance = 1e-8)
      })
    }
  }
})

test_that("a low-rank metric moves as its full matrix does", {
  set.seed(8)
  metric <- list(
    cholesky = runif(19, 0.5, 1), directions = qr.Q(qr(matrix(rnorm(57), 19))), direction_scales = c(2, 0.5, 1.5)
  )
  for (proposal in list(proposal_rw(0.5), proposal_mala(0.8), proposal_nuts(0.6))) {
    fit <- metropolis(target_product("logistic", 19), 20, proposal = proposal, chains = 1, warmup = 50)[[1]]
    state <- get_chain_state(fit)
    state$transition <- replace_fields(state$transition, metric)
    attr(fit, "chain") <- add_checksum(state)
    path <- replay_chain(state, function(x) sum(dlogis(x, log = TRUE)), function(x) -tanh(x / 2), 30)
    run_on_each_backend(function() expect_equal(unname(as.matrix(extend_chains(fit, 30))[-(1:20), ]), path))
  }
})

test_that("two continued runs equal one long run, whatever the threads", {
  skip_on_cran()
  targets <- list(target_product("gamma", 3), target_density(function(x) sum(log(x) - x), lower = 0))
  for (target in targets) {
    for (proposal in list_all_proposals(3)) {
      run_sampler <- function(n, threads) {
        set.seed(2)
        metropolis(target, n, c(2, 2, 2), proposal = proposal, chains = 3, warmup = 300, thin = 7, threads = threads)
      }
      restored <- unserialize(serialize(run_sampler(30, 2), NULL))
      expect_identical(extend_chains(restored, 70)[[3]][, ], run_sampler(100, 1)[[3]][, ])
    }
  }
  for (proposal in c(list_tuned_proposals(), list_other_proposals()[1:4])) {
    run_sampler <- function(threads) {
      set.seed(3)
      metropolis(target_product("logistic", 20), 2000, proposal = proposal, chains = 3, threads = threads)
    }
    expect_identical(run_sampler(2), run_sampler(1))
  }
})

test_that("moments and the Stein test agree with known targets, bounded ones included", {
  skip_on_cran()
  cov <- matrix(c(4, 1.8, 1.8, 1), 2)
  # Gamma(3, 1), Beta(2, 5) and minus an exponential.
  bounded <- target_density(
    function(x) 2 * log(x[1]) - x[1] + log(x[2]) + 4 * log(1 - x[2]) + x[3],
    function(x) c(2 / x[1] - 1, 1 / x[2] - 4 / (1 - x[2]), 1), lower = c(0, 0, -Inf), upper = c(Inf, 1, 0)
  )
  cases <- list(
    list(target = target_normal(c(1, -1), cov = cov), init = NULL, moments = c(1, -1, 5, 2)),
    list(target = bounded, init = c(1, 0.5, -1), moments = c(3, 2 / 7, -1, 12, 3 / 28, 2))
  )
  set.seed(4)
  for (case in cases) {
    for (proposal in c(list_tuned_proposals(), list_other_proposals())) {
      fit <- metropolis(case$target, 5000, case$init, proposal = proposal, chains = 2)
      expect_lt(compute_max_z(fit, case$moments, function(x) cbind(x, x^2)), 5)
      expect_gt(stein_test(fit, method = "approximate", effort = 0)$p.value, 0.001)
    }
  }
  for (proposal in list_fixed_proposals(2)[-7]) {
    fit <- metropolis(target_normal(c(0, 0)), 20000, proposal = proposal)
    expect_lt(compute_max_z(fit, c(0, 0, 1, 1), function(x) cbind(x, x^2)), 5)
  }
})

test_that("unadjusted Langevin has its known bias", {
  set.seed(5)
  fit <- metropolis(target_normal(), 20000, 0, proposal = proposal_mala(1, adjust = FALSE))
  expect_equal(acceptance_rate(fit), rep(1, 4))
  expect_lt(compute_max_z(fit, 1 / (1 - 1 / 4), function(x) x^2), 5)
  expect_identical(stein_test(fit)$verdict, "rejected")
})

test_that("the Langevin proposal reaches the steep side of a skewed target", {
  set.seed(9)
  target <- target_density(function(x) -0.9 * log(x) - x, function(x) -0.9 / x - 1, lower = 0)
  expect_lt(compute_max_z(metropolis(target, 10000, 1, proposal = proposal_mala()), 0.1), 4)
})

test_that("acceptance on normal targets matches the exact formula", {
  skip_on_cran()
  set.seed(6)
  for (d in c(1, 2, 10, 100)) {
    for (sigma in c(1, 2.38)) {
      fit <- metropolis(target_normal(), 100, function() rnorm(d), proposal = proposal_rw(sigma / sqrt(d)), thin = 1000)
      expect_lt(abs(mean(acceptance_rate(fit)) - 2 * pt(-sigma / 2, d)), 0.005)
    }
  }
})

test_that("Barker's ratio survives many variables and steep scores", {
  set.seed(7)
  fit <- metropolis(target_normal(), 300, rnorm(3000), proposal = proposal_barker(0.25), chains = 1, warmup = 0)
  expect_gt(acceptance_rate(fit), 0.6)
  steep <- metropolis(target_product("quartic", 2), 100, c(200, -200), proposal = proposal_barker(1), chains = 1)
  expect_lt(max(abs(steep[[1]])), 3)
})

test_that("covariances and distributions are matched to the variables by name", {
  target <- target_normal(c(a = 0, b = 50), sd = c(1, 100))
  cov <- matrix(c(1e4, 0, 0, 1), 2, dimnames = list(NULL, c("b", "a")))
  expect_equal(build_transition(proposal_rw(1, cov), target)$cholesky, c(1, 100))
  exact <- proposal_independence(target_normal(c(b = 50, a = 0), sd = c(100, 1)))
  expect_equal(acceptance_rate(metropolis(target, 200, proposal = exact, chains = 1)), 1)
})

test_that("bad settings are refused", {
  expect_abort(proposal_rw(0), "`scale` must be a finite number above 0")
  expect_abort(proposal_rw(c(1, 2)), "cov = diag")
  expect_abort(proposal_barker(cov = matrix(1, 2, 2)), "positive definite")
  expect_abort(proposal_mala(adjust = NA), "TRUE or FALSE")
  expect_abort(proposal_independence(target_density(compute_log_kernel)), "only normal, Student and mixture")
  expect_abort(metropolis(target_normal(1:3), proposal = proposal_rw(cov = diag(2))), "`cov` is for 2 variables")
  expect_abort(metropolis(target_normal(1:3), proposal = proposal_rw), "must be a proposal")
  expect_abort(proposal_nuts(max_depth = 21), "limit of 20")
  expect_abort(proposal_hmc(steps = 1e7), "limit of 1,000,000")
  expect_abort(proposal_hmc(acceptance = 1), "below 1")
  expect_abort(proposal_pcn(target_student(4)), "a normal target")
  expect_abort(proposal_pcn(target_normal(), 1.1), "at most 1")
  expect_abort(metropolis(target_normal(1:3), proposal = proposal_pcn(target_normal(1:2))), "`prior` is for 2")
  expect_abort(metropolis(target_normal(1:3), proposal = proposal_coordinate(1:2)), "`scale` is for 2")
  expect_abort(proposal_custom(function(x) x), "function\\(x, scale\\)")
})

test_that("a proposal prints what is fixed and what is tuned", {
  withr::local_options(width = 200)
  expect_output(print(proposal_rw()), "random walk, with its scale tuned")
  expect_output(print(proposal_mala(0.5, diag(2), adjust = FALSE)), "unadjusted Langevin, with scale 0.5 and the given")
  expect_output(print(proposal_independence()), "fitted during warm-up")
  expect_output(print(proposal_coordinate(1:2)), "at a time, with scale 1 to 2\\.")
})

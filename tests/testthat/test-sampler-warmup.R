# A normal target that the sampler can learn about only by calling it.
new_black_box_normal <- function(cholesky, mean = 0) {
  target_density(
    function(x) compute_log_kernel(forwardsolve(cholesky, x - mean)),
    function(x) -backsolve(t(cholesky), forwardsolve(cholesky, x - mean))
  )
}

# The ratio of the largest to the smallest variance of the tuned proposal, where the target has the identity.
compute_metric_error <- function(fit, cholesky) {
  transition <- get_fit_state(fit)$transition
  learnt <- transition$cholesky %||% transition$components[[1]]$cholesky
  kappa(forwardsolve(cholesky, if (is.matrix(learnt)) learnt else diag(learnt, nrow(cholesky))), exact = TRUE)^2
}

test_that("the target acceptance rate falls from 0.44 to 0.234", {
  rates <- vapply(c(1, 2, 10, 1e5), compute_optimal_rw_acceptance, 0)
  expect_equal(round(rates, 2), c(0.44, 0.35, 0.26, 0.23))
  expect_equal(rates[4], 0.23381, tolerance = 1e-3)
  set.seed(1)
  for (d in c(1, 10, 100)) {
    for (proposal in list_tuned_proposals()[1:3]) {
      fit <- metropolis(target_normal(), 100, rep(1, d), proposal = proposal, thin = 50)
      expect_lt(abs(mean(acceptance_rate(fit)) - get_transition_type(proposal$kind)$get_acceptance(d)), 0.035)
    }
  }
})

test_that("scales from 1e-3 to 1e3 are learnt from far away, along the axes or across them", {
  skip_on_cran()
  set.seed(2)
  for (d in c(4, 18)) {
    scales <- 10^seq(-3, 3, length.out = d)
    rotated <- t(qr.R(qr(scales * qr.Q(qr(matrix(rnorm(d^2), d))), tol = 0)))
    for (cholesky in list(diag(scales), rotated)) {
      for (proposal in list_tuned_proposals()) {
        fit <- metropolis(new_black_box_normal(cholesky, 100), 2000, rep(0, d), proposal = proposal, chains = 1)
        expect_lt(compute_metric_error(fit, cholesky), 3)
        expect_lt(abs(mean(forwardsolve(cholesky, t(as.matrix(fit)) - 100)^2) - 1), 0.35)
      }
    }
  }
})

test_that("a regression on an uncentred covariate is sampled from a rough start", {
  set.seed(3)
  year <- 3951:4010
  y <- 9 + 0.02 * (year - 3980) + rnorm(60)
  posterior <- target_density(
    function(p) sum(dnorm(y, p[1] + p[2] * year, p[3], log = TRUE)) - log(p[3]), lower = c(-Inf, -Inf, 0)
  )
  fit <- metropolis(posterior, 4000, c(0, 0, 1), chains = 2)
  expect_lt(compute_max_z(fit[, 1:2], coef(lm(y ~ year))), 5)
  expect_gt(min(summarise_variables(fit)$ess), 300)
})

test_that("heavy tails, kinks and undeclared support boundaries are sampled correctly", {
  skip_on_cran()
  width <- c(1e-3, 1, 1e3)
  # Each has a known chance of lying within one width of zero.
  cases <- list(
    list(function(z) sum(dt(z, 2.5, log = TRUE)), function(z) -3.5 * z / (2.5 + z^2), 2 * pt(1, 2.5) - 1),
    list(function(z) -sum(abs(z)), function(z) -sign(z), 1 - exp(-1)),
    list(function(z) if (all(abs(z) < 2)) 0 else -Inf, function(z) 0 * z, 0.5)
  )
  set.seed(4)
  for (case in cases) {
    target <- target_density(function(x) case[[1]](x / width), function(x) case[[2]](x / width) / width)
    for (proposal in list_tuned_proposals()) {
      fit <- metropolis(target, 10000, c(0, 0, 0), proposal = proposal, chains = 1)
      expect_lt(max(abs(rowMeans(abs(t(as.matrix(fit))) < width) - case[[3]])), 0.15)
    }
  }
})

test_that("hundreds of variables are tuned, and stay diagonal if they are independent", {
  set.seed(5)
  scales <- 10^seq(-3, 3, length.out = 600)
  target <- target_density(function(x) compute_log_kernel(x / scales), function(x) -x / scales^2)
  fit <- metropolis(target, 200, rep(1, 600), proposal = proposal_mala(), chains = 1)
  expect_equal(get_fit_state(fit)$transition$cholesky / scales, rep(1, 600), tolerance = 0.01)
})

test_that("a random start with a negligible density is skipped", {
  set.seed(10)
  trap <- target_density(function(x) if (x > 0) -(x - 1)^2 else -1e6 - 1e6 * (x + 1)^2, variables = "x")
  expect_gt(min(as.matrix(metropolis(trap, 1, proposal = proposal_rw(1e-3), chains = 10, warmup = 0))), 0)
})

test_that("a given warm-up is used to the iteration, and nothing changes after it", {
  skip_on_cran()
  set.seed(6)
  cholesky <- matrix(c(1, 3, 0, 0.3), 2)
  for (proposal in c(list_tuned_proposals(), list_other_proposals())) {
    for (warmup in c(0, 1, 7, 60, 250, if (!get_transition_type(proposal$kind)$can_diverge) 3000)) {
      fit <- suppressWarnings(
        metropolis(new_black_box_normal(cholesky), 5, c(0, 0), proposal = proposal, warmup = warmup, chains = 2)
      )
      expect_equal(c(start(fit), get_fit_state(fit, 2)$iterations), warmup + c(1, 5))
    }
    if (get_transition_type(proposal$kind)$has_metric) expect_lt(compute_metric_error(fit, cholesky), 1.5)
    expect_identical(get_fit_state(extend_chains(fit, 100))$transition, get_fit_state(fit)$transition)
  }
})

test_that("a given scale or covariance is used as it is", {
  get_transition <- function(x) get_fit_state(metropolis(target_normal(sd = c(5, 5)), 50, proposal = x))$transition
  expect_identical(get_transition(proposal_rw(3))[c("scale", "cholesky")], list(scale = 3, cholesky = NULL))
  set.seed(7)
  tuned <- get_transition(proposal_rw(cov = diag(1e-6, 2)))
  expect_equal(tuned$cholesky, c(1e-3, 1e-3))
  expect_equal(tuned$scale, 1.71 * 5000, tolerance = 0.25)
})

test_that("a non-stationary chain gets a warning", {
  set.seed(8)
  expect_warning(metropolis(target_density(function(x) -x[1]^2), 100, c(0, 0), chains = 1), "not converged.*proper")
  expect_warning(metropolis(target_density(sum), 10, c(0, 0), chains = 1), "not converged.*proper")
  expect_warning(metropolis(target_density(compute_log_kernel), 10, rep(1e9, 10), warmup = 40, chains = 1), "Lengthen")
})

test_that("a covariance too nearly singular to factorise is still usable", {
  set.seed(9)
  model <- target_glm(y ~ x, data.frame(x = 1e8 + rnorm(50), y = rep(0:1, 25)), binomial())
  tuned <- tune_proposal(model, iterations = 5000)
  expect_gt(min(summarise_variables(metropolis(model, proposal = tuned))$ess), 200)
})

test_that("a kind with a metric but no scores warms up with a kind that has scores", {
  for (type in c(transition_types, list(new_transition_type("a new kind")))) {
    warmup_type <- if (is.null(type$get_warmup_kind)) type else get_transition_type(type$get_warmup_kind(TRUE))
    expect_true(!type$has_metric || warmup_type$needs_score)
  }
})

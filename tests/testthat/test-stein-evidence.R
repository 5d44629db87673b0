expect_logml <- function(estimate, expected, max_se = 0.1) {
  expect_lt(abs(estimate$logml - expected), 5 * estimate$se)
  expect_lt(estimate$se, max_se)
}

draw_log_gamma <- function(n, d) matrix(log(stats::rgamma(n * d, 2)), n)
log_gamma_target <- target_density(function(x) sum(2 * x - exp(x)))

test_that("a normalised density integrates to 1 on every support", {
  set.seed(1)
  n <- 900
  name_columns <- function(x, names = sprintf("x[%d]", seq_len(ncol(x)))) `colnames<-`(x, names)
  expect_normalised <- function(x, log_density, ...) {
    expect_logml(estimate_marginal_likelihood(x, target_density(log_density, ...)), 0)
  }
  expect_normalised(stats::runif(n, 2, 9), function(x) -log(7) + 0 * x, lower = 2, upper = 9)
  expect_normalised(3 - stats::rexp(n), function(x) x - 3, upper = 3)
  expect_normalised(stats::runif(n, -pi, pi), function(x) -log(2 * pi) + 0 * x, support = "angle")
  expect_normalised(
    name_columns(proportions(matrix(stats::rgamma(3 * n, 2), n), 1)), function(x) lgamma(6) + sum(log(x)),
    support = "simplex"
  )
  expect_normalised(
    name_columns(t(apply(matrix(stats::rnorm(2 * n), n), 1, sort))), function(x) log(2) + sum(dnorm(x, log = TRUE)),
    support = "ordered"
  )
  entries <- c("S[1,1]", "S[2,1]", "S[1,2]", "S[2,2]")
  expect_normalised(
    name_columns(t(matrix(stats::rWishart(n, 3, diag(2)), 4)), entries), function(x) -(x[1] + x[4]) / 2 - log(4 * pi),
    support = "covariance"
  )
  r <- stats::runif(n, -1, 1)
  expect_normalised(name_columns(cbind(1, r, r, 1), entries), function(x) -log(2) + 0 * sum(x), support = "correlation")
  expect_normalised(
    matrix(stats::rpois(2 * n, c(3, 500)), n, byrow = TRUE), function(x) sum(dpois(x, c(3, 500), log = TRUE)),
    support = "integer", lower = 0
  )
})

test_that("annealing gives the constant of many skewed variables, whatever the threads", {
  skip_on_cran()
  set.seed(2)
  x <- draw_log_gamma(600, 100)
  estimates <- lapply(1:2, function(threads) {
    withr::with_seed(3, estimate_marginal_likelihood(x, log_gamma_target, effort = 0.3, threads = threads))
  })
  expect_gt(estimates[[1]]$temperatures, 0)
  expect_logml(estimates[[1]], 0)
  expect_identical(estimates[[1]], estimates[[2]])
})

test_that("both directions of annealing are unbiased with flows, bounds and discrete variables", {
  set.seed(4)
  n <- 1500
  variance <- exp(stats::rnorm(n))
  first <- stats::rbinom(n, 1, 0.3)
  x <- cbind(variance, matrix(stats::rnorm(4 * n), n) * sqrt(variance), first, stats::rbinom(n, 1, 0.1 + 0.8 * first))
  target <- target_density(
    function(x) {
      dlnorm(x[, 1], log = TRUE) + rowSums(dnorm(x[, 2:5, drop = FALSE], 0, sqrt(x[, 1]), log = TRUE)) +
        dbinom(x[, 6], 1, 0.3, log = TRUE) + dbinom(x[, 7], 1, 0.1 + 0.8 * x[, 6], log = TRUE) + 3
    },
    function(x) {
      members <- x[, 2:5, drop = FALSE] / x[, 1]
      cbind(rowSums(members^2) / 2 - (3 + log(x[, 1])) / x[, 1], -members, 0, 0)
    },
    vectorised = TRUE, lower = c(0, rep(-Inf, 4), 0, 0), upper = c(rep(Inf, 5), 1, 1),
    variables = letters[1:7], support = c(f = "integer", g = "integer")
  )
  draws <- score_draws(unname(x), target, discrete = "all")
  path <- fit_annealing_path(draws, 1:500, 1L)
  expect_gt(length(path$flows), 0)
  # A poor reference makes the transitions matter.
  path$reference <- with(path$reference, new_reference(location + 0.3, cholesky * 1.2, histograms))
  plan <- list(betas = 0:8 / 8, scales = rep(0.5, 9), cost = 4)
  forward <- anneal_points(path, plan, draw_reference_points(path, 1000), 1:1000, FALSE)
  reverse <- anneal_points(path, plan, weight_points(path, get_points_with_fixed(draws, 501:n)), 1:1000, TRUE)
  for (weights in list(exp(forward - 3), exp(3 - reverse))) {
    expect_lt(abs(mean(weights) - 1), 5 * stats::sd(weights) / sqrt(1000))
    expect_lt(stats::sd(weights), 1)
  }
})

test_that("the reference follows strong correlations, and boundaries that the scores do not show", {
  set.seed(12)
  mixing <- matrix(stats::rnorm(400), 20)
  inverse <- solve(mixing)
  target <- target_density(function(x) sum(2 * inverse %*% x - exp(inverse %*% x)))
  estimate <- estimate_marginal_likelihood(draw_log_gamma(900, 20) %*% t(mixing), target, effort = 0.1)
  expect_logml(estimate, log(abs(det(mixing))))
  box <- target_density(function(x) if (all(x > 0 & x < 1)) 0 else -Inf)
  expect_logml(estimate_marginal_likelihood(matrix(stats::runif(2700), 900), box), 0)
})

test_that("the bridge's standard error holds for dependent draws", {
  skip_on_cran()
  set.seed(5)
  # From N(0, 1) to N(1, 1), whose constants are equal, the log weight is x - 1/2.
  z <- replicate(100, {
    chain <- 1 + stats::filter(stats::rnorm(2000, sd = sqrt(1 - 0.9^2)), 0.9, "recursive", init = stats::rnorm(1))
    reverse <- list(log_weight = c(chain) - 0.5, weight = rep(1, 2000), chain_lengths = 2000)
    estimate <- estimate_bridge(stats::rnorm(2000) - 0.5, reverse)
    estimate$logml / estimate$se
  })
  expect_equal(sqrt(mean(z^2)), 1, tolerance = 0.3)
})

test_that("weights are honoured, and an approximation's draws only give the reference", {
  set.seed(6)
  x <- stats::rnorm(2000, 0, 2)
  target <- target_density(function(x) dlogis(x, log = TRUE))
  weighted <- data.frame(x, .log_weight = dlogis(x, log = TRUE) - dnorm(x, 0, 2, log = TRUE))
  expect_logml(estimate_marginal_likelihood(weighted, target), 0)
  approximate <- add_checksum(replace(score_draws(x + 1, target), "approximation", "ADVI"))
  estimate <- estimate_marginal_likelihood(approximate)
  expect_logml(estimate, 0)
  expect_true(is.na(estimate$directions[["reverse"]]))
})

test_that("a mode that the draws miss is added, and relabellings are counted", {
  set.seed(12)
  x <- draw_normals(3000, 2)
  estimate_mixture <- function(weight, first, second) {
    estimate_marginal_likelihood(x + rep(first, each = 3000), target_density(function(p) {
      log(weight * prod(stats::dnorm(p, first)) + (1 - weight) * prod(stats::dnorm(p, second)))
    }))
  }
  missed <- estimate_mixture(0.3, c(0, 0), c(9, 9))
  expect_lt(abs(missed$logml), 0.02)
  expect_match(missed$notes[1], "miss 1 mode .* 70% of the mass[.] The estimate includes that mass[.]$")
  relabelled <- estimate_mixture(0.5, c(0, 9), c(9, 0))
  expect_lt(abs(relabelled$logml), 0.02)
  expect_match(relabelled$notes[1], "add log(K! / 2)", fixed = TRUE)
})

test_that("directions that disagree are reported", {
  set.seed(7)
  expect_warning(
    estimate <- estimate_marginal_likelihood(0.7 * draw_log_gamma(3000, 5), log_gamma_target),
    class = "steinmc_warning_directions"
  )
  expect_false(estimate$consistent)
  reverse <- list(log_weight = stats::rnorm(200, 50, 10), weight = rep(1, 200), chain_lengths = 200)
  disjoint <- estimate_bridge(stats::rnorm(200, -50, 10), reverse)
  expect_false(is_consistent_bridge(disjoint))
  expect_gt(disjoint$se, 5)
})

test_that("a BUGS model with latent states matches quadrature, whether or not they were saved", {
  set.seed(8)
  y <- stats::rbinom(30, 4, 0.4 * stats::rbinom(30, 1, 0.6))
  model <- target_bugs("model {
    psi ~ dunif(0, 1)
    p ~ dunif(0, 0.8)
    for (i in 1:30) { z[i] ~ dbern(psi); y[i] ~ dbin(p * z[i], 4) }
  }", list(y = y))
  grid <- stats::ppoints(60, 0.5)
  likelihood <- outer(grid, 0.8 * grid, Vectorize(function(psi, p) prod(psi * dbinom(y, 4, p) + (1 - psi) * (y == 0))))
  fit <- metropolis(model, 2000, chains = 2)
  expect_logml(estimate_marginal_likelihood(fit), log(mean(likelihood)), 0.02)
  expect_logml(estimate_marginal_likelihood(fit[, c("psi", "p")], model), log(mean(likelihood)), 0.02)
})

test_that("a regression has every constant of its likelihood and prior", {
  data <- data.frame(x = c(-1, 0, 1, 2, 3), y = c(1, 0, 2, 1, 3), w = c(3, 4, 3, 5, 4))
  b <- c(0.1, 0.2)
  eta <- b[1] + b[2] * data$x
  get_total <- function(target, point) evaluate_target(target, point)$log_density + target$omitted_constant
  expect_equal(
    get_total(target_glm(y ~ x, data, "poisson", prior_sd = 3), b),
    sum(dpois(data$y, exp(eta), log = TRUE), dnorm(b, 0, 3, log = TRUE))
  )
  expect_equal(
    get_total(target_glm(cbind(y, w - y) ~ x, data, "binomial", prior_sd = 3), b),
    sum(dbinom(data$y, data$w, stats::plogis(eta), log = TRUE), dnorm(b, 0, 3, log = TRUE))
  )
  linear <- target_glm(y ~ x, data, weights = w)
  factor <- get_precision_factor(linear$prior)
  expect_equal(get_total(linear, c(b, 1.5)), sum(
    dnorm(data$y, eta, 1.5 / sqrt(data$w), log = TRUE), dexp(1.5, 1 / linear$sigma_mean, log = TRUE),
    dnorm(factor %*% (b - linear$prior$location), log = TRUE), log(abs(det(factor)))
  ))
})

test_that("constants that Stan drops are reported", {
  expect_null(describe_stan_omissions("// y ~ normal(0, 1)\n print(\"a ~ b\"); target += normal_lpdf(y | 0, 1);"))
  expect_length(describe_stan_omissions("model { target += normal_lupdf(y | 0, 1); }"), 1)
  set.seed(9)
  for (field in list(list(stan_code = "model { y ~ normal(0, 1); }"), list(flat_priors = "b_x"))) {
    target <- add_checksum(replace_fields(target_density(function(x) -x^2 / 2), field))
    x <- stats::rnorm(200)
    expect_warning(estimate <- estimate_marginal_likelihood(x, target), class = "steinmc_warning_constants")
    expect_length(estimate$omitted, 1)
    expect_output(print(estimate), "Log integral")
  }
})

test_that("bridgesampling takes the results", {
  skip_on_cran()
  skip_if_not_installed("bridgesampling")
  set.seed(10)
  x <- stats::rnorm(200)
  normalised <- estimate_marginal_likelihood(x, target_normal())
  kernel <- estimate_marginal_likelihood(x, target_density(function(x) -x^2 / 2))
  expect_equal(bridgesampling::bf(kernel, normalised)$bf, sqrt(2 * pi), tolerance = 1e-4)
  expect_equal(sum(bridgesampling::post_prob(kernel, normalised)), 1)
  expect_equal(bridgesampling::error_measures(kernel)$cv, summary(kernel)$se)
})

test_that("input that has no marginal likelihood is refused", {
  set.seed(11)
  x <- stats::rnorm(400)
  expect_refusal <- function(...) expect_error(estimate_marginal_likelihood(...), class = "steinmc_error")
  expect_refusal(x, target_density(score = function(x) -x))
  expect_refusal(x[1:50], target_normal())
  expect_refusal(rep(1, 400), target_normal())
  expect_refusal(cbind(x, 2 * x), target_normal(c(0, 0)))
  expect_refusal(x, target_normal(), effort = 0)
  expect_refusal(x, target_normal(), repetitions = 2)
  expect_refusal(cbind(x * stats::rbinom(400, 1, 0.5), rev(x)), target_density(function(x) -sum(x^2) / 2))
})

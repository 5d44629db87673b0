# A skewed mode at the origin, and a narrow, heavy-tailed one at (12, 5) with 40% of the mass.
draw_asymmetric <- function(n, second = 0.4) {
  far <- stats::runif(n) < second
  cbind(
    a = ifelse(far, 12 + stats::rt(n, 6), log(stats::rgamma(n, 2))),
    b = ifelse(far, stats::rlogis(n, 5, 0.3), stats::rnorm(n))
  )
}

new_asymmetric_target <- function(weight = 0.4) {
  target_density(function(x) {
    near <- stats::dgamma(exp(x[, 1]), 2) * exp(x[, 1]) * stats::dnorm(x[, 2])
    log((1 - weight) * near + weight * stats::dt(x[, 1] - 12, 6) * stats::dlogis(x[, 2], 5, 0.3))
  }, vectorised = TRUE)
}

new_bimodal_target <- function(weights = NULL) target_mixture(list(target_normal(-8), target_normal(8)), weights)

draw_bimodal <- function(n, left) stats::rnorm(n, ifelse(stats::runif(n) < left, -8, 8))

test_that("an optimisation run matches optim(), from near and distant starts", {
  set.seed(1)
  for (d in c(1, 4, 30)) {
    a <- matrix(stats::rnorm(d * d), d) + 3 * diag(d)
    compute_log_density <- function(x) -sum(log(cosh(a %*% x - 1))) - sum(x^2) / 50
    target <- set_target_dim(target_density(compute_log_density), d)
    best <- stats::optim(numeric(d), compute_log_density, method = "BFGS", control = list(fnscale = -1, reltol = 1e-14))
    for (start_sd in c(1, 1e4)) {
      transform <- list(centre = numeric(d), cholesky = rep(1, d), constrained = numeric(d))
      optimum <- .Call(ffi_maximise_density, as_callable(target), transform, stats::rnorm(d, sd = start_sd), 5000L)[[1]]
      expect_true(optimum$converged)
      expect_equal(optimum$log_density, best$value, tolerance = 1e-4)
    }
  }
})

test_that("a normal mode's Laplace approximation has its covariance, and its weight is exact", {
  set.seed(2)
  cov <- matrix(c(1, 0.6, 0.6, 0.5), 2)
  target <- target_mixture(list(target_normal(c(0, 0)), target_normal(c(20, -9), cov = cov)), c(0.25, 0.75))
  modes <- stein_modes(draw_normal_matrix(300, 2), target)
  expect_equal(modes$target_share, c(0.75, 0.25), tolerance = 1e-3)
  expect_identical(modes$basis, c("at least", "estimate"))
  expect_equal(unlist(modes[1, c("x[1]", "x[2]")], use.names = FALSE), c(20, -9))
  fitted <- Find(function(part) part$location[1] > 10, attr(modes, "metadata")$distribution$components)
  expect_equal(fitted$scale_matrix, cov, tolerance = 1e-3)
})

test_that("90/10 draws give the true masses, and sampling from the result passes", {
  skip_on_cran()
  set.seed(3)
  modes <- stein_modes(draw_bimodal(1000, 0.9), new_bimodal_target())
  expect_lt(max(abs(modes$target_share - 0.5) / modes$se), 3)
  expect_lt(abs(max(modes$draws_share) - 0.9), 0.05)
  modes <- stein_modes(draw_asymmetric(2000, 0.1), new_asymmetric_target())
  expect_lt(abs(modes$target_share[2] - 0.4), 6 * modes$se[2])
  expect_lt(modes$se[2], 0.02)
  fit <- metropolis(new_asymmetric_target(), 2000, c(a = 0, b = 0), proposal = proposal_independence(modes), chains = 1)
  result <- stein_test(fit, alpha = 1e-4, replicates = 9999)
  expect_match(capture_print(result), "Not rejected.*Their weights on 2 modes match")
  expect_match(capture_print(modes), "draws_share.*A search from [0-9]+ draws and [0-9]+ points")
  expect_plot(plot(modes))
})

test_that("a wrong weight or a missed mode is rejected, with its location and mass, and no other effect size", {
  set.seed(4)
  result <- stein_test(draw_asymmetric(2000, 0.2), new_asymmetric_target())
  expect_match(
    result$findings$text[1], "mode at a = 12[.0]*, b = 5[.0]* has [12][0-9]% of the draws, and about [34][0-9]%"
  )
  expect_true(all(is.na(summary(result)[c("shift", "spread")])))
  missed <- stein_test(stats::rnorm(1000, -8), new_bimodal_target(c(0.7, 0.3)))
  expect_match(capture_print(missed), "miss a mode at x\\[1\\] = 8[.0]*, with at least 30% .* a different fit")
})

test_that("a non-rejection reports the search, and an unvisited mode of negligible mass is accepted", {
  skip_on_cran()
  set.seed(5)
  x <- stats::rnorm(1000, -8)
  print_test <- function(...) capture_print(stein_test(x, ..., alpha = 1e-4, replicates = 9999))
  expect_match(print_test(new_bimodal_target(c(1, 1e-3))), "Not rejected.*1 with too little mass")
  expect_match(print_test(new_bimodal_target(), effort = 0), "No search was made.*effort is 0")
  expect_match(print_test(score = -8 - x), "No search was made.*needs the log density")
})

test_that("a label-switched mode is distinguished from one that changes the fit", {
  skip_on_cran()
  set.seed(6)
  y <- c(stats::qnorm(stats::ppoints(8), -2), stats::qnorm(stats::ppoints(8), 3))
  new_posterior <- function(prior_means) {
    target_density(function(m) {
      both <- stats::dnorm(outer(m[, 1], y, "-")) + stats::dnorm(outer(m[, 2], y, "-"))
      rowSums(log(both)) - colSums((t(m) - prior_means)^2) / 50
    }, vectorised = TRUE)
  }
  fit <- as.matrix(metropolis(new_posterior(0), 3000, c(m1 = -2, m2 = 3), chains = 1))
  result <- stein_test(fit, new_posterior(0), effort = 2, alpha = 1e-4, replicates = 9999)
  expect_match(capture_print(result), "Not rejected.*1 mode that only relabels")
  expect_identical(sort(stein_modes(fit, new_posterior(0), effort = 2)$relabels, na.last = TRUE) > 0, c(TRUE, NA))
  expect_match(stein_test(fit, new_posterior(c(1, 0)), effort = 2)$findings$text[1], "miss a mode.*a different fit")
})

test_that("a spike that the draws miss inside their own slab is rejected", {
  set.seed(7)
  result <- stein_test(
    stats::rnorm(1000), target_mixture(list(target_normal(), target_normal(sd = 0.02))), effort = 0.3
  )
  expect_match(capture_print(result), "Too few of the draws .* peak at")
})

test_that("one mode is one row, whatever its shape, and errors at distant points are tolerated", {
  set.seed(8)
  x <- draw_wave(500)
  evaluate_or_fail <- function(points) if (any(abs(points) > 8)) stop("too far") else compute_wave_log_density(points)
  for (target in list(new_wave_target(), new_wave_target(evaluate_or_fail, NULL))) {
    expect_identical(stein_modes(x, target)$target_share, 1)
  }
  quartic <- target_density(function(x) -rowSums(x^4), vectorised = TRUE)
  expect_identical(nrow(stein_modes(draw_normal_matrix(200, 2) / 2, quartic)), 1L)
  expect_abort(stein_modes(x, score = -x), "only scores")
  expect_abort(stein_modes(x[1:5, ], new_wave_target()), "a search needs 30")
  expect_abort(stein_modes(x, new_wave_target(), effort = 0), "`effort` must be")
})

test_that("thinning keeps the modes' weights and avoids the low-density region between them", {
  set.seed(9)
  target <- target_mixture(list(target_normal(-3), target_normal(3)), c(0.2, 0.8))
  x <- stats::rnorm(2000, ifelse(stats::runif(2000) < 0.2, -3, 3))
  rows <- stein_thin(x, 100, target)
  expect_lte(abs(sum(x[rows] < 0) - 20), 2)
  expect_lte(sum(abs(x[rows]) < 1), 4)
  expect_equal(stats::sd(x[rows]), sqrt(1 + 36 * 0.16), tolerance = 0.03)
  expect_identical(stein_thin(x, 17, target), rows[1:17])
})

test_that("a comparison counts missed and misweighted modes", {
  set.seed(10)
  samples <- lapply(c(missed = 0, skewed = 0.2, right = 0.5), draw_bimodal, n = 1000)
  ranking <- stein_compare(samples, new_bimodal_target(), effort = 0.2)
  expect_identical(ranking$sample, c("right", "skewed", "missed"))
  expect_identical(ranking$worse, c(FALSE, TRUE, TRUE))
})

test_that("only the test searches while a node that the density uses is fixed", {
  set.seed(11)
  target <- target_bugs("model { optimum ~ dnorm(0, 1); m ~ dnorm(optimum, 1); a ~ dnorm(m / 9, 1) }", list())
  m <- stats::rnorm(300, sd = sqrt(2))
  x <- cbind(m, a = stats::rnorm(300, m / 9))
  result <- suppressMessages(stein_test(x, target, alpha = 1e-4, replicates = 9999))
  expect_identical(result$verdict, "not rejected")
  expect_gt(result$search$climbs[["far"]], 0)
  expect_abort(suppressMessages(stein_modes(x, target)), "needs every node")
})

test_that("a missed mode is found beside an indicator, even if the modes depend on it", {
  skip_on_cran()
  set.seed(12)
  # Given z, the modes are at `shift` * z and 12 above that, and the second has the weight weights[z + 1].
  check_case <- function(shift, weights) {
    target <- target_density(function(x) {
      weight <- weights[x[, 2] + 1]
      centred <- x[, 1] - shift * x[, 2]
      log((1 - weight) * stats::dnorm(centred) + weight * stats::dnorm(centred, 12)) + stats::qlogis(0.3) * x[, 2]
    }, vectorised = TRUE)
    z <- stats::rbinom(1000, 1, 0.3)
    x <- cbind(a = stats::rnorm(1000, shift * z), z = z)
    missed <- stein_test(x, target)
    expect_identical(c(missed$verdict, missed$findings$kind[1]), c("rejected", "mode"))
    x[, "a"] <- x[, "a"] + 12 * stats::rbinom(1000, 1, weights[z + 1])
    expect_identical(stein_test(x, target, alpha = 1e-4, replicates = 9999)$verdict, "not rejected")
  }
  check_case(0, c(0.5, 0.5))
  check_case(1, c(0.2, 0.6))
  check_case(0, c(0, 0.5))
})

test_that("modes are told apart by the variables that separate those with mass", {
  set.seed(1)
  components <- list(target_normal(c(0, 0)), target_normal(c(0, 12)), target_normal(c(40, 0)))
  draws <- cbind(a = stats::rnorm(1000), b = stats::rnorm(1000))
  modes <- stein_modes(draws, target_mixture(components, c(1, 1, 1e-10)))
  expect_identical(attr(modes, "metadata")$separating, c("b", "a"))
  expect_lte(modes$se[3], modes$target_share[3])
})

# Exact draws from a standard normal times `weight`, which is at most 1, by rejection.
new_weighted_normal <- function(weight, d, n = 1000) {
  x <- matrix(stats::rnorm(8 * n * d), ncol = d, dimnames = list(NULL, letters[seq_len(d)]))
  list(
    x = utils::head(x[stats::runif(nrow(x)) < weight(x), , drop = FALSE], n),
    target = target_density(function(x) log(weight(x)) - rowSums(x^2) / 2, vectorised = TRUE)
  )
}

find_discontinuous_labels <- function(x, target) {
  space <- score_draws(x, target, discontinuous = "mark")$space
  space$labels[space$discontinuous]
}

run_strict_test <- function(...) stein_test(..., alpha = 1e-3, replicates = 1999)

expect_verdicts <- function(exact, wrong, target) {
  expect_identical(run_strict_test(exact, target)$verdict, "not rejected")
  expect_identical(stein_test(wrong, target)$verdict, "rejected")
}

test_that("exactly the variables of a boundary or a jump are found", {
  skip_on_cran()
  set.seed(1)
  weights <- list(
    "c" = function(x) x[, 3] < 2, "a b f" = function(x) x[, 1] + x[, 2] - x[, 6] < 2,
    "b d" = function(x) x[, 2]^2 + x[, 4]^2 > 0.5, "e" = function(x) 1 - (x[, 5] > 1) / 2,
    "a b c" = function(x) (x[, 1] < x[, 2]) * (1 - (x[, 3] > 0) / 10)
  )
  for (expected in names(weights)) {
    case <- new_weighted_normal(weights[[expected]], 8)
    expect_setequal(find_discontinuous_labels(case$x, case$target), strsplit(expected, " ")[[1]])
  }
})

test_that("kinks, heavy tails, funnels and distant failures are not discontinuities", {
  set.seed(2)
  v <- stats::rnorm(500, sd = 5)
  cases <- list(
    list(matrix(stats::rexp(1500) - stats::rexp(1500), 500), function(x) -sum(abs(x))),
    list(matrix(stats::rcauchy(1500), 500), function(x) -sum(log1p(x^2))),
    list(cbind(v, stats::rnorm(500) * exp(v / 2)), function(x) log(stats::dnorm(x[2], 0, exp(x[1] / 2))) - x[1]^2 / 18),
    list(matrix(stats::rnorm(1500), 500), function(x) if (any(abs(x) > 7)) stop("too far") else -sum(x^2) / 2),
    list(stats::rgamma(500, 5), function(x) stats::dgamma(x, 5, log = TRUE))
  )
  for (case in cases) {
    expect_length(find_discontinuous_labels(unname(case[[1]]), target_density(case[[2]], compile = FALSE)), 0)
  }
  beta <- target_density(function(x) stats::dbeta(x, 0.3, 0.3, log = TRUE), lower = 0, upper = 1)
  expect_length(find_discontinuous_labels(c(1 - 1e-14, stats::rbeta(500, 0.5, 0.5)), beta), 0)
})

test_that("draws outside the support are too low, even if the score is finite there", {
  set.seed(13)
  target <- target_density(function(x) if (x > -1.5) -x^2 / 2 else -Inf, function(x) -x)
  x <- replace(stats::rnorm(2000), select_pilot_rows(matrix(0, 2000)), 0.5)
  expect_match(toString(stein_test(x, target)$findings$text), "too low")
})

test_that("draws that ignore a jump are rejected, with the true effect size", {
  set.seed(3)
  case <- new_weighted_normal(function(x) (1 + 2 * (x[, 1] > 0)) / 3, 1, 2000)
  expect_match(capture_print(run_strict_test(case$x, case$target)), "jump or an undeclared boundary in a.*Not rejected")
  result <- stein_test(cbind(a = stats::rnorm(2000)), case$target)
  expect_identical(result$verdict, "rejected")
  mean <- stats::dnorm(0)
  expect_lt(abs(summary(result)$shift + mean / sqrt(1 - mean^2)), 0.2)
})

test_that("the other variables keep their score statistics", {
  set.seed(4)
  case <- new_weighted_normal(function(x) x[, 1] > 0, 4, 2000)
  case$x[, "d"] <- case$x[, "d"] + 0.3
  result <- stein_test(case$x, case$target)
  expect_lt(result$components[["one mean"]], 0.01)
  expect_identical(result$findings$variable[1], "d")
})

test_that("a variable bound is tested beside declared bounds", {
  set.seed(5)
  x <- new_weighted_normal(function(x) x[, 2] >= x[, 1] & abs(x[, 1]) < 1, 2)$x
  target <- target_density(function(x) if (x[2] >= x[1]) -sum(x^2) / 2 else -Inf, lower = c(a = -1), upper = c(a = 1))
  expect_verdicts(x, x + rep(c(0, 0.3), each = nrow(x)), target)
})

test_that("BUGS nodes behind a truncation, step() or an invalid probability are tested", {
  skip_on_cran()
  set.seed(6)
  sp <- stats::runif(1000)
  se <- stats::runif(1000, 1 - sp)
  accuracy <- target_bugs("model { sp ~ dbeta(1, 1); se ~ dbeta(1, 1) T(1 - sp, ) }")
  expect_verdicts(cbind(sp, se), cbind(sp, se = sqrt(se)), accuracy)

  broken_stick <- target_bugs("model { cp ~ dnorm(0, 1); y ~ dnorm((1 - cp) * step(1 - cp), 1) }", list(y = 0))
  x <- cbind(cp = c(new_weighted_normal(function(x) exp(-pmax(1 - x[, 1], 0)^2 / 2), 1)$x))
  expect_verdicts(x, x + 0.3, broken_stick)

  log_binomial <- target_bugs("model { a ~ dnorm(0, 1); b ~ dnorm(0, 1); y ~ dbern(exp(a + b)) }", list(y = 1))
  x <- new_weighted_normal(function(x) (rowSums(x) < 0) * exp(rowSums(x)), 2)$x
  expect_verdicts(x, x - 0.2, log_binomial)
})

test_that("functions that need Stein's identity say that it fails", {
  set.seed(7)
  case <- new_weighted_normal(function(x) x[, 1] > 0, 2, 300)
  for (run in c(stein_discrepancy, stein_weights, stein_witness, stein_trace)) {
    expect_error(run(case$x, case$target), class = "steinmc_error_discontinuous")
  }
  expect_identical(stein_linear_test(case$x, case$target)$reason_code, "discontinuous")
  expect_identical(stein_test(case$x, case$target, kernel = kernel_imq())$reason_code, "discontinuous")
  expect_identical(run_strict_test(case$x, case$target, effort = 0)$reason_code, "discontinuous")
  expect_warning(estimates <- stein_estimate(case$x, case$target), class = "steinmc_warning_discontinuous")
  expect_identical(estimates$estimate, estimates$mean)
})

test_that("a subprocess is called with many points each time", {
  set.seed(8)
  call_count <- 0
  compute_log_density <- function(x) {
    call_count <<- call_count + 1
    ifelse(x[, 1] > 0, -x[, 1], -Inf)
  }
  target <- target_density(compute_log_density, function(x) -1 + 0 * x, vectorised = TRUE)
  target <- add_checksum(replace(target, "is_subprocess", TRUE))
  expect_identical(run_strict_test(stats::rexp(1000), target)$verdict, "not rejected")
  expect_lt(call_count, 500)
})

test_that("reversible-jump draws are tested given their point mass, with or without an indicator", {
  skip_on_cran()
  set.seed(9)
  z <- stats::rbinom(2000, 1, 0.6)
  b <- z * stats::rnorm(2000, 1)
  x <- cbind(a = stats::rnorm(2000, b), b = b, z = z)
  compute_log_density <- function(p) -(p[["a"]] - p[["b"]])^2 / 2 - if (p[["b"]] == 0) 0 else (p[["b"]] - 1)^2 / 2
  target <- target_density(compute_log_density)
  expect_verdicts(x[, 1:2], x[, 1:2] + 0.3 * z, target)
  expect_verdicts(x[, 1:2], cbind(a = x[, "a"] + 0.2, b), target)
  with_indicator <- target_density(function(p) -(p[["a"]] - p[["z"]] * p[["b"]])^2 / 2 - (p[["b"]] - 1)^2 / 2)
  expect_match(capture_print(run_strict_test(x, with_indicator)), "indicators.*z.*b have a point mass.*Not rejected")
  clamped <- cbind(pmax(stats::rnorm(2000), 0), stats::rnorm(2000))
  expect_identical(stein_test(clamped, target_normal(c(0, 0)))$verdict, "rejected")
  expect_abort(stein_test(abs(b), target_density(function(x) -x, lower = 0)), "point mass")
})

test_that("rounding, or chains that start at 0, make no point mass", {
  set.seed(10)
  expect_null(score_draws(round(stats::rnorm(2000), 1), target_normal(0))$space$point_masses)
  chains <- replicate(4, c(0, 0, 0, stats::rnorm(50)), simplify = FALSE)
  expect_null(score_draws(chains, target_normal(0))$space$point_masses)
})

test_that("a node that underflows to its bound is fixed and named, and the rest are tested", {
  set.seed(11)
  target <- target_bugs("model { rate ~ dgamma(0.001, 0.001); y ~ dpois(rate); m ~ dnorm(0, 1) }", list(y = 0))
  x <- cbind(rate = stats::rgamma(1000, 0.001, 1.001), m = stats::rnorm(1000))
  expect_match(capture_print(run_strict_test(x, target)), "underflow to a bound: rate.*Not rejected")
  expect_identical(stein_test(x + rep(c(0, 0.3), each = 1000), target)$verdict, "rejected")
})

test_that("a shape parameter is fixed with the draws that underflow under it", {
  set.seed(12)
  target <- target_bugs("model { shape ~ dunif(0.001, 0.003); rate ~ dgamma(shape, 1); m ~ dnorm(0, 1) }")
  shape <- stats::runif(500, 0.001, 0.003)
  x <- cbind(shape, rate = stats::rgamma(500, shape), m = stats::rnorm(500))
  expect_identical(score_draws(x, target)$labels, "m")
})

test_that("an integer's printed bounds are inclusive, and cover all its elements", {
  variables <- c("x[1]", "x[2]", "s")
  target <- target_density(sum, variables = variables, support = c(x = "integer"), lower = c(x = 0, s = 0))
  expect_match(capture_print(target), "x >= 0, s > 0")
  expect_match(capture_print(target_density(sum, variables = variables, support = "integer", lower = 0)), "each >= 0")
})

test_that("a boundary is found beyond a slow chain that has not come near it", {
  set.seed(1)
  x <- cbind(slow = 1.5 + sin(1:200 / 40), fast = stats::rnorm(200))
  target <- target_density(function(p) stats::dexp(p[[1]], log = TRUE) - p[[2]]^2 / 2)
  result <- stein_test(x, target, alpha = 0.01)
  expect_identical(result[c("verdict", "discontinuous")], list(verdict = "inconclusive", discontinuous = "slow"))
})

draw_named_normals <- function(n = 3000) matrix(stats::rnorm(5 * n), n, dimnames = list(NULL, letters[1:5]))

test_that("an error injected into one variable is named, with its kind and size", {
  skip_on_cran()
  set.seed(1)
  x <- draw_named_normals()
  get_first_finding <- function(c) {
    x[, "c"] <- c
    stein_test(x, new_standard_normal())$findings[1, ]
  }
  expect_match(get_first_finding(x[, "c"] - 0.5)$text, "^c is too low by about 0.[45]")
  expect_match(get_first_finding(x[, "c"] * 1.4)$text, "^c is about [34].% too wide")
  expect_match(get_first_finding(x[, "c"] * 5)$text, "^c is about [45].* times too wide")
  expect_match(get_first_finding(stats::runif(3000, -1, 1) * sqrt(3))$text, "^c has lighter tails")
  expect_match(get_first_finding((stats::rgamma(3000, 9) - 9) / 3)$text, "^c is more skewed to the right")
  expect_match(get_first_finding(0.8 * x[, "c"] + 0.6 * x[, "e"])$text, "^c and e have correlation 0.[56].*about 0.00")
  expect_match(stein_test(x * 0.9, new_standard_normal())$findings$text[1], "Every variable is about .*% too narrow")
})

test_that("effect sizes are exact for a correlated normal target in any units", {
  set.seed(2)
  sds <- c(1e-3, 1, 1e3)
  covariance <- 0.9^abs(outer(1:3, 1:3, "-")) * outer(sds, sds)
  x <- draw_normals(2000, 3) %*% chol(covariance) %*% diag(c(1, 1.3, 1)) + rep(c(0, 0, 400), each = 2000)
  table <- summary(stein_test(x, target_normal(cov = covariance)))
  expect_equal(table$shift, colMeans(x) / sds, tolerance = 0.01)
  expect_equal(table$spread, apply(x, 2, stats::sd) / sds, tolerance = 0.01)
  expect_equal(table$shift_se[1], 1 / sqrt(2000), tolerance = 0.25)
  expect_lt(max(abs(table$target_centre / sds)), 0.01)
})

test_that("the reported minimum detectable effects are mostly rejected", {
  skip_on_cran()
  set.seed(3)
  test_by_score <- function(x) stein_test(x, score = unname(compute_funnel_score(x)), replicates = 199)
  detectable <- lapply(c("visible_shift", "visible_spread"), function(name) {
    stats::median(replicate(3, summary(test_by_score(draw_funnel(500)))[[name]][1]), na.rm = TRUE)
  })
  estimate_power <- function(...) {
    mean(sapply(1:30, function(run) test_by_score(draw_funnel(500, ...))$verdict) == "rejected")
  }
  expect_gt(estimate_power(shift = detectable[[1]]), 0.5)
  expect_gt(estimate_power(spread = 1 + detectable[[2]]), 0.5)
  expect_lt(estimate_power(shift = detectable[[1]] / 3), 0.5)
})

test_that("effect sizes follow a target that is not normal", {
  skip_on_cran()
  set.seed(4)
  estimate_sd_ratio <- function(name, x) summary(stein_linear_test(1.05 * x, target_product(name, 1)))$spread
  expect_equal(estimate_sd_ratio("logistic", stats::rlogis(50000)), 1.05, tolerance = 0.02)
  quartic <- stats::rgamma(50000, 1 / 4)^(1 / 4) * sample(c(-1, 1), 50000, TRUE)
  expect_equal(estimate_sd_ratio("quartic", quartic), 1.05, tolerance = 0.02)
})

test_that("an effect size is correct or NA, for noisy scores and for a very wrong Gibbs sampler", {
  skip_on_cran()
  set.seed(5)
  x <- 2 * draw_normals(4000, 2)
  for (noise in c(0.5, 3, 10)) {
    result <- stein_test(x, score = -x + noise * draw_normals(4000, 2))
    expect_identical(result$verdict, "rejected")
    expect_true(all(abs(summary(result)$spread - 2) < 0.3, na.rm = TRUE))
  }
  speed <- datasets::morley$Speed[1:20]
  draws <- matrix(0, 2000, 2, dimnames = list(NULL, c("mean", "variance")))
  variance <- stats::var(speed)
  for (i in 1:2000) {
    centre <- stats::rnorm(1, mean(speed), sqrt(variance / 20))
    variance <- 1 / stats::rgamma(1, 10, scale = sum((speed - centre)^2) / 2)
    draws[i, ] <- c(centre, variance)
  }
  model <- target_density(
    function(p) sum(stats::dnorm(speed, p[1], sqrt(p[2]), log = TRUE)) - log(p[2]), lower = c(variance = 0)
  )
  result <- stein_test(draws, model, effort = 0.2)
  expect_identical(result$verdict, "rejected")
  table <- summary(result)
  expect_true(is.na(table$spread[1]) || table$spread[1] < if (table$basis[1] == "estimate") 1e-4 else 1)
  expect_true(is.na(table$shift[2]) || table$shift[2] < 0)
})

test_that("right marginals with a wrong correlation are called that", {
  set.seed(6)
  x <- draw_normals(3000, 2)
  correlated <- target_normal(cov = matrix(c(1, 0.9, 0.9, 1), 2))
  result <- stein_test(x, correlated)
  expect_match(result$findings$text[1], "have correlation .* in the target about 0.90")
  expect_equal(summary(result)$spread, c(1, 1), tolerance = 0.06)
  expect_true(all(abs(log(stein_witness(x, correlated)$ratio)) < 0.5))
})

test_that("the largest error comes first, and every weight of a simplex has its own", {
  set.seed(7)
  x <- draw_named_normals()
  x <- x * rep(c(1.2, 1, 1, 1, 1), each = 3000) + rep(c(0, 0, 0.2, 0, -1), each = 3000)
  expect_identical(stein_test(x, new_standard_normal())$findings$variable[1], "e")
  target <- target_density(score = function(w) c(7, 7, 7) / w, support = c(w = "simplex"))
  table <- summary(stein_test(draw_dirichlet(3000, c(8, 8, 6)), target))
  compute_logit_moments <- function(a, b) c(digamma(a) - digamma(b), sqrt(trigamma(a) + trigamma(b)))
  expect_identical(table$variable, make_element_names("w", 3))
  moments <- compute_logit_moments(8, 16)
  expect_lt(abs(table$shift[3] - (compute_logit_moments(6, 16)[1] - moments[1]) / moments[2]), 0.15)
})

test_that("an sd ratio below 1 from transitions is only a bound", {
  set.seed(8)
  gentle <- target_density(function(x) -x[, 1]^2 / 2 - 2 * (x[, 2] - 2 * sin(3 * x[, 1]))^2, vectorised = TRUE)
  x <- stats::rnorm(1000, sd = 0.5)
  row <- summary(stein_test(cbind(x, y = stats::rnorm(1000, 2 * sin(3 * x), 0.5)), gentle))[1, ]
  expect_identical(row$basis, "at least")
  expect_gt(row$spread, 0.4)
  expect_lt(row$spread, 0.9)
})

draw_rate <- function() c(rate = rgamma(1, 2, 2))
draw_counts <- function(theta) rpois(5, theta)
update_rate <- function(theta, y) rgamma(1, 2 + sum(y), 7)

test_that("p-values are uniform for a correct step", {
  skip_on_cran()
  set.seed(1)
  p <- replicate(60, invariance_test(draw_rate, draw_counts, update_rate, n = 100, steps = 1)$p.value)
  expect_lt(abs(mean(p) - 0.5), 4 * sqrt(1 / 12 / 60))
})

test_that("a rate for a scale, a step that ignores the data and a stale conditional are named", {
  skip_on_cran()
  set.seed(2)
  get_top_finding <- function(...) invariance_test(..., n = 400)$findings[1, ]
  wrong_scale <- invariance_test(draw_rate, draw_counts, function(theta, y) rgamma(1, 2 + sum(y), scale = 7), n = 200)
  expect_identical(wrong_scale$verdict, "rejected")
  expect_output(print(wrong_scale), "rate: location is too high")
  expect_match(get_top_finding(draw_rate, draw_counts, function(theta, y) draw_rate())$kind, "the data")
  update_stale <- function(theta, y) list(b = rnorm(2, (y - rev(theta$b)) / 2, sqrt(0.5)))
  finding <- get_top_finding(function() list(b = rnorm(2)), function(theta) rnorm(1, sum(theta$b)), update_stale)
  expect_identical(c(finding$variable, finding$kind), c("b[1] and b[2]", "correlation given the data"))
  expect_lt(finding$p_value, 0.01)
})

test_that("swapped prior odds are caught, with data of any size and extra statistics", {
  set.seed(3)
  draw_data <- function(z) data.frame(y = rnorm(1 + rpois(1, 1), z), label = "a")
  run_test <- function(odds) {
    update_state <- function(z, data) runif(1) < plogis(log(odds) + sum(data$y - 0.5))
    invariance_test(function() runif(1) < 0.2, draw_data, update_state, n = 150, steps = 1,
                    statistics = function(z, data) c(fit = sum((data$y - z)^2)))
  }
  expect_equal(run_test(4)$p.value, 0.001)
  expect_gt(run_test(1 / 4)$p.value, 0.001)
})

test_that("a step that does nothing is inconclusive, and invalid functions are reported", {
  set.seed(4)
  run_test <- function(update_state, ...) invariance_test(draw_rate, draw_counts, update_state, n = 100, ...)
  expect_output(print(run_test(function(theta, y) theta, alpha = 0.001)), "Inconclusive")
  expect_abort(run_test(function(theta, y) stop("no {luck}")), "`step` failed: no \\{luck")
  expect_abort(run_test(function(theta, y) c(1, 2)), "`step` must return 1 number")
  expect_abort(run_test(function(theta, y) NaN), "`step` returned NA")
  expect_abort(run_test(function(theta) theta), "function\\(theta, y\\)")
  expect_abort(invariance_test(function() rnorm(1e5), draw_counts, update_rate), "limit is 20,000,000")
})

test_that("a failure needs rejections whose levels multiply to alpha", {
  replay_verdicts <- function(verdicts, alpha = 1e-4) {
    k <- 0
    run_sequential_tests(function(n, level) list(verdict = verdicts[k <<- k + 1], p.value = 0), 100, 6400, alpha)$runs
  }
  expect_equal(replay_verdicts(rep("rejected", 9))[1:2], data.frame(n = c(100, 400, 800), level = c(0.2, 0.01, 0.01)))
  expect_lte(prod(replay_verdicts(rep("rejected", 9), 1e-9)$level), 1e-9)
  expect_equal(replay_verdicts(rep("inconclusive", 9))$n, 100 * 4^(0:3))
  expect_equal(replay_verdicts(c("inconclusive", "rejected", "not rejected"))$level, c(0.2, 0.2, 0.01))
})

test_that("a correct sampler passes, and a wrong or stuck one fails with the reason", {
  skip_on_cran()
  set.seed(1)
  target <- target_density(function(x) dgamma(x, 3, 2, log = TRUE), lower = 0, vectorised = TRUE)
  expect_success(expect_follows_target(function(n) rgamma(n, 3, 2), target, n = 500))
  expect_success(expect_follows_target(function(n) metropolis(target_normal(), n), n = 500))
  draw_wrong_scale <- function(n) rgamma(n, 3, scale = 2)
  expect_failure(expect_follows_target(draw_wrong_scale, target, n = 200),
                 "`draw_wrong_scale` does not follow(.|\n)*too high")
  expect_failure(expect_follows_target(function(n) rep(1.5, n), target, n = 100), "cannot be tested(.|\n)*stuck")
})

test_that("bad arguments and a failing sampler are errors", {
  expect_abort(expect_follows_target(function(n) stop("no {luck}"), target_normal()), "`sampler` failed: no \\{luck")
  expect_abort(expect_follows_target(rnorm(100), target_normal()), "must be a function")
  expect_abort(expect_follows_target(rnorm, target_normal(), alpha = 0.5), "to 0.01")
  expect_abort(expect_follows_target(rnorm, target_normal(), burnin = 5), "Unknown argument")
})

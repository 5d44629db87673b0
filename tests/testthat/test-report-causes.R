get_causes <- function(...) paste(stein_test(...)$causes, collapse = " ")

# The true cause is missed in at most one run in fifteen, so each case runs three times.
expect_named_cause <- function(run, pattern) expect_match(paste(replicate(3, run()), collapse = " "), pattern)

test_that("each common mistake is named", {
  skip_on_cran()
  set.seed(1)
  draw_white_noise <- function() draw_normals(1500, 3)
  make_flipped_run <- function(signs) function(x = draw_white_noise()) get_causes(x, score = x %*% diag(signs))
  expect_named_cause(make_flipped_run(c(1, 1, 1)), "sign flipped\\.")
  expect_named_cause(make_flipped_run(c(-1, 1, -1)), "sign flipped in the score of x\\[2\\]")
  expect_named_cause(
    function() get_causes(stats::rexp(500), score = rep(-1, 500)), "undeclared bound.*`lower`, about 0"
  )
  expect_named_cause(
    function(x = draw_white_noise()) get_causes(cbind(x[, -1], 5 - abs(x[, 1])), target_normal(c(0, 0, 5))),
    "x\\[3\\].*`upper`, about 5"
  )
  expect_named_cause(
    function() get_causes(draw_white_noise() / sqrt(0.8), new_standard_normal()), "Tempering.*Langevin.*by 0.[78]"
  )
  correlated <- target_normal(cov = matrix(c(1, 0.9, 0.9, 1), 2))
  expect_named_cause(function() get_causes(sqrt(0.19) * draw_white_noise()[, 1:2], correlated), "^ *A factorised")
})

test_that("a Jacobian is named for a bound, an interval and a simplex", {
  skip_on_cran()
  set.seed(2)
  gamma <- target_density(
    function(p) -p[1]^2 / 2 + 4 * log(p[2]) - p[2], function(p) c(-p[1], 4 / p[2] - 1), lower = c(sigma = 0)
  )
  make_gamma_run <- function(shape) {
    function() get_causes(cbind(mu = stats::rnorm(1000), sigma = stats::rgamma(1000, shape)), gamma, effort = 0)
  }
  expect_named_cause(make_gamma_run(4), "missing Jacobian for sigma")
  expect_named_cause(make_gamma_run(6), "counted twice for sigma")
  proportion <- target_density(score = function(p) 3 / p - 3 / (1 - p), lower = 0, upper = 1)
  expect_named_cause(function() get_causes(stats::rbeta(2000, 3, 3), proportion), "missing Jacobian")
  weights <- target_density(score = function(w) 2:4 / w, support = c(w = "simplex"))
  expect_named_cause(function() get_causes(draw_dirichlet(1000, 2:4), weights), "missing Jacobian for w")
})

test_that("no cause is named that would not make the draws fit", {
  skip_on_cran()
  set.seed(3)
  expect_no_cause <- function(x, ...) {
    result <- stein_test(x, ...)
    expect_identical(result[c("verdict", "causes")], list(verdict = "rejected", causes = character()))
  }
  x <- repeat_rows(draw_normals(4000, 3))
  expect_no_cause(x + rep(c(0.3, 0, 0), each = nrow(x)), new_standard_normal())
  expect_no_cause(
    stats::rbeta(4000, 20, 30), target_density(score = function(p) 21 / p - 29 / (1 - p), lower = 0, upper = 1)
  )
  new_gamma_target <- function(shape) {
    target_density(score = function(x) (shape - 1) / x - 1, lower = 0, vectorised = TRUE)
  }
  expect_no_cause(1.1 * stats::rgamma(8000, 10), new_gamma_target(10))
  # A Laplace approximation.
  expect_no_cause(stats::rnorm(4000, 29, sqrt(29)), new_gamma_target(30))
  y <- draw_funnel(2000, shift = 0.4)
  expect_no_cause(y, score = unname(compute_funnel_score(y)))
  # Numerical scores cannot have the wrong sign, however the draws lie.
  expect_no_cause(stats::rnorm(2000, sd = 0.3), target_density(function(x) -2 * (x^2 - 1)^2, vectorised = TRUE))
})

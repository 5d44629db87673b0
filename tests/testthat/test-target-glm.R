# Points around the posterior's mode, on the unconstrained scale.
draw_near_mode <- function(target) {
  normal <- target$normal_approximation
  t(normal$centre + t(draw_normal_matrix(4, target$dim) %*% normal$cholesky))
}

test_that("each family matches a plain-R posterior, on every back end", {
  skip_on_cran()
  run_on_each_backend(function() {
    for (n in c(1, 15, 17, 9000)) {
      x <- cbind(1, draw_normal_matrix(n, 2, seed = n))
      data <- data.frame(a = x[, 2], b = x[, 3], shift = sin(1:n), y = (1:n %% 3 == 1) + 0, m = 1:n %% 4 + 1)
      check_family <- function(formula, family, compute_likelihood) {
        target <- target_glm(update(formula, ~ a + b + offset(shift)), data, family, prior_sd = 1:3 / 2)
        f <- function(u) {
          sum(compute_likelihood(drop(x %*% u[1:3]) + data$shift, exp(u[4])), dnorm(u[1:3], 0, 1:3 / 2, log = TRUE)) +
            if (family == "gaussian") u[4] - exp(u[4]) / target$sigma_mean else 0
        }
        expect_density(target, f, draw_near_mode(target))
      }
      check_family(y ~ 1, "binomial", function(eta, sigma) dbinom(data$y, 1, plogis(eta), log = TRUE))
      check_family(cbind(y, m) ~ 1, "binomial",
                   function(eta, sigma) dbinom(data$y, data$y + data$m, plogis(eta), log = TRUE))
      check_family(m ~ 1, "poisson", function(eta, sigma) dpois(data$m, exp(eta), log = TRUE))
      if (n > 1) check_family(m ~ 1, "gaussian", function(eta, sigma) dnorm(data$m, eta, sigma, log = TRUE))
    }
  })
})

test_that("the default prior is the g-prior that the help page states", {
  x <- model.matrix(~ wool + tension, warpbreaks)
  target <- target_glm(breaks ~ wool + tension, warpbreaks, poisson)
  centre <- c(log((sum(warpbreaks$breaks) + 0.5) / 54), 0, 0, 0)
  f <- function(beta) {
    sum(dpois(warpbreaks$breaks, exp(x %*% beta), log = TRUE)) -
      mahalanobis(beta, centre, 100 * 54 * solve(crossprod(x))) / 2
  }
  expect_density(target, f, draw_near_mode(target))
  expect_identical(target$likelihood$block_count, 1L)
})

test_that("the posterior mode matches glm()'s estimates in any units", {
  cars <- transform(mtcars, tiny = wt * 1e-9, far = hp + 1e6, year = 1990 + qsec, big = mpg * 1e9 + 1e12)
  models <- list(
    list(big ~ tiny + far + year + I(year^2), gaussian()), list(mpg ~ 0 + factor(cyl) + far, gaussian()),
    list(vs ~ tiny + far, binomial()), list(carb ~ tiny + far + offset(log(1e6 * gear)), poisson())
  )
  for (model in models) {
    fit <- glm(model[[1]], model[[2]], cars)
    target <- target_glm(model[[1]], cars, model[[2]])
    indices <- seq_along(coef(fit))
    se <- sqrt(diag(vcov(fit)))
    expect_identical(target$variables[indices], names(coef(fit)))
    expect_lt(max(abs(target$normal_approximation$centre[indices] - coef(fit)) / se), 0.2)
    expect_equal(unname(target$normal_approximation$sd[indices] / se), rep(1, length(indices)), tolerance = 0.07)
  }
  linear <- target_glm(mpg ~ wt, mtcars)
  expect_identical(linear$variables, c("(Intercept)", "wt", "sigma"))
  expect_identical(linear$space$lower, c(-Inf, -Inf, 0))
})

test_that("separated data and extreme coefficients stay finite", {
  target <- target_glm(y ~ x, data.frame(x = 1:20, y = 1:20 > 10), binomial)
  expect_true(all(is.finite(unlist(target$normal_approximation))))
  expect_true(all(is.finite(compute_scores(target, rbind(c(1e5, 0), c(0, -1e5))))))
  expect_false(is.finite(compute_log_density(target_glm(carb ~ wt, mtcars, poisson), c(1000, 0))))
})

test_that("families and priors that are not built in are refused", {
  expect_abort(target_glm(am ~ wt, mtcars, binomial("probit")), "probit link")
  expect_abort(target_glm(mpg ~ wt, mtcars, Gamma), "Gamma")
  expect_abort(target_glm(mpg ~ wt, mtcars, "normal"), "`family` must be one of")
  expect_abort(target_glm(mpg ~ wt, mtcars, sqrt), "`family` must be")
  expect_abort(target_glm(mpg ~ wt, mtcars, prior_sd = 1:3), "2 coefficients")
  expect_abort(target_glm(mpg ~ wt, mtcars, prior_sd = c(wt = 1)), "one for each")
  expect_identical(target_glm(mpg ~ wt, mtcars, prior_sd = c(wt = 1, `(Intercept)` = 9))$prior$scale, c(9, 1))
})

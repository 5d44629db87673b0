expect_same_posterior <- function(a, b) {
  x <- abs(draw_normal_matrix(3, a$dim))
  expect_equal(compute_scores(a, x), compute_scores(b, x))
}

test_that("every form of a binomial response gives the same posterior", {
  new_logistic <- function(formula, data) target_glm(formula, data, binomial(), prior_sd = 2)
  plain <- new_logistic(am ~ cyl, mtcars)
  grouped <- data.frame(cyl = c(4, 6, 8, 10), yes = c(8, 3, 2, 0), no = c(3, 4, 12, 0))
  expect_same_posterior(new_logistic(am == 1 ~ cyl, mtcars), plain)
  expect_same_posterior(new_logistic(factor(am, labels = c("z", "a")) ~ cyl, mtcars), plain)
  expect_same_posterior(new_logistic(cbind(yes, no) ~ cyl, grouped), plain)
  expect_same_posterior(target_glm(yes / (yes + no) ~ cyl, grouped, binomial, prior_sd = 2, weights = yes + no), plain)
  expect_same_posterior(target_glm(cbind(yes, no) ~ cyl, grouped, binomial), target_glm(am ~ cyl, mtcars, binomial))
})

test_that("missing values, subsets, offsets and weights are read as glm() reads them", {
  cars <- mtcars
  cars$wt[1:2] <- NA
  expect_same_posterior(target_glm(mpg ~ wt, cars), target_glm("mpg ~ wt", as.matrix(mtcars), subset = -(1:2)))
  expect_same_posterior(target_glm(mpg ~ wt, cars, offset = hp), with(cars, target_glm(I(mpg - hp) ~ wt)))
  fit <- lm(mpg ~ wt, cars, weights = carb - 1)
  expect_equal(target_glm(mpg ~ wt, cars, weights = carb - 1)$normal_approximation$centre,
               unname(c(coef(fit), log(sigma(fit)))), tolerance = 1e-3)
})

test_that("aliased columns are left out unless a prior identifies them", {
  formula <- mpg ~ wt + I(2 * wt) + hp
  target <- target_glm(formula, mtcars)
  expect_identical(target$aliased, names(which(is.na(coef(lm(formula, mtcars))))))
  expect_same_posterior(target, target_glm(mpg ~ wt + hp, mtcars))
  expect_identical(target_glm(formula, mtcars, prior_sd = 10)$dim, 5L)
  expect_identical(target_glm(mpg ~ ., mtcars[1:5, ], prior_sd = 10)$dim, 12L)
})

test_that("data that make no model are refused", {
  skip_on_cran()
  expect_abort(target_glm(~wt, mtcars), "with a response")
  expect_abort(target_glm(am ~ wt, binomial()), "`data` must be")
  expect_abort(target_glm(mpg ~ weight, mtcars), "'weight' not found")
  expect_abort(target_glm(mpg ~ wt, mtcars[0, ]), "no complete row")
  expect_abort(target_glm(y ~ id, data.frame(y = 1:1e5, id = paste(1:1e5))), "id needs 100,000.*limit is 2,000")
  expect_abort(target_glm(y ~ a * b, data.frame(y = 1:50, a = gl(50, 1), b = gl(50, 1))), "model needs 2,500")
  expect_abort(target_glm(mpg ~ wt + (1 | cyl), mtcars), "random effect")
  expect_abort(target_glm(y ~ 1, data.frame(y = rep(3.3, 1e5))), "exactly")
  expect_abort(target_glm(mpg ~ 0, mtcars), "no coefficient")
  expect_abort(target_glm(mpg ~ log(am), mtcars), "Hornet 4 Drive.*log\\(am\\) is not finite")
  expect_abort(target_glm(mpg ~ wt, mtcars, weights = -wt), "`weights` must be")
  expect_abort(target_glm(mpg ~ sigma, transform(mtcars, sigma = wt)), "Rename")
  expect_abort(target_glm(I(2 * wt) ~ wt, mtcars), "exactly")
  expect_abort(target_glm(Species ~ ., iris), "one column of numbers")
  expect_abort(target_glm(mpg ~ wt, mtcars, poisson), "counts")
  expect_abort(target_glm(gear ~ wt, mtcars, binomial), "0 or 1")
  expect_abort(target_glm(1 / gear ~ wt, mtcars, binomial), "trials as `weights`")
  expect_abort(target_glm(carb ~ offset(1e3 * hp), mtcars, poisson), "log scale")
})

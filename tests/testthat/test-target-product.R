test_that("the log density and score match plain R at sizes around the vector width", {
  skip_on_cran()
  phis <- list(normal = function(x) x^2 / 2, quartic = function(x) x^4, laplace = abs,
               logistic = function(x) -dlogis(x, log = TRUE), student = function(x) 3 * log1p(x^2 / 5))
  run_on_each_backend(function() {
    for (name in names(phis)) {
      for (d in c(1, 7, 8, 19)) {
        x <- 2 * sin(1:d)
        scale <- if (d == 8) 1 else 1:d / 2
        phi <- function(x) phis[[name]](x / scale)
        result <- evaluate_point(set_target_dim(target_product(name, d, scale = scale), d), x)
        expect_equal(result$log_density, -sum(phi(x)))
        expect_equal(result$score, (phi(x - 1e-6) - phi(x + 1e-6)) / 2e-6, tolerance = 1e-6)
      }
    }
  })
})

test_that("a marginal written in R gives the same target as the built-in one, bounds included", {
  custom <- target_product(marginal_density(function(x) x - 2 * log(x), lower = 0), 3, scale = 1:3)
  built_in <- target_product(marginal("gamma", 3), 3, scale = 1:3)
  expect_equal(custom$declared$lower, c(0, 0, 0))
  u <- c(-1, 0.3, 2)
  expect_equal(evaluate_point(set_target_dim(custom, 3), u)$score, 3 - exp(u) / 1:3, tolerance = 1e-7)
  expect_equal(evaluate_point(set_target_dim(built_in, 3), u)$score, 3 - exp(u) / 1:3)
  expect_equal(target_product(marginal("uniform", -1, 2), 2, scale = 1:2)$declared$upper, c(2, 4))
})

test_that("arguments are checked, and the target prints", {
  expect_abort(target_product("normal", 3, scale = 1:2), "length 1 or 3")
  expect_abort(target_product("normal", 3, scale = 0), "positive")
  expect_abort(target_product("normal", 2.5), "`dim`")
  expect_abort(target_product("normal", 3, 2), "unnamed")
  expect_output(print(target_product("quartic", 2, scale = c(1, 5))), "2 independent.*quartic.*1 to 5")
})

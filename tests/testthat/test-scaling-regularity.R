list_met_conditions <- function(marginal, ...) {
  if (is.function(marginal)) marginal <- marginal_density(marginal, ...)
  unname(which(check_regularity(marginal)$met))
}

test_that("smooth densities with bounded curvature meet all three sets", {
  for (m in list("normal", "logistic", marginal("student", 1), function(x) ((x - 1e4) / 1e-3)^2,
                 function(x) ifelse(abs(x) < 1, x^2 / 2, abs(x) - 0.5),
                 function(x) -log(dnorm(x, -2) + dnorm(x, 2, 0.5)))) {
    expect_equal(list_met_conditions(m), 1:3)
  }
})

test_that("rougher densities meet only the weaker sets", {
  skip_on_cran()
  expect_equal(list_met_conditions(function(x) abs(x - 0.3)^1.5), 2:3)
  for (m in list("laplace", "quartic", function(x) x + exp(-x), function(x) abs(x)^0.88, function(x) x^2 + abs(x))) {
    expect_equal(list_met_conditions(m), 3)
  }
  for (m in list("uniform", "gamma", function(x) abs(x)^0.8, function(x) x^2 + (x > 1))) {
    expect_length(list_met_conditions(m), 0)
  }
})

test_that("a Gamma meets Durmus et al.'s conditions when its shape is above 6", {
  expect_equal(list_met_conditions(marginal("gamma", shape = 7)), 3)
  expect_length(list_met_conditions(marginal("gamma", shape = 5.5)), 0)
})

test_that("the evidence has the right moments, and is labelled as evidence", {
  expect_equal(check_regularity(marginal("normal", sd = 0.5))$evidence$finding[4:7], c("4", "960", "2.688e+04", "256"))
  expect_output(print(check_regularity("laplace")), "numerical evidence, not proof.*kink")
  expect_output(print(check_regularity(marginal_density(function(x) abs(x)^1.5))), "forms only.*\\|x\\|\\^1.5")
})

test_that("the normal's correlation, semigroup and resolvent have their closed forms", {
  skip_on_cran()
  set.seed(1)
  result <- diffusion_limit("normal", c(60, 1), 2.38, time = 1, lambda = 0.7, paths = 3e4)
  rate <- result$speed / 2
  expect_equal(rate, 0.66287, tolerance = 1e-5)
  expect_closed_form <- function(table, exact) {
    rows <- table$dim == 60 & table$se > 0
    expect_near_truth(table$limit[rows], table$limit_se[rows], exact[rows], max_bias = 0.003)
    expect_near_truth(table$estimate[rows], table$se[rows], exact[rows], max_bias = 0.02)
  }
  expect_closed_form(result$correlation, exp(-rate * result$correlation$time))
  expect_closed_form(result$semigroup, exp(-rate) * result$semigroup$start)
  expect_closed_form(result$resolvent, result$resolvent$start / (0.7 + rate))

  # One step in one dimension: the correlation is 1 less the Dirichlet form.
  step <- result$correlation[result$correlation$dim == 1 & result$correlation$time == 1, ]
  expect_near_truth(step$estimate, step$se, 1 - 0.37202)
  expect_gt(result$distance$semigroup[1], 0.08)
  expect_lt(result$distance$semigroup[2], 0.05)
  expect_lt(result$distance$resolvent[2], result$distance$resolvent[1] / 3)
})

test_that("coordinates converge jointly", {
  skip_on_cran()
  set.seed(2)
  result <- diffusion_limit("normal", c(2, 41), coordinates = 2, h = function(x) x[, 1] * x[, 2], paths = 2e4)
  late <- result$correlation[result$correlation$dim == 41, ][-1, ]
  expect_near_truth(late$limit, late$limit_se, exp(-result$speed * late$time), max_bias = 0.003)
  expect_near_truth(late$estimate, late$se, exp(-result$speed * late$time), max_bias = 0.04)
  expect_lt(result$distance$resolvent[2], result$distance$resolvent[1] / 3)
  expect_equal(nrow(result$paths), 3 * 2 * 401)
  expect_output(print(result), "2\\s+coordinates")
  expect_plot(plot(result))
  expect_plot(plot(result, which = "correlation"))
  expect_abort(plot(result, which = "trace"), "`which` must be one of")
})

test_that("the grid has the spectrum of diffusions with known ones", {
  expect_equal(build_diffusion_grid(marginal("normal", 5, 2), 8)$values[1:3], -(0:2), tolerance = 1e-3)
  expect_equal(build_diffusion_grid(marginal("uniform"), 2)$values[2], -pi^2, tolerance = 1e-3)
})

test_that("the diffusion never crosses a wide gap between modes", {
  set.seed(4)
  bimodal <- marginal_density(function(x) -log(2 * dnorm(x, -30) + dnorm(x, 30)))
  grid <- build_diffusion_grid(bimodal, 2)
  ends <- matrix(simulate_grid_paths(grid, list_grid_transitions(grid, 0:1), 20000, 1L), ncol = 2)
  expect_equal(sign(ends[, 1]), sign(ends[, 2]))
  expect_equal(mean(ends[, 1] > 0), 1 / 3, tolerance = 0.05)
  expect_equal(cor(ends - 30 * sign(ends))[1, 2], exp(-1), tolerance = 0.08)
})

test_that("an indicator and a marginal written in R work", {
  set.seed(3)
  result <- diffusion_limit(marginal_density(abs), 2, coordinates = 2, h = function(x) x[, 1] > 0, paths = 1000)
  expect_equal(result$semigroup$start, 0:1)
  expect_true(all(is.finite(unlist(result$distance))))
})

test_that("bad arguments are refused", {
  expect_abort(diffusion_limit("uniform", 5), "no limit of this kind")
  expect_abort(diffusion_limit("normal", 5, 50), "past the limit")
  expect_abort(diffusion_limit("normal", 5, h = function(x) 0 * x), "constant")
  expect_abort(diffusion_limit("normal", 5, paths = 10), "`paths`")
})

test_that("the panels leave the user's text size as it was", {
  withr::local_pdf(NULL)
  graphics::par(cex = 1.3)
  plot(diffusion_limit("normal", 2, paths = 1000))
  expect_equal(graphics::par("cex"), 1.3)
})

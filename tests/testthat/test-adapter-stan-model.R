# A mock of a compiled model: a real, a positive, a bounded one, an array of vectors stored by row, and a simplex.
make_mock_probe <- function() {
  u <- matrix(stats::rnorm(16 * 9), 16)
  w <- proportions(exp(cbind(u[, 8:9], 0)), 1)
  x <- cbind(u[, 1], 2 + exp(u[, 2]), -1 + 4 * stats::plogis(u[, 3]), u[, c(4, 6, 5, 7)], w)
  colnames(x) <- c("mu", "s", "p", make_element_names("a", c(2, 2)), make_element_names("w", 3))
  list(u = u, x = x, base_names = rep(c("mu", "s", "p", "a", "w"), c(1, 1, 1, 4, 2)))
}

test_that("coordinates are named and bounded by their values, and a simplex keeps Stan's scale", {
  set.seed(1)
  probe <- make_mock_probe()
  target <- new_stan_target(probe, colnames(probe$x), identity, score = function(u) -u, vectorised = TRUE)
  simplex_names <- c("w_unconstrained[1]", "w_unconstrained[2]")
  by_row <- c("a[1,1]", "a[1,2]", "a[2,1]", "a[2,2]")
  expect_identical(target$variables, c("mu", "s_unconstrained", "p_unconstrained", by_row, simplex_names))
  scored <- score_draws(probe$u, target)
  expect_identical(scored$labels, c("mu", "s", "p", by_row, simplex_names))
  expect_equal(constrain_points(scored$space, scored$position)[, 1:7], unname(probe$x[, scored$labels[1:7]]))
})

test_that("rounded simplexes, Cholesky factors and zero sums are projected, and other values are unchanged", {
  set.seed(2)
  w <- proportions(matrix(stats::rexp(30), 10), 1)
  angle <- stats::runif(10, 0.2, 1.2)
  zero <- w - 1 / 3
  x <- cbind(w, 1, cos(angle), 0, sin(angle), zero, matrix(stats::rnorm(20), 10))
  names <- c(
    make_element_names("w", 3), make_element_names("L", c(2, 2)), make_element_names("z", 3),
    make_element_names("free", 2)
  )
  projected <- project_onto_constraints(signif(x, 4), names, c("w", "L", "z", "free"))
  expect_equal(cbind(rowSums(projected[, 1:3]), rowSums(projected[, c(5, 7)]^2), 1 + rowSums(projected[, 8:10])),
               matrix(1, 10, 3), tolerance = 1e-14)
  expect_identical(projected[, 11:12], signif(x, 4)[, 11:12])
  expect_equal(projected, x, tolerance = 1e-3)
})

test_that("a unit vector is an error that suggests diagnostic files", {
  angle <- seq_len(20)
  expect_abort(check_no_unit_vector(cbind(angle, cos(angle), sin(angle)), c("a", "v", "v")), "\"v\".*diagnostic_file")
  expect_silent(check_no_unit_vector(cbind(cos(angle), sin(angle)), c("a", "v")))
})

test_that("a constrained parameter that was rounded is never rejected for it", {
  set.seed(3)
  u <- cbind(stats::rnorm(16))
  target <- new_stan_target(
    list(u = u, x = cbind(s = exp(u[, 1])), base_names = "s"), "s", function(draws) log(draws$values),
    score = function(u) -(u - log(100)) / 0.005^2, vectorised = TRUE
  )
  result <- stein_test(cbind(s = signif(stats::rlnorm(4000, log(100), 0.005), 3)), target)
  expect_false(result$verdict == "rejected")
})

test_that("JSON for CmdStan nests arrays with the last index innermost", {
  x <- rbind(1:8, 11:18) / 2
  colnames(x) <- c("s", "one[1]", make_element_names("a", 2:3))
  format_first_row <- function(names) format_stan_json(x, paste0(":", restore_dotted_names(names)))[1]
  expect_identical(format_first_row(colnames(x)), '{"s":0.5,"one":[1],"a":[[1.5,2.5,3.5],[2,3,4]]}')
  dotted <- c("z.1.real", "z.1.imag", "t.1:1", "t.1:2.1", "t.1:2.2", "t.2:1", "t.2:2.1", "t.2:2.2")
  expect_identical(convert_stan_names(dotted)[c(1, 3, 4)], c("z[1,real]", "t.1:1", "t.1:2[1]"))
  expect_identical(
    format_first_row(convert_stan_names(dotted)), '{"z":[[0.5,1]],"t":[{"1":1.5,"2":[2,2.5]},{"1":3,"2":[3.5,4]}]}'
  )
})

test_that("effect sizes refer to the reported variables", {
  set.seed(5)
  scored <- score_draws(cbind(a = stats::rnorm(2000, 0.3), b = stats::rnorm(2000)), target_normal())
  space <- set_reported_variables(
    replace(scored$space, "labels", list(c("a", "total"))), 2, 0, Inf, function(x) exp(rowSums(x))
  )
  reported <- new_scored(scored$position, scored$score, scored, space, target = scored$target)
  table <- summary(stein_test(reported))
  expect_identical(table$variable, c("a", "total"))
  expect_lt(max(abs(table$shift - 0.3 / sqrt(1:2))), 0.12)
  expect_equal(table$target_centre, c(0, 1), tolerance = 0.02)
  expect_equal(stein_estimate(reported)$mean[2], mean(exp(rowSums(scored$position))))
})

test_that("a witness can be computed for a reported variable", {
  set.seed(6)
  scored <- score_draws(cbind(a = stats::rnorm(1000), b = stats::rnorm(1000)), target_normal())
  space <- set_reported_variables(scored$space, 2, -Inf, Inf, function(x) x[, 2] + x[, 1]^2)
  witness <- stein_witness(new_scored(scored$position, scored$score, scored, space, target = scored$target))
  expect_setequal(witness$variable, c("a", "b"))
})

test_that("many reported variables get their derivatives from a few evaluations", {
  set.seed(7)
  scored <- score_draws(matrix(stats::rnorm(400 * 41), 400), target_normal())
  call_count <- 0
  space <- set_reported_variables(scored$space, 2:41, -Inf, Inf, function(x) {
    call_count <<- call_count + 1
    cbind(x[, 2:40] * exp(x[, 1] / 4), rowSums(x))
  })
  reported <- new_scored(scored$position, scored$score, scored, space, target = scored$target)
  points <- list(rows = 1:400, weight = rep(1, 400), block_lengths = rep(50L, 8))
  marginals <- new_marginal_transforms(reported, points$rows, points$weight)
  fields <- fit_stein_fields(
    reported, standardise_marginals(marginals, reported$position), marginals$coordinate,
    select_training_rows(points, 400), new_preconditioner(reported, "auto", 1L), 1L, field_error_tolerance
  )
  call_count <- 0
  actual <- evaluate_marginal_controls(reported, marginals, fields, 1:400, 1, 1L)
  expect_lt(call_count, 8)
  # By Stein's identity, the mean derivative along a field is minus the covariance with its control variate.
  expect_equal(colMeans(actual$derivative), -colMeans(actual$y * actual$h), tolerance = 0.2)
})

make_test_spaces <- function() {
  make_space <- function(variables, ...) target_density(variables = c("first", variables, "last"), ...)$space
  name_triangle <- function(base_name, select_triangle) make_element_names(base_name, c(4, 4))[select_triangle(diag(4))]
  list(
    make_space(make_element_names("w", c(2, 4)), support = c(w = "simplex"), lower = c(last = 0)),
    make_space(make_element_names("z", 4), support = c(z = "zero_sum")),
    make_space(make_element_names("k", 4), support = c(k = "ordered")),
    make_space(make_element_names("k", 4), support = c(k = "ordered"), lower = c(k = 1)),
    make_space(make_element_names("k", 4), support = c(k = "ordered"), upper = c(k = 1)),
    make_space(make_element_names("k", 4), support = c(k = "ordered"), lower = c(`k[1]` = -1), upper = c(k = 2)),
    make_space(make_element_names("S", c(4, 4)), support = c(S = "covariance")),
    make_space(name_triangle("S", function(x) upper.tri(x, TRUE)), support = c(S = "covariance")),
    make_space(make_element_names("R", c(4, 4)), support = c(R = "correlation")),
    make_space(name_triangle("R", lower.tri), support = c(R = "correlation")),
    make_space("a", support = c(a = "angle"))
  )
}

test_that("each support's transforms are inverses, and its Jacobian and score agree with numerical ones", {
  skip_on_cran()
  set.seed(1)
  for (space in make_test_spaces()) {
    u <- draw_normals(5, length(space$coordinate_columns)) / 2
    expect_equal(unconstrain_points(space, constrain_points(space, u)), u)
    frequencies <- stats::rnorm(space$dim)
    target <- set_target_dim(
      target_density(function(x) sum(sin(frequencies * x)), function(x) frequencies * cos(frequencies * x)), space$dim
    )
    target$space <- space
    add_jacobian <- function(u) {
      differentiate_column <- function(j) estimate_gradient(function(u) constrain_points(space, u)[j], u)
      jacobian <- vapply(space$coordinate_columns, differentiate_column, u)
      sum(sin(frequencies * constrain_points(space, u))) + log(abs(det(jacobian)))
    }
    actual <- lapply(1:5, function(i) evaluate_point(target, u[i, ]))
    expect_equal(diff(vapply(actual, `[[`, 0, "log_density")), diff(apply(u, 1, add_jacobian)), tolerance = 1e-7)
    expect_equal(actual[[1]]$score, estimate_gradient(function(u) evaluate_point(target, u)$log_density, u[1, ]),
                 tolerance = 1e-7)
  }
})

test_that("numerical scores never leave the support, and agree with exact ones", {
  skip_on_cran()
  set.seed(2)
  for (case in support_cases) {
    x <- case$draw(40)
    exact <- score_draws(x, new_support_target(case, case$score))$score
    expect_equal(score_draws(x, new_support_target(case))$score, exact, tolerance = 1e-5)
    expect_abort(score_draws(x, new_support_target(case, function(x) -case$score(x))), "disagrees")
    expect_true(check_target(new_support_target(case, case$score), x)$ok)
  }
  sparse <- draw_dirichlet(200, rep(0.1, 4))
  target <- target_density(function(x) -0.9 * sum(log(x)), support = c(w = "simplex"))
  expect_equal(score_draws(sparse, target)$score, score_draws(sparse, target, -0.9 / sparse)$score, tolerance = 1e-6)
})

test_that("correct draws pass on each support, and biased ones are rejected in the user's variables", {
  skip_on_cran()
  set.seed(3)
  for (case in support_cases) {
    target <- new_support_target(case, case$score)
    correct <- case$draw(600)
    biased <- case$draw(600, 1)
    expect_gt(stein_test(signif(correct, 5), target, replicates = 9999)$p.value, 1e-4)
    result <- stein_test(biased, target)
    expect_identical(result$verdict, "rejected")
    named <- unlist(strsplit(c(result$findings$variable, summary(result)$variable), ", "))
    expect_true(all(named %in% c(colnames(biased), all_variables_label)))
    expect_identical(stein_compare(list(biased = biased, correct = correct), target)$sample[1], "correct")
    expect_lt(stein_discrepancy(correct, target), stein_discrepancy(biased, target))
    expect_true(all(stein_witness(biased, target)$variable %in% colnames(biased)))
    expect_length(stein_thin(correct, 5, target), 5)
    expect_identical(stein_trace(correct, target)$n[50], 600L)
    linear <- stein_linear_test(correct, target)
    expect_identical(colnames(linear$locations), colnames(correct))
    expect_equal(stein_linear_test(correct, target, locations = linear$locations)$p.value, linear$p.value)
  }
})

test_that("every proposal recovers each support's exact moments", {
  skip_on_cran()
  set.seed(4)
  for (case in support_cases) {
    target <- new_support_target(case, case$score, variables = colnames(case$draw(2)))
    for (proposal in list_tuned_proposals()) {
      fit <- expect_silent(metropolis(target, 4000, proposal = proposal, chains = 2))
      expect_lt(compute_max_z(fit, case$exact, case$moments), 5.5)
    }
    expect_equal(coda::niter(extend_chains(fit, 5)), 4005)
  }
})

test_that("an angle is sampled across the ends of its range, and tested in any range", {
  set.seed(5)
  target <- target_density(function(x) 50 * cos(x - pi), support = c(a = "angle"))
  fit <- metropolis(target, 4000, init = c(a = 0), chains = 2)
  expect_lt(compute_max_z(fit, c(0, 0.5), function(x) cbind(sin(x), x > 0)), 5.5)
  x <- as.matrix(fit)[1:500, , drop = FALSE]
  expect_equal(
    stein_discrepancy(x + 2 * pi * sample(-3:3, 500, TRUE), target), stein_discrepancy(x, target), tolerance = 1e-6
  )
  positive <- target_density(function(x) cos(x), lower = 0, upper = 2 * pi, support = c(a = "angle"))
  expect_gt(min(as.matrix(metropolis(positive, 200, init = c(a = 1)))), 0)
})

test_that("a matrix may come as one triangle", {
  set.seed(6)
  x <- support_cases$covariance$draw(50)
  target <- target_density(
    function(p) support_cases$covariance$log_density(p$S), support = c(S = "covariance"), as_list = TRUE
  )
  for (select_triangle in list(lower.tri, upper.tri)) {
    expect_equal(stein_discrepancy(x[, select_triangle(diag(3), TRUE)], target), stein_discrepancy(x, target),
                 tolerance = 1e-6)
  }
})

test_that("values off their support are located", {
  skip_on_cran()
  set.seed(7)
  for (case in support_cases[1:5]) {
    x <- case$draw(10)
    x[7, 2] <- x[7, 2] + 50
    expect_abort(stein_discrepancy(x, new_support_target(case)), "of `x` must .* chain 1, row 7")
    expect_abort(metropolis(new_support_target(case), init = x[7, ]), "of `init` must")
  }
  counts <- target_density(sum, support = c(k = "integer"), lower = c(k = 0), upper = c(k = 2))
  for (k in c(0.5, 3)) expect_abort(stein_test(cbind(a = 0.1, k = c(0, 2, k)), counts), "row 3.*number from 0 to 2")
  expect_abort(metropolis(counts, init = c(a = 0, k = 0.5)), "of `init` is 0.5.*number from 0 to 2")
})

test_that("a JAGS fit with Dirichlet and Wishart nodes passes with only its supports declared", {
  skip_on_cran()
  skip_if_not_installed("rjags")
  set.seed(8)
  data <- list(counts = c(5, 12, 3), y = draw_normals(15, 2), identity = diag(2))
  code <- withr::local_connection(textConnection("model {
    w ~ ddirch(c(1, 1, 1))
    counts ~ dmulti(w, 20)
    P ~ dwish(identity, 4)
    for (i in 1:15) { y[i, ] ~ dmnorm(c(0, 0), P) }
    S <- inverse(P)
  }"))
  inits <- list(.RNG.name = "base::Mersenne-Twister", .RNG.seed = sample(1e6, 1))
  rjags::load.module("dic", quiet = TRUE)
  model <- rjags::jags.model(code, data, inits, quiet = TRUE)
  fit <- rjags::coda.samples(model, c("w", "P", "S"), 1500, progress.bar = "none")
  make_target <- function(df) {
    target_density(function(p) {
      sum(data$counts * log(p$w)) + (df + 12) / 2 * log(det(p$P)) - sum(p$P * (diag(2) + crossprod(data$y))) / 2
    }, support = c(w = "simplex", P = "covariance"), as_list = TRUE)
  }
  expect_identical(stein_test(fit, make_target(4), alpha = 1e-4, replicates = 9999)$verdict, "not rejected")
  expect_identical(stein_test(fit, make_target(6))$verdict, "rejected")
})

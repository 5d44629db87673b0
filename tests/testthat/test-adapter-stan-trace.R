# Stan itself is the reference in tools/fitted. Here it is plain R.

# brms's code for a horseshoe prior and two correlated effects of four groups, less the model block.
brms_code <- "
functions {
  /* a block comment { */
  matrix scale_r_cor(matrix z, vector SD, matrix L) {
    return transpose(diag_pre_multiply(SD, L) * z);
  }
}
parameters {
  vector[K] zb;  // a comment; with a semicolon
  real<lower=0> hs_global;
  vector<lower=0>[K] hs_local;
  vector<lower=0>[2] sd_1;
  matrix[2, N] z_1;
  cholesky_factor_corr[2] L_1;
}
transformed parameters {
  vector<lower=0>[K] sdb = hs_global * sqrt(4 * square(hs_local) ./ (4 + hs_global^2 * square(hs_local)));
  vector[K] b = zb .* sdb;
  matrix[N, 2] r_1 = scale_r_cor(z_1, sd_1, L_1);
  vector[N] r_1_1 = r_1[, 1];
  vector[N] r_1_2 = r_1[ : , 2];
}
generated quantities {
  real prior_b = normal_rng(0, 1);
  corr_matrix[2] Cor_1 = multiply_lower_tri_self_transpose(L_1);
  vector<lower=-1,upper=1>[1] cor_1;
  for (k in 1:2) for (j in 1:k - 1) cor_1[choose(k - 1, 2) + j] = Cor_1[j, k];
}"

constrain_brms_point <- function(u) {
  point <- list(zb = u[1:2], hs_global = exp(u[3]), hs_local = exp(u[4:5]), sd_1 = exp(u[6:7]))
  point$z_1 <- matrix(u[8:15], 2)
  cholesky <- rbind(1:0, c(tanh(u[16]), 1 / cosh(u[16])))
  scales <- 1 / sqrt(1 / (point$hs_global * point$hs_local)^2 + 1 / 4)
  effects <- diag(point$sd_1) %*% cholesky %*% point$z_1
  c(flatten_point(c(point, list(
    L_1 = cholesky, sdb = scales, b = u[1:2] * scales, r_1_1 = effects[1, ], r_1_2 = effects[2, ], prior_b = 1,
    Cor_1 = tcrossprod(cholesky)
  ))), `cor_1[1]` = tanh(u[16]))
}

new_mock_brms_source <- function() {
  u <- matrix(stats::rnorm(16 * 16), 16)
  base_names <- rep(c("zb", "hs_global", "hs_local", "sd_1", "z_1", "L_1"), c(2, 1, 2, 2, 8, 1))
  probe <- list(u = u, base_names = base_names, x = t(apply(u, 1, constrain_brms_point)))
  program <- translate_stan_program(brms_code, list(K = 2L, N = 4L), probe)
  target <- new_stan_target(
    probe, list_probe_parameters(probe), identity, score = function(u) -u, code = brms_code, program = program
  )
  target$declared$source
}

list_default_saved <- function(stan) grep("^(z|L|Cor|hs_local)", colnames(stan$probe$x), value = TRUE, invert = TRUE)

test_that("a translation gives Stan's outputs, also after it was saved, and NaN for a random one", {
  set.seed(1)
  stan <- new_mock_brms_source()
  u <- matrix(stats::rnorm(5 * 16, sd = 2), 5)
  expected <- t(apply(u, 1, constrain_brms_point))
  expected[, "prior_b"] <- NaN
  expect_equal(stan$constrain(u, colnames(expected)), expected)
  expect_equal(unserialize(serialize(stan$constrain, NULL))(u, colnames(expected)), expected)
  expect_null(translate_stan_program(sub("<lower=0> hs_g", " hs_g", brms_code), list(K = 2, N = 4), stan$probe))
})

test_that("unsaved parameters are solved for, and reported as the saved quantities", {
  skip_on_cran()
  set.seed(2)
  stan <- new_mock_brms_source()
  saved <- list_default_saved(stan)
  solution <- plan_brms_solution(stan, saved)
  u <- matrix(stats::rnorm(200 * 16), 200)
  x <- t(apply(u, 1, constrain_brms_point))
  expect_equal(rebuild_parameters(x[, saved], stan, solution), x[, stan$variables], tolerance = 1e-7)
  # Rounding puts this scale beyond the slab's 2.
  rebuilt <- rebuild_parameters(replace(x, cbind(1, match("sdb[1]", colnames(x))), 2.000001)[, saved], stan, solution)
  expect_equal(rebuilt[[1, "hs_local[1]"]] * x[[1, "hs_global"]], 2000, tolerance = 0.01)

  space <- build_brms_space(stan, solution, stats::setNames(toupper(saved), saved), brms_code)
  expect_setequal(space$labels, toupper(setdiff(saved, "prior_b")))
  expect_equal(compute_reported(space, u), unname(x[, match(space$labels, toupper(colnames(x)))]))
  columns <- match(c("B[1]", "SDB[1]", "COR_1[1]"), space$labels)
  expect_identical(get_reported_space(space)$lower[columns], c(-Inf, 0, -1))
})

test_that("parameters that the saved draws do not determine are unsolved, with advice for each kind", {
  set.seed(3)
  stan <- new_mock_brms_source()
  solved <- plan_brms_solution(stan, setdiff(list_default_saved(stan), "sdb[2]"))$unknown
  expect_identical(setdiff(c("zb[1]", "zb[2]", "hs_local[1]", "hs_local[2]"), solved), c("zb[2]", "hs_local[2]"))
  expect_error(abort_unsaved("udf_1[1]", NULL), "(all = TRUE)", fixed = TRUE, class = "steinmc_error_unsaved")
  expect_error(abort_unsaved("zme_1[1]", NULL), "(latent = TRUE)", fixed = TRUE)
  expect_error(abort_unsaved("Yl[1]", list(all = TRUE)), "(latent = TRUE, all = TRUE)", fixed = TRUE)
})

test_that("each transform has its log Jacobian, and its free elements are reported within their bounds", {
  set.seed(4)
  counts <- c(
    ordered = 4, positive_ordered = 4, sum_to_zero_vector = 3, simplex = 3, cholesky_factor_corr = 6, corr_matrix = 6,
    cholesky_factor_cov = 10, cov_matrix = 10
  )
  for (type in names(counts)) for (uses_stick_breaking in c(FALSE, if (type == "simplex") TRUE)) {
    code <- sprintf("parameters { %s[4] x; } model { }", type)
    elements <- make_element_names("x", if (counts[[type]] > 4) c(4, 4) else 4)
    probe <- list(base_names = rep("x", counts[[type]]), x = t(stats::setNames(nm = elements)))
    program <- list(blocks = parse_stan_program(code), data = list(), probe = probe,
                    uses_stick_breaking = uses_stick_breaking)
    source <- list(variables = elements, probe = probe, constrain = new_stan_evaluator(program, FALSE))
    space <- name_stan_elements(new_space(letters[seq_len(counts[[type]])]), TRUE, source, code)
    expect_length(intersect(space$labels, elements), max(4, counts[[type]]))
    u <- matrix(stats::rnorm(3 * counts[[type]]), 3)
    box <- new_box_space(get_reported_space(space))
    expect_true(all(is.finite(unconstrain_points(box, compute_reported(space, u)))))

    trace <- trace_stan_blocks(program, .Call(ffi_create_graph), "model", FALSE)
    log_jacobian <- evaluate_traced(trace, emit_sum(trace$graph, trace$terms), u)
    expected <- apply(u, 1, function(point) {
      evaluate_shifted <- function(step) compute_reported(space, t(point + diag(step, length(point))))
      determinant((evaluate_shifted(1e-5) - evaluate_shifted(-1e-5))[, space$coordinate_columns] / 2e-5)$modulus
    })
    expect_equal(diff(c(log_jacobian) - expected), c(0, 0), tolerance = 1e-5)
  }
})

test_that("valid draws of every type are unconstrained without Stan, and invalid ones are left to it", {
  set.seed(6)
  code <- "parameters { real m; real<upper=m> below; array[2, 3] vector<lower=below, upper=m>[2] a; simplex[1] one;
    matrix<offset=m, multiplier=3>[2, 2] b; array[2] simplex[3] w; ordered[3] o; positive_ordered[2] p;
    sum_to_zero_vector[3] z; array[2] cholesky_factor_corr[4] L; corr_matrix[4] R; cholesky_factor_cov[3] C;
    cov_matrix[3] S; }"
  counts <- c(m = 1, below = 1, a = 12, b = 4, w = 4, o = 3, p = 2, z = 2, L = 12, R = 6, C = 6, S = 6)
  sizes <- replace(counts, c("w", "z", "L", "R", "C", "S"), c(6, 3, 32, 16, 9, 9))
  elements <- unlist(Map(make_element_names, names(sizes), sizes), use.names = FALSE)
  probe <- list(base_names = rep(names(counts), counts), x = t(stats::setNames(nm = elements)))
  u <- matrix(stats::rnorm(5 * sum(counts)), 5)
  for (uses_stick_breaking in c(FALSE, TRUE)) {
    program <- list(blocks = parse_stan_program(code), data = list(), probe = probe,
                    uses_stick_breaking = uses_stick_breaking)
    program$constrain <- new_stan_evaluator(program, FALSE)
    x <- program$constrain(u, elements)
    expect_equal(unconstrain_stan_points(program, x), u)
  }
  expect_null(unconstrain_stan_points(program, replace(x, cbind(2, match("w[1]", elements)), 2)))
  expect_null(unconstrain_stan_points(program, replace(x, cbind(2, match("p[1]", elements)), -1)))
})

test_that("a program reaches none of R's functions", {
  path <- withr::local_tempfile()
  code <- sprintf("parameters { real x; } model { file.create('%1$s'); base::file.create('%1$s'); print(x); }", path)
  program <- list(blocks = parse_stan_program(code), data = list(), probe = list(base_names = "x"))
  trace <- expect_silent(trace_stan_blocks(program, .Call(ffi_create_graph), "model", FALSE))
  expect_false(trace$is_complete)
  expect_false(file.exists(path))
  expect_identical(parent.env(parent.env(trace$scope)), emptyenv())
})

test_that("brms's flat priors are listed by coefficient", {
  priors <- data.frame(
    prior = c("", "normal(0, 1)", "", "exponential(1)", "", ""), class = c("b", "b", "b", "sd", "sd", "cosy"),
    coef = c("", "x", "w", "", "Intercept", ""), dpar = "", nlpar = "", resp = "", lb = c(rep("", 5), "0"),
    ub = c(rep("", 5), "1")
  )
  expect_identical(list_flat_priors(priors), "b_w")
  expect_null(list_flat_priors(priors[-3, ]))
})

test_that("a simplex and an ordered vector are tested and reported in the user's names and scale", {
  set.seed(5)
  code <- "parameters { simplex[3] w; ordered[2] mu; } model { }"
  constrain <- function(u, names = c("w[1]", "w[2]", "w[3]", "mu[1]", "mu[2]")) {
    x <- cbind(proportions(exp(cbind(u[, 1:2, drop = FALSE], 0)), 1), u[, 3], u[, 3] + exp(u[, 4]))
    `colnames<-`(x, c("w[1]", "w[2]", "w[3]", "mu[1]", "mu[2]"))[, names, drop = FALSE]
  }
  u <- matrix(stats::rnorm(4 * 1000, 0.5), 1000)
  probe <- list(u = u[1:16, ], base_names = c("w", "w", "mu", "mu"), x = constrain(u[1:16, ]))
  target <- new_stan_target(
    probe, colnames(probe$x), identity, log_density = function(u) -rowSums(u^2) / 2, score = function(u) -u,
    vectorised = TRUE, code = code, constrain = constrain
  )
  result <- stein_test(u, target, effort = 0.2)
  expect_identical(result$verdict, "rejected")
  expect_identical(summary(result)$variable, colnames(probe$x))
  means <- subset(as.data.frame(check_accuracy(u, target, effort = 0.2)), statistic == "mean")
  expect_equal(means$value, unname(colMeans(constrain(u))))
  expect_equal(means$reference[4:5], c(0, exp(0.5)), tolerance = 0.15)
  expect_identical(unique(stein_witness(u, target)$variable), colnames(probe$x))
  expect_identical(nrow(stein_modes(u, target, effort = 0.2)), 1L)
})

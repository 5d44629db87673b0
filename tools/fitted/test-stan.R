local_edition(3)
schools <- load_stan_model("schools")
shapes <- load_stan_model("shapes")

sample_with_diagnostics <- function(model, data, ...) {
  base_name <- tempfile()
  fit <- run_stan(model, data, chains = 2, seed = 1, diagnostic_file = paste0(base_name, ".csv"), ...)
  list(fit = fit, files = paste0(base_name, "_", 1:2, ".csv"))
}

test_that("a fit and its diagnostic files give the same draws, scores and discrepancy", {
  runs <- list(
    sample_with_diagnostics(schools, schools_data),
    sample_with_diagnostics(schools, schools_data, save_warmup = FALSE),
    sample_with_diagnostics(schools, schools_data, thin = 7, warmup = 300, iter = 1001),
    sample_with_diagnostics(schools, schools_data, algorithm = "HMC", iter = 400),
    sample_with_diagnostics(schools, schools_data, control = list(adapt_engaged = FALSE, stepsize = 0.3), iter = 400),
    sample_with_diagnostics(shapes, list(K = 0)),
    sample_with_diagnostics(shapes, list(K = 2), iter = 400)
  )
  for (run in runs) {
    direct <- score_draws(run$fit)
    from_files <- read_stan_diagnostics(run$files)
    expect_identical(from_files$chain_lengths, direct$chain_lengths)
    expect_equal(unname(from_files$position), unname(direct$position), tolerance = 1e-5)
    expect_equal(unname(from_files$score), unname(direct$score), tolerance = 1e-5)
    expect_equal(stein_discrepancy(from_files), stein_discrepancy(run$fit), tolerance = 1e-4)
  }
})

test_that("the score is that of a reference implementation, with its Jacobian", {
  fit <- run_stan(schools, schools_data, chains = 2, iter = 400, seed = 2)
  reference <- target_density(function(p) {
    eta <- p[3:10]
    sum(dnorm(eta, log = TRUE), dnorm(schools_data$y, p["mu"] + p["tau"] * eta, schools_data$sigma, log = TRUE)) +
      dnorm(p["mu"], 0, 5, log = TRUE) + dcauchy(p["tau"], 0, 5, log = TRUE)
  }, lower = c(tau = 0))
  expect_equal(unname(score_draws(fit, reference)$score), unname(score_draws(fit)$score), tolerance = 1e-6)
  expect_identical(score_draws(fit)$excluded, c(sprintf("theta[%d]", 1:8), "y_new", "lp__"))
})

test_that("constrained parameters are tested, and each coordinate has its right name", {
  withr::local_seed(1)
  fit <- run_stan(shapes, list(K = 0), seed = 3)
  expect_gt(stein_test(fit)$p.value, 0.001)
  scored <- score_draws(fit)
  untransformed <- intersect(as_target(fit)$variables, names(fit))
  expect_length(untransformed, 14)
  expect_equal(
    scored$position[, match(untransformed, scored$labels)], as.matrix(fit)[, untransformed], ignore_attr = TRUE
  )
  estimates <- stein_estimate(fit)
  expect_true(all(c("w[3]", "g_a", "S[2,1]", "r[2,3]") %in% estimates$variable))
  expect_equal(estimates$mean, unname(colMeans(as.matrix(fit)[, estimates$variable])))
  expect_true("odds" %in% as.data.frame(check_accuracy(fit, effort = 0.1))$variable)
})

test_that("the target takes draws on either scale, and can be sampled", {
  withr::local_seed(1)
  fit <- run_stan(schools, schools_data, chains = 2, seed = 4)
  target <- as_target(run_stan(schools, schools_data, chains = 0)) |> suppressMessages()
  expect_identical(score_draws(as.array(fit), target)$score, score_draws(fit)$score)
  expect_identical(score_draws(rstan::As.mcmc.list(fit), target)$score, score_draws(fit)$score)
  expect_gt(stein_test(metropolis(target, n = 4000, proposal = proposal_mala()))$p.value, 0.001)

  saved <- unserialize(serialize(fit, NULL))
  expect_error(stein_test(saved), "chains = 0", class = "steinmc_error")
  expect_identical(score_draws(saved, target)$score, score_draws(fit)$score)
  expect_error(stein_test(fit, unserialize(serialize(target, NULL))), "chains = 0", class = "steinmc_error")

  other_data <- utils::modifyList(schools_data, list(y = schools_data$y + 10))
  expect_identical(stein_test(run_stan(schools, other_data, seed = 5), target)$verdict, "rejected")
})

test_that("fits and files that cannot be tested give the reason", {
  partial <- run_stan(schools, schools_data, chains = 1, iter = 200, pars = c("mu", "tau"))
  expect_error(stein_test(partial), "no column.*eta\\[1\\]", class = "steinmc_error")
  path <- tempfile(fileext = ".csv")
  fit <- run_stan(schools, schools_data, chains = 1, iter = 200, sample_file = path)
  expect_error(read_stan_diagnostics(path), "ordinary output", class = "steinmc_error")
  draws <- as.matrix(fit)
  draws[5, "tau"] <- -1
  expect_error(stein_test(draws, as_target(fit)), "chain 1, row 5", class = "steinmc_error")
})

test_that("rounded draws, from rstan::vb() or read_stan_csv(), are projected onto their constraints", {
  withr::local_seed(1)
  result <- stein_test(suppressWarnings(rstan::vb(shapes, list(K = 0), refresh = 0, seed = 1)), effort = 0.1)
  expect_identical(result$approximation, "ADVI")
  path <- tempfile(fileext = ".csv")
  fit <- run_stan(shapes, list(K = 0), chains = 1, iter = 400, sample_file = path)
  from_files <- score_draws(rstan::read_stan_csv(path), as_target(fit))
  expect_equal(from_files$position, score_draws(fit)$position, tolerance = 1e-4)
})

test_that("the log densities of NUTS and of ADVI, resampled or not, are compared with the target", {
  run_advi <- function(...) suppressWarnings(rstan::vb(shapes, list(K = 0), refresh = 0, seed = 1, ...))
  for (fit in list(run_stan(shapes, list(K = 0), chains = 1), run_advi(), run_advi(importance_resampling = TRUE))) {
    expect_s3_class(as_target(fit), "steinmc_target")
    fit@sim$samples[[1]]$a <- fit@sim$samples[[1]]$a + 1
    expect_error(stein_test(fit), "lp__", class = "steinmc_error_record")
  }
})

test_that("a Stan target gives the same draws under a plan", {
  target <- as_target(run_stan(schools, schools_data, chains = 0)) |> suppressMessages()
  draw_samples <- function() withr::with_seed(1, as.matrix(suppressWarnings(metropolis(target, n = 200, chains = 2))))
  sequential <- draw_samples()
  future::plan(future::multisession, workers = 2)
  on.exit(future::plan(future::sequential))
  expect_identical(draw_samples(), sequential)
})

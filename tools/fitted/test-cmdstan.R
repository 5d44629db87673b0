local_edition(3)
skip_if_not_installed("cmdstanr")

model <- cmdstanr::cmdstan_model(file.path(model_sources, "constrained.stan"), dir = model_cache, quiet = TRUE)
suppress_output <- function(code) {
  utils::capture.output(value <- suppressMessages(code))
  value
}

test_that("a fit at default precision passes in one call, and agrees with its diagnostic files", {
  withr::local_seed(1)
  fit <- suppress_output(model$sample(seed = 1, chains = 2, save_latent_dynamics = TRUE))
  result <- stein_test(fit, alpha = 0.002)
  expect_identical(result$verdict, "not rejected")
  table <- summary(result)
  variables <- c("a[1,2]", "a[2,1]", "sigma", "between")
  expect_equal(table$centre[match(variables, table$variable)], c(12, 21, exp(3), 1), tolerance = 0.02)
  direct <- score_draws(fit)
  from_files <- read_stan_diagnostics(fit$latent_dynamics_files())
  expect_equal(unname(direct$position), unname(from_files$position), tolerance = 1e-5)
  expect_equal(unname(direct$score), unname(from_files$score), tolerance = 1e-4)
  expect_identical(from_files$labels[6:7], c("a[#1]", "a[#2]"))
  expect_identical(direct$divergent, from_files$divergent)
  coarse <- suppress_output(model$sample(seed = 2, chains = 1, sig_figs = 4))
  expect_identical(stein_test(coarse, alpha = 0.002)$verdict, "not rejected")
})

test_that("each approximation is tested, and its file is distinguished from a diagnostic one", {
  withr::local_seed(2)
  fits <- suppress_output(list(
    ADVI = model$variational(seed = 1), Pathfinder = model$pathfinder(seed = 1), Laplace = model$laplace(seed = 1)
  ))
  for (name in names(fits)) {
    result <- stein_test(fits[[name]])
    expect_identical(result$approximation, name)
    if (result$verdict == "rejected") expect_output(print(result), paste("How far off this", name))
    expect_error(read_stan_diagnostics(fits[[name]]$output_files()), name, class = "steinmc_error")
  }
  expect_identical(nrow(stein_compare(fits)), 3L)
  expect_error(stein_test(suppress_output(model$optimize(seed = 1))), "optimize", class = "steinmc_error")
})

test_that("a saved fit works while its executable exists, and then asks for a target", {
  copy <- withr::local_tempfile()
  file.copy(model$exe_file(), copy)
  path <- withr::local_tempfile()
  fit <- suppress_output(cmdstanr::cmdstan_model(exe_file = copy)$sample(seed = 1, chains = 1, iter_sampling = 101))
  fit$save_object(path)
  scores <- score_draws(readRDS(path))$score
  unlink(copy)
  expect_error(stein_test(readRDS(path)), "target = as_target", class = "steinmc_error")
  expect_equal(score_draws(readRDS(path), as_target(model))$score, scores)
})

test_that("every translated constraint and distribution agrees with CmdStan, and is reported by its own name", {
  withr::local_seed(4)
  translated <- cmdstanr::cmdstan_model(file.path(model_sources, "translated.stan"), dir = model_cache, quiet = TRUE)
  fit <- suppress_output(translated$sample(seed = 1, chains = 1, adapt_delta = 0.9, save_latent_dynamics = TRUE))
  target <- expect_silent(as_target(fit))
  from_files <- read_stan_diagnostics(fit$latent_dynamics_files())
  expect_equal(unname(score_draws(fit, target)$score), unname(from_files$score), tolerance = 1e-4)
  means <- subset(as.data.frame(check_accuracy(fit, target, effort = 0.2)), statistic == "mean")
  expect_in(c("theta[2]", "between", "w[2,3]", "cuts[2]", "L[3,2]", "R[1,3]", "S[2,2]", "total"), means$variable)
  expect_equal(means$value, unname(colMeans(fit$draws(means$variable, format = "matrix"))), tolerance = 1e-5)
  read_back <- suppress_output(cmdstanr::as_cmdstan_fit(fit$output_files()))
  expect_error(stein_test(read_back), "as_cmdstan_fit", class = "steinmc_error")
  expect_identical(score_draws(read_back, translated)$score, score_draws(fit, target)$score)
})

features <- cmdstanr::cmdstan_model(file.path(model_sources, "features.stan"), dir = model_cache, quiet = TRUE)

test_that("random transformed data, tuples and complex numbers are tested, and no profile is overwritten", {
  withr::local_seed(3)
  withr::local_dir(withr::local_tempdir())
  fit <- suppress_output(features$sample(list(centre = 1), seed = 2e9, chains = 2, save_latent_dynamics = TRUE))
  writeLines("the user's own", "profile.csv")
  result <- stein_test(fit, alpha = 0.002)
  expect_identical(result$verdict, "not rejected")
  expect_identical(readLines("profile.csv"), "the user's own")
  direct <- score_draws(fit)
  means <- c(`z[imag]` = 2, `v[2,real]` = 4, `pair:1` = 2, `pair:2[2]` = 9, `parts.2:1` = 20)
  expect_equal(colMeans(direct$position)[match(names(means), direct$labels)], unname(means), tolerance = 0.02)
  from_files <- read_stan_diagnostics(fit$latent_dynamics_files())
  expect_equal(unname(direct$score), unname(from_files$score), tolerance = 1e-4)

  expect_error(as_target(features, data = list(centre = 1)), "seed = ", class = "steinmc_error")
  expect_identical(score_draws(fit, as_target(features, data = list(centre = 1), seed = 2e9))$score, direct$score)
  expect_identical(stein_test(fit, as_target(features, data = list(centre = 2), seed = 2e9))$verdict, "rejected")
  target <- as_target(fit)
  u <- direct$position[1:5, ]
  expected <- evaluate_target(target, u)$log_density
  u[c(1, 3), 1] <- 100
  expect_equal(evaluate_target(target, u)$log_density, replace(expected, c(1, 3), -Inf))
})

test_that("a fit of any method is an error once its data file has changed", {
  path <- withr::local_tempfile(fileext = ".json")
  cmdstanr::write_stan_json(list(centre = 1), path)
  fits <- suppress_output(list(
    features$sample(path, seed = 1, chains = 1, sig_figs = 4), features$variational(path, seed = 1),
    features$pathfinder(path, seed = 1), features$laplace(path, seed = 1)
  ))
  for (fit in fits) expect_s3_class(as_target(fit), "steinmc_target")
  expect_s3_class(as_target(suppress_output(features$laplace(path, seed = 1, jacobian = FALSE))), "steinmc_target")
  cmdstanr::write_stan_json(list(centre = 1.5), path)
  for (fit in fits) expect_error(stein_test(fit), "lp__", class = "steinmc_error_record")
})

test_that("a fit is an error once its executable was rebuilt from an edited program", {
  path <- file.path(withr::local_tempdir(), "edited")
  file.copy(model$exe_file(), path)
  fit <- suppress_output(cmdstanr::cmdstan_model(exe_file = path)$sample(seed = 1, chains = 1))
  code <- sub("normal(1, 0.7)", "normal(1.2, 0.7)", model$code(), fixed = TRUE)
  edited <- cmdstanr::cmdstan_model(cmdstanr::write_stan_file(code, model_cache), quiet = TRUE)
  file.copy(edited$exe_file(), path, overwrite = TRUE)
  expect_error(stein_test(fit), "executable", class = "steinmc_error_record")
})

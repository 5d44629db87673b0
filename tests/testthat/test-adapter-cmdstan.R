# Real programs are tested in tools/fitted. The executable here is mock-cmdstan.sh.
skip_on_os("windows")
skip_if(!nzchar(Sys.which("awk")))

write_mock_executable <- function(path, centre = 0, seed_factor = 0) {
  code <- readLines(test_path("mock-cmdstan.sh"))
  writeLines(gsub("SEED_FACTOR", seed_factor, gsub("CENTRE", centre, code)), path)
  Sys.chmod(path)
  path
}

# Exact draws, rounded as in CmdStan's files.
new_mock_cmdstan_fit <- function(executable, mean = 0, seed = 1, digits = 6, tbb_dir = NULL, code = NULL) {
  u <- matrix(stats::rnorm(600), 300)
  draws <- signif(cbind(-rowSums(u^2) / 2 + 70, mean + u[, 1], exp(u[, 2])), digits)
  fields <- list(
    metadata = function() list(method = "sample", seed = seed), data_file = function() NULL, code = function() code,
    draws = function(format) array(draws, c(150, 2, 3), list(NULL, NULL, c("lp__", "mu", "sigma"))),
    runset = list(exe_file = function() executable, args = list(tbb_dir = tbb_dir))
  )
  structure(list2env(fields), class = "CmdStanFit")
}

new_mock_cmdstan_model <- function(executable) {
  structure(list2env(list(exe_file = function() executable)), class = "CmdStanModel")
}

test_that("the executable gets the fit's seed, and a model that needs one asks for it", {
  skip_on_cran()
  set.seed(1)
  executable <- write_mock_executable(withr::local_tempfile(), seed_factor = 1)
  fit <- new_mock_cmdstan_fit(executable, mean = 7, seed = 7)
  scored <- score_draws(fit)
  expect_equal(scored$score[, 1], 7 - scored$position[, 1])
  model <- new_mock_cmdstan_model(executable)
  expect_identical(score_draws(fit, as_target(model, seed = 7))$score, scored$score)
  expect_abort(stein_test(fit, model), "seed = ")
})

test_that("a rebuilt executable is an error, unless it is passed as the target", {
  skip_on_cran()
  set.seed(2)
  executable <- write_mock_executable(withr::local_tempfile())
  fit <- new_mock_cmdstan_fit(executable)
  expect_s3_class(as_target(fit), "steinmc_target")
  write_mock_executable(executable, centre = 40)
  expect_s3_class(as_target(new_mock_cmdstan_fit(executable, mean = 40, digits = 3)), "steinmc_target")
  write_mock_executable(executable, centre = 1)
  expect_error(stein_test(fit), "lp__", class = "steinmc_error_record")
  expect_error(stein_test(fit$draws(), fit), class = "steinmc_error_record")
  expect_identical(stein_test(fit, new_mock_cmdstan_model(executable))$verdict, "rejected")
})

test_that("the executable runs in a temporary directory with TBB on its path, and the session's are restored", {
  set.seed(3)
  directory <- withr::local_tempdir(pattern = "with space")
  write_mock_executable(file.path(directory, "model"))
  withr::local_dir(directory)
  writeLines("the user's own", "profile.csv")
  before <- c(getwd(), Sys.getenv("PATH"))
  score_draws(new_mock_cmdstan_fit("model", tbb_dir = "/tbb"))
  expect_identical(readLines("profile.csv"), "the user's own")
  expect_match(readLines("model.path"), "^/tbb:")
  expect_identical(c(getwd(), Sys.getenv("PATH")), before)
})

test_that("an exception gives zero density at its point alone, and at a draw it is located", {
  set.seed(4)
  executable <- write_mock_executable(withr::local_tempfile())
  target <- as_target(new_mock_cmdstan_model(executable))
  u <- matrix(stats::rnorm(600), 300)
  failing <- c(1, 2, 140, 300)
  u[failing, 1] <- 60
  values <- evaluate_target(target, u)
  expect_equal(values$log_density, replace(-rowSums(u^2) / 2, failing, -Inf))
  expect_equal(unname(values$score[-failing, ]), -u[-failing, ])
  draws <- cbind(mu = u[3:200, 1], sigma = 1)
  expect_abort(stein_test(draws, target), "row 138")
  draws[100, "sigma"] <- -1
  expect_error(stein_test(draws, target), "row 138: Exception: mu is too large", class = "steinmc_error_cmdstan")
})

test_that("an executable that cannot start is an error with its own output", {
  executable <- withr::local_tempfile()
  writeLines(c("#!/bin/sh", "echo 'no variable {N}'", "exit 1"), executable)
  Sys.chmod(executable)
  expect_error(as_target(new_mock_cmdstan_model(executable)), "no variable \\{N\\}", class = "steinmc_error_cmdstan")
  expect_error(evaluate_cmdstan_points(list(program = executable), diag(2)), class = "steinmc_error_cmdstan")
})

mock_code <- c(
  "parameters { real mu; real<lower=0> sigma; }", "transformed parameters { real<upper=50> same = mu; }",
  "model { mu ~ normal(0, 1); target += lognormal_lpdf(sigma | 0, 1); }"
)

test_that("a program is translated only if it agrees with its executable, and the alternative is announced", {
  set.seed(5)
  executable <- write_mock_executable(withr::local_tempfile())
  target <- expect_silent(as_target(new_mock_cmdstan_fit(executable, code = mock_code)))
  edited <- sub("normal(0, 1)", "normal(0, 1.001)", mock_code, fixed = TRUE)
  expect_message(subprocess <- as_target(new_mock_cmdstan_fit(executable, code = edited)), "executable")
  u <- cbind(c(stats::rnorm(5), 60), stats::rnorm(6))
  expected <- evaluate_target(subprocess, u)
  unlink(executable)
  actual <- evaluate_target(unserialize(serialize(target, NULL)), u)
  expect_equal(actual$log_density, expected$log_density)
  expect_equal(actual$score[1:5, ], expected$score[1:5, ])
})

test_that("a subprocess gets a search for modes and transitions, in few calls", {
  set.seed(6)
  call_count <- 0
  mixture <- target_mixture(list(target_normal(c(0, 0)), target_normal(c(15, -15))))
  target <- target_density(function(x) {
    call_count <<- call_count + 1
    evaluate_target(mixture, unname(x))$log_density
  }, function(x) evaluate_target(mixture, unname(x))$score, vectorised = TRUE)
  target <- add_checksum(replace(target, "is_subprocess", TRUE))
  result <- stein_test(matrix(stats::rnorm(2000), 1000), target, effort = 0.2)
  expect_identical(result$verdict, "rejected")
  expect_identical(result$findings$kind[1], "mode")
  expect_lt(call_count, 300)
})

test_that("fits with no one program give the reason", {
  set.seed(7)
  from_files <- new_mock_cmdstan_fit("absent")
  from_files$runset <- NULL
  expect_abort(stein_test(from_files), "as_cmdstan_fit.*as_target\\(model")
  model <- new_mock_cmdstan_model(write_mock_executable(withr::local_tempfile()))
  expect_s3_class(suppressMessages(score_draws(from_files, model)), "steinmc_scored")
  expect_abort(as_target(new_mock_cmdstan_model("absent")), "cmdstan_model")
})

test_that("metropolis() on a fit returns the user's variables, which can be tested and extended", {
  set.seed(8)
  stan_fit <- new_mock_cmdstan_fit(write_mock_executable(withr::local_tempfile()), code = mock_code)
  run_chains <- function(n) withr::with_seed(1, suppressWarnings(metropolis(stan_fit, n, warmup = 200, threads = 1)))
  fit <- run_chains(500)
  expect_identical(coda::varnames(fit), c("mu", "sigma"))
  expect_equal(stats::sd(log(as.matrix(fit)[, "sigma"])), 1, tolerance = 0.2)
  expect_equal(score_draws(fit)$position[, 2], log(as.matrix(fit)[, "sigma"]))
  expect_output(print(fit), "sigma")
  expect_identical(as.matrix(extend_chains(run_chains(200), 300)), as.matrix(fit))
  expect_identical(unique(as.data.frame(check_accuracy(fit, effort = 0.1))$variable), c("mu", "sigma"))
})

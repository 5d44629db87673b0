sample_small_fit <- function(n = 400, thin = 2) {
  set.seed(1)
  metropolis(target_normal(c(a = 0, b = 5), sd = c(1, 1e-8)), n, warmup = 1000, thin = thin, chains = 3)
}

test_that("coda and posterior work on a fit", {
  fit <- metropolis(target_normal(c(a = 0, b = 5)), 2000)
  expect_true(coda::is.mcmc.list(fit))
  expect_equal(summary(fit)$statistics[, "Mean"], colMeans(as.matrix(fit)))
  expect_lt(coda::gelman.diag(fit)$mpsrf, 1.1)
  expect_equal(summarise_variables(fit)$ess, unname(coda::effectiveSize(fit)), tolerance = 0.4)
  expect_length(coda::geweke.diag(fit), 4)
  expect_equal(dim(coda::HPDinterval(fit)[[1]]), c(2, 2))
  expect_plot(plot(fit))
  skip_if_not_installed("posterior")
  expect_equal(dim(posterior::as_draws_array(posterior::as_draws(fit))), c(2000, 4, 2))
  expect_equal(posterior::nvariables(posterior::as_draws(metropolis(target_normal(), 50, 0))), 1)
})

test_that("windows, chains and rows keep the target", {
  fit <- sample_small_fit(1000)
  parts <- list(
    window(fit, start = 1501), fit[2:3], fit[[1]], window(fit[[1]], thin = 4), fit[201:1000, ], fit[-1, ],
    fit[, ]
  )
  for (part in parts) expect_identical(stein_discrepancy(part), stein_discrepancy(part, attr(fit, "target")))
  expect_s3_class(stein_test(window(fit, start = 1501)), "htest")
  expect_equal(coda::mcpar(fit[seq(10, 100, 10), ][[1]]), c(1020, 1200, 20))
  expect_equal(coda::mcpar(fit[c(1, 2, 9), ][[1]]), c(1, 3, 1))
  expect_identical(as.matrix(fit[3:4, ][[2]]), as.matrix(fit[[2]])[3:4, ])
  expect_abort(fit[4], "has 3 chains")
  expect_abort(fit[2000, ], "has 1,000 rows")
})

test_that("a choice of variables loses the target", {
  fit <- metropolis(target_normal(), 100, c(0, 0, 0))
  for (part in list(fit[, 1:2], fit[, 1], fit[1:50, 3:1], fit[[1]][, 1:2])) {
    expect_abort(stein_test(part), "`target` is missing")
    expect_abort(extend_chains(part, 10), "with all its variables")
  }
})

test_that("a fit that keeps its end is extended exactly, and others are refused", {
  fit <- sample_small_fit()
  long <- sample_small_fit(500)
  expect_identical(extend_chains(fit, 100), long)
  expect_identical(extend_chains(window(fit, start = 1500), 100), window(long, start = 1500))
  expect_identical(extend_chains(window(fit, 1010, thin = 10), 20), window(long, 1010, thin = 10))
  expect_identical(extend_chains(fit[[2]], 100), long[2])
  expect_abort(extend_chains(window(fit, end = 1500), 10), "no longer ends")
  expect_abort(extend_chains(fit[c(1, 2, 400), ], 10), "no longer ends")
  expect_abort(extend_chains(fit), "`n` is missing")
  fit[[2]][400, 2] <- 0
  expect_abort(extend_chains(fit, 10), "Chain 2 of `fit` was changed")
})

test_that("the acceptance rate is the fraction of iterations that moved", {
  fit <- metropolis(target_normal(), 1000, 0, proposal = proposal_rw(2), warmup = 0)
  expect_equal(acceptance_rate(fit), vapply(fit, function(chain) mean(diff(c(0, chain)) != 0), 0))
})

test_that("a fit prints a summary, not its draws", {
  withr::local_options(width = 100)
  lines <- capture.output(print(sample_small_fit()))
  expect_lt(length(lines), 12)
  expect_match(lines[1], "3 chains of 400 draws (iterations 1,002 to 1,800, thinned by 2", fixed = TRUE)
  expect_match(lines, "random walk, with tuned scale", all = FALSE)
  expect_match(lines, "^b +[45]\\.[09]{8}", all = FALSE)
  expect_output(print(sample_small_fit()[[1]]), "1 chain of")
  expect_output(print(diff(sample_small_fit(3)[[1]])), "[2,]", fixed = TRUE)
  expect_output(print(metropolis(target_normal(1:30), 100)), "20 more.*not mixed")
  expect_output(print(metropolis(target_normal(), 15, proposal = proposal_nuts(), chains = 2)), "mixed|is small")
  expect_output(print(metropolis(target_normal(1:2), proposal = proposal_mala(1, diag(2), FALSE))), "given.*biased")
  expect_output(print(metropolis(target_normal(1:2), 11, proposal = proposal_independence(), chains = 1)), "fitted")
})

test_that("a few draws, or edited chains, print as they are", {
  fit <- sample_small_fit()
  expect_output(print(head(fit[[1]], 2)), sprintf("%.2f", trunc(100 * abs(fit[[1]][2, "a"])) / 100), fixed = TRUE)
  expect_output(print(fit[1:3, ]), "[[3]]", fixed = TRUE)
  fit[[1]][1, 1] <- NA
  expect_output(print(fit), "NA")
  fit[[1]] <- coda::mcmc(matrix(0, 400, 2))
  expect_output(print(fit), "[400,]", fixed = TRUE)
  expect_equal(summarise_variables(metropolis(target_normal(sd = 1e-200)))$sd * 1e200, 1, tolerance = 0.2)
})

test_that("a window or variable that the fit does not have is explained", {
  fit <- sample_small_fit()
  expect_abort(window(fit, end = 100), "iterations 1,002 to 1,800, counted from the start of warm-up")
  expect_warning(window(fit[1], start = 100), "1,002 to 1,800", class = "steinmc_warning_window")
  expect_abort(fit[, "c"], "has 2 variables")
  expect_abort(fit[, 3], "has 2 variables")
  expect_identical(coda::varnames(fit[, -1, drop = FALSE]), "b")
  expect_abort(acceptance_rate(), "`fit` is missing")
})

test_that("an extension keeps names given later, and refuses chains of different targets", {
  fit <- sample_small_fit()
  coda::varnames(fit) <- c("u", "v")
  expect_identical(coda::varnames(extend_chains(fit, 5)), c("u", "v"))
  run_sampler <- function(log_density) metropolis(target_density(log_density), 20, 0, chains = 1, warmup = 100)[[1]]
  first <- run_sampler(compute_log_kernel)
  expect_abort(extend_chains(coda::mcmc.list(first, run_sampler(function(x) -abs(x))), 5), "another target")
  saved <- unserialize(serialize(run_sampler(compute_log_kernel), NULL))
  expect_equal(coda::niter(extend_chains(coda::mcmc.list(first, saved), 5)), 25)
})

test_that("fits made in a loop over a global variable are neither tested nor extended with other data", {
  skip_on_cran()
  set.seed(1)
  withr::defer(rm("steinmc_y", envir = globalenv()))
  densities <- list(
    continuous = function(x) sum(stats::dnorm(steinmc_y, x[1], x[2], log = TRUE)) - x[2],
    mixed = function(x) sum(stats::dnorm(steinmc_y, x[1] + x[3], x[2], log = TRUE)) - x[2] - x[3]^2
  )
  for (name in names(densities)) {
    is_kept <- c(TRUE, TRUE, name == "mixed")
    target <- target_density(
      `environment<-`(densities[[name]], globalenv()), variables = c("mu", "sigma", "k")[is_kept],
      lower = c(sigma = 0), support = c(sigma = "real", k = "integer")[is_kept[-1]]
    )
    fits <- lapply(0:1, function(shift) {
      assign("steinmc_y", 1:10 / 3 + shift, globalenv())
      suppressWarnings(metropolis(target, 200, chains = 2, warmup = 300))
    })
    stale <- fits[[1]]
    combined <- coda::mcmc.list(fits[[2]][[1]], stale[[2]])
    for (x in list(stale, unserialize(serialize(stale, NULL)), stale[[2]], combined)) {
      expect_error(stein_test(x), class = "steinmc_error_record")
      expect_error(extend_chains(x, 10), class = "steinmc_error_record")
    }
    expect_error(stein_test(stale[seq(1, 150, 2), ]), class = "steinmc_error_record")
    expect_s3_class(stein_test(stale, target, effort = 0), "steinmc_test")
    expect_identical(score_draws(fits[[2]][seq(1, 150, 2), ], discrete = "all")$chain_lengths, c(75L, 75L))
    expect_equal(coda::niter(suppressWarnings(extend_chains(fits[[2]], 10))), 210)
  }
  assign("steinmc_y", "missing", globalenv())
  expect_error(extend_chains(stale, 10), "now fails", class = "steinmc_error_record")
})

test_that("a random estimate of the density does not count as changed data", {
  set.seed(2)
  noises <- list(function() stats::rnorm(1, -2, 2), function() log(stats::rbinom(1, 1, 0.1)))
  for (noise in noises) {
    target <- target_density(function(x) -x^2 / 2 + if (x == 0) 0 else noise())
    fit <- suppressWarnings(metropolis(target, 500, c(a = 0), proposal = proposal_rw(2), warmup = 0))
    expect_equal(coda::niter(suppressWarnings(extend_chains(fit, 10))), 510)
  }
})

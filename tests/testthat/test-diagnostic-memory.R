get_verdict <- function(x) stein_test(x, score = -x, replicates = 199)$verdict

test_that("wavelet variances agree with plain R, and grow as those of fractional noise do", {
  skip_on_cran()
  withr::local_seed(1)
  x <- stats::rt(256, 2)
  z <- (x - sort(x)[128]) / stats::mad(x, sort(x)[128], constant = 1, low = TRUE)
  bounded <- z / (3 + abs(z))
  expected <- vapply(1:7, function(level) {
    mean(colSums(matrix(bounded, 2^level) * rep(c(1, -1), each = 2^(level - 1)))^2) / 2^level / stats::var(bounded)
  }, 0)
  spectrum <- compute_wavelet_spectrum(matrix(x), 2L)
  expect_equal(exp(spectrum$log_variance[, 1] + digamma(spectrum$count / 2)) / (spectrum$count / 2), expected)
  for (hurst in c(0.5, 0.7)) {
    growth <- fit_variance_growth(compute_wavelet_spectrum(replicate(100, simulate_fractional_noise(4096, hurst)), 2L))
    exponent <- growth$exponent[c(TRUE, FALSE)]
    expect_lt(abs(mean(exponent) - (2 * hurst - 1)), 0.05)
    expect_equal(stats::sd(exponent) / mean(growth$se), 1, tolerance = 0.3)
  }
})

test_that("a Gibbs sampler with latent variables, which has several time scales, seldom shows long memory", {
  withr::local_seed(3)
  simulate_autoregression <- function(rho) sqrt(1 - rho^2) * c(stats::filter(rnorm(8000), rho, "recursive"))
  passed <- replicate(20, {
    x <- 0.7 * simulate_autoregression(0.92) + 0.3 * simulate_autoregression(0.67) +
      matrix(rnorm(16000, sd = 0.65), 8000)
    all(diagnose_long_memory(list(position = x, labels = 1:2), list(blocks = list(lengths = 1:80)), 1L)$passed)
  })
  expect_gte(sum(passed), 18)
})

test_that("correct chains with long memory, or sticky tails, are seldom rejected", {
  skip_on_cran()
  withr::local_seed(2)
  expect_lte(sum(replicate(30, get_verdict(replicate(3, simulate_fractional_noise(4000, 0.8)))) == "rejected"), 10)
  expect_lte(sum(replicate(30, get_verdict(simulate_independence_chain(3000, 2, 0.6))) == "rejected"), 3)
})

test_that("neither diagnostic masks a large error, or one in a chain that mixes", {
  skip_on_cran()
  withr::local_seed(3)
  expect_identical(get_verdict(simulate_fractional_noise(4000, 0.7) + 3), "rejected")
  expect_identical(get_verdict(simulate_independence_chain(8000, 2, 0.8) + 2), "rejected")
  expect_gte(sum(replicate(5, get_verdict(simulate_independence_chain(3000, 2, 1.5) + 0.2)) == "rejected"), 4)
})

test_that("a slow component shorter than the run is told from long memory", {
  skip_on_cran()
  withr::local_seed(4)
  expect_gte(sum(replicate(10, get_verdict(simulate_two_timescales(4000, 10) + 0.4)) == "rejected"), 8)
  compute_preference <- function(x) {
    mean(compare_memory_models(compute_wavelet_spectrum(x, 1L), 2 * seq_len(ncol(x)) - 1) > min_memory_deviance)
  }
  expect_lt(compute_preference(simulate_two_timescales(4000, 100)), 0.25)
  expect_gt(compute_preference(replicate(100, simulate_fractional_noise(4000, 0.9))), 0.6)
})

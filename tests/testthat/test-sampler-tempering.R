mixture_target <- target_density(function(x) log(0.7 * prod(dnorm(x)) + 0.3 * prod(dnorm(x, 7, 0.5))))

summarise_fit_ladders <- function(fit) summarise_ladders(lapply(fit, get_chain_state))

test_that("tempering recovers a mixture from one mode, with equal swap rates", {
  set.seed(1)
  for (proposal in list(NULL, proposal_rw())) {
    fit <- metropolis(mixture_target, 4000, c(0, 0), proposal = proposal, chains = 2, temperatures = 6)
    x <- as.matrix(fit)[, 1]
    expect_lt(abs(mean(x > 4) - 0.3), 0.1)
    expect_equal(c(stats::sd(x[x < 4]), stats::sd(x[x > 4])), c(1, 0.5), tolerance = 0.1)
    ladders <- summarise_fit_ladders(fit)
    expect_lt(diff(range(ladders$rejections)), 0.2)
    # Exact local exploration would give this rate (Syed et al. 2022, corollary 1).
    rate <- 1 / (2 + 2 * sum(ladders$rejections / (1 - ladders$rejections)))
    expect_gt(ladders$round_trips, 0.3 * 8000 * rate)
    expect_lt(ladders$round_trips, 1.2 * 8000 * rate)
  }
  expect_output(print(fit), "round trips")
})

test_that("tempering moves discrete variables between their modes", {
  set.seed(2)
  compute_log_density <- function(total) 0.5 * (total - 5)^2 + 0.1 * total
  target <- target_density(function(x) compute_log_density(sum(x)), support = "integer", lower = 0, upper = 1)
  totals <- rowSums(as.matrix(metropolis(target, 2000, numeric(10), chains = 2, warmup = 400, temperatures = 5)))
  masses <- proportions(choose(10, 0:10) * exp(compute_log_density(0:10)))
  expect_lt(abs(mean(totals > 5) - sum(masses[7:11])), 0.1)
})

test_that("a tempered fit extends exactly, and does not depend on the threads", {
  skip_on_cran()
  model <- target_bugs("model { m ~ dnorm(0, 0.1); k ~ dpois(3); y ~ dnorm(abs(m) + k, 1) }", list(y = 6))
  in_r <- target_density(function(x) stats::runif(1, 0, 0.1) - sum(x^2) / 2, compile = FALSE)
  for (case in list(list(mixture_target, c(0, 0)), list(model, NULL), list(in_r, c(0, 0)))) {
    run_chains <- function(n, threads) {
      set.seed(3)
      suppressWarnings(metropolis(
        case[[1]], n, case[[2]], chains = 2, warmup = 101, thin = 3, temperatures = 4, reduce = FALSE, threads = threads
      ))
    }
    long <- run_chains(20, 2)
    extended <- suppressWarnings(extend_chains(unserialize(serialize(run_chains(7, 1), NULL)), 13))
    expect_identical(as.matrix(extended), as.matrix(long))
    expect_equal(summarise_fit_ladders(extended), summarise_fit_ladders(long))
    expect_equal(stats::start(long), 104)
  }
})

test_that("few round trips give a warning, and bad settings an error", {
  set.seed(4)
  target <- target_normal(numeric(20))
  expect_warning(metropolis(target, 50, chains = 1, temperatures = 2), class = "steinmc_warning_round_trips")
  expect_warning(metropolis(target, 5, chains = 1, warmup = 0, temperatures = 3), class = "steinmc_warning_round_trips")
  for (temperatures in list(1, 2.5, c(1, 0.5), "a")) {
    expect_error(metropolis(target, temperatures = temperatures), class = "steinmc_error")
  }
  expect_error(metropolis(target, proposal = proposal_independence(), temperatures = 3), class = "steinmc_error")
})

test_that("an error in a hot chain reports that chain's point", {
  set.seed(5)
  target <- target_density(function(x) if (x > 15) stop("too far") else -x^2 / 2, compile = FALSE)
  error <- expect_error(metropolis(target, init = c(a = 0), proposal = proposal_rw(1), temperatures = 4),
                        class = "steinmc_error_stopped")
  expect_gt(as.numeric(sub("(?s).*a = ([0-9.]+).*", "\\1", conditionMessage(error), perl = TRUE)), 15)
})

test_that("the search for modes starts from a proper prior", {
  set.seed(6)
  # The modes are 20,000 standard deviations apart.
  model <- target_bugs("model { m ~ dnorm(0, 1e-4); y ~ dnorm(abs(m), 1e4) }", list(y = 100))
  expect_equal(stein_test(cbind(m = stats::rnorm(500, 100, 0.01)), model)$verdict, "rejected")
})

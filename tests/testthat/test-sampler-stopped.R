run_untuned <- function(target, n = 1000, chains = 1) {
  set.seed(1)
  metropolis(target, n, c(a = 0), proposal = proposal_rw(2), chains = chains, warmup = 0)
}

test_that("an error carries the user's message, the point and the draws so far", {
  error <- expect_abort(
    run_untuned(new_hooked_target(302, function() stop("broken {here}"))), "chain 1, in iteration 301, at a = "
  )
  expect_match(conditionMessage(error), "broken {here}", fixed = TRUE)
  expect_identical(as.matrix(error$draws), as.matrix(run_untuned(target_density(compute_log_kernel), 300)))
  expect_identical(recover_draws(), error$draws)
  expect_abort(extend_chains(error$draws, 10), "middle of its run")
})

test_that("chains that finished before the error are kept too", {
  error <- expect_abort(run_untuned(new_hooked_target(1504, function() stop("no")), chains = 3), "1,500 draws")
  expect_equal(vapply(error$draws, nrow, 0L), c(1000, 500))
  expect_s3_class(stein_test(error$draws), "htest")
})

test_that("an error while extending keeps the old draws and the new", {
  # One call evaluates the start, and one checks the last draw before the extension.
  fit <- run_untuned(new_hooked_target(153, function() stop("no")), 100)
  expect_equal(coda::niter(expect_abort(extend_chains(fit, 100), "iteration 151")$draws), 150)
})

test_that("an error before any draw is kept says when it came", {
  expect_abort(metropolis(new_hooked_target(1, function() stop("no")), init = 0), "before its first step")
  error <- expect_abort(metropolis(new_hooked_target(50, function() stop("no")), init = 0), "of warm-up")
  expect_null(error$draws)
})

test_that("Ctrl-C carries the draws so far, and the next call works", {
  skip_on_os("windows")
  send_interrupt <- function() {
    tools::pskill(Sys.getpid(), tools::SIGINT)
    Sys.sleep(1)
  }
  caught <- tryCatch(run_untuned(new_hooked_target(202, send_interrupt)), interrupt = identity)
  expect_identical(as.matrix(caught$draws), as.matrix(run_untuned(target_density(compute_log_kernel), 200)))
})

test_that("Ctrl-C during the warm-up of a translated target does not restart it", {
  warmup_count <- 0
  interrupt_warmup <- function(chains, ...) {
    warmup_count <<- warmup_count + 1
    if (warmup_count == 1) signalCondition(structure(list(), class = c("interrupt", "condition")))
    chains
  }
  environment(run_new_chains) <- list2env(list(run_warmup = interrupt_warmup), parent = environment(run_new_chains))
  starts <- read_starts(0, target_density(function(x) -x^2 / 2), 1)
  sampler <- new_sampler(attach_translation(starts$target), proposal_rw(), 1)
  expect_false(sampler$calls_r)
  caught <- tryCatch(run_new_chains(starts, sampler, 10, 1), interrupt = identity)
  expect_s3_class(caught, "interrupt")
  expect_identical(warmup_count, 1)
})

test_that("a built-in target that is stopped keeps its draws", {
  skip_on_cran()
  run_sampler <- function(n) {
    set.seed(2)
    metropolis(target_normal(1:2), n, chains = 2, warmup = 0, thin = 1e4)
  }
  withr::defer(setTimeLimit())
  setTimeLimit(elapsed = 0.3, transient = TRUE)
  error <- tryCatch(run_sampler(1e6), error = identity)
  setTimeLimit()
  expect_s3_class(error, "steinmc_error_stopped")
  expect_identical(as.matrix(error$draws), as.matrix(run_sampler(coda::niter(error$draws))))
})

test_that("a log density that draws random numbers, or sets the seed, disturbs nothing", {
  set.seed(1)
  fit <- metropolis(target_density(function(x) 0 * runif(1) + compute_log_kernel(x)), 5000, 0)
  expect_lt(compute_max_z(fit, c(0, 1), function(x) cbind(x, x^2)), 5)
  run_sampler <- function(log_density) {
    set.seed(2)
    target <- target_density(log_density, compile = FALSE)
    list(as.matrix(metropolis(target, 50, 0, chains = 2, warmup = 100)), runif(1))
  }
  expect_identical(run_sampler(function(x) length(set.seed(1)) + compute_log_kernel(x)),
                   run_sampler(compute_log_kernel))
})

test_that("a noisy log density is continued exactly", {
  run_sampler <- function(n) {
    set.seed(3)
    metropolis(target_density(function(x) compute_log_kernel(x) + rnorm(1, sd = 0.3)), n, 0, chains = 2)
  }
  expect_identical(as.matrix(extend_chains(run_sampler(40), 60)), as.matrix(run_sampler(100)))
})

test_that("each call's argument stays as it was, and named", {
  arguments <- copies <- list()
  record_x <- function(x) {
    arguments[[length(arguments) + 1]] <<- x
    copies[[length(copies) + 1]] <<- x + 0
    -(x["a"]^2 + x["b"]^2) / 2
  }
  fit <- metropolis(target_density(record_x), 50, c(a = 0, b = 1), proposal = proposal_rw(1), chains = 1, warmup = 10)
  expect_length(arguments, 61)
  expect_identical(arguments, copies)
  expect_named(arguments[[61]], c("a", "b"))
  expect_identical(coda::varnames(fit), c("a", "b"))
})

test_that("an argument kept by way of the call, the frame or a view of it stays as it was too", {
  captures <- list(
    function(x) sys.call(-1)[[2]], function(x) list(sys.call(-1)), function(x) function() x, function(x) parent.frame(),
    function(x) structure(x, label = "wrapped"), function(x) x
  )
  extractors <- list(identity, function(kept) kept[[1]][[2]], function(kept) kept(), function(kept) kept$x, c, identity)
  for (k in seq_along(captures)) {
    kept <- copies <- list()
    log_density <- function(x) {
      copies[[length(copies) + 1]] <<- x + 0
      if (length(copies) %% 3 == 0) kept[[length(kept) + 1]] <<- captures[[k]](x)
      compute_log_kernel(x)
    }
    metropolis(target_density(log_density), 29, numeric(100), proposal = proposal_rw(0.1), chains = 1, warmup = 0)
    expect_identical(lapply(kept, extractors[[k]]), copies[3 * 1:10])
  }
})

test_that("-Inf is rejected in silence", {
  set.seed(4)
  for (proposal in list_tuned_proposals()) {
    expect_silent(fit <- metropolis(target_density(function(x) if (x > 0) -x else -Inf), 4000, 1, proposal = proposal))
    expect_gt(min(as.matrix(fit)), 0)
    expect_lt(compute_max_z(fit, 1), 5)
  }
})

test_that("NaN is rejected and counted, with one warning that suggests bounds", {
  undefined <- 0
  count_undefined <- function(x) {
    undefined <<- undefined + (x < 0)
    log(x) - x
  }
  set.seed(5)
  warnings <- capture_warnings(fit <- metropolis(target_density(count_undefined), 2000, 1, proposal = proposal_rw(2)))
  expect_length(warnings, 1)
  expect_match(warnings, paste0("NaN.* at ", format_count(undefined), " proposals.*`lower`"))
  expect_lt(compute_max_z(fit, 2), 5)
  expect_silent(extend_chains(suppressWarnings(metropolis(new_hooked_target(0, stop), 50, 0)), 50))
})

test_that("a log density's own warnings reach the user", {
  expect_warning(metropolis(new_hooked_target(20, function() warning("mine")), 50, 0, chains = 1), "mine")
})

test_that("seeds and chains give different draws, and the user's stream only moves on", {
  run_sampler <- function(seed) {
    set.seed(seed)
    fit <- metropolis(target_normal(), 200, 0, proposal = proposal_rw(2), chains = 8, warmup = 0)
    list(values = unlist(lapply(fit, function(chain) setdiff(chain, 0))), after = runif(1))
  }
  expect_identical(run_sampler(1), run_sampler(1))
  expect_false(anyDuplicated(c(run_sampler(1)$values, run_sampler(2)$values)) > 0)
  expect_false(run_sampler(1)$after == run_sampler(2)$after)
  expect_false(identical(metropolis(target_normal(), 50, 0)[[1]][, 1], metropolis(target_normal(), 50, 0)[[1]][, 1]))
})

test_that("thinning stores only the kept draws, under their true iteration numbers", {
  skip_on_cran()
  run_sampler <- function(n, thin) {
    set.seed(6)
    metropolis(target_normal(c(0, 0)), n, chains = 1, warmup = 500, thin = thin)
  }
  fit <- run_sampler(5, 1e4)
  expect_equal(as.vector(time(fit[[1]])), 500 + 1e4 * 1:5)
  expect_equal(c(start(fit), coda::thin(fit)), c(10500, 1e4))
  expect_identical(as.matrix(fit), as.matrix(run_sampler(5e4, 1))[1e4 * 1:5, ])
  before <- gc(reset = TRUE)["Vcells", "max used"]
  run_sampler(500, 1e4)
  expect_lt(gc()["Vcells", "max used"] - before, 1e6)
})

test_that("a chain that never moves gets a warning, and no NaN in its summaries", {
  expect_warning(
    fit <- metropolis(target_normal(), 100, c(0, 1), proposal = proposal_rw(1e9)), "No proposal was accepted.*`scale`"
  )
  expect_identical(acceptance_rate(fit), rep(0, 4))
  expect_false(any(grepl("NaN|NA", c(capture.output(print(fit)), capture.output(summary(fit))))))
})

test_that("a request larger than memory is refused with the limit", {
  expect_abort(metropolis(target_normal(), 1e12, 0), "limit of 2,147,483,647")
  expect_abort(metropolis(target_normal(), 1e9, c(0, 0)), "limit is 1,000,000,000")
  expect_abort(metropolis(target_normal(), 1e7, 0, thin = 1e9), "limit of 1e15")
  expect_abort(extend_chains(metropolis(target_normal(), 50, 0), 1e9), "limit is 1,000,000,000")
})

test_that("bad arguments are refused", {
  expect_abort(metropolis(compute_log_kernel, 10, 0), "bare function")
  expect_abort(metropolis(target_density(score = function(x) -x), 10, 0), "no log density")
  expect_abort(metropolis(target_normal(), 10, 0, burnin = 5), "Unknown argument `burnin`")
  expect_abort(metropolis(target_normal(), 10, 0, warmup = -1), "`warmup` must be")
  expect_abort(metropolis(target_density(function(x) -x^2), 10, c(0, 0)), "must return 1 number")
})

test_that("compiled targets and nested samplers work", {
  set.seed(7)
  expect_lt(compute_max_z(metropolis(get_banana_target(), 10000), c(0, 0.5)), 5)
  run_sampler <- function(action) {
    set.seed(8)
    as.matrix(metropolis(new_hooked_target(30, action), 50, 0, chains = 1, warmup = 0))
  }
  expect_identical(run_sampler(function() metropolis(target_density(compute_log_kernel), 50, 0)),
                   run_sampler(function() NULL))
})

test_that("a wrong score gets a warning, and the random walk does not call it", {
  set.seed(9)
  flipped <- target_density(compute_log_kernel, function(x) x)
  expect_warning(metropolis(flipped, 200, c(0, 0), proposal = proposal_mala(0.3)), "sign is flipped")
  expect_silent(metropolis(target_density(compute_log_kernel, function(x) stop("unused")), 200, c(0, 0)))
})

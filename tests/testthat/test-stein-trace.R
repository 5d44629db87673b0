test_that("every column equals the discrepancy of its own draws, for unequal chains with repeats", {
  withr::local_seed(1)
  chains <- list(repeat_rows(draw_normals(60, 3))[1:100, ], draw_normals(55, 3))
  compute_reference <- function(from, to) {
    x <- do.call(rbind, lapply(chains, function(chain) chain[intersect(from:to, seq_len(nrow(chain))), , drop = FALSE]))
    sqrt(mean(build_reference_matrix(x, -x)))
  }
  for (checkpoints in list(7, c(1, 50, 80), 1)) {
    trace <- stein_trace(
      chains, new_standard_normal(), checkpoints = checkpoints, kernel = kernel_imq(1), precondition = "none"
    )
    ends <- trace$iteration
    starts <- c(0, utils::head(ends, -1)) + 1
    expect_equal(trace$n, ends + pmin(ends, 55))
    expect_equal(trace$discrepancy, mapply(compute_reference, 1, ends), tolerance = 1e-10)
    expect_equal(trace$window, mapply(compute_reference, starts, ends), tolerance = 1e-10)
    expect_equal(trace$remaining, mapply(compute_reference, starts, max(ends)), tolerance = 1e-10)
  }
})

test_that("the default trace shows a transient, whatever the units", {
  withr::local_seed(2)
  x <- simulate_transient_chain(2000)
  trace <- stein_trace(x, score = -x)
  expect_identical(nrow(trace), 50L)
  expect_gt(trace$window[1], 20 * max(trace$window[10:50]))
  expect_equal(stein_trace(1e4 + x * 1e-3, score = -x * 1e3)$window, trace$window, tolerance = 1e-6)
  expect_plot(plot(trace))
})

test_that("checkpoints are checked, and limited to the draws", {
  expect_identical(stein_trace(1:3, new_standard_normal())$iteration, 1:3)
  for (bad in list(0, 1e4, c(2, 1), c(1, 11), c(1, NA), "a", NULL)) {
    expect_abort(stein_trace(1:10, new_standard_normal(), checkpoints = bad), "`checkpoints` must be")
  }
})

test_that("the linear-time form is near the exact one, for slow chains, a transient, a bias and repeats", {
  skip_on_cran()
  withr::local_seed(3)
  samples <- list(
    simulate_ar1(6000, rep(0.95, 10)), simulate_transient_chain(6000), draw_normals(6000, 10) + 0.1,
    repeat_rows(draw_normals(3000, 3))
  )
  for (x in samples) {
    for (checkpoints in c(2, 20)) {
      get_trace <- function(method) as.matrix(stein_trace(x, score = -x, checkpoints = checkpoints, method = method))
      expect_lt(max(abs(get_trace("approximate") / get_trace("exact") - 1)), 0.05)
    }
  }
})

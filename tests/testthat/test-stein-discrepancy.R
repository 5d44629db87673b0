test_that("the reference values hold", {
  x <- rbind(c(0, 1), c(1, -1), c(2, 0.5))
  h <- stein_matrix(x, target_normal(c(0, 0)))
  expect_equal(diag(h), c(3, 4, 6.25))
  expect_equal(h[upper.tri(h)], c(-0.782475890056, -0.170714676035, 0.323101092176), tolerance = 1e-11)
  expect_equal(stein_discrepancy(x, target_normal(c(0, 0))), 1.15421069963, tolerance = 1e-11)
  expect_equal(stein_discrepancy(0, target_normal()), 1)
})

test_that("every back end agrees with plain R around the tile edges", {
  set.seed(1)
  kernels <- list(kernel_imq(1.3), kernel_imq(0.7, beta = -0.23), kernel_gaussian(2))
  for (size in list(c(1, 1), c(2, 3), c(47, 2), c(48, 1), c(49, 5), c(61, 70), c(95, 4), c(97, 10), c(149, 3))) {
    x <- draw_normals(size[1], size[2])
    s <- draw_normals(size[1], size[2]) - x
    for (kernel in kernels) {
      h <- build_reference_matrix(x, s, kernel)
      run_on_each_backend(function() {
        expect_lt(max(abs(stein_matrix(x, score = s, kernel = kernel) - h)), 1e-10)
        expect_equal(stein_discrepancy(x, score = s, kernel = kernel, squared = TRUE), mean(h), tolerance = 1e-10)
      })
    }
  }
})

test_that("accuracy survives any shift, scale or far outlier", {
  set.seed(2)
  z <- draw_normals(120, 3)
  cases <- list(
    list(z + 1e8, -z), list(z * 1e-6, -z * 1e6), list(z[c(1:60, 1:60), ] * 1e7, -z * 1e-7),
    list(rbind(z[-1, ], 1e9), -z), list(z %*% diag(c(1e6, 1, 1e-6)), -z %*% diag(c(1e-6, 1, 1e6)))
  )
  for (case in cases) {
    h <- build_reference_matrix(case[[1]], case[[2]])
    run_on_each_backend(function() expect_equal(stein_matrix(case[[1]], score = case[[2]]), h, tolerance = 1e-8))
  }
  expect_error(stein_discrepancy(z, score = z * 1e200), "overflows", class = "steinmc_error")
})

test_that("weights, repeats and the U statistic agree with plain R", {
  set.seed(3)
  x <- repeat_rows(draw_normals(70, 2))
  h <- build_reference_matrix(x, -x)
  w <- stats::rexp(nrow(x))
  pairs <- outer(w, w)
  off <- row(h) != col(h)
  compute_squared <- function(x, ...) stein_discrepancy(x, new_standard_normal(), squared = TRUE, ...)
  expect_equal(compute_squared(x), mean(h))
  expect_equal(compute_squared(x, statistic = "U"), mean(h[off]))
  expect_equal(compute_squared(x, weights = w), sum(pairs * h) / sum(pairs))
  expect_equal(compute_squared(x, weights = w, statistic = "U"), sum((pairs * h)[off]) / sum(pairs[off]))
  expect_equal(compute_squared(data.frame(x, .log_weight = log(w) + 1000)), compute_squared(x, weights = w))
  noisy <- draw_normals(nrow(x), 2)
  expect_equal(stein_discrepancy(x, score = noisy)^2, mean(build_reference_matrix(x, noisy)))
})

test_that("block sums agree with plain R, between blocks and at landmarks", {
  skip_on_cran()
  set.seed(4)
  x <- repeat_rows(draw_normals(130, 3))
  block <- sort(c(1:6, sample(6, nrow(x) - 6, replace = TRUE, prob = c(0, 5, 0.1, 1, 10, 1))))
  kernels <- list(kernel_imq(2), kernel_imq(0.5))
  rows <- seq(1, nrow(x), length.out = 50)
  run_on_each_backend(function() {
    points <- merge_points(list(position = x, score = -x), list(centre = 0, scale = 1), 2L, tabulate(block))
    landmarks <- subset_points(list(position = x, score = -x), rows)
    for (k in 1:2) {
      by_block <- t(rowsum(build_reference_matrix(x, -x, kernels[[k]]), block))
      expect_equal(compute_block_sums(points, kernels, 2L)[, , k], rowsum(by_block, block), ignore_attr = TRUE)
      expect_equal(compute_block_sums(points, kernels, 2L, landmarks)[, , k], by_block[rows, ], ignore_attr = TRUE)
    }
  })
})

test_that("wide draws, whose panels are filled in slices, agree with plain R", {
  skip_on_cran()
  set.seed(6)
  x <- draw_normals(500, 2100)
  s <- draw_normals(500, 2100) - x
  x[130, 200] <- 1e5
  kernels <- list(kernel_imq(60), kernel_imq(20))
  rows <- c(1, 48, 49, 130, 384, 385, 433, 481, 500)
  h <- stein_matrix(x, score = s, kernel = kernels[[2]])
  expect_equal(h[rows, rows], build_reference_matrix(x[rows, ], s[rows, ], kernels[[2]]), tolerance = 1e-10)
  block <- rep(1:3, c(100, 333, 67))
  points <- merge_points(list(position = x, score = s), list(centre = 0, scale = 1), 2L, tabulate(block))
  expect_equal(compute_block_sums(points, kernels, 2L)[, , 2], rowsum(t(rowsum(h, block)), block), ignore_attr = TRUE)
})

test_that("the number of threads changes nothing", {
  set.seed(5)
  x <- draw_normals(3000, 20)
  compute_ksd <- function(threads) stein_discrepancy(x, new_standard_normal(), precondition = "full", threads = threads)
  expect_identical(compute_ksd(1), compute_ksd(2))
})

test_that("a plain discrepancy takes constant and stuck draws", {
  x <- cbind(c(0.3, -1, 2), 1)
  expect_equal(stein_discrepancy(x, new_standard_normal())^2, mean(build_reference_matrix(x, -x)))
  expect_equal(stein_discrepancy(rep(0, 50), target_normal(), kernel = kernel_imq(), precondition = "auto"), 1)
})

test_that("bad arguments are refused", {
  run_discrepancy <- function(...) stein_discrepancy(1:3, target_normal(), ...)
  expect_abort(run_discrepancy(statistic = "U"), "squared = TRUE")
  expect_abort(run_discrepancy(weights = 1:2), "each of the 3 draws")
  expect_abort(run_discrepancy(weights = c(1, -1, 1)), "non-negative")
  expect_abort(run_discrepancy(weights = c(1, 0, 0), statistic = "U", squared = TRUE), "two draws")
  expect_abort(run_discrepancy(kernel = "imq"), "kernel_imq")
  expect_abort(run_discrepancy(kern = 1), "Unknown argument")
  expect_abort(stein_discrepancy(data.frame(a = 1:3, .log_weight = 0), target_normal(), weights = 1:3), "Keep one")
  expect_abort(stein_matrix(numeric(20001), target_normal()), "20,000")
})

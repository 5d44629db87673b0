# Chi-squared test on cells of equal probability.
test_uniformity <- function(probabilities, cells = 2000) {
  stats::chisq.test(tabulate(ceiling(probabilities * cells), cells))$p.value
}

test_that("normals have the correct distribution, tails included", {
  skip_on_cran()
  for (kind in c("normals", "normal")) {
    z <- new_indexed_stream(1)(kind, 4e6)
    expect_gt(test_uniformity(pnorm(z[1:2e6])), 1e-4)
    expect_lt(abs(mean(z)), 5 / sqrt(4e6))
    expect_lt(abs(mean(z^2) - 1), 5 * sqrt(2 / 4e6))
    # The ziggurat's tail starts at 4.04.
    edges <- c(-Inf, -4.4, -4.04, -3.7, -3, 3, 3.7, 4.04, 4.4, Inf)
    expect_gt(chisq.test(tabulate(findInterval(z, edges), 9), p = diff(pnorm(edges)))$p.value, 1e-4)
  }
})

test_that("values are uncorrelated within a stream, across its lanes and between streams", {
  z <- new_indexed_stream(1)("normals", 2e5)
  for (values in list(z, z^2)) expect_lt(max(abs(acf(values, 70, plot = FALSE)$acf[-1])), 5 / sqrt(2e5))
  streams <- cbind(
    sapply(0:9, function(k) new_indexed_stream(k)("normals", 2e4)),
    sapply(3:12, function(k) new_indexed_stream(0, c(1, k))("normals", 2e4))
  )
  expect_lt(max(abs(cor(streams) - diag(20))), 5 / sqrt(2e4))
  expect_gt(ks.test(vapply(1:2000, function(k) new_indexed_stream(k)("normal"), 0), pnorm)$p.value, 1e-4)
})

test_that("the other distributions are correct", {
  draw_variates <- new_indexed_stream(2)
  for (kind in c("uniforms", "uniform")) expect_gt(test_uniformity(draw_variates(kind, 2e5)), 1e-4)
  expect_gt(test_uniformity(pexp(draw_variates("exponential", 2e5))), 1e-4)
  for (shape in c(0.2, 1, 7.5)) expect_gt(test_uniformity(pgamma(draw_variates("gamma", 1e5, shape), shape)), 1e-4)
})

test_that("every back end gives the same values, at every length", {
  draw_all <- function() {
    draw_variates <- new_indexed_stream(3)
    unlist(lapply(c(1:18, 63:66, 5000),
                  function(count) c(draw_variates("normals", count), draw_variates("uniforms", count))))
  }
  expected <- draw_all()
  expect_false(anyDuplicated(expected) > 0)
  run_on_each_backend(function() expect_identical(draw_all(), expected))
})

test_that("local_r_stream() sets and restores .Random.seed", {
  set.seed(1)
  stream <- new_r_stream()
  before <- get_r_stream()
  draw_from_stream <- function() {
    local_r_stream(stream)
    runif(3)
  }
  expect_identical(draw_from_stream(), draw_from_stream())
  expect_identical(get_r_stream(), before)
  expect_identical(RNGkind()[1], "Mersenne-Twister")
})

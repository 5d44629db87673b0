test_that("base and coda containers give the same draws, with chains apart", {
  x <- make_stacked_draws()
  expect_reads_as(x, chain_lengths = 10L)
  expect_reads_as(as.data.frame(x), chain_lengths = 10L)
  expect_reads_as(as.list(as.data.frame(x)), chain_lengths = 10L)
  expect_reads_as(coda::mcmc(x), chain_lengths = 10L)
  expect_reads_as(list(x), chain_lengths = 10L)
  expect_reads_as(coda::mcmc.list(lapply(split_two_chains(), coda::mcmc)))
  expect_reads_as(split_two_chains())
  expect_reads_as(stats::setNames(split_two_chains(), c("cold", "warm")))
  expect_reads_as(split(as.data.frame(x), rep(1:2, each = 5)))
  expect_reads_as(array(x, c(5, 2, 3), list(NULL, NULL, colnames(x))))
  expect_reads_as(list(x[1:5, ], x[6:10, 3:1]))
  expect_reads_as(list(x[1:5, ], as.data.frame(x[6:10, 3:1])))
})

test_that("every posterior format gives the same draws and weights", {
  skip_on_cran()
  skip_if_not_installed("posterior")
  draws <- posterior::as_draws_df(make_indexed_frame())
  formats <- list(
    identity, posterior::as_draws_array, posterior::as_draws_matrix, posterior::as_draws_list, posterior::as_draws_rvars
  )
  for (convert_draws in formats) {
    expect_reads_as(convert_draws(draws))
    expect_equal(read_draws(convert_draws(posterior::weight_draws(draws, 1:10)))$log_weight, log(1:10))
    weighted <- read_draws(posterior::weight_draws(convert_draws(draws), 1:10 / 10, log = TRUE))
    expect_equal(weighted$log_weight, 1:10 / 10)
    expect_identical(weighted$chain_lengths, c(5L, 5L))
  }
  matrices <- posterior::rvar(array(sin(1:40), c(10, 2, 2)), nchains = 2)
  expect_identical(read_draws(matrices)$labels, posterior::variables(posterior::as_draws_df(matrices)))
})

test_that("one variable, unequal chains and integers work, and names survive", {
  one <- make_stacked_draws()[, "a", drop = FALSE]
  expect_reads_as(one[, 1], unname(one), 10L)
  expect_reads_as(coda::mcmc(one[, 1]), unname(one), 10L)
  expect_reads_as(list(one[1:7], one[8:10]), unname(one), c(7L, 3L))
  expect_reads_as(split_two_chains(one), one)
  expect_reads_as(array(one, c(5, 2, 1), list(NULL, NULL, "a")), one)
  expect_reads_as(data.frame(a = 1:3, b = 3:1), cbind(a = c(1, 2, 3), b = c(3, 2, 1)), 3L)
})

test_that("metrop() is read, unless it kept batch means", {
  skip_on_cran()
  skip_if_not_installed("mcmc")
  fit <- mcmc::metrop(function(x) -sum(x^2) / 2, c(0, 0), 20)
  expect_reads_as(fit, fit$batch, 20L)
  expect_abort(read_draws(mcmc::metrop(fit, blen = 5)), "blen = 1")
})

test_that("the arrays of jags.samples() are transposed", {
  x <- make_stacked_draws()
  make_node <- function(values, size) structure(values, dim = c(size, iteration = 5L, chain = 2L), class = "mcarray")
  expect_reads_as(list(a = make_node(x[, 1], 1L), b = make_node(t(x[, 2:3]), 2L)))
  expect_reads_as(structure(make_node(t(x[, 2:3]), 2L), varname = "b"), x[, 2:3])
  expect_abort(read_draws(structure(1:2, dim = c(1L, chain = 2L), class = "mcarray")), "summaries")
})

test_that("the arrays of rjags 5 are read by their dimtags, and only if they are traces of values", {
  x <- make_stacked_draws()
  make_node <- function(values, size, stat = "value", tags = c("value", "iteration", "chain")) {
    structure(values, dim = c(size, 5L, 2L), dimtags = tags, stat = stat, summary = "trace", class = "mcarray")
  }
  nodes <- list(a = make_node(x[, 1], 1L), b = make_node(t(x[, 2:3]), 2L))
  # These are the results for `simplify` = 2, 1 and 0.
  for (samples in list(nodes, list(trace = nodes), list(value = list(trace = nodes)))) expect_reads_as(samples)
  expect_abort(read_draws(make_node(x[, 1], 1L, stat = "logdensity")), "summaries")
  expect_abort(read_draws(make_node(x[, 1], 1L, tags = c("value", "value", "chain"))), "summaries")
})

test_that("other shapes are refused, with the ambiguity named", {
  x <- make_stacked_draws()
  for (invalid in list(NULL, list(), sum, stats::lm(1 ~ 1))) expect_abort(read_draws(invalid), "must hold draws")
  expect_abort(read_draws(array(0, rep(2, 4))), "4 dimensions")
  expect_abort(read_draws(x[0, ]), "no draws")
  expect_abort(read_draws(list(x, x[, 1:2])), "Chains 1 and 2")
  expect_abort(read_draws(list(mu = x[, 1], b = unname(x))), "chains or variables")
  expect_abort(read_draws(lapply(1:10, function(i) x[i, ])), "chains or single draws")
  expect_abort(read_draws(list(a = 1:3, b = 1:4)), "different lengths")
  expect_abort(read_draws(data.frame(a = 1:10, b = I(x))), "list or a matrix")
})

test_that("errors for file names and burn-in results say how to get the draws", {
  expect_abort(read_draws("output_1.csv"), "names of files")
  expect_abort(read_draws(stein_burnin(1, new_standard_normal())), "\\$draws")
})

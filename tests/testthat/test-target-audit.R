y <- c(0.3, -0.5, 1.1, 2.4)

new_index_target <- function(f, ...) {
  target_density(f, variables = c("k", "m"), support = c(k = "integer"), lower = c(k = -2), upper = c(k = 3), ...)
}

test_that("a rare point has R's value", {
  x <- cbind(k = replace(rep(1:2, 150), 151, -1), m = seq(-1, 1, length.out = 300))
  f <- function(p) sum(dnorm(y[p[["k"]]], p[["m"]], log = TRUE))
  values <- evaluate_target(new_index_target(f), x)
  expect_equal(values$log_density, apply(x, 1, f))
  expect_equal(values$score[[151, "m"]], sum(y[-1] - x[[151, "m"]]), tolerance = 1e-6)
})

test_that("a sampler visits the values that only R can evaluate, with any number of threads", {
  skip_on_cran()
  target <- new_index_target(function(p) sum(y[p[["k"]]]) / 4 - p[["m"]]^2 / 2)
  run_sampler <- function(threads) {
    set.seed(1)
    as.matrix(metropolis(target, 2000, c(k = 1, m = 0), chains = 2, threads = threads))
  }
  draws <- expect_no_warning(run_sampler(1))
  expected <- prop.table(exp(vapply(-2:3, function(k) sum(y[k]) / 4, 0)))
  expect_lt(max(abs(tabulate(draws[, "k"] + 3, 6) / 4000 - expected)), 0.05)
  expect_identical(run_sampler(2), draws)
})

test_that("lists in different orders do not change the distribution", {
  set.seed(2)
  target <- target_density(function(x) {
    parameters <- if (x > 8) list(rate = 2, shape = 20) else list(shape = 20, rate = 2)
    dgamma(x, parameters$shape, parameters$rate, log = TRUE)
  }, lower = 0)
  expect_equal(mean(as.matrix(metropolis(target, 2000, 7, chains = 2))), 10, tolerance = 0.05)
})

# The graph of `graph_density`, attached to `target`.
attach_other_graph <- function(target, graph_density) {
  attach_program(target, trace_target(replace(target, "log_density", list(graph_density)))$program)
}

test_that("a graph that is wrong only at rejected proposals is detected", {
  target <- set_target_dim(target_density(function(x) -x^2 / 2), 1)
  for (penalty in c(-50, -Inf)) {
    wrong <- attach_other_graph(target, function(x) if (x > 1) penalty else -x^2 / 2)
    evaluate_kind <- function(target) {
      evaluate_distinct_rows(target, cbind(c(-99:99 / 100, 1.5)), 1L, NULL)
      target$kind
    }
    expect_identical(run_audited(wrong, evaluate_kind, function(result) cbind(c(0, 1))), "density")
  }
})

test_that("a graph that is wrong only at the destination of a jump is detected", {
  target <- set_target_dim(new_index_target(function(p) -p[[1]] - p[[2]]^2), 2)
  wrong <- attach_other_graph(target, function(p) -p[[1]] - p[[2]]^2 - 50 * (p[[1]] == 3))
  points <- list(position = cbind(0.5), fixed = cbind(1))
  jumps <- list(counts = 2L, variable = c(1L, 1L), value = c(2, 3))
  compute_ratios <- function(target) .Call(ffi_compute_jump_ratios, as_callable(target), points, jumps, 1L, NULL)
  expect_equal(run_audited(wrong, compute_ratios)$log_ratio, c(-1, -2))
})

test_that("a function that replaces NaN causes no warning of NaN", {
  set.seed(3)
  target <- target_density(function(x) if (is.nan(value <- log(x) - x)) -Inf else value)
  expect_no_warning(metropolis(target, 500, 1, proposal = proposal_rw(), chains = 1))
})

exact_points <- cbind(k = rep(-2:7, 2), m = rep(c(0.7, -1.3), each = 10))

as_snippet_density <- function(code) {
  eval(bquote(function(p) with(as.list(p), .(code))), program_data)
}

# The graph must give R's value or leave the point to R. `outcome` says whether there must be a graph.
expect_exact <- function(outcome, ...) {
  for (code in as.list(substitute(list(...)))[-1]) {
    target <- set_target_dim(target_density(as_snippet_density(code)), 2, c("k", "m"))
    program <- trace_target(target)$program
    label <- deparse1(code)
    testthat::expect_identical(if (is.null(program)) "declined" else "translated", outcome, label = label)
    if (!is.null(program)) {
      values <- evaluate_distinct_rows(enable_fallback(attach_program(target, program)), exact_points, 1L, NULL)
      expected <- apply(exact_points, 1, evaluate_reference, target = target)
      testthat::expect_identical(find_mismatches(values$log_density, expected, 1e-10), integer(), label = label)
    }
  }
}

test_that("infinities that cancel, and a missing condition with no effect, give R's NaN or error", {
  expect_exact("translated", sum(y * log(abs(k))) + m, {
    if (log(k) > 1) m <- m
    m
  })
})

test_that("an index of any sign gives R's value", {
  expect_exact(
    "translated",
    sum(y[k]), sum(y[-k]), length(y[k]), sum(y[c(k, 1)]), sum(y[k], na.rm = TRUE), sum(grid[cbind(k, 2)]),
    grid[k, ]["b"], sum(grid[, k]), ncol(grid[k, , drop = FALSE]), counts[[k]], sum(y[exp(log(abs(k)))]),
    sum(replace(y, k, m)), sum(replace(y, -k, m)), sum(replace(gaps, gaps > k, m), na.rm = TRUE)
  )
})

test_that("a mark applies only on the branch that makes it", {
  for (code in alist(if (k >= 1 && k < 5) y[k] else 0, as.numeric(k < 1 || k > 4 || y[k] > 0))) {
    f <- as_snippet_density(code)
    expect_equal(evaluate_graph(f, exact_points)$log_density, evaluate_in_r(f, exact_points))
  }
})

test_that("branches are merged only if their structure agrees, and names that vary are not read", {
  expect_exact("translated", (if (k > 1) list(a = 1, b = m) else list(a = 2, b = 2))$b, if (k > 1) NA else m,
               sum(if (k > 1) c(a = 1) else c(b = 2)), sort(c(a = k, b = 2))[1], sort(c(log(k), 2, m))[1])
  expect_exact(
    "declined",
    (if (k > 1) list(a = 1, b = 2) else list(b = 1, a = 2))$a, (if (k > 1) c(a = 1, b = 2) else c(b = 1, a = 2))["a"],
    isTRUE(if (k > 0) TRUE else 1) + 0, sort(c(a = k, b = 2))["a"], nchar(names(named[k])), as.list(named[k])$a,
    (function(exp) exp(m))(if (k > 1) sin else cos)
  )
})

test_that("types and attributes are R's", {
  expect_exact(
    "translated",
    sum(y[c(TRUE, k > 0)[1]]), isTRUE(c(k > 0, 2)[1]) + 0, isFALSE(k > 0) + 0, (counts * m)["2"],
    sum(early * m + early), sum(cbind(early * m, late), na.rm = TRUE), attr(structure(k, z = 2) * 2, "z") * m
  )
  expect_exact(
    "declined",
    sum(early * m - late), sum(diff(early * m) * early), as.numeric(mean(dates + k)), sum((doubled * k)[1]),
    nchar(c(k, "a")[1]), (function(mean.numeric) mean(k))(function(x) 5) # nolint: object_name_linter.
  )
})

test_that("signed zeros, integer overflow and the type of NA are R's", {
  expect_exact(
    "translated",
    1 / (-k + 0), 1 / sum(-k), 1 / -(k > 0), 1 / as.integer(k / 4), 1 / (if (k > 0) -0 else 0), atan2(-k + 0, -1),
    1 / (if (m > 0) -k else -k + m), pnorm(m, 0, -k), as.integer(k) * 1000000000L, sum(c(k > 0, TRUE) * 2000000000L),
    frame$a[k] * 1000000000L, (if (k > 0) 2L else 0.5) * 2000000000L, as.integer(k) %/% 0L, as.integer(k) * 1e9,
    ifelse(k > 0, 0.5, 2L) * 2000000000L, is.logical(if (k > 0) NA else m) + 0, is.numeric(ifelse(k > 0, NA, m)) + 0
  )
})

test_that("a grouping, an option or an argument that a rule lacks is declined", {
  expect_exact(
    "declined",
    sum(split(y, c(k, 1, 1, 2))[[1]]), tapply(y, c(k, 1, 1, 2), sum)[[1]], ave(y, c(k, 1, 1, 2))[1],
    rowsum(y, c(k, 1, 1, 2))[1], mean(c(y, k), 0.2), sum(gaps * m, na.rm = k > 0), dnorm(m, log = k > 0),
    ifelse(k > 0, y <- 2, 0) + y[1]
  )
})

test_that("distributions follow R at near-integers, degenerate parameters and far tails", {
  expect_exact(
    "translated",
    dmultinom(c(10, 5, 5), size = 20, prob = c(1, 2, abs(m)), log = TRUE), dmultinom(c(k, 5), prob = 1:2),
    pcauchy(Inf, m, abs(k)), sum(dgamma(k, c(0, 1)), na.rm = TRUE),
    dbinom(k / 100 * 100, 100, 0.2, log = TRUE), ppois(k * 0.1 * 10, 2), dnbinom(0, size = k, mu = 2 * k),
    pbinom(2, 400 * k, 0.6, log.p = TRUE), qnorm(-400 * abs(k), log.p = TRUE), sum(dnorm(gaps, m), na.rm = TRUE)
  )
})

test_that("R decides what rounding error could", {
  expect_exact(
    "translated",
    floor(log10(10^k)), sum(floor(((k + 3:10)^2)^0.5)), factorial(k) %% 2, sum(cumsum(rep(0.1, 10) * k) < 1),
    k %/% 0.1, as.integer(k * 1e9)
  )
})

test_that("arguments are lazy", {
  expect_exact("translated", (function(a, b) a)(m, stop("unused")), {
    create_multiplier <- function(a) function(x) a * x
    multiplier <- create_multiplier(k)
    k <- 3
    multiplier(m)
  })
})

test_that("random programs agree with R at every point of a grid", {
  skip_on_cran()
  set.seed(23)
  counts <- compare_random_programs(300)
  expect_identical(rownames(counts)[counts[, "differed"] > 0], character())
  expect_gt(sum(counts[, "matched"]), 0.5 * 300 * nrow(program_points))
})

test_that("the cost of translation is bounded", {
  skip_on_cran()
  y <- sin(seq_len(1e5))
  build_recursion <- function(rows) {
    function(x) {
      total <- 0
      for (i in seq_len(rows)) total <- total / 2 - (x - y[i])^2 + (y[i] + 1) * (y[i] - 1)
      total
    }
  }
  probe <- function(f) trace_target(set_target_dim(target_density(f), 1))
  expect_match(probe(build_recursion(1e5))$cause, "more than")
  expect_match(probe(function(x) sum(sapply(1:1e6, function(i) (x + i) * (x - i))))$cause, "more than")
  expect_match(probe(function(x) c(build_recursion(1e4)(x), cat()))$cause, "cat")
  expect_match(probe(function(x) repeat if ((x <- x / 2) < 1e-8) return(x))$cause, "repeat")

  expect_match(capture_print(target_density(build_recursion(1e4))), "long loops")
  expect_match(capture_print(target_density(build_recursion(10))), "It is translated")

  # A long loop is translated only for a task that repays it, whatever is cached.
  target <- set_target_dim(target_density(build_recursion(2200)), 1)
  expect_true(is_translated(translate_target(target, cbind(1:400 / 9))))
  expect_false(is_translated(translate_target(target, cbind(1:4 / 9))))
})

test_that("the work of indexing by a variable does not grow with the number of levels", {
  weights <- log(seq_len(1e4))
  x <- cbind(c(1, 5000, 1e4))
  expect_identical(evaluate_graph(function(k) weights[k], x)$log_density, weights[x])
  expect_lt(new_unverified_graph(function(k) weights[k], x)$program$slots, 12)
  expect_translated(function(p) sum(p[floor(p[1:2])]^2 * 1:2), rbind(c(3.5, 4.5, 0.3, -2)))
})

# Incremental evaluation, which gives the log ratios of jumps and of the samplers' coordinate updates.

test_that("a change passes through tables whose entries depend on a discrete node", {
  set.seed(1)
  code <- "model {
    z[1] ~ dcat(transition[1, ])
    for (t in 2:n) { z[t] ~ dcat(transition[z[t - 1], ]) }
    for (t in 1:n) {
      sign[t] ~ dcat(transition[z[t], 1:2])
      m[t, 1] <- mu[z[t]]
      m[t, 2] <- -mu[z[t]] / 2
      y[t] ~ dnorm(m[t, sign[t]], 1)
    }
  }"
  for (n in c(2, 5, 40)) {
    transition <- proportions(matrix(stats::rexp(9), 3), 1)
    data <- list(n = n, transition = transition, mu = stats::rnorm(3), y = stats::rnorm(n))
    log_density <- function(x) {
      z <- x[1:n]
      sign <- x[n + 1:n]
      sum(
        log(transition[cbind(c(1, z[-n]), z)]), log(proportions(transition[, 1:2], 1)[cbind(z, sign)]),
        stats::dnorm(data$y, data$mu[z] * c(1, -1 / 2)[sign], log = TRUE)
      )
    }
    x <- flatten_point(list(z = sample(3, n, TRUE), sign = sample(2, n, TRUE))) + 0
    moved <- x %% rep(3:2, each = n) + 1
    target <- target_bugs(code, data)
    columns <- match(target$variables, names(x))
    points <- list(position = matrix(0, 1, 0), fixed = rbind(x[columns]))
    jumps <- list(counts = length(x), variable = seq_along(x), value = unname(moved[columns]))
    expected <- vapply(columns, function(j) log_density(replace(x, j, moved[j])) - log_density(x), 0)
    expect_equal(compute_jump_ratios(target, points, 1L, jumps)$log_ratio, unname(expected))
  }
})

test_that("the change from one variable is the difference of two evaluations", {
  set.seed(5)
  y <- stats::rnorm(40)
  f <- function(p) {
    z <- p[1:40]
    if (any(z > 2)) {
      return(-Inf)
    }
    total <- determinant(diag(2) + z[1:2] %o% p[41:42]^2)$modulus[1] + sum(z[-1] == z[-40]) * p[41]
    for (i in 1:40) total <- total + dnorm(y[i], p[41:42][z[i]], log = TRUE)
    total
  }
  x <- rbind(c(sample(2, 40, TRUE), -1, 0.5))
  target <- new_unverified_graph(f, x)
  target$space <- fix_variables(target$space, 1:40, "integer")
  jumps <- list(counts = 43L, variable = c(7L, 1:42), value = c(3, 3 - x[1:40], 0.3, 0.5))
  expected <- mapply(function(j, value) f(replace(x[1, ], j, value)), jumps$variable, jumps$value) - f(x[1, ])
  points <- list(position = x[, 41:42, drop = FALSE], fixed = x[, 1:40, drop = FALSE])
  expect_equal(.Call(ffi_compute_jump_ratios, target, points, jumps, 1L, NULL)$log_ratio, expected, tolerance = 1e-12)
})

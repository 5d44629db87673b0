load_test_model <- function(..., data = list()) target_bugs(c("model {", ..., "}"), data)

compute_log_sum <- function(logs) max(logs) + log(sum(exp(logs - max(logs))))

# In a template, $Z is an earlier node with values from 0 to 3, which may be deterministic.
discrete_templates <- c(
  "~ dbern(p)", "~ dbern(p * step($Z - 1))", "~ dbern(ilogit(a + $Z - $Z))", "~ dbin(p, $Z)", "~ dbin(ilogit(a), 2)",
  "~ dcat(c(p, $Z, 1))", "~ dcat(W[1 + ($Z > 0), ])", "~ dpois(exp(a) + $Z) T(, 2)", "~ dbin(p, 3) T(1, )",
  "<- min($Z * $Z, 3)", "<- max($Z, $Z)", "<- equals($Z, $Z)", "<- order[1 + $Z]"
)

observed_templates <- c(
  "dnorm(a * $Z + $Z, 1)", "dpois(p + $Z * $Z)", "dbin(p * ($Z < 3), 1 + $Z)", "dnorm(m[1 + $Z], 1 / p)",
  "dt(300 * $Z * a, 1, 900)", "dbern(p * $Z + 0.1)", "dnorm(logdet(W[, 1:2] %*% t(W[, 1:2]) * (1 + $Z)), 1)"
)

draw_discrete_model <- function() {
  node_count <- sample(2:7, 1)
  fill_template <- function(template, parent_count) {
    while (grepl("$Z", template, fixed = TRUE)) {
      template <- sub("$Z", paste0("z", sample(parent_count, 1)), template, fixed = TRUE)
    }
    template
  }
  latent <- c("~ dbin(p, 2)", mapply(fill_template, sample(discrete_templates, node_count - 1, TRUE), 2:node_count - 1))
  observed <- vapply(sample(observed_templates, 4, TRUE), fill_template, "", node_count)
  load_test_model(
    "a ~ dnorm(0, 1); p ~ dbeta(2, 2); W <- p + V; m <- c(a, 1, -a, p); y0 ~ dnorm(a, 1)",
    sprintf("z%d %s", seq_len(node_count), latent), sprintf("y[%d] ~ %s", 1:4, observed),
    data = list(y0 = 0, y = rep(1, 4), order = c(2, 0, 3, 0), V = rbind(c(1, 0, 0), c(0, 2, 0)))
  )
}

# Every assignment of the nodes that `reduced` lacks, with the log density of the whole model at `point`.
enumerate_model <- function(target, reduced, point) {
  names <- setdiff(target$variables, reduced$variables)
  grid <- as.matrix(expand.grid(stats::setNames(rep(list(0:3), length(names)), names)))
  x <- cbind(grid, matrix(point, nrow(grid), length(point), TRUE, list(NULL, names(point))))[, target$variables]
  logs <- evaluate_target(target, x)$log_density
  list(grid = grid, logs = replace(logs, is.na(logs), -Inf))
}

test_that("sums, their gradients and conditional draws agree with enumeration in random models", {
  skip_on_cran()
  set.seed(25)
  model_count <- 30
  summed_count <- 0
  for (case in seq_len(model_count)) {
    target <- draw_discrete_model()
    reduced <- reduce_bugs_target(target, max_cost = Inf)
    point <- c(a = stats::rnorm(1), p = stats::runif(1, 0.1, 0.8))
    if (length(reduced$reduction$unsummed) > 0) next
    summed_count <- summed_count + 1
    sum_at <- function(point) compute_log_sum(enumerate_model(target, reduced, point)$logs)
    exact <- enumerate_model(target, reduced, point)
    actual <- evaluate_target(reduced, rbind(point))
    expect_equal(actual$log_density[[1]], compute_log_sum(exact$logs), tolerance = 1e-12, info = target$code)
    step <- 1e-6 * stats::rnorm(2)
    expect_equal(sum(actual$score * step) * 2e6, (sum_at(point + step) - sum_at(point - step)) * 1e6,
                 tolerance = 1e-4, info = target$code)

    draws <- complete_bugs_draws(reduced, rbind(point)[rep(1, 4000), ], colnames(exact$grid))
    counts <- tabulate(1 + draws %*% 4^(seq_len(ncol(draws)) - 1), nrow(exact$grid))
    probabilities <- exp(exact$logs - compute_log_sum(exact$logs))
    tails <- pmin(stats::pbinom(counts, 4000, probabilities), stats::pbinom(counts - 1, 4000, probabilities, FALSE))
    expect_gt(min(tails), 1e-9)
  }
  expect_gt(summed_count, 0.9 * model_count)
})

test_that("a long chain agrees with the forward algorithm", {
  set.seed(1)
  y <- stats::rnorm(3000, rep(c(0, 40), each = 1500))
  reduced <- reduce_bugs_target(load_test_model(
    "z[1] ~ dbern(0.5); for (t in 2:3000) { z[t] ~ dbern(max(z[t - 1], p)) }",
    "for (t in 1:3000) { y[t] ~ dnorm(40 * z[t], 1) }; p ~ dunif(0, 1)", data = list(y = y)
  ))
  forward <- log(0.5) + stats::dnorm(y[1], c(0, 40), log = TRUE)
  for (value in y[-1]) {
    forward <- c(forward[1] + log(0.9), compute_log_sum(forward + log(c(0.1, 1)))) +
      stats::dnorm(value, c(0, 40), log = TRUE)
  }
  expect_equal(evaluate_target(reduced, c(p = 0.1))$log_density, compute_log_sum(forward), tolerance = 1e-12)
  expect_equal(complete_bugs_draws(reduced, cbind(p = 0.1), "z")[1, ], rep(0:1, each = 1500), ignore_attr = TRUE)
})

test_that("a chain may pass through deterministic nodes", {
  y <- c(rep(0:1, 15), rep(0, 10))
  reduced <- reduce_bugs_target(load_test_model(
    "alive[1] <- 1; for (t in 2:41) { s[t] ~ dbern(p); alive[t] <- alive[t - 1] * s[t] }",
    "for (t in 1:40) { y[t] ~ dbern(alive[t + 1] / 2) }; p ~ dunif(0, 1)", data = list(y = y)
  ))
  lifetimes <- 30:40
  expected <- sum(0.9^lifetimes * ifelse(lifetimes < 40, 0.1, 1) / 2^lifetimes)
  expect_equal(evaluate_target(reduced, c(p = 0.9))$log_density, log(expected), tolerance = 1e-12)
})

test_that("a label may be a multinomial vector", {
  reduced <- reduce_bugs_target(load_test_model(
    "z ~ dmulti(c(1, 2, 1), 1); y ~ dnorm(b * inprod(z, 1:3), 1); b ~ dunif(0, 1)", data = list(y = 1)
  ))
  expected <- log(sum(c(1, 2, 1) / 4 * stats::dnorm(1, 0.4 * 1:3)))
  expect_equal(evaluate_target(reduced, c(b = 0.4))$log_density, expected, tolerance = 1e-12)
})

test_that("the limits of unbounded counts grow until the tail is negligible", {
  target <- load_test_model(
    "for (i in 1:3) { N[i] ~ dpois(rate); n[i] ~ dbin(0.5, N[i]); y[i] ~ dbin(0.5, n[i]) }; rate ~ dexp(1)",
    data = list(y = c(0, 4, 9))
  )
  compute_exact <- function(rate) sum(stats::dpois(c(0, 4, 9), rate / 4, log = TRUE), -rate)
  first <- reduce_bugs_target(target, max_cost = 1e4)
  expect_identical(widen_count_limits(first, cbind(rate = 1)), first)
  wider <- widen_count_limits(first, cbind(rate = c(1, 7)), 1e-11)
  expect_equal(evaluate_target(wider, c(rate = 7))$log_density, compute_exact(7), tolerance = 1e-11)
  unsummed <- widen_count_limits(first, cbind(rate = 500))
  expect_identical(unsummed$variables, target$variables)
  expect_match(capture_print(unsummed), "Not summed out.*tail")
})

test_that("a distant mode of a count is not cut off", {
  target <- load_test_model(
    "z ~ dbern(p); N ~ dpois(z * 200); y ~ dnorm(N, 1e-4); p ~ dunif(0, 1)", data = list(y = 150)
  )
  set.seed(1)
  reduced <- widen_count_limits(reduce_bugs_target(target, max_cost = 3000), cbind(p = 1:99 / 100))
  expected <- stats::dnorm(150, 0, 100) + sum(stats::dpois(0:500, 200) * stats::dnorm(150, 0:500, 100))
  expect_equal(evaluate_target(reduced, c(p = 0.5))$log_density, log(expected / 2), tolerance = 1e-6)
})

test_that("entangled nodes are kept, the rest are summed, and the printout says why", {
  load_selection <- function(node_count, term_count) {
    load_test_model(
      "for (j in 1:count) { g[j] ~ dbern(0.5) }; for (i in 1:length(y)) { y[i] ~ dnorm(b * sum(g), 1) }",
      "b ~ dnorm(0, 1); z ~ dbern(0.5); w ~ dnorm(z * b, 1); w_new ~ dnorm(z * b, 1)",
      data = list(count = node_count, y = seq_len(term_count), w = 1)
    )
  }
  cases <- list(list(30, 1, "table of over 16,384"), list(5, 100, "jointly"), list(12, 1, "per term.*limit is 300"))
  for (case in cases) {
    target <- load_selection(case[[1]], case[[2]])
    reduced <- reduce_bugs_target(target)
    expect_identical(reduced$reduction[c("summed", "predictive")], list(summed = "z", predictive = "w_new"))
    expect_match(gsub("\\s+", " ", capture_print(target)), paste0("Not summed out.*", case[[3]], ".*: g \\("))
  }
  point <- c(stats::setNames(rep(0:1, 6), sprintf("g[%d]", 1:12)), b = 0.3)
  expected <- log(0.5^13 * stats::dnorm(1, 1.8) * stats::dnorm(0.3) * sum(stats::dnorm(1, c(0, 0.3))))
  expect_equal(evaluate_target(reduced, point)$log_density, expected)
})

test_that("nodes stay if they are kept, or if no variable would remain", {
  target <- load_test_model("z ~ dbern(0.5); y ~ dnorm(z, 1); y_new ~ dnorm(z, 1)", data = list(y = 1))
  expect_identical(reduce_bugs_target(target)$variables, target$variables)
  expect_identical(reduce_bugs_target(target, "y_new")$variables, "y_new")
  expect_identical(reduce_bugs_target(target, "z")$variables, "z")
})

test_that("steps and bounds that only predictive nodes need leave the density smooth", {
  target <- load_test_model(
    "m ~ dnorm(0, 1); y ~ dnorm(m, 1); above ~ dnorm(0, 1) T(m, ); flag ~ dbern(0.9 * step(m)); total <- above + flag",
    data = list(y = 1)
  )
  reduced <- reduce_bugs_target(target)
  expect_length(reduced$discontinuous, 0)
  expect_equal(evaluate_target(reduced, c(m = 2))$log_density, sum(stats::dnorm(2:1, log = TRUE)))
  set.seed(1)
  m <- rep(c(-1, 12), 2000)
  draws <- complete_bugs_draws(reduced, cbind(m), c("above", "flag", "total"))
  log_tails <- stats::pnorm(cbind(draws[, "above"], m), lower.tail = FALSE, log.p = TRUE)
  expect_gt(stats::ks.test(exp(log_tails[, 1] - log_tails[, 2]), "punif")$p.value, 1e-6)
  expect_equal(c(tapply(draws[, "flag"], m, mean)), c(`-1` = 0, `12` = 0.9), tolerance = 0.05)
  expect_identical(draws[, "total"], draws[, "above"] + draws[, "flag"])
})

test_that("prior draws have their distributions' means and variances", {
  skip_on_cran()
  scale <- rbind(c(2, 0.8), c(0.8, 1))
  inverse <- solve(scale)
  describe_counts <- function(values, p) list(sum(values * p), sum(values^2 * p) - sum(values * p)^2)
  cases <- list(
    `dcat(c(1, 0, 3))` = describe_counts(1:3, c(1, 0, 3) / 4), `dbetabin(2, 3, 5)` = list(2, 2),
    `dmulti(c(0, 1, 3), 8)` = list(c(0, 2, 6), c(0, 1.5, 1.5)), `ddirch(c(1, 3))` = list(c(1, 3) / 4, 3 / 80),
    `dmnorm(c(1, 2), S)` = list(1:2, diag(inverse)), `dmnorm.vcov(c(1, 2), S)` = list(1:2, diag(scale)),
    `dmt(c(1, 2), S, 12)` = list(1:2, 1.2 * diag(inverse)), `dnormmix(c(0, 4), c(1, 4), c(1, 1))` = list(2, 4.625),
    `dwish(S, 5)` = list(5 * c(inverse), 5 * c(inverse^2 + diag(inverse) %o% diag(inverse))),
    `dordered.logit(1, c(0, 2))` = describe_counts(1:3, diff(stats::plogis(c(-Inf, 0, 2, Inf), 1))),
    `dordered.probit(1, c(0, 2))` = describe_counts(1:3, diff(stats::pnorm(c(-Inf, 0, 2, Inf), 1))),
    `dpois(3) T(2, 4)` = describe_counts(2:4, prop.table(stats::dpois(2:4, 3))), `dexp(2) T(1, )` = list(1.5, 0.25),
    `dpois(4)` = list(4, 4), `dpois(900)` = list(900, 900), `dbin(0.8, 10)` = list(8, 1.6)
  )
  set.seed(1)
  for (name in names(cases)) {
    draws <- simulate_bugs_nodes(load_test_model(paste("x ~", name), data = list(S = scale)), matrix(0, 5000, 0))
    variances <- cases[[name]][[2]]
    expect_true(all(abs(colMeans(draws) - cases[[name]][[1]]) <= 6 * sqrt(variances / 5000)), info = name)
    expect_true(all(abs(apply(draws, 2, stats::var) - variances) <= 0.25 * variances), info = name)
  }
  # Each standard deviation is half t.
  target <- load_test_model("P ~ dscaled.wishart(c(1, 3), 2); sd <- sqrt(inverse(P))")
  expect_gt(stats::ks.test(2 * stats::pt(simulate_bugs_nodes(target, matrix(0, 2000, 0), "sd[2,2]") / 3, 2) - 1,
                           "punif")$p.value, 1e-6)
})

test_that("nodes are selected by array, element or range, and described", {
  target <- load_test_model(
    "for (i in 1:2) { for (j in 2:3) { x[i, j] ~ dnorm(m + i, 1) } }; m ~ dnorm(5, 1); y ~ dnorm(x[1, 2], 1)",
    "k ~ dpois(2)", data = list(y = 7)
  )
  medians <- simulate_bugs_nodes(target, cbind(m = 1), c("x[, 3]", "y", "x", "x[1,2]"), central_mass = 0)
  expect_identical(medians, cbind(`x[1,3]` = 2, `x[2,3]` = 3, y = 7, `x[1,2]` = 2, `x[2,2]` = 3))
  for (name in c("w", "x[1,1]", "x[3,2]", "x[m]", "x[1]")) {
    expect_error(simulate_bugs_nodes(target, cbind(m = 1), name), class = "steinmc_error_unknown_node")
  }
  nodes <- describe_bugs_nodes(target)
  expect_identical(nodes$name[nodes$is_top_level], c("m", "k"))
  expect_identical(nodes$name[!nodes$is_predictive], c("x[1,2]", "m"))
  expect_identical(nodes$name[nodes$is_discrete], "k")
})

test_that("the normal CDF and the quantiles of counts agree with R's", {
  set.seed(1)
  x <- c(0, 8, -8, stats::runif(997, -9, 9))
  p <- c(0, 1, 0.5, 0.25, stats::runif(996))
  means <- stats::rexp(1000, 1 / 30)
  size <- c(5, 5, 1, 2, stats::rgeom(996, 0.02))
  target <- load_test_model(
    "zero ~ dnorm(0, 1); cdf <- phi(x + zero); counts <- c(qpois(p + zero, means), qbin(p + zero, chance, size))",
    data = list(x = x, p = p, means = means, size = size, chance = chance <- c(rep(0.5, 4), stats::runif(996)))
  )
  compute_node <- function(name) c(complete_bugs_draws(target, cbind(zero = 0), name))
  expect_lt(max(abs(compute_node("cdf") / stats::pnorm(x) - 1)), 2e-14)
  expect_identical(compute_node("counts"), c(stats::qpois(p, means), stats::qbinom(p, size, chance)))
})

test_that("a completed draw depends only on its point and its seed", {
  target <- load_test_model(
    "for (i in 1:9) { z[i] ~ dbern(p); y[i] ~ dnorm(z[i], 1); w[i] ~ dpois(z[i]) }; p ~ dunif(0, 1)",
    data = list(y = 1:9 / 9)
  )
  reduced <- reduce_bugs_target(target)
  whole <- complete_bugs_draws(reduced, cbind(p = 1:4 / 5), seeds = 11:14)
  expect_identical(colnames(whole), target$variables)
  expect_identical(complete_bugs_draws(reduced, cbind(p = 3:4 / 5), seeds = 13:14), whole[3:4, ])
})

test_that("a range in which the data are impossible is widened", {
  target <- load_test_model("U ~ dpois(60); y ~ dbin(p, U + 10); p ~ dunif(0, 1)", data = list(y = 50))
  reduced <- widen_count_limits(reduce_bugs_target(target), cbind(p = 0.7), 1e-11)
  expected <- log(sum(stats::dpois(0:500, 60) * stats::dbinom(50, 10:510, 0.7)))
  expect_equal(evaluate_target(reduced, c(p = 0.7))$log_density, expected, tolerance = 1e-11)
})

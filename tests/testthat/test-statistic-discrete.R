run_lenient_test <- function(...) stein_test(..., alpha = 1e-4, replicates = 9999)

replicate_rows <- function(log_density, ...) target_density(log_density, vectorised = TRUE, ...)

draw_indicators <- function(n, count, p) {
  matrix(stats::rbinom(n * count, 1, p), n, dimnames = list(NULL, sprintf("z[%d]", seq_len(count))))
}

new_bernoulli_target <- function(p, ...) replicate_rows(function(z) rowSums(stats::dbinom(z, 1, p, log = TRUE)), ...)

run_test_jumps <- function(x, target, budget = 1e5, lengths = nrow(x), threads = 1L) {
  draws <- score_draws(x, target, discrete = "all")
  run_discrete_jumps(draws, list(ess = nrow(x), blocks = list(lengths = lengths)), budget, threads)
}

test_that("fluxes match a reference implementation, by block, however the density is called", {
  set.seed(1)
  x <- cbind(y = stats::rexp(40), g = sample(2:4, 40, TRUE), k = stats::rbinom(40, 2, 0.5))
  compute_log_density <- function(p) -p[[1]] * p[[2]] + p[[2]] * p[[3]] / 3 - p[[3]]^2
  compute_flux <- function(p, j, to, f) {
    ratios <- vapply(to, function(value) compute_log_density(replace(p, j, value)) - compute_log_density(p), 0)
    sum(stats::plogis(ratios) * (f(to, ratios) - f(p[[j]], 0)))
  }
  reference <- t(apply(x, 1, function(p) {
    others <- list(setdiff(2:4, p[[2]]), intersect(p[[3]] + c(-1, 1), 0:2))
    c(
      vapply(2:4, function(state) compute_flux(p, 2, others[[1]], function(g, r) g == state), 0),
      compute_flux(p, 3, others[[2]], function(k, r) k),
      compute_flux(p, 3, others[[2]], function(k, r) (k - mean(x[, 3]))^2),
      compute_flux(p, 2, others[[1]], function(g, r) r) + compute_flux(p, 3, others[[2]], function(k, r) r)
    )
  }))
  declared <- list(support = c(g = "category", k = "integer"), lower = c(0, 2, 0), upper = c(Inf, 4, 2))
  targets <- list(list(compute_log_density), list(function(x) apply(x, 1, compute_log_density), vectorised = TRUE))
  for (target in targets) {
    fluxes <- run_test_jumps(x, do.call(target_density, c(target, declared)), lengths = c(15L, 25L))$fluxes
    expect_equal(cbind(fluxes$variables$sums, fluxes$log_density$sums), unname(rowsum(reference, rep(1:2, c(15, 25)))))
  }
})

test_that("every jump is reversible", {
  set.seed(2)
  for (trial in 1:20) {
    lower <- sample(-3:3, 1)
    spacing <- sample(3, 1)
    values <- lower + spacing * (seq_len(sample(2:12, 1)) - 1)
    draws <- score_draws(rep(values, 30), replicate_rows(function(x) -x^2), discrete = "all")
    lattice <- new_lattice(draws)
    from <- rep(values, each = lattice$neighbours)
    step <- spacing * sample(3, 1)
    to <- get_neighbour_values(
      lattice, rep(1L, length(from)), from, rep_len(seq_len(lattice$neighbours), length(from)), step
    )
    expect_true(all(to %in% c(values, NA)))
    expect_setequal(paste(from, to)[!is.na(to)], paste(to, from)[!is.na(to)])
  }
})

test_that("a wrong proportion is reported as a percentage, for the whole base name", {
  set.seed(3)
  result <- stein_test(draw_indicators(500, 6, 0.44), new_bernoulli_target(0.74))
  expect_identical(result$findings[1, c("kind", "variable")], data.frame(kind = "discrete", variable = "z"))
  expect_match(
    capture_print(result), "z is 1 in 4[0-9]% of the draws, over its 6 variables, and the target has about 7[2-6]%"
  )
  table <- summary(result)
  expect_lt(max(abs(table$target_centre - 0.74)), 0.06)
  expect_lt(max(abs(table$shift - (table$centre - 0.74) / sqrt(0.74 * 0.26)) / table$shift_se), 5)
})

test_that("effect sizes are marginal, where a continuous variable follows the indicators", {
  set.seed(4)
  draw_sample <- function(p) {
    z <- draw_indicators(1000, 1, p)
    cbind(z, y = stats::rnorm(1000, z))
  }
  target <- replicate_rows(function(x) stats::dbinom(x[, 1], 1, 0.7, log = TRUE) - (x[, 2] - x[, 1])^2 / 2)
  table <- summary(stein_test(draw_sample(0.2), target))
  expect_identical(table$variable, c("z[1]", "y"))
  expect_lt(max(abs(table$target_centre - 0.7)), 0.3)
  expect_lt(abs(table$target_centre[1] - 0.7), 0.12)
  expect_identical(run_lenient_test(draw_sample(0.7), target, effort = 0.2)$verdict, "not rejected")
})

test_that("counts, labels and couplings are tested", {
  set.seed(5)
  counts <- replicate_rows(function(k) stats::dpois(k, 400, log = TRUE), support = "integer", lower = 0)
  expect_identical(run_lenient_test(stats::rpois(1000, 400), counts)$verdict, "not rejected")
  expect_match(capture_print(stein_test(stats::rnbinom(1000, 300, mu = 400), counts, effort = 0.1)), "varies too much")
  labels <- replicate_rows(function(g) log(c(0.3, 0.4, 0.3))[g], support = "category", lower = 1, upper = 3)
  expect_match(
    capture_print(stein_test(sample(3, 1000, TRUE, c(2, 1, 2)), labels, effort = 0.1)), "is 2 in [12][0-9]% of"
  )
  spins <- 2 * draw_indicators(1000, 2, 0.5) - 1
  coupled <- stein_test(spins, replicate_rows(function(s) 0.4 * s[, 1] * s[, 2]), effort = 0.1)
  expect_match(coupled$findings$text[1], "likeliest states too seldom")
})

test_that("a rare state that no draw visits is no error, and a common one is", {
  set.seed(6)
  x <- cbind(y = stats::rnorm(500), z = 0)
  build_target <- function(p) {
    replicate_rows(function(x) stats::dbinom(x[, 2], 1, p, log = TRUE) - x[, 1]^2 / 2, support = c(z = "integer"),
            lower = c(z = 0), upper = c(z = 1))
  }
  expect_gt(stein_test(x, build_target(0.003))$components[["one discrete variable"]], 0.1)
  expect_identical(stein_test(x, build_target(0.2), effort = 0.1)$findings$variable[1], "z")
})

test_that("many indicators keep to the budget, and are all tested", {
  set.seed(7)
  rows <- 0
  target <- replicate_rows(function(z) {
    rows <<- rows + nrow(z)
    rowSums(z) * stats::qlogis(0.3)
  }, support = "integer", lower = 0, upper = 1)
  x <- draw_indicators(400, 300, 0.36)
  score_draws(x, target, discrete = "all")
  rows <- -rows
  result <- stein_test(x, target, effort = 0.1)
  expect_lte(rows, 15000)
  expect_identical(result$findings$variable[1], "z")
  expect_false(anyNA(summary(result)$p_location))
})

test_that("slow, stuck, tied and sorted discrete draws get the right verdict", {
  set.seed(8)
  expect_match(
    stein_test(cbind(z = rep(0:1, each = 200)), new_bernoulli_target(0.5, variables = "z"))$reason[1], "ESS of z"
  )
  binary <- new_bernoulli_target(0.3, support = "integer", lower = 0, upper = 1)
  expect_match(stein_test(numeric(200), binary)$reason[1], "stuck")
  z <- stats::rbinom(300, 1, 0.3)
  expect_identical(run_lenient_test(sort(z), binary, independent = TRUE)$verdict, "not rejected")
  expect_identical(stein_test(z, binary, weights = 1 + 4 * z, effort = 0.1)$verdict, "rejected")
  tied <- replicate_rows(function(x) ifelse(x[, 1] == x[, 2], 0, -Inf))
  expect_identical(stein_test(unname(cbind(z, z)), tied)$reason_code, "no_flux")
})

test_that("no function drops a discrete variable in silence", {
  set.seed(9)
  x <- cbind(y = stats::rnorm(100), draw_indicators(100, 1, 0.3))
  target <- replicate_rows(function(x) -x[, 1]^2 / 2 + stats::qlogis(0.3) * x[, 2])
  for (f in c(stein_discrepancy, stein_matrix, stein_trace, stein_weights, stein_witness, stein_modes)) {
    expect_abort(f(x, target), "\"z\\[1\\]\" is discrete")
  }
  expect_abort(stein_thin(x, 5, target), "is discrete")
  expect_abort(stein_compare(list(a = x), target), "is discrete")
  expect_identical(stein_estimate(x, target)$mean[2], mean(x[, 2]))
  untested <- list(
    stein_linear_test(x, target, alpha = 1e-6), run_lenient_test(x, target, effort = 0),
    run_lenient_test(x, target, kernel = kernel_imq())
  )
  for (result in untested) expect_match(capture_print(result), "Not tested, as discrete: z\\[1\\]")
})

test_that("a density that fails beyond an undeclared bound is taken for zero there", {
  set.seed(10)
  target <- target_density(function(k) log(1:3)[[k]], support = "integer", compile = FALSE)
  result <- run_lenient_test(sample(3, 300, TRUE, 1:3), target)
  expect_identical(result$verdict, "not rejected")
  expect_match(result$notes, "failed away from the draws")
})

test_that("the fluxes of products match a reference implementation", {
  set.seed(11)
  x <- cbind(a = stats::rbinom(60, 1, 0.4), b = stats::rbinom(60, 1, 0.6), c = stats::rbinom(60, 1, 0.5))
  compute_log_density <- function(z) z[[1]] * z[[2]] - z[[3]] / 2
  compute_flux <- function(pair, z) {
    compute_product <- function(z) prod((z - colMeans(x))[pair])
    sum(vapply(1:3, function(j) {
      flipped <- replace(z, j, 1 - z[j])
      stats::plogis(compute_log_density(flipped) - compute_log_density(z)) *
        (compute_product(flipped) - compute_product(z))
    }, 0))
  }
  pairs <- utils::combn(3, 2)
  reference <- t(apply(x, 1, function(z) apply(pairs, 2, compute_flux, z)))
  fluxes <- run_test_jumps(x, target_density(compute_log_density), lengths = c(25L, 35L))$fluxes$pairs
  expect_equal(fluxes$sums, unname(rowsum(reference, rep(1:2, c(25, 35)))))
  expect_identical(fluxes$variables, t(matrix(colnames(x)[pairs], 2)))
})

test_that("two fair coins that always flip together are rejected and named, alone or among many", {
  skip_on_cran()
  set.seed(12)
  for (count in c(2, 300)) {
    x <- draw_indicators(500, count, 0.5)
    target <- replicate_rows(function(z) numeric(nrow(z)), support = "integer", lower = 0, upper = 1)
    expect_identical(run_lenient_test(x, target, effort = 0.5)$verdict, "not rejected")
    x[, count] <- x[, 1]
    result <- stein_test(x, target, effort = 0.5)
    expect_identical(result$verdict, "rejected")
    expect_identical(result$findings$kind[1], "dependence")
    expect_identical(result$findings$variable[1], sprintf("z[1], z[%d]", count))
    expect_match(result$findings$text[1], "more positive")
  }
})

test_that("a weak dependence that all indicators share is rejected", {
  skip_on_cran()
  set.seed(17)
  x <- draw_indicators(500, 100, stats::rbeta(500, 15, 35))
  result <- stein_test(x, new_bernoulli_target(0.3), effort = 0.4)
  expect_lt(result$components[["discrete pairs together"]], 0.01)
  expect_identical(result$findings$variable[result$findings$kind == "dependence"][1], "z")
})

test_that("rare categories that no draw visits are no error", {
  set.seed(18)
  probabilities <- proportions(stats::dnorm(1:30, 15, 3.5))
  target <- replicate_rows(function(g) log(probabilities)[g], support = "category", lower = 1, upper = 30)
  p_values <- replicate(5, stein_test(sample(30, 300, TRUE, probabilities), target, effort = 0.07)$p.value)
  expect_gt(stats::median(p_values), 0.01)
})

test_that("a category that follows the spread of a continuous variable is named", {
  set.seed(13)
  m <- stats::rnorm(1000)
  g <- ifelse(abs(m) + stats::rnorm(1000) > 1.3, 3, sample(2, 1000, TRUE))
  probabilities <- proportions(tabulate(g))
  target <- replicate_rows(
    function(x) log(probabilities)[x[, 2]] - x[, 1]^2 / 2, support = c(g = "category"), lower = c(g = 1),
    upper = c(g = 3)
  )
  expect_match(stein_test(cbind(m, g), target)$findings$text[1], "g = 3 and the spread of m is more positive")
})

test_that("rare states that never coincide are no error", {
  set.seed(14)
  x <- 0 * draw_indicators(2000, 10, 0.5)
  x[cbind(sample(2000, 300), 1:10)] <- 1
  expect_gt(stein_test(x, new_bernoulli_target(0.015))$components[["discrete pairs"]], 0.05)
})

test_that("counts with fixed totals jump in pairs, within each row", {
  set.seed(15)
  probabilities <- c(0.2, 0.3, 0.5)
  target <- target_bugs(
    "model { for (i in 1:2) { x[i, 1:3] ~ dmulti(p[], 10) }; k ~ dpois(3) }", list(p = probabilities)
  )
  draw_sample <- function(second) {
    x <- t(rbind(stats::rmultinom(1000, 10, probabilities), stats::rmultinom(1000, 10, second), stats::rpois(1000, 3)))
    colnames(x) <- c(sprintf("x[%d,%d]", rep(1:2, each = 3), 1:3), "k")
    x
  }
  lattice <- run_test_jumps(draw_sample(probabilities), target)$lattice
  expect_setequal(
    unname(split(lattice$label, lattice$unit)), list(sprintf("x[1,%d]", 1:3), sprintf("x[2,%d]", 1:3), "k")
  )
  expect_identical(run_lenient_test(draw_sample(probabilities), target)$verdict, "not rejected")
  expect_identical(stein_test(draw_sample(c(0.26, 0.27, 0.47)), target, effort = 0.2)$findings$variable[1], "x[2,1]")
})

test_that("a total that the density enforces is found whatever the names", {
  set.seed(16)
  target <- replicate_rows(function(x) ifelse(rowSums(x[, 1:3, drop = FALSE]) == 1, x[, 1] + x[, 4], -Inf))
  draw_sample <- function(log_odds) {
    x <- cbind(t(stats::rmultinom(1000, 1, exp(c(log_odds, 0, 0)))), stats::rbinom(1000, 1, stats::plogis(1)))
    colnames(x) <- letters[1:4]
    x
  }
  expect_identical(run_lenient_test(draw_sample(1), target)$verdict, "not rejected")
  expect_identical(stein_test(draw_sample(0.4), target, effort = 0.2)$findings$variable[1], "a")
})

test_that("many variables with few jumps each keep the level", {
  skip_on_cran()
  set.seed(19)
  target <- target_bugs("model { for (j in 1:150) { k[j] ~ dpois(4) } }")
  p_values <- replicate(12, {
    x <- matrix(stats::rpois(45000, 4), 300, dimnames = list(NULL, sprintf("k[%d]", 1:150)))
    stein_test(x, target, effort = 0.1)$components[["one discrete variable"]]
  })
  expect_lt(sum(p_values <= 0.05), 6)
})

test_that("draws whose only autocorrelation is in a discrete variable get a verdict", {
  set.seed(1)
  z <- cumsum(stats::runif(1000) < 0.2) %% 2
  x <- cbind(y = stats::rnorm(1000, z / 20), z)
  target <- target_density(function(p) -(p[["y"]] - p[["z"]] / 20)^2 / 2, support = c(z = "integer"), lower = c(z = 0),
                           upper = c(z = 1))
  result <- stein_test(x, target, alpha = 0.001)
  expect_lt(result$ess, 500)
  expect_identical(result$verdict, "not rejected")
  expect_false(anyNA(result$diagnostics$passed))
})

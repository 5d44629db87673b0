# The true errors of the rows of `table`, given a large sample of its quantities under the target.
compute_true_errors <- function(table, exact) {
  exact <- as.matrix(exact)
  sd <- rep(apply(exact, 2, stats::sd), each = 4)
  quantiles <- apply(exact, 2, stats::quantile, c(0.05, 0.95), type = 1)
  differences <- table$value - c(rbind(colMeans(exact), 0, quantiles))
  ifelse(table$statistic == "sd", log(abs(table$value) / sd), differences / sd)
}

# Intervals are doubled in width, and allow for the noise of `exact`, so that no seed fails.
expect_covered <- function(result, exact, min_determined = 0) {
  table <- as.data.frame(result)
  truth <- compute_true_errors(table, exact)
  margin <- 0.04 + ifelse(is.finite(table$upper - table$lower), (table$upper - table$lower) / 2, 0.1)
  expect_true(all(truth >= table$lower - margin & truth <= table$upper + margin))
  expect_gte(mean(table$status != "undetermined"), min_determined)
}

get_row <- function(result, variable, statistic) {
  table <- as.data.frame(result)
  table[table$variable == variable & table$statistic == statistic, ]
}

compute_log_tau <- function(x) cbind(log_tau = log(x[, "tau"]))

test_that("centred eight schools without its neck has an sd ratio of 0.66, in the report and in the test", {
  skip_on_cran()
  set.seed(1)
  x <- draw_schools(4000, missing = 0.12)
  divergent <- seq_len(4000) %in% sample(which(x[, "tau"] < 1), 15)
  result <- check_accuracy(cbind(x, divergent__ = divergent), new_schools_target(), f = compute_log_tau)
  exact <- draw_schools(5e4)
  expect_covered(result, cbind(exact, compute_log_tau(exact)), 0.8)
  row <- get_row(result, "log_tau", "sd")
  expect_identical(row$status, "outside")
  expect_lt(abs(row$error - log(0.66)), row$upper - row$lower + 0.03)
  expect_lt(row$upper - row$lower, 0.25)
  expect_equal(row$value, stats::sd(log(x[, "tau"])))
  expect_match(result$notes[1], "^15 of 4,000 .* tau is low")
  expect_match(result$conclusion, "5% quantile of log_tau, too high")
  expect_named(result$table, c("variable", "statistic", "value", "reference", "error", "lower", "upper", "status"))
  expect_output(print(result), "log_tau +q5")
  withr::local_pdf(NULL)
  expect_invisible(plot(result))
  expect_invisible(plot(result, variables = "theta"))

  row <- summary(stein_test(x, new_schools_target()))[1, ]
  expect_lt(abs(row$spread - 0.66), 4 * row$spread_se)
})

test_that("weights count, and the result does not depend on the threads", {
  set.seed(2)
  x <- stats::rnorm(5000, sd = 2)
  run_check <- function(...) withr::with_seed(1, check_accuracy(x, target_normal(1), ...))
  weighted <- run_check(weights = stats::dnorm(x, 1) / stats::dnorm(x, 0, 2))
  expect_identical(unique(weighted$table$status), "within")
  expect_covered(run_check(threads = 1), stats::qnorm(stats::ppoints(1e4), 1), 0.75)
  expect_identical(run_check(threads = 1), run_check(threads = 2))
})

test_that("discrete variables, and a density with a jump, get their true errors", {
  set.seed(3)
  draw_mixture <- function(n, probability) {
    z <- stats::rbinom(n, 1, probability)
    cbind(z = z, y = stats::rnorm(n, z))
  }
  mixture <- target_density(function(x) stats::dbinom(x[1], 1, 0.3, log = TRUE) - (x[2] - x[1])^2 / 2)
  expect_covered(check_accuracy(draw_mixture(2000, 0.7), mixture), draw_mixture(5e4, 0.3), 0.6)
  poisson <- target_density(function(k) stats::dpois(k, 30, log = TRUE), lower = 0, support = "integer")
  expect_covered(check_accuracy(stats::rpois(2000, 36), poisson), stats::qpois(stats::ppoints(1e4), 30), 0.5)
  tripled <- target_density(function(x) log(3) * (x > 0) - x^2 / 2)
  exact <- abs(stats::rnorm(5e4)) * ifelse(stats::runif(5e4) < 0.75, 1, -1)
  expect_covered(check_accuracy(stats::rnorm(2000), tripled), exact, 0.5)
})

test_that("a missed mode counts", {
  set.seed(4)
  target <- target_density(function(x) log(0.7 * exp(-sum(x^2) / 2) + 0.3 * exp(-sum((x - c(12, 0))^2) / 2)))
  result <- check_accuracy(draw_normals(2000, 2), target)
  expect_covered(result, draw_normals(5e4, 2) + cbind(12 * (stats::runif(5e4) < 0.3), 0), 0.6)
  expect_identical(result$table$status[1:2], c("outside", "outside"))
  # The draws' control variates are exact for their own mode, and must not be trusted where no chains can run.
  expect_false("within" %in% check_accuracy(draw_normals(2000, 2), target, effort = 0.004)$table$status)
})

test_that("scores alone bound the errors that their control variates predict, and no others", {
  set.seed(5)
  x <- draw_funnel(3000, shift = 0.6)
  result <- check_accuracy(x, score = unname(compute_funnel_score(x)), f = function(x) x[, 1]^2)
  result$table <- result$table[1:4, ]
  expect_covered(result, stats::qnorm(stats::ppoints(1e4), sd = 2), 0.75)
  x <- draw_wave(2000, shift = 0.6)
  table <- as.data.frame(check_accuracy(x, score = unname(compute_wave_score(x)), f = function(x) x[, 1]^2))
  expect_true(all(table$lower == -Inf & table$upper == Inf & table$status == "undetermined"))
})

test_that("chains that have not converged, and heavy tails, leave a side unbounded", {
  skip_on_cran()
  set.seed(6)
  for (effort in c(0.001, 0.03)) {
    result <- check_accuracy(draw_wave(1000, shift = 0.6), new_wave_target(), effort = effort)
    expect_false(result$converged)
    expect_true(all(result$table$upper - result$table$lower == Inf))
    expect_gt(result$required_effort, effort)
    expect_lte(result$evaluations, effort * accuracy_evaluation_budget)
  }
  row <- check_accuracy(stats::rnorm(1000), target_student(1.5), effort = 0.2)$table[2, ]
  expect_identical(row$lower, -Inf)
})

test_that("saved derived quantities get rows, unless they are simulated or differ", {
  set.seed(7)
  target <- target_bugs("model { tau ~ dgamma(5, 5); sigma <- 1 / sqrt(tau); other <- 2 * tau }", list())
  tau <- stats::rgamma(2000, 5, 8)
  result <- check_accuracy(cbind(tau, sigma = tau^-0.5, other = stats::rnorm(2000)), target)
  expect_identical(unique(result$table$variable), c("tau", "sigma"))
  exact <- stats::qgamma(stats::ppoints(1e4), 5, 5)
  expect_covered(result, cbind(exact, exact^-0.5), 0.6)
})

test_that("chains that start far from a hierarchy's bulk reach it, and its neck is not called a mode", {
  skip_on_cran()
  set.seed(8)
  y <- 240 + 15 * stats::qnorm(stats::ppoints(12))
  target <- target_density(function(x) {
    sum(stats::dnorm(x[4:15], x[1], x[2], log = TRUE), stats::dnorm(y, x[4:15], x[3], log = TRUE),
        stats::dnorm(y + 3, x[4:15], x[3], log = TRUE), stats::dnorm(x[1], 0, 100, log = TRUE))
  }, lower = c(-Inf, 0, 0, rep(-Inf, 12)))
  x <- cbind(draw_normals(500, 1), exp(draw_normals(500, 2) / 10 + rep(c(1, 5.5), each = 500)), draw_normals(500, 12))
  result <- check_accuracy(x, target)
  expect_true(result$converged)
  expect_lt(max(abs(result$table$reference[result$table$statistic == "mean"][4:15] - y - 1.5)), 2)
  expect_false(any(grepl("modes", check_accuracy(draw_schools(2000), new_schools_target())$notes)))
})

test_that("the saved nodes of a BUGS fit get the rows, whether others were not saved or are constant", {
  skip_on_cran()
  set.seed(9)
  target <- target_bugs("model { tau ~ dgamma(5, 5); sigma <- 1 / sqrt(tau); b ~ dnorm(0, tau); y ~ dnorm(b, 1.0E-6) }",
                        list(y = 0))
  result <- suppressMessages(check_accuracy(cbind(sigma = stats::rgamma(1000, 5, 8)^-0.5), target, f = log))
  exact <- stats::qgamma(stats::ppoints(1e4), 5, 5)^-0.5
  expect_covered(result, cbind(exact, log(exact)), 0.6)

  target <- target_bugs(
    "model { for (i in 1:2) { z[i] ~ dbern(psi); y[i] ~ dbern(z[i] / 2) }; psi ~ dunif(0, 1); count <- sum(z) }",
    list(y = 1:0)
  )
  draw_occupancy <- function(n) {
    z <- stats::rbinom(n, 1, 0.5)
    cbind(psi = stats::rbeta(n, 2 + z, 2 - z), `z[1]` = 1, `z[2]` = z, count = 1 + z)
  }
  for (saved in list(1:3, c(1, 4))) {
    result <- check_accuracy(draw_occupancy(1000)[, saved], target)
    exact <- draw_occupancy(5e4)[, setdiff(saved, 2)]
    expect_identical(unique(result$table$variable), colnames(exact))
    expect_covered(result, exact, 0.6)
  }
})

test_that("bad arguments are refused", {
  x <- draw_normal_matrix(100, 2)
  expect_abort(check_accuracy(x, target_normal(), tolerance = 0), "tolerance")
  expect_abort(check_accuracy(x, target_normal(), effort = -1), "effort")
  expect_abort(check_accuracy(x, target_normal(), tolerence = 1), "tolerence")
  expect_abort(check_accuracy(x[1:5, ], target_normal()), "5 draws")
  expect_abort(check_accuracy(x, target_normal(), f = sum), "each of the 100 draws")
  expect_abort(check_accuracy(x, target_normal(), f = function(x) 1 / (seq_len(nrow(x)) - 7)), "row 7")
})

test_that("the bound on a variance covers the part of a long tail that a sample misses", {
  bound_variance <- function(x) stats::var(x) * (1 + describe_tails(x / stats::sd(x), TRUE)$unseen_variance)
  probabilities <- (seq_len(1e4) - 0.3) / (1e4 + 0.5)
  student <- stats::qt(probabilities, 3)
  expect_lt(stats::var(student), 2.85)
  expect_gt(bound_variance(student), 3)
  expect_lt(bound_variance(student), 4)
  expect_equal(bound_variance(stats::qnorm(probabilities)), 1, tolerance = 0.01)
})

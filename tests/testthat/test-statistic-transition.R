run_transitions <- function(x, target, effort = 1, threads = 1L) {
  draws <- score_draws(x, target, discrete = "some")
  marginals <- new_marginal_transforms(draws, seq_len(nrow(x)), rep(1, nrow(x)))
  advance_transitions(start_transitions(draws, nrow(x), marginals, effort), threads)
}

test_that("HMC and random walks leave the target invariant, with constraints and fixed variables too", {
  skip_on_cran()
  set.seed(1)
  label <- stats::rbinom(1000, 1, 0.5)
  case <- support_cases$simplex
  cases <- list(
    list(draw_wave(1000), new_wave_target()), list(draw_wave(1000), new_wave_target(score = NULL)),
    list(draw_schools(1000), new_schools_target()), list(case$draw(1000), new_support_target(case, case$score)),
    list(cbind(stats::rexp(1000, 1 + 9 * label), label), target_density(
      function(x) -x[, 1] * (1 + 9 * x[, 2]), function(x) cbind(-1 - 9 * x[, 2], 0),
      lower = c(0, -Inf), vectorised = TRUE
    ))
  )
  for (case in cases) {
    transitions <- run_transitions(case[[1]], case[[2]], effort = 0.5)
    for (f in c(identity, compute_soft_square)) {
      change <- f(transitions$end) - f(transitions$start)
      expect_lt(max(abs(colMeans(change)) / apply(change, 2, stats::sd)) * sqrt(nrow(change)), 4.5)
      expect_gt(mean(change^2), 0.02)
    }
  }
})

test_that("transitions do not depend on the threads, or on whether the target is vectorised", {
  x <- draw_normal_matrix(300, 3)
  get_first_stage <- function(target, threads = 1L) {
    withr::with_seed(1, run_transitions(x, target, effort = 0.1, threads = threads))$values[[2]]
  }
  expect_identical(get_first_stage(target_student(4), 2L), get_first_stage(target_student(4)))
  vectorised <- target_density(function(x) -rowSums(x^2) / 2, function(x) -x, vectorised = TRUE)
  expect_equal(get_first_stage(vectorised), get_first_stage(target_density(compute_log_kernel, function(x) -x)))
  expect_equal(get_first_stage(vectorised), get_first_stage(target_normal()))
})

test_that("sweeps stay on the lattice and converge to the target, whether or not it is vectorised", {
  skip_on_cran()
  set.seed(5)
  # A sign, a category in steps of 10, and an even count.
  values <- list(s = c(-1, 1), z = c(10, 20, 30), k = seq(0, 24, by = 2))
  masses <- list(c(0.3, 0.7), c(0.2, 0.5, 0.3), stats::dbinom(0:12, 12, 0.4))
  compute_log_mass <- function(x) {
    indices <- mapply(match, x, values)
    stopifnot(!anyNA(indices))
    sum(log(mapply(`[`, masses, indices)))
  }
  x <- vapply(values, sample, numeric(400), 400, replace = TRUE)
  run_sweeps <- function(target) {
    draws <- score_draws(x, target, discrete = "all")
    withr::with_seed(1, run_reference_chains(draws, 60000, 1L))
  }
  transitions <- run_sweeps(target_density(compute_log_mass))
  expect_null(transitions$failure)
  expect_lte(transitions$evaluations, 60000)
  for (j in seq_along(values)) {
    frequencies <- proportions(tabulate(match(transitions$fixed[, j], values[[j]]), length(values[[j]])))
    expect_lt(max(abs(cumsum(frequencies - masses[[j]]))), 0.12)
  }
  vectorised <- target_density(function(x) apply(x, 1, compute_log_mass), vectorised = TRUE)
  expect_identical(run_sweeps(vectorised)$fixed, transitions$fixed)
})

test_that("transitions detect a shift along a wave, and do not overestimate it", {
  skip_on_cran()
  set.seed(2)
  x <- draw_wave(2000, shift = 0.5)
  result <- stein_test(x, new_wave_target())
  expect_lt(result$components[["moved mean"]], 0.005)
  row <- summary(result)[1, ]
  expect_gt(row$shift, 0.05)
  expect_lt(row$shift, 0.5 + 4 * row$shift_se)
  expect_identical(result$findings$variable[1], "x")
  expect_true(is.na(summary(stein_test(x, new_wave_target(), effort = 0))$shift[1]))
})

test_that("transitions respect their budget, and are skipped where the scores have adequate power", {
  skip_on_cran()
  set.seed(3)
  count_extra_evaluations <- function(x, log_density, score, ...) {
    rows <- 0
    wrap_with_counter <- function(f) {
      if (!is.null(f)) function(x) {
        rows <<- rows + nrow(x)
        f(x)
      }
    }
    target <- new_wave_target(wrap_with_counter(log_density), wrap_with_counter(score))
    score_draws(x, target)
    scoring <- rows
    result <- stein_test(x, target, ...)
    # The search for modes costs about what scoring 2,000 draws does, and looks at up to 1,000 of them.
    searching <- if (is.null(result$search$climbs)) 0 else 4 * scoring + 2000
    expect_lte(rows - 2 * scoring - searching, result$evaluations %||% Inf)
    if (is.null(result$search$climbs)) rows - 2 * scoring else result$evaluations
  }
  for (shift in c(0, 1)) {
    x <- draw_wave(1000, shift)
    used <- c(
      count_extra_evaluations(x, compute_wave_log_density, compute_wave_score) / 150000,
      count_extra_evaluations(x, compute_wave_log_density, NULL, effort = 0.2) / 30000
    )
    expect_gt(min(used), 0.25)
    # The effect sizes of a rejection have a budget of their own.
    expect_lte(max(used), 2)
  }
  expect_identical(count_extra_evaluations(x, compute_wave_log_density, compute_wave_score, effort = 0), 0)
  expect_equal(count_extra_evaluations(draw_normals(1000, 3) + 0.3, function(x) -rowSums(x^2) / 2, function(x) -x), 0)
})

test_that("an error away from the draws does not lose the result", {
  skip_on_cran()
  set.seed(4)
  x <- draw_wave(1000, shift = 0.6)
  wrap_with_failure <- function(f) {
    function(points) if (any(points[, 1] < min(x[, 1]) - 0.1)) stop("too {far}") else f(points)
  }
  result <- stein_test(
    x, new_wave_target(wrap_with_failure(compute_wave_log_density), wrap_with_failure(compute_wave_score))
  )
  expect_identical(result$verdict, "rejected")
  expect_match(capture_print(result), "failed away from the draws.*too \\{far\\}")
})

test_that("transitions give no effect size when every variable has very heavy tails", {
  set.seed(9)
  result <- stein_test(stats::rcauchy(1000, scale = 2), target_student(1), effort = 0.1)
  expect_identical(result$verdict, "rejected")
  expect_gt(result$evaluations, 0)
  expect_identical(unlist(summary(result)[c("shift", "spread")]), c(shift = NA_real_, spread = NA_real_))
})

test_that("a function that calls a solver gets a smaller budget, and its output is discarded", {
  set.seed(1)
  call_count <- 0
  target <- target_density(function(x) {
    call_count <<- call_count + 1
    if (max(abs(x)) > 20) cat("solver failed\n")
    -stats::integrate(identity, 0, x[1])$value - 50 * (x[2] - x[1]^2)^2
  })
  z <- matrix(stats::rnorm(600), 300)
  output <- utils::capture.output(result <- stein_test(cbind(z[, 1], z[, 1]^2 + z[, 2] / 10), target))
  expect_length(output, 0)
  expect_lte(result$evaluations, 2 * slow_target_budget[["min"]])
  expect_lt(call_count, 20000)
})

test_that("only a solver makes a function count as slow", {
  find_root <- function(x) uniroot(function(y) y^3 + y - x, c(-99, 99))$root
  recurse <- function(x) if (x > 1) recurse(x / 2) else x
  expect_true(calls_solver(function(x) -sum(vapply(x, find_root, 0)^2)))
  expect_true(calls_solver(function(x) stats::optim(x, sum)$value))
  expect_false(calls_solver(function(x) Reduce(`+`, Map(recurse, x)) + stats::ptukey(x, 2, 3) + stats::D(x, "y")))
  expect_false(calls_solver(sum))
  make_density <- function(prior = stop("no prior")) function(x) if (FALSE) prior else x
  expect_false(calls_solver(make_density()))
})

get_scored_points <- function(x, target) unclass(score_draws(x, target))[c("position", "score")]

test_that("flows recover a hierarchy's members, parent, rate and data precisions", {
  set.seed(1)
  points <- get_scored_points(draw_schools(500), new_schools_target())
  flows <- find_flows(points)
  expect_length(flows, 1)
  flow <- flows[[1]]
  expect_identical(flow[c("coordinate", "rate")], list(coordinate = 1L, rate = 2))
  expect_setequal(flow$members, 3:10)
  expect_true(all(flow$parents[1, ] == 2))
  expect_equal(flow$coefficients[1, ], 1 / schools$se[flow$members - 2]^2, tolerance = 1e-3)
  # The members' conditionals are normal, so their non-centred forms are standard normal.
  decentred <- decentre_points(flows, points)
  expect_equal(decentred$score[, 3:10], -decentred$position[, 3:10], tolerance = 1e-3)
  expect_equal(recentre_points(flows, decentred)[1:2], points, ignore_attr = TRUE)
})

test_that("an exhaustive search finds the funnel of a non-centred hierarchy", {
  set.seed(5)
  y <- stats::rnorm(30, 0, 1.5)
  target <- target_density(function(x) -sum(x^2, (y - exp(x[1]) * x[-1])^2) / 2)
  fit <- metropolis(target, 50, numeric(31), proposal = proposal_nuts())
  expect_identical(get_fit_state(fit)$flows[[1]][c("coordinate", "rate")], list(coordinate = 1L, rate = -2))
  # Over this wide a range, only a multiplier's flow makes the members standard normal.
  points <- get_scored_points(draw_normals(200, 31), target)
  decentred <- decentre_points(find_flows(points, is_exhaustive = TRUE)[1], points)
  expect_equal(decentred$score[, -1], -decentred$position[, -1], tolerance = 1e-3)
})

test_that("an exhaustive search finds every member of a binomial hierarchy", {
  set.seed(6)
  y <- stats::rbinom(20, 50, stats::plogis(stats::rnorm(20, 0, 0.4)))
  target <- target_density(function(x) {
    b <- x[-(1:2)]
    sum(stats::dbinom(y, 50, stats::plogis(x[2] + b), TRUE), stats::dnorm(b, 0, exp(x[1]), TRUE), -(x[1] + 1)^2)
  })
  fit <- metropolis(target, 20, numeric(22), proposal = proposal_nuts())
  expect_true(all(3:22 %in% get_fit_state(fit)$flows[[1]]$members))
})

test_that("flows are found in any units, and not where there is no hierarchy", {
  set.seed(2)
  x <- draw_funnel(500)
  units <- rep(c(-1e3, rep(1e-6, 4)), each = 500)
  flows <- find_flows(list(position = unname(x * units + 1), score = unname(compute_funnel_score(x) / units)))
  expect_equal(flows[[1]]$rate, -1e-3, tolerance = 0.05)
  expect_setequal(flows[[1]]$members, 2:5)
  x <- draw_normals(500, 20)
  expect_length(find_flows(list(position = x, score = -x)), 0)
  expect_length(find_flows(list(position = x[, 1, drop = FALSE], score = -x[, 1, drop = FALSE])), 0)
  expect_length(find_flows(list(position = 0 * x, score = x)), 0)
})

test_that("the non-centred score is the gradient of the non-centred log density, for any flows", {
  set.seed(3)
  draw_flow <- function(coordinate, members, parent) {
    list(
      coordinate = coordinate, rate = stats::rnorm(1), step = 1, centre = stats::rnorm(5), members = members,
      is_multiplier = coordinate == 2, parents = matrix(parent, 1, 2), coefficients = matrix(stats::runif(12), 6)
    )
  }
  flows <- list(draw_flow(1L, 4:5, 3L), draw_flow(2L, c(1L, 3L), 4L))
  compute_log_density <- function(z) {
    with(recentre_points(flows, list(position = z)), -rowSums(position^2) / 2 - log_jacobian)
  }
  x <- draw_normals(1, 5)
  z <- decentre_points(flows, list(position = x, score = -x))
  nearby <- z$position[rep(1, 5), ]
  differences <- compute_log_density(nearby + diag(5) * 1e-6) - compute_log_density(nearby - diag(5) * 1e-6)
  expect_equal(drop(z$score), differences / 2e-6, tolerance = 1e-6)
})

test_that("steps along flows, and trajectories in their coordinates, fill the neck of a funnel", {
  skip_on_cran()
  set.seed(4)
  x <- draw_schools(2000, missing = 0.12)
  for (vectorised in c(TRUE, FALSE)) {
    draws <- score_draws(x[seq_len(if (vectorised) 2000 else 300), ], new_schools_target(vectorised))
    flows <- find_flows(draws)
    hmc <- list(kind = "hmc", scale = 0.3, steps = 4, jitter = 0.3)
    for (stage in list(list(iterations = 15), list(iterations = 8, transition = hmc))) {
      log_tau <- move_chains(draws[c("target", "position")], c(stage, list(flows = flows)), 1L)$position[, 1]
      missing <- mean(log_tau < schools$quantile(0.12))
      expect_lt(abs(missing - 0.12), 0.02 + 4 * sqrt(0.12 * 0.88 / length(log_tau)))
    }
  }
})

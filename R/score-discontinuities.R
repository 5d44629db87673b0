# Finds the variables in which the density jumps, or ends at an undeclared boundary. Stein's identity fails for their
# scores. The search uses no random numbers, and evaluates the target in a few batches.

get_discontinuous_coordinates <- function(draws) which(draws$space$coordinate_columns %in% draws$space$discontinuous)

has_discontinuities <- function(draws) length(draws$space$discontinuous) > 0

# Adds the columns that are `discontinuous` to the space of scored draws. A constraint group counts as a whole.
mark_discontinuities <- function(draws, threads) {
  if (ncol(draws$position) == 0) {
    return(draws)
  }
  draws <- mark_point_masses(draws)
  space <- draws$space
  columns <- c(draws$target[["discontinuous"]], space$point_masses)
  if (nrow(draws$position) >= min_structure_draws && needs_probing(draws)) {
    known <- which(space$coordinate_columns %in% columns)
    columns <- c(columns, space$coordinate_columns[probe_discontinuities(draws, known, resolve_threads(threads))])
  }
  if (length(columns) == 0) {
    return(draws)
  }
  columns <- setdiff(get_fixed_columns(exclude_variables(space, columns)), get_fixed_columns(space))
  if (length(columns) > 0) draws$space$discontinuous <- columns
  add_checksum(draws)
}

# A subprocess is started for probing only if the scores misfit at this level, with a Bonferroni correction.
subprocess_probe_alpha <- 0.2

# The other built-in targets are smooth.
needs_probing <- function(draws) {
  target <- draws$target
  if (!isTRUE(target$kind %in% c("density", "compiled", "graph")) || !has_log_density(target)) {
    return(FALSE)
  }
  if (!isTRUE(target[["is_subprocess"]])) {
    return(TRUE)
  }
  z <- summarise_score_fit(draws)$z
  any(z > stats::qnorm(subprocess_probe_alpha / 4 / length(z), lower.tail = FALSE))
}

# `rows`: the most draws that are screened for extremes. `rays` and `segments`: see select_probe_lines(). A jump that
# separates a tenth of the draws from the rest crosses one of the segments with probability 0.96.
probe_counts <- c(rows = 5000, rays = 300, segments = 16)

# A ray moves a draw away from the median by this fraction of its distance. Under a normal target, 1% of the rays cross
# a boundary 2.5 standard deviations out, and 1 in 1e7 one at 6. The gap between a boundary and the nearest draw is
# inversely proportional to the ESS, so below `min_test_ess` a coordinate's rays lengthen likewise.
ray_extension <- 0.15

# By column. For an autoregression, the ESS is about the sum of squared increments over four times the variance. Unlike
# a sum of autocorrelations, that still falls in a run shorter than a few autocorrelation times.
compute_ray_extensions <- function(position) {
  ess <- colSums(diff(position)^2) / (4 * summarise_columns(position)$sd^2)
  ray_extension * pmax(1, min_test_ess / pmax(1, ess), na.rm = TRUE)
}

# The density is negligible where its log is below the draws' median by `base`, plus `per_coordinate` for the fall along
# a ray. Then so is a boundary at which it vanishes as fast as the distance to the power 1.5.
negligible_log_density <- c(base = 20, per_coordinate = 1 / 3)

#' @param known Integer vector: coordinates that are known to be discontinuous.
#' @return Those, and the others that are found. Each round holds the known ones fixed, so that they mask no others.
#' @noRd
probe_discontinuities <- function(draws, known, threads) {
  rows <- select_spaced_rows(nrow(draws$position), probe_counts[["rows"]])
  columns <- summarise_score_fit(draws, rows, function(position) {
    c(compute_column_medians(position), list(
      lowest = rows[apply(position, 2, which.min)], highest = rows[apply(position, 2, which.max)],
      extension = compute_ray_extensions(position)
    ))
  })
  evaluate_density <- function(position, row) {
    compute_jump_ratios(draws$target, list(position = position, fixed = draws$fixed[row, , drop = FALSE]),
                        threads)$log_density
  }
  typical <- rows[select_spaced_rows(length(rows), min_structure_draws)]
  d <- ncol(draws$position)
  log_density <- evaluate_density(draws$position[typical, , drop = FALSE], typical)
  floor <- stats::median(log_density[is.finite(log_density)]) - sum(negligible_log_density * c(1, d))
  # Zero densities are clamped to a finite value far below the floor, so that a boundary is one more jump.
  probe <- list(
    space = draws$target$space, floor = floor, width = get_evaluation_width(draws$target),
    evaluate = function(position, row) pmax(evaluate_density(position, row), floor - 1000)
  )
  while (length(known) < d && is.finite(floor)) {
    moving <- setdiff(seq_len(d), known)
    jumps <- locate_density_jumps(select_probe_lines(draws$position, rows, columns, moving, probe), probe)
    if (length(jumps$row) == 0) break
    crossing <- find_crossing_coordinates(jumps, moving, columns$spread, probe)
    known <- c(known, if (length(crossing) > 0) crossing else moving)
  }
  known
}

#' Chooses lines that may cross a discontinuity
#'
#' Segments between draws cross a jump inside the support, and rays beyond them cross its boundary. A discontinuity adds
#' its normal to the mean score, so the extremes in that direction are tried, then those of the coordinates whose scores
#' fit worst.
#' @param columns The summary of the `rows` of `position`: see probe_discontinuities().
#' @param moving Integer vector: the coordinates that change along the lines.
#' @return A list of the `row` at which each line starts, and matrices of its `start` and `step`.
#' @noRd
select_probe_lines <- function(position, rows, columns, moving, probe) {
  is_moving <- seq_len(ncol(position)) %in% moving
  ranked <- moving[order(-columns$z[moving])]
  projection <- (position %*% (columns$mean_score * is_moving))[rows]
  extremes <- cbind(
    rows[c(which.min(projection), which.max(projection))], rbind(columns$lowest, columns$highest)[, ranked]
  )
  compute_ray_steps <- function(row) {
    transform_rows(new_scaled_matrix(position, columns$median, columns$extension * is_moving), rows = row)
  }
  rays <- unique(c(extremes, rows[select_spaced_rows(length(rows), probe_counts[["rays"]])]))
  end <- unlist(map_chunks(length(rays), probe$width, function(k) {
    probe$evaluate(position[rays[k], , drop = FALSE] + compute_ray_steps(rays[k]), rays[k])
  }))
  count <- probe_counts[["segments"]]
  exiting <- rays[utils::head(order(end), min(2 * count, sum(end < probe$floor)))]
  pairs <- cbind(
    extremes[, seq_len(min(ncol(extremes), count / 2)), drop = FALSE],
    matrix(rows[select_spaced_rows(length(rows), 2 * min(count, length(rows) %/% 2))], 2, byrow = TRUE)
  )
  segments <- position[pairs[2, ], , drop = FALSE] - position[pairs[1, ], , drop = FALSE]
  row <- c(pairs[1, ], exiting)
  list(
    row = row, start = position[row, , drop = FALSE],
    step = rbind(segments * rep(is_moving, each = ncol(pairs)), compute_ray_steps(exiting))
  )
}

# A smaller jump in the log density moves a mean score by less than the standard error of 50,000 independent draws.
min_density_jump <- 0.01

# Each level divides a line into this many intervals and keeps one. A jump must be above the floor down to 5e-7 of the
# line, and persist down to 2e-12 of it, which is finer than the neck of a funnel.
probe_interval_count <- 8
probe_level_counts <- c(above_floor = 7, all = 13)

#' Narrows each line to the interval that a cubic fits worst
#'
#' The misfit of a smooth density, or of a kink, shrinks with the interval. That of a jump does not.
#' @return The `lines` that hold a jump, with its `size`.
#' @noRd
locate_density_jumps <- function(lines, probe) {
  count <- probe_interval_count
  residual <- qr.resid(qr(outer(seq_len(count), 0:2, `^`)), diag(count))
  for (level in seq_len(probe_level_counts[["all"]])) {
    line <- seq_along(lines$row)
    if (length(line) == 0) break
    lines$step <- lines$step / count
    grid <- rep(line, count + 1)
    position <- lines$start[grid, , drop = FALSE] + lines$step[grid, , drop = FALSE] * rep(0:count, each = length(line))
    values <- matrix(probe$evaluate(position, lines$row[grid]), length(line))
    misfit <- abs((values[, -1, drop = FALSE] - values[, -(count + 1), drop = FALSE]) %*% residual)
    worst <- max.col(misfit / rep(sqrt(diag(residual)), each = length(line)), "first")
    size <- misfit[cbind(line, worst)] / diag(residual)[worst]
    highest <- pmax(values[cbind(line, worst)], values[cbind(line, worst + 1)])
    kept <- which(size > min_density_jump & (highest > probe$floor | level > probe_level_counts[["above_floor"]]))
    start <- position[line + (worst - 1) * length(line), , drop = FALSE]
    kept <- kept[!is_quantised(probe$space, start[kept, , drop = FALSE])]
    lines <- list(
      row = lines$row[kept], start = start[kept, , drop = FALSE], step = lines$step[kept, , drop = FALSE],
      size = size[kept]
    )
  }
  lines
}

# Next to a bound other than 0, many unconstrained values round to one double, and so the log density has steps.
is_quantised <- function(space, position) {
  error <- abs(unconstrain_points(space, constrain_points(space, position)) - position)
  is_angle <- space$support[space$coordinate_columns] == "angle"
  !(rowSums(error[, !is_angle, drop = FALSE]) < min_density_jump / 100) %in% TRUE
}

# A step of this many standard deviations far exceeds the distance to a located jump, but shows no curvature.
crossing_step <- 1e-6

# The `moving` coordinates along which a short step crosses one of the `jumps`, as its second difference shows.
find_crossing_coordinates <- function(jumps, moving, scale, probe) {
  crossing <- integer()
  for (k in seq_along(jumps$row)) {
    is_crossing <- unlist(map_chunks(length(moving), 2 * probe$width, function(index) {
      steps <- matrix(0, length(index), length(scale))
      steps[cbind(seq_along(index), moving[index])] <- crossing_step * scale[moving[index]]
      position <- sweep(rbind(0, steps, -steps), 2, jumps$start[k, ], `+`)
      values <- probe$evaluate(position, rep(jumps$row[k], nrow(position)))
      abs(rowSums(matrix(values[-1] - values[1], ncol = 2))) > jumps$size[k] / 2
    }))
    crossing <- c(crossing, moving[is_crossing])
    moving <- moving[!is_crossing]
    if (length(moving) == 0) break
  }
  crossing
}

format_discontinuities <- function(space) {
  format_sentence <- function(template, columns) {
    if (length(columns) > 0) sprintf(template, format_grouped_names(space$labels[columns]))
  }
  paste(collapse = " ", c(
    format_sentence(
      "The density has a jump or an undeclared boundary in %s.", setdiff(space$discontinuous, space$point_masses)
    ),
    format_sentence("The draws of %s have a point mass at 0.", space$point_masses)
  ))
}

check_continuous_density <- function(draws) {
  if (has_discontinuities(draws)) {
    abort(
      "{format_discontinuities(draws$space)} This function needs Stein's identity, which fails there.",
      "Use {.fn stein_test}, which does not. If {.arg lower}, {.arg upper} or {.arg support} can describe the boundary,
       declare it in {.fn target_density}.",
      class = "steinmc_error_discontinuous"
    )
  }
  draws
}

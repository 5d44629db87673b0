# Marginal transforms of the user's variables, for which effect sizes and detectable effects are reported. Each variable
# is mapped to its own unconstrained scale, and standardised.

# Kurtosis is 9 for an exponential and 15 for a squared normal. Above this, a few draws dominate the variance.
max_kurtosis <- 30

# Scales are tested by a square that becomes linear past this many standard deviations: see src/stein/fields.h.
soft_square_limit <- 3

compute_soft_square <- function(z) z * z / sqrt(1 + (z / soft_square_limit)^2)

# Each distinct continuous variable: of a matrix, only the entries that its density is over.
get_reported_columns <- function(space) {
  vectors <- names(Filter(function(support) identical(support$sets, split_by_row), group_supports))
  sort(union(space$coordinate_columns, which(space$support %in% vectors)))
}

#' @param rows Integer vector: the draws from which to estimate centres and scales.
#' @param weight Double vector: their weights.
#' @return A list by variable of `columns`, `labels`, `centre`, `scale`, its `coordinate` (`NA` if it is a function of
#'   several), and `width`: finite for a heavy-tailed variable, which is compressed into (-1, 1).
#' @noRd
new_marginal_transforms <- function(draws, rows, weight, compress = TRUE) {
  space <- draws$space
  columns <- get_reported_columns(space)
  is_coordinate <- space$support[columns] %in% c("real", "angle") & !columns %in% space$reported$columns
  marginals <- list(
    sampled = space, space = get_reported_space(space), columns = columns, labels = space$labels[columns],
    coordinate = ifelse(is_coordinate, match(columns, space$coordinate_columns), NA), width = rep(Inf, length(columns))
  )
  values <- compute_marginal_values(marginals, select_rows(draws$position, rows))
  moments <- compute_weighted_moments(values, weight)
  heavy <- which(compress & moments$kurtosis > max_kurtosis)
  if (length(heavy) > 0) {
    robust <- compute_column_medians(values[, heavy, drop = FALSE])
    marginals$median <- replace(moments$mean, heavy, robust$median)
    marginals$width[heavy] <- ifelse(robust$spread > 0, robust$spread, Inf)
    moments <- compute_weighted_moments(compress_heavy_tails(marginals, values), weight)
  }
  c(marginals, list(centre = moments$mean, scale = ifelse(moments$sd > 0, moments$sd, 1)))
}

# A list by column of the `mean`, `sd` and `kurtosis`.
compute_weighted_moments <- function(values, weight) .Call(ffi_compute_weighted_moments, values, weight / sum(weight))

compute_marginal_values <- function(marginals, position) {
  derived <- which(is.na(marginals$coordinate))
  if (length(derived) == 0) {
    return(position)
  }
  values <- position[, replace(marginals$coordinate, derived, 1L), drop = FALSE]
  columns <- marginals$columns[derived]
  constrained <- compute_reported(marginals$sampled, position)[, columns, drop = FALSE]
  # A weight within rounding error of 1 would have no logit.
  values[, derived] <- pmin(
    pmax(unconstrain_points(new_box_space(marginals$space, columns), constrained), -1e300), 1e300
  )
  saturated <- abs(values) == 1e300
  replace(values, saturated, -sign(values[saturated]) * log(.Machine$double.eps))
}

compress_heavy_tails <- function(marginals, values) {
  for (j in which(is.finite(marginals$width))) {
    values[, j] <- sin(atan((values[, j] - marginals$median[j]) / marginals$width[j]))
  }
  values
}

# A column for each variable, at each row of `position` in unconstrained coordinates.
standardise_marginals <- function(marginals, position) {
  values <- compress_heavy_tails(marginals, compute_marginal_values(marginals, position))
  transform_rows(new_scaled_matrix(values, marginals$centre, 1 / marginals$scale))
}

# The constrained value of each variable, from its standardised value `z`.
constrain_marginals <- function(marginals, z) {
  values <- marginals$centre + z * marginals$scale
  values <- ifelse(
    is.finite(marginals$width), marginals$median + marginals$width * tan(asin(pmin(1, pmax(-1, values)))), values
  )
  constrain_points(new_marginal_space(marginals$space, marginals$columns), values)
}

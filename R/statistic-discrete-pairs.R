# Tests the dependence of a discrete variable on another variable, by the fluxes of products of their centred features.
# The loops are in src/jump/pairs.h.

# Up to this many pairs are all tested, which includes those of 23 indicators. Beyond it, screening has about the same
# power, and a bootstrap whose cost does not grow.
max_unscreened_pairs <- 256

# Each half of the draws selects this many pairs for the other half to test. Sign flips of 13 blocks, half of those at
# an ESS of 100, can just reject one of them.
screened_pair_count <- 8

# Screening takes quadratic time, so only this many discrete features, and as many continuous ones, form pairs.
max_pair_features <- 2000

#' @param discrete A list of the `lattice`, its `features`, and their `groups`, `sd` and `centred` values at the draws.
#' @param entries The changes in those features, as sum_fluxes() takes them.
#' @return `NULL` if there is no pair. Else as sum_fluxes(), with a column per pair, and two-column matrices of each
#'   pair's `variables` and of the `descriptions` of its features.
#' @noRd
sum_pair_fluxes <- function(draws, jump_draws, discrete, entries, ess, fraction) {
  varying <- utils::head(which(discrete$sd > 0), max_pair_features)
  if (length(varying) == 0) {
    return(NULL)
  }
  n <- length(jump_draws$rows)
  by_draw <- sum_block_fluxes(entries, seq_len(n), jump_draws$weight, n, length(discrete$sd))
  features <- c(
    lapply(by_draw, function(values) values[, varying, drop = FALSE]),
    build_pair_features(draws, jump_draws, discrete, varying), list(block = jump_draws$block)
  )
  pairs <- select_pairs(features)
  if (nrow(pairs) == 0) {
    return(NULL)
  }
  fluxes <- .Call(ffi_sum_pair_fluxes, features, pairs, length(jump_draws$size))
  fluxes <- total_block_fluxes(fluxes, jump_draws, ess, fraction)
  fluxes$min_variance <- pmax(fluxes$min_variance, compute_independent_variance(features, pairs))
  get_by_pair <- function(names) cbind(names[pairs$first], names[pairs$second])
  c(fluxes, list(variables = get_by_pair(features$variable), descriptions = get_by_pair(features$description)))
}

# As sum_pair_fluxes(), with a column for each group of features: the sum over all of its pairs. A weak dependence that
# they all share shows in no one pair.
sum_common_pair_fluxes <- function(jump_draws, discrete, entries, ess, fraction) {
  j <- discrete$features$variable
  unit <- discrete$lattice$unit
  has_several_pairs <- tabulate(discrete$groups)[discrete$groups] > 2
  members <- which(has_several_pairs & discrete$features$kind != "square" & tabulate(unit)[unit[j]] == 1)
  if (length(members) == 0) {
    return(NULL)
  }
  group <- match(discrete$groups, unique(discrete$groups[members]))
  totals <- rowsum(t(discrete$centred[, members, drop = FALSE]), group[members])
  entries <- lapply(entries, `[`, entries$feature %in% members)
  others <- totals[cbind(group[entries$feature], entries$draw)] - discrete$centred[cbind(entries$draw, entries$feature)]
  # As in pairs_add_product(), each pair has two terms.
  entries[c("feature", "change", "multiplicity")] <-
    list(group[entries$feature], entries$change * others, 2 * entries$multiplicity)
  first <- members[!duplicated(group[members])]
  names <- discrete$lattice$base_name[j[first]]
  descriptions <- describe_features(paste("one variable of", names), lapply(discrete$features, `[`, first))
  c(
    sum_fluxes(jump_draws, entries, length(first), ess, fraction),
    list(variables = cbind(names), descriptions = cbind(descriptions, "another"))
  )
}

describe_features <- function(names, features) {
  ifelse(features$kind == "square", paste("the spread of", names),
         ifelse(features$kind == "state", paste(names, "=", features$state), names))
}

# The variance of each pair's total if its variables, and the draws, were independent. A product of skewed features has
# a sample variance that is smallest when its mean is furthest out, which alone would double the level.
compute_independent_variance <- function(features, pairs) {
  used <- unique(c(pairs$first, pairs$second))
  values <- features$values[, used, drop = FALSE]
  flux <- features$sums[, match(used, seq_len(ncol(features$sums))), drop = FALSE]
  flux[, used > ncol(features$sums)] <- 0
  compute_term <- function(a, b) colMeans(a)[match(pairs$first, used)] * colMeans(b)[match(pairs$second, used)]
  (pairs$end - pairs$start) *
    (compute_term(flux^2, values^2) + compute_term(values^2, flux^2) + 2 * compute_term(flux * values, flux * values))
}

# The discrete features that are `varying`, and then a location and a spread feature of each continuous coordinate.
# Returns their centred `values`, and for each its `variable`, `description` and `unit`.
build_pair_features <- function(draws, jump_draws, discrete, varying) {
  lattice <- discrete$lattice
  features <- lapply(discrete$features[c("variable", "kind", "state")], `[`, varying)
  coordinates <- seq_len(min(ncol(draws$position), max_pair_features / 2))
  continuous <- if (length(coordinates) > 0) {
    build_bounded_features(draws$position[jump_draws$rows, coordinates, drop = FALSE], jump_draws$weight)
  }
  variable <- c(lattice$label[features$variable], rep(draws$labels[coordinates], 2))
  features$kind <- c(features$kind, rep(c("value", "square"), each = length(coordinates)))
  list(
    values = cbind(discrete$centred[, varying, drop = FALSE], continuous), variable = variable,
    description = describe_features(variable, features),
    unit = c(lattice$unit[features$variable], integer(2 * length(coordinates)))
  )
}

# Standardised values are bounded at this, so that outliers do not dominate a product. Their correlation with the
# unbounded values of a normal variable is 0.99.
pair_feature_bound <- 2

build_bounded_features <- function(position, weight) {
  z <- transform_rows(standardise_columns(position))
  z <- z / sqrt(1 + (z / pair_feature_bound)^2)
  values <- cbind(z, z * z)
  transform_rows(new_scaled_matrix(values, compute_weighted_moments(values, weight)$mean))
}

# A data frame with a row per pair: its `first` and `second` features, and the draws from `start` + 1 to `end` that
# test it. A pair that is selected for its flux in one half is tested in the other, which keeps the level.
select_pairs <- function(features) {
  n <- length(features$block)
  unit <- features$unit
  flux_count <- ncol(features$sums)
  partner_counts <- length(unit) - seq_len(flux_count)
  if (sum(partner_counts) <= max_unscreened_pairs) {
    first <- rep(seq_len(flux_count), partner_counts)
    second <- first + sequence(partner_counts)
    return(new_pair_table(first, second, c(0, n))[unit[first] != unit[second], ])
  }
  middle <- sum(features$block <= stats::median(features$block))
  screen_pairs <- function(screened, tested) {
    best <- .Call(ffi_find_partners, features, screened[1], screened[2])
    k <- utils::head(order(-best$squared_t), sum(best$partner > 0))
    pairs <- new_pair_table(pmin(k, best$partner[k]), pmax(k, best$partner[k]), tested)
    utils::head(unique(utils::head(pairs, 2 * screened_pair_count)), screened_pair_count)
  }
  rbind(screen_pairs(c(0, middle), c(middle, n)), screen_pairs(c(middle, n), c(0, middle)))
}

new_pair_table <- function(first, second, range) {
  columns <- list(first = first, second = second, start = range[1], end = range[2])
  list2DF(lapply(columns, function(column) rep_len(as.integer(column), length(first))))
}

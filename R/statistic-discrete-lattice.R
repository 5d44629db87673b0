# The values between which discrete variables jump, and the features of them that are tested.

# A variable with at most this many values is categorical, and jumps to every other value: one limit for variables
# inferred to be discrete, and one for declared categories. Above it they jump as counts do, which is valid and cheaper.
max_categories <- c(inferred = 8, declared = 50)

#' @return A list by discrete variable of its `column`, `label`, `base_name`, `lower` and `upper` values, the `spacing`
#'   of its values, `is_categorical`, the number of `neighbours`, and the draws' `mean` and `sd`. The flag
#'   `has_continuous` is set if there are also continuous variables.
#' @noRd
new_lattice <- function(draws) {
  space <- draws$space
  columns <- get_discrete_columns(space)
  values <- get_discrete_values(draws)
  lattice <- c(
    list(
      column = columns, label = space$labels[columns], base_name = get_base_names(space$labels[columns]),
      lower = ceiling(space$lower[columns]), upper = floor(space$upper[columns]), spacing = rep(1, length(columns)),
      has_continuous = !is_all_discrete(draws)
    ),
    compute_weighted_moments(values, get_row_weights(draws))[c("mean", "sd")]
  )
  guessed <- columns %in% space$inferred
  category <- space$support[columns] == "category"
  # Outside the values observed for a base name, an expression such as mu[z] may return invalid results.
  unbounded <- which(guessed | category & is.infinite(lattice$upper - lattice$lower))
  for (same in split(unbounded, lattice$base_name[unbounded])) {
    observed <- sort(unique(c(values[, same])))
    lattice$lower[same] <- pmax(lattice$lower[same], observed[1])
    lattice$upper[same] <- pmin(lattice$upper[same], observed[length(observed)])
    lattice$spacing[same] <- max(1, Reduce(compute_gcd, unique(diff(observed)), 0))
  }
  states <- (lattice$upper - lattice$lower) %/% lattice$spacing + 1
  lattice$is_categorical <- states > 2 &
    states <= ifelse(category, max_categories[["declared"]], guessed * max_categories[[1]])
  lattice$neighbours <- as.integer(ifelse(lattice$is_categorical, states - 1, pmin(2, states - 1, na.rm = TRUE)))
  lattice
}

compute_gcd <- function(a, b) if (b == 0) a else compute_gcd(b, a %% b)

# A count's steps are random, up to its standard deviation: unit steps have little power for a dispersed count.
# Rounding that sd would give longer steps to the counts whose draws are too wide by chance, and bias their total flux.
draw_lattice_steps <- function(lattice, j) {
  lattice$spacing[j] * ceiling(stats::runif(length(j)) * pmax(1, lattice$sd / lattice$spacing)[j])
}

# The k-th neighbour of values `from` of variables `j`, or NA if out of bounds. A count goes down or up by `step`.
# Categorical and binary variables wrap around.
get_neighbour_values <- function(lattice, j, from, k, step) {
  lower <- lattice$lower[j]
  spacing <- lattice$spacing[j]
  cyclic <- which(lattice$is_categorical[j] | lattice$neighbours[j] == 1)
  to <- from + (2 * k - 3) * step
  to[cyclic] <- lower[cyclic] + (from - lower + k * spacing)[cyclic] %% ((lattice$neighbours[j] + 1) * spacing)[cyclic]
  replace(to, to < lower | to > lattice$upper[j], NA)
}

#' Lists the features: an indicator for each state of a categorical variable, and a count's value and square
#' @return A list by feature of its `variable` (an index into the lattice), `kind` and `state`; and by variable, its
#'   `first` feature.
#' @noRd
list_lattice_features <- function(lattice) {
  counts <- ifelse(lattice$is_categorical, lattice$neighbours + 1L, pmax(1L, lattice$neighbours))
  j <- rep(seq_along(counts), counts)
  index <- sequence(counts)
  list(
    variable = j, kind = ifelse(lattice$is_categorical[j], "state", c("value", "square")[index]),
    state = ifelse(lattice$is_categorical[j], lattice$lower[j] + (index - 1) * lattice$spacing[j], NA),
    first = cumsum(counts) - counts + 1L
  )
}

# The values of features `k` where their variables are `x`.
evaluate_lattice_features <- function(lattice, features, k, x) {
  kind <- features$kind[k]
  x[kind == "square"] <- ((x - lattice$mean[features$variable[k]])^2)[kind == "square"]
  x[kind == "state"] <- (x == features$state[k])[kind == "state"]
  x
}

# A column for each feature.
build_feature_matrix <- function(lattice, features, values) {
  x <- select_columns(values, features$variable)
  for (k in which(features$kind != "value")) x[, k] <- evaluate_lattice_features(lattice, features, k, x[, k])
  x
}

# Variables with one base name are likely to have similar errors, so each feature is also summed over them.
group_lattice_features <- function(lattice, features) {
  key <- paste(lattice$base_name[features$variable], features$kind, features$state)
  match(key, unique(key[duplicated(key)]))
}

# Checks a target that was rebuilt from another package's model against the log densities saved with the draws.

# A term that affects 3% of the draws is seen with probability 0.95.
record_row_count <- 100

# A test needs about 1e5 independent draws to detect this error in the log density. It is far above the differences
# between two runs of an ODE solver.
record_tolerance <- 0.01

#' Aborts unless a log density agrees with the one recorded in a table of draws, up to a constant and rounding
#' @param table As from as_draws_table(). Nothing is checked if it lacks a column, or has no finite record.
#' @param record List of:
#'   * `columns`, whose sum times `factor` is the recorded log density;
#'   * `variables`, the columns that it depends on, and `evaluate`, a function from a matrix of them to its values;
#'   * `advice`, for abort_record_mismatch().
#' @param discrete Character vector of the variables that are never rounded.
#' @noRd
check_recorded_draws <- function(table, record, discrete = NULL) {
  variables <- record$variables
  columns <- match(remove_index_spaces(c(variables, record$columns)), remove_index_spaces(table$names))
  is_record <- seq_along(columns) > length(variables)
  compute_residuals <- function(points) {
    recorded <- record$factor * rowSums(points[, is_record, drop = FALSE])
    # Stan writes zeros where it has no log density.
    if (length(unique(recorded)) < 2) {
      return(NA)
    }
    # Draws that cannot be evaluated are reported, with their location, when they are scored.
    x <- `colnames<-`(points[, !is_record, drop = FALSE], variables)
    residuals <- tryCatch(record$evaluate(x), steinmc_error = function(error) NA) - recorded
    residuals - stats::median(residuals[is.finite(residuals)])
  }
  perturb <- function(points) perturb_rounded_columns(points, setdiff(seq_along(columns), match(discrete, variables)))
  mismatch <- if (anyNA(columns)) 0 else Inf
  # A monitor may run one iteration behind or ahead of the draws.
  for (lag in c(0, 1, -1)) {
    if (mismatch == 0) break
    points <- select_record_rows(table, columns, lag * is_record)
    mismatch <- min(mismatch, measure_record_mismatch(points, compute_residuals, record_tolerance, perturb))
  }
  if (mismatch > 0) {
    name <- toString(unique(get_base_names(record$columns)))
    abort_record_mismatch(mismatch, sprintf("the draws' own `%s`", name), record$advice)
  }
}

# A finite matrix of evenly spaced rows, none at the end of a chain. Each column is read `lags` rows later.
select_record_rows <- function(table, columns, lags) {
  ends <- cumsum(table$chain_lengths)
  rows <- setdiff(seq_len(sum(table$chain_lengths)), c(1, ends, ends + 1))
  rows <- rows[select_spaced_rows(length(rows), record_row_count)]
  points <- do.call(cbind, Map(function(j, lag) {
    values <- get_table_column(table, j)[rows + lag]
    if (is.numeric(values)) as.double(values) else rows * NA_real_
  }, columns, lags))
  points[is.finite(rowSums(points)), , drop = FALSE]
}

# Moves each value by nearly half its rounding step. The sign is a hash of the value and the row, so symmetric matrices
# stay symmetric, and no random numbers are used.
perturb_rounded_columns <- function(points, columns) {
  for (j in columns) {
    x <- points[, j]
    if (any(x != x[1])) points[, j] <- x + 0.49 * infer_rounding_steps(x) * sign(sin(1e12 * sin(x) + seq_along(x)^2))
  }
  points
}

# The draws of JAGS and NIMBLE do not hold their model. Only the likelihood is compared with their record, so that a
# model with another prior can still be tested and rejected.
check_recorded_likelihood <- function(target, x, arg) {
  if (is.null(target[["likelihood_record"]])) {
    return(invisible())
  }
  table <- as_draws_table(x, arg)
  build_record <- if (is.function(target$likelihood_record)) target$likelihood_record else new_deviance_record
  record <- build_record(target, table$names)
  if (!is.null(record)) check_recorded_draws(table, record, target$variables[get_discrete_columns(target$space)])
}

new_deviance_record <- function(target, names) {
  list(
    columns = "deviance", factor = -1 / 2, variables = intersect(target$variables, names),
    evaluate = function(x) {
      deviance <- compute_bugs_deviance(target, x) %||% NA
      # A draw that underflows to its bound is outside the support.
      ifelse(is.finite(deviance), -deviance / 2, NA)
    },
    advice = c(
      "The model has other data or another likelihood than the one that was sampled, or the draws were edited. If
       neither, steinmc evaluates a function or distribution differently from JAGS: please report it.",
      "To test against another model on purpose, give {.code target = target_bugs(model_file, data)}."
    )
  )
}

#' JAGS's deviance: minus twice the log density of the observed nodes, with every constant
#' @param x Matrix of draws, with JAGS's column names.
#' @return A number for each row. `NULL` if `x` lacks a node that it depends on, if a vector node is partly observed, or
#'   if the model has its own variable named `deviance`.
#' @noRd
compute_bugs_deviance <- function(target, x) {
  model <- load_bugs_model(target$code, target$data)
  graph <- model$graph
  nodes <- model$nodes
  terms <- nodes$terms[nodes$is_observed]
  is_saved <- nodes$names %in% colnames(x)
  is_computable <- any(is_saved) && !any(find_ancestors(graph, terms, nodes$inputs[!is_saved]))
  if (!is_computable || any(nodes$is_observed[nodes$term_index]) || "deviance" %in% model$defined_names) {
    return(NULL)
  }
  likelihood <- list(
    program = compile_graph(graph, emit_sum(graph, terms), nodes$inputs[is_saved]),
    space = new_space(nodes$names[is_saved], -Inf, Inf)
  )
  points <- x[, nodes$names[is_saved], drop = FALSE]
  -2 * evaluate_target(new_bugs_target(likelihood, target$code, target$data), points)$log_density
}

#' Reads any container of draws into one form
#' @param x The user's draws.
#' @param variables Character vector of the columns to pick, in order, or `NULL` for all but the metadata.
#' @param arg String: the argument's name in messages.
#' @return A list of `values` (a finite n x d double matrix, chains stacked), `variables` (`NULL` if unnamed),
#'   `labels`, `chain_lengths`, `excluded`, `log_weight`, `divergent`, `approximation`, `rows` (the user's row for each
#'   draw; `NULL` if the same), and `layout`, from which a score of the same shape is read.
#' @noRd
read_draws <- function(x, variables = NULL, arg = "x") {
  table <- as_draws_table(x, arg)
  if (any(table$chain_lengths == 0)) {
    abort("{.arg {arg}} has a chain with no draws.", "Give at least one draw in every chain.")
  }
  roles <- classify_columns(table, variables)
  candidates <- which(roles == "")
  if (length(candidates) == 0) {
    abort("{.arg {arg}} has no column that could be a variable.", "Give a row per draw and a column per variable.")
  }
  names <- table$names
  names[candidates] <- index_duplicate_names(names[candidates])
  columns <- if (is.null(variables)) candidates else candidates[match_variables(variables, names[candidates], arg)]
  labels <- variables %||% names[columns]
  unnamed <- !nzchar(labels)
  labels[unnamed] <- sprintf("x[%d]", which(unnamed))
  arranged <- arrange_rows(table, roles, arg)
  dropped <- names[-columns]
  draws <- list(
    variables = if (!all(unnamed)) labels, labels = labels, chain_lengths = arranged$chain_lengths,
    excluded = dropped[nzchar(dropped) & dropped != ".log_weight"], rows = arranged$rows,
    layout = list(names = names, candidates = candidates, columns = columns, keys = arranged$keys)
  )
  draws$approximation <- table$approximation
  draws$values <- gather_values(table, columns, draws, arg)
  divergent <- extract_divergences(x, table)
  draws$divergent <- divergent[draws$rows %||% seq_along(divergent)]
  if (".log_weight" %in% roles) draws$log_weight <- read_log_weight(table, match(".log_weight", roles), draws, arg)
  draws
}

# Text such as "chain 2, row 17" for a row of the stacked draws.
locate_draw <- function(draws, row) {
  ends <- cumsum(draws$chain_lengths)
  chain <- sum(ends < row) + 1L
  location <- sprintf("chain %d, row %.0f", chain, row - c(0, ends)[chain])
  if (is.null(draws$rows)) location else sprintf("%s (row %d as given)", location, draws$rows[row])
}

# The chosen columns as a finite double matrix, in the order of `draws$rows`.
gather_values <- function(table, columns, draws, arg) {
  values <- table$cells
  if (!is.numeric(values)) {
    values <- lapply(columns, get_table_column, table = table)
    check_numeric_columns(values, draws, arg)
    values <- unlist(values, use.names = FALSE)
    dim(values) <- c(length(values) / length(columns), length(columns))
  } else {
    values <- select_columns(values, columns)
  }
  if (!is.null(draws$rows)) values <- values[draws$rows, , drop = FALSE]
  if (!is.double(values)) storage.mode(values) <- "double"
  check_finite_values(values, draws, arg)
  values
}

check_numeric_columns <- function(columns, draws, arg) {
  invalid <- which(!vapply(columns, is.numeric, NA))
  if (length(invalid) == 0) {
    return(invisible())
  }
  if (!is.null(draws$rows)) columns[invalid] <- lapply(columns[invalid], `[`, draws$rows)
  # One string coerces a whole matrix to character, so find the column that holds it.
  rows <- vapply(columns[invalid], find_non_numeric, 1L)
  cells <- mapply(function(column, row) as.character(column[row]), columns[invalid], rows)
  first <- which.max(is.na(suppressWarnings(as.numeric(cells))))
  abort_not_numeric(draws$labels[invalid[first]], columns[[invalid[first]]], rows[first], draws, arg)
}

abort_not_numeric <- function(label, column, row, draws, arg) {
  abort(
    "Variable {.val {label}} of {.arg {arg}} is {class(column)[1]}, not numeric:
     it is {.val {as.character(column[row])}} at {locate_draw(draws, row)}.",
    "Convert the column to numbers, remove it, or name the columns to use in the target's {.arg variables}."
  )
}

check_finite_values <- function(values, draws, arg) {
  if (find_first_nonfinite(values) > 0) {
    abort_non_finite_draws(which(!is.finite(values), arr.ind = TRUE), values, draws, arg)
  }
}

abort_non_finite_draws <- function(invalid, values, draws, arg) {
  abort(
    "Variable {.val {draws$labels[invalid[1, 2]]}} of {.arg {arg}} is {format(values[invalid[1, , drop = FALSE]])} at
     {locate_draw(draws, invalid[1, 1])}.",
    "Every value must be finite, and {format_count(nrow(invalid))} {cli::qty(nrow(invalid))}{?is/are} not.
     Find out why before removing any."
  )
}

# -Inf is a weight of zero.
read_log_weight <- function(table, column, draws, arg) {
  log_weight <- get_table_column(table, column)
  if (!is.null(draws$rows)) log_weight <- log_weight[draws$rows]
  if (!is.numeric(log_weight) || !is.finite(max(log_weight))) {
    row <- find_non_numeric(replace(as.character(log_weight), log_weight %in% -Inf, "0"))
    abort_log_weight(log_weight[row], locate_draw(draws, row), arg)
  }
  as.double(log_weight)
}

abort_log_weight <- function(value, location, arg) {
  abort(
    "Column {.val .log_weight} of {.arg {arg}} is {format(value)} at {location}.",
    "Log weights must be numbers below Inf, and at least one must be finite."
  )
}

check_weights_usable <- function(draws, weights, arg) {
  if (!weights && !is.null(draws$log_weight)) {
    abort(
      "{.arg {arg}} has a {.val .log_weight} column, and this function cannot use weighted draws.",
      "Use a test or {.fn stein_discrepancy}, which honour the weights, or remove the column to do without them."
    )
  }
}

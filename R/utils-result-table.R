# Results that are data frames. The `metadata` attribute lists, among other things, the `columns` that methods need.

new_result_table <- function(columns, class, ...) {
  structure(list2DF(columns), metadata = list(..., columns = names(columns)), format = saved_format,
            class = c(class, "steinmc_table", "data.frame"))
}

as_plain_frame <- function(x) structure(x, metadata = NULL, format = NULL, class = "data.frame")

is_complete_table <- function(x, metadata = attr(x, "metadata")) {
  !is.null(metadata) && all(metadata$columns %in% names(x))
}

get_table_metadata <- function(x, arg) {
  x <- migrate_saved(x, arg)
  if (!is_complete_table(x) || nrow(x) == 0) {
    abort("{.arg {arg}} has no rows, or has lost some of its columns.",
          "Keep every column when subsetting.")
  }
  attr(x, "metadata")
}

# With every column it is still a result; with fewer it is an ordinary data frame.
#' @export
`[.steinmc_table` <- function(x, ...) {
  x <- migrate_saved(x, "x")
  result <- `[.data.frame`(x, ...)
  if (!is.data.frame(result)) {
    return(result)
  }
  metadata <- attr(x, "metadata")
  if (!is_complete_table(result, metadata)) {
    return(as_plain_frame(result))
  }
  structure(result, metadata = metadata, format = saved_format)
}

# Rows of different results must not inherit the metadata of the first.
#' @export
rbind.steinmc_table <- function(..., deparse.level = 1) { # nolint: object_name_linter.
  parts <- lapply(list(...), function(part) if (inherits(part, "steinmc_table")) migrate_saved(part, "...") else part)
  metadata <- lapply(Filter(is.data.frame, parts), attr, "metadata")
  combined <- do.call(rbind.data.frame, c(parts, deparse.level = deparse.level))
  if (all(vapply(metadata, identical, TRUE, metadata[[1]]))) combined else as_plain_frame(combined)
}

#' @export
print.steinmc_table <- function(x, ..., digits = 4) {
  x <- migrate_saved(x, "x")
  if (is_complete_table(x)) print_text(attr(x, "metadata")$heading)
  print_estimates(x, ..., digits = digits)
  invisible(x)
}

print_estimates <- function(x, ..., digits = 4, row.names = FALSE) { # nolint: object_name_linter.
  formatted <- as_plain_frame(x)
  for (name in names(formatted)[vapply(formatted, is.double, TRUE)]) {
    values <- formatted[[name]]
    max_value <- max(0, abs(values[is.finite(values)]))
    is_se <- grepl("(^|_)se$", name)
    if (is_se) values <- signif(values, 2)
    # The column's largest value sets the decimals, so that one tiny value does not widen the column.
    decimals <- max(0, (if (is_se) 2 else digits - 1) - floor(log10(max_value)))
    if (max_value > 0 && name != "sigma") values <- round(values, decimals)
    formatted[[name]] <- format(values, digits = digits, scientific = 3)
  }
  print(formatted, ..., row.names = row.names)
}

# Classifies each column of a table of draws as a variable, or as metadata that orders the rows or is dropped.

metadata_pattern <- "^(\\.chain|\\.iteration|\\.draw|\\.log_weight|deviance)$|__$"

# These could also name a variable, so they mark metadata only on a categorical or integer column. The pattern matches
# the names that CSV readers give to the row numbers that each write prepends.
role_aliases <- c(chain = ".chain", iteration = ".iteration", iter = ".iteration", draw = ".draw")
row_number_pattern <- "^(|X(\\.[0-9]+)?|\\.\\.\\.[0-9]+|V1|Unnamed[.:][. ]0(\\.[0-9]+)?)$"

# Names that R and coda generate for columns that had none.
default_name_pattern <- "^(V|X|var|\\.\\.\\.)[0-9]+$|^$"

# A string per column: "" for a variable, else the kind of metadata.
classify_columns <- function(table, variables) {
  names <- table$names
  roles <- character(length(names))
  if (!any(nzchar(names))) {
    return(roles)
  }
  reserved <- grepl(metadata_pattern, names, perl = TRUE)
  roles[reserved] <- names[reserved]
  aliased <- role_aliases[tolower(names)]
  for (j in which(!is.na(aliased) & !aliased %in% roles)) {
    column <- get_table_column(table, j)
    if (!is.numeric(column) || is_integer_valued(column)) roles[j] <- aliased[[j]]
  }
  roles[table$derived] <- "derived"
  roles[seq_len(count_row_number_columns(table))] <- "row numbers"
  roles[names %in% variables] <- ""
  roles
}

count_row_number_columns <- function(table) {
  names <- table$names
  # fread() calls row numbers V1, but so does as.data.frame() the first variable of V1, V2 and so on.
  if (identical(names[1:2], c("V1", "V2")) || max(table$chain_lengths) <= 2) {
    return(0)
  }
  is_row_number <- function(j) {
    grepl(row_number_pattern, names[j]) && is_integer_valued(get_table_column(table, j)) &&
      is_row_counter(get_table_column(table, j), table$chain_lengths)
  }
  Position(Negate(is_row_number), seq_len(length(names) - 1), nomatch = length(names)) - 1
}

# The row numbers of a sorted table, or of concatenated files, are not increasing throughout. But unlike the draws of a
# count, consecutive values are never equal.
is_row_counter <- function(column, chain_lengths) {
  increments <- diff(column)
  all(which(increments <= 0) %in% cumsum(chain_lengths)) || all(length(increments) >= 30, column >= 0, increments != 0)
}

# Splits and orders the rows by the metadata columns. Returns `chain_lengths`, `rows` (NULL if the rows are in
# order already), and `keys`, the sorted columns that decided it.
arrange_rows <- function(table, roles, arg) {
  lengths <- table$chain_lengths
  chain_column <- match(".chain", roles)
  time_column <- c(which(roles == ".iteration"), which(roles == ".draw"), NA)[1]
  if (is.na(chain_column) && is.na(time_column)) {
    return(list(chain_lengths = lengths))
  }
  keys <- list(chunk = rep(seq_along(lengths), lengths))
  if (!is.na(chain_column)) keys$chain <- read_sort_column(table, chain_column, arg, allow_labels = TRUE)
  if (!is.na(time_column)) keys$time <- read_sort_column(table, time_column, arg, allow_labels = FALSE)
  rows <- do.call(order, c(unname(keys), method = "radix"))
  if (is.unsorted(rows)) keys <- lapply(keys, `[`, rows) else rows <- NULL
  same_chain <- diff(keys$chunk) == 0
  if (!is.null(keys$chain)) same_chain <- same_chain & diff(keys$chain) == 0
  repeated <- which(same_chain & diff(keys$time) == 0)
  if (length(repeated) > 0) {
    abort(
      "Column {.val {table$names[time_column]}} of {.arg {arg}} has {keys$time[repeated[1]]} twice in one chain.",
      "Give one row per draw and one column per variable, and tell chains apart with a {.val .chain} column."
    )
  }
  list(chain_lengths = diff(c(0L, which(!same_chain), sum(lengths))), rows = rows, keys = keys)
}

read_sort_column <- function(table, j, arg, allow_labels) {
  column <- get_table_column(table, j)
  if (allow_labels && is.character(column)) column <- match(column, unique(column), incomparables = NA)
  if (allow_labels && is.factor(column)) column <- as.integer(column)
  if (!is.numeric(column) || !all(is.finite(column))) {
    abort(
      "Column {.val {table$names[j]}} of {.arg {arg}} has no number in row {find_non_numeric(column)}.",
      "It puts the draws in order, so fill it in or remove it."
    )
  }
  as.double(column)
}

find_non_numeric <- function(column) {
  c(which(!is.finite(suppressWarnings(as.numeric(as.character(column))))), 1L)[1]
}

# Numbers the names that repeat, as TMB's do: b, b, s becomes b[1], b[2], s.
index_duplicate_names <- function(names) {
  if (!anyDuplicated(names, incomparables = "")) {
    return(names)
  }
  duplicates <- nzchar(names) & names %in% names[duplicated(names)]
  index <- stats::ave(seq_along(names), names, FUN = seq_along)
  names[duplicates] <- sprintf("%s[%d]", names, index)[duplicates]
  names
}

# The positions of `variables` among the candidates' `names`, in which indices may also be written as Stan's files or
# NIMBLE write them. Columns with no names of their own are taken in order.
match_variables <- function(variables, names, arg) {
  indices <- match(variables, names)
  if (anyNA(indices)) {
    normalised <- match(remove_index_spaces(variables), convert_dotted_names(names))
    indices <- ifelse(is.na(indices), normalised, indices)
  }
  if (!anyNA(indices)) {
    return(indices)
  }
  if (all(is.na(indices)) && all(grepl(default_name_pattern, names))) {
    if (length(names) == length(variables)) {
      return(seq_along(names))
    }
    abort(
      "{.arg {arg}} has {format_quantity(length(names), 'unnamed column')}, but the target has
       {format_quantity(length(variables), 'variable')}: {.val {variables}}.",
      "Give a row per draw and a column per variable, or name the columns."
    )
  }
  abort_missing_variables(variables[is.na(indices)], setdiff(names, c(variables, "")), arg)
}

abort_missing_variables <- function(missing, unused, arg) {
  mangled <- unused[unused == make.names(missing[1])]
  nearest <- c(mangled, unused[which.min(utils::adist(missing[1], unused, ignore.case = TRUE))])[1]
  abort(
    "{.arg {arg}} has no column for the target's {cli::qty(length(missing))}variable{?s} {.val {missing}}.",
    if (!is.na(nearest)) "The nearest spelling to {.val {missing[1]}} is {.val {nearest}}.",
    if (length(mangled) > 0) {
      "{.fn read.csv} and {.fn data.frame} change such names unless given {.code check.names = FALSE}."
    } else {
      "Add or rename the column, or change the target's {.arg variables}."
    }
  )
}

# Argument checks. Each returns its argument in the type that C expects, or signals an error that names it.

abort_argument <- function(arg, expected, x) {
  abort("{.arg {arg}} must be {expected}, not {describe_value(x)}.")
}

check_dots_empty <- function(...) {
  if (...length() == 0) {
    return(invisible())
  }
  dot_names <- ...names()
  named <- dot_names[!is.na(dot_names) & nzchar(dot_names)]
  if (length(named) > 0) {
    abort("Unknown argument{?s} {.arg {named}}.", "Give options by their full names, and a function's data by closure.")
  }
  abort("Too many unnamed arguments.", "Give options by their full names.")
}

is_number <- function(x) is.numeric(x) && length(x) == 1 && is.finite(x)

# The ends of the range are excluded.
check_number <- function(x, above = -Inf, below = Inf, null_ok = FALSE, arg = deparse(substitute(x))) {
  if (null_ok && is.null(x)) {
    return(NULL)
  }
  if (!is_number(x) || x <= above || x >= below) {
    range <- c(if (above > -Inf) paste(" above", above), if (below < Inf) paste(" below", below))
    abort_argument(arg, paste0("a finite number", paste(range, collapse = " and")), x)
  }
  as.double(x)
}

# The ends of the range are included.
check_between <- function(x, min, max, arg = deparse(substitute(x))) {
  if (!is_number(x) || x < min || x > max) abort_argument(arg, paste("a number from", min, "to", max), x)
  as.double(x)
}

# Returns an integer, or a double when `max` allows more than an integer holds.
check_count <- function(x, min = 1, max = .Machine$integer.max, null_ok = FALSE, arg = deparse(substitute(x))) {
  if (null_ok && is.null(x)) {
    return(NULL)
  }
  if (!is_number(x) || !all(x == round(x), x >= min, x <= max)) {
    abort_argument(arg, sprintf("a whole number from %s to the limit of %s", format_count(min), format_count(max)), x)
  }
  if (max > .Machine$integer.max) as.double(x) else as.integer(x)
}

check_flag <- function(x, arg = deparse(substitute(x))) {
  if (!isTRUE(x) && !isFALSE(x)) abort_argument(arg, "TRUE or FALSE", x)
  isTRUE(x)
}

check_choice <- function(x, choices, arg = deparse(substitute(x))) {
  if (!is.character(x) || length(x) != 1 || !x %in% choices) {
    abort_argument(arg, paste("one of", toString(encodeString(choices, quote = "\""))), x)
  }
  x
}

check_function <- function(x, null_ok = FALSE, arg = deparse(substitute(x))) {
  if (!is.function(x) && !(null_ok && is.null(x))) abort_argument(arg, "a function", x)
  x
}

# `expected` describes such an object in the error message.
check_class <- function(x, class, expected, arg = deparse(substitute(x))) {
  if (!inherits(x, class)) abort_argument(arg, expected, x)
  x
}

# `...` holds the names of the caller's arguments that have no default.
check_supplied <- function(..., frame = parent.frame()) {
  for (arg in c(...)) {
    if (eval(call("missing", as.name(arg)), frame)) abort("{.arg {arg}} is missing.", "It has no default, so give one.")
  }
}

check_positives <- function(x, arg = deparse(substitute(x))) {
  if (!is.numeric(x) || length(x) == 0 || !all(is.finite(x) & x > 0)) abort_argument(arg, "positive, finite numbers", x)
  as.double(x)
}

is_unique_names <- function(x) is.character(x) && length(x) > 0 && !anyNA(x) && all(nzchar(x)) && !anyDuplicated(x)

is_integer_valued <- function(column) is.numeric(column) && !anyNA(column) && all(column == round(column))

# Escapes bytes that are invalid in this session's encoding, as in a Latin-1 header.
as_text <- function(names) {
  if (is.character(names)) names[!validEnc(names)] <- iconv(names[!validEnc(names)], "", "UTF-8", sub = "byte")
  names
}

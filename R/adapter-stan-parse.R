# Rewrites a Stan program as R calls, which adapter-stan-trace.R evaluates. Only the common syntax is covered: a
# statement with any other does not parse, or fails when it is evaluated.

# The contents of square brackets, which may nest.
stan_brackets_pattern <- "\\s*\\[((?:[^][]++|\\[(?-1)\\])*)\\]"

# Its groups are the array's dimensions, the type, the constraints, the type's dimensions, the name, the array's
# dimensions in the syntax before Stan 2.26, and the initialiser.
stan_declaration_pattern <- sprintf(paste0(
  "(?:\\barray%1$s)?\\s*\\b(int|real|simplex|(?:positive_)?ordered|\\w*vector|\\w*matrix|cholesky_factor_\\w+)\\b",
  "\\s*(?:<([^>]*)>)?(?:%1$s)?\\s*(\\w+)(?:%1$s)?\\s*(=[^;]*)?;"
), stan_brackets_pattern)

stan_braces_pattern <- "(\\{(?:[^{}]++|(?-1))*\\})"

# Patterns and their replacements, in order. Operators that R lacks become others of a suitable precedence: `|` for a
# range, `[[]]` for a transpose, and an index of a function for a literal vector. Stan's identifiers have no dots, so
# they never clash with the added names.
stan_rewrites <- matrix(ncol = 2, byrow = TRUE, c(
  "_lu?p[dm]f\\b", "_lpdf",
  "(?<!\\|)\\|(?=\\s*\\))", "",
  "(?<!\\|)\\|(?!\\|)", ",",
  "(?<=[[,])\\s*:?\\s*(?=[],])", "TRUE",
  "(?<=[-=(,*+[])\\s*\\[", " .bind_literal[",
  ":", "|",
  "'", "[[]]",
  stan_declaration_pattern, " .declare('\\5', '\\2', .dims(\\1\\6), .dims(\\4), \\3); \\5 \\7;",
  "\\b(?:target|jacobian)\\s*\\+=([^;]*);", ".increment(\\1);",
  sprintf("(\\b\\w+(?:%s)*)\\s*(\\.?[-+*/])=([^;]*);", stan_brackets_pattern), "\\1 = \\1 \\3 (\\4);",
  "\\.\\*", "%.*%",
  "\\./", "/",
  "\\breturn\\b([^;]*);", "return(\\1);",
  "\\}", "};",
  ";\\s*else\\b", " else"
))

match_all <- function(pattern, text) regmatches(text, gregexpr(pattern, text, perl = TRUE))[[1]]

# A list, by the name of each block, of the text of its top-level statements.
split_stan_program <- function(code) {
  code <- gsub("\\s+", " ", strip_comments(code))
  blocks <- match_all(paste0("\\w[\\w ]*", stan_braces_pattern), code)
  statement_pattern <- sprintf("(?:[^{};]++|(?:;|%s)(?= ?else\\b))*(?:;|(?1))", stan_braces_pattern)
  bodies <- stats::setNames(sub("^[^{]*\\{(.*)\\}$", "\\1", blocks), sub(" ?\\{.*", "", blocks))
  lapply(bodies, match_all, pattern = statement_pattern)
}

# The same list, with a call for each statement. The call for one that does not parse fails.
parse_stan_program <- function(code) {
  blocks <- split_stan_program(code)
  signatures <- gsub(stan_brackets_pattern, " ", sub("\\{.*", "", blocks$functions), perl = TRUE)
  headers <- sub(".*?(\\w+) *\\(", "\\1 = function(", signatures, perl = TRUE)
  # Each argument loses its type.
  headers <- gsub("\\w+ +(?=\\w)", "", headers, perl = TRUE)
  blocks$functions <- paste0(headers, sub("^[^{]*", "", blocks$functions))
  lapply(blocks, function(statements) {
    for (k in seq_len(nrow(stan_rewrites))) {
      statements <- gsub(stan_rewrites[k, 1], stan_rewrites[k, 2], statements, perl = TRUE)
    }
    lapply(statements, function(text) tryCatch(str2lang(paste("{", text, "}")), error = function(error) quote(.fail())))
  })
}

# The `name`, `type`, `lower` and `upper` of each variable that Stan saves. A bound is infinite unless it is a number.
list_stan_declarations <- function(code) {
  statements <- unlist(split_stan_program(code)[c("parameters", "transformed parameters", "generated quantities")])
  pattern <- paste0("^ ?", stan_declaration_pattern)
  statements <- grep(pattern, statements, value = TRUE, perl = TRUE)
  get_group <- function(group) sub(pattern, group, statements, perl = TRUE)
  read_bound <- function(side, default) {
    bound <- suppressWarnings(as.numeric(sub(sprintf(".*%s ?=([^,]*).*", side), "\\1", get_group("\\3"))))
    replace(bound, is.na(bound), default)
  }
  data.frame(
    name = get_group("\\5"), type = get_group("\\2"), lower = read_bound("lower", -Inf),
    upper = read_bound("upper", Inf)
  )
}

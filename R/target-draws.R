# If the target has a `source` parameterisation, the column names decide whether `x` needs converting from it.
read_target_draws <- function(x, target, arg) {
  source <- check_stan_loaded(target)$declared$source
  names <- if (!is.null(source)) as_draws_table(x, arg)$names
  renamed <- setdiff(target$variables, source$variables)
  if (length(renamed) == 0 || any(renamed %in% names) || all(grepl(default_name_pattern, names))) {
    return(read_draws(x, target$variables, arg))
  }
  draws <- read_draws(x, source$variables, arg)
  draws$values <- source$convert(draws)
  draws$variables <- draws$labels <- target$variables
  check_finite_values(draws$values, draws, arg)
  draws
}

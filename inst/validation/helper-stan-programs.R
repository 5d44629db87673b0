# For studies whose second argument is a directory of Stan programs, each with data in a .json file of the same name,
# such as posteriordb's (https://github.com/stan-dev/posteriordb). The third may be a cache directory for the models.

directories <- c(commandArgs(TRUE)[-1], tempdir())
program_names <- sub("[.]stan$", "", dir(directories[1], "[.]stan$"))

# `method` is one of the model's. Returns the `value` and its CPU `seconds`, with those of CmdStan.
fit_model <- function(name, method, ...) {
  model <- cmdstanr::cmdstan_model(file.path(directories[1], paste0(name, ".stan")), dir = directories[2], quiet = TRUE)
  data <- file.path(directories[1], paste0(name, ".json"))
  time_call({
    utils::capture.output(fit <- suppressMessages(model[[method]](data, ...)))
    fit
  })
}

time_call <- function(code) {
  times <- system.time(value <- code)
  list(value = value, seconds = sum(times[c("user.self", "sys.self", "user.child", "sys.child")]))
}

# A file in CmdStan's layout for N(0, I), with parameters a, g_a and b[1], 3 warm-up rows (of 5, thinned) and 4 draws.
make_cmdstan_lines <- function(saved = "true", model = "normal_model") {
  position <- matrix(round(sin(1:21), 3), 7)
  rows <- apply(cbind(-1, c(1, 2, 3, rep(0.5, 4)), position, 9, 9, 9, position), 1, paste, collapse = ",")
  c(
    paste("# model =", model), "# method = sample (Default)", "#     num_samples = 8", "#     num_warmup = 5",
    paste("#     save_warmup =", saved), "#     thin = 2",
    "lp__,stepsize__,a,g_a,b.1,p_a,p_g_a,p_b.1,g_a,g_g_a,g_b.1",
    if (saved %in% c("true", "1")) rows[1:3], "# Adaptation terminated", rows[4:7], "# ", "#  Elapsed Time: 0 seconds"
  )
}

write_temp_file <- function(lines, sep = "\n", frame = parent.frame()) {
  path <- withr::local_tempfile(fileext = ".csv", .local_envir = frame)
  writeBin(charToRaw(paste0(lines, sep, collapse = "")), path)
  path
}

read_lines_as_stan <- function(lines, ...) read_stan_diagnostics(write_temp_file(lines, ...))

test_that("columns are split by position, the score is minus the gradient, and warm-up is dropped", {
  draws <- read_lines_as_stan(make_cmdstan_lines())
  expect_identical(draws$labels, c("a", "g_a", "b[1]"))
  expect_equal(unname(draws$position), matrix(round(sin(1:21), 3), 7)[4:7, ])
  expect_identical(draws$score, -draws$position)
  for (saved in c("1", "0 (Default)", "false (Default)")) {
    expect_identical(read_lines_as_stan(make_cmdstan_lines(saved)), draws)
  }
})

test_that("line endings, a byte-order mark, blank lines and missing settings change nothing", {
  lines <- make_cmdstan_lines()
  draws <- read_lines_as_stan(lines)
  expect_identical(read_lines_as_stan(lines, sep = "\r\n"), draws)
  expect_identical(read_lines_as_stan(lines, sep = "\n\n"), draws)
  expect_identical(read_lines_as_stan(c(paste0("\ufeff", lines[1]), lines[-1])), draws)
  expect_identical(read_lines_as_stan(paste0("\"", gsub(",", "\",\"", lines), "\",,")), draws)
  expect_identical(read_lines_as_stan(lines[-(1:6)]), draws)
  expect_abort(read_lines_as_stan(lines[!startsWith(lines, "#")]), "may include warm-up")
})

test_that("rstan's files hold the gradient of the eight-schools model", {
  draws <- read_stan_diagnostics(system.file("extdata", c("schools_1.csv", "schools_2.csv"), package = "steinmc"))
  expect_identical(draws$chain_lengths, c(300L, 300L))
  y <- c(28, 8, -3, 7, -1, 1, 18, 12)
  sigma <- c(15, 10, 16, 11, 9, 11, 10, 18)
  u <- draws$position
  residual <- t((y - t(u[, "mu"] + exp(u[, "tau"]) * u[, 3:10])) / sigma^2)
  expect_equal(draws$score[, "mu"], rowSums(residual) - u[, "mu"] / 25, tolerance = 1e-4)
  expect_equal(draws$score[, 3:10], exp(u[, "tau"]) * residual - u[, 3:10], tolerance = 1e-4)
})

test_that("a file truncated anywhere before the end of its last draw is an error", {
  skip_on_cran()
  text <- paste(utils::head(make_cmdstan_lines(), -2), collapse = "\n")
  for (size in unique(c(seq(0, nchar(text), by = 13), nchar(text) - 0:2))) {
    expect_error(read_lines_as_stan(substr(text, 1, size), sep = ""), class = "steinmc_error")
  }
  expect_abort(read_lines_as_stan(make_cmdstan_lines()[1:14]), "6 rows of draws.*imply 7")
})

test_that("damaged, ordinary and mismatched files are errors that give the location", {
  lines <- make_cmdstan_lines()
  read_edited_line <- function(line, pattern, text) {
    read_lines_as_stan(replace(lines, line, sub(pattern, text, lines[line])))
  }
  expect_abort(read_edited_line(13, ",9", ""), "line 13 has 10 values")
  expect_abort(read_edited_line(13, "9,9,9,[^,]*", "9,9,9,{x}"), "line 13 has \\{x\\}")
  expect_abort(read_edited_line(13, "[^,]*$", "nan"), "g_b.1 is NaN on line 13")
  expect_abort(read_edited_line(7, "p_a,", "c,"), "ordinary output")
  expect_abort(read_edited_line(7, "g_b.1", "c"), "columns added, removed or moved")
  expect_abort(read_lines_as_stan(gsub(",", ";", lines)), "not a diagnostic file")
  path <- write_temp_file(lines)
  expect_abort(read_stan_diagnostics(c(path, write_temp_file(make_cmdstan_lines(model = "other")))), "different models")
  expect_abort(read_stan_diagnostics(c(path, write_temp_file(gsub("b.1", "c", lines)))), "different models")
  expect_abort(read_stan_diagnostics(c(path, path)), "twice")
  expect_abort(read_stan_diagnostics(c(path, tempdir())), "Cannot read")
  expect_abort(read_stan_diagnostics(1), "paths")
  coarse <- c("lp__,a,p_a,g_a", "0,1000.01,0,1", "0,1000.02,0,-1")
  expect_abort(read_lines_as_stan(coarse), "sig_figs")
})

test_that("a comment may hold a path in any encoding", {
  original <- system.file("extdata", "schools_1.csv", package = "steinmc")
  path <- withr::local_tempfile()
  writeBin(c(charToRaw("# file = C:/Users/Jos"), as.raw(c(0xe9, 0x0a)), readBin(original, "raw", 1e6)), path)
  expect_identical(read_stan_diagnostics(path), read_stan_diagnostics(original))
})

test_that("the error for another method's file names the method", {
  methods <- c("method = variational" = "ADVI", "method = pathfinder" = "Pathfinder", "method = laplace" = "Laplace",
               "    algorithm = fixed_param" = "fixed_param")
  for (setting in names(methods)) {
    expect_abort(read_lines_as_stan(c(paste("#", setting), "lp__,log_p__,a", "0,1,2")), methods[[setting]])
  }
})

test_that("elements with an ambiguous storage order are numbered, and results report the scale", {
  expect_identical(convert_diagnostic_names(c("s", "v.1.1", "v.1.2", "a.1.1", "a.2.1", "a.1.2", "a.2.2")),
                   c("s", "v[1,1]", "v[1,2]", sprintf("a[#%d]", 1:4)))
  result <- stein_test(read_stan_diagnostics(system.file("extdata", "schools_1.csv", package = "steinmc")))
  for (object in list(result, summary(result))) expect_match(capture_print(object), "Stan's unconstrained scale")
})

test_that("compressed files are read as plain ones", {
  plain <- system.file("extdata", "schools_1.csv", package = "steinmc")
  for (extension in c(".csv.gz", ".csv.bz2")) {
    path <- withr::local_tempfile(fileext = extension)
    connection <- if (extension == ".csv.gz") gzfile(path, "w") else bzfile(path, "w")
    writeLines(readLines(plain), connection)
    close(connection)
    expect_identical(read_stan_diagnostics(path), read_stan_diagnostics(plain))
    writeBin(readBin(path, "raw", file.size(path) / 2), path)
    expect_error(read_stan_diagnostics(path), class = "steinmc_error")
  }
})

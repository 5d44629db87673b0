#!/usr/bin/env Rscript
# Runs R CMD check --as-cran, without its checks of URLs, the clock and absent packages. It fails on anything but the
# notes for a new submission and for absent fitting packages. Arguments, such as --no-manual, are passed on.

source("tools/common.R")

tarball <- build_tarball()
profile <- tempfile()
writeLines(sprintf("options(repos = %s)", deparse1(get_repositories())), profile)
# For a suggested package that is absent, the check would ask CRAN's website whether it is orphaned. It gets no names.
website <- create_directory()
dir.create(file.path(website, "web", "packages"), recursive = TRUE)
saveRDS(cbind(Package = character(), Maintainer = character()), file.path(website, "web", "packages", "packages.rds"))
settings <- c(
  R_CRAN_WEB = paste0("file://", website),
  get_make_flags(), NOT_CRAN = "false", R_PROFILE_USER = profile,
  `_R_CHECK_CRAN_INCOMING_REMOTE_` = "false", `_R_CHECK_SYSTEM_CLOCK_` = "false", `_R_CHECK_FORCE_SUGGESTS_` = "false",
  # The flags that R itself was built with are not the package's choice.
  `_R_CHECK_COMPILATION_FLAGS_KNOWN_` = tools::Rcmd(c("config", "--no-user-files", "CFLAGS"), stdout = TRUE),
  # Debugging symbols would count as half of the installed size.
  `_R_SHLIB_STRIP_` = "true", R_STRIP_SHARED_LIB = "strip -S",
  R_RD4PDF = "times,hyper" # the default's typewriter font comes only in a very large LaTeX package
)
run_program("R", c("CMD", "check", "--as-cran", commandArgs(TRUE), tarball), settings, directory = dirname(tarball))

findings <- tools::check_packages_in_dir_details(dirname(tarball))
remarks <- trimws(gsub("Maintainer: [^\n]*|New submission", "", findings$Output))
absent <- paste(c("Packages? suggested but not available for checking", fitting_packages, "\\W"), collapse = "|")
expected <- findings$Status == "OK" | (findings$Status == "SKIPPED" & grepl("vignette", findings$Check)) |
  (findings$Check == "CRAN incoming feasibility" & !nzchar(remarks)) |
  (findings$Check == "package dependencies" & !nzchar(gsub(absent, "", findings$Output)))
if (!all(expected)) stop("R CMD check reported problems in: ", toString(findings$Check[!expected]), call. = FALSE)

for (log in Sys.glob(file.path(dirname(tarball), "*.Rcheck", "tests", "testthat.Rout"))) {
  summaries <- grep("FAIL 0 .* PASS", readLines(log), value = TRUE)
  report_and_quit(as.integer(sub(".*PASS (\\d+).*", "\\1", summaries[1])), 0)
}

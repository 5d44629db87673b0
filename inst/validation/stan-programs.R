# The default test on cmdstanr's default fits of real programs.
#
#   Rscript inst/validation/stan-programs.R runs programs [compiled]
#
# helper-stan-programs.R describes the two directories.

source("inst/validation/harness.R")
source("inst/validation/helper-stan-programs.R")
options(cli.progress_show_after = Inf)
runs <- read_run_count(20)
set.seed(1)

evaluate_nuts <- function(name) {
  outcomes <- vapply(seq_len(runs), function(seed) {
    fit <- fit_model(name, "sample", refresh = 0, seed = seed)$value
    rhat <- max(apply(fit$draws(), 3, posterior::rhat), na.rm = TRUE)
    divergence_count <- sum(fit$diagnostic_summary("divergences", quiet = TRUE)$num_divergent)
    verdict <- stein_test(fit)$verdict
    message(name, " ", seed, ": ", verdict)
    c(rhat < 1.01 && divergence_count == 0, verdict == "rejected", verdict == "not rejected")
  }, logical(3))
  clean <- outcomes[1, ]
  data.frame(
    program = name, runs, passed = sum(outcomes[3, ]), clean = sum(clean), clean_rejected = sum(outcomes[2, clean]),
    clean_passed = sum(outcomes[3, clean])
  )
}

save_study(do.call(rbind, lapply(program_names, evaluate_nuts)), "stan-nuts")

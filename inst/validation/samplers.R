# proposal_nuts() beside CmdStan's sampler: the smallest bulk effective sample size of the parameters for each thousand
# gradients, warm-up included. Both run four chains of 1,000 draws, from their own random starts, at default settings.
#
#   Rscript inst/validation/samplers.R runs programs [compiled]
#
# helper-stan-programs.R describes the two directories.
#
# The stored results are for 27 of posteriordb's posteriors, chosen before any was measured. Ten are those of the other
# Stan studies. Each other family of data sets gives its alphabetically first posterior that has at most 5,000 data
# values and 200 parameters, and that steinmc translates to a graph whose gradient takes under 50 microseconds.

source("inst/validation/harness.R")
source("inst/validation/helper-stan-programs.R")
options(cli.progress_show_after = Inf, steinmc.threads = 1)
seeds <- seq_len(read_run_count(3))

# A run of steinmc's with a larger R-hat is a loss, and has a ratio of 0. Stan's runs always count in full.
max_rhat <- 1.01

# `draws` is an array of iterations x chains x variables.
summarise_run <- function(draws, gradients, divergent) {
  c(efficiency = 1000 * min(apply(draws, 3, posterior::ess_bulk)) / gradients,
    rhat = max(apply(draws, 3, posterior::rhat)), divergent = divergent)
}

# Only Stan's leapfrog steps are counted, and not its gradient at the start of each transition.
summarise_stan_fit <- function(fit, variables) {
  leapfrogs <- fit$sampler_diagnostics(inc_warmup = TRUE)[, , "n_leapfrog__"]
  summarise_run(unclass(fit$draws(variables)), sum(leapfrogs), sum(fit$sampler_diagnostics()[, , "divergent__"]))
}

# Every evaluation is made in a stage: those of its iterations, and one of its start if that was not yet evaluated.
counter <- new.env()
count_gradients <- function(before, after) {
  counter$gradients <- counter$gradients + sum(vapply(before, function(chain) is.null(chain$score), NA)) +
    sum(vapply(after, function(chain) chain$last$statistics[["evaluations"]], 0))
}
invisible(trace("run_stages", exit = quote(count_gradients(chains, returnValue())), print = FALSE,
                where = asNamespace("steinmc")))

sample_with_steinmc <- function(seed, target, variables) {
  set.seed(seed)
  counter$gradients <- 0
  fit <- suppressWarnings(metropolis(target, proposal = proposal_nuts()))
  divergent <- sum(vapply(fit, function(chain) attr(chain, "chain")$divergent, 0))
  values <- target$derive(as.matrix(fit), variables)
  summarise_run(array(values, c(coda::niter(fit), length(fit), length(variables))), counter$gradients, divergent)
}

# Each column is a median over the seeds, but for the count of `losses`.
compare_samplers <- function(name) {
  fits <- lapply(seeds, function(seed) fit_model(name, "sample", seed = seed, refresh = 0, save_warmup = TRUE)$value)
  target <- as_target(fits[[1]])
  stopifnot(target$kind == "graph")
  variables <- target$declared$source$variables
  stan <- apply(vapply(fits, summarise_stan_fit, numeric(3), variables), 1, stats::median)
  ours <- vapply(seeds, sample_with_steinmc, numeric(3), target, variables)
  is_loss <- ours["rhat", ] > max_rhat
  data.frame(
    program = name, stan = as.list(stan), steinmc = as.list(apply(ours, 1, stats::median)), losses = sum(is_loss),
    ratio = stats::median(ifelse(is_loss, 0, ours["efficiency", ])) / stan[["efficiency"]]
  )
}

results <- do.call(rbind, lapply(program_names, compare_samplers))
save_study(results, "nuts")
cat("Median ratio:", stats::median(results$ratio), "\n")

# check_accuracy() on cmdstanr's fits: NUTS on the centred eight schools against quadrature, and three approximations of
# six hierarchical models against long runs of NUTS.
#
#   Rscript inst/validation/stan-accuracy.R runs programs [compiled]
#
# helper-stan-programs.R describes the two directories, of which the second also caches the long runs. Each
# approximation gets a fifth as many runs, and the first is also a start for metropolis().

source("inst/validation/harness.R")
source("inst/validation/helper-stan-programs.R")
options(cli.progress_show_after = Inf, steinmc.threads = 1)
runs <- read_run_count(10)
set.seed(1)
tolerance <- 0.25
statistics <- c("mean", "sd", "q5", "q95")

# The draws in each chain of a program's reference. At Stan's default adapt_delta, some programs have divergences.
reference_lengths <- c(
  eight_schools_noncentered = 40000, irt_2pl = 10000, radon_variable_intercept_slope_noncentered = 10000,
  rats_model = 15000, seeds_model = 40000, surgical_model = 40000
)
has_divergences <- c("eight_schools_noncentered", "seeds_model", "surgical_model")

# `truth` has a column for each variable, and a row for each statistic. So has `se`, its Monte Carlo error, by which
# `covers_with_se` widens the interval in quadrature.
compare_with_truth <- function(accuracy, truth, se = 0 * truth) {
  table <- as.data.frame(accuracy)
  expected <- truth[cbind(table$statistic, table$variable)]
  error <- (table$value - expected) / truth["sd", table$variable]
  is_sd <- table$statistic == "sd"
  error[is_sd] <- log(table$value[is_sd] / expected[is_sd])
  margin <- stats::qnorm(0.975) * se[cbind(table$statistic, table$variable)] / truth["sd", table$variable]
  excess <- abs(error - table$error)
  half_width <- abs(ifelse(error > table$error, table$upper, table$lower) - table$error)
  data.frame(
    covers_with_se = is.na(excess) | excess^2 <= half_width^2 + margin^2,
    variable = table$variable, has_status = table$status != "undetermined",
    covers = table$lower <= error & error <= table$upper, is_beyond = abs(error) > tolerance,
    is_false_within = abs(error) > tolerance & table$status == "within"
  )
}

# Given tau, the other variables are normal.
integrate_schools <- function(y, sigma, log_tau = seq(-20, 8, by = 0.002)) {
  tau <- exp(log_tau)
  variance <- outer(tau^2, sigma^2, `+`)
  mu_variance <- 1 / (1 / 5^2 + rowSums(1 / variance))
  mu <- mu_variance * drop((1 / variance) %*% y)
  log_likelihood <- (mu^2 / mu_variance + log(mu_variance) - rowSums(log(variance)) - (1 / variance) %*% y^2) / 2
  weight <- proportions(exp(drop(log_likelihood)) * stats::dcauchy(tau, 0, 5) * tau)
  summarise_mixture <- function(mean, variance) {
    centre <- sum(weight * mean)
    quantiles <- vapply(c(q5 = 0.05, q95 = 0.95), function(p) {
      stats::uniroot(function(x) sum(weight * stats::pnorm(x, mean, sqrt(variance))) - p, c(-99, 99), tol = 1e-6)$root
    }, 0)
    c(mean = centre, sd = sqrt(sum(weight * (variance + (mean - centre)^2))), quantiles)
  }
  theta <- vapply(seq_along(y), function(j) {
    shrinkage <- sigma[j]^2 / variance[, j]
    summarise_mixture(y[j] + shrinkage * (mu - y[j]), shrinkage * tau^2 + shrinkage^2 * mu_variance)
  }, numeric(4))
  colnames(theta) <- sprintf("theta[%d]", seq_along(y))
  cbind(theta, mu = summarise_mixture(mu, mu_variance), tau = summarise_mixture(tau, 0),
        log_tau = summarise_mixture(log_tau, 0))
}

evaluate_funnel <- function(adapt_delta, truth) {
  rows <- do.call(rbind, lapply(seq_len(runs), function(seed) {
    fit <- fit_model("eight_schools_centered", "sample", seed = seed, adapt_delta = adapt_delta, refresh = 0)$value
    accuracy <- check_accuracy(fit, f = function(x) cbind(log_tau = log(x[, "tau"])))
    cbind(compare_with_truth(accuracy, truth), seed)
  }))
  is_log_tau <- rows$variable == "log_tau"
  data.frame(
    adapt_delta, runs, log_tau_covered = mean(rows$covers[is_log_tau]),
    log_tau_status = mean(rows$has_status[is_log_tau]), log_tau_beyond = mean(rows$is_beyond[is_log_tau]),
    all_covered = mean(rows$covers), runs_falsely_within = length(unique(rows$seed[rows$is_false_within]))
  )
}

# The `truth` and `se` of compare_with_truth() from four long chains, and the `seconds` of Stan's default run.
compute_reference <- function(name) {
  draws <- unclass(fit_model(name, "sample", seed = 2, refresh = 0, iter_sampling = reference_lengths[[name]],
                             adapt_delta = if (name %in% has_divergences) 0.95 else 0.8)$value$draws())
  summarise <- function(x) stats::setNames(c(mean(x), stats::sd(x), stats::quantile(x, c(0.05, 0.95))), statistics)
  # Ten batches a chain are far longer than its autocorrelation time.
  batch <- ceiling(seq_along(draws[, , 1]) * 40 / length(draws[, , 1]))
  estimate_se <- function(x) apply(vapply(split(x, batch), summarise, numeric(4)), 1, stats::sd) / sqrt(max(batch))
  list(
    truth = apply(draws, 3, summarise), se = apply(draws, 3, estimate_se),
    seconds = fit_model(name, "sample", seed = 1, refresh = 0)$seconds
  )
}

get_reference <- function(name) {
  path <- file.path(directories[2], paste0(name, "-reference.rds"))
  if (!file.exists(path)) saveRDS(compute_reference(name), path)
  readRDS(path)
}

evaluate_approximations <- function(name) {
  reference <- get_reference(name)
  cases <- expand.grid(seed = seq_len(ceiling(runs / 5)), method = c("variational", "laplace", "pathfinder"),
                       stringsAsFactors = FALSE)
  do.call(rbind, Map(function(seed, method) {
    # CmdStan's Laplace approximation fails for irt_2pl and rats, whose centred hierarchies have no usable mode.
    fit <- try(suppressWarnings(fit_model(name, method, seed = seed)$value), silent = TRUE)
    if (inherits(try(fit$draws(), silent = TRUE), "try-error")) {
      return(NULL)
    }
    accuracy <- time_call(check_accuracy(fit))
    rows <- compare_with_truth(accuracy$value, reference$truth, reference$se)
    test <- if (seed == 1) stein_test(suppressWarnings(metropolis(fit)))
    data.frame(
      program = name, method, seed, rows = nrow(rows), status = mean(rows$has_status), covered = mean(rows$covers),
      covered_with_se = mean(rows$covers_with_se), falsely_within = sum(rows$is_false_within),
      time_ratio = accuracy$seconds / reference$seconds, metropolis = c(test$verdict, NA)[1],
      reason = c(test$reason_code, NA)[1]
    )
  }, cases$seed, cases$method))
}

schools <- jsonlite::read_json(file.path(directories[1], "eight_schools_centered.json"), simplifyVector = TRUE)
truth <- integrate_schools(schools$y, schools$sigma)
save_study(do.call(rbind, lapply(c(0.8, 0.95, 0.99), evaluate_funnel, truth)), "stan-funnel")

save_study(do.call(rbind, lapply(names(reference_lengths), evaluate_approximations)), "stan-approximations")

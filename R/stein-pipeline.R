# The steps of stein_test() and stein_linear_test(). Each returns a record that no later step changes.

run_test <- function(x, target, score, weights, options, data_name) {
  fit <- prepare_fit(x, target, score, weights, options)
  draws <- prepare_draws(fit$x, fit$target, score, weights, options)
  dependence <- estimate_dependence(draws, options)
  diagnostics <- bind_diagnostics(fit$saved$diagnostics, run_diagnostics(draws, dependence, options))
  statistics <- compute_statistics(draws, dependence, diagnostics, options)
  statistics <- add_agreement_statistic(statistics, fit$saved, draws, dependence)
  test <- calibrate_statistics(statistics, diagnostics, options)
  detectable <- compute_detectable_effects(statistics, test, options)
  diagnostics <- bind_diagnostics(diagnostics, statistics$diagnostics, diagnose_power(detectable, draws))
  verdict <- decide_verdict(test, diagnostics, options$alpha)
  collect_garbage(draws$position)
  report <- build_report(fit, draws, dependence, statistics, test, detectable, diagnostics, verdict, options)
  structure(c(report, list(data.name = data_name)), class = c("steinmc_test", "htest"))
}

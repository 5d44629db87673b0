# A diagnostic measures one assumption of the test. It never vetoes evidence: if it fails, it widens the null
# distribution of the statistics that it affects, and if it is `required`, it also rules out "not rejected".

#' Creates rows of the table of diagnostics
#' @param code String that identifies the diagnostic. `?stein_test` lists them.
#' @param value,threshold Double vectors: what was measured, and its limit.
#' @param passed Logical vector. The failed rows are kept, or else the one whose `value` is nearest its `threshold`.
#' @param message,advice Character vectors, evaluated only if a row has failed.
#' @param variable Character vector: the variable affected, or `NA` for all.
#' @param inflation Double vector: the factor by which a failure may raise the variance of a sum over the draws.
#' @param bias Double vector: a bound on the error that a failure may cause, in the target's standard deviations.
#' @return A list with a column for each argument. A data frame would take longer to build than most diagnostics do.
#' @noRd
new_diagnostic <- function(code, value, threshold, passed, message, advice, variable = NA_character_, required = TRUE,
                           inflation = 1, bias = 0) {
  stopifnot(length(passed) > 0)
  rows <- which(!passed)
  has_failed <- length(rows) > 0
  if (!has_failed) {
    rows <- c(which.min(abs(value - threshold)), 1)[1]
    message <- advice <- NA_character_
    inflation <- 1
    bias <- 0
  }
  columns <- list(
    code = code, variable = variable, value = as.double(value), threshold = threshold, passed = !has_failed,
    required = required, inflation = inflation, bias = bias, message = message, advice = advice
  )
  if (length(passed) == 1) columns else lapply(columns, function(column) rep_len(column, length(passed))[rows])
}

bind_diagnostics <- function(...) {
  tables <- list(...)
  tables <- tables[lengths(tables) > 0]
  if (length(tables) > 1) {
    stats::setNames(.mapply(c, tables, list(use.names = FALSE)), names(tables[[1]]))
  } else {
    unlist(tables, recursive = FALSE)
  }
}

is_widening <- function(diagnostics) diagnostics$inflation > 1 | diagnostics$bias > 0

# For each of the `variables`, the product of the `inflation` and the sum of the `bias` of the diagnostics that affect
# it.
get_adjustment <- function(diagnostics, variables) {
  rows <- which(is_widening(diagnostics))
  if (length(rows) == 0) {
    return(list(inflation = rep(1, length(variables)), bias = numeric(length(variables))))
  }
  amounts <- cbind(log(diagnostics$inflation[rows]), diagnostics$bias[rows])
  names <- diagnostics$variable[rows]
  totals <- rbind(rowsum(amounts[!is.na(names), , drop = FALSE], names[!is.na(names)]), 0)
  totals <- t(totals[match(variables, rownames(totals), nrow(totals)), , drop = FALSE]) +
    colSums(amounts[is.na(names), , drop = FALSE])
  list(inflation = exp(unname(totals[1, ])), bias = unname(totals[2, ]))
}

#' Runs the diagnostics that need no statistic
#' @return A table of them, after those of prepare_draws().
#' @noRd
run_diagnostics <- function(draws, dependence, options) {
  diagnostics <- draws$diagnostics
  if (!is.null(dependence$blocks)) {
    is_continuous <- !is_all_discrete(draws)
    if (is_continuous && dependence$ess >= min_test_ess) check_nondegenerate_columns(draws, dependence$covariance)
    diagnostics <- bind_diagnostics(
      diagnostics, diagnose_ess(draws, dependence), diagnose_rounding(draws, dependence), diagnose_weight_tail(draws),
      if (!is.null(dependence$tail_holding)) diagnose_tail_holding(dependence),
      if (is_continuous && !dependence$independent) diagnose_long_memory(draws, dependence, options$threads)
    )
  }
  if (options$is_classical && !is_all_discrete(draws)) {
    diagnostics[c("required", "inflation", "bias")] <- lapply(list(FALSE, 1, 0), rep, length(diagnostics$code))
  }
  diagnostics
}

format_chain_name <- function(chain, chain_count) if (chain_count == 1) "The chain" else paste("Chain", chain)

# Adds the advice for unordered rows, unless the draws are known to be a chain.
add_order_advice <- function(advice, draws) {
  if (draws$input$is_chain) {
    return(advice)
  }
  paste(advice, "If the order of the rows means nothing, as for data or variational draws, give independent = TRUE.")
}

# The classic BUGS examples: does each load, does its likelihood agree with JAGS's deviance, and what is the verdict on
# a long JAGS run, as it stands and with one prior changed? Needs rjags, and nimble for the examples.

source("inst/validation/harness.R")
source("inst/validation/helper-classic-bugs.R")

# Two chains, each thinned to so many draws. The largest models get fewer iterations between them.
kept_draws <- 2000
choose_thinning <- function(target) max(2, min(20, round(2e4 / target$program$slots)))

# The first prior with only numbers for parameters becomes a normal one, two posterior standard deviations up and as
# wide as the posterior. That moves the posterior by about one. Two examples have no such prior.
change_prior <- function(name, example, target, x) {
  code <- paste(sub("#.*", "", example$code), collapse = "\n")
  overrides <- list(
    asia = c("dcat(p.smoking[])", "dcat(c(0.6, 0.4))"), biops = c("ddirch(prior[4,])", "ddirch(c(20, 1, 1, 1))")
  )
  if (name %in% names(overrides)) {
    code <- sub(overrides[[name]][1], overrides[[name]][2], code, fixed = TRUE)
    return(list(node = overrides[[name]][2], target = target_bugs(code, example$data)))
  }
  pattern <- "([[:alnum:].]+)(\\[[^]]*\\])? *~ *d(norm|gamma|unif|exp)\\([-0-9.,eE ]*\\)( *T\\([^)]*\\))?"
  prior_match <- regmatches(code, regexec(pattern, code))[[1]]
  own <- which(sub("\\[.*", "", target$variables) == prior_match[2])
  indices <- steinmc:::parse_indices(target$variables[own])
  as_array <- function(values) replace(array(1, apply(indices, 2, max)), indices, values)
  sd <- apply(x[, own, drop = FALSE], 2, stats::sd)
  data <- c(
    example$data, list(new.mean = as_array(colMeans(x[, own, drop = FALSE]) + 2 * sd), new.tau = as_array(1 / sd^2))
  )
  limits <- sub("-?Inf", "", c(target$space$lower[own[1]], target$space$upper[own[1]]))
  prior <- sprintf("%s%s ~ dnorm(new.mean%2$s, new.tau%2$s) T(%s, %s)", prior_match[2], prior_match[3], limits[1],
                   limits[2])
  list(node = prior_match[2], target = target_bugs(sub(prior_match[1], prior, code, fixed = TRUE), data))
}

compute_verdict <- function(draws, target) {
  result <- tryCatch(suppressMessages(stein_test(draws, target)), steinmc_error = identity)
  if (inherits(result, "error")) {
    return(list(verdict = "refused", p = NA, finding = gsub("\\s+", " ", conditionMessage(result))))
  }
  finding <- c(stats::na.omit(result$reason), result$findings$text, "")[1]
  list(verdict = result$verdict, p = result$p.value, finding = finding)
}

evaluate_example <- function(name) {
  set.seed(1)
  example <- load_classic_example(name)
  target <- target_bugs(example$code, example$data)
  thin <- choose_thinning(target)
  run <- run_jags(example, target$variables, kept_draws * thin, thin, chains = 2)
  own <- compute_verdict(run$draws, as_target(run$model))
  # One correct run in twenty is rejected. A second run, on other seeds, distinguishes chance from a fault.
  second_p_value <- if (own$verdict == "rejected") {
    compute_verdict(run_jags(example, target$variables, kept_draws * thin, thin, chains = 2, seed = 2)$draws, target)$p
  }
  changed <- change_prior(name, example, target, as.matrix(run$draws)[, target$variables])
  row <- data.frame(
    example = name, variables = target$dim, thin = thin, deviance_gap = compute_deviance_error(target, run$draws),
    verdict = own$verdict, p_value = own$p, second_p_value = c(second_p_value, NA)[1], changed = changed$node,
    changed_verdict = compute_verdict(run$draws, changed$target)$verdict, finding = own$finding
  )
  message(paste(row, collapse = " | "))
  row
}

save_study(do.call(rbind, lapply(list_classic_examples(), evaluate_example)), "classic-bugs")

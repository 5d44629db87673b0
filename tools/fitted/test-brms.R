local_edition(3)
skip_if_not_installed("brms")
skip_if_not_installed("lme4")
suppressMessages(library(brms))
if (!is.null(system_boost)) rstan::rstan_options(boost_lib = system_boost)

for (backend in c("rstan", if (requireNamespace("cmdstanr", quietly = TRUE)) "cmdstanr")) {
  nuts <- load_brms_fit("sleep", backend, function(...) {
    brms::brm(Reaction ~ Days + (Days | Subject), lme4::sleepstudy, prior = brms::set_prior("normal(0, 20)"), ...)
  })
  load_approximation <- function(name, backend) {
    load_brms_fit(name, backend, function(backend, ...) {
      stats::update(nuts, algorithm = c(advi = "meanfield", laplace = "laplace")[[name]], iter = 10000, ...)
    })
  }

  test_that(paste("a default fit passes in one call, in brms's own variables, with", backend), {
    withr::local_seed(1)
    result <- stein_test(nuts, effort = 0.1, alpha = 0.002)
    expect_identical(result$verdict, "not rejected")
    expect_setequal(summary(result)$variable, setdiff(brms::variables(nuts), c("Intercept", "lprior", "lp__")))
    estimates <- stein_estimate(nuts)
    expect_equal(estimates$mean, unname(colMeans(as.matrix(nuts)[, estimates$variable])), tolerance = 1e-5)
    saved <- unserialize(serialize(as_target(nuts), NULL))
    expect_identical(score_draws(nuts, saved)$score, score_draws(nuts)$score)
  })

  test_that(paste("the one call agrees with the diagnostic files, with", backend), {
    base_name <- tempfile()
    arguments <- list(diagnostic_file = paste0(base_name, ".csv"))
    if (backend == "cmdstanr") arguments <- list(save_latent_dynamics = TRUE, output_dir = withr::local_tempdir())
    arguments <- c(arguments, chains = 1, iter = 400, refresh = 0, silent = 2)
    fit <- suppressWarnings(do.call(stats::update, c(list(nuts), arguments)))
    from_files <- read_stan_diagnostics(
      arguments$diagnostic_file %||% dir(arguments$output_dir, "diagnostic", full.names = TRUE)
    )
    direct <- score_draws(fit)
    expect_equal(unname(direct$position), unname(from_files$position), tolerance = 1e-5)
    expect_equal(unname(direct$score), unname(from_files$score), tolerance = 1e-4)
  })

  test_that(paste("ADVI is rejected, with effect sizes that agree with NUTS, with", backend), {
    withr::local_seed(1)
    advi <- load_approximation("advi", backend)
    result <- stein_test(advi)
    expect_identical(result$verdict, "rejected")
    expect_output(print(result), "How far off this ADVI")
    expect_false(startsWith(result$findings$variable[1], "r_"))
    table <- summary(result)
    summarise_fit <- function(fit) {
      x <- as.matrix(fit)[, table$variable]
      scales <- grepl("^(sd_|sigma)", table$variable)
      x[, scales] <- log(x[, scales])
      x[, "cor_Subject__Intercept__Days"] <- atanh(x[, "cor_Subject__Intercept__Days"])
      list(mean = colMeans(x), sd = apply(x, 2, stats::sd))
    }
    truth <- with(summarise_fit(nuts), c((summarise_fit(advi)$mean - mean) / sd, summarise_fit(advi)$sd / sd - 1))
    reported <- c(table$shift, table$spread - 1)
    tolerance <- 3 * c(table$shift_se, table$spread_se) + abs(truth) / 4 + 0.05
    error <- ifelse(rep(table$basis, 2) == "at least", abs(reported) - sign(reported) * truth, abs(reported - truth))
    is_accurate <- error < tolerance
    expect_gt(sum(!is.na(is_accurate)), 10)
    expect_gt(mean(is_accurate, na.rm = TRUE), 0.9)
  })

  test_that(paste("an approximation gets a complete table, and a plot of its first finding, with", backend), {
    withr::local_seed(1)
    for (name in c("advi", if (backend == "cmdstanr") "laplace")) {
      fit <- load_approximation(name, backend)
      result <- stein_test(fit)
      # The test gives no effect sizes for draws with very heavy tails, as some of Laplace's have.
      if (name == "advi") expect_gte(mean(!is.na(summary(result)[c("shift", "spread")])), 0.9)
      expect_gte(mean(check_accuracy(fit)$table$status != "undetermined"), 0.9)
      plotted <- ggplot2::autoplot(result)$data
      expect_in(stats::na.omit(result$findings$variable)[1], as.character(plotted$variable[!plotted$is_unknown]))
    }
  })
}

for (name in brms_case_names) {
  test_that(paste("a default fit gets a verdict and a report in its own names, or advice that works:", name), {
    withr::local_seed(1)
    fit <- load_brms_case(name)
    needs <- get_brms_case(name)$needs
    if (!is.null(needs)) {
      error <- expect_error(stein_test(fit), paste(needs, "= TRUE"), class = "steinmc_error_unsaved")
      advice <- str2lang(sub(".*`(update.*)`.*", "\\1", conditionMessage(error)))
      fit <- load_brms_fit(paste0(name, "-refit"), fit$backend, function(backend, ...) {
        eval(as.call(c(as.list(advice), list(...))))
      })
    }
    # A message would say that the program was not translated.
    result <- expect_no_message(stein_test(fit, alpha = 0.002))
    if (all(result$diagnostics$passed[result$diagnostics$code == "divergences"])) {
      expect_identical(result$verdict, "not rejected")
    }
    expect_in(summary(result)$variable, brms::variables(fit))
    accuracy <- check_accuracy(fit)
    expect_output(print(accuracy))
    means <- subset(as.data.frame(accuracy), statistic == "mean")
    expect_equal(means$value, unname(colMeans(as.matrix(fit)[, means$variable])), tolerance = 1e-4)
    expect_in(grep("^(b|bsp|sd|cor|r|simo)_", brms::variables(fit), value = TRUE), c(means$variable, "b_b_v"))
    message(sprintf("%s: %s, and %.2f of rows have a status", name, toString(c(result$verdict, result$reason_code)),
                    mean(accuracy$table$status != "undetermined")))
  })
}

test_that("a shrinkage prior works with all its parameters saved, and a witness is in brms's names", {
  fit <- load_brms_case("horseshoe")
  complete <- load_brms_fit("horseshoe-all", fit$backend, function(backend, ...) {
    stats::update(fit, save_pars = brms::save_pars(all = TRUE), ...)
  })
  expect_identical(score_draws(complete)$labels, score_draws(fit)$labels)
  expect_equal(score_draws(complete)$position, score_draws(fit)$position, tolerance = 1e-3)
  expect_in(c("b_Intercept", "b_v"), stein_witness(fit)$variable)
})

test_that("a fit from a back end with no executable is compiled, and one to several data sets is refused", {
  skip_if_not_installed("cmdstanr")
  withr::local_options(cmdstanr_write_stan_file_dir = model_cache)
  fit <- interpreted <- load_brms_case("horseshoe")
  interpreted$backend <- "stanli"
  attr(interpreted$fit, "CmdStanModel") <- NULL # nolint: object_name_linter. brms names the attribute.
  expect_message(scored <- score_draws(interpreted), "compiling")
  expect_identical(scored$score, score_draws(fit)$score)
  class(fit) <- c("brmsfit_multiple", class(fit))
  expect_error(stein_test(fit), "combine = FALSE", class = "steinmc_error")
})

test_that("a fit whose terms brms cannot find asks for brms to be attached", {
  fit <- load_brms_case("noise_free")
  detach("package:brms")
  withr::defer(suppressMessages(library(brms)))
  expect_error(as_target(fit), "library(brms)", fixed = TRUE, class = "steinmc_error")
})

local_edition(3)
skip_if_not_installed("nimble")
suppressMessages(library(nimble))
nimbleOptions(verbose = FALSE)

test_that("NIMBLE's samples are tested against its model, whose state is restored", {
  withr::local_seed(1)
  code <- nimbleCode({
    w[1:3] ~ ddirch(alpha[1:3])
    for (k in 1:3) mu[k, 1] ~ dnorm(centre * (k - 2), sd = 1)
    sigma ~ dunif(0, 5)
    for (i in 1:6) {
      z[i] ~ dcat(w[1:3])
      y[i] ~ dnorm(mu[z[i], 1], sd = sigma)
    }
    v[2:3] ~ dmnorm(mu[1:2, 1], cov = S[1:2, 1:2])
    y_new ~ dnorm(mu[1, 1], sd = sigma)
  })
  data <- list(y = c(-3, -2, 0, 0.5, 2, 4), v = c(0, -2, 0), S = diag(2), alpha = c(3, 3, 3), centre = 2)
  inits <- list(w = rep(1 / 3, 3), mu = cbind(c(-2, 0, 2)), sigma = 1, z = c(1, 1, 2, 2, 3, 3), y_new = 0)
  model <- nimbleModel(code, data = data, inits = inits)
  monitors <- c(names(inits), "logProb_y", "logProb_v", "logProb_mu")
  compiled <- compileNimble(model, buildMCMC(model, monitors = monitors))
  samples <- runMCMC(compiled[[2]], 11000, 1000, thin = 20, progressBar = FALSE)
  get_state <- function(model) lapply(model$getVarNames(includeLogProb = TRUE), function(name) model[[name]] + 0)
  before <- get_state(compiled[[1]])
  target <- expect_silent(as_target(compiled[[1]]))
  result <- stein_test(samples, target, alpha = 0.002)
  expect_identical(result$verdict, "not rejected")
  expect_in(c("w[1]", "mu[3,1]", "sigma", "z[6]"), summary(result)$variable)
  top_level <- samples[, !grepl("^(z|y_new|logProb)", colnames(samples))]
  expect_identical(stein_test(top_level, model, alpha = 0.002)$verdict, "not rejected")

  nodes <- model$getNodeNames(stochOnly = TRUE, includeData = FALSE, includePredictive = FALSE)
  expect_message(untranslated <- add_checksum(new_nimble_density_target(compiled[[1]], nodes)), "compiling")
  expect_identical(stein_test(samples, untranslated, alpha = 0.002)$verdict, "not rejected")
  points <- samples[1:2, untranslated$variables]
  expect_equal(evaluate_target(untranslated, points)$log_density, new_nimble_density(model, nodes)(points))
  expect_identical(get_state(compiled[[1]]), before)

  compiled[[1]]$centre <- 3
  compiled[[1]]$calculate()
  expect_identical(stein_test(samples, compiled[[1]])$verdict, "rejected")
  for (variable in c("y", "v")) {
    original <- compiled[[1]][[variable]] + 0
    compiled[[1]][[variable]] <- original + 1
    expect_error(stein_test(samples, compiled[[1]]), "logProb_", class = "steinmc_error_record")
    compiled[[1]][[variable]] <- original
  }
})

test_that("NIMBLE's dialect is translated, also with no initial values", {
  code <- nimbleCode({
    for (i in 1:n) {
      logit(p[i]) <- inprod(X[i, 1:2], b[1:2]) + u[group[i]]
      r[i] ~ dbinom(size = 9, prob = p[i])
      q[i] ~ dbern(expit(b[1] * x[i]))
    }
    for (j in 1:2) {
      u[j] ~ dt(0, sigma = s, df = 4)
      if (is_signed) b[j] ~ dlogis(0, scale = 2) else b[j] ~ dexp(scale = 2)
    }
    s ~ T(dnorm(0, var = 4), 0, Inf)
    tau ~ dgamma(0.001, 0.001)
  })
  data <- list(r = c(1, NA, 5, 6), q = c(0, 1, 1, 0), X = cbind(1, 1:4))
  for (is_signed in c(TRUE, FALSE)) {
    constants <- list(n = 4, group = c(1, 1, 2, 2), is_signed = is_signed)
    target <- as_target(nimbleModel(code, constants, data, list(x = 1:4 / 4), calculate = FALSE))
    expect_s3_class(target, "steinmc_target_bugs")
    expect_setequal(target$variables, c("b[1]", "b[2]", "u[1]", "u[2]", "s", "tau", "r[2]"))
  }
})

test_that("a translation with another density is declined, and a bound that varies is left undeclared", {
  model <- nimbleModel(nimbleCode({
    top ~ dexp(1)
    u ~ dunif(0, top)
    y ~ dweib(2, scale = u)
  }), data = list(y = 1), inits = list(top = 2, u = 1))
  expect_message(target <- as_target(model), "cannot translate")
  expect_identical(target$declared$upper[["u"]], Inf)
})

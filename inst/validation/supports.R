# Densities that jump or end at an undeclared boundary, and point masses: level and power on exact draws and real fits.
#
#   Rscript inst/validation/supports.R [runs = 100] [exact | jags | nimble]

source("inst/validation/harness.R")
source("inst/validation/helper-support-fits.R")
set.seed(24)
runs <- read_run_count(100)
part <- c(commandArgs(trailingOnly = TRUE)[-1], "exact")[1]

# A standard normal times `weight`, which is at most 1. The wrong target is tilted by exp(0.3 x[1]).
new_exact_case <- function(d, weight) {
  make_target <- function(tilt) {
    target_density(function(x) log(weight(x)) - rowSums(x^2) / 2 + tilt * x[, 1], vectorised = TRUE)
  }
  sample <- function() {
    x <- matrix(rnorm(12000 * d), ncol = d)
    head(x[runif(nrow(x)) < weight(x), ], 2000)
  }
  list(sample = sample, target = make_target(0), make_wrong_target = function() make_target(0.3))
}

# Five coefficients, each 0 with probability 1/2 and otherwise normal, and an intercept that depends on them.
new_point_mass_case <- function() {
  make_target <- function(tilt) {
    target_density(function(x) {
      b <- x[, 1:5, drop = FALSE]
      tilt * b[, 1] - rowSums(b^2) / 2 - (x[, 6] - rowMeans(b))^2 / 2
    }, vectorised = TRUE)
  }
  sample <- function() {
    b <- matrix(rnorm(1e4) * rbinom(1e4, 1, 0.5), ncol = 5)
    cbind(b, rnorm(2000, rowMeans(b)))
  }
  list(sample = sample, target = make_target(0), make_wrong_target = function() make_target(0.3))
}

cases <- switch(part,
  exact = list(
    "an oblique half-space, d 20" = new_exact_case(20, function(x) x[, 1] + x[, 4] - x[, 9] < 1),
    "a ball, d 30" = new_exact_case(30, function(x) rowSums(x^2) < 35),
    "a hole, d 5" = new_exact_case(5, function(x) x[, 1]^2 + x[, 2]^2 > 0.5),
    "forty bounds at 2.2 sd" = new_exact_case(40, function(x) rowSums(x > 2.2) == 0),
    "a jump in each tail, d 30" = new_exact_case(30, function(x) 1 - (abs(x[, 1]) > 2) * 2 / 3),
    "five point masses, d 6" = new_point_mass_case()
  ),
  jags = list("log-binomial regression" = new_log_binomial_case(), "a change point" = new_change_point_case()),
  nimble = {
    library(nimble)
    nimbleOptions(verbose = FALSE)
    list("censoring by dinterval" = new_censored_nimble_case())
  }
)

save_study(do.call(rbind, lapply(names(cases), function(name) {
  verdicts <- replicate(runs, test_support_case(cases[[name]]))
  data.frame(
    case = name, runs, level = mean(verdicts["correct", ] == "rejected"),
    passed = mean(verdicts["correct", ] == "not rejected"), power = mean(verdicts["wrong", ] == "rejected")
  )
})), paste0("supports-", part))

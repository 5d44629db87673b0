new_test_model <- function(..., data = list()) target_bugs(c("model {", ..., "}"), data)

# Compares a model with its log density written in R, and its score with finite differences of that.
expect_model <- function(target, f, point) {
  testthat::expect_setequal(target$variables, names(point))
  actual <- evaluate_target(target, rbind(point))
  testthat::expect_equal(actual$log_density, as.double(f(point)), tolerance = 1e-12)
  continuous <- target$variables[target$space$support == "real"]
  gradient <- estimate_gradient(function(part) f(replace(point, continuous, part)), point[continuous], 1e-4)
  testthat::expect_equal(unname(actual$score[1, continuous]), gradient, tolerance = 1e-7)
}

test_that("blocks, links, ragged loops, missing data and relations in any order give the log density", {
  target <- target_bugs("
    var y[2, 3], centred[3];  # a comment
    data { for (j in 1:3) { centred[j] = x[j] - mean(x) } }
    model {
      for (i in 1:length(n)) {
        for (j in 1:n[i]) { y[i, j] ~ dpois(rate[i, j]); log(rate[i, j]) <- a[i] + b * centred[j] }
      }
      /* a recurrence, out of order */
      a[2] <- a[1] * 0.5 - 2 ** -1 + sum(x[1:n[2]]) / 10
      a[1] <- first
      first ~ dnorm(0, 1.0E-1) b ~ dt(1, 4, 3)
    }",
    list(y = rbind(c(1, NA, 3), c(0, 2, NA)), x = c(1, 2, 6), n = 3:2, unused = "text")
  )
  expect_model(target, function(p) {
    a <- c(p[["first"]], p[["first"]] / 2 - 0.2)
    sum(dpois(c(1, p[["y[1,2]"]], 3, 0, 2), exp(a[c(1, 1, 1, 2, 2)] + p[["b"]] * c(-2, -1, 3, -2, -1)), log = TRUE)) +
      dnorm(a[1], 0, sqrt(10), log = TRUE) + dt(2 * (p[["b"]] - 1), 3, log = TRUE) + log(2)
  }, c(`y[1,2]` = 2, first = 0.3, b = 0.2))
})

test_that("recurrences across arrays, and random indices, give the log density", {
  target <- new_test_model(
    "for (t in 2:4) { s[t] <- s[t - 1] - new[t - 1] }", "s[1] <- 1",
    "for (t in 1:4) { new[t] <- s[t] * rate[z[t]]; y[t] ~ dnorm(new[t], 1); z[t] ~ dcat(moves[last[t], ]) }",
    "last <- c(1, z[1:3])", "for (k in 1:2) { rate[k] ~ dbeta(k, 2) }",
    data = list(y = 1:4 / 10, moves = rbind(c(1, 3), c(2, 2)), z = c(NA, 2, NA, NA))
  )
  expect_model(target, function(p) {
    z <- c(p[1], 2, p[2:3])
    rate <- p[4:5][z]
    sum(dnorm(1:4 / 10, rate * cumprod(c(1, 1 - rate[1:3])), log = TRUE), dbeta(p[4:5], 1:2, 2, log = TRUE),
        log(rbind(c(1, 3), c(2, 2))[cbind(c(1, z[1:3]), z)] / 4))
  }, c(`z[1]` = 1, `z[3]` = 1, `z[4]` = 2, `rate[1]` = 0.2, `rate[2]` = 0.6))
})

test_that("supports come from distributions, truncation and censoring", {
  target <- new_test_model(
    "a ~ dgamma(2, b) T(0.5, 3)", "b ~ dunif(1, 4)", "k ~ dpois(b) T(2, )", "seen ~ dinterval(t, c(1, 5))",
    "t ~ dexp(a)",
    "cut[1] ~ dnorm(0, 1)", "cut[2] ~ dnorm(0, 1) T(cut[1], )", "w ~ ddirch(c(1, 0, 2))", "label ~ dcat(w)",
    "P ~ dwish(R, 3)", "rounded ~ dround(u, 1)", "u ~ dnorm(0, 1) I(0, )",
    data = list(seen = 1, R = diag(2), rounded = 0.3)
  )
  actual <- with(target$space, stats::setNames(paste(support, lower, upper), labels))
  expect_identical(unname(actual[c("a", "b", "k", "t", "cut[2]", "w[3]", "label", "P[1,1]", "u")]), c(
    "real 0.5 3", "real 1 4", "integer 2 Inf", "real 1 5", "ordered -Inf Inf", "simplex 0 1", "category 1 3",
    "covariance 0 Inf", "real 0.25 0.35"
  ))
  expect_false("w[2]" %in% target$variables)
  expect_length(target$discontinuous, 0)
  truncated <- new_test_model("a ~ dgamma(s, b) T(0.5, 3)", "s ~ dexp(1)", "b ~ dexp(1)", "k ~ dpois(b) T(2, 6)")
  expect_model(truncated, function(p) {
    dgamma(p[1], p[2], p[3], log = TRUE) - log(diff(pgamma(c(0.5, 3), p[2], p[3]))) - p[2] - p[3] +
      dpois(p[4], p[3], log = TRUE) - log(sum(dpois(2:6, p[3])))
  }, c(a = 1, s = 2, b = 1.5, k = 2))
})

test_that("every distribution and function agrees with JAGS", {
  skip_if_not_installed("rjags")
  for (module in c("dic", "mix")) rjags::load.module(module, quiet = TRUE)
  withr::defer(for (module in c("dic", "mix")) rjags::unload.module(module, quiet = TRUE))
  distributions <- c(
    "dnorm(a, b)", "dt(a, b, 3)", "dnt(a, b, 4)", "dlogis(a, b)", "ddexp(a, b)", "dunif(-a, 1 + b)", "dbeta(a, b)",
    "dlnorm(a, b)", "dexp(b)", "dgamma(a, b)", "dgen.gamma(a, b, 2)", "dchisqr(b)", "dnchisqr(b, a)", "df(a, b)",
    "dweib(a, b)", "dpar(b, a / 4)"
  )
  counts <- c("dbern(a)", "dbin(a, 4)", "dpois(b)", "dnegbin(a, b)")
  unary <- names(Filter(function(entry) entry[[2]] == 1, bugs_scalar_functions))
  unary <- unary[!startsWith(unary, ".")]
  functions <- c(
    sprintf("%s(a)", setdiff(unary, c("acosh", "arccosh", "!"))),
    "arccosh(b) + pow(a, b) + equals(a, a) + ifelse(a > b || a <= b && b != 1, a, b) + dround(b, 1) + -a^2",
    "inprod(v, v) + sd(v) + prod(v) + max(v, a) + min(v) + sum(v, 1) + mean(v) + dinterval(a, sort(v))",
    "inprod(sort(v) + rank(v) * order(v), 1:3) + sum(rep(v, c(1, 0, 2))) + interp.lin(b, c(0, 1, 5), v)",
    "logdet(S) + sum(inverse(S)) + v[1:2] %*% t(M) %*% S %*% v[2:3] + length(v)",
    paste0("logdensity.", sub("\\(", "(0.7, ", substring(distributions, 2))),
    outer(c("p", "q"), sub("\\(", "(0.7, ", substring(distributions[-6], 2)), paste0),
    "ppois(2, b) + qbin(0.4, a, 9) + dnorm(1, a, b)"
  )
  vectors <- c(
    u1 = "dmnorm(v[1:2], S)", u2 = "dmnorm.vcov(v[1:2], S)", u3 = "dmt(v[1:2], S, 2 + b)", w = "ddirch(v)",
    m = "dmulti(v, 4)",
    s = "dsample(v, 2)", W = "dwish(S, 3)", k1 = "dcat(v)", k2 = "dhyper(4, 5, 3, b)", k3 = "dbetabin(a, b, 5)",
    k4 = "dnormmix(v, v, v)"
  )
  scalars <- c(
    distributions, counts, paste(distributions[-6], "T(0.3, 0.9)"), paste(counts[-1], "T(1, 3)"),
    sprintf("dnorm(%s, 0.1)", functions)
  )
  y <- ifelse(sub(" T.*", "", scalars) %in% counts, 1, 0.6)
  code <- c(
    "model { a ~ dunif(0.5, 0.9) b ~ dunif(1.5, 2.5) v <- c(b, a, 1.1) M[1, 1:2] <- v[1:2] M[2, 1:2] <- v[2:3]",
    "S <- M %*% t(M) + E", sprintf("y[%d] ~ %s", seq_along(scalars), scalars), paste(names(vectors), "~", vectors), "}"
  )
  data <- list(
    y = y, E = diag(2), u1 = 1:2, u2 = 2:1, u3 = c(0, 1), w = 1:3 / 6, m = c(1, 0, 3), s = c(1, 0, 1),
    W = diag(2) + 0.5,
    k1 = 2, k2 = 1, k3 = 2, k4 = 0.4
  )
  model <- rjags::jags.model(textConnection(code), data, n.adapt = 0, quiet = TRUE)
  utils::capture.output(draws <- rjags::coda.samples(model, c("a", "b", "deviance"), 3, progress.bar = "none")[[1]])
  expect_equal(
    -2 * (evaluate_target(as_target(model), draws)$log_density + log(0.4)), c(draws[, "deviance"]), tolerance = 1e-10
  )
})

schools <- c(
  "for (j in 1:3) { y[j] ~ dnorm(theta[j], 1); theta[j] ~ dnorm(mu, 1) }", "mu ~ dnorm(top, 1)", "top ~ dnorm(0, 1)",
  "future ~ dnorm(mu, 1)"
)

# Exact draws: the posterior is normal.
draw_schools_posterior <- function(n) {
  precision <- rbind(cbind(diag(2, 3), -1, 0), c(-1, -1, -1, 4, -1), c(0, 0, 0, -1, 2))
  x <- t(solve(precision, c(1, 2, 3, 0, 0)) + backsolve(chol(precision), t(draw_normal_matrix(n, 5))))
  `colnames<-`(x, c("theta[1]", "theta[2]", "theta[3]", "mu", "top"))
}

test_that("nodes whose neighbours were monitored are tested, and the call for the rest is given", {
  target <- new_test_model(schools, data = list(y = 1:3))
  x <- draw_schools_posterior(400)
  expect_silent(whole <- score_draws(x, target))
  expect_identical(whole$labels, colnames(x))
  call <- "monitor c(\"theta\", \"mu\", \"top\")"
  expect_message(part <- score_draws(x[, 1:4], target), call, fixed = TRUE)
  expect_equal(part$score, whole$score[, 1:3])
  result <- suppressMessages(stein_test(x[, 1:4] + 1, target))
  expect_lt(result$p.value, 0.01)
  expect_match(capture_print(result), call, fixed = TRUE)
  expect_abort(stein_test(x[, "mu", drop = FALSE], target, effort = 0), "Monitor")
})

test_that("a node with a discontinuity or a variable bound is known from the graph", {
  skip_on_cran()
  target <- new_test_model("x ~ dunif(-top, top)", "top ~ dexp(1)", "m ~ dnorm(top, 1)", "c ~ dnorm(0, 1)",
                           "y ~ dnorm(step(c), 1)", "shown <- step(m)", data = list(y = 1))
  expect_identical(target$variables[target$discontinuous], c("x", "top", "c"))
  expect_match(capture_print(target), "may jump.*x, top, c")
  set.seed(1)
  x <- cbind(x = stats::runif(50), top = 1 + stats::rexp(50), m = stats::rnorm(50), c = stats::rnorm(50))
  expect_identical(stein_test(x, target)$discontinuous, c("x", "top", "c"))
})

test_that("the quantile of a discrete distribution is a discontinuity", {
  target <- new_test_model(
    "u ~ dunif(0, 1)", "v ~ dunif(0, 1)", "y ~ dnorm(qpois(u, 2) + qnorm(v, 0, 1), 1)", data = list(y = 1)
  )
  expect_identical(target$variables[target$discontinuous], "u")
})

test_that("a dose of zero under a fractional power has a gradient", {
  dose <- c(0, 1, 2)
  target <- new_test_model(
    "for (i in 1:3) { y[i] ~ dnorm(1 / (1 + pow(dose[i] / e, h)), 1) }", "e ~ dexp(1)", "h ~ dexp(1)",
    data = list(dose = dose, y = 3:1)
  )
  f <- function(p) sum(dnorm(3:1, 1 / (1 + (dose / p[["e"]])^p[["h"]]), log = TRUE), -p)
  expect_model(target, f, c(e = 1.5, h = 0.5))
})

test_that("a model can be sampled, saved, and read from a file in any encoding and line ending", {
  code <- c("model { # caf\u00e9", "p ~ dbeta(2, 2)", "y ~ dbin(p, 10) }")
  target <- unserialize(serialize(target_bugs(code, list(y = 8)), NULL))
  set.seed(1)
  expect_equal(mean(as.matrix(metropolis(target, 2000, threads = 1))), 10 / 14, tolerance = 0.03)
  path <- withr::local_tempfile()
  bom_bytes <- c(as.raw(c(0xef, 0xbb, 0xbf)), charToRaw(paste(code, collapse = "\r\n")))
  for (bytes in c(list(bom_bytes), iconv(paste(code, collapse = "\r"), "UTF-8", "latin1", toRaw = TRUE))) {
    writeBin(bytes, path)
    expect_identical(target_bugs(path, list2env(list(y = 8)))$program, target$program)
  }
})

test_that("an invalid model is an error that gives its line", {
  skip_on_cran()
  error_patterns <- c(
    "x ~ dnorm(0 1)" = "expected a comma", "x ~ dweird(1)" = "dweird", "x <- system(1)" = "system",
    "x ~ dnorm(0)" = "takes 2 arguments", "x <- z" = "not defined", "x <- v[4]" = "outside its range",
    "x <- v[2]" = "has no value", "x <- v[1, 1]" = "1 dimension", "x <- v[1.5]" = "not an integer",
    "b <- 1; b <- 2" = "twice",
    "x <- 1 + x2; x2 <- x" = "depends on itself", "x[a] <- 1" = "only on the data", "sqrt(x) <- 1" = "not a link",
    "for (i in 1:1.0E9) { x[i] <- 1 }" = "limit", "x[1.0E5, 1.0E5] <- 1" = "limit", "v[1] <- a" = "also in the data",
    "x ~ dnorm(a, 1) I(0, )" = "ambiguous", "v[1] ~ dexp(-1)" = "whatever", "x <- c(1, 2) + 1:3" = "cannot be combined",
    "x[1:2] ~ dnorm(0, 1)" = "univariate", "x <- {1}" = "expected a value", "/* x" = "expected a statement",
    "x[1:2] ~ dmnorm(a, 1)" = "differ in size", "x[, 1] <- 1" = "not known"
  )
  for (code in names(error_patterns)) {
    expect_abort(
      new_test_model("a ~ dnorm(0, 1)", code, data = list(v = c(1, NA, 3))),
      paste0("^Line 3 .*", error_patterns[[code]])
    )
  }
  expect_abort(new_test_model(paste0("x <- ", strrep("(", 1e5))), "less nesting")
  expect_abort(new_test_model(sprintf("x%d <- x%d", 2000:2, 1999:1), "x1 ~ dnorm(0, 1)"), "too long a chain")
  expect_abort(new_test_model("x <- 1"), "no unknown node")
  expect_abort(target_bugs("no-such-file.bug"), "neither a file nor a model")
  expect_abort(new_test_model("x ~ dnorm(v, 1)", data = list(v = "a")), "must be numbers")
  expect_abort(target_bugs("data { y ~ dnorm(0, 1) } model { x ~ dnorm(y, 1) }"), "at random")
})

test_that("a model with tokens dropped, doubled or swapped loads or raises a steinmc_error", {
  skip_on_cran()
  set.seed(8)
  code <- paste(
    "var w[3]; model {", paste(schools, collapse = " "), "w ~ ddirch(y[]) k ~ dcat(w[1:3])",
    "m[1:2] ~ dmnorm(theta[c(k, 1)], inverse(S)) logit(q) <- sum(m) r ~ dbern(q) T(0, ) }"
  )
  tokens <- regmatches(code, gregexpr("[[:alnum:].]+|<-|\\S", code))[[1]]
  words <- grep("^[[:alnum:]]", tokens)
  outcomes <- replicate(150, {
    changed <- replace(tokens, sample(words, 2), sample(c(tokens[words], "", "0", "-1", "1:0", "y[]", "S"), 2))
    class(tryCatch(target_bugs(paste(changed, collapse = " "), list(y = 1:3, S = diag(2))), error = identity))
  })
  expect_true(all(vapply(outcomes, function(classes) any(classes %in% c("steinmc_error", "steinmc_target")), NA)))
})

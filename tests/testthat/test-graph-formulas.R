# The arity of every elementwise function that has a translation, by name.
get_function_arities <- function() {
  binary <- split_words("+ - * / ^ < <= == > >= != & | xor atan2 beta lbeta lchoose pmax pmin %% %/%")
  plain <- c(elementwise_functions, "+", "-", "log", "round", "floor", "ceiling", "trunc", "is.na", "is.finite",
             "is.infinite", split_words("< <= == > >= != %% %/%"), "pmax", "pmin", "ifelse")
  arities <- stats::setNames(ifelse(plain %in% binary, 2, ifelse(plain == "ifelse", 3, 1)), plain)
  count_formals <- function(name) length(formals(graph_distributions[[substring(name, 2)]]$density))
  arities[distribution_functions] <- vapply(distribution_functions, count_formals, 0)
  arities
}

build_call <- function(name, arguments) {
  options <- if (name %in% distribution_functions) {
    switch(substr(name, 1, 1), d = list(log = TRUE), p = list(log.p = TRUE))
  }
  as.call(c(as.name(name), arguments, options))
}

as_density <- function(code) eval(call("function", formals(function(p) NULL), code), globalenv())

test_that("every entry gives R's value or NaN, over a grid that crosses its domain's boundaries, on each back end", {
  skip_on_cran()
  values <- c(-Inf, -2, -0.37, 0, 0.3, 1, 2 + 1e-12, 3.77, 40, Inf, NaN)
  arities <- get_function_arities()
  for (name in names(arities)) {
    axis <- if (arities[[name]] > 3) values[-(1:3)] else values
    x <- unname(as.matrix(expand.grid(rep(list(axis), arities[[name]]))))
    expected <- suppressWarnings(as.double(eval(build_call(name, unname(split(x, col(x)))))))
    is_regular <- is.finite(expected) & rowSums(matrix(!x %in% c(-2, -0.37, 0.3, 3.77, 40), nrow(x))) == 0
    check_values <- function(actual) {
      # A sampler rejects -Inf as it does NaN.
      is_allowed <- is.na(actual) & !is_regular | is.na(expected) & actual %in% -Inf
      expect_identical(x[setdiff(find_mismatches(actual, expected, 1e-9), which(is_allowed)), ], x[0, ], label = name)
    }
    # Five copies fill a vector instruction, and one takes the scalar path.
    copies <- lapply(seq_len(ncol(x)), function(k) bquote(p[.(5 * k - 4:0)]))
    wide <- x[, rep(seq_len(ncol(x)), each = 5), drop = FALSE]
    vector <- new_unverified_graph(as_density(call("mean", call("as.numeric", build_call(name, copies)))), wide)
    scalar <- as_density(call("as.numeric", build_call(name, lapply(seq_len(ncol(x)), function(k) bquote(p[.(k)])))))
    check_values(evaluate_graph(scalar, x)$log_density)
    run_on_each_backend(function() {
      check_values(suppressWarnings(evaluate_distinct_rows(vector, wide, 1L, NULL)$log_density))
    })
  }
})

test_that("densities lose no digits at large counts and sizes", {
  x <- cbind(c(1, 1.001, 0.998))
  for (f in list(
    function(p) dpois(1e6, 1e6 * p, log = TRUE), function(p) dbinom(3e5, 1e6, 0.3 * p, log = TRUE),
    function(p) dnbinom(7, size = 1e4 * p, mu = 5 * p, log = TRUE), function(p) dgamma(p, 1e6, 1e6, log = TRUE),
    function(p) dbeta(p / 2, 1e5, 1e5, log = TRUE), function(p) dt(1.3, 1e9 * p, log = TRUE),
    function(p) pnorm(-50 * p, log.p = TRUE), function(p) dgamma(3, shape = 2, scale = p),
    function(p) dchisq(3, 2, ncp = p), function(p) pweibull(40, 2, p, lower.tail = FALSE, log.p = TRUE)
  )) {
    expect_translated(f, x)
  }
})

# Leaves of several lengths, with and without names, so that recycling and names matter.
leaves <- alist(
  p, p[2], p["c"], p[c(4, 1)], unname(p), rep(p, 2), abs(p) + 0.1, plogis(p), 2, 0.4, c(0, 3), c(u = 1, v = 2)
)

generate_code <- function(depth, arities) {
  if (depth == 0) {
    return(sample(leaves, 1)[[1]])
  }
  name <- sample(names(arities), 1, prob = ifelse(names(arities) %in% c("+", "-", "*", "/", "exp", "log"), 8, 1))
  build_call(name, lapply(seq_len(arities[[name]]), function(k) generate_code(sample(depth, 1) - 1, arities)))
}

# Perturbs each intermediate result, to detect ill-conditioned expressions, on which implementations need not agree.
inject_noise <- function(code) {
  if (!is.call(code) || identical(code[[1]], quote(`[`))) {
    return(code)
  }
  code[-1] <- lapply(as.list(code)[-1], inject_noise)
  name <- as.character(code[[1]])
  call_with_noise <- function(...) {
    value <- get(name)(...)
    if (!is.double(value) || name == "c") {
      return(value)
    }
    value + 4e-15 * sample(c(-1, 1), 1) * ifelse(is.finite(value), abs(value) + 0.1, 0)
  }
  as.call(c(call_with_noise, as.list(code)[-1]))
}

test_that("random expressions agree with R in value and names, and with differences in gradient", {
  skip_on_cran()
  set.seed(13)
  arities <- get_function_arities()
  x <- matrix(round(stats::rnorm(12, 0.5), 3) + 1e-4, 3, dimnames = list(NULL, letters[1:4]))
  compared <- c(values = 0, unusual = 0, gradients = 0)
  for (iteration in 1:200) {
    code <- generate_code(3, arities)
    result <- suppressWarnings(eval(code, list(p = x[1, ])))
    # An entry is picked by name if it has one, and an index that counts from the end checks the length.
    index <- if (is.null(names(result))) call("length", quote(value)) else sample(names(result), 1)
    build_density <- function(code) {
      as_density(call("{", call("<-", quote(value), code), bquote(as.numeric(value[.(index)]))))
    }
    f <- build_density(code)
    expected <- evaluate_in_r(f, x)
    noisy <- build_density(inject_noise(code))
    unstable <- replicate(6, find_mismatches(evaluate_in_r(noisy, x), expected, 3e-13), simplify = FALSE)
    stable <- setdiff(1:3, unlist(unstable))
    actual <- tryCatch(evaluate_graph(f, x), error = function(error) expect_match(conditionMessage(error), "constant"))
    if (!is.list(actual)) next
    stable <- setdiff(stable, which(is.na(actual$log_density) & !is.na(expected)))
    label <- deparse1(code)
    expect_identical(intersect(find_mismatches(actual$log_density, expected), stable), integer(), label = label)
    gradients <- suppressWarnings(lapply(c(1e-4, 2e-5), function(step) estimate_gradient(f, x[1, ], step)))
    is_smooth <- 1 %in% stable && all(is.finite(c(unlist(gradients), actual$score[1, ]))) && abs(expected[1]) < 1e3 &&
      length(find_mismatches(gradients[[1]], gradients[[2]], 1e-7)) == 0
    if (is_smooth) expect_identical(find_mismatches(actual$score[1, ], gradients[[2]], 1e-5), integer(), label = label)
    compared <- compared + c(length(stable), sum(!is.finite(expected[stable])), is_smooth)
  }
  expect_true(all(compared > c(300, 50, 40)))
})

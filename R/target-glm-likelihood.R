# A model's data, reduced to sufficient statistics and laid out for src/target/kinds.h.

glm_codes <- c(gaussian = 0L, poisson = 1L, binomial = 2L, bernoulli = 3L)
glm_block_rows <- 16L

build_glm_likelihood <- function(model, family, scale) {
  if (family == "gaussian") {
    return(build_linear_likelihood(model, scale))
  }
  rows <- unname(cbind(model$offset, model$weights * model$response, model$weights, model$design))
  first <- match_rows(rows[, -(2:3), drop = FALSE])
  distinct <- first == seq_along(first)
  # Single trials need no logarithm each, which saves more time than merging a few rows.
  if (family == "binomial" && all(model$weights == 1) && mean(distinct) > 0.6) {
    family <- "bernoulli"
  } else {
    rows[distinct, 2:3] <- rowsum(rows[, 2:3, drop = FALSE], first)
    rows <- rows[distinct, , drop = FALSE]
  }
  # With this offset, a row of padding adds nothing.
  pack_glm_rows(rows, family, padding_offset = -1000)
}

# What src/target/glm.c leaves out of the log likelihood and the log prior.
compute_glm_constant <- function(model, target) {
  weights <- model$weights
  successes <- weights * model$response
  likelihood <- switch(target$family,
    gaussian = sum(log(weights / (2 * pi))) / 2 - log(target$sigma_mean),
    poisson = -sum(weights * lgamma(model$response + 1)),
    binomial = sum(lgamma(weights + 1) - lgamma(successes + 1) - lgamma(weights - successes + 1))
  )
  prior <- target$prior
  likelihood + sum(log(prior$inverse_scale %||% abs(diag(prior$whitener))) - log(2 * pi) / 2) - prior$log_constant
}

build_linear_likelihood <- function(model, scale) {
  reduced <- model$reduced
  if (scale == 0 || is_exact_fit(model)) {
    abort("{.arg formula} fits the response exactly, so {.val sigma} has no posterior.",
          "Check that the response varies, and is not among the predictors.")
  }
  pack_glm_rows(cbind(0, reduced$response, 1, reduced$design), "gaussian", padding_offset = 0)
}

# The rounding in a decomposition grows with the rows, and varies with the BLAS. So a fit that looks nearly exact is
# judged by fitting its residuals again, which leaves only the rounding in each row's own prediction.
is_exact_fit <- function(model) {
  fit <- qr(model$reduced$design, tol = glm_tolerance)
  rss <- sum(qr.resid(fit, model$reduced$response)^2)
  if (nrow(model$design) <= fit$rank || rss > .Machine$double.eps * sum(model$reduced$response^2)) {
    return(FALSE)
  }
  coefficients <- qr.coef(fit, model$reduced$response)
  coefficients[is.na(coefficients)] <- 0
  residuals <- model$response - model$offset - model$design %*% coefficients
  cholesky <- compute_gram_cholesky(cbind(model$design, residuals), model$weights)
  rss <- sum(qr.resid(qr(cholesky[, -ncol(cholesky), drop = FALSE], tol = glm_tolerance), cholesky[, ncol(cholesky)])^2)
  sizes <- abs(model$design) %*% abs(coefficients) + abs(model$offset)
  rss <= ncol(cholesky) * sum(model$weights * (4 * .Machine$double.eps * sizes)^2)
}

pack_glm_rows <- function(rows, family, padding_offset) {
  count <- ceiling(nrow(rows) / glm_block_rows)
  padding <- matrix(0, count * glm_block_rows - nrow(rows), ncol(rows))
  padding[, 1] <- padding_offset
  blocks <- aperm(array(rbind(rows, padding), c(glm_block_rows, count, ncol(rows))), c(1, 3, 2))
  list(code = glm_codes[[family]], blocks = blocks, block_count = as.integer(count))
}

unpack_glm_rows <- function(likelihood) {
  rows <- matrix(aperm(likelihood$blocks, c(1, 3, 2)), ncol = dim(likelihood$blocks)[2])
  list(offset = rows[, 1], response = rows[, 2], trials = rows[, 3], design = rows[, -(1:3), drop = FALSE])
}

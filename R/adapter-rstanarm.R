# rstanarm's fits keep none of Stan's own parameters. The same seed makes the same draws again, this time with
# diagnostic files.

score_rstanarm_fit <- function(x, threads) {
  if (!identical(x$algorithm, "sampling")) {
    abort("This rstanarm fit used {.val {x$algorithm}}, and keeps none of Stan's own parameters.",
          "Fit it with {.code algorithm = \"sampling\"}, or in brms, whose approximations can be tested.")
  }
  message("rstanarm keeps none of Stan's own parameters, so steinmc is sampling again with the same seed.")
  directory <- create_local_directory()
  settings <- list(
    seed = as.integer(x$stanfit@stan_args[[1]]$seed), refresh = 0, diagnostic_file = file.path(directory, "chain.csv")
  )
  values <- as.matrix(x)
  refit <- tryCatch(suppressWarnings(do.call(stats::update, c(list(x), settings))), error = identity)
  if (inherits(refit, "error") || !isTRUE(all.equal(as.matrix(refit), values))) {
    abort(
      "The call that made this rstanarm fit no longer gives its draws. Its data may have changed or gone.",
      "Test a new fit, as in {.code stein_test(update(fit, data = fit$data))}."
    )
  }
  files <- list.files(directory, full.names = TRUE)
  diagnostics <- read_stan_diagnostics(files[order(nchar(files), files)])
  chain_ids <- rep(seq_along(files), diagnostics$chain_lengths)
  chains <- lapply(split(seq_len(nrow(diagnostics$position)), chain_ids), function(rows) {
    unname(diagnostics$position[rows, , drop = FALSE])
  })
  scored <- score_draws(unname(chains), as_target(refit$stanfit), threads = threads)
  scored$divergent <- diagnostics$divergent
  space <- report_group_terms(report_linear_terms(scored, values), scored, values, x)
  new_scored(scored$position, scored$score, scored, space, target = scored$target)
}

# The largest fraction of a variable's variance that rounding to six digits in a diagnostic file leaves unexplained.
linear_tolerance <- 1e-7

# Coefficients, and the logs of scales, are linear in Stan's coordinates. Regression finds them, which spares most
# models any calls of Stan's constrain step.
report_linear_terms <- function(scored, values) {
  space <- scored$space
  values <- values[, !grepl("^(b|Sigma)\\[", colnames(values)), drop = FALSE]
  design <- cbind(1, scored$position)
  positive <- apply(values, 2, min) > 0
  responses <- cbind(values, log(values[, positive, drop = FALSE]))
  fit <- stats::lm.fit(design, responses)
  exact <- which(colMeans(as.matrix(fit$residuals)^2) < linear_tolerance * apply(responses, 2, stats::var))
  exact <- exact[!duplicated(colnames(responses)[exact])]
  coefficients <- as.matrix(fit$coefficients)[, exact, drop = FALSE]
  weights <- coefficients[-1, , drop = FALSE] * summarise_columns(scored$position)$sd
  columns <- space$coordinate_columns[assign_coordinates(weights)]
  is_log_scale <- exact > ncol(values)
  space$labels[columns] <- colnames(responses)[exact]
  set_reported_variables(space, columns, ifelse(is_log_scale, 0, -Inf), Inf, function(x) {
    linear <- cbind(1, unconstrain_points(scored$space, x)) %*% coefficients
    linear[, is_log_scale] <- exp(linear[, is_log_scale])
    linear
  })
}

# For each variable (column), the coordinate (row) of greatest weight that is still free. A variable that depends on
# many, as an intercept does, is assigned last.
assign_coordinates <- function(weights) {
  fractions <- proportions(abs(weights), 2)
  rows <- integer(ncol(weights))
  for (k in order(-apply(fractions, 2, max))) rows[k] <- which.max(replace(fractions[, k], rows, -1))
  rows
}

# Stan computes the group effects `b` from `z_b`, and the lower triangles `theta_L` of their covariances' Cholesky
# factors from four other parameters. `values` is the matrix of the draws of the fit `x`.
report_group_terms <- function(space, scored, values, x) {
  source <- scored$target$declared$source
  effects <- which(source$probe$base_names == "z_b")
  covariances <- values[, startsWith(colnames(values), "Sigma["), drop = FALSE]
  if (length(effects) == 0 || ncol(covariances) == 0 || is.null(source$constrain)) {
    return(space)
  }
  scales <- which(source$probe$base_names %in% c("tau", "zeta", "rho", "z_T"))
  scales <- scales[assign_coordinates(stats::cor(scored$position[, scales, drop = FALSE], covariances))]
  columns <- space$coordinate_columns[c(effects, scales)]
  space$labels[columns] <- c(grep("^b\\[", names(x$stanfit), value = TRUE), colnames(covariances))
  outputs <- c(sprintf("b[%d]", seq_along(effects)), sprintf("theta_L[%d]", seq_along(scales)))
  entries <- do.call(rbind, Map(function(size, group) {
    data.frame(which(lower.tri(diag(size), TRUE), arr.ind = TRUE), group)
  }, lengths(x$glmod$reTrms$cnms), seq_along(x$glmod$reTrms$cnms)))
  lower <- c(rep(-Inf, length(effects)), ifelse(entries$row == entries$col, 0, -Inf))
  set_reported_variables(space, columns, lower, Inf, function(x) {
    y <- source$constrain(unconstrain_points(scored$space, x), outputs)
    y[, -seq_along(effects)] <- expand_triangles(y[, -seq_along(effects), drop = FALSE], entries)
    y
  })
}

# The `entries` of L L' from the same entries of L, for lower triangular matrices L. Each is a column of `cholesky`, and
# has a `row`, a `col` and the `group` of its matrix.
expand_triangles <- function(cholesky, entries) {
  select_row <- function(k, row) {
    cholesky[, entries$group == entries$group[k] & entries$row == row & entries$col <= entries$col[k], drop = FALSE]
  }
  do.call(cbind, lapply(seq_len(nrow(entries)), function(k) {
    rowSums(select_row(k, entries$row[k]) * select_row(k, entries$col[k]))
  }))
}

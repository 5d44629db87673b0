# What separates the integral of a target's unconstrained density from its model's marginal likelihood.

#' @return A list of the `log_constant` to add, sentences on what is `omitted` even so, and a `note` if that is unknown.
#' @noRd
describe_constants <- function(target) {
  is_unverified <- is_user_target(target) && is.null(target[["stan_code"]])
  list(
    log_constant = (target[["omitted_constant"]] %||% 0) + compute_jacobian_constant(target$space),
    omitted = c(
      describe_stan_omissions(target[["stan_code"]]),
      if (length(target[["flat_priors"]]) > 0) {
        sprintf("The prior of %s is flat and improper, so its constant is arbitrary.", toString(target$flat_priors))
      },
      if (is_bugs_target(target) && grepl("dscaled.wishart", strip_comments(target$code), fixed = TRUE)) {
        "JAGS's density of dscaled.wishart lacks its normalising constant."
      },
      if (target$kind == "glm" && is.null(target[["omitted_constant"]])) {
        "This target was saved without the constants of its likelihood and prior: call target_glm() again."
      }
    ),
    note = if (is_unverified || target$kind == "product") {
      "This is the log integral of the target's density. It lacks any constant that the log density leaves out."
    }
  )
}

# The Jacobians in src/space omit the width of each interval and circle, and a factor of 2 for each row of a covariance.
compute_jacobian_constant <- function(space) {
  widths <- (space$upper - space$lower)[get_scalar_columns(space)]
  get_group_constant <- function(group) {
    switch(group$support, angle = log(2 * pi), covariance = sqrt(length(group$columns)) * log(2), 0)
  }
  sum(log(widths[is.finite(widths)]), vapply(space$groups, get_group_constant, 0))
}

describe_stan_omissions <- function(code) {
  code <- strip_comments(paste(code, collapse = "\n"))
  calls <- regmatches(code, gregexpr("~\\s*\\w+|\\w+_lup[dm]f", code))[[1]]
  if (length(calls) > 0) {
    sprintf(
      "Stan drops the normalising constants of %s. Write each as `target += ..._lpdf(...)` or `..._lpmf(...)`.",
      toString(paste0("`", unique(sub("~\\s*", "~ ", calls)), "`"))
    )
  }
}

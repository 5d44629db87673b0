# Each kind of object that reaches C, with a call that uses it.
list_editable_objects <- function() {
  x <- cbind(a = stats::rexp(60), b = stats::rexp(60))
  new_target_case <- function(target) list(target, function(target) stein_discrepancy(x, target))
  new_proposal_case <- function(proposal) {
    list(proposal, function(p) metropolis(target_normal(c(0, 0)), 5, proposal = p, warmup = 0))
  }
  new_family_case <- function(family) list(family, function(family) scaling_experiment(family, 4, 1, iterations = 200))
  new_bootstrap_case <- function(bootstrap) list(bootstrap, function(b) stein_test(x, target_normal(), bootstrap = b))
  new_extension_case <- function(part, proposal) {
    fit <- metropolis(target_normal(c(0, 0)), 5, proposal = proposal, chains = 1, warmup = 200)[[1]]
    list(attr(fit, part), function(value) extend_chains(`attr<-`(fit, part, value), 3))
  }
  mixture <- target_mixture(list(target_normal(c(0, 0)), target_student(4, scale_matrix = diag(2) + 1)))
  list(
    new_target_case(target_density(compute_log_kernel, lower = 0, variables = c("a", "b"))),
    new_target_case(target_normal()),
    new_target_case(mixture),
    new_target_case(target_density(function(x) cos(x[1]) - x[2]^2, support = c(a = "angle"), variables = c("a", "b"))),
    new_target_case(target_product(marginal("student"), 2, scale = 2)),
    list(target_glm(mpg ~ 1, mtcars), function(target) stein_discrepancy(unname(x), target)),
    list(kernel_imq(2), function(kernel) stein_discrepancy(x, target_normal(), kernel = kernel)),
    new_bootstrap_case(wild_blocks(5)), new_bootstrap_case(wild_markov(0.1)),
    list(score_draws(x, target_density(compute_log_kernel, lower = 0)), stein_test),
    list(read_stan_diagnostics(system.file("extdata", "schools_1.csv", package = "steinmc")), stein_discrepancy),
    new_proposal_case(proposal_mala(1, diag(2) + 1)), new_proposal_case(proposal_independence(mixture)),
    new_extension_case("chain", proposal_mala()), new_extension_case("chain", proposal_independence()),
    new_extension_case("chain", proposal_nuts()), new_extension_case("chain", new_drift_proposal(1)),
    list(kernel_radial(function(u) exp(-u), function(u) -exp(-u), function(u) exp(-u)),
         function(kernel) stein_discrepancy(x, target_normal(), kernel = kernel)),
    new_extension_case("target", proposal_rw()),
    new_family_case(marginal("gamma")), new_family_case(marginal_density(cosh)), new_family_case(family_lattice()),
    new_family_case(family_gaussian_measure()), new_family_case(family_hypercube()),
    new_family_case(family_scales("normal", 1:2))
  )
}

# The index of every field, at any depth.
list_field_paths <- function(object) {
  do.call(c, lapply(seq_along(object), function(k) {
    part <- unclass(object)[[k]]
    c(list(k), if (is.list(part)) lapply(list_field_paths(part), function(path) c(k, path)))
  }))
}

edit_field <- function(object, path, edit) {
  others <- attributes(object)[setdiff(names(attributes(object)), "names")]
  object <- unclass(object)
  part <- object[[path[1]]]
  object[path[1]] <- if (length(path) > 1) list(edit_field(part, path[-1], edit)) else edit(part)
  `attributes<-`(object, c(attributes(object)["names"], others)[c(!is.null(names(object)), rep(TRUE, length(others)))])
}

# An edit gives the field in a list, or NULL to remove it.
structure_edits <- list(
  remove = function(field) NULL,
  shorten = function(field) {
    list(if (is.matrix(field)) {
      field[-1, , drop = FALSE]
    } else {
      if (is.function(field) || length(field) == 0) NA else field[-1]
    })
  },
  retype = function(field) {
    types <- list(
      rep("a", length(field)), rep(1L, length(field)), rep(1.5, length(field)), as.list(seq_along(field)), sum
    )
    sample(
      Filter(function(other) typeof(other) != typeof(field) && !(is.function(other) && is.function(field)), types), 1
    )
  }
)

is_rejected <- function(use_object, object) inherits(tryCatch(use_object(object), error = identity), "steinmc_error")

expect_edits_rejected <- function(object, use_object) {
  expect_false(is_rejected(use_object, object))
  accepted <- character()
  for (path in list_field_paths(object)) {
    for (name in names(structure_edits)) {
      edited <- edit_field(object, path, structure_edits[[name]])
      if (!is_rejected(use_object, edited)) accepted <- c(accepted, paste(name, toString(path)))
    }
  }
  expect_identical(accepted, character(), label = class(object)[1])
}

test_that("removing, shortening or retyping any field of any object is an error", {
  skip_on_cran()
  set.seed(1)
  for (case in list_editable_objects()) expect_edits_rejected(case[[1]], case[[2]])
  expect_edits_rejected(get_banana_target(), function(target) stein_discrepancy(diag(2), target))
})

# These edits pass the checksum, as does any edit of an object saved in format 1, so C's own checks must hold.
test_that("no value in any field crashes R or hangs it", {
  skip_on_cran()
  set.seed(2)
  corrupt_values <- function(field) {
    values <- switch(typeof(field),
      double = c(NaN, -1, 0, Inf, 1e9), integer = c(NA, -1L, 0L, 77L), character = c(NA, "other"),
      logical = c(NA, TRUE),
      raw = as.raw(c(0, 255))
    )
    list(if (is.null(values)) field else replace(field, seq_along(field), sample(values, 1)))
  }
  error_count <- 0
  for (case in list_editable_objects()) {
    for (path in list_field_paths(case[[1]])) {
      for (edit in c(corrupt_values, sample(structure_edits, 1))) {
        edited <- add_checksum(edit_field(case[[1]], path, edit))
        error_count <- error_count + inherits(suppressWarnings(try(case[[2]](edited), silent = TRUE)), "try-error")
      }
    }
  }
  expect_gt(error_count, 200)
})

test_that("an unknown format or kind is rejected, and the invalid field is named", {
  x <- draw_normal_matrix(40, 2)
  expect_abort(stein_test(x, replace(target_normal(), "format", 99L)), "format 99")
  expect_abort(print(replace(stein_test(x, target_normal()), "format", 99L)), "format 99")
  expect_abort(stein_test(x, replace(target_normal(), "kind", "other")), "kind")
  expect_abort(stein_test(x, target_normal(), kernel = replace(kernel_imq(), "kind", "other")), "kind")
  scored <- score_draws(x, target_normal())
  expect_abort(stein_test(replace(scored, "score", NULL)), "`x` was changed.*score")
  expect_abort(stein_test(replace(scored, "chain_lengths", 39L)), "`x` was changed")
})

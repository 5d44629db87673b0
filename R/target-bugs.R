#' A target from a BUGS or JAGS model
#'
#' Reads a model in the language of JAGS 4 or 5, and gives its log posterior and the gradient, computed in C. Neither
#' JAGS nor a compiler is needed. For a model that rjags has loaded, use [as_target()].
#'
#' The variables are the unobserved random nodes, missing data included, named as `rjags::coda.samples()` names them.
#' Their supports come from their distributions, truncation and censoring, so nothing is declared. The log density
#' keeps every constant, except that `dscaled.wishart` is unnormalised, as in JAGS.
#'
#' @section The language:
#' A model may have `var` and `data` blocks, link functions on the left, censoring by `dinterval`, and indices that are
#' themselves random. Truncation is written `dnorm(0, 1) T(a, b)`, `dnorm(0, 1) |> T(a, b)` or `T(dnorm(0, 1), a, b)`.
#' The text is parsed, and never run as R. Anything that is not supported is an error that gives its line.
#'
#' | | |
#' |---|---|
#' | Continuous | `dbeta dchisqr ddexp dexp df dgamma dgen.gamma dhalfcauchy dlnorm dlogis dnchisqr dnorm dnormmix` |
#' | | `dnt dpar dscaled.gamma dt dunif dweib` |
#' | Discrete | `dbern dbetabin dbin dcat dgampois dhyper dnegbin dordered.logit dordered.probit dpois` |
#' | Multivariate | `ddirch dmnorm dmnorm.vcov dmt dmulti dsample dscaled.wishart dwish` |
#' | Observed functions | `dinterval dloglik dround dsum sum` |
#' | Functions | Those of JAGS's base and bugs modules, with the `d`, `p`, `q` and `logdensity.` forms |
#'
#' `besselJ` and `besselY` are not supported. `dcat`, `dhyper`, `dbetabin`, `dnormmix` and the `dordered` distributions
#' have no `p` or `q` form. Neither they nor the multivariate distributions can be truncated. A model may have up to two
#' million nodes, and need up to ten million operations. Loops load much faster than the same statements written out.
#'
#' Values are those that JAGS computes, also where they differ from R's or from JAGS's manual:
#'
#' * `round(-2.5)` is -2, and `equals()` has a tolerance of 16 machine epsilons, whereas `==` has none.
#' * A product with a factor of 0 is 0, even if another factor is infinite. `phi()` of a finite number is never 0 or 1.
#' * An observed count within a relative `1e-7` of an integer is that integer. An observed category is rounded down.
#' * The density is zero if a weight of `dcat` or `dmulti` is negative, if cut points are not strictly increasing, or if
#'   the degrees of freedom are below 2 for `dmt` or below the dimension for `dwish`. The log density at invalid
#'   parameters is `-Inf` or `NaN`, and the samplers reject both.
#'
#' @section Nodes that are summed out or simulated:
#' [metropolis()] and [stein_test()] remove two kinds of node from the density, and draw them afterwards from their
#' exact conditional distribution. Printing the target lists them.
#'
#' * A node with no observed descendant, such as a prediction, is simulated from its parents.
#' * Discrete nodes that fall into small groups or chains, given the continuous ones, are summed out by variable
#'   elimination, in time linear in their number. Examples are indicators, mixture labels, hidden Markov states and
#'   latent counts. A chain may pass through deterministic nodes.
#'
#' A connected group that needs too large a sum stays in the density, and the printout says why. For sampling, a chain
#' may have about 14 states, and a lone node about 300 values. Indicators that all enter each term of a regression are
#' not summed. An unbounded count is summed up to a limit. That is raised until doubling its range adds a posterior
#' probability of under `1e-6`, and covers draws from the prior.
#'
#' @section Which nodes are tested:
#' The draws need not hold every node. A node can be tested if its parents, its children and their other parents were
#' monitored, or are data. The others are fixed at their values, and a message lists the nodes to monitor. Predictions
#' and missing responses need not be monitored. [stein_test()] can do without more: see the JAGS section of
#' [as_target()].
#'
#' [stein_test()] tests a continuous node by jumps instead of its score if a distribution depends on it through
#' `step()`, a comparison, rounding, ranking or a discrete quantile function, or if it takes part in a variable bound,
#' as both nodes do in `x ~ dunif(-a, a)`. Nodes with only an ordering constraint, as in
#' `a[2] ~ dnorm(0, 1) T(a[1], )`, keep their scores. See [stein_inputs].
#'
#' @param model The code, as a character vector; or the path of a file, or a connection, that holds it.
#' @param data Named list or environment of numeric vectors and arrays, as for `rjags::jags.model()`. `NA` is missing,
#'   and an entry of length 0 is ignored.
#' @return A list of class `steinmc_target`, which can be saved and sent to workers.
#' @references Plummer, M. (2017). *JAGS Version 4.3.0 user manual*.
#' @family targets
#' @examples
#' model <- "model {
#'   for (i in 1:length(dist)) {
#'     dist[i] ~ dnorm(a + b * (speed[i] - mean(speed)), tau)
#'   }
#'   a ~ dnorm(0, 1.0E-4)
#'   b ~ dnorm(0, 1.0E-4)
#'   tau ~ dgamma(1, 1)
#' }"
#' target <- target_bugs(model, cars)
#' target
#' evaluate_target(target, c(a = 43, b = 4, tau = 0.004))
#' @export
target_bugs <- function(model, data = list()) {
  check_supplied("model")
  code <- read_bugs_code(model)
  compiled <- compile_bugs(code, data)
  new_bugs_target(compiled, code, compiled$data)
}

is_bugs_target <- function(target) inherits(target, "steinmc_target_bugs")

new_bugs_target <- function(compiled, code, data, notes = NULL) {
  space <- compiled$space
  new_target(
    "graph", program = compiled$program, space = space, code = code, data = data,
    discontinuous = compiled$discontinuous, reduction = compiled$reduction, notes = notes, dim = space$dim,
    variables = space$labels, class = "bugs"
  )
}

# `target`, restricted to the nodes that draws with column `names` can test. Its `notes` list the untested nodes.
restrict_bugs_target <- function(target, names) {
  compiled <- unclass(target)
  monitored <- c(names, convert_dotted_names(names))
  if (!all(target$variables %in% monitored) && !all(grepl(default_name_pattern, names))) {
    compiled <- compile_bugs(target$code, target$data, monitored, target$reduction$settings)
  }
  labels <- compiled$space$labels
  required_nodes <- toString(sprintf("\"%s\"", unique(get_base_names(c(labels, compiled$missing)))))
  if (length(labels) > 0) {
    compiled$space <- exclude_variables(compiled$space, compiled$missing_neighbours)
  }
  is_tested <- compiled$space$support != "unused"
  if (!any(is_tested)) abort_untestable_model(compiled, names, required_nodes)
  notes <- c(
    missing = if (length(compiled$missing) > 0) {
      sprintf("The draws lack %s, so the only nodes tested are %s. For all of them, monitor c(%s).",
              format_grouped_names(compiled$missing), format_grouped_names(labels[is_tested]), required_nodes)
    }
  )
  for (note in notes) message(note)
  new_bugs_target(compiled, target$code, target$data, notes)
}

abort_untestable_model <- function(compiled, names, required_nodes) {
  is_mangled <- any(make.names(compiled$missing) %in% names)
  abort(
    "No node of {.arg target} can be tested, as the draws lack {format_grouped_names(compiled$missing)}.",
    if (is_mangled) "{.fn read.csv} and {.fn data.frame} change names unless given {.code check.names = FALSE}.",
    "A node is tested if its parents, its children and their parents were monitored.",
    "Monitor {.code c({required_nodes})}."
  )
}

#' @export
print.steinmc_target_bugs <- function(x, ...) {
  x <- check_is_target(x, "x")
  space <- x$space
  print_text(sprintf("Target: posterior of a BUGS model with %s.", format_quantity(space$dim, "unknown node")))
  is_bounded <- space$support == "real" & (is.finite(space$lower) | is.finite(space$upper))
  kinds <- replace(space$support, is_bounded, "bounded")
  for (kind in unique(kinds)) {
    print_text(sprintf("%s: %s", kind, format_grouped_names(space$labels[kinds == kind])), indent = 2, exdent = 4)
  }
  if (length(x$discontinuous) > 0) {
    print_text(paste("The density may jump in:", format_grouped_names(space$labels[x$discontinuous])), exdent = 2)
  }
  print_bugs_reduction(x$reduction %||% reduce_bugs_target(x)$reduction)
  invisible(x)
}

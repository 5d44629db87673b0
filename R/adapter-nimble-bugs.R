# Rewrites a NIMBLE model in JAGS's dialect. A rule need not be right for every distribution: the translation is used
# only if it agrees with the model.

# NULL unless the log densities agree at the model's current values and at a few other points.
translate_nimble_model <- function(model) {
  tryCatch(error = function(error) NULL, {
    code <- do.call(substitute, list(model$getCode(), lapply(nimble_aliases, as.name)))
    target <- target_bugs(c("model {", format_nimble_code(code), "}"), read_nimble_data(model))
    nodes <- model$getNodeNames(stochOnly = TRUE, includeData = FALSE)
    elements <- list_nimble_elements(nodes, model)
    columns <- match(remove_index_spaces(elements), target$variables)
    points <- make_bugs_probe(target)
    current <- nimble::values(model, elements)
    points[1, columns[!is.na(current)]] <- current[!is.na(current)]
    actual <- evaluate_target(target, points)$log_density
    expected <- new_nimble_density(model, nodes, model$getNodeNames())(points[, columns, drop = FALSE])
    is_finite <- is.finite(expected)
    agrees <- agrees_by_column(rbind(actual[is_finite]), rbind(expected[is_finite]))
    if (length(columns) == target$dim && any(is_finite) && all(agrees) && !any(is.finite(actual[!is_finite]))) target
  })
}

# Few, as NIMBLE takes about 0.1 ms for each node.
nimble_probe_size <- 3

# Continuous nodes are near the origin of their coordinates, as draws from a vague prior overflow and larger
# coefficients round probabilities to 1. The other nodes are drawn given those.
make_bugs_probe <- function(target) {
  space <- target$space
  fixed <- get_fixed_columns(space)
  u <- matrix(sin(seq_len(nimble_probe_size * length(space$coordinate_columns))^2) / 100, nimble_probe_size)
  x <- `colnames<-`(constrain_points(space, u, matrix(0, nrow(u), length(fixed))), target$variables)
  simulate_bugs_nodes(target, x[, !seq_len(ncol(x)) %in% fixed, drop = FALSE], colnames(x), seeds = seq_len(nrow(x)))
}

nimble_aliases <- c(
  expit = "ilogit", dbinom = "dbin", dnbinom = "dnegbin", dchisqr = "dchisq", dlaplace = "ddexp", dweibull = "dweib",
  ddirich = "ddirch", dmultinom = "dmulti", dwishart = "dwish"
)

format_nimble_code <- function(code) {
  format_call <- function(call) deparse1(call, control = "digits17")
  switch(as.character(code[[1]]),
    "{" = unlist(lapply(code[-1], format_nimble_code)),
    "for" = c(sprintf("for (%s in %s) {", format_call(code[[2]]), format_call(code[[3]])),
              format_nimble_code(code[[4]]), "}"),
    "~" = paste(format_call(code[[2]]), "~", format_call(convert_nimble_distribution(code[[3]]))),
    format_call(code)
  )
}

# NIMBLE's alternatives to the second parameter of a distribution, or to its only one, and that parameter from each.
nimble_alternatives <- alist(
  sd = 1 / x^2, sdlog = 1 / x^2, sigma = 1 / x^2, var = 1 / x, varlog = 1 / x, sigma2 = 1 / x, scale = 1 / x,
  cov = inverse(x)
)

convert_nimble_distribution <- function(call) {
  if (as.character(call[[1]]) %in% c("T", "I")) {
    bounds <- as.list(call[-(1:2)])
    bounds[as.character(bounds) %in% c("-Inf", "Inf")] <- alist(bound = ) # nolint: spaces_inside_linter.
    return(as.call(c(as.name("T"), convert_nimble_distribution(call[[2]]), bounds)))
  }
  signature <- nimble::getDistributionInfo(as.character(call[[1]]))$BUGSdistExpr
  parameters <- as.character(signature[-1])
  prototype <- as.function(c(stats::setNames(vector("list", length(parameters)), parameters), NA))
  arguments <- as.list(match.call(prototype, call))[-1]
  is_alternative <- names(arguments) %in% names(nimble_alternatives)
  converted <- lapply(names(arguments)[is_alternative], function(name) {
    do.call(substitute, list(nimble_alternatives[[name]], list(x = call("(", arguments[[name]]))))
  })
  as.call(c(signature[[1]], append(unname(arguments[!is_alternative]), converted, after = 1)))
}

# The constants, and the model's variables with NA for each element that is unknown or computed.
read_nimble_data <- function(model) {
  variables <- intersect(all.vars(model$getCode()), model$getVarNames())
  data <- lapply(stats::setNames(nm = variables), function(variable) model[[variable]] + 0)
  elements <- model$getNodeNames(includeData = FALSE, returnScalarComponents = TRUE)
  columns <- split_by_base_name(elements)
  for (variable in intersect(variables, names(columns))) {
    data[[variable]][parse_indices(elements[columns[[variable]]])] <- NA
  }
  utils::modifyList(as.list(model$getConstants()), data)
}

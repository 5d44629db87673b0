# Migrations of objects saved in earlier formats: format 1 is release 0.1.0's, and format 2 is 0.2.0's. Only
# migrate_saved() calls this file. Fields are renamed by their path, as other names in an object may be the user's.

# The fields, and the entries of a table's metadata, that hold objects with a format of their own.
nested_fields <- c("distribution", "family", "kernel", "marginal", "proposal", "target", "theory")

migrate_object <- function(x, arg) {
  if (is.data.frame(x)) {
    return(migrate_table(x, arg))
  }
  if (!is.null(attr(x, "outline"))) check_structure_hash(x, attr(x, "outline"), arg)
  class <- oldClass(x)
  # The state of a chain is the only object with no class.
  migrations <- if (is.null(class)) list(migrate_chain) else list_migrations()[class]
  x <- migrate_nested(structure(unclass(x), outline = NULL), arg)
  for (migrate in Filter(is.function, migrations)) x <- migrate(x, arg)
  add_checksum(replace(x, "format", saved_format), class)
}

list_migrations <- function() {
  list(
    steinmc_target = migrate_target, steinmc_proposal = migrate_proposal, steinmc_marginal = migrate_marginal,
    steinmc_scored = migrate_scored, steinmc_test = migrate_test, steinmc_scaling_theory = migrate_scaling_theory
  )
}

migrate_nested <- function(fields, arg) {
  for (name in intersect(nested_fields, names(fields))) {
    if (any(startsWith(class(fields[[name]]), "steinmc_"))) fields[[name]] <- migrate_part(fields[[name]], arg)
  }
  fields
}

# A part's own checksum, `outline`, may be stale. The checksum of the whole covers it.
migrate_part <- function(part, arg) migrate_saved(structure(part, outline = NULL), arg)

# `...` are of the form old = "new".
rename_fields <- function(x, ...) {
  new_names <- c(...)
  index <- which(names(x) %in% names(new_names))
  if (length(index) > 0) names(x)[index] <- new_names[names(x)[index]]
  x
}

# Applies `migrate` to the field `name`, unless it is absent or NULL.
migrate_field <- function(x, name, migrate, ...) {
  if (!is.null(x[[name]])) x[[name]] <- migrate(x[[name]], ...)
  x
}

migrate_target <- function(target, arg) {
  if (target$format == 1) target <- declare_bounds(target)
  target <- rename_fields(
    target, root = "cholesky", guess = "normal_approximation", stretch = "scale_factor", walls = "discontinuous",
    "costly" = "is_subprocess", stays_in_session = "is_session_bound"
  )
  # Only Stan's targets have a source.
  if (!is.null(target$declared$source)) bind_former_names(target[c("log_density", "score")])
  target |>
    migrate_field("declared", migrate_field, "source", migrate_source) |>
    migrate_field("normal_approximation", rename_fields, root = "cholesky") |>
    migrate_field("notes", rename_fields, walls = "discontinuous") |>
    migrate_field("components", lapply, migrate_part, arg) |>
    migrate_field("space", migrate_space)
}

# Format 1 kept the bounds, and a Stan model's own parameters, in fields of their own.
declare_bounds <- function(target) {
  stan <- target[["constrained"]]
  source <- if (!is.null(stan)) list(variables = stan$variables, convert = stan$unconstrain)
  target$declared <- new_declaration(check_bounds(target[["lower"]], "lower"), check_bounds(target[["upper"]], "upper"),
                                     source = source)
  target[c("lower", "upper", "constrained")] <- NULL
  target
}

migrate_source <- function(source) {
  bind_former_names(source$convert)
  source |>
    migrate_field("probe", rename_fields, blocks = "base_names") |>
    migrate_field("space", migrate_space)
}

migrate_space <- function(space) {
  bind_former_names(space[["shown"]]$map)
  space$support[space$support == "unread"] <- "unused"
  space |>
    rename_fields(blocks = "groups", owners = "coordinate_columns", guessed = "inferred", shown = "reported") |>
    migrate_field("groups", lapply, rename_fields, owners = "coordinate_columns") |>
    migrate_field("source", migrate_source)
}

# The adapters' closures are saved with their code, which calls the package's functions by their former names.
list_former_functions <- function() {
  list(
    back_on_constraints = project_onto_constraints, cmdstan_points = unconstrain_cmdstan_points,
    cmdstan_values = evaluate_cmdstan_points,
    root_from_correlations = function(...) {
      build_former_cholesky(..., function(value, product, diagonal, remainder) (value - product) / diagonal)
    },
    root_from_partial = function(...) {
      build_former_cholesky(..., function(value, product, diagonal, remainder) value * sqrt(remainder))
    },
    to_free = function(space, x) unconstrain_points(migrate_space(space), x)
  )
}

# A draws x size x size array of Cholesky factors with rows of unit norm. `values` are below the diagonal, by row.
build_former_cholesky <- function(values, size, compute_entry) {
  cholesky <- array(0, c(nrow(values), size, size))
  for (m in seq_len(size)) {
    remainder <- 1
    for (j in if (ncol(values) > 0) seq_len(m - 1)) {
      product <- rowSums(matrix(cholesky[, m, ] * cholesky[, j, ], nrow(values)))
      cholesky[, m, j] <- compute_entry(values[, choose(m - 1, 2) + j], product, cholesky[, j, j], remainder)
      remainder <- pmax(remainder - cholesky[, m, j]^2, .Machine$double.eps)
    }
    cholesky[, m, m] <- sqrt(remainder)
  }
  cholesky
}

# Defines those names in the frame of each of the package's closures in `x`, a function or a nested list.
bind_former_names <- function(x) {
  if (is.list(x)) lapply(x, bind_former_names)
  frame <- if (is.function(x)) environment(x)
  if (!is.null(frame) && identical(parent.env(frame), topenv())) {
    list2env(list_former_functions(), frame)
    # The variables in which brms's closures hold other closures. Any other may be a promise that must not be forced.
    bind_former_names(mget(c("stan", "terms", "rebuilt"), frame, ifnotfound = list(NULL)))
  }
}

migrate_proposal <- function(proposal, arg) rename_fields(proposal, root = "cholesky")

migrate_marginal <- function(marginal, arg) marginal[names(marginal) != "repair"]

migrate_chain <- function(chain, arg) {
  chain <- rename_fields(chain, "mover" = "transition", undefined = "nan_count", cut_short = "is_interrupted")
  sweep <- list(kind = "sweep", sites = "discrete", scale = chain[["strides"]], jitter = 0)
  chain$updates <- if (length(sweep$scale) > 0) list(sweep) else list()
  chain$strides <- NULL
  migrate_field(chain, "transition", migrate_transition)
}

migrate_transition <- function(transition) {
  transition |>
    rename_fields(root = "cholesky", stretches = "direction_scales", largest_drift = "max_drift") |>
    migrate_field("components", lapply, rename_fields, root = "cholesky", inverse_root = "inverse_cholesky") |>
    migrate_field("space", migrate_space)
}

migrate_scored <- function(draws, arg) {
  draws <- rename_fields(draws, held = "fixed", left_out = "excluded")
  # Format 1 had bounds in place of a space.
  space <- if (draws$format == 1) new_space(draws$labels, draws$lower, draws$upper) else migrate_space(draws$space)
  new_scored(draws$position, draws$score, draws, space, draws[["fixed"]], draws[["target"]])
}

migrate_test <- function(test, arg) {
  test <- rename_fields(test, left_out = "excluded")
  # Format 1 had fewer columns, and no table for an inconclusive result.
  test$variables <- new_variable_table(test$variables$variable %||% test$labels, test$variables)
  if (!is.null(test[["caution"]])) {
    test$notes <- c(test$notes, paste(c("Do not rely on this p-value.", test[["caution"]]), collapse = " "))
    test[["caution"]] <- NULL
  }
  diagnostics <- data.frame(
    code = character(), variable = character(), value = double(), threshold = double(), passed = logical(),
    required = logical(), inflation = double(), bias = double(), message = character(), advice = character()
  )
  c(test, list(diagnostics = diagnostics, reason_code = NA_character_, nominal_p_value = test$p.value))
}

# Format 1 had one power for both the step and the cost.
migrate_scaling_theory <- function(theory, arg) {
  theory$step_power <- theory$step_power %||% theory$cost_power
  theory
}

migrate_table <- function(table, arg) {
  attributes <- rename_fields(attributes(table), about = "metadata")
  columns <- as.list(table)
  attributes$metadata <- migrate_nested(rename_fields(attributes$metadata, telling = "separating"), arg)
  if (inherits(table, "steinmc_mixing")) {
    # `tau` was `tau_bound` in format 1, and format 2 had both.
    columns <- rename_fields(columns, tau_bound = "tau")
    columns <- columns[!duplicated(names(columns))]
    attributes$metadata$columns <- unique(sub("tau_bound", "tau", attributes$metadata$columns))
  }
  attributes[c("names", "format")] <- list(names(columns), saved_format)
  `attributes<-`(columns, migrate_nested(attributes, arg))
}

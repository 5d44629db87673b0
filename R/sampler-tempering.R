# Parallel tempering: see src/mcmc/ladder.h. A tempered chain has a `ladder`, which is a list of
# - the `betas`, from 1 down, and the `reference`: a normal with the chain's metric, times `width`;
# - the `replicas` at the other betas, each with a chain's state and its own `scale`, and their `steps` in each scan;
# - the `records` of all rungs, in columns.

check_temperatures <- function(temperatures, proposal) {
  temperatures <- check_count(temperatures, min = 2, max = 1000, null_ok = TRUE)
  if (!is.null(temperatures) && proposal$kind %in% c("ula", "independence", "pcn", "custom")) {
    abort(
      "{.arg temperatures} needs a proposal that can be rescaled for each temperature, and this one is
       {get_transition_type(proposal$kind)$title}.",
      "Leave {.arg proposal} out, or use {.fn proposal_rw} or {.fn proposal_nuts}."
    )
  }
  temperatures
}

# A round trip needs the log density to change by many times its sd, which takes a random walk d steps each time.
choose_tempered_proposal <- function(target) {
  if (needs_differences(attach_translation(target))) proposal_rw() else proposal_nuts()
}

# The reference is this many times as wide as the first mode: the range over which the test searches for modes, but with
# a floor at which a mode 20 standard deviations away is still reached.
reference_width_limits <- c(10, 100)

# From a normal target to a reference that is w times as wide, the swaps' rejection rates sum to log(w) sqrt(2 d / pi).
# Round trips are cheapest when each rate is a half (Syed et al. 2022, section 5), so more temperatures reach further.
choose_reference_width <- function(rung_count, dim) {
  width <- exp((rung_count - 1) / 2 / sqrt(2 * dim / pi))
  min(max(width, reference_width_limits[1]), reference_width_limits[2])
}

# At the last rung, the target has this fraction of the reference's precision. A beta of 0 would lose its log density.
min_precision_fraction <- 0.01

rung_record_names <- c("phase", "attempts", "rejections", "round_trips")

add_ladder <- function(chain, rung_count, sampler) {
  dim <- get_unconstrained_dim(sampler$target)
  transition <- chain$transition
  type <- get_transition_type(transition$kind)
  width <- choose_reference_width(rung_count, dim)
  seed <- new_seed()
  replicas <- lapply(seq_len(rung_count - 1), function(k) {
    list(x = chain$x, stream = .Call(ffi_create_stream, seed, k), updates = chain$updates, scale = transition$scale,
         iterations = 0, nan_count = 0)
  })
  chain$ladder <- list(
    betas = rep(1, rung_count), width = width, replicas = replicas, rejection_divisor = 1,
    cholesky = collapse_metric(transition) %||% rep_len(transition$scale / type$get_scale(dim), dim),
    steps = if (transition$kind == "rw") ceiling(dim / 2) else 1,
    records = matrix(0, length(rung_record_names), rung_count, dimnames = list(rung_record_names, NULL))
  )
  betas <- (min_precision_fraction / width^2)^seq(0, 1, length.out = rung_count)
  move_ladder(chain, betas, chain$x[seq_len(dim)], width)
}

# Sets the betas and the reference, and rescales each replica's steps as for a normal target.
move_ladder <- function(chain, betas, location, width) {
  ladder <- chain$ladder
  ratios <- compute_tempered_sds(betas, width) / compute_tempered_sds(ladder$betas, ladder$width)
  replicas <- Map(function(replica, ratio) {
    replace_fields(replica, list(scale = replica$scale * ratio, log_density = NULL, score = NULL))
  }, ladder$replicas, ratios[-1])
  chain$ladder <- replace_fields(ladder, list(
    betas = betas, width = width, reference = new_reference(location, width * ladder$cholesky), replicas = replicas
  ))
  chain
}

# In units of the metric, for a normal target.
compute_tempered_sds <- function(betas, width) 1 / sqrt(betas + (1 - betas) / width^2)

# The ladder is tuned in rounds that double in length. Gradient-free transitions get several times as many scans.
ladder_round_lengths <- 2^(4:9)
gradient_free_round_factor <- 4

# Warm-up first tunes each chain alone, in the mode where it starts. A given `warmup` is divided equally.
run_tempered_warmup <- function(chains, sampler, warmup, rung_count) {
  chains <- run_warmup(chains, sampler, if (!is.null(warmup)) ceiling(warmup / 2))
  needs_score <- get_transition_type(sampler$proposal$kind)$needs_score
  ends <- cumsum(ladder_round_lengths) * if (needs_score) 1 else gradient_free_round_factor
  if (!is.null(warmup)) ends <- round(ends / max(ends) * (warmup %/% 2))
  chains <- lapply(chains, add_ladder, rung_count, sampler)
  report <- new_progress_callback("Tuning temperatures")
  chains <- map_chains(chains, sampler, tune_ladders, report, diff(unique(c(0, ends))))
  lapply(chains, function(chain) replace(chain[names(chain) != "last"], "warmup", chain$iterations))
}

tune_ladders <- function(chains, sampler, round_lengths) {
  dim <- get_unconstrained_dim(sampler$target)
  proposal <- sampler$proposal
  acceptance <- proposal[["acceptance"]] %||% get_transition_type(proposal$kind)$get_acceptance(dim)
  report <- sampler$report
  for (round in seq_along(round_lengths)) {
    iterations <- round_lengths[round]
    fractions <- c(0, cumsum(round_lengths))[round + 0:1] / sum(round_lengths)
    sampler$report <- rescale_progress(report, fractions[1], diff(fractions))
    stages <- lapply(chains, function(chain) {
      list(
        transition = chain$transition, iterations = iterations, thin = 1, draws = TRUE, min_gain = 0,
        target_acceptance = if (is_tuned(proposal)) adjust_target_acceptance(acceptance, chain$ladder),
        replica_acceptance = acceptance
      )
    })
    chains <- lapply(run_stages_or_stop(chains, stages, sampler), function(chain) {
      chain$transition <- set_tuned_scale(chain$transition, chain$last$scale)
      if (round < length(round_lengths)) chain <- adapt_ladder(chain, dim)
      chain$ladder$records[-1, ] <- 0
      chain
    })
  }
  chains
}

# The reference is at least this many times as wide as the draws of all the modes that have been found.
min_reference_inflation <- 2

adapt_ladder <- function(chain, dim) {
  ladder <- chain$ladder
  draws <- chain$last$draws[, seq_len(dim), drop = FALSE]
  location <- colMeans(draws)
  sds <- sqrt(rowMeans(solve_cholesky(ladder$cholesky, t(draws) - location)^2))
  width <- max(ladder$width, min_reference_inflation * sds)
  betas <- replace(ladder$betas, length(ladder$betas), min_precision_fraction / width^2)
  # A narrower mode than the first may need shorter steps.
  chain$ladder$rejection_divisor <- raise_rejection_divisor(ladder, chain$last$statistics[["divergent"]])
  move_ladder(chain, equalise_ladder(betas, compute_swap_rejections(ladder$records)), location, width)
}

compute_swap_rejections <- function(records) utils::head(records["rejections", ] / pmax(1, records["attempts", ]), -1)

# As run_stages(), which runs the rungs as chains of their own. A stage with a `replica_acceptance` tunes the replicas.
run_tempered_stages <- function(chains, stages, sampler) {
  list_rungs <- function(chain) {
    c(list(chain[names(chain) != "ladder"]), lapply(chain$ladder$replicas, c, list(flows = chain[["flows"]])))
  }
  rungs <- run_stages(
    do.call(c, lapply(chains, list_rungs)), do.call(c, Map(list_rung_stages, chains, stages)), sampler
  )
  counts <- vapply(chains, function(chain) length(chain$ladder$betas), 0L)
  Map(join_rungs, chains, unname(split(rungs, rep(seq_along(chains), counts))))
}

# A longer trajectory would delay all the other rungs.
max_replica_leapfrogs <- 16

# Swaps need the log density to decorrelate. A quarter period does that, where NUTS takes several times as long and ends
# at nearly the same density.
build_replica_transition <- function(transition, ladder, k) {
  transition$scale <- ladder$replicas[[k]]$scale
  if (!get_transition_type(transition$kind)$can_diverge) {
    return(transition)
  }
  steps <- count_quarter_period_steps(transition$scale / compute_tempered_sds(ladder$betas[k + 1], ladder$width))
  replace_fields(transition, list(
    kind = "hmc", steps = min(steps, max_replica_leapfrogs), jitter = step_size_jitter, is_whitened = FALSE
  ))
}

list_rung_stages <- function(chain, stage) {
  ladder <- chain$ladder
  replica_stages <- lapply(seq_along(ladder$replicas), function(k) {
    list(
      transition = build_replica_transition(stage$transition, ladder, k),
      iterations = stage$iterations * ladder$steps, thin = stage$iterations * ladder$steps + 1,
      target_acceptance = stage[["replica_acceptance"]], min_gain = stage[["min_gain"]],
      path = list(reference = ladder$reference, beta = ladder$betas[k + 1]), rung_record = ladder$records[, k + 1]
    )
  })
  fields <- list(rung_count = length(ladder$betas), parity = chain$iterations %% 2, rung_record = ladder$records[, 1])
  c(list(c(stage, fields)), replica_stages)
}

join_rungs <- function(chain, rungs) {
  ladder <- chain$ladder
  results <- lapply(rungs, `[[`, "last")
  ladder$records[] <- vapply(results, `[[`, ladder$records[, 1], "rung_record")
  ladder$replicas <- lapply(rungs[-1], function(rung) {
    replace(rung[setdiff(names(rung), c("flows", "last", "stopped"))], "scale", list(rung$last$scale))
  })
  # After an error, the point to report is that of the first rung that has not finished the scan.
  scans <- vapply(results, `[[`, 0, "iterations") %/% c(1, rep(ladder$steps, length(ladder$replicas)))
  chain <- c(rungs[[1]], list(ladder = ladder))
  chain$last$proposed <- results[[which.min(scans)]]$proposed
  chain
}

# The `round_trips` of all `chains` since warm-up, and the mean `rejections` of each pair of rungs; or NULL.
summarise_ladders <- function(chains) {
  records <- lapply(chains, function(chain) chain[["ladder"]]$records)
  if (all(lengths(records) > 0) && length(unique(lengths(records))) == 1) {
    total <- Reduce(`+`, records)
    list(round_trips = sum(total["round_trips", ]), rejections = compute_swap_rejections(total))
  }
}

describe_ladders <- function(chains) {
  ladders <- summarise_ladders(chains)
  if (!is.null(ladders)) {
    sprintf(
      "Parallel tempering: %d temperatures; %s in all; swap acceptance %s.", length(ladders$rejections) + 1L,
      format_quantity(ladders$round_trips, "round trip"), format_range(round(1 - ladders$rejections, 2))
    )
  }
}

# Each round trip gives about one independent draw of the mode, so with fewer a weight's standard error exceeds 0.1.
min_round_trips <- 25

# Above this mean rejection rate, more temperatures would give more round trips for each evaluation.
max_swap_rejection <- 0.7

warn_of_few_round_trips <- function(chains) {
  ladders <- summarise_ladders(chains)
  if (isTRUE(ladders$round_trips < min_round_trips)) {
    warn(
      "The tempered chains made {format_quantity(ladders$round_trips, 'round trip')}; the weights of the modes need at
       least {min_round_trips}.",
      if (mean(ladders$rejections) > max_swap_rejection) {
        "{format_percent(mean(ladders$rejections))} of swaps were rejected, so raise {.arg temperatures} to at least
         {2 * length(ladders$rejections) + 1}."
      } else {
        "Run for longer, with {.fn extend_chains} or {.arg thin}."
      },
      class = "steinmc_warning_round_trips"
    )
  }
}

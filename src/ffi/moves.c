#include "ffi/flow.h"
#include "ffi/proposal.h"
#include "ffi/rng.h"
#include "ffi/tempered.h"
#include "mcmc/points.h"

/* Adds a matrix to `result`, which starts as a copy of the field `name` of `points`, if any. */
static double *copy_field(SEXP result, int index, SEXP points, const char *name, int rows,
                          int columns) {
  const double *values = list_get_optional_doubles(points, name, (R_xlen_t)rows * columns);
  double *copy = list_add_matrix(result, index, rows, columns);
  for (R_xlen_t i = 0; i < (R_xlen_t)rows * columns; i++)
    copy[i] = values ? values[i] : NAN;
  return copy;
}

/* A sweep of any `sites`; else the stage's `transition`; else a step along its `flows`. */
static transition read_kernel(SEXP stage, const site_list *sites, const flow_list *flows, int dim) {
  SEXP settings = list_get_element(stage, "transition");
  if (sites->count > 0)
    return sites_create_sweep(sites, dim);
  require_field(!Rf_isNull(settings) || flows->count > 0, "flows");
  return Rf_isNull(settings) ? flow_create_transition(flows, dim)
                             : transition_read_settings(settings, dim);
}

/* `points` has a row per point in `position` and any `fixed`, and in `score` and `log_density` if
 * they are known; and any tempered `path`. `stage` has a number of `iterations` and a kernel. A
 * `transition` or a `path` is in the non-centred coordinates of any `flows`. `score_target` is the
 * target with no log density, where omitting that saves a call. */
SEXP ffi_move_points(SEXP object, SEXP score_target, SEXP stage, SEXP points, SEXP seed,
                     SEXP threads) {
  const space *domain = target_read_space(object);
  const int count = Rf_nrows(list_get_typed(points, "position", REALSXP)),
            dim = domain->unconstrained_dim;
  const site_list sites = sites_read_variables(list_get_element(stage, "lattice"),
                                               list_get_element(stage, "discrete_scales"), domain);
  const flow_list *flows = flow_read_list(list_get_element(stage, "flows"), dim),
                  no_flows = {NULL, 0};
  const batch_plan plan = {.kernel = read_kernel(stage, &sites, flows, dim),
                           .chains = count,
                           .batch_size = list_get_flag(object, "is_subprocess")
                                             ? count
                                             : target_get_batch_size(domain->dim),
                           .steps = list_get_count(stage, "iterations", 1),
                           .seed = r_read_seed(seed),
                           .has_density = !Rf_isNull(list_get_element(points, "log_density")),
                           .has_score = !Rf_isNull(list_get_element(points, "score"))};
  const tempered_path *path = tempered_read_path(list_get_element(points, "path"), domain);
  const bool needs_score = plan.kernel.settings.type->needs_score;
  require_field(!needs_score || Rf_isNull(list_get_element(object, "steps")), "numerical");
  SEXP result = PROTECT(Rf_mkNamed(
      VECSXP, (const char *[]){"position", "fixed", "score", "log_density", "accepted", ""}));
  const point_set set = {
      .density = target_read_kind(object, domain),
      .score_target = target_read_kind(score_target, domain),
      .evaluate_batch = callback_read_batch(object),
      .domain = domain,
      .flows = Rf_isNull(list_get_element(stage, "transition")) && !path ? &no_flows : flows,
      .path = path,
      .position = copy_field(result, 0, points, "position", count, dim),
      .fixed = copy_field(result, 1, points, "fixed", count, domain->fixed_count),
      .score = needs_score ? copy_field(result, 2, points, "score", count, dim) : NULL,
      .log_density = copy_field(result, 3, points, "log_density", count, 1),
      .accepted = list_add_vector(result, 4, count)};
  const executor exec = r_read_executor(threads, R_NilValue);
  points_run_chains(&set, plan, &exec);
  UNPROTECT(1);
  return result;
}

/* One update of the sampler's tuner, at a fixed `gain` of at least 1. */
SEXP ffi_update_scale(SEXP scale, SEXP acceptance, SEXP target_acceptance, SEXP gain) {
  tuner state = tuner_init_state(Rf_asReal(scale), Rf_asReal(target_acceptance), Rf_asReal(gain));
  return Rf_ScalarReal(tuner_update_scale(&state, Rf_asReal(acceptance)));
}

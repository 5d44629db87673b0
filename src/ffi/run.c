#include <string.h>

#include "base/scratch.h"
#include "ffi/flow.h"
#include "ffi/proposal.h"
#include "ffi/rng.h"
#include "ffi/tempered.h"
#include "mcmc/ladder.h"
#include "mcmc/shift.h"

/* The positions in a stage's result. */
enum {
  X,
  LOG_DENSITY,
  SCORE,
  STREAM,
  SCALES,
  ITERATIONS,
  TOTALS,
  PROPOSED,
  DRAWS,
  TRACE,
  SCORES,
  RUNG_RECORD
};
static const char *result_names[] = {"x",          "log_density", "score",    "stream", "scales",
                                     "iterations", "statistics",  "proposed", "draws",  "trace",
                                     "scores",     "rung_record", ""};

static const char *statistic_names[STATISTICS + 1] = {"accepted",  "outside",     "nan_count",
                                                      "divergent", "evaluations", ""};

#define MAX_ITERATIONS 1e18
#define MAX_JITTER 10
/* The best acceptance rate in one dimension (Gelman, Roberts and Gilks 1996). */
#define UPDATE_ACCEPTANCE 0.44

typedef struct {
  SEXP stages, results;
  runner *runners;
  target density;
  const space *domain;
  executor exec;
} job;

static tuner *read_tuner(SEXP stage, double scale, double target_acceptance) {
  const tuner state =
      tuner_init_state(scale, target_acceptance, list_get_number(stage, "min_gain"));
  return SCRATCH_COPY(state);
}

static site_list read_coordinate_sites(SEXP settings, int dim) {
  const site_list sites = {.all = SCRATCH(site, dim), .count = dim};
  const double *scales = dim > 0 ? list_get_doubles(settings, "scale", dim) : NULL;
  for (int j = 0; j < dim; j++)
    sites.all[j] = (site){.kind = COORDINATE_SITE, .index = j, .scale = scales[j]};
  return sites;
}

static site_list read_variable_sites(SEXP settings, const job *work, runner *self) {
  site_list sites = sites_read_variables(list_get_element(settings, "lattice"),
                                         list_get_element(settings, "scale"), work->domain);
  const target *density = &work->density;
  sites.exchanges = sites.discrete_count > 1;
  sites.jitter = list_get_bounded(settings, "jitter", 0, MAX_JITTER);
  if (density->type->is_local) {
    sites.density = &self->density;
    sites.incremental = density;
    for (site *member = sites.all; member < sites.all + sites.count; member++)
      member->is_local = density->type->is_local(density, member->index, self->state.work);
  }
  return sites;
}

static transition read_shift(SEXP settings, const job *work) {
  const int dim = work->density.dim;
  const site_list sites =
      sites_read_variables(list_get_element(settings, "lattice"), R_NilValue, work->domain);
  return shift_create_transition(&sites, list_get_doubles(settings, "direction", dim + sites.count),
                                 list_get_number(settings, "scale"), dim);
}

/* A stage's `target_acceptance` tunes its main update, and its `min_gain` the others. */
static void set_up_update(runner *self, int index, SEXP stage, const job *work) {
  SEXP settings = VECTOR_ELT(list_get_element(stage, "updates"), index);
  update *part = self->updates + index;
  const int dim = work->density.dim;
  const bool tunes = !Rf_isNull(list_get_element(stage, index ? "min_gain" : "target_acceptance")),
             is_sweep = list_has_string(settings, "kind", "sweep");
  if (is_sweep || list_has_string(settings, "kind", "coordinate")) {
    part->sites =
        is_sweep ? read_variable_sites(settings, work, self) : read_coordinate_sites(settings, dim);
    part->kernel = sites_create_sweep(&part->sites, dim);
    for (int k = 0; tunes && k < part->sites.count; k++)
      part->sites.all[k].tuning = read_tuner(stage, part->sites.all[k].scale, UPDATE_ACCEPTANCE);
  } else {
    part->kernel = list_has_string(settings, "kind", "shift")
                       ? read_shift(settings, work)
                       : transition_read_settings(settings, dim);
    if (tunes)
      part->tuning =
          read_tuner(stage, part->kernel.settings.scale,
                     index ? UPDATE_ACCEPTANCE : list_get_number(stage, "target_acceptance"));
  }
  const proposal_type *type = part->kernel.settings.type;
  require_field(index == 0 ? !is_sweep : !type->needs_score && !type->calls_r, "updates");
}

/* The main update decides whether the chain has scores, and the others need the chain. */
static void set_up_chain(runner *self, SEXP stage, const job *work) {
  const int dim = work->density.dim;
  self->density = target_wrap_tempered(
      flow_wrap_target(work->density, flow_read_list(list_get_element(stage, "flows"), dim)),
      tempered_read_path(list_get_element(stage, "path"), work->domain));
  self->update_count = Rf_length(list_get_typed(stage, "updates", VECSXP));
  require_field(self->update_count > 0, "updates");
  self->updates = SCRATCH(update, self->update_count);
  set_up_update(self, 0, stage, work);
  const transition *kernel = &self->updates->kernel;
  chain *state = &self->state;
  *state = chain_allocate_state(&self->density, kernel->settings.type->needs_score);
  if (kernel->type->allocate)
    kernel->type->allocate(&kernel->settings, state);
  for (int index = 1; index < self->update_count; index++)
    set_up_update(self, index, stage, work);

  state->stream = r_read_stream(list_get_typed(stage, "stream", RAWSXP));
  self->fixed_variables = work->domain->fixed_variables;
  self->fixed_count = work->domain->fixed_count;
  const double *x = list_get_doubles(stage, "x", dim + self->fixed_count);
  copy_doubles(state->current.x, x, dim);
  copy_doubles(state->proposed.x, x, dim);
  for (int k = 0; k < self->fixed_count; k++)
    state->work[self->fixed_variables[k]] = x[dim + k];
}

static recorder set_up_recorder(const runner *self, SEXP stage, SEXP result, int index,
                                int columns) {
  if (!list_get_flag(stage, result_names[index]))
    return (recorder){0};
  const int rows = (int)(self->iterations / self->thin);
  SET_VECTOR_ELT(result, index, r_allocate_matrix(rows, columns));
  return recorder_allocate_tile(REAL(VECTOR_ELT(result, index)), rows, columns);
}

/* All results are allocated here, so that the cleanup after a longjmp need only fill them in. */
static void set_up_runner(runner *self, SEXP stage, SEXP result, const job *work) {
  set_up_chain(self, stage, work);
  const int dim = work->density.dim, size = dim + self->fixed_count;
  self->joint_state = SCRATCH(double, size);
  self->iterations = (int64_t)list_get_bounded(stage, "iterations", 0, MAX_ITERATIONS);
  self->thin = (int64_t)list_get_bounded(stage, "thin", 1, MAX_ITERATIONS);

  list_add_vector(result, X, size);
  list_add_vector(result, LOG_DENSITY, 1);
  if (self->state.current.score)
    list_add_vector(result, SCORE, dim);
  SET_VECTOR_ELT(result, STREAM, Rf_allocVector(RAWSXP, sizeof(rng)));
  SEXP scales = SET_VECTOR_ELT(result, SCALES, Rf_allocVector(VECSXP, self->update_count));
  for (int k = 0; k < self->update_count; k++)
    list_add_vector(scales, k, self->updates[k].sites.count ? self->updates[k].sites.count : 1);
  list_add_vector(result, ITERATIONS, 1);
  SET_VECTOR_ELT(result, TOTALS, Rf_mkNamed(REALSXP, statistic_names));
  list_add_vector(result, PROPOSED, size);

  self->draws = set_up_recorder(self, stage, result, DRAWS, size);
  self->trace = set_up_recorder(self, stage, result, TRACE, TRACE_COLUMNS);
  self->scores = set_up_recorder(self, stage, result, SCORES, dim);
  self->uses_secants = list_get_flag(stage, "uses_secants");
}

/* A chain that continues keeps its evaluation, so a noisy density sees no extra call. */
static void evaluate_start(runner *self, SEXP stage) {
  const target *density = &self->density;
  point *at = &self->state.current;
  const double *log_density = list_get_optional_doubles(stage, "log_density", 1);
  const double *score = list_get_optional_doubles(stage, "score", density->dim);
  if (!log_density || (at->score && !score)) {
    chain_evaluate_point(&self->state, at, density, at->score != NULL);
    return;
  }
  at->log_density = *log_density;
  if (at->score)
    copy_doubles(at->score, score, density->dim);
}

/* The stage of each ladder's first rung has its `rung_count`, and those of the others follow it. */
static void run_ladders(const job *work) {
  const int stage_count = Rf_length(work->stages);
  ladder *ladders = SCRATCH(ladder, stage_count);
  double **records = SCRATCH(double *, stage_count);
  for (int k = 0; k < stage_count; k++) {
    records[k] = list_add_vector(VECTOR_ELT(work->results, k), RUNG_RECORD, RUNG_RECORD_LENGTH);
    copy_doubles(records[k],
                 list_get_doubles(VECTOR_ELT(work->stages, k), "rung_record", RUNG_RECORD_LENGTH),
                 RUNG_RECORD_LENGTH);
  }
  int count = 0;
  for (int k = 0; k < stage_count; k += ladders[count++].rung_count) {
    SEXP stage = VECTOR_ELT(work->stages, k);
    ladders[count] =
        (ladder){.rungs = work->runners + k,
                 .records = records + k,
                 .rung_count = (int)list_get_bounded(stage, "rung_count", 2, stage_count - k),
                 .parity = (int)list_get_bounded(stage, "parity", 0, 1)};
  }
  ladder_run_chains(ladders, count, work->exec);
}

static SEXP run_job(void *data) {
  job *self = data;
  const int count = Rf_length(self->stages);
  for (int k = 0; k < count; k++)
    evaluate_start(&self->runners[k], VECTOR_ELT(self->stages, k));
  if (count > 0 && !Rf_isNull(list_get_element(VECTOR_ELT(self->stages, 0), "rung_count")))
    run_ladders(self);
  else
    runner_run_chains(self->runners, count, self->exec);
  return R_NilValue;
}

static double get_final_scale(const tuner *tuning, double scale) {
  return tuning ? tuner_get_final_scale(tuning) : scale;
}

static void fill_scales(double *scales, const update *part) {
  *scales = get_final_scale(part->tuning, part->kernel.settings.scale);
  for (int k = 0; k < part->sites.count; k++)
    scales[k] = get_final_scale(part->sites.all[k].tuning, part->sites.all[k].scale);
}

static void fill_result(SEXP result, runner *self, int dim) {
  const chain *state = &self->state;
  const int size = dim + self->fixed_count;
  recorder_flush_rows(&self->draws);
  recorder_flush_rows(&self->trace);
  recorder_flush_rows(&self->scores);
  copy_doubles(REAL(VECTOR_ELT(result, PROPOSED)), runner_assemble_state(self, state->proposed.x),
               size);
  sites_undo_move(&self->state);
  copy_doubles(REAL(VECTOR_ELT(result, X)), runner_assemble_state(self, state->current.x), size);
  REAL(VECTOR_ELT(result, LOG_DENSITY))[0] = state->current.log_density;
  if (state->current.score)
    copy_doubles(REAL(VECTOR_ELT(result, SCORE)), state->current.score, dim);
  memcpy(RAW(VECTOR_ELT(result, STREAM)), &state->stream, sizeof state->stream);
  for (int k = 0; k < self->update_count; k++)
    fill_scales(REAL(VECTOR_ELT(VECTOR_ELT(result, SCALES), k)), self->updates + k);
  REAL(VECTOR_ELT(result, ITERATIONS))[0] = (double)self->done;
  copy_doubles(REAL(VECTOR_ELT(result, TOTALS)), state->statistics, STATISTICS);
}

static void fill_results(void *data) {
  job *self = data;
  for (int k = 0; k < Rf_length(self->results); k++)
    fill_result(VECTOR_ELT(self->results, k), &self->runners[k], self->density.dim);
}

/* Runs one stage of each chain. The results are bound to `results` in the environment `record`,
 * where they outlive an error or Ctrl-C; rows that were not reached are then unset. */
SEXP ffi_run_stages(SEXP object, SEXP stages, SEXP record, SEXP threads, SEXP reporter) {
  const int count = Rf_length(stages);
  job work = {.stages = stages,
              .domain = target_read_space(object),
              .runners = SCRATCH(runner, count),
              .density = target_read_unconstrained(object),
              .exec = r_read_executor(threads, reporter)};
  work.results = PROTECT(Rf_allocVector(VECSXP, count));
  for (int k = 0; k < count; k++) {
    SET_VECTOR_ELT(work.results, k, Rf_mkNamed(VECSXP, result_names));
    set_up_runner(&work.runners[k], VECTOR_ELT(stages, k), VECTOR_ELT(work.results, k), &work);
  }
  Rf_defineVar(Rf_install("results"), work.results, record);
  R_ExecWithCleanup(run_job, &work, fill_results, &work);
  UNPROTECT(1);
  return R_NilValue;
}

SEXP ffi_needs_r_callbacks(SEXP object) {
  return Rf_ScalarLogical(target_read_unconstrained(object).calls_r);
}

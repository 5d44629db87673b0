#include "target/graph.h"

#include <math.h>
#include <string.h>

#include "base/scratch.h"
#include "graph/change.h"

/* The workspace holds the latest log density, a flag that is 1 if the program gave it, the latest
 * change that the program gave, and the slots. Then come their adjoints, or the work of an
 * incremental update or of the fallback. */
enum { LATEST_VALUE, FROM_PROGRAM, LATEST_CHANGE, FIRST_SLOT };

/* An incremental update takes about this many times as long for each slot as the vector code. */
#define INCREMENTAL_COST 8

typedef struct {
  graph_settings settings;
  size_t slots_size;
  slot_index index;
} graph_state;

/* `score` may be NULL. */
static double evaluate_graph(const target *self, const double *x, double *score, double *work) {
  const graph_state *state = self->state;
  const graph_settings *settings = &state->settings;
  double *slots = work + FIRST_SLOT, *rest = slots + state->slots_size;
  double value = program_run_forward(&settings->code, x, slots);
  if (settings->penalty > 0)
    value = program_sum_terms(&settings->code, &state->index, slots);
  work[FROM_PROGRAM] = !isnan(value);
  if (settings->audit.entries)
    audit_record_point(&settings->audit, x, value);
  if (isnan(value) && settings->fallback.type) {
    value = target_get_log_density(&settings->fallback, x, rest);
    if (score && isfinite(value))
      target_evaluate_point(&settings->fallback, x, score, rest);
  } else if (score && isfinite(value)) {
    program_run_backward(&settings->code, slots, rest);
    memcpy(score, rest, (size_t)self->dim * sizeof(double));
  }
  return work[LATEST_VALUE] = value;
}

/* Exchanges the values of `move` with those in the first slots, which hold the variables. */
static void swap_variables(variable_change *move, double *slots) {
  for (int k = 0; k < move->count; k++) {
    const double value = slots[move->variables[k]];
    slots[move->variables[k]] = move->values[k];
    move->values[k] = value;
  }
}

static double compute_change(const target *self, const variable_change *move, double *work) {
  const graph_state *state = self->state;
  const graph_settings *settings = &state->settings;
  double *slots = work + FIRST_SLOT, *rest = slots + state->slots_size;
  double change = work[LATEST_CHANGE] =
      work[FROM_PROGRAM] != 0 ? program_compute_change(&settings->code, &state->index, move->count,
                                                       move->variables, move->values, slots, rest)
                              : NAN;
  variable_change swapped = *move;
  swap_variables(&swapped, slots);
  if (settings->audit.entries && isfinite(work[LATEST_VALUE]))
    audit_record_jump(&settings->audit, slots, *move->variables, work[LATEST_VALUE], change);
  if (isnan(change) && settings->fallback.type)
    change = target_get_log_density(&settings->fallback, slots, rest) - work[LATEST_VALUE];
  swap_variables(&swapped, slots);
  return change;
}

static bool commit_change(const target *self, double *work) {
  const graph_state *state = self->state;
  double *slots = work + FIRST_SLOT;
  if (isnan(work[LATEST_CHANGE]))
    return false;
  program_commit_change(&state->settings.code, slots, slots + state->slots_size);
  work[LATEST_VALUE] += work[LATEST_CHANGE];
  return true;
}

static bool is_local(const target *self, int j, double *work) {
  const graph_state *state = self->state;
  const program *code = &state->settings.code;
  return program_is_local(code, &state->index, j, code->slot_count / INCREMENTAL_COST,
                          work + FIRST_SLOT + state->slots_size);
}

target target_create_graph(graph_settings settings) {
  static const target_type types[] = {{.compute_density_and_score = evaluate_graph},
                                      {evaluate_graph, compute_change, commit_change, is_local}};
  graph_state *state = SCRATCH(graph_state, 1);
  state->settings = settings;
  state->slots_size = (size_t)settings.code.slot_count + PROGRAM_PADDING;
  if (settings.needs_change)
    state->index = program_index_slots(&settings.code);
  state->index.penalty = settings.penalty;
  const size_t work_size =
      FIRST_SLOT + 2 * state->slots_size + state->index.work_size + settings.fallback.work_size;
  return (target){&types[settings.needs_change], state, settings.code.dim, work_size,
                  program_has_r_calls(&settings.code) || settings.fallback.calls_r};
}

#include "mcmc/run.h"

#include "mcmc/rounds.h"

typedef struct {
  runner *runners;
  int count;
} runner_set;

/* Central differences of the log density over one unit of the metric. They are exact for a normal
 * and, unlike derivatives, detect kinks, discontinuities and support boundaries. */
static const double *compute_secant_scores(runner *self, const target *density) {
  const double boundary_drop = 1.5; /* replaces an infinite decrease */
  chain *state = &self->state;
  double *secants = state->buffer;
  for (int j = 0; j < density->dim; j++) {
    double change[2];
    int outside_count = 0;
    for (int side = 0; side < 2; side++) {
      metric_add_column(&self->updates->kernel.settings.metric, state->current.x, side - 0.5, j,
                        state->proposed.x);
      change[side] = target_get_log_density(density, state->proposed.x, self->state.work) -
                     state->current.log_density;
      if (!isfinite(change[side])) {
        change[side] = -boundary_drop;
        outside_count++;
      }
    }
    /* With both points outside the support the metric is far too wide; a high-variance score
     * shrinks it. */
    secants[j] = outside_count == 2 ? 4 * rng_draw_normal(&state->stream) : change[1] - change[0];
  }
  return secants;
}

const double *runner_assemble_state(const runner *self, const double *x) {
  if (self->fixed_count == 0)
    return x;
  const int dim = self->updates->kernel.settings.metric.dim;
  copy_doubles(self->joint_state, x, dim);
  for (int k = 0; k < self->fixed_count; k++)
    self->joint_state[dim + k] = self->state.work[self->fixed_variables[k]];
  return self->joint_state;
}

static void record_point(runner *self, const target *density) {
  const chain *state = &self->state;
  const point *at = &state->current;
  if (self->draws.matrix)
    recorder_add_row(&self->draws, runner_assemble_state(self, at->x), self->draws.columns);
  if (self->trace.matrix) {
    const double *totals = state->statistics;
    const double row[TRACE_COLUMNS] = {at->log_density, self->step_scale, totals[ACCEPTED],
                                       totals[OUTSIDE] + totals[UNDEFINED],
                                       state->trajectory.diverged};
    recorder_add_row(&self->trace, row, TRACE_COLUMNS);
  }
  if (self->scores.matrix)
    recorder_add_row(&self->scores,
                     self->uses_secants ? compute_secant_scores(self, density) : at->whitened_score,
                     density->dim);
}

static inline void evaluate_proposal(const void *density, const chain_batch *batch,
                                     bool with_score) {
  chain_evaluate_point(batch->chains, &batch->chains->proposed, density, with_score);
}

/* This and the next two spend from a `budget` of evaluations, and return false if it ran out. */
static inline bool finish_update(runner *self, update *part, const target *density,
                                 int64_t *budget) {
  chain *pending = &self->state;
  chain_batch batch = {&self->state, &pending, 1, self->in_step};
  const bool finished =
      part->sites.incremental
          ? transition_step_chains(&part->kernel, &batch, sites_evaluate_move, &part->sites, budget)
          : transition_step_chains(&part->kernel, &batch, evaluate_proposal, density, budget);
  self->in_step = !finished;
  if (finished && part->tuning)
    part->kernel.settings.scale = tuner_observe_decision(part->tuning, &self->state);
  return finished;
}

static bool finish_main_update(runner *self, const target *density, int64_t *budget) {
  const int64_t initial_budget = *budget;
  self->step_scale = self->updates->kernel.settings.scale;
  const bool finished = finish_update(self, self->updates, density, budget);
  self->state.statistics[EVALUATIONS] += (double)(initial_budget - *budget);
  self->main_accepted = self->state.statistics[ACCEPTED];
  self->active_update = finished;
  return finished;
}

static bool finish_other_updates(runner *self, const target *density, int64_t *budget) {
  chain *state = &self->state;
  for (; self->active_update < self->update_count; self->active_update++)
    if (!finish_update(self, self->updates + self->active_update, density, budget))
      return false;
  --*budget; /* a sweep may need no evaluation */
  if (state->statistics[ACCEPTED] > self->main_accepted) {
    if (state->current.score)
      chain_evaluate_point(state, &state->current, density, true);
    chain_annotate_current(state, &self->updates->kernel.settings);
  }
  /* With no coordinate, the main update has nothing to accept. */
  if (density->dim > 0)
    state->statistics[ACCEPTED] = self->main_accepted;
  return true;
}

/* A round may end within a step. Its size changes no draw. */
int64_t runner_advance_chain(runner *self, int64_t initial_budget) {
  const target *density = &self->density;
  int64_t budget = initial_budget, until_record = self->thin - self->done % self->thin;
  while (self->done < self->iterations && budget > 0) {
    if (self->active_update == 0 && !finish_main_update(self, density, &budget))
      break;
    if (self->update_count > 1 && !finish_other_updates(self, density, &budget))
      break;
    self->active_update = 0;
    self->done++;
    if (--until_record == 0) {
      record_point(self, density);
      until_record = self->thin;
    }
  }
  self->spent += initial_budget - budget;
  return budget;
}

static void advance_runner(void *set, int task, int64_t budget) {
  runner_advance_chain(((runner_set *)set)->runners + task, budget);
}

static double estimate_remaining_evaluations(const void *state) {
  const runner_set *set = state;
  double maximum = 0;
  for (const runner *self = set->runners; self < set->runners + set->count; self++) {
    const double per_iteration = (double)(1 + self->spent) / (double)(1 + self->done);
    maximum = fmax(maximum, per_iteration * (double)(self->iterations - self->done));
  }
  return maximum;
}

void runner_prepare_chains(runner *runners, int count, executor *exec) {
  for (int k = 0; k < count; k++) {
    const proposal *settings = &runners[k].updates->kernel.settings;
    chain_annotate_current(&runners[k].state, settings);
    if (runners[k].density.calls_r || settings->type->calls_r)
      exec->threads = 1;
  }
}

void runner_run_chains(runner *runners, int count, executor exec) {
  runner_prepare_chains(runners, count, &exec);
  runner_set set = {runners, count};
  rounds_run_tasks(&(resumable_tasks){count, advance_runner, estimate_remaining_evaluations, &set},
                   &exec);
}

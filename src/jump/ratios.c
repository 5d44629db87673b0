#include "jump/ratios.h"

#include <math.h>
#include <string.h>

#include "base/scratch.h"

/* Estimated nanoseconds that one variable adds to an evaluation. */
#define VARIABLE_COST 500.0

/* Points queued for one batch evaluation. */
typedef struct {
  double *points, *values, **results;
  int count, capacity;
} queue;

typedef struct {
  const jump_set *set;
  queue pending;
  double *log_jacobian, **work;
} jump_run;

static void flush_queue(jump_run *run) {
  queue *pending = &run->pending;
  if (pending->count > 0)
    run->set->evaluate_batch(&run->set->density, pending->points, pending->count, pending->values,
                             NULL);
  for (int k = 0; k < pending->count; k++)
    *pending->results[k] = pending->values[k];
  pending->count = 0;
}

static void request_density(jump_run *run, const double *x, double *work, double *result) {
  const target *density = &run->set->density;
  if (!run->set->evaluate_batch) {
    *result = target_get_log_density(density, x, work);
    return;
  }
  queue *pending = &run->pending;
  memcpy(pending->points + (ptrdiff_t)pending->count * density->dim, x,
         (size_t)density->dim * sizeof(double));
  pending->results[pending->count++] = result;
  if (pending->count == pending->capacity)
    flush_queue(run);
}

static void evaluate_point(void *state, int i, int thread) {
  jump_run *run = state;
  const jump_set *set = run->set;
  const space *support = set->support;
  double *x = run->work[thread], *u = x + support->dim, *work = u + support->unconstrained_dim;
  for (ptrdiff_t j = 0; j < support->unconstrained_dim; j++)
    u[j] = set->position[i + j * set->count];
  for (ptrdiff_t k = 0; k < support->fixed_count && k < set->fixed_count; k++)
    x[support->fixed_variables[k]] = set->fixed[i + k * set->count];
  run->log_jacobian[i] = space_constrain_point(support, u, x, work);
  if (!isfinite(run->log_jacobian[i]))
    return;
  request_density(run, x, work, set->log_density + i);
  for (int k = set->first[i]; k < set->first[i + 1]; k++) {
    const int partner = set->partner ? set->partner[k] : 0;
    if (set->density.type->compute_change && !partner) {
      const variable_change move = {1, {set->variable[k] - 1}, {set->value[k]}};
      set->log_ratio[k] =
          set->log_density[i] + set->density.type->compute_change(&set->density, &move, work);
      continue;
    }
    double *changed = x + set->variable[k] - 1;
    const double before = *changed;
    *changed = set->value[k];
    if (partner)
      x[partner - 1] -= set->value[k] - before;
    /* compute_change() still needs `work`. */
    request_density(run, x, work + set->density.work_size, set->log_ratio + k);
    *changed = before;
    if (partner)
      x[partner - 1] += set->value[k] - before;
  }
}

static double sanitise_log_value(double log_value) {
  return log_value < INFINITY ? log_value : -INFINITY;
}

void ratios_evaluate_jumps(const jump_set *self, const executor *exec) {
  const space *support = self->support;
  const int threads = self->density.calls_r ? 1 : exec->threads;
  const int capacity = self->evaluate_batch ? target_get_batch_size(support->dim) : 0;
  jump_run run = {self,
                  {SCRATCH(double, (size_t)capacity * support->dim), SCRATCH(double, capacity),
                   SCRATCH(double *, capacity), 0, capacity},
                  SCRATCH(double, self->count),
                  SCRATCH(double *, threads)};
  for (int thread = 0; thread < threads; thread++)
    run.work[thread] = SCRATCH(double, 2 * (size_t)support->dim + support->work_size +
                                           2 * self->density.work_size);
  const double evaluations_per_point = 1 + self->first[self->count] / fmax(1, self->count);
  tasks_run_all(&(task_list){self->count, VARIABLE_COST * support->dim * evaluations_per_point, 0,
                             evaluate_point, NULL, &run},
                &(executor){threads, exec->progress});
  flush_queue(&run);
  for (int i = 0; i < self->count; i++) {
    for (int k = self->first[i]; k < self->first[i + 1]; k++)
      self->log_ratio[k] = sanitise_log_value(self->log_ratio[k] - self->log_density[i]);
    self->log_density[i] = sanitise_log_value(self->log_density[i] + run.log_jacobian[i]);
  }
}

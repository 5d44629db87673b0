/* Each step reads every point, so it is memory-bound. Points are therefore stored as floats, in
 * units of the bandwidth. The arithmetic is in doubles. */

#include "stein/thin.h"

#include <float.h>
#include <math.h>

#include "base/chunks.h"
#include "base/scratch.h"

#define PANELS_PER_TASK 32
#define REPORT_NANOSECONDS 4e7
#define THREAD_SCRATCH (4 * PANEL)
#define FLOATS_PER_LINE 16
/* In floats. Half this distance made a pass over a million points 10% slower. */
#define PREFETCH_DISTANCE 2048

typedef struct {
  double objective;
  int point;
} candidate;

typedef struct {
  const stein_points *points;
  const kernel_set *kernels;
  /* By panel and variable: PANEL positions, then PANEL scores. */
  float *stored;
  int panel_count, task_count;
  /* By point: half its h with itself, plus its h with each selected point. */
  double *objective;
  int step;
  double *last_selected; /* by variable, its stored position and score */
  candidate *best;       /* by task */
  double *scratch;
} thinning;

#define SIMD_TEMPLATE "stein/thin-simd.h"
#include "base/simd-each.h"

static float *get_stored_panel(const thinning *self, int p) {
  return self->stored + 2 * PANEL * self->points->dim * p;
}

static float clamp_to_float(double value) {
  return (float)(value > FLT_MAX ? FLT_MAX : value < -FLT_MAX ? -FLT_MAX : value);
}

static void store_panel(const thinning *self, int p, int count) {
  const stein_points *points = self->points;
  const double bandwidth = sqrt(self->kernels->min_bandwidth_sq), inverse_bandwidth = 1 / bandwidth;
  float *to = get_stored_panel(self, p);
  for (ptrdiff_t k = 0; k < points->dim; k++, to += 2 * PANEL) {
    const ptrdiff_t first = k * points->count + p * PANEL;
    for (int j = 0; j < count; j++) {
      to[j] = clamp_to_float(points->position[first + j] * inverse_bandwidth);
      to[PANEL + j] = clamp_to_float(points->score[first + j] * bandwidth);
    }
  }
}

static void update_objective(void *state, int task, int thread) {
  const thinning *self = state;
  /* Alternate passes run backwards, and so start with what is still in the cache. */
  if (self->step % 2)
    task = self->task_count - 1 - task;
  const kernel *first_kernel = self->kernels->items;
  double *h = self->scratch + thread * THREAD_SCRATCH, *terms = h + PANEL;
  const int first = task * PANELS_PER_TASK;
  const int end = first + clamp_length(self->panel_count - first, PANELS_PER_TASK);
  candidate best = {INFINITY, 0};
  for (int p = first; p < end; p++) {
    double *objective = self->objective + p * PANEL;
    const int count = count_panel_points(self->points, p);
    if (self->step == 0) {
      store_panel(self, p, count);
    } else {
      SIMD_DISPATCH(compute_panel_terms)(self, get_stored_panel(self, p), terms);
      first_kernel->type->compute_stein(first_kernel, terms, PANEL, h);
      tile_add_rows(h, NULL, 1, objective);
    }
    for (int j = 0; j < count; j++)
      if (objective[j] < best.objective)
        best = (candidate){objective[j], (int)(p * PANEL) + j};
  }
  self->best[task] = best;
}

/* Progress is reported by selected points, not within one pass. */
static void ignore_progress(void *state, double fraction_done) {
  (void)state;
  (void)fraction_done;
}

void thin_select_points(const stein_points *points, const kernel_set *kernels,
                        const double *diagonal, int point_count, int *selected,
                        const executor *exec) {
  const int panels = count_chunks(points->count, PANEL);
  const int tasks = count_chunks(panels, PANELS_PER_TASK);
  thinning self = {.points = points,
                   .kernels = kernels,
                   .stored = SCRATCH(float, 2 * PANEL * points->dim * panels + PREFETCH_DISTANCE),
                   .panel_count = panels,
                   .task_count = tasks,
                   .objective = SCRATCH(double, PANEL *panels),
                   .last_selected = SCRATCH(double, 2 * points->dim),
                   .best = SCRATCH(candidate, tasks),
                   .scratch = SCRATCH(double, THREAD_SCRATCH * exec->threads)};
  for (int i = 0; i < points->count; i++)
    self.objective[i] = diagonal[i] / 2;
  const double pass_cost = 2.0 * points->count * (points->dim + 2);
  const task_list pass = {tasks, pass_cost / tasks, 0, update_objective, NULL, &self};
  const executor silent_exec = {exec->threads, {ignore_progress, NULL}};
  const int steps_per_report = 1 + (int)(REPORT_NANOSECONDS / (pass_cost + 1e3));
  for (self.step = 0; self.step < point_count; self.step++) {
    tasks_run_all(&pass, &silent_exec);
    candidate best = self.best[0];
    for (int task = 1; task < tasks; task++)
      if (self.best[task].objective < best.objective)
        best = self.best[task];
    selected[self.step] = best.point;
    const float *selected_point =
        get_stored_panel(&self, (int)(best.point / PANEL)) + best.point % PANEL;
    for (int row = 0; row < 2 * points->dim; row++)
      self.last_selected[row] = selected_point[row * PANEL];
    if ((self.step + 1) % steps_per_report == 0)
      monitor_report_progress(&exec->progress, (self.step + 1.0) / point_count);
  }
}

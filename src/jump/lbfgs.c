#include "jump/lbfgs.h"

#include <math.h>
#include <string.h>

#include "base/scratch.h"

/* Nocedal and Wright (2006, section 7.2) advise between 3 and 20 correction pairs. */
#define HISTORY_SIZE 12

/* Halving this often shrinks a start 100 standard deviations out to within 0.05 of the centre. */
#define MAX_BACKTRACKS 12

/* The safeguard on an interpolated step (Dennis and Schnabel 1983, section 6.3.2). */
#define MIN_STEP_RATIO 0.1

/* Maximum first step, as a fraction of the distance to the centre, to stay in the start's basin. */
#define FIRST_STEP 0.1

/* A step must achieve this fraction of the increase that the gradient predicts (Armijo's rule). */
#define ARMIJO_CONSTANT 1e-4

/* Tolerances on the squared Newton decrement: twice the remaining increase, or the squared distance
 * to the maximum in its standard deviations. The second applies when noise in the density makes the
 * line search fail. */
#define DECREMENT_TOLERANCE 1e-7
#define STALLED_TOLERANCE 1e-3

/* What a run needs at its trial point. Each log density that is accepted is followed by a gradient.
 */
typedef enum { NEEDS_DENSITY, NEEDS_GRADIENT, FINISHED } lbfgs_request;

/* A run is resumed after each evaluation, so that many can share one call of the target. */
typedef struct {
  int dim, count, backtracks, max_evaluations;
  lbfgs_request request;
  lbfgs_result *result; /* its log density is -Inf until a feasible start is found */
  double variance;      /* the initial inverse Hessian is variance * I */
  double length, decrement;
  double *z, *gradient, *trial, *trial_gradient, *direction, *steps, *gradient_changes;
  double inner[HISTORY_SIZE];
} lbfgs_state;

static double compute_dot(const double *a, const double *b, int dim) {
  double sum = 0;
  for (int j = 0; j < dim; j++)
    sum += a[j] * b[j];
  return sum;
}

static void add_scaled_vector(double *to, const double *from, double factor, const double *step,
                              int dim) {
  for (int j = 0; j < dim; j++)
    to[j] = from[j] + factor * step[j];
}

/* Two-loop recursion: the gradient times the inverse Hessian that the history implies. */
static void find_direction(const lbfgs_state *self, const double *gradient, double *direction) {
  const int dim = self->dim, oldest = self->count - (int)fmin(self->count, HISTORY_SIZE);
  double alpha[HISTORY_SIZE];
  memcpy(direction, gradient, (size_t)dim * sizeof(double));
  for (int k = self->count - 1; k >= oldest; k--) {
    const ptrdiff_t slot = k % HISTORY_SIZE;
    alpha[slot] = compute_dot(self->steps + slot * dim, direction, dim) / self->inner[slot];
    add_scaled_vector(direction, direction, -alpha[slot], self->gradient_changes + slot * dim, dim);
  }
  for (int j = 0; j < dim; j++)
    direction[j] *= self->variance;
  for (int k = oldest; k < self->count; k++) {
    const ptrdiff_t slot = k % HISTORY_SIZE;
    const double beta =
        compute_dot(self->gradient_changes + slot * dim, direction, dim) / self->inner[slot];
    add_scaled_vector(direction, direction, alpha[slot] - beta, self->steps + slot * dim, dim);
  }
}

/* Where the density is convex, as in a heavy tail, the history is reset and the step doubles. */
static void update_history(lbfgs_state *self, const double *from, const double *to,
                           const double *gradient, const double *new_gradient) {
  const int dim = self->dim;
  const ptrdiff_t slot = self->count % HISTORY_SIZE;
  double *step = self->steps + slot * dim, *change = self->gradient_changes + slot * dim;
  add_scaled_vector(step, to, -1, from, dim);
  add_scaled_vector(change, gradient, -1, new_gradient, dim);
  self->inner[slot] = compute_dot(step, change, dim);
  if (self->inner[slot] > 0) {
    self->variance = self->inner[slot] / compute_dot(change, change, dim);
    self->count++;
  } else {
    self->variance =
        2 * sqrt(compute_dot(step, step, dim) / compute_dot(new_gradient, new_gradient, dim));
    self->count = 0;
  }
}

static void begin_line_search(lbfgs_state *self) {
  self->request = FINISHED;
  if (self->result->evaluations >= self->max_evaluations)
    return;
  find_direction(self, self->gradient, self->direction);
  self->decrement = compute_dot(self->gradient, self->direction, self->dim);
  self->result->converged = self->decrement <= DECREMENT_TOLERANCE;
  if (!(self->decrement > DECREMENT_TOLERANCE))
    return;
  self->request = NEEDS_DENSITY;
  self->length = 1;
  self->backtracks = 0;
  add_scaled_vector(self->trial, self->z, 1, self->direction, self->dim);
}

/* Backtracking with quadratic interpolation; or toward the centre, from an infeasible start. */
static void receive_density(lbfgs_state *self, double log_density) {
  const bool has_started = isfinite(self->result->log_density);
  const double increase = log_density - self->result->log_density,
               predicted = self->length * self->decrement;
  if (increase > ARMIJO_CONSTANT * predicted) {
    self->request = NEEDS_GRADIENT;
  } else if (++self->backtracks == MAX_BACKTRACKS) {
    self->request = FINISHED;
    self->result->converged = has_started && self->decrement < STALLED_TOLERANCE;
  } else if (has_started) {
    self->length *= fmax(MIN_STEP_RATIO, predicted / (2 * (predicted - increase)));
    add_scaled_vector(self->trial, self->z, self->length, self->direction, self->dim);
  } else {
    add_scaled_vector(self->trial, self->trial, -0.5, self->trial, self->dim);
  }
}

static void receive_gradient(lbfgs_state *self, double log_density) {
  const int dim = self->dim;
  const double squared_norm = compute_dot(self->trial_gradient, self->trial_gradient, dim);
  if (!isfinite(log_density) || !isfinite(squared_norm)) {
    self->result->log_density = -INFINITY;
    self->request = FINISHED;
    return;
  }
  if (isfinite(self->result->log_density))
    update_history(self, self->z, self->trial, self->gradient, self->trial_gradient);
  else
    self->variance =
        fmin(1, FIRST_STEP * sqrt((1 + compute_dot(self->trial, self->trial, dim)) / squared_norm));
  memcpy(self->z, self->trial, (size_t)dim * sizeof(double));
  memcpy(self->gradient, self->trial_gradient, (size_t)dim * sizeof(double));
  self->result->log_density = log_density;
  self->result->width = sqrt(self->variance);
  begin_line_search(self);
}

/* `score` is read only if the run needs a gradient. */
static void resume_run(lbfgs_state *self, const metric *transform, double log_density,
                       const double *score) {
  self->result->evaluations++;
  if (self->request == NEEDS_DENSITY) {
    receive_density(self, isfinite(log_density) ? log_density : -INFINITY);
  } else {
    metric_whiten_score(transform, score, self->trial_gradient);
    receive_gradient(self, log_density);
  }
}

static void run_alone(lbfgs_state *run, const lbfgs_objective *objective) {
  double *u = SCRATCH(double, run->dim), *score = SCRATCH(double, run->dim);
  while (run->request != FINISHED) {
    monitor_report_progress(&objective->progress, 0);
    metric_add_step(&objective->transform, objective->centre, 1, run->trial, u);
    const double log_density = target_evaluate_point(
        &objective->density, u, run->request == NEEDS_GRADIENT ? score : NULL, objective->work);
    resume_run(run, &objective->transform, log_density, score);
  }
}

static void run_together(lbfgs_state *runs, int run_count, const lbfgs_objective *objective) {
  const ptrdiff_t dim = runs->dim;
  double *points = SCRATCH(double, dim *run_count), *scores = SCRATCH(double, dim *run_count);
  double *log_densities = SCRATCH(double, run_count), *score = SCRATCH(double, dim);
  for (;;) {
    monitor_report_progress(&objective->progress, 0);
    int count = 0;
    for (const lbfgs_state *run = runs; run < runs + run_count; run++)
      if (run->request != FINISHED)
        metric_add_step(&objective->transform, objective->centre, 1, run->trial,
                        points + dim * count++);
    if (count == 0)
      return;
    objective->evaluate_batch(&objective->density, points, count, log_densities, scores);
    int row = 0;
    for (lbfgs_state *run = runs; run < runs + run_count; run++) {
      if (run->request == FINISHED)
        continue;
      for (ptrdiff_t j = 0; j < dim; j++)
        score[j] = scores[row + j * count];
      resume_run(run, &objective->transform, log_densities[row], score);
      if (run->request == NEEDS_GRADIENT)
        resume_run(run, &objective->transform, log_densities[row], score);
      row++;
    }
  }
}

void lbfgs_maximise_density(const lbfgs_objective *objective, double *starts, int run_count,
                            int max_evaluations, lbfgs_result *results) {
  const int dim = objective->density.dim;
  lbfgs_state *runs = SCRATCH(lbfgs_state, run_count);
  for (int k = 0; k < run_count; k++) {
    double *z = starts + (ptrdiff_t)k * dim;
    results[k] = (lbfgs_result){.log_density = -INFINITY};
    runs[k] = (lbfgs_state){.dim = dim,
                            .max_evaluations = max_evaluations,
                            .request = NEEDS_DENSITY,
                            .result = results + k,
                            .z = z,
                            .gradient = SCRATCH(double, dim),
                            .trial = memcpy(SCRATCH(double, dim), z, (size_t)dim * sizeof(double)),
                            .trial_gradient = SCRATCH(double, dim),
                            .direction = SCRATCH(double, dim),
                            .steps = SCRATCH(double, HISTORY_SIZE *dim),
                            .gradient_changes = SCRATCH(double, HISTORY_SIZE *dim)};
    if (!objective->evaluate_batch)
      run_alone(runs + k, objective);
  }
  if (objective->evaluate_batch)
    run_together(runs, run_count, objective);
}

#ifndef STEINMC_TARGET_TARGET_H
#define STEINMC_TARGET_TARGET_H

#include <stdbool.h>
#include <stddef.h>

#include "base/chunks.h"

typedef struct target target;

/* New values for one or two variables. */
typedef struct {
  int count, variables[2];
  double values[2];
} variable_change;

/* The methods of one kind of target. `work` is the calling thread's own `work_size` doubles. */
typedef struct {
  /* The log density up to a constant; -Inf outside the support. NaN is passed on for the caller to
   * count. Fills `score` unless it is NULL; its values mean nothing unless the result is finite. */
  double (*compute_density_and_score)(const target *self, const double *x, double *score,
                                      double *work);

  /* The incremental updates: all three may be NULL. This is the change in the log density, at the
   * cost of only the terms that the variables touch. Call it any number of times after an
   * evaluation, with the same `work`. */
  double (*compute_change)(const target *self, const variable_change *move, double *work);
  /* Makes later changes start from the latest one. False if they need an evaluation first. */
  bool (*commit_change)(const target *self, double *work);
  /* Is a change in variable j cheaper than an evaluation? Overwrites the target's own `work`. */
  bool (*is_local)(const target *self, int j, double *work);
} target_type;

struct target {
  const target_type *type;
  const void *state;
  int dim;
  size_t work_size;
  bool calls_r; /* then it runs on the main thread only, and may longjmp on an error */
};

/* Evaluates `count` contiguous points in one call: their log densities, and their scores as a count
 * x dim matrix. Either output may be NULL. */
typedef void batch_evaluation(const target *self, const double *points, int count,
                              double *log_densities, double *scores);

/* The batch size: large enough to amortise the cost of calling R, and small enough for R's
 * temporaries to stay in the cache. */
static inline int target_get_batch_size(int dim) {
  return count_chunks(16384, dim);
}

/* The log density, and the score unless `score` is NULL. */
static inline double target_evaluate_point(const target *self, const double *x, double *score,
                                           double *work) {
  return self->type->compute_density_and_score(self, x, score, work);
}

static inline double target_get_log_density(const target *self, const double *x, double *work) {
  return target_evaluate_point(self, x, NULL, work);
}

#endif

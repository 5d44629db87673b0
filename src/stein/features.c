#include "stein/features.h"

#include "base/chunks.h"
#include "base/scratch.h"

/* With z in units of the mean absolute deviation, the two bounded functions are z / sqrt(1 + z^2),
 * which is odd, and 1 / sqrt(1 + z^2), which is even. */
typedef enum {
  SCORE,
  LINEAR,
  ODD_SCORE, /* each function g has the sums of g s, g and g', in this order */
  ODD,
  ODD_DERIVATIVE,
  EVEN_SCORE,
  EVEN,
  EVEN_DERIVATIVE,
  RAW_SUMS
} raw_sum;

#define SIMD_TEMPLATE "stein/features-simd.h"
#include "base/simd-each.h"

typedef struct {
  const stein_points *points;
  const int *follows;
  double *size; /* each block's total weight */
  double *scratch, *const *sums, *centres;
} job;

/* Replaces each block's sum by the sum over the blocks that are neither it nor its neighbours. */
static void sum_distant(const job *self, double *sums) {
  const int blocks = self->points->blocks;
  double total = 0, previous = 0;
  for (int b = 0; b < blocks; b++)
    total += sums[b];
  for (int b = 0; b < blocks; b++) {
    const double current = sums[b];
    sums[b] = total - current - (self->follows[b] ? previous : 0) -
              (b + 1 < blocks && self->follows[b + 1] ? sums[b + 1] : 0);
    previous = current;
  }
}

static void average_distant(const job *self, double *sums) {
  const double *distant_size = self->size + self->points->blocks;
  sum_distant(self, sums);
  for (int b = 0; b < self->points->blocks; b++)
    sums[b] /= distant_size[b];
}

static double compute_overall_mean(const job *self, const double *sums) {
  double sum = 0, size = 0;
  for (int b = 0; b < self->points->blocks; b++) {
    sum += sums[b];
    size += self->size[b];
  }
  return sum / size;
}

static void estimate_location_scale(const job *self, const double *x, double *centre,
                                    double *scale) {
  const stein_points *points = self->points;
  for (int b = 0; b < points->blocks; b++) {
    double sum = 0;
    for (int i = points->block_start[b]; i < points->block_start[b + 1]; i++)
      sum += get_point_weight(points, i) * (x[i] - x[0]);
    centre[b] = sum;
  }
  const double mean = x[0] + compute_overall_mean(self, centre);
  average_distant(self, centre);
  for (int b = 0; b < points->blocks; b++) {
    double sum = 0;
    for (int i = points->block_start[b]; i < points->block_start[b + 1]; i++)
      sum += get_point_weight(points, i) * fabs(x[i] - mean);
    scale[b] = sum;
    centre[b] += x[0];
  }
  average_distant(self, scale);
}

/* The feature of g - E g - z E g', which is insensitive to an error in location or scale alone. */
static void compute_shape_feature(const job *self, const double *raw, raw_sum shape, double *out) {
  const ptrdiff_t blocks = self->points->blocks;
  const double *with_score = raw + shape * blocks, *derivatives = with_score + 2 * blocks;
  const double value = compute_overall_mean(self, with_score + blocks),
               derivative = compute_overall_mean(self, derivatives);
  for (int b = 0; b < blocks; b++)
    out[b] = with_score[b] + derivatives[b] - value * raw[SCORE * blocks + b] -
             derivative * raw[LINEAR * blocks + b];
}

static void sum_variable_features(void *state, int variable, int thread) {
  const job *self = state;
  const stein_points *points = self->points;
  const ptrdiff_t blocks = points->blocks, column = (ptrdiff_t)variable * points->count;
  double *raw = self->scratch + blocks * (RAW_SUMS + 1) * thread, *scale = raw + RAW_SUMS * blocks;
  const ptrdiff_t offset = variable * blocks;
  double *centre = self->centres + offset;
  estimate_location_scale(self, points->position + column, centre, scale);
  for (int b = 0; b < blocks; b++) {
    const int first = points->block_start[b];
    SIMD_DISPATCH(compute_raw_sums)
    (points->position + column + first, points->score + column + first,
     points->weight ? points->weight + first : NULL, points->block_start[b + 1] - first, centre[b],
     scale[b], raw + b, blocks);
    self->sums[LOCATION][offset + b] = scale[b] > 0 ? raw[SCORE * blocks + b] / scale[b] : 0;
    self->sums[SCALE][offset + b] = raw[LINEAR * blocks + b];
  }
  compute_shape_feature(self, raw, ODD_SCORE, self->sums[TAILS] + offset);
  compute_shape_feature(self, raw, EVEN_SCORE, self->sums[SKEW] + offset);
}

void features_sum_by_variable(const stein_points *points, const int *follows, double *const *sums,
                              double *centres, /* NOLINT(readability-non-const-parameter) */
                              const executor *exec) {
  const ptrdiff_t blocks = points->blocks;
  job self = {points,
              follows,
              SCRATCH(double, 2 * blocks),
              SCRATCH(double, (RAW_SUMS + 1) * blocks * exec->threads),
              sums,
              centres};
  for (int b = 0; b < blocks; b++) {
    for (int i = points->block_start[b]; i < points->block_start[b + 1]; i++)
      self.size[b] += get_point_weight(points, i);
    self.size[blocks + b] = self.size[b];
  }
  sum_distant(&self, self.size + blocks);
  tasks_run_all(
      &(task_list){points->dim, 4.0 * points->count, 0, sum_variable_features, NULL, &self}, exec);
}

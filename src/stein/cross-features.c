#include <string.h>

#include "base/chunks.h"
#include "base/product.h"
#include "base/scratch.h"
#include "stein/features.h"

/* There are dim^2 / 2 features in each block, too many to hold at once. A task takes the pairs
 * between two strips of PANEL variables. */

#define CHUNK 256

typedef struct {
  const stein_points *points;
  const double *centres;
  ptrdiff_t max_pairs, scratch_per_thread;
  double *scratch, *gram;
} job;

typedef struct {
  int first, count;
} strip;

static strip get_strip(int index, int dim) {
  return (strip){index * (int)PANEL, clamp_length(dim - index * PANEL, PANEL)};
}

/* Sets sums[j * PANEL + k] to a block's sum of z_j s_k. */
static void sum_position_score(const job *self, int block, strip z_strip, strip s_strip,
                               double *sums, double *work) {
  const stein_points *points = self->points;
  const ptrdiff_t n = points->count;
  const int end = points->block_start[block + 1];
  double *z = work + PRODUCT_WORK;
  clear_doubles(sums, z_strip.count * PANEL);
  for (int first = points->block_start[block]; first < end; first += CHUNK) {
    const int rows = clamp_length(end - first, CHUNK);
    for (ptrdiff_t j = 0; j < z_strip.count; j++) {
      const double *x = points->position + (z_strip.first + j) * n + first;
      const double centre = self->centres[(z_strip.first + j) * points->blocks + block];
      for (int i = 0; i < rows; i++)
        z[j * CHUNK + i] = (x[i] - centre) * get_point_weight(points, first + i);
    }
    product_add_matrices(view_by_row(z, CHUNK),
                         view_by_column(points->score + s_strip.first * n + first, n),
                         z_strip.count, rows, s_strip.count, sums, PANEL, work);
  }
}

static void compute_strip_gram(void *state, int task, int thread) {
  const job *self = state;
  const int blocks = self->points->blocks;
  int row = 0;
  while (task > row)
    task -= ++row;
  const strip row_strip = get_strip(row, self->points->dim),
              column_strip = get_strip(task, self->points->dim);
  const int pairs = row == task ? row_strip.count * (row_strip.count - 1) / 2
                                : row_strip.count * column_strip.count;
  double *gram = self->scratch + thread * self->scratch_per_thread;
  double *features = gram + (ptrdiff_t)blocks * blocks, *feature = features;
  double *forward = features + blocks * self->max_pairs, *work = forward + 2 * PANEL * PANEL;
  double *reverse = row == task ? forward : forward + PANEL * PANEL;
  for (int block = 0; block < blocks; block++) {
    sum_position_score(self, block, row_strip, column_strip, forward, work);
    if (row != task)
      sum_position_score(self, block, column_strip, row_strip, reverse, work);
    for (int j = 0; j < row_strip.count; j++)
      for (int k = 0; k < (row == task ? j : column_strip.count); k++)
        *feature++ = forward[j * PANEL + k] + reverse[k * PANEL + j];
  }
  clear_doubles(gram, (ptrdiff_t)blocks * blocks);
  product_add_matrices(view_by_row(features, pairs), view_by_column(features, pairs), blocks, pairs,
                       blocks, gram, blocks, work);
}

static void collect_gram(void *state, int task, int thread) {
  const job *self = state;
  (void)task;
  for (int at = 0; at < self->points->blocks * self->points->blocks; at++)
    self->gram[at] += self->scratch[thread * self->scratch_per_thread + at];
}

void features_add_cross_gram(const stein_points *points, const double *centres,
                             double *gram, /* NOLINT(readability-non-const-parameter) */
                             const executor *exec) {
  const int strips = count_chunks(points->dim, PANEL), count = strips * (strips + 1) / 2;
  const ptrdiff_t width = clamp_length(points->dim, PANEL), blocks = points->blocks;
  const ptrdiff_t per_thread =
      blocks * (blocks + width * width) + 2 * PANEL * PANEL + PRODUCT_WORK + width * CHUNK;
  const executor limited = {clamp_length(count, exec->threads), exec->progress};
  job self = {
      points, centres, width * width, per_thread, SCRATCH(double, limited.threads *per_thread),
      gram};
  const double cost = 0.1 * (double)(width * width * (points->count + blocks * blocks));
  tasks_run_all(&(task_list){count, cost, 0, compute_strip_gram, collect_gram, &self}, &limited);
}

/* The wild bootstrap with Markov signs (Chwialkowski, Strathmann and Gretton 2016).
 *
 * Summing by parts, the sum over i of W_i h_ij is the last sign times the total of h_ij, less each
 * change of sign times the running total before it. So a replicate costs a product for each flip,
 * not for each draw. A merged point carries the mean of its draws' signs. */

#include "base/chunks.h"
#include "base/scratch.h"
#include "stein/sweep.h"

/* Where the mean sign changes within one panel of points. */
typedef struct {
  /* By replicate: the mean sign of the last point before the panel. To save memory,
   * reduce_columns() replaces it by the panel's term of the sum. */
  double *value;
  int *start;         /* by replicate, and one more: where its changes begin in the next two */
  unsigned char *row; /* within the panel */
  double *size;
} sign_changes;

#define SIMD_TEMPLATE "stein/markov-simd.h"
#include "base/simd-each.h"

#define PANELS_PER_REPORT 128

/* Each flip compares 32 random bits, which needs no branch. A branch would be mispredicted. */
typedef struct {
  rng stream;
  uint32_t flip_threshold;
} sign_source;

/* Advances a sign, stored as a bit, through `draws` draws; returns their mean. */
static double draw_mean_sign(sign_source *source, int *negative, int draws,
                             uint32_t first_threshold) {
  int negatives = *negative ^= (uint32_t)rng_draw_bits(&source->stream) < first_threshold;
  if (draws == 1)
    return 1 - 2 * negatives;
  for (int draw = 1; draw < draws; draw++)
    negatives += *negative ^= (uint32_t)rng_draw_bits(&source->stream) < source->flip_threshold;
  return (draws - 2.0 * negatives) / draws;
}

static void *copy_array(const void *values, int count, size_t size) {
  return memcpy(scratch_allocate_array((size_t)count, size), values, (size_t)count * size);
}

/* One sign_changes for each panel. Blocks are chains, and weights count repeats. The first of the
 * `replicates` has every sign +1. */
static sign_changes *draw_sign_changes(const stein_points *points, double flip, int replicates,
                                       rng *stream, const monitor *progress) {
  sign_changes *panels = SCRATCH(sign_changes, count_chunks(points->count, PANEL));
  sign_source source = {*stream, (uint32_t)(flip * 0x1p32)};
  int *negative = SCRATCH(int, replicates);
  double *mean = SCRATCH(double, replicates), *size = SCRATCH(double, PANEL *replicates);
  unsigned char *row = SCRATCH(unsigned char, PANEL *replicates);
  for (int r = 0; r < replicates; r++)
    mean[r] = 1;
  for (int first = 0, chain = 0; first < points->count; first += PANEL) {
    const int height = count_panel_points(points, first / (int)PANEL);
    uint32_t first_threshold[PANEL];
    for (int i = 0; i < height; i++) {
      /* The paper's process starts at +1. Later chains start at random, to be independent. */
      const bool starts = first + i == points->block_start[chain];
      first_threshold[i] = !starts ? source.flip_threshold : chain == 0 ? 0 : UINT32_C(1) << 31;
      chain += starts;
    }
    sign_changes *changes = &panels[first / PANEL];
    changes->value = copy_array(mean, replicates, sizeof(double));
    changes->start = SCRATCH(int, replicates + 1);
    int count = 0;
    for (int r = 1; r < replicates; r++) {
      int bit = negative[r];
      double last = mean[r];
      for (int i = 0; i < height; i++) {
        const double next =
            draw_mean_sign(&source, &bit, (int)points->weight[first + i], first_threshold[i]);
        row[count] = (unsigned char)i;
        size[count] = next - last;
        count += next != last;
        last = next;
      }
      negative[r] = bit;
      mean[r] = last;
      changes->start[r + 1] = count;
    }
    changes->row = copy_array(row, count, 1);
    changes->size = copy_array(size, count, sizeof(double));
    if ((first / PANEL + 1) % PANELS_PER_REPORT == 0)
      monitor_report_progress(progress, 0);
  }
  *stream = source.stream;
  return panels;
}

typedef struct {
  const stein_points *points;
  const sign_changes *changes;
  int replicates;
  /* For each thread, rows of PANEL doubles: the running total, then a sum for each replicate. */
  double *scratch;
} bootstrap;

static double *get_thread_total(const bootstrap *self, int thread) {
  return self->scratch + PANEL * (self->replicates + 1) * thread;
}

/* Turns each replicate's column sums into this panel's partial sum. */
static void reduce_columns(const bootstrap *self, int column_panel, double *total) {
  const sign_changes *changes = &self->changes[column_panel];
  const double *weight = self->points->weight + column_panel * PANEL;
  const int width = count_panel_points(self->points, column_panel);
  double *sums = total + PANEL;
  for (int r = 0; r < self->replicates; r++, sums += PANEL) {
    double steps[PANEL] = {0}, sign = changes->value[r], total_term = 0, change_term = 0;
    for (int at = changes->start[r]; at < changes->start[r + 1]; at++)
      steps[changes->row[at]] = changes->size[at];
    for (int j = 0; j < width; j++) {
      sign += steps[j];
      total_term += sign * weight[j] * total[j];
      change_term += sign * weight[j] * sums[j];
    }
    clear_doubles(sums, PANEL);
    changes->value[r] = 2 * (sign * total_term - change_term);
  }
  clear_doubles(total, PANEL);
}

static void add_tile(void *state, int thread, int row_panel, int column_panel, double *tile) {
  const bootstrap *self = state;
  double *total = get_thread_total(self, thread);
  const ptrdiff_t first = row_panel * PANEL;
  const int height = count_panel_points(self->points, row_panel);
  const double factor = row_panel == column_panel ? 0.5 : 1;
  SIMD_DISPATCH(accumulate_rows)(tile, self->points->weight + first, height, factor, total);
  SIMD_DISPATCH(add_changes)(&self->changes[row_panel], self->replicates, tile, total + PANEL);
  if (row_panel == column_panel)
    reduce_columns(self, column_panel, total);
}

void markov_run_bootstrap(const stein_points *points, const kernel_set *kernels, double flip,
                          int replicates, rng *stream, double *out, const executor *exec) {
  const int total_replicates = replicates + 1;
  const ptrdiff_t panels = count_chunks(points->count, PANEL);
  bootstrap self = {
      points, draw_sign_changes(points, flip, total_replicates, stream, &exec->progress),
      total_replicates, SCRATCH(double, (total_replicates + 1) * PANEL * exec->threads)};
  const double cost = 4.0 * replicates + 2.0 * self.changes[0].start[total_replicates];
  sweep_visit_tiles(points, kernels, &(tile_consumer){add_tile, &self, cost, 1}, exec);
  for (ptrdiff_t panel = 0; panel < panels; panel++)
    for (int r = 0; r < total_replicates; r++)
      out[r] += self.changes[panel].value[r];
}

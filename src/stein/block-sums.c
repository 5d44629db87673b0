#include "base/chunks.h"
#include "base/scratch.h"
#include "stein/sweep.h"

/* With more variables the panels outgrow the cache, and reading them limits the speed. */
#define MAX_UNGROUPED_DIM 16

static const double *get_weights(const stein_points *points, ptrdiff_t row) {
  return points->weight ? points->weight + row : NULL;
}

typedef struct {
  const stein_points *points;
  int kernels;
  int *block_index; /* by point */
  /* For each slot, block of rows and kernel, a sum for each of the PANEL columns. */
  double *sums;
  /* For each segment of columns within one panel and block, a sum for each kernel and block. */
  double *segments;
} pair_sums;

static double *get_column_sums(const pair_sums *self, ptrdiff_t slot, int block, int k) {
  return self->sums + ((slot * self->points->blocks + block) * self->kernels + k) * PANEL;
}

/* The panel index or the block index increases at each new segment, so their sum indexes it. */
static double *get_segment_sums(const pair_sums *self, ptrdiff_t point) {
  return self->segments +
         (point / PANEL + self->block_index[point]) * self->kernels * self->points->blocks;
}

static void finish_columns(const pair_sums *self, int slot, int column_panel) {
  const stein_points *points = self->points;
  const ptrdiff_t first = column_panel * PANEL, blocks = points->blocks;
  const int width = count_panel_points(points, column_panel);
  const int last_block = self->block_index[first + width - 1];
  for (int j = 0; j < width; j++) {
    double *out = get_segment_sums(self, first + j);
    const double weight = get_point_weight(points, first + j);
    for (int k = 0; k < self->kernels; k++)
      for (int block = 0; block <= last_block; block++)
        out[k * blocks + block] += weight * get_column_sums(self, slot, block, k)[j];
  }
  clear_doubles(get_column_sums(self, slot, 0, 0), PANEL * self->kernels * (last_block + 1));
}

static void add_tiles(void *state, int slot, int row_panel, int column_panel, double *tiles) {
  const pair_sums *self = state;
  const stein_points *points = self->points;
  if (row_panel == column_panel)
    for (ptrdiff_t at = 0; at < self->kernels * TILE; at++)
      tiles[at] /= 2;
  const ptrdiff_t first = row_panel * PANEL;
  const int height = count_panel_points(points, row_panel);
  for (int i = 0, run = 0; i < height; i += run) {
    const int block = self->block_index[first + i];
    run = clamp_length(points->block_start[block + 1] - first - i, height - i);
    for (int k = 0; k < self->kernels; k++)
      tile_add_rows(tiles + k * TILE + i * PANEL, get_weights(points, first + i), run,
                    get_column_sums(self, slot, block, k));
  }
  if (row_panel == column_panel)
    finish_columns(self, slot, column_panel);
}

/* Adds each segment to its block's row and column. */
static void add_segments(const pair_sums *self, double *out) {
  const ptrdiff_t blocks = self->points->blocks;
  for (int point = 0; point < self->points->count; point++) {
    const ptrdiff_t point_block = self->block_index[point];
    if (point % PANEL != 0 && self->block_index[point - 1] == point_block)
      continue;
    const double *sums = get_segment_sums(self, point);
    for (ptrdiff_t k = 0; k < self->kernels; k++) {
      for (ptrdiff_t other = 0; other < blocks; other++) {
        out[(k * blocks + point_block) * blocks + other] += sums[k * blocks + other];
        out[(k * blocks + other) * blocks + point_block] += sums[k * blocks + other];
      }
    }
  }
}

void block_sum_pairs(const stein_points *points, const kernel_set *kernels, double *out,
                     const executor *exec) {
  const ptrdiff_t blocks = points->blocks, sums = blocks * kernels->count;
  const int group_size = points->dim > MAX_UNGROUPED_DIM ? 2 : 1;
  pair_sums self = {points, kernels->count, SCRATCH(int, points->count),
                    SCRATCH(double, (PANEL * exec->threads * group_size) * sums),
                    SCRATCH(double, (points->count / PANEL + blocks) * sums)};
  for (int block = 0; block < blocks; block++)
    for (int row = points->block_start[block]; row < points->block_start[block + 1]; row++)
      self.block_index[row] = block;
  sweep_visit_tiles(points, kernels, &(tile_consumer){add_tiles, &self, 0, group_size}, exec);
  add_segments(&self, out);
}

typedef struct {
  const stein_points *points;
  const kernel_set *kernels;
  int landmarks;
  const panel *landmark_panels;
  panel *thread_panels;
  double *scratch;
  ptrdiff_t scratch_per_thread;
  double *out;
} landmark_sums;

static void sum_block_at_landmarks(void *state, int block, int thread) {
  const landmark_sums *self = state;
  const stein_points *points = self->points;
  const int kernels = self->kernels->count, panels = count_chunks(self->landmarks, PANEL);
  const ptrdiff_t padded = panels * PANEL;
  double *work = self->scratch + thread * self->scratch_per_thread, *tiles = work + TILE_WORK;
  double *sums = clear_doubles(tiles + kernels * TILE, kernels * padded);
  panel rows = self->thread_panels[thread];
  const int end = points->block_start[block + 1];
  for (int first = points->block_start[block]; first < end; first += PANEL) {
    tile_fill_panel(&rows, points, first, clamp_length(end - first, PANEL), self->kernels);
    for (int p = 0; p < panels; p++) {
      tile_evaluate_kernels(self->kernels, &rows, &self->landmark_panels[p], tiles, work);
      for (int k = 0; k < kernels; k++)
        tile_add_rows(tiles + k * TILE, get_weights(points, first), rows.count,
                      sums + k * padded + p * PANEL);
    }
  }
  for (ptrdiff_t k = 0; k < kernels; k++)
    memcpy(self->out + (k * points->blocks + block) * self->landmarks, sums + k * padded,
           (size_t)self->landmarks * sizeof(double));
}

void block_sum_landmarks(const stein_points *points, const stein_points *landmarks,
                         const kernel_set *kernels,
                         double *out, /* NOLINT(readability-non-const-parameter) */
                         const executor *exec) {
  const int panels = count_chunks(landmarks->count, PANEL);
  const ptrdiff_t per_thread = TILE_WORK + kernels->count * (TILE + panels * PANEL);
  landmark_sums self = {points,
                        kernels,
                        landmarks->count,
                        tile_pack_panels(landmarks, kernels),
                        tile_allocate_panels(exec->threads, points->dim),
                        SCRATCH(double, exec->threads *per_thread),
                        per_thread,
                        out};
  const double tiles_per_block = (double)points->count / points->blocks / PANEL * panels;
  const double cost = tiles_per_block * estimate_tile_cost(kernels, points->dim);
  tasks_run_all(&(task_list){points->blocks, cost, 0, sum_block_at_landmarks, NULL, &self}, exec);
}

#include "stein/sweep.h"

#include "base/chunks.h"
#include "base/scratch.h"

/* Panels take three times the memory of the positions. Above this many positions, and this many
 * variables, each task fills those that it needs. */
#define MAX_PACKED_VALUES 1e6
#define MAX_PACKED_DIM 64

/* It fills them for this many variables at a time, so that they stay in the second-level cache, and
 * uses each column panel for this many row panels. */
#define SLICE_DIM 128
#define ROW_BATCH 8

typedef struct {
  const stein_points *points;
  const kernel_set *kernels;
  const tile_consumer *consumer;
  panel *panels; /* every panel if packed; else for each thread, its columns and a row */
  double *scratch;
  ptrdiff_t scratch_per_thread;
} sweep;

/* One task's column panels, from `first` to before `end`, and its thread's scratch. */
typedef struct {
  int first, end, thread;
  double *work, *tiles;
} column_group;

static column_group get_column_group(const sweep *self, int task, int thread) {
  const int size = self->consumer->group_size, first = task * size;
  double *work = self->scratch + thread * self->scratch_per_thread;
  return (column_group){first, clamp_length(count_chunks(self->points->count, PANEL), first + size),
                        thread, work, work + TILE_WORK};
}

static int get_first_column(const column_group *group, int row) {
  return row > group->first ? row : group->first;
}

static void consume_tiles(const sweep *self, const column_group *group, int row, int column) {
  const int slot = group->thread * self->consumer->group_size + column - group->first;
  self->consumer->add_tiles(self->consumer->state, slot, row, column, group->tiles);
}

static void sweep_packed_panels(void *state, int task, int thread) {
  const sweep *self = state;
  const column_group group = get_column_group(self, task, thread);
  for (int row = 0; row < group.end; row++)
    for (int column = get_first_column(&group, row); column < group.end; column++) {
      tile_evaluate_kernels(self->kernels, &self->panels[row], &self->panels[column], group.tiles,
                            group.work);
      consume_tiles(self, &group, row, column);
    }
}

/* Fills `out` with the slice of panel `index` that begins at variable `start`. */
static const panel *load_slice(const sweep *self, int index, int start, panel *out) {
  const stein_points *all = self->points;
  const ptrdiff_t offset = (ptrdiff_t)start * all->count;
  const stein_points slice = {.count = all->count,
                              .dim = clamp_length(all->dim - start, SLICE_DIM),
                              .position = all->position + offset,
                              .score = all->score + offset};
  tile_fill_panel(out, &slice, index * (int)PANEL, count_panel_points(all, index), self->kernels);
  return out;
}

/* The running terms of a tile, in the scratch after the tiles. */
static double *get_tile_terms(const sweep *self, const column_group *group, int row, int column) {
  const int index = row % ROW_BATCH * self->consumer->group_size + column - group->first;
  return group->tiles + self->kernels->count * TILE + index * TILE_WORK;
}

static void add_slice_terms(const sweep *self, const column_group *group, int first_row,
                            int end_row, int start) {
  const int size = self->consumer->group_size;
  panel *columns = self->panels + (ptrdiff_t)group->thread * (size + 1);
  for (int column = group->first; column < group->end; column++)
    load_slice(self, column, start, &columns[column - group->first]);
  for (int row = first_row; row < end_row; row++) {
    const panel *rows = row < group->first ? load_slice(self, row, start, &columns[size])
                                           : &columns[row - group->first];
    for (int column = get_first_column(group, row); column < group->end; column++)
      tile_add_terms(self->kernels, rows, &columns[column - group->first],
                     get_tile_terms(self, group, row, column), group->work);
  }
}

static void sweep_sliced_panels(void *state, int task, int thread) {
  const sweep *self = state;
  const column_group group = get_column_group(self, task, thread);
  for (int first_row = 0; first_row < group.end; first_row += ROW_BATCH) {
    const int end_row = clamp_length(group.end, first_row + ROW_BATCH);
    clear_doubles(get_tile_terms(self, &group, 0, group.first),
                  TILE_WORK * ROW_BATCH * self->consumer->group_size);
    for (int start = 0; start < self->points->dim; start += SLICE_DIM)
      add_slice_terms(self, &group, first_row, end_row, start);
    for (int row = first_row; row < end_row; row++)
      for (int column = get_first_column(&group, row); column < group.end; column++) {
        tile_evaluate_terms(self->kernels, get_tile_terms(self, &group, row, column),
                            count_panel_points(self->points, row), group.tiles);
        consume_tiles(self, &group, row, column);
      }
  }
}

void sweep_visit_tiles(const stein_points *points, const kernel_set *kernels,
                       const tile_consumer *consumer, const executor *exec) {
  const int group_size = consumer->group_size;
  const bool is_packed =
      (double)points->count * points->dim <= MAX_PACKED_VALUES || points->dim <= MAX_PACKED_DIM;
  const ptrdiff_t per_thread =
      TILE_WORK * (is_packed ? 1 : 1 + ROW_BATCH * group_size) + kernels->count * TILE;
  sweep self = {points,
                kernels,
                consumer,
                is_packed ? tile_pack_panels(points, kernels)
                          : tile_allocate_panels(exec->threads * (group_size + 1), SLICE_DIM),
                SCRATCH(double, exec->threads *per_thread),
                per_thread};
  const double cost =
      group_size * group_size * (estimate_tile_cost(kernels, points->dim) + consumer->cost);
  tasks_run_all(&(task_list){count_chunks(points->count, PANEL * group_size), cost, cost,
                             is_packed ? sweep_packed_panels : sweep_sliced_panels, NULL, &self},
                exec);
}

typedef struct {
  double *values;
  ptrdiff_t size;
} square_matrix;

static void store_tile(void *state, int slot, int row_panel, int column_panel,
                       double *tile) { /* NOLINT(readability-non-const-parameter) */
  const square_matrix *out = state;
  const ptrdiff_t n = out->size, row = row_panel * PANEL, column = column_panel * PANEL;
  const int height = clamp_length(n - row, PANEL), width = clamp_length(n - column, PANEL);
  (void)slot;
  for (int i = 0; i < height; i++)
    for (int j = 0; j < width; j++)
      out->values[(row + i) * n + column + j] = tile[i * PANEL + j];
  for (int j = 0; j < width; j++)
    for (int i = 0; i < height; i++)
      out->values[(column + j) * n + row + i] = tile[i * PANEL + j];
}

void sweep_fill_matrix(const stein_points *points, const kernel_set *kernels,
                       double *out, /* NOLINT(readability-non-const-parameter) */
                       const executor *exec) {
  square_matrix matrix = {out, points->count};
  sweep_visit_tiles(points, kernels, &(tile_consumer){store_tile, &matrix, 10.0 * TILE, 1}, exec);
}

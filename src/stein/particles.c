#include "stein/particles.h"

#include "base/chunks.h"
#include "base/scratch.h"
#include "base/threads.h"

/* A forward difference in the squared distance u spares each kernel a third derivative. This step,
 * in squared bandwidths, is near the square root of the rounding error. */
#define DIFFERENCE_STEP 1e-7

/* With slope = -2 f'(u), and change = the increase in h over that step, a column has these sums
 * over the rows: a few totals, then the moments of each variable in turn. */
enum { SLOPE, CHANGE, STEIN, TOTALS };
enum { VALUE_SCORE, SLOPE_POSITION, SLOPE_SCORE, CHANGE_POSITION, MOMENTS };

typedef struct {
  const stein_points *points;
  const kernel *base;
  const panel *panels;
  int panel_count;
  double step;
  particle_sums out;
  double *scratch;
  ptrdiff_t scratch_per_thread;
} particle_pass;

/* Adds the moments of each variable in `weights` to rows of `sums` that are MOMENTS apart. */
static void add_moments(const double *tile, const panel *rows, const double *weights, int moment,
                        double *sums) {
  for (ptrdiff_t k = 0; k < rows->dim; k++)
    tile_add_rows(tile, weights + k * PANEL, rows->count,
                  sums + (TOTALS + k * MOMENTS + moment) * PANEL);
}

static void add_tile(const particle_pass *self, const panel *rows, const panel *columns,
                     double *work, double *sums) {
  const ptrdiff_t size = rows->count * PANEL;
  double *terms = work, *value = work + TILE_WORK, *slope = value + TILE;
  tile_compute_terms(rows, columns, terms);
  self->base->type->compute_values(self->base, terms, size, value, slope);
  tile_add_rows(slope, NULL, rows->count, sums + SLOPE * PANEL);
  add_moments(value, rows, rows->score, VALUE_SCORE, sums);
  add_moments(slope, rows, rows->position, SLOPE_POSITION, sums);
  if (!self->out.stein)
    return;
  add_moments(slope, rows, rows->score, SLOPE_SCORE, sums);

  double *h = value, *change = slope;
  const double step = self->step;
  self->base->type->compute_stein(self->base, terms, size, h);
  OMP(simd)
  for (ptrdiff_t at = 0; at < size; at++)
    terms[at] += step;
  self->base->type->compute_stein(self->base, terms, size, change);
  OMP(simd)
  for (ptrdiff_t at = 0; at < size; at++)
    change[at] -= h[at];
  tile_add_rows(h, NULL, rows->count, sums + STEIN * PANEL);
  tile_add_rows(change, NULL, rows->count, sums + CHANGE * PANEL);
  add_moments(change, rows, rows->position, CHANGE_POSITION, sums);
}

static void store_sums(const particle_pass *self, int column_panel, const double *sums) {
  const panel *columns = &self->panels[column_panel];
  const ptrdiff_t first = column_panel * PANEL;
  for (ptrdiff_t k = 0; k < columns->dim; k++)
    for (int j = 0; j < columns->count; j++) {
      const double *totals = sums + j, *moments = totals + (TOTALS + k * MOMENTS) * PANEL;
      const double x = columns->position[k * PANEL + j], s = columns->score[k * PANEL + j];
      const ptrdiff_t at = k * self->points->count + first + j;
      self->out.direction[at] = moments[VALUE_SCORE * PANEL] + x * totals[SLOPE * PANEL] -
                                moments[SLOPE_POSITION * PANEL];
      if (self->out.gradient)
        self->out.gradient[at] =
            2 / self->step * (x * totals[CHANGE * PANEL] - moments[CHANGE_POSITION * PANEL]) +
            s * totals[SLOPE * PANEL] - moments[SLOPE_SCORE * PANEL];
    }
  if (self->out.stein)
    memcpy(self->out.stein + first, sums + STEIN * PANEL, columns->count * sizeof(double));
}

static ptrdiff_t count_sums(int dim) {
  return (TOTALS + (ptrdiff_t)MOMENTS * dim) * PANEL;
}

static void sum_column_panel(void *state, int column_panel, int thread) {
  const particle_pass *self = state;
  const ptrdiff_t sum_count = count_sums(self->points->dim);
  double *sums = self->scratch + thread * self->scratch_per_thread;
  clear_doubles(sums, sum_count);
  for (int p = 0; p < self->panel_count; p++)
    add_tile(self, &self->panels[p], &self->panels[column_panel], sums + sum_count, sums);
  store_sums(self, column_panel, sums);
}

void particles_compute_sums(const stein_points *points, const kernel_set *kernels,
                            particle_sums out, const executor *exec) {
  const ptrdiff_t per_thread = count_sums(points->dim) + TILE_WORK + 2 * TILE;
  particle_pass self = {.points = points,
                        .base = kernels->items,
                        .panels = tile_pack_panels(points, kernels),
                        .panel_count = count_chunks(points->count, PANEL),
                        .step = DIFFERENCE_STEP * kernels->min_bandwidth_sq,
                        .out = out,
                        .scratch = SCRATCH(double, (exec->threads * per_thread)),
                        .scratch_per_thread = per_thread};
  /* Three evaluations of the kernel for each pair. */
  const double cost = 3 * self.panel_count * estimate_tile_cost(kernels, points->dim);
  tasks_run_all(&(task_list){self.panel_count, cost, 0, sum_column_panel, NULL, &self}, exec);
}

#ifndef STEINMC_STEIN_TILE_H
#define STEINMC_STEIN_TILE_H

/* The Stein kernel h between two panels of up to PANEL points. */

#include <stdbool.h>

#include "base/chunks.h"
#include "base/product.h"
#include "kernel/kernel.h"
#include "stein/points.h"

/* Kernels that share one pass over the pairs. */
typedef struct {
  int count;
  const kernel *items;
  double min_bandwidth_sq; /* the smallest squared bandwidth */
  bool calls_r;            /* then they run on the main thread only, and may longjmp on an error */
} kernel_set;

/* Arrays have PANEL columns, one per point. Those past `count` hold finite padding. */
typedef struct {
  int count, dim;
  double *position, *score; /* dim rows */
  double *shifted;          /* dim rows: position + min_bandwidth_sq * score */
  double *norm;             /* |position|^2 */
  double *self_drift;       /* position . score + dim / 2 */
  double max_norm;          /* the largest norm */
  ptrdiff_t next_offset;    /* doubles from each array to the next panel's; 0 in the last */
} panel;

/* The points in panel `index`: PANEL in all but the last. */
static inline int count_panel_points(const stein_points *points, int index) {
  return clamp_length(points->count - index * PANEL, PANEL);
}

panel *tile_allocate_panels(int count, int dim);

void tile_fill_panel(panel *out, const stein_points *points, int first, int count,
                     const kernel_set *kernels);

/* Every point, in panels of PANEL. */
panel *tile_pack_panels(const stein_points *points, const kernel_set *kernels);

/* Doubles in one kernel's tile, and in the workspace. */
#define TILE (PANEL * PANEL)
#define TILE_WORK (3 * TILE)

/* Sets out[k * TILE + i * PANEL + j] to kernel k's h between point i of `rows` and point j of
 * `columns`. */
void tile_evaluate_kernels(const kernel_set *kernels, const panel *rows, const panel *columns,
                           double *out, double *work);

/* The same in two steps, for panels that each hold a slice of the variables: the terms of
 * compute_stein() are sums over those. `count` is that of the rows. */
void tile_add_terms(const kernel_set *kernels, const panel *rows, const panel *columns,
                    double *terms, double *work);
void tile_evaluate_terms(const kernel_set *kernels, const double *terms, int count, double *out);

/* The three terms that a kernel's compute_stein() takes, for rows->count * PANEL pairs. */
void tile_compute_terms(const panel *rows, const panel *columns, double *terms);

/* Adds weight[i] times row i of a tile to the PANEL doubles of `sums`. A NULL weight is 1. */
void tile_add_rows(const double *tile, const double *weight, int count, double *sums);

/* Estimated nanoseconds for a whole tile. */
static inline double estimate_tile_cost(const kernel_set *kernels, int dim) {
  return TILE * (0.15 * dim + kernels->count);
}

#endif

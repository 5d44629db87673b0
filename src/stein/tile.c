#include "stein/tile.h"

#include "base/chunks.h"
#include "base/scratch.h"

#define SIMD_TEMPLATE "stein/tile-simd.h"
#include "base/simd-each.h"

/* Inner products give u to about 1e-16 of the squared norms. Above this squared norm, in squared
 * bandwidths, the slower direct differences are used instead. */
#define MAX_PRODUCT_NORM 1e4

/* More variables than this would evict each other from the second-level cache. */
#define MAX_PREFETCHED_DIM 256

panel *tile_allocate_panels(int count, int dim) {
  const ptrdiff_t matrix = dim * PANEL, items = 3 * matrix + 2 * PANEL;
  panel *panels = SCRATCH(panel, count);
  double *values = SCRATCH(double, items *count);
  for (int p = 0; p < count; p++, values += items)
    panels[p] = (panel){.position = values,
                        .score = values + matrix,
                        .shifted = values + 2 * matrix,
                        .norm = values + 3 * matrix,
                        .self_drift = values + 3 * matrix + PANEL,
                        .next_offset = p + 1 < count ? items : 0};
  return panels;
}

void tile_fill_panel(panel *out, const stein_points *points, int first, int count,
                     const kernel_set *kernels) {
  out->count = count;
  out->dim = points->dim;
  for (int i = 0; i < count; i++) {
    out->norm[i] = 0;
    out->self_drift[i] = points->dim / 2.0;
  }
  for (ptrdiff_t k = 0; k < points->dim; k++) {
    const double *x = points->position + k * points->count + first;
    const double *s = points->score + k * points->count + first;
    for (int i = 0; i < count; i++) {
      out->position[k * PANEL + i] = x[i];
      out->score[k * PANEL + i] = s[i];
      out->shifted[k * PANEL + i] = x[i] + kernels->min_bandwidth_sq * s[i];
      out->norm[i] += x[i] * x[i];
      out->self_drift[i] += x[i] * s[i];
    }
  }
  out->max_norm = 0;
  for (int i = 0; i < count; i++)
    out->max_norm = out->norm[i] > out->max_norm ? out->norm[i] : out->max_norm;
}

panel *tile_pack_panels(const stein_points *points, const kernel_set *kernels) {
  const int count = count_chunks(points->count, PANEL);
  panel *panels = tile_allocate_panels(count, points->dim);
  for (int p = 0; p < count; p++)
    tile_fill_panel(&panels[p], points, p * (int)PANEL, count_panel_points(points, p), kernels);
  return panels;
}

static void compute_inner_products(const panel *rows, int first, int count, const panel *columns,
                                   double *work) {
  const double *left[] = {rows->position, rows->shifted, rows->score};
  const double *right[] = {columns->position, columns->shifted, columns->score};
  for (int product = 0; product < 3; product++) {
    /* Prefetches the next panel, whose stride the hardware prefetcher does not predict. */
    const double *next = left[product] + rows->next_offset + (ptrdiff_t)first * rows->dim;
    for (int at = 0; at < count * clamp_length(rows->dim, MAX_PREFETCHED_DIM); at += 8)
      __builtin_prefetch(next + at, 0, 2);
    product_multiply_panel(view_by_column(left[product] + first, PANEL), right[product], count,
                           rows->dim, PANEL, work + PANEL * count * product);
  }
}

static void compute_terms(const kernel_set *kernels, const panel *rows, int first, int count,
                          const panel *columns, double *terms) {
  /* Differences also keep a point's distance from itself at 0. */
  if (rows == columns ||
      rows->max_norm + columns->max_norm > MAX_PRODUCT_NORM * kernels->min_bandwidth_sq) {
    SIMD_DISPATCH(compute_direct_terms)(rows, first, count, columns, terms);
  } else {
    compute_inner_products(rows, first, count, columns, terms);
    SIMD_DISPATCH(convert_products)(rows, first, count, columns, kernels->min_bandwidth_sq, terms);
  }
}

void tile_add_terms(const kernel_set *kernels, const panel *rows, const panel *columns,
                    double *terms, double *work) {
  compute_terms(kernels, rows, 0, rows->count, columns, work);
  for (ptrdiff_t at = 0; at < 3 * PANEL * rows->count; at++)
    terms[at] += work[at];
}

void tile_evaluate_terms(const kernel_set *kernels, const double *terms, int count, double *out) {
  for (int k = 0; k < kernels->count; k++)
    kernels->items[k].type->compute_stein(&kernels->items[k], terms, count * PANEL, out + k * TILE);
}

void tile_evaluate_kernels(const kernel_set *kernels, const panel *rows, const panel *columns,
                           double *out, double *work) {
  /* A thin strip stays in the first-level cache, but a long panel must be reused while it is. */
  const int strip = rows->dim <= 64 ? PANEL / 2 : PANEL;
  for (int i = 0; i < rows->count; i += strip) {
    const int height = clamp_length(rows->count - i, strip);
    compute_terms(kernels, rows, i, height, columns, work);
    tile_evaluate_terms(kernels, work, height, out + i * PANEL);
  }
}

void tile_compute_terms(const panel *rows, const panel *columns, double *terms) {
  SIMD_DISPATCH(compute_direct_terms)(rows, 0, rows->count, columns, terms);
}

void tile_add_rows(const double *tile, const double *weight, int count, double *sums) {
  SIMD_DISPATCH(tile_add_rows)(tile, weight, count, sums);
}

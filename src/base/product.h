#ifndef STEINMC_BASE_PRODUCT_H
#define STEINMC_BASE_PRODUCT_H

/* Matrix products and a Cholesky factorisation for the hot paths. Most R installations have the
 * reference BLAS, which is twenty times slower, and no BLAS may be called from a thread. */

#include <stdbool.h>
#include <stddef.h>

/* Columns of a panel: a multiple of three vectors on every back end. */
#define PANEL ((ptrdiff_t)48)

/* Element (i, j) is values[i * row_step + j * column_step]. */
typedef struct {
  const double *values;
  ptrdiff_t row_step, column_step;
} matrix_view;

static inline matrix_view view_by_column(const double *values, ptrdiff_t rows) {
  return (matrix_view){values, 1, rows};
}

static inline matrix_view view_by_row(const double *values, ptrdiff_t columns) {
  return (matrix_view){values, columns, 1};
}

/* out = a b, where a is rows x depth, and b and out are stored by row with PANEL columns. Columns
 * from `width` on may be left unwritten. */
void product_multiply_panel(matrix_view a, const double *b, int rows, int depth, int width,
                            double *out);

/* product_add_matrices() takes this many rows of b at a time. */
#define PRODUCT_CHUNK 256

/* Doubles of workspace for product_add_matrices(): a tile of the result, and a chunk of b. */
static inline ptrdiff_t get_product_work_size(int depth) {
  return (PANEL + (depth < PRODUCT_CHUNK ? depth : PRODUCT_CHUNK)) * PANEL;
}

/* Enough for any depth. */
#define PRODUCT_WORK get_product_work_size(PRODUCT_CHUNK)

/* out += a b, where a is rows x depth, b is depth x columns, and out is stored by row. */
void product_add_matrices(matrix_view a, matrix_view b, int rows, int depth, int columns,
                          double *out, ptrdiff_t out_row_step, double *work);

/* Replaces x, of which only the upper triangle is read, by the inverse of its upper Cholesky
 * factor. Its columns start `step` apart, and `work` is as for product_add_matrices() at depth
 * `size`. A threaded BLAS can be a thousand times slower at this on a busy machine. False unless x
 * is positive definite. */
bool matrix_invert_cholesky(double *x, int size, ptrdiff_t step, double *work);

#endif

#include "base/product.h"

#include "base/chunks.h"
#include "base/scratch.h"
#include "base/threads.h"

#define SIMD_TEMPLATE "base/product-simd.h"
#include "base/simd-each.h"

void product_multiply_panel(matrix_view a, const double *b, int rows, int depth, int width,
                            double *out) {
  SIMD_DISPATCH(product_multiply_panel)(a, b, rows, depth, width, out);
}

static matrix_view offset_view(matrix_view view, int row, int column) {
  view.values += row * view.row_step + column * view.column_step;
  return view;
}

static void pack_panel(matrix_view b, int depth, int width, double *panel) {
  for (int k = 0; k < depth; k++, panel += PANEL, b.values += b.row_step) {
    if (b.column_step == 1)
      memcpy(panel, b.values, (size_t)width * sizeof(double));
    else
      for (int j = 0; j < width; j++)
        panel[j] = b.values[j * b.column_step];
  }
}

void product_add_matrices(matrix_view a, matrix_view b, int rows, int depth, int columns,
                          double *out, ptrdiff_t out_row_step, double *work) {
  double *result = work, *panel = work + PANEL * PANEL;
  for (int k = 0; k < depth; k += PRODUCT_CHUNK) {
    const int length = clamp_length(depth - k, PRODUCT_CHUNK);
    for (int j = 0; j < columns; j += PANEL) {
      const int width = clamp_length(columns - j, PANEL);
      pack_panel(offset_view(b, k, j), length, width, panel);
      for (int i = 0; i < rows; i += PANEL) {
        const int height = clamp_length(rows - i, PANEL);
        product_multiply_panel(offset_view(a, i, k), panel, height, length, width, result);
        for (int row = 0; row < height; row++)
          SIMD_DISPATCH(add_row)(out + (i + row) * out_row_step + j, result + row * PANEL, width);
      }
    }
  }
}

static bool invert_small_cholesky(double *x, int size, ptrdiff_t step, double *work) {
  for (ptrdiff_t j = 0; j < size; j++) {
    /* Column j of the factor goes in `work`. */
    double *column = x + j * step, pivot = column[j];
    for (ptrdiff_t k = 0; k < j; k++) {
      double sum = 0;
      OMP(simd reduction(+ : sum))
      for (ptrdiff_t i = 0; i <= k; i++)
        sum += x[i + k * step] * column[i];
      work[k] = sum;
      pivot -= sum * sum;
    }
    if (!(pivot > 0 && pivot < INFINITY))
      return false;
    clear_doubles(column, size);
    column[j] = 1 / sqrt(pivot);
    for (ptrdiff_t k = 0; k < j; k++) {
      const double factor = work[k] * column[j];
      OMP(simd)
      for (ptrdiff_t i = 0; i <= k; i++)
        column[i] -= factor * x[i + k * step];
    }
  }
  return true;
}

static void clear_block(double *block, int rows, int columns, ptrdiff_t step) {
  for (ptrdiff_t j = 0; j < columns; j++)
    clear_doubles(block + j * step, rows);
}

/* Block recursion turns the work into products, with the block below the diagonal as workspace. A
 * product is written by row, which to these blocks is its transpose. */
bool matrix_invert_cholesky(double *x, int size, ptrdiff_t step, double *work) {
  if (size <= PANEL)
    return invert_small_cholesky(x, size, step, work);
  const int top = size / 2, rest = size - top;
  double *upper = x + top * step, *lower = x + top, *second = upper + top;
  if (!matrix_invert_cholesky(x, top, step, work))
    return false;
  /* The factor's upper block is C = t(x) upper. Now lower = t(C), and upper = -C. */
  clear_block(lower, rest, top, step);
  product_add_matrices(view_by_row(x, step), view_by_column(upper, step), top, top, rest, lower,
                       step, work);
  for (ptrdiff_t j = 0; j < rest; j++)
    for (ptrdiff_t i = 0; i < top; i++)
      upper[i + j * step] = -lower[j + i * step];
  product_add_matrices(view_by_row(upper, step), view_by_row(lower, step), rest, top, rest, second,
                       step, work);
  if (!matrix_invert_cholesky(second, rest, step, work))
    return false;
  /* The inverse's upper block is -x C second. */
  clear_block(lower, rest, top, step);
  product_add_matrices(view_by_column(upper, step), view_by_column(second, step), top, rest, rest,
                       lower, step, work);
  clear_block(upper, top, rest, step);
  product_add_matrices(view_by_column(lower, step), view_by_row(x, step), rest, top, top, upper,
                       step, work);
  clear_block(lower, rest, top, step);
  return true;
}

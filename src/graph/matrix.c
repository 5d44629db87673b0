#include "graph/matrix.h"

#include <stddef.h>

#include "base/scratch.h"
#include "graph/operations.h"

#define SIMD_TEMPLATE "graph/matrix-simd.h"
#include "base/simd-each.h"

matrix_sizes matrix_get_sizes(int op, matrix_shape shape) {
  const int64_t n = shape.rows, square = n * shape.inner,
                right = (int64_t)shape.inner * shape.columns;
  if (op == OP_TABLE && n > 0)
    return (matrix_sizes){{n, 0}, 1};
  if (n < 1 || shape.inner < 1 || shape.columns < 1 || (op != OP_PRODUCT && shape.inner != n))
    return (matrix_sizes){{0, 0}, 0};
  switch (op) {
  case OP_CHOLESKY:
    return (matrix_sizes){{square, 0}, square};
  case OP_DETERMINANT:
    return (matrix_sizes){{square, 0}, 2 + square + n};
  case OP_SOLVE:
    return (matrix_sizes){{square, right}, right + square + n};
  default:
    return (matrix_sizes){{square, right}, n * shape.columns};
  }
}

void matrix_evaluate_op(int op, matrix_shape shape, const double *a, const double *b,
                        double *result) {
  SIMD_DISPATCH(matrix_evaluate_op)(op, shape, a, b, result);
}

void matrix_backprop_op(int op, matrix_shape shape, const double *a, const double *b,
                        const double *result, matrix_adjoints adjoints) {
  SIMD_DISPATCH(matrix_backprop_op)(op, shape, a, b, result, adjoints);
}

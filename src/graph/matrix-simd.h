/* A template for simd-each.h: see matrix.h. The adjoints are those of Giles (2008), "Collected
 * matrix derivative results for forward and reverse mode algorithmic differentiation". */

#include "graph/linear-simd.h"

SIMD_FUNCTION void SIMD(solve_upper)(const double *upper, ptrdiff_t n, double *x) {
  for (ptrdiff_t j = n - 1; j >= 0; j--) {
    x[j] /= upper[j + j * n];
    SIMD(add_scaled)(x, -x[j], upper + j * n, j);
  }
}

/* Solves with the transpose of the leading `count` rows and columns of `upper`. */
SIMD_FUNCTION void SIMD(solve_upper_transposed)(const double *upper, ptrdiff_t n, ptrdiff_t count,
                                                double *x) {
  for (ptrdiff_t j = 0; j < count; j++)
    x[j] = (x[j] - SIMD(compute_dot)(upper + j * n, x, j)) / upper[j + j * n];
}

SIMD_INLINE void SIMD(swap_values)(double *one, double *other) {
  const double saved = *one;
  *one = *other;
  *other = saved;
}

/* LU with partial pivoting. `factors` receives L and U, followed by the n pivot rows. */
SIMD_FUNCTION void SIMD(factorise_lu)(const double *a, ptrdiff_t n, double *factors) {
  memcpy(factors, a, (size_t)(n * n) * sizeof(double));
  for (ptrdiff_t j = 0; j < n; j++) {
    double *column = factors + j * n;
    ptrdiff_t pivot = j;
    for (ptrdiff_t i = j + 1; i < n; i++)
      pivot = fabs(column[i]) > fabs(column[pivot]) ? i : pivot;
    factors[n * n + j] = (double)pivot;
    for (ptrdiff_t k = 0; pivot != j && k < n; k++)
      SIMD(swap_values)(factors + j + k * n, factors + pivot + k * n);
    for (ptrdiff_t i = j + 1; column[j] != 0 && i < n; i++)
      column[i] /= column[j];
    for (ptrdiff_t k = j + 1; k < n; k++)
      SIMD(add_scaled)(factors + k * n + j + 1, -factors[j + k * n], column + j + 1, n - j - 1);
  }
}

SIMD_FUNCTION void SIMD(solve_lu)(const double *factors, ptrdiff_t n, double *x) {
  for (ptrdiff_t j = 0; j < n; j++)
    SIMD(swap_values)(x + j, x + (ptrdiff_t)factors[n * n + j]);
  for (ptrdiff_t j = 0; j < n; j++)
    SIMD(add_scaled)(x + j + 1, -x[j], factors + j * n + j + 1, n - j - 1);
  SIMD(solve_upper)(factors, n, x);
}

SIMD_FUNCTION void SIMD(solve_lu_transposed)(const double *factors, ptrdiff_t n, double *x) {
  SIMD(solve_upper_transposed)(factors, n, n, x);
  for (ptrdiff_t j = n - 1; j >= 0; j--)
    x[j] -= SIMD(compute_dot)(factors + j * n + j + 1, x + j + 1, n - j - 1);
  for (ptrdiff_t j = n - 1; j >= 0; j--) {
    /* Only a corrupt program can have overwritten the pivots. */
    const double pivot = factors[n * n + j];
    SIMD(swap_values)(x + j, x + (pivot >= 0 && pivot < (double)n ? (ptrdiff_t)pivot : j));
  }
}

SIMD_FUNCTION void SIMD(factorise_cholesky)(const double *a, ptrdiff_t n, double *cholesky) {
  for (ptrdiff_t j = 0; j < n; j++) {
    double *column = cholesky + j * n;
    for (ptrdiff_t i = 0; i < n; i++)
      column[i] = i < j ? a[i + j * n] : 0;
    SIMD(solve_upper_transposed)(cholesky, n, j, column);
    const double square = a[j + j * n] - SIMD(compute_dot)(column, column, j);
    column[j] = square > 0 ? sqrt(square) : NAN;
  }
  for (ptrdiff_t i = 0; isnan(cholesky[n * n - 1]) && i < n * n; i++)
    cholesky[i] = NAN;
}

SIMD_FUNCTION void SIMD(backprop_cholesky)(const double *cholesky, ptrdiff_t n,
                                           matrix_adjoints adjoints) {
  double *adjoint = adjoints.result;
  for (ptrdiff_t j = n - 1; j >= 0; j--)
    for (ptrdiff_t i = j; i >= 0; i--) {
      const double partial = adjoint[i + j * n] / cholesky[i + i * n] / (i == j ? 2 : 1);
      adjoints.a[i + j * n] += partial;
      adjoint[i + i * n] -= partial * cholesky[i + j * n];
      SIMD(add_scaled)(adjoint + i * n, -partial, cholesky + j * n, i);
      SIMD(add_scaled)(adjoint + j * n, -partial, cholesky + i * n, i);
    }
}

SIMD_FUNCTION void SIMD(compute_determinant)(const double *a, ptrdiff_t n, double *result) {
  double *factors = result + 2;
  SIMD(factorise_lu)(a, n, factors);
  result[0] = 0;
  result[1] = 1;
  for (ptrdiff_t j = 0; j < n; j++) {
    result[0] += log(fabs(factors[j + j * n]));
    if ((factors[j + j * n] < 0) != (factors[n * n + j] != (double)j))
      result[1] = -result[1];
  }
}

SIMD_FUNCTION void SIMD(backprop_determinant)(const double *result, ptrdiff_t n,
                                              matrix_adjoints adjoints) {
  double *column = adjoints.result + 2;
  for (ptrdiff_t j = 0; j < n; j++) {
    for (ptrdiff_t i = 0; i < n; i++)
      column[i] = i == j;
    SIMD(solve_lu_transposed)(result + 2, n, column);
    SIMD(add_scaled)(adjoints.a + j * n, adjoints.result[0], column, n);
  }
}

SIMD_FUNCTION void SIMD(matrix_evaluate_op)(int op, matrix_shape shape, const double *a,
                                            const double *b, double *result) {
  const ptrdiff_t n = shape.rows, inner = shape.inner, columns = shape.columns;
  if (op == OP_CHOLESKY) {
    SIMD(factorise_cholesky)(a, n, result);
  } else if (op == OP_DETERMINANT) {
    SIMD(compute_determinant)(a, n, result);
  } else if (op == OP_PRODUCT) {
    clear_doubles(result, n * columns);
    for (ptrdiff_t j = 0; j < columns; j++)
      for (ptrdiff_t k = 0; k < inner; k++)
        SIMD(add_scaled)(result + j * n, b[k + j * inner], a + k * n, n);
  } else {
    memcpy(result, b, (size_t)(n * columns) * sizeof(double));
    if (op == OP_SOLVE)
      SIMD(factorise_lu)(a, n, result + n * columns);
    for (ptrdiff_t j = 0; j < columns; j++)
      if (op == OP_SOLVE)
        SIMD(solve_lu)(result + n * columns, n, result + j * n);
      else
        SIMD(solve_upper)(a, n, result + j * n);
  }
}

SIMD_FUNCTION void SIMD(backprop_product)(matrix_shape shape, const double *a, const double *b,
                                          matrix_adjoints adjoints) {
  const ptrdiff_t n = shape.rows, inner = shape.inner;
  for (ptrdiff_t j = 0; j < shape.columns; j++)
    for (ptrdiff_t k = 0; k < inner; k++) {
      if (adjoints.a)
        SIMD(add_scaled)(adjoints.a + k * n, b[k + j * inner], adjoints.result + j * n, n);
      if (adjoints.b)
        adjoints.b[k + j * inner] += SIMD(compute_dot)(a + k * n, adjoints.result + j * n, n);
    }
}

SIMD_FUNCTION void SIMD(backprop_solve)(int op, matrix_shape shape, const double *a,
                                        const double *result, matrix_adjoints adjoints) {
  const ptrdiff_t n = shape.rows;
  for (ptrdiff_t j = 0; j < shape.columns; j++) {
    double *adjoint = adjoints.result + j * n;
    if (op == OP_SOLVE)
      SIMD(solve_lu_transposed)(result + n * shape.columns, n, adjoint);
    else
      SIMD(solve_upper_transposed)(a, n, n, adjoint);
    if (adjoints.b)
      SIMD(add_scaled)(adjoints.b + j * n, 1, adjoint, n);
    for (ptrdiff_t k = 0; adjoints.a && k < n; k++)
      SIMD(add_scaled)(adjoints.a + k * n, -result[k + j * n], adjoint, op == OP_SOLVE ? n : k + 1);
  }
}

SIMD_FUNCTION void SIMD(matrix_backprop_op)(int op, matrix_shape shape, const double *a,
                                            const double *b, const double *result,
                                            matrix_adjoints adjoints) {
  if (op == OP_PRODUCT)
    SIMD(backprop_product)(shape, a, b, adjoints);
  else if (op == OP_SOLVE || op == OP_BACKSOLVE)
    SIMD(backprop_solve)(op, shape, a, result, adjoints);
  else if (op == OP_CHOLESKY && adjoints.a)
    SIMD(backprop_cholesky)(result, shape.rows, adjoints);
  else if (adjoints.a)
    SIMD(backprop_determinant)(result, shape.rows, adjoints);
}

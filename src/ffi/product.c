/* Matrix products at full speed on any BLAS. */

#include "base/product.h"

#include "base/chunks.h"
#include "base/scratch.h"
#include "ffi/ffi.h"

/* The result is split among tasks in strips of this many rows. */
#define STRIP (4 * PANEL)

typedef struct {
  matrix_view a, b; /* each transposed, as the result is stored by column */
  int rows, depth, columns;
  double *out, *work;
} product_job;

static void multiply_strip(void *state, int task, int thread) {
  const product_job *self = state;
  const ptrdiff_t first = task * STRIP;
  matrix_view a = self->a;
  a.values += first * a.column_step;
  product_add_matrices(self->b, a, self->columns, self->depth,
                       clamp_length(self->rows - first, STRIP), self->out + first, self->rows,
                       self->work + thread * get_product_work_size(self->depth));
}

/* a b, or t(a) b if `transpose_a`. */
SEXP ffi_multiply_matrices(SEXP a, SEXP b, SEXP transpose_a, SEXP threads) {
  executor exec = r_read_executor(threads, R_NilValue);
  const bool transposed = Rf_asLogical(transpose_a);
  const int depth = Rf_nrows(b), rows = transposed ? Rf_ncols(a) : Rf_nrows(a);
  require_field((transposed ? Rf_nrows(a) : Rf_ncols(a)) == depth, "dim");
  /* Clearing workspace for idle threads would take longer than a small product does. */
  if (rows <= STRIP)
    exec.threads = 1;
  SEXP out = PROTECT(r_allocate_matrix(rows, Rf_ncols(b)));
  product_job job = {transposed ? view_by_column(REAL_RO(a), depth) : view_by_row(REAL_RO(a), rows),
                     view_by_row(REAL_RO(b), depth),
                     rows,
                     depth,
                     Rf_ncols(b),
                     r_fill_zeros(out),
                     SCRATCH(double, exec.threads *get_product_work_size(depth))};
  const double cost = 0.05 * STRIP * depth * job.columns;
  tasks_run_all(&(task_list){count_chunks(rows, STRIP), cost, 0, multiply_strip, NULL, &job},
                &exec);
  UNPROTECT(1);
  return out;
}

/* tcrossprod(x) */
SEXP ffi_compute_gram(SEXP x) {
  const int rows = Rf_nrows(x);
  SEXP gram = PROTECT(r_allocate_matrix(rows, rows));
  product_add_matrices(view_by_column(REAL_RO(x), rows), view_by_row(REAL_RO(x), rows), rows,
                       Rf_ncols(x), rows, r_fill_zeros(gram), rows,
                       SCRATCH(double, get_product_work_size(Rf_ncols(x))));
  UNPROTECT(1);
  return gram;
}

/* NULL unless x is positive definite. */
SEXP ffi_invert_cholesky(SEXP x) {
  const int size = Rf_nrows(x);
  SEXP inverse = PROTECT(r_allocate_matrix(size, size));
  memcpy(REAL(inverse), matrix_get_values(x, size, "dim"),
         (size_t)XLENGTH(inverse) * sizeof(double));
  const bool success = matrix_invert_cholesky(REAL(inverse), size, size,
                                              SCRATCH(double, get_product_work_size(size)));
  UNPROTECT(1);
  return success ? inverse : R_NilValue;
}

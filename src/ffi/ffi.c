#include "ffi/ffi.h"

#include <R_ext/Utils.h>

#include "base/scratch.h"
#include "base/simd.h"
#include "base/threads.h"

SEXP r_allocate_matrix(int rows, int columns) {
  SEXP matrix = Rf_allocMatrix(REALSXP, rows, columns);
  scratch_advise_huge_pages(REAL(matrix), (size_t)XLENGTH(matrix) * sizeof(double));
  return matrix;
}

double *r_fill_zeros(SEXP values) {
  return XLENGTH(values) > 0 ? clear_doubles(REAL(values), XLENGTH(values)) : REAL(values);
}

double *list_add_vector(SEXP list, int index, R_xlen_t length) {
  return r_fill_zeros(SET_VECTOR_ELT(list, index, Rf_allocVector(REALSXP, length)));
}

double *list_add_matrix(SEXP list, int index, int rows, int columns) {
  return r_fill_zeros(SET_VECTOR_ELT(list, index, r_allocate_matrix(rows, columns)));
}

static void report_to_r(void *state, double fraction_done) {
  SEXP callback = state;
  R_CheckUserInterrupt();
  if (Rf_isNull(callback))
    return;
  SEXP fraction = PROTECT(Rf_ScalarReal(fraction_done));
  SEXP call = PROTECT(Rf_lang2(callback, fraction));
  Rf_eval(call, R_BaseEnv);
  UNPROTECT(2);
}

monitor r_read_monitor(SEXP callback) {
  return (monitor){report_to_r, callback};
}

int r_read_threads(SEXP threads) {
  return threads_clamp_count(Rf_asInteger(threads));
}

executor r_read_executor(SEXP threads, SEXP callback) {
  return (executor){r_read_threads(threads), r_read_monitor(callback)};
}

/* Selects the widest back end that the processor supports, up to `limit`, and returns it. */
SEXP ffi_limit_backend(SEXP limit) {
  const int widest = (int)simd_detect_backend();
  const int requested = Rf_asInteger(limit);
  simd_active = (simd_backend)(requested < widest ? requested : widest);
  return Rf_ScalarInteger((int)simd_active);
}

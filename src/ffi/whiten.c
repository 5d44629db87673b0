#include "stein/whiten.h"
#include "base/scratch.h"
#include "ffi/points.h"
#include "stein/autocorrelation.h"

SEXP ffi_summarise_columns(SEXP x) {
  const int rows = Rf_nrows(x), columns = Rf_ncols(x);
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"mean", "sd", "extent", ""}));
  double *mean = list_add_vector(result, 0, columns), *sd = list_add_vector(result, 1, columns);
  double *extent = list_add_vector(result, 2, columns);
  for (R_xlen_t k = 0; k < columns; k++)
    whiten_summarise_column(REAL_RO(x) + k * rows, rows, mean + k, sd + k, extent + k);
  UNPROTECT(1);
  return result;
}

SEXP ffi_compute_weighted_moments(SEXP x, SEXP weight) {
  const int rows = Rf_nrows(x), columns = Rf_ncols(x);
  require_field(XLENGTH(weight) == rows, "weight");
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"mean", "sd", "kurtosis", ""}));
  double *mean = list_add_vector(result, 0, columns), *sd = list_add_vector(result, 1, columns);
  double *kurtosis = list_add_vector(result, 2, columns);
  for (R_xlen_t k = 0; k < columns; k++)
    whiten_compute_moments(REAL_RO(x) + k * rows, REAL_RO(weight), rows, mean + k, sd + k,
                           kurtosis + k);
  UNPROTECT(1);
  return result;
}

SEXP ffi_sum_row_squares(SEXP x) {
  const scaled_matrix z = r_read_scaled_matrix(x);
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"sum", "largest", ""}));
  double *sum = list_add_vector(result, 0, z.rows);
  whiten_sum_row_squares(&z, sum, list_add_vector(result, 1, z.rows));
  UNPROTECT(1);
  return result;
}

SEXP ffi_compute_cross_moments(SEXP a, SEXP b, SEXP threads) {
  const scaled_matrix left = r_read_scaled_matrix(a), right = r_read_scaled_matrix(b);
  const executor exec = r_read_executor(threads, R_NilValue);
  SEXP moments = PROTECT(r_allocate_matrix(left.columns, left.columns));
  whiten_add_cross_moments(&left, &right, r_fill_zeros(moments), &exec);
  UNPROTECT(1);
  return moments;
}

SEXP ffi_transform_rows(SEXP x, SEXP rows, SEXP rotation, SEXP threads) {
  const scaled_matrix from = r_read_scaled_matrix(x);
  const executor exec = r_read_executor(threads, R_NilValue);
  const int count = Rf_isNull(rows) ? from.rows : Rf_length(rows);
  SEXP result = PROTECT(r_allocate_matrix(count, from.columns));
  whiten_transform_rows(&from, Rf_isNull(rows) ? NULL : INTEGER_RO(rows), count,
                        Rf_isNull(rotation) ? NULL : REAL_RO(rotation), REAL(result), &exec);
  UNPROTECT(1);
  return result;
}

SEXP ffi_estimate_autocorrelation(SEXP x, SEXP chain_lengths, SEXP threads) {
  const executor exec = r_read_executor(threads, R_NilValue);
  const int columns = Rf_ncols(x);
  autocorrelation *estimate = SCRATCH(autocorrelation, 2L * columns);
  autocorrelation_estimate_columns(REAL_RO(x), Rf_nrows(x), columns, INTEGER_RO(chain_lengths),
                                   Rf_length(chain_lengths), estimate, &exec);
  const char *names[] = {"values", "squares", "mean_lag", "lag_one", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  double *values = list_add_vector(result, 0, columns),
         *squares = list_add_vector(result, 1, columns);
  double *lag_scale = list_add_vector(result, 2, columns),
         *lag_one = list_add_vector(result, 3, columns);
  for (int k = 0; k < columns; k++, estimate += 2) {
    values[k] = estimate[0].time;
    squares[k] = estimate[1].time;
    lag_scale[k] = estimate[estimate[1].time > estimate[0].time].lag_scale;
    lag_one[k] = estimate[0].lag_one;
  }
  UNPROTECT(1);
  return result;
}

SEXP ffi_compute_wavelet_variances(SEXP x, SEXP stride, SEXP scales, SEXP threads) {
  const scaled_matrix z = r_read_scaled_matrix(x);
  const executor exec = r_read_executor(threads, R_NilValue);
  SEXP variances = PROTECT(r_allocate_matrix(Rf_asInteger(scales), 2 * z.columns));
  autocorrelation_compute_wavelets(&z, Rf_asInteger(stride), Rf_nrows(variances), REAL(variances),
                                   &exec);
  UNPROTECT(1);
  return variances;
}

#include "stein/features.h"
#include "ffi/points.h"
#include "ffi/rng.h"
#include "stein/flips.h"

SEXP ffi_sum_variable_features(SEXP points, SEXP follows, SEXP threads) {
  const stein_points all = r_read_points(points);
  const executor exec = r_read_executor(threads, R_NilValue);
  const char *names[] = {"location", "spread", "tails", "skew", "centres", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  double *sums[FEATURE_KINDS];
  for (int kind = 0; kind < FEATURE_KINDS; kind++)
    sums[kind] = list_add_matrix(result, kind, all.blocks, all.dim);
  double *centres = list_add_matrix(result, FEATURE_KINDS, all.blocks, all.dim);
  features_sum_by_variable(&all, LOGICAL_RO(follows), sums, centres, &exec);
  UNPROTECT(1);
  return result;
}

SEXP ffi_compute_cross_gram(SEXP points, SEXP centres, SEXP threads) {
  const stein_points all = r_read_points(points);
  const executor exec = r_read_executor(threads, R_NilValue);
  SEXP gram = PROTECT(r_allocate_matrix(all.blocks, all.blocks));
  features_add_cross_gram(&all, REAL_RO(centres), r_fill_zeros(gram), &exec);
  UNPROTECT(1);
  return gram;
}

SEXP ffi_sum_location_features(SEXP points, SEXP locations, SEXP kernels, SEXP threads) {
  const stein_points all = r_read_points(points);
  const kernel_set set = r_read_kernels(kernels);
  const executor exec = kernel_create_executor(&set, threads, R_NilValue);
  const int count = Rf_nrows(locations);
  SEXP sums = PROTECT(r_allocate_matrix(all.blocks, count * all.dim));
  features_sum_at_locations(&all, REAL_RO(locations), count, set.items, r_fill_zeros(sums), &exec);
  UNPROTECT(1);
  return sums;
}

/* A column for each of the `grams`, then for each of the `maxima`. The first row has no flips. */
SEXP ffi_bootstrap_statistics(SEXP grams, SEXP maxima, SEXP flip, SEXP replicates, SEXP seed) {
  const int rows = Rf_asInteger(replicates) + 1, quadratics = Rf_length(grams);
  const monitor progress = r_read_monitor(R_NilValue);
  rng stream = rng_create_stream(r_read_seed(seed), 0);
  const sign_flips flips = flips_draw_signs(REAL_RO(flip), Rf_length(flip), rows, &stream);
  SEXP statistics = PROTECT(r_allocate_matrix(rows, quadratics + Rf_length(maxima)));
  for (R_xlen_t k = 0; k < Rf_ncols(statistics); k++) {
    SEXP matrix = k < quadratics ? VECTOR_ELT(grams, k) : VECTOR_ELT(maxima, k - quadratics);
    if (k < quadratics)
      flips_compute_quadratic(&flips, REAL_RO(matrix), REAL(statistics) + k * rows);
    else
      flips_compute_maximum(&flips, REAL_RO(matrix), Rf_ncols(matrix), REAL(statistics) + k * rows);
    monitor_report_progress(&progress, 0);
  }
  UNPROTECT(1);
  return statistics;
}

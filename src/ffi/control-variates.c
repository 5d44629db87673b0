#include "ffi/points.h"
#include "stein/fields.h"
#include "stein/regression.h"

/* `terms` is an integer matrix with the three numbers of a field_term in each row. */
SEXP ffi_evaluate_field_features(SEXP points, SEXP terms) {
  const stein_points all = r_read_points(points);
  const ptrdiff_t count = Rf_nrows(terms);
  const int *indices = INTEGER_RO(terms);
  SEXP features = PROTECT(r_allocate_matrix(all.count, (int)count));
  for (ptrdiff_t k = 0; k < count; k++)
    fields_evaluate_feature(&all,
                            (field_term){indices[k], indices[count + k], indices[2 * count + k]},
                            REAL(features) + k * all.count);
  UNPROTECT(1);
  return features;
}

/* An array of blocks x variables x sums. `values` holds y as its `position` and h as its `score`.
 */
SEXP ffi_sum_control_variates(SEXP values) {
  const stein_points all = r_read_points(values);
  const double *derivative = list_get_doubles(values, "derivative", (R_xlen_t)all.count * all.dim);
  const double *centre = list_get_doubles(values, "centre", all.dim);
  require_field(all.score && all.weight, "score");
  SEXP sums = PROTECT(Rf_alloc3DArray(REALSXP, all.blocks, all.dim, CONTROL_SUMS));
  double *out = r_fill_zeros(sums);
  for (ptrdiff_t j = 0; j < all.dim; j++)
    for (int block = 0; block < all.blocks; block++) {
      const ptrdiff_t first = all.block_start[block], at = j * all.count + first;
      fields_add_control_sums(all.position + at, all.score + at, derivative + at,
                              all.weight + first, all.block_start[block + 1] - (int)first,
                              centre[j], out + j * all.blocks + block,
                              (ptrdiff_t)all.blocks * all.dim);
    }
  UNPROTECT(1);
  return sums;
}

/* `design` has each row's `weight`, the `fold_lengths` and the `ridge`. Returns a list of `fits`,
 * each with its `coefficients` and its intercepts as `centre`, and the held-out `squares`. */
SEXP ffi_cross_fit_features(SEXP features, SEXP responses, SEXP design, SEXP threads) {
  const executor exec = r_read_executor(threads, R_NilValue);
  const scaled_matrix x = r_read_scaled_matrix(features);
  SEXP lengths = list_get_typed(design, "fold_lengths", INTSXP);
  regression_problem problem = {.features = x,
                                .responses = REAL_RO(responses),
                                .weight = list_get_doubles(design, "weight", x.rows),
                                .response_count = Rf_ncols(responses),
                                .fold_count = Rf_length(lengths),
                                .ridge = *list_get_doubles(design, "ridge", 1)};
  require_field(problem.fold_count <= REGRESSION_MAX_FOLDS, "fold_lengths");
  SEXP out = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"fits", "squares", ""}));
  SEXP fits = SET_VECTOR_ELT(out, 0, Rf_allocVector(VECSXP, problem.fold_count));
  regression_result result = {.squares = list_add_vector(out, 1, problem.response_count)};
  for (int fold = 0; fold < problem.fold_count; fold++) {
    problem.fold_start[fold + 1] = problem.fold_start[fold] + INTEGER_RO(lengths)[fold];
    SEXP fit = SET_VECTOR_ELT(fits, fold,
                              Rf_mkNamed(VECSXP, (const char *[]){"coefficients", "centre", ""}));
    result.coefficients[fold] = list_add_matrix(fit, 0, x.columns, problem.response_count);
    result.intercepts[fold] = list_add_vector(fit, 1, problem.response_count);
  }
  require_field(problem.fold_start[problem.fold_count] == x.rows && Rf_nrows(responses) == x.rows,
                "dim");
  regression_cross_fit(&problem, &result, &exec);
  UNPROTECT(1);
  return out;
}

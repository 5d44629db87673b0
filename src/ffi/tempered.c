#include "ffi/tempered.h"

#include <float.h>

#include "base/scratch.h"

static histogram read_histogram(SEXP object, const space *domain) {
  const int variable = (int)list_get_bounded(object, "column", 1, domain->dim) - 1;
  require_field(domain->group_index[variable] == FIXED_VARIABLE, "column");
  SEXP log_masses = list_get_typed(object, "log_masses", REALSXP);
  return (histogram){variable, Rf_length(log_masses), list_get_number(object, "lower"),
                     list_get_number(object, "width"), REAL_RO(log_masses)};
}

static reference_distribution read_reference(SEXP object, const space *domain) {
  SEXP r_histograms = list_get_typed(object, "histograms", VECSXP);
  const int count = Rf_length(r_histograms);
  histogram *histograms = SCRATCH(histogram, count);
  for (int k = 0; k < count; k++)
    histograms[k] = read_histogram(VECTOR_ELT(r_histograms, k), domain);
  const target normal = elliptical_read_target(object);
  require_field(normal.dim == domain->unconstrained_dim, "reference");
  return (reference_distribution){normal, histograms, count};
}

const tempered_path *tempered_read_path(SEXP path, const space *domain) {
  if (Rf_isNull(path))
    return NULL;
  const tempered_path result = {read_reference(list_get_element(path, "reference"), domain),
                                list_get_bounded(path, "beta", DBL_MIN, 1)};
  return SCRATCH_COPY(result);
}

/* The log density of a reference at each row of the `position` and `fixed` of `points`. */
SEXP ffi_evaluate_reference(SEXP r_reference, SEXP r_space, SEXP points) {
  const space *domain = space_read_object(r_space);
  const reference_distribution reference = read_reference(r_reference, domain);
  const int dim = domain->unconstrained_dim;
  const R_xlen_t count = Rf_nrows(list_get_typed(points, "position", REALSXP));
  const double *position = list_get_doubles(points, "position", count * dim);
  const int fixed_count = domain->fixed_count;
  const double *fixed = fixed_count ? list_get_doubles(points, "fixed", count * fixed_count) : NULL;
  double *x = SCRATCH(double, dim), *variables = SCRATCH(double, domain->dim),
         *work = SCRATCH(double, reference.normal.work_size);
  SEXP result = PROTECT(Rf_allocVector(REALSXP, count));
  for (R_xlen_t i = 0; i < count; i++) {
    R_CheckUserInterrupt();
    for (int j = 0; j < dim; j++)
      x[j] = position[i + j * count];
    for (int k = 0; k < fixed_count; k++)
      variables[domain->fixed_variables[k]] = fixed[i + k * count];
    REAL(result)[i] = reference_evaluate_point(&reference, x, variables, NULL, work);
  }
  UNPROTECT(1);
  return result;
}

#include "mcmc/refine.h"

#include "base/scratch.h"
#include "ffi/ffi.h"
#include "mcmc/chain.h"

static SEXP export_estimates(variance_estimates estimates, int dim) {
  SEXP result =
      PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"variance", "residual", "directions", ""}));
  const int columns = estimates.directions ? estimates.count : 0;
  copy_doubles(list_add_vector(result, 0, estimates.count), estimates.variances, estimates.count);
  copy_doubles(list_add_vector(result, 1, estimates.count), estimates.residuals, estimates.count);
  copy_doubles(list_add_matrix(result, 2, dim, columns), estimates.directions,
               (R_xlen_t)dim * columns);
  UNPROTECT(1);
  return result;
}

/* Directions are estimated only if some axis has a residual above `tolerance`. */
SEXP ffi_measure_window(SEXP draws, SEXP scores, SEXP tolerance) {
  const R_xlen_t values = XLENGTH(draws);
  const window samples = {Rf_nrows(draws), Rf_ncols(draws),
                          copy_doubles(SCRATCH(double, values), REAL_RO(draws), values),
                          copy_doubles(SCRATCH(double, values), REAL_RO(scores), values)};
  const variance_estimates axes = window_measure_axes(&samples);
  bool is_correlated = false;
  for (int j = 0; j < samples.dim; j++)
    is_correlated |= samples.dim > 1 && axes.residuals[j] > Rf_asReal(tolerance);
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"axes", "rotated", ""}));
  SET_VECTOR_ELT(result, 0, export_estimates(axes, samples.dim));
  SET_VECTOR_ELT(result, 1,
                 export_estimates(is_correlated ? window_measure_directions(&samples)
                                                : (variance_estimates){0},
                                  samples.dim));
  UNPROTECT(1);
  return result;
}

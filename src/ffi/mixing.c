#include "mixing/mixing.h"

#include "ffi/ffi.h"

SEXP ffi_estimate_mixing(SEXP values, SEXP breaks, SEXP chain_lengths, SEXP lags, SEXP pairs,
                         SEXP threads, SEXP progress) {
  const int dim = Rf_ncols(values), lag_count = Rf_length(lags);
  const char *names[] = {"alpha", "beta", "beta_se", ""};
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, names));
  const mixing_job job = {.values = REAL_RO(values),
                          .breaks = REAL_RO(breaks),
                          .draws = (size_t)Rf_nrows(values),
                          .dim = dim,
                          .chain_lengths = INTEGER_RO(chain_lengths),
                          .chains = Rf_length(chain_lengths),
                          .lags = INTEGER_RO(lags),
                          .lag_count = lag_count,
                          .earlier = INTEGER_RO(pairs),
                          .later = INTEGER_RO(pairs) + Rf_nrows(pairs),
                          .pairs = Rf_nrows(pairs),
                          .alpha = list_add_matrix(result, 0, lag_count, Rf_nrows(pairs)),
                          .beta = list_add_matrix(result, 1, lag_count, Rf_nrows(pairs)),
                          .beta_se = list_add_matrix(result, 2, lag_count, Rf_nrows(pairs))};
  const executor exec = r_read_executor(threads, progress);
  mixing_estimate_coefficients(&job, &exec);
  UNPROTECT(1);
  return result;
}

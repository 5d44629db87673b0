#include "ffi/flow.h"

#include "base/scratch.h"

/* Converts R's indices to C's. */
static const int *read_indices(SEXP list, const char *name, R_xlen_t count, int dim) {
  const int *from_one = list_get_integers(list, name, count, 1, dim);
  int *indices = SCRATCH(int, count);
  for (R_xlen_t i = 0; i < count; i++)
    indices[i] = from_one[i] - 1;
  return indices;
}

const flow_list *flow_read_list(SEXP flows, int dim) {
  require_field(Rf_isNull(flows) || TYPEOF(flows) == VECSXP, "flows");
  flow *all = SCRATCH(flow, Rf_length(flows));
  const flow_list list = {all, Rf_length(flows)};
  for (int k = 0; k < list.count; k++) {
    SEXP fields = VECTOR_ELT(flows, k);
    const R_xlen_t members = XLENGTH(list_get_typed(fields, "members", INTSXP)),
                   parents = Rf_nrows(list_get_typed(fields, "parents", INTSXP));
    all[k] = (flow){.coordinate = *read_indices(fields, "coordinate", 1, dim),
                    .member_count = (int)members,
                    .parent_count = (int)parents,
                    .is_multiplier = list_get_flag(fields, "is_multiplier"),
                    .rate = list_get_number(fields, "rate"),
                    .step = list_get_number(fields, "step"),
                    .centre = list_get_doubles(fields, "centre", dim),
                    .members = read_indices(fields, "members", members, dim),
                    .parents = read_indices(fields, "parents", members * parents, dim),
                    .coefficients =
                        list_get_doubles(fields, "coefficients", members * (4 + 2 * parents))};
  }
  return SCRATCH_COPY(list);
}

/* `points` has a row per point in `position`, and in `score` unless that is NULL. */
SEXP ffi_map_flows(SEXP flows, SEXP points, SEXP to_non_centred) {
  SEXP position = list_get_typed(points, "position", REALSXP);
  const int rows = Rf_nrows(position), dim = Rf_ncols(position);
  const flow_list *list = flow_read_list(flows, dim);
  const double *in[2] = {REAL_RO(position),
                         list_get_optional_doubles(points, "score", XLENGTH(position))};
  const int parts = in[1] ? 2 : 1;
  SEXP result =
      PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"position", "score", "log_jacobian", ""}));
  double *out[2] = {NULL, NULL}, *row[2] = {NULL, NULL};
  for (int part = 0; part < parts; part++) {
    out[part] = list_add_matrix(result, part, rows, dim);
    row[part] = SCRATCH(double, dim);
  }
  double *log_jacobian = list_add_vector(result, 2, rows);
  for (ptrdiff_t i = 0; i < rows; i++) {
    for (int part = 0; part < parts; part++)
      for (ptrdiff_t j = 0; j < dim; j++)
        row[part][j] = in[part][i + j * rows];
    log_jacobian[i] = Rf_asLogical(to_non_centred) ? flow_decentre_point(list, row[0], row[1])
                                                   : flow_recentre_point(list, row[0], row[1]);
    for (int part = 0; part < parts; part++)
      for (ptrdiff_t j = 0; j < dim; j++)
        out[part][i + j * rows] = row[part][j];
  }
  UNPROTECT(1);
  return result;
}

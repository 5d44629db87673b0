#include "ffi/space.h"

#include "base/scratch.h"
#include "space/bounds.h"

/* By variable, as in `space`; and each one's unconstrained coordinate, or -1. */
typedef struct {
  int dim;
  int *group_index, *index_in_group, *coordinate;
} variable_index;

static constraint_group read_group(SEXP object, int group_number, const variable_index *index) {
  const support_type *type = support_find_type(list_get_string(object, "support"));
  require_field(type != NULL, "support");
  const int size = Rf_length(list_get_element(object, "columns")),
            unconstrained_size = type->count_coordinates(size);
  const int *r_columns = list_get_integers(object, "columns", size, 0, index->dim);
  const int *owners =
      list_get_integers(object, "coordinate_columns", unconstrained_size, 1, index->dim);
  int *columns = SCRATCH(int, size), *coordinates = SCRATCH(int, unconstrained_size);
  for (int k = 0; k < size; k++) {
    const int j = columns[k] = r_columns[k] - 1;
    if (j >= 0) {
      require_field(index->group_index[j] < 0, "columns");
      index->group_index[j] = group_number;
      index->index_in_group[j] = k;
    }
  }
  for (int k = 0; k < unconstrained_size; k++) {
    coordinates[k] = index->coordinate[owners[k] - 1];
    require_field(coordinates[k] >= 0, "coordinate_columns");
  }
  return (constraint_group){type,
                            size,
                            unconstrained_size,
                            columns,
                            coordinates,
                            list_get_number(object, "lower"),
                            list_get_number(object, "upper"),
                            list_get_number(object, "centre")};
}

const space *space_read_object(SEXP object) {
  const int dim = list_get_count(object, "dim", 1),
            unconstrained_dim = Rf_length(list_get_element(object, "coordinate_columns"));
  SEXP r_groups = list_get_typed(object, "groups", VECSXP);
  space *self = SCRATCH(space, 1);
  *self = (space){.dim = dim,
                  .unconstrained_dim = unconstrained_dim,
                  .lower = list_get_doubles(object, "lower", dim),
                  .upper = list_get_doubles(object, "upper", dim),
                  .group_count = Rf_length(r_groups)};
  const int *owners = list_get_integers(object, "coordinate_columns", unconstrained_dim, 1, dim);
  const variable_index index = {dim, SCRATCH(int, dim), SCRATCH(int, dim), SCRATCH(int, dim)};
  for (int j = 0; j < dim; j++) {
    index.group_index[j] = FIXED_VARIABLE;
    index.coordinate[j] = -1;
  }
  for (int k = 0; k < unconstrained_dim; k++) {
    require_field(k == 0 || owners[k] > owners[k - 1], "coordinate_columns");
    index.group_index[owners[k] - 1] = SCALAR_VARIABLE;
    index.coordinate[owners[k] - 1] = k;
  }
  constraint_group *groups = SCRATCH(constraint_group, self->group_count);
  for (int k = 0; k < self->group_count; k++) {
    groups[k] = read_group(VECTOR_ELT(r_groups, k), k, &index);
    if (group_get_work_size(groups[k].size) > self->work_size)
      self->work_size = group_get_work_size(groups[k].size);
  }
  scalar_variable *scalars = SCRATCH(scalar_variable, unconstrained_dim);
  int *fixed_variables = SCRATCH(int, dim);
  self->is_identity = true;
  for (int j = 0; j < dim; j++) {
    if (index.group_index[j] == FIXED_VARIABLE)
      fixed_variables[self->fixed_count++] = j;
    if (index.group_index[j] == SCALAR_VARIABLE)
      scalars[self->scalar_count++] = (scalar_variable){j, index.coordinate[j]};
    if (index.group_index[j] != SCALAR_VARIABLE || bound_is_finite(self->lower[j], self->upper[j]))
      self->is_identity = false;
  }
  self->scalars = scalars;
  self->groups = groups;
  self->fixed_variables = fixed_variables;
  self->group_index = index.group_index;
  self->index_in_group = index.index_in_group;
  return self;
}

/* Maps rows to constrained values, in which fixed variables are 0, or from them. */
SEXP ffi_map_points(SEXP object, SEXP points, SEXP to_constrained) {
  const space *self = space_read_object(object);
  const bool constrain = Rf_asLogical(to_constrained);
  const int dims[] = {self->unconstrained_dim, self->dim}, n = Rf_nrows(points);
  const double *values = matrix_get_values(points, dims[!constrain], "position");
  if (self->is_identity)
    return points;
  SEXP result = PROTECT(r_allocate_matrix(n, dims[constrain]));
  (constrain ? space_constrain_rows : space_unconstrain_rows)(self, values, n, r_fill_zeros(result),
                                                              SCRATCH(double, self->work_size));
  UNPROTECT(1);
  return result;
}

SEXP ffi_unconstrain_score(SEXP object, SEXP x, SEXP score) {
  const space *self = space_read_object(object);
  const double *values = matrix_get_values(x, self->dim, "position");
  const double *scores = matrix_get_values(score, self->dim, "score");
  require_field(Rf_nrows(score) == Rf_nrows(x), "score");
  if (self->is_identity)
    return score;
  SEXP u_score = PROTECT(r_allocate_matrix(Rf_nrows(x), self->unconstrained_dim));
  space_unconstrain_scores(self, values, scores, Rf_nrows(x), r_fill_zeros(u_score),
                           SCRATCH(double, self->work_size));
  UNPROTECT(1);
  return u_score;
}

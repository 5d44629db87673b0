#ifndef STEINMC_SPACE_SPACE_H
#define STEINMC_SPACE_SPACE_H

/* A target's parameter space: see R/space.R. A variable is a bounded scalar, a member of a
 * constraint group, or fixed. Fixed variables, such as discrete ones, have no unconstrained
 * coordinate. */

#include "space/support.h"

typedef struct {
  int variable, coordinate;
} scalar_variable;

typedef struct {
  int dim, unconstrained_dim;
  const double *lower, *upper; /* of each variable's own range */
  int scalar_count, group_count, fixed_count;
  const scalar_variable *scalars;
  const constraint_group *groups;
  const int *fixed_variables;
  /* By variable: its group, SCALAR_VARIABLE or FIXED_VARIABLE; and its index in that group. */
  const int *group_index, *index_in_group;
  size_t work_size;
  bool is_identity;
} space;

enum { SCALAR_VARIABLE = -1, FIXED_VARIABLE = -2 };

/* NULL if no support has this `name`. */
const support_type *support_find_type(const char *name);

/* The workspace, in doubles, for a group of `size` values and its support's functions. */
static inline size_t group_get_work_size(int size) {
  return 5 * (size_t)size;
}

/* For one point. Fixed variables in x are unchanged. Returns the log Jacobian, as constrain_values
 * does. */
double space_constrain_point(const space *self, const double *u, double *x, double *work);

/* x and score are n x dim matrices; u and u_score are n x unconstrained_dim. */
void space_unconstrain_rows(const space *self, const double *x, ptrdiff_t n, double *u,
                            double *work);
void space_constrain_rows(const space *self, const double *u, ptrdiff_t n, double *x, double *work);
void space_unconstrain_scores(const space *self, const double *x, const double *score, ptrdiff_t n,
                              double *u_score, double *work);

/* The tangent of variable j at x, with `partner` as a variable index. */
tangent space_get_tangent(const space *self, const double *x, int j, double *work);

/* Is the group of variable j, if it has one, strictly inside its support? */
bool space_is_group_feasible(const space *self, const double *x, int j, double *work);

#endif

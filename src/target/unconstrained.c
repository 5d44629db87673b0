#include "target/kinds.h"

#include <math.h>

#include "base/scratch.h"

typedef struct {
  target constrained;
  const space *domain;
} unconstrained_state;

static double compute_density_and_score(const target *self, const double *u, double *score,
                                        double *work) {
  const unconstrained_state *state = self->state;
  double *x_score = work + state->domain->dim, *scratch = x_score + state->domain->dim;
  const double log_jacobian = space_constrain_point(state->domain, u, work, scratch);
  if (!isfinite(log_jacobian))
    return log_jacobian;
  const double value =
      target_evaluate_point(&state->constrained, work, score ? x_score : NULL, scratch);
  if (score)
    space_unconstrain_scores(state->domain, work, x_score, 1, score, scratch);
  return log_jacobian + value;
}

/* The incremental updates apply to fixed variables, which leave the Jacobian unchanged. */
static double compute_change(const target *self, const variable_change *move, double *work) {
  const target *inner = &((const unconstrained_state *)self->state)->constrained;
  return inner->type->compute_change(inner, move, work + 2 * (size_t)inner->dim);
}

static bool commit_change(const target *self, double *work) {
  const target *inner = &((const unconstrained_state *)self->state)->constrained;
  return inner->type->commit_change(inner, work + 2 * (size_t)inner->dim);
}

static bool is_local(const target *self, int j, double *work) {
  const target *inner = &((const unconstrained_state *)self->state)->constrained;
  return inner->type->is_local(inner, j, work + 2 * (size_t)inner->dim);
}

target target_wrap_unconstrained(target constrained, const space *domain) {
  static const target_type types[] = {
      {.compute_density_and_score = compute_density_and_score},
      {compute_density_and_score, compute_change, commit_change, is_local}};
  if (domain->is_identity)
    return constrained;
  const unconstrained_state state = {constrained, domain};
  return (target){&types[constrained.type->compute_change != NULL], SCRATCH_COPY(state),
                  domain->unconstrained_dim,
                  2 * (size_t)domain->dim + constrained.work_size + domain->work_size,
                  constrained.calls_r};
}

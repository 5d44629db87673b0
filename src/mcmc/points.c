#include "mcmc/points.h"

#include <string.h>

#include "base/scratch.h"
#include "target/kinds.h"

typedef struct {
  point_set set;
  const batch_plan *plan;
  /* For evaluate_constrained(), by proposed point in the support. */
  chain **feasible;
  double *centred, *points, *log_densities, *scores;
} points_run;

static void copy_value(double *in_chain, double *in_set, bool to_set) {
  *(to_set ? in_set : in_chain) = *(to_set ? in_chain : in_set);
}

/* Copies between a chain's point and row `index` of the set, in either direction. */
static void copy_row(const points_run *run, chain *member, point *at, ptrdiff_t index,
                     bool to_set) {
  const point_set *set = &run->set;
  const ptrdiff_t rows = run->plan->chains;
  copy_value(&at->log_density, set->log_density + index, to_set);
  for (int j = 0; j < set->domain->unconstrained_dim; j++) {
    copy_value(at->x + j, set->position + index + j * rows, to_set);
    if (at->score)
      copy_value(at->score + j, set->score + index + j * rows, to_set);
  }
  for (int k = 0; k < set->domain->fixed_count; k++)
    copy_value(member->work + set->domain->fixed_variables[k], set->fixed + index + k * rows,
               to_set);
}

static void load_point(const void *state, chain *member, int index) {
  const points_run *run = state;
  point *at = &member->proposed;
  copy_row(run, member, at, index, false);
  at->log_density += flow_decentre_point(run->set.flows, at->x, at->score);
  at->log_density =
      tempered_apply_path(&run->plan->density, at->x, at->log_density, at->score, member->work);
}

static void store_last_point(const void *state, chain *member, int index, int64_t step) {
  const points_run *run = state;
  if (step < run->plan->steps - 1)
    return;
  point *at = &member->current;
  at->log_density =
      tempered_remove_path(&run->plan->density, at->x, at->log_density, at->score, member->work);
  at->log_density += flow_recentre_point(run->set.flows, at->x, at->score);
  copy_row(run, member, at, index, true);
  run->set.accepted[index] = member->statistics[ACCEPTED];
}

static target wrap_target(target constrained, const point_set *set) {
  return target_wrap_tempered(
      flow_wrap_target(target_wrap_unconstrained(constrained, set->domain), set->flows), set->path);
}

/* As wrap_target(), with the same use of `work`, for a vectorised target. */
static void evaluate_constrained(const void *state, const chain_batch *batch, bool with_density,
                                 bool with_score) {
  const points_run *run = state;
  const space *domain = run->set.domain;
  const ptrdiff_t dim = domain->dim;
  const size_t bytes = (size_t)domain->unconstrained_dim * sizeof(double);
  int count = 0;
  for (int k = 0; k < batch->pending_count; k++) {
    chain *member = batch->pending[k];
    point *at = &member->proposed;
    double *x = memcpy(run->centred + count * dim, at->x, bytes);
    at->log_density = -flow_recentre_point(run->set.flows, x, NULL);
    at->log_density += space_constrain_point(domain, x, member->work, member->work + 2 * dim);
    if (!isfinite(at->log_density))
      continue;
    memcpy(run->points + count * dim, member->work, (size_t)dim * sizeof(double));
    run->feasible[count++] = member;
  }
  if (count > 0)
    run->set.evaluate_batch(&run->set.density, run->points, count,
                            with_density ? run->log_densities : NULL,
                            with_score ? run->scores : NULL);
  for (int k = 0; k < count; k++) {
    point *at = &run->feasible[k]->proposed;
    double *work = run->feasible[k]->work;
    if (with_density)
      at->log_density += run->log_densities[k];
    if (with_score) {
      for (ptrdiff_t j = 0; j < dim; j++)
        work[dim + j] = run->scores[k + j * count];
      space_unconstrain_scores(domain, work, work + dim, 1, at->score, work + 2 * dim);
      flow_decentre_point(run->set.flows, run->centred + k * dim, at->score);
    }
    at->log_density = tempered_apply_path(&run->plan->density, at->x, at->log_density,
                                          with_score ? at->score : NULL, work);
  }
}

void points_run_chains(const point_set *points, batch_plan plan, const executor *exec) {
  const space *domain = points->domain;
  const target score_target = wrap_target(points->score_target, points);
  points_run run = {.set = *points, .plan = &plan};
  plan.density = wrap_target(points->density, points);
  plan.score_target = &score_target;
  plan.batch_size = points->evaluate_batch ? clamp_length(plan.chains, plan.batch_size) : 1;
  plan.load = load_point;
  plan.observe = store_last_point;
  plan.state = &run;
  if (points->evaluate_batch) {
    const size_t dim = domain->dim;
    plan.evaluate = evaluate_constrained;
    plan.density.work_size += 2 * dim + domain->work_size;
    run.feasible = SCRATCH(chain *, plan.batch_size);
    run.centred = SCRATCH(double, dim *plan.batch_size);
    run.points = SCRATCH(double, dim *plan.batch_size);
    run.log_densities = SCRATCH(double, plan.batch_size);
    run.scores = SCRATCH(double, dim *plan.batch_size);
  }
  batch_run_chains(&plan, exec);
}

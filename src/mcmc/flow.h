#ifndef STEINMC_MCMC_FLOW_H
#define STEINMC_MCMC_FLOW_H

/* Flows along the funnels of centred hierarchies (compare Liu and Sabatti 2000).
 *
 * A flow models each member of a group as normal, given its log scale u and a few parents, with
 * precision lambda + a w and mean (b + c w) / precision. Here w = exp(-rate u), b and c are linear
 * in the parents, and all variables are measured from `centre`. The flow changes u and keeps each
 * member's standardised residual. So it rescales a member that has no data (lambda = 0), and leaves
 * one with much data in place. A wrong model loses efficiency, but never invariance.
 *
 * In a hierarchy that is written non-centred, the scale `is_multiplier` of the members, and data
 * make a funnel where it is large. The model then has sqrt(w) in place of w in the mean.
 *
 * "Non-centred" coordinates replace the members by those residuals, so that the flow is a
 * translation of u. Flows apply in order, each to the coordinates that the one before gives. */

#include "mcmc/transition.h"

typedef struct {
  int coordinate; /* of u */
  int member_count, parent_count;
  bool is_multiplier;
  double rate;
  double step; /* the standard deviation of a proposed change in u */
  const double *centre;
  const int *members, *parents; /* `parents` has `parent_count` for each member; none is a member */
  /* For each member: lambda and a; the intercepts of b and c; then each parent's two slopes. */
  const double *coefficients;
} flow;

typedef struct {
  const flow *all;
  int count;
} flow_list;

/* Each maps the point `x` in place, and its `score` unless that is NULL. It returns the increase in
 * the log density that the Jacobian causes. */
double flow_decentre_point(const flow_list *flows, double *x, double *score);
double flow_recentre_point(const flow_list *flows, double *x, double *score);

/* The same distribution in non-centred coordinates, where any transition follows the flows.
 * `density` is unconstrained, and its `work` keeps its layout. Keeps the pointer. */
target flow_wrap_target(target density, const flow_list *flows);

/* A Metropolis step along one flow, chosen at random, for one log density. It acts on the original
 * coordinates, and leaves the current score out of date. Keeps the pointer. */
transition flow_create_transition(const flow_list *flows, int dim);

#endif

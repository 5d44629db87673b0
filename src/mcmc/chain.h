#ifndef STEINMC_MCMC_CHAIN_H
#define STEINMC_MCMC_CHAIN_H

/* A chain's state, and the one Metropolis-Hastings decision. It is split into propose, evaluate and
 * decide, so that a caller can evaluate the proposed points of many chains at once. */

#include <stdbool.h>
#include <string.h>

#include "base/rng.h"
#include "mcmc/metric.h"
#include "target/target.h"

/* A chain's totals. OUTSIDE and UNDEFINED count steps that met a density of zero or NaN. */
enum { ACCEPTED, OUTSIDE, UNDEFINED, DIVERGENT, EVALUATIONS, STATISTICS };

typedef struct {
  double *x;
  double log_density;
  double *score;          /* only for proposals that need it */
  double *whitened_score; /* this and the next are cached by the proposal's annotate() */
  double log_proposal;
} point;

typedef struct {
  point current, proposed; /* an accepted move swaps them, pointers included */
  double *noise, *buffer;  /* `dim` doubles each, for the proposal */
  double *work;            /* the target's; it starts with any fixed variables' values */
  double log_ratio;        /* of the last decision; NaN if the density or score was */
  double statistics[STATISTICS];
  struct {
    double drift, kick; /* the step's factors of the momentum, and of each end's score */
    double energy;
    int steps_left; /* after the point that is now proposed */
    bool diverged;
    struct tree *tree;
  } trajectory; /* for a transition of several steps */
  struct {
    int site, moves;
    double *values[2], before[2]; /* the site and any partner that hold a proposed value, or NULL */
    double change, log_jacobian;  /* of the proposed move */
    bool is_local[2];
    bool is_cached; /* the target's `work` holds its evaluation of the current point */
  } sweep;          /* see sites.h */
  rng stream;
} chain;

typedef struct proposal proposal;

typedef struct {
  /* Fills proposed.x from the current point. */
  void (*draw)(const proposal *self, chain *state);
  /* Caches in an evaluated point the values that later calls need. May be NULL. */
  void (*annotate)(const proposal *self, chain *state, point *at);
  /* log q(proposed, current) - log q(current, proposed). NULL for a symmetric proposal. */
  double (*compute_correction)(const proposal *self, const chain *state);
  bool needs_score;
  bool unadjusted; /* accepts every move to a point of positive density */
  bool calls_r;    /* as for a target */
} proposal_type;

/* Never written by a step, so chains and threads may share one. */
struct proposal {
  const proposal_type *type;
  double scale; /* the standard deviation that multiplies the metric */
  metric metric;
  const void *state;
};

/* These allocate scratch memory, so call them before threads start. Vectors are padded with zeros,
 * as SIMD loops read past `dim`. */
double *chain_allocate_vector(int dim);
point chain_allocate_point(int dim, bool needs_score);
chain chain_allocate_state(const target *density, bool needs_score);

/* Returns `to`. Either pointer may be NULL if `count` is 0. */
static inline double *copy_doubles(double *to, const double *from, ptrdiff_t count) {
  return count > 0 ? memcpy(to, from, (size_t)count * sizeof(double)) : to;
}

static inline void swap_points(point *a, point *b) {
  const point temporary = *a;
  *a = *b;
  *b = temporary;
}

/* Also fills the point's score if `with_score`. */
static inline void chain_evaluate_point(chain *state, point *at, const target *density,
                                        bool with_score) {
  at->log_density =
      target_evaluate_point(density, at->x, with_score ? at->score : NULL, state->work);
}

/* Call once the current point is set and evaluated, and again if the proposal's metric changes. */
static inline void chain_annotate_current(chain *state, const proposal *settings) {
  if (settings->type->annotate)
    settings->type->annotate(settings, state, &state->current);
}

static inline double chain_compute_log_ratio(chain *state, const proposal *settings) {
  const proposal_type *type = settings->type;
  const double difference = state->proposed.log_density - state->current.log_density;
  if (!isfinite(difference))
    return difference < 0 ? difference : NAN;
  if (type->annotate)
    type->annotate(settings, state, &state->proposed);
  return type->compute_correction ? difference + type->compute_correction(settings, state)
                                  : difference;
}

/* Counts a log density, or a change in one, that is not finite. */
static inline void chain_count_nonfinite(chain *state, double value) {
  if (!isfinite(value))
    state->statistics[value < 0 ? OUTSIDE : UNDEFINED]++;
}

/* Accepts if log_ratio > -threshold. After an acceptance, `proposed` holds the previous point. */
static inline bool chain_apply_threshold(chain *state, double threshold) {
  /* By index, as a branch here could not be predicted. */
  const bool accepted = threshold > -state->log_ratio;
  const point candidates[2] = {state->current, state->proposed};
  state->current = candidates[accepted];
  state->proposed = candidates[!accepted];
  return accepted;
}

/* Call once the proposed point is evaluated. */
static inline bool chain_decide_acceptance(chain *state, const proposal *settings) {
  const double threshold =
      settings->type->unadjusted ? INFINITY : rng_draw_exponential(&state->stream);
  state->log_ratio = chain_compute_log_ratio(state, settings);
  return chain_apply_threshold(state, threshold);
}

/* The Metropolis-Hastings probability of the last decision: less noisy than its outcome. Below
 * exp(-40) it is lost in rounding beside 1, and NaN counts as 0. */
static inline double chain_compute_acceptance(const chain *state) {
  return state->log_ratio >= 0 ? 1 : state->log_ratio > -40 ? exp(state->log_ratio) : 0;
}

#endif

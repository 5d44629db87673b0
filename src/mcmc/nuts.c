/* The no-U-turn sampler (Hoffman and Gelman 2014), with the multinomial sampling of Betancourt
 * (2017). The trajectory doubles, forward or backward at random, by a subtree as long as itself. A
 * subtree is built one point at a time, with its completed halves on a stack. */

#include "base/scratch.h"
#include "mcmc/hamiltonian.h"

/* The momenta of consecutive points: at each end, and their sum. */
typedef struct {
  double *first, *last, *total;
} span;

#define SIMD_TEMPLATE "mcmc/nuts-simd.h"
#include "base/simd-each.h"

typedef struct tree {
  span spans[MAX_TREE_DEPTH + 1]; /* the trajectory, then the subtree's completed parts */
  int span_count;                 /* the number of spans in use */
  int depth, leaf_count;          /* the doublings made, and the points in this subtree */
  point far_end;                  /* the trajectory grows at the chain's proposed point */
  point candidate;                /* the subtree's; the trajectory's is the current point */
  double log_weight, subtree_log_weight;
  double acceptance_sum;
} tree;

static void allocate_tree(const proposal *settings, chain *state) {
  const int dim = settings->metric.dim;
  tree *self = state->trajectory.tree = SCRATCH(tree, 1);
  for (int k = 0; k <= hmc_get_settings(settings)->max_depth; k++)
    self->spans[k] =
        (span){chain_allocate_vector(dim), chain_allocate_vector(dim), chain_allocate_vector(dim)};
  self->far_end = chain_allocate_point(dim, true);
  self->candidate = chain_allocate_point(dim, true);
}

static void copy_point(point *to, const point *from, int dim) {
  copy_doubles(to->x, from->x, dim);
  copy_doubles(to->score, from->score, dim);
  copy_doubles(to->whitened_score, from->whitened_score, dim);
  to->log_density = from->log_density;
}

static void swap_vectors(double **a, double **b) {
  double *temporary = *a;
  *a = *b;
  *b = temporary;
}

static double add_log_weights(double a, double b) {
  return fmax(a, b) + log1p(exp(-fabs(a - b)));
}

static void push_momentum(tree *self, const double *momentum, int dim) {
  const span *top = &self->spans[self->span_count++];
  copy_doubles(top->first, momentum, dim);
  copy_doubles(top->last, momentum, dim);
  copy_doubles(top->total, momentum, dim);
}

/* Merges the top two spans into one of `size` points, and returns whether it has a U-turn. Under a
 * whitening metric one step is at most a quarter period, so a U-turn within it is only chance. */
static bool merge_top_spans(const proposal *settings, tree *self, int size) {
  span *right = &self->spans[--self->span_count], *left = right - 1;
  const bool has_u_turn = SIMD_DISPATCH(merge_totals)(left, right, settings->metric.dim);
  swap_vectors(&left->last, &right->last);
  return has_u_turn && (size > 2 || !hmc_get_settings(settings)->is_whitened);
}

static void start_subtree(const proposal *settings, chain *state) {
  tree *self = state->trajectory.tree;
  if (rng_draw_uniform(&state->stream) < 0.5) {
    state->trajectory.drift = -state->trajectory.drift;
    state->trajectory.kick = -state->trajectory.kick;
    swap_points(&state->proposed, &self->far_end);
    swap_vectors(&self->spans->first, &self->spans->last);
    copy_doubles(state->noise, self->spans->last, settings->metric.dim);
  }
  self->leaf_count = 0;
  self->subtree_log_weight = -INFINITY;
  hmc_begin_leapfrog(settings, state, &state->proposed);
}

static bool start_transition(const proposal *settings, chain *state) {
  tree *self = state->trajectory.tree;
  const int dim = settings->metric.dim;
  hmc_draw_momentum(settings, state, settings->scale);
  copy_point(&state->proposed, &state->current, dim);
  copy_point(&self->far_end, &state->current, dim);
  self->span_count = self->depth = 0;
  self->log_weight = self->acceptance_sum = 0;
  push_momentum(self, state->noise, dim);
  start_subtree(settings, state);
  return false;
}

/* Adds the proposed point to the subtree. False after a U-turn, a divergence or a non-finite
 * energy. */
static bool add_leaf(const proposal *settings, chain *state) {
  tree *self = state->trajectory.tree;
  const int dim = settings->metric.dim;
  const double log_weight = hmc_finish_leapfrog(settings, state);
  self->leaf_count++;
  if (state->trajectory.diverged || !isfinite(log_weight)) {
    hmc_count_failure(state, log_weight);
    return false;
  }
  self->acceptance_sum += exp(fmin(log_weight, 0));
  self->subtree_log_weight = add_log_weights(self->subtree_log_weight, log_weight);
  if (rng_draw_exponential(&state->stream) >= self->subtree_log_weight - log_weight)
    copy_point(&self->candidate, &state->proposed, dim);
  push_momentum(self, state->noise, dim);
  for (int size = 2; self->leaf_count % size == 0; size *= 2)
    if (merge_top_spans(settings, self, size))
      return false;
  return true;
}

/* The step counts as accepted by the mean Metropolis probability of its points. */
static bool finish_transition(chain *state) {
  const tree *self = state->trajectory.tree;
  const double acceptance = self->acceptance_sum / ((1 << self->depth) - 1 + self->leaf_count);
  state->statistics[ACCEPTED] += acceptance;
  state->log_ratio = log(acceptance);
  return true;
}

static bool resume_transition(const proposal *settings, chain *state) {
  tree *self = state->trajectory.tree;
  if (!add_leaf(settings, state))
    return finish_transition(state);
  if (self->leaf_count < 1 << self->depth) {
    hmc_begin_leapfrog(settings, state, &state->proposed);
    return false;
  }
  /* Biased progressive sampling: the new subtree is favoured, as it lies further from the start. */
  if (rng_draw_exponential(&state->stream) > self->log_weight - self->subtree_log_weight)
    swap_points(&state->current, &self->candidate);
  self->log_weight = add_log_weights(self->log_weight, self->subtree_log_weight);
  if (merge_top_spans(settings, self, 2 << self->depth) ||
      self->depth + 1 == hmc_get_settings(settings)->max_depth)
    return finish_transition(state);
  self->depth++;
  start_subtree(settings, state);
  return false;
}

const transition_type nuts_transition = {start_transition, resume_transition, allocate_tree};

#include "mcmc/flow.h"

#include "base/scratch.h"

/* A running product is moved into a sum of logs before it can overflow. */
#define MAX_PRODUCT 1e100

/* Returns the log of the product of the members' standard deviations. */
static double map_members(const flow *self, double *x, double *score, bool to_non_centred) {
  const int u = self->coordinate, parent_count = self->parent_count;
  const double w = exp(-self->rate * (x[u] - self->centre[u]));
  /* The factor of c, and its derivative in w. */
  const double v = self->is_multiplier ? sqrt(w) : w, v_slope = self->is_multiplier ? 0.5 / v : 1;
  double log_product = 0, product = 1;
  for (ptrdiff_t k = 0; k < self->member_count; k++) {
    const int j = self->members[k], *parents = self->parents + k * parent_count;
    const double *terms = self->coefficients + k * (4 + 2 * parent_count), *slopes = terms + 4;
    double b = terms[2], c = terms[3];
    for (ptrdiff_t p = 0; p < parent_count; p++) {
      const double value = x[parents[p]] - self->centre[parents[p]];
      b += slopes[2 * p] * value;
      c += slopes[2 * p + 1] * value;
    }
    const double precision = terms[0] + terms[1] * w, variance = 1 / precision, sd = sqrt(variance);
    const double mean = (b + c * v) * variance;
    const double residual = to_non_centred ? x[j] - self->centre[j] - mean : sd * x[j];
    x[j] = to_non_centred ? residual * sd * precision : self->centre[j] + mean + residual;
    product *= sd;
    if (product > MAX_PRODUCT || product < 1 / MAX_PRODUCT) {
      log_product += log(product);
      product = 1;
    }
    if (!score)
      continue;
    /* The chain rule, through the member and the Jacobian. The inverse map subtracts its terms. */
    const double own = to_non_centred ? score[j] : score[j] * sd * precision;
    const double factor = to_non_centred ? variance : -variance;
    score[j] = to_non_centred ? own * sd : own;
    score[u] += factor * self->rate * w *
                (terms[1] / 2 + own * (terms[1] * (mean + residual / 2) - c * v_slope));
    for (ptrdiff_t p = 0; p < parent_count; p++)
      score[parents[p]] += factor * own * (slopes[2 * p] + slopes[2 * p + 1] * v);
  }
  return log_product + log(product);
}

double flow_decentre_point(const flow_list *flows, double *x, double *score) {
  double increase = 0;
  for (int k = 0; k < flows->count; k++)
    increase += map_members(flows->all + k, x, score, true);
  return increase;
}

double flow_recentre_point(const flow_list *flows, double *x, double *score) {
  double increase = 0;
  for (int k = flows->count - 1; k >= 0; k--)
    increase -= map_members(flows->all + k, x, score, false);
  return increase;
}

typedef struct {
  target centred;
  const flow_list *flows;
} non_centred_state;

static double compute_density_and_score(const target *self, const double *z, double *score,
                                        double *work) {
  const non_centred_state *state = self->state;
  double *x = copy_doubles(work + state->centred.work_size, z, self->dim);
  const double log_jacobian = -flow_recentre_point(state->flows, x, NULL);
  if (!isfinite(log_jacobian))
    return -INFINITY;
  const double value = target_evaluate_point(&state->centred, x, score, work);
  if (score)
    flow_decentre_point(state->flows, x, score);
  return value + log_jacobian;
}

target flow_wrap_target(target density, const flow_list *flows) {
  static const target_type type = {.compute_density_and_score = compute_density_and_score};
  if (flows->count == 0)
    return density;
  const non_centred_state state = {density, flows};
  return (target){&type, SCRATCH_COPY(state), density.dim, density.work_size + (size_t)density.dim,
                  density.calls_r};
}

/* Leaves the log Jacobian of the move in the chain's `buffer`. */
static void draw_flow_step(const proposal *self, chain *state) {
  const flow_list *flows = self->state;
  const flow *chosen = flows->all + rng_draw_index(&state->stream, flows->count);
  double *x = copy_doubles(state->proposed.x, state->current.x, self->metric.dim);
  const double increase = flow_decentre_point(flows, x, NULL);
  x[chosen->coordinate] += self->scale * chosen->step * rng_draw_normal(&state->stream);
  *state->buffer = -increase - flow_recentre_point(flows, x, NULL);
}

static double get_log_jacobian(const proposal *self, const chain *state) {
  (void)self;
  return *state->buffer;
}

transition flow_create_transition(const flow_list *flows, int dim) {
  static const proposal_type type = {.draw = draw_flow_step,
                                     .compute_correction = get_log_jacobian};
  return (transition){&metropolis_transition, {&type, 1, metric_make_identity(dim), flows}};
}

#include "mcmc/hamiltonian.h"

#define SIMD_TEMPLATE "mcmc/hamiltonian-simd.h"
#include "base/simd-each.h"

/* A step is fitted up to a quarter period, which makes a normal's draws independent. */
#define MAX_HALF_ANGLE_SINE sqrt(0.5)

static double update_momentum(const proposal *settings, chain *state, const point *at,
                              double time) {
  return SIMD_DISPATCH(update_momentum)(state->noise, at->whitened_score, time,
                                        settings->metric.dim);
}

void hmc_draw_momentum(const proposal *settings, chain *state, double step) {
  const double sine =
      hmc_get_settings(settings)->is_whitened ? fmin(step / 2, MAX_HALF_ANGLE_SINE) : 0;
  const double cosine = sqrt(1 - sine * sine);
  state->trajectory.drift = step * cosine;
  state->trajectory.kick = step / 2 / cosine;
  rng_fill_normals(&state->stream, state->noise, settings->metric.dim);
  state->trajectory.energy =
      update_momentum(settings, state, &state->current, 0) - state->current.log_density;
  state->trajectory.diverged = false;
}

void hmc_begin_leapfrog(const proposal *settings, chain *state, const point *from) {
  update_momentum(settings, state, from, state->trajectory.kick);
  metric_add_step(&settings->metric, from->x, state->trajectory.drift, state->noise,
                  state->proposed.x);
}

double hmc_finish_leapfrog(const proposal *settings, chain *state) {
  point *at = &state->proposed;
  if (!isfinite(at->log_density))
    return at->log_density < 0 ? -INFINITY : NAN;
  settings->type->annotate(settings, state, at);
  const double kinetic = update_momentum(settings, state, at, state->trajectory.kick);
  const double log_ratio = state->trajectory.energy + at->log_density - kinetic;
  state->trajectory.diverged |= log_ratio < -MAX_ENERGY_ERROR;
  return log_ratio;
}

void hmc_count_failure(chain *state, double log_ratio) {
  if (state->trajectory.diverged)
    state->statistics[DIVERGENT]++;
  else
    chain_count_nonfinite(state, log_ratio);
}

static bool start_trajectory(const proposal *settings, chain *state) {
  const hmc_settings *plan = hmc_get_settings(settings);
  const double step = settings->scale * exp(plan->jitter * rng_draw_normal(&state->stream));
  state->trajectory.steps_left = (int)(plan->steps + rng_draw_uniform(&state->stream)) - 1;
  hmc_draw_momentum(settings, state, step);
  hmc_begin_leapfrog(settings, state, &state->current);
  return false;
}

static bool resume_trajectory(const proposal *settings, chain *state) {
  const double log_ratio = hmc_finish_leapfrog(settings, state);
  if (state->trajectory.steps_left > 0 && isfinite(log_ratio)) {
    state->trajectory.steps_left--;
    hmc_begin_leapfrog(settings, state, &state->proposed);
    return false;
  }
  hmc_count_failure(state, log_ratio);
  state->log_ratio = log_ratio;
  state->statistics[ACCEPTED] += chain_apply_threshold(state, rng_draw_exponential(&state->stream));
  return true;
}

const transition_type hmc_transition = {start_trajectory, resume_trajectory, NULL};

#ifndef STEINMC_MCMC_HAMILTONIAN_H
#define STEINMC_MCMC_HAMILTONIAN_H

/* Leapfrog trajectories. The proposal's type must be Langevin's, for its whitened scores. The
 * momentum is standard normal in whitened coordinates, and is stored in the chain's `noise`.
 *
 * A step of size e is a kick of the momentum by e/2 times the score, a drift by e times the
 * momentum, and another kick. If the target `is_whitened`, these become tan(h/2) and sin(h), where
 * e = 2 sin(h/2). A standard normal is then rotated by exactly the angle h, so only the departure
 * from it causes energy error. This is a trigonometric integrator. It is reversible,
 * keeps volume, and has the leapfrog's limit of stability. */

#include "mcmc/transition.h"

/* A trajectory whose energy rises by this much has diverged (Hoffman and Gelman 2014). */
#define MAX_ENERGY_ERROR 1000.0

/* Draws a momentum, and records the energy at the current point. */
void hmc_draw_momentum(const proposal *settings, chain *state, double step);

/* The first half of a leapfrog step, which ends at proposed.x. `from` may be that point. */
void hmc_begin_leapfrog(const proposal *settings, chain *state, const point *from);

/* The second half, once that point is evaluated. Returns the initial minus the current energy: -Inf
 * where the density is zero, and NaN where it or its score is undefined. */
double hmc_finish_leapfrog(const proposal *settings, chain *state);

/* Counts a divergent trajectory, or else one whose `log_ratio` is not finite. */
void hmc_count_failure(chain *state, double log_ratio);

typedef struct {
  bool is_whitened; /* the metric makes the target like a standard normal */
  double steps;     /* HMC's mean count, at least 1; rounded at random for each trajectory */
  double jitter;    /* the standard deviation of the log of HMC's step size */
  int max_depth;    /* of the no-U-turn sampler's tree */
} hmc_settings;

static inline const hmc_settings *hmc_get_settings(const proposal *settings) {
  return settings->state;
}

/* Hamiltonian Monte Carlo and the no-U-turn sampler. The proposal's state is a hmc_settings. */
extern const transition_type hmc_transition, nuts_transition;
#define MAX_TREE_DEPTH 20

#endif

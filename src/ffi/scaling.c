#include "base/scratch.h"
#include "ffi/marginal.h"
#include "ffi/proposal.h"
#include "ffi/rng.h"
#include "scaling/ensemble.h"
#include "target/product.h"

#define MAX_STRENGTH 10 /* max_interaction_strength in R */

static const double *read_variances(SEXP layout, int dim) {
  const double *variances = list_get_doubles(layout, "variances", dim);
  require_field(variances[0] <= 1, "decay");
  return variances;
}

static family read_family(SEXP layout) {
  const int dim = list_get_count(layout, "dim", 1);
  if (list_has_string(layout, "kind", "lattice")) {
    const int axes = Rf_length(list_get_element(layout, "offsets"));
    return family_create_lattice(dim, list_get_integers(layout, "offsets", axes, 1, dim), axes,
                                 list_get_bounded(layout, "coupling", 0, MAX_STRENGTH));
  }
  if (list_has_string(layout, "kind", "measure"))
    return family_create_measure(dim, read_variances(layout, dim),
                                 list_get_bounded(layout, "strength", 0, MAX_STRENGTH));
  if (list_has_string(layout, "kind", "hypercube"))
    return family_create_hypercube(dim, list_get_bounded(layout, "p", 0, 1));
  return (family){product_read_target(layout), product_draw_point};
}

/* Informed flips are for the laboratory alone. */
static transition read_transition(SEXP settings, int dim) {
  if (!list_has_string(settings, "kind", "informed"))
    return transition_read_settings(settings, dim);
  const proposal flips = {&informed_flip_proposal, list_get_bounded(settings, "scale", 1, dim),
                          metric_make_identity(dim), list_get_doubles(settings, "p", 1)};
  return (transition){&metropolis_transition, flips};
}

/* Puts the matrix that the observer will fill in `holder`. */
static observer read_observer(SEXP settings, int chains, int64_t steps, int dim, SEXP holder) {
  observer self = {
      .chains = chains, .steps = steps, .dim = dim, .accumulators = SCRATCH(accumulator, chains)};
  if (list_has_string(settings, "kind", "efficiency")) {
    self.observe = observer_record_efficiency;
    self.out = list_add_matrix(holder, 0, chains, 2);
    return self;
  }
  if (list_has_string(settings, "kind", "log_ratios")) {
    self.observe = observer_record_log_ratio;
    self.out = list_add_matrix(holder, 0, (int)steps, chains);
    return self;
  }
  self.width = list_get_count(settings, "width", 1);
  self.sets = list_get_count(settings, "sets", 1);
  if (list_has_string(settings, "kind", "proposals")) {
    self.observe = observer_record_proposal;
    self.out = list_add_matrix(holder, 0, (int)steps * chains, 2 * self.width + 1);
    return self;
  }
  self.observe = observer_record_path;
  self.times = Rf_length(list_get_element(settings, "at"));
  self.step_indices = list_get_doubles(settings, "at", self.times);
  self.out = list_add_matrix(holder, 0, self.sets * chains * self.times, self.width);
  return self;
}

SEXP ffi_run_ensemble(SEXP plan, SEXP settings, SEXP threads, SEXP progress) {
  SEXP holder = PROTECT(Rf_allocVector(VECSXP, 1));
  SEXP layout = list_get_element(plan, "layout");
  const family source = read_family(layout);
  const int dim = source.density.dim;
  const batch_plan batches = {.kernel = read_transition(list_get_element(plan, "transition"), dim),
                              .chains = list_get_count(plan, "chains", 1),
                              .steps = (int64_t)list_get_number(plan, "steps"),
                              .seed = r_read_seed(list_get_element(plan, "seed")),
                              .first_stream = list_get_count(plan, "first_stream", 0)};
  const ensemble chains = {source, list_get_optional_doubles(plan, "fixed_point", dim),
                           list_get_bounded(layout, "noise_variance", 0, INFINITY),
                           read_observer(settings, batches.chains, batches.steps, dim, holder)};
  const executor exec = r_read_executor(threads, progress);
  ensemble_run_chains(&chains, batches, &exec);
  UNPROTECT(1);
  return VECTOR_ELT(holder, 0);
}

#include "ffi/proposal.h"

#include "base/scratch.h"
#include "mcmc/hamiltonian.h"
#include "mcmc/independence.h"
#include "mcmc/proposals.h"
#include "scaling/family.h"

#define MAX_LEAPFROGS 1e6 /* as max_leapfrogs in R */

static metric read_cholesky(SEXP list, const char *name, int dim) {
  SEXP cholesky = list_get_element(list, name);
  if (Rf_isNull(cholesky))
    return metric_make_identity(dim);
  return Rf_isMatrix(cholesky)
             ? metric_make_dense(dim, list_get_doubles(list, name, (R_xlen_t)dim * dim))
             : metric_make_diagonal(dim, list_get_doubles(list, name, dim));
}

static const elliptical_mixture *read_mixture(SEXP sampler, int dim) {
  SEXP components = list_get_typed(sampler, "components", VECSXP);
  const int count = Rf_length(components);
  require_field(count > 0, "components");
  elliptical_component *parts = SCRATCH(elliptical_component, count);
  for (int k = 0; k < count; k++) {
    SEXP part = VECTOR_ELT(components, k);
    parts[k] =
        (elliptical_component){.weight = list_get_number(part, "weight"),
                               .log_constant = list_get_number(part, "log_constant"),
                               .df = list_get_bounded(part, "df", 0, INFINITY),
                               .location = list_get_doubles(part, "location", dim),
                               .cholesky = read_cholesky(part, "cholesky", dim),
                               .inverse_cholesky = read_cholesky(part, "inverse_cholesky", dim)};
  }
  const elliptical_mixture mixture = {parts, count, SCRATCH(double, dim)};
  return SCRATCH_COPY(mixture);
}

static metric read_metric(SEXP sampler, int dim) {
  const int rank = Rf_length(list_get_element(sampler, "direction_scales"));
  if (rank == 0)
    return read_cholesky(sampler, "cholesky", dim);
  return metric_make_low_rank(dim, list_get_doubles(sampler, "cholesky", dim), rank,
                              list_get_doubles(sampler, "directions", (R_xlen_t)dim * rank),
                              list_get_doubles(sampler, "direction_scales", rank));
}

static const hmc_settings *read_hmc_settings(SEXP sampler) {
  hmc_settings plan = {.is_whitened = list_get_flag(sampler, "is_whitened")};
  if (list_has_string(sampler, "kind", "nuts")) {
    plan.max_depth = (int)list_get_bounded(sampler, "max_depth", 1, MAX_TREE_DEPTH);
  } else {
    plan.steps = list_get_bounded(sampler, "steps", 1, MAX_LEAPFROGS);
    plan.jitter = list_get_bounded(sampler, "jitter", 0, 1);
  }
  return SCRATCH_COPY(plan);
}

static proposal read_proposal(SEXP sampler, int dim) {
  const metric factor = read_metric(sampler, dim);
  if (list_has_string(sampler, "kind", "independence"))
    return (proposal){&independence_proposal, 1, factor, read_mixture(sampler, dim)};
  const double scale = *list_get_doubles(sampler, "scale", 1);
  if (list_has_string(sampler, "kind", "pcn"))
    return (proposal){&crank_nicolson_proposal, scale, factor, read_mixture(sampler, dim)};
  if (list_has_string(sampler, "kind", "custom"))
    return (proposal){&custom_proposal, scale, factor, proposal_read_custom_state(sampler, dim)};
  if (list_has_string(sampler, "kind", "bits"))
    return (proposal){&bit_flip_proposal, list_get_bounded(sampler, "scale", 1, dim), factor, NULL};
  if (list_has_string(sampler, "kind", "partial")) {
    const int size = (int)list_get_bounded(sampler, "size", 1, dim);
    return (proposal){&partial_walk_proposal, scale, factor, SCRATCH_COPY(size)};
  }
  if (list_has_string(sampler, "kind", "hmc") || list_has_string(sampler, "kind", "nuts"))
    return (proposal){proposal_find_type("mala"), scale, factor, read_hmc_settings(sampler)};
  const proposal_type *type = proposal_find_type(list_get_string(sampler, "kind"));
  require_field(type != NULL, "kind");
  return (proposal){
      type, scale, factor,
      list_get_optional_doubles(sampler, type->needs_score ? "max_drift" : "jitter", 1)};
}

transition transition_read_settings(SEXP sampler, int dim) {
  const transition_type *type = list_has_string(sampler, "kind", "hmc")    ? &hmc_transition
                                : list_has_string(sampler, "kind", "nuts") ? &nuts_transition
                                                                           : &metropolis_transition;
  return (transition){type, read_proposal(sampler, dim)};
}

site_list sites_read_variables(SEXP lattice, SEXP scales, const space *domain) {
  const int count = Rf_isNull(lattice) ? 0 : Rf_length(list_get_element(lattice, "column"));
  site_list sites = {.all = SCRATCH(site, count), .count = count};
  if (count == 0)
    return sites;
  const bool has_scales = !Rf_isNull(scales);
  require_field(!has_scales || (TYPEOF(scales) == REALSXP && XLENGTH(scales) == count), "scale");
  const int *columns = list_get_integers(lattice, "column", count, 1, domain->dim);
  const double *is_categorical = list_get_doubles(lattice, "is_categorical", count),
               *lower = list_get_doubles(lattice, "lower", count),
               *upper = list_get_doubles(lattice, "upper", count),
               *spacing = list_get_doubles(lattice, "spacing", count);
  for (int k = 0; k < count; k++) {
    require_field(domain->group_index[columns[k] - 1] == FIXED_VARIABLE, "space");
    const site_kind kind = spacing[k] == 0          ? REAL_SITE
                           : is_categorical[k] != 0 ? CATEGORY_SITE
                                                    : INTEGER_SITE;
    const double scale = has_scales ? REAL_RO(scales)[k] : 1;
    sites.all[k] = (site){kind, columns[k] - 1, lower[k], upper[k], spacing[k], scale, NULL, false};
    sites.discrete_count += kind != REAL_SITE;
  }
  return sites;
}

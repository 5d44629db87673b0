/* A graph's program as an R list, and as a target. */

#include <string.h>

#include "base/scratch.h"
#include "ffi/target.h"
#include "target/graph.h"

#define RUN_INTS ((int)(sizeof(term_run) / sizeof(int)))

static void store_integers(SEXP list, int position, const void *values, R_xlen_t count) {
  SEXP stored = SET_VECTOR_ELT(list, position, Rf_allocVector(INTSXP, count));
  if (count > 0)
    memcpy(INTEGER(stored), values, (size_t)count * sizeof(int));
}

static void store_doubles(SEXP list, int position, const double *values, R_xlen_t count) {
  double *stored = list_add_vector(list, position, count);
  if (count > 0)
    memcpy(stored, values, (size_t)count * sizeof(double));
}

SEXP program_write_list(const program *code) {
  const char *names[] = {"dim",       "slots",   "instructions",  "gathered", "runs",
                         "constants", "weights", "constant_term", ""};
  SEXP list = PROTECT(Rf_mkNamed(VECSXP, names));
  store_integers(list, 0, &code->dim, 1);
  store_integers(list, 1, &code->slot_count, 1);
  store_integers(list, 2, code->instructions, (R_xlen_t)code->instruction_count * INSTRUCTION_INTS);
  store_integers(list, 3, code->gathered, code->gathered_count);
  store_integers(list, 4, code->runs, (R_xlen_t)code->run_count * RUN_INTS);
  store_doubles(list, 5, code->constants, code->constant_count);
  store_doubles(list, 6, code->weights, code->weight_count);
  store_doubles(list, 7, &code->constant_term, 1);
  UNPROTECT(1);
  return list;
}

static const void *read_records(SEXP list, const char *name, SEXPTYPE type, int width, int *count) {
  SEXP values = list_get_typed(list, name, type);
  *count = Rf_length(values) / width;
  return type == INTSXP ? (const void *)INTEGER_RO(values) : (const void *)REAL_RO(values);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is target_type's
static double call_reference(const target *self, const double *x, double *score, double *work) {
  (void)score;
  (void)work;
  SEXP point = PROTECT(Rf_allocVector(REALSXP, self->dim));
  memcpy(REAL(point), x, (size_t)self->dim * sizeof(double));
  SEXP call =
      PROTECT(Rf_lang3(Rf_install("evaluate_reference"), *(const SEXP *)self->state, point));
  const double value = Rf_asReal(r_eval_in_package(call));
  UNPROTECT(2);
  return value;
}

/* The R function that was translated, with numerical scores. */
static target read_fallback(SEXP object, int dim) {
  static const target_type type = {.compute_density_and_score = call_reference};
  SEXP *state = SCRATCH(SEXP, 1);
  *state = object;
  double *scale = SCRATCH(double, dim);
  for (int j = 0; j < dim; j++)
    scale[j] = 1;
  const space *domain = target_read_space(object);
  require_field(domain->dim == dim, "dim");
  return target_wrap_differences((differences){.density = {&type, state, dim, 0, true},
                                               .domain = domain,
                                               .scale = scale,
                                               .may_shrink = true,
                                               .may_grow = true});
}

/* `audit` is from new_audit_log(), and is modified in place. */
static audit_log read_audit(SEXP audit, int dim) {
  SEXP entries = list_get_typed(audit, "entries", REALSXP),
       nan_count = list_get_typed(audit, "nan_count", REALSXP);
  const int entry_count = Rf_length(entries) / (AUDIT_POINT + dim);
  require_field(entry_count >= AUDIT_BUCKETS && XLENGTH(nan_count) == 1 && *REAL(nan_count) >= 0,
                "audit");
  return (audit_log){REAL(entries), REAL(nan_count), entry_count, dim};
}

target graph_read_target(SEXP object) {
  SEXP list = list_get_typed(object, "program", VECSXP);
  program code = {.dim = list_get_count(list, "dim", 1),
                  .slot_count =
                      (int)list_get_bounded(list, "slots", 1, MAX_CONSTANTS + 4.0 * MAX_NODES),
                  .constant_term = *list_get_doubles(list, "constant_term", 1)};
  code.instructions =
      read_records(list, "instructions", INTSXP, INSTRUCTION_INTS, &code.instruction_count);
  code.gathered = read_records(list, "gathered", INTSXP, 1, &code.gathered_count);
  code.runs = read_records(list, "runs", INTSXP, RUN_INTS, &code.run_count);
  code.constants = read_records(list, "constants", REALSXP, 1, &code.constant_count);
  code.weights = read_records(list, "weights", REALSXP, 1, &code.weight_count);
  require_field(program_is_valid(&code), "program");
  /* Discrete variables have no unconstrained coordinate. */
  const int unconstrained_dim =
      Rf_length(list_get_element(list_get_element(object, "space"), "coordinate_columns"));
  graph_settings settings = {.code = code, .needs_change = unconstrained_dim < code.dim};
  if (settings.needs_change && !Rf_isNull(list_get_element(object, "penalty")))
    settings.penalty = list_get_number(object, "penalty");
  if (!Rf_isNull(list_get_element(object, "audit")))
    settings.audit = read_audit(list_get_typed(object, "audit", VECSXP), code.dim);
  if (!Rf_isNull(list_get_element(object, "has_fallback")))
    settings.fallback = read_fallback(object, code.dim);
  return target_create_graph(settings);
}

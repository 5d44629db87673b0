/* Queries and conversions of traced vectors, which need no graph. */

#include "ffi/traced.h"

#include <R_ext/Utils.h>
#include <limits.h>

#include "graph/builder.h"

/* NULL if `value` holds no node. */
static const Rcomplex *find_first_node(SEXP value) {
  const Rcomplex *cells = Rf_isComplex(value) ? COMPLEX_RO(value) : NULL;
  for (R_xlen_t i = 0; cells && i < XLENGTH(value); i++)
    if (is_node(cells[i]))
      return cells + i;
  return NULL;
}

static bool is_complex(SEXP value) {
  return Rf_isComplex(value);
}

/* The real part of a node: see R/graph-values.R. */
enum { DOUBLE_NODE, LOGICAL_NODE, INTEGER_NODE };

/* The nodes of one vector are all logical, or none is. */
static bool is_mask(SEXP value) {
  const Rcomplex *first = find_first_node(value);
  return first && first->r == LOGICAL_NODE;
}

/* Could R hold the traced vector `value` as integers? A constant does not record its type. */
static bool is_integer(SEXP value) {
  const Rcomplex *cells = COMPLEX_RO(value);
  for (R_xlen_t i = 0; i < XLENGTH(value); i++) {
    const double r = cells[i].r;
    if (is_node(cells[i]) ? r != INTEGER_NODE : !R_IsNA(r) && (r != floor(r) || fabs(r) > INT_MAX))
      return false;
  }
  return find_first_node(value);
}

static bool has_leaf(SEXP value, bool (*is_match)(SEXP)) {
  R_CheckStack();
  for (R_xlen_t k = 0; TYPEOF(value) == VECSXP && k < XLENGTH(value); k++)
    if (has_leaf(VECTOR_ELT(value, k), is_match))
      return true;
  return is_match(value);
}

SEXP ffi_is_traced(SEXP value) {
  return Rf_ScalarLogical(has_leaf(value, is_complex));
}

SEXP ffi_has_mask(SEXP value) {
  return Rf_ScalarLogical(has_leaf(value, is_mask));
}

SEXP ffi_has_object(SEXP list) {
  bool has_object = false;
  for (R_xlen_t k = 0; TYPEOF(list) == VECSXP && k < XLENGTH(list); k++)
    has_object |= Rf_isObject(VECTOR_ELT(list, k));
  return Rf_ScalarLogical(has_object);
}

SEXP ffi_has_only_constants(SEXP value) {
  return Rf_ScalarLogical(Rf_isComplex(value) && !find_first_node(value));
}

SEXP ffi_get_node_ids(SEXP values) {
  const R_xlen_t count = Rf_xlength(values);
  SEXP result = PROTECT(Rf_allocVector(INTSXP, count));
  int *numbers = INTEGER(result);
  const Rcomplex *cells = Rf_isComplex(values) ? COMPLEX_RO(values) : NULL;
  for (R_xlen_t i = 0; i < count; i++)
    numbers[i] = cells && is_node(cells[i]) ? (int)fmin(fabs(cells[i].i), MAX_NODES) : 0;
  UNPROTECT(1);
  return result;
}

SEXP ffi_replace_nodes(SEXP value) {
  if (!has_leaf(value, is_complex))
    return value;
  const bool is_list = TYPEOF(value) == VECSXP;
  const SEXPTYPE type = is_list             ? VECSXP
                        : is_mask(value)    ? LGLSXP
                        : is_integer(value) ? INTSXP
                                            : REALSXP;
  const R_xlen_t count = XLENGTH(value);
  SEXP result = PROTECT(Rf_allocVector(is_list ? VECSXP : REALSXP, count));
  SHALLOW_DUPLICATE_ATTRIB(result, value);
  for (R_xlen_t k = 0; is_list && k < count; k++)
    SET_VECTOR_ELT(result, k, ffi_replace_nodes(VECTOR_ELT(value, k)));
  const Rcomplex *cells = is_list ? NULL : COMPLEX_RO(value);
  for (R_xlen_t i = 0; cells && i < count; i++)
    REAL(result)[i] = is_node(cells[i]) ? 1 : cells[i].r;
  result = Rf_coerceVector(result, type);
  UNPROTECT(1);
  return result;
}

SEXP ffi_insert_nodes(SEXP prototype, SEXP value) {
  if (!has_leaf(value, is_complex))
    return prototype;
  const bool is_list = TYPEOF(value) == VECSXP;
  const int node_type = Rf_isLogical(prototype)   ? LOGICAL_NODE
                        : Rf_isInteger(prototype) ? INTEGER_NODE
                                                  : DOUBLE_NODE;
  const R_xlen_t count = XLENGTH(value);
  if (Rf_xlength(prototype) != count ||
      !(is_list ? TYPEOF(prototype) == VECSXP : Rf_isNumeric(prototype)))
    Rf_error("its result has a type or length that is not translated");
  if (!is_list && !find_first_node(value))
    return prototype;
  SEXP result = PROTECT(Rf_allocVector(TYPEOF(value), count));
  SHALLOW_DUPLICATE_ATTRIB(result, prototype);
  for (R_xlen_t k = 0; is_list && k < count; k++)
    SET_VECTOR_ELT(result, k, ffi_insert_nodes(VECTOR_ELT(prototype, k), VECTOR_ELT(value, k)));
  if (!is_list) {
    const double *numbers = REAL_RO(PROTECT(Rf_coerceVector(prototype, REALSXP)));
    const Rcomplex *cells = COMPLEX_RO(value);
    Rcomplex *merged = COMPLEX(result);
    for (R_xlen_t i = 0; i < count; i++) {
      merged[i].r = is_node(cells[i]) ? node_type : numbers[i];
      merged[i].i = is_node(cells[i]) ? cells[i].i : 0;
    }
    UNPROTECT(1);
  }
  UNPROTECT(1);
  return result;
}

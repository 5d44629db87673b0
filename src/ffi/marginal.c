#include "ffi/marginal.h"

#include <float.h>
#include <string.h>

#include "base/scratch.h"
#include "base/threads.h"
#include "ffi/ffi.h"
#include "target/product.h"

/* A marginal_density(): the user's vectorised functions, and their quantile table. */
typedef struct {
  SEXP phi, dphi;
  double lower, upper, median, log_normaliser;
  quantile_table table;
} user_marginal;

/* R converts any result but one double per point, or signals the error. */
static SEXP call_vectorised(SEXP function, SEXP x, const char *name) {
  SEXP call = PROTECT(Rf_lang2(function, x));
  SEXP values = PROTECT(Rf_eval(call, R_BaseEnv));
  if (TYPEOF(values) != REALSXP || XLENGTH(values) != XLENGTH(x)) {
    SEXP label = PROTECT(Rf_mkString(name));
    SEXP quoted = PROTECT(Rf_lang2(R_QuoteSymbol, values));
    values =
        r_eval_in_package(PROTECT(Rf_lang4(Rf_install("as_elementwise_result"), quoted, x, label)));
    UNPROTECT(3);
  }
  UNPROTECT(2);
  return values;
}

/* A point outside the support gets log density -Inf, and the user's function never sees it. */
static void replace_outside(const user_marginal *user, double *x, int dim, double *log_density) {
  for (int j = 0; j < dim; j++)
    if (x[j] <= user->lower || x[j] >= user->upper) {
      x[j] = user->median;
      *log_density = -INFINITY;
    }
}

static void evaluate_user_marginal(const marginal *self, const double *x, int dim, int count,
                                   double *log_density, double *score) {
  const user_marginal *user = self->state;
  const size_t size = (size_t)count * dim;
  SEXP points = PROTECT(Rf_allocVector(REALSXP, (R_xlen_t)size));
  memcpy(REAL(points), x, size * sizeof(double));
  clear_doubles(log_density, count);
  if (isfinite(user->lower) || isfinite(user->upper))
    for (int i = 0; i < count; i++)
      replace_outside(user, REAL(points) + (size_t)i * dim, dim, log_density + i);

  const double *phi = REAL_RO(PROTECT(call_vectorised(user->phi, points, "phi")));
  /* Removed term by term, as a large constant in phi would cost the sum its precision. */
  const double offset = user->log_normaliser;
  for (int i = 0; i < count; i++, phi += dim) {
    double total = 0;
    OMP(simd simdlen(8) reduction(+ : total))
    for (int j = 0; j < dim; j++)
      total += phi[j] + offset;
    log_density[i] -= total;
  }
  if (score) {
    const double *dphi = REAL_RO(PROTECT(call_vectorised(user->dphi, points, "dphi")));
    for (size_t j = 0; j < size; j++)
      score[j] = -dphi[j];
    UNPROTECT(1);
  }
  UNPROTECT(2);
}

static void draw_user_marginal(const marginal *self, rng *stream, double *out, int count) {
  const user_marginal *user = self->state;
  for (int j = 0; j < count; j++)
    out[j] = marginal_compute_quantile(&user->table, rng_draw_uniform(stream));
}

static quantile_table read_quantile_table(SEXP table) {
  const int cells = Rf_length(list_get_element(table, "left"));
  require_field(cells > 0, "table");
  return (quantile_table){
      cells, list_get_doubles(table, "left", cells), list_get_doubles(table, "width", cells),
      list_get_doubles(table, "rise", cells), list_get_doubles(table, "cumulative", cells + 1L)};
}

static marginal read_marginal(SEXP object) {
  const char *name = list_get_string(object, "name");
  if (strcmp(name, "density") != 0) {
    const marginal built_in =
        marginal_find_built_in(name, list_get_bounded(object, "shape", 0, DBL_MAX));
    require_field(built_in.evaluate != NULL, "name");
    return built_in;
  }
  const user_marginal user = {.phi = list_get_element(object, "phi"),
                              .dphi = list_get_element(object, "dphi"),
                              .lower = list_get_number(object, "lower"),
                              .upper = list_get_number(object, "upper"),
                              .median = list_get_number(object, "median"),
                              .log_normaliser = list_get_number(object, "log_normaliser"),
                              .table = read_quantile_table(list_get_element(object, "table"))};
  return (marginal){
      evaluate_user_marginal, draw_user_marginal, 0, {0, 0}, SCRATCH_COPY(user), true};
}

target product_read_target(SEXP product) {
  const int dim = list_get_count(product, "dim", 1);
  const double *scale = list_get_optional_doubles(product, "scale_factor", dim);
  return product_create_target(read_marginal(list_get_element(product, "marginal")), dim,
                               scale ? list_get_doubles(product, "shift", dim) : NULL, scale);
}

/* -phi of the standard form at each value. */
SEXP ffi_evaluate_marginal(SEXP object, SEXP x) {
  const marginal base = read_marginal(object);
  SEXP values = PROTECT(Rf_allocVector(REALSXP, XLENGTH(x)));
  base.evaluate(&base, REAL_RO(x), 1, Rf_length(x), REAL(values), NULL);
  UNPROTECT(1);
  return values;
}

SEXP ffi_compute_quantiles(SEXP table, SEXP probabilities) {
  const quantile_table cells = read_quantile_table(table);
  SEXP values = PROTECT(Rf_allocVector(REALSXP, XLENGTH(probabilities)));
  const double *probability = REAL_RO(probabilities);
  double *quantile = REAL(values);
  for (R_xlen_t i = 0; i < XLENGTH(values); i++)
    quantile[i] = marginal_compute_quantile(&cells, probability[i]);
  UNPROTECT(1);
  return values;
}

#include "graph/special.h"

/* With this defined, R 4.2 declares none of the names that it exports. */
#undef R_NO_REMAP_RMATH
#include <Rmath.h>
#include <float.h>
#include <math.h>
#include <stdbool.h>

#include "graph/operations.h"

/* From this argument on, the asymptotic series below are accurate to double precision. */
#define SERIES_START 15

double special_compute_atan2(double y, double x) {
  return x > 0 || y != 0 ? atan2(y, x) : atan2(avoid_negative_zero(y), avoid_negative_zero(x));
}

double special_compute_lgamma(double x) {
  if (x <= 0)
    return x == floor(x) ? INFINITY
                         : log(M_PI / fabs(sin(M_PI * fmod(x, 1)))) - special_compute_lgamma(1 - x);
  if (x < DBL_EPSILON)
    return -log(x);
  return Rf_lgammafn(x);
}

double special_compute_digamma(double x) {
  if (x <= 0)
    return special_compute_digamma(1 - x) - M_PI / tan(M_PI * fmod(x, 1));
  return special_differentiate_stirling(x) + log(x) - 1 / x;
}

double special_compute_stirling(double x) {
  if (x < SERIES_START)
    return x > 0 ? Rf_lgammafn(x + 1) - x * log(x) + x : x == 0 ? 0 : NAN;
  const double s = 1 / (x * x);
  const double series = 1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s / 1188)));
  return M_LN_SQRT_2PI + 0.5 * log(x) + series / x;
}

double special_differentiate_stirling(double x) {
  if (!(x > 0))
    return x == 0 ? INFINITY : NAN;
  double shifted = x, shift = 0;
  while (shifted < SERIES_START)
    shift += 1 / ++shifted;
  const double s = 1 / (shifted * shifted);
  const double series = 1.0 / 12 - s * (1.0 / 120 - s * (1.0 / 252 - s * (1.0 / 240 - s / 132)));
  return 0.5 / shifted - s * series + (shifted == x ? 0 : log(shifted) - log(x) - shift);
}

double special_compute_deviance(double x, double mean) {
  if (!(x >= 0 && mean >= 0))
    return NAN;
  if (x == 0 || mean == INFINITY)
    return mean;
  const double ratio = mean / x;
  return isnormal(ratio) ? x * (ratio - 1 - log(ratio)) : x * (log(x) - log(mean) - 1) + mean;
}

double special_compute_normal(double deviation, double inverse_sd, double constant) {
  if (isunordered(deviation, constant))
    return NAN;
  if (inverse_sd == INFINITY)
    return deviation == 0 ? INFINITY : -INFINITY;
  const double standard = deviation * inverse_sd;
  return inverse_sd == 0 ? -INFINITY : constant - 0.5 * standard * standard;
}

double special_compute_bernoulli(double x, double probability) {
  if (isnan(x) || !(probability >= 0 && probability <= 1))
    return NAN;
  return x == 1 ? log(probability) : x == 0 ? log1p(-probability) : -INFINITY;
}

/* R's search from a normal approximation costs about as much as this many steps from 0. */
#define MAX_SEARCH_STEPS 100

/* Well above the rounding error of that many steps, and R's own tolerance for ties. */
#define CDF_TOLERANCE 1e-10

/* Quantile `p` of a count with probability `mass` at 0, whose successive probabilities have ratios
 * (a - b k) / (k + 1). Returns NaN if it is large, or if rounding could decide it. */
static double search_quantile(double p, double mass, double a, double b) {
  double excess = p - mass;
  int k = 0;
  for (; excess > CDF_TOLERANCE && k < MAX_SEARCH_STEPS; k++) {
    mass *= (a - b * k) / (k + 1);
    excess -= mass;
  }
  return p > 0 && p < 1 && excess < -CDF_TOLERANCE ? (double)k : NAN;
}

double special_compute_qpois(double p, double mean) {
  const double count =
      mean > 0 && mean < MAX_SEARCH_STEPS ? search_quantile(p, exp(-mean), mean, 0) : NAN;
  return isnan(count) ? Rf_qpois(p, mean, 1, 0) : count;
}

double special_compute_qbinom(double p, double size, double probability) {
  const double log_mass = size * log1p(-probability), odds = probability / (1 - probability);
  const bool is_small =
      size == floor(size) && probability > 0 && log_mass < 0 && log_mass > -MAX_SEARCH_STEPS;
  const double count = is_small ? search_quantile(p, exp(log_mass), size * odds, odds) : NAN;
  return isnan(count) ? Rf_qbinom(p, size, probability, 1, 0) : count;
}

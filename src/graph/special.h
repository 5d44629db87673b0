#ifndef STEINMC_GRAPH_SPECIAL_H
#define STEINMC_GRAPH_SPECIAL_H

/* Functions for operations.h. Only the last two signal warnings, so threads may call the rest. */

double special_compute_atan2(double y, double x);
double special_compute_lgamma(double x);
double special_compute_digamma(double x);

/* Densities that are built from the next two lose no digits at large counts: see Loader (2000),
 * "Fast and accurate computation of binomial probabilities". */

/* log(x!) - x log(x) + x, for x >= 0. */
double special_compute_stirling(double x);
double special_differentiate_stirling(double x);

/* x log(x / mean) + mean - x, for x >= 0 and mean >= 0. */
double special_compute_deviance(double x, double mean);

/* constant - (deviation * inverse_sd)^2 / 2, and a point mass if inverse_sd is infinite. */
double special_compute_normal(double deviation, double inverse_sd, double constant);

/* The log probability of x successes in one trial. */
double special_compute_bernoulli(double x, double probability);

/* R's qpois() and qbinom(), but faster for small means. */
double special_compute_qpois(double p, double mean);
double special_compute_qbinom(double p, double size, double probability);

#endif

#ifndef STEINMC_H
#define STEINMC_H

/* Targets for the R package steinmc, written in C or C++. See ?target_compiled.
 *
 * Write a log density and, if you can, its gradient. Then name the pair:
 *
 *   STEINMC_TARGET(my_model, my_log_density, my_score)
 *
 * The functions run on several threads at once. They must not call R, throw an exception, or write
 * to anything but `score` and their own local variables. Nothing needs to be linked. */

#include <stddef.h>

/* Rises whenever a change here means that targets must be compiled again. */
#define STEINMC_API_VERSION 1

/* The log density, up to a constant, at the `dim` values of `x`; -INFINITY outside the support.
 * `data` holds the `data_length` numbers given to target_compiled(). */
typedef double steinmc_log_density(const double *x, int dim, const double *data,
                                   size_t data_length);

/* Stores the gradient of the log density in all `dim` elements of `score`. It is called only where
 * the log density is finite. */
typedef void steinmc_score(const double *x, int dim, const double *data, size_t data_length,
                           double *score);

typedef struct {
  int api_version; /* first in every version */
  steinmc_log_density *log_density;
  steinmc_score *score; /* NULL to have it found numerically */
} steinmc_target;

#ifdef __cplusplus
#define STEINMC_LINKAGE extern "C"
#else
#define STEINMC_LINKAGE
#endif

#ifdef _WIN32
#define STEINMC_EXPORT STEINMC_LINKAGE __declspec(dllexport)
#else
#define STEINMC_EXPORT STEINMC_LINKAGE __attribute__((visibility("default")))
#endif

/* Defines the function through which target_compiled() finds the target called `name`. */
#define STEINMC_TARGET(name, log_density, score)                                                   \
  STEINMC_EXPORT const steinmc_target *steinmc_target_##name(void);                                \
  const steinmc_target *steinmc_target_##name(void) {                                              \
    static const steinmc_target steinmc_record = {STEINMC_API_VERSION, log_density, score};        \
    return &steinmc_record;                                                                        \
  }

#endif

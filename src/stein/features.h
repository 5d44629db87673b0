#ifndef STEINMC_STEIN_FEATURES_H
#define STEINMC_STEIN_FEATURES_H

/* Stein features g(z) s + g'(z), summed by block. Each has mean zero under the target.
 *
 * Within a block, z is centred and scaled by the distant blocks alone. A centre estimated from the
 * block itself would bias its sum by about 1 / ESS in every variable. */

#include "base/tasks.h"
#include "kernel/kernel.h"
#include "stein/points.h"

typedef enum { LOCATION, SCALE, TAILS, SKEW, FEATURE_KINDS } feature_kind;

/* `follows[b]` is true when block b continues block b - 1, which makes the two neighbours.
 *
 * Fills `sums[kind]` for each feature_kind, and `centres`: all blocks x dim, by column. */
void features_sum_by_variable(const stein_points *points, const int *follows, double *const *sums,
                              double *centres, const executor *exec);

/* Adds to `gram`, blocks x blocks, the inner products between the blocks' sums of
 * z_j s_k + z_k s_j over j < k, with z taken about the block's row of `centres`. */
void features_add_cross_gram(const stein_points *points, const double *centres, double *gram,
                             const executor *exec);

/* The linear-time test's features, s(x) g(x, y) + grad_x g(x, y), at fixed locations y. `locations`
 * is count x dim. Adds the weighted sums to `out`, which has a row per block and dim columns for
 * each location in turn. Both are stored by column. */
void features_sum_at_locations(const stein_points *points, const double *locations, int count,
                               const kernel *g, double *out, const executor *exec);

#endif

#ifndef STEINMC_STEIN_WHITEN_H
#define STEINMC_STEIN_WHITEN_H

/* Linear changes of coordinates for tall matrices, stored by column. */

#include "base/product.h"
#include "base/tasks.h"

/* Rows handled at a time. */
#define WHITEN_CHUNK (5 * PANEL)

/* Column k represents (values[, k] - centre[k]) * factor[k]. */
typedef struct {
  const double *values;
  int rows, columns;
  const double *centre, *factor;
} scaled_matrix;

/* The mean, standard deviation and largest distance from the mean of `count` values. */
void whiten_summarise_column(const double *values, int count, double *mean, double *sd,
                             double *extent);

/* The moments of `count` values under weights that sum to 1. */
void whiten_compute_moments(const double *values, const double *weight, int count, double *mean,
                            double *sd, double *kurtosis);

/* Writes `count` rows of x to `out`, which has `out_rows` rows. They start at `first`, in x or else
 * in the 1-based `indices`. */
void whiten_scale_rows(const scaled_matrix *x, const int *indices, int first, int count,
                       double *out, ptrdiff_t out_rows);

/* For each row, the sum of its squares and the largest of them. Both arrays start zeroed. */
void whiten_sum_row_squares(const scaled_matrix *x, double *sum, double *maximum);

/* Adds t(a) b to `out`, for two matrices of one shape. */
void whiten_add_cross_moments(const scaled_matrix *a, const scaled_matrix *b, double *out,
                              const executor *exec);

/* Writes x[indices, ] rotation to `out`, which has `count` rows. `indices` is 1-based. It
 * is NULL for every row, and `rotation` is NULL for the identity. */
void whiten_transform_rows(const scaled_matrix *x, const int *indices, int count,
                           const double *rotation, double *out, const executor *exec);

/* The lower median of `count` finite values, and their median absolute deviation. `work` holds
 * `count` doubles. */
void whiten_compute_median_mad(const double *values, int count, double *work, double *median,
                               double *mad);

#endif

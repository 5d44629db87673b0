#ifndef STEINMC_STEIN_REGRESSION_H
#define STEINMC_STEIN_REGRESSION_H

/* Cross-fitted weighted least squares, for many responses. Matrices are stored by column. */

#include "stein/whiten.h"

#define REGRESSION_MAX_FOLDS 4

typedef struct {
  scaled_matrix features; /* `ridge` is added to their correlation matrix */
  const double *responses, *weight;
  int response_count, fold_count;
  int fold_start[REGRESSION_MAX_FOLDS + 1]; /* each fold is a range of rows */
  double ridge;
} regression_problem;

/* For each fold, the fit to the other folds: `coefficients` of the unscaled features, in a column
 * for each response, and the intercepts. Both are 0 if the features overflow. `squares` is each
 * response's weighted sum of squared held-out residuals. All must start zeroed. */
typedef struct {
  double *coefficients[REGRESSION_MAX_FOLDS], *intercepts[REGRESSION_MAX_FOLDS], *squares;
} regression_result;

void regression_cross_fit(const regression_problem *problem, const regression_result *result,
                          const executor *exec);

#endif

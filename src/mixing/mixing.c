#include "mixing/mixing.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "base/scratch.h"

#define MIXING_FOLDS 16
#define MIXING_CELLS ((ptrdiff_t)MIXING_BINS * MIXING_BINS)
#define WORK_SIZE ((size_t)(MIXING_FOLDS + 2) * (size_t)MIXING_CELLS)
/* Finer grids add little to alpha, whose events are products of two sets. */
#define ALPHA_MAX_BINS 8
#define ALPHA_ROUNDS 3

typedef struct {
  const mixing_job *job;
  unsigned char *bins; /* draws x dim: the quantile bin index of each value */
  double *work;
} mixing_state;

typedef struct {
  double alpha, beta, beta_se;
} mixing_estimate;

/* Counts of pairs (X_t, X_t+lag) on a square grid. */
typedef struct {
  int bins;
  double *total;  /* followed by each fold's grid */
  double *excess; /* of the pairs outside one fold, over the product of the marginals */
  double fold_pairs[MIXING_FOLDS], pairs;
} pair_counts;

typedef struct {
  double row[MIXING_BINS], column[MIXING_BINS];
} marginal_counts;

static void bin_variable(void *state, int variable, int thread) {
  (void)thread;
  const mixing_state *self = state;
  const size_t count = self->job->draws;
  const double *values = self->job->values + (size_t)variable * count;
  const double *breaks = self->job->breaks + (size_t)variable * (MIXING_BINS - 1);
  unsigned char *bins = self->bins + (size_t)variable * count;
  for (size_t i = 0; i < count; i++) {
    int bin = 0;
    for (int step = MIXING_BINS / 2; step > 0; step /= 2)
      bin += step * (values[i] > breaks[bin + step - 1]);
    bins[i] = (unsigned char)bin;
  }
}

static double *get_fold_counts(const pair_counts *counts, int fold) {
  return counts->total + (ptrdiff_t)(fold + 1) * counts->bins * counts->bins;
}

static pair_counts count_pairs(const mixing_state *self, int pair, int lag, int thread) {
  const mixing_job *job = self->job;
  double *work = self->work + (size_t)thread * WORK_SIZE;
  pair_counts counts = {.bins = MIXING_BINS, .excess = work, .total = work + MIXING_CELLS};
  size_t pairs = 0;
  for (int c = 0; c < job->chains; c++)
    if (job->chain_lengths[c] > lag)
      pairs += (size_t)(job->chain_lengths[c] - lag);
  counts.pairs = (double)pairs;
  int shift = 0;
  /* A grid with more cells than pairs has little but noise to show. */
  while (counts.bins > 2 && pairs < (size_t)counts.bins * (size_t)counts.bins) {
    counts.bins /= 2;
    shift++;
  }
  const int cells = counts.bins * counts.bins;
  clear_doubles(counts.total, (ptrdiff_t)cells * (MIXING_FOLDS + 1));

  const size_t per_fold = (pairs + MIXING_FOLDS - 1) / MIXING_FOLDS;
  const unsigned char *chain = self->bins + (size_t)(job->later[pair] - 1) * job->draws;
  const ptrdiff_t to_earlier = (job->earlier[pair] - job->later[pair]) * (ptrdiff_t)job->draws;
  double *fold = get_fold_counts(&counts, 0);
  size_t filled = 0;
  for (int c = 0; c < job->chains; chain += job->chain_lengths[c++])
    for (int t = lag; t < job->chain_lengths[c]; t++) {
      fold[((chain + to_earlier)[t - lag] >> shift) * counts.bins + (chain[t] >> shift)]++;
      if (++filled == per_fold) {
        filled = 0;
        fold += cells;
      }
    }
  for (int f = 0; f < MIXING_FOLDS; f++) {
    counts.fold_pairs[f] = fmax(0, fmin((double)per_fold, counts.pairs - (double)per_fold * f));
    for (int k = 0; k < cells; k++)
      counts.total[k] += get_fold_counts(&counts, f)[k];
  }
  return counts;
}

/* Merges each 2 x 2 square of `rows` rows. In place, as no cell is written before it is read. */
static void coarsen_grid(double *cells, int rows, int bins) {
  for (int i = 0; i < rows / 2; i++)
    for (int j = 0; j < bins / 2; j++) {
      const double *corner = cells + (size_t)2 * (size_t)(i * bins + j);
      cells[i * (bins / 2) + j] = corner[0] + corner[1] + corner[bins] + corner[bins + 1];
    }
}

static marginal_counts sum_marginals(const double *cells, int bins) {
  marginal_counts sums = {{0}, {0}};
  for (int i = 0; i < bins; i++)
    for (int j = 0; j < bins; j++) {
      sums.row[i] += cells[i * bins + j];
      sums.column[j] += cells[i * bins + j];
    }
  return sums;
}

static void compute_training_excess(const pair_counts *counts, const marginal_counts *marginals,
                                    int fold) {
  const int bins = counts->bins;
  const double *test_counts = get_fold_counts(counts, fold);
  const double scale = (counts->pairs - counts->fold_pairs[fold]) / (counts->pairs * counts->pairs);
  for (int i = 0, k = 0; i < bins; i++)
    for (int j = 0; j < bins; j++, k++)
      counts->excess[k] =
          counts->total[k] - test_counts[k] - scale * marginals->row[i] * marginals->column[j];
}

/* The sets of rows and columns whose product has a large excess, by improving each in turn. */
static double find_best_rectangle(const double *excess, int bins, bool *rows, bool *columns) {
  double value = 0;
  for (int round = 0; round < ALPHA_ROUNDS; round++) {
    for (int i = 0; i < bins; i++) {
      double sum = 0;
      for (int j = 0; j < bins; j++)
        sum += columns[j] * excess[i * bins + j];
      rows[i] = sum > 0;
    }
    value = 0;
    for (int j = 0; j < bins; j++) {
      double sum = 0;
      for (int i = 0; i < bins; i++)
        sum += rows[i] * excess[i * bins + j];
      columns[j] = sum > 0;
      value += fmax(sum, 0);
    }
  }
  return value;
}

static mixing_estimate estimate_on_grid(const pair_counts *counts) {
  const int bins = counts->bins;
  /* Marginals of all pairs, so that chains in different regions count as dependent. */
  const marginal_counts marginals = sum_marginals(counts->total, bins);
  mixing_estimate estimate = {0, 0, 0};
  double beta_squares = 0;
  for (int f = 0; f < MIXING_FOLDS; f++) {
    compute_training_excess(counts, &marginals, f);
    bool rows[2][MIXING_BINS] = {{false}}, columns[2][MIXING_BINS] = {{false}};
    double values[2] = {0, 0};
    /* Starts from the upper half, for dependence in location, and the middle half, for scale. */
    for (int start = 0; start < 2 && bins <= ALPHA_MAX_BINS; start++) {
      for (int j = 0; j < bins; j++)
        columns[start][j] = start == 0 ? 2 * j >= bins : 4 * j >= bins && 4 * j < 3 * bins;
      values[start] = find_best_rectangle(counts->excess, bins, rows[start], columns[start]);
    }
    const int best = values[1] > values[0];
    const double scale = counts->fold_pairs[f] / (counts->pairs * counts->pairs);
    const double *test_counts = get_fold_counts(counts, f);
    double beta = 0;
    for (int i = 0; i < bins; i++)
      for (int j = 0; j < bins; j++) {
        const double test_excess =
            test_counts[i * bins + j] - scale * marginals.row[i] * marginals.column[j];
        beta += (counts->excess[i * bins + j] > 0) * test_excess;
        estimate.alpha += (rows[best][i] & columns[best][j]) * test_excess;
      }
    estimate.beta += beta;
    beta_squares += beta * beta;
  }
  const double sum_squares = fmax(0, beta_squares - estimate.beta * estimate.beta / MIXING_FOLDS);
  estimate.beta_se = sqrt(sum_squares * MIXING_FOLDS / (MIXING_FOLDS - 1)) / counts->pairs;
  estimate.alpha /= counts->pairs;
  estimate.beta /= counts->pairs;
  return estimate;
}

/* A cell of the result is one lag for one pair of variables. Every grid gives a lower bound: fine
 * ones detect strong dependence, and coarse ones weak. */
static void estimate_cell(void *state, int cell, int thread) {
  const mixing_state *self = state;
  const mixing_job *job = self->job;
  pair_counts counts =
      count_pairs(self, cell / job->lag_count, job->lags[cell % job->lag_count], thread);
  job->alpha[cell] = 0;
  job->beta[cell] = -INFINITY;
  for (; counts.bins >= 2; counts.bins /= 2) {
    const mixing_estimate estimate = estimate_on_grid(&counts);
    job->alpha[cell] = fmax(job->alpha[cell], estimate.alpha);
    if (estimate.beta > job->beta[cell]) {
      job->beta[cell] = estimate.beta;
      job->beta_se[cell] = estimate.beta_se;
    }
    coarsen_grid(counts.total, (MIXING_FOLDS + 1) * counts.bins, counts.bins);
  }
}

void mixing_estimate_coefficients(const mixing_job *job, const executor *exec) {
  mixing_state state = {job, SCRATCH(unsigned char, job->draws *(size_t)job->dim),
                        SCRATCH(double, (size_t)exec->threads *WORK_SIZE)};
  const double draws = (double)job->draws;
  tasks_run_all(&(task_list){job->dim, 5 * draws, 0, bin_variable, NULL, &state}, exec);
  tasks_run_all(
      &(task_list){job->pairs * job->lag_count, 2 * draws + 2e5, 0, estimate_cell, NULL, &state},
      exec);
}

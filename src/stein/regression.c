#include "stein/regression.h"

#include <math.h>

#include "base/chunks.h"
#include "base/product.h"
#include "base/scratch.h"

typedef struct {
  const regression_problem *problem;
  const regression_result *result;
  int size; /* the intercept, then the features */
  /* By fold: a Gram matrix, later the inverse Cholesky factor for the other folds. */
  double *matrices;
  double *scratch;
  ptrdiff_t scratch_per_thread;
} job;

static double *get_fold_matrix(const job *self, int fold) {
  return self->matrices + (ptrdiff_t)fold * self->size * self->size;
}

/* Only the upper triangle is complete. */
static void compute_fold_gram(void *state, int fold, int thread) {
  const job *self = state;
  const regression_problem *problem = self->problem;
  const int size = self->size, end = problem->fold_start[fold + 1];
  double *work = self->scratch + thread * self->scratch_per_thread, *x = work + PRODUCT_WORK;
  for (int first = problem->fold_start[fold]; first < end; first += WHITEN_CHUNK) {
    const int count = clamp_length(end - first, WHITEN_CHUNK);
    for (int i = 0; i < count; i++)
      x[i] = sqrt(problem->weight[first + i]);
    whiten_scale_rows(&problem->features, NULL, first, count, x + count, count);
    for (ptrdiff_t k = 1; k < size; k++)
      for (int i = 0; i < count; i++)
        x[k * count + i] *= x[i];
    for (ptrdiff_t k = 0; k < size; k += PANEL)
      product_add_matrices(view_by_row(x + k * count, count), view_by_column(x + k * count, count),
                           size - (int)k, count, clamp_length(size - k, PANEL),
                           get_fold_matrix(self, fold) + k * (size + 1), size, work);
  }
}

/* Replaces each fold's `count` values by their sum over the other folds. Subtracting them from the
 * total would lose that sum to one outlier. */
static void sum_other_folds(double *values, ptrdiff_t count, int fold_count) {
  for (ptrdiff_t at = 0; at < count; at++) {
    double sums[REGRESSION_MAX_FOLDS] = {0};
    for (int fold = 0; fold < fold_count; fold++)
      for (int other = 0; other < fold_count; other++)
        sums[fold] += other == fold ? 0 : values[other * count + at];
    for (int fold = 0; fold < fold_count; fold++)
      values[fold * count + at] = sums[fold];
  }
}

static void invert_fold_gram(void *state, int fold, int thread) {
  const job *self = state;
  const ptrdiff_t size = self->size;
  double *gram = get_fold_matrix(self, fold);
  for (ptrdiff_t k = 0; k < size; k++)
    gram[k * (size + 1)] = gram[k * (size + 1)] * (1 + self->problem->ridge) +
                           (gram[k * (size + 1)] == 0); /* a feature that is always 0 */
  if (!matrix_invert_cholesky(gram, self->size, size,
                              self->scratch + thread * self->scratch_per_thread))
    clear_doubles(gram, size * size);
}

/* Up to PANEL responses, and workspace whose matrices are stored by row with `width` columns. */
typedef struct {
  ptrdiff_t first;
  int width;
  double *chunk, *work;
} response_strip;

/* The weighted products of a fold's scaled features with the responses. */
static void add_fold_products(const job *self, const response_strip *strip, int fold, double *out) {
  const regression_problem *problem = self->problem;
  const scaled_matrix *x = &problem->features;
  const int width = strip->width, end = problem->fold_start[fold + 1];
  for (int first = problem->fold_start[fold]; first < end; first += WHITEN_CHUNK) {
    const int count = clamp_length(end - first, WHITEN_CHUNK);
    const double *y = problem->responses + strip->first * x->rows + first;
    for (ptrdiff_t i = 0; i < count; i++)
      for (ptrdiff_t j = 0; j < width; j++)
        out[j] += strip->chunk[i * width + j] = problem->weight[first + i] * y[j * x->rows + i];
    product_add_matrices(view_by_row(x->values + first, x->rows), view_by_row(strip->chunk, width),
                         x->columns, count, width, out + width, width, strip->work);
  }
  for (ptrdiff_t k = 0; k < x->columns; k++)
    for (int j = 0; j < width; j++)
      out[(k + 1) * width + j] = (out[(k + 1) * width + j] - x->centre[k] * out[j]) * x->factor[k];
}

/* Solves for a fold's coefficients, which overwrite `products`. `half` is workspace of its size. */
static void solve_fold(const job *self, const response_strip *strip, int fold, double *products,
                       double *half) {
  const scaled_matrix *x = &self->problem->features;
  const int size = self->size, width = strip->width;
  const double *inverse = get_fold_matrix(self, fold);
  if (inverse[0] == 0)
    return;
  clear_doubles(half, (ptrdiff_t)size * width);
  product_add_matrices(view_by_row(inverse, size), view_by_row(products, width), size, size, width,
                       half, width, strip->work);
  clear_doubles(products, (ptrdiff_t)size * width);
  product_add_matrices(view_by_column(inverse, size), view_by_row(half, width), size, size, width,
                       products, width, strip->work);
  for (ptrdiff_t j = 0; j < width; j++) {
    double *coefficients = self->result->coefficients[fold] + (strip->first + j) * x->columns;
    double intercept = products[j];
    for (ptrdiff_t k = 0; k < x->columns; k++) {
      coefficients[k] = products[(k + 1) * width + j] * x->factor[k];
      intercept -= coefficients[k] * x->centre[k];
    }
    self->result->intercepts[fold][strip->first + j] = intercept;
  }
}

static void add_held_out_squares(const job *self, const response_strip *strip, int fold) {
  const regression_problem *problem = self->problem;
  const scaled_matrix *x = &problem->features;
  const int end = problem->fold_start[fold + 1];
  const double *coefficients = self->result->coefficients[fold] + strip->first * x->columns;
  for (int first = problem->fold_start[fold]; first < end; first += WHITEN_CHUNK) {
    const int count = clamp_length(end - first, WHITEN_CHUNK);
    clear_doubles(strip->chunk, (ptrdiff_t)count * strip->width);
    product_add_matrices(view_by_row(coefficients, x->columns),
                         view_by_row(x->values + first, x->rows), strip->width, x->columns, count,
                         strip->chunk, count, strip->work);
    for (ptrdiff_t j = 0, response = strip->first; j < strip->width; j++, response++) {
      const double *y = problem->responses + response * x->rows + first;
      double sum = 0;
      for (int i = 0; i < count; i++) {
        const double residual =
            y[i] - self->result->intercepts[fold][response] - strip->chunk[j * count + i];
        sum += problem->weight[first + i] * residual * residual;
      }
      self->result->squares[response] += sum;
    }
  }
}

static void fit_strip(void *state, int task, int thread) {
  const job *self = state;
  const int fold_count = self->problem->fold_count;
  double *work = self->scratch + thread * self->scratch_per_thread;
  const response_strip strip = {task * PANEL,
                                clamp_length(self->problem->response_count - task * PANEL, PANEL),
                                work + PRODUCT_WORK, work};
  const ptrdiff_t count = (ptrdiff_t)self->size * strip.width;
  double *products = strip.chunk + WHITEN_CHUNK * strip.width;
  clear_doubles(products, fold_count * count);
  for (int fold = 0; fold < fold_count; fold++)
    add_fold_products(self, &strip, fold, products + fold * count);
  sum_other_folds(products, count, fold_count);
  for (int fold = 0; fold < fold_count; fold++) {
    solve_fold(self, &strip, fold, products + fold * count, products + fold_count * count);
    add_held_out_squares(self, &strip, fold);
  }
}

void regression_cross_fit(const regression_problem *problem, const regression_result *result,
                          const executor *exec) {
  const int size = problem->features.columns + 1, fold_count = problem->fold_count;
  const ptrdiff_t width = clamp_length(problem->response_count, PANEL);
  job self = {.problem = problem, .result = result, .size = size};
  self.matrices = SCRATCH(double, (ptrdiff_t)fold_count *size *size);
  self.scratch_per_thread =
      PRODUCT_WORK + WHITEN_CHUNK * (size + width) + (fold_count + 1) * width * size;
  self.scratch = SCRATCH(double, exec->threads *self.scratch_per_thread);
  const double cost = 0.05 * problem->features.rows * size;
  tasks_run_all(&(task_list){fold_count, cost * size / 8, 0, compute_fold_gram, NULL, &self}, exec);
  sum_other_folds(self.matrices, (ptrdiff_t)size * size, fold_count);
  tasks_run_all(&(task_list){fold_count, 0.05 * pow(size, 3), 0, invert_fold_gram, NULL, &self},
                exec);
  tasks_run_all(&(task_list){count_chunks(problem->response_count, PANEL), 2 * cost * (double)width,
                             0, fit_strip, NULL, &self},
                exec);
}

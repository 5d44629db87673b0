#include "stein/whiten.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/chunks.h"
#include "base/scratch.h"

/* How many chunks of a narrow matrix make a task. */
static int count_task_chunks(int columns) {
  return 1 + 2048 / columns;
}

void whiten_summarise_column(const double *values, int count, double *mean, double *sd,
                             double *extent) {
  /* Sums of differences avoid cancellation when the values are far from 0. */
  double sum = 0, low = values[0], high = values[0], squares = 0;
  for (int i = 0; i < count; i++) {
    sum += values[i] - values[0];
    low = values[i] < low ? values[i] : low;
    high = values[i] > high ? values[i] : high;
  }
  const double centre = values[0] + sum / count;
  *mean = centre;
  *extent = fmax(high - centre, centre - low);
  /* In units of the extent, no square overflows or underflows. */
  const double inverse_extent = 1 / fmax(*extent, DBL_MIN);
  for (int i = 0; i < count; i++) {
    const double deviation = (values[i] - centre) * inverse_extent;
    squares += deviation * deviation;
  }
  *sd = count > 1 ? sqrt(squares / (count - 1)) / inverse_extent : 0;
}

void whiten_compute_moments(const double *values, const double *weight, int count, double *mean,
                            double *sd, double *kurtosis) {
  double centre = 0, extent = 0, offset = 0, second = 0, fourth = 0;
  whiten_summarise_column(values, count, &centre, sd, &extent);
  for (int i = 0; i < count; i++)
    offset += weight[i] * (values[i] - centre);
  centre += offset;
  const double inverse_extent = 1 / fmax(extent, DBL_MIN);
  for (int i = 0; i < count; i++) {
    const double deviation = (values[i] - centre) * inverse_extent, square = deviation * deviation;
    second += weight[i] * square;
    fourth += weight[i] * square * square;
  }
  *mean = centre;
  *sd = sqrt(second) / inverse_extent;
  *kurtosis = fourth / second / second;
}

void whiten_scale_rows(const scaled_matrix *x, const int *indices, int first, int count,
                       double *out, ptrdiff_t out_rows) {
  for (ptrdiff_t k = 0; k < x->columns; k++, out += out_rows) {
    const double *column = x->values + k * x->rows, centre = x->centre[k], factor = x->factor[k];
    for (int i = 0; i < count; i++)
      out[i] = (column[indices ? indices[first + i] - 1 : first + i] - centre) * factor;
  }
}

void whiten_sum_row_squares(const scaled_matrix *x, double *sum, double *maximum) {
  for (ptrdiff_t k = 0; k < x->columns; k++) {
    const double *column = x->values + k * x->rows, centre = x->centre[k], factor = x->factor[k];
    for (int i = 0; i < x->rows; i++) {
      const double z = (column[i] - centre) * factor;
      sum[i] += z * z;
      maximum[i] = z * z > maximum[i] ? z * z : maximum[i];
    }
  }
}

typedef struct {
  const scaled_matrix *a, *b;
  const int *indices;
  int count;
  const double *rotation;
  double *scratch, *out;
  ptrdiff_t scratch_per_thread;
} job;

static int get_task_end(const job *self, int task) {
  return clamp_length(self->count, WHITEN_CHUNK * count_task_chunks(self->a->columns) * (task + 1));
}

static void run_job(job *self, ptrdiff_t scratch_per_thread, void (*run)(void *, int, int),
                    void (*collect)(void *, int, int), const executor *exec) {
  const int d = self->a->columns;
  if (d == 0 || self->count == 0)
    return;
  const int rows = clamp_length(self->count, WHITEN_CHUNK * count_task_chunks(d));
  self->scratch_per_thread = scratch_per_thread;
  self->scratch = SCRATCH(double, exec->threads *scratch_per_thread);
  const double cost = (double)rows * d * (2 + 0.05 * d);
  tasks_run_all(&(task_list){count_chunks(self->count, rows), cost, 0, run, collect, self}, exec);
}

static void add_chunk_moments(void *state, int task, int thread) {
  const job *self = state;
  const int d = self->a->columns, end = get_task_end(self, task);
  double *sums = self->scratch + thread * self->scratch_per_thread;
  double *a = sums + (ptrdiff_t)d * d, *b = a + WHITEN_CHUNK * d, *work = b + WHITEN_CHUNK * d;
  for (int first = get_task_end(self, task - 1); first < end; first += WHITEN_CHUNK) {
    const int count = clamp_length(end - first, WHITEN_CHUNK);
    whiten_scale_rows(self->a, NULL, first, count, a, WHITEN_CHUNK);
    whiten_scale_rows(self->b, NULL, first, count, b, WHITEN_CHUNK);
    product_add_matrices(view_by_row(b, WHITEN_CHUNK), view_by_column(a, WHITEN_CHUNK), d, count, d,
                         sums, d, work);
  }
}

static void collect_moments(void *state, int task, int thread) {
  const job *self = state;
  double *sums = self->scratch + thread * self->scratch_per_thread;
  (void)task;
  for (ptrdiff_t at = 0; at < (ptrdiff_t)self->a->columns * self->a->columns; at++) {
    self->out[at] += sums[at];
    sums[at] = 0;
  }
}

void whiten_add_cross_moments(const scaled_matrix *a, const scaled_matrix *b,
                              double *out, /* NOLINT(readability-non-const-parameter) */
                              const executor *exec) {
  const ptrdiff_t d = a->columns;
  job self = {.a = a, .b = b, .count = a->rows, .out = out};
  run_job(&self, d * d + 2 * WHITEN_CHUNK * d + PRODUCT_WORK, add_chunk_moments, collect_moments,
          exec);
}

static void transform_chunks(void *state, int task, int thread) {
  const job *self = state;
  const int d = self->a->columns, end = get_task_end(self, task);
  for (int first = get_task_end(self, task - 1); first < end; first += WHITEN_CHUNK) {
    const int count = clamp_length(end - first, WHITEN_CHUNK);
    if (!self->rotation) {
      whiten_scale_rows(self->a, self->indices, first, count, self->out + first, self->count);
      continue;
    }
    /* Zeroed here, so that the threads share the cost of touching new memory. */
    for (ptrdiff_t k = 0; k < d; k++)
      clear_doubles(self->out + k * self->count + first, count);
    double *chunk = self->scratch + thread * self->scratch_per_thread;
    whiten_scale_rows(self->a, self->indices, first, count, chunk, WHITEN_CHUNK);
    product_add_matrices(view_by_row(self->rotation, d), view_by_row(chunk, WHITEN_CHUNK), d, d,
                         count, self->out + first, self->count, chunk + WHITEN_CHUNK * d);
  }
}

void whiten_transform_rows(const scaled_matrix *x, const int *indices, int count,
                           const double *rotation,
                           double *out, /* NOLINT(readability-non-const-parameter) */
                           const executor *exec) {
  job self = {.a = x, .indices = indices, .count = count, .rotation = rotation, .out = out};
  run_job(&self, rotation ? WHITEN_CHUNK * x->columns + get_product_work_size(x->columns) : 0,
          transform_chunks, NULL, exec);
}

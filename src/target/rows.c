#include "target/rows.h"

#include <math.h>
#include <stdint.h>
#include <time.h>

#include "base/chunks.h"
#include "base/columns.h"
#include "base/scratch.h"
#include "base/threads.h"

#define BLOCK 256 /* rows hashed together, so that their slots can be prefetched */
#define GROUP 8   /* rows in a cache line */
#define BATCH_TICKS (CLOCKS_PER_SEC / 20)
#define THREAD_TICKS (CLOCKS_PER_SEC / 2000) /* a shorter batch costs less than waking threads */

static void hash_rows(const double *x, int n, int dim, int count, uint64_t *hashes) {
  memset(hashes, 0, (size_t)count * sizeof *hashes);
  for (int j = 0; j < dim; j++)
    for (int i = 0; i < count; i++) {
      const double value = x[i + (size_t)j * n] + 0.0; /* -0 becomes 0 */
      uint64_t bits;
      memcpy(&bits, &value, sizeof bits);
      bits ^= hashes[i];
      hashes[i] = (bits ^ (bits >> 32)) * UINT64_C(0x9E3779B97F4A7C15);
    }
}

int rows_match_duplicates(const double *x, int n, int dim, int *first) {
  int bits = 2;
  while (((uint64_t)1 << bits) < 2 * (uint64_t)n)
    bits++;
  const size_t mask = ((size_t)1 << bits) - 1;
  /* A slot holds a row number in its low bits. Spare bits of the hash fill the rest, and save most
   * comparisons of rows. */
  uint32_t *slots = SCRATCH(uint32_t, mask + 1);
  const uint32_t row_mask = (uint32_t)mask;
  int distinct = 0;
  for (int start = 0, count; start < n; start += count) {
    uint64_t hashes[BLOCK];
    count = clamp_length(n - start, BLOCK);
    hash_rows(x + start, n, dim, count, hashes);
    for (int i = 0; i < count; i++)
      __builtin_prefetch(&slots[hashes[i] >> (64 - bits)]);
    for (int i = 0; i < count; i++) {
      const uint32_t tag = (uint32_t)hashes[i] & ~row_mask;
      size_t slot = (size_t)(hashes[i] >> (64 - bits));
      while (slots[slot] != 0 &&
             ((slots[slot] & ~row_mask) != tag ||
              !are_rows_equal(x, n, dim, (int)(slots[slot] & row_mask) - 1, start + i)))
        slot = (slot + 1) & mask;
      if (slots[slot] == 0) {
        slots[slot] = tag | (uint32_t)(start + i + 1);
        distinct++;
      }
      first[start + i] = (int)(slots[slot] & row_mask);
    }
  }
  return distinct;
}

/* Scores `count` rows from `start`. They are copied together, as a row of a wide matrix alone would
 * read a cache line for each value. */
static void score_group(const target *density, const row_job *job, int start, int count,
                        double *workspace) {
  const size_t dim = (size_t)density->dim, n = (size_t)job->n;
  double *points = workspace, *scores = points + GROUP * dim;
  for (size_t j = 0; j < dim; j++)
    for (int i = 0; i < count; i++)
      points[i * dim + j] = job->x[start + i + j * n];
  for (int i = 0, row = start; i < count; i++, row++) {
    if (job->first && job->first[row] != row + 1)
      continue;
    if (density->calls_r)
      *job->current_row = row + 1;
    double *score = scores + i * dim;
    job->log_density[row] =
        target_evaluate_point(density, points + i * dim, score, scores + GROUP * dim);
    for (size_t j = 0; !isfinite(job->log_density[row]) && j < dim; j++)
      score[j] = NAN;
  }
  for (size_t j = 0; j < dim; j++)
    for (int i = 0; i < count; i++)
      job->score[start + i + j * n] = scores[i * dim + j];
}

static void score_batch(const target *density, const row_job *job, int start, int end,
                        double *const *workspaces, int threads) {
  const int size = clamp_length(count_chunks(end - start, threads), GROUP);
  if (threads == 1) { /* R may longjmp, which is not allowed out of a parallel region */
    for (int row = start; row < end; row += size)
      score_group(density, job, row, clamp_length(end - row, size), workspaces[0]);
    return;
  }
  OMP(parallel for num_threads(threads) schedule(static))
  for (int row = start; row < end; row += size)
    score_group(density, job, row, clamp_length(end - row, size), workspaces[threads_get_index()]);
}

static void copy_duplicates(const row_job *job, int dim) {
  for (int j = 0; j <= dim; j++) {
    double *column = j < dim ? job->score + (size_t)j * job->n : job->log_density;
    for (int row = 0; row < job->n; row++)
      column[row] = column[job->first[row] - 1];
  }
}

/* Counts only distinct rows towards `size`, so that duplicates do not affect a batch's duration. */
static int find_batch_end(const row_job *job, int start, double size) {
  if (!job->first)
    return (int)fmin(start + size, job->n);
  int end = start;
  for (; end < job->n && size > 0; end++)
    size -= job->first[end] == end + 1;
  return end;
}

void rows_compute_scores(const target *density, const row_job *job, int threads,
                         const monitor *progress) {
  if (density->calls_r)
    threads = 1;
  double **workspaces = SCRATCH(double *, threads);
  for (int t = 0; t < threads; t++)
    workspaces[t] = SCRATCH(double, (size_t)density->dim * 2 * GROUP + density->work_size);

  /* The cost of a row is unknown, so batches grow until they are long enough. */
  double size = 1;
  int active_threads = 1;
  for (int start = 0, end; start < job->n; start = end) {
    end = find_batch_end(job, start, size);
    const clock_t start_time = clock();
    score_batch(density, job, start, end, workspaces, active_threads);
    const clock_t ticks = (clock() - start_time) / active_threads;
    if (ticks < BATCH_TICKS || size < active_threads)
      size *= 2;
    if (ticks > THREAD_TICKS) {
      active_threads = threads;
      monitor_report_progress(progress, (double)end / job->n);
    }
  }
  if (job->first)
    copy_duplicates(job, density->dim);
}

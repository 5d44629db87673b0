#include "stein/points.h"

#include "base/columns.h"

void points_mark_repeats(const stein_points *points, char *repeats) {
  for (int block = 0; block < points->blocks; block++)
    for (int row = points->block_start[block] + 1; row < points->block_start[block + 1]; row++)
      repeats[row] =
          (char)(are_rows_equal(points->position, points->count, points->dim, row, row - 1) &&
                 are_rows_equal(points->score, points->count, points->dim, row, row - 1));
}

/* Boyer and Moore's (1991) majority vote. */
int points_count_majority(const stein_points *points, int block) {
  const int first = points->block_start[block], end = points->block_start[block + 1];
  int candidate = first, votes = 0, count = 0;
  for (int row = first; row < end; row++) {
    if (votes == 0)
      candidate = row;
    votes += are_rows_equal(points->position, points->count, points->dim, row, candidate) ? 1 : -1;
  }
  for (int row = first; row < end; row++)
    count += are_rows_equal(points->position, points->count, points->dim, row, candidate);
  return count;
}

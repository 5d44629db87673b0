#ifndef STEINMC_BASE_COLUMNS_H
#define STEINMC_BASE_COLUMNS_H

/* Rows of a matrix that is stored by column. */

#include <stdbool.h>
#include <stddef.h>

static inline bool are_rows_equal(const double *matrix, ptrdiff_t rows, int columns, ptrdiff_t a,
                                  ptrdiff_t b) {
  for (int k = 0; k < columns; k++, matrix += rows)
    if (matrix[a] != matrix[b])
      return false;
  return true;
}

#endif

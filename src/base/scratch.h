#ifndef STEINMC_BASE_SCRATCH_H
#define STEINMC_BASE_SCRATCH_H

#include <stddef.h>
#include <string.h>

/* Zeroed memory on its own cache lines, which R frees when the .Call returns or longjmps.
 * Allocate it outside parallel regions. */
void *scratch_allocate_array(size_t count, size_t size);

#define SCRATCH(type, count) ((type *)scratch_allocate_array((size_t)(count), sizeof(type)))
/* A pointer to a scratch copy of the variable `value`. */
#define SCRATCH_COPY(value)                                                                        \
  memcpy(scratch_allocate_array(1, sizeof(value)), &(value), sizeof(value))

static inline double *clear_doubles(double *values, ptrdiff_t count) {
  return memset(values, 0, (size_t)count * sizeof(double));
}

/* Call before new memory is first written. Requests transparent huge pages, as the page
 * faults of a large array otherwise cost more than a pass over it. */
void scratch_advise_huge_pages(void *memory, size_t bytes);

#endif

#include "ffi/points.h"

#include <math.h>
#include <string.h>

#include "base/scratch.h"

scaled_matrix r_read_scaled_matrix(SEXP x) {
  SEXP values = list_get_typed(x, "values", REALSXP);
  const int columns = Rf_ncols(values);
  return (scaled_matrix){REAL_RO(values), Rf_nrows(values), columns,
                         list_get_doubles(x, "centre", columns),
                         list_get_doubles(x, "factor", columns)};
}

stein_points r_read_points(SEXP points) {
  SEXP position = list_get_typed(points, "position", REALSXP);
  const int count = Rf_nrows(position),
            blocks = Rf_length(list_get_element(points, "block_lengths"));
  int *start = SCRATCH(int, blocks + 2L);
  if (blocks > 0) {
    const int *lengths = list_get_integers(points, "block_lengths", blocks, 0, count);
    for (int block = 0; block < blocks; block++) {
      require_field(lengths[block] <= count - start[block], "chain_lengths");
      start[block + 1] = start[block] + lengths[block];
    }
    require_field(start[blocks] == count, "chain_lengths");
  }
  start[blocks + 1] = count;
  return (stein_points){count,
                        Rf_ncols(position),
                        REAL_RO(position),
                        list_get_optional_doubles(points, "score", XLENGTH(position)),
                        list_get_optional_doubles(points, "weight", count),
                        blocks > 0 ? blocks : 1,
                        start};
}

static kernel read_kernel(SEXP object, double bandwidth) {
  const char *kind = list_get_string(object, "kind");
  if (strcmp(kind, "imq") == 0)
    return kernel_create_imq(bandwidth, list_get_bounded(object, "beta", -1, 0));
  if (strcmp(kind, "radial") == 0)
    return r_read_radial_kernel(object, bandwidth);
  require_field(strcmp(kind, "gaussian") == 0, "kind");
  return kernel_create_gaussian(bandwidth);
}

kernel_set r_read_kernels(SEXP kernels) {
  kernel *items = SCRATCH(kernel, Rf_length(kernels));
  kernel_set set = {Rf_length(kernels), items, INFINITY, false};
  for (int k = 0; k < set.count; k++) {
    const double bandwidth = list_get_bounded(VECTOR_ELT(kernels, k), "bandwidth", 0, INFINITY);
    items[k] = read_kernel(VECTOR_ELT(kernels, k), bandwidth);
    set.min_bandwidth_sq = fmin(set.min_bandwidth_sq, bandwidth * bandwidth);
    set.calls_r |= items[k].state != NULL;
  }
  return set;
}

executor kernel_create_executor(const kernel_set *kernels, SEXP threads, SEXP callback) {
  return (executor){kernels->calls_r ? 1 : r_read_threads(threads), r_read_monitor(callback)};
}

/* The first row of each run of repeats (from 1), each run's total weight, and the runs by block. */
SEXP ffi_merge_repeats(SEXP points) {
  const stein_points all = r_read_points(points);
  char *repeats = SCRATCH(char, all.count);
  points_mark_repeats(&all, repeats);
  int runs = 0;
  for (int row = 0; row < all.count; row++)
    runs += !repeats[row];
  SEXP result =
      PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"rows", "weight", "block_lengths", ""}));
  int *rows = INTEGER(SET_VECTOR_ELT(result, 0, Rf_allocVector(INTSXP, runs)));
  double *weight = list_add_vector(result, 1, runs);
  int *lengths = INTEGER(SET_VECTOR_ELT(result, 2, Rf_allocVector(INTSXP, all.blocks)));
  for (int block = 0, run = -1; block < all.blocks; block++) {
    const int before = run;
    for (int row = all.block_start[block]; row < all.block_start[block + 1]; row++) {
      if (!repeats[row])
        rows[++run] = row + 1;
      weight[run] += get_point_weight(&all, row);
    }
    lengths[block] = run - before;
  }
  UNPROTECT(1);
  return result;
}

SEXP ffi_count_majority_rows(SEXP points) {
  const stein_points all = r_read_points(points);
  SEXP counts = Rf_allocVector(INTSXP, all.blocks);
  for (int block = 0; block < all.blocks; block++)
    INTEGER(counts)[block] = points_count_majority(&all, block);
  return counts;
}

SEXP ffi_sum_segments(SEXP points) {
  const stein_points all = r_read_points(points);
  SEXP sums = r_allocate_matrix(all.blocks, all.dim);
  double *out = r_fill_zeros(sums);
  for (ptrdiff_t j = 0; j < all.dim; j++)
    for (int block = 0; block < all.blocks; block++, out++)
      for (int row = all.block_start[block]; row < all.block_start[block + 1]; row++)
        *out += all.position[j * all.count + row];
  return sums;
}

#ifndef STEINMC_FFI_POINTS_H
#define STEINMC_FFI_POINTS_H

#include "ffi/ffi.h"
#include "stein/tile.h"
#include "stein/whiten.h"

/* From a list with `position`, `score`, and optionally `weight` and integer `block_lengths`. */
stein_points r_read_points(SEXP points);

/* From a list with `values`, `centre` and `factor`. */
scaled_matrix r_read_scaled_matrix(SEXP x);

/* From a list of kernels whose bandwidths are set. */
kernel_set r_read_kernels(SEXP kernels);

/* Keeps `object`, which must stay protected. */
kernel r_read_radial_kernel(SEXP object, double bandwidth);

/* As r_read_executor(), but with one thread if a kernel is written in R. */
executor kernel_create_executor(const kernel_set *kernels, SEXP threads, SEXP callback);

#endif

/* For points x, y with scores s, t, h needs u = |x - y|^2, the drift (s - t).(x - y) + d, and s.t.
 * The workspace holds either these three, or the inner products x.y, of the `shifted` rows, and
 * s.t. */

/* Adds the variables from `start` to `end` to the sums, which begin at variable 0. */
SIMD_INLINE void SIMD(add_direct_terms)(const panel *rows, int first, int count,
                                        const panel *columns, int start, int end, double *work) {
  for (int i = 0; i < count; i++) {
    for (ptrdiff_t j = 0; j < PANEL; j += 3L * LANES) {
      vec u[3], drift[3], scores[3];
      UNROLLED for (ptrdiff_t v = 0; v < 3; v++) {
        const double *from = work + i * PANEL + j + v * LANES;
        u[v] = start > 0 ? vec_load(from) : vec_splat(0);
        drift[v] = start > 0 ? vec_load(from + count * PANEL) : vec_splat(rows->dim);
        scores[v] = start > 0 ? vec_load(from + 2 * PANEL * count) : vec_splat(0);
      }
      for (ptrdiff_t k = start * PANEL; k < end * PANEL; k += PANEL) {
        const vec x = vec_splat(rows->position[k + first + i]);
        const vec s = vec_splat(rows->score[k + first + i]);
        UNROLLED for (ptrdiff_t v = 0; v < 3; v++) {
          const vec diff = x - vec_load(columns->position + k + j + v * LANES);
          const vec t = vec_load(columns->score + k + j + v * LANES);
          u[v] = vec_fma(diff, diff, u[v]);
          drift[v] = vec_fma(diff, s - t, drift[v]);
          scores[v] = vec_fma(s, t, scores[v]);
        }
      }
      UNROLLED for (ptrdiff_t v = 0; v < 3; v++) {
        double *to = work + i * PANEL + j + v * LANES;
        vec_store(to, u[v]);
        vec_store(to + count * PANEL, drift[v]);
        vec_store(to + 2 * PANEL * count, scores[v]);
      }
    }
  }
}

/* Slices the variables, so that the columns stay in the cache from one row to the next. */
SIMD_FUNCTION void SIMD(compute_direct_terms)(const panel *rows, int first, int count,
                                              const panel *columns, double *work) {
  enum { SLICE = 32 };
  for (int start = 0; start < rows->dim; start += SLICE) {
    const int end = clamp_length(rows->dim, start + SLICE);
    SIMD(add_direct_terms)(rows, first, count, columns, start, end, work);
  }
}

SIMD_FUNCTION void SIMD(convert_products)(const panel *rows, int first, int count,
                                          const panel *columns, double min_bandwidth_sq,
                                          double *work) {
  const vec scale = vec_splat(min_bandwidth_sq), inverse_scale = vec_splat(1 / min_bandwidth_sq);
  const double *norms = columns->norm, *self_drifts = columns->self_drift;
  double *shifted = work + count * PANEL;
  const double *scores = shifted + count * PANEL;
  for (int i = 0; i < count; i++, work += PANEL, shifted += PANEL, scores += PANEL) {
    const vec norm = vec_splat(rows->norm[first + i]);
    const vec self_drift = vec_splat(rows->self_drift[first + i]);
    UNROLLED for (ptrdiff_t j = 0; j < PANEL; j += LANES) {
      const vec positions = vec_load(work + j);
      const vec drift = vec_fma(positions - vec_load(shifted + j), inverse_scale,
                                self_drift + vec_load(self_drifts + j));
      vec_store(work + j, vec_fma(positions, vec_splat(-2), norm + vec_load(norms + j)));
      vec_store(shifted + j, vec_fma(vec_load(scores + j), scale, drift));
    }
  }
}

SIMD_FUNCTION void SIMD(tile_add_rows)(const double *tile, const double *weight, int count,
                                       double *sums) {
  for (ptrdiff_t j = 0; j < PANEL; j += 6L * LANES) {
    vec sum[6];
    UNROLLED for (ptrdiff_t v = 0; v < 6; v++) {
      sum[v] = vec_load(sums + j + v * LANES);
    }
    for (int i = 0; i < count; i++) {
      const vec factor = vec_splat(weight ? weight[i] : 1);
      UNROLLED for (ptrdiff_t v = 0; v < 6; v++) {
        sum[v] = vec_fma(factor, vec_load(tile + i * PANEL + j + v * LANES), sum[v]);
      }
    }
    UNROLLED for (ptrdiff_t v = 0; v < 6; v++) {
      vec_store(sums + j + v * LANES, sum[v]);
    }
  }
}

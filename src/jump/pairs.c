#include "jump/pairs.h"

#include "base/chunks.h"
#include "base/product.h"
#include "base/scratch.h"

/* Features whose partners are found at once: enough to amortise the packing of the other factor. */
#define TILE_ROWS 192

/* Sets `out` to t(a) b, for column-major matrices whose columns are `draws` apart. */
static void compute_cross_product(const double *a, int rows, const double *b, int columns,
                                  int depth, int draws, double *out, double *work) {
  clear_doubles(out, (ptrdiff_t)rows * columns);
  product_add_matrices(view_by_row(a, draws), view_by_column(b, draws), rows, depth, columns, out,
                       columns, work);
}

void pairs_find_partners(const pair_features *features, int start, int end, double *partner,
                         double *squared_t) {
  const int draws = features->draws, count = features->count;
  const size_t value_size = (size_t)draws * count, flux_size = (size_t)draws * features->flux_count;
  double *squares = SCRATCH(double, value_size), *flux_variance = SCRATCH(double, flux_size);
  for (size_t i = 0; i < value_size; i++)
    squares[i] = features->values[i] * features->values[i];
  for (size_t i = 0; i < flux_size; i++)
    flux_variance[i] = features->flux[i] * features->flux[i] + features->min_variance[i];
  const size_t tile_size = (size_t)clamp_length(features->flux_count, TILE_ROWS) * count;
  double *totals = SCRATCH(double, tile_size), *variances = SCRATCH(double, tile_size);
  double *work = SCRATCH(double, PRODUCT_WORK);
  for (int first = 0; first < features->flux_count; first += TILE_ROWS) {
    const int rows = clamp_length(features->flux_count - first, TILE_ROWS);
    const ptrdiff_t offset = (ptrdiff_t)first * draws + start;
    compute_cross_product(features->flux + offset, rows, features->values + start, count,
                          end - start, draws, totals, work);
    compute_cross_product(flux_variance + offset, rows, squares + start, count, end - start, draws,
                          variances, work);
    for (ptrdiff_t k = first, cell = 0; k < first + rows; k++)
      for (int other = 0; other < count; other++, cell++)
        if (totals[cell] * totals[cell] > squared_t[k] * variances[cell] &&
            features->unit[other] != features->unit[k]) {
          squared_t[k] = totals[cell] * totals[cell] / variances[cell];
          partner[k] = other + 1;
        }
  }
}

void pairs_add_product(const pair_features *features, int first, int second, int start, int end,
                       const int *block, const flux_sums *fluxes, int column) {
  const int factors[] = {first, second}, term_count = second < features->flux_count ? 2 : 1;
  for (int term = 0; term < term_count; term++) {
    const ptrdiff_t offset = (ptrdiff_t)factors[term] * features->draws;
    const double *values = features->values + (ptrdiff_t)factors[1 - term] * features->draws;
    for (int i = start; i < end;) {
      const int current = block[i];
      double sum = 0, min_variance = 0, energy = 0;
      for (; i < end && block[i] == current; i++) {
        sum += features->flux[offset + i] * values[i];
        min_variance += features->min_variance[offset + i] * values[i] * values[i];
        energy += features->energy[offset + i] * values[i] * values[i];
      }
      const ptrdiff_t cell = current - 1 + (ptrdiff_t)column * fluxes->blocks;
      fluxes->sums[cell] += sum;
      /* Two rare states that coincide raise both terms at once, which doubles their variance. */
      fluxes->min_variance[cell] += term_count * min_variance;
      fluxes->energy[cell] += energy;
    }
  }
}

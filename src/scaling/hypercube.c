#include "scaling/family.h"

#include "base/scratch.h"
#include "base/threads.h"

typedef struct {
  double probability, log_odds;
} bernoulli;

// NOLINTNEXTLINE(readability-non-const-parameter): the signature is target_type's
static double sum_log_odds(const target *self, const double *x, double *score, double *work) {
  (void)score;
  (void)work;
  double ones = 0;
  OMP(simd simdlen(8) reduction(+ : ones))
  for (int j = 0; j < self->dim; j++)
    ones += x[j];
  return ones * ((const bernoulli *)self->state)->log_odds;
}

static void draw_point(const target *self, rng *stream, double *x) {
  const bernoulli *bit = self->state;
  for (int j = 0; j < self->dim; j++)
    x[j] = rng_draw_uniform(stream) < bit->probability;
}

static const target_type hypercube_type = {.compute_density_and_score = sum_log_odds};

family family_create_hypercube(int dim, double probability) {
  const bernoulli bit = {probability, log(probability / (1 - probability))};
  return (family){{.type = &hypercube_type, .state = SCRATCH_COPY(bit), .dim = dim}, draw_point};
}

#include "scaling/family.h"

#include "base/scratch.h"
#include "base/threads.h"

typedef struct {
  const int *offsets;
  int axes, sweeps;
  double coupling, diagonal; /* of the precision matrix */
} lattice;

/* to[i] += factor * from[(i + shift) % dim] */
static void add_rotated(double *to, const double *from, int dim, int shift, double factor) {
  OMP(simd)
  for (int i = 0; i < dim - shift; i++)
    to[i] += factor * from[i + shift];
  OMP(simd)
  for (int i = 0; i < shift; i++)
    to[dim - shift + i] += factor * from[i];
}

static double compute_density_and_score(const target *self, const double *x, double *score,
                                        double *work) {
  score = score ? score : work;
  const lattice *field = self->state;
  const int dim = self->dim;
  clear_doubles(score, dim);
  add_rotated(score, x, dim, 0, -field->diagonal);
  for (int axis = 0; axis < field->axes; axis++) {
    add_rotated(score, x, dim, field->offsets[axis], field->coupling);
    add_rotated(score, x, dim, dim - field->offsets[axis], field->coupling);
  }
  double total = 0;
  OMP(simd simdlen(8) reduction(+ : total))
  for (int i = 0; i < dim; i++)
    total += x[i] * score[i];
  return 0.5 * total;
}

/* Gibbs sweeps from zero, enough for the covariance to be right to 1e-8. */
static void draw_point(const target *self, rng *stream, double *x) {
  const lattice *field = self->state;
  const int dim = self->dim;
  const double neighbour_weight = field->coupling / field->diagonal, sd = 1 / sqrt(field->diagonal);
  clear_doubles(x, dim);
  for (int sweep = 0; sweep < field->sweeps; sweep++)
    for (int i = 0; i < dim; i++) {
      double neighbours = 0;
      for (int axis = 0; axis < field->axes; axis++) {
        const int above = i + field->offsets[axis], below = i - field->offsets[axis];
        neighbours += x[above < dim ? above : above - dim] + x[below >= 0 ? below : below + dim];
      }
      x[i] = neighbour_weight * neighbours + sd * rng_draw_normal(stream);
    }
}

static const target_type lattice_type = {.compute_density_and_score = compute_density_and_score};

family family_create_lattice(int dim, const int *offsets, int axes, double coupling) {
  const double diagonal = 1 + 2 * axes * coupling;
  /* A sweep multiplies the covariance's error by about (1 - 1 / diagonal)^4. */
  const int sweeps = 2 + (int)(log(1e-8) / (4 * log1p(-1 / diagonal)));
  const lattice field = {offsets, axes, sweeps, coupling, diagonal};
  const target density = {
      .type = &lattice_type, .state = SCRATCH_COPY(field), .dim = dim, .work_size = dim};
  return (family){density, draw_point};
}

/* A template for simd-each.h: the forward and reverse passes of a program. */

#include "graph/linear-simd.h"
#include "graph/operations-simd.h"

/* Reads an operand one vector at a time. One with stride 0 is read from `broadcast`. */
#define stream SIMD(operand_stream)
typedef struct {
  const double *data;
  ptrdiff_t stride;
  double broadcast[LANES];
} stream;

SIMD_INLINE void SIMD(open_stream)(stream *to, const program *self, const instruction *step, int k,
                                   const double *slots) {
  const double *first = program_get_address(self, slots, step->from[k]);
  vec_store(to->broadcast, vec_splat(*first));
  to->data = step->stride[k] ? first : to->broadcast;
  to->stride = step->stride[k];
}

SIMD_INLINE vec SIMD(load_stream)(const stream *from, ptrdiff_t i) {
  return vec_load(from->data + i * from->stride);
}

/* Zeros from lane `count` on. */
SIMD_INLINE vec SIMD(mask_tail)(vec x, ptrdiff_t count) {
  static const double lanes[SIMD_MAX_LANES] = {0, 1, 2, 3, 4, 5, 6, 7};
  return WHERE(vec_load(lanes) < (double)count, x, vec_splat(0));
}

/* May write past its last slot, which the next instruction overwrites. */
SIMD_INLINE void SIMD(compute_vector)(int op, const program *self, const instruction *step,
                                      double *slots) {
  stream a, b, c;
  SIMD(open_stream)(&a, self, step, 0, slots);
  SIMD(open_stream)(&b, self, step, 1, slots);
  SIMD(open_stream)(&c, self, step, 2, slots);
  double *out = slots + step->out;
  const ptrdiff_t count = step->count;
  const bool always_applies = op <= OP_MULTIPLY;
  vec total = {0};
  for (ptrdiff_t i = 0; i < count; i += LANES) {
    const vec y = SIMD(evaluate_vector)(op, SIMD(load_stream)(&a, i), SIMD(load_stream)(&b, i),
                                        SIMD(load_stream)(&c, i));
    vec_store(out + i, y);
    total += i + LANES > count ? SIMD(mask_tail)(y, count - i) : y;
  }
  if (always_applies || isfinite(vec_sum(total)))
    return;
  for (int i = 0; i < count; i++)
    if (!isfinite(out[i]))
      out[i] = program_compute_element(self, step, slots, i);
}

SIMD_INLINE void SIMD(backprop_operand)(int op, int k, const program *self, const instruction *step,
                                        const double *slots, double *adjoints) {
  if (is_constant(step->from[k]))
    return;
  stream a, b;
  SIMD(open_stream)(&a, self, step, 0, slots);
  SIMD(open_stream)(&b, self, step, 1, slots);
  const double *out = slots + step->out, *out_adjoints = adjoints + step->out;
  double *to = adjoints + step->from[k];
  const ptrdiff_t count = step->count;
  const bool is_broadcast = step->stride[k] == 0;
  vec total = {0};
  for (ptrdiff_t i = 0; i < count; i += LANES) {
    vec adjoint = vec_load(out_adjoints + i);
    if (i + LANES > count)
      adjoint = SIMD(mask_tail)(adjoint, count - i);
    const vec partial = SIMD(differentiate_vector)(op, k, SIMD(load_stream)(&a, i),
                                                   SIMD(load_stream)(&b, i), vec_load(out + i));
    /* As in apply_chain_rule(). */
    const vec contribution =
        WHERE((adjoint != 0.0) & (partial != 0.0), adjoint * partial, vec_splat(0));
    if (is_broadcast)
      total += contribution;
    else
      vec_store(to + i, vec_load(to + i) + contribution);
  }
  if (is_broadcast)
    *to += vec_sum(total);
}

#define COMPUTE(op)                                                                                \
  case op:                                                                                         \
    SIMD(compute_vector)(op, self, step, slots);                                                   \
    return;

SIMD_FUNCTION void SIMD(run_instruction)(const program *self, const instruction *step,
                                         double *slots) {
  double *out = slots + step->out;
  if (step->op == OP_TABLE) {
    *out = step->from[0];
    return;
  }
  if (is_matrix_operation(step->op)) {
    matrix_evaluate_op(step->op, instruction_get_shape(step),
                       program_get_address(self, slots, step->from[0]),
                       program_get_address(self, slots, step->from[1]), out);
    return;
  }
  if (step->op == OP_GATHER) {
    const reference *sources = self->gathered + step->from[0];
    for (int i = 0; i < step->count; i++)
      out[i] = __builtin_expect(is_constant(sources[i]), 0) ? self->constants[~sources[i]]
                                                            : slots[sources[i]];
    return;
  }
  switch (step->op) {
    EACH_VECTOR_OPERATION(COMPUTE)
  case OP_LOOKUP:
    compute_lookups(self, step, slots, 0, step->count, out);
    return;
  default:
    for (int i = 0; i < step->count; i++)
      out[i] = program_compute_element(self, step, slots, i);
  }
}

#define BACKPROP(op)                                                                               \
  case op:                                                                                         \
    SIMD(backprop_operand)(op, 0, self, step, slots, adjoints);                                    \
    if ((op) != OP_SHIFTED_EXP)                                                                    \
      SIMD(backprop_operand)(op, 1, self, step, slots, adjoints);                                  \
    if ((op) == OP_SELECT || (op) == OP_NORMAL)                                                    \
      SIMD(backprop_operand)(op, 2, self, step, slots, adjoints);                                  \
    return;

SIMD_FUNCTION void SIMD(backprop_instruction)(const program *self, const instruction *step,
                                              const double *slots, double *adjoints) {
  if (is_matrix_operation(step->op)) {
    backprop_matrix(self, step, slots, adjoints);
    return;
  }
  if (step->op == OP_LOOKUP) {
    backprop_lookups(self, step, slots, adjoints);
    return;
  }
  if (step->op == OP_GATHER) {
    const reference *sources = self->gathered + step->from[0];
    const double *out_adjoints = adjoints + step->out;
    for (int i = 0; i < step->count; i++)
      if (!is_constant(sources[i]))
        adjoints[sources[i]] += out_adjoints[i];
    return;
  }
  switch (step->op) {
    EACH_VECTOR_OPERATION(BACKPROP)
  default:
    backprop_scalars(self, step, slots, adjoints);
  }
}

/* A recurrence is mostly scalar arithmetic, so that is inlined in the interpreter loop. */
SIMD_INLINE bool SIMD(is_single_arithmetic)(const instruction *step) {
  return step->count == 1 &&
         ((step->op >= OP_ADD && step->op <= OP_DIVIDE) || step->op == OP_ABSORBING_MULTIPLY);
}

SIMD_FUNCTION double SIMD(run_forward)(const program *self, const double *x, double *slots) {
  memcpy(slots, x, (size_t)self->dim * sizeof(double));
  const instruction *end = self->instructions + self->instruction_count;
  for (const instruction *step = self->instructions; step < end; step++) {
    if (!SIMD(is_single_arithmetic)(step)) {
      if (is_scalar_instruction(step))
        slots[step->out] = compute_scalar(self, step, slots);
      else
        SIMD(run_instruction)(self, step, slots);
      continue;
    }
    const double a = *program_get_address(self, slots, step->from[0]),
                 b = *program_get_address(self, slots, step->from[1]);
    const int op = step->op;
    slots[step->out] = op == OP_ADD        ? a + b
                       : op == OP_MULTIPLY ? a * b
                       : op == OP_SUBTRACT ? a - b
                       : op == OP_DIVIDE   ? a / avoid_negative_zero(b)
                       : a == 0 || b == 0  ? 0
                                           : a * b;
  }
  double total = self->constant_term;
  const double *weights = self->weights;
  for (const term_run *run = self->runs; run < self->runs + self->run_count;
       weights += run++->count)
    total += SIMD(compute_dot)(weights, slots + run->start, run->count);
  return total;
}

SIMD_FUNCTION void SIMD(run_backward)(const program *self, const double *slots, double *adjoints) {
  clear_doubles(adjoints, (ptrdiff_t)self->slot_count + PROGRAM_PADDING);
  const double *weights = self->weights;
  for (const term_run *run = self->runs; run < self->runs + self->run_count;
       weights += run++->count)
    memcpy(adjoints + run->start, weights, (size_t)run->count * sizeof(double));
  for (int k = self->instruction_count - 1; k >= 0; k--) {
    const instruction *step = &self->instructions[k];
    if (!SIMD(is_single_arithmetic)(step)) {
      if (is_piecewise_constant(step->op))
        continue;
      if (is_scalar_instruction(step))
        backprop_scalars(self, step, slots, adjoints);
      else
        SIMD(backprop_instruction)(self, step, slots, adjoints);
      continue;
    }
    const reference a = step->from[0], b = step->from[1];
    double to_a = adjoints[step->out], to_b = to_a;
    if (to_a == 0)
      continue;
    if (step->op == OP_MULTIPLY || step->op == OP_ABSORBING_MULTIPLY) {
      to_a = apply_chain_rule(to_a, *program_get_address(self, slots, b));
      to_b = apply_chain_rule(to_b, *program_get_address(self, slots, a));
    } else if (step->op == OP_DIVIDE) {
      to_a /= *program_get_address(self, slots, b);
      to_b = apply_chain_rule(-to_a, slots[step->out]);
    } else if (step->op == OP_SUBTRACT) {
      to_b = -to_b;
    }
    if (!is_constant(a))
      adjoints[a] += to_a;
    if (!is_constant(b))
      adjoints[b] += to_b;
  }
}

#undef stream
#undef COMPUTE
#undef BACKPROP

#include "graph/program.h"

#include <float.h>
#include <math.h>

#include "base/scratch.h"

/* Operand k of result i. */
static inline double get_operand(const program *self, const instruction *step, const double *slots,
                                 int i, int k) {
  return program_get_address(self, slots, step->from[k])[(ptrdiff_t)i * step->stride[k]];
}

static inline void load_operands(const program *self, const instruction *step, const double *slots,
                                 int i, double *operands) {
  operands[0] = get_operand(self, step, slots, i, 0);
  operands[1] = get_operand(self, step, slots, i, 1);
  operands[2] = get_operand(self, step, slots, i, 2);
}

/* Valid indices are at least 1 and less than `end`. */
typedef struct {
  reference start;
  double end;
} table;

/* The table of result i of a lookup. It is empty if a corrupt program puts it out of bounds. */
static table read_table(const program *self, const instruction *step, const double *slots, int i) {
  const double start = get_operand(self, step, slots, i, 0),
               size = floor(get_operand(self, step, slots, i, 2));
  const bool is_valid =
      size >= 1 && (start < 0 ? start - size >= -self->constant_count : start + size <= step->out);
  return is_valid ? (table){(reference)floor(start), size + 1} : (table){0, 0};
}

/* Writes `count` results of a lookup, from result `first` on. */
static void compute_lookups(const program *self, const instruction *step, const double *slots,
                            int first, int count, double *out) {
  const bool is_shared = step->stride[0] == 0 && step->stride[2] == 0;
  const int width = is_shared ? count : 1;
  for (int start = 0; start < count; start += width) {
    const table source = read_table(self, step, slots, first + start);
    const double *entries = program_get_address(self, slots, source.start);
    for (int i = start; i < start + width; i++) {
      const double index = get_operand(self, step, slots, first + i, 1);
      out[i] = index >= 1 && index < source.end ? entries[(int)index - 1] : NAN;
    }
  }
}

static void backprop_lookups(const program *self, const instruction *step, const double *slots,
                             double *adjoints) {
  table source = read_table(self, step, slots, 0);
  for (int i = 0; i < step->count; i++) {
    if (step->stride[0] != 0 || step->stride[2] != 0)
      source = read_table(self, step, slots, i);
    const double index = get_operand(self, step, slots, i, 1);
    if (!is_constant(source.start) && index >= 1 && index < source.end)
      adjoints[source.start + (int)index - 1] += adjoints[step->out + i];
  }
}

double program_compute_element(const program *self, const instruction *step, const double *slots,
                               int i) {
  if (step->op == OP_GATHER)
    return *program_get_address(self, slots, self->gathered[step->from[0] + i]);
  if (step->op == OP_LOOKUP) {
    double entry = NAN;
    compute_lookups(self, step, slots, i, 1, &entry);
    return entry;
  }
  double operands[MAX_OPERANDS];
  load_operands(self, step, slots, i, operands);
  return operation_compute_value(step->op, operands);
}

/* These bypass the vector code, whose setup would cost more than they do. */
static inline bool is_scalar_instruction(const instruction *step) {
  return step->count == 1 && is_elementwise(step->op) && step->op != OP_LOOKUP;
}

static inline double compute_scalar(const program *self, const instruction *step,
                                    const double *slots) {
  double operands[MAX_OPERANDS];
  load_operands(self, step, slots, 0, operands);
  return operation_compute_value(step->op, operands);
}

/* The product is 0 if either factor is. A zero `adjoint` masks the NaN of a branch that was not
 * taken, and a zero `partial` masks an infinity, as in sqrt(0 * x). */
static inline double apply_chain_rule(double adjoint, double partial) {
  return adjoint == 0 || partial == 0 ? 0 : adjoint * partial;
}

static void backprop_scalars(const program *self, const instruction *step, const double *slots,
                             double *adjoints) {
  for (int i = 0; i < step->count; i++) {
    double operands[MAX_OPERANDS];
    load_operands(self, step, slots, i, operands);
    const double y = slots[step->out + i], adjoint = adjoints[step->out + i];
    for (int k = 0; adjoint != 0 && k < MAX_OPERANDS; k++)
      if (!is_constant(step->from[k]))
        adjoints[step->from[k] + i * step->stride[k]] +=
            apply_chain_rule(adjoint, operation_compute_partial(step->op, k, operands, y));
  }
}

static double *get_adjoint(double *adjoints, reference r) {
  return is_constant(r) ? NULL : adjoints + r;
}

static void backprop_matrix(const program *self, const instruction *step, const double *slots,
                            double *adjoints) {
  bool has_adjoint = false;
  for (int i = 0; !has_adjoint && i < step->count; i++)
    has_adjoint = adjoints[step->out + i] != 0;
  if (has_adjoint)
    matrix_backprop_op(
        step->op, instruction_get_shape(step), program_get_address(self, slots, step->from[0]),
        program_get_address(self, slots, step->from[1]), slots + step->out,
        (matrix_adjoints){get_adjoint(adjoints, step->from[0]),
                          get_adjoint(adjoints, step->from[1]), adjoints + step->out});
}

#define SIMD_TEMPLATE "graph/program-simd.h"
#include "base/simd-each.h"

double program_run_forward(const program *self, const double *x, double *slots) {
  return SIMD_DISPATCH(run_forward)(self, x, slots);
}

void program_run_backward(const program *self, const double *slots, double *adjoints) {
  SIMD_DISPATCH(run_backward)(self, slots, adjoints);
}

bool program_has_r_calls(const program *self) {
  for (int k = 0; k < self->instruction_count; k++)
    if (operations[self->instructions[k].op].kind == KIND_FROM_R)
      return true;
  return false;
}

static bool can_read(const program *self, reference r, int64_t count, int filled) {
  return is_constant(r) ? ~r + count + PROGRAM_PADDING <= self->constant_count
                        : r + count <= filled;
}

static bool is_valid_instruction(const program *self, const instruction *step) {
  bool valid = true;
  if (step->op == OP_GATHER) {
    valid = step->from[0] >= 0 && step->count <= self->gathered_count - step->from[0];
    for (int i = 0; valid && i < step->count; i++)
      valid = can_read(self, self->gathered[step->from[0] + i], 1, step->out);
    return valid;
  }
  if (is_matrix_operation(step->op)) {
    const matrix_sizes sizes = matrix_get_sizes(step->op, instruction_get_shape(step));
    return sizes.result == step->count &&
           can_read(self, step->from[0], sizes.operands[0], step->out) &&
           can_read(self, step->from[1], sizes.operands[1], step->out);
  }
  for (int k = 0; k < MAX_OPERANDS; k++)
    valid &= (step->stride[k] == 0 || step->stride[k] == 1) &&
             can_read(self, step->from[k], step->stride[k] ? step->count : 1, step->out);
  return valid && is_elementwise(step->op);
}

bool program_is_valid(const program *self) {
  int filled = self->dim;
  for (int k = 0; k < self->instruction_count; k++) {
    const instruction *step = &self->instructions[k];
    if (step->out != filled || step->count < 1 || step->count > self->slot_count - filled ||
        !is_valid_instruction(self, step))
      return false;
    filled += step->count;
  }
  int64_t terms = 0;
  for (int k = 0; k < self->run_count; k++) {
    const term_run run = self->runs[k];
    if (run.start < 0 || run.count < 1 || run.count > filled - run.start)
      return false;
    terms += run.count;
  }
  return filled == self->slot_count && terms == self->weight_count;
}

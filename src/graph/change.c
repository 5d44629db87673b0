#include "graph/change.h"

#include <math.h>

#include "base/scratch.h"

typedef struct {
  size_t *cursor;
  int *readers; /* NULL in the counting pass */
} reader_lists;

static void record_reader(reader_lists *lists, reference source, int reader) {
  if (is_constant(source))
    return;
  if (lists->readers)
    lists->readers[--lists->cursor[source]] = reader;
  else
    lists->cursor[source]++;
}

/* The reference that `source` copies if it is a result of a gather, and otherwise `source`. */
static reference resolve_gather(const program *code, const int *slot_instructions,
                                reference source) {
  if (is_constant(source) || source < code->dim)
    return source;
  const instruction *step = &code->instructions[slot_instructions[source]];
  return step->op == OP_GATHER ? code->gathered[step->from[0] + source - step->out] : source;
}

/* A matrix operation is recorded as a reader under its first result slot. */
static void record_readers(const program *code, const int *slot_instructions, reader_lists *lists) {
  for (int n = 0; n < code->instruction_count; n++) {
    const instruction *step = &code->instructions[n];
    if (is_matrix_operation(step->op)) {
      const matrix_sizes sizes = matrix_get_sizes(step->op, instruction_get_shape(step));
      for (int k = 0; k < 2; k++)
        for (int i = 0; i < sizes.operands[k]; i++)
          record_reader(lists, reference_add_offset(step->from[k], i), step->out);
      continue;
    }
    for (int i = 0; i < step->count; i++) {
      if (step->op == OP_GATHER)
        record_reader(lists, code->gathered[step->from[0] + i], step->out + i);
      for (int k = 0; k < operations[step->op].arity; k++) {
        reference source = reference_add_offset(step->from[k], i * step->stride[k]);
        /* A table's address is constant, so a change in its entries would stop at a copy of it. */
        if (step->op == OP_LOOKUP && k == 0)
          source = resolve_gather(code, slot_instructions, source);
        record_reader(lists, source, step->out + i);
      }
    }
  }
}

slot_index program_index_slots(const program *code) {
  const size_t slots = (size_t)code->slot_count;
  int *slot_instructions = SCRATCH(int, slots);
  for (int n = 0; n < code->instruction_count; n++)
    for (int i = 0; i < code->instructions[n].count; i++)
      slot_instructions[code->instructions[n].out + i] = n;

  reader_lists lists = {SCRATCH(size_t, slots + 1), NULL};
  record_readers(code, slot_instructions, &lists);
  for (size_t s = 1; s <= slots; s++)
    lists.cursor[s] += lists.cursor[s - 1];
  const size_t edges = lists.cursor[slots];
  lists.readers = SCRATCH(int, edges);
  record_readers(code, slot_instructions, &lists);

  double *weights = SCRATCH(double, slots);
  const double *weight = code->weights;
  for (int k = 0; k < code->run_count; k++)
    for (int i = 0; i < code->runs[k].count; i++)
      weights[code->runs[k].start + i] += *weight++;
  const size_t work_size = 1 + 3 * slots + edges;
  return (slot_index){slot_instructions, lists.readers, lists.cursor, weights, work_size, 0};
}

static double compute_term(const slot_index *index, int slot, double value) {
  const double term = index->weights[slot] * value;
  return index->penalty > 0 && !(fabs(term) < index->penalty) ? -index->penalty : term;
}

double program_sum_terms(const program *code, const slot_index *index, const double *slots) {
  double sum = code->constant_term;
  for (int slot = 0; slot < code->slot_count; slot++)
    if (index->weights[slot] != 0)
      sum += compute_term(index, slot, slots[slot]);
  return sum;
}

/* The workspace holds the result of a matrix operation, the length of `undo`, `undo` and `heap`.
 * Slot indices are stored as doubles, the element type of a target's workspace. */
typedef struct {
  const slot_index *index;
  double *slots;
  double *undo; /* pairs of a slot and its old value */
  double *heap; /* min-heap of slots to recompute; may hold duplicates */
  size_t undo_length, heap_length;
  double change;
} propagation;

// NOLINTNEXTLINE(readability-non-const-parameter): the propagation writes to both arrays
static propagation start_propagation(const program *code, const slot_index *index, double *slots,
                                     double *work) {
  const size_t count = (size_t)code->slot_count;
  return (propagation){index, slots, work + count + 1, work + 3 * count + 1, 0, 0, 0};
}

static void push_slot(propagation *self, double slot) {
  size_t position = self->heap_length++;
  for (; position > 0 && self->heap[(position - 1) / 2] > slot; position = (position - 1) / 2)
    self->heap[position] = self->heap[(position - 1) / 2];
  self->heap[position] = slot;
}

static int pop_slot(propagation *self) {
  double *heap = self->heap;
  const double lowest = *heap, last = heap[--self->heap_length];
  size_t position = 0;
  for (size_t child = 1; child < self->heap_length; position = child, child = 2 * child + 1) {
    child += child + 1 < self->heap_length && heap[child + 1] < heap[child];
    if (heap[child] >= last)
      break;
    heap[position] = heap[child];
  }
  heap[position] = last;
  return (int)lowest;
}

static void push_readers(propagation *self, int slot) {
  const slot_index *index = self->index;
  for (size_t k = index->first_reader[slot]; k < index->first_reader[slot + 1]; k++)
    push_slot(self, index->readers[k]);
}

static void set_slot(propagation *self, int slot, double value) {
  const slot_index *index = self->index;
  const double old = self->slots[slot];
  if (value == old)
    return;
  self->undo[self->undo_length++] = slot;
  self->undo[self->undo_length++] = old;
  self->slots[slot] = value;
  /* A weight of 0 may still belong to a term, but then only NaN could come of it. */
  if (index->weights[slot] != 0)
    self->change += compute_term(index, slot, value) - compute_term(index, slot, old);
  push_readers(self, slot);
}

bool program_is_local(const program *code, const slot_index *index, int j, int max_count,
                      double *work) {
  propagation self = start_propagation(code, index, NULL, work);
  push_readers(&self, j);
  for (int last = j; self.heap_length > 0 && max_count >= 0;) {
    const int slot = pop_slot(&self);
    if (slot == last)
      continue;
    last = slot;
    const instruction *step = &code->instructions[index->slot_instructions[slot]];
    const int count = step->op != OP_TABLE && is_matrix_operation(step->op) ? step->count : 1;
    for (int i = 0; i < count; i++)
      push_readers(&self, slot + i);
    max_count -= count;
  }
  return max_count >= 0;
}

double program_compute_change(const program *code, const slot_index *index, int count,
                              const int *variables, const double *values, double *slots,
                              double *work) {
  propagation self = start_propagation(code, index, slots, work);
  for (int k = 0; k < count; k++)
    set_slot(&self, variables[k], values[k]);
  for (int last = -1; self.heap_length > 0;) {
    const int slot = pop_slot(&self);
    if (slot == last)
      continue;
    last = slot;
    const instruction *step = &code->instructions[index->slot_instructions[slot]];
    if (step->op == OP_TABLE) { /* an entry changed, though its address did not */
      push_readers(&self, slot);
      continue;
    }
    if (!is_matrix_operation(step->op)) {
      set_slot(&self, slot, program_compute_element(code, step, slots, slot - step->out));
      continue;
    }
    matrix_evaluate_op(step->op, instruction_get_shape(step),
                       program_get_address(code, slots, step->from[0]),
                       program_get_address(code, slots, step->from[1]), work);
    for (int i = 0; i < step->count; i++)
      set_slot(&self, slot + i, work[i]);
  }
  /* The log keeps the new values, for program_commit_change(). */
  for (size_t k = 0; k < self.undo_length; k += 2) {
    const double value = slots[(int)self.undo[k]];
    slots[(int)self.undo[k]] = self.undo[k + 1];
    self.undo[k + 1] = value;
  }
  work[code->slot_count] = (double)self.undo_length;
  return self.change;
}

void program_commit_change(const program *code, double *slots, const double *work) {
  const double *log = work + code->slot_count + 1;
  for (size_t k = 0; k < (size_t)log[-1]; k += 2)
    slots[(int)log[k]] = log[k + 1];
}

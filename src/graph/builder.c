#include "graph/builder.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/scratch.h"

/* The first constants of every graph. */
enum { ZERO = ~0, ONE = ~1 };

#define INITIAL_CAPACITY 1024

/* Few nodes have more users than this, and a longer list is slower than the hash table. */
#define MAX_LISTED_USERS 6

/* Returns `items`, reallocated if `*capacity` is below `required`. Sets `full` on failure. */
static void *reserve_array(builder *self, void *items, int *capacity, int64_t required, size_t size,
                           int max_capacity) {
  if (required <= *capacity)
    return items;
  const int64_t new_capacity = required + required / 2 + INITIAL_CAPACITY;
  void *resized = required > max_capacity ? NULL : realloc(items, (size_t)new_capacity * size);
  if (!resized) {
    self->full = true;
    return items;
  }
  scratch_advise_huge_pages(resized, (size_t)new_capacity * size);
  *capacity = new_capacity < max_capacity ? (int)new_capacity : max_capacity;
  return resized;
}

static reference append_constant(builder *self, double value) {
  self->constants = reserve_array(self, self->constants, &self->constant_capacity,
                                  self->constant_count + 1, sizeof(double), MAX_CONSTANTS);
  if (self->full)
    return ZERO;
  self->constants[self->constant_count] = value;
  return ~self->constant_count++;
}

builder *builder_create_graph(void) {
  builder *self = calloc(1, sizeof *self);
  if (!self)
    return NULL;
  append_constant(self, 0);
  append_constant(self, 1);
  if (!self->full)
    return self;
  builder_free_graph(self);
  return NULL;
}

struct work_block {
  work_block *previous;
  double items[];
};

void *builder_allocate_work(builder *self, size_t count, size_t size) {
  work_block *block = calloc(1, sizeof(work_block) + count * size);
  if (!block) /* R may collect garbage, or else signals the error */
    return scratch_allocate_array(count, size);
  scratch_advise_huge_pages(block, count * size);
  block->previous = self->work;
  self->work = block;
  return block->items;
}

void builder_free_work(builder *self, const void *work) {
  work_block **link = &self->work;
  while (*link && (const void *)(*link)->items != work)
    link = &(*link)->previous;
  work_block *block = *link;
  if (block)
    *link = block->previous;
  free(block);
}

void builder_free_all_work(builder *self) {
  while (self->work)
    builder_free_work(self, self->work->items);
}

void builder_free_graph(builder *self) {
  builder_free_all_work(self);
  free(self->nodes);
  free(self->constants);
  free(self->lists);
  free(self->table);
  free(self);
}

reference builder_add_constant(builder *self, double value) {
  return value == 0 && !signbit(value) ? ZERO : value == 1 ? ONE : append_constant(self, value);
}

static reference append_node(builder *self, node new_node) {
  self->nodes = reserve_array(self, self->nodes, &self->node_capacity, self->node_count + 1,
                              sizeof(node), MAX_NODES);
  if (self->full)
    return ZERO;
  self->nodes[self->node_count] = new_node;
  return self->node_count++;
}

reference builder_add_input(builder *self) {
  return append_node(self, (node){.op = OP_INPUT});
}

/* Equal constants have equal keys, even at different indices. */
static uint64_t get_hash_key(const builder *self, reference r) {
  uint64_t bits = (uint64_t)r;
  if (is_constant(r))
    memcpy(&bits, &self->constants[~r], sizeof bits);
  return bits;
}

static bool is_same_reference(const builder *self, reference a, reference b) {
  return a == b ||
         (is_constant(a) && is_constant(b) && get_hash_key(self, a) == get_hash_key(self, b));
}

static uint32_t hash_node(const builder *self, int id) {
  int count;
  const reference *operands = builder_get_operands(self, id, &count);
  uint64_t hash = (uint64_t)self->nodes[id].op;
  for (int k = 0; k < count; k++) {
    hash = (hash * 31 + get_hash_key(self, operands[k])) * UINT64_C(0x9e3779b97f4a7c15);
    hash ^= hash >> 32;
  }
  return (uint32_t)((hash * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

static bool is_duplicate_node(const builder *self, int id, int other) {
  const int op = self->nodes[id].op;
  int count, other_count;
  const reference *a = builder_get_operands(self, id, &count),
                  *b = builder_get_operands(self, other, &other_count);
  if (op != self->nodes[other].op || count != other_count)
    return false;
  if (is_matrix_operation(op) &&
      memcmp(a - SHAPE_INTS, b - SHAPE_INTS, SHAPE_INTS * sizeof(int)) != 0)
    return false;
  for (int k = 0; k < count; k++)
    if (!is_same_reference(self, a[k], b[k]))
      return false;
  return true;
}

/* The bucket that holds a duplicate of node `id`, or else the empty bucket for it. */
static hash_bucket *find_bucket(const builder *self, int id, uint32_t hash) {
  const uint32_t mask = (uint32_t)self->table_capacity - 1;
  for (uint32_t index = hash & mask;; index = (index + 1) & mask) {
    hash_bucket *bucket = &self->table[index];
    if (bucket->node == 0 || (bucket->hash == hash && is_duplicate_node(self, bucket->node, id)))
      return bucket;
  }
}

static void grow_table(builder *self) {
  hash_bucket *old = self->table;
  const int old_capacity = self->table_capacity,
            capacity = old ? 4 * old_capacity : INITIAL_CAPACITY;
  hash_bucket *table = calloc((size_t)capacity, sizeof(hash_bucket));
  self->full |= !table;
  if (!table)
    return;
  scratch_advise_huge_pages(table, (size_t)capacity * sizeof(hash_bucket));
  self->table = table;
  self->table_capacity = capacity;
  for (int k = 0; old && k < old_capacity; k++)
    if (old[k].node != 0)
      *find_bucket(self, old[k].node, old[k].hash) = old[k];
  free(old);
}

/* The entry that holds a duplicate of node `id`, or else the empty entry for it. Most nodes are
 * among the first few users of their newest operand, whose list avoids a cache miss in the table.
 */
static int *find_intern_entry(builder *self, int id) {
  int count, newest = 0;
  const reference *operands = builder_get_operands(self, id, &count);
  for (int k = 0; k < count; k++)
    newest = operands[k] > newest ? operands[k] : newest;
  int *user = &self->nodes[newest].first_user;
  for (int k = 0; k < MAX_LISTED_USERS; k++, user = &self->nodes[*user].next_user)
    if (*user == 0 || is_duplicate_node(self, *user, id))
      return user;
  const uint32_t hash = hash_node(self, id);
  hash_bucket *bucket = find_bucket(self, id, hash);
  bucket->hash = hash;
  self->table_count += bucket->node == 0;
  return &bucket->node;
}

void builder_mark_reordered(builder *self, reference r) {
  if (!is_constant(r) && self->nodes[r].rounding)
    self->nodes[r].rounding |= INEXACT;
}

static int get_rounding(const builder *self, reference r) {
  if (!is_constant(r))
    return self->nodes[r].rounding;
  return builder_get_constant(self, r) == floor(builder_get_constant(self, r)) ? 0 : FRACTIONAL;
}

static int infer_rounding(const builder *self, int id) {
  int count, inherited = 0;
  const reference *operands = builder_get_operands(self, id, &count);
  for (int k = 0; k < count; k++)
    inherited |= get_rounding(self, operands[k]);
  switch (self->nodes[id].op) {
  case OP_ADD:
  case OP_SUBTRACT:
  case OP_MULTIPLY:
  case OP_SELECT:
  case OP_PMAX:
  case OP_PMIN:
  case OP_ABS:
  case OP_REMAINDER:
  case OP_REQUIRE_RANGE:
  case OP_TABLE:
  case OP_LOOKUP:
    return inherited;
  case OP_DIVIDE:
  case OP_SQRT:
    return inherited | FRACTIONAL;
  case OP_PRODUCT:
    return inherited ? FRACTIONAL | INEXACT : 0;
  default:
    return is_piecewise_constant(self->nodes[id].op) ? 0 : FRACTIONAL | INEXACT;
  }
}

/* Hash-consing: returns an existing duplicate node, if there is one. */
static reference intern_node(builder *self, int op, reference a, reference b, reference c) {
  if (2 * self->table_count >= self->table_capacity)
    grow_table(self);
  const reference id = append_node(self, (node){.op = (int16_t)op, .operands = {a, b, c}});
  if (self->full)
    return ZERO;
  int *record = find_intern_entry(self, id);
  if (*record == 0) {
    *record = id;
    self->nodes[id].rounding = (int16_t)infer_rounding(self, id);
  } else {
    self->node_count--;
  }
  return *record;
}

static bool has_value(const builder *self, reference r, double value) {
  return is_constant(r) && builder_get_constant(self, r) == value;
}

/* Is `r` a sum or difference whose first operand is `start`? */
static bool is_increment(const builder *self, reference r, reference start) {
  return !is_constant(r) && (self->nodes[r].op == OP_ADD || self->nodes[r].op == OP_SUBTRACT) &&
         self->nodes[r].operands[0] == start;
}

/* `r` minus `start`, where `r` is `start` or satisfies is_increment(). */
static reference extract_increment(builder *self, reference r, reference start) {
  const reference identity = builder_add_constant(self, -0.0); /* adding 0 would change -0 */
  if (r == start)
    return identity;
  return builder_apply_op(self, self->nodes[r].op, identity, self->nodes[r].operands[1], ZERO);
}

/* Rewrites select(t, s + a, s + b) as s + select(t, a, b), so that a sum can be split into terms.
 */
static reference simplify_select(builder *self, reference test, reference yes, reference no) {
  if (is_constant(test) && !isnan(builder_get_constant(self, test)))
    return builder_get_constant(self, test) != 0 ? yes : no;
  const reference starts[] = {yes, no, is_constant(yes) ? yes : self->nodes[yes].operands[0]};
  for (int k = 0; k < 3 && yes != no; k++) {
    const reference start = starts[k];
    if (!is_constant(start) && (yes == start || is_increment(self, yes, start)) &&
        (no == start || is_increment(self, no, start))) {
      const reference if_yes = extract_increment(self, yes, start),
                      if_no = extract_increment(self, no, start);
      const reference added = intern_node(self, OP_SELECT, test, if_yes, if_no);
      return builder_apply_op(self, OP_ADD, start, added, ZERO);
    }
  }
  return is_constant(test) ? test : intern_node(self, OP_SELECT, test, yes, no);
}

static reference simplify_lookup(builder *self, reference table, reference index, reference size) {
  if (!is_constant(index) || is_constant(table) || self->nodes[table].op != OP_TABLE)
    return intern_node(self, OP_LOOKUP, table, index, size);
  int count;
  const reference *entries = builder_get_operands(self, table, &count);
  const double offset = builder_get_constant(self, index) - 1;
  return offset >= 0 && offset < count ? entries[(int)offset] : builder_add_constant(self, NAN);
}

static bool is_nan_constant(const builder *self, reference r) {
  return is_constant(r) && isnan(builder_get_constant(self, r));
}

static reference simplify_absorbing_product(builder *self, reference a, reference b) {
  const reference factor = is_constant(a) ? a : b;
  if (has_value(self, factor, 0))
    return ZERO;
  if (is_constant(factor) && isfinite(builder_get_constant(self, factor)))
    return builder_apply_op(self, OP_MULTIPLY, a, b, ZERO);
  return intern_node(self, OP_ABSORBING_MULTIPLY, a, b, ZERO);
}

/* Applies only identities that also hold for NaN and infinities. */
static reference simplify_op(builder *self, int op, reference a, reference b, reference c) {
  if (op == OP_SELECT)
    return simplify_select(self, a, b, c);
  if (op == OP_LOOKUP)
    return simplify_lookup(self, a, b, c);
  if (op == OP_ABSORBING_MULTIPLY)
    return simplify_absorbing_product(self, a, b);
  /* Missing data stay constant, so that `na.rm` can drop them. */
  const reference missing = is_nan_constant(self, a) ? a : is_nan_constant(self, b) ? b : c;
  const bool absorbs_nan =
      op == OP_POWER || op == OP_AND || op == OP_OR || op == OP_C_LESS || op == OP_C_LESS_EQUAL;
  if (is_nan_constant(self, missing) && !absorbs_nan)
    return missing;
  if (op == OP_POWER && has_value(self, b, 2))
    return builder_apply_op(self, OP_MULTIPLY, a, a, ZERO);
  const bool adds = op == OP_ADD || op == OP_SUBTRACT;
  if ((adds || op == OP_MULTIPLY || op == OP_DIVIDE || op == OP_POWER) && has_value(self, b, !adds))
    return a;
  if ((op == OP_ADD || op == OP_MULTIPLY) && has_value(self, a, !adds))
    return b;
  if ((op == OP_AND || op == OP_OR) &&
      (has_value(self, a, op == OP_OR) || has_value(self, b, op == OP_OR)))
    return op == OP_OR ? ONE : ZERO;
  return intern_node(self, op, a, b, c);
}

reference builder_apply_op(builder *self, int op, reference a, reference b, reference c) {
  const int arity = operations[op].arity;
  b = arity > 1 ? b : ZERO;
  c = arity > 2 ? c : ZERO;
  if (op == OP_AVOID_TIE && !((get_rounding(self, a) | get_rounding(self, b)) & INEXACT))
    return a;
  if (!is_constant(a) || !is_constant(b) || !is_constant(c))
    return simplify_op(self, op, a, b, c);
  const double values[] = {builder_get_constant(self, a), builder_get_constant(self, b),
                           builder_get_constant(self, c)};
  return builder_add_constant(self, operation_compute_value(op, values));
}

static void fold_matrix(builder *self, int op, matrix_shape shape, const reference *operands,
                        reference *results) {
  const matrix_sizes sizes = matrix_get_sizes(op, shape);
  const int64_t count = sizes.operands[0] + sizes.operands[1];
  double *values = calloc((size_t)(count + sizes.result), sizeof(double));
  self->full |= !values;
  if (!values)
    return;
  for (int64_t i = 0; i < count; i++)
    values[i] = builder_get_constant(self, operands[i]);
  matrix_evaluate_op(op, shape, values, values + sizes.operands[0], values + count);
  for (int64_t i = 0; i < sizes.result; i++)
    results[i] = builder_add_constant(self, values[count + i]);
  free(values);
}

void builder_apply_matrix_op(builder *self, int op, matrix_shape shape, const reference *operands,
                             reference *results) {
  const matrix_sizes sizes = matrix_get_sizes(op, shape);
  const int64_t count = sizes.operands[0] + sizes.operands[1];
  bool constant = op != OP_TABLE;
  for (int64_t i = 0; i < count; i++)
    constant &= is_constant(operands[i]);
  for (int64_t i = 0; i < sizes.result; i++)
    results[i] = ZERO;
  if (constant) {
    fold_matrix(self, op, shape, operands, results);
    return;
  }
  const int start = self->list_length, newest = self->node_count;
  self->lists = reserve_array(self, self->lists, &self->list_capacity, start + SHAPE_INTS + count,
                              sizeof(int), MAX_CONSTANTS);
  if (self->full)
    return;
  memcpy(self->lists + start, (int[]){shape.rows, shape.inner, shape.columns},
         SHAPE_INTS * sizeof(int));
  memcpy(self->lists + start + SHAPE_INTS, operands, (size_t)count * sizeof(int));
  const reference first = intern_node(self, op, start, (int)count, 0);
  if (first == newest) {
    self->list_length += SHAPE_INTS + (int)count;
    for (int64_t i = 1; i < sizes.result; i++)
      append_node(self, (node){OP_OUTPUT, self->nodes[first].rounding, .operands = {first}});
  }
  for (int i = 0; !self->full && i < sizes.result; i++)
    results[i] = first + i;
}

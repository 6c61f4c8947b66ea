/* Which ops have steps, and the attributes that hold them. */
#include "compiler/fused_steps.h"

#include "compiler/arithmetic.h"
#include "ir/op_def.h"
#include "ops/math/elementwise.h"
#include "ops/math/fused/program.h"

typedef enum { NOT_FUSED, PLAIN, LEAKY_RELU, CLIP, CUBE } recipe_kind;

/* PLAIN applies one op: to the one operand, or to all of them from left to right. */
typedef struct {
  recipe_kind kind;
  tfrt_shape_rule rule;
  int op;
} recipe;

static bool is_all_float32(const tfrt_op *op) {
  if (op->result_count != 1 || op->results[0].type.dtype != TFRT_FLOAT32 || op->region_count)
    return false;
  for (size_t i = 0; i < op->operand_count; i++) {
    tfrt_type type = tfrt_op_operand(op, i)->type;
    if (type.dtype != TFRT_FLOAT32 || type.is_ref) return false;
  }
  return true;
}

static recipe recipe_by_name(const tfrt_op *op) {
  float exponent = 0;
  if (tfrt_op_is(op, "tf.Pow") && tfrt_is_float_scalar(tfrt_op_operand(op, 1), &exponent)) {
    if (exponent == 2) return (recipe){PLAIN, TFRT_RULE_UNARY, TFRT_UNARY_SQUARE};
    if (exponent == 3) return (recipe){CUBE};
  }
  if (tfrt_op_is(op, "tf.AddN") && op->operand_count > 1) {
    return (recipe){PLAIN, TFRT_RULE_SAME, TFRT_BINARY_ADD};
  }
  if (tfrt_op_is(op, "tf.BiasAdd") &&
      strcmp(tfrt_op_text(op, "data_format", "NHWC"), "NHWC") == 0) {
    return (recipe){PLAIN, TFRT_RULE_BIAS, TFRT_BINARY_ADD};
  }
  const tfrt_attr *alpha =
      tfrt_op_is(op, "tf.LeakyRelu") ? tfrt_op_attr_or_default(op, "alpha") : NULL;
  if (alpha && alpha->kind == TFRT_ATTR_FLOAT) return (recipe){LEAKY_RELU};
  return (recipe){tfrt_op_is(op, "tf.ClipByValue") ? CLIP : NOT_FUSED};
}

static recipe recipe_of(const tfrt_compilation *compilation, const tfrt_op *op) {
  const tfrt_kernel_def *def = op->operand_count && is_all_float32(op)
                                   ? tfrt_registry_find(compilation->registry, op)
                                   : NULL;
  if (!def) return (recipe){NOT_FUSED};
  tfrt_status fault = tfrt_op_verify(op);
  tfrt_status_release(fault);
  if (fault) return (recipe){NOT_FUSED};
  tfrt_unary_op unary;
  tfrt_binary_op binary;
  if (tfrt_kernel_unary_op(def, &unary) && tfrt_fused_has_op(TFRT_RULE_UNARY, unary)) {
    return (recipe){PLAIN, TFRT_RULE_UNARY, (int)unary};
  }
  if (tfrt_kernel_binary_op(def, &binary) && tfrt_fused_has_op(TFRT_RULE_BROADCAST, binary)) {
    return (recipe){PLAIN, TFRT_RULE_BROADCAST, (int)binary};
  }
  return recipe_by_name(op);
}

size_t tfrt_fused_step_count(const tfrt_compilation *compilation, const tfrt_op *op) {
  recipe found = recipe_of(compilation, op);
  switch (found.kind) {
    case NOT_FUSED: return 0;
    case PLAIN: return found.rule == TFRT_RULE_UNARY ? 1 : op->operand_count - 1;
    case LEAKY_RELU: return 1;
    default: return 2;
  }
}

size_t tfrt_fused_part_count(const tfrt_op *op) {
  enum { FEWEST_PARTS = 4 };
  if (op->result_count != 1 || op->operand_count < FEWEST_PARTS) return 0;
  if (tfrt_computed_by(op->results, "tf.Pack")) return op->operand_count;
  if (!tfrt_computed_by(op->results, "tf.ConcatV2")) return 0;
  const tfrt_tensor *axis = tfrt_index_constant(tfrt_op_operand(op, op->operand_count - 1));
  return axis && !axis->rank && op->operand_count > FEWEST_PARTS ? op->operand_count - 1 : 0;
}

/* Values are numbered once all the operands and constants are known. Until then a value's mark is a
 * reference: its kind, and its position among those of that kind. */
typedef enum { UNSEEN, OPERAND, CONSTANT, STEP, KINDS } value_kind;

static size_t reference(value_kind kind, size_t position) { return position * KINDS + kind; }

typedef struct {
  tfrt_shape_rule rule;
  int op;
  size_t a, b;
} step;

typedef struct {
  tfrt_compilation *compilation;
  tfrt_module *module;
  tfrt_arena *scratch;
  TFRT_VECTOR(tfrt_value *) operands;
  TFRT_VECTOR(tfrt_attr) constants, origins; /* In the module's arena. */
  TFRT_VECTOR(step) steps;
  const char *origin; /* Of the steps being added. */
} writer;

static tfrt_status add_constant(writer *self, tfrt_tensor *tensor, size_t *out_reference) {
  *out_reference = reference(CONSTANT, self->constants.count);
  return TFRT_PUSH(&self->module->arena, &self->constants, tfrt_tensor_attr(tensor));
}

static tfrt_status refer_to(writer *self, const tfrt_op *op, size_t index, size_t *out_reference) {
  tfrt_value *value = tfrt_op_operand(op, index);
  if (value->mark.number == UNSEEN && tfrt_value_constant(value)) {
    TFRT_TRY(add_constant(self, tfrt_value_constant(value), &value->mark.number));
  } else if (value->mark.number == UNSEEN) {
    value->mark.number = reference(OPERAND, self->operands.count);
    TFRT_TRY(TFRT_PUSH(self->scratch, &self->operands, value));
  }
  *out_reference = value->mark.number;
  return NULL;
}

/* Makes `*running` the result of a step on itself and `b`. */
static tfrt_status add_step(writer *self, tfrt_shape_rule rule, int op, size_t *running, size_t b) {
  TFRT_TRY(TFRT_PUSH(self->scratch, &self->steps, (step){rule, op, *running, b}));
  *running = reference(STEP, self->steps.count - 1);
  return TFRT_PUSH(&self->module->arena, &self->origins, tfrt_string_attr(self->origin));
}

static tfrt_status add_slope(writer *self, const tfrt_op *op, size_t *out_reference) {
  float alpha = (float)tfrt_op_attr_or_default(op, "alpha")->real;
  tfrt_tensor *slope;
  TFRT_TRY(tfrt_tensor_from(tfrt_memory_pool(self->module->arena.memory), TFRT_FLOAT32, 0, NULL,
                            &alpha, &slope));
  TFRT_TRY(tfrt_module_hold(self->module, slope));
  return add_constant(self, slope, out_reference);
}

const char *tfrt_fused_origin(tfrt_module *module, const tfrt_op *op) {
  const tfrt_location *at = &op->location;
  const char *name = tfrt_op_short_name(op);
  if (at->node) return tfrt_arena_format(&module->arena, "node '%s' (%s)", at->node, name);
  if (!at->line) return name;
  return tfrt_arena_format(&module->arena, "%s at %u:%u", name, at->line, at->column);
}

static tfrt_status add_op(writer *self, tfrt_op *op) {
  recipe found = recipe_of(self->compilation, op);
  self->origin = tfrt_fused_origin(self->module, op);
  if (!self->origin) return tfrt_out_of_memory();
  size_t *running = &op->results[0].mark.number, other;
  TFRT_TRY(refer_to(self, op, 0, running));
  size_t first = *running;
  switch (found.kind) {
    case LEAKY_RELU:
      TFRT_TRY(add_slope(self, op, &other));
      return add_step(self, TFRT_RULE_BROADCAST, TFRT_BINARY_LEAKY_RELU, running, other);
    case CLIP:
      TFRT_TRY(refer_to(self, op, 2, &other));
      TFRT_TRY(add_step(self, TFRT_RULE_BOUND, TFRT_BINARY_MIN, running, other));
      TFRT_TRY(refer_to(self, op, 1, &other));
      return add_step(self, TFRT_RULE_BOUND, TFRT_BINARY_MAX, running, other);
    case CUBE:
      TFRT_TRY(add_step(self, TFRT_RULE_UNARY, TFRT_UNARY_SQUARE, running, first));
      return add_step(self, TFRT_RULE_SAME, TFRT_BINARY_MUL, running, first);
    default: break;
  }
  if (found.rule == TFRT_RULE_UNARY) return add_step(self, found.rule, found.op, running, first);
  for (size_t i = 1; i < op->operand_count; i++) {
    TFRT_TRY(refer_to(self, op, i, &other));
    TFRT_TRY(add_step(self, found.rule, found.op, running, other));
  }
  return NULL;
}

static tfrt_attr number_of(const writer *self, size_t value) {
  size_t number = value / KINDS;
  if (value % KINDS > OPERAND) number += self->operands.count;
  if (value % KINDS > CONSTANT) number += self->constants.count;
  return tfrt_int_attr((int64_t)number);
}

static tfrt_status create_op(writer *self, tfrt_op *anchor, tfrt_value *const *results,
                             size_t result_count, tfrt_op **out_op) {
  tfrt_attr *fields, *numbers;
  tfrt_type *types;
  TFRT_TRY(TFRT_ARENA_NEW(&self->module->arena, fields, self->steps.count * TFRT_STEP_FIELDS));
  TFRT_TRY(TFRT_ARENA_NEW(&self->module->arena, numbers, result_count));
  TFRT_TRY(TFRT_ARENA_NEW(self->scratch, types, result_count));
  for (size_t i = 0; i < self->steps.count; i++) {
    const step *from = &self->steps.items[i];
    tfrt_attr *to = fields + i * TFRT_STEP_FIELDS;
    to[TFRT_STEP_RULE] = tfrt_int_attr(from->rule);
    to[TFRT_STEP_OP] = tfrt_int_attr(from->op);
    to[TFRT_STEP_A] = number_of(self, from->a);
    to[TFRT_STEP_B] = number_of(self, from->b);
  }
  for (size_t i = 0; i < result_count; i++) {
    numbers[i] = number_of(self, results[i]->mark.number);
    types[i] = results[i]->type;
  }
  const tfrt_named_attr attrs[] = {
      {"constants", tfrt_list_attr(self->constants.items, self->constants.count)},
      {"origins", tfrt_list_attr(self->origins.items, self->origins.count)},
      {"results", tfrt_list_attr(numbers, result_count)},
      {"steps", tfrt_list_attr(fields, self->steps.count * TFRT_STEP_FIELDS)},
  };
  tfrt_op_spec spec = {.name = TFRT_FUSED_ELEMENTWISE,
                       .operands = self->operands.items,
                       .operand_count = self->operands.count,
                       .result_types = types,
                       .result_count = result_count,
                       .attrs = {attrs, TFRT_COUNT_OF(attrs)}};
  return tfrt_op_create_before(self->module, anchor, &spec, out_op);
}

/* A value that nothing uses is a result too, so that every step is still checked. */
static bool is_result(const writer *self, const tfrt_value *value) {
  TFRT_FOR_EACH_USE (use, value) {
    if (use->user->mark.pointer != self) return true;
  }
  return !value->uses;
}

tfrt_status tfrt_fuse_ops(tfrt_compilation *compilation, tfrt_op *const *members, size_t count) {
  writer *self = &(writer){compilation, compilation->module, &compilation->scratch};
  for (size_t i = 0; i < count; i++) {
    TFRT_FOR_EACH_USE (use, members[i]->results) use->user->mark.pointer = NULL;
    for (size_t j = 0; j < members[i]->operand_count; j++) {
      tfrt_op_operand(members[i], j)->mark.number = UNSEEN;
    }
  }
  for (size_t i = 0; i < count; i++) {
    members[i]->mark.pointer = self;
    TFRT_TRY(add_op(self, members[i]));
  }
  TFRT_VECTOR(tfrt_value *) results = {0};
  for (size_t i = 0; i < count; i++) {
    if (is_result(self, members[i]->results))
      TFRT_TRY(TFRT_PUSH(self->scratch, &results, members[i]->results));
  }
  tfrt_op *fused;
  TFRT_TRY(create_op(self, members[count - 1], results.items, results.count, &fused));
  for (size_t i = 0; i < results.count; i++)
    tfrt_value_replace(results.items[i], &fused->results[i]);
  for (size_t i = count; i--;) tfrt_op_erase(members[i]);
  return NULL;
}

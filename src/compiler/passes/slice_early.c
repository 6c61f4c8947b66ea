/* A model that ends in y[:, 0] or y[:, -1], as classifiers and decoders of sequences do, needs that
 * position alone from the layers before it that treat each position by itself. So the input of
 * those layers goes through "fused.one_position". The slice stays: the first or last of one
 * position is that position. */
#include "compiler/arithmetic.h"
#include "compiler/pass.h"
#include "ir/op_def.h"
#include "ops/math/fused/layer_norm.h"
#include "tensor/values.h"

enum { MOST_OPS = 32, MOST_INPUTS = 8, POSITION_AXIS = 1 };

/* The ops whose results reach nothing but the slice, last first, and the values that they read. */
typedef struct {
  tfrt_op *ops[MOST_OPS];
  size_t op_count;
  struct {
    tfrt_value *value;
    size_t uses;
  } inputs[MOST_INPUTS];
  size_t input_count;
} region;

static bool takes_an_end(const tfrt_op *slice, bool *out_is_last) {
  const tfrt_tensor *begin = tfrt_index_constant(tfrt_op_operand(slice, 1));
  const int64_t bit = 1 << POSITION_AXIS, up_to_bit = 2 * bit - 1;
  if (!begin || begin->count <= POSITION_AXIS) return false;
  int64_t position = tfrt_tensor_int_at(begin, POSITION_AXIS);
  *out_is_last = position == -1;
  return (position == 0 || position == -1) && tfrt_int_or(slice, "shrink_axis_mask", 0) & bit &&
         !(tfrt_int_or(slice, "begin_mask", bit) & bit) &&
         !(tfrt_int_or(slice, "ellipsis_mask", bit) & up_to_bit) &&
         !(tfrt_int_or(slice, "new_axis_mask", bit) & up_to_bit);
}

static bool multiplies_by_matrix(const tfrt_op *dense) {
  const tfrt_attr *packed = tfrt_op_attr(dense, "packed_shape", TFRT_ATTR_LIST);
  const tfrt_tensor *weights = tfrt_value_constant(tfrt_op_operand(dense, 1));
  return weights && (packed ? (int)packed->list.count : weights->rank) == 2 &&
         tfrt_int_or(dense, "summed_axes", 0) == 1;
}

static bool adds_no_axes(const tfrt_op *norm, const char *name) {
  const tfrt_attr *row = tfrt_op_attr(norm, name, TFRT_ATTR_TENSOR);
  return !row || row->tensor.value->rank <= POSITION_AXIS + 2;
}

/* Given operands with an axis after the positions, and constants that are at most vectors. */
static bool keeps_positions_apart(const tfrt_op *op) {
  static const char *const names[] = {"tf.AddV2",   "tf.Sub",         "tf.Mul",     "tf.Relu",
                                      "tf.Tanh",    "tf.Sigmoid",     "tf.Softmax", "tf.LogSoftmax",
                                      "fused.gelu", "fused.gelu_tanh"};
  if (!op || op->result_count != 1 || op->results->type.dtype != TFRT_FLOAT32) return false;
  bool is_dense = tfrt_op_is(op, "fused.Dense") && op->operand_count >= 2;
  for (size_t i = 0; i < op->operand_count; i++) {
    const tfrt_tensor *constant = tfrt_value_constant(tfrt_op_operand(op, i));
    if (constant && (constant->rank > 1 || (is_dense && i == 0)) && !(is_dense && i == 1))
      return false;
  }
  if (is_dense) return multiplies_by_matrix(op);
  if (tfrt_op_is(op, TFRT_FUSED_LAYER_NORM)) {
    int64_t axis = tfrt_int_or(op, "axis", 0);
    return (axis == -1 || axis > POSITION_AXIS) && adds_no_axes(op, "gamma") &&
           adds_no_axes(op, "beta");
  }
  for (size_t i = 0; i < TFRT_COUNT_OF(names); i++) {
    if (tfrt_op_is(op, names[i])) return true;
  }
  return false;
}

static bool add_use(region *r, tfrt_value *value) {
  if (tfrt_value_constant(value)) return true;
  size_t i = 0;
  while (i < r->input_count && r->inputs[i].value != value) i++;
  if (i == MOST_INPUTS) return false;
  if (i == r->input_count) r->inputs[r->input_count++].uses = 0;
  r->inputs[i].value = value;
  r->inputs[i].uses++;
  return true;
}

static bool has_only(const tfrt_value *value, size_t uses) {
  const tfrt_use *use = value->uses;
  for (; use && uses; uses--) use = use->next;
  return !use;
}

/* Takes in one more op, if there is one. */
static bool grow(region *r) {
  for (size_t i = 0; r->op_count < MOST_OPS && i < r->input_count; i++) {
    tfrt_op *op = r->inputs[i].value->producer;
    if (!has_only(r->inputs[i].value, r->inputs[i].uses) || !keeps_positions_apart(op)) continue;
    r->inputs[i] = r->inputs[--r->input_count];
    r->ops[r->op_count++] = op;
    for (size_t j = 0; j < op->operand_count; j++) {
      if (!add_use(r, tfrt_op_operand(op, j))) return false;
    }
    return true;
  }
  return false;
}

static tfrt_status narrow(tfrt_module *module, tfrt_op *slice, bool is_last) {
  region r = {0};
  add_use(&r, tfrt_op_operand(slice, 0));
  /* Only with one input: two might differ in length, which must remain an error. */
  tfrt_value *input = NULL;
  size_t op_count = 0;
  for (bool has_product = false; grow(&r);) {
    has_product |= tfrt_op_is(r.ops[r.op_count - 1], "fused.Dense");
    if (!has_product || r.input_count != 1) continue;
    input = r.inputs[0].value;
    op_count = r.op_count;
  }
  if (!input || input->type.dtype != TFRT_FLOAT32) return NULL;
  tfrt_named_attr attr = {"is_last", tfrt_bool_attr(is_last)};
  tfrt_type type = tfrt_unranked_type(TFRT_FLOAT32);
  tfrt_op_spec spec = {"fused.one_position", &input, 1, &type, 1, .attrs = {&attr, 1}};
  tfrt_op *position;
  TFRT_TRY(tfrt_op_create_before(module, slice, &spec, &position));
  while (op_count--) {
    tfrt_op *op = r.ops[op_count];
    for (size_t i = 0; i < op->operand_count; i++) {
      if (tfrt_op_operand(op, i) == input) tfrt_op_set_operand(op, i, position->results);
    }
    tfrt_op_move_before(op, slice);
  }
  return NULL;
}

tfrt_status tfrt_slice_early(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf.StridedSlice")) return NULL;
  TFRT_FOR_EACH_NESTED_OP (op, &compilation->module->body) {
    bool is_last;
    if (op->result_count == 1 && tfrt_computed_by(op->results, "tf.StridedSlice") &&
        takes_an_end(op, &is_last)) {
      TFRT_TRY(narrow(compilation->module, op, is_last));
    }
  }
  return NULL;
}

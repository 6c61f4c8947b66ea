/* Follows a product's only user, and that one's, for as long as the epilogue can do their work.
 * Only constants decide: declared shapes may be wrong. */
#include "compiler/products/tail.h"

#include <float.h>
#include <math.h>

#include "compiler/products/activations.h"
#include "ir/op_def.h"
#include "ops/math/broadcast.h"
#include "tensor/values.h"

typedef struct {
  tfrt_tail *tail;
  tfrt_value *value; /* The result so far. */
  bool is_reshaped;
  double *scale, *bias; /* Of the op at hand: it gives x * scale + bias. */
} walk;

static const tfrt_tensor *float_constant(const tfrt_op *op, size_t operand) {
  const tfrt_tensor *constant = tfrt_value_constant(tfrt_op_operand(op, operand));
  return constant && constant->dtype == TFRT_FLOAT32 ? constant : NULL;
}

/* Reads a constant that varies only with the channel, and that leaves the shape as it is. */
static bool read_broadcast(const tfrt_tail *tail, const tfrt_tensor *constant, double *out) {
  const tfrt_shape *channels = &tail->channels;
  tfrt_shape merged = *channels;
  if (!constant || !tfrt_broadcast_merge(&merged, constant->rank, constant->dims) ||
      !tfrt_dims_equal(merged.rank, merged.dims, channels->rank, channels->dims)) {
    return false;
  }
  tfrt_stretch stretch;
  tfrt_stretch_init(&stretch, constant->rank, constant->dims, channels->rank, channels->dims);
  for (size_t i = 0; i < tail->count; i++) {
    out[i] = ((const float *)constant->data)[tfrt_stretch_offset(&stretch, i)];
  }
  return true;
}

/* Reads a vector that lies along the axis that the op's "data_format" names. */
static bool read_vector(const tfrt_tail *tail, const tfrt_op *op, size_t operand, double *out) {
  const tfrt_tensor *constant = float_constant(op, operand);
  const tfrt_shape *channels = &tail->channels;
  bool is_first = tfrt_starts_with(tfrt_op_text(op, "data_format", ""), "NC");
  if (!constant || constant->rank != 1 || channels->rank < 2 ||
      is_first != tail->is_channels_first) {
    return false;
  }
  /* An addend may have stretched an axis of size one, or put axes before the first. */
  if (tail->addend && (is_first || constant->count == 1)) return false;
  if (constant->count != channels->dims[is_first ? 1 : channels->rank - 1] ||
      (is_first && (size_t)constant->count != tail->count) ||
      (constant->count == 1 && tail->count > 1)) {
    return false;
  }
  for (size_t i = 0; i < tail->count; i++) {
    out[i] = ((const float *)constant->data)[i % (size_t)constant->count];
  }
  return true;
}

static bool read_batch_norm(const walk *w, const tfrt_op *op) {
  const tfrt_attr *is_training = tfrt_op_attr_or_default(op, "is_training");
  const tfrt_attr *epsilon = tfrt_op_attr_or_default(op, "epsilon");
  int rank = w->tail->channels.rank;
  if (!is_training || is_training->kind != TFRT_ATTR_BOOL || is_training->flag || !epsilon ||
      epsilon->kind != TFRT_ATTR_FLOAT || op->operand_count != 5 || (rank != 4 && rank != 5) ||
      !w->tail->is_rank_known || w->tail->addend) {
    return false;
  }
  for (size_t i = 1; i < op->result_count; i++) {
    if (op->results[i].uses) return false;
  }
  for (size_t i = 1; i < op->operand_count; i++) {
    if (!read_vector(w->tail, op, i, w->scale)) return false;
  }
  for (size_t i = 0; i < w->tail->count; i++) {
    double values[4];
    for (size_t j = 0; j < 4; j++) {
      const tfrt_tensor *vector = float_constant(op, j + 1);
      values[j] = ((const float *)vector->data)[i % (size_t)vector->count];
    }
    w->scale[i] = values[0] / sqrt(values[3] + epsilon->real);
    w->bias[i] = values[1] - values[2] * w->scale[i];
  }
  return true;
}

static bool is_addition(const tfrt_op *op) {
  return op->operand_count == 2 && (tfrt_op_is(op, "tf.AddV2") || tfrt_op_is(op, "tf.Add"));
}

static bool read_affine(const walk *w, const tfrt_op *op) {
  size_t count = w->tail->count, other = tfrt_op_operand(op, 0) == w->value;
  for (size_t i = 0; i < count; i++) {
    w->scale[i] = 1;
    w->bias[i] = 0;
  }
  if (tfrt_starts_with(op->name, "tf.FusedBatchNorm")) return other && read_batch_norm(w, op);
  if (op->operand_count != 2 || op->result_count != 1) return false;
  if (tfrt_op_is(op, "tf.BiasAdd")) return other && read_vector(w->tail, op, 1, w->bias);
  const tfrt_tensor *constant = float_constant(op, other);
  if (is_addition(op)) return read_broadcast(w->tail, constant, w->bias);
  if (tfrt_op_is(op, "tf.Mul")) return read_broadcast(w->tail, constant, w->scale);
  if (tfrt_op_is(op, "tf.Sub") && read_broadcast(w->tail, constant, w->bias)) {
    for (size_t i = 0; i < count; i++) (other ? w->bias : w->scale)[i] *= -1;
    return true;
  }
  if (tfrt_op_is(op, "tf.RealDiv") && other && read_broadcast(w->tail, constant, w->scale)) {
    for (size_t i = 0; i < count; i++) w->scale[i] = 1 / w->scale[i];
    return true;
  }
  return false;
}

static bool fits_a_float(double value) {
  return value == 0 || (fabs(value) >= FLT_MIN && fabs(value) <= FLT_MAX);
}

static bool absorb_affine(const walk *w, tfrt_op *op) {
  tfrt_tail *tail = w->tail;
  if (!read_affine(w, op)) return false;
  for (size_t i = 0; i < tail->count; i++) {
    if (tail->addend && w->scale[i] != 1) return false;
    w->bias[i] += tail->bias[i] * w->scale[i];
    w->scale[i] *= tail->scale[i];
    if (!fits_a_float(w->scale[i]) || !(fabs(w->bias[i]) <= FLT_MAX)) return false;
  }
  memcpy(tail->scale, w->scale, tail->count * sizeof(double));
  memcpy(tail->bias, w->bias, tail->count * sizeof(double));
  tfrt_value_replace(op->results, w->value);
  tfrt_op_erase(op);
  return true;
}

static bool absorb_addend(const walk *w, tfrt_op *op) {
  tfrt_tail *tail = w->tail;
  if (!is_addition(op) || op->result_count != 1 || tail->addend || w->is_reshaped) return false;
  tfrt_value *other = tfrt_op_operand(op, tfrt_op_operand(op, 0) == w->value);
  /* A constant nearly always broadcasts, which an elementwise op does faster. */
  if (other->type.dtype != TFRT_FLOAT32 || tfrt_value_constant(other)) return false;
  tail->addend = other;
  tfrt_op_move_before(w->value->producer, op);
  tfrt_op_replace(op, &w->value);
  return true;
}

/* The rank after a reshaping that leaves the channels last, else 0. */
static int rank_after(const tfrt_tail *tail, const tfrt_op *op) {
  int rank = tail->channels.rank;
  if (tfrt_op_is(op, "tf.Reshape") && op->operand_count == 2) {
    const tfrt_tensor *shape = tfrt_value_constant(tfrt_op_operand(op, 1));
    bool keeps_channels = shape && tfrt_dtype_in(shape->dtype, TFRT_INDEX_TYPES) &&
                          shape->rank == 1 && shape->count && shape->count <= TFRT_MAX_RANK &&
                          tfrt_tensor_int_at(shape, shape->count - 1) == (int64_t)tail->count;
    return keeps_channels ? (int)shape->count : 0;
  }
  const tfrt_attr *axes = tfrt_op_attr(op, "squeeze_dims", TFRT_ATTR_LIST);
  if (!tfrt_op_is(op, "tf.Squeeze") || !tail->is_rank_known || !axes || !axes->list.count ||
      axes->list.count >= (size_t)rank || tail->channels.dims[rank - 1] != (int64_t)tail->count) {
    return 0;
  }
  uint64_t squeezed = 0;
  for (size_t i = 0; i < axes->list.count; i++) {
    const tfrt_attr *axis = &axes->list.items[i];
    if (axis->kind != TFRT_ATTR_INT || axis->integer < -rank || axis->integer >= rank) return 0;
    squeezed |= (uint64_t)1 << (axis->integer + rank) % rank;
  }
  return squeezed >> (rank - 1) ? 0 : rank - __builtin_popcountll(squeezed);
}

/* Conv1D, for one, squeezes its result before it adds the bias. The reshaping stays. */
static bool pass_reshaping(walk *w, tfrt_op *op) {
  tfrt_tail *tail = w->tail;
  if (tail->is_channels_first || tail->addend || op->result_count != 1) return false;
  int rank = rank_after(tail, op);
  if (!rank) return false;
  tail->channels.rank = rank;
  for (int i = 0; i < rank; i++) tail->channels.dims[i] = i + 1 < rank ? 1 : (int64_t)tail->count;
  tail->is_rank_known = true;
  w->value = op->results;
  w->is_reshaped = true;
  return true;
}

tfrt_status tfrt_tail_absorb(tfrt_arena *arena, tfrt_op *product, tfrt_tail *tail) {
  size_t count = tail->count =
      (size_t)tfrt_dims_product(tail->channels.dims, 0, tail->channels.rank);
  TFRT_TRY(TFRT_ARENA_NEW(arena, tail->scale, 4 * count));
  tail->bias = tail->scale + count;
  for (size_t i = 0; i < count; i++) tail->scale[i] = 1;
  walk w = {tail, product->results, false, tail->bias + count, tail->bias + 2 * count};
  for (tfrt_op *op; (op = tfrt_value_only_user(w.value));) {
    bool is_candidate =
        op->block == product->block && op->result_count && op->results->type.dtype == TFRT_FLOAT32;
    if (!is_candidate ||
        !(absorb_affine(&w, op) || absorb_addend(&w, op) || pass_reshaping(&w, op))) {
      break;
    }
  }
  tail->activation = tfrt_activation_absorb(w.value, tail->channels.rank);
  return NULL;
}

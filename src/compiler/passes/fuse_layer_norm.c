/* Makes "fused.layer_norm" of the three ways in which models write it. With s = rsqrt(variance +
 * epsilon), and constant gamma and beta, of which either may be absent:
 *
 *   x * (s * gamma) + (beta - mean * (s * gamma))     Keras 3, and Keras 2 with a small epsilon
 *   (x - mean) * s * gamma + beta                     by hand
 *   a training batch norm of [1, rows, length, 1]     Keras 2 otherwise */
#include "compiler/arithmetic.h"
#include "compiler/pass.h"
#include "ir/op_def.h"
#include "ops/math/fused/layer_norm.h"
#include "tensor/values.h"

typedef struct {
  tfrt_value *x;
  const tfrt_value *mean;
  int64_t axis;
  float epsilon;
  tfrt_tensor *gamma, *beta;
} layer_norm;

/* The operand of a Mean that keeps its one constant axis, else NULL. */
static tfrt_value *averaged(const tfrt_value *value, int64_t *out_axis) {
  const tfrt_op *op = tfrt_computed_by(value, "tf.Mean");
  const tfrt_tensor *axes = op ? tfrt_value_constant(tfrt_op_operand(op, 1)) : NULL;
  if (!axes || axes->count != 1 || !tfrt_flag_is(op, "keep_dims", true)) return NULL;
  *out_axis = tfrt_tensor_int_at(axes, 0);
  return tfrt_op_operand(op, 0);
}

/* Notes x and its mean, if `mean` is one along the variance's axis. */
static bool match_mean(tfrt_value *x, const tfrt_value *mean, layer_norm *norm) {
  int64_t axis;
  norm->x = x;
  norm->mean = mean;
  return x && averaged(mean, &axis) == x && axis == norm->axis;
}

static bool match_operands(const tfrt_op *op, layer_norm *norm) {
  return op && match_mean(tfrt_op_operand(op, 0), tfrt_op_operand(op, 1), norm);
}

static bool match_variance(const tfrt_value *variance, layer_norm *norm) {
  const tfrt_value *squares = averaged(variance, &norm->axis);
  if (squares) {
    return match_operands(tfrt_computed_by(squares, "tf.SquaredDifference"), norm) ||
           match_operands(tfrt_computed_by(tfrt_argument_of(squares, "tf.Square"), "tf.Sub"), norm);
  }
  /* The mean of the squares less the square of the mean, perhaps kept from going below zero. */
  float floor;
  const tfrt_value *bounded = tfrt_partner_of_scalar(variance, "tf.Maximum", &floor);
  const tfrt_op *difference =
      tfrt_computed_by(bounded && floor == 0 ? bounded : variance, "tf.Sub");
  if (!difference) return false;
  squares = averaged(tfrt_op_operand(difference, 0), &norm->axis);
  return match_mean(tfrt_argument_of(squares, "tf.Square"),
                    tfrt_argument_of(tfrt_op_operand(difference, 1), "tf.Square"), norm);
}

/* `root` is "tf.Rsqrt" or "tf.Sqrt". */
static bool match_spread(const tfrt_value *value, const char *root, layer_norm *norm) {
  const tfrt_value *sum = tfrt_argument_of(value, root);
  return match_variance(tfrt_partner_of_scalar(sum, "tf.AddV2", &norm->epsilon), norm);
}

static tfrt_tensor *as_row(const tfrt_value *value) {
  tfrt_tensor *tensor = value ? tfrt_value_constant(value) : NULL;
  return tensor && tfrt_is_layer_norm_row(tensor) ? tensor : NULL;
}

/* If that binary op has a constant row, takes it and returns the other operand; else `value`. */
static const tfrt_value *strip_row(const tfrt_value *value, const char *name,
                                   tfrt_tensor **out_row) {
  const tfrt_op *op = tfrt_computed_by(value, name);
  *out_row = NULL;
  for (size_t i = 0; op && i < 2; i++) {
    if ((*out_row = as_row(tfrt_op_operand(op, i)))) return tfrt_op_operand(op, 1 - i);
  }
  return value;
}

static bool match_shift(const tfrt_value *shift, const tfrt_value *scale, layer_norm *norm) {
  const tfrt_op *difference = tfrt_computed_by(shift, "tf.Sub");
  if (difference) {
    norm->beta = as_row(tfrt_op_operand(difference, 0));
    return norm->beta &&
           tfrt_partner_in(tfrt_op_operand(difference, 1), "tf.Mul", scale) == norm->mean;
  }
  shift = strip_row(shift, "tf.AddV2", &norm->beta);
  return tfrt_argument_of(tfrt_partner_in(shift, "tf.Mul", scale), "tf.Neg") == norm->mean;
}

static bool match_scale_and_shift(const tfrt_value *value, layer_norm *norm) {
  const tfrt_op *sum = tfrt_computed_by(value, "tf.AddV2");
  for (size_t i = 0; sum && i < 4; i++) {
    const tfrt_op *scaled = tfrt_computed_by(tfrt_op_operand(sum, i / 2), "tf.Mul");
    if (!scaled) continue;
    const tfrt_value *scale = tfrt_op_operand(scaled, i % 2);
    if (match_spread(strip_row(scale, "tf.Mul", &norm->gamma), "tf.Rsqrt", norm) &&
        norm->x == tfrt_op_operand(scaled, 1 - i % 2) &&
        match_shift(tfrt_op_operand(sum, 1 - i / 2), scale, norm)) {
      return true;
    }
  }
  return false;
}

static bool is_centered(const tfrt_value *value, const layer_norm *norm) {
  const tfrt_op *op = tfrt_computed_by(value, "tf.Sub");
  return op && tfrt_op_operand(op, 0) == norm->x && tfrt_op_operand(op, 1) == norm->mean;
}

static bool match_centered(const tfrt_value *value, layer_norm *norm) {
  value = strip_row(strip_row(value, "tf.AddV2", &norm->beta), "tf.Mul", &norm->gamma);
  const tfrt_op *op = tfrt_computed_by(value, "tf.RealDiv");
  if (op) {
    return match_spread(tfrt_op_operand(op, 1), "tf.Sqrt", norm) &&
           is_centered(tfrt_op_operand(op, 0), norm);
  }
  op = tfrt_computed_by(value, "tf.Mul");
  for (size_t i = 0; op && i < 2; i++) {
    if (match_spread(tfrt_op_operand(op, i), "tf.Rsqrt", norm) &&
        is_centered(tfrt_op_operand(op, 1 - i), norm)) {
      return true;
    }
  }
  return false;
}

/* The kernel is right along any axis, but fast only along the last. */
static bool seems_last_axis(const layer_norm *norm) {
  int rank = norm->x->type.rank;
  return norm->axis == -1 || (rank >= 0 ? norm->axis == rank - 1 : norm->gamma || norm->beta);
}

/* One size in a shape vector: a constant, or else a value. */
typedef struct {
  const tfrt_value *value;
  int64_t number;
} shape_entry;

static bool read_entries(const tfrt_value *shape, size_t count, shape_entry *entries) {
  const tfrt_tensor *whole = tfrt_value_constant(shape);
  const tfrt_op *pack = shape->producer;
  if (!tfrt_dtype_in(shape->type.dtype, TFRT_INDEX_TYPES)) return false;
  if (whole ? whole->count != (int64_t)count
            : !tfrt_op_is(pack, "tf.Pack") || pack->operand_count != count) {
    return false;
  }
  for (size_t i = 0; i < count; i++) {
    const tfrt_tensor *part = whole ? whole : tfrt_value_constant(tfrt_op_operand(pack, i));
    bool is_known = part && part->dtype == shape->type.dtype && (whole || !part->rank);
    entries[i] = is_known ? (shape_entry){NULL, tfrt_tensor_int_at(part, whole ? (int64_t)i : 0)}
                          : (shape_entry){tfrt_op_operand(pack, i), 0};
  }
  return true;
}

static bool is_filled_with(const tfrt_value *value, float expected, shape_entry length) {
  const tfrt_tensor *tensor = tfrt_value_constant(value);
  if (tensor) {
    if (length.value || tensor->rank != 1 || tensor->count != length.number) return false;
    int64_t i = 0;
    while (i < tensor->count && tfrt_tensor_real_at(tensor, i) == expected) i++;
    return i == tensor->count;
  }
  const tfrt_op *fill = tfrt_computed_by(value, "tf.Fill");
  shape_entry found;
  float number;
  return fill && tfrt_is_float_scalar(tfrt_op_operand(fill, 1), &number) && number == expected &&
         read_entries(tfrt_op_operand(fill, 0), 1, &found) && found.value == length.value &&
         found.number == length.number;
}

static bool match_batch_norm(const tfrt_value *value, layer_norm *norm) {
  const tfrt_op *op = tfrt_computed_by(value, "tf.FusedBatchNormV3");
  if (!op || !tfrt_flag_is(op, "is_training", true) ||
      strcmp(tfrt_op_text(op, "data_format", ""), "NCHW") != 0) {
    return false;
  }
  for (size_t i = 1; i < op->result_count; i++) {
    if (op->results[i].uses) return false;
  }
  const tfrt_attr *epsilon = tfrt_op_attr_or_default(op, "epsilon");
  const tfrt_op *reshape = tfrt_computed_by(tfrt_op_operand(op, 0), "tf.Reshape");
  shape_entry dims[4];
  if (!epsilon || epsilon->kind != TFRT_ATTR_FLOAT || !reshape ||
      !read_entries(tfrt_op_operand(reshape, 1), 4, dims)) {
    return false;
  }
  *norm = (layer_norm){.x = tfrt_op_operand(op, 0), .axis = 2, .epsilon = (float)epsilon->real};
  return dims[0].number == 1 && dims[3].number == 1 &&
         is_filled_with(tfrt_op_operand(op, 1), 1, dims[1]) &&
         is_filled_with(tfrt_op_operand(op, 2), 0, dims[1]);
}

static tfrt_status fuse(tfrt_module *module, tfrt_value *value) {
  layer_norm norm = {0};
  bool is_formula = match_scale_and_shift(value, &norm) || match_centered(value, &norm);
  if (is_formula ? !seems_last_axis(&norm) : !match_batch_norm(value, &norm)) return NULL;
  tfrt_named_attr attrs[4] = {{"axis", tfrt_int_attr(norm.axis)},
                              {"epsilon", tfrt_float_attr(norm.epsilon)}};
  size_t count = 2;
  if (norm.gamma) attrs[count++] = (tfrt_named_attr){"gamma", tfrt_tensor_attr(norm.gamma)};
  if (norm.beta) attrs[count++] = (tfrt_named_attr){"beta", tfrt_tensor_attr(norm.beta)};
  return tfrt_recompute(module, value,
                        (tfrt_op_spec){.name = TFRT_FUSED_LAYER_NORM,
                                       .operands = &norm.x,
                                       .operand_count = 1,
                                       .attrs = {attrs, count}});
}

tfrt_status tfrt_fuse_layer_norm(tfrt_compilation *compilation) {
  if (!TFRT_MODULE_HAS(compilation->module, "tf.Mean", "tf.FusedBatchNormV3")) return NULL;
  TFRT_FOR_EACH_FUNCTION (function, compilation->module) {
    /* Backwards, so that the whole of a formula is found before its start. */
    for (tfrt_op *op = tfrt_function_body(function)->last; op; op = op->previous) {
      if (op->result_count && op->results[0].uses) TFRT_TRY(fuse(compilation->module, op->results));
    }
  }
  return NULL;
}

/* Ops that round floats to the values that a quantised type could hold, and leave them floats. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "ops/array/elements.h"
#include "ops/prepare.h"
#include "ops/quantize/levels.h"

typedef struct {
  bool is_per_channel, divides;
  float low, high; /* The first and last level. */
  float min, max;  /* Of FakeQuantWithMinMaxArgs. */
} fake_quant;

static tfrt_status fake_quant_prepare(tfrt_node *node, void *state) {
  fake_quant *op = state;
  int64_t bits = tfrt_node_int(node, "num_bits");
  TFRT_REQUIRE(bits >= 2 && bits <= 16, "num_bits must be in [2, 16], but is %" PRId64, bits);
  op->is_per_channel = node->config != NULL;
  op->divides = !op->is_per_channel && node->op->operand_count > 1;
  op->low = tfrt_node_bool(node, "narrow_range");
  op->high = (float)((1 << bits) - 1);
  if (node->op->operand_count > 1) return NULL;
  op->min = tfrt_node_float(node, "min");
  op->max = tfrt_node_float(node, "max");
  TFRT_REQUIRE(op->min < op->max, "min (%g) must be below max (%g)", op->min, op->max);
  return NULL;
}

/* The range is nudged so that zero is a level. Each op's arithmetic is TensorFlow's to the bit: the
 * sums of a quantised network often lie on a tie, and a level's difference there spreads. */
static tfrt_levels nudged_levels(const fake_quant *op, float min, float max) {
  if (min == 0 && max == 0) return (tfrt_levels){0};
  float step = (max - min) / (op->high - op->low), zero = op->low - min / step;
  zero = roundf(TFRT_MIN(TFRT_MAX(zero, op->low), op->high));
  return (tfrt_levels){.rounding = TFRT_ROUND_HALF_UP,
                       .origin = (op->low - zero) * step,
                       .scale = (op->high - op->low) / (max - min),
                       .bias = op->low - zero,
                       .low = op->low - zero,
                       .high = op->high - zero,
                       .step = step,
                       .divides = op->divides};
}

static tfrt_status fake_quant_run(const void *state, tfrt_context *context) {
  const fake_quant *op = state;
  bool has_inputs = tfrt_input_count(context) > 1;
  int axis = op->is_per_channel ? tfrt_input(context, 0)->rank - 1 : -1;
  tfrt_channels channels;
  TFRT_TRY(tfrt_channels_init(&channels, context, axis, has_inputs));
  const float *mins = has_inputs ? tfrt_input(context, 1)->data : &op->min;
  const float *maxs = has_inputs ? tfrt_input(context, 2)->data : &op->max;
  for (int64_t i = 0; i < channels.count; i++)
    channels.levels[i] = nudged_levels(op, mins[i], maxs[i]);
  return tfrt_channels_map(&channels, context, TFRT_FLOAT32);
}

/* QuantizeAndDequantize, from its second version on. */
typedef struct {
  bool is_signed, is_narrow, has_range;
  tfrt_rounding rounding;
  int64_t bits, axis;
} round_trip;

static tfrt_status round_trip_prepare(tfrt_node *node, void *state) {
  static const char *const roundings[] = {"HALF_TO_EVEN", "HALF_UP", NULL};
  round_trip *op = state;
  op->is_signed = tfrt_node_bool(node, "signed_input");
  op->is_narrow = tfrt_node_bool(node, "narrow_range");
  op->has_range = tfrt_node_bool(node, "range_given");
  op->axis = tfrt_node_int(node, "axis");
  if (node->op->operand_count > 3) return NULL;
  op->bits = tfrt_node_int(node, "num_bits");
  op->rounding = (tfrt_rounding)tfrt_node_choice(node, "round_mode", roundings);
  return NULL;
}

/* In double precision, which float64 tensors keep. */
typedef struct {
  double min, max, scale, step;
} extent;

static void measure(const tfrt_tensor *input, const tfrt_channels *channels, extent *extents) {
  for (int64_t i = 0; i < channels->count; i++) extents[i] = (extent){INFINITY, -INFINITY};
  for (int64_t first = 0, channel = 0; first < input->count; first += channels->run) {
    extent own = extents[channel];
    for (int64_t i = first; i < first + channels->run; i++) {
      double x = input->dtype == TFRT_FLOAT32 ? ((const float *)input->data)[i]
                                              : tfrt_tensor_real_at(input, i);
      own.min = TFRT_MIN(x, own.min);
      own.max = TFRT_MAX(x, own.max);
    }
    extents[channel] = own;
    if (++channel == channels->count) channel = 0;
  }
}

static tfrt_status round_doubles(const round_trip *op, tfrt_context *context,
                                 const tfrt_channels *channels, const extent *extents, double low,
                                 double high) {
  const double *from = tfrt_input(context, 0)->data;
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_like(context, 0, 0, &result));
  for (int64_t i = 0; i < result->count; i++) {
    const extent *own = &extents[i / channels->run % channels->count];
    double level = from[i] * own->scale;
    level = op->rounding == TFRT_ROUND_HALF_UP ? floor(level + 0.5) : rint(level);
    ((double *)result->data)[i] = (level < low ? low : level > high ? high : level) * own->step;
  }
  return NULL;
}

static tfrt_status round_trip_run(const void *state, tfrt_context *context) {
  const round_trip *op = state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  int64_t bits = op->bits;
  if (tfrt_input_count(context) > 3) TFRT_TRY(tfrt_int_input(context, 3, "num_bits", &bits));
  TFRT_REQUIRE(bits > 0 && bits < 63 - op->is_signed, "num_bits cannot be %" PRId64, bits);
  if (!input->count && !op->has_range) { /* It may have any number of channels to measure. */
    tfrt_output_forward(context, 0, 0);
    return NULL;
  }
  double span = ldexp(1, (int)bits - op->is_signed);
  double low = op->is_signed ? op->is_narrow - span : 0, high = span - 1;

  tfrt_channels channels;
  extent *extents;
  TFRT_TRY(tfrt_channels_init(&channels, context, op->axis, op->has_range));
  TFRT_TRY(TFRT_SCRATCH(context, extents, (size_t)channels.count));
  if (!op->has_range) measure(input, &channels, extents);
  double least = op->has_range ? low : -INFINITY, most = op->has_range ? high : INFINITY;
  for (int64_t i = 0; i < channels.count; i++) {
    extent *own = &extents[i];
    if (op->has_range) {
      own->min = tfrt_tensor_real_at(tfrt_input(context, 1), i);
      own->max = tfrt_tensor_real_at(tfrt_input(context, 2), i);
      TFRT_REQUIRE(own->min <= own->max, "input_min (%g) is above input_max (%g)", own->min,
                   own->max);
    }
    /* The end of the range that allows the smaller scale sets it. */
    double by_min = low * own->min > 0 ? low / own->min : FLT_MAX;
    double by_max = high * own->max > 0 ? high / own->max : FLT_MAX;
    own->scale = TFRT_MIN(by_min, by_max);
    own->step = by_min < by_max ? own->min / low : own->max / high;
    channels.levels[i] =
        (tfrt_levels){op->rounding, .scale = (float)own->scale, .low = (float)least,
                      .high = (float)most, .step = (float)own->step};
  }
  if (input->dtype == TFRT_FLOAT64)
    return round_doubles(op, context, &channels, extents, least, most);
  return tfrt_channels_map(&channels, context, input->dtype);
}

const tfrt_kernel_def tfrt_fake_quant_kernels[] = {
    {.op = "FakeQuantWithMinMaxArgs", TFRT_KERNEL_OF(fake_quant)},
    {.op = "FakeQuantWithMinMaxVars", TFRT_KERNEL_OF(fake_quant)},
    {.op = "FakeQuantWithMinMaxVarsPerChannel",
     .config = "per channel",
     TFRT_KERNEL_OF(fake_quant)},
    {.op = "QuantizeAndDequantizeV2", .dtypes = TFRT_FLOAT_TYPES, TFRT_KERNEL_OF(round_trip)},
    {.op = "QuantizeAndDequantizeV3", .dtypes = TFRT_FLOAT_TYPES, TFRT_KERNEL_OF(round_trip)},
    {.op = "QuantizeAndDequantizeV4", .dtypes = TFRT_FLOAT_TYPES, TFRT_KERNEL_OF(round_trip)},
    {0},
};

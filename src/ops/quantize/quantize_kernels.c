/* Ops between floats and quantised integers. */
#include <float.h>
#include <math.h>

#include "ops/array/elements.h"
#include "ops/prepare.h"
#include "ops/quantize/levels.h"

/* The greatest float that an int32 holds. */
static const float MAX_LEVEL = 0x1.fffffep30F;

typedef struct {
  enum { MIN_COMBINED, MIN_FIRST, SCALED } mode;
  tfrt_rounding rounding;
  tfrt_dtype result_dtype;
  int64_t axis;
  float low, high; /* The first and last level. */
  float least_range;
} by_range;

static tfrt_status by_range_prepare(tfrt_node *node, void *state) {
  static const char *const modes[] = {"MIN_COMBINED", "MIN_FIRST", "SCALED", NULL};
  by_range *op = state;
  op->mode = tfrt_node_choice(node, "mode", modes);
  op->result_dtype = tfrt_node_output_dtype(node, 0);
  op->axis = tfrt_node_int(node, "axis");
  tfrt_dtype dtype = tfrt_node_dtype(node, "T");
  bool is_signed = dtype != TFRT_QUINT8 && dtype != TFRT_QUINT16;
  float span = ldexpf(1, 8 * (int)tfrt_element_size(dtype) - is_signed);
  op->low = is_signed ? -span : 0;
  op->high = span - 1;
  if (op->mode == SCALED && tfrt_node_bool(node, "narrow_range")) op->low += 1;
  return NULL;
}

static tfrt_status quantize_prepare(tfrt_node *node, void *state) {
  static const char *const roundings[] = {"HALF_AWAY_FROM_ZERO", "HALF_TO_EVEN", NULL};
  by_range *op = state;
  TFRT_TRY(by_range_prepare(node, state));
  bool is_even = tfrt_node_choice(node, "round_mode", roundings) == 1;
  TFRT_REQUIRE(!is_even || op->mode == SCALED, "only the mode SCALED can round half to even");
  op->rounding = is_even ? TFRT_ROUND_HALF_EVEN : TFRT_ROUND_HALF_AWAY;
  op->least_range = tfrt_node_float(node, "ensure_minimum_range");
  return NULL;
}

/* Widens the range to what the levels cover. */
static tfrt_levels quantizing_levels(const by_range *op, float *min, float *max) {
  float least = op->least_range * fmaxf(1, fmaxf(fabsf(*min), fabsf(*max)));
  *min = fminf(*min, 0);
  *max = fmaxf(0, fmaxf(*max, *min + least));
  tfrt_levels map = {op->rounding, .scale = (op->high - op->low) / (*max - *min), .low = op->low,
                     .high = fminf(op->high, MAX_LEVEL), .step = 1};
  if (op->mode == MIN_COMBINED) {
    map.origin = *min;
    map.bias = op->low;
  } else if (op->mode == MIN_FIRST) {
    map.shift = op->low - roundf(*min * map.scale);
  } else {
    map.scale = fminf(op->low * *min > 0 ? op->low / *min : FLT_MAX,
                      op->high * *max > 0 ? op->high / *max : FLT_MAX);
    *min = op->low / map.scale;
    *max = op->high / map.scale;
  }
  return map;
}

static tfrt_status quantize_run(const void *state, tfrt_context *context) {
  const by_range *op = state;
  tfrt_channels channels;
  TFRT_TRY(tfrt_channels_init(&channels, context, op->axis, true));
  tfrt_tensor *mins, *maxs;
  TFRT_TRY(tfrt_output(context, 1, TFRT_FLOAT32, op->axis >= 0, &channels.count, &mins));
  TFRT_TRY(tfrt_output(context, 2, TFRT_FLOAT32, op->axis >= 0, &channels.count, &maxs));
  for (int64_t i = 0; i < channels.count; i++) {
    float *min = (float *)mins->data + i, *max = (float *)maxs->data + i;
    *min = ((const float *)tfrt_input(context, 1)->data)[i];
    *max = ((const float *)tfrt_input(context, 2)->data)[i];
    TFRT_REQUIRE(!(*max < *min), "min_range (%g) is above max_range (%g)", *min, *max);
    channels.levels[i] = quantizing_levels(op, min, max);
  }
  return tfrt_channels_map(&channels, context, op->result_dtype);
}

static tfrt_status dequantize_run(const void *state, tfrt_context *context) {
  const by_range *op = state;
  tfrt_channels channels;
  TFRT_TRY(tfrt_channels_init(&channels, context, op->axis, true));
  for (int64_t i = 0; i < channels.count; i++) {
    float min = ((const float *)tfrt_input(context, 1)->data)[i];
    float max = ((const float *)tfrt_input(context, 2)->data)[i];
    tfrt_levels map = tfrt_levels_identity();
    if (op->mode == SCALED) {
      map.step = op->low < 0 ? fmaxf(min / op->low, max / op->high) : max / op->high;
    } else {
      map.origin = op->low;
      map.step = (max - min) / (op->high - op->low);
      map.offset = op->mode == MIN_FIRST && map.step != 0 ? roundf(min / map.step) * map.step : min;
    }
    channels.levels[i] = map;
  }
  return tfrt_channels_map(&channels, context, op->result_dtype);
}

/* UniformQuantize and UniformDequantize. */
typedef struct {
  tfrt_dtype result_dtype;
  int64_t axis;
  float low, high;
} by_scale;

static tfrt_status by_scale_prepare(tfrt_node *node, void *state) {
  *(by_scale *)state =
      (by_scale){tfrt_node_output_dtype(node, 0), tfrt_node_int(node, "quantization_axis"),
                 (float)tfrt_node_int(node, "quantization_min_val"),
                 fminf((float)tfrt_node_int(node, "quantization_max_val"), MAX_LEVEL)};
  return NULL;
}

static tfrt_status by_scale_run(const void *state, tfrt_context *context) {
  const by_scale *op = state;
  tfrt_channels channels;
  TFRT_TRY(tfrt_channels_init(&channels, context, op->axis, true));
  for (int64_t i = 0; i < channels.count; i++) {
    float scale = ((const float *)tfrt_input(context, 1)->data)[i];
    float zero = (float)tfrt_tensor_int_at(tfrt_input(context, 2), i);
    TFRT_REQUIRE(scale > 0, "scales must be positive, but one is %g", scale);
    tfrt_levels *map = &channels.levels[i];
    if (op->result_dtype == TFRT_FLOAT32) {
      *map = tfrt_levels_identity();
      map->origin = zero;
      map->step = scale;
    } else {
      *map = (tfrt_levels){TFRT_ROUND_HALF_UP, .scale = 1 / scale, .shift = zero,
                           .low = op->low,     .high = op->high,   .step = 1};
    }
  }
  return tfrt_channels_map(&channels, context, op->result_dtype);
}

#define BY_RANGE .dtypes = TFRT_QUANTIZED_TYPES, .state_size = sizeof(by_range)
#define UNIFORM_TYPES (TFRT_ONLY(TFRT_QINT8) | TFRT_ONLY(TFRT_QINT32))

const tfrt_kernel_def tfrt_quantize_kernels[] = {
    {.op = "QuantizeV2", BY_RANGE, .prepare = quantize_prepare, .run = quantize_run},
    {.op = "Dequantize", BY_RANGE, .prepare = by_range_prepare, .run = dequantize_run},
    {.op = "UniformQuantize",
     .type_attr = "Tout",
     .dtypes = UNIFORM_TYPES,
     TFRT_KERNEL_OF(by_scale)},
    {.op = "UniformDequantize",
     .type_attr = "Tin",
     .dtypes = UNIFORM_TYPES,
     TFRT_KERNEL_OF(by_scale)},
    {0},
};

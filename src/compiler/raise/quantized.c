/* Reads quantised types, and builds the arithmetic between stored integers and real numbers. */
#include "compiler/raise/quantized.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"
#include "import/mlir/spelling.h"

static const char prefix[] = "!quant.uniform<";

bool tfrt_type_is_quantized(tfrt_type type) {
  return type.dtype && type.detail && type.detail->spelling &&
         tfrt_starts_with(type.detail->spelling, prefix);
}

/* A place in a spelling. It is NULL after a mistake. */
typedef const char *cursor;

static bool accept(cursor *at, char mark) {
  if (!*at) return false;
  *at += strspn(*at, " ");
  if (**at != mark) return false;
  ++*at;
  return true;
}

static void expect(cursor *at, char mark) {
  if (!accept(at, mark)) *at = NULL;
}

static tfrt_bytes read_word(cursor *at) {
  if (!*at) return (tfrt_bytes){"", 0};
  *at += strspn(*at, " ");
  tfrt_bytes word = {*at, 0};
  while (tfrt_mlir_is_word_byte(word.data[word.size])) word.size++;
  *at += word.size;
  return word;
}

static double read_number(cursor *at) {
  char *end = NULL;
  double number = *at ? tfrt_strtod(*at, &end) : 0;
  *at = end == *at ? NULL : end;
  return number;
}

/* MLIR prints the bits of a scale that has no short form. */
static double read_scale(cursor *at) {
  if (*at) *at += strspn(*at, " ");
  if (!*at || !tfrt_starts_with(*at, "0x")) return read_number(at);
  char *end;
  uint64_t bits = strtoull(*at, &end, 16);
  double scale;
  memcpy(&scale, &bits, sizeof scale);
  *at = end;
  return scale;
}

static void read_storage(cursor *at, tfrt_quantization *out) {
  tfrt_bytes word = read_word(at);
  int bits = 0;
  for (size_t i = strcspn(word.data, "0123456789"); i < word.size && bits < 100; i++)
    bits = bits * 10 + word.data[i] - '0';
  bool is_unsigned = tfrt_dtype_in(out->storage, TFRT_UNSIGNED_TYPES);
  double lowest = is_unsigned ? 0 : -ldexp(1, bits - 1);
  double highest = ldexp(1, bits - !is_unsigned) - 1;
  out->low = lowest;
  out->high = highest;
  if (!accept(at, '<')) return;
  out->low = read_number(at);
  expect(at, ':');
  out->high = read_number(at);
  expect(at, '>');
  if (!(lowest <= out->low && out->low < out->high && out->high <= highest)) *at = NULL;
}

static tfrt_status read_parameters(tfrt_arena *arena, cursor *at, tfrt_quantization *out) {
  TFRT_VECTOR(double) scales = {0};
  TFRT_VECTOR(double) zero_points = {0};
  bool is_list = out->axis >= 0;
  if (is_list) expect(at, '{');
  do {
    double scale = read_scale(at);
    double zero_point = accept(at, ':') ? read_number(at) : 0;
    if (!(scale > 0 && isfinite(scale) && fabs(zero_point) <= UINT32_MAX &&
          zero_point == floor(zero_point)))
      *at = NULL;
    TFRT_TRY(TFRT_PUSH(arena, &scales, scale));
    TFRT_TRY(TFRT_PUSH(arena, &zero_points, zero_point));
  } while (is_list && accept(at, ','));
  if (is_list) expect(at, '}');
  out->count = scales.count;
  out->scales = scales.items;
  out->zero_points = zero_points.items;
  return NULL;
}

static tfrt_status read_type(tfrt_arena *arena, tfrt_type type, tfrt_quantization *out) {
  const char *spelling = type.detail->spelling;
  cursor at = spelling + strlen(prefix);
  *out = (tfrt_quantization){.storage = type.dtype, .axis = -1, .rank = type.rank};
  read_storage(&at, out);
  expect(&at, ':');
  out->expressed = tfrt_mlir_dtype_spelled(read_word(&at), false);
  if (accept(&at, ':')) {
    double axis = read_number(&at);
    TFRT_REQUIRE(axis >= 0 && axis < TFRT_MIN(type.rank, TFRT_MAX_RANK),
                 "%.200s needs a ranked tensor that has its dimension", spelling);
    out->axis = (int)axis;
  }
  expect(&at, ',');
  TFRT_TRY(read_parameters(arena, &at, out));
  expect(&at, '>');
  TFRT_REQUIRE(at && tfrt_dtype_in(out->expressed, TFRT_FLOAT_TYPES),
               "%.200s is not a well-formed quantised type", spelling);
  int64_t size = out->axis < 0 ? -1 : type.dims[out->axis];
  TFRT_REQUIRE(size < 0 || (uint64_t)size == out->count,
               "a quantised type has %zu scales for a dimension of %lld", out->count,
               (long long)size);
  return NULL;
}

bool tfrt_quantization_of(tfrt_builder *builder, tfrt_type type, tfrt_quantization *out) {
  return !builder->status && tfrt_build_check(builder, read_type(builder->scratch, type, out));
}

/* A constant that broadcasts along the quantised dimension. */
static tfrt_value *build_parameters(tfrt_builder *builder, const tfrt_quantization *quantization,
                                    const double *numbers, tfrt_dtype dtype) {
  int rank =
      quantization->axis < 0 ? 0 : TFRT_MIN(quantization->rank, TFRT_MAX_RANK) - quantization->axis;
  int64_t dims[TFRT_MAX_RANK];
  for (int i = 0; i < rank; i++) dims[i] = i ? 1 : (int64_t)quantization->count;
  return tfrt_build_cast(builder, tfrt_build_constant(builder, TFRT_FLOAT64, rank, dims, numbers),
                         dtype);
}

tfrt_value *tfrt_build_with_zero_points(tfrt_builder *builder, const char *name, tfrt_value *value,
                                        const tfrt_quantization *quantization) {
  for (size_t i = 0; i < quantization->count; i++) {
    if (quantization->zero_points[i] == 0) continue;
    tfrt_value *zero_points =
        build_parameters(builder, quantization, quantization->zero_points, value->type.dtype);
    return tfrt_build_alike(builder, name, TFRT_VALUES(value, zero_points));
  }
  return value;
}

/* One that holds every stored integer exactly. */
static tfrt_dtype working_dtype(const tfrt_quantization *quantization) {
  bool is_wide =
      tfrt_element_size(quantization->storage) == 4 || quantization->expressed == TFRT_FLOAT64;
  return is_wide ? TFRT_FLOAT64 : TFRT_FLOAT32;
}

tfrt_value *tfrt_build_dequantize(tfrt_builder *builder, tfrt_value *value) {
  tfrt_quantization quantization;
  if (!tfrt_type_is_quantized(value->type) ||
      !tfrt_quantization_of(builder, value->type, &quantization))
    return value;
  tfrt_dtype dtype = working_dtype(&quantization);
  tfrt_value *steps = tfrt_build_with_zero_points(
      builder, "tf.Sub", tfrt_build_cast(builder, value, dtype), &quantization);
  tfrt_value *scales = build_parameters(builder, &quantization, quantization.scales, dtype);
  return tfrt_build_cast(builder, tfrt_build_alike(builder, "tf.Mul", TFRT_VALUES(steps, scales)),
                         quantization.expressed);
}

static tfrt_value *build_bound(tfrt_builder *builder, const char *name, tfrt_value *value,
                               double bound) {
  tfrt_attr number = tfrt_float_attr(bound);
  number.dtype = value->type.dtype;
  tfrt_value *constant = tfrt_build_scalar(builder, number);
  return tfrt_build_alike(builder, name, TFRT_VALUES(value, constant));
}

tfrt_value *tfrt_build_quantize(tfrt_builder *builder, tfrt_value *real, tfrt_type type) {
  tfrt_quantization quantization;
  if (!tfrt_type_is_quantized(type)) return tfrt_build_cast(builder, real, type.dtype);
  if (!tfrt_quantization_of(builder, type, &quantization)) return real;
  tfrt_dtype dtype = working_dtype(&quantization);
  tfrt_value *scales = build_parameters(builder, &quantization, quantization.scales, dtype);
  tfrt_value *value = tfrt_build_cast(builder, real, dtype);
  value = tfrt_build_alike(builder, "tf.RealDiv", TFRT_VALUES(value, scales));
  value = tfrt_build_with_zero_points(builder, "tf.AddV2", value, &quantization);
  value = build_bound(builder, "tf.Maximum", value, quantization.low);
  value = build_bound(builder, "tf.Minimum", value, quantization.high);
  return tfrt_build_cast(builder, tfrt_build_alike(builder, "tf.Round", TFRT_VALUES(value)),
                         quantization.storage);
}

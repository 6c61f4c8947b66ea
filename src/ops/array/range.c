/* Arithmetic sequences, for Range and RaggedRange. */
#include "ops/array/range.h"

#include <math.h>

#include "ops/array/elements.h"

tfrt_range tfrt_range_at(const tfrt_tensor *starts, const tfrt_tensor *limits,
                         const tfrt_tensor *deltas, int64_t index) {
  tfrt_range range = {.dtype = starts->dtype};
  if (tfrt_dtype_in(range.dtype, TFRT_INTEGER_TYPES)) {
    range.start = tfrt_tensor_int_at(starts, starts->count > 1 ? index : 0);
    range.limit = tfrt_tensor_int_at(limits, limits->count > 1 ? index : 0);
    range.delta = tfrt_tensor_int_at(deltas, deltas->count > 1 ? index : 0);
  } else {
    range.real_start = tfrt_tensor_real_at(starts, starts->count > 1 ? index : 0);
    range.real_limit = tfrt_tensor_real_at(limits, limits->count > 1 ? index : 0);
    range.real_delta = tfrt_tensor_real_at(deltas, deltas->count > 1 ? index : 0);
  }
  return range;
}

static tfrt_status real_length(const tfrt_range *range, int64_t *out_length) {
  double start = range->real_start, limit = range->real_limit, delta = range->real_delta;
  TFRT_REQUIRE(delta != 0, "the step of a range must not be zero");
  if (delta > 0 ? start > limit : start < limit) return NULL;
  /* The rounding of the range's own precision decides whether a last element is in it. */
  double steps = range->dtype == TFRT_FLOAT64 ? (limit - start) / delta
                                              : ((float)limit - (float)start) / (float)delta;
  TFRT_REQUIRE(fabs(steps) < 0x1p63, "the range from %g to %g by %g has no usable length", start,
               limit, delta);
  *out_length = (int64_t)ceil(fabs(steps));
  return NULL;
}

tfrt_status tfrt_range_length(const tfrt_range *range, int64_t *out_length) {
  *out_length = -1;
  if (!tfrt_dtype_in(range->dtype, TFRT_INTEGER_TYPES)) return real_length(range, out_length);
  TFRT_REQUIRE(range->delta != 0, "the step of a range must not be zero");
  bool rises = range->delta > 0;
  if (rises ? range->start > range->limit : range->start < range->limit) return NULL;
  uint64_t span = (uint64_t)range->limit - (uint64_t)range->start, pace = (uint64_t)range->delta;
  if (!rises) {
    span = 0 - span;
    pace = 0 - pace;
  }
  uint64_t length = pace == 1 ? span : span / pace + (span % pace != 0);
  TFRT_REQUIRE(length <= INT64_MAX, "the range has more than 2^63 elements");
  *out_length = (int64_t)length;
  return NULL;
}

void tfrt_range_write(const tfrt_range *range, tfrt_tensor *tensor, int64_t first, int64_t count) {
  uint64_t value = (uint64_t)range->start, delta = (uint64_t)range->delta;
  if (range->dtype == TFRT_INT32) {
    uint32_t *out = (uint32_t *)tensor->data + first, narrow = (uint32_t)value;
    for (int64_t i = 0; i < count; i++, narrow += (uint32_t)delta) out[i] = narrow;
  } else if (range->dtype == TFRT_INT64) {
    uint64_t *out = (uint64_t *)tensor->data + first;
    for (int64_t i = 0; i < count; i++, value += delta) out[i] = value;
  } else if (range->dtype == TFRT_FLOAT32) {
    float *out = (float *)tensor->data + first;
    float start = (float)range->real_start, step = (float)range->real_delta;
    for (int64_t i = 0; i < count; i++) {
      out[i] = range->accumulates && i ? out[i - 1] + step : start + (float)i * step;
    }
  } else if (tfrt_dtype_in(range->dtype, TFRT_INTEGER_TYPES)) {
    for (int64_t i = 0; i < count; i++, value += delta) {
      tfrt_store_int(tensor, first + i, (int64_t)value);
    }
  } else {
    for (int64_t i = 0; i < count; i++) {
      tfrt_store_real(tensor, first + i,
                      range->accumulates && i
                          ? tfrt_tensor_real_at(tensor, first + i - 1) + range->real_delta
                          : range->real_start + (double)i * range->real_delta);
    }
  }
}

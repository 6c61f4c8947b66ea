/* Comparing and sorting real numbers of any dtype, through unsigned keys with the same order. */
#pragma once

#include "tensor/half.h"
#include "tensor/values.h"

/* Every NaN has this key, which is above all other floats'. */
#define TFRT_NAN_KEY UINT64_MAX

static inline uint64_t tfrt_int_key(int64_t value) { return (uint64_t)value ^ (uint64_t)1 << 63; }

/* Both zeros have one key. */
static inline uint64_t tfrt_float_key(float value) {
  uint32_t bits = tfrt_float_bits(value), magnitude = bits & INT32_MAX;
  if (magnitude > 0x7F800000) return TFRT_NAN_KEY;
  return bits >> 31 ? 0x80000000 - magnitude : 0x80000000 + magnitude;
}

uint64_t tfrt_other_key_at(const tfrt_tensor *tensor, int64_t index);

/* The key of an element of a real or bool tensor. */
static inline uint64_t tfrt_key_at(const tfrt_tensor *tensor, int64_t index) {
  if (tensor->dtype == TFRT_FLOAT32) return tfrt_float_key(((const float *)tensor->data)[index]);
  if (tensor->dtype == TFRT_INT64) return tfrt_int_key(((const int64_t *)tensor->data)[index]);
  if (tensor->dtype == TFRT_INT32) return tfrt_int_key(((const int32_t *)tensor->data)[index]);
  return tfrt_other_key_at(tensor, index);
}

typedef struct {
  uint64_t key;
  int64_t index;
} tfrt_keyed;

/* Sorts by rising key, stably and in linear time. `spare` has room for as many items. */
void tfrt_sort_keyed(tfrt_keyed *items, tfrt_keyed *spare, size_t count);

/* In a heap, the first item has the greatest key, and among those the greatest index. This restores
 * that after the item at `place` has been lowered. */
void tfrt_heap_sink(tfrt_keyed *heap, size_t count, size_t place);

/* Makes a heap of the items. */
void tfrt_heap_build(tfrt_keyed *items, size_t count);

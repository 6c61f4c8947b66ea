/* Keys for the rarer dtypes, a radix sort and a heap. */
#include "ops/index/order.h"

uint64_t tfrt_other_key_at(const tfrt_tensor *tensor, int64_t index) {
  const uint64_t sign = (uint64_t)1 << 63;
  if (tensor->dtype == TFRT_UINT64) return ((const uint64_t *)tensor->data)[index];
  if (tensor->dtype == TFRT_FLOAT64) {
    uint64_t bits;
    memcpy(&bits, (const double *)tensor->data + index, sizeof bits);
    uint64_t magnitude = bits & ~sign;
    if (magnitude > 0x7FF0000000000000) return TFRT_NAN_KEY;
    return bits & sign ? sign - magnitude : sign + magnitude;
  }
  if (tfrt_dtype_in(tensor->dtype, TFRT_HALF_TYPES)) {
    return tfrt_float_key((float)tfrt_tensor_real_at(tensor, index));
  }
  return tfrt_int_key(tfrt_tensor_int_at(tensor, index));
}

static void insertion_sort(tfrt_keyed *items, size_t count) {
  for (size_t i = 1; i < count; i++) {
    tfrt_keyed item = items[i];
    size_t place = i;
    for (; place > 0 && items[place - 1].key > item.key; place--) items[place] = items[place - 1];
    items[place] = item;
  }
}

void tfrt_sort_keyed(tfrt_keyed *items, tfrt_keyed *spare, size_t count) {
  enum { FEW = 48, DIGITS = 256 };
  if (count <= FEW) {
    insertion_sort(items, count);
    return;
  }
  uint64_t varying = 0;
  for (size_t i = 1; i < count; i++) varying |= items[i].key ^ items[0].key;
  tfrt_keyed *from = items, *to = spare;
  for (int shift = 0; shift < 64; shift += 8) {
    if (!(varying >> shift & 0xFF)) continue;
    size_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++) starts[(from[i].key >> shift & 0xFF) + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++) to[starts[from[i].key >> shift & 0xFF]++] = from[i];
    tfrt_keyed *sorted = to;
    to = from;
    from = sorted;
  }
  if (from != items) memcpy(items, from, count * sizeof *items);
}

static bool is_above(tfrt_keyed a, tfrt_keyed b) {
  return a.key > b.key || (a.key == b.key && a.index > b.index);
}

void tfrt_heap_sink(tfrt_keyed *heap, size_t count, size_t place) {
  tfrt_keyed item = heap[place];
  for (size_t child = 2 * place + 1; child < count; place = child, child = 2 * place + 1) {
    child += child + 1 < count && is_above(heap[child + 1], heap[child]);
    if (!is_above(heap[child], item)) break;
    heap[place] = heap[child];
  }
  heap[place] = item;
}

void tfrt_heap_build(tfrt_keyed *items, size_t count) {
  for (size_t place = count / 2; place-- > 0;) tfrt_heap_sink(items, count, place);
}

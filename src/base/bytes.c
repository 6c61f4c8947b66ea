#include "base/bytes.h"

static uint64_t mix(uint64_t hash, uint64_t word) {
  __extension__ unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9E3779B97F4A7C15;
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t load(const char *data, size_t size) {
  uint64_t word = 0;
  memcpy(&word, data, size);
  return word;
}

uint64_t tfrt_bytes_hash(tfrt_bytes bytes) {
  const char *data = bytes.data;
  size_t size = bytes.size;
  uint64_t hash = 0x243F6A8885A308D3 * (size + 1), last = 0;
  /* Overlapping loads cover the tail without a loop. */
  if (size >= 8) {
    for (size_t i = 0; i + 8 < size; i += 8) hash = mix(hash, load(data + i, 8));
    last = load(data + size - 8, 8);
  } else if (size >= 4) {
    last = load(data, 4) << 32 | load(data + size - 4, 4);
  } else if (size) {
    last = load(data, 1) << 16 | load(data + size / 2, 1) << 8 | load(data + size - 1, 1);
  }
  return mix(mix(hash, last), size);
}

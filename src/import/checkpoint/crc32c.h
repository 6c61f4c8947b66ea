/* CRC-32C, the checksum of TensorFlow's files. */
#pragma once

#include "base/bytes.h"

/* The checksum of what `crc` covers, which starts as 0, and then of `size` more bytes. */
uint32_t tfrt_crc32c(uint32_t crc, const void *data, size_t size);

/* The same, for a CPU without the instruction. */
uint32_t tfrt_crc32c_portable(uint32_t crc, const void *data, size_t size);

/* The form in which files store it. */
static inline uint32_t tfrt_crc32c_mask(uint32_t crc) {
  return (crc >> 15 | crc << 17) + 0xA282EAD8;
}

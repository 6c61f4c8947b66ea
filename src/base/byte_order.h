/* Numbers that were written in the other byte order. */
#pragma once

#include <stddef.h>

/* Reverses each run of `size` among the `total` bytes at `data`. */
static inline void tfrt_swap_bytes(char *data, size_t total, size_t size) {
  for (char *number = data; number < data + total; number += size) {
    for (size_t i = 0; i < size / 2; i++) {
      char low = number[i];
      number[i] = number[size - 1 - i];
      number[size - 1 - i] = low;
    }
  }
}

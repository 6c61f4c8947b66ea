/* Reading and filling the public structs, which begin with their own size. */
#pragma once

#include <string.h>

#include "base/status.h"

/* For a struct whose stated size is not `size`. */
tfrt_status tfrt_options_convert(const void *given, void *out_options, size_t size);

/* Fills the `size` bytes of `out_options` from `given`, which may be NULL, or come from an older or
 * a newer header. Fails if its size was not set, or if it sets a field that this library lacks. */
static inline tfrt_status tfrt_options_read(const void *given, void *out_options, size_t size) {
  if (!given) {
    memset(out_options, 0, size);
  } else if (TFRT_LIKELY(*(const size_t *)given == size)) {
    memcpy(out_options, given, size);
  } else {
    return tfrt_options_convert(given, out_options, size);
  }
  return NULL;
}

/* Copies the fields of `ours` that the host's struct, by the size that it states, has room for. */
void tfrt_struct_fill(void *hosts, const void *ours, size_t size);

/* A borrowed run of bytes, which may hold NULs. */
#pragma once

#include <string.h>

#include "base/macros.h"

typedef struct {
  const char *data;
  size_t size;
} tfrt_bytes;

/* For "%.*s". A message shows at most 200 bytes of a user's text. */
#define TFRT_BYTES_ARGS(bytes) (int)TFRT_MIN((bytes).size, 200), (bytes).size ? (bytes).data : ""

static inline tfrt_bytes tfrt_bytes_of(const char *text) {
  return (tfrt_bytes){text, strlen(text)};
}

static inline bool tfrt_bytes_equal(tfrt_bytes a, tfrt_bytes b) {
  return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool tfrt_bytes_is(tfrt_bytes bytes, const char *text) {
  return tfrt_bytes_equal(bytes, tfrt_bytes_of(text));
}

static inline bool tfrt_bytes_starts_with(tfrt_bytes bytes, const char *prefix) {
  return tfrt_bytes_is((tfrt_bytes){bytes.data, TFRT_MIN(bytes.size, strlen(prefix))}, prefix);
}

static inline bool tfrt_starts_with(const char *text, const char *prefix) {
  return !*prefix || (*text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0);
}

/* Most names differ within a few bytes, which against a literal are compared without a call. */
static inline bool tfrt_same_name(const char *name, const char *other) {
#pragma GCC unroll 5
  for (int i = 0; i < 5; i++) {
    if (name[i] != other[i]) return false;
    if (!other[i]) return true;
  }
  return strcmp(name, other) == 0;
}

/* memcpy, for which a NULL pointer to no bytes is fine. */
static inline void tfrt_copy(void *to, const void *from, size_t size) {
  if (size) memcpy(to, from, size);
}

/* For tables in memory. It may change between versions. */
uint64_t tfrt_bytes_hash(tfrt_bytes bytes);

/* memcpy, without the call for a short run. */
static TFRT_ALWAYS_INLINE void tfrt_move(void *to, const void *from, size_t size) {
  char *out = to;
  const char *in = from;
  if (__builtin_constant_p(size) || size > 32) {
    memcpy(out, in, size);
  } else if (size >= 16) {
    memcpy(out, in, 16);
    memcpy(out + size - 16, in + size - 16, 16);
  } else if (size >= 8) {
    memcpy(out, in, 8);
    memcpy(out + size - 8, in + size - 8, 8);
  } else if (size >= 4) {
    memcpy(out, in, 4);
    memcpy(out + size - 4, in + size - 4, 4);
  } else if (size) {
    out[0] = in[0];
    out[size / 2] = in[size / 2];
    out[size - 1] = in[size - 1];
  }
}

/* Errors within the drop-in are tfrt_status until they reach the caller's TF_Status. */
#pragma once

#include <stdlib.h>

#include "tensorflow_api.h"

#define TRY(expression)                 \
  do {                                  \
    tfrt_status failure = (expression); \
    if (failure) return failure;        \
  } while (0)

#define REQUIRE(condition, ...)                                                      \
  do {                                                                               \
    if (!(condition)) return tfrt_status_create(TFRT_INVALID_ARGUMENT, __VA_ARGS__); \
  } while (0)

static inline tfrt_status compat_out_of_memory(void) {
  return tfrt_status_create(TFRT_RESOURCE_EXHAUSTED, "out of memory");
}

/* Points `pointer` at `count` zeroed items, for `free`, and yields a status. */
#define NEW(pointer, count)                                                   \
  (((pointer) = calloc((count) > 0 ? (size_t)(count) : 1, sizeof *(pointer))) \
       ? NULL                                                                 \
       : compat_out_of_memory())

/* Moves `result` into `status`, which may be NULL. True for success. */
bool compat_report(TF_Status *status, tfrt_status result);

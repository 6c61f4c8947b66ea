/* Shorthands for making and passing on statuses. */
#pragma once

#include "base/macros.h"
#include "tfrt_fallback/status.h"

/* Returns from the calling function on failure. Use it only while nothing needs releasing. */
#define TFRT_TRY(expression)                          \
  do {                                                \
    tfrt_status try_status = (expression);            \
    if (TFRT_UNLIKELY(try_status)) return try_status; \
  } while (0)

/* Returns INVALID_ARGUMENT, with a printf message, unless `condition` holds. */
#define TFRT_REQUIRE(condition, ...)                                   \
  do {                                                                 \
    if (TFRT_UNLIKELY(!(condition))) return tfrt_invalid(__VA_ARGS__); \
  } while (0)

#define tfrt_invalid(...) tfrt_status_create(TFRT_INVALID_ARGUMENT, __VA_ARGS__)

/* RESOURCE_EXHAUSTED and CANCELLED, in static storage, so that reporting them cannot fail. */
__attribute__((returns_nonnull, cold)) tfrt_status tfrt_out_of_memory(void);
__attribute__((returns_nonnull)) tfrt_status tfrt_cancelled(void);

/* Consumes both and returns the first that is an error. */
tfrt_status tfrt_status_first(tfrt_status first, tfrt_status second);

/* tfrt_status_release, as a callback. */
void tfrt_status_cleanup(void *status);

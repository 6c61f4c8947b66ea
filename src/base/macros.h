/* Small things that C lacks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TFRT_CACHE_LINE 64
#define TFRT_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TFRT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define TFRT_ALWAYS_INLINE inline __attribute__((always_inline))
#define TFRT_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define TFRT_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define TFRT_CONTAINER_OF(pointer, type, member) \
  ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* These evaluate their arguments more than once. */
#define TFRT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TFRT_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TFRT_DIVIDE_UP(a, b) (((a) + (b)-1) / (b))
#define TFRT_ROUND_UP(a, b) (TFRT_DIVIDE_UP(a, b) * (b))

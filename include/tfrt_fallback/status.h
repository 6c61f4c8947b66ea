/* How a call fails. The library never prints, exits or aborts. */
#ifndef TFRT_FALLBACK_STATUS_H
#define TFRT_FALLBACK_STATUS_H

#include "tfrt_fallback/common.h"

TFRT_BEGIN_DECLARATIONS

/* TensorFlow's codes, with TensorFlow's numbers. */
typedef enum tfrt_code {
  TFRT_OK = 0,
  TFRT_CANCELLED = 1,
  TFRT_UNKNOWN = 2,
  TFRT_INVALID_ARGUMENT = 3,
  TFRT_DEADLINE_EXCEEDED = 4,
  TFRT_NOT_FOUND = 5,
  TFRT_ALREADY_EXISTS = 6,
  TFRT_PERMISSION_DENIED = 7,
  TFRT_RESOURCE_EXHAUSTED = 8,
  TFRT_FAILED_PRECONDITION = 9,
  TFRT_ABORTED = 10,
  TFRT_OUT_OF_RANGE = 11,
  TFRT_UNIMPLEMENTED = 12,
  TFRT_INTERNAL = 13,
  TFRT_UNAVAILABLE = 14,
  TFRT_DATA_LOSS = 15,
  TFRT_UNAUTHENTICATED = 16
} tfrt_code;

/* NULL is success. Anything else is an immutable error, which its receiver must release or pass
 * on. Any thread may use it, and it depends on no other handle. */
typedef struct tfrt_error *tfrt_status;

/* Makes an error with a printf message. Never NULL: without memory it is RESOURCE_EXHAUSTED. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_status_create(tfrt_code code, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull, cold));

/* Consumes `status` and returns it with "CONTEXT: " before its message. Success passes through. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_status_annotate(tfrt_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

TFRT_API tfrt_code tfrt_status_code(tfrt_status status);

/* What went wrong, naming the file, op or input. "" for success. */
TFRT_API const char *tfrt_status_message(tfrt_status status);

TFRT_API tfrt_status tfrt_status_retain(tfrt_status status);
TFRT_API void tfrt_status_release(tfrt_status status);

/* TensorFlow's name for a code, such as "INVALID_ARGUMENT". */
TFRT_API const char *tfrt_code_name(tfrt_code code);

TFRT_END_DECLARATIONS
#endif

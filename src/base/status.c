#include "base/status.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An error comes from libc's allocator, since it belongs to no runtime and must be able to report
 * that a runtime's own memory has run out. */
struct tfrt_error {
  atomic_size_t references; /* 0 in a static one. */
  tfrt_code code;
  const char *message;
};

static const struct tfrt_error out_of_memory = {
    0, TFRT_RESOURCE_EXHAUSTED, "out of memory, or past the runtime's memory_limit"};
static const struct tfrt_error cancelled = {0, TFRT_CANCELLED, "cancelled"};

tfrt_status tfrt_out_of_memory(void) { return (tfrt_status)&out_of_memory; }
tfrt_status tfrt_cancelled(void) { return (tfrt_status)&cancelled; }

/* NULL without memory. */
static tfrt_status format_error(tfrt_code code, const char *cause, const char *format,
                                va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  int length = vsnprintf(NULL, 0, format, again);
  va_end(again);
  size_t cause_size = cause ? strlen(cause) + 3 : 1;
  tfrt_status error = length < 0 ? NULL : malloc(sizeof *error + (size_t)length + cause_size);
  if (!error) return NULL;
  char *message = (char *)(error + 1);
  (void)vsnprintf(message, (size_t)length + 1, format, arguments);
  if (cause) (void)snprintf(message + length, cause_size, ": %s", cause);
  atomic_init(&error->references, 1);
  error->code = code == TFRT_OK ? TFRT_UNKNOWN : code;
  error->message = message;
  return error;
}

tfrt_status tfrt_status_create(tfrt_code code, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  tfrt_status error = format_error(code, NULL, format, arguments);
  va_end(arguments);
  return error ? error : tfrt_out_of_memory();
}

tfrt_status tfrt_status_annotate(tfrt_status status, const char *format, ...) {
  if (!status) return NULL;
  va_list arguments;
  va_start(arguments, format);
  tfrt_status annotated = format_error(status->code, status->message, format, arguments);
  va_end(arguments);
  if (!annotated) return status;
  tfrt_status_release(status);
  return annotated;
}

tfrt_status tfrt_status_first(tfrt_status first, tfrt_status second) {
  if (!first) return second;
  tfrt_status_release(second);
  return first;
}

tfrt_code tfrt_status_code(tfrt_status status) { return status ? status->code : TFRT_OK; }
const char *tfrt_status_message(tfrt_status status) { return status ? status->message : ""; }

static bool is_counted(tfrt_status status) {
  return status && atomic_load_explicit(&status->references, memory_order_relaxed) != 0;
}

tfrt_status tfrt_status_retain(tfrt_status status) {
  if (is_counted(status)) atomic_fetch_add_explicit(&status->references, 1, memory_order_relaxed);
  return status;
}

void tfrt_status_release(tfrt_status status) {
  if (is_counted(status) &&
      atomic_fetch_sub_explicit(&status->references, 1, memory_order_acq_rel) == 1) {
    free(status);
  }
}

void tfrt_status_cleanup(void *status) { tfrt_status_release(status); }

const char *tfrt_code_name(tfrt_code code) {
  static const char names[][20] = {"OK",
                                   "CANCELLED",
                                   "UNKNOWN",
                                   "INVALID_ARGUMENT",
                                   "DEADLINE_EXCEEDED",
                                   "NOT_FOUND",
                                   "ALREADY_EXISTS",
                                   "PERMISSION_DENIED",
                                   "RESOURCE_EXHAUSTED",
                                   "FAILED_PRECONDITION",
                                   "ABORTED",
                                   "OUT_OF_RANGE",
                                   "UNIMPLEMENTED",
                                   "INTERNAL",
                                   "UNAVAILABLE",
                                   "DATA_LOSS",
                                   "UNAUTHENTICATED"};
  return names[(size_t)code < TFRT_COUNT_OF(names) ? code : TFRT_UNKNOWN];
}

#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void tfrt_log(const tfrt_logger *logger, tfrt_log_level level, const char *format, ...) {
  if (!logger || !logger->write) return;
  va_list arguments;
  va_start(arguments, format);
  char *message; /* From libc, like an error's. */
  int length = vasprintf(&message, format, arguments);
  va_end(arguments);
  if (length < 0) return;
  logger->write(logger->user_data, level, message);
  free(message);
}

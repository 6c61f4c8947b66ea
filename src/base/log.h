/* Messages for the host's log callback. */
#pragma once

#include "base/macros.h"
#include "tfrt_fallback/runtime.h"

typedef struct {
  void (*write)(void *user_data, tfrt_log_level level, const char *message); /* May be NULL. */
  void *user_data;
} tfrt_logger;

/* `logger` may be NULL. */
void tfrt_log(const tfrt_logger *logger, tfrt_log_level level, const char *format, ...)
    TFRT_PRINTF(3);

/* The flag --batch-override, which sets a field of tfrt_batch_overrides by its name. */
#pragma once

#include "command_line.h"

enum { MAX_ALLOWED_BATCH_SIZES = 256 };

typedef struct {
  tfrt_batch_overrides fields;
  int64_t sizes[MAX_ALLOWED_BATCH_SIZES];
} batch_overrides;

/* Each item is NAME=VALUE. The result borrows from them. */
tfrt_status batch_overrides_parse(const text_list *given, batch_overrides *out_overrides);

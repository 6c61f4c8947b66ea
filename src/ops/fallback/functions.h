/* What exporting an op's functions has left on it. */
#pragma once

#include "ops/fallback/fallback.h"

/* The number under which the op's functions were exported, or the reason why they were not. */
tfrt_status tfrt_op_export_number(const tfrt_op *op, int64_t *out_number);

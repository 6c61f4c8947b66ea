/* Running passes, by stage or by name. */
#pragma once

#include "compiler/pass.h"

/* passes.def says what each does. */
typedef enum {
  TFRT_NORMALIZE,
  TFRT_OPTIMIZE,
  TFRT_BIND,
  TFRT_FUSE,
  TFRT_LOWER,
  TFRT_ON_REQUEST
} tfrt_stage;

tfrt_status tfrt_run_stage(tfrt_compilation *compilation, tfrt_stage stage);

/* Fails with INVALID_ARGUMENT, listing the passes, if there is none of that name. */
tfrt_status tfrt_run_pass(tfrt_compilation *compilation, tfrt_bytes name);

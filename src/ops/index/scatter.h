/* Scattering into a tensor that the caller may write to: plain, or open. Updates apply in order,
 * and on failure none has been applied. Objects can only be replaced, and strings also added
 * to; they then borrow from `updates` or scratch memory. */
#pragma once

#include "executor/kernel.h"

typedef enum {
  TFRT_SCATTER_UPDATE,
  TFRT_SCATTER_ADD,
  TFRT_SCATTER_SUB,
  TFRT_SCATTER_MUL,
  TFRT_SCATTER_DIV,
  TFRT_SCATTER_MIN,
  TFRT_SCATTER_MAX,
} tfrt_scatter_mode;

/* As ResourceScatterUpdate and its kin: each index names a row of `target`. `updates` has a row for
 * each index, or is a scalar. */
tfrt_status tfrt_scatter(tfrt_context *context, tfrt_scatter_mode mode, tfrt_tensor *target,
                         const tfrt_tensor *indices, const tfrt_tensor *updates);

/* As ResourceScatterNdUpdate and its kin: the last axis of `indices` lists coordinates. One that is
 * out of range fails, or with `ignores_bad` is skipped. */
tfrt_status tfrt_scatter_nd(tfrt_context *context, tfrt_scatter_mode mode, tfrt_tensor *target,
                            const tfrt_tensor *indices, const tfrt_tensor *updates,
                            bool ignores_bad);

/* Gathering from any tensor into a kernel's output. Strings and objects in the output borrow from
 * `params`, which must therefore last until the kernel ends or the output is sealed. */
#pragma once

#include "executor/kernel.h"

/* As GatherV2. `axis` and `batch_dims` may be negative. */
tfrt_status tfrt_gather(tfrt_context *context, size_t output, const tfrt_tensor *params,
                        const tfrt_tensor *indices, int64_t axis, int64_t batch_dims);

/* As GatherNd. An index that is out of range fails, or with `ignores_bad` reads zeros. */
tfrt_status tfrt_gather_nd(tfrt_context *context, size_t output, const tfrt_tensor *params,
                           const tfrt_tensor *indices, bool ignores_bad);

/* Row i of `to` becomes row `rows[i]` of `from`, or zeros if that is negative. Checks nothing. */
void tfrt_gather_rows(const tfrt_context *context, void *to, const void *from, size_t row_size,
                      const int64_t *rows, size_t count);

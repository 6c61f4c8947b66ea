/* Reads tensors from a TensorFlow checkpoint. Any number of threads may read one at once. It holds
 * its index in memory, and no file open. Every error names a file. */
#pragma once

#include "executor/executor.h"
#include "tensor/tensor.h"

typedef struct tfrt_checkpoint tfrt_checkpoint;

/* Reads PREFIX.index. `executor` may be NULL; its idle workers help to ready large tensors. */
tfrt_status tfrt_checkpoint_open(tfrt_memory *memory, tfrt_executor *executor, const char *prefix,
                                 tfrt_checkpoint **out_checkpoint);
tfrt_checkpoint *tfrt_checkpoint_retain(tfrt_checkpoint *checkpoint);
void tfrt_checkpoint_release(tfrt_checkpoint *checkpoint);

/* Has `check` approve each data file's path before it is opened. Set it before the first read. */
typedef tfrt_status tfrt_path_check_fn(const void *argument, const char *path);
void tfrt_checkpoint_check_paths(tfrt_checkpoint *checkpoint, tfrt_path_check_fn *check,
                                 const void *argument);

/* Whether it came from that prefix, and the index has not changed since. */
bool tfrt_checkpoint_is_current(const tfrt_checkpoint *checkpoint, const char *prefix);

/* Reads the tensor `key`, and checks its checksum. `slice` is empty for all of it, or as RestoreV2
 * has it: the whole shape, and then START,LENGTH or - for each dimension, as in "200 6 67,67:-". */
tfrt_status tfrt_checkpoint_read(const tfrt_checkpoint *checkpoint, tfrt_pool *pool, tfrt_bytes key,
                                 tfrt_bytes slice, tfrt_dtype dtype, tfrt_tensor **out_tensor);

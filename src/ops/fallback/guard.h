/* Which of TensorFlow's ops a model may run. */
#pragma once

#include "ops/fallback/fallback.h"

/* The inputs that name files, which must be checked in each run. */
typedef struct {
  size_t count; /* They are the `count` from `first` on. */
  size_t first;
  bool must_be_empty; /* The op would write there. */
} tfrt_file_inputs;

/* Fails with PERMISSION_DENIED unless the op "X" with these attributes is harmless, or allowed.
 * With NULL for `out_inputs`, nobody will check its inputs. */
tfrt_status tfrt_guard_op(const tfrt_environment *environment, const char *name, tfrt_dict attrs,
                          tfrt_file_inputs *out_inputs);

/* The paths for TensorFlow to open in place of `given`: real ones, so it sees no URL in them. */
tfrt_status tfrt_guard_paths(const tfrt_environment *environment, tfrt_file_inputs inputs,
                             const tfrt_tensor *given, tfrt_tensor **out_paths);

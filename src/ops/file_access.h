/* The one check between an op and a file: a model stays in its folder unless the host allows more.
 */
#pragma once

#include "ops/node.h"

/* Gives the path to open for an existing file that an op names, in `arena`. A relative `path` is
 * taken from the working directory, as in TensorFlow. Fails with PERMISSION_DENIED if, with links
 * followed, it is outside the model's folder and `allows_any_file` is not set; as tfrt_file_open
 * does; and with DATA_LOSS if it is a Git LFS pointer. */
tfrt_status tfrt_resolve_model_file(const tfrt_environment *environment, tfrt_arena *arena,
                                    tfrt_bytes path, const char **out_path);

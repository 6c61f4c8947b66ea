/* A checkpoint's insides. */
#pragma once

#include <sys/stat.h>

#include "import/checkpoint/checkpoint.h"
#include "import/checkpoint/table.h"
#include "import/proto/convert.h"

struct tfrt_checkpoint {
  tfrt_object object;
  tfrt_arena arena;
  tfrt_executor *executor; /* May be NULL. */
  const char *prefix, *index_path;
  struct stat index_state;
  tfrt_map entries;
  int32_t shard_count;
  bool is_big_endian;
  tfrt_path_check_fn *check_path; /* May be NULL. */
  const void *check_argument;
};

/* What one read needs. The scratch memory lasts until it ends. */
typedef struct {
  const tfrt_checkpoint *checkpoint;
  tfrt_pool *pool;
  tfrt_arena scratch;
  tfrt_dtype dtype;
} tfrt_bundle_read;

/* An entry, which has the read's dtype, and its shape. */
tfrt_status tfrt_bundle_find(tfrt_bundle_read *read, tfrt_bytes key,
                             Tfrt__BundleEntryProto **out_entry, tfrt_shape *out_shape);

/* Reads an entry that has bytes of its own. A tensor is returned even on failure, or NULL. It is
 * open: its strings are in the scratch memory. */
tfrt_status tfrt_bundle_read_whole(tfrt_bundle_read *read, const Tfrt__BundleEntryProto *entry,
                                   const tfrt_shape *shape, tfrt_tensor **out_tensor);

/* Likewise for a slice of any entry, or all of one that is stored in slices. */
tfrt_status tfrt_bundle_read_slice(tfrt_bundle_read *read, tfrt_bytes key,
                                   const Tfrt__BundleEntryProto *entry, const tfrt_shape *shape,
                                   tfrt_bytes slice, tfrt_tensor **out_tensor);

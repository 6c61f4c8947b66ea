/* Which variables and tables may be written. A handle is followed through identities, calls,
 * branches, loops, batch functions and the array of hoisted values; any other op that is not known
 * to only read it counts as writing it. */
#pragma once

#include "compiler/call_graph.h"
#include "tfrt_fallback/resources.h"

typedef struct tfrt_resource_key {
  tfrt_resource_kind kind;
  const char *container, *name;
  const struct tfrt_resource_key *next; /* Another with the same hash. */
} tfrt_resource_key;

typedef struct tfrt_resource_usage {
  bool writes_unknown; /* A handle that could be any is written. */
  tfrt_map written;    /* A set of keys. */
} tfrt_resource_usage;

/* Only writes that `roots` reach count. The result lives in `arena`, and borrows the module's
 * names. */
tfrt_status tfrt_resource_usage_analyze(tfrt_resource_usage *usage, tfrt_arena *arena,
                                        const tfrt_module *module, tfrt_roots roots);

/* What an op for which tfrt_op_is_named_handle holds refers to. */
tfrt_resource_key tfrt_handle_key(const tfrt_op *handle);

/* Sets of keys. The values of such a map are chains of tfrt_resource_key. */
tfrt_status tfrt_keys_add(tfrt_map *keys, tfrt_arena *arena, tfrt_resource_key key);
bool tfrt_keys_have(const tfrt_map *keys, tfrt_resource_key key);

static inline bool tfrt_resource_is_written(const tfrt_resource_usage *usage,
                                            tfrt_resource_key key) {
  return usage->writes_unknown || tfrt_keys_have(&usage->written, key);
}

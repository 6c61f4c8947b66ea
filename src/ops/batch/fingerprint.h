/* Telling whether two models' batch functions compute the same, without keeping either's IR. */
#pragma once

#include "ops/node.h"

typedef struct {
  /* The function's ops, attributes and wiring, with its constants and all that it calls. */
  uint64_t function;
  /* That, and the op's captured inputs. 0 if either depends on anything of its model's own, such as
   * a variable that is not shared, so that it cannot serve another model's requests. */
  uint64_t passport;
} tfrt_batch_fingerprint;

/* For the BatchFunction of `node`, whose first `batched_count` inputs are not captured. */
tfrt_status tfrt_batch_fingerprint_of(const tfrt_node *node, size_t batched_count,
                                      tfrt_batch_fingerprint *out_fingerprint);

static inline uint64_t tfrt_hash_add(uint64_t hash, uint64_t value) {
  uint64_t both[] = {hash, value};
  return tfrt_bytes_hash((tfrt_bytes){(const char *)both, sizeof both});
}

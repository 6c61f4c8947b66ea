/* Where a module keeps its ops. Passes walk them dozens of times, so ops, values and uses each lie
 * together, in the order of their making, which the CPU can prefetch. */
#pragma once

#include "ir/census.h"

typedef struct {
  tfrt_module module;
  tfrt_arena ops, values, uses;
  tfrt_map kinds; /* By name. */
  tfrt_op_kind *first_kind;
  tfrt_edits edits;
} tfrt_module_storage;

static inline tfrt_module_storage *tfrt_storage_of(const tfrt_module *module) {
  return TFRT_CONTAINER_OF(module, tfrt_module_storage, module);
}

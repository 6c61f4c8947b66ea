/* What a module holds, and whether it has changed, known without a walk. A walk over a large module
 * runs at the speed of memory, and most passes would find nothing. */
#pragma once

#include "ir/ir.h"

/* Counts that only rise. */
typedef struct {
  size_t all;
  size_t to_calls; /* Those that may change which function reaches which. */
} tfrt_edits;

/* What a module's ops of one name share. */
typedef struct tfrt_op_kind {
  const char *name;
  const struct tfrt_op_def *def;
  tfrt_edits *edits; /* The module's. */
  size_t count;      /* Of those that have been put in a block, and not erased. */
  uint32_t next_serial;
  unsigned traits; /* For the compiler to fill in; 0 until then. */
  struct tfrt_op_kind *next;
} tfrt_op_kind;

/* Adds the kind if it is new. */
tfrt_status tfrt_module_kind(tfrt_module *module, const char *name, tfrt_op_kind **out_kind);

/* The first of all its kinds. */
tfrt_op_kind *tfrt_module_kinds(const tfrt_module *module);

tfrt_edits tfrt_module_edits(const tfrt_module *module);

/* How many ops it has, at any depth. */
size_t tfrt_module_size(const tfrt_module *module);

/* Above the `serial` of every op with that name. */
size_t tfrt_module_serial_count(const tfrt_module *module, const char *name);

/* Whether the name of any op starts with one of `prefixes`, which end with NULL. */
bool tfrt_module_has(const tfrt_module *module, const char *const *prefixes);

#define TFRT_MODULE_HAS(module, ...) tfrt_module_has(module, (const char *[]){__VA_ARGS__, NULL})

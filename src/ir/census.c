#include "ir/census.h"

#include "ir/op_def.h"
#include "ir/storage.h"

static tfrt_status add_kind(tfrt_module *module, const char *name, tfrt_op_kind **out_kind) {
  tfrt_module_storage *storage = tfrt_storage_of(module);
  tfrt_op_kind *kind;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, kind, 1));
  *kind = (tfrt_op_kind){.name = tfrt_arena_copy(&module->arena, name, strlen(name)),
                         .edits = &storage->edits,
                         .next = storage->first_kind};
  if (!kind->name) return tfrt_out_of_memory();
  TFRT_TRY(tfrt_map_put(&storage->kinds, &module->arena, tfrt_bytes_of(kind->name), kind));
  *out_kind = storage->first_kind = kind;
  return NULL;
}

static tfrt_op_kind *find_kind(const tfrt_module *module, const char *name) {
  return tfrt_map_get(&tfrt_storage_of(module)->kinds, tfrt_bytes_of(name));
}

tfrt_status tfrt_module_kind(tfrt_module *module, const char *name, tfrt_op_kind **out_kind) {
  *out_kind = find_kind(module, name);
  if (!*out_kind) TFRT_TRY(add_kind(module, name, out_kind));
  /* An importer may yet define an op that was unknown. */
  bool may_gain_def =
      !(*out_kind)->def && (tfrt_starts_with(name, "tf.") || tfrt_starts_with(name, "fallback.") ||
                            tfrt_starts_with(name, TFRT_HOST_DIALECT));
  return may_gain_def ? tfrt_op_def_find(module, strchr(name, '.') + 1, &(*out_kind)->def) : NULL;
}

tfrt_op_kind *tfrt_module_kinds(const tfrt_module *module) {
  return tfrt_storage_of(module)->first_kind;
}

tfrt_edits tfrt_module_edits(const tfrt_module *module) { return tfrt_storage_of(module)->edits; }

size_t tfrt_module_size(const tfrt_module *module) {
  size_t size = 0;
  for (const tfrt_op_kind *kind = tfrt_module_kinds(module); kind; kind = kind->next)
    size += kind->count;
  return size;
}

size_t tfrt_module_serial_count(const tfrt_module *module, const char *name) {
  const tfrt_op_kind *kind = find_kind(module, name);
  return kind ? kind->next_serial : 0;
}

bool tfrt_module_has(const tfrt_module *module, const char *const *prefixes) {
  for (const tfrt_op_kind *kind = tfrt_module_kinds(module); kind; kind = kind->next) {
    for (const char *const *prefix = prefixes; kind->count && *prefix; prefix++) {
      if (tfrt_starts_with(kind->name, *prefix)) return true;
    }
  }
  return false;
}

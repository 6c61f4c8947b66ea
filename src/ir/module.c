/* Modules, their symbols, and functions. */
#include <stdio.h>

#include "ir/storage.h"

tfrt_status tfrt_module_create(tfrt_memory *memory, tfrt_module **out_module) {
  tfrt_module_storage *storage = tfrt_allocate_zeroed(memory, 1, sizeof *storage);
  *out_module = storage ? &storage->module : NULL;
  if (!storage) return tfrt_out_of_memory();
  storage->module.arena = storage->ops = storage->values = storage->uses = tfrt_arena_make(memory);
  return NULL;
}

void tfrt_module_destroy(tfrt_module *module) {
  if (!module) return;
  tfrt_module_storage *storage = tfrt_storage_of(module);
  tfrt_arena_deinit(&module->arena); /* First, since its clean-ups may look at ops. */
  tfrt_arena_deinit(&storage->ops);
  tfrt_arena_deinit(&storage->values);
  tfrt_arena_deinit(&storage->uses);
  tfrt_free(storage);
}

typedef struct {
  const tfrt_tensor *address; /* Its key in `holds`. */
  tfrt_tensor *tensor;        /* NULL once let go. */
} hold;

static void end_hold(void *object) {
  hold *ended = object;
  tfrt_tensor_release(ended->tensor);
  ended->tensor = NULL;
}

static hold *find_hold(const tfrt_module *module, const tfrt_tensor *tensor) {
  return tfrt_map_get(&module->holds, (tfrt_bytes){(const char *)&tensor, sizeof(void *)});
}

tfrt_status tfrt_module_hold(tfrt_module *module, tfrt_tensor *moved) {
  hold *found = find_hold(module, moved);
  if (found) {
    end_hold(found);
    found->tensor = moved;
    return NULL;
  }
  found = tfrt_arena_allocate(&module->arena, 1, sizeof *found);
  if (!found) {
    tfrt_tensor_release(moved);
    return tfrt_out_of_memory();
  }
  *found = (hold){moved, moved};
  TFRT_TRY(tfrt_arena_defer(&module->arena, end_hold, found));
  tfrt_bytes key = {(const char *)&found->address, sizeof(void *)};
  return tfrt_map_put(&module->holds, &module->arena, key, found);
}

void tfrt_module_let_go(tfrt_module *module, const tfrt_tensor *tensor) {
  hold *found = find_hold(module, tensor);
  if (found) end_hold(found);
}

tfrt_status tfrt_module_add(tfrt_module *module, tfrt_op *op) {
  const char *name = tfrt_op_text(op, "sym_name", NULL);
  if (name) {
    const tfrt_op *holder = tfrt_module_symbol(module, name);
    TFRT_REQUIRE(!holder || holder == op, "the symbol @%s is defined twice", name);
    TFRT_TRY(tfrt_map_put(&module->symbols, &module->arena, tfrt_bytes_of(name), op));
  }
  tfrt_block_append(&module->body, op);
  return NULL;
}

tfrt_op *tfrt_module_symbol(const tfrt_module *module, const char *name) {
  tfrt_op *op = tfrt_map_get(&module->symbols, tfrt_bytes_of(name));
  return op && op->block ? op : NULL;
}

tfrt_op *tfrt_module_function(const tfrt_module *module, const char *name) {
  tfrt_op *op = tfrt_module_symbol(module, name);
  return tfrt_op_is(op, "func.func") ? op : NULL;
}

const char *tfrt_module_fresh_name(tfrt_module *module, const char *stem) {
  const char *name = tfrt_arena_copy(&module->arena, stem, strlen(stem));
  while (name && tfrt_module_symbol(module, name)) {
    name = tfrt_arena_format(&module->arena, "%s_%zu", stem, module->next_suffix++);
  }
  return name;
}

tfrt_status tfrt_function_create(tfrt_module *module, const char *stem, tfrt_op **out_function) {
  *out_function = NULL;
  const char *name = tfrt_module_fresh_name(module, stem);
  if (!name) return tfrt_out_of_memory();
  const tfrt_named_attr attrs[] = {{"sym_name", tfrt_string_attr(name)},
                                   {"sym_visibility", tfrt_string_attr("private")}};
  tfrt_op_spec spec = {.name = "func.func", .region_count = 1, .attrs = {attrs, 2}};
  TFRT_TRY(tfrt_op_create(module, &spec, out_function));
  return tfrt_module_add(module, *out_function);
}

tfrt_status tfrt_function_finish(tfrt_module *module, tfrt_op *function, tfrt_value *const *results,
                                 size_t count) {
  tfrt_op_spec spec = {.name = "func.return", .operands = results, .operand_count = count};
  tfrt_op *end;
  TFRT_TRY(tfrt_op_create(module, &spec, &end));
  tfrt_block_append(tfrt_function_body(function), end);
  return NULL;
}

tfrt_op *tfrt_op_callee(const tfrt_module *module, const tfrt_op *op, const char *name) {
  const char *callee = tfrt_op_text(op, name, NULL);
  return callee ? tfrt_module_function(module, callee) : NULL;
}

tfrt_op *tfrt_op_function(const tfrt_op *op) {
  tfrt_op *parent = op->block ? op->block->parent : NULL;
  while (parent && !tfrt_op_is(parent, "func.func")) {
    parent = parent->block ? parent->block->parent : NULL;
  }
  return parent;
}

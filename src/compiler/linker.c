#include "compiler/linker.h"

#include <stdlib.h>

#include "base/text.h"
#include "compiler/cost.h"
#include "compiler/lower.h"
#include "ops/fallback/fallback.h"

static tfrt_status declare(tfrt_plan_builder *builder, const tfrt_op *function, tfrt_role role,
                           tfrt_linked_function **out_linked) {
  tfrt_arena *scratch = &builder->compilation->scratch,
             *arena = &builder->compilation->module->arena;
  const char *name = tfrt_function_name(function);
  tfrt_linked_function *linked = *out_linked =
      tfrt_map_get(&builder->linked[role], tfrt_bytes_of(name));
  if (linked) return NULL;
  const tfrt_block *body = tfrt_function_body(function);
  if (!tfrt_op_is(body->last, "func.return")) {
    return tfrt_status_create(TFRT_NOT_FOUND, "the function '%s' is not defined", name);
  }
  TFRT_TRY(TFRT_ARENA_NEW(arena, linked, 1));
  *linked = (tfrt_linked_function){.function = function, .role = role};
  tfrt_callable *callable = &linked->callable;
  callable->name = name;
  callable->argument_count = (uint32_t)body->argument_count;
  callable->result_count = (uint32_t)body->last->operand_count - (role == TFRT_AS_LOOP_BODY);
  callable->borrows_arguments = role == TFRT_AS_ENTRY_POINT;
  const tfrt_engine *engine = builder->compilation->environment->engine;
  TFRT_TRY(tfrt_callable_keep_frames(callable, arena, tfrt_engine_shelf_capacity(engine)));
  TFRT_TRY(tfrt_map_put(&builder->linked[role], scratch, tfrt_bytes_of(name), linked));
  *out_linked = linked;
  return TFRT_PUSH(scratch, &builder->unlowered, linked);
}

tfrt_status tfrt_plan_link(tfrt_plan_builder *builder, const tfrt_op *function, tfrt_role role,
                           const tfrt_callable **out_callable) {
  tfrt_linked_function *linked;
  TFRT_TRY(declare(builder, function, role, &linked));
  *out_callable = &linked->callable;
  return TFRT_PUSH(&builder->compilation->scratch, &builder->current->callees, linked);
}

static tfrt_status link_for_kernel(tfrt_linker *linker, const char *name,
                                   const tfrt_callable **out_callable) {
  tfrt_plan_builder *builder = TFRT_CONTAINER_OF(linker, tfrt_plan_builder, linker);
  const tfrt_op *function = tfrt_module_function(builder->compilation->module, name);
  if (!function)
    return tfrt_status_create(TFRT_NOT_FOUND, "the function '%s' is not defined", name);
  return tfrt_plan_link(builder, function, TFRT_AS_CALLEE, out_callable);
}

tfrt_status tfrt_plan_builder_init(tfrt_plan_builder *builder, tfrt_compilation *compilation) {
  *builder = (tfrt_plan_builder){.linker = {link_for_kernel}, .compilation = compilation};
  TFRT_TRY(tfrt_effects_analyze(compilation, &builder->graph));
  tfrt_costs_analyze(&builder->graph);
  return NULL;
}

static tfrt_status gather_missing_ops(tfrt_plan_builder *builder, tfrt_linked_function *root,
                                      tfrt_map *missing_ops) {
  tfrt_arena *scratch = &builder->compilation->scratch;
  size_t walk = ++builder->walk_count;
  builder->unseen.count = 0;
  TFRT_TRY(TFRT_PUSH(scratch, &builder->unseen, root));
  while (builder->unseen.count) {
    const tfrt_linked_function *linked = builder->unseen.items[--builder->unseen.count];
    for (size_t i = 0; i < linked->missing_ops.count; i++) {
      TFRT_TRY(
          tfrt_map_put(missing_ops, scratch, tfrt_bytes_of(linked->missing_ops.items[i]), root));
    }
    for (size_t i = 0; i < linked->callees.count; i++) {
      tfrt_linked_function *callee = linked->callees.items[i];
      if (callee->last_walk != walk) TFRT_TRY(TFRT_PUSH(scratch, &builder->unseen, callee));
      callee->last_walk = walk;
    }
  }
  return NULL;
}

tfrt_status tfrt_plan_entry_point(tfrt_plan_builder *builder, const tfrt_op *function,
                                  tfrt_map *missing_ops, const tfrt_callable **out_callable) {
  tfrt_linked_function *root;
  TFRT_TRY(declare(builder, function, TFRT_AS_ENTRY_POINT, &root));
  while (builder->unlowered.count) {
    builder->current = builder->unlowered.items[--builder->unlowered.count];
    TFRT_TRY(tfrt_lower_function(builder));
    builder->misses_ops |= builder->current->missing_ops.count != 0;
  }
  *out_callable = &root->callable;
  return builder->misses_ops ? gather_missing_ops(builder, root, missing_ops) : NULL;
}

static int compare_names(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

tfrt_status tfrt_missing_ops_error(const tfrt_compilation *compilation,
                                   const tfrt_map *missing_ops) {
  if (!missing_ops->count) return NULL;
  tfrt_memory *memory = compilation->scratch.memory;
  const char **names = tfrt_allocate(memory, missing_ops->count, sizeof *names);
  if (!names) return tfrt_out_of_memory();
  size_t count = 0;
  for (size_t i = 0; i < missing_ops->capacity; i++) {
    if (missing_ops->entries[i].key.data) names[count++] = missing_ops->entries[i].key.data;
  }
  qsort(names, count, sizeof *names, compare_names);
  tfrt_text list = tfrt_text_make(memory);
  for (size_t i = 0; i < count; i++) tfrt_text_format(&list, "%s%s", i ? ", " : "", names[i]);
  tfrt_status error = tfrt_text_status(&list);
  if (!error) {
    error =
        tfrt_status_create(TFRT_UNIMPLEMENTED, "there is no kernel for %s: %s",
                           tfrt_text_string(&list), tfrt_fallback_advice(compilation->environment));
  }
  tfrt_text_deinit(&list);
  tfrt_free(names);
  return error;
}

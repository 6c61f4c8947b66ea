#include "ops/registry.h"

#include <stdlib.h>

#include "ir/op_def.h"

#define TFRT_KERNEL_TABLE(table) extern const tfrt_kernel_def table[];
#include "kernel_tables.inc"
#undef TFRT_KERNEL_TABLE

#define TFRT_KERNEL_TABLE(table) table,
static const tfrt_kernel_def *const native_tables[] = {
#include "kernel_tables.inc"
    NULL};

struct tfrt_registry {
  tfrt_registered_kernel *_Atomic registered; /* The newest first. */
  struct tfrt_fallback *fallback;
  size_t native_count;
  const tfrt_kernel_def *natives[]; /* By name, and then in their table's order. */
};

static int compare_kernels(const void *left, const void *right) {
  const tfrt_kernel_def *a = *(const tfrt_kernel_def *const *)left;
  const tfrt_kernel_def *b = *(const tfrt_kernel_def *const *)right;
  int order = strcmp(a->op, b->op);
  return order ? order : ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

tfrt_status tfrt_registry_create(tfrt_memory *memory, tfrt_registry **out_registry) {
  size_t count = 0;
  for (const tfrt_kernel_def *const *table = native_tables; *table; table++) {
    for (const tfrt_kernel_def *def = *table; def->op; def++) count++;
  }
  tfrt_registry *registry = *out_registry =
      tfrt_allocate_zeroed(memory, 1, sizeof *registry + count * sizeof(void *));
  if (!registry) return tfrt_out_of_memory();
  for (const tfrt_kernel_def *const *table = native_tables; *table; table++) {
    for (const tfrt_kernel_def *def = *table; def->op; def++) {
      registry->natives[registry->native_count++] = def;
    }
  }
  qsort(registry->natives, count, sizeof(void *), compare_kernels);
  return NULL;
}

void tfrt_registry_destroy(tfrt_registry *registry) {
  if (!registry) return;
  for (tfrt_registered_kernel *kernel = registry->registered, *next; kernel; kernel = next) {
    next = kernel->next;
    tfrt_free(kernel);
  }
  tfrt_free(registry);
}

struct tfrt_fallback *tfrt_registry_fallback(const tfrt_registry *registry) {
  return registry->fallback;
}

void tfrt_registry_set_fallback(tfrt_registry *registry, struct tfrt_fallback *fallback) {
  registry->fallback = fallback;
}

void tfrt_registry_add(tfrt_registry *registry, tfrt_registered_kernel *moved) {
  moved->next = registry->registered;
  while (!atomic_compare_exchange_weak(&registry->registered, &moved->next, moved)) {
  }
}

const tfrt_kernel_def *tfrt_registry_native(const tfrt_registry *registry, size_t index) {
  return index < registry->native_count ? registry->natives[index] : NULL;
}

/* The position of the first kernel for that op, or of where it would be. */
static size_t first_for(const tfrt_registry *registry, const char *name) {
  size_t low = 0, high = registry->native_count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    const char *other = registry->natives[middle]->op;
    if (*other == *name ? strcmp(other, name) < 0 : (uint8_t)*other < (uint8_t)*name) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static tfrt_dtype selecting_dtype(const tfrt_kernel_def *def, const tfrt_op *op) {
  const tfrt_attr *attr = tfrt_op_attr_or_default(op, def->type_attr ? def->type_attr : "T");
  return attr && attr->kind == TFRT_ATTR_TYPE ? attr->type.dtype : TFRT_NO_DTYPE;
}

static bool takes(const tfrt_kernel_def *def, const tfrt_op *op) {
  return !def->dtypes || tfrt_dtype_in(selecting_dtype(def, op), def->dtypes);
}

const tfrt_kernel_def *tfrt_registry_find_registered(const tfrt_registry *registry,
                                                     const tfrt_op *op) {
  for (const tfrt_registered_kernel *each = registry->registered; each; each = each->next) {
    const tfrt_kernel_def *def = &each->def;
    bool is_named = tfrt_op_is(op, def->op) ||
                    strcmp(def->op + strlen(TFRT_HOST_DIALECT), tfrt_op_short_name(op)) == 0;
    if (is_named && takes(def, op)) return def;
  }
  return NULL;
}

const tfrt_kernel_def *tfrt_registry_find(const tfrt_registry *registry, const tfrt_op *op) {
  if (tfrt_op_is_hosts(op)) return tfrt_registry_find_registered(registry, op);
  const char *name = tfrt_op_short_name(op);
  /* A kernel trusts the checks that its op's definition allows. */
  if (!op->def && !strchr(name, '.')) return NULL;
  const tfrt_kernel_def *def;
  for (size_t i = first_for(registry, name);
       (def = tfrt_registry_native(registry, i)) && strcmp(def->op, name) == 0; i++) {
    if (takes(def, op)) return def;
  }
  return NULL;
}

bool tfrt_registry_has(const tfrt_registry *registry, const char *name) {
  const tfrt_kernel_def *def = tfrt_registry_native(registry, first_for(registry, name));
  return def && strcmp(def->op, name) == 0;
}

const char *tfrt_registry_missing_dtype(const tfrt_registry *registry, const tfrt_op *op) {
  const char *name = tfrt_op_short_name(op);
  const tfrt_kernel_def *def = tfrt_registry_native(registry, first_for(registry, name));
  bool has_others = def && def->dtypes && strcmp(def->op, name) == 0;
  return has_others ? tfrt_dtype_name(selecting_dtype(def, op)) : NULL;
}

tfrt_status tfrt_kernel_bind(tfrt_environment *environment, const tfrt_module *module,
                             const tfrt_op *op, tfrt_arena *arena, tfrt_linker *linker,
                             tfrt_bound_kernel *out_kernel) {
  *out_kernel = (tfrt_bound_kernel){0};
  TFRT_TRY(tfrt_op_verify(op));
  const tfrt_kernel_def *def = tfrt_registry_find(environment->registry, op);
  if (!def) {
    const char *dtype = tfrt_registry_missing_dtype(environment->registry, op);
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "there is no kernel for %s%s%s",
                              tfrt_op_short_name(op), dtype ? " on " : "", dtype ? dtype : "");
  }
  if (!def->prepare) {
    *out_kernel = (tfrt_bound_kernel){def, def->config, 0};
    return NULL;
  }
  void *state = tfrt_arena_allocate(arena, 1, def->state_size);
  if (!state) return tfrt_out_of_memory();
  tfrt_node node = {.op = op,
                    .module = module,
                    .config = def->config,
                    .environment = environment,
                    .arena = arena,
                    .linker = linker};
  tfrt_status status = def->prepare(&node, state);
  TFRT_TRY(tfrt_status_first(node.error, status));
  *out_kernel = (tfrt_bound_kernel){def, state, node.cache_size};
  return NULL;
}

static tfrt_status evaluate_within(size_t largest_block, tfrt_environment *environment,
                                   const tfrt_module *module, const tfrt_op *op,
                                   tfrt_tensor *const *inputs, tfrt_tensor **out_outputs) {
  for (size_t i = 0; i < op->result_count; i++) out_outputs[i] = NULL;
  tfrt_arena arena = tfrt_arena_make(environment->engine->memory);
  tfrt_bound_kernel kernel;
  tfrt_status status = tfrt_kernel_bind(environment, module, op, &arena, NULL, &kernel);
  if (!status && !kernel.def->run) {
    status = tfrt_status_create(TFRT_FAILED_PRECONDITION, "%s can run only in a plan", op->name);
  }
  if (!status) {
    tfrt_pool pool;
    tfrt_pool_init(&pool, arena.memory, 0);
    pool.largest_block = largest_block;
    status = tfrt_kernel_run_alone(environment->engine, &pool, kernel.def->run, kernel.state,
                                   kernel.cache_size, inputs, op->operand_count, out_outputs,
                                   op->result_count);
  }
  tfrt_arena_deinit(&arena);
  return status;
}

tfrt_status tfrt_op_evaluate(tfrt_environment *environment, const tfrt_module *module,
                             const tfrt_op *op, tfrt_tensor *const *inputs,
                             tfrt_tensor **out_outputs) {
  return evaluate_within(SIZE_MAX, environment, module, op, inputs, out_outputs);
}

tfrt_status tfrt_op_evaluate_modestly(tfrt_environment *environment, const tfrt_module *module,
                                      const tfrt_op *op, tfrt_tensor *const *inputs,
                                      tfrt_tensor **out_outputs) {
  enum { GROWTH_FACTOR = 8, GROWTH_ALLOWANCE = 8 << 20 };
  size_t limit = GROWTH_ALLOWANCE;
  for (size_t i = 0; i < op->operand_count; i++)
    limit += GROWTH_FACTOR * tfrt_tensor_size(inputs[i]);
  return evaluate_within(limit, environment, module, op, inputs, out_outputs);
}

/* What a kernel sees at load: its op, and what the model offers. */
#pragma once

#include "executor/call.h"
#include "ir/ir.h"

/* What a model offers all its kernels. It outlives them. */
typedef struct tfrt_environment {
  tfrt_engine *engine;
  const struct tfrt_registry *registry;
  tfrt_resource_manager *resources;
  struct tfrt_hoisted *hoisted; /* Behind _TfrtSetResource and _TfrtGetResource. */
  const char *folder;           /* The model's own. NULL if it came from memory. */
  bool allows_any_file;         /* Ops may read files outside it. See file_access.h. */
  tfrt_arena arena;             /* For `shared`. Only one thread prepares kernels at a time. */
  tfrt_map shared;
} tfrt_environment;

typedef struct tfrt_node {
  const tfrt_op *op;
  const tfrt_module *module;
  const void *config; /* From the kernel's definition. */
  tfrt_environment *environment;
  /* Lasts as long as the kernel's state, for its arrays and clean-ups. So do the op's attributes.
   */
  tfrt_arena *arena;
  /* Set it to have that many bytes of tfrt_shape_cache. */
  size_t cache_size;
  tfrt_status error; /* The first from a getter below. It outranks what `prepare` returns. */
  struct tfrt_linker *linker;
} tfrt_node;

typedef struct {
  const int64_t *items;
  size_t count;
} tfrt_ints;

/* Attributes, with their defaults. One that is missing or of another kind reads as zero or empty,
 * and fails the load once `prepare` has returned, so there is nothing to check. */
bool tfrt_node_bool(tfrt_node *node, const char *name);
int64_t tfrt_node_int(tfrt_node *node, const char *name);
float tfrt_node_float(tfrt_node *node, const char *name);
tfrt_bytes tfrt_node_string(tfrt_node *node, const char *name); /* With a NUL after it. */
tfrt_dtype tfrt_node_dtype(tfrt_node *node, const char *name);
tfrt_type tfrt_node_shape(tfrt_node *node, const char *name); /* Its `rank` and `dims`. */
tfrt_ints tfrt_node_ints(tfrt_node *node, const char *name);

/* The items of a list, which all have that kind. */
const tfrt_attr *tfrt_node_list(tfrt_node *node, const char *name, tfrt_attr_kind kind,
                                size_t *out_count);

/* The position of a string attribute among `choices`, which end with NULL. */
int tfrt_node_choice(tfrt_node *node, const char *name, const char *const *choices);

/* Whether the op has that attribute, or a default for it. */
bool tfrt_node_has(const tfrt_node *node, const char *name);

static inline tfrt_dtype tfrt_node_input_dtype(const tfrt_node *node, size_t input) {
  return tfrt_op_operand(node->op, input)->type.dtype;
}

static inline tfrt_dtype tfrt_node_output_dtype(const tfrt_node *node, size_t output) {
  return node->op->results[output].type.dtype;
}

/* The input's value if it is the same in every run, else NULL. It outlives the kernel. */
static inline tfrt_tensor *tfrt_node_constant(const tfrt_node *node, size_t input) {
  return tfrt_value_constant(tfrt_op_operand(node->op, input));
}

static inline tfrt_isa tfrt_node_isa(const tfrt_node *node) {
  return node->environment->engine->isa;
}

/* Makes something from a constant, such as packed weights, once for all the model's kernels that
 * pass the same `source` and `key`. `make` returns a block for tfrt_free, which the model owns. */
tfrt_status tfrt_node_share(tfrt_node *node, tfrt_tensor *source, tfrt_bytes key,
                            tfrt_status (*make)(void *argument, void **out_block), void *argument,
                            const void **out_block);

/* Binds a function by name. Its numbers of arguments and results are known at once; it can be
 * called when the load has ended. */
typedef struct tfrt_linker {
  tfrt_status (*link)(struct tfrt_linker *linker, const char *function,
                      const tfrt_callable **out_callable);
} tfrt_linker;

/* The function that the attribute `name` refers to. */
tfrt_status tfrt_node_callable(tfrt_node *node, const char *name,
                               const tfrt_callable **out_callable);

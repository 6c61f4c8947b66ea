/* The state of models: variables, tables and batch queues. Any thread may call any of these. */
#ifndef TFRT_FALLBACK_RESOURCES_H
#define TFRT_FALLBACK_RESOURCES_H

#include "tfrt_fallback/tensor.h"

TFRT_BEGIN_DECLARATIONS

/* A resource is known by its kind, container and name. Kinds are bits, so that they form sets. */
typedef enum tfrt_resource_kind {
  TFRT_RESOURCE_VARIABLE = 1,
  TFRT_RESOURCE_REF_VARIABLE = 2, /* TF1's VariableV2. */
  TFRT_RESOURCE_TABLE = 4,
  TFRT_RESOURCE_BATCH_QUEUE = 8
} tfrt_resource_kind;

/* Makes a manager in which models of that runtime can share resources: see tfrt_model_options. It
 * keeps them, with their contents, for as long as it lives, and those models keep it alive. */
TFRT_API TFRT_MUST_USE tfrt_status
tfrt_resource_manager_create(tfrt_runtime *runtime, tfrt_resource_manager **out_manager);
TFRT_API void tfrt_resource_manager_release(tfrt_resource_manager *manager);

/* All of one model's resources, shared or not, borrowed from it. Those of a GraphDef appear as the
 * subgraphs that use them are compiled. */
TFRT_API tfrt_resource_manager *tfrt_model_resources(const tfrt_model *model);

/* In these three, a NULL or empty `container` is the default one, "localhost". They fail with
 * NOT_FOUND, listing the names, if there is no such resource. A variable is a resource variable or,
 * failing that, a reference variable. */

/* Gives the variable's current value, without a copy; later writes do not change that tensor. Fails
 * with FAILED_PRECONDITION if it has none. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_resource_read_variable(tfrt_resource_manager *manager,
                                                               const char *container,
                                                               const char *name,
                                                               tfrt_tensor **out_value);

/* Replaces a variable's value while requests run: each read sees the old value or the new. `value`
 * is borrowed, and must have the old one's dtype and shape, but for the size of the first axis.
 * Fails with FAILED_PRECONDITION unless the variable is shared or was declared mutable at load. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_resource_replace_variable(tfrt_resource_manager *manager,
                                                                  const char *container,
                                                                  const char *name,
                                                                  tfrt_tensor *value);

/* Likewise for all the entries of a table of any kind: each lookup sees the old ones or the new.
 * `values` has one value for each of `keys`. After a failure the old entries remain. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_resource_replace_table(tfrt_resource_manager *manager,
                                                               const char *container,
                                                               const char *name,
                                                               const tfrt_tensor *keys,
                                                               const tfrt_tensor *values);

/* A resource as it was when it was listed. */
typedef struct tfrt_resource_info {
  size_t struct_size;
  tfrt_resource_kind kind;
  const char *container, *name;
  bool is_shared;
  bool is_replaceable;  /* It is shared, or was declared mutable at load. */
  bool is_initialized;  /* If not, the fields below may be zero. */
  tfrt_dtype key_dtype; /* Of a table. */
  tfrt_dtype dtype;     /* Of a variable, or of a table's values. */
  size_t rank;          /* The shape of a variable, or of one of a table's values. */
  const int64_t *dims;
  size_t entry_count; /* Of a table. */
} tfrt_resource_info;

typedef struct tfrt_resource_list tfrt_resource_list;

/* Lists a manager's resources, in order of kind, container and name. */
TFRT_API TFRT_MUST_USE tfrt_status tfrt_resource_list_create(tfrt_resource_manager *manager,
                                                             tfrt_resource_list **out_list);
TFRT_API void tfrt_resource_list_release(tfrt_resource_list *list);

/* An entry lives as long as the list. NULL past the end. */
TFRT_API size_t tfrt_resource_list_count(const tfrt_resource_list *list);
TFRT_API const tfrt_resource_info *tfrt_resource_list_entry(const tfrt_resource_list *list,
                                                            size_t index);

TFRT_END_DECLARATIONS
#endif

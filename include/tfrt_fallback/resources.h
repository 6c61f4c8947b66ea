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

TFRT_END_DECLARATIONS
#endif

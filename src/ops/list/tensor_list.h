/* The variant behind the TensorList ops. */
#pragma once

#include "ops/list/items.h"
#include "resources/teardown.h"

typedef struct {
  tfrt_object object;
  tfrt_teardown teardown;
  int64_t limit; /* On pushing. -1 for none. */
  tfrt_items items;
} tfrt_tensor_list;

extern const tfrt_object_class tfrt_tensor_list_class;

/* An empty list, whose element shape is still to be set. NULL without memory. */
tfrt_tensor_list *tfrt_tensor_list_create(tfrt_memory *memory, tfrt_dtype dtype);

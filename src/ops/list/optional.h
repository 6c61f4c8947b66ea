/* The variant behind the Optional ops. */
#pragma once

#include "resources/teardown.h"
#include "tensor/tensor.h"

typedef struct {
  tfrt_object object;
  tfrt_teardown teardown;
  size_t count; /* 0 for nothing. */
  tfrt_tensor *components[];
} tfrt_optional;

extern const tfrt_object_class tfrt_optional_class;

/* One that holds nothing yet, with room for `capacity` components. NULL without memory. */
tfrt_optional *tfrt_optional_create(tfrt_memory *memory, size_t capacity);

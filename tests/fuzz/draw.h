/* Turns a fuzzer's bytes into attributes and tensors. Most are ordinary, and a few lie on edges. */
#pragma once

#include "ir/op_def.h"

typedef struct {
  tfrt_bytes rest;
  tfrt_module *module; /* It holds all that is drawn. */
  /* Shapes and dtypes must often agree for a kernel to get past its checks. */
  int usual_rank;
  int64_t usual_size;
  tfrt_dtype usual_dtype;
} fuzz_source;

/* Below `bound`; 0 once the bytes are used up. */
unsigned fuzz_draw(fuzz_source *from, size_t bound);

void fuzz_draw_usuals(fuzz_source *from);
tfrt_status fuzz_draw_attr(fuzz_source *from, const tfrt_attr_def *rule, tfrt_attr *out_attr);

/* `input` is its name in the definition of `op`. */
tfrt_status fuzz_draw_tensor(fuzz_source *from, const char *op, const char *input, tfrt_dtype dtype,
                             tfrt_tensor **out_tensor);

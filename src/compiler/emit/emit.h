/* Rewriting a compiled module in one of TFRT's lowered dialects, for printing. Its loops must have
 * been rotated. Ops that the dialect has no form for stay as they are. */
#pragma once

#include "base/text.h"
#include "compiler/control_flow.h"
#include "compiler/effects.h"
#include "compiler/raise/builder.h"
#include "import/mlir/spelling.h"

tfrt_status tfrt_emit_tfrt(tfrt_compilation *compilation);
tfrt_status tfrt_emit_mlrt(tfrt_compilation *compilation);

/* What the two share. */

typedef struct {
  tfrt_builder builder;
  tfrt_compilation *compilation;
  tfrt_call_graph graph; /* With effects and costs. */
  tfrt_type tensor_type;
  tfrt_op *first_of_init; /* In `_tfrt_fallback_init`. Kernels are created before it. */
  int64_t next_key;
} tfrt_emitter;

/* Builds the new body of a function at the builder's anchor, which is its return. */
typedef void tfrt_emit_fn(tfrt_emitter *emitter, tfrt_op *function, bool is_loop_body,
                          tfrt_op *lowered);

/* Replaces each function with what `emit` makes of it, and has `_tfrt_fallback_init` call the
 * initialisers. The emitter needs only its `compilation` and `tensor_type`. */
tfrt_status tfrt_emit_functions(tfrt_emitter *emitter, tfrt_emit_fn *emit);

/* An op with `count` results of one type, after a chain if `first` is not NULL. */
tfrt_values tfrt_emit_op(tfrt_emitter *emitter, const char *name, tfrt_values operands,
                         const tfrt_type *first, tfrt_type type, size_t count, tfrt_dict attrs);

/* An op with one result. */
tfrt_value *tfrt_emit_value(tfrt_emitter *emitter, const char *name, tfrt_values operands,
                            tfrt_type type, tfrt_dict attrs);

tfrt_value *tfrt_emit_argument(tfrt_emitter *emitter, tfrt_op *function, tfrt_type type);

/* The attributes that name a control op's callees in the lowered dialects. */
tfrt_dict tfrt_emit_callees(tfrt_emitter *emitter, const tfrt_op *op);

/* A STRING with a copy of `text`, which is then emptied. */
tfrt_attr tfrt_emit_text(tfrt_emitter *emitter, tfrt_text *text);

static inline tfrt_type tfrt_scalar_type(tfrt_dtype dtype) { return tfrt_dtype_attr(dtype).type; }

#define TFRT_EMITTED_DEVICE "/device:CPU:0"

/* For an op that the dialect has no form for. Its results keep their dtypes, which its kernel
 * needs. */
tfrt_values tfrt_emit_as_it_is(tfrt_emitter *emitter, const tfrt_op *op, tfrt_values operands);

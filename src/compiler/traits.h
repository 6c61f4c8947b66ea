/* What the compiler knows of an op from its name alone. Each name is looked up once. */
#pragma once

#include "ir/census.h"

typedef enum {
  TFRT_NO_CONTROL,
  TFRT_CONTROL_CALL,  /* callees: f */
  TFRT_CONTROL_IF,    /* then, else; operand 0 chooses */
  TFRT_CONTROL_CASE,  /* the branches; operand 0 chooses */
  TFRT_CONTROL_WHILE, /* cond, body */
  TFRT_CONTROL_LOOP,  /* "tfrt.while": body, whose last result is the next operand 0 */
  TFRT_CONTROL_BATCH, /* f, on joined rows and then the captured operands */
} tfrt_control_kind;

enum {
  TFRT_TRAIT_CONTROL = 7, /* The bits of a tfrt_control_kind. */
  TFRT_TRAIT_IDENTITY = 8,
  TFRT_TRAIT_ONLY_READS = 16,
  TFRT_TRAIT_HANDLE = 32,     /* It opens a variable or a table by its "shared_name". */
  TFRT_TRAIT_MULTIPLIES = 64, /* A product or a convolution, fused or not. */
  TFRT_TRAIT_KNOWN = 128,     /* Every name has this, so that 0 means not yet looked up. */
};

unsigned tfrt_traits_of(const char *op_name);

static inline unsigned tfrt_kind_traits(tfrt_op_kind *kind) {
  if (!kind->traits) kind->traits = tfrt_traits_of(kind->name);
  return kind->traits;
}

static inline unsigned tfrt_op_traits(const tfrt_op *op) { return tfrt_kind_traits(op->kind); }

/* The traits of all its ops together. */
unsigned tfrt_module_traits(const tfrt_module *module);

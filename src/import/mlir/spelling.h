/* How MLIR spells names and element types. */
#pragma once

#include "ir/attr.h"

static inline bool tfrt_mlir_starts_word(char c) {
  return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_';
}

static inline bool tfrt_mlir_is_word_byte(char c) {
  return tfrt_mlir_starts_word(c) || (c >= '0' && c <= '9') || c == '$' || c == '.';
}

/* "f32", "!tf_type.string"; or "!tf_type.f32ref". */
const char *tfrt_mlir_dtype_spelling(tfrt_dtype dtype, bool is_ref);

/* The reverse, or TFRT_NO_DTYPE. */
tfrt_dtype tfrt_mlir_dtype_spelled(tfrt_bytes spelling, bool is_ref);

/* The types that the lowered dialects' custom forms leave unsaid. */
typedef enum {
  TFRT_CHAIN_TYPE,
  TFRT_FALLBACK_TENSOR_TYPE,
  TFRT_MLRT_TENSOR_TYPE,
  TFRT_TENSOR_HANDLE_TYPE,
  TFRT_OP_HANDLER_TYPE,
  TFRT_CONTROL_TYPE,
  TFRT_TOKEN_TYPE,
  TFRT_FUTURE_TYPE,
  TFRT_PROMISE_TYPE,
  TFRT_ASYNC_HANDLE_TYPE,
} tfrt_dialect_type;

tfrt_type tfrt_mlir_type(tfrt_dialect_type which);
bool tfrt_mlir_type_is(tfrt_type type, tfrt_dialect_type which);

/* Sorts by name, as MLIR does. */
void tfrt_mlir_sort_attrs(tfrt_named_attr *attrs, size_t count);

/* How MLIR spells names and element types. */
#include "import/mlir/spelling.h"

#include <stdlib.h>

static const char *const dtype_spellings[TFRT_DTYPE_COUNT][2] = {
    [TFRT_NO_DTYPE] = {"!tf_type.unknown", "!tf_type.unknown"},
    [TFRT_FLOAT32] = {"f32", "!tf_type.f32ref"},
    [TFRT_FLOAT64] = {"f64", "!tf_type.f64ref"},
    [TFRT_FLOAT16] = {"f16", "!tf_type.halfref"},
    [TFRT_BFLOAT16] = {"bf16", "!tf_type.bfloat16ref"},
    [TFRT_BOOL] = {"i1", "!tf_type.boolref"},
    [TFRT_INT8] = {"i8", "!tf_type.int8ref"},
    [TFRT_INT16] = {"i16", "!tf_type.int16ref"},
    [TFRT_INT32] = {"i32", "!tf_type.int32ref"},
    [TFRT_INT64] = {"i64", "!tf_type.int64ref"},
    [TFRT_UINT8] = {"ui8", "!tf_type.uint8ref"},
    [TFRT_UINT16] = {"ui16", "!tf_type.uint16ref"},
    [TFRT_UINT32] = {"ui32", "!tf_type.uint32ref"},
    [TFRT_UINT64] = {"ui64", "!tf_type.uint64ref"},
    [TFRT_COMPLEX64] = {"complex<f32>", "!tf_type.complex64ref"},
    [TFRT_COMPLEX128] = {"complex<f64>", "!tf_type.complex128ref"},
    [TFRT_STRING] = {"!tf_type.string", "!tf_type.stringref"},
    [TFRT_QINT8] = {"!tf_type.qint8", "!tf_type.qint8ref"},
    [TFRT_QINT16] = {"!tf_type.qint16", "!tf_type.qint16ref"},
    [TFRT_QINT32] = {"!tf_type.qint32", "!tf_type.qint32ref"},
    [TFRT_QUINT8] = {"!tf_type.quint8", "!tf_type.quint8ref"},
    [TFRT_QUINT16] = {"!tf_type.quint16", "!tf_type.quint16ref"},
    [TFRT_RESOURCE] = {"!tf_type.resource", "!tf_type.resourceref"},
    [TFRT_VARIANT] = {"!tf_type.variant", "!tf_type.variantref"},
};

static const tfrt_type_detail dialect_types[] = {
    [TFRT_CHAIN_TYPE] = {"!tfrt.chain"},
    [TFRT_FALLBACK_TENSOR_TYPE] = {"!tfrt_fallback.tf_tensor"},
    [TFRT_MLRT_TENSOR_TYPE] = {"!tf_mlrt.tensor"},
    [TFRT_TENSOR_HANDLE_TYPE] = {"!corert.tensorhandle"},
    [TFRT_OP_HANDLER_TYPE] = {"!corert.ophandler"},
    [TFRT_CONTROL_TYPE] = {"!tf_executor.control"},
    [TFRT_TOKEN_TYPE] = {"!tf_executor.token"},
    [TFRT_FUTURE_TYPE] = {"!mlrt.future"},
    [TFRT_PROMISE_TYPE] = {"!mlrt.promise"},
    [TFRT_ASYNC_HANDLE_TYPE] = {"!mlrt.async_handle"},
};

const char *tfrt_mlir_dtype_spelling(tfrt_dtype dtype, bool is_ref) {
  return dtype_spellings[(unsigned)dtype < TFRT_DTYPE_COUNT ? dtype : TFRT_NO_DTYPE][is_ref];
}

tfrt_dtype tfrt_mlir_dtype_spelled(tfrt_bytes spelling, bool is_ref) {
  for (int dtype = 1; dtype < TFRT_DTYPE_COUNT; dtype++) {
    if (tfrt_bytes_is(spelling, dtype_spellings[dtype][is_ref])) return (tfrt_dtype)dtype;
  }
  return TFRT_NO_DTYPE;
}

tfrt_type tfrt_mlir_type(tfrt_dialect_type which) {
  return (tfrt_type){.kind = TFRT_TYPE_OTHER, .rank = -1, .detail = &dialect_types[which]};
}

bool tfrt_mlir_type_is(tfrt_type type, tfrt_dialect_type which) {
  return tfrt_type_is(type, dialect_types[which].spelling);
}

static int compare_names(const void *a, const void *b) {
  return strcmp(((const tfrt_named_attr *)a)->name, ((const tfrt_named_attr *)b)->name);
}

void tfrt_mlir_sort_attrs(tfrt_named_attr *attrs, size_t count) {
  if (count > 1) qsort(attrs, count, sizeof *attrs, compare_names);
}

/* Converts between tensors and DLPack's. */
#include "tfrt_fallback/dlpack.h"

#include <dlpack/dlpack.h>

#include "api/runtime.h"
#include "tensor/tensor.h"

/* kDLBool, which the header has only from DLPack 0.8 on. */
enum { BOOL_CODE = 6 };

/* The plain integers come before the quantized ones, so that an import finds them first. */
static const struct {
  uint8_t dtype, code;
} types[] = {
    {TFRT_FLOAT16, kDLFloat},   {TFRT_FLOAT32, kDLFloat},     {TFRT_FLOAT64, kDLFloat},
    {TFRT_BFLOAT16, kDLBfloat}, {TFRT_COMPLEX64, kDLComplex}, {TFRT_COMPLEX128, kDLComplex},
    {TFRT_INT8, kDLInt},        {TFRT_INT16, kDLInt},         {TFRT_INT32, kDLInt},
    {TFRT_INT64, kDLInt},       {TFRT_UINT8, kDLUInt},        {TFRT_UINT16, kDLUInt},
    {TFRT_UINT32, kDLUInt},     {TFRT_UINT64, kDLUInt},       {TFRT_BOOL, BOOL_CODE},
    {TFRT_QINT8, kDLInt},       {TFRT_QINT16, kDLInt},        {TFRT_QINT32, kDLInt},
    {TFRT_QUINT8, kDLUInt},     {TFRT_QUINT16, kDLUInt},
};
enum { TYPE_COUNT = sizeof types / sizeof *types };

static tfrt_dtype find_dtype(DLDataType type) {
  for (size_t i = 0; i < TYPE_COUNT && type.lanes == 1; i++) {
    if (types[i].code == type.code && tfrt_dtype_size(types[i].dtype) * 8 == type.bits) {
      return types[i].dtype;
    }
  }
  return TFRT_NO_DTYPE;
}

/* `source` has elements. The stride of an axis of one element means nothing. */
static bool is_row_major(const DLTensor *source) {
  int64_t expected = 1;
  for (int axis = source->ndim - 1; source->strides && axis >= 0; axis--) {
    if (source->shape[axis] != 1 && source->strides[axis] != expected) return false;
    expected *= source->shape[axis];
  }
  return true;
}

static void gather(const DLTensor *source, const char *first, tfrt_tensor *target) {
  int64_t size = (int64_t)tfrt_dtype_size(target->dtype);
  if (is_row_major(source)) {
    memcpy(target->data, first, tfrt_tensor_size(target));
    return;
  }
  int last = source->ndim - 1;
  int64_t width = source->shape[last], step = source->strides[last];
  char *to = target->data;
  for (int64_t row = 0; row < target->count / width; row++) {
    int64_t offset = 0, rest = row;
    for (int axis = last - 1; axis >= 0; axis--) {
      offset += rest % source->shape[axis] * source->strides[axis];
      rest /= source->shape[axis];
    }
    for (int64_t i = 0; i < width; i++, to += size) {
      memcpy(to, first + (offset + i * step) * size, (size_t)size);
    }
  }
}

static void call_deleter(void *user_data) {
  DLManagedTensor *managed = user_data;
  if (managed->deleter) managed->deleter(managed);
}

tfrt_status tfrt_tensor_from_dlpack(tfrt_runtime *runtime, DLManagedTensor *managed,
                                    tfrt_tensor **out_tensor) {
  *out_tensor = NULL;
  TFRT_REQUIRE(managed, "the DLPack tensor is NULL");
  const DLTensor *source = &managed->dl_tensor;
  DLDeviceType device = source->device.device_type;
  TFRT_REQUIRE(device == kDLCPU || device == kDLCUDAHost || device == kDLROCMHost,
               "the DLPack tensor is on a device of type %d, but must be in the CPU's memory",
               (int)device);
  tfrt_dtype dtype = find_dtype(source->dtype);
  TFRT_REQUIRE(dtype, "no dtype matches the DLPack type with code %d, %d bits and %d lanes",
               source->dtype.code, source->dtype.bits, source->dtype.lanes);
  TFRT_REQUIRE(source->ndim == 0 || (source->ndim > 0 && source->shape),
               "the DLPack tensor has rank %d, and no shape", source->ndim);
  int64_t count;
  TFRT_TRY(tfrt_dims_count(source->ndim, source->shape, &count));
  TFRT_REQUIRE(source->data || !count, "the data of a DLPack tensor with elements is NULL");

  const char *first = count ? (const char *)source->data + source->byte_offset : NULL;
  size_t size = tfrt_dtype_size(dtype), part = source->dtype.code == kDLComplex ? size / 2 : size;
  if (!count || (is_row_major(source) && (uintptr_t)first % part == 0)) {
    return tfrt_tensor_wrap(runtime, dtype, source->shape, (size_t)source->ndim, first,
                            (size_t)count * size, call_deleter, managed, out_tensor);
  }
  TFRT_TRY(tfrt_tensor_allocate(tfrt_memory_pool(runtime->engine.memory), dtype, source->ndim,
                                source->shape, out_tensor));
  gather(source, first, *out_tensor);
  if (dtype == TFRT_BOOL) {
    uint8_t *bytes = (*out_tensor)->data;
    for (int64_t i = 0; i < count; i++) bytes[i] = bytes[i] != 0;
  }
  call_deleter(managed);
  return NULL;
}

typedef struct {
  DLManagedTensor managed;
  int64_t strides[];
} exported;

static void delete_exported(DLManagedTensor *managed) {
  tfrt_tensor_release(managed->manager_ctx);
  tfrt_free(managed);
}

tfrt_status tfrt_tensor_to_dlpack(tfrt_tensor *tensor, DLManagedTensor **out_managed) {
  *out_managed = NULL;
  size_t type = 0;
  while (type < TYPE_COUNT && types[type].dtype != tensor->dtype) type++;
  TFRT_REQUIRE(type < TYPE_COUNT, "DLPack cannot hold a %s tensor", tfrt_dtype_name(tensor->dtype));
  exported *result =
      tfrt_allocate(tfrt_memory_of(tensor), 1, sizeof *result + tensor->rank * sizeof(int64_t));
  if (!result) return tfrt_out_of_memory();

  /* The other sizes of an empty tensor may be too large to multiply. */
  int64_t stride = 1;
  for (int axis = tensor->rank - 1; axis >= 0; axis--) {
    result->strides[axis] = stride;
    if (tensor->count) stride *= tensor->dims[axis];
  }
  result->managed = (DLManagedTensor){
      .dl_tensor = {.data = tensor->data,
                    .device = {kDLCPU, 0},
                    .ndim = tensor->rank,
                    .dtype = {types[type].code, (uint8_t)(tfrt_dtype_size(tensor->dtype) * 8), 1},
                    .shape = tensor->dims,
                    .strides = result->strides},
      .manager_ctx = tfrt_tensor_retain(tensor),
      .deleter = delete_exported,
  };
  *out_managed = &result->managed;
  return NULL;
}

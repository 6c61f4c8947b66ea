/* Making, sharing and converting TF_Tensors. */
#include "tensor.h"

#include <string.h>

#include "runtime.h"

enum { ALIGNMENT = 64, MAX_RANK = 254 };

size_t TF_DataTypeSize(tfrt_dtype dtype) { return tfrt_dtype_size(dtype); }
size_t TF_TensorDefaultAlignment(void) { return ALIGNMENT; }

static size_t element_size(tfrt_dtype dtype) {
  return dtype == TFRT_STRING ? sizeof(TF_TString) : tfrt_dtype_size(dtype);
}

/* Storage */

static void free_block(void *data, size_t size, void *argument) {
  (void)size;
  (void)argument;
  free(data);
}

static void free_strings(void *data, size_t size, void *argument) {
  (void)argument;
  for (size_t i = 0; i < size / sizeof(TF_TString); i++) TF_StringDealloc((TF_TString *)data + i);
  free(data);
}

static void release_storage(compat_storage *storage) {
  /* Acquire and release, with the other holders: their reads end before the elements are freed. */
  if (!storage || atomic_fetch_sub_explicit(&storage->references, 1, memory_order_acq_rel) != 1)
    return;
  if (storage->deallocate) storage->deallocate(storage->data, storage->size, storage->argument);
  free(storage);
}

static void *allocate_aligned(size_t size) {
  void *data;
  return posix_memalign(&data, ALIGNMENT, size ? size : 1) ? NULL : data;
}

/* Tensors. One without elements is made first. */

static tfrt_status create(tfrt_dtype dtype, const int64_t *dims, int rank, TF_Tensor **out_tensor) {
  *out_tensor = NULL;
  REQUIRE(rank >= 0 && rank <= MAX_RANK && (dims || !rank), "a tensor cannot have rank %d", rank);
  int64_t count = 1;
  for (int i = 0; i < rank; i++) count = dims[i] ? count : 0;
  for (int i = 0; i < rank; i++) {
    REQUIRE(dims[i] >= 0 && !__builtin_mul_overflow(count, dims[i], &count),
            "dimension %d cannot have the size %lld", i, (long long)dims[i]);
  }
  TF_Tensor *tensor = *out_tensor = malloc(sizeof *tensor);
  if (!tensor) return compat_out_of_memory();
  *tensor =
      (TF_Tensor){.dtype = dtype, .rank = rank, .count = (size_t)count, .dims = tensor->few_dims};
  if ((size_t)rank * sizeof *dims > sizeof tensor->few_dims) TRY(NEW(tensor->dims, rank));
  for (int i = 0; i < rank; i++) tensor->dims[i] = dims[i];
  return NULL;
}

static tfrt_status add_storage(TF_Tensor *tensor) {
  tensor->storage = malloc(sizeof *tensor->storage);
  if (!tensor->storage) return compat_out_of_memory();
  *tensor->storage = (compat_storage){.references = 1};
  return NULL;
}

static void share_elements(TF_Tensor *tensor, const TF_Tensor *from) {
  if (from->storage) atomic_fetch_add_explicit(&from->storage->references, 1, memory_order_relaxed);
  tensor->data = from->data;
  tensor->storage = from->storage;
  tensor->value = from->value ? tfrt_tensor_retain(from->value) : NULL;
}

static void deinit(TF_Tensor *tensor) {
  if (tensor->wrapper) tfrt_tensor_release(tensor->wrapper);
  tfrt_tensor_release(tensor->value);
  release_storage(tensor->storage);
  if (tensor->dims != tensor->few_dims) free(tensor->dims);
}

void TF_DeleteTensor(TF_Tensor *tensor) {
  if (tensor) deinit(tensor);
  free(tensor);
}

static tfrt_status delete_on_failure(tfrt_status status, TF_Tensor **tensor) {
  if (!status) return NULL;
  TF_DeleteTensor(*tensor);
  *tensor = NULL;
  return status;
}

static void replace(TF_Tensor *tensor, TF_Tensor *moved) {
  deinit(tensor);
  *tensor = *moved;
  if (moved->dims == moved->few_dims) tensor->dims = tensor->few_dims;
  free(moved);
}

static bool is_enough(const TF_Tensor *tensor, size_t size) {
  size_t each = element_size(tensor->dtype);
  return each && tensor->count <= size / each;
}

/* The library reads elements in place if they are aligned to their own size. */
static tfrt_status take_elements(TF_Tensor *tensor, void *data, size_t size,
                                 TF_Deallocator *deallocate, void *argument) {
  REQUIRE(is_enough(tensor, size) && (data || !tensor->count), "the elements are too few");
  TRY(add_storage(tensor));
  if (tensor->dtype != TFRT_STRING && (uintptr_t)data % element_size(tensor->dtype)) {
    void *copy = allocate_aligned(size);
    if (!copy) return compat_out_of_memory();
    memcpy(copy, data, size);
    if (deallocate) deallocate(data, size, argument);
    data = copy;
    deallocate = free_block;
  }
  *tensor->storage = (compat_storage){1, data, size, deallocate, argument};
  tensor->data = data;
  return NULL;
}

TF_Tensor *TF_NewTensor(tfrt_dtype dtype, const int64_t *dims, int rank, void *data, size_t size,
                        TF_Deallocator *deallocate, void *argument) {
  TF_Tensor *tensor;
  tfrt_status status = create(dtype, dims, rank, &tensor);
  if (!status) status = take_elements(tensor, data, size, deallocate, argument);
  if (status && deallocate) deallocate(data, size, argument);
  compat_report(NULL, delete_on_failure(status, &tensor));
  return tensor;
}

TF_Tensor *TF_AllocateTensor(tfrt_dtype dtype, const int64_t *dims, int rank, size_t size) {
  void *data = allocate_aligned(size);
  if (!data) return NULL;
  if (dtype == TFRT_STRING) memset(data, 0, size);
  return TF_NewTensor(dtype, dims, rank, data, size,
                      dtype == TFRT_STRING ? free_strings : free_block, NULL);
}

tfrt_status compat_tensor_share(const TF_Tensor *tensor, TF_Tensor **out_tensor) {
  *out_tensor = NULL;
  REQUIRE(tensor, "the tensor is NULL");
  tfrt_status status = create(tensor->dtype, tensor->dims, tensor->rank, out_tensor);
  if (!status) share_elements(*out_tensor, tensor);
  return delete_on_failure(status, out_tensor);
}

static tfrt_status check_bitcast(const TF_Tensor *from, const TF_Tensor *to) {
  size_t size = from->count * tfrt_dtype_size(from->dtype), each = tfrt_dtype_size(to->dtype);
  REQUIRE(tfrt_dtype_size(from->dtype) && each, "a %s tensor cannot be cast to %s",
          tfrt_dtype_name(from->dtype), tfrt_dtype_name(to->dtype));
  REQUIRE(size % each == 0 && size / each == to->count, "%zu bytes cannot be cast to %zu of %s",
          size, to->count, tfrt_dtype_name(to->dtype));
  return NULL;
}

void TF_TensorBitcastFrom(const TF_Tensor *from, tfrt_dtype dtype, TF_Tensor *to,
                          const int64_t *dims, int rank, TF_Status *status) {
  TF_Tensor *cast;
  tfrt_status error = create(dtype, dims, rank, &cast);
  if (!error) error = check_bitcast(from, cast);
  if (!compat_report(status, delete_on_failure(error, &cast))) return;
  share_elements(cast, from);
  replace(to, cast);
}

TF_Tensor *TF_TensorMaybeMove(TF_Tensor *tensor) {
  const compat_storage *storage = tensor->storage;
  bool is_alone = storage && storage->deallocate == free_block && storage->references == 1;
  return is_alone ? tensor : NULL;
}

tfrt_dtype TF_TensorType(const TF_Tensor *tensor) { return tensor->dtype; }
int TF_NumDims(const TF_Tensor *tensor) { return tensor->rank; }
int64_t TF_TensorElementCount(const TF_Tensor *tensor) { return (int64_t)tensor->count; }
size_t TF_TensorByteSize(const TF_Tensor *tensor) {
  return tensor->count * element_size(tensor->dtype);
}
void *TF_TensorData(const TF_Tensor *tensor) { return tensor->data; }

int64_t TF_Dim(const TF_Tensor *tensor, int axis) {
  return axis >= 0 && axis < tensor->rank ? tensor->dims[axis] : -1;
}

bool TF_TensorIsAligned(const TF_Tensor *tensor) {
  return (uintptr_t)tensor->data % ALIGNMENT == 0;
}

/* To and from the library's tensors */

static tfrt_status copy_strings_in(tfrt_runtime *runtime, const TF_Tensor *tensor,
                                   tfrt_tensor **out_value) {
  const TF_TString *elements = tensor->data;
  const char **strings = NULL;
  size_t *sizes = NULL;
  tfrt_status status = NEW(strings, tensor->count);
  if (!status) status = NEW(sizes, tensor->count);
  for (size_t i = 0; !status && i < tensor->count; i++) {
    strings[i] = TF_StringGetDataPointer(&elements[i]);
    sizes[i] = TF_StringGetSize(&elements[i]);
  }
  if (!status) {
    status = tfrt_tensor_create_strings(runtime, tensor->dims, (size_t)tensor->rank, strings, sizes,
                                        tensor->count, out_value);
  }
  free(strings);
  free(sizes);
  return status;
}

tfrt_status compat_tensor_lend(tfrt_runtime *runtime, TF_Tensor *tensor, tfrt_tensor **out_value) {
  *out_value = NULL;
  REQUIRE(tensor, "the tensor is NULL");
  tfrt_tensor *wrapper = tensor->wrapper;
  if (wrapper && tensor->borrower == runtime) {
    *out_value = wrapper;
    return NULL;
  }
  if (tensor->dtype == TFRT_STRING) return copy_strings_in(runtime, tensor, out_value);
  if (tensor->dtype == TFRT_RESOURCE || tensor->dtype == TFRT_VARIANT) {
    *out_value = tfrt_tensor_retain(tensor->value);
    return NULL;
  }
  TRY(tfrt_tensor_wrap(runtime, tensor->dtype, tensor->dims, (size_t)tensor->rank, tensor->data,
                       TF_TensorByteSize(tensor), NULL, NULL, out_value));
  /* Wrapping checks a bool's bytes, which may be others next time. */
  tfrt_runtime *none = NULL;
  if (tensor->dtype != TFRT_BOOL &&
      atomic_compare_exchange_strong(&tensor->borrower, &none, runtime)) {
    /* Release, with the load above: else another thread could see the wrapper half made. */
    atomic_store_explicit(&tensor->wrapper, *out_value, memory_order_release);
  }
  return NULL;
}

void compat_tensor_take_back(const TF_Tensor *tensor, tfrt_tensor *value) {
  if (value && value != tensor->wrapper) tfrt_tensor_release(value);
}

static tfrt_status copy_strings_out(const tfrt_tensor *value, TF_Tensor *tensor) {
  TF_TString *elements;
  TRY(add_storage(tensor));
  TRY(NEW(elements, tensor->count));
  tensor->data = elements;
  *tensor->storage = (compat_storage){1, elements, TF_TensorByteSize(tensor), free_strings};
  for (size_t i = 0, size; i < tensor->count; i++) {
    const char *data = tfrt_tensor_string(value, i, &size);
    TF_StringCopy(&elements[i], data, size);
    if (TF_StringGetSize(&elements[i]) != size) return compat_out_of_memory();
  }
  return NULL;
}

tfrt_status compat_tensor_adopt(tfrt_tensor *moved, TF_Tensor **out_tensor) {
  tfrt_dtype dtype = tfrt_tensor_dtype(moved);
  tfrt_status status =
      create(dtype, tfrt_tensor_dims(moved), (int)tfrt_tensor_rank(moved), out_tensor);
  if (!status && dtype != TFRT_STRING) {
    (*out_tensor)->data = (void *)tfrt_tensor_data(moved);
    (*out_tensor)->value = moved;
    return NULL;
  }
  if (!status) status = copy_strings_out(moved, *out_tensor);
  tfrt_tensor_release(moved);
  return delete_on_failure(status, out_tensor);
}

static tfrt_status parse_into(const TF_Buffer *proto, TF_Tensor *to) {
  tfrt_runtime *runtime;
  tfrt_tensor *value;
  TF_Tensor *parsed;
  TRY(compat_threadless_runtime(&runtime));
  TRY(tfrt_tensor_from_proto(runtime, proto->data, proto->length, &value));
  TRY(compat_tensor_adopt(value, &parsed));
  replace(to, parsed);
  return NULL;
}

void TF_TensorFromProto(const TF_Buffer *proto, TF_Tensor *to, TF_Status *status) {
  compat_report(status, parse_into(proto, to));
}

/* Numbers and strings, to TensorFlow and back. */
#include "ops/fallback/eager.h"

/* TensorFlow's TF_TString on a little-endian machine. The low two bits tell the kind; the rest of
 * the first byte, word or half-word, by kind, is the size. */
typedef union {
  struct {
    uint8_t tagged_size;
    char bytes[23];
  } small;
  struct {
    uint64_t tagged_size, capacity;
    const char *data;
  } large;
  struct {
    uint32_t tagged_size, distance;
  } offset;
  struct {
    uint64_t tagged_size;
    const char *data;
  } view;
} tstring;

enum { SMALL_STRING, LARGE_STRING, OFFSET_STRING, VIEW_STRING, KIND_BITS = 2 };

static tfrt_bytes bytes_of(const tstring *string) {
  switch (string->small.tagged_size & 3) {
    case SMALL_STRING:
      return (tfrt_bytes){string->small.bytes, (size_t)string->small.tagged_size >> KIND_BITS};
    case LARGE_STRING:
      return (tfrt_bytes){string->large.data, string->large.tagged_size >> KIND_BITS};
    case OFFSET_STRING:
      return (tfrt_bytes){(const char *)string + string->offset.distance,
                          string->offset.tagged_size >> KIND_BITS};
    default: return (tfrt_bytes){string->view.data, string->view.tagged_size >> KIND_BITS};
  }
}

/* Sending */

static void release_lent_tensor(void *data, size_t size, void *tensor) {
  (void)data;
  (void)size;
  tfrt_tensor_release(tensor);
}

static void release_lent_strings(void *data, size_t size, void *tensor) {
  tfrt_free(data);
  release_lent_tensor(data, size, tensor);
}

/* As large strings, which a kernel copies. A view would stay one, and outlive our bytes. */
static TF_Tensor *lend_strings(const tfrt_eager *eager, tfrt_tensor *tensor) {
  size_t count = (size_t)tensor->count;
  tstring *strings = tfrt_allocate_aligned(eager->pool->memory, count, sizeof *strings);
  if (!strings) return NULL;
  const tfrt_bytes *ours = tensor->data;
  for (size_t i = 0; i < count; i++) {
    if (!ours[i].size) continue;
    strings[i].large.tagged_size = ours[i].size << KIND_BITS | LARGE_STRING;
    strings[i].large.capacity = ours[i].size;
    strings[i].large.data = ours[i].data;
  }
  return eager->tf->TF_NewTensor(TFRT_STRING, tensor->dims, tensor->rank, strings,
                                 count * sizeof *strings, release_lent_strings,
                                 tfrt_tensor_retain(tensor));
}

/* TensorFlow would abort on an empty tensor whose first sizes overflow. */
static tfrt_status check_empty_shape(const tfrt_tensor *tensor) {
  int64_t count = 1;
  for (int i = 0; i < tensor->rank; i++) {
    TFRT_REQUIRE(!__builtin_mul_overflow(count, tensor->dims[i], &count),
                 "the shape %s is too large for TensorFlow", TFRT_SHAPE_TEXT(tensor));
  }
  return NULL;
}

TFE_TensorHandle *tfrt_eager_send(tfrt_eager *eager, tfrt_tensor *tensor) {
  if (eager->error || (!tensor->count && !tfrt_eager_note(eager, check_empty_shape(tensor)))) {
    return NULL;
  }
  if (tfrt_dtype_in(tensor->dtype, TFRT_OBJECT_TYPES) && tensor->count) {
    return tfrt_eager_send_objects(eager, tensor);
  }
  const tfrt_tensorflow *tf = eager->tf;
  TF_Tensor *lent = tensor->dtype == TFRT_STRING
                        ? lend_strings(eager, tensor)
                        : tf->TF_NewTensor(tensor->dtype, tensor->dims, tensor->rank, tensor->data,
                                           tfrt_tensor_size(tensor), release_lent_tensor,
                                           tfrt_tensor_retain(tensor));
  if (!lent) {
    tfrt_eager_note(eager, tfrt_out_of_memory());
    return NULL;
  }
  TFE_TensorHandle *handle = tf->TFE_NewTensorHandle(lent, eager->outcome);
  tf->TF_DeleteTensor(lent);
  tfrt_eager_check(eager);
  return handle;
}

static TFE_TensorHandle *send_new(tfrt_eager *eager, tfrt_status made, tfrt_tensor **moved) {
  if (!tfrt_eager_note(eager, made) && made) return NULL;
  TFE_TensorHandle *handle = tfrt_eager_send(eager, *moved);
  tfrt_tensor_release(*moved);
  return handle;
}

TFE_TensorHandle *tfrt_eager_send_to_keep(tfrt_eager *eager, tfrt_tensor *tensor) {
  tfrt_tensor *kept;
  return eager->error ? NULL : send_new(eager, tfrt_tensor_keep(eager->pool, tensor, &kept), &kept);
}

TFE_TensorHandle *tfrt_eager_constant(tfrt_eager *eager, tfrt_dtype dtype, int rank,
                                      const int64_t *dims, const void *elements) {
  tfrt_tensor *copy;
  return send_new(eager, tfrt_tensor_from(eager->pool, dtype, rank, dims, elements, &copy), &copy);
}

/* Receiving */

static tfrt_status read_shape(const tfrt_tensorflow *tf, const TF_Tensor *theirs,
                              tfrt_shape *out_shape) {
  out_shape->rank = tf->TF_NumDims(theirs);
  if (out_shape->rank > TFRT_MAX_RANK) return tfrt_rank_error(out_shape->rank, TFRT_MAX_RANK);
  for (int i = 0; i < out_shape->rank; i++) out_shape->dims[i] = tf->TF_Dim(theirs, i);
  return NULL;
}

static tfrt_status copy_strings(tfrt_pool *pool, const tstring *theirs, tfrt_tensor *tensor) {
  tfrt_bytes *ours = tensor->data;
  for (int64_t i = 0; i < tensor->count; i++) ours[i] = bytes_of(&theirs[i]);
  return tfrt_tensor_seal(pool, tensor);
}

/* Returns true if the result has taken over `theirs`. */
static bool adopt(tfrt_eager *eager, TFE_TensorHandle *handle, TF_Tensor *theirs,
                  tfrt_tensor **out_tensor) {
  const tfrt_tensorflow *tf = eager->tf;
  tfrt_dtype dtype = (tfrt_dtype)tf->TFE_TensorHandleDataType(handle);
  if (!tfrt_dtype_in(dtype, TFRT_ALL_TYPES)) {
    return tfrt_eager_note(eager, tfrt_status_create(TFRT_UNIMPLEMENTED,
                                                     "an output has TensorFlow's dtype %d", dtype));
  }
  tfrt_shape shape;
  if (!tfrt_eager_note(eager, read_shape(tf, theirs, &shape))) return false;
  void *data = tf->TF_TensorData(theirs);
  if (tfrt_dtype_in(dtype, TFRT_PLAIN_TYPES)) {
    return tfrt_eager_note(
        eager, tfrt_tensor_borrow(eager->pool, dtype, shape.rank, shape.dims, data,
                                  (void (*)(void *))tf->TF_DeleteTensor, theirs, out_tensor));
  }
  if (!tfrt_eager_note(
          eager, tfrt_tensor_allocate(eager->pool, dtype, shape.rank, shape.dims, out_tensor)))
    return false;
  if (dtype == TFRT_STRING) {
    tfrt_eager_note(eager, copy_strings(eager->pool, data, *out_tensor));
  } else {
    tfrt_eager_receive_objects(eager, handle, *out_tensor);
  }
  return false;
}

tfrt_tensor *tfrt_eager_receive(tfrt_eager *eager, TFE_TensorHandle *moved) {
  const tfrt_tensorflow *tf = eager->tf;
  tfrt_tensor *tensor = NULL;
  TF_Tensor *theirs = eager->error ? NULL : tf->TFE_TensorHandleResolve(moved, eager->outcome);
  if (!eager->error && tfrt_eager_check(eager) && !adopt(eager, moved, theirs, &tensor)) {
    tf->TF_DeleteTensor(theirs);
  }
  tfrt_eager_drop(eager, moved);
  if (!eager->error) return tensor;
  tfrt_tensor_release(tensor);
  return NULL;
}

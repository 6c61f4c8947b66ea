/* Tensors of resources and variants. Those that only TensorFlow understands stay there, and our
 * elements refer to them, so native ops can move them about like any others. */
#include "ops/fallback/eager.h"

enum { MAX_NESTING = 16 };

/* A whole tensor of TensorFlow's or, with `whole`, one element of that. */
typedef struct opaque {
  tfrt_object object;
  tfrt_bridge *bridge;
  TFE_TensorHandle *handle; /* A scalar or a vector. */
  struct opaque *whole;
  int64_t number; /* A whole's count of elements; an element's index. */
} opaque;

static void destroy_opaque(tfrt_object *object) {
  opaque *self = (opaque *)object;
  if (self->handle) self->bridge->tf.TFE_DeleteTensorHandle(self->handle);
  tfrt_object_release(self->whole ? &self->whole->object : &self->bridge->object);
  tfrt_free(self);
}

static const tfrt_object_class opaque_class = {"value of TensorFlow's", destroy_opaque};

static opaque *create_opaque(tfrt_eager *eager, TFE_TensorHandle *moved, opaque *whole,
                             int64_t number) {
  opaque *self = eager->error ? NULL : tfrt_allocate(eager->pool->memory, 1, sizeof *self);
  if (!self) {
    tfrt_eager_note(eager, tfrt_out_of_memory());
    tfrt_eager_drop(eager, moved);
    return NULL;
  }
  *self = (opaque){.bridge = eager->bridge, .handle = moved, .whole = whole, .number = number};
  tfrt_object_init(&self->object, &opaque_class);
  tfrt_object_retain(whole ? &whole->object : &eager->bridge->object);
  return self;
}

static const opaque *as_opaque(const tfrt_object *object) {
  return object && object->class_ == &opaque_class ? (const opaque *)object : NULL;
}

static TFE_TensorHandle *reshape(tfrt_eager *eager, TFE_TensorHandle *moved, int rank,
                                 const int64_t *dims) {
  TFE_TensorHandle *shape = tfrt_eager_constant(eager, TFRT_INT64, 1, &(int64_t){rank}, dims);
  return tfrt_eager_apply(eager, &(tfrt_eager_call){"Reshape", TFRT_EAGER_INPUTS(moved, shape)});
}

static TFE_TensorHandle *pick(tfrt_eager *eager, const opaque *whole, int64_t index) {
  TFE_TensorHandle *inputs[] = {tfrt_eager_share(eager, whole->handle),
                                tfrt_eager_constant(eager, TFRT_INT64, 0, NULL, &index)};
  return tfrt_eager_apply(eager, &(tfrt_eager_call){"Gather", inputs, 2});
}

/* The caller takes the count back down, whatever the answer. */
static bool go_deeper(tfrt_eager *eager) {
  if (++eager->depth <= MAX_NESTING) return !eager->error;
  return tfrt_eager_note(eager, tfrt_invalid("variants nest past the limit of %d", MAX_NESTING));
}

/* Sending */

static TFE_TensorHandle *send_element(tfrt_eager *eager, const tfrt_object *object) {
  const opaque *theirs = as_opaque(object);
  if (theirs && theirs->bridge == eager->bridge) {
    return theirs->whole ? pick(eager, theirs->whole, theirs->number)
                         : tfrt_eager_share(eager, theirs->handle);
  }
  if (theirs) {
    tfrt_eager_note(eager, tfrt_invalid("a value of TensorFlow's belongs to another model"));
    return NULL;
  }
  TFE_TensorHandle *handle = go_deeper(eager) ? tfrt_eager_send_variant(eager, object) : NULL;
  eager->depth--;
  return handle;
}

/* The vector whose elements these all are, in order, else NULL. */
static const opaque *common_whole(const tfrt_eager *eager, const tfrt_tensor *tensor) {
  tfrt_object *const *objects = tensor->data;
  const opaque *whole = as_opaque(objects[0]) ? as_opaque(objects[0])->whole : NULL;
  if (!whole || whole->number != tensor->count || whole->bridge != eager->bridge) return NULL;
  for (int64_t i = 0; i < tensor->count; i++) {
    const opaque *element = as_opaque(objects[i]);
    if (!element || element->whole != whole || element->number != i) return NULL;
  }
  return whole;
}

static TFE_TensorHandle *stack_elements(tfrt_eager *eager, const tfrt_tensor *tensor) {
  size_t count = (size_t)tensor->count;
  TFE_TensorHandle **handles = tfrt_allocate(eager->pool->memory, count, sizeof(void *));
  if (!handles) {
    tfrt_eager_note(eager, tfrt_out_of_memory());
    return NULL;
  }
  tfrt_object *const *objects = tensor->data;
  for (size_t i = 0; i < count; i++) handles[i] = send_element(eager, objects[i]);
  TFE_TensorHandle *vector = tfrt_eager_apply(
      eager, &(tfrt_eager_call){"Pack", handles, count,
                                TFRT_EAGER_ATTRS({"N", tfrt_int_attr(tensor->count)},
                                                 {"T", tfrt_dtype_attr(tensor->dtype)})});
  tfrt_free((void *)handles);
  return vector;
}

TFE_TensorHandle *tfrt_eager_send_objects(tfrt_eager *eager, const tfrt_tensor *tensor) {
  if (tensor->rank == 0) return send_element(eager, *(tfrt_object **)tensor->data);
  const opaque *whole = common_whole(eager, tensor);
  TFE_TensorHandle *vector =
      whole ? tfrt_eager_share(eager, whole->handle) : stack_elements(eager, tensor);
  return tensor->rank == 1 ? vector : reshape(eager, vector, tensor->rank, tensor->dims);
}

/* Receiving */

/* `whole` is NULL if `handle` is the scalar itself. */
static tfrt_object *receive_element(tfrt_eager *eager, TFE_TensorHandle *handle, opaque *whole,
                                    int64_t index, tfrt_bytes description) {
  if (!tfrt_variant_has_native_form(description)) {
    TFE_TensorHandle *own = whole ? NULL : tfrt_eager_share(eager, handle);
    return (tfrt_object *)create_opaque(eager, own, whole, index);
  }
  tfrt_object *variant = NULL;
  if (go_deeper(eager)) {
    variant = tfrt_eager_receive_variant(
        eager, description, whole ? pick(eager, whole, index) : tfrt_eager_share(eager, handle));
  }
  eager->depth--;
  return variant;
}

void tfrt_eager_receive_objects(tfrt_eager *eager, TFE_TensorHandle *handle, tfrt_tensor *tensor) {
  /* Sealed while empty, it then owns what is put in it. */
  if (!tfrt_eager_note(eager, tfrt_tensor_seal(eager->pool, tensor)) || !tensor->count) return;
  tfrt_tensor *descriptions = NULL;
  if (tensor->dtype == TFRT_VARIANT) {
    /* The one way to learn what a variant holds that cannot fail, and so logs nothing. */
    TFE_TensorHandle *input = tfrt_eager_share(eager, handle);
    descriptions = tfrt_eager_receive(
        eager, tfrt_eager_apply(eager, &(tfrt_eager_call){"AsString", &input, 1}));
  }
  opaque *whole = NULL;
  if (tensor->rank) {
    TFE_TensorHandle *vector = reshape(eager, tfrt_eager_share(eager, handle), 1, &tensor->count);
    whole = create_opaque(eager, vector, NULL, tensor->count);
  }
  tfrt_object **objects = tensor->data;
  for (int64_t i = 0; !eager->error && i < tensor->count; i++) {
    tfrt_bytes description =
        descriptions ? ((tfrt_bytes *)descriptions->data)[i] : tfrt_bytes_of("");
    objects[i] = receive_element(eager, handle, whole, i, description);
  }
  tfrt_object_release((tfrt_object *)whole);
  tfrt_tensor_release(descriptions);
}

/* Tensor lists and optionals, rebuilt on the other side element by element. Only its serialized
 * form tells the dtypes in one of TensorFlow's, and which elements are unset. The elements
 * themselves come through ops, since some, such as datasets, do not survive that form. */
#include "fallback.pb-c.h"
#include "import/proto/convert.h"
#include "ops/fallback/eager.h"
#include "ops/list/optional.h"
#include "ops/list/tensor_list.h"

/* How TensorFlow's descriptions begin. */
static const char LIST_DESCRIPTION[] = "Variant<type: tensorflow::TensorList ";
static const char OPTIONAL_DESCRIPTION[] = "Variant<type: tensorflow::data::Optional ";

bool tfrt_variant_has_native_form(tfrt_bytes description) {
  return tfrt_starts_with(description.data, LIST_DESCRIPTION) ||
         tfrt_starts_with(description.data, OPTIONAL_DESCRIPTION);
}

/* Sending */

static TFE_TensorHandle *int32_constant(tfrt_eager *eager, int64_t value) {
  return tfrt_eager_constant(eager, TFRT_INT32, 0, NULL, &(int32_t){(int32_t)value});
}

static TFE_TensorHandle *send_item(tfrt_eager *eager, const tfrt_items *items, int64_t index) {
  tfrt_tensor *item = NULL;
  tfrt_eager_note(eager, tfrt_items_get(items, eager->pool, index, &item));
  TFE_TensorHandle *handle = tfrt_eager_send(eager, item);
  tfrt_tensor_release(item);
  return handle;
}

static TFE_TensorHandle *send_list(tfrt_eager *eager, const tfrt_tensor_list *list) {
  const tfrt_items *items = &list->items;
  const tfrt_partial_shape *shape = &items->shape;
  tfrt_named_attr dtype = {"element_dtype", tfrt_dtype_attr(items->dtype)};
  TFE_TensorHandle *inputs[3] = {
      shape->rank < 0
          ? int32_constant(eager, -1)
          : tfrt_eager_constant(eager, TFRT_INT64, 1, &(int64_t){shape->rank}, shape->dims),
      int32_constant(eager, list->limit)};
  inputs[0] =
      tfrt_eager_apply(eager, &(tfrt_eager_call){"EmptyTensorList", inputs, 2, {&dtype, 1}});
  inputs[1] = int32_constant(eager, items->count);
  inputs[0] = tfrt_eager_apply(eager, &(tfrt_eager_call){"TensorListResize", inputs, 2});
  for (int64_t i = 0; !eager->error && i < items->count; i++) {
    if (!tfrt_items_has(items, i)) continue;
    inputs[1] = int32_constant(eager, i);
    inputs[2] = send_item(eager, items, i);
    inputs[0] = tfrt_eager_apply(eager, &(tfrt_eager_call){"TensorListSetItem", inputs, 3});
  }
  return inputs[0];
}

static TFE_TensorHandle *send_optional(tfrt_eager *eager, const tfrt_optional *optional) {
  size_t count = optional->count;
  if (!count) return tfrt_eager_apply(eager, &(tfrt_eager_call){"OptionalNone"});
  tfrt_attr *dtypes = tfrt_allocate(eager->pool->memory, count, sizeof *dtypes + sizeof(void *));
  if (!dtypes) {
    tfrt_eager_note(eager, tfrt_out_of_memory());
    return NULL;
  }
  TFE_TensorHandle **inputs = (void *)(dtypes + count);
  for (size_t i = 0; i < count; i++) {
    dtypes[i] = tfrt_dtype_attr(optional->components[i]->dtype);
    inputs[i] = tfrt_eager_send(eager, optional->components[i]);
  }
  TFE_TensorHandle *handle = tfrt_eager_apply(
      eager,
      &(tfrt_eager_call){"OptionalFromValue", inputs, count,
                         TFRT_EAGER_ATTRS({"Toutput_types", tfrt_list_attr(dtypes, count)})});
  tfrt_free(dtypes);
  return handle;
}

TFE_TensorHandle *tfrt_eager_send_variant(tfrt_eager *eager, const tfrt_object *variant) {
  const tfrt_object_class *class_ = variant ? variant->class_ : NULL;
  if (class_ == &tfrt_tensor_list_class) return send_list(eager, (const void *)variant);
  if (class_ == &tfrt_optional_class) return send_optional(eager, (const void *)variant);
  tfrt_eager_note(eager, tfrt_status_create(TFRT_FAILED_PRECONDITION,
                                            "a native %s cannot be passed to TensorFlow here",
                                            class_ ? class_->name : "empty variant"));
  return NULL;
}

/* Receiving */

static tfrt_status take_number(tfrt_bytes *bytes, uint64_t *out_number) {
  if (tfrt_take_varint(bytes, out_number)) return NULL;
  return tfrt_status_create(TFRT_INTERNAL, "TensorFlow wrote a variant in an unknown form");
}

static tfrt_tensor *receive_to_keep(tfrt_eager *eager, TFE_TensorHandle *moved) {
  tfrt_tensor *received = tfrt_eager_receive(eager, moved), *kept = NULL;
  if (received) tfrt_eager_note(eager, tfrt_tensor_keep(eager->pool, received, &kept));
  tfrt_tensor_release(received);
  return kept;
}

static tfrt_tensor *receive_item(tfrt_eager *eager, TFE_TensorHandle *list, tfrt_dtype dtype,
                                 int64_t index) {
  TFE_TensorHandle *inputs[] = {tfrt_eager_share(eager, list), int32_constant(eager, index),
                                int32_constant(eager, -1)};
  tfrt_eager_call get = {"TensorListGetItem", inputs, 3,
                         TFRT_EAGER_ATTRS({"element_dtype", tfrt_dtype_attr(dtype)})};
  return receive_to_keep(eager, tfrt_eager_apply(eager, &get));
}

/* The metadata are varints: how many elements are unset, their indices, the dtype and the limit.
 * The shape follows. */
static tfrt_status read_list_header(tfrt_arena *arena, tfrt_bytes metadata, tfrt_tensor_list *list,
                                    uint64_t *out_unset_count, tfrt_bytes *out_unset) {
  uint64_t number;
  TFRT_TRY(take_number(&metadata, out_unset_count));
  *out_unset = metadata;
  for (uint64_t i = 0; i <= *out_unset_count; i++) TFRT_TRY(take_number(&metadata, &number));
  TFRT_TRY(tfrt_convert_dtype((Tfrt__DataType)number, &list->items.dtype));
  TFRT_TRY(take_number(&metadata, &number));
  list->limit = (int64_t)number;
  Tfrt__TensorShapeProto *shape;
  tfrt_type type = {0};
  TFRT_TRY(
      tfrt_proto_unpack(arena, &tfrt__tensor_shape_proto__descriptor, metadata, (void *)&shape));
  TFRT_TRY(tfrt_convert_shape(arena, shape, &type));
  return tfrt_partial_from_type(type, &list->items.shape);
}

static tfrt_status fill_list(tfrt_eager *eager, tfrt_arena *arena, TFE_TensorHandle *theirs,
                             const Tfrt__VariantTensorDataProto *data, tfrt_tensor_list *list) {
  uint64_t unset_count, next_unset = UINT64_MAX;
  tfrt_bytes unset;
  TFRT_TRY(read_list_header(arena, tfrt_proto_bytes(data->metadata), list, &unset_count, &unset));
  tfrt_items_resize(&list->items, eager->pool, (int64_t)(unset_count + data->n_tensors));
  uint64_t index = 0;
  for (size_t set_count = 0; set_count < data->n_tensors; index++) {
    if (unset_count && next_unset + 1 == index) {
      TFRT_TRY(take_number(&unset, &next_unset));
      unset_count--;
    }
    if (index == next_unset) continue;
    set_count++;
    tfrt_tensor *item = receive_item(eager, theirs, list->items.dtype, (int64_t)index);
    if (!item) return NULL;
    tfrt_status status = tfrt_items_set(&list->items, eager->pool, (int64_t)index, item);
    tfrt_tensor_release(item);
    TFRT_TRY(status);
  }
  return NULL;
}

static tfrt_status fill_optional(tfrt_eager *eager, tfrt_arena *arena, TFE_TensorHandle *theirs,
                                 const Tfrt__VariantTensorDataProto *data,
                                 tfrt_optional *optional) {
  size_t count = data->n_tensors;
  if (!count) return NULL;
  tfrt_attr *dtypes, *shapes;
  TFRT_TRY(TFRT_ARENA_NEW(arena, dtypes, count));
  TFRT_TRY(TFRT_ARENA_NEW(arena, shapes, count));
  TFE_TensorHandle **components = tfrt_arena_allocate(arena, count, sizeof(void *));
  if (!components) return tfrt_out_of_memory();
  for (size_t i = 0; i < count; i++) {
    Tfrt__TensorProto *tensor;
    tfrt_dtype dtype;
    TFRT_TRY(tfrt_proto_unpack(arena, &tfrt__tensor_proto__descriptor,
                               tfrt_proto_bytes(data->tensors[i]), (void *)&tensor));
    TFRT_TRY(tfrt_convert_dtype(tensor->dtype, &dtype));
    dtypes[i] = tfrt_dtype_attr(dtype);
    shapes[i] = tfrt_shape_attr(-1, NULL);
  }
  TFE_TensorHandle *input = tfrt_eager_share(eager, theirs);
  tfrt_eager_call get = {"OptionalGetValue", &input, 1,
                         TFRT_EAGER_ATTRS({"output_types", tfrt_list_attr(dtypes, count)},
                                          {"output_shapes", tfrt_list_attr(shapes, count)})};
  tfrt_eager_run(eager, &get, components, count);
  for (; optional->count < count; optional->count++) {
    optional->components[optional->count] = receive_to_keep(eager, components[optional->count]);
  }
  return NULL;
}

/* On failure the caller still releases the result. */
static tfrt_status rebuild(tfrt_eager *eager, tfrt_arena *arena, TFE_TensorHandle *theirs,
                           bool is_list, tfrt_bytes serialized, tfrt_object **out_variant) {
  Tfrt__TensorProto *tensor;
  Tfrt__VariantTensorDataProto *data;
  TFRT_TRY(tfrt_proto_unpack(arena, &tfrt__tensor_proto__descriptor, serialized, (void *)&tensor));
  tfrt_bytes content = tfrt_proto_bytes(tensor->tensor_content);
  TFRT_TRY(take_number(&content, &(uint64_t){0})); /* The size of the one element. */
  TFRT_TRY(tfrt_proto_unpack(arena, &tfrt__variant_tensor_data_proto__descriptor, content,
                             (void *)&data));
  *out_variant = is_list ? (tfrt_object *)tfrt_tensor_list_create(arena->memory, TFRT_NO_DTYPE)
                         : (tfrt_object *)tfrt_optional_create(arena->memory, data->n_tensors);
  if (!*out_variant) return tfrt_out_of_memory();
  return is_list ? fill_list(eager, arena, theirs, data, (tfrt_tensor_list *)*out_variant)
                 : fill_optional(eager, arena, theirs, data, (tfrt_optional *)*out_variant);
}

tfrt_object *tfrt_eager_receive_variant(tfrt_eager *eager, tfrt_bytes description,
                                        TFE_TensorHandle *moved) {
  TFE_TensorHandle *input = tfrt_eager_share(eager, moved);
  tfrt_tensor *serialized = tfrt_eager_receive(
      eager, tfrt_eager_apply(eager, &(tfrt_eager_call){"SerializeTensor", &input, 1}));
  tfrt_arena arena = tfrt_arena_make(eager->pool->memory);
  tfrt_object *variant = NULL;
  if (serialized) {
    bool is_list = tfrt_starts_with(description.data, LIST_DESCRIPTION);
    tfrt_bytes bytes = *(const tfrt_bytes *)serialized->data;
    tfrt_eager_note(eager, rebuild(eager, &arena, moved, is_list, bytes, &variant));
  }
  tfrt_arena_deinit(&arena);
  tfrt_tensor_release(serialized);
  tfrt_eager_drop(eager, moved);
  if (!eager->error) return variant;
  tfrt_object_release(variant);
  return NULL;
}

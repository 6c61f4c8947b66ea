/* Converts JSON values to the elements of a tensor, checking its shape on the way. */
#include "json_tensor.h"

#include <inttypes.h>
#include <json-c/linkhash.h>
#include <string.h>

#include "base64.h"
#include "tensor_builder.h"

typedef struct {
  const json_document *document;
  tensor_builder tensor;
} conversion;

static json_object *base64_text(json_object *value) {
  if (!json_object_is_type(value, json_type_object) || json_object_object_length(value) != 1) {
    return NULL;
  }
  json_object *text = json_object_object_get(value, "b64");
  return json_object_is_type(text, json_type_string) ? text : NULL;
}

static bool is_typed(json_object *value) {
  bool has_shape = json_object_object_get(value, "shape");
  if (json_object_object_get(value, "fill")) return has_shape;
  return json_object_object_get(value, "values") &&
         (has_shape ||
          json_object_is_type(json_object_object_get(value, "dtype"), json_type_string));
}

bool json_is_tensor_object(json_object *value) { return base64_text(value) || is_typed(value); }

/* -1 if `value` is no list. */
static int64_t list_length(const conversion *self, json_object *value) {
  const number_run *run = json_document_numbers(self->document, value);
  if (run) return run->is_list ? (int64_t)run->count : -1;
  if (!json_object_is_type(value, json_type_array)) return -1;
  return (int64_t)json_object_array_length(value);
}

/* NULL for an empty list, and for a run of numbers, which has no objects. */
static json_object *first_item(json_object *list) {
  return json_object_is_type(list, json_type_array) ? json_object_array_get_idx(list, 0) : NULL;
}

static const char *next_number(const char *at) {
  while (*at == ',' || (unsigned char)*at <= ' ') at++;
  return at;
}

static tfrt_status wrong_kind(const conversion *self, const char *found) {
  tfrt_dtype dtype = self->tensor.dtype;
  const char *expected = dtype == TFRT_STRING ? "a string or {\"b64\": ...}"
                         : dtype == TFRT_BOOL ? "true or false"
                                              : "a number";
  return INVALID("expected %s for %s, but found %s", expected, tfrt_dtype_name(dtype), found);
}

static tfrt_status add_numbers(conversion *self, const char *at, size_t count) {
  tfrt_dtype dtype = self->tensor.dtype;
  if (dtype == TFRT_STRING || dtype == TFRT_BOOL) return wrong_kind(self, "a number");
  for (size_t i = 0; i < count; i++) {
    number value;
    const char *start = next_number(at);
    at = number_parse(start, &value);
    if (!tensor_builder_add_number(&self->tensor, value)) {
      int shown = at - start < 40 ? (int)(at - start) : 40;
      return INVALID("%s cannot hold %.*s", tfrt_dtype_name(dtype), shown, start);
    }
  }
  return NULL;
}

static tfrt_status add_string(conversion *self, json_object *value) {
  buffer *bytes = &self->tensor.bytes;
  size_t start = bytes->size;
  json_object *encoded = base64_text(value);
  if (encoded) {
    size_t size = (size_t)json_object_get_string_len(encoded);
    if (!base64_decode(json_object_get_string(encoded), size, bytes)) {
      return INVALID("the value of \"b64\" is not base64");
    }
  } else if (json_object_is_type(value, json_type_string)) {
    buffer_append(bytes, json_object_get_string(value), (size_t)json_object_get_string_len(value));
  } else {
    return wrong_kind(self, json_document_describe(self->document, value));
  }
  tensor_builder_end_string(&self->tensor, start);
  return NULL;
}

static tfrt_status add_scalar(conversion *self, json_object *value) {
  tfrt_dtype dtype = part_dtype(self->tensor.dtype);
  if (dtype == TFRT_STRING) return add_string(self, value);
  const number_run *run = json_document_numbers(self->document, value);
  if (run && !run->is_list) return add_numbers(self, run->text, 1);
  if (dtype == TFRT_BOOL && json_object_is_type(value, json_type_boolean)) {
    bool truth = json_object_get_boolean(value);
    buffer_append(&self->tensor.bytes, &truth, 1);
    return NULL;
  }
  if (kind_of(dtype) == KIND_FLOAT && json_object_is_type(value, json_type_string)) {
    const char *text = json_object_get_string(value);
    if (!strcmp(text, "NaN") || !strcmp(text, "Infinity") || !strcmp(text, "-Infinity")) {
      return add_numbers(self, text, 1);
    }
  }
  return wrong_kind(self, json_document_describe(self->document, value));
}

/* Adds the elements of lists that are nested as `dims` says. */
static tfrt_status add_lists(conversion *self, json_object *value, const int64_t *dims,
                             size_t rank) {
  if (rank == 0) return add_scalar(self, value);
  int64_t length = list_length(self, value);
  if (length < 0) {
    return INVALID("expected a list of %" PRId64 ", but found %s", dims[0],
                   json_document_describe(self->document, value));
  }
  if (length != dims[0]) {
    return INVALID("expected a list of %" PRId64 ", but found one of %" PRId64, dims[0], length);
  }
  const number_run *run = json_document_numbers(self->document, value);
  if (run && rank == 1) return add_numbers(self, run->text, run->count);
  if (run) return INVALID("expected a list of %" PRId64 ", but found a number", dims[1]);
  for (size_t i = 0; i < (size_t)length; i++) {
    tfrt_status status = add_lists(self, json_object_array_get_idx(value, i), dims + 1, rank - 1);
    if (status) return tfrt_status_annotate(status, "item %zu", i);
  }
  return NULL;
}

static tfrt_dtype infer_dtype(const conversion *self, json_object *value) {
  while (first_item(value)) value = first_item(value);
  if (json_object_is_type(value, json_type_boolean)) return TFRT_BOOL;
  if (json_object_is_type(value, json_type_string) || base64_text(value)) return TFRT_STRING;
  return json_document_numbers(self->document, value) ? TFRT_FLOAT32 : TFRT_NO_DTYPE;
}

static tfrt_status settle_dtype(conversion *self, json_object *elements) {
  tfrt_dtype *dtype = &self->tensor.dtype;
  if (!*dtype) *dtype = infer_dtype(self, elements);
  if (!*dtype) return INVALID("its dtype is not known: write it with \"dtype\" and \"values\"");
  if (kind_of(*dtype) != KIND_OTHER) return NULL;
  return INVALID("JSON cannot express a %s tensor", tfrt_dtype_name(*dtype));
}

static bool is_complex(const conversion *self) {
  return kind_of(self->tensor.dtype) == KIND_COMPLEX;
}

/* The first item at each depth gives the shape. */
static tfrt_status read_nested(conversion *self, json_object *value) {
  tensor_builder *tensor = &self->tensor;
  TRY(settle_dtype(self, value));
  for (json_object *list = value; list_length(self, list) >= 0; list = first_item(list)) {
    TRY(tensor_builder_add_dim(tensor, list_length(self, list)));
  }
  TRY(add_lists(self, value, tensor->dims, tensor->rank));
  if (!is_complex(self) || tensor->bytes.size == 0) return NULL;
  if (tensor->rank && tensor->dims[--tensor->rank] == 2) return NULL;
  return INVALID("a complex number is written [real, imaginary]");
}

static tfrt_status read_shape(conversion *self, json_object *shape) {
  if (list_length(self, shape) == 0) return NULL;
  const number_run *run = json_document_numbers(self->document, shape);
  if (!run || !run->is_list) return INVALID("\"shape\" must be a list of sizes");
  const char *at = run->text;
  for (size_t i = 0; i < run->count; i++) {
    number value;
    int64_t size;
    at = number_parse(next_number(at), &value);
    if (!number_store(value, TFRT_INT64, &size) || size < 0) {
      return INVALID("\"shape\" must hold sizes, not %g", value.real);
    }
    TRY(tensor_builder_add_dim(&self->tensor, size));
  }
  return NULL;
}

/* With "shape" misspelt, the values would pass for a vector. */
static tfrt_status check_keys(json_object *typed) {
  json_object_iter entry;
  json_object_object_foreachC(typed, entry) {
    const char *key = entry.key;
    if (!strcmp(key, "dtype") || !strcmp(key, "shape") || !strcmp(key, "values") ||
        !strcmp(key, "fill"))
      continue;
    return INVALID("a tensor has \"dtype\", \"shape\", and \"values\" or \"fill\", but no \"%s\"",
                   key);
  }
  return NULL;
}

static tfrt_status read_typed(conversion *self, json_object *typed) {
  TRY(check_keys(typed));
  json_object *name = json_object_object_get(typed, "dtype");
  if (name && !(self->tensor.dtype = tfrt_dtype_from_name(json_object_get_string(name)))) {
    return INVALID("unknown dtype '%s'; the names are TensorFlow's, such as float32, int64, string",
                   json_object_get_string(name));
  }
  json_object *shape = json_object_object_get(typed, "shape");
  json_object *fill = json_object_object_get(typed, "fill");
  json_object *values = json_object_object_get(typed, "values");
  if (fill && values) return INVALID("it has both \"values\" and \"fill\"");
  if (!shape) return read_nested(self, values);

  size_t count;
  TRY(settle_dtype(self, fill ? fill : values));
  TRY(read_shape(self, shape));
  TRY(tensor_builder_count(&self->tensor, &count));
  const int64_t flat[] = {(int64_t)count, 2};
  if (!fill) {
    return tfrt_status_annotate(add_lists(self, values, flat, 1 + is_complex(self)),
                                "\"values\", which is flat");
  }
  TRY(tfrt_status_annotate(add_lists(self, fill, flat + 1, is_complex(self)), "\"fill\""));
  if ((double)count * (double)self->tensor.bytes.size > 0x1p32) {
    return INVALID("the tensor would take over 4 GiB");
  }
  tensor_builder_repeat(&self->tensor, count);
  return NULL;
}

tfrt_status json_to_tensor(tfrt_runtime *runtime, const json_document *document, json_object *value,
                           tfrt_dtype dtype, tfrt_tensor **out_tensor) {
  conversion self = {document, {.dtype = dtype}};
  tfrt_status status = is_typed(value) ? read_typed(&self, value) : read_nested(&self, value);
  if (!status) status = tensor_builder_finish(&self.tensor, runtime, out_tensor);
  tensor_builder_deinit(&self.tensor);
  return status;
}

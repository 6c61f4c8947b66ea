/* Reads tensor constants. */
#include "import/mlir/printer.h"
#include "import/mlir/reader.h"
#include "import/mlir/writer.h"
#include "import/node_text.h"
#include "tensor/values.h"

enum {
  LARGEST_EAGER_SPLAT = 1024, /* Elements. */
  BLOB_HEADER = 4,            /* Bytes of alignment before a blob's data. */
};

/* A constant whose type, which follows its elements, has been read. */
typedef struct {
  const char *at, *body, *body_end; /* The body is what the angle brackets enclose. */
  tfrt_type type;
  int64_t count;
} constant;

static tfrt_pool *pool_of(const tfrt_reader *reader) {
  return tfrt_memory_pool(reader->scratch.memory);
}

/* The module holds it. NULL on failure. */
static tfrt_tensor *new_tensor(tfrt_reader *reader, tfrt_dtype dtype, int rank,
                               const int64_t *dims) {
  tfrt_tensor *tensor;
  bool made =
      !reader->status &&
      tfrt_lex_check(reader, tfrt_tensor_allocate(pool_of(reader), dtype, rank, dims, &tensor)) &&
      tfrt_lex_check(reader, tfrt_module_hold(reader->module, tensor));
  return made ? tensor : NULL;
}

static tfrt_tensor *new_tensor_for(tfrt_reader *reader, const constant *source) {
  return new_tensor(reader, source->type.dtype, source->type.rank, source->type.dims);
}

static tfrt_attr tensor_attr(tfrt_reader *reader, const constant *source, tfrt_tensor *tensor) {
  if (reader->status || !tfrt_lex_check(reader, tfrt_tensor_seal(pool_of(reader), tensor))) {
    return (tfrt_attr){0};
  }
  tfrt_attr attr = tfrt_tensor_attr(tensor);
  tfrt_type *type;
  if (source->type.detail &&
      tfrt_lex_check(reader, TFRT_ARENA_NEW(&reader->module->arena, type, 1))) {
    *type = source->type;
    attr.tensor.type = type;
  }
  return attr;
}

/* Finishes a text that has all but the type. */
static tfrt_attr deferred_attr(tfrt_reader *reader, const constant *source, tfrt_text *text) {
  tfrt_text_add(text, " : ");
  tfrt_mlir_print_type(source->type, text);
  return (tfrt_attr){.kind = TFRT_ATTR_OTHER,
                     .form = TFRT_FORM_DEFERRED,
                     .string = tfrt_lex_keep_text(reader, text)};
}

static tfrt_attr defer(tfrt_reader *reader, const constant *source) {
  tfrt_text text = tfrt_text_make(reader->scratch.memory);
  reader->at = source->body_end + 1;
  tfrt_lex_append_since(reader, source->at, &text);
  return deferred_attr(reader, source, &text);
}

/* dense<...> */

static void read_element(tfrt_reader *reader, tfrt_tensor *tensor, int64_t index) {
  size_t size = tfrt_element_size(tensor->dtype);
  char *element = (char *)tensor->data + (size_t)index * size;
  if (tensor->dtype == TFRT_STRING) {
    ((tfrt_bytes *)tensor->data)[index] = tfrt_lex_string(reader);
  } else if (tensor->dtype == TFRT_BOOL) {
    *element = (char)tfrt_read_scalar(reader, TFRT_BOOL).flag;
  } else if (tfrt_dtype_in(tensor->dtype, TFRT_COMPLEX_TYPES)) {
    tfrt_dtype part = tensor->dtype == TFRT_COMPLEX64 ? TFRT_FLOAT32 : TFRT_FLOAT64;
    tfrt_lex_expect(reader, "(");
    tfrt_store_number(reader, tfrt_lex_number(reader), part, element);
    tfrt_lex_expect(reader, ",");
    tfrt_store_number(reader, tfrt_lex_number(reader), part, element + size / 2);
    tfrt_lex_expect(reader, ")");
  } else {
    tfrt_store_number(reader, tfrt_lex_number(reader), tensor->dtype, element);
  }
}

static void fail_nesting(tfrt_reader *reader, const char *at, const tfrt_type *type) {
  tfrt_lex_fail(reader, at, "these elements do not have the shape %s of their type",
                TFRT_SHAPE_TEXT(type));
}

/* Recurses once for each dimension. */
static void read_nested(tfrt_reader *reader, const constant *source, tfrt_tensor *tensor, int axis,
                        int64_t *next) {
  const char *at = tfrt_lex_here(reader);
  if (tfrt_lex_accept(reader, "[") != (axis < tensor->rank)) {
    fail_nesting(reader, at, &source->type);
  } else if (axis == tensor->rank) {
    read_element(reader, tensor, (*next)++);
  } else {
    int64_t size = 0;
    TFRT_FOR_EACH_ITEM (reader, "]") {
      if (++size > tensor->dims[axis]) break;
      read_nested(reader, source, tensor, axis + 1, next);
    }
    if (size != tensor->dims[axis] && !(size == 0 && axis == 0 && !tensor->count))
      fail_nesting(reader, at, &source->type);
  }
}

static tfrt_attr splat_attr(tfrt_reader *reader, const constant *source,
                            const tfrt_tensor *scalar) {
  if (reader->status) return (tfrt_attr){0};
  size_t size = tfrt_element_size(scalar->dtype);
  bool is_large =
      source->count > LARGEST_EAGER_SPLAT || (scalar->dtype == TFRT_STRING && source->count > 1);
  if (is_large && !reader->expands) {
    tfrt_text text = tfrt_text_make(reader->scratch.memory);
    tfrt_text_add(&text, "dense<");
    tfrt_write_element(&text, scalar, 0);
    tfrt_text_add(&text, ">");
    return deferred_attr(reader, source, &text);
  }
  tfrt_tensor *tensor = new_tensor_for(reader, source);
  for (int64_t i = 0; tensor && i < source->count; i++) {
    memcpy((char *)tensor->data + (size_t)i * size, scalar->data, size);
  }
  return tensor_attr(reader, source, tensor);
}

static void unpack_bools(tfrt_reader *reader, const char *digits, tfrt_tensor *tensor) {
  uint8_t bits = 0;
  for (int64_t i = 0; i < tensor->count; i++) {
    if (i % 8 == 0) tfrt_lex_hex(reader, digits + i / 4, 1, &bits);
    ((uint8_t *)tensor->data)[i] = bits >> (i % 8) & 1;
  }
}

static tfrt_attr read_raw_bytes(tfrt_reader *reader, const constant *source) {
  tfrt_bytes digits = tfrt_lex_hex_string(reader);
  tfrt_lex_expect(reader, ">");
  tfrt_dtype dtype = source->type.dtype;
  size_t size = digits.size / 2;
  size_t element_size = tfrt_element_size(dtype);
  bool is_whole = dtype == TFRT_BOOL
                      ? size == ((uint64_t)source->count + 7) / 8
                      : size % element_size == 0 && size / element_size == (uint64_t)source->count;
  bool is_splat = dtype != TFRT_BOOL ? size == element_size
                                     : size == 1 && digits.data[0] == digits.data[1] &&
                                           strchr("0fF", digits.data[0]);
  if (!is_whole && !is_splat) {
    tfrt_lex_fail(reader, source->at, "%zu bytes are neither one element nor all of the shape %s",
                  size, TFRT_SHAPE_TEXT(&source->type));
  }
  tfrt_tensor *tensor =
      is_whole ? new_tensor_for(reader, source) : new_tensor(reader, dtype, 0, NULL);
  if (!tensor) return (tfrt_attr){0};
  if (dtype == TFRT_BOOL) {
    unpack_bools(reader, digits.data, tensor);
  } else {
    tfrt_lex_hex(reader, digits.data, size, tensor->data);
  }
  return is_whole ? tensor_attr(reader, source, tensor) : splat_attr(reader, source, tensor);
}

static tfrt_attr read_dense(tfrt_reader *reader, const constant *source) {
  char first = tfrt_lex_peek(reader);
  if (first == '"' && source->type.dtype != TFRT_STRING) return read_raw_bytes(reader, source);
  if (first != '[' && first != '>') {
    tfrt_tensor *scalar = new_tensor(reader, source->type.dtype, 0, NULL);
    if (!scalar) return (tfrt_attr){0};
    read_element(reader, scalar, 0);
    tfrt_lex_expect(reader, ">");
    return splat_attr(reader, source, scalar);
  }
  /* Each element takes some text, which bounds what is allocated. */
  if (source->count > (first == '>' ? 0 : source->body_end - source->body)) {
    fail_nesting(reader, reader->at, &source->type);
  }
  tfrt_tensor *tensor = new_tensor_for(reader, source);
  int64_t next = 0;
  if (tensor && first == '[') read_nested(reader, source, tensor, 0, &next);
  tfrt_lex_expect(reader, ">");
  return tensor_attr(reader, source, tensor);
}

/* sparse<indices, values> */

/* Pushes every integer up to the comma that ends the indices. */
static void read_sparse_indices(tfrt_reader *reader) {
  reader->dims.count = 0;
  size_t open = 0;
  do {
    if (tfrt_lex_accept(reader, "[")) {
      open++;
    } else if (open && tfrt_lex_accept(reader, "]")) {
      open--;
    } else if (!open || !tfrt_lex_accept(reader, ",")) {
      int64_t index = tfrt_lex_digits(reader);
      TFRT_LEX_PUSH(reader, dims, index);
    }
  } while (open && !reader->status);
  tfrt_lex_expect(reader, ",");
}

static tfrt_attr read_sparse(tfrt_reader *reader, const constant *source) {
  tfrt_tensor *tensor = new_tensor_for(reader, source);
  if (!tensor) return (tfrt_attr){0};
  memset(tensor->data, 0, tfrt_tensor_size(tensor));
  if (tfrt_lex_peek(reader) == '>') return tensor_attr(reader, source, tensor);
  read_sparse_indices(reader);
  bool is_list = tfrt_lex_accept(reader, "[");
  const char *values = reader->at;
  size_t rank = tensor->rank;
  if (!rank || reader->dims.count % rank)
    tfrt_lex_fail(reader, source->at, "sparse indices do not match the rank");
  for (size_t first = 0; first < reader->dims.count && !reader->status; first += rank) {
    int64_t position = 0;
    for (size_t axis = 0; axis < rank; axis++) {
      int64_t index = reader->dims.items[first + axis];
      if (index >= tensor->dims[axis]) {
        tfrt_lex_fail(reader, source->at, "a sparse index is outside the shape %s",
                      TFRT_SHAPE_TEXT(tensor));
        return (tfrt_attr){0};
      }
      position = position * tensor->dims[axis] + index;
    }
    if (!is_list) reader->at = values;
    if (is_list && first) tfrt_lex_expect(reader, ",");
    read_element(reader, tensor, position);
  }
  if (is_list) tfrt_lex_expect(reader, "]");
  return tensor_attr(reader, source, tensor);
}

/* #tf_type<tensor_proto : "0x..."> */

static tfrt_attr read_tensor_proto(tfrt_reader *reader, const constant *source) {
  static const char prefix[] = "tftensor$";
  tfrt_lex_expect(reader, "tensor_proto");
  tfrt_lex_expect(reader, ":");
  tfrt_bytes digits = tfrt_lex_hex_string(reader);
  size_t size = digits.size / 2;
  uint8_t *text;
  if (!tfrt_lex_check(reader, TFRT_ARENA_NEW(&reader->scratch, text, size + 1)))
    return (tfrt_attr){0};
  tfrt_lex_hex(reader, digits.data, size, text);
  if (!tfrt_starts_with((char *)text, prefix))
    tfrt_lex_fail(reader, source->at, "a tensor_proto must begin with '%s'", prefix);
  if (reader->status) return (tfrt_attr){0};
  tfrt_tensor *tensor;
  tfrt_bytes message = {(char *)text + strlen(prefix), size - strlen(prefix)};
  if (!tfrt_lex_check(reader, tfrt_parse_tensor_text(reader->module, message, &tensor)))
    return (tfrt_attr){0};
  if (tensor->dtype != source->type.dtype) {
    tfrt_lex_fail(reader, source->at, "a tensor_proto holds %s, but its type says %s",
                  tfrt_dtype_name(tensor->dtype), tfrt_dtype_name(source->type.dtype));
  }
  return tfrt_tensor_attr(tensor);
}

/* dense_resource<name> */

static tfrt_attr read_resource(tfrt_reader *reader, const constant *source) {
  const char *name = tfrt_lex_key(reader);
  tfrt_lex_expect(reader, ">");
  tfrt_blob *entry = tfrt_find_blob(reader, name);
  if (!entry) {
    if (reader->expands)
      tfrt_lex_fail(reader, source->at, "the file has no data for dense_resource<%.200s>", name);
    return defer(reader, source);
  }
  tfrt_dtype dtype = source->type.dtype;
  int64_t size = (int64_t)entry->digits.size / 2 - BLOB_HEADER;
  int64_t element_size = (int64_t)tfrt_element_size(dtype);
  if (dtype == TFRT_STRING || size < 0 || size % element_size ||
      size / element_size != source->count) {
    tfrt_lex_fail(reader, source->at, "the resource '%.200s' does not have the size of its type",
                  name);
  }
  if (!entry->bytes && (entry->bytes = new_tensor(reader, TFRT_UINT8, 1, &size))) {
    tfrt_lex_hex(reader, entry->digits.data + (size_t)2 * BLOB_HEADER, (size_t)size,
                 entry->bytes->data);
  }
  for (int64_t i = 0; dtype == TFRT_BOOL && !reader->status && i < size; i++) {
    if (((const uint8_t *)entry->bytes->data)[i] > 1)
      tfrt_lex_fail(reader, source->at, "the resource '%.200s' holds more than 0 and 1", name);
  }
  if (reader->status) return (tfrt_attr){0};
  tfrt_tensor *view;
  if (tfrt_lex_check(reader, tfrt_tensor_view(pool_of(reader), entry->bytes, 0, dtype,
                                              source->type.rank, source->type.dims, &view))) {
    tfrt_lex_check(reader, tfrt_module_hold(reader->module, view));
  }
  return tensor_attr(reader, source, view);
}

static const struct {
  const char *keyword;
  tfrt_attr (*read)(tfrt_reader *reader, const constant *source);
  bool is_deferred;
} kinds[] = {
    {"dense", read_dense, false},
    {"dense_resource", read_resource, false},
    {"sparse", read_sparse, true},
    {"#tf_type<tensor_proto", read_tensor_proto, true},
};

static void read_frame(tfrt_reader *reader, constant *source) {
  if (tfrt_lex_peek(reader) != '<') tfrt_lex_fail_expected(reader, "'<'");
  if (reader->status) return;
  source->body = reader->at + 1;
  tfrt_lex_skip_group(reader);
  source->body_end = reader->at - 1;
  tfrt_lex_expect(reader, ":");
  const char *at = tfrt_lex_here(reader);
  source->type = tfrt_read_type(reader);
  tfrt_status status =
      tfrt_dims_count(TFRT_MAX(source->type.rank, 0), source->type.dims, &source->count);
  if (status || source->type.rank < 0 || source->type.kind == TFRT_TYPE_SCALAR ||
      source->type.kind == TFRT_TYPE_FUNCTION) {
    tfrt_lex_fail(reader, at, "a constant needs a tensor type with a static shape%s%s",
                  status ? ": " : "", tfrt_status_message(status));
  }
  tfrt_status_release(status);
}

bool tfrt_read_constant(tfrt_reader *reader, tfrt_attr *out_attr) {
  constant source = {.at = tfrt_lex_here(reader)};
  size_t kind = 0;
  while (kind < TFRT_COUNT_OF(kinds) && !tfrt_lex_accept(reader, kinds[kind].keyword)) kind++;
  if (kind == TFRT_COUNT_OF(kinds)) return false;
  reader->at = source.at + strcspn(kinds[kind].keyword, "<");
  read_frame(reader, &source);
  if (reader->status) return true;
  const char *end = reader->at;
  bool has_elements = !source.type.is_ref &&
                      (kinds[kind].read == read_tensor_proto ||
                       tfrt_dtype_in(source.type.dtype, TFRT_PLAIN_TYPES | TFRT_ONLY(TFRT_STRING)));
  reader->at = source.body;
  if (reader->expands && !has_elements) {
    tfrt_lex_fail(reader, source.at, "a constant cannot have this element type");
  } else if (has_elements && (reader->expands || !kinds[kind].is_deferred)) {
    *out_attr = kinds[kind].read(reader, &source);
  } else {
    *out_attr = defer(reader, &source);
  }
  reader->attr_type = source.type;
  reader->at = reader->status ? reader->end : end;
  return true;
}

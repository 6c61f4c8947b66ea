/* Reads types. */
#include "import/mlir/reader.h"
#include "import/mlir/spelling.h"

static tfrt_type scalar_type(tfrt_dtype dtype) {
  return (tfrt_type){.kind = TFRT_TYPE_SCALAR, .dtype = (uint8_t)dtype};
}

static tfrt_type_detail *add_detail(tfrt_reader *reader, tfrt_type *type) {
  tfrt_type_detail *detail;
  tfrt_lex_check(reader, TFRT_ARENA_NEW(&reader->module->arena, detail, 1));
  type->detail = detail;
  return detail;
}

/* Gives `type` the text since `from` for its spelling. */
static tfrt_type spelled(tfrt_reader *reader, const char *from, tfrt_type type) {
  const char *spelling = tfrt_lex_keep_since(reader, from).data;
  tfrt_type_detail *detail = add_detail(reader, &type);
  if (detail) detail->spelling = spelling;
  return type;
}

static tfrt_type other_type(tfrt_reader *reader, const char *from) {
  return spelled(reader, from, (tfrt_type){.kind = TFRT_TYPE_OTHER, .rank = -1});
}

static tfrt_type pop_parts(tfrt_reader *reader, tfrt_type type, size_t base,
                           size_t argument_count) {
  size_t count = reader->types.count - base;
  reader->types.count = base;
  tfrt_type_detail *detail = add_detail(reader, &type);
  tfrt_type *parts;
  if (tfrt_lex_check(reader, TFRT_ARENA_NEW(&reader->module->arena, parts, count))) {
    for (size_t i = 0; i < count; i++) parts[i] = reader->types.items[base + i];
    *detail =
        (tfrt_type_detail){.parts = parts, .part_count = count, .argument_count = argument_count};
  }
  return type;
}

tfrt_type tfrt_pop_function_type(tfrt_reader *reader, size_t base, size_t argument_count) {
  return pop_parts(reader, (tfrt_type){.kind = TFRT_TYPE_FUNCTION}, base, argument_count);
}

static void push_type(tfrt_reader *reader) {
  tfrt_type type = tfrt_read_type(reader);
  TFRT_LEX_PUSH(reader, types, type);
}

void tfrt_read_type_list(tfrt_reader *reader) {
  do {
    push_type(reader);
  } while (tfrt_lex_accept(reader, ","));
}

size_t tfrt_push_function_type(tfrt_reader *reader) {
  size_t base = reader->types.count;
  TFRT_FOR_EACH_ITEM (reader, ")") push_type(reader);
  size_t argument_count = reader->types.count - base;
  tfrt_lex_expect(reader, "->");
  if (tfrt_lex_accept(reader, "(")) {
    TFRT_FOR_EACH_ITEM (reader, ")") push_type(reader);
  } else {
    push_type(reader);
  }
  return argument_count;
}

/* An `x` is no word here: it runs on into the next size or the element type. */
static bool accept_times(tfrt_reader *reader, bool is_required) {
  if (tfrt_lex_peek(reader) == 'x') {
    reader->at++;
    return true;
  }
  if (is_required) tfrt_lex_fail_expected(reader, "'x'");
  return false;
}

tfrt_type tfrt_read_dims(tfrt_reader *reader, bool has_element) {
  if (tfrt_lex_accept(reader, "*")) {
    accept_times(reader, has_element);
    return tfrt_unranked_type(TFRT_NO_DTYPE);
  }
  reader->dims.count = 0;
  for (char c; c = tfrt_lex_peek(reader), c == '?' || (c >= '0' && c <= '9');) {
    int64_t size = tfrt_lex_accept(reader, "?") ? -1 : tfrt_lex_digits(reader);
    TFRT_LEX_PUSH(reader, dims, size);
    if (reader->dims.count > UINT8_MAX) {
      tfrt_lex_fail(reader, reader->at, "a shape may have %d dimensions at most", UINT8_MAX);
    }
    if (!accept_times(reader, has_element)) break;
  }
  size_t rank = reader->dims.count;
  int64_t *dims;
  if (!tfrt_lex_check(reader, TFRT_ARENA_NEW(&reader->module->arena, dims, rank))) rank = 0;
  tfrt_copy(dims, reader->dims.items, rank * sizeof *dims);
  return tfrt_tensor_type(TFRT_NO_DTYPE, (int)rank, dims);
}

static tfrt_type read_tensor_type(tfrt_reader *reader, const char *from) {
  const char *bracket = tfrt_lex_here(reader);
  tfrt_lex_expect(reader, "<");
  tfrt_type type = tfrt_read_dims(reader, true);
  const char *element_at = tfrt_lex_here(reader);
  tfrt_type element = tfrt_read_type(reader);
  if (element.kind == TFRT_TYPE_TENSOR || element.kind == TFRT_TYPE_FUNCTION) {
    tfrt_lex_fail(reader, element_at, "this cannot be a tensor's element type");
  }
  if (tfrt_lex_peek(reader) == ',') { /* An encoding. */
    reader->at = bracket;
    tfrt_lex_skip_group(reader);
    return other_type(reader, from);
  }
  tfrt_lex_expect(reader, ">");
  type.dtype = element.kind == TFRT_TYPE_SCALAR ? element.dtype : TFRT_NO_DTYPE;
  type.is_ref = element.is_ref;
  type.detail = element.detail;
  return type;
}

/* The dtype that holds the integers of `!quant.uniform<i8...`, whose bracket is at `at`. */
static tfrt_dtype storage_dtype(const char *at, const char *end) {
  static const uint8_t dtypes[2][3] = {{TFRT_INT8, TFRT_INT16, TFRT_INT32},
                                       {TFRT_UINT8, TFRT_UINT16, TFRT_UINT32}};
  while (at < end && !tfrt_mlir_starts_word(*at)) at++;
  bool is_unsigned = at < end && *at == 'u';
  while (at < end && tfrt_mlir_starts_word(*at)) at++;
  int bits = 0;
  for (; at < end && *at >= '0' && *at <= '9' && bits < 100; at++) bits = bits * 10 + *at - '0';
  if (bits < 2 || bits > 32) return TFRT_NO_DTYPE;
  return dtypes[is_unsigned][(bits > 8) + (bits > 16)];
}

/* "!corert.string" is "!tf_type.string". */
static tfrt_dtype corert_dtype(tfrt_bytes name) {
  char spelling[32];
  size_t prefix = strlen("!corert.");
  if (name.size > 20 || !tfrt_bytes_starts_with(name, "!corert.")) {
    return TFRT_NO_DTYPE;
  }
  tfrt_snprintf(spelling, sizeof spelling, "!tf_type.%.*s", (int)(name.size - prefix),
                name.data + prefix);
  return tfrt_mlir_dtype_spelled(tfrt_bytes_of(spelling), false);
}

static tfrt_type read_dialect_type(tfrt_reader *reader) {
  tfrt_bytes name = tfrt_lex_sigil_name(reader, '!');
  bool has_body = reader->at < reader->end && *reader->at == '<';
  if (!has_body && !memchr(name.data, '.', name.size)) {
    const tfrt_alias *alias = tfrt_lex_alias(reader, name);
    return alias ? alias->type : scalar_type(TFRT_NO_DTYPE);
  }
  tfrt_type type = scalar_type(tfrt_mlir_dtype_spelled(name, false));
  if (tfrt_bytes_is(name, "!tf_type.resource_handle")) type.dtype = TFRT_RESOURCE;
  if (tfrt_dtype_in(type.dtype, TFRT_OBJECT_TYPES) && tfrt_lex_accept(reader, "<")) {
    size_t base = reader->types.count;
    TFRT_FOR_EACH_ITEM (reader, ">") push_type(reader);
    return pop_parts(reader, type, base, 0);
  }
  if (has_body) {
    tfrt_lex_skip_group(reader);
    bool is_quantized = !reader->status && tfrt_bytes_is(name, "!quant.uniform");
    type.dtype = is_quantized ? storage_dtype(name.data + name.size, reader->at) : TFRT_NO_DTYPE;
  } else if (type.dtype) {
    return type;
  } else if ((type.dtype = tfrt_mlir_dtype_spelled(name, true))) {
    type.is_ref = true;
    return type;
  } else {
    type.dtype = corert_dtype(name);
  }
  return type.dtype ? spelled(reader, name.data, type) : other_type(reader, name.data);
}

/* `i4`, `si32`, `f8E5M2`, `tf32`. */
static bool is_number_type(tfrt_bytes word) {
  size_t letters = 0;
  while (letters < word.size && tfrt_mlir_starts_word(word.data[letters])) letters++;
  tfrt_bytes prefix = {word.data, letters};
  return letters < word.size &&
         (tfrt_bytes_is(prefix, "i") || tfrt_bytes_is(prefix, "si") ||
          tfrt_bytes_is(prefix, "ui") || tfrt_bytes_is(prefix, "f") || tfrt_bytes_is(prefix, "tf"));
}

static tfrt_type read_builtin_type(tfrt_reader *reader) {
  tfrt_bytes word = tfrt_lex_word(reader);
  const char *from = word.data;
  tfrt_dtype dtype = tfrt_mlir_dtype_spelled(word, false);
  if (dtype) return scalar_type(dtype);
  if (tfrt_bytes_is(word, "tensor")) return read_tensor_type(reader, from);
  if (tfrt_bytes_is(word, "vector")) { /* Old segment sizes are dense constants of this type. */
    tfrt_type type = read_tensor_type(reader, from);
    type.kind = TFRT_TYPE_OTHER;
    return spelled(reader, from, type);
  }
  if (tfrt_bytes_is(word, "complex")) {
    tfrt_lex_expect(reader, "<");
    tfrt_type part = tfrt_read_type(reader);
    tfrt_lex_expect(reader, ">");
    if (part.kind == TFRT_TYPE_SCALAR && part.dtype == TFRT_FLOAT32)
      return scalar_type(TFRT_COMPLEX64);
    if (part.kind == TFRT_TYPE_SCALAR && part.dtype == TFRT_FLOAT64)
      return scalar_type(TFRT_COMPLEX128);
  } else if (tfrt_bytes_is(word, "memref") || tfrt_bytes_is(word, "tuple")) {
    if (tfrt_lex_peek(reader) != '<') tfrt_lex_fail_expected(reader, "'<'");
    tfrt_lex_skip_group(reader);
  } else if (is_number_type(word)) {
    if (*from == 's') dtype = tfrt_mlir_dtype_spelled((tfrt_bytes){from + 1, word.size - 1}, false);
    if (dtype) return spelled(reader, from, scalar_type(dtype));
  } else if (!tfrt_bytes_is(word, "index") && !tfrt_bytes_is(word, "none")) {
    reader->at = from;
    tfrt_lex_fail_expected(reader, "a type");
  }
  return other_type(reader, from);
}

tfrt_type tfrt_read_type(tfrt_reader *reader) {
  tfrt_type type = scalar_type(TFRT_NO_DTYPE);
  if (!tfrt_lex_enter(reader)) return type;
  if (tfrt_lex_accept(reader, "(")) {
    size_t base = reader->types.count;
    type = tfrt_pop_function_type(reader, base, tfrt_push_function_type(reader));
  } else {
    type = tfrt_lex_peek(reader) == '!' ? read_dialect_type(reader) : read_builtin_type(reader);
  }
  reader->depth--;
  return reader->status ? scalar_type(TFRT_NO_DTYPE) : type;
}

/* Reads attributes, apart from tensor constants. */
#include "import/mlir/printer.h"
#include "import/mlir/reader.h"
#include "import/mlir/spelling.h"
#include "tensor/half.h"
#include "tensor/values.h"

static void store_bits(uint64_t bits, size_t size, void *out_element) {
  memcpy(out_element, &bits, size); /* Both supported CPUs are little-endian. */
}

static void store_float(tfrt_reader *reader, tfrt_number_text number, tfrt_dtype dtype, void *out) {
  size_t size = tfrt_element_size(dtype);
  if (number.is_hex) {
    if (number.is_negative || (size < 8 && number.magnitude >> (8 * size))) {
      tfrt_lex_fail(reader, number.at, "these are not the bits of an %s",
                    tfrt_mlir_dtype_spelling(dtype, false));
    }
    store_bits(number.magnitude, size, out);
  } else if (!number.is_float) {
    tfrt_lex_fail(reader, number.at, "expected a float, which needs a dot, but found an integer");
  } else if (dtype == TFRT_FLOAT64) {
    memcpy(out, &number.real, size);
  } else {
    float real = (float)number.real;
    store_bits(dtype == TFRT_FLOAT32   ? tfrt_float_bits(real)
               : dtype == TFRT_FLOAT16 ? tfrt_float16_from_float(real)
                                       : tfrt_bfloat16_from_float(real),
               size, out);
  }
}

void tfrt_store_number(tfrt_reader *reader, tfrt_number_text number, tfrt_dtype dtype,
                       void *out_element) {
  if (reader->status || !tfrt_dtype_in(dtype, TFRT_PLAIN_TYPES)) return;
  if (tfrt_dtype_in(dtype, TFRT_FLOAT_TYPES)) {
    store_float(reader, number, dtype, out_element);
    return;
  }
  size_t size = tfrt_element_size(dtype);
  uint64_t largest = dtype == TFRT_BOOL ? 1 : UINT64_MAX >> (64 - 8 * size);
  uint64_t most_negative = tfrt_dtype_in(dtype, TFRT_UNSIGNED_TYPES) ? 0 : largest / 2 + 1;
  if (number.is_float) {
    tfrt_lex_fail(reader, number.at, "expected an integer, but found a float");
  } else if (number.magnitude > (number.is_negative ? most_negative : largest)) {
    tfrt_lex_fail(reader, number.at, "this number is out of the range of %s",
                  tfrt_mlir_dtype_spelling(dtype, false));
  }
  store_bits((number.is_negative ? 0 - number.magnitude : number.magnitude) & largest, size,
             out_element);
}

static tfrt_attr number_attr(tfrt_reader *reader, tfrt_number_text number, tfrt_dtype dtype) {
  _Alignas(8) char element[8] = {0};
  tfrt_store_number(reader, number, dtype, element);
  const tfrt_tensor scalar = {.data = element, .count = 1, .dtype = (uint8_t)dtype};
  if (dtype == TFRT_BOOL) return tfrt_bool_attr(element[0]);
  tfrt_attr attr = tfrt_dtype_in(dtype, TFRT_FLOAT_TYPES)
                       ? tfrt_float_attr(tfrt_tensor_real_at(&scalar, 0))
                       : tfrt_int_attr(tfrt_tensor_int_at(&scalar, 0));
  attr.dtype = (uint8_t)dtype;
  return attr;
}

tfrt_attr tfrt_read_scalar(tfrt_reader *reader, tfrt_dtype dtype) {
  if (dtype == TFRT_BOOL && tfrt_lex_accept(reader, "true")) return tfrt_bool_attr(true);
  if (dtype == TFRT_BOOL && tfrt_lex_accept(reader, "false")) return tfrt_bool_attr(false);
  return number_attr(reader, tfrt_lex_number(reader), dtype);
}

static bool is_plain_number(tfrt_type type) {
  return type.kind == TFRT_TYPE_SCALAR && !type.is_ref &&
         tfrt_dtype_in(type.dtype, TFRT_REAL_TYPES | TFRT_ONLY(TFRT_BOOL));
}

/* Keeps the text from `from` to the cursor, and a type if one follows. */
static tfrt_attr other_attr(tfrt_reader *reader, const char *from) {
  tfrt_text text = tfrt_text_make(reader->scratch.memory);
  tfrt_lex_append_since(reader, from, &text);
  if (tfrt_lex_accept(reader, ":")) {
    reader->attr_type = tfrt_read_type(reader);
    tfrt_text_add(&text, " : ");
    tfrt_mlir_print_type(reader->attr_type, &text);
  }
  return (tfrt_attr){.kind = TFRT_ATTR_OTHER, .string = tfrt_lex_keep_text(reader, &text)};
}

static tfrt_attr read_number(tfrt_reader *reader) {
  tfrt_number_text number = tfrt_lex_number(reader);
  const char *after = reader->at;
  tfrt_type type = tfrt_dtype_attr(number.is_float ? TFRT_FLOAT64 : TFRT_INT64).type;
  if (tfrt_lex_accept(reader, ":")) type = tfrt_read_type(reader);
  reader->attr_type = type;
  if (is_plain_number(type)) return number_attr(reader, number, type.dtype);
  if (tfrt_type_is(type, "index")) {
    tfrt_attr attr = number_attr(reader, number, TFRT_INT64);
    attr.form = TFRT_FORM_INDEX;
    return attr;
  }
  reader->at = after;
  return other_attr(reader, number.at);
}

tfrt_attr tfrt_pop_list(tfrt_reader *reader, size_t base) {
  size_t count = reader->items.count - base;
  reader->items.count = base;
  tfrt_attr *items;
  if (!tfrt_lex_check(reader, TFRT_ARENA_NEW(&reader->module->arena, items, count))) count = 0;
  for (size_t i = 0; i < count; i++) items[i] = reader->items.items[base + i];
  return tfrt_list_attr(items, count);
}

tfrt_attr tfrt_pop_array(tfrt_reader *reader, size_t base, tfrt_dtype dtype) {
  tfrt_attr list = tfrt_pop_list(reader, base);
  list.dtype = (uint8_t)dtype;
  list.form = TFRT_FORM_ARRAY;
  return list;
}

static tfrt_attr read_list(tfrt_reader *reader) {
  size_t base = reader->items.count;
  TFRT_FOR_EACH_ITEM (reader, "]") {
    tfrt_attr item = tfrt_read_attr(reader);
    TFRT_LEX_PUSH(reader, items, item);
  }
  return tfrt_pop_list(reader, base);
}

static tfrt_attr read_array(tfrt_reader *reader) {
  tfrt_lex_expect(reader, "<");
  const char *at = tfrt_lex_here(reader);
  tfrt_type type = tfrt_read_type(reader);
  if (!is_plain_number(type)) tfrt_lex_fail(reader, at, "an array holds integers or floats");
  size_t base = reader->items.count;
  if (tfrt_lex_peek(reader) != '>') tfrt_lex_expect(reader, ":");
  TFRT_FOR_EACH_ITEM (reader, ">") {
    tfrt_attr item = tfrt_read_scalar(reader, type.dtype);
    TFRT_LEX_PUSH(reader, items, item);
  }
  return tfrt_pop_array(reader, base, type.dtype);
}

void tfrt_push_attr(tfrt_reader *reader, const char *name, tfrt_attr value) {
  TFRT_LEX_PUSH(reader, attrs, (tfrt_named_attr){name, value});
}

void tfrt_read_entries(tfrt_reader *reader) {
  tfrt_lex_expect(reader, "{");
  TFRT_FOR_EACH_ITEM (reader, "}") {
    const char *name = tfrt_lex_key(reader);
    tfrt_attr value = {.kind = TFRT_ATTR_UNIT};
    if (tfrt_lex_accept(reader, "=")) value = tfrt_read_attr(reader);
    tfrt_push_attr(reader, name, value);
  }
}

void tfrt_read_optional_entries(tfrt_reader *reader) {
  if (tfrt_lex_opens_brace(reader)) tfrt_read_entries(reader);
}

void tfrt_sort_entries(tfrt_reader *reader, size_t base, const char *at) {
  size_t count = reader->attrs.count - base;
  if (count < 2) return;
  tfrt_named_attr *entries = reader->attrs.items + base;
  tfrt_mlir_sort_attrs(entries, count);
  for (size_t i = 1; i < count; i++) {
    if (strcmp(entries[i - 1].name, entries[i].name) == 0) {
      tfrt_lex_fail(reader, at, "the attribute '%.200s' is given twice", entries[i].name);
    }
  }
}

tfrt_dict tfrt_pop_dict(tfrt_reader *reader, size_t base, const char *at) {
  tfrt_sort_entries(reader, base, at);
  size_t count = reader->attrs.count - base;
  reader->attrs.count = base;
  tfrt_named_attr *items;
  if (!tfrt_lex_check(reader, TFRT_ARENA_NEW(&reader->module->arena, items, count))) count = 0;
  for (size_t i = 0; i < count; i++) items[i] = reader->attrs.items[base + i];
  return (tfrt_dict){items, count};
}

static tfrt_dict read_dict(tfrt_reader *reader) {
  const char *at = tfrt_lex_here(reader);
  size_t base = reader->attrs.count;
  tfrt_read_entries(reader);
  return tfrt_pop_dict(reader, base, at);
}

static tfrt_attr read_symbol(tfrt_reader *reader) {
  const char *from = reader->at;
  tfrt_attr attr = tfrt_symbol_attr(tfrt_lex_symbol(reader));
  if (!tfrt_lex_accept(reader, "::")) return attr;
  const char *after;
  do {
    tfrt_lex_symbol(reader);
    after = reader->at;
  } while (tfrt_lex_accept(reader, "::"));
  reader->at = after;
  return (tfrt_attr){.kind = TFRT_ATTR_OTHER, .string = tfrt_lex_keep_since(reader, from)};
}

static tfrt_attr read_dialect_attr(tfrt_reader *reader) {
  tfrt_bytes name = tfrt_lex_sigil_name(reader, '#');
  bool is_corert = tfrt_bytes_is(name, "#corert.shape");
  if (is_corert || tfrt_bytes_is(name, "#tf_type.shape")) {
    tfrt_lex_expect(reader, "<");
    tfrt_type shape = tfrt_read_dims(reader, false);
    tfrt_lex_expect(reader, ">");
    tfrt_attr attr = tfrt_shape_attr(shape.rank, shape.dims);
    attr.form = is_corert ? TFRT_FORM_CORERT : 0;
    return attr;
  }
  if (tfrt_bytes_is(name, "#tf_type.func")) {
    tfrt_lex_expect(reader, "<");
    tfrt_attr attr = tfrt_symbol_attr(tfrt_lex_symbol(reader));
    attr.form = TFRT_FORM_FUNC;
    tfrt_lex_expect(reader, ",");
    attr.symbol.dict = read_dict(reader);
    tfrt_lex_expect(reader, ">");
    return attr;
  }
  if (reader->at < reader->end && *reader->at == '<') {
    tfrt_lex_skip_group(reader);
  } else if (!memchr(name.data, '.', name.size)) {
    const tfrt_alias *alias = tfrt_lex_alias(reader, name);
    if (!alias) return (tfrt_attr){0};
    reader->attr_type = alias->type;
    return alias->attr;
  }
  return other_attr(reader, name.data);
}

static tfrt_attr read_word_attr(tfrt_reader *reader) {
  static const char *const kept[] = {"loc", "affine_map", "affine_set", "strided", "opaque"};
  const char *from = reader->at;
  bool flag = tfrt_lex_accept(reader, "true");
  if (flag || tfrt_lex_accept(reader, "false")) {
    reader->attr_type = tfrt_dtype_attr(TFRT_BOOL).type;
    return tfrt_bool_attr(flag);
  }
  if (tfrt_lex_accept(reader, "unit")) return (tfrt_attr){.kind = TFRT_ATTR_UNIT};
  if (tfrt_lex_accept(reader, "array")) return read_array(reader);
  for (size_t i = 0; i < TFRT_COUNT_OF(kept); i++) {
    if (!tfrt_lex_accept(reader, kept[i])) continue;
    char bracket = tfrt_lex_peek(reader);
    if (bracket != '<' && bracket != '(') tfrt_lex_fail_expected(reader, "a bracket");
    tfrt_lex_skip_group(reader);
    return other_attr(reader, from);
  }
  return (tfrt_attr){.kind = TFRT_ATTR_TYPE, .type = tfrt_read_type(reader)};
}

static tfrt_attr read_any(tfrt_reader *reader) {
  tfrt_attr attr = {.kind = TFRT_ATTR_UNIT};
  if (tfrt_read_constant(reader, &attr)) return attr;
  char c = tfrt_lex_peek(reader);
  if (c == '"') return (tfrt_attr){.kind = TFRT_ATTR_STRING, .string = tfrt_lex_string(reader)};
  if (c == '-' || (c >= '0' && c <= '9')) return read_number(reader);
  if (c == '{') return tfrt_dict_attr(read_dict(reader));
  if (c == '@') return read_symbol(reader);
  if (c == '#') return read_dialect_attr(reader);
  if (c == '!' || c == '(' || tfrt_mlir_starts_word(c)) return read_word_attr(reader);
  if (tfrt_lex_accept(reader, "[")) return read_list(reader);
  tfrt_lex_fail_expected(reader, "an attribute");
  return attr;
}

tfrt_attr tfrt_read_attr(tfrt_reader *reader) {
  if (!tfrt_lex_enter(reader)) return (tfrt_attr){.kind = TFRT_ATTR_UNIT};
  tfrt_attr attr = read_any(reader);
  reader->depth--;
  return reader->status ? (tfrt_attr){.kind = TFRT_ATTR_UNIT} : attr;
}

/* Prints types and attributes. */
#include <inttypes.h>
#include <math.h>

#include "import/mlir/spelling.h"
#include "import/mlir/writer.h"
#include "tensor/half.h"

/* Types */

void tfrt_write_dims(tfrt_text *out, tfrt_type shape) {
  if (shape.rank < 0) tfrt_text_add(out, "*");
  for (int i = 0; i < shape.rank; i++) {
    if (i) tfrt_text_add(out, "x");
    if (shape.dims[i] < 0) {
      tfrt_text_add(out, "?");
    } else {
      tfrt_text_format(out, "%" PRId64, shape.dims[i]);
    }
  }
}

static void write_parts(tfrt_text *out, const tfrt_type_detail *detail, size_t first, size_t end) {
  for (size_t i = first; i < end; i++) {
    if (i > first) tfrt_text_add(out, ", ");
    tfrt_mlir_print_type(detail->parts[i], out);
  }
}

static void write_element_type(tfrt_text *out, tfrt_type type) {
  if (type.detail && type.detail->spelling) {
    tfrt_text_add(out, type.detail->spelling);
    return;
  }
  tfrt_text_add(out, tfrt_mlir_dtype_spelling(type.dtype, type.is_ref));
  if (type.detail && type.detail->part_count) {
    tfrt_text_add(out, "<");
    write_parts(out, type.detail, 0, type.detail->part_count);
    tfrt_text_add(out, ">");
  }
}

void tfrt_mlir_print_type(tfrt_type type, tfrt_text *out) {
  if (type.kind == TFRT_TYPE_FUNCTION) {
    const tfrt_type_detail *detail = type.detail;
    bool is_bare = detail->part_count == detail->argument_count + 1 &&
                   detail->parts[detail->argument_count].kind != TFRT_TYPE_FUNCTION;
    tfrt_text_add(out, "(");
    write_parts(out, detail, 0, detail->argument_count);
    tfrt_text_add(out, is_bare ? ") -> " : ") -> (");
    write_parts(out, detail, detail->argument_count, detail->part_count);
    if (!is_bare) tfrt_text_add(out, ")");
  } else if (type.kind == TFRT_TYPE_TENSOR) {
    tfrt_text_add(out, "tensor<");
    tfrt_write_dims(out, type);
    if (type.rank) tfrt_text_add(out, "x");
    write_element_type(out, type);
    tfrt_text_add(out, ">");
  } else {
    write_element_type(out, type);
  }
}

/* Names and numbers */

void tfrt_write_string(tfrt_text *out, tfrt_bytes string) {
  tfrt_text_add(out, "\"");
  for (size_t i = 0; i < string.size; i++) {
    uint8_t byte = (uint8_t)string.data[i];
    if (byte == '\\') {
      tfrt_text_add(out, "\\\\");
    } else if (byte < ' ' || byte > '~' || byte == '"') {
      tfrt_text_format(out, "\\%02X", byte);
    } else {
      tfrt_text_append(out, &byte, 1);
    }
  }
  tfrt_text_add(out, "\"");
}

static void write_key(tfrt_text *out, const char *name) {
  const char *end = name;
  while (tfrt_mlir_is_word_byte(*end)) end++;
  if (tfrt_mlir_starts_word(*name) && !*end) {
    tfrt_text_add(out, name);
  } else {
    tfrt_write_string(out, tfrt_bytes_of(name));
  }
}

void tfrt_write_symbol(tfrt_text *out, const char *name) {
  tfrt_text_add(out, "@");
  write_key(out, name);
}

static uint64_t float_bits(double value, tfrt_dtype dtype) {
  if (dtype == TFRT_FLOAT16) return tfrt_float16_from_float((float)value);
  if (dtype == TFRT_BFLOAT16) return tfrt_bfloat16_from_float((float)value);
  if (dtype == TFRT_FLOAT32) return tfrt_float_bits((float)value);
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* Six digits if they are enough, else all that the dtype can need, else the bits. */
static void write_float(tfrt_text *out, double value, tfrt_dtype dtype) {
  uint64_t bits = float_bits(value, dtype);
  char digits[32] = "";
  if (isfinite(value)) {
    if (dtype == TFRT_FLOAT32) value = (float)value;
    tfrt_snprintf(digits, sizeof digits, "%.5e", value);
    const char *exponent = strchr(digits, 'e');
    if (exponent && float_bits(tfrt_strtod(digits, NULL), dtype) == bits) {
      tfrt_text_format(out, "%.*s0%s", (int)(exponent - digits), digits, exponent);
      return;
    }
    tfrt_snprintf(digits, sizeof digits, "%.*G", dtype == TFRT_FLOAT64 ? 17 : 9, value);
  }
  if (strchr(digits, '.')) {
    tfrt_text_add(out, digits);
  } else {
    tfrt_text_format(out, "0x%0*" PRIX64, 2 * (int)tfrt_element_size(dtype), bits);
  }
}

tfrt_dtype tfrt_scalar_dtype(const tfrt_attr *attr) {
  if (attr->kind == TFRT_ATTR_BOOL) return TFRT_BOOL;
  if (attr->kind == TFRT_ATTR_INT) return attr->dtype ? attr->dtype : TFRT_INT64;
  if (attr->kind == TFRT_ATTR_FLOAT) return attr->dtype ? attr->dtype : TFRT_FLOAT32;
  return TFRT_NO_DTYPE;
}

void tfrt_write_scalar(tfrt_text *out, const tfrt_attr *attr) {
  if (attr->kind == TFRT_ATTR_BOOL) {
    tfrt_text_add(out, attr->flag ? "true" : "false");
  } else if (attr->kind == TFRT_ATTR_FLOAT) {
    write_float(out, attr->real, tfrt_scalar_dtype(attr));
  } else if (attr->dtype == TFRT_UINT64) {
    tfrt_text_format(out, "%" PRIu64, (uint64_t)attr->integer);
  } else {
    tfrt_text_format(out, "%" PRId64, attr->integer);
  }
}

/* Attributes */

static void write_number(tfrt_text *out, const tfrt_attr *attr, bool may_omit_type) {
  tfrt_dtype dtype = tfrt_scalar_dtype(attr);
  size_t start = out->size;
  tfrt_write_scalar(out, attr);
  bool is_default =
      dtype == TFRT_INT64 ||
      (dtype == TFRT_FLOAT64 && strchr(tfrt_text_string(out) + (out->failed ? 0 : start), '.'));
  if (attr->form & TFRT_FORM_INDEX) {
    tfrt_text_add(out, " : index");
  } else if (!may_omit_type || !is_default) {
    tfrt_text_format(out, " : %s", tfrt_mlir_dtype_spelling(dtype, false));
  }
}

static void write_array(tfrt_text *out, const tfrt_attr *list, tfrt_dtype dtype) {
  tfrt_text_format(out, "array<%s", tfrt_mlir_dtype_spelling(dtype, false));
  for (size_t i = 0; i < list->list.count; i++) {
    tfrt_text_add(out, i ? ", " : ": ");
    tfrt_write_scalar(out, &list->list.items[i]);
  }
  tfrt_text_add(out, ">");
}

static void write_list(tfrt_text *out, const tfrt_attr *list) {
  if (list->form & TFRT_FORM_ARRAY) {
    write_array(out, list, list->dtype);
    return;
  }
  tfrt_text_add(out, "[");
  for (size_t i = 0; i < list->list.count; i++) {
    const tfrt_attr *item = &list->list.items[i];
    if (i) tfrt_text_add(out, ", ");
    if (item->kind == TFRT_ATTR_INT || item->kind == TFRT_ATTR_FLOAT) {
      write_number(out, item, true);
    } else {
      tfrt_write_attr(out, item);
    }
  }
  tfrt_text_add(out, "]");
}

static void write_whole_dict(tfrt_text *out, tfrt_dict dict) {
  if (!tfrt_write_dict(out, "", dict, NULL, NULL)) tfrt_text_add(out, "{}");
}

static void write_function(tfrt_text *out, const tfrt_attr *attr) {
  bool has_dict = attr->symbol.dict.count || (attr->form & TFRT_FORM_FUNC);
  if (has_dict) tfrt_text_add(out, "#tf_type.func<");
  tfrt_write_symbol(out, attr->symbol.name);
  if (!has_dict) return;
  tfrt_text_add(out, ", ");
  write_whole_dict(out, attr->symbol.dict);
  tfrt_text_add(out, ">");
}

void tfrt_write_attr(tfrt_text *out, const tfrt_attr *attr) {
  switch ((tfrt_attr_kind)attr->kind) {
    case TFRT_ATTR_UNIT: tfrt_text_add(out, "unit"); break;
    case TFRT_ATTR_BOOL: tfrt_write_scalar(out, attr); break;
    case TFRT_ATTR_INT:
    case TFRT_ATTR_FLOAT: write_number(out, attr, false); break;
    case TFRT_ATTR_STRING: tfrt_write_string(out, attr->string); break;
    case TFRT_ATTR_TYPE: tfrt_mlir_print_type(attr->type, out); break;
    case TFRT_ATTR_SHAPE:
      tfrt_text_add(out, attr->form & TFRT_FORM_CORERT ? "#corert.shape<" : "#tf_type.shape<");
      tfrt_write_dims(out, attr->type);
      tfrt_text_add(out, ">");
      break;
    case TFRT_ATTR_TENSOR: tfrt_write_tensor(out, attr); break;
    case TFRT_ATTR_SYMBOL: write_function(out, attr); break;
    case TFRT_ATTR_LIST: write_list(out, attr); break;
    case TFRT_ATTR_DICT: write_whole_dict(out, attr->dict); break;
    case TFRT_ATTR_OTHER: tfrt_text_append(out, attr->string.data, attr->string.size); break;
  }
}

/* A pass may write segment sizes as a plain list, but MLIR wants an array. */
static bool is_segment_sizes(const char *name, const tfrt_attr *value) {
  if (value->kind != TFRT_ATTR_LIST ||
      (strcmp(name, "operandSegmentSizes") != 0 && strcmp(name, "resultSegmentSizes") != 0)) {
    return false;
  }
  for (size_t i = 0; i < value->list.count; i++) {
    const tfrt_attr *item = &value->list.items[i];
    if (item->kind != TFRT_ATTR_INT || item->integer < 0 || item->integer > INT32_MAX) return false;
  }
  return true;
}

void tfrt_write_entry(tfrt_text *out, const char *name, const tfrt_attr *value) {
  write_key(out, name);
  if (value->kind == TFRT_ATTR_UNIT) return;
  tfrt_text_add(out, " = ");
  if (is_segment_sizes(name, value)) {
    write_array(out, value, TFRT_INT32);
  } else {
    tfrt_write_attr(out, value);
  }
}

bool tfrt_write_dict(tfrt_text *out, const char *before, tfrt_dict dict, tfrt_entry_filter *filter,
                     const void *subject) {
  if (!dict.count) return false;
  tfrt_named_attr *entries = tfrt_allocate(out->memory, dict.count, sizeof *entries);
  if (!entries) out->failed = true;
  size_t count = 0;
  for (size_t i = 0; entries && i < dict.count; i++) {
    if (!filter || filter(subject, &dict.items[i])) entries[count++] = dict.items[i];
  }
  tfrt_mlir_sort_attrs(entries, count);
  if (count) tfrt_text_add(out, before);
  for (size_t i = 0; i < count; i++) {
    tfrt_text_add(out, i ? ", " : "{");
    tfrt_write_entry(out, entries[i].name, &entries[i].value);
  }
  if (count) tfrt_text_add(out, "}");
  tfrt_free(entries);
  return count > 0;
}

/* Writes elements so that they read back equal, and tensors around them. */
#include "json_writer.h"

#include <inttypes.h>
#include <json-c/json_object.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>

#include "base64.h"
#include "number.h"

static void write_utf8(FILE *out, const char *text, size_t size) {
  json_object *string = checked(json_object_new_string_len(text, (int)size));
  fputs_unlocked(json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE), out);
  json_object_put(string);
}

void write_text(FILE *out, const char *text) {
  buffer clean = {0};
  const char *bad;
  while ((bad = (const char *)u8_check((const uint8_t *)text, strlen(text)))) {
    buffer_append(&clean, text, (size_t)(bad - text));
    buffer_append(&clean, "\xEF\xBF\xBD", 3);
    text = bad + 1;
  }
  buffer_append(&clean, text, strlen(text));
  write_utf8(out, clean.data, clean.size);
  free(clean.data);
}

static void write_bytes(FILE *out, const char *bytes, size_t size, bool as_base64) {
  /* json-c counts in ints, and may write six characters for a byte. */
  if (!as_base64 && size < INT32_MAX / 8 && !u8_check((const uint8_t *)bytes, size)) {
    write_utf8(out, bytes, size);
    return;
  }
  fputs_unlocked("{\"b64\": \"", out);
  base64_write(out, bytes, size);
  fputs_unlocked("\"}", out);
}

/* Writes `digits` divided by ten to the power of `decimals`. */
static void write_decimal(FILE *out, bool is_negative, uint64_t digits, int decimals) {
  char text[24], *first = text + sizeof text;
  for (int i = 0; digits || i <= decimals; i++, digits /= 10) {
    if (i && i == decimals) *--first = '.';
    *--first = (char)('0' + digits % 10);
  }
  if (is_negative) *--first = '-';
  fwrite_unlocked(first, 1, (size_t)(text + sizeof text - first), out);
}

/* printf would take most of a run's time. Both numbers in the division are exact, so it gives just
 * what a reader of those digits gets. */
static bool write_plain_float32(FILE *out, double real) {
  double size = fabs(real), power = 1;
  if (size >= 1e7 || (size < 1e-4 && size != 0)) return false;
  for (int decimals = 1; decimals <= 13; decimals++) {
    power *= 10;
    int64_t digits = (int64_t)rint(size * power);
    if ((float)((double)digits / power) != size) continue;
    write_decimal(out, signbit(real), (uint64_t)digits, decimals);
    return true;
  }
  return false;
}

/* With the fewest digits that give the same float32 or float64 again. */
static void write_real(FILE *out, double real, bool is_double) {
  if (!isfinite(real)) {
    fputs_unlocked(isnan(real) ? "\"NaN\"" : real > 0 ? "\"Infinity\"" : "\"-Infinity\"", out);
    return;
  }
  if (!is_double && write_plain_float32(out, real)) return;
  char text[32];
  for (int digits = is_double ? 15 : 6; digits <= 17; digits++) {
    number read;
    snprintf(text, sizeof text, "%.*g", digits, real);
    number_parse(text, &read);
    if ((is_double ? read.real : (float)read.real) == real) break;
  }
  fputs_unlocked(text, out);
  if (!strpbrk(text, ".e")) fputs_unlocked(".0", out);
}

static void write_number(FILE *out, tfrt_dtype dtype, const char *element) {
  number value = number_load(dtype, element);
  if (dtype == TFRT_BOOL) {
    fputs_unlocked(value.magnitude ? "true" : "false", out);
  } else if (value.is_integer) {
    write_decimal(out, value.is_negative, value.magnitude, 0);
  } else {
    write_real(out, value.real, dtype == TFRT_FLOAT64);
  }
}

static void write_element(FILE *out, const tfrt_tensor *tensor, size_t index, bool as_base64) {
  tfrt_dtype dtype = tfrt_tensor_dtype(tensor), part = part_dtype(dtype);
  if (dtype == TFRT_STRING) {
    size_t size;
    const char *bytes = tfrt_tensor_string(tensor, index, &size);
    write_bytes(out, bytes, size, as_base64);
    return;
  }
  const char *element = (const char *)tfrt_tensor_data(tensor) + index * tfrt_dtype_size(dtype);
  if (part != dtype) putc_unlocked('[', out);
  write_number(out, part, element);
  if (part == dtype) return;
  fputs_unlocked(", ", out);
  write_number(out, part, element + tfrt_dtype_size(part));
  putc_unlocked(']', out);
}

typedef struct {
  FILE *out;
  const tfrt_tensor *tensor;
  size_t next;
  bool as_base64;
} element_cursor;

static void write_lists(element_cursor *cursor, const int64_t *dims, size_t rank) {
  if (rank == 0) {
    write_element(cursor->out, cursor->tensor, cursor->next++, cursor->as_base64);
    return;
  }
  putc_unlocked('[', cursor->out);
  for (int64_t i = 0; i < dims[0]; i++) {
    if (i) fputs_unlocked(", ", cursor->out);
    write_lists(cursor, dims + 1, rank - 1);
  }
  putc_unlocked(']', cursor->out);
}

void write_nested(FILE *out, const tfrt_tensor *tensor, bool as_base64) {
  element_cursor cursor = {out, tensor, 0, as_base64};
  write_lists(&cursor, tfrt_tensor_dims(tensor), tfrt_tensor_rank(tensor));
}

void write_row(FILE *out, const tfrt_tensor *tensor, size_t row, bool as_base64) {
  const int64_t *dims = tfrt_tensor_dims(tensor);
  element_cursor cursor = {out, tensor, tfrt_tensor_count(tensor) / (size_t)dims[0] * row,
                           as_base64};
  write_lists(&cursor, dims + 1, tfrt_tensor_rank(tensor) - 1);
}

void write_dims(FILE *out, const int64_t *dims, size_t rank) {
  putc_unlocked('[', out);
  for (size_t i = 0; i < rank; i++) fprintf(out, "%s%" PRId64, i ? ", " : "", dims[i]);
  putc_unlocked(']', out);
}

void write_typed(FILE *out, const tfrt_tensor *tensor) {
  fprintf(out, "{\"dtype\": \"%s\", \"shape\": ", tfrt_dtype_name(tfrt_tensor_dtype(tensor)));
  write_dims(out, tfrt_tensor_dims(tensor), tfrt_tensor_rank(tensor));
  fputs_unlocked(", \"values\": ", out);
  int64_t count = (int64_t)tfrt_tensor_count(tensor);
  write_lists(&(element_cursor){out, tensor}, &count, 1);
  putc_unlocked('}', out);
}

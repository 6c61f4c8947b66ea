/* The lines, fields and numbers of a vocabulary file, as TensorFlow reads them. */
#include "ops/table/vocabulary.h"

#include "base/text.h"
#include "ops/string/strings.h"

enum { LINES_AHEAD = 32 };

typedef union {
  int32_t int32;
  int64_t int64;
  float float32;
  double float64;
  tfrt_bytes string;
} element;

static tfrt_status check_column(const char *what, int64_t index, tfrt_dtype dtype) {
  const char *name = tfrt_dtype_name(dtype);
  TFRT_REQUIRE(index >= TFRT_WHOLE_LINE, "%s_index must be at least -2, but is %lld", what,
               (long long)index);
  TFRT_REQUIRE(index != TFRT_LINE_NUMBER || dtype == TFRT_INT64,
               "a line number is int64, but the table's %ss are %s", what, name);
  TFRT_REQUIRE(index != TFRT_WHOLE_LINE || tfrt_dtype_in(dtype, TFRT_TABLE_KEY_TYPES),
               "a whole line is a string or an integer, but the table's %ss are %s", what, name);
  TFRT_REQUIRE(tfrt_dtype_in(
                   dtype, TFRT_TABLE_KEY_TYPES | TFRT_ONLY(TFRT_FLOAT32) | TFRT_ONLY(TFRT_FLOAT64)),
               "%ss of dtype %s cannot be read from a file", what, name);
  return NULL;
}

tfrt_status tfrt_vocabulary_check(const tfrt_vocabulary_format *format,
                                  const tfrt_table_layout *layout) {
  TFRT_REQUIRE(layout->kind == TFRT_TABLE_FIXED,
               "it is mutable, and only a HashTable takes an initialiser");
  TFRT_REQUIRE(format->delimiter.size == 1, "the delimiter must be one byte, but is '%.*s'",
               TFRT_BYTES_ARGS(format->delimiter));
  TFRT_REQUIRE(format->line_count >= -1, "vocab_size must be at least -1, but is %lld",
               (long long)format->line_count);
  TFRT_TRY(check_column("key", format->key_index, layout->key.dtype));
  return check_column("value", format->value_index, layout->value.dtype);
}

/* Takes what comes before the next `separator` off the front of `rest`, and the separator too.
 * Returns whether there was one. */
static bool take_until(tfrt_bytes *rest, char separator, tfrt_bytes *out_piece) {
  const char *found = memchr(rest->data, separator, rest->size);
  *out_piece = (tfrt_bytes){rest->data, found ? (size_t)(found - rest->data) : rest->size};
  size_t taken = out_piece->size + (found != NULL);
  *rest = (tfrt_bytes){rest->data + taken, rest->size - taken};
  return found;
}

static bool take_line(tfrt_bytes *rest, tfrt_bytes *out_line) {
  bool is_ended = take_until(rest, '\n', out_line);
  if (out_line->size && out_line->data[out_line->size - 1] == '\r') out_line->size--;
  return is_ended || out_line->size;
}

static bool parse_real(tfrt_bytes text, tfrt_dtype dtype, element *out_value) {
  /* A copy, since the delimiter after the field might read as part of a number. */
  char copy[1024], *end;
  if (text.size == 0 || text.size >= sizeof copy) return false;
  memcpy(copy, text.data, text.size);
  copy[text.size] = 0;
  if (dtype == TFRT_FLOAT32) {
    out_value->float32 = tfrt_strtof(copy, &end);
  } else {
    out_value->float64 = tfrt_strtod(copy, &end);
  }
  return end == copy + text.size;
}

static bool parse(tfrt_bytes text, tfrt_dtype dtype, int64_t offset, element *out_value) {
  out_value->string = text;
  if (dtype == TFRT_STRING) return true;
  text = tfrt_strip(text);
  if (tfrt_dtype_in(dtype, TFRT_FLOAT_TYPES)) return parse_real(text, dtype, out_value);
  if (!tfrt_parse_integer(text, dtype, out_value)) return false;
  /* TensorFlow adds the offset to int32 fields, and to no others. */
  if (dtype == TFRT_INT32)
    out_value->int32 = (int32_t)((uint64_t)out_value->int32 + (uint64_t)offset);
  return true;
}

static tfrt_status read_column(const tfrt_vocabulary_format *format, tfrt_bytes line,
                               int64_t number, int64_t index, tfrt_dtype dtype,
                               element *out_value) {
  if (index == TFRT_LINE_NUMBER) {
    out_value->int64 = (int64_t)((uint64_t)number + (uint64_t)format->offset);
    return NULL;
  }
  tfrt_bytes field = line, rest = line;
  for (int64_t i = 0; i <= index; i++) {
    bool has_more = take_until(&rest, format->delimiter.data[0], &field);
    TFRT_REQUIRE(has_more || i == index, "field %lld is needed, but '%.*s' has only %lld",
                 (long long)index, TFRT_BYTES_ARGS(line), (long long)i + 1);
  }
  TFRT_REQUIRE(parse(field, dtype, format->offset, out_value), "'%.*s' is not a valid %s",
               TFRT_BYTES_ARGS(field), tfrt_dtype_name(dtype));
  return NULL;
}

static tfrt_status add_line(const tfrt_vocabulary_format *format, tfrt_bytes line, int64_t number,
                            tfrt_table_contents *contents) {
  const tfrt_table_layout *layout = &contents->layout;
  TFRT_REQUIRE(line.size > 0, "the line is empty");
  element key, value;
  TFRT_TRY(read_column(format, line, number, format->key_index, layout->key.dtype, &key));
  TFRT_TRY(read_column(format, line, number, format->value_index, layout->value.dtype, &value));
  TFRT_TRY(tfrt_key_map_reserve(&contents->map, 1));
  return tfrt_contents_add_once(contents, (tfrt_keys){layout->key.dtype, &key, 1}, 0, &value);
}

/* In a large table each key misses the cache. Asked for together, the misses overlap. */
static void prefetch_lines(const tfrt_vocabulary_format *format, tfrt_bytes text, int64_t number,
                           const tfrt_table_contents *contents) {
  tfrt_dtype dtype = contents->layout.key.dtype;
  tfrt_bytes line;
  for (int i = 0; i < LINES_AHEAD && take_line(&text, &line); i++) {
    element key;
    tfrt_status fault = read_column(format, line, number + i, format->key_index, dtype, &key);
    if (!fault) tfrt_key_map_prefetch(&contents->map, (tfrt_keys){dtype, &key, 1}, 0);
    tfrt_status_release(fault);
  }
}

tfrt_status tfrt_vocabulary_read(const tfrt_vocabulary_format *format, const char *path,
                                 tfrt_bytes text, tfrt_table_contents *contents) {
  int64_t count = 0;
  for (tfrt_bytes line; count != format->line_count && take_line(&text, &line); count++) {
    if (count % LINES_AHEAD == 0) prefetch_lines(format, text, count + 1, contents);
    tfrt_status status = add_line(format, line, count, contents);
    if (status) return tfrt_status_annotate(status, "'%s', line %lld", path, (long long)count + 1);
  }
  TFRT_REQUIRE(count >= format->line_count, "'%s' has %lld lines, but vocab_size is %lld", path,
               (long long)count, (long long)format->line_count);
  if (count > 0) return NULL;
  return tfrt_status_create(TFRT_OUT_OF_RANGE, "'%s' gives no entries: %s", path,
                            format->line_count ? "it has no lines" : "vocab_size is 0");
}

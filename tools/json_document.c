/* Sets the numbers of a JSON text aside, and has json-c parse the rest. */
#include "json_document.h"

#include <json-c/json_tokener.h>
#include <json-c/linkhash.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = MAX_RANK + 6 };

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static const char *skip_digits(const char *at) {
  while (is_digit(*at)) at++;
  return at;
}

static const char *skip_space(const char *at, const char *end) {
  while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t')) at++;
  return at;
}

const char *json_number_end(const char *text) {
  const char *at = text + (*text == '-');
  if (!is_digit(*at)) {
    if (strncmp(at, "Infinity", 8) == 0) return at + 8;
    return strncmp(text, "NaN", 3) == 0 ? text + 3 : text;
  }
  at = *at == '0' ? at + 1 : skip_digits(at);
  if (*at == '.' && is_digit(at[1])) at = skip_digits(at + 1);
  if (*at == 'e' || *at == 'E') {
    const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
    if (is_digit(*exponent)) at = skip_digits(exponent);
  }
  return at;
}

/* Returns the end of the list of numbers alone that opens at `at`, or `at` if it is none. */
static const char *scan_number_list(const char *at, const char *end, number_run *out_run) {
  const char *next = skip_space(at + 1, end);
  *out_run = (number_run){.text = next, .is_list = true};
  while (next < end) {
    const char *after = json_number_end(next);
    if (after == next) break;
    out_run->count++;
    next = skip_space(after, end);
    if (next < end && *next == ']') return next + 1;
    if (next == end || *next != ',') break;
    next = skip_space(next + 1, end);
  }
  return at;
}

/* Writes the index between spaces, so that it cannot join a stray digit or sign. */
static void append_index(buffer *skeleton, size_t index) {
  char text[24], *first = text + sizeof text;
  *--first = ' ';
  do {
    *--first = (char)('0' + index % 10);
  } while (index /= 10);
  *--first = ' ';
  buffer_append(skeleton, first, (size_t)(text + sizeof text - first));
}

typedef struct {
  buffer text, runs;
  size_t key_count;
} outline;

static bool is_json_word(const char *at, size_t size) {
  if (size == 4) return memcmp(at, "true", 4) == 0 || memcmp(at, "null", 4) == 0;
  return size == 5 && memcmp(at, "false", 5) == 0;
}

/* Returns the end of the token at `at`, having added it to the outline, or NULL if it is none. */
static const char *outline_token(outline *out, const char *at, const char *end) {
  number_run run = {.text = at, .count = 1};
  const char *after = *at == '[' ? scan_number_list(at, end, &run) : json_number_end(at);
  if (after != at) {
    append_index(&out->text, out->runs.size / sizeof run);
    buffer_append(&out->runs, &run, sizeof run);
    return after;
  }
  if (*at == '"') {
    for (after++; after < end && *after != '"' && *after != '\n'; after++) after += *after == '\\';
    if (after >= end || *after++ != '"') return NULL;
  } else if (*at && strchr("{}[],:", *at)) {
    out->key_count += *after++ == ':';
  } else {
    while (after < end && *after >= 'a' && *after <= 'z') after++;
    if (!is_json_word(at, (size_t)(after - at))) return NULL;
  }
  buffer_append(&out->text, at, (size_t)(after - at));
  return after;
}

/* Outlines the tokens that fit in `limit` bytes, and returns where the first other one starts. */
static const char *outline_text(outline *out, const char *at, const char *end, size_t limit) {
  while ((at = skip_space(at, end)) < end) {
    const char *after = outline_token(out, at, end);
    if (!after || out->text.size > limit) break;
    at = after;
  }
  return at;
}

static tfrt_status syntax_error(const char *text, const char *at, const char *end,
                                const char *reason) {
  size_t line = 1;
  const char *line_start = text;
  for (const char *c = text; c < at; c++) {
    if (*c != '\n') continue;
    line++;
    line_start = c + 1;
  }
  int shown = 0;
  while (shown < 20 && at + shown < end && at[shown] != '\n' && at[shown] != '\r') shown++;
  tfrt_status error = INVALID("%s at column %td: %.*s", reason, at - line_start + 1, shown, at);
  return line == 1 ? tfrt_status_annotate(error, "not valid JSON")
                   : tfrt_status_annotate(error, "not valid JSON in its line %zu", line);
}

static const char *why_no_token(char first) {
  if (first == '"') return "a string has no closing quote";
  return first == '\'' ? "strings take double quotes" : "unexpected text";
}

static const char *why_refused(enum json_tokener_error error, const char *tokens, size_t offset) {
  if (error == json_tokener_error_parse_utf8_string) return "a string is not UTF-8";
  bool closes_after_comma = offset && tokens[offset - 1] == ',' && strchr("]}", tokens[offset]);
  return closes_after_comma ? "a comma stands before the bracket" : json_tokener_error_desc(error);
}

/* json-c keeps the last of two equal keys, which shows as fewer keys than colons. */
static size_t count_keys(json_object *value) {
  size_t count = 0;
  if (json_object_is_type(value, json_type_array)) {
    for (size_t i = 0; i < json_object_array_length(value); i++) {
      count += count_keys(json_object_array_get_idx(value, i));
    }
  } else if (json_object_is_type(value, json_type_object)) {
    json_object_iter entry;
    json_object_object_foreachC(value, entry) count += 1 + count_keys(entry.val);
  }
  return count;
}

static tfrt_status parse_outline(json_document *document, const outline *whole, const char *text,
                                 const char *end) {
  if (whole->text.size >= INT32_MAX) return INVALID("the request has too many values");
  json_tokener *tokener = checked(json_tokener_new_ex(MAX_DEPTH));
  json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
  document->root = json_tokener_parse_ex(tokener, whole->text.data, (int)whole->text.size + 1);
  enum json_tokener_error error = json_tokener_get_error(tokener);
  size_t offset = json_tokener_get_parse_end(tokener);
  json_tokener_free(tokener);

  if (error == json_tokener_success) {
    if (count_keys(document->root) == whole->key_count) return NULL;
    return INVALID("an object has the same key twice");
  }
  if (error == json_tokener_error_depth) {
    return INVALID("lists are nested too deeply for a tensor: past %d levels", MAX_DEPTH);
  }
  if (offset >= whole->text.size) return INVALID("not valid JSON: it ends too soon");
  outline part = {0};
  const char *at = outline_text(&part, text, end, offset);
  free(part.text.data);
  free(part.runs.data);
  return syntax_error(text, at, end, why_refused(error, whole->text.data, offset));
}

tfrt_status json_document_parse(json_document *document, const char *text, size_t size) {
  outline whole = {0};
  buffer_append(&whole.text, "", 0);
  const char *end = text + size, *stop = outline_text(&whole, text, end, SIZE_MAX);
  *document = (json_document){.runs = whole.runs};
  tfrt_status status = stop < end ? syntax_error(text, stop, end, why_no_token(*stop))
                                  : parse_outline(document, &whole, text, end);
  free(whole.text.data);
  return status;
}

void json_document_deinit(json_document *document) {
  json_object_put(document->root);
  free(document->runs.data);
}

const number_run *json_document_numbers(const json_document *document, const json_object *value) {
  if (!json_object_is_type(value, json_type_int)) return NULL;
  return (const number_run *)document->runs.data + json_object_get_int64(value);
}

const char *json_document_describe(const json_document *document, const json_object *value) {
  switch (json_object_get_type(value)) {
    case json_type_null: return "null";
    case json_type_boolean: return json_object_get_boolean(value) ? "true" : "false";
    case json_type_string: return "a string";
    case json_type_object: return "an object";
    case json_type_int:
      return json_document_numbers(document, value)->is_list ? "a list" : "a number";
    default: return "a list";
  }
}

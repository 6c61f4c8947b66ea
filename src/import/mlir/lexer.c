/* The tokens of MLIR text, and errors that point at them. */
#include <stdarg.h>
#include <stdio.h>

#include "import/mlir/reader.h"
#include "import/mlir/spelling.h"

enum {
  SHOWN_AROUND_ERROR = 80,   /* Bytes of the line on each side. */
  ALIAS_ALLOWANCE = 1 << 26, /* Aliases may stand for this many bytes, */
  ALIAS_GROWTH = 64,         /* and this many for each byte of the file. */
  MAX_FLOAT_LENGTH = 1100,   /* Any double can be written out exactly in fewer. */
};

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

static int hex_value(char c) {
  if (is_digit(c)) return c - '0';
  return (c | 32) >= 'a' && (c | 32) <= 'f' ? (c | 32) - 'a' + 10 : -1;
}

static char byte_at(const tfrt_reader *reader, size_t ahead) {
  if ((size_t)(reader->end - reader->at) <= ahead) return 0;
  return reader->at[ahead];
}

bool tfrt_lex_check(tfrt_reader *reader, tfrt_status status) {
  if (status) reader->status = tfrt_status_first(reader->status, status);
  if (reader->status) reader->at = reader->end;
  return !reader->status;
}

tfrt_location tfrt_lex_position(tfrt_reader *reader, const char *at) {
  if (!reader->counted || at < reader->counted) {
    reader->counted = reader->line_start = reader->begin;
    reader->line = 1;
  }
  for (const char *line_end;
       (line_end = memchr(reader->counted, '\n', (size_t)(at - reader->counted)));) {
    reader->counted = reader->line_start = line_end + 1;
    reader->line++;
  }
  reader->counted = at;
  return (tfrt_location){.line = reader->line, .column = (uint32_t)(at - reader->line_start) + 1};
}

static void show_line(const tfrt_reader *reader, const char *at, tfrt_text *out) {
  const char *first = at - TFRT_MIN(at - reader->line_start, SHOWN_AROUND_ERROR);
  const char *limit = at + TFRT_MIN(reader->end - at, SHOWN_AROUND_ERROR);
  for (const char *c = first; c < limit && (c < at || (*c != '\n' && *c != '\r')); c++) {
    tfrt_text_append(out, *c >= ' ' && *c < 127 ? c : is_space(*c) ? " " : "?", 1);
  }
  tfrt_text_format(out, "\n%*s^", (int)(at - first), "");
}

void tfrt_lex_fail(tfrt_reader *reader, const char *at, const char *format, ...) {
  if (reader->status) return;
  char reason[512];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  if (reader->expands) {
    tfrt_lex_check(reader, tfrt_invalid("%s", reason));
    return;
  }
  tfrt_location where = tfrt_lex_position(reader, at);
  tfrt_text line = tfrt_text_make(reader->scratch.memory);
  show_line(reader, at, &line);
  const char *file = reader->module->source ? reader->module->source : "<memory>";
  if (tfrt_lex_check(reader, tfrt_text_status(&line))) {
    tfrt_lex_check(reader, tfrt_invalid("%s:%u:%u: %s\n%s", file, where.line, where.column, reason,
                                        tfrt_text_string(&line)));
  }
  tfrt_text_deinit(&line);
}

void tfrt_lex_fail_expected(tfrt_reader *reader, const char *what) {
  const char *at = tfrt_lex_here(reader);
  tfrt_bytes found = {at, 1};
  if (at == reader->end) {
    tfrt_lex_fail(reader, at, "expected %s, but the text ends", what);
  } else if (*at < ' ' || *at > '~') {
    tfrt_lex_fail(reader, at, "expected %s, but found the byte 0x%02X", what, (uint8_t)*at);
  } else {
    while (tfrt_mlir_is_word_byte(byte_at(reader, found.size))) found.size++;
    tfrt_lex_fail(reader, at, "expected %s, but found '%.*s'", what, TFRT_BYTES_ARGS(found));
  }
}

const char *tfrt_lex_keep(tfrt_reader *reader, const void *data, size_t size) {
  const char *copy = tfrt_arena_copy(&reader->module->arena, data, size);
  if (copy) return copy;
  tfrt_lex_check(reader, tfrt_out_of_memory());
  return "";
}

tfrt_bytes tfrt_lex_keep_text(tfrt_reader *reader, tfrt_text *text) {
  tfrt_lex_check(reader, tfrt_text_status(text));
  tfrt_bytes kept = {tfrt_lex_keep(reader, tfrt_text_string(text), text->size), text->size};
  tfrt_text_deinit(text);
  return reader->status ? tfrt_bytes_of("") : kept;
}

static bool reach_depth(tfrt_reader *reader, int depth) {
  tfrt_status too_deep =
      tfrt_check_nesting(reader->scratch.memory, depth, "regions, attributes and types");
  if (too_deep) tfrt_lex_fail(reader, tfrt_lex_here(reader), "%s", tfrt_status_message(too_deep));
  tfrt_status_release(too_deep);
  reader->deepest = TFRT_MAX(reader->deepest, depth);
  return !reader->status;
}

bool tfrt_lex_enter(tfrt_reader *reader) {
  if (!reach_depth(reader, reader->depth + 1)) return false;
  reader->depth++;
  return true;
}

const tfrt_alias *tfrt_lex_alias(tfrt_reader *reader, tfrt_bytes name) {
  const tfrt_alias *alias = tfrt_map_get(&reader->aliases, name);
  if (!alias) {
    tfrt_lex_fail(reader, name.data, "the alias '%.*s' is not defined", TFRT_BYTES_ARGS(name));
    return NULL;
  }
  reader->alias_bytes += alias->size;
  if (reader->alias_bytes >
      ALIAS_ALLOWANCE + ALIAS_GROWTH * (size_t)(reader->end - reader->begin)) {
    tfrt_lex_fail(reader, name.data, "aliases stand for over %d times the text", ALIAS_GROWTH);
  }
  return reach_depth(reader, reader->depth + alias->depth - 1) ? alias : NULL;
}

char tfrt_lex_peek(tfrt_reader *reader) {
  if (reader->status) reader->at = reader->end;
  while (reader->at < reader->end) {
    if (is_space(*reader->at)) {
      reader->at++;
    } else if (*reader->at == '/' && byte_at(reader, 1) == '/') {
      while (reader->at < reader->end && *reader->at != '\n' && *reader->at != '\r') reader->at++;
    } else {
      return *reader->at;
    }
  }
  return 0;
}

const char *tfrt_lex_here(tfrt_reader *reader) {
  tfrt_lex_peek(reader);
  return reader->at;
}

bool tfrt_lex_opens_brace(tfrt_reader *reader) {
  return tfrt_lex_peek(reader) == '{' && byte_at(reader, 1) != '-';
}

bool tfrt_lex_accept_bytes(tfrt_reader *reader, tfrt_bytes token) {
  if (tfrt_lex_peek(reader) != token.data[0] || (size_t)(reader->end - reader->at) < token.size ||
      memcmp(reader->at, token.data, token.size) != 0) {
    return false;
  }
  if (tfrt_mlir_is_word_byte(token.data[token.size - 1]) &&
      tfrt_mlir_is_word_byte(byte_at(reader, token.size))) {
    return false;
  }
  reader->at += token.size;
  return true;
}

void tfrt_lex_expect_bytes(tfrt_reader *reader, tfrt_bytes token) {
  if (tfrt_lex_accept_bytes(reader, token)) return;
  char quoted[40];
  tfrt_snprintf(quoted, sizeof quoted, "'%.*s'", (int)token.size, token.data);
  tfrt_lex_fail_expected(reader, quoted);
}

bool tfrt_lex_accept(tfrt_reader *reader, const char *token) {
  return tfrt_lex_accept_bytes(reader, tfrt_bytes_of(token));
}

void tfrt_lex_expect(tfrt_reader *reader, const char *token) {
  tfrt_lex_expect_bytes(reader, tfrt_bytes_of(token));
}

bool tfrt_lex_next_item(tfrt_reader *reader, const char *closer) {
  if (tfrt_lex_accept(reader, ",")) return true;
  if (!tfrt_lex_accept(reader, closer)) {
    char either[16];
    tfrt_snprintf(either, sizeof either, "',' or '%s'", closer);
    tfrt_lex_fail_expected(reader, either);
  }
  return false;
}

static tfrt_bytes since(const tfrt_reader *reader, const char *from) {
  return (tfrt_bytes){from, reader->status ? 0 : (size_t)(reader->at - from)};
}

tfrt_bytes tfrt_lex_word(tfrt_reader *reader) {
  const char *from = tfrt_lex_here(reader);
  if (tfrt_mlir_starts_word(byte_at(reader, 0))) {
    while (tfrt_mlir_is_word_byte(byte_at(reader, 0))) reader->at++;
  }
  return since(reader, from);
}

tfrt_bytes tfrt_lex_sigil_name(tfrt_reader *reader, char sigil) {
  const char *from = tfrt_lex_here(reader);
  tfrt_lex_expect_bytes(reader, (tfrt_bytes){&sigil, 1});
  bool is_number = is_digit(byte_at(reader, 0));
  for (char c;
       c = byte_at(reader, 0), is_number ? is_digit(c) : tfrt_mlir_is_word_byte(c) || c == '-';) {
    if (c == '-' && byte_at(reader, 1) == '>') break;
    reader->at++;
  }
  if (reader->at == from + 1) tfrt_lex_fail(reader, from, "expected a name after '%c'", sigil);
  return since(reader, from);
}

tfrt_bytes tfrt_lex_raw_string(tfrt_reader *reader) {
  if (!tfrt_lex_accept(reader, "\"")) tfrt_lex_fail_expected(reader, "a string");
  const char *from = reader->at;
  for (; reader->at < reader->end && *reader->at != '\n'; reader->at++) {
    if (*reader->at == '"') return (tfrt_bytes){from, (size_t)(reader->at++ - from)};
    if (*reader->at != '\\') continue;
    char next = byte_at(reader, 1);
    if (next != '\\' && next != '"' && next != 'n' && next != 't' &&
        (hex_value(next) < 0 || hex_value(byte_at(reader, 2)) < 0)) {
      tfrt_lex_fail(reader, reader->at,
                    "a string's escapes are \\\\, \\\", \\n, \\t and two hex digits");
      break;
    }
    reader->at++;
  }
  if (!reader->status) tfrt_lex_fail(reader, from - 1, "this string does not end on its line");
  return (tfrt_bytes){from, 0};
}

tfrt_bytes tfrt_lex_string(tfrt_reader *reader) {
  tfrt_bytes raw = tfrt_lex_raw_string(reader);
  char *text;
  if (!tfrt_lex_check(reader, TFRT_ARENA_NEW(&reader->module->arena, text, raw.size + 1))) {
    return tfrt_bytes_of("");
  }
  size_t size = 0;
  for (size_t i = 0; i < raw.size; i++) {
    char c = raw.data[i];
    if (c == '\\') {
      c = raw.data[++i];
      if (c == 'n' || c == 't') {
        c = c == 'n' ? '\n' : '\t';
      } else if (hex_value(c) >= 0) {
        c = (char)(hex_value(c) * 16 + hex_value(raw.data[++i]));
      }
    }
    text[size++] = c;
  }
  return (tfrt_bytes){text, size};
}

const char *tfrt_lex_key(tfrt_reader *reader) {
  const char *from = tfrt_lex_here(reader);
  if (byte_at(reader, 0) == '"') {
    tfrt_bytes key = tfrt_lex_string(reader);
    if (strlen(key.data) != key.size) tfrt_lex_fail(reader, from, "a name cannot hold a NUL");
    return key.data;
  }
  tfrt_bytes word = tfrt_lex_word(reader);
  if (!word.size) tfrt_lex_fail_expected(reader, "a name");
  return tfrt_lex_keep(reader, word.data, word.size);
}

const char *tfrt_lex_symbol(tfrt_reader *reader) {
  tfrt_lex_expect(reader, "@");
  return tfrt_lex_key(reader);
}

static void skip_digits(tfrt_reader *reader) {
  while (is_digit(byte_at(reader, 0))) reader->at++;
}

/* Returns false if the digits do not fit. */
static bool read_magnitude(tfrt_reader *reader, int base, uint64_t *out_magnitude) {
  bool fits = true;
  *out_magnitude = 0;
  for (int digit; digit = hex_value(byte_at(reader, 0)), digit >= 0 && digit < base; reader->at++) {
    fits &= !__builtin_mul_overflow(*out_magnitude, (uint64_t)base, out_magnitude);
    fits &= !__builtin_add_overflow(*out_magnitude, (uint64_t)digit, out_magnitude);
  }
  return fits;
}

/* The cursor is at the dot. The text has no NUL after it, so the number is copied. */
static double read_fraction(tfrt_reader *reader, const char *from) {
  reader->at++;
  skip_digits(reader);
  size_t sign = byte_at(reader, 1) == '+' || byte_at(reader, 1) == '-';
  if ((byte_at(reader, 0) | 32) == 'e' && is_digit(byte_at(reader, 1 + sign))) {
    reader->at += 1 + sign;
    skip_digits(reader);
  }
  char copy[MAX_FLOAT_LENGTH + 1];
  size_t size = (size_t)(reader->at - from);
  if (size > MAX_FLOAT_LENGTH) {
    tfrt_lex_fail(reader, from, "a number may have %d digits at most", MAX_FLOAT_LENGTH);
    return 0;
  }
  memcpy(copy, from, size);
  copy[size] = 0;
  return tfrt_strtod(copy, NULL);
}

tfrt_number_text tfrt_lex_number(tfrt_reader *reader) {
  tfrt_number_text number = {.at = tfrt_lex_here(reader)};
  number.is_negative = tfrt_lex_accept(reader, "-");
  if (!is_digit(tfrt_lex_peek(reader))) {
    tfrt_lex_fail_expected(reader, "a number");
    return number;
  }
  const char *digits = reader->at;
  number.is_hex = *digits == '0' && byte_at(reader, 1) == 'x' && hex_value(byte_at(reader, 2)) >= 0;
  if (number.is_hex) reader->at += 2;
  bool fits = read_magnitude(reader, number.is_hex ? 16 : 10, &number.magnitude);
  number.is_float = !number.is_hex && byte_at(reader, 0) == '.';
  if (number.is_float) {
    double real = read_fraction(reader, digits);
    number.real = number.is_negative ? -real : real;
  } else if (!fits) {
    tfrt_lex_fail(reader, number.at, "this integer does not fit in 64 bits");
  } else if ((byte_at(reader, 0) | 32) == 'e') {
    tfrt_lex_fail(reader, number.at, "a float needs a dot, as in 1.0e3");
  }
  return number;
}

int64_t tfrt_lex_integer(tfrt_reader *reader) {
  int64_t value = 0;
  tfrt_store_number(reader, tfrt_lex_number(reader), TFRT_INT64, &value);
  return value;
}

int64_t tfrt_lex_digits(tfrt_reader *reader) {
  if (!is_digit(tfrt_lex_peek(reader))) tfrt_lex_fail_expected(reader, "a number");
  const char *from = reader->at;
  uint64_t magnitude;
  if (read_magnitude(reader, 10, &magnitude) && magnitude <= INT64_MAX) return (int64_t)magnitude;
  tfrt_lex_fail(reader, from, "this number does not fit in 63 bits");
  return 0;
}

tfrt_bytes tfrt_lex_hex_string(tfrt_reader *reader) {
  const char *at = tfrt_lex_here(reader);
  tfrt_bytes raw = tfrt_lex_raw_string(reader);
  if (raw.size % 2 == 0 && tfrt_bytes_starts_with(raw, "0x")) {
    return (tfrt_bytes){raw.data + 2, raw.size - 2};
  }
  tfrt_lex_fail(reader, at, "expected \"0x\" and an even number of hex digits");
  return (tfrt_bytes){at, 0};
}

void tfrt_lex_hex(tfrt_reader *reader, const char *digits, size_t size, uint8_t *out_bytes) {
  for (size_t i = 0; i < size; i++) {
    int high = hex_value(digits[2 * i]);
    int low = hex_value(digits[2 * i + 1]);
    if (high < 0 || low < 0) {
      tfrt_lex_fail(reader, digits + 2 * i + (high >= 0), "expected a hex digit");
      return;
    }
    out_bytes[i] = (uint8_t)(high * 16 + low);
  }
}

void tfrt_lex_skip_group(tfrt_reader *reader) {
  const char *from = tfrt_lex_here(reader);
  size_t open = 0;
  do {
    char c = tfrt_lex_peek(reader);
    if (!c) {
      tfrt_lex_fail(reader, from, "this bracket is never closed");
      return;
    }
    if (c == '"') {
      tfrt_lex_raw_string(reader);
    } else if ((c == '-' && byte_at(reader, 1) == '>') ||
               (c == '>' && byte_at(reader, 1) == '=' && open > 1)) {
      reader->at += 2;
    } else {
      open += c == '<' || c == '(' || c == '[' || c == '{';
      open -= open && (c == '>' || c == ')' || c == ']' || c == '}');
      reader->at++;
    }
  } while (open);
}

void tfrt_lex_append_since(const tfrt_reader *reader, const char *from, tfrt_text *out) {
  if (reader->status) return;
  tfrt_reader piece = {.at = from, .end = reader->at, .expands = true};
  for (const char *last = from; tfrt_lex_peek(&piece); last = piece.at) {
    const char *token = piece.at;
    if (token != last && last != from && last[-1] != '<') tfrt_text_add(out, " ");
    if (*token == '"') {
      tfrt_lex_raw_string(&piece);
    } else {
      piece.at++;
    }
    tfrt_text_append(out, token, (size_t)(piece.at - token));
  }
  tfrt_status_release(piece.status);
}

tfrt_bytes tfrt_lex_keep_since(tfrt_reader *reader, const char *from) {
  tfrt_text text = tfrt_text_make(reader->scratch.memory);
  tfrt_lex_append_since(reader, from, &text);
  return tfrt_lex_keep_text(reader, &text);
}

/* Protobuf's text format, which protobuf-c lacks. It is rewritten in the binary format, guided by
 * the messages' descriptors, and then unpacked like any other. */
#include <errno.h>
#include <stdlib.h>
#include <unistr.h>

#include "base/text.h"
#include "import/proto/unpack.h"

enum { MAX_WORD = 400, LENGTH_SIZE = 5 };

typedef const ProtobufCMessageDescriptor *message_type;
typedef const ProtobufCFieldDescriptor *field_type; /* NULL for a field that is being skipped. */

typedef struct {
  const char *start, *at, *end;
  tfrt_text wire;
  char word[MAX_WORD]; /* The last name or number that was read. */
} text_reader;

/* The type of the message in a field, also where the .proto files declare it as bytes. */
static message_type message_in(message_type parent, field_type field) {
  static const struct {
    message_type parent;
    uint32_t number;
    message_type type;
  } deferred[] = {
      {&tfrt__attr_entry__descriptor, 2, &tfrt__attr_value__descriptor},
      {&tfrt__op_def__attr_def__descriptor, 3, &tfrt__attr_value__descriptor},
      {&tfrt__function_def__descriptor, 1, &tfrt__op_def__descriptor},
      {&tfrt__function_def__descriptor, 3, &tfrt__node_def__descriptor},
      {&tfrt__meta_graph_def__op_list__descriptor, 1, &tfrt__op_def__descriptor},
      {&tfrt__meta_graph_def__descriptor, 7, &tfrt__saved_object_graph__descriptor},
      {&tfrt__any__descriptor, 2, &tfrt__asset_file_def__descriptor},
  };
  if (field->type == PROTOBUF_C_TYPE_MESSAGE) return field->descriptor;
  for (size_t i = 0; i < TFRT_COUNT_OF(deferred); i++) {
    if (deferred[i].parent == parent && deferred[i].number == field->id) return deferred[i].type;
  }
  return NULL;
}

/* Reading */

/* Puts the cursor's line and column before an error's message. */
static tfrt_status located(const text_reader *reader, tfrt_status error) {
  size_t line = 1;
  const char *line_start = reader->start;
  for (const char *at = reader->start; at < reader->at; at++) {
    bool ends_line = *at == '\n' || (*at == '\r' && (at + 1 == reader->end || at[1] != '\n'));
    if (ends_line) line++, line_start = at + 1;
  }
  return tfrt_status_annotate(error, "line %zu, column %zu", line,
                              (size_t)(reader->at - line_start) + 1);
}

static tfrt_status expected(const text_reader *reader, const char *what) {
  if (reader->at == reader->end)
    return located(reader, tfrt_damaged("expected %s, but the text ends", what));
  /* A no-break space or a curly quote looks like what was meant. */
  uint8_t found = (uint8_t)*reader->at;
  if (found < ' ' || found > '~')
    return located(reader, tfrt_damaged("expected %s, but found the byte 0x%02X", what, found));
  return located(reader, tfrt_damaged("expected %s", what));
}

/* The next character past spaces and comments; -1 at the end. */
static int peek(text_reader *reader) {
  for (; reader->at < reader->end; reader->at++) {
    char next = *reader->at;
    if (next == '#') {
      while (reader->at + 1 < reader->end && reader->at[1] != '\n' && reader->at[1] != '\r')
        reader->at++;
    } else if (next != ' ' && (next < '\t' || next > '\r')) {
      return (uint8_t)next;
    }
  }
  return -1;
}

static bool accept(text_reader *reader, char wanted) {
  if (peek(reader) != wanted) return false;
  reader->at++;
  return true;
}

static bool is_word_character(char c) {
  return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' ||
         c == '.' || c == '-' || c == '+' || c == '/';
}

static tfrt_status read_word(text_reader *reader, const char *what) {
  size_t size = 0;
  if (accept(reader, '-')) reader->word[size++] = '-';
  peek(reader);
  const char *at = reader->at;
  while (at < reader->end && is_word_character(*at) && size < MAX_WORD)
    reader->word[size++] = *at++;
  if (at == reader->at || size == MAX_WORD) return expected(reader, what);
  reader->word[size] = '\0';
  reader->at = at;
  return NULL;
}

/* Reads up to `limit` digits, and returns how many. */
static int read_digits(text_reader *reader, uint32_t base, int limit, uint32_t *out_value) {
  int count = 0;
  for (*out_value = 0; count < limit && reader->at < reader->end; count++, reader->at++) {
    char c = *reader->at;
    uint32_t digit = c >= '0' && c <= '9' ? (uint32_t)(c - '0') : base;
    if ((c | 0x20) >= 'a' && (c | 0x20) <= 'f') digit = (uint32_t)((c | 0x20) - 'a' + 10);
    if (digit >= base) break;
    *out_value = *out_value * base + digit;
  }
  return count;
}

/* Writing */

static void write_varint(text_reader *reader, uint64_t value) {
  uint8_t bytes[10];
  size_t size = 0;
  for (; value >= 0x80; value >>= 7) bytes[size++] = (uint8_t)(value | 0x80);
  bytes[size++] = (uint8_t)value;
  tfrt_text_append(&reader->wire, bytes, size);
}

static void write_tag(text_reader *reader, field_type field, ProtobufCWireType kind) {
  write_varint(reader, (uint64_t)field->id << 3 | kind);
}

/* Leaves room for a length, as a padded varint, and returns where the field began. */
static size_t begin_sized(text_reader *reader, field_type field) {
  if (field) write_tag(reader, field, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
  size_t position = reader->wire.size;
  tfrt_text_append(&reader->wire, (char[LENGTH_SIZE]){0}, LENGTH_SIZE);
  return position;
}

static void end_sized(text_reader *reader, field_type field, size_t position) {
  if (reader->wire.failed) return;
  size_t length = reader->wire.size - position - LENGTH_SIZE;
  for (size_t i = 0; i < LENGTH_SIZE; i++) {
    reader->wire.data[position + i] =
        (char)((length >> 7 * i & 0x7F) | (i + 1 < LENGTH_SIZE ? 0x80 : 0));
  }
  if (!field) reader->wire.size = position;
}

/* Values */

static tfrt_status copy_escape(text_reader *reader) {
  static const char letters[] = "abfnrtv\\'\"?", meanings[] = "\a\b\f\n\r\t\v\\'\"?";
  uint32_t value;
  if (!read_digits(reader, 8, 3, &value)) {
    if (reader->at == reader->end) return expected(reader, "an escape");
    char letter = *reader->at++;
    const char *simple = memchr(letters, letter, sizeof letters - 1);
    if (simple) {
      value = (uint8_t)meanings[simple - letters];
    } else if (letter == 'u' || letter == 'U') {
      int digits = letter == 'u' ? 4 : 8;
      uint8_t utf8[6];
      int size = read_digits(reader, 16, digits, &value) == digits ? u8_uctomb(utf8, value, 6) : 0;
      if (size <= 0) return expected(reader, "a code point");
      tfrt_text_append(&reader->wire, utf8, (size_t)size);
      return NULL;
    } else if ((letter | 0x20) != 'x' || !read_digits(reader, 16, 2, &value)) {
      return expected(reader, "an escape");
    }
  }
  tfrt_text_append(&reader->wire, &(uint8_t){(uint8_t)value}, 1);
  return NULL;
}

static bool is_quote(int c) { return c == '"' || c == '\''; }

static tfrt_status copy_string(text_reader *reader, field_type field) {
  size_t position = begin_sized(reader, field);
  while (is_quote(peek(reader))) {
    char quote = *reader->at++;
    for (;;) {
      const char *run = reader->at, *at = run;
      while (at < reader->end && *at != quote && *at != '\\' && *at != '\n') at++;
      if (at > run) tfrt_text_append(&reader->wire, run, (size_t)(at - run));
      reader->at = at;
      if (at == reader->end || *at == '\n') return expected(reader, "a closing quote");
      if (*reader->at++ == quote) break;
      TFRT_TRY(copy_escape(reader));
    }
  }
  end_sized(reader, field, position);
  return NULL;
}

static bool write_real(text_reader *reader, field_type field) {
  char *end;
  if (field->type == PROTOBUF_C_TYPE_FLOAT) {
    float value = tfrt_strtof(reader->word, &end);
    write_tag(reader, field, PROTOBUF_C_WIRE_TYPE_32BIT);
    tfrt_text_append(&reader->wire, &value, sizeof value);
  } else {
    double value = tfrt_strtod(reader->word, &end);
    write_tag(reader, field, PROTOBUF_C_WIRE_TYPE_64BIT);
    tfrt_text_append(&reader->wire, &value, sizeof value);
  }
  return end > reader->word && !end[(*end | 0x20) == 'f'];
}

static bool parse_integer(const char *word, ProtobufCType type, uint64_t *out_value) {
  char *end;
  errno = 0;
  bool fits;
  if (type == PROTOBUF_C_TYPE_UINT32 || type == PROTOBUF_C_TYPE_UINT64) {
    *out_value = strtoull(word, &end, 0);
    fits = *word != '-' && (type == PROTOBUF_C_TYPE_UINT64 || *out_value <= UINT32_MAX);
  } else {
    int64_t value = strtoll(word, &end, 0);
    *out_value = (uint64_t)value;
    fits = type == PROTOBUF_C_TYPE_INT64 || (value >= INT32_MIN && value <= INT32_MAX);
  }
  return fits && !errno && !*end;
}

static bool write_integer(text_reader *reader, field_type field) {
  static const char *const bools[] = {"false", "true", "False", "True", "f", "t", "0", "1"};
  const char *word = reader->word;
  uint64_t value = 0;
  if (field->type == PROTOBUF_C_TYPE_BOOL) {
    while (value < TFRT_COUNT_OF(bools) && strcmp(word, bools[value]) != 0) value++;
    if (value == TFRT_COUNT_OF(bools)) return false;
    value %= 2;
  } else if (field->type == PROTOBUF_C_TYPE_ENUM && *word > '9') {
    const ProtobufCEnumValue *named =
        protobuf_c_enum_descriptor_get_value_by_name(field->descriptor, word);
    if (!named) return false;
    value = (uint64_t)named->value;
  } else if (!parse_integer(word, field->type, &value)) {
    return false;
  }
  write_tag(reader, field, PROTOBUF_C_WIRE_TYPE_VARINT);
  write_varint(reader, value);
  return true;
}

static tfrt_status wrong_value(const text_reader *reader, field_type field) {
  char what[80];
  tfrt_snprintf(what, sizeof what, "a value that '%s' can take", field->name);
  return expected(reader, what);
}

static tfrt_status copy_fields(text_reader *reader, message_type type, int closer, int depth);

static tfrt_status copy_value(text_reader *reader, message_type parent, field_type field,
                              int depth) {
  int next = peek(reader);
  if (next == '{' || next == '<') {
    message_type type = field ? message_in(parent, field) : NULL;
    if (field && !type) return wrong_value(reader, field);
    tfrt_status too_deep = tfrt_check_nesting(reader->wire.memory, depth + 1, "messages");
    if (too_deep) return located(reader, too_deep);
    reader->at++;
    size_t position = begin_sized(reader, field);
    TFRT_TRY(copy_fields(reader, type, next == '{' ? '}' : '>', depth + 1));
    end_sized(reader, field, position);
    return NULL;
  }
  if (!field) return is_quote(next) ? copy_string(reader, NULL) : read_word(reader, "a value");
  if (field->type == PROTOBUF_C_TYPE_MESSAGE) return expected(reader, "'{'");
  if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_BYTES) {
    return is_quote(next) ? copy_string(reader, field) : wrong_value(reader, field);
  }
  const char *start = reader->at;
  TFRT_TRY(read_word(reader, "a value"));
  bool is_real = field->type == PROTOBUF_C_TYPE_FLOAT || field->type == PROTOBUF_C_TYPE_DOUBLE;
  if (is_real ? write_real(reader, field) : write_integer(reader, field)) return NULL;
  reader->at = start;
  return wrong_value(reader, field);
}

static tfrt_status read_field_name(text_reader *reader, message_type type, field_type *out_field) {
  bool is_type_url = accept(reader, '[');
  TFRT_TRY(read_word(reader, "a field's name"));
  const char *name = reader->word;
  if (is_type_url) {
    if (!accept(reader, ']')) return expected(reader, "']'");
    /* Assets are the only kind of Any that we read. */
    bool is_asset = type == &tfrt__any__descriptor && strstr(name, "/tensorflow.AssetFileDef");
    name = is_asset ? "value" : "";
  }
  *out_field = type ? protobuf_c_message_descriptor_get_field_by_name(type, name) : NULL;
  return NULL;
}

static tfrt_status copy_fields(text_reader *reader, message_type type, int closer, int depth) {
  while (peek(reader) != closer) {
    field_type field = NULL;
    TFRT_TRY(read_field_name(reader, type, &field));
    if (!accept(reader, ':') && peek(reader) != '{' && peek(reader) != '<' && peek(reader) != '[') {
      return expected(reader, "':' or '{'");
    }
    if (!accept(reader, '[')) {
      TFRT_TRY(copy_value(reader, type, field, depth));
    } else if (!accept(reader, ']')) {
      do {
        TFRT_TRY(copy_value(reader, type, field, depth));
      } while (accept(reader, ','));
      if (!accept(reader, ']')) return expected(reader, "',' or ']'");
    }
    if (!accept(reader, ',')) accept(reader, ';');
  }
  if (reader->at < reader->end) reader->at++;
  return NULL;
}

tfrt_status tfrt_proto_unpack_text(tfrt_arena *arena, const ProtobufCMessageDescriptor *type,
                                   tfrt_bytes text, void *out_message) {
  const char *start = text.size ? text.data : "";
  text_reader reader = {start, start, start + text.size, tfrt_text_make(arena->memory)};
  tfrt_status status = copy_fields(&reader, type, -1, 0);
  if (!status) status = tfrt_text_status(&reader.wire);
  tfrt_bytes wire = {reader.wire.data, reader.wire.size};
  if (!status) status = tfrt_proto_unpack(arena, type, wire, out_message);
  tfrt_text_deinit(&reader.wire);
  return status;
}

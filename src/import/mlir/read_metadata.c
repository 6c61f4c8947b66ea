/* Reads the metadata section, for the blobs that constants may name. */
#include "import/mlir/reader.h"

static void skip_value(tfrt_reader *reader) {
  char first = tfrt_lex_peek(reader);
  if (first == '{') {
    tfrt_lex_skip_group(reader);
  } else if (first == '"') {
    tfrt_lex_raw_string(reader);
  } else if (!tfrt_lex_word(reader).size) {
    tfrt_lex_fail_expected(reader, "a value");
  }
}

/* Reads `key :`, and steps into the dict after it if the key is `wanted`. Skips any other value. */
static bool enter_section(tfrt_reader *reader, const char *wanted) {
  bool is_wanted = strcmp(tfrt_lex_key(reader), wanted) == 0;
  tfrt_lex_expect(reader, ":");
  if (is_wanted) {
    tfrt_lex_expect(reader, "{");
  } else {
    skip_value(reader);
  }
  return is_wanted;
}

static void read_blobs(tfrt_reader *reader) {
  TFRT_FOR_EACH_ITEM (reader, "}") {
    tfrt_bytes name = tfrt_bytes_of(tfrt_lex_key(reader));
    tfrt_lex_expect(reader, ":");
    tfrt_bytes digits = tfrt_lex_hex_string(reader);
    tfrt_blob *entry;
    if (tfrt_map_get(&reader->blobs, name) ||
        !tfrt_lex_check(reader, TFRT_ARENA_NEW(&reader->scratch, entry, 1)))
      continue;
    entry->digits = digits;
    tfrt_lex_check(reader, tfrt_map_put(&reader->blobs, &reader->scratch, name, entry));
  }
}

static void read_dialect_resources(tfrt_reader *reader) {
  TFRT_FOR_EACH_ITEM (reader, "}") {
    if (enter_section(reader, "builtin")) read_blobs(reader);
  }
}

void tfrt_read_metadata(tfrt_reader *reader) {
  TFRT_FOR_EACH_ITEM (reader, "#-}") {
    if (enter_section(reader, "dialect_resources")) read_dialect_resources(reader);
  }
}

/* The metadata comes after its uses, so the first of them looks ahead. */
tfrt_blob *tfrt_find_blob(tfrt_reader *reader, const char *name) {
  while (!reader->has_blobs && tfrt_lex_peek(reader)) {
    if (tfrt_lex_accept(reader, "{-#")) {
      tfrt_read_metadata(reader);
    } else if (*reader->at == '"') {
      tfrt_lex_raw_string(reader);
    } else {
      reader->at++;
    }
  }
  reader->has_blobs = true;
  return tfrt_map_get(&reader->blobs, tfrt_bytes_of(name));
}

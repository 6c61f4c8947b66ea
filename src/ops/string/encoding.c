/* Decodes one code point at a time. libunistring cuts ill-formed text into other pieces than ICU
 * does, and so would give a different number of replacement characters. */
#include "ops/string/encoding.h"

#include <unistr.h>

tfrt_status tfrt_encoding_find(tfrt_bytes name, tfrt_encoding *out_encoding) {
  static const struct {
    const char *name;
    tfrt_encoding encoding;
  } known[] = {
      {"utf8", {1}},
      {"utf16le", {2}},
      {"utf16be", {2, true}},
      {"utf32le", {4}},
      {"utf32be", {4, true}},
      {"ascii", {1, false, 128}},
      {"usascii", {1, false, 128}},
      {"latin1", {1, false, 256}},
      {"iso88591", {1, false, 256}},
  };
  char plain[16] = "";
  for (size_t i = 0, size = 0; i < name.size && size + 1 < sizeof plain; i++) {
    char c = name.data[i];
    if (c != '-' && c != '_' && c != ' ') plain[size++] = (char)(c >= 'A' && c <= 'Z' ? c + 32 : c);
  }
  for (size_t i = 0; i < TFRT_COUNT_OF(known); i++) {
    *out_encoding = known[i].encoding;
    if (strcmp(plain, known[i].name) == 0) return NULL;
  }
  return tfrt_status_create(
      TFRT_UNIMPLEMENTED,
      "the encoding '%.*s' is none of UTF-8, UTF-16-BE, UTF-16-LE, UTF-32-BE, "
      "UTF-32-LE, US-ASCII and ISO-8859-1",
      TFRT_BYTES_ARGS(name));
}

static int32_t decode_utf8(tfrt_bytes text, size_t *offset) {
  int32_t lead = (uint8_t)text.data[(*offset)++];
  if (lead < 0x80) return lead;
  if (lead < 0xC2 || lead > 0xF4) return -1;
  int rest = lead < 0xE0 ? 1 : lead < 0xF0 ? 2 : 3;
  /* The second byte's range rules out overlong forms, surrogates and what is past U+10FFFF. */
  int32_t low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  int32_t high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  int32_t point = lead & 0x3F >> rest;
  for (; rest > 0; rest--, low = 0x80, high = 0xBF) {
    int32_t byte = *offset < text.size ? (uint8_t)text.data[*offset] : 0;
    if (byte < low || byte > high) return -1;
    point = point << 6 | (byte & 0x3F);
    ++*offset;
  }
  return point;
}

/* UINT32_MAX for a unit that is cut short. */
static uint32_t read_unit(tfrt_encoding encoding, tfrt_bytes text, size_t *offset) {
  uint32_t unit = 0;
  for (int i = 0; i < encoding.unit_size; i++) {
    if (*offset == text.size) return UINT32_MAX;
    int place = encoding.is_big_endian ? encoding.unit_size - 1 - i : i;
    unit |= (uint32_t)(uint8_t)text.data[(*offset)++] << 8 * place;
  }
  return unit;
}

static bool is_scalar_value(uint32_t point) {
  return point <= 0x10FFFF && point >> 11 != 0xD800 >> 11;
}

int32_t tfrt_decode_point(tfrt_encoding encoding, tfrt_bytes text, size_t *offset) {
  if (encoding.unit_size == 1 && !encoding.single_byte_end) return decode_utf8(text, offset);
  uint32_t unit = read_unit(encoding, text, offset);
  if (encoding.single_byte_end)
    return (int32_t)unit < encoding.single_byte_end ? (int32_t)unit : -1;
  if (encoding.unit_size == 2 && unit >> 10 == 0xD800 >> 10) {
    size_t after = *offset;
    uint32_t trail = read_unit(encoding, text, &after);
    if (trail >> 10 != 0xDC00 >> 10) return -1;
    *offset = after;
    return (int32_t)(0x10000 + ((unit & 0x3FF) << 10 | (trail & 0x3FF)));
  }
  return is_scalar_value(unit) ? (int32_t)unit : -1;
}

void tfrt_encode_point(tfrt_encoding encoding, int32_t point, tfrt_writer *writer) {
  uint32_t value = is_scalar_value((uint32_t)point) ? (uint32_t)point : 0xFFFD;
  if (!tfrt_writer_reserve(writer, 4)) return;
  if (encoding.unit_size == 1) {
    writer->next += u8_uctomb((uint8_t *)writer->next, value, 4);
    return;
  }
  int size = encoding.unit_size;
  if (size == 2 && value >= 0x10000) {
    value = 0xD800DC00 | (value - 0x10000) >> 10 << 16 | (value & 0x3FF);
    size = 4;
  }
  while (size--) *writer->next++ = (char)(value >> 8 * size);
}

/* Base64, as in RFC 4648. */
#include "base64.h"

void base64_write(FILE *out, const char *bytes, size_t size) {
  static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  for (size_t i = 0; i < size; i += 3) {
    uint32_t group = 0;
    for (size_t j = i; j < i + 3; j++) group = group << 8 | (j < size ? (uint8_t)bytes[j] : 0U);
    for (size_t j = 0; j < 4; j++) {
      putc_unlocked(i + j <= size ? alphabet[group >> (18 - 6 * j) & 63] : '=', out);
    }
  }
}

static int digit_value(char c) {
  if (c >= 'A' && c <= 'Z') return c - 'A';
  if (c >= 'a' && c <= 'z') return c - 'a' + 26;
  if (c >= '0' && c <= '9') return c - '0' + 52;
  if (c == '+' || c == '-') return 62;
  return c == '/' || c == '_' ? 63 : -1;
}

bool base64_decode(const char *text, size_t size, buffer *out_bytes) {
  char *start = buffer_reserve(out_bytes, size), *out = start;
  uint32_t bits = 0;
  int bit_count = 0;
  bool is_padded = false;
  for (size_t i = 0; i < size; i++) {
    is_padded |= text[i] == '=';
    if (text[i] == '=' || text[i] == '\n' || text[i] == '\r') continue;
    int value = digit_value(text[i]);
    if (value < 0 || is_padded) return false;
    bits = bits << 6 | (uint32_t)value;
    bit_count += 6;
    if (bit_count >= 8) *out++ = (char)(bits >> (bit_count -= 8));
  }
  *out = '\0';
  out_bytes->size += (size_t)(out - start);
  return bit_count < 6;
}

/* Base64, in the alphabet that is safe in URLs. */
#include "ops/string/strings.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static tfrt_status encode(const void *state, tfrt_bytes string, tfrt_writer *writer) {
  bool pads = *(const bool *)state;
  char *out = tfrt_writer_reserve(writer, string.size / 3 * 4 + 4);
  if (!out) return tfrt_out_of_memory();
  for (size_t i = 0; i < string.size; i += 3) {
    uint32_t group = 0;
    for (size_t j = i; j < i + 3; j++)
      group = group << 8 | (j < string.size ? (uint8_t)string.data[j] : 0U);
    for (size_t j = 0; j < 4; j++) {
      if (i + j <= string.size) {
        *out++ = alphabet[group >> (18 - 6 * j) & 63];
      } else if (pads) {
        *out++ = '=';
      }
    }
  }
  writer->next = out;
  return NULL;
}

static tfrt_status encode_run(const void *state, tfrt_context *context) {
  return tfrt_rewrite_each(state, context, encode);
}

typedef struct {
  int8_t values[256]; /* -1 outside the alphabet. */
} decode_base64;

static tfrt_status decode_base64_prepare(tfrt_node *node, void *state) {
  (void)node;
  decode_base64 *op = state;
  memset(op->values, -1, sizeof op->values);
  for (int8_t i = 0; i < 64; i++) op->values[(uint8_t)alphabet[i]] = i;
  return NULL;
}

static tfrt_status decode(const void *state, tfrt_bytes string, tfrt_writer *writer) {
  const decode_base64 *op = state;
  size_t size = string.size;
  for (int i = 0; i < 2 && size && string.size % 4 == 0 && string.data[size - 1] == '='; i++)
    size--;
  TFRT_REQUIRE(size % 4 != 1, "base64 cannot have the length %zu", size);
  char *out = tfrt_writer_reserve(writer, size);
  if (!out) return tfrt_out_of_memory();
  uint32_t bits = 0;
  for (size_t i = 0; i < size; i++) {
    uint8_t byte = (uint8_t)string.data[i];
    TFRT_REQUIRE(op->values[byte] >= 0,
                 "byte %zu (0x%02X) is not web-safe base64, which has - and _ in place of + and /",
                 i, byte);
    bits = bits << 6 | (uint32_t)op->values[byte];
    if (i % 4) *out++ = (char)(bits >> (6 - 2 * (i % 4)));
  }
  writer->next = out;
  return NULL;
}

static tfrt_status decode_base64_run(const void *state, tfrt_context *context) {
  return tfrt_rewrite_each(state, context, decode);
}

const tfrt_kernel_def tfrt_base64_kernels[] = {
    {.op = "EncodeBase64", TFRT_BOOL_ATTR_STATE("pad"), .run = encode_run},
    {.op = "DecodeBase64", TFRT_KERNEL_OF(decode_base64)},
    {0},
};

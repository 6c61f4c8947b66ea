/* Decodes Snappy, with which TensorFlow compressed index blocks until 1.2. */
#include "import/checkpoint/table.h"
#include "import/proto/unpack.h"

enum { LITERAL, SHORT_COPY, LONG_LITERAL = 60, MAX_EXPANSION = 22 };

static bool take_number(tfrt_bytes *packed, size_t size, size_t *out_number) {
  tfrt_bytes bytes;
  if (!tfrt_take_bytes(packed, size, &bytes)) return false;
  *out_number = tfrt_little_endian(bytes.data, size);
  return true;
}

/* Decodes one element to `plain + *done`. */
static bool decode_element(tfrt_bytes *packed, char *plain, size_t size, size_t *done) {
  size_t tag, distance;
  if (!take_number(packed, 1, &tag)) return false;
  size_t kind = tag & 3, length = tag >> 2;
  if (kind == LITERAL) {
    tfrt_bytes literal;
    if (length >= LONG_LITERAL && !take_number(packed, length - LONG_LITERAL + 1, &length)) {
      return false;
    }
    if (length >= size - *done || !tfrt_take_bytes(packed, length + 1, &literal)) return false;
    memcpy(plain + *done, literal.data, literal.size);
    *done += literal.size;
    return true;
  }
  if (!take_number(packed, (size_t)1 << (kind - 1), &distance)) return false;
  if (kind == SHORT_COPY) distance |= tag >> 5 << 8;
  length = kind == SHORT_COPY ? 4 + (length & 7) : length + 1;
  if (distance == 0 || distance > *done || length > size - *done) return false;
  /* Byte by byte, since a copy may overlap what it writes. */
  for (; length > 0; length--, ++*done) plain[*done] = plain[*done - distance];
  return true;
}

tfrt_status tfrt_snappy_decode(tfrt_arena *arena, tfrt_bytes packed, tfrt_bytes *out_plain) {
  uint64_t size;
  bool is_sound = tfrt_take_varint(&packed, &size) && size / MAX_EXPANSION <= packed.size;
  char *plain = NULL;
  if (is_sound) TFRT_TRY(TFRT_ARENA_NEW(arena, plain, size));
  size_t done = 0;
  while (is_sound && packed.size > 0) is_sound = decode_element(&packed, plain, size, &done);
  if (!is_sound || done != size) return tfrt_damaged("a compressed block is damaged");
  *out_plain = (tfrt_bytes){plain, size};
  return NULL;
}

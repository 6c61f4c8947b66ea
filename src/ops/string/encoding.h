/* Code points in the encodings that the Unicode ops take. */
#pragma once

#include "ops/string/writer.h"

typedef struct {
  int unit_size; /* 1, 2 or 4 bytes. */
  bool is_big_endian;
  int32_t single_byte_end; /* For ASCII and Latin-1, the number of code points; else 0. */
} tfrt_encoding;

#define TFRT_UTF8 ((tfrt_encoding){.unit_size = 1})

/* Ignores case and punctuation, as ICU does. Any other encoding is UNIMPLEMENTED. */
tfrt_status tfrt_encoding_find(tfrt_bytes name, tfrt_encoding *out_encoding);

/* Reads the code point at `*offset`, which is inside `text`, and moves past it. Gives -1 for a
 * maximal ill-formed subpart, as the Unicode standard defines that. */
int32_t tfrt_decode_point(tfrt_encoding encoding, tfrt_bytes text, size_t *offset);

/* Writes UTF-8, or big-endian UTF-16 or UTF-32. What is no code point becomes U+FFFD. */
void tfrt_encode_point(tfrt_encoding encoding, int32_t point, tfrt_writer *writer);

/* StringLower and StringUpper, for ASCII letters or with Unicode's full mappings. */
#include <unicase.h>

#include "ops/string/strings.h"

typedef struct {
  char first_letter; /* Of the ASCII range that changes. */
  bool is_unicode;
} letter_case;

static tfrt_status letter_case_prepare(tfrt_node *node, void *state) {
  *(letter_case *)state = (letter_case){
      *(const char *)node->config,
      tfrt_node_choice(node, "encoding", (const char *[]){"", "utf-8", NULL}),
  };
  return NULL;
}

static tfrt_status change_case(const void *state, tfrt_bytes string, tfrt_writer *writer) {
  const letter_case *op = state;
  /* TensorFlow hands ICU a C string. */
  size_t size = op->is_unicode && string.size ? strnlen(string.data, string.size) : string.size;
  /* No mapping more than triples the bytes, so libunistring never has to allocate. */
  size_t room = op->is_unicode ? 3 * size + 8 : size;
  uint8_t *restrict out = (uint8_t *)tfrt_writer_reserve(writer, room);
  if (!out) return tfrt_out_of_memory();
  const uint8_t *restrict in = (const uint8_t *)string.data;
  uint8_t all_bits = 0, first = (uint8_t)op->first_letter;
  for (size_t i = 0; i < size; i++) {
    all_bits |= in[i];
    out[i] = in[i] ^ ((uint8_t)(in[i] - first) < 26 ? 0x20 : 0);
  }
  if (op->is_unicode && all_bits >= 0x80) {
    if (!(first == 'A' ? u8_tolower : u8_toupper)(in, size, NULL, NULL, out, &room)) {
      return tfrt_out_of_memory();
    }
    size = room;
  }
  writer->next += size;
  return NULL;
}

static tfrt_status letter_case_run(const void *state, tfrt_context *context) {
  return tfrt_rewrite_each(state, context, change_case);
}

const tfrt_kernel_def tfrt_letter_case_kernels[] = {
    {.op = "StringLower", TFRT_KERNEL_OF(letter_case), .config = "A"},
    {.op = "StringUpper", TFRT_KERNEL_OF(letter_case), .config = "a"},
    {0},
};

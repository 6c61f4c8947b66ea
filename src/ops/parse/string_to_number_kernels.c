/* StringToNumber. */
#include "base/text.h"
#include "ops/string/strings.h"

static bool parse_integer(tfrt_bytes text, tfrt_dtype dtype, void *element) {
  bool is_negative = text.data[0] == '-', is_signed = tfrt_dtype_in(dtype, TFRT_SIGNED_TYPES);
  size_t i = is_negative || text.data[0] == '+', size = tfrt_element_size(dtype);
  if (i == text.size || (is_negative && !is_signed)) return false;
  uint64_t magnitude = 0, most = (UINT64_MAX >> (64 - 8 * size + is_signed)) + is_negative;
  for (; i < text.size; i++) {
    unsigned digit = (unsigned)(text.data[i] - '0');
    if (digit > 9 || magnitude > (most - digit) / 10) return false;
    magnitude = magnitude * 10 + digit;
  }
  uint64_t bits = is_negative ? 0 - magnitude : magnitude;
  memcpy(element, &bits, size);
  return true;
}

/* White space or the NUL after a tensor's string follows `text`, and stops strtod. */
static bool parse_number(tfrt_bytes text, tfrt_dtype dtype, void *element) {
  char *end;
  if (!text.size) return false;
  if (dtype == TFRT_FLOAT32) {
    *(float *)element = tfrt_strtof(text.data, &end);
  } else if (dtype == TFRT_FLOAT64) {
    *(double *)element = tfrt_strtod(text.data, &end);
  } else {
    return parse_integer(text, dtype, element);
  }
  return end == text.data + text.size;
}

static tfrt_status string_to_number_run(const void *state, tfrt_context *context) {
  tfrt_dtype dtype = *(const tfrt_dtype *)state;
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output_for_each(context, dtype, &output));
  const tfrt_bytes *strings = tfrt_strings_of(tfrt_input(context, 0));
  for (size_t i = 0; i < (size_t)output->count; i++) {
    TFRT_REQUIRE(parse_number(tfrt_strip(strings[i]), dtype,
                              (char *)output->data + i * tfrt_element_size(dtype)),
                 "string %zu, '%.*s', is not a number of type %s", i, TFRT_BYTES_ARGS(strings[i]),
                 tfrt_dtype_name(dtype));
  }
  return NULL;
}

const tfrt_kernel_def tfrt_string_to_number_kernels[] = {
    {.op = "StringToNumber",
     .type_attr = "out_type",
     .dtypes = TFRT_ONLY(TFRT_FLOAT32) | TFRT_ONLY(TFRT_FLOAT64) | TFRT_INDEX_TYPES |
               TFRT_ONLY(TFRT_UINT32) | TFRT_ONLY(TFRT_UINT64),
     TFRT_OUTPUT_DTYPE_STATE,
     .run = string_to_number_run},
    {0},
};

/* StringToNumber. */
#include "base/text.h"
#include "ops/string/strings.h"

/* White space or the NUL after a tensor's string follows `text`, and stops strtod. */
static bool parse_number(tfrt_bytes text, tfrt_dtype dtype, void *element) {
  char *end;
  if (!text.size) return false;
  if (dtype == TFRT_FLOAT32) {
    *(float *)element = tfrt_strtof(text.data, &end);
  } else if (dtype == TFRT_FLOAT64) {
    *(double *)element = tfrt_strtod(text.data, &end);
  } else {
    return tfrt_parse_integer(text, dtype, element);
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

/* Shared steps of the kernels on strings. */
#include "ops/string/strings.h"

tfrt_bytes tfrt_strip(tfrt_bytes string) {
  size_t begin = 0, end = string.size;
  while (begin < end && tfrt_is_space(string.data[begin])) begin++;
  while (begin < end && tfrt_is_space(string.data[end - 1])) end--;
  return tfrt_substring(string, begin, end);
}

bool tfrt_parse_integer(tfrt_bytes text, tfrt_dtype dtype, void *out_element) {
  if (!text.size) return false;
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
  memcpy(out_element, &bits, size);
  return true;
}

tfrt_status tfrt_input_string(const tfrt_context *context, size_t input, const char *what,
                              tfrt_bytes *out_string) {
  const tfrt_tensor *tensor = tfrt_input(context, input);
  TFRT_REQUIRE(tensor->rank == 0, "%s must be a scalar, but has shape %s", what,
               TFRT_SHAPE_TEXT(tensor));
  *out_string = tfrt_strings_of(tensor)[0];
  return NULL;
}

tfrt_status tfrt_rewrite_each(const void *state, tfrt_context *context, tfrt_rewrite_fn *rewrite) {
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output_for_each(context, TFRT_STRING, &output));
  const tfrt_bytes *strings = tfrt_strings_of(tfrt_input(context, 0));
  tfrt_bytes *results = output->data;
  tfrt_writer writer = tfrt_writer_make(context);
  for (int64_t i = 0; i < output->count; i++) {
    tfrt_status status = rewrite(state, strings[i], &writer);
    if (status) return tfrt_status_annotate(status, "string %" PRId64, i);
    results[i] = tfrt_writer_take(&writer);
  }
  return tfrt_writer_status(&writer);
}

tfrt_status tfrt_check_row_splits(const tfrt_tensor *splits, int64_t value_count) {
  TFRT_REQUIRE(splits->rank == 1 && splits->count > 0,
               "the row splits must be a vector that is not empty, but have shape %s",
               TFRT_SHAPE_TEXT(splits));
  int64_t last = tfrt_tensor_int_at(splits, 0);
  TFRT_REQUIRE(last == 0, "the row splits must start at 0, not at %" PRId64, last);
  for (int64_t i = 1; i < splits->count; i++) {
    int64_t split = tfrt_tensor_int_at(splits, i);
    TFRT_REQUIRE(split >= last, "the row splits must not fall, but %" PRId64 " follows %" PRId64,
                 split, last);
    last = split;
  }
  TFRT_REQUIRE(last == value_count,
               "the row splits must end at the number of values, %" PRId64 ", not at %" PRId64,
               value_count, last);
  return NULL;
}

tfrt_status tfrt_output_row_splits(tfrt_context *context, size_t output, tfrt_dtype dtype,
                                   const int64_t *splits, int64_t count) {
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_vector(context, output, dtype, count, &result));
  if (dtype == TFRT_INT64 || count == 0) {
    tfrt_copy(result->data, splits, tfrt_tensor_size(result));
    return NULL;
  }
  TFRT_REQUIRE(splits[count - 1] <= INT32_MAX, "int32 row splits cannot count %" PRId64 " values",
               splits[count - 1]);
  for (int64_t i = 0; i < count; i++) ((int32_t *)result->data)[i] = (int32_t)splits[i];
  return NULL;
}

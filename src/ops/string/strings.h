/* What the kernels on strings have in common. */
#pragma once

#include <inttypes.h>

#include "ops/prepare.h"
#include "ops/string/writer.h"
#include "tensor/values.h"

static inline const tfrt_bytes *tfrt_strings_of(const tfrt_tensor *tensor) { return tensor->data; }

/* Bytes [begin, end) of a string. */
static inline tfrt_bytes tfrt_substring(tfrt_bytes string, size_t begin, size_t end) {
  return begin < end ? (tfrt_bytes){string.data + begin, end - begin} : (tfrt_bytes){"", 0};
}

static inline bool tfrt_is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/* Without the ASCII white space at its ends. */
tfrt_bytes tfrt_strip(tfrt_bytes string);

/* Reads decimal digits, after an optional sign. False if they are none, or do not fit `dtype`. */
bool tfrt_parse_integer(tfrt_bytes text, tfrt_dtype dtype, void *out_element);

/* The only element of a string input. `what` names it in an error. */
tfrt_status tfrt_input_string(const tfrt_context *context, size_t input, const char *what,
                              tfrt_bytes *out_string);

/* Output 0, with the shape of input 0. */
static inline tfrt_status tfrt_output_for_each(tfrt_context *context, tfrt_dtype dtype,
                                               tfrt_tensor **out_tensor) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  return tfrt_output(context, 0, dtype, input->rank, input->dims, out_tensor);
}

/* Writes what one string becomes. */
typedef tfrt_status tfrt_rewrite_fn(const void *state, tfrt_bytes string, tfrt_writer *writer);

/* A whole kernel: output 0 is input 0, with each string rewritten. */
tfrt_status tfrt_rewrite_each(const void *state, tfrt_context *context, tfrt_rewrite_fn *rewrite);

/* Checks that `splits` rises from 0 to `value_count`. */
tfrt_status tfrt_check_row_splits(const tfrt_tensor *splits, int64_t value_count);

/* A vector of `count` splits, as int32 or int64. */
tfrt_status tfrt_output_row_splits(tfrt_context *context, size_t output, tfrt_dtype dtype,
                                   const int64_t *splits, int64_t count);

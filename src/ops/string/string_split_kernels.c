/* Splitting strings into tokens, which come out as a sparse matrix. */
#include "ops/string/strings.h"

typedef struct {
  tfrt_bytes separator;
  int64_t most_splits;
  bool skip_empty;
  bool is_delimiter[256];
} split_rule;

/* Counts a string's tokens and, unless `tokens` is NULL, stores them. */
typedef int64_t split_fn(const split_rule *rule, tfrt_bytes string, tfrt_bytes *tokens);

static int64_t add_token(tfrt_bytes *tokens, int64_t count, tfrt_bytes token) {
  if (tokens) tokens[count] = token;
  return count + 1;
}

static int64_t split_into_bytes(const split_rule *rule, tfrt_bytes string, tfrt_bytes *tokens) {
  (void)rule;
  for (size_t i = 0; tokens && i < string.size; i++) tokens[i] = tfrt_substring(string, i, i + 1);
  return (int64_t)string.size;
}

static int64_t split_at_bytes(const split_rule *rule, tfrt_bytes string, tfrt_bytes *tokens) {
  int64_t count = 0;
  for (size_t i = 0, start = 0; string.size && i <= string.size; i++) {
    if (i < string.size && !rule->is_delimiter[(uint8_t)string.data[i]]) continue;
    if (i > start || !rule->skip_empty)
      count = add_token(tokens, count, tfrt_substring(string, start, i));
    start = i + 1;
  }
  return count;
}

static int64_t split_at_spaces(const split_rule *rule, tfrt_bytes string, tfrt_bytes *tokens) {
  if (rule->most_splits == 0) return add_token(tokens, 0, string);
  int64_t count = 0;
  for (size_t i = 0;;) {
    while (i < string.size && tfrt_is_space(string.data[i])) i++;
    if (count == rule->most_splits) {
      return add_token(tokens, count, tfrt_substring(string, i, string.size));
    }
    if (i == string.size) return count;
    size_t start = i;
    while (i < string.size && !tfrt_is_space(string.data[i])) i++;
    count = add_token(tokens, count, tfrt_substring(string, start, i));
  }
}

static int64_t split_at_separator(const split_rule *rule, tfrt_bytes string, tfrt_bytes *tokens) {
  int64_t count = 0;
  while (string.size && count != rule->most_splits) {
    const char *found =
        memmem(string.data, string.size, rule->separator.data, rule->separator.size);
    if (!found) break;
    size_t size = (size_t)(found - string.data);
    count = add_token(tokens, count, tfrt_substring(string, 0, size));
    string = tfrt_substring(string, size + rule->separator.size, string.size);
  }
  return add_token(tokens, count, string);
}

static tfrt_status split_all(tfrt_context *context, const split_rule *rule, split_fn *split) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  TFRT_REQUIRE(input->rank == 1, "the input must be a vector, but has shape %s",
               TFRT_SHAPE_TEXT(input));
  const tfrt_bytes *strings = input->data;
  int64_t total = 0, widest = 0;
  for (int64_t row = 0; row < input->count; row++) total += split(rule, strings[row], NULL);
  tfrt_tensor *indices, *values, *shape;
  TFRT_TRY(tfrt_output(context, 0, TFRT_INT64, 2, (int64_t[]){total, 2}, &indices));
  TFRT_TRY(tfrt_output_vector(context, 1, TFRT_STRING, total, &values));
  TFRT_TRY(tfrt_output_vector(context, 2, TFRT_INT64, 2, &shape));
  int64_t *index = indices->data;
  tfrt_bytes *tokens = values->data;
  for (int64_t row = 0; row < input->count; row++) {
    int64_t count = split(rule, strings[row], tokens);
    for (int64_t i = 0; i < count; i++) {
      *index++ = row;
      *index++ = i;
    }
    tokens += count;
    widest = TFRT_MAX(widest, count);
  }
  memcpy(shape->data, (int64_t[]){input->count, widest}, 2 * sizeof(int64_t));
  return NULL;
}

static tfrt_status string_split_run(const void *state, tfrt_context *context) {
  split_rule rule = {.skip_empty = *(const bool *)state};
  tfrt_bytes delimiters;
  TFRT_TRY(tfrt_input_string(context, 1, "the delimiter", &delimiters));
  for (size_t i = 0; i < delimiters.size; i++)
    rule.is_delimiter[(uint8_t)delimiters.data[i]] = true;
  return split_all(context, &rule, delimiters.size ? split_at_bytes : split_into_bytes);
}

static tfrt_status string_split_v2_run(const void *state, tfrt_context *context) {
  split_rule rule = {.most_splits = *(const int64_t *)state};
  TFRT_TRY(tfrt_input_string(context, 1, "the separator", &rule.separator));
  return split_all(context, &rule, rule.separator.size ? split_at_separator : split_at_spaces);
}

const tfrt_kernel_def tfrt_string_split_kernels[] = {
    {.op = "StringSplit", TFRT_BOOL_ATTR_STATE("skip_empty"), .run = string_split_run},
    {.op = "StringSplitV2", TFRT_INT_ATTR_STATE("maxsplit"), .run = string_split_v2_run},
    {0},
};

/* StringNGrams: the runs of neighbouring tokens in each row of a ragged tensor. */
#include "ops/string/strings.h"

enum { MAX_WIDTH = 1 << 16 };

typedef struct {
  tfrt_bytes separator, left_pad, right_pad;
  tfrt_ints widths;
  int64_t pad_width;
  bool preserve_short;
  tfrt_dtype splits_dtype;
} ngrams;

static tfrt_status ngrams_prepare(tfrt_node *node, void *state) {
  ngrams *op = state;
  *op = (ngrams){
      tfrt_node_string(node, "separator"), tfrt_node_string(node, "left_pad"),
      tfrt_node_string(node, "right_pad"), tfrt_node_ints(node, "ngram_widths"),
      tfrt_node_int(node, "pad_width"),    tfrt_node_bool(node, "preserve_short_sequences"),
      tfrt_node_output_dtype(node, 1)};
  for (size_t i = 0; i < op->widths.count; i++) {
    TFRT_REQUIRE(op->widths.items[i] > 0 && op->widths.items[i] <= MAX_WIDTH,
                 "an n-gram's width must be in [1, %d], not %" PRId64, MAX_WIDTH,
                 op->widths.items[i]);
  }
  TFRT_REQUIRE(op->pad_width <= MAX_WIDTH, "pad_width must be at most %d, not %" PRId64, MAX_WIDTH,
               op->pad_width);
  return NULL;
}

typedef struct {
  const tfrt_bytes *tokens;
  int64_t count;
} token_row;

/* Joins positions [first, first + width) of a row, in which those outside it are padding. */
static tfrt_bytes join_window(const ngrams *op, token_row row, int64_t first, int64_t width,
                              tfrt_writer *writer) {
  for (int64_t i = first; i < first + width; i++) {
    if (i > first) tfrt_writer_add(writer, op->separator);
    tfrt_writer_add(writer, i < 0 ? op->left_pad : i < row.count ? row.tokens[i] : op->right_pad);
  }
  return tfrt_writer_take(writer);
}

/* Counts a row's n-grams and, unless `results` is NULL, makes them. */
static int64_t make_row(const ngrams *op, token_row row, tfrt_writer *writer, tfrt_bytes *results) {
  int64_t total = 0;
  for (size_t w = 0; w < op->widths.count; w++) {
    int64_t width = op->widths.items[w];
    int64_t padding = op->pad_width < 0 ? width - 1 : TFRT_MIN(op->pad_width, width - 1);
    int64_t count = TFRT_MAX(0, row.count + 2 * padding - width + 1);
    for (int64_t i = 0; results && i < count; i++) {
      results[total + i] = join_window(op, row, i - padding, width, writer);
    }
    total += count;
  }
  if (total || !op->preserve_short || !row.count) return total;
  int64_t padding = TFRT_MAX(op->pad_width, 0);
  if (results) results[0] = join_window(op, row, -padding, row.count + 2 * padding, writer);
  return 1;
}

static token_row row_of(const tfrt_tensor *data, const tfrt_tensor *splits, int64_t row) {
  int64_t begin = tfrt_tensor_int_at(splits, row);
  return (token_row){tfrt_strings_of(data) + begin, tfrt_tensor_int_at(splits, row + 1) - begin};
}

static tfrt_status ngrams_run(const void *state, tfrt_context *context) {
  const ngrams *op = state;
  const tfrt_tensor *data = tfrt_input(context, 0), *splits = tfrt_input(context, 1);
  if (splits->count) TFRT_TRY(tfrt_check_row_splits(splits, data->count));
  int64_t *starts, row_count = TFRT_MAX(splits->count - 1, 0);
  TFRT_TRY(TFRT_SCRATCH(context, starts, (size_t)row_count + 1));
  starts[0] = 0;
  /* As in TensorFlow, padding alone makes n-grams only if some row has a token. */
  for (int64_t i = 0; i < row_count; i++) {
    starts[i + 1] = data->count ? starts[i] + make_row(op, row_of(data, splits, i), NULL, NULL) : 0;
  }
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output_vector(context, 0, TFRT_STRING, starts[row_count], &output));
  tfrt_writer writer = tfrt_writer_make(context);
  for (int64_t i = 0; data->count && i < row_count; i++) {
    make_row(op, row_of(data, splits, i), &writer, (tfrt_bytes *)output->data + starts[i]);
  }
  TFRT_TRY(tfrt_writer_status(&writer));
  return tfrt_output_row_splits(context, 1, op->splits_dtype, starts, splits->count);
}

const tfrt_kernel_def tfrt_ngram_kernels[] = {
    {.op = "StringNGrams", TFRT_KERNEL_OF(ngrams)},
    {0},
};

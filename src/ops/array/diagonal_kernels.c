/* Ops on the diagonals of a batch of matrices. */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/array/strided_copy.h"
#include "ops/prepare.h"

#define REQUIRE_MATRICES(tensor)                                                            \
  TFRT_REQUIRE((tensor)->rank >= 2, "the input must have rank 2 or more, but has shape %s", \
               TFRT_SHAPE_TEXT(tensor))

static tfrt_status band_part_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  REQUIRE_MATRICES(input);
  int64_t rows = input->dims[input->rank - 2], columns = input->dims[input->rank - 1], lower, upper;
  TFRT_TRY(tfrt_int_input(context, 1, "num_lower", &lower));
  TFRT_TRY(tfrt_int_input(context, 2, "num_upper", &upper));
  TFRT_REQUIRE(lower <= rows && upper <= columns,
               "num_lower %" PRId64 " and num_upper %" PRId64 " reach outside shape %s", lower,
               upper, TFRT_SHAPE_TEXT(input));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_copy(context, 0, 0, &result));
  size_t size = tfrt_element_size(input->dtype);
  for (int64_t first = 0, row = 0; first < result->count; first += columns) {
    int64_t begin = lower < 0 ? 0 : TFRT_MIN(TFRT_MAX(row - lower, 0), columns);
    int64_t end = upper < 0 ? columns : TFRT_MIN(row + upper + 1, columns);
    memset(tfrt_element_at(result, first), 0, (size_t)begin * size);
    memset(tfrt_element_at(result, first + end), 0, (size_t)(columns - end) * size);
    if (++row == rows) row = 0;
  }
  return NULL;
}

/* To which end short diagonals are pushed when they are stacked. */
typedef struct {
  bool upper_right, lower_right;
} alignment;

static tfrt_status alignment_prepare(tfrt_node *node, void *state) {
  static const char *const names[] = {"LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT", NULL};
  int choice = tfrt_node_has(node, "align") ? tfrt_node_choice(node, "align", names) : 0;
  *(alignment *)state = (alignment){choice & 2, choice & 1};
  return NULL;
}

/* Diagonals `upper` down to `lower`, of which the longest has `length` elements. */
typedef struct {
  int64_t lower, upper, length;
} band;

/* The first versions of these ops have no `k`, and take the main diagonal. */
static tfrt_status read_band(const tfrt_context *context, size_t input, band *out) {
  *out = (band){0};
  if (input >= tfrt_input_count(context)) return NULL;
  const tfrt_tensor *k = tfrt_input(context, input);
  TFRT_REQUIRE(k->rank <= 1 && (k->count == 1 || k->count == 2),
               "k must be one or two numbers, but has shape %s", TFRT_SHAPE_TEXT(k));
  out->lower = tfrt_tensor_int_at(k, 0);
  out->upper = tfrt_tensor_int_at(k, k->count - 1);
  TFRT_REQUIRE(out->lower <= out->upper, "k must not fall, but is [%" PRId64 ",%" PRId64 "]",
               out->lower, out->upper);
  return NULL;
}

/* Sets the band's length, and gives the shape of its stacked diagonals. */
static tfrt_status fit_band(band *k, const tfrt_tensor *matrices, tfrt_shape *out_shape) {
  REQUIRE_MATRICES(matrices);
  int64_t rows = matrices->dims[matrices->rank - 2], columns = matrices->dims[matrices->rank - 1];
  TFRT_REQUIRE((!k->lower || (k->lower > -rows && k->lower < columns)) &&
                   (!k->upper || (k->upper > -rows && k->upper < columns)),
               "diagonals %" PRId64 " to %" PRId64 " reach outside shape %s", k->lower, k->upper,
               TFRT_SHAPE_TEXT(matrices));
  k->length = TFRT_MIN(rows + TFRT_MIN(k->upper, 0), columns - TFRT_MAX(k->lower, 0));
  tfrt_tensor_get_shape(matrices, out_shape);
  out_shape->rank -= 2;
  if (k->lower < k->upper) out_shape->dims[out_shape->rank++] = k->upper - k->lower + 1;
  out_shape->dims[out_shape->rank++] = k->length;
  return NULL;
}

static void copy_band(const tfrt_context *context, const alignment *align, const band *k,
                      const tfrt_tensor *matrices, const tfrt_tensor *stack, bool to_matrices) {
  if (!matrices->count || !stack->count) return;
  int64_t rows = matrices->dims[matrices->rank - 2], columns = matrices->dims[matrices->rank - 1];
  int64_t area = rows * columns, batch = matrices->count / area, stacked = stack->count / batch;
  for (int64_t d = k->lower; d <= k->upper; d++) {
    int64_t length = TFRT_MIN(rows + TFRT_MIN(d, 0), columns - TFRT_MAX(d, 0));
    if (length <= 0) continue;
    bool is_right = (d < 0 || align->upper_right) && (d > 0 || align->lower_right);
    char *in_stack =
        tfrt_element_at(stack, (k->upper - d) * k->length + (is_right ? k->length - length : 0));
    char *in_matrix = tfrt_element_at(matrices, d < 0 ? -d * columns : d);
    size_t size = tfrt_element_size(stack->dtype);
    if (to_matrices) {
      tfrt_strided_copy(context, in_matrix, in_stack, size, 2,
                        (tfrt_copy_axis[]){{batch, area, stacked}, {length, columns + 1, 1}});
    } else {
      tfrt_strided_copy(context, in_stack, in_matrix, size, 2,
                        (tfrt_copy_axis[]){{batch, stacked, area}, {length, 1, columns + 1}});
    }
  }
}

/* An output full of the padding value in `input`, or of zeros if the op has none. */
static tfrt_status output_padding(tfrt_context *context, size_t input, const tfrt_shape *shape,
                                  tfrt_tensor **out_result) {
  const void *value = &tfrt_zero_element;
  if (input < tfrt_input_count(context)) {
    const tfrt_tensor *padding = tfrt_input(context, input);
    TFRT_REQUIRE(padding->count == 1, "padding_value must be a scalar, but has shape %s",
                 TFRT_SHAPE_TEXT(padding));
    value = padding->data;
  }
  TFRT_TRY(
      tfrt_output(context, 0, tfrt_input(context, 0)->dtype, shape->rank, shape->dims, out_result));
  tfrt_fill_tensor(context, *out_result, value);
  return NULL;
}

/* `size` comes with the rows and columns asked for, each of which may be -1. */
static tfrt_status settle_size(const band *k, int64_t size[2]) {
  TFRT_REQUIRE(k->length <= INT32_MAX, "the diagonals are longer than 2^31");
  int64_t least[2] = {k->length - TFRT_MIN(k->upper, 0), k->length + TFRT_MAX(k->lower, 0)};
  if (size[0] == -1 && size[1] == -1) size[0] = size[1] = TFRT_MAX(least[0], least[1]);
  for (int i = 0; i < 2; i++) size[i] = size[i] == -1 ? least[i] : size[i];
  TFRT_REQUIRE(
      size[0] >= least[0] && size[1] >= least[1] && (size[0] == least[0] || size[1] == least[1]),
      "the diagonals need a matrix of %s, or more on one side only, not %s",
      tfrt_dims_format(2, least).text, tfrt_dims_format(2, size).text);
  return NULL;
}

static tfrt_status matrix_diag_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *stack = tfrt_input(context, 0);
  band k;
  TFRT_TRY(read_band(context, 1, &k));
  int64_t count = k.upper - k.lower + 1, size[2] = {-1, -1};
  int own_axes = count > 1 ? 2 : 1;
  TFRT_REQUIRE(stack->rank >= own_axes && (count == 1 || stack->dims[stack->rank - 2] == count),
               "shape %s does not hold %" PRId64 " diagonals", TFRT_SHAPE_TEXT(stack), count);
  k.length = stack->dims[stack->rank - 1];
  if (tfrt_input_count(context) > 1) {
    TFRT_TRY(tfrt_int_input(context, 2, "num_rows", &size[0]));
    TFRT_TRY(tfrt_int_input(context, 3, "num_cols", &size[1]));
  }
  TFRT_TRY(settle_size(&k, size));
  tfrt_shape shape;
  tfrt_tensor_get_shape(stack, &shape);
  shape.rank -= own_axes;
  TFRT_TRY(tfrt_shape_append(&shape, size, 2));
  tfrt_tensor *result;
  TFRT_TRY(output_padding(context, 4, &shape, &result));
  copy_band(context, state, &k, result, stack, true);
  return NULL;
}

static tfrt_status matrix_diag_part_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *matrices = tfrt_input(context, 0);
  band k;
  tfrt_shape shape;
  TFRT_TRY(read_band(context, 1, &k));
  TFRT_TRY(fit_band(&k, matrices, &shape));
  tfrt_tensor *result;
  TFRT_TRY(output_padding(context, 2, &shape, &result));
  copy_band(context, state, &k, matrices, result, false);
  return NULL;
}

static tfrt_status matrix_set_diag_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *stack = tfrt_input(context, 1);
  band k;
  tfrt_shape shape;
  TFRT_TRY(read_band(context, 2, &k));
  TFRT_TRY(fit_band(&k, tfrt_input(context, 0), &shape));
  TFRT_REQUIRE(tfrt_dims_equal(stack->rank, stack->dims, shape.rank, shape.dims),
               "the diagonals must have shape %s, but have shape %s", TFRT_SHAPE_TEXT(&shape),
               TFRT_SHAPE_TEXT(stack));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_copy(context, 0, 0, &result));
  copy_band(context, state, &k, result, stack, true);
  return NULL;
}

static tfrt_status diag_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  TFRT_REQUIRE(input->rank > 0, "the diagonal must not be a scalar");
  tfrt_shape shape;
  tfrt_tensor_get_shape(input, &shape);
  TFRT_TRY(tfrt_shape_append(&shape, input->dims, input->rank));
  tfrt_tensor *result;
  TFRT_TRY(output_padding(context, 1, &shape, &result));
  tfrt_strided_copy(context, result->data, input->data, tfrt_element_size(input->dtype), 1,
                    &(tfrt_copy_axis){input->count, input->count + 1, 1});
  return NULL;
}

static tfrt_status diag_part_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *input = tfrt_input(context, 0);
  int rank = input->rank / 2;
  TFRT_REQUIRE(
      rank > 0 && tfrt_dims_equal(rank, input->dims, input->rank - rank, input->dims + rank),
      "the two halves of shape %s must be equal", TFRT_SHAPE_TEXT(input));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, input->dtype, rank, input->dims, &result));
  tfrt_strided_copy(context, result->data, input->data, tfrt_element_size(input->dtype), 1,
                    &(tfrt_copy_axis){result->count, 1, result->count + 1});
  return NULL;
}

#define ALIGNED .state_size = sizeof(alignment), .prepare = alignment_prepare

const tfrt_kernel_def tfrt_diagonal_kernels[] = {
    {.op = "MatrixBandPart", .run = band_part_run},
    {.op = "MatrixDiag", ALIGNED, .run = matrix_diag_run},
    {.op = "MatrixDiagV2", ALIGNED, .run = matrix_diag_run},
    {.op = "MatrixDiagV3", ALIGNED, .run = matrix_diag_run},
    {.op = "MatrixDiagPart", ALIGNED, .run = matrix_diag_part_run},
    {.op = "MatrixDiagPartV2", ALIGNED, .run = matrix_diag_part_run},
    {.op = "MatrixDiagPartV3", ALIGNED, .run = matrix_diag_part_run},
    {.op = "MatrixSetDiag", ALIGNED, .run = matrix_set_diag_run},
    {.op = "MatrixSetDiagV2", ALIGNED, .run = matrix_set_diag_run},
    {.op = "MatrixSetDiagV3", ALIGNED, .run = matrix_set_diag_run},
    {.op = "Diag", .run = diag_run},
    {.op = "DiagPart", .run = diag_part_run},
    {0},
};

/* Convolutions, pooling and patches, against plain loops over random geometries. */
#include <math.h>

#include "support/numbers.h"
#include "tensor/values.h"

/* Three spatial axes, of which the first has size one if `rank` is 2. */
typedef struct {
  int rank;
  bool is_channels_first;
  const char *padding;
  int64_t batch, input[3], size[3], stride[3], dilation[3], before[3], after[3], output[3];
} geometry;

static void place(geometry *g) {
  for (int i = 0; i < 3; i++) {
    int64_t span = (g->size[i] - 1) * g->dilation[i] + 1;
    if (strcmp(g->padding, "SAME") == 0) {
      g->output[i] = (g->input[i] + g->stride[i] - 1) / g->stride[i];
      g->before[i] = TFRT_MAX((g->output[i] - 1) * g->stride[i] + span - g->input[i], 0) / 2;
    } else {
      g->input[i] = TFRT_MAX(g->input[i], span);
      g->output[i] = (g->input[i] + g->before[i] + g->after[i] - span) / g->stride[i] + 1;
    }
  }
}

static geometry random_geometry(int rank, bool dilates, bool pads_explicitly) {
  static const char *const paddings[] = {"VALID", "SAME", "EXPLICIT"};
  uint64_t padding = test_random() % (pads_explicitly ? 3 : 2);
  geometry g = {rank, test_random() % 4 == 0, paddings[padding], test_random_between(1, 2)};
  for (int i = 0; i < 3; i++) {
    bool is_real = i >= 3 - rank;
    g.input[i] = is_real ? test_random_between(1, rank == 2 ? 8 : 4) : 1;
    g.size[i] = is_real ? test_random_between(1, 3) : 1;
    g.stride[i] = is_real && test_random() % 2 ? test_random_between(2, 3) : 1;
    g.dilation[i] = is_real && dilates && test_random() % 4 == 0 ? 2 : 1;
    g.before[i] = padding == 2 ? test_random_between(0, g.size[i] - 1) : 0;
    g.after[i] = padding == 2 ? test_random_between(0, g.size[i] - 1) : 0;
  }
  place(&g);
  return g;
}

/* Writes a list with an entry for each axis of an image. Returns its length. */
static int arrange(const geometry *g, int64_t batch, const int64_t *sides, int64_t channels,
                   int64_t *out) {
  out[0] = batch;
  out[g->is_channels_first ? 1 : g->rank + 1] = channels;
  memcpy(out + 1 + g->is_channels_first, sides + 3 - g->rank, (size_t)g->rank * sizeof *sides);
  return g->rank + 2;
}

static tfrt_named_attr list_attr(const geometry *g, const char *name, const int64_t *sides) {
  int64_t values[5];
  return (tfrt_named_attr){name, test_ints_attr(values, (size_t)arrange(g, 1, sides, 1, values))};
}

static tfrt_named_attr paddings_attr(const geometry *g) {
  int64_t before[5], after[5], values[10];
  size_t rank = (size_t)arrange(g, 0, g->before, 0, before);
  arrange(g, 0, g->after, 0, after);
  for (size_t i = 0; i < 2 * rank; i++) values[i] = i % 2 ? after[i / 2] : before[i / 2];
  size_t count = strcmp(g->padding, "EXPLICIT") == 0 ? 2 * rank : 0;
  return (tfrt_named_attr){"explicit_paddings", test_ints_attr(values, count)};
}

static const char *format_of(const geometry *g) {
  static const char *const formats[][2] = {{"NHWC", "NCHW"}, {"NDHWC", "NCDHW"}};
  return formats[g->rank - 2][g->is_channels_first];
}

#define WINDOW_ATTRS(g, ...)                                                            \
  ATTRS(STRING_ATTR("padding", (g)->padding), STRING_ATTR("data_format", format_of(g)), \
        paddings_attr(g), list_attr(g, "strides", (g)->stride), __VA_ARGS__)

static tfrt_tensor *image(const geometry *g, tfrt_dtype dtype, const int64_t *sides,
                          int64_t channels, bool is_random) {
  int64_t dims[5];
  test_dims shape = {arrange(g, g->batch, sides, channels, dims), dims};
  return is_random ? test_random_tensor(dtype, shape) : ZEROS(dtype, shape);
}

static tfrt_tensor *random_filter(const geometry *g, tfrt_dtype dtype, int64_t depth,
                                  int64_t columns) {
  const int64_t dims[] = {g->size[0], g->size[1], g->size[2], depth, columns};
  return test_random_tensor(dtype, (test_dims){g->rank + 2, dims + 3 - g->rank});
}

static int64_t volume(const int64_t *sides) { return sides[0] * sides[1] * sides[2]; }

/* `pixel` counts through the whole batch. */
static int64_t index_of(const geometry *g, const int64_t *sides, int64_t channels, int64_t pixel,
                        int64_t channel) {
  int64_t pixels = volume(sides);
  if (!g->is_channels_first) return pixel * channels + channel;
  return (pixel / pixels * channels + channel) * pixels + pixel % pixels;
}

/* The input pixel under a tap of an output pixel's window, or -1. */
static int64_t pixel_under(const geometry *g, int64_t pixel, int64_t tap) {
  int64_t result = 0, stride = 1;
  for (int i = 2; i >= 0; pixel /= g->output[i], tap /= g->size[i], stride *= g->input[i--]) {
    int64_t at = pixel % g->output[i] * g->stride[i] + tap % g->size[i] * g->dilation[i];
    if (at < g->before[i] || at - g->before[i] >= g->input[i]) return -1;
    result += (at - g->before[i]) * stride;
  }
  return result + pixel * stride;
}

/* With `is_adjoint`, `given` has the output's shape and the result the input's. */
static tfrt_tensor *plain_convolution(const geometry *g, const tfrt_tensor *given,
                                      const tfrt_tensor *filter, int64_t channels, int64_t groups,
                                      int64_t columns, bool is_adjoint) {
  tfrt_tensor *result = is_adjoint ? image(g, TFRT_FLOAT64, g->input, channels, false)
                                   : image(g, TFRT_FLOAT64, g->output, columns, false);
  const double *x = as_dtype(given, TFRT_FLOAT64)->data, *w = as_dtype(filter, TFRT_FLOAT64)->data;
  int64_t depth = channels / groups;
  for (int64_t pixel = 0; pixel < g->batch * volume(g->output); pixel++) {
    for (int64_t tap = 0; tap < volume(g->size); tap++) {
      int64_t under = pixel_under(g, pixel, tap);
      for (int64_t j = 0; under >= 0 && j < columns; j++) {
        int64_t out = index_of(g, g->output, columns, pixel, j);
        for (int64_t k = 0; k < depth; k++) {
          int64_t in = index_of(g, g->input, channels, under, j / (columns / groups) * depth + k);
          ((double *)result->data)[is_adjoint ? in : out] +=
              x[is_adjoint ? out : in] * w[(tap * depth + k) * columns + j];
        }
      }
    }
  }
  return as_dtype(result, given->dtype);
}

static void check_convolution(const geometry *g, tfrt_dtype dtype, int64_t groups, int64_t depth,
                              int64_t group_columns, double tolerance) {
  int64_t channels = groups * depth, columns = groups * group_columns;
  bool is_depthwise = depth == 1 && g->rank == 2 && dtype != TFRT_INT32 && test_random() % 2;
  tfrt_tensor *x = image(g, dtype, g->input, channels, true);
  tfrt_tensor *filter = is_depthwise ? random_filter(g, dtype, groups, group_columns)
                                     : random_filter(g, dtype, depth, columns);
  tfrt_tensor *expected = plain_convolution(g, x, filter, channels, groups, columns, false);
  const char *op = is_depthwise ? "DepthwiseConv2dNative" : g->rank == 2 ? "Conv2D" : "Conv3D";
  for (uint64_t constants = 0; constants <= 2; constants += 2) {
    ASSERT_NEAR(RUN(op, INPUTS(x, filter), .constants = constants,
                    WINDOW_ATTRS(g, list_attr(g, "dilations", g->dilation))),
                expected, tolerance);
  }
}

START_TEST(convolutions_match_plain_loops) {
  use_isa(_i);
  for (int round = 0; round < 120; round++) {
    int rank = round % 6 ? 2 : 3;
    geometry g = random_geometry(rank, true, rank == 2);
    int64_t groups = round % 3 == 1 ? test_random_between(2, 7) : 1;
    int64_t depth = round % 10 == 2 ? test_random_between(32, 70) : test_random_between(1, 5);
    check_convolution(&g, TFRT_FLOAT32, groups, depth, test_random_between(1, 26), 1e-4);
  }
}
END_TEST

static geometry three_by_three(int64_t height, int64_t width, const char *padding) {
  geometry g = {2, false, padding, 1, {1, height, width}, {1, 3, 3}, {1, 1, 1}, {1, 1, 1}};
  place(&g);
  return g;
}

START_TEST(winograd_tiles_match_plain_loops) {
  /* Height, width, groups, depth and columns: few and many tiles of both sizes, and none. */
  static const int64_t cases[][5] = {{7, 9, 1, 16, 16},
                                     {39, 37, 1, 17, 19},
                                     {5, 6, 1, 100, 95},
                                     {3, 3, 1, 20, 16},
                                     {8, 8, 2, 16, 16}};
  use_isa(_i);
  for (size_t i = 0; i < TFRT_COUNT_OF(cases); i++) {
    geometry g = three_by_three(cases[i][0], cases[i][1], i % 2 ? "VALID" : "SAME");
    check_convolution(&g, TFRT_FLOAT32, cases[i][2], cases[i][3], cases[i][4], 1e-4);
  }
}
END_TEST

START_TEST(an_infinity_reaches_only_the_windows_that_cover_it) {
  geometry g = three_by_three(8, 8, "SAME");
  tfrt_tensor *x = image(&g, TFRT_FLOAT32, g.input, 16, true);
  tfrt_tensor *filter = random_filter(&g, TFRT_FLOAT32, 16, 16);
  ((float *)x->data)[x->count / 3] = INFINITY;
  ASSERT_NEAR(RUN("Conv2D", INPUTS(x, filter), .constants = 2,
                  WINDOW_ATTRS(&g, list_attr(&g, "dilations", g.dilation))),
              plain_convolution(&g, x, filter, 16, 1, 16, false), 1e-4);
}
END_TEST

START_TEST(depthwise_convolutions_match_plain_loops) {
  use_isa(_i);
  for (int64_t channels = 1; channels <= 70; channels++) {
    geometry g = random_geometry(2, true, true);
    check_convolution(&g, TFRT_FLOAT32, channels, 1, channels % 5 ? 1 : 3, 1e-5);
  }
}
END_TEST

START_TEST(depthwise_windows_slide_over_rows_of_any_length) {
  use_isa(_i);
  for (int round = 0; round < 150; round++) {
    geometry g = random_geometry(2, true, true);
    g.size[2] = 3 + 2 * (round % 3);
    g.stride[2] = 1 + round / 3 % 2;
    g.dilation[2] = 1;
    g.input[2] = round / 6 + 1;
    if (strcmp(g.padding, "EXPLICIT") == 0) g.after[2] = test_random_between(0, g.size[2] - 1);
    place(&g);
    check_convolution(&g, TFRT_FLOAT32, test_random_between(2, 35), 1, 1, 1e-5);
  }
}
END_TEST

START_TEST(convolutions_of_other_dtypes_match_plain_loops) {
  for (int round = 0; round < 12; round++) {
    geometry g = random_geometry(2, true, true);
    check_convolution(&g, TFRT_FLOAT64, 1 + round % 7, 1 + round % 3, 2, 1e-12);
    check_convolution(&g, TFRT_INT32, 1 + round % 2, 3, 2, 0);
    check_convolution(&g, TFRT_FLOAT16, 1 + round % 2, 1 + round % 3, 2, 2e-3);
  }
}
END_TEST

START_TEST(transposed_convolutions_are_the_adjoints) {
  use_isa(_i);
  for (int round = 0; round < 60; round++) {
    int rank = round % 4 ? 2 : 3;
    geometry g = random_geometry(rank, true, rank == 2);
    tfrt_dtype dtype = round % 5 ? TFRT_FLOAT32 : TFRT_FLOAT64;
    int64_t channels = test_random_between(1, 9), columns = test_random_between(1, 20), dims[5];
    tfrt_tensor *source = image(&g, dtype, g.output, columns, true);
    tfrt_tensor *filter = random_filter(&g, dtype, channels, columns);
    int count = arrange(&g, g.batch, g.input, channels, dims);
    tfrt_tensor *sizes = test_tensor(TFRT_INT64, DIMS(count), dims, (size_t)count);
    ASSERT_NEAR(
        RUN(rank == 2 ? "Conv2DBackpropInput" : "Conv3DBackpropInputV2",
            INPUTS(as_dtype(sizes, TFRT_INT32), filter, source), .constants = test_random() & 2,
            WINDOW_ATTRS(&g, list_attr(&g, "dilations", g.dilation))),
        plain_convolution(&g, source, filter, channels, 1, columns, true), 1e-4);
  }
}
END_TEST

static tfrt_tensor *plain_pool(const geometry *g, const tfrt_tensor *x, int64_t channels,
                               bool is_max) {
  tfrt_tensor *result = image(g, TFRT_FLOAT64, g->output, channels, false);
  for (int64_t i = 0; i < result->count; i++) {
    double largest = -INFINITY, sum = 0, count = 0;
    for (int64_t tap = 0; tap < volume(g->size); tap++) {
      int64_t under = pixel_under(g, i / channels, tap);
      if (under < 0) continue;
      double value = tfrt_tensor_real_at(x, index_of(g, g->input, channels, under, i % channels));
      largest = fmax(largest, value);
      sum += value;
      count++;
    }
    ((double *)result->data)[index_of(g, g->output, channels, i / channels, i % channels)] =
        is_max ? largest : sum / count;
  }
  return as_dtype(result, x->dtype);
}

START_TEST(pooling_matches_plain_loops) {
  static const char *const ops[][2] = {{"AvgPool", "MaxPool"}, {"AvgPool3D", "MaxPool3D"}};
  static const tfrt_dtype dtypes[] = {TFRT_FLOAT32, TFRT_FLOAT32, TFRT_FLOAT64, TFRT_INT64,
                                      TFRT_UINT8};
  use_isa(_i);
  for (int round = 0; round < 120; round++) {
    int rank = round % 4 ? 2 : 3;
    bool is_max = test_random() % 2, is_max_2d = is_max && rank == 2;
    geometry g = random_geometry(rank, false, is_max_2d);
    int64_t channels = test_random_between(1, 80);
    tfrt_tensor *x = image(&g,
                           dtypes[test_random() % (is_max_2d ? 5
                                                   : is_max  ? 2
                                                             : 3)],
                           g.input, channels, true);
    ASSERT_NEAR(
        RUN(ops[rank - 2][is_max], INPUTS(x), WINDOW_ATTRS(&g, list_attr(&g, "ksize", g.size))),
        plain_pool(&g, x, channels, is_max), is_max ? 0 : 1e-6);
  }
}
END_TEST

START_TEST(max_pooling_can_run_across_channels) {
  tfrt_tensor *x = F32(DIMS(1, 1, 2, 4), 1, 5, 3, 2, -1, -2, 7, 8),
              *sizes = I32(DIMS(4), 1, 1, 1, 2);
  ASSERT_TENSOR(RUN("MaxPoolV2", INPUTS(x, sizes, sizes), ATTRS(STRING_ATTR("padding", "VALID"))),
                F32(DIMS(1, 1, 2, 2), 5, 3, -1, 8));
}
END_TEST

START_TEST(patches_match_plain_loops) {
  for (int round = 0; round < 40; round++) {
    geometry g = random_geometry(2, true, false);
    g.is_channels_first = false;
    int64_t channels = test_random_between(1, 4), taps = volume(g.size);
    tfrt_tensor *x = image(&g, TFRT_INT32, g.input, channels, true);
    tfrt_tensor *expected = image(&g, TFRT_INT32, g.output, taps * channels, false);
    for (int64_t i = 0; i < expected->count; i++) {
      int64_t under = pixel_under(&g, i / channels / taps, i / channels % taps);
      if (under < 0) continue;
      ((int32_t *)expected->data)[i] = ((int32_t *)x->data)[under * channels + i % channels];
    }
    ASSERT_TENSOR(
        RUN("ExtractImagePatches", INPUTS(x),
            WINDOW_ATTRS(&g, list_attr(&g, "ksizes", g.size), list_attr(&g, "rates", g.dilation))),
        expected);
  }
}
END_TEST

START_TEST(bad_shapes_are_named_and_empty_ones_are_quick) {
#define CONVOLVE(run, x, filter)                                             \
  run("Conv2D", INPUTS(ZEROS(TFRT_FLOAT32, x), ZEROS(TFRT_FLOAT32, filter)), \
      ATTRS(STRING_ATTR("padding", "VALID"), INTS_ATTR("strides", 1, 1, 1, 1)))
  ASSERT_FAILS(CONVOLVE(TRY_RUN, DIMS(1, 4, 4, 3), DIMS(1, 1, 2, 2)), TFRT_INVALID_ARGUMENT,
               "3 channels");
  ASSERT_FAILS(CONVOLVE(TRY_RUN, DIMS(1, 4, 4, 4), DIMS(1, 1, 2, 3)), TFRT_INVALID_ARGUMENT,
               "2 groups");
  ASSERT_FAILS(CONVOLVE(TRY_RUN, DIMS(1, 2, 2, 1), DIMS(5, 5, 1, 1)), TFRT_INVALID_ARGUMENT,
               "does not fit");
  ASSERT_FAILS(CONVOLVE(TRY_RUN, DIMS(4, 4, 1), DIMS(1, 1, 1, 1)), TFRT_INVALID_ARGUMENT,
               "4 dimensions");
  int64_t huge = (int64_t)1 << 24;
  ASSERT_TENSOR(CONVOLVE(RUN, DIMS(0, huge, huge, 1), DIMS(1, 1, 1, 2)),
                ZEROS(TFRT_FLOAT32, DIMS(0, huge, huge, 2)));
}
END_TEST

void add_tests(TCase *tests) {
  ADD_ISA_TEST(tests, convolutions_match_plain_loops);
  ADD_ISA_TEST(tests, winograd_tiles_match_plain_loops);
  tcase_add_test(tests, an_infinity_reaches_only_the_windows_that_cover_it);
  ADD_ISA_TEST(tests, depthwise_convolutions_match_plain_loops);
  ADD_ISA_TEST(tests, depthwise_windows_slide_over_rows_of_any_length);
  tcase_add_test(tests, convolutions_of_other_dtypes_match_plain_loops);
  ADD_ISA_TEST(tests, transposed_convolutions_are_the_adjoints);
  ADD_ISA_TEST(tests, pooling_matches_plain_loops);
  tcase_add_test(tests, max_pooling_can_run_across_channels);
  tcase_add_test(tests, patches_match_plain_loops);
  tcase_add_test(tests, bad_shapes_are_named_and_empty_ones_are_quick);
}

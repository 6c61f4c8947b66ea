/* The ops on images and boxes, against their formulas or TensorFlow 2.19's answers. */
#include <math.h>

#include "ops/array/layout.h"

static double keys(double a, double x) {
  x = fabs(x);
  return x <= 1 ? (a + 2) * x * x * x - (a + 3) * x * x + 1
                : a * (x * x * x - 5 * x * x + 8 * x - 4);
}

enum { NEAREST, BILINEAR, BICUBIC };
enum { LEGACY, CORNERS, HALF_PIXEL };
enum { MAX_SIDE = 40 };

/* What each of the `from` pixels contributes to pixel `i` of `to`. */
static void weigh(int method, int convention, int64_t i, int64_t from, int64_t to,
                  double *weights) {
  float scale = convention == CORNERS && to > 1 ? (float)(from - 1) / (float)(to - 1)
                                                : (float)from / (float)to;
  float centre = ((float)i + (convention == HALF_PIXEL ? 0.5F : 0)) * scale;
  double position = convention == HALF_PIXEL ? centre - 0.5F : centre, base = floor(position),
         sum = 0;
  memset(weights, 0, MAX_SIDE * sizeof *weights);
  if (method == NEAREST) {
    weights[(int)fmin(convention == CORNERS ? roundf(centre) : centre, (double)from - 1)] = 1;
    return;
  }
  for (int tap = -1; tap <= 2; tap++) {
    double pixel = fmin(fmax(base + tap, 0), (double)from - 1);
    if (method == BICUBIC && convention == HALF_PIXEL && pixel != base + tap) continue;
    double weight = method == BILINEAR ? fmax(0, 1 - fabs(base + tap - position))
                                       : keys(convention == HALF_PIXEL ? -0.5 : -0.75,
                                              tap - rint((position - base) * 1024) / 1024);
    weights[(int)pixel] += weight;
    sum += weight;
  }
  for (int64_t j = 0; j < from; j++) weights[j] /= sum;
}

START_TEST(resizes_by_each_method_and_convention) {
  static const char *const ops[] = {"ResizeNearestNeighbor", "ResizeBilinear", "ResizeBicubic"};
  int method = _i / 3, convention = _i % 3;
  for (int trial = 0; trial < 8; trial++) {
    int64_t h = test_random_between(1, 9), w = test_random_between(1, 9), depth = 1 + trial % 4;
    int64_t height = test_random_between(1, trial % 2 ? MAX_SIDE : 5),
            width = test_random_between(1, MAX_SIDE);
    tfrt_tensor *x = test_random_tensor(
        method != NEAREST && trial > 5 ? TFRT_FLOAT64 : TFRT_FLOAT32, DIMS(2, h, w, depth));
    tfrt_tensor *expected = ZEROS(TFRT_FLOAT32, DIMS(2, height, width, depth));
    for (int64_t i = 0; i < expected->count; i++) {
      double down[MAX_SIDE], across[MAX_SIDE], sum = 0;
      weigh(method, convention, i / depth / width % height, h, height, down);
      weigh(method, convention, i / depth % width, w, width, across);
      for (int64_t j = 0; j < h * w; j++) {
        sum += down[j / w] * across[j % w] *
               tfrt_tensor_real_at(x, (i / depth / width / height * h * w + j) * depth + i % depth);
      }
      tfrt_store_real(expected, i, sum);
    }
    ASSERT_NEAR(RUN(ops[method], INPUTS(x, I32(DIMS(2), (int32_t)height, (int32_t)width)),
                    ATTRS(BOOL_ATTR("align_corners", convention == CORNERS),
                          BOOL_ATTR("half_pixel_centers", convention == HALF_PIXEL))),
                expected, 1e-5);
  }
  ASSERT_INVALID("must have pixels", ops[method],
                 INPUTS(ZEROS(TFRT_FLOAT32, DIMS(1, 0, 2, 1)), I32(DIMS(2), 2, 2)));
}
END_TEST

START_TEST(crops_flipped_and_overhanging_boxes) {
  tfrt_tensor *image = U8(DIMS(1, 2, 2, 1), 0, 10, 20, 30), *size = I32(DIMS(2), 1, 3),
              *first = I32(DIMS(2), 0, 0);
  tfrt_tensor *boxes = F32(DIMS(2, 4), 0, 1, 1, 0, 1, 0.25F, 1, 1.25F);
  ASSERT_TENSOR(RUN("CropAndResize", INPUTS(image, boxes, first, size),
                    ATTRS(FLOAT_ATTR("extrapolation_value", -1))),
                F32(DIMS(2, 1, 3, 1), 20, 15, 10, 22.5F, 27.5F, -1));
  ASSERT_TENSOR(RUN("CropAndResize", INPUTS(image, boxes, first, size),
                    ATTRS(STRING_ATTR("method", "nearest"))),
                F32(DIMS(2, 1, 3, 1), 30, 30, 20, 20, 30, 0));
  ASSERT_FAILS(TRY_RUN("CropAndResize", INPUTS(image, boxes, I32(DIMS(2), 0, 1), size)),
               TFRT_OUT_OF_RANGE, "box_ind[1] = 1");
  ASSERT_INVALID("not finite", "CropAndResize",
                 INPUTS(image, F32(DIMS(1, 4), 0, 0, NAN, 1), I32(DIMS(1), 0), size));
}
END_TEST

/* Of squares with sides of 4. */
static double overlap(const float *a, const float *b) {
  double shared = fmax(0, 4 - fabsf(a[0] - b[0])) * fmax(0, 4 - fabsf(a[1] - b[1]));
  return shared / (32 - shared);
}

START_TEST(suppresses_hard_or_softly) {
  enum { COUNT = 60, LIMIT = 12 };
  float sigma = _i % 2 ? 0.5F : 0, corners[COUNT][4], picked_scores[LIMIT] = {0};
  for (int i = 0; i < COUNT; i++) {
    for (int j = 0; j < 2; j++)
      corners[i][j + 2] = (corners[i][j] = (float)test_random_between(0, 9 + _i)) + 4;
  }
  tfrt_tensor *scores = test_random_tensor(TFRT_FLOAT32, DIMS(COUNT));
  double left[COUNT];
  for (int i = 0; i < COUNT; i++) left[i] = tfrt_tensor_real_at(scores, i);
  int32_t picks[LIMIT] = {0}, count = 0;
  for (; count < LIMIT; count++) {
    int best = 0;
    for (int i = 0; i < COUNT; i++) best = left[i] > left[best] ? i : best;
    if (left[best] <= 0.25) break;
    picks[count] = best;
    picked_scores[count] = (float)left[best];
    left[best] = 0;
    for (int i = 0; i < COUNT; i++) {
      double shared = overlap(corners[i], corners[best]);
      left[i] *= sigma > 0 ? exp(-shared * shared / (2 * sigma)) : shared <= 0.3;
    }
  }
  tfrt_tensor **out =
      RUN_ALL("NonMaxSuppressionV5",
              INPUTS(test_tensor(TFRT_FLOAT32, DIMS(COUNT, 4), corners, 4 * COUNT), scores,
                     int_scalar(LIMIT), F32(SCALAR, 0.3F), F32(SCALAR, 0.25F), F32(SCALAR, sigma)),
              ATTRS(BOOL_ATTR("pad_to_max_output_size", true)));
  ASSERT_TENSOR(out[0], test_tensor(TFRT_INT32, DIMS(LIMIT), picks, LIMIT));
  ASSERT_NEAR(out[1], test_tensor(TFRT_FLOAT32, DIMS(LIMIT), picked_scores, LIMIT), 1e-6);
  ASSERT_TENSOR(out[2], int_scalar(count));
}
END_TEST

START_TEST(merges_classes_by_score) {
  tfrt_tensor *boxes = F32(DIMS(1, 2, 1, 4), 0, 0, 1, 1, 0, 0, 1, 1.25F), *half = F32(SCALAR, 0.5F);
  tfrt_tensor **out = RUN_ALL(
      "CombinedNonMaxSuppression",
      INPUTS(boxes, F32(DIMS(1, 2, 2), 7, 6, 5, 8), int_scalar(2), int_scalar(3), half, half));
  ASSERT_TENSOR(out[0], F32(DIMS(1, 3, 4), 0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 0, 0));
  ASSERT_TENSOR(out[1], F32(DIMS(1, 3), 8, 7, 0));
  ASSERT_TENSOR(out[2], F32(DIMS(1, 3), 1, 0, 0));
  ASSERT_TENSOR(out[3], I32(DIMS(1), 2));
  ASSERT_INVALID("must have shapes", "CombinedNonMaxSuppression",
                 INPUTS(boxes, F32(DIMS(1, 1, 1), 7), int_scalar(2), int_scalar(3), half, half));
  ASSERT_INVALID("must have shapes", "NonMaxSuppressionV2",
                 INPUTS(F32(DIMS(1, 4), 0, 0, 1, 1), F32(DIMS(2), 1, 2), int_scalar(1), half));
}
END_TEST

START_TEST(resamples_with_each_filter) {
  static const struct {
    const char *filter;
    float shrunk[2], enlarged[4];
  } cases[] = {
      {"lanczos1", {4.12044F, 9.11292F}, {12.8235F, 4.24F, 4, 0}},
      {"lanczos3", {4.19278F, 8.82511F}, {12.8361F, 5.42442F, 1.17608F, 0}},
      {"lanczos5", {4.21303F, 8.88215F}, {13.2893F, 5.69679F, -0.0292139F, 0}},
      {"gaussian", {4.65617F, 8.22191F}, {11.2948F, 6.18911F, 4.35175F, 0}},
      {"box", {3.6F, 8.4F}, {16, 4, 4, 0}},
      {"triangle", {4.45455F, 8.63636F}, {11.5F, 5.5F, 4, 0}},
      {"keyscubic", {4.14514F, 8.75037F}, {12.5033F, 5.05312F, 2.65672F, 0}},
      {"mitchellcubic", {4.39465F, 8.46098F}, {11.8924F, 5.68845F, 3.33242F, 0}},
  };
  tfrt_tensor *row = U8(DIMS(1, 1, 5, 1), 0, 8, 2, 16, 4),
              *column = U8(DIMS(1, 5, 1, 1), 0, 8, 2, 16, 4);
  for (size_t i = 0; i < TFRT_COUNT_OF(cases); i++) {
    ASSERT_NEAR(RUN("ScaleAndTranslate",
                    INPUTS(row, I32(DIMS(2), 1, 2), F32(DIMS(2), 1, 0.4F), F32(DIMS(2), 0, 0)),
                    ATTRS(STRING_ATTR("kernel_type", cases[i].filter))),
                test_tensor(TFRT_FLOAT32, DIMS(1, 1, 2, 1), cases[i].shrunk, 2), 1e-4);
    ASSERT_NEAR(RUN("ScaleAndTranslate",
                    INPUTS(column, I32(DIMS(2), 4, 1), F32(DIMS(2), 2, 1), F32(DIMS(2), -7.25F, 0)),
                    ATTRS(STRING_ATTR("kernel_type", cases[i].filter))),
                test_tensor(TFRT_FLOAT32, DIMS(1, 4, 1, 1), cases[i].enlarged, 4), 1e-4);
  }
  ASSERT_INVALID("must be positive", "ScaleAndTranslate",
                 INPUTS(row, I32(DIMS(2), 1, 2), F32(DIMS(2), 1, NAN), F32(DIMS(2), 0, 0)));
}
END_TEST

START_TEST(averages_the_area_under_each_pixel) {
  tfrt_tensor *row = F32(DIMS(1, 1, 3, 3), 0, 3, 6, 3, 3, 0, 9, 3, 0);
  ASSERT_NEAR(RUN("ResizeArea", INPUTS(row, I32(DIMS(2), 1, 2))),
              F32(DIMS(1, 1, 2, 3), 1, 3, 4, 7, 3, 0), 1e-6);
  ASSERT_NEAR(
      RUN("ResizeArea", INPUTS(row, I32(DIMS(2), 1, 2)), ATTRS(BOOL_ATTR("align_corners", true))),
      F32(DIMS(1, 1, 2, 3), 1.5F, 3, 3, 9, 3, 0), 1e-6);
}
END_TEST

START_TEST(warps_and_fills_what_lies_outside) {
  static const struct {
    const char *mode;
    uint8_t nearest[7], bilinear[7];
  } cases[] = {
      {"CONSTANT", {8, 8, 40, 80, 160, 8, 8}, {8, 8, 32, 70, 140, 46, 8}},
      {"REFLECT", {80, 40, 40, 80, 160, 160, 80}, {100, 50, 40, 70, 140, 160, 100}},
      {"WRAP", {160, 160, 160, 80, 160, 40, 80}, {160, 140, 160, 70, 140, 40, 70}},
      {"NEAREST", {40, 40, 40, 80, 160, 160, 160}, {40, 40, 40, 70, 140, 160, 160}},
  };
  tfrt_tensor *row = U8(DIMS(1, 1, 3, 1), 40, 80, 160), *size = I32(DIMS(2), 1, 7);
  tfrt_tensor *shift = F32(DIMS(1, 8), 1, 0, -2.25F, 0, 1, 0, 0, 0), *fill = F32(SCALAR, 8);
  for (size_t i = 0; i < TFRT_COUNT_OF(cases); i++) {
    ASSERT_TENSOR(
        RUN("ImageProjectiveTransformV3", INPUTS(row, shift, size, fill),
            ATTRS(STRING_ATTR("interpolation", _i ? "BILINEAR" : "NEAREST"),
                  STRING_ATTR("fill_mode", cases[i].mode))),
        test_tensor(TFRT_UINT8, DIMS(1, 1, 7, 1), _i ? cases[i].bilinear : cases[i].nearest, 7));
  }
  /* A transposition, and a transform whose second column lies on the horizon. */
  tfrt_tensor *each = F32(DIMS(2, 8), 0, 1, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 1, 0, -1, 0);
  ASSERT_TENSOR(RUN("ImageProjectiveTransformV2",
                    INPUTS(F32(DIMS(2, 2, 2, 1), 1, 2, 3, 4, 5, 6, 7, 8), each, I32(DIMS(2), 2, 2)),
                    ATTRS(STRING_ATTR("interpolation", "BILINEAR"))),
                F32(DIMS(2, 2, 2, 1), 1, 3, 2, 4, 5, 0, 7, 0));
  ASSERT_INVALID("transforms has shape [2,8]", "ImageProjectiveTransformV2",
                 INPUTS(row, each, size), ATTRS(STRING_ATTR("interpolation", "NEAREST")));
}
END_TEST

START_TEST(converts_and_adjusts_colors) {
  tfrt_tensor *rgb = F32(DIMS(2, 2, 3), 1, 0, 0.75F, 0.25F, 0.5F, 0.25F, 0, 2, 2, 3, 3, 3);
  tfrt_tensor *hsv = F32(DIMS(2, 2, 3), 0.875F, 1, 1, 1 / 3.0F, 0.5F, 0.5F, 0.5F, 1, 2, 0, 0, 3);
  ASSERT_NEAR(RUN("RGBToHSV", INPUTS(rgb)), hsv, 1e-6);
  ASSERT_NEAR(RUN("HSVToRGB", INPUTS(hsv)), rgb, 1e-6);
  ASSERT_NEAR(RUN("AdjustHue", INPUTS(rgb, F32(SCALAR, -2 / 3.0F))),
              F32(DIMS(2, 2, 3), 0.75F, 1, 0, 0.25F, 0.25F, 0.5F, 2, 0, 2, 3, 3, 3), 1e-6);
  ASSERT_NEAR(RUN("AdjustSaturation", INPUTS(rgb, F32(SCALAR, 1.5F))),
              F32(DIMS(2, 2, 3), 1, 0, 0.75F, 0.125F, 0.5F, 0.125F, 0, 2, 2, 3, 3, 3), 1e-6);
  ASSERT_TENSOR(RUN("AdjustContrastv2",
                    INPUTS(F32(DIMS(2, 1, 2, 2), 1, 0, 3, 8, 5, 5, 5, 7), F32(SCALAR, 2))),
                F32(DIMS(2, 1, 2, 2), 0, -4, 4, 12, 5, 4, 5, 8));
  tfrt_tensor *many = test_random_tensor(TFRT_FLOAT32, DIMS(30, 30, 3));
  ASSERT_NEAR(RUN("AdjustHue", INPUTS(many, F32(SCALAR, 1))), many, 1e-6);
  ASSERT_FAILS(TRY_RUN("RGBToHSV", INPUTS(F32(DIMS(2), 1, 2))), TFRT_FAILED_PRECONDITION,
               "3 channels");
}
END_TEST

START_TEST(finds_the_peak_of_each_window) {
  tfrt_tensor *x = F32(DIMS(2, 2, 3, 1), 1, 5, -2, 5, 0, -1, 0, 0, 0, 0, 7, 0);
  tfrt_tensor **out =
      RUN_ALL("MaxPoolWithArgmax", INPUTS(x),
              ATTRS(INTS_ATTR("ksize", 1, 2, 2, 1), INTS_ATTR("strides", 1, 2, 2, 1),
                    STRING_ATTR("padding", "SAME"), BOOL_ATTR("include_batch_in_index", _i)));
  ASSERT_TENSOR(out[0], F32(DIMS(2, 1, 2, 1), 5, -1, 7, 0));
  ASSERT_TENSOR(out[1], I64(DIMS(2, 1, 2, 1), 1, 5, 4 + 6 * _i, 2 + 6 * _i));
#define EVERY_OTHER_COLUMN                                                \
  ATTRS(INTS_ATTR("rates", 1, 1, 2, 1), INTS_ATTR("strides", 1, 1, 1, 1), \
        STRING_ATTR("padding", "SAME"))
  ASSERT_TENSOR(RUN("Dilation2D", INPUTS(x, F32(DIMS(1, 2, 1), 1, 10)), EVERY_OTHER_COLUMN),
                F32(DIMS(2, 2, 3, 1), 15, 8, 6, 10, 9, 1, 10, 10, 1, 17, 10, 8));
  ASSERT_INVALID("[2,2,3,1] and [1,1,2]", "Dilation2D", INPUTS(x, F32(DIMS(1, 1, 2), 1, 10)),
                 EVERY_OTHER_COLUMN);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, resizes_by_each_method_and_convention, 0, 9);
  tcase_add_test(tests, crops_flipped_and_overhanging_boxes);
  tcase_add_loop_test(tests, suppresses_hard_or_softly, 0, 8);
  tcase_add_test(tests, merges_classes_by_score);
  tcase_add_test(tests, resamples_with_each_filter);
  tcase_add_test(tests, averages_the_area_under_each_pixel);
  tcase_add_loop_test(tests, warps_and_fills_what_lies_outside, 0, 2);
  tcase_add_test(tests, converts_and_adjusts_colors);
  tcase_add_loop_test(tests, finds_the_peak_of_each_window, 0, 2);
}

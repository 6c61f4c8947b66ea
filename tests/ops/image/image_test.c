/* Resizing, cropping and suppression, against their formulas. */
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

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, resizes_by_each_method_and_convention, 0, 9);
  tcase_add_test(tests, crops_flipped_and_overhanging_boxes);
  tcase_add_loop_test(tests, suppresses_hard_or_softly, 0, 8);
  tcase_add_test(tests, merges_classes_by_score);
}

/* Quantising, dequantising and faking both. */
#include <math.h>

#include "ops/array/layout.h"

#define TIES F32(DIMS(7), -2.5F, -1.5F, -0.5F, 0.5F, 1.5F, 2.5F, 300)
#define QINT8S(dims, ...) test_tensor(TFRT_QINT8, dims, TEST_ARRAY(int8_t, __VA_ARGS__))

/* Scales are powers of two, so that the order of the arithmetic cannot matter. */
START_TEST(maps_each_channel_by_its_own_scale) {
  for (int trial = 0; trial < TRIALS / 3; trial++) {
    tfrt_shape shape = random_shape(1);
    int axis = (int)test_random_between(0, shape.rank - 1);
    tfrt_tensor *x = test_random_tensor(TFRT_FLOAT32, dims_of(&shape));
    tfrt_tensor *scales = ZEROS(TFRT_FLOAT32, DIMS(shape.dims[axis]));
    tfrt_tensor *zeros = test_random_tensor(TFRT_INT32, DIMS(shape.dims[axis]));
    for (int64_t i = 0; i < scales->count; i++)
      tfrt_store_real(scales, i, ldexp(1, (int)test_random_between(-8, -2)));
    tfrt_tensor *levels = ZEROS(TFRT_QINT8, dims_of(&shape)),
                *restored = ZEROS(TFRT_FLOAT32, dims_of(&shape));
    for (int64_t i = 0; i < x->count; i++) {
      int64_t channel = i / tfrt_dims_product(shape.dims, axis + 1, shape.rank) % shape.dims[axis];
      double scale = tfrt_tensor_real_at(scales, channel),
             zero = tfrt_tensor_real_at(zeros, channel);
      double level =
          fmin(fmax(floorf((float)(tfrt_tensor_real_at(x, i) / scale) + 0.5F) + zero, -128), 127);
      ((int8_t *)levels->data)[i] = (int8_t)level;
      tfrt_store_real(restored, i, (level - zero) * scale);
    }
    tfrt_named_attr attrs[] = {DTYPE_ATTR("Tout", TFRT_QINT8), INT_ATTR("quantization_axis", axis),
                               INT_ATTR("quantization_min_val", -128),
                               INT_ATTR("quantization_max_val", 127)};
    ASSERT_TENSOR(RUN("UniformQuantize", INPUTS(x, scales, zeros), .attrs = {attrs, 4}), levels);
    attrs[0].value = tfrt_dtype_attr(TFRT_FLOAT32);
    ASSERT_TENSOR(RUN("UniformDequantize", INPUTS(levels, scales, zeros), .attrs = {attrs, 4}),
                  restored);
  }
}
END_TEST

START_TEST(breaks_ties_as_each_op_says) {
  tfrt_tensor *min = F32(SCALAR, -128), *max = F32(SCALAR, 127);
  ASSERT_TENSOR(RUN("FakeQuantWithMinMaxVars", INPUTS(TIES, min, max)),
                F32(DIMS(7), -2, -1, 0, 1, 2, 3, 127));
  ASSERT_TENSOR(RUN("QuantizeAndDequantizeV3", INPUTS(TIES, min, max, int_scalar(8))),
                F32(DIMS(7), -2, -2, 0, 0, 2, 2, 127));
  ASSERT_TENSOR(RUN("QuantizeV2", INPUTS(TIES, min, max),
                    ATTRS(DTYPE_ATTR("T", TFRT_QINT8), STRING_ATTR("mode", "SCALED"))),
                QINT8S(DIMS(7), -3, -2, -1, 1, 2, 3, 127));
  /* A range for the whole tensor may have any rank. */
  ASSERT_TENSOR(RUN("QuantizeV2", INPUTS(TIES, F32(DIMS(1, 1), -128), F32(DIMS(1, 1), 127)),
                    ATTRS(DTYPE_ATTR("T", TFRT_QINT8), STRING_ATTR("mode", "SCALED"))),
                QINT8S(DIMS(7), -3, -2, -1, 1, 2, 3, 127));
}
END_TEST

START_TEST(fakes_levels_to_the_bit_next_to_every_tie) {
  const float min = -1, max = 3.3F, step = (max - min) / 255, zero = roundf(-min / step);
  tfrt_tensor *x = ZEROS(TFRT_FLOAT32, DIMS(255));
  tfrt_tensor *divided = ZEROS(TFRT_FLOAT32, DIMS(255)),
              *multiplied = ZEROS(TFRT_FLOAT32, DIMS(255));
  for (int i = 0; i < 255; i++) {
    /* Volatile, so that no compiler fuses a product with the sum after it. */
    volatile float tie = ((float)i - zero + 0.5F) * step, origin = -zero * step;
    volatile float product = (tie - origin) * (255 / (max - min));
    tfrt_store_real(x, i, tie);
    tfrt_store_real(divided, i, floorf((tie - origin) / step - zero + 0.5F) * step);
    tfrt_store_real(multiplied, i, floorf(product - zero + 0.5F) * step);
  }
  ck_assert(!tfrt_tensor_equal(divided, multiplied));
  ASSERT_TENSOR(RUN("FakeQuantWithMinMaxVars", INPUTS(x, F32(SCALAR, min), F32(SCALAR, max))),
                divided);
  ASSERT_TENSOR(RUN("FakeQuantWithMinMaxArgs", INPUTS(x),
                    ATTRS(FLOAT_ATTR("min", min), FLOAT_ATTR("max", max))),
                multiplied);
}
END_TEST

START_TEST(restores_floats_to_within_half_a_step) {
  static const char *const modes[] = {"MIN_COMBINED", "MIN_FIRST", "SCALED"};
  tfrt_tensor *x = test_random_tensor(TFRT_FLOAT32, DIMS(3000));
  tfrt_tensor **out = RUN_ALL("QuantizeV2", INPUTS(x, F32(SCALAR, -1.1F), F32(SCALAR, 1.2F)),
                              ATTRS(DTYPE_ATTR("T", _i < 3 ? TFRT_QINT8 : TFRT_QINT16),
                                    STRING_ATTR("mode", modes[_i % 3])));
  ASSERT_NEAR(
      RUN("Dequantize", INPUTS(out[0], out[1], out[2]), ATTRS(STRING_ATTR("mode", modes[_i % 3]))),
      x, _i < 3 ? 0.005 : 0.00002);
}
END_TEST

START_TEST(nudges_or_measures_the_range) {
  ASSERT_TENSOR(
      RUN("FakeQuantWithMinMaxArgs", INPUTS(F32(DIMS(3), -9, 0, 9)),
          ATTRS(FLOAT_ATTR("min", -0.75), FLOAT_ATTR("max", 2.25), INT_ATTR("num_bits", 2))),
      F32(DIMS(3), -1, 0, 2));
  ASSERT_TENSOR(RUN("FakeQuantWithMinMaxVarsPerChannel",
                    INPUTS(F32(DIMS(2), 7.25F, 7.25F), F32(DIMS(2), 0, 0), F32(DIMS(2), 0, 255))),
                F32(DIMS(2), 0, 7));
  ASSERT_TENSOR(RUN("QuantizeAndDequantizeV2",
                    INPUTS(F64(DIMS(3), 6, 2.5, -1.5), F64(SCALAR, 0), F64(SCALAR, 0)),
                    ATTRS(INT_ATTR("num_bits", 3))),
                F64(DIMS(3), 6, 2, -2));
}
END_TEST

START_TEST(refuses_ranges_that_do_not_fit) {
  tfrt_tensor *one = F32(SCALAR, 1), *two = F32(DIMS(2), 1, 2);
  ASSERT_INVALID("must have shape [7]", "FakeQuantWithMinMaxVarsPerChannel",
                 INPUTS(TIES, two, two));
  ASSERT_INVALID("is above", "QuantizeV2", INPUTS(TIES, one, F32(SCALAR, 0)),
                 ATTRS(DTYPE_ATTR("T", TFRT_QUINT8)));
  ASSERT_INVALID("the axis is 1", "Dequantize", INPUTS(QINT8S(DIMS(1), 1), one, one),
                 ATTRS(INT_ATTR("axis", 1)));
  ASSERT_INVALID("num_bits", "QuantizeAndDequantizeV3", INPUTS(TIES, one, one, int_scalar(99)));
}
END_TEST

START_TEST(measures_no_channel_of_an_empty_tensor) {
  tfrt_tensor *empty = ZEROS(TFRT_FLOAT32, DIMS(0, (int64_t)1 << 40)), *zero = F32(SCALAR, 0);
  ASSERT_TENSOR(
      RUN("QuantizeAndDequantizeV2", INPUTS(empty, zero, zero), ATTRS(INT_ATTR("axis", 1))), empty);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, maps_each_channel_by_its_own_scale);
  tcase_add_test(tests, breaks_ties_as_each_op_says);
  tcase_add_test(tests, fakes_levels_to_the_bit_next_to_every_tie);
  tcase_add_loop_test(tests, restores_floats_to_within_half_a_step, 0, 6);
  tcase_add_test(tests, nudges_or_measures_the_range);
  tcase_add_test(tests, refuses_ranges_that_do_not_fit);
  tcase_add_test(tests, measures_no_channel_of_an_empty_tensor);
}

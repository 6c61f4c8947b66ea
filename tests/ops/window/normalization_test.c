/* Batch norm and LRN, against plain loops, on every instruction set. */
#include <math.h>

#include "support/numbers.h"

static float *floats(const tfrt_tensor *tensor) { return tensor->data; }

static void check_batch_norm(int64_t channels, int64_t side, bool is_channels_first,
                             bool is_training) {
  tfrt_tensor *x = test_random_tensor(
      TFRT_FLOAT32, is_channels_first ? DIMS(2, channels, 1, side) : DIMS(2, 1, side, channels));
  tfrt_tensor *given[4]; /* Scale, offset, mean and variance. */
  for (int i = 0; i < 4; i++) given[i] = test_random_tensor(TFRT_FLOAT32, DIMS(channels));
  tfrt_tensor *y = ZEROS(TFRT_FLOAT32, ((test_dims){4, x->dims}));
  tfrt_tensor *running_variance = ZEROS(TFRT_FLOAT32, DIMS(channels));
  for (int64_t c = 0; c < channels; c++) {
    floats(given[3])[c] += 1;
    double count = 2 * (double)side, sum = 0, squares = 0;
    for (int64_t i = 0; i < x->count; i++) {
      if ((is_channels_first ? i / side : i) % channels != c) continue;
      sum += floats(x)[i];
      squares += (double)floats(x)[i] * floats(x)[i];
    }
    double mean = is_training ? sum / count : floats(given[2])[c];
    double variance = is_training ? squares / count - mean * mean : floats(given[3])[c];
    double blended = 0.75 * floats(given[3])[c] + 0.25 * variance * count / (count - 1);
    floats(running_variance)[c] = (float)(is_training ? blended : variance);
    for (int64_t i = 0; i < x->count; i++) {
      if ((is_channels_first ? i / side : i) % channels != c) continue;
      floats(y)[i] = (float)((floats(x)[i] - mean) / sqrt(variance + 0.01) * floats(given[0])[c] +
                             floats(given[1])[c]);
    }
  }
  tfrt_tensor **outputs =
      RUN_ALL("FusedBatchNormV3", INPUTS(x, given[0], given[1], given[2], given[3]),
              ATTRS(FLOAT_ATTR("epsilon", 0.01), FLOAT_ATTR("exponential_avg_factor", 0.25),
                    BOOL_ATTR("is_training", is_training),
                    STRING_ATTR("data_format", is_channels_first ? "NCHW" : "NHWC")));
  ASSERT_NEAR(outputs[0], y, 1e-5);
  ASSERT_NEAR(outputs[2], running_variance, 1e-5);
}

START_TEST(batch_norm_matches_plain_loops) {
  use_isa(_i);
  for (int round = 0; round < 24; round++) {
    check_batch_norm(test_random_between(1, 70), test_random_between(1, 70), round & 1, round & 2);
  }
  check_batch_norm(2, 2500, true, true);
}
END_TEST

START_TEST(batch_norm_names_a_vector_of_the_wrong_size) {
  tfrt_tensor *x = ZEROS(TFRT_FLOAT32, DIMS(1, 1, 1, 2)), *good = F32(DIMS(2), 1, 1);
  ASSERT_FAILS(TRY_RUN("FusedBatchNorm", INPUTS(x, good, F32(DIMS(1), 1), good, good)),
               TFRT_INVALID_ARGUMENT, "offset has shape [1]");
}
END_TEST

START_TEST(lrn_matches_plain_loops) {
  static const double betas[] = {0.5, 0.75, 1, 0.3};
  use_isa(_i);
  for (int64_t channels = 1; channels <= 40; channels++) {
    int64_t radius = test_random_between(0, 6);
    double beta = betas[channels % 4];
    tfrt_tensor *x = test_random_tensor(TFRT_FLOAT32, DIMS(1, 1, 3, channels));
    tfrt_tensor *y = ZEROS(TFRT_FLOAT32, DIMS(1, 1, 3, channels));
    for (int64_t i = 0; i < x->count; i++) {
      double energy = 0;
      for (int64_t k = TFRT_MAX(i - radius, 0); k <= i + radius; k++) {
        if (k / channels == i / channels) energy += floats(x)[k] * floats(x)[k];
      }
      floats(y)[i] = (float)(floats(x)[i] / pow(2 + 0.5 * energy, beta));
    }
    ASSERT_NEAR(RUN("LRN", INPUTS(x),
                    ATTRS(INT_ATTR("depth_radius", radius), FLOAT_ATTR("bias", 2),
                          FLOAT_ATTR("alpha", 0.5), FLOAT_ATTR("beta", beta))),
                y, 1e-6);
  }
}
END_TEST

START_TEST(batch_norm_fuses_behind_a_convolution) {
  tfrt_tensor *scale = F32(DIMS(2), 4, 3), *offset = F32(DIMS(2), 1, -1);
  tfrt_tensor *mean = F32(DIMS(2), 2, 5), *variance = F32(DIMS(2), 3, 8);
  tfrt_tensor *y = RUN(
      "_FusedConv2D",
      INPUTS(F32(DIMS(1, 1, 2, 1), 1, 4), F32(DIMS(1, 1, 1, 2), 1, 2), scale, offset, mean,
             variance),
      ATTRS(INTS_ATTR("strides", 1, 1, 1, 1), STRING_ATTR("padding", "VALID"),
            FLOAT_ATTR("epsilon", 1), INT_ATTR("num_args", 4),
            LIST_ATTR("TArgs", tfrt_dtype_attr(TFRT_FLOAT32), tfrt_dtype_attr(TFRT_FLOAT32),
                      tfrt_dtype_attr(TFRT_FLOAT32), tfrt_dtype_attr(TFRT_FLOAT32)),
            LIST_ATTR("fused_ops", tfrt_string_attr("FusedBatchNorm"), tfrt_string_attr("Relu"))),
      OUTPUT_DTYPES(TFRT_FLOAT32));
  ASSERT_NEAR(y, F32(DIMS(1, 1, 2, 2), 0, 0, 5, 2), 1e-6);
}
END_TEST

void add_tests(TCase *tests) {
  ADD_ISA_TEST(tests, batch_norm_matches_plain_loops);
  tcase_add_test(tests, batch_norm_names_a_vector_of_the_wrong_size);
  ADD_ISA_TEST(tests, lrn_matches_plain_loops);
  tcase_add_test(tests, batch_norm_fuses_behind_a_convolution);
}

/* The Fourier transforms, against the sums that define them. */
#include <complex.h>
#include <math.h>

#include "ops/array/layout.h"

#define DOUBLES ATTRS(DTYPE_ATTR("Treal", TFRT_FLOAT64), DTYPE_ATTR("Tcomplex", TFRT_COMPLEX128))

/* The first `bins` columns of the transform of a real or complex matrix. */
static tfrt_tensor *summed(const tfrt_tensor *x, int64_t bins) {
  int64_t rows = x->dims[0], columns = x->dims[1];
  tfrt_tensor *result = ZEROS(TFRT_COMPLEX128, DIMS(rows, bins));
  for (int64_t k = 0; k < result->count; k++) {
    for (int64_t i = 0; i < x->count; i++) {
      double turns = (double)(k / bins * (i / columns) % rows) / (double)rows +
                     (double)(k % bins * (i % columns) % columns) / (double)columns;
      double complex value =
          x->dtype == TFRT_FLOAT64 ? ((double *)x->data)[i] : ((double complex *)x->data)[i];
      ((double complex *)result->data)[k] += value * cexp(-2 * M_PI * I * turns);
    }
  }
  return result;
}

START_TEST(transforms_every_length_and_back) {
  for (int32_t n = 1; n <= 512; n = n < 80 ? n + 1 : n == 80 ? 400 : n + 112) {
    tfrt_tensor *z = test_random_tensor(TFRT_COMPLEX128, DIMS(1, n)), *spectrum = summed(z, n);
    ASSERT_NEAR(RUN("FFT", INPUTS(z)), spectrum, 1e-12);
    ASSERT_NEAR(RUN("IFFT", INPUTS(spectrum)), z, 1e-12);
    tfrt_tensor *x = test_random_tensor(TFRT_FLOAT64, DIMS(1, n)), *length = I32(DIMS(1), n);
    spectrum = summed(x, n / 2 + 1);
    ASSERT_NEAR(RUN("RFFT", INPUTS(x, length), DOUBLES, .constants = n & 2), spectrum, 1e-12);
    ASSERT_NEAR(RUN("IRFFT", INPUTS(spectrum, length), DOUBLES, .constants = n & 2), x, 1e-12);
  }
}
END_TEST

START_TEST(transforms_two_axes) {
  int32_t rows = 3 + _i, columns = 6 - _i;
  tfrt_tensor *z = test_random_tensor(TFRT_COMPLEX128, DIMS(rows, columns)),
              *spectrum = summed(z, columns);
  ASSERT_NEAR(RUN("FFT2D", INPUTS(z)), spectrum, 1e-12);
  ASSERT_NEAR(RUN("IFFT2D", INPUTS(spectrum)), z, 1e-12);
  tfrt_tensor *x = test_random_tensor(TFRT_FLOAT64, DIMS(rows, columns)),
              *lengths = I32(DIMS(2), rows, columns);
  spectrum = summed(x, columns / 2 + 1);
  ASSERT_NEAR(RUN("RFFT2D", INPUTS(x, lengths), DOUBLES, .constants = 2), spectrum, 1e-12);
  ASSERT_NEAR(RUN("IRFFT2D", INPUTS(spectrum, lengths), DOUBLES), x, 1e-12);
}
END_TEST

START_TEST(crops_a_batch_of_float32_signals) {
  tfrt_tensor *x = test_random_tensor(TFRT_FLOAT32, DIMS(50, 300)), *length = I32(DIMS(1), 256);
  ASSERT_NEAR(RUN("IRFFT", INPUTS(RUN("RFFT", INPUTS(x, length)), length)),
              RUN("Slice", INPUTS(x, I32(DIMS(2), 0, 0), I32(DIMS(2), 50, 256))), 1e-6);
  ASSERT_INVALID("301 does not suit axis 1", "RFFT", INPUTS(x, I32(DIMS(1), 301)));
  ASSERT_INVALID("-1 does not suit", "RFFT", INPUTS(x, I32(DIMS(1), -1)), .constants = 2);
  ASSERT_INVALID("rank 3 or more", "RFFT3D", INPUTS(x, I32(DIMS(3), 1, 1, 1)));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, transforms_every_length_and_back);
  tcase_add_loop_test(tests, transforms_two_axes, 0, 3);
  tcase_add_test(tests, crops_a_batch_of_float32_signals);
}

/* From a WAV file to its spectrogram and its cepstrum. */
#include <complex.h>
#include <math.h>

#include "ops/array/layout.h"

/* Two channels of 16 bits at 8 kHz. */
#define HEADER "RIFF\0\0\0\0WAVE"
#define FIELDS "\2\0\x40\x1F\0\0\0\x7D\0\0\4\0\x10\0"
#define FORMAT "fmt \x10\0\0\0\1\0" FIELDS
#define SAMPLES "data\x08\0\0\0\0\x40\0\x80\0\x20\0\xE0"
#define FILE_OF(text) \
  { text, sizeof(text) - 1 }

static tfrt_tensor *contents(tfrt_bytes file) {
  tfrt_tensor *tensor;
  ASSERT_OK(
      tfrt_tensor_from(tfrt_memory_pool(test_memory()), TFRT_STRING, 0, NULL, &file, &tensor));
  test_defer(tfrt_tensor_cleanup, tensor);
  return tensor;
}

START_TEST(decodes_a_wav_file_however_it_was_saved) {
  static const tfrt_bytes files[] = {
      FILE_OF(HEADER FORMAT SAMPLES),
      FILE_OF(HEADER "JUNK\2\0\0\0xx" FORMAT SAMPLES "id3 "),
      FILE_OF(HEADER FORMAT "LIST\1\0\0\0x\0" SAMPLES),
      FILE_OF(HEADER FORMAT "LIST\1\0\0\0x" SAMPLES),
      FILE_OF(HEADER "fmt \x1A\0\0\0\xFE\xFF" FIELDS "\0\0\0\0\0\0\0\0\1\0" SAMPLES),
  };
  for (size_t i = 0; i < TFRT_COUNT_OF(files); i++) {
    tfrt_tensor **out = RUN_ALL("DecodeWav", INPUTS(contents(files[i])));
    ASSERT_TENSOR(out[0], F32(DIMS(2, 2), 0.5F, -1, 0.25F, -0.25F));
    ASSERT_TENSOR(out[1], int_scalar(8000));
  }
  ASSERT_TENSOR(RUN("DecodeWav", INPUTS(contents(files[0])),
                    ATTRS(INT_ATTR("desired_channels", 3), INT_ATTR("desired_samples", 3))),
                F32(DIMS(3, 3), 0.5F, -1, -1, 0.25F, -0.25F, -0.25F, 0, 0, 0));
  ASSERT_TENSOR(RUN("DecodeWav", INPUTS(contents(files[0])),
                    ATTRS(INT_ATTR("desired_channels", 1), INT_ATTR("desired_samples", 1))),
                F32(DIMS(1, 1), 0.5F));
}
END_TEST

START_TEST(says_what_is_wrong_with_a_wav_file) {
  static const struct {
    tfrt_bytes file;
    const char *message;
  } cases[] = {
      {FILE_OF("ID3\4 is how an MP3 starts"), "no WAV file"},
      {FILE_OF(HEADER SAMPLES), "no 'fmt ' chunk"},
      {FILE_OF(HEADER FORMAT), "no 'data' chunk"},
      {FILE_OF(HEADER "fmt \2\0\0\0\1\0" SAMPLES), "format has 2 bytes"},
      {FILE_OF(HEADER "fmt \x10\0\0\0\3\0" FIELDS SAMPLES), "in encoding 3"},
      {FILE_OF(HEADER "fmt \x10\0\0\0\1\0\0\0\x40\x1F\0\0\0\0\0\0\0\0\x10\0"), "0 channels"},
      {FILE_OF(HEADER FORMAT "data\x08\0\0\0\0\0"), "has 8 bytes, but 2 remain"},
  };
  for (size_t i = 0; i < TFRT_COUNT_OF(cases); i++) {
    ASSERT_INVALID(cases[i].message, "DecodeWav", INPUTS(contents(cases[i].file)));
  }
  for (tfrt_bytes cut = FILE_OF(HEADER FORMAT SAMPLES); cut.size--;) {
    ASSERT_INVALID("WAV file", "DecodeWav", INPUTS(contents(cut)));
  }
}
END_TEST

START_TEST(a_spectrogram_is_the_transform_of_windowed_frames) {
  enum { SIZE = 6, STRIDE = 4, LENGTH = 8, BINS = 5, FRAMES = 3 };
  tfrt_tensor *audio = test_random_tensor(TFRT_FLOAT32, DIMS(17, 2));
  tfrt_tensor *expected = ZEROS(TFRT_FLOAT32, DIMS(2, FRAMES, BINS));
  for (int i = 0; i < expected->count; i++) {
    int bin = i % BINS, frame = i / BINS % FRAMES, channel = i / BINS / FRAMES;
    double complex sum = 0;
    for (int t = 0; t < SIZE; t++) {
      sum += tfrt_tensor_real_at(audio, (frame * STRIDE + t) * 2 + channel) *
             pow(sin(M_PI * t / SIZE), 2) * cexp(-2 * M_PI * I * bin * t / LENGTH);
    }
    tfrt_store_real(expected, i, pow(cabs(sum), 1 + _i));
  }
#define FRAMING(size) INT_ATTR("window_size", size), INT_ATTR("stride", STRIDE)
  ASSERT_NEAR(RUN("AudioSpectrogram", INPUTS(audio),
                  ATTRS(FRAMING(SIZE), BOOL_ATTR("magnitude_squared", _i))),
              expected, 1e-6);
  ASSERT_TENSOR(RUN("AudioSpectrogram", INPUTS(audio), ATTRS(FRAMING(18))),
                ZEROS(TFRT_FLOAT32, DIMS(2, 0, 17)));
  ASSERT_INVALID("window_size is 1", "AudioSpectrogram", INPUTS(audio), ATTRS(FRAMING(1)));
  ASSERT_FAILS(TRY_RUN("AudioSpectrogram", INPUTS(audio), ATTRS(FRAMING(1 << 17))),
               TFRT_UNIMPLEMENTED, "the limit is 65536");
}
END_TEST

static double mels(double hz) { return 1127 * log(1 + hz / 700); }

START_TEST(a_cepstrum_is_the_cosine_transform_of_mel_bands) {
  enum { BINS = 33, BIN_HZ = 125, BANDS = 6, COEFFICIENTS = 4 };
  tfrt_tensor *powers = ZEROS(TFRT_FLOAT32, DIMS(1, 2, BINS));
  tfrt_tensor *expected = ZEROS(TFRT_FLOAT32, DIMS(1, 2, COEFFICIENTS));
  for (int bin = 0; bin < BINS; bin++) tfrt_store_real(powers, bin, 2 + test_random_float());
  double spacing = (mels(4000) - mels(20)) / (BANDS + 1);
  float *sums = expected->data;
  for (int band = 0; band < BANDS; band++) {
    double energy = 0;
    for (int bin = 1; bin < BINS; bin++) {
      double distance = fabs((mels(bin * BIN_HZ) - mels(20)) / spacing - (band + 1));
      energy += sqrt(tfrt_tensor_real_at(powers, bin)) * fmax(1 - distance, 0);
    }
    for (int k = 0; k < COEFFICIENTS; k++) {
      sums[k] += (float)(sqrt(2.0 / BANDS) * cos(M_PI * k * (band + 0.5) / BANDS) * log(energy));
    }
  }
  sums[COEFFICIENTS] = (float)(sqrt(2.0 * BANDS) * log(1e-12)); /* The second frame is silent. */
#define SIZES(bands, coefficients)                   \
  ATTRS(INT_ATTR("filterbank_channel_count", bands), \
        INT_ATTR("dct_coefficient_count", coefficients))
  ASSERT_NEAR(RUN("Mfcc", INPUTS(powers, int_scalar(8000)), SIZES(BANDS, COEFFICIENTS)), expected,
              1e-5);
  ASSERT_INVALID("reaches only 3000", "Mfcc", INPUTS(powers, int_scalar(6000)));
  ASSERT_INVALID("must be positive", "Mfcc", INPUTS(powers, int_scalar(0)));
  ASSERT_INVALID("dct_coefficient_count is 3", "Mfcc", INPUTS(powers, int_scalar(8000)),
                 SIZES(2, 3));
  ASSERT_FAILS(TRY_RUN("Mfcc", INPUTS(powers, int_scalar(8000)), SIZES(2000, 3)),
               TFRT_UNIMPLEMENTED, "the limit is 1024");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, decodes_a_wav_file_however_it_was_saved);
  tcase_add_test(tests, says_what_is_wrong_with_a_wav_file);
  tcase_add_loop_test(tests, a_spectrogram_is_the_transform_of_windowed_frames, 0, 2);
  tcase_add_test(tests, a_cepstrum_is_the_cosine_transform_of_mel_bands);
}

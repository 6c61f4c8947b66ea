/* The CTC decoders, against a sum over every alignment. */
#include <math.h>

#include "ops/array/layout.h"

START_TEST(greedy_decoding_drops_blanks_and_repeats) {
  /* The best classes are 0, 0, 2, 0 in the first sequence, and 1, 1 in the second. */
  tfrt_tensor *scores =
      F32(DIMS(4, 2, 3), 1, 0, 0, 0, 2, 0, 1, 1, 0, 0, 3, 0, 0, 0, 1, 9, 0, 0, 1, 0, 0, 9, 0, 0);
  tfrt_tensor *lengths = I32(DIMS(2), 4, 2);
  tfrt_tensor **out = RUN_ALL("CTCGreedyDecoder", INPUTS(scores, lengths),
                              ATTRS(BOOL_ATTR("merge_repeated", true)));
  ASSERT_TENSOR(out[0], I64(DIMS(3, 2), 0, 0, 0, 1, 1, 0));
  ASSERT_TENSOR(out[1], I64(DIMS(3), 0, 0, 1));
  ASSERT_TENSOR(out[2], I64(DIMS(2), 2, 2));
  ASSERT_TENSOR(out[3], F32(DIMS(2, 1), -4, -5));
  out = RUN_ALL("CTCGreedyDecoder", INPUTS(scores, lengths), ATTRS(INT_ATTR("blank_index", 0)));
  ASSERT_TENSOR(out[1], I64(DIMS(3), 2, 1, 1));
  ASSERT_INVALID("blank_index is 3", "CTCGreedyDecoder", INPUTS(scores, lengths),
                 ATTRS(INT_ATTR("blank_index", 3)));
  ASSERT_FAILS(TRY_RUN("CTCGreedyDecoder", INPUTS(scores, I32(DIMS(2), 5, 2))),
               TFRT_FAILED_PRECONDITION, "2 lengths of at most 4");
}
END_TEST

#define BEAM(width, paths)                                           \
  ATTRS(INT_ATTR("beam_width", width), INT_ATTR("top_paths", paths), \
        BOOL_ATTR("merge_repeated", false))

/* With two labels, a labelling's number is its bits after a leading one. */
START_TEST(a_wide_beam_finds_the_likeliest_labellings) {
  enum { STEPS = 5, CLASSES = 3, BLANK = 2, ALIGNMENTS = 243, LABELLINGS = 2 << STEPS, PATHS = 4 };
  tfrt_tensor *logits = test_random_tensor(TFRT_FLOAT32, DIMS(STEPS, 1, CLASSES));
  double odds[LABELLINGS] = {0}, total = 0;
  for (int alignment = 0; alignment < ALIGNMENTS; alignment++) {
    int number = 1;
    double sum = 0;
    for (int step = 0, rest = alignment, previous = BLANK; step < STEPS; step++, rest /= CLASSES) {
      int label = rest % CLASSES;
      sum += tfrt_tensor_real_at(logits, step * CLASSES + label);
      if (label != BLANK && label != previous) number = 2 * number + label;
      previous = label;
    }
    odds[number] += exp(sum);
    total += exp(sum);
  }
  tfrt_tensor **out =
      RUN_ALL("CTCBeamSearchDecoder", INPUTS(logits, I32(DIMS(1), STEPS)), BEAM(LABELLINGS, PATHS));
  for (int path = 0; path < PATHS; path++) {
    int64_t best = 0, found = 1;
    for (int i = 0; i < LABELLINGS; i++) best = odds[i] > odds[best] ? i : best;
    const tfrt_tensor *labels = out[PATHS + path];
    for (int i = 0; i < labels->count; i++) found = 2 * found + tfrt_tensor_int_at(labels, i);
    ck_assert_int_eq(found, best);
    ck_assert_double_eq_tol(tfrt_tensor_real_at(out[3 * PATHS], path), log(odds[best] / total),
                            1e-5);
    odds[best] = 0;
  }
}
END_TEST

START_TEST(a_narrow_beam_prunes_as_tensorflow_s_does) {
  tfrt_tensor *logits = ZEROS(TFRT_FLOAT32, DIMS(12, 2, 5));
  for (int i = 0; i < logits->count; i++) tfrt_store_real(logits, i, 2 * sin(i * i));
  tfrt_tensor **out =
      RUN_ALL("CTCBeamSearchDecoder", INPUTS(logits, I32(DIMS(2), 12, 9)), BEAM(3, 1));
  ASSERT_TENSOR(out[1], I64(DIMS(13), 1, 3, 2, 1, 2, 3, 3, 2, 1, 0, 1, 0, 1));
  ASSERT_TENSOR(out[2], I64(DIMS(2), 2, 7));
  ASSERT_NEAR(out[3], F32(DIMS(2, 1), -6.20483F, -4.60617F), 1e-5);
  ASSERT_INVALID("sequence 1 holds only 1", "CTCBeamSearchDecoder",
                 INPUTS(logits, I32(DIMS(2), 12, 0)), BEAM(3, 2));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, greedy_decoding_drops_blanks_and_repeats);
  tcase_add_test(tests, a_wide_beam_finds_the_likeliest_labellings);
  tcase_add_test(tests, a_narrow_beam_prunes_as_tensorflow_s_does);
}

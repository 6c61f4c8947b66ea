/* Between strings and code points. */
#include "support/op_test.h"

#define FROM(name) STRING_ATTR("input_encoding", name)
#define TO(name) STRING_ATTR("output_encoding", name)

START_TEST(decoding_gives_points_and_their_offsets) {
  tfrt_tensor **out = RUN_ALL("UnicodeDecodeWithOffsets", INPUTS(STRINGS(DIMS(3), "aé€😀", "", "b")),
                              ATTRS(FROM("utf8")));
  ASSERT_TENSOR(out[0], I64(DIMS(4), 0, 4, 4, 5));
  ASSERT_TENSOR(out[1], I32(DIMS(5), 'a', 0xE9, 0x20AC, 0x1F600, 'b'));
  ASSERT_TENSOR(out[2], I64(DIMS(5), 0, 1, 3, 6, 0));
}
END_TEST

START_TEST(each_maximal_ill_formed_subpart_is_one_error) {
  tfrt_tensor *broken = STRINGS(DIMS(4), "\xe2\x82y", "\xc0\xaf", "\xed\xa0\x80", "\t\xf0\x9f");
  ASSERT_TENSOR(RUN("UnicodeTranscode", INPUTS(broken),
                    ATTRS(FROM("UTF-8"), TO("UTF-8"), INT_ATTR("replacement_char", '?'))),
                STRINGS(DIMS(4), "?y", "??", "???", "\t?"));
  ASSERT_TENSOR(RUN_ALL("UnicodeDecode", INPUTS(broken),
                        ATTRS(FROM("UTF-8"), STRING_ATTR("errors", "ignore"),
                              BOOL_ATTR("replace_control_characters", true)))[1],
                I32(DIMS(1), 'y'));
  ASSERT_FAILS(TRY_RUN("UnicodeDecode", INPUTS(broken),
                       ATTRS(FROM("UTF-8"), STRING_ATTR("errors", "strict"))),
               TFRT_INVALID_ARGUMENT, "ill-formed at byte 0");
  ASSERT_FAILS(TRY_RUN("UnicodeDecode", INPUTS(broken), ATTRS(FROM("Shift-JIS"))),
               TFRT_UNIMPLEMENTED, "Shift-JIS");
}
END_TEST

START_TEST(every_encoding_reads_back_what_it_wrote) {
  const char *name = (const char *[]){"UTF-8", "UTF-16-BE", "UTF-32-BE"}[_i];
  int32_t points[400];
  for (size_t i = 0; i < TFRT_COUNT_OF(points); i++) {
    points[i] = (int32_t)(test_random() % (i % 2 ? 0xD800 : 0x900) +
                          (i % 3 ? 0 : test_random() % 17 << 16));
  }
  tfrt_tensor *values = test_tensor(TFRT_INT32, DIMS(400), points, 400),
              *splits = I64(DIMS(3), 0, 7, 400);
  tfrt_tensor *text = RUN("UnicodeEncode", INPUTS(values, splits), ATTRS(TO(name)));
  tfrt_tensor **out = RUN_ALL("UnicodeDecode", INPUTS(text), ATTRS(FROM(name)));
  ASSERT_TENSOR(out[0], splits);
  ASSERT_TENSOR(out[1], values);
}
END_TEST

START_TEST(encoding_replaces_what_is_no_character) {
  tfrt_tensor *values = I32(DIMS(4), 0x20AC, 0xD800, -1, 0x110000);
  ASSERT_TENSOR(RUN("UnicodeEncode", INPUTS(values, I64(DIMS(2), 0, 4)),
                    ATTRS(TO("UTF-8"), INT_ATTR("replacement_char", '?'))),
                STRINGS(DIMS(1), "€???"));
  ASSERT_FAILS(TRY_RUN("UnicodeEncode", INPUTS(values, I64(DIMS(3), 0, 9, 4)), ATTRS(TO("UTF-8"))),
               TFRT_INVALID_ARGUMENT, "must not fall");
}
END_TEST

START_TEST(scripts_have_icus_numbers) {
  ASSERT_TENSOR(
      RUN("UnicodeScript", INPUTS(I32(DIMS(7), 'a', '1', 0xE9, 0x416, 0x65E5, 0xE000, -1))),
      I32(DIMS(7), 25, 0, 25, 8, 17, 103, -1));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, every_encoding_reads_back_what_it_wrote, 0, 3);
  tcase_add_test(tests, decoding_gives_points_and_their_offsets);
  tcase_add_test(tests, each_maximal_ill_formed_subpart_is_one_error);
  tcase_add_test(tests, encoding_replaces_what_is_no_character);
  tcase_add_test(tests, scripts_have_icus_numbers);
}

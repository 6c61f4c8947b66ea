/* Splitting, joining, cutting, case and formatting. */
#include "support/op_test.h"

#define TEXT(text) STRINGS(SCALAR, text)

START_TEST(split_treats_each_delimiter_byte_alike) {
  tfrt_tensor *lines = STRINGS(DIMS(3), "a, b", "", "c");
  tfrt_tensor **out = RUN_ALL("StringSplit", INPUTS(lines, TEXT(", ")));
  ASSERT_TENSOR(out[0], I64(DIMS(3, 2), 0, 0, 0, 1, 2, 0));
  ASSERT_TENSOR(out[1], STRINGS(DIMS(3), "a", "b", "c"));
  ASSERT_TENSOR(out[2], I64(DIMS(2), 3, 2));
  out = RUN_ALL("StringSplit", INPUTS(lines, TEXT(", ")), ATTRS(BOOL_ATTR("skip_empty", false)));
  ASSERT_TENSOR(out[1], STRINGS(DIMS(4), "a", "", "b", "c"));
  ASSERT_TENSOR(RUN_ALL("StringSplit", INPUTS(STRINGS(DIMS(1), "ab"), TEXT("")))[1],
                STRINGS(DIMS(2), "a", "b"));
  ASSERT_FAILS(TRY_RUN("StringSplit", INPUTS(TEXT("a"), TEXT(" "))), TFRT_INVALID_ARGUMENT,
               "must be a vector");
}
END_TEST

START_TEST(split_v2_follows_python) {
  tfrt_tensor *lines = STRINGS(DIMS(2), " a \t b c ", "");
  ASSERT_TENSOR(RUN_ALL("StringSplitV2", INPUTS(lines, TEXT("")))[1],
                STRINGS(DIMS(3), "a", "b", "c"));
  ASSERT_TENSOR(
      RUN_ALL("StringSplitV2", INPUTS(lines, TEXT("")), ATTRS(INT_ATTR("maxsplit", 1)))[1],
      STRINGS(DIMS(2), "a", "b c "));
  for (int i = 0; i < 2; i++) {
    tfrt_tensor *separator = TEXT(i ? "b" : "");
    ASSERT_TENSOR(
        RUN_ALL("StringSplitV2", INPUTS(lines, separator), ATTRS(INT_ATTR("maxsplit", 0)))[1],
        lines);
  }
  ASSERT_TENSOR(RUN_ALL("StringSplitV2", INPUTS(STRINGS(DIMS(2), "1<><>2", ""), TEXT("<>")))[1],
                STRINGS(DIMS(4), "1", "", "2", ""));
}
END_TEST

START_TEST(joining_the_tokens_of_any_text_gives_it_back) {
  for (int round = 0; round < 50; round++) {
    char text[2000] = "";
    for (int64_t i = test_random_between(0, sizeof text - 1); i-- > 0;)
      text[i] = "ab-"[test_random() % 3];
    tfrt_tensor *tokens = RUN_ALL("StringSplitV2", INPUTS(STRINGS(DIMS(1), text), TEXT("--")))[1];
    ASSERT_TENSOR(
        RUN("ReduceJoin", INPUTS(tokens, I32(SCALAR, 0)), ATTRS(STRING_ATTR("separator", "--"))),
        TEXT(text));
  }
}
END_TEST

START_TEST(joins_go_across_tensors_axes_and_segments) {
  tfrt_tensor *square = STRINGS(DIMS(2, 2), "a", "b", "c", "d");
  ASSERT_TENSOR(RUN("StringJoin", INPUTS(square, TEXT("x")), ATTRS(STRING_ATTR("separator", "_"))),
                STRINGS(DIMS(2, 2), "a_x", "b_x", "c_x", "d_x"));
  ASSERT_TENSOR(RUN("ReduceJoin", INPUTS(square, I32(DIMS(2), 0, 1))), TEXT("acbd"));
  ASSERT_TENSOR(
      RUN("ReduceJoin", INPUTS(square, I32(SCALAR, -1)), ATTRS(BOOL_ATTR("keep_dims", true))),
      STRINGS(DIMS(2, 1), "ab", "cd"));
  ASSERT_TENSOR(RUN("UnsortedSegmentJoin", INPUTS(square, I32(DIMS(2), 1, 1), I32(SCALAR, 2)),
                    ATTRS(STRING_ATTR("separator", ":"))),
                STRINGS(DIMS(2, 2), "", "", "a:c", "b:d"));
  ASSERT_FAILS(TRY_RUN("StringJoin", INPUTS(square, STRINGS(DIMS(1), "x"))), TFRT_INVALID_ARGUMENT,
               "[2,2] and [1]");
  ASSERT_FAILS(TRY_RUN("ReduceJoin", INPUTS(square, I32(SCALAR, 2))), TFRT_OUT_OF_RANGE,
               "no axis 2");
  ASSERT_FAILS(TRY_RUN("UnsortedSegmentJoin", INPUTS(square, I32(DIMS(2), 0, 2), I32(SCALAR, 2))),
               TFRT_INVALID_ARGUMENT, "segment id 2");
}
END_TEST

#define NGRAMS(pad_width, preserve, ...)                                 \
  ATTRS(STRING_ATTR("separator", " "), STRING_ATTR("left_pad", "<"),     \
        STRING_ATTR("right_pad", ">"), INT_ATTR("pad_width", pad_width), \
        BOOL_ATTR("preserve_short_sequences", preserve), INTS_ATTR("ngram_widths", __VA_ARGS__))

START_TEST(ngrams_pad_and_keep_short_rows) {
  tfrt_tensor *words = STRINGS(DIMS(3), "a", "b", "c"), *splits = I64(DIMS(3), 0, 2, 3);
  tfrt_tensor **out = RUN_ALL("StringNGrams", INPUTS(words, splits), NGRAMS(-1, false, 2));
  ASSERT_TENSOR(out[0], STRINGS(DIMS(5), "< a", "a b", "b >", "< c", "c >"));
  ASSERT_TENSOR(out[1], I64(DIMS(3), 0, 3, 5));
  ASSERT_TENSOR(RUN("StringNGrams", INPUTS(words, splits), NGRAMS(0, true, 3)),
                STRINGS(DIMS(2), "a b", "c"));
  ASSERT_FAILS(TRY_RUN("StringNGrams", INPUTS(words, I64(DIMS(2), 0, 4)), NGRAMS(0, false, 2)),
               TFRT_INVALID_ARGUMENT, "must end at");
}
END_TEST

START_TEST(substrings_count_bytes_or_characters) {
  tfrt_tensor *words = STRINGS(DIMS(2, 1), "hello", "日本語");
  ASSERT_TENSOR(RUN("StringLength", INPUTS(words)), I32(DIMS(2, 1), 5, 9));
  ASSERT_TENSOR(RUN("StringLength", INPUTS(words), ATTRS(STRING_ATTR("unit", "UTF8_CHAR"))),
                I32(DIMS(2, 1), 5, 3));
  ASSERT_TENSOR(RUN("Substr", INPUTS(words, I32(DIMS(3), 1, -1, 3), I32(DIMS(3), 1, 9, -1)),
                    ATTRS(STRING_ATTR("unit", "UTF8_CHAR"))),
                STRINGS(DIMS(2, 3), "e", "o", "", "本", "語", ""));
  ASSERT_TENSOR(RUN("Substr", INPUTS(words, I64(SCALAR, -3), I64(SCALAR, INT64_MAX))),
                STRINGS(DIMS(2, 1), "llo", "語"));
  ASSERT_FAILS(TRY_RUN("Substr", INPUTS(words, I64(SCALAR, 6), I64(SCALAR, 1))),
               TFRT_INVALID_ARGUMENT, "position 6");
  ASSERT_FAILS(TRY_RUN("Substr", INPUTS(words, I64(SCALAR, INT64_MIN), I64(SCALAR, 1))),
               TFRT_INVALID_ARGUMENT, "outside");
  ASSERT_TENSOR(RUN("StringStrip", INPUTS(STRINGS(DIMS(2), " \ta b\n", " "))),
                STRINGS(DIMS(2), "a b", ""));
}
END_TEST

START_TEST(case_is_ascii_unless_the_encoding_is_given) {
  tfrt_tensor *words = STRINGS(DIMS(3), "@AZ[`az{", "Straße", "ΟΔΟΣ ΐ");
  ASSERT_TENSOR(RUN("StringLower", INPUTS(words)),
                STRINGS(DIMS(3), "@az[`az{", "straße", "ΟΔΟΣ ΐ"));
  ASSERT_TENSOR(RUN("StringLower", INPUTS(words), ATTRS(STRING_ATTR("encoding", "utf-8"))),
                STRINGS(DIMS(3), "@az[`az{", "straße", "οδος ΐ"));
  ASSERT_TENSOR(RUN("StringUpper", INPUTS(words), ATTRS(STRING_ATTR("encoding", "utf-8"))),
                STRINGS(DIMS(3), "@AZ[`AZ{", "STRASSE", "ΟΔΟΣ \u0399\u0308\u0301"));
}
END_TEST

START_TEST(as_string_follows_printf) {
  ASSERT_TENSOR(RUN("AsString", INPUTS(I64(DIMS(3), INT64_MIN, 0, 42))),
                STRINGS(DIMS(3), "-9223372036854775808", "0", "42"));
  ASSERT_TENSOR(RUN("AsString", INPUTS(I32(SCALAR, -7)),
                    ATTRS(INT_ATTR("width", 4), STRING_ATTR("fill", "0"))),
                TEXT("-007"));
  ASSERT_TENSOR(RUN("AsString", INPUTS(F32(SCALAR, 2.5F))), TEXT("2.500000"));
  ASSERT_TENSOR(RUN("AsString", INPUTS(F64(SCALAR, 1250)),
                    ATTRS(BOOL_ATTR("scientific", true), INT_ATTR("precision", 2))),
                TEXT("1.25e+03"));
  ASSERT_TENSOR(RUN("StringLength", INPUTS(RUN("AsString", INPUTS(F64(SCALAR, -1e308))))),
                I32(SCALAR, 317));
  ASSERT_TENSOR(RUN("AsString", INPUTS(BOOLS(DIMS(2), true, false))),
                STRINGS(DIMS(2), "true", "false"));
  ASSERT_TENSOR(RUN("AsString", INPUTS(STRINGS(DIMS(2), "a", "long")), ATTRS(INT_ATTR("width", 3))),
                STRINGS(DIMS(2), "  a", "long"));
  ASSERT_TENSOR(
      RUN("AsString", INPUTS(TEXT("a")), ATTRS(INT_ATTR("width", 3), STRING_ATTR("fill", "-"))),
      TEXT("a  "));
  ASSERT_FAILS(TRY_RUN("AsString", INPUTS(I32(SCALAR, 1)), ATTRS(STRING_ATTR("fill", "n"))),
               TFRT_INVALID_ARGUMENT, "fill");
}
END_TEST

START_TEST(format_summarises_long_axes) {
  ASSERT_TENSOR(
      RUN("StringFormat",
          INPUTS(I32(DIMS(2, 3), 1, 2, 3, 4, 5, 6), STRINGS(DIMS(1), "a\"b"), F32(SCALAR, 0.5F)),
          ATTRS(STRING_ATTR("template", "%s, %s: %s!"), INT_ATTR("summarize", 1))),
      TEXT("[[1 ... 3]\n [4 ... 6]], [\"a\\\"b\"]: 0.5!"));
  ASSERT_TENSOR(
      RUN("StringFormat", INPUTS(TEXT("\1"), F32(SCALAR, 1234567), ZEROS(TFRT_INT32, DIMS(0))),
          ATTRS(STRING_ATTR("template", "%s %s %s"))),
      TEXT("\"\\001\" 1234567 []"));
  ASSERT_FAILS(TRY_RUN("StringFormat", INPUTS(TEXT("a")), ATTRS(STRING_ATTR("template", "%s%s"))),
               TFRT_INVALID_ARGUMENT, "2 placeholders for 1");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, split_treats_each_delimiter_byte_alike);
  tcase_add_test(tests, split_v2_follows_python);
  tcase_add_test(tests, joining_the_tokens_of_any_text_gives_it_back);
  tcase_add_test(tests, joins_go_across_tensors_axes_and_segments);
  tcase_add_test(tests, ngrams_pad_and_keep_short_rows);
  tcase_add_test(tests, substrings_count_bytes_or_characters);
  tcase_add_test(tests, case_is_ascii_unless_the_encoding_is_given);
  tcase_add_test(tests, as_string_follows_printf);
  tcase_add_test(tests, format_summarises_long_axes);
}

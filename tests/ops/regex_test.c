/* Regular expressions mean what they do in RE2. */
#include "support/op_test.h"

#define TEXT(text) STRINGS(SCALAR, text)

static const struct {
  const char *text, *pattern, *rewrite, *expected;
} replacements[] = {
    {"baaac", "a*", "-", "-b-c-"},
    {"é日", "", "|", "|é|日|"},
    {"one two", "(\\w+) (\\w+)", "\\2\\\\\\1 \\0", "two\\one one two"},
    {"ab", "(a)|(b)", "[\\2]", "[][b]"},
    {"ab", "a", "\\1", "ab"},
    {"a \v\tb", "\\s", "_", "a_\v_b"},
    {"a \v", "[\\S]", "_", "_ _"},
    {"\n\v", "\\v", "_", "\n_"},
    {"b\n", "b$", "_", "b\n"},
    {"a\rb\n", ".", "_", "___\n"},
    {"é1٣", "[\\w\\d]", "_", "é_٣"},
    {"a-.!", "[\\w-.]", "_", "___!"},
    {"a:]", "[:alpha:]", "_", "__]"},
    {"a{,2}", "a{,2}", "_", "_"},
    {"日、a", "\\p{Han}", "_", "_、a"},
    {"Aé1", "\\p{^Ll}", "_", "_é_"},
    {"A\n(?=", "\\101\\12\\Q(?=\\E", "_", "_"},
    {"a\xff"
     "a\xc3",
     "a|\\PL", "_", "_\xff_\xc3"},
    {"Éé", "(?i)é", "_", "__"},
    {"a1.B", "[[:^alpha:]]{1,2}?", "_", "a__B"},
    {"aAaaa", "(?P<two>\\x{61}{2,})", "<\\1>", "aA<aaa>"},
    {"a\na\na", "(?m)\\Aa|a\\z", "_", "_\na\n_"},
    {"a1b2c3", "\\w+?\\d", "_", "___"},
    {"xxxy", "^x|x+y", "_", "__"},
    /* The answers for ill-formed text are TensorFlow 2.19's. */
    {"x\xffx\xe2\x82x", "", "_", "_x_\xff_x_\xe2_\x82_x_"},
    {"x\xffx\xe2\x82x", "x*", "_", "_\xff_\xe2_\x82_"},
    {"x\xffx\xe2\x82x", "^x", "_", "_\xffx\xe2\x82x"},
    {"x\xffx\xe2\x82x", "\\Ax", "_", "_\xffx\xe2\x82x"},
    {"x\xffx\xe2\x82x", "x$", "_", "x\xffx\xe2\x82_"},
    {"x\xffx\xe2\x82x", "x\\z", "_", "x\xffx\xe2\x82_"},
    {"x\xffx\xe2\x82x", "\\b", "_", "_x_\xff_x_\xe2\x82_x_"},
    {"x\xffx\xe2\x82x", "\\B", "_", "x\xffx\xe2_\x82x"},
    {"\xffx\n\xff", "(?m)^", "_", "_\xffx\n_\xff"},
    {"\xffx\n\xff", "(?m)$", "_", "\xffx_\n\xff_"},
};

START_TEST(replacing_gives_what_re2_gives) {
  ASSERT_TENSOR(RUN("RegexReplace",
                    INPUTS(TEXT(replacements[_i].text), TEXT(replacements[_i].pattern),
                           TEXT(replacements[_i].rewrite)),
                    .constants = _i % 2 * 6),
                TEXT(replacements[_i].expected));
}
END_TEST

static const char *const refused[] = {
    "(a",   "[a",  "(a)\\1", "a(?=b)",    "(?<!a)b", "(?>a)",     "a++",    "(*ANY)a", "\\K",
    "(?R)", "a\\", "\\p{",   "\\p{Nope}", "\xff",    "\\p{Greek", "\\x{61", "[\\A]",   "a{2}{3}"};

START_TEST(what_re2_lacks_is_refused) {
  ASSERT_FAILS(
      TRY_RUN("RegexFullMatch", INPUTS(TEXT("a"), TEXT(refused[_i])), .constants = _i % 2 * 2),
      TFRT_INVALID_ARGUMENT, "in the pattern");
}
END_TEST

START_TEST(only_the_first_match_may_be_replaced) {
  ASSERT_TENSOR(RUN("StaticRegexReplace", INPUTS(STRINGS(DIMS(2), "xaa", "")),
                    ATTRS(STRING_ATTR("pattern", "a"), STRING_ATTR("rewrite", "b"),
                          BOOL_ATTR("replace_global", false))),
                STRINGS(DIMS(2), "xba", ""));
}
END_TEST

START_TEST(a_full_match_tries_every_alternative) {
  ASSERT_TENSOR(RUN("StaticRegexFullMatch", INPUTS(STRINGS(DIMS(4), "ab", "abc", "ab\n", "a\xff")),
                    ATTRS(STRING_ATTR("pattern", "a|ab"))),
                BOOLS(DIMS(4), true, false, false, false));
}
END_TEST

START_TEST(endless_backtracking_is_an_error) {
  ASSERT_FAILS(
      TRY_RUN("RegexFullMatch",
              INPUTS(TEXT("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"), TEXT("(a+)+"))),
      TFRT_RESOURCE_EXHAUSTED, "backtracks");
}
END_TEST

/* `count` times `filler`, and then `last`. */
static tfrt_tensor *long_text(size_t count, char filler, char last) {
  char *text = tfrt_allocate_zeroed(test_memory(), count + 2, 1);
  test_defer(tfrt_free, text);
  memset(text, filler, count);
  text[count] = last;
  return TEXT(text);
}

/* Each start, or each turn of the lazy group, scans all the spaces again. */
START_TEST(the_limit_counts_all_the_work_on_one_text) {
  static const char *const patterns[] = {"( +)$", "^(.*?) *$", "( *$| )"};
  test_environment()->engine->max_regex_steps = 1000;
  ASSERT_FAILS(
      TRY_RUN("RegexReplace", INPUTS(long_text(8000, ' ', 'x'), TEXT(patterns[_i]), TEXT(""))),
      TFRT_RESOURCE_EXHAUSTED, "max_regex_steps");
  ASSERT_TENSOR(
      RUN("RegexReplace", INPUTS(long_text(8000, ' ', ' '), TEXT(patterns[_i]), TEXT(""))),
      TEXT(""));
}
END_TEST

START_TEST(a_leading_run_is_tried_once) {
  static const char *const patterns[] = {"\\s+$", "^y| +$", "[^@]*?@|y", ".+y"};
  test_environment()->engine->max_regex_steps = 1000;
  tfrt_tensor *text = long_text(8000, ' ', 'x');
  ASSERT_TENSOR(RUN("RegexReplace", INPUTS(text, TEXT(patterns[_i]), TEXT(""))), text);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, replacing_gives_what_re2_gives, 0, TFRT_COUNT_OF(replacements));
  tcase_add_loop_test(tests, what_re2_lacks_is_refused, 0, TFRT_COUNT_OF(refused));
  tcase_add_test(tests, only_the_first_match_may_be_replaced);
  tcase_add_test(tests, a_full_match_tries_every_alternative);
  tcase_add_test(tests, endless_backtracking_is_an_error);
  tcase_add_loop_test(tests, the_limit_counts_all_the_work_on_one_text, 0, 3);
  tcase_add_loop_test(tests, a_leading_run_is_tried_once, 0, 4);
}

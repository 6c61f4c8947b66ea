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
};

START_TEST(replacing_gives_what_re2_gives) {
  ASSERT_TENSOR(RUN("RegexReplace",
                    INPUTS(TEXT(replacements[_i].text), TEXT(replacements[_i].pattern),
                           TEXT(replacements[_i].rewrite)),
                    .constants = _i % 2 * 6),
                TEXT(replacements[_i].expected));
}
END_TEST

static const char *const refused[] = {"(a",    "[a",   "(a)\\1",    "a(?=b)", "(?<!a)b",
                                      "(?>a)", "a++",  "(*ANY)a",   "\\K",    "(?R)",
                                      "a\\",   "\\p{", "\\p{Nope}", "\xff"};

START_TEST(what_re2_lacks_is_refused) {
  ASSERT_FAILS(TRY_RUN("RegexFullMatch", INPUTS(TEXT("a"), TEXT(refused[_i]))),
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

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, replacing_gives_what_re2_gives, 0, TFRT_COUNT_OF(replacements));
  tcase_add_loop_test(tests, what_re2_lacks_is_refused, 0, TFRT_COUNT_OF(refused));
  tcase_add_test(tests, only_the_first_match_may_be_replaced);
  tcase_add_test(tests, a_full_match_tries_every_alternative);
  tcase_add_test(tests, endless_backtracking_is_an_error);
}

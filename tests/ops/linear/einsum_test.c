/* Einsum, against a loop over every assignment of its labels. */
#include <stdio.h>

#include "support/op_test.h"

enum { LABELS = 5 };

static tfrt_tensor *tensor_for(const char *term, const int64_t *sizes, bool is_random) {
  int64_t dims[8];
  int rank = 0;
  for (; term[rank]; rank++) dims[rank] = sizes[term[rank] - 'a'];
  test_dims shape = {rank, dims};
  return is_random ? test_random_tensor(TFRT_FLOAT32, shape) : ZEROS(TFRT_FLOAT32, shape);
}

static float *element(tfrt_tensor *tensor, const char *term, const int64_t *at) {
  int64_t offset = 0;
  for (int i = 0; term[i]; i++) offset = offset * tensor->dims[i] + at[term[i] - 'a'];
  return (float *)tensor->data + offset;
}

/* `b` may be NULL. */
static void check_equation(const char *a, const char *b, const char *out) {
  int64_t sizes[LABELS], assignments = 1;
  for (int i = 0; i < LABELS; i++) {
    bool is_used = strchr(a, 'a' + i) || (b && strchr(b, 'a' + i));
    assignments *= sizes[i] = is_used ? test_random_between(1, 4) : 1;
  }
  tfrt_tensor *inputs[] = {tensor_for(a, sizes, true), tensor_for(b ? b : "", sizes, true)};
  tfrt_tensor *expected = tensor_for(out, sizes, false);
  for (int64_t n = 0; n < assignments; n++) {
    int64_t at[LABELS];
    for (int64_t i = 0, rest = n; i < LABELS; rest /= sizes[i++]) at[i] = rest % sizes[i];
    *element(expected, out, at) +=
        *element(inputs[0], a, at) * (b ? *element(inputs[1], b, at) : 1);
  }
  char equation[32];
  (void)snprintf(equation, sizeof equation, "%s%s%s->%s", a, b ? "," : "", b ? b : "", out);
  ASSERT_NEAR(RUN("Einsum", .inputs = inputs, .input_count = b ? 2 : 1,
                  .constants = test_random() & 2, ATTRS(STRING_ATTR("equation", equation))),
              expected, 1e-4);
}

static void random_term(char *term, const char *letters) {
  int64_t count = *letters ? test_random_between(0, 4) : 0;
  for (int64_t i = 0; i < count; i++) term[i] = letters[test_random() % strlen(letters)];
  term[count] = 0;
}

START_TEST(random_equations_match_plain_loops) {
  for (int round = 0; round < 1500; round++) {
    char a[8], b[8], used[16], out[8];
    random_term(a, "abcde");
    random_term(b, round % 5 ? "abcde" : "");
    (void)snprintf(used, sizeof used, "%s%s", a, b);
    random_term(out, used);
    check_equation(a, round % 5 ? b : NULL, out);
  }
}
END_TEST

START_TEST(dense_and_attention_equations_match_plain_loops) {
  for (int round = 0; round < 40; round++) {
    check_equation("abc", "cde", "abde");
    check_equation("abcd", "cde", "abe");
    check_equation("aecd", "abcd", "acbe");
    check_equation("acbe", "aecd", "abcd");
  }
}
END_TEST

START_TEST(an_ellipsis_broadcasts) {
  tfrt_tensor *a = F32(DIMS(2, 1, 2), 1, 2, 3, 4), *b = F32(DIMS(3, 2), 1, 0, 0, 1, 1, 1);
  ASSERT_TENSOR(RUN("Einsum", INPUTS(a, b), ATTRS(STRING_ATTR("equation", "...a,...a->..."))),
                F32(DIMS(2, 3), 1, 2, 3, 3, 4, 7));
  ASSERT_TENSOR(RUN("Einsum", INPUTS(I32(DIMS(2, 1, 2), 1, 2, 3, 4)),
                    ATTRS(STRING_ATTR("equation", "a...b->b...a"))),
                I32(DIMS(2, 1, 2), 1, 3, 2, 4));
}
END_TEST

START_TEST(bad_equations_and_shapes_are_named) {
  static const char *const cases[][2] = {{"ab,bc->ac", "for 'b'"},
                                         {"abc,cd->ad", "needs 3 dimensions"},
                                         {"ab,cb", "\"->\""},
                                         {"ab,cb->z", "'z' is in no input"},
                                         {"a..b,cb->a", "one \"...\""},
                                         {"ab->a", "its equation 1"},
                                         {"...b,cb->c", "output has none"}};
  tfrt_tensor *x = ZEROS(TFRT_FLOAT32, DIMS(2, 3));
  for (size_t i = 0; i < TFRT_COUNT_OF(cases); i++) {
    ASSERT_FAILS(TRY_RUN("Einsum", INPUTS(x, x), ATTRS(STRING_ATTR("equation", cases[i][0]))),
                 TFRT_INVALID_ARGUMENT, cases[i][1]);
  }
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, random_equations_match_plain_loops);
  tcase_add_test(tests, dense_and_attention_equations_match_plain_loops);
  tcase_add_test(tests, an_ellipsis_broadcasts);
  tcase_add_test(tests, bad_equations_and_shapes_are_named);
}

/* GELU, PReLU, layer norm and sums over a stack: what is recognised, and that the answers stay. */
#include "support/fusion.h"
#include "support/numbers.h"

typedef struct {
  const char *result, *op, *operands, *attributes;
} line;

typedef struct {
  const char *expected; /* An op that fusion makes; after "!", one that it must leave. */
  line lines[14];
} formula;

#define KEEP "keep_dims = true"
#define MEAN \
  { "%mean", "Mean", "%x0, %iaxis", KEEP }
#define SPREAD \
  {"%sum", "AddV2", "%variance, %epsilon"}, { "%s", "Rsqrt", "%sum" }
#define MOMENTS                                            \
  MEAN, {"%squares", "SquaredDifference", "%x0, %mean"}, { \
    "%variance", "Mean", "%squares, %iaxis", KEEP          \
  }
#define SCALED \
  {"%scale", "Mul", "%s, %gamma"}, { "%scaled", "Mul", "%x0, %scale" }
#define KERAS_3_SHIFT                                              \
  {"%minus", "Neg", "%mean"}, {"%moved", "Mul", "%minus, %scale"}, \
      {"%shift", "AddV2", "%moved, %beta"}, {                      \
    "%y", "AddV2", "%scaled, %shift"                               \
  }

static const formula formulas[] = {
    {"fused.gelu",
     {{"%a", "Mul", "%half, %x0"},
      {"%b", "RealDiv", "%x0, %root"},
      {"%c", "Erf", "%b"},
      {"%d", "AddV2", "%one, %c"},
      {"%y", "Mul", "%a, %d"}}},
    {"fused.gelu",
     {{"%a", "Neg", "%x0"},
      {"%b", "Mul", "%a, %rhalf"},
      {"%c", "Erfc", "%b"},
      {"%d", "Mul", "%half, %c"},
      {"%y", "Mul", "%x0, %d"}}},
    {"fused.gelu_tanh",
     {{"%a", "Pow", "%x0, %three"},
      {"%b", "Mul", "%cubic, %a"},
      {"%c", "AddV2", "%x0, %b"},
      {"%d", "Mul", "%slope, %c"},
      {"%e", "Tanh", "%d"},
      {"%f", "Add", "%e, %one"},
      {"%g", "Mul", "%half, %x0"},
      {"%y", "Mul", "%g, %f"}}},
    {"!fused.gelu",
     {{"%a", "Mul", "%half, %x0"},
      {"%b", "Mul", "%x0, %root"},
      {"%c", "Erf", "%b"},
      {"%d", "AddV2", "%one, %c"},
      {"%y", "Mul", "%a, %d"}}},
    {"fused.prelu",
     {{"%a", "Relu", "%x0"},
      {"%b", "Neg", "%x0"},
      {"%c", "Relu", "%b"},
      {"%d", "Mul", "%beta, %c"},
      {"%y", "Sub", "%a, %d"}}},
    {"fused.prelu",
     {{"%a", "Relu", "%x0"},
      {"%b", "Abs", "%x0"},
      {"%c", "Sub", "%x0, %b"},
      {"%d", "Mul", "%gamma, %c"},
      {"%e", "Mul", "%d, %half"},
      {"%y", "Add", "%a, %e"}}},
    {"fused.prelu",
     {{"%a", "Maximum", "%nil, %x0"},
      {"%b", "Minimum", "%x0, %nil"},
      {"%c", "Mul", "%b, %cubic"},
      {"%y", "AddV2", "%c, %a"}}},
    {"fused.prelu",
     {{"%when", "Greater", "%x0, %nil"},
      {"%a", "Mul", "%beta, %x0"},
      {"%y", "SelectV2", "%when, %x0, %a"}}},
    {"fused.prelu",
     {{"%when", "Greater", "%x0, %nil"},
      {"%a", "Mul", "%half, %x0"},
      {"%y", "Select", "%when, %x0, %a"}}},
    {"!fused.prelu",
     {{"%when", "Greater", "%x0, %half"},
      {"%a", "Mul", "%beta, %x0"},
      {"%y", "SelectV2", "%when, %x0, %a"}}},
    {"!fused.prelu",
     {{"%a", "Relu", "%x0"},
      {"%b", "Minimum", "%x1, %nil"},
      {"%c", "Mul", "%b, %beta"},
      {"%y", "AddV2", "%c, %a"}}},
    {"fused.layer_norm", {MOMENTS, SPREAD, SCALED, KERAS_3_SHIFT}},
    {"fused.layer_norm",
     {MOMENTS,
      SPREAD,
      SCALED,
      {"%moved", "Mul", "%mean, %scale"},
      {"%shift", "Sub", "%beta, %moved"},
      {"%y", "AddV2", "%scaled, %shift"}}},
    {"fused.layer_norm",
     {MEAN,
      {"%a", "Square", "%x0"},
      {"%b", "Mean", "%a, %iaxis", KEEP},
      {"%c", "Square", "%mean"},
      {"%variance", "Sub", "%b, %c"},
      SPREAD,
      SCALED,
      KERAS_3_SHIFT}},
    {"fused.layer_norm",
     {MEAN,
      {"%centered", "Sub", "%x0, %mean"},
      {"%a", "Square", "%centered"},
      {"%variance", "Mean", "%a, %iaxis", KEEP},
      {"%sum", "AddV2", "%variance, %epsilon"},
      {"%b", "Sqrt", "%sum"},
      {"%c", "RealDiv", "%centered, %b"},
      {"%y", "Mul", "%gamma, %c"}}},
    {"!fused.layer_norm",
     {MOMENTS,
      SPREAD,
      SCALED,
      {"%moved", "Mul", "%mean, %s"},
      {"%shift", "Sub", "%beta, %moved"},
      {"%y", "AddV2", "%scaled, %shift"}}},
    {"fused.elementwise",
     {{"%a", "Tanh", "%x0"}, {"%stack", "Pack", "%a, %x0, %x1"}, {"%y", "Mean", "%stack, %izero"}}},
    {"!fused.elementwise",
     {{"%a", "Tanh", "%x0"}, {"%stack", "Pack", "%a, %x0, %x1"}, {"%y", "Sum", "%stack, %iaxis"}}},
};

static test_pair *write_formula(const formula *written, int64_t width) {
  static const struct {
    const char *name;
    float value;
  } scalars[] = {{"%half", 0.5F},
                 {"%one", 1},
                 {"%three", 3},
                 {"%root", 1.41421356F},
                 {"%rhalf", 0.70710678F},
                 {"%cubic", 0.044715F},
                 {"%slope", 0.79788456F},
                 {"%epsilon", 0.01F},
                 {"%nil", 0}};
  test_pair *pair = test_pair_create();
  for (size_t i = 0; i < TFRT_COUNT_OF(scalars); i++) {
    test_pair_constant(pair, scalars[i].name, F32(SCALAR, scalars[i].value));
  }
  test_pair_constant(pair, "%iaxis", I32(DIMS(1), 1));
  test_pair_constant(pair, "%izero", I32(SCALAR, 0));
  test_pair_constant(pair, "%gamma", test_random_tensor(TFRT_FLOAT32, DIMS(1, width)));
  test_pair_constant(pair, "%beta", test_random_tensor(TFRT_FLOAT32, DIMS(width)));
  for (const line *next = written->lines; next->op; next++) {
    test_pair_op(pair, next->result, next->op, next->operands,
                 next->attributes ? next->attributes : "");
  }
  return pair;
}

static bool compare_on(const test_pair *pair, test_dims dims) {
  tfrt_tensor *x = test_random_tensor(TFRT_FLOAT32, dims);
  for (int64_t i = 0; i < x->count; i++) ((float *)x->data)[i] *= 4;
  return test_pair_compare(pair, x, test_random_tensor(TFRT_FLOAT32, dims), x, 2e-5);
}

START_TEST(formulas_are_recognised_and_right_for_any_shape) {
  tfrt_runtime *runtime = test_runtime_for((tfrt_isa)_i);
  const int64_t widths[] = {7, 16, 101, 2500};
  for (size_t round = 0; round < TFRT_COUNT_OF(formulas) * TFRT_COUNT_OF(widths); round++) {
    const formula *written = &formulas[round / TFRT_COUNT_OF(widths)];
    int64_t width = widths[round % TFRT_COUNT_OF(widths)];
    test_pair *pair = write_formula(written, width);
    test_pair_load(pair, runtime, "%y");
    bool is_left = written->expected[0] == '!';
    ck_assert_msg(test_count_ops(pair->fused, written->expected + is_left) == !is_left,
                  "formula %td", written - formulas);
    ck_assert(compare_on(pair, DIMS(test_random_between(1, 30), width)));
    ck_assert(compare_on(pair, DIMS(2, 9, width)));
    ck_assert(compare_on(pair, DIMS(3, 1)));
    ck_assert(compare_on(pair, DIMS(0, width)));
    (void)compare_on(pair, DIMS(2, width + 1));
    (void)compare_on(pair, DIMS(width));
  }
}
END_TEST

START_TEST(a_batch_norm_of_rows_is_a_layer_norm) {
  for (int is_plain = 0; is_plain < 2; is_plain++) {
    test_pair *pair = write_formula(&(formula){0}, 2);
    test_pair_constant(pair, "%ione", I32(SCALAR, 1));
    test_pair_constant(pair, "%irest", I32(SCALAR, -1));
    test_pair_constant(pair, "%zero", F32(SCALAR, 0));
    test_pair_op(pair, "%irows", "Size", "%x1", "");
    test_pair_op(pair, "%ishape", "Pack", "%ione, %irows, %irest, %ione", "");
    test_pair_op(pair, "%ilength", "Pack", "%irows", "");
    test_pair_op(pair, "%rows", "Reshape", "%x0, %ishape", "");
    test_pair_op(pair, "%ones", "Fill", is_plain ? "%ilength, %one" : "%ilength, %half", "");
    test_pair_op(pair, "%zeros", "Fill", "%ilength, %zero", "");
    test_pair_op(pair, "%y, %r1, %r2, %r3, %r4, %r5", "FusedBatchNormV3",
                 "%rows, %ones, %zeros, %x2, %x2",
                 "data_format = \"NCHW\", epsilon = 1.0e-03 : f32");
    test_pair_load(pair, test_runtime(TFRT_NO_WORKERS), "%y");
    ck_assert_uint_eq(test_count_ops(pair->fused, "fused.layer_norm"), is_plain);
    ck_assert(test_pair_compare(pair, test_random_tensor(TFRT_FLOAT32, DIMS(6, 19)),
                                ZEROS(TFRT_FLOAT32, DIMS(6)), ZEROS(TFRT_FLOAT32, DIMS(0)), 1e-5));
  }
}
END_TEST

START_TEST(a_select_still_refuses_what_the_slopes_would_broadcast) {
  test_pair *pair = test_pair_create();
  test_pair_constant(pair, "%nil", F32(SCALAR, 0));
  test_pair_constant(pair, "%slopes", F32(DIMS(2), 0.5F, 2));
  test_pair_op(pair, "%when", "Greater", "%x0, %nil", "");
  test_pair_op(pair, "%a", "Mul", "%slopes, %x0", "");
  test_pair_op(pair, "%y", "Select", "%when, %x0, %a", "");
  test_pair_load(pair, test_runtime(TFRT_NO_WORKERS), "%y");
  tfrt_tensor *fitting = F32(DIMS(2), -1, 3), *narrow = F32(DIMS(1), -1);
  ck_assert(test_pair_compare(pair, fitting, fitting, fitting, 0));
  ck_assert(!test_pair_compare(pair, narrow, narrow, narrow, 0));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_select_still_refuses_what_the_slopes_would_broadcast);
  ADD_ISA_TEST(tests, formulas_are_recognised_and_right_for_any_shape);
  tcase_add_test(tests, a_batch_norm_of_rows_is_a_layer_norm);
}

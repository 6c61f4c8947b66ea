/* A counted loop that takes several turns at once must end where one that takes them singly does.
 */
#include "ops/math/fused/program.h"
#include "support/fusion.h"
#include "support/numbers.h"

#define F "tensor<*xf32>"
#define I "tensor<*xi32>"
#define CARRIED I ", " I ", " F ", " F ", " F
#define ARGUMENTS "(%i: " I ", %n: " I ", %a: " F ", %b: " F ", %c: " F ")"
#define BINARY(op, operands, type, result) \
  "\"tf." op "\"(" operands ") : (" type ", " type ") -> " result "\n"
#define NUMBER(value) "\"tf.Const\"() {value = dense<" value "> : tensor<i32>} : () -> " I "\n"

/* The limit is the first input; the others are carried, and a third starts as the second. */
// clang-format off
static const char program[] =
    "func.func @main(%%limit: " F ", %%x: " F ", %%y: " F ") -> (" I ", " F ", " F ") {\n"
    "  %%start = " NUMBER("%d")
    "  %%n = \"tf.Cast\"(%%limit) : (" F ") -> " I "\n"
    "  %%r:5 = \"tf.While\"(%%start, %%n, %%x, %%y, %%x)"
    " {body = @body, cond = @cond, is_stateless = true} : (" CARRIED ") -> (" CARRIED ")\n"
    "  func.return %%r#0, %%r#2, %%r#3 : " I ", " F ", " F "\n"
    "}\n"
    "func.func private @cond%s -> tensor<*xi1> {\n"
    "  %%most = " NUMBER("1500")
    "  %%below = " BINARY("Less", "%%i, %%n", I, "tensor<*xi1>")
    "  %%allowed = " BINARY("Less", "%%i, %%most", I, "tensor<*xi1>")
    "  %%both = " BINARY("LogicalAnd", "%%below, %%allowed", "tensor<*xi1>", "tensor<*xi1>")
    "  func.return %s : tensor<*xi1>\n"
    "}\n"
    "func.func private @body%s -> (" CARRIED ") {\n"
    "  %%step = " NUMBER("%d")
    "  %%j = " BINARY("AddV2", "%%i, %%step", I, I)
    "  %%turn = \"tf.Cast\"(%%i) : (" I ") -> " F "\n"
    "  %%tally = " BINARY("Sub", "%%turn, %%a", F, F)
    "  %%scaled = " BINARY("Mul", "%%a, %%c", F, F)
    "  %%sum = " BINARY("AddV2", "%%scaled, %%b", F, F)
    "  %%bent = \"tf.Sin\"(%%sum) : (" F ") -> " F "\n"
    "  %%total = " BINARY("AddV2", "%%b, %%a", F, F)
    "  %%timed = " BINARY("Sub", "%%bent, %%turn", F, F)
    "  func.return %%j, %%n, %s : " CARRIED "\n"
    "}\n";
// clang-format on

static const struct {
  const char *condition;
  int step;
  const char *carried;
  bool is_fused;
} loops[] = {
    {"%below", 1, "%bent, %total, %c", true},      {"%both", 1, "%bent, %total, %c", true},
    {"%below", 1, "%bent, %bent, %bent", true},    {"%below", 2, "%bent, %total, %c", true},
    {"%below", 1, "%bent, %a, %c", false},         {"%below", 1, "%timed, %total, %c", true},
    {"%below", 1, "%timed, %total, %turn", false}, {"%below", 1, "%tally, %total, %c", true},
};

START_TEST(loops_end_on_the_same_turn_with_the_same_bits) {
  tfrt_runtime *runtime = test_runtime_for((tfrt_isa)_i);
  const float limits[] = {-9, -2, 0, 815, 816, 817, 2000};
  const int64_t widths[] = {1, 3, 8, 29, 70, 600};
  for (size_t l = 0; l < TFRT_COUNT_OF(loops); l++) {
    test_pair *pair = test_pair_create();
    tfrt_text_format(&pair->body, program, -3, ARGUMENTS, loops[l].condition, ARGUMENTS,
                     loops[l].step, loops[l].carried);
    test_pair_load_text(pair, runtime, tfrt_text_string(&pair->body));
    ck_assert_msg(test_count_ops(pair->fused, TFRT_FUSED_TURNS) == loops[l].is_fused, "loop %zu",
                  l);
    for (size_t round = 0; round < TFRT_COUNT_OF(limits) * TFRT_COUNT_OF(widths); round++) {
      tfrt_tensor *limit = F32(SCALAR, limits[round % TFRT_COUNT_OF(limits)]);
      tfrt_tensor *x =
          test_random_tensor(TFRT_FLOAT32, DIMS(widths[round % TFRT_COUNT_OF(widths)]));
      tfrt_tensor *y = test_random_tensor(TFRT_FLOAT32, round % 2 ? SCALAR : DIMS(1, x->count));
      ck_assert(test_pair_compare(pair, limit, x, y, 0));
      ck_assert(test_pair_compare(pair, limit, y, x, 0));
    }
  }
}
END_TEST

#define L "tensor<*xi64>"
#define STATE L ", " F ", " F ", " F

/* It counts from the first input to the second, which each test casts anew. */
// clang-format off
static const char strided_program[] =
    "func.func @main(%%from: " F ", %%to: " F ", %%x: " F ") -> (" L ", " F ") {\n"
    "  %%start = \"tf.Cast\"(%%from) : (" F ") -> " L "\n"
    "  %%r:4 = \"tf.While\"(%%start, %%to, %%x, %%x)"
    " {body = @body, cond = @cond, is_stateless = true} : (" STATE ") -> (" STATE ")\n"
    "  func.return %%r#0, %%r#2 : " L ", " F "\n"
    "}\n"
    "func.func private @cond(%%i: " L ", %%to: " F ", %%a: " F ", %%x: " F ") -> tensor<*xi1> {\n"
    "  %%n = \"tf.Cast\"(%%to) : (" F ") -> " L "\n"
    "  %%goes_on = " BINARY("%s", "%s", L, "tensor<*xi1>")
    "  func.return %%goes_on : tensor<*xi1>\n"
    "}\n"
    "func.func private @body(%%i: " L ", %%to: " F ", %%a: " F ", %%x: " F ") -> (" STATE ") {\n"
    "  %%step = \"tf.Const\"() {value = dense<%d> : tensor<i64>} : () -> " L "\n"
    "  %%j = " BINARY("%s", "%%i, %%step", L, L)
    "  %%invariant = \"tf.Atan\"(%%x) : (" F ") -> " F "\n"
    "  %%sum = " BINARY("AddV2", "%%a, %%invariant", F, F)
    "  %%bent = \"tf.Neg\"(%%sum) : (" F ") -> " F "\n"
    "  %%next = " BINARY("Sub", "%%x, %%bent", F, F)
    "  func.return %%j, %%to, %%next, %%x : " STATE "\n"
    "}\n";
// clang-format on

static const struct {
  const char *test, *operands, *move;
  int step, direction;
} strided_loops[] = {
    {"Less", "%i, %n", "AddV2", 7, 1},       {"LessEqual", "%i, %n", "Sub", -3, 1},
    {"Greater", "%i, %n", "Sub", 1, -1},     {"GreaterEqual", "%i, %n", "AddV2", -3, -1},
    {"GreaterEqual", "%n, %i", "Add", 1, 1}, {"Less", "%n, %i", "Sub", 2, -1},
};

START_TEST(a_counter_may_move_either_way_by_any_stride) {
  test_pair *pair = test_pair_create();
  tfrt_text_format(&pair->body, strided_program, strided_loops[_i].test, strided_loops[_i].operands,
                   strided_loops[_i].step, strided_loops[_i].move);
  test_pair_load_text(pair, test_runtime(TFRT_NO_WORKERS), tfrt_text_string(&pair->body));
  ck_assert_uint_eq(test_count_ops(pair->fused, TFRT_FUSED_TURNS), 1);
  for (int distance = -2; distance < 8000; distance += distance < 22 ? 1 : 1023) {
    tfrt_tensor *to = F32(SCALAR, (float)(5 + distance * strided_loops[_i].direction));
    ck_assert(test_pair_compare(pair, F32(SCALAR, 5), to, F32(DIMS(2), 1, -2), 0));
  }
}
END_TEST

START_TEST(a_counter_as_a_float_rounds_as_its_cast_does) {
  enum { START = (1 << 24) - 20 };
  test_pair *pair = test_pair_create();
  tfrt_text_format(&pair->body, program, START, ARGUMENTS, "%below", ARGUMENTS, 1,
                   "%timed, %total, %c");
  test_pair_load_text(pair, test_runtime(TFRT_NO_WORKERS), tfrt_text_string(&pair->body));
  ck_assert_uint_eq(test_count_ops(pair->fused, TFRT_FUSED_TURNS), 1);
  ck_assert(test_pair_compare(pair, F32(SCALAR, START + 100), F32(SCALAR, 1), F32(SCALAR, 1), 0));
}
END_TEST

START_TEST(a_deadline_still_stops_the_loop) {
  test_pair *pair = test_pair_create();
  tfrt_text_format(&pair->body, program, -3, ARGUMENTS, "%below", ARGUMENTS, 1, loops[0].carried);
  test_pair_load_text(pair, test_runtime(TFRT_NO_WORKERS), tfrt_text_string(&pair->body));
  tfrt_run_options options = {sizeof options, .timeout_ns = 1000000};
  ASSERT_FAILS(
      TRY_CALL(test_signature(pair->fused, "main"),
               INPUTS(F32(SCALAR, 2e9F), F32(SCALAR, 1), F32(SCALAR, 1)), .options = &options),
      TFRT_DEADLINE_EXCEEDED, "");
}
END_TEST

#define PAIR I ", " F

// clang-format off
static const char spelled_program[] =
    "func.func @main(%%i: " I ", %%a: " F ") -> " F " {\n"
    "  %%r:2 = \"tf.While\"(%%i, %%a)"
    " {body = @body, cond = @cond, is_stateless = true} : (" PAIR ") -> (" PAIR ")\n"
    "  func.return %%r#1 : " F "\n"
    "}\n"
    "func.func private @cond(%%i: " I ", %%a: " F ") -> tensor<*xi1> {\n"
    "  %%most = " NUMBER("5")
    "  %%below = " BINARY("Less", "%%i, %%most", I, "tensor<*xi1>")
    "  func.return %%below : tensor<*xi1>\n"
    "}\n"
    "func.func private @body(%%i: " I ", %%a: " F ") -> (" PAIR ") {\n"
    "  %%step = " NUMBER("1")
    "  %%j = " BINARY("AddV2", "%%i, %%step", I, I)
    "  %%b = \"fused.elementwise\"(%s) {steps = [0, 0, 0, 0], origins = [\"b\"], results = [1],"
    " constants = []} : (" I ") -> " F "\n"
    "  func.return %%j, %%b : " PAIR "\n"
    "}\n";
// clang-format on

START_TEST(a_spelled_out_run_that_reads_a_counter_is_refused) {
  test_pair *pair = test_pair_create();
  tfrt_text_format(&pair->body, spelled_program, _i ? "%j" : "%i");
  tfrt_model *model = test_program(test_runtime(TFRT_NO_WORKERS), tfrt_text_string(&pair->body));
  ASSERT_FAILS(TRY_CALL(test_signature(model, "main"), INPUTS(I32(SCALAR, 0), F32(SCALAR, 1))),
               TFRT_INVALID_ARGUMENT, "operand 0 must be float32");
}
END_TEST

void add_tests(TCase *tests) {
  ADD_ISA_TEST(tests, loops_end_on_the_same_turn_with_the_same_bits);
  tcase_add_loop_test(tests, a_counter_may_move_either_way_by_any_stride, 0,
                      TFRT_COUNT_OF(strided_loops));
  tcase_add_test(tests, a_counter_as_a_float_rounds_as_its_cast_does);
  tcase_add_loop_test(tests, a_spelled_out_run_that_reads_a_counter_is_refused, 0, 2);
  tcase_add_test(tests, a_deadline_still_stops_the_loop);
}

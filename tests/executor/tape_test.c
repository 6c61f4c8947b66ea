/* A tape must give the very bits that its instructions do. Those run while a trace is recorded. */
#include "executor/tape/tape.h"

#include "api/signature.h"
#include "support/fusion.h"
#include "support/threads.h"

/* Each makes $r, a matrix like $a and $b, through $0 to $9. A formula's ops are `name operands
 * {attributes} types`, with the operands' types and the result's as letters. */
typedef struct {
  const char *ops[8];
  bool needs_kernel;
} formula;

static const formula formulas[] = {
    {{"$r = Tanh $a {} FF"}},
    {{"$0 = Mul $a,$b {} FFF", "$1 = AddV2 $0,%row {} FFF", "$r = Sigmoid $1 {} FF"}},
    {{"$0 = Max $a,%last {keep_dims = true} FIF", "$r = Sub $b,$0 {} FFF"}},
    {{"$0 = Mean $a,%zero {} FIF", "$1 = Sum $b,%both {} FIF", "$2 = Mul $0,$1 {} FFF",
      "$r = Minimum $a,$2 {} FFF"}},
    {{"$r = LogSoftmax $a {} FF"}},
    {{"$r = MatMul $a,%weights {} FFF"}},
    {{"$0 = Relu $a {} FF", "$1 = MatMul $0,%weights {} FFF", "$2 = BiasAdd $1,%row {} FFF",
      "$r = AddV2 $2,$b {} FFF"}},
    {{"$0 = MatMul $a,$b {transpose_b = true} FFF", "$1 = MatMul $0,$b {} FFF",
      "$r = Sin $1 {} FF"}},
    {{"$0 = Cast $a {} FD", "$1 = Square $0 {} DD", "$2 = Sub $1,$0 {} DDD", "$r = Cast $2 {} DF"}},
    {{"$0 = Cast $a {} FI", "$1 = AddV2 $0,%last {} III", "$2 = FloorMod $1,%three {} III",
      "$r = Cast $2 {} IF"}},
    {{"$0 = Cast $a {} FI", "$1 = Less $0,%one {} IIB", "$2 = ReverseV2 $1,%both {} BIB",
      "$r = SelectV2 $2,$b,%row {} BFFF"}},
    {{"$0 = Cast $a {} FD", "$1 = Cast $b {} FD", "$2 = AddN $0,$1,$0 {} DDDD",
      "$3 = ClipByValue $2,$1,$0 {} DDDD", "$4 = LeakyRelu $3 {} DD", "$r = Cast $4 {} DF"}},
    {{"$0 = Cast $a {} FI", "$1 = Equal $0,%zero {incompatible_shape_error = false} IIB",
      "$2 = NotEqual $0,%both {incompatible_shape_error = false} IIB",
      "$3 = LogicalAnd $1,$2 {} BBB", "$r = SelectV2 $3,$a,$b {} BFFF"}},
    {{"$0 = Shape $a {} FI", "$1 = Reshape $b,%last {} FIF", "$2 = Roll $1,%three,%zero {} FIIF",
      "$r = Reshape $2,$0 {} FIF"}},
    {{"$0 = Shape $a {} FI", "$1 = Pad $b,%margins {} FIF", "$r = Slice $1,%both,$0 {} FIIF"}},
    {{"$0 = Neg $a {} FF", "$1 = Abs $b {} FF", "$2 = ConcatV2 $0,$1,%one {} FFIF",
      "$3 = Shape $a {} FI", "$r = Slice $2,%both,$3 {} FIIF"}},
    {{"$0 = Pack $a,$b {} FFF", "$r = GatherV2 $0,%one,%zero {} FIIF"}},
    {{"$0 = ZerosLike $a {} FF", "$1 = Exp $0 {} FF", "$r = Sub $1,$b {} FFF"}},
    {{"$0 = Shape $a {} FI", "$1 = Min $b,%both {} FIF", "$r = Fill $0,$1 {} IFF"}},
    {{"$0 = Sum $a,%both {} FIF", "$1 = Sum $b,%both {} FIF", "$2 = Less $0,$1 {} FFB",
      "$r = If $2,$a,$b {then_branch = @blend, else_branch = @second} BFFF"}},
    {{"$r = Cumsum $a,%one {} FIF"}, .needs_kernel = true},
    {{"$0 = Cast $a {} FH", "$1 = Neg $0 {} HH", "$r = Cast $1 {} HF"}, .needs_kernel = true},
    /* The shape between depends on the values. */
    {{"$0 = Less $a,$b {} FFB", "$1 = Where $0 {} BL", "$2 = Cast $1 {} LF", "$3 = Cos $2 {} FF",
      "$4 = Sum $3,%both {} FIF", "$r = Maximum $a,$4 {} FFF"},
     .needs_kernel = true},
};

enum { WIDTH = 12, VALUES = 14 };

static void add_text(tfrt_text *text, const char *from, size_t size, int r, int a, int b) {
  for (const char *at = from; at < from + size; at++) {
    if (*at != '$') {
      tfrt_text_append(text, at, 1);
    } else if (*++at <= '9') {
      tfrt_text_format(text, "%%t%d_%c", r, *at);
    } else {
      tfrt_text_format(text, "%%v%d", *at == 'r' ? r : *at == 'a' ? a : b);
    }
  }
}

static void add_formula(tfrt_text *text, const formula *chosen, int r, int a, int b) {
  for (const char *const *op = chosen->ops; *op; op++) {
    const char *name = *op + strlen("$r = "), *operands = strchr(name, ' ');
    const char *attributes = strchr(name, '{'), *types = strrchr(name, ' ') + 1;
    add_text(text, *op, (size_t)(name - *op), r, a, b);
    tfrt_text_format(text, "\"tf.%.*s\"(", (int)(operands - name), name);
    add_text(text, operands, (size_t)(attributes - operands), r, a, b);
    tfrt_text_format(text, ") %.*s: (", (int)(types - attributes), attributes);
    for (; types[1]; types++) tfrt_text_format(text, "!%c%s", *types, types[2] ? ", " : "");
    tfrt_text_format(text, ") -> !%c\n", *types);
  }
}

static void add_constants(test_pair *program) {
  test_pair_constant(program, "%row", test_random_tensor(TFRT_FLOAT32, DIMS(WIDTH)));
  test_pair_constant(program, "%weights", test_random_tensor(TFRT_FLOAT32, DIMS(WIDTH, WIDTH)));
  tfrt_text_add(
      &program->body,
      "%zero = \"tf.Const\"() {value = dense<0> : tensor<i32>} : () -> !I\n"
      "%one = \"tf.Const\"() {value = dense<1> : tensor<i32>} : () -> !I\n"
      "%three = \"tf.Const\"() {value = dense<3> : tensor<i32>} : () -> !I\n"
      "%last = \"tf.Const\"() {value = dense<-1> : tensor<1xi32>} : () -> !I\n"
      "%both = \"tf.Const\"() {value = dense<[0, 1]> : tensor<2xi32>} : () -> !I\n"
      "%margins = \"tf.Const\"() {value = dense<[[0, 0], [3, 1]]> : tensor<2x2xi32>} : () -> !I\n");
}

#define MORE_TYPES TYPES "!D = tensor<*xf64> !H = tensor<*xf16> !L = tensor<*xi64>\n"

/* @turn maps two matrices to two others. @main repeats it as often as its first input says. */
/* clang-format off */
static const char callers[] = MLIR(
    func.func @once(%n: !I, %x: !F, %y: !F) -> (!F, !F) {
      %r:2 = "tf.PartitionedCall"(%x, %y) {f = @turn} : (!F, !F) -> (!F, !F)
      return %r#0, %r#1 : !F, !F
    }
    func.func @main(%n: !I, %x: !F, %y: !F) -> (!F, !F) {
      %r:3 = "tf.While"(%n, %x, %y) {cond = @goes_on, body = @body} : (!I, !F, !F) -> (!I, !F, !F)
      return %r#1, %r#2 : !F, !F
    }
    func.func private @blend(%x: !F, %y: !F) -> !F {
      %last = "tf.Const"() {value = dense<-1> : tensor<1xi32>} : () -> !I
      %back = "tf.ReverseV2"(%x, %last) : (!F, !I) -> !F
      %soft = "tf.Softmax"(%y) : (!F) -> !F
      %sum = "tf.AddV2"(%back, %soft) : (!F, !F) -> !F
      return %sum : !F
    }
    func.func private @second(%x: !F, %y: !F) -> !F {
      return %y : !F
    }
    func.func private @goes_on(%n: !I, %x: !F, %y: !F) -> !B {
      %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> !I
      %more = "tf.Greater"(%n, %zero) : (!I, !I) -> !B
      return %more : !B
    }
    func.func private @body(%n: !I, %x: !F, %y: !F) -> (!I, !F, !F) {
      %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> !I
      %left = "tf.Sub"(%n, %one) : (!I, !I) -> !I
      %r:2 = "tf.PartitionedCall"(%x, %y) {f = @turn} : (!F, !F) -> (!F, !F)
      return %left, %r#0, %r#1 : !I, !F, !F
    });
/* clang-format on */

static test_pair *open_program(void) {
  test_pair *program = test_pair_create();
  tfrt_text_add(&program->body, MORE_TYPES);
  tfrt_text_add(&program->body, callers + strlen(TYPES));
  tfrt_text_add(&program->body, "\nfunc.func private @turn(%v0: !F, %v1: !F) -> (!F, !F) {\n");
  add_constants(program);
  return program;
}

static tfrt_model *close_program(test_pair *program, tfrt_runtime *runtime, int first, int second) {
  tfrt_text_format(&program->body, "return %%v%d, %%v%d : !F, !F\n}\n", first, second);
  return test_program(runtime, tfrt_text_string(&program->body));
}

static void compare(tfrt_runtime *runtime, const tfrt_signature *signature, int32_t turns,
                    int64_t rows) {
  test_call call = {signature,
                    INPUTS(I32(SCALAR, turns), test_random_tensor(TFRT_FLOAT32, DIMS(rows, WIDTH)),
                           test_random_tensor(TFRT_FLOAT32, DIMS(rows, WIDTH)))};
  tfrt_tensor **expected, **found;
  tfrt_trace *trace;
  ASSERT_OK(test_try_call(&call, &found));
  ASSERT_OK(tfrt_trace_start(runtime, 1));
  ASSERT_OK(test_try_call(&call, &expected));
  ASSERT_OK(tfrt_trace_stop(runtime, &trace));
  tfrt_trace_release(trace);
  ASSERT_TENSOR(found[0], expected[0]);
  ASSERT_TENSOR(found[1], expected[1]);
}

/* How many steps of that action the tapes in a function's idle frame have. */
static size_t count_steps(const tfrt_callable *callable, tfrt_tape_action action) {
  tfrt_frame *frame = tfrt_shelf_take(&callable->idle_frames);
  size_t count = 0;
  for (size_t i = 0; frame && i < callable->instruction_count; i++) {
    const tfrt_instruction *instruction = &callable->instructions[i];
    if (instruction->opcode == TFRT_WHILE) count += count_steps(instruction->callees[0], action);
    if (instruction->opcode != TFRT_TAPE) continue;
    const tfrt_tape_step *step = tfrt_tape_of(&frame->streams->context, instruction)->steps;
    for (; step; step++) {
      count += step->action == action;
      if (step->action == TFRT_TAPE_END || step->action == TFRT_TAPE_REPEAT) break;
    }
  }
  if (frame) tfrt_frame_give(frame);
  return count;
}

START_TEST(each_formula_is_all_steps_unless_it_needs_a_kernel) {
  tfrt_runtime *runtime = test_runtime_for((tfrt_isa)_i);
  for (size_t f = 0; f < TFRT_COUNT_OF(formulas); f++) {
    test_pair *program = open_program();
    add_formula(&program->body, &formulas[f], 2, 0, 1);
    for (int r = 3; r < VALUES; r++) add_formula(&program->body, &formulas[2], r, r - 1, r - 2);
    const tfrt_signature *loop =
        test_signature(close_program(program, runtime, VALUES - 1, 2), "main");
    compare(runtime, loop, 5, 2);
    ck_assert_msg(count_steps(loop->callable, TFRT_TAPE_REPEAT) == 1, "formula %zu", f);
    ck_assert_msg(!count_steps(loop->callable, TFRT_TAPE_KERNEL) == !formulas[f].needs_kernel,
                  "formula %zu", f);
  }
}
END_TEST

START_TEST(random_programs_give_the_same_bits_while_shapes_change) {
  test_seed_random((uint64_t)_i);
  tfrt_runtime *runtime = test_runtime_for((tfrt_isa)(_i % (tfrt_isa_best() + 1)));
  test_pair *program = open_program();
  int count = (int)test_random_between(3, VALUES);
  for (int r = 2; r < count; r++) {
    add_formula(&program->body, &formulas[test_random() % TFRT_COUNT_OF(formulas)], r,
                (int)test_random_between(r - 2, r - 1), (int)test_random_between(0, r - 1));
  }
  int other = (int)test_random_between(0, count - 1);
  tfrt_model *model = _i % 2 ? close_program(program, runtime, count - 1, other)
                             : close_program(program, runtime, other, count - 1);
  static const int64_t rows[] = {1, 1, 1, 3, 1, 2, 2, 2, 2, 50, 2, 7, 7, 7, 7, 7, 7, 1, 7};
  for (size_t i = 0; i < TFRT_COUNT_OF(rows); i++) {
    compare(runtime, test_signature(model, "once"), 0, rows[i]);
    compare(runtime, test_signature(model, "main"), (int32_t)test_random_between(0, 4), rows[i]);
  }
}
END_TEST

/* From %n down to 1, it adds 12 / (%n - %bad), and keeps the larger of two values first. */
/* clang-format off */
static const char divisions[] = MLIR(
    func.func @main(%n: !I, %bad: !I) -> !I {
      %r:4 = "tf.While"(%n, %bad, %n, %bad) {cond = @goes_on, body = @body} : (!I, !I, !I, !I) -> (!I, !I, !I, !I)
      return %r#2 : !I
    }
    func.func private @goes_on(%n: !I, %bad: !I, %a: !I, %b: !I) -> !B {
      %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> !I
      %more = "tf.NotEqual"(%n, %zero) : (!I, !I) -> !B
      return %more : !B
    }
    func.func private @body(%n: !I, %bad: !I, %a: !I, %b: !I) -> (!I, !I, !I, !I) {
      %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> !I
      %twelve = "tf.Const"() {value = dense<12> : tensor<i32>} : () -> !I
      %left = "tf.Sub"(%n, %one) : (!I, !I) -> !I
      %gap = "tf.Sub"(%n, %bad) : (!I, !I) -> !I
      %share = "tf.Div"(%twelve, %gap) : (!I, !I) -> !I
      %sum = "tf.AddV2"(%b, %share) : (!I, !I) -> !I
      %high = "tf.Maximum"(%sum, %a) : (!I, !I) -> !I
      %low = "tf.Minimum"(%sum, %a) : (!I, !I) -> !I
      return %left, %bad, %high, %low : !I, !I, !I, !I
    });
/* clang-format on */

START_TEST(a_kernel_on_a_tape_fails_with_its_name) {
  const tfrt_signature *loop = test_signature(test_program(test_runtime(0), divisions), "main");
  ASSERT_TENSOR(CALL(loop, INPUTS(I32(SCALAR, 4), I32(SCALAR, 0)))[0], I32(SCALAR, 19));
  ck_assert_uint_eq(count_steps(loop->callable, TFRT_TAPE_KERNEL), 1);
  ASSERT_FAILS(TRY_CALL(loop, INPUTS(I32(SCALAR, 900), I32(SCALAR, 7))), TFRT_INVALID_ARGUMENT,
               "Div");
  ASSERT_TENSOR(CALL(loop, INPUTS(I32(SCALAR, 4), I32(SCALAR, 0)))[0], I32(SCALAR, 19));
}
END_TEST

/* Each turn adds %n, or if that is %rare what @other makes of its arguments. */
/* clang-format off */
static const char rare_branch[] = MLIR(
    func.func @main(%n: !I, %rare: !I, %large: !I) -> !I {
      %r:4 = "tf.While"(%n, %rare, %large, %n) {cond = @goes_on, body = @body} : (!I, !I, !I, !I) -> (!I, !I, !I, !I)
      return %r#3 : !I
    }
    func.func private @goes_on(%n: !I, %rare: !I, %large: !I, %sum: !I) -> !B {
      %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> !I
      %more = "tf.Greater"(%n, %zero) : (!I, !I) -> !B
      return %more : !B
    }
    func.func private @body(%n: !I, %rare: !I, %large: !I, %sum: !I) -> (!I, !I, !I, !I) {
      %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> !I
      %left = "tf.Sub"(%n, %one) : (!I, !I) -> !I
      %is_rare = "tf.Equal"(%n, %rare) : (!I, !I) -> !B
      %term = "tf.If"(%is_rare, %n, %large) {then_branch = @other, else_branch = @usual} : (!B, !I, !I) -> !I
      %more = "tf.AddV2"(%sum, %term) : (!I, !I) -> !I
      return %left, %rare, %large, %more : !I, !I, !I, !I
    }
    func.func private @usual(%n: !I, %large: !I) -> !I {
      return %n : !I
    });
/* clang-format on */

START_TEST(an_arm_that_is_not_taken_has_no_effect) {
  static const char *const arms[] = {"\"tf.Range\"(%n, %large, %n) : (!I, !I, !I) -> !I",
                                     "\"tf.Reshape\"(%n, %large) : (!I, !I) -> !I",
                                     "\"tf.Pack\"(%n, %large) : (!I, !I) -> !I",
                                     "\"tf.Neg\"(%n) : (!I) -> !I"};
  test_pair *program = test_pair_create();
  tfrt_text_format(&program->body,
                   "%s\nfunc.func private @other(%%n: !I, %%large: !I) -> !I {\n"
                   "%%y = %s\nreturn %%y : !I\n}",
                   rare_branch, arms[_i]);
  const tfrt_signature *loop =
      test_signature(test_program(test_runtime(0), tfrt_text_string(&program->body)), "main");
  tfrt_tensor *n = I32(SCALAR, 4), *large = I32(SCALAR, INT32_MAX);
  ASSERT_TENSOR(CALL(loop, INPUTS(n, I32(SCALAR, -1), large))[0], I32(SCALAR, 14));
  ck_assert_uint_eq(count_steps(loop->callable, TFRT_TAPE_SKIP), _i == 3 ? 2 : 0);
  if (_i < 2) return;
  ASSERT_TENSOR(CALL(loop, INPUTS(n, I32(SCALAR, 2), I32(SCALAR, 100)))[0],
                _i == 2 ? I32(DIMS(2), 14, 112) : I32(SCALAR, 10));
}
END_TEST

START_TEST(a_deadline_ends_a_loop_that_is_all_steps) {
  tfrt_runtime *runtime = test_runtime(test_worker_setting(_i));
  test_pair *program = open_program();
  add_formula(&program->body, &formulas[5], 2, 0, 1);
  const tfrt_signature *loop = test_signature(close_program(program, runtime, 2, 0), "main");
  compare(runtime, loop, 5, 1);
  ck_assert_uint_eq(count_steps(loop->callable, TFRT_TAPE_REPEAT), 1);
  tfrt_tensor *x = ZEROS(TFRT_FLOAT32, DIMS(1, WIDTH));
  tfrt_run_options options = {sizeof options, .timeout_ns = 2000000};
  ASSERT_FAILS(TRY_CALL(loop, INPUTS(I32(SCALAR, INT32_MAX), x, x), .options = &options),
               TFRT_DEADLINE_EXCEEDED, "");
  compare(runtime, loop, 1000, 1);
}
END_TEST

static void *allocate_but_one(void *countdown, size_t size) {
  return (*(int *)countdown)-- == 0 ? NULL : tfrt_allocate(test_memory(), 1, size);
}

static void deallocate(void *countdown, void *block, size_t size) {
  (void)countdown;
  (void)size;
  tfrt_free(block);
}

static void release_runtime(void *runtime) { tfrt_runtime_release(runtime); }

/* The first call records, the second plays, and the third has other shapes. */
START_TEST(any_allocation_may_fail_while_a_tape_is_recorded_or_played) {
  static int countdown;
  countdown = -1;
  tfrt_runtime_options options = {sizeof options, &countdown, TFRT_NO_WORKERS,
                                  .allocate = allocate_but_one, .deallocate = deallocate};
  tfrt_runtime *runtime;
  ASSERT_OK(tfrt_runtime_create(&options, &runtime));
  test_defer(release_runtime, runtime);
  test_pair *program = open_program();
  add_formula(&program->body, &formulas[_i], 2, 0, 1);
  for (int r = 3; r < 6; r++) add_formula(&program->body, &formulas[2], r, r - 1, r - 2);
  const tfrt_signature *plain = test_signature(close_program(program, runtime, 5, 2), "main");
  const char *text = tfrt_text_string(&program->body);
  test_call calls[2];
  tfrt_tensor *inputs[2][3], **expected[2], **found;
  tfrt_trace *trace;
  ASSERT_OK(tfrt_trace_start(runtime, 1));
  for (int i = 0; i < 2; i++) {
    inputs[i][0] = I32(SCALAR, 3);
    for (int j = 1; j < 3; j++) inputs[i][j] = test_random_tensor(TFRT_FLOAT32, DIMS(2 + i, WIDTH));
    calls[i] = (test_call){plain, inputs[i], 3};
    ASSERT_OK(test_try_call(&calls[i], &expected[i]));
  }
  ASSERT_OK(tfrt_trace_stop(runtime, &trace));
  tfrt_trace_release(trace);
  int failures = 0;
  for (int chosen = 0, left = -1; left < 0; chosen++) {
    tfrt_model *model;
    ASSERT_OK(tfrt_model_load_from_memory(runtime, text, strlen(text), NULL, &model));
    countdown = chosen;
    for (int i = 0; i < 4; i++) {
      test_call call = calls[i == 2];
      call.signature = test_signature(model, "main");
      tfrt_status status = test_try_call(&call, &found);
      failures += status != NULL;
      if (status) ASSERT_FAILS(status, TFRT_RESOURCE_EXHAUSTED, "");
      for (int j = 0; !status && j < 2; j++) ASSERT_TENSOR(found[j], expected[i == 2][j]);
    }
    left = countdown;
    countdown = -1;
    tfrt_model_release(model);
  }
  ck_assert_int_gt(failures, 0);
}
END_TEST

/* A kernel and a tape may broadcast an exponent in different ways. */
/* clang-format off */
static const char powers[] = MLIR(
    func.func @main(%n: !I, %x: !F, %e: !F) -> !F {
      %r:4 = "tf.While"(%n, %x, %e, %e) {cond = @goes_on, body = @body} : (!I, !F, !F, !F) -> (!I, !F, !F, !F)
      return %r#3 : !F
    }
    func.func private @goes_on(%n: !I, %x: !F, %e: !F, %y: !F) -> !B {
      %zero = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> !I
      %more = "tf.Greater"(%n, %zero) : (!I, !I) -> !B
      return %more : !B
    }
    func.func private @body(%n: !I, %x: !F, %e: !F, %y: !F) -> (!I, !F, !F, !F) {
      %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> !I
      %left = "tf.Sub"(%n, %one) : (!I, !I) -> !I
      %other = "tf.Neg"(%x) : (!F) -> !F
      %power = "tf.Pow"(%x, %e) : (!F, !F) -> !F
      return %left, %other, %e, %power : !I, !F, !F, !F
    });
/* clang-format on */

START_TEST(a_power_does_not_depend_on_how_its_exponent_repeats) {
  const tfrt_signature *loop = test_signature(test_program(test_runtime(0), powers), "main");
  for (int i = 0; i < 40; i++) {
    float x = 1 + (float)i / 41;
    ASSERT_TENSOR(CALL(loop, INPUTS(I32(SCALAR, 5), F32(SCALAR, x), F32(DIMS(1), 3)))[0],
                  F32(DIMS(1), x * x * x));
    ASSERT_TENSOR(RUN("Pow", INPUTS(F32(SCALAR, x), F32(DIMS(1), 3))), F32(DIMS(1), x * x * x));
  }
  ck_assert_uint_eq(count_steps(loop->callable, TFRT_TAPE_REPEAT), 1);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_power_does_not_depend_on_how_its_exponent_repeats);
  tcase_add_loop_test(tests, any_allocation_may_fail_while_a_tape_is_recorded_or_played, 0,
                      TFRT_COUNT_OF(formulas));
  tcase_add_loop_test(tests, each_formula_is_all_steps_unless_it_needs_a_kernel, 0,
                      (int)tfrt_isa_best() + 1);
  tcase_add_loop_test(tests, random_programs_give_the_same_bits_while_shapes_change, 0,
                      (int)test_stress_count(40));
  tcase_add_loop_test(tests, an_arm_that_is_not_taken_has_no_effect, 0, 4);
  tcase_add_test(tests, a_kernel_on_a_tape_fails_with_its_name);
  tcase_add_loop_test(tests, a_deadline_ends_a_loop_that_is_all_steps, 0, TEST_WORKER_SETTINGS);
}

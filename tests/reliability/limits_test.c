/* The limits that a host sets. Up to one all is well, and past it the refusal names it. */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/text.h"
#include "support/graphs.h"

/* clang-format off */
static const char program[] = MLIR(
  func.func @fill(%dims: !I) -> !I {
    %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> !I
    %r = "tf.Fill"(%dims, %one) : (!I, !I) -> !I
    return %r : !I
  }
  func.func @reshape(%dims: !I) -> !I {
    %one = "tf.Size"(%dims) : (!I) -> !I
    %r = "tf.Reshape"(%one, %dims) : (!I, !I) -> !I
    return %r : !I
  }
  func.func @match(%text: !S) -> !B {
    %r = "tf.StaticRegexFullMatch"(%text) {pattern = "(a|aa)*[bc]"} : (!S) -> !B
    return %r : !B
  }
  func.func @descend(%n: !I) -> !I {
    %r = "tf.If"(%n, %n) {then_branch = @deeper, else_branch = @stop} : (!I, !I) -> !I
    return %r : !I
  }
  func.func private @stop(%n: !I) -> !I { return %n : !I }
  func.func private @deeper(%n: !I) -> !I {
    %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> !I
    %less = "tf.Sub"(%n, %one) : (!I, !I) -> !I
    %r = "tf.PartitionedCall"(%less) {f = @descend} : (!I) -> !I
    return %r : !I
  });
/* clang-format on */

static void release_runtime(void *runtime) { tfrt_runtime_release(runtime); }

static tfrt_runtime *runtime_with(tfrt_runtime_options limits) {
  limits.struct_size = sizeof limits;
  limits.worker_count = TFRT_NO_WORKERS;
  tfrt_runtime *runtime;
  ASSERT_OK(tfrt_runtime_create(&limits, &runtime));
  test_defer(release_runtime, runtime);
  return runtime;
}

static const tfrt_signature *under(tfrt_runtime_options limits, const char *name) {
  return test_signature(test_program(runtime_with(limits), program), name);
}

START_TEST(the_size_of_a_tensor) {
  const tfrt_signature *fill = under((tfrt_runtime_options){.max_tensor_bytes = 4000}, "fill");
  ck_assert_int_eq(CALL(fill, INPUTS(I32(DIMS(1), 1000)))[0]->count, 1000);
  ASSERT_FAILS(TRY_CALL(fill, INPUTS(I32(DIMS(1), 1001))), TFRT_RESOURCE_EXHAUSTED,
               "max_tensor_bytes of 4000");
}
END_TEST

START_TEST(the_memory_of_a_runtime) {
  const tfrt_signature *fill = under((tfrt_runtime_options){.memory_limit = 4000000}, "fill");
  ASSERT_FAILS(TRY_CALL(fill, INPUTS(I32(DIMS(1), 1000000))), TFRT_RESOURCE_EXHAUSTED,
               "memory_limit of 4000000");
  ck_assert_int_eq(CALL(fill, INPUTS(I32(DIMS(1), 1000)))[0]->count, 1000);
}
END_TEST

/* Each step down is a branch and a call. */
START_TEST(the_depth_of_calls) {
  const tfrt_signature *descend = under((tfrt_runtime_options){.max_call_depth = 50}, "descend");
  ASSERT_TENSOR(CALL(descend, INPUTS(I32(SCALAR, 24)))[0], I32(SCALAR, 0));
  ASSERT_FAILS(TRY_CALL(descend, INPUTS(I32(SCALAR, 25))), TFRT_RESOURCE_EXHAUSTED,
               "50 (max_call_depth)");
}
END_TEST

START_TEST(the_work_of_a_regular_expression) {
  tfrt_tensor *text = STRINGS(SCALAR, "aaaaaaaaaaaaaaaaaaaa");
  ASSERT_TENSOR(CALL(under((tfrt_runtime_options){0}, "match"), INPUTS(text))[0],
                BOOLS(SCALAR, false));
  ASSERT_FAILS(
      TRY_CALL(under((tfrt_runtime_options){.max_regex_steps = 10}, "match"), INPUTS(text)),
      TFRT_RESOURCE_EXHAUSTED, "2010 steps (max_regex_steps");
}
END_TEST

START_TEST(the_rank_of_a_tensor) {
  uint32_t given = _i ? 3 : 0;
  int64_t limit = _i ? 3 : 32, dims[33];
  const char *refusal = _i ? "rank 4 is past the limit of 3 (max_rank)"
                           : "rank 33 is past the limit of 32 (the highest max_rank)";
  int32_t sizes[33];
  for (int i = 0; i < 33; i++) dims[i] = sizes[i] = 1;
  tfrt_runtime *runtime = runtime_with((tfrt_runtime_options){.max_rank = given});
  tfrt_model *model = test_program(runtime, program);
  tfrt_tensor *shapes[2], *refused;
  for (int64_t i = 0, rank = limit; i < 2; i++, rank++) {
    ASSERT_OK(
        tfrt_tensor_create(runtime, TFRT_INT32, &rank, 1, sizes, 4 * (size_t)rank, &shapes[i]));
    test_defer(tfrt_tensor_cleanup, shapes[i]);
  }
  for (int i = 0; i < 2; i++) {
    const tfrt_signature *signature = test_signature(model, i ? "fill" : "reshape");
    ck_assert_int_eq(CALL(signature, INPUTS(shapes[0]))[0]->rank, limit);
    ASSERT_FAILS(TRY_CALL(signature, INPUTS(shapes[1])), TFRT_INVALID_ARGUMENT, refusal);
  }
  ASSERT_FAILS(tfrt_tensor_wrap(runtime, TFRT_INT32, dims, (size_t)limit + 1, sizes, 4, NULL, NULL,
                                &refused),
               TFRT_INVALID_ARGUMENT, refusal);
}
END_TEST

START_TEST(a_limit_cannot_be_raised_past_what_the_library_holds) {
  tfrt_runtime *runtime;
  tfrt_runtime_options options = {sizeof options, .max_rank = 33};
  ASSERT_FAILS(tfrt_runtime_create(&options, &runtime), TFRT_INVALID_ARGUMENT, "at most 32");
  options = (tfrt_runtime_options){sizeof options, .max_nesting = 1000001};
  ASSERT_FAILS(tfrt_runtime_create(&options, &runtime), TFRT_INVALID_ARGUMENT, "at most 1000000");
}
END_TEST

/* Nesting. Each writer makes a model of that many levels, whose y is its x. */

static void repeat(tfrt_text *text, const char *piece, int count) {
  for (int i = 0; i < count; i++) tfrt_text_add(text, piece);
}

static void write_text_messages(tfrt_text *text, int levels) {
  tfrt_text_add(text, PLACEHOLDER("x", "DT_INT32") NODE("y", "Identity", "'x'", T_INT32));
  repeat(text, "unknown {", levels);
  repeat(text, "}", levels);
}

/* The tag of a field, and its size as a varint of three bytes. */
static void open_field(tfrt_text *text, int number, int size) {
  uint8_t bytes[] = {(uint8_t)(number << 3 | 2), (uint8_t)(size | 0x80),
                     (uint8_t)(size >> 7 | 0x80), (uint8_t)(size >> 14)};
  tfrt_text_append(text, bytes, sizeof bytes);
}

/* y has an attribute that names the function f, with an attribute that names f, and so on. */
static void write_binary_messages(tfrt_text *text, int levels) {
  enum { FUNCTION_SIZE = 18 };
  static const char y[] = "\n\1y\x12\10Identity\x1A\1x\x2A\7\n\1T\x12\2\x30\3";
  tfrt_text_add(text, "\n\x1D\n\1x\x12\13Placeholder\x2A\13\n\5dtype\x12\2\x30\3");
  tfrt_text_add(text, "\x12\7\n\5\n\3\n\1f");
  int functions = levels / 3;
  open_field(text, 1, (int)strlen(y) + functions * FUNCTION_SIZE);
  tfrt_text_add(text, y);
  for (int size = functions * FUNCTION_SIZE; size; size -= FUNCTION_SIZE) {
    open_field(text, size == functions * FUNCTION_SIZE ? 5 : 2, size - 4);
    tfrt_text_add(text, "\n\1a");
    open_field(text, 2, size - 11);
    open_field(text, 10, size - 15);
    tfrt_text_add(text, "\n\1f");
  }
}

static void write_switches(tfrt_text *text, int levels) {
  tfrt_text_add(text, PLACEHOLDER("x", "DT_INT32") NODE("in0", "Identity", "'x'", T_INT32));
  tfrt_text_add(text, NODE("zero", "Const", "", INT32_VALUE("0")));
  for (int i = 0; i < levels; i++) {
    tfrt_text_format(text, NODE("p%d", "NotEqual", "'in%d', 'zero'", T_INT32), i, i);
    tfrt_text_format(text, NODE("s%d", "Switch", "'in%d', 'p%d'", T_INT32), i, i, i);
    tfrt_text_format(text, NODE("in%d", "Neg", "'s%d:1'", T_INT32), i + 1, i);
    tfrt_text_format(text, NODE("n%d", "Neg", "'out%d'", T_INT32), i, i + 1);
    tfrt_text_format(text, NODE("out%d", "Merge", "'s%d', 'n%d'", T_INT32 NODE_ATTR("N", "i: 2")),
                     i, i, i);
  }
  tfrt_text_format(text, NODE("out%d", "Identity", "'in%d'", T_INT32), levels, levels);
  tfrt_text_add(text, NODE("y", "Identity", "'out0'", T_INT32));
}

/* `%y` is `innermost` within `count` of `opening` and `closing`. */
static void write_mlir(tfrt_text *text, int count, const char *opening, const char *innermost,
                       const char *closing) {
  tfrt_text_add(text, TYPES "func.func @main(%x: !I) -> !I {\n");
  repeat(text, opening, count);
  tfrt_text_add(text, innermost);
  repeat(text, closing, count);
  tfrt_text_add(text, "return %y : !I }");
}

/* The function is a level, and an op's type three more. */
static void write_regions(tfrt_text *text, int levels) {
  write_mlir(text, levels - 4, "%y = \"tf.IfRegion\"(%x) ({\n",
             "%y = \"tf.Abs\"(%x) : (!I) -> !I\n",
             "\"tf.Yield\"(%y) : (!I) -> () }, { \"tf.Yield\"(%x) : (!I) -> () }) "
             "{is_stateless = true} : (!I) -> !I\n");
}

static void write_islands(tfrt_text *text, int levels) {
  write_mlir(text, (levels - 4) / 2, "%y = tf_executor.graph { %y, %c = tf_executor.island {\n",
             "%y = \"tf.Abs\"(%x) : (!I) -> !I\n",
             "tf_executor.yield %y : !I } tf_executor.fetch %y : !I }\n");
}

static void write_repeats(tfrt_text *text, int levels) {
  write_mlir(text, levels - 4,
             "%once = tfrt.constant.i32 1 %y = tfrt.repeat.i32 %once, %x : !I {\n",
             "%y = \"tf.Abs\"(%x) : (!I) -> !I\n", "tfrt.return %y : !I }\n");
}

static void write_hint(tfrt_text *text, int count, const char *opening, const char *innermost,
                       const char *closing) {
  tfrt_text_add(text, TYPES "func.func @main(%x: !I) -> !I { %y = \"tf.Abs\"(%x) {_hint = ");
  repeat(text, opening, count);
  tfrt_text_add(text, innermost);
  repeat(text, closing, count);
  tfrt_text_add(text, "} : (!I) -> !I return %y : !I }");
}

static void write_attributes(tfrt_text *text, int levels) {
  write_hint(text, levels - 2, "#tf_type.func<@main, {a = ", "unit", "}>");
}

static void write_types(tfrt_text *text, int levels) {
  write_hint(text, (levels - 2) / 2, "tensor<!tf_type.variant<", "", ">>");
}

static const struct {
  const char *name;
  void (*write)(tfrt_text *text, int levels);
  int step; /* Its levels come in multiples of this. */
} nestings[] = {
    {"text messages", write_text_messages, 1},
    {"binary messages", write_binary_messages, 3},
    {"switches", write_switches, 1},
    {"regions", write_regions, 1},
    {"islands", write_islands, 2},
    {"attributes", write_attributes, 1},
    {"custom forms", write_repeats, 1},
    {"types", write_types, 2},
};

typedef struct {
  tfrt_runtime *runtime;
  const char *path;
  tfrt_tensor *x, *y;
  tfrt_status status;
  const char *stack_top;
} deep_use;

static void discard_text(void *user_data, const char *text, size_t size) {
  (void)user_data, (void)text, (void)size;
}

/* Does all that recurses: it loads, compiles, runs and prints. */
static void *use_model(void *argument) {
  deep_use *use = argument;
  use->stack_top = __builtin_frame_address(0);
  tfrt_model *model;
  const tfrt_signature *signature;
  tfrt_subgraph cut = {sizeof cut, FEEDS("x"), FETCHES("y")};
  tfrt_status status = tfrt_model_load(use->runtime, use->path, NULL, &model);
  if (!status) {
    status = tfrt_model_node_count(model) ? tfrt_model_compile(model, &cut, &signature)
                                          : tfrt_model_find_signature(model, "main", &signature);
  }
  if (!status) status = tfrt_signature_run(signature, NULL, &use->x, 1, &use->y, 1);
  tfrt_model_release(model);
  for (int emits = 0; emits < 2 && !status; emits++) {
    tfrt_print_options options = {sizeof options, .emit = emits ? "tf" : NULL};
    status = tfrt_print_model(use->runtime, use->path, &options, discard_text, NULL);
  }
  use->status = status;
  return NULL;
}

#ifdef TFRT_SANITIZED /* A sanitizer's frames are larger, and it guards what is left of them. */
enum { STACK_SIZE = 16 << 20, MEASURES_STACK = false };
#else
enum { STACK_SIZE = 1 << 20, MEASURES_STACK = true };
#endif

/* Uses the model on a fresh stack, of which the part that is no longer zero was needed. */
static tfrt_status try_nested(int kind, uint32_t max_nesting, int levels, size_t *out_stack) {
  tfrt_text text = tfrt_text_make(test_memory());
  nestings[kind].write(&text, levels);
  deep_use use = {runtime_with((tfrt_runtime_options){.max_nesting = max_nesting}),
                  test_write_file("model", text.data, text.size), I32(SCALAR, 7)};
  tfrt_text_deinit(&text);
  const uint64_t *stack =
      mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ck_assert_ptr_ne(stack, MAP_FAILED);
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, (void *)stack, STACK_SIZE);
  ck_assert_int_eq(pthread_create(&thread, &attributes, use_model, &use), 0);
  pthread_join(thread, NULL);
  pthread_attr_destroy(&attributes);
  const uint64_t *deepest = stack;
  while (MEASURES_STACK && !*deepest) deepest++;
  *out_stack = (size_t)(use.stack_top - (const char *)deepest);
  munmap((void *)stack, STACK_SIZE);
  test_defer(tfrt_tensor_cleanup, use.y);
  if (!use.status) ASSERT_TENSOR(use.y, use.x);
  return use.status;
}

START_TEST(the_nesting_in_a_file) {
  static const uint32_t limits[] = {24, 0, 512};
  size_t stacks[3], unused;
  for (size_t i = 0; i < TFRT_COUNT_OF(limits); i++) {
    int levels = limits[i] ? (int)limits[i] : 256;
    char refusal[64];
    (void)snprintf(refusal, sizeof refusal, "nested past the limit of %d (max_nesting)", levels);
    ASSERT_OK(try_nested(_i, limits[i], levels, &stacks[i]));
    ASSERT_FAILS(try_nested(_i, limits[i], levels + nestings[_i].step, &unused),
                 TFRT_INVALID_ARGUMENT, refusal);
  }
  if (!MEASURES_STACK) return;
  size_t per_level = (stacks[2] - stacks[1]) / 256;
  printf("%s: %zu kB of stack at the default, and %zu bytes for each level more\n",
         nestings[_i].name, stacks[1] / 1024, per_level);
  ck_assert_uint_le(stacks[1], (size_t)224 * 1024); /* Of 256 kB, the host needs some. */
  ck_assert_uint_le(per_level, 1024);
}
END_TEST

START_TEST(a_tf1_loop_is_two_levels) {
  tfrt_runtime *enough = runtime_with((tfrt_runtime_options){.max_nesting = 4});
  const tfrt_signature *two_loops =
      CUT(test_model(enough, "frames.pb", NULL), FEEDS("n"), FETCHES("triangle"));
  ASSERT_TENSOR(CALL(two_loops, INPUTS(I32(SCALAR, 6)))[0], I32(SCALAR, 20));
  tfrt_runtime *too_few = runtime_with((tfrt_runtime_options){.max_nesting = 3});
  ASSERT_FAILS(TRY_CUT(test_model(too_few, "frames.pb", NULL), FEEDS("n"), FETCHES("triangle")),
               TFRT_INVALID_ARGUMENT, "branches and loops are nested past the limit of 3");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_tf1_loop_is_two_levels);
  tcase_add_loop_test(tests, the_rank_of_a_tensor, 0, 2);
  tcase_add_test(tests, a_limit_cannot_be_raised_past_what_the_library_holds);
  tcase_add_loop_test(tests, the_nesting_in_a_file, 0, TFRT_COUNT_OF(nestings));
  tcase_add_test(tests, the_size_of_a_tensor);
  tcase_add_test(tests, the_memory_of_a_runtime);
  tcase_add_test(tests, the_depth_of_calls);
  tcase_add_test(tests, the_work_of_a_regular_expression);
}

/* A random program gives the same answers however it is compiled, printed and run. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/runtime.h"
#include "compiler/pipeline.h"
#include "support/program.h"
#include "support/random_program.h"
#include "support/threads.h"
#include "tensor/values.h"

enum { USUAL_PROGRAMS = 12, REQUESTS = 4, OUTPUTS = 5 };

static const struct {
  const char *name;
  tfrt_stage stage;
} passes[] = {
#define TFRT_PASS(function, name, stage) {name, TFRT_##stage},
#include "compiler/passes.def"
};

typedef struct {
  int seed;
  tfrt_text program;
  const char *path;
  tfrt_tensor *inputs[REQUESTS][3], **expected[REQUESTS];
  tfrt_text variant; /* What is being tried, for the message. */
} trial;

/* The program is kept, since the test's folder is not. */
static void fail_trial(const trial *self, const char *reason) {
  char path[64];
  (void)snprintf(path, sizeof path, "random_program_%d.mlir", self->seed);
  FILE *file = fopen(path, "w");
  ck_assert(file && fputs(tfrt_text_string(&self->program), file) >= 0 && fclose(file) == 0);
  ck_abort_msg("%s, %s: %.1000s", path, tfrt_text_string(&self->variant), reason);
}

static void require(const trial *self, tfrt_status status) {
  if (status) fail_trial(self, tfrt_status_message(status));
}

static tfrt_status compare(const tfrt_tensor *found, const tfrt_tensor *expected) {
  TFRT_REQUIRE(found->dtype == expected->dtype &&
                   tfrt_dims_equal(found->rank, found->dims, expected->rank, expected->dims),
               "the shape is %s, not %s", TFRT_SHAPE_TEXT(found), TFRT_SHAPE_TEXT(expected));
  for (int64_t i = 0; i < found->count; i++) {
    double a = tfrt_tensor_real_at(found, i), b = tfrt_tensor_real_at(expected, i);
    TFRT_REQUIRE(fabs(a - b) <= 1e-3 * (1 + fabs(b)), "element %lld is %g, not %g", (long long)i, a,
                 b);
  }
  return NULL;
}

/* The requests follow each other, so each also checks the state that the last one left. The first
 * variant sets the answers. */
static void check(trial *self, tfrt_runtime *runtime, const tfrt_text *text) {
  tfrt_model *model;
  require(self, test_try_program(runtime, tfrt_text_string(text), &model));
  for (int i = 0; i < REQUESTS; i++) {
    tfrt_tensor **outputs;
    require(self, test_try_call(&(test_call){test_signature(model, "main"), self->inputs[i], 3},
                                &outputs));
    if (!self->expected[i]) self->expected[i] = outputs;
    for (int k = 0; k < OUTPUTS; k++) {
      require(self, tfrt_status_annotate(compare(outputs[k], self->expected[i][k]),
                                         "request %d, output %d", i, k));
    }
  }
  tfrt_text_deinit(&self->variant);
  self->variant = tfrt_text_make(test_memory());
}

/* Lowering knows only rotated loops. */
static bool is_optional(size_t pass) {
  return passes[pass].stage != TFRT_NORMALIZE && passes[pass].stage != TFRT_ON_REQUEST &&
         strcmp(passes[pass].name, "rotate-loops") != 0;
}

/* Leaves out each optional pass with a chance of one in `odds`. */
static void check_without_passes(trial *self, tfrt_runtime *runtime, uint64_t odds) {
  const char *skipped[TFRT_COUNT_OF(passes) + 1] = {0};
  tfrt_text_add(&self->variant, "without");
  for (size_t i = 0, count = 0; i < TFRT_COUNT_OF(passes); i++) {
    if (!is_optional(i) || test_random() % odds) continue;
    skipped[count++] = passes[i].name;
    tfrt_text_format(&self->variant, " %s", passes[i].name);
  }
  runtime->skipped_passes = skipped;
  check(self, runtime, &self->program);
  runtime->skipped_passes = NULL;
}

static void append(void *text, const char *data, size_t size) {
  tfrt_text_append(text, data, size);
}

static void check_printed(trial *self, tfrt_runtime *runtime, const char *dialect) {
  tfrt_text_format(&self->variant, "printed as %s", dialect ? dialect : "it is");
  tfrt_text printed = tfrt_text_make(test_memory());
  tfrt_print_options options = {sizeof options, .emit = dialect};
  require(self, tfrt_print_model(runtime, self->path, &options, append, &printed));
  check(self, runtime, &printed);
  tfrt_text_deinit(&printed);
}

START_TEST(every_way_to_run_a_program_agrees) {
  test_seed_random((uint64_t)_i);
  trial self = {_i, tfrt_text_make(test_memory()), .variant = tfrt_text_make(test_memory())};
  test_write_random_program(&self.program);
  self.path = test_write_file("program.mlir", self.program.data, self.program.size);
  static const int64_t rows[REQUESTS] = {3, 1, 300, 17};
  for (int i = 0; i < REQUESTS; i++) {
    self.inputs[i][0] = I32(SCALAR, (i + _i) % 4);
    self.inputs[i][1] = test_random_tensor(TFRT_FLOAT32, DIMS(rows[i], TEST_PROGRAM_WIDTH));
    self.inputs[i][2] = test_random_tensor(TFRT_FLOAT32, DIMS(TEST_PROGRAM_WIDTH));
  }

  tfrt_runtime *runtimes[TEST_WORKER_SETTINGS];
  for (int i = 0; i < TEST_WORKER_SETTINGS; i++) runtimes[i] = test_runtime(test_worker_setting(i));
  check_without_passes(&self, runtimes[0], 1);
  for (int i = 0; i < TEST_WORKER_SETTINGS; i++) {
    tfrt_text_format(&self.variant, "with %d workers", test_worker_setting(i));
    check(&self, runtimes[i], &self.program);
    check_without_passes(&self, runtimes[i], 2 + 2 * (uint64_t)i);
  }
  static const char *const dialects[] = {NULL, "tf", "tfrt", "mlrt"};
  for (size_t i = 0; i < TFRT_COUNT_OF(dialects); i++) {
    check_printed(&self, runtimes[test_random() % TEST_WORKER_SETTINGS], dialects[i]);
  }
  tfrt_text_deinit(&self.program);
}
END_TEST

START_TEST(a_skipped_pass_does_not_run) {
  static const char program[] = TYPES
      "func.func @main(%x: !F) -> !F {\n"
      "  %unused = \"tf.Neg\"(%x) : (!F) -> !F\n"
      "  return %x : !F\n"
      "}\n";
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  ck_assert_uint_eq(test_count_ops(test_program(runtime, program), "tf.Neg"), 0);
  runtime->skipped_passes = (const char *[]){"prune", "fuse-elementwise", NULL};
  ck_assert_uint_eq(test_count_ops(test_program(runtime, program), "tf.Neg"), 1);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_skipped_pass_does_not_run);
  const char *chosen = getenv("TFRT_FIRST_SEED");
  int first = chosen ? (int)strtol(chosen, NULL, 10) : 0;
  tcase_add_loop_test(tests, every_way_to_run_a_program_agrees, first,
                      first + (int)test_stress_count(USUAL_PROGRAMS));
}

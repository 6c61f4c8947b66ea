/* usage: fallback_bench LIBTENSORFLOW
 *
 * What an op costs through the fallback, beside the same op run directly with TFE_Execute. Each
 * contender runs a chain of AddV2 on four floats. They take turns, and the medians are printed. */
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "ops/fallback/library.h"
#include "tfrt_fallback/tfrt_fallback.h"

enum { CHAIN = 100, TURNS = 201, WIDTH = 4 };

typedef struct {
  tfrt_tensorflow tf;
  TF_Status *outcome;
  TFE_Op *add;
  TFE_TensorHandle *their_ones;
  const tfrt_signature *chain, *single;
  tfrt_tensor *our_ones;
} bench;

static _Alignas(64) float ones[WIDTH] = {1, 1, 1, 1};

static void require(tfrt_status status) {
  if (!status) return;
  fprintf(stderr, "fallback_bench: %s\n", tfrt_status_message(status));
  exit(EXIT_FAILURE);
}

static void require_sum(const float *sum, float expected) {
  if (sum[WIDTH - 1] != expected) require(tfrt_invalid("the sum is wrong"));
}

/* TensorFlow at its fastest: one op, never reset, and handles that stay handles. */
static void run_bare(bench *self) {
  const tfrt_tensorflow *tf = &self->tf;
  TFE_TensorHandle *sum = tf->TFE_TensorHandleCopySharingTensor(self->their_ones, self->outcome);
  for (int i = 0; i < CHAIN; i++) {
    tf->TFE_OpAddInput(self->add, sum, self->outcome);
    tf->TFE_OpAddInput(self->add, self->their_ones, self->outcome);
    tf->TFE_DeleteTensorHandle(sum);
    tf->TFE_Execute(self->add, &sum, &(int){1}, self->outcome);
    require(tfrt_tensorflow_error(tf, self->outcome));
  }
  TF_Tensor *result = tf->TFE_TensorHandleResolve(sum, self->outcome);
  require_sum(tf->TF_TensorData(result), CHAIN + 1);
  tf->TF_DeleteTensor(result);
  tf->TFE_DeleteTensorHandle(sum);
}

static void finish(tfrt_tensor *sum, float expected) {
  require_sum(tfrt_tensor_data(sum), expected);
  tfrt_tensor_release(sum);
}

static void run_chain(bench *self) {
  tfrt_tensor *sum;
  require(tfrt_signature_run(self->chain, NULL, &self->our_ones, 1, &sum, 1));
  finish(sum, CHAIN + 1);
}

static void run_requests(bench *self) {
  for (int i = 0; i < CHAIN; i++) {
    tfrt_tensor *sum;
    require(tfrt_signature_run(self->single, NULL, &self->our_ones, 1, &sum, 1));
    finish(sum, 2);
  }
}

static void run_started(bench *self) {
  tfrt_future *future;
  tfrt_tensor *sum;
  require(tfrt_signature_start(self->chain, NULL, &self->our_ones, 1, &future));
  require(tfrt_future_outputs(future, &sum, 1));
  tfrt_future_release(future);
  finish(sum, CHAIN + 1);
}

static const tfrt_signature *load_chain(tfrt_runtime *runtime, tfrt_memory *memory, int length) {
  tfrt_text text = tfrt_text_make(memory);
  tfrt_text_add(&text, "!F = tensor<4xf32>\nfunc.func @main(%x0: !F) -> !F {\n");
  for (int i = 0; i < length; i++) {
    tfrt_text_format(&text, "%%x%d = \"tf.AddV2\"(%%x%d, %%x0) : (!F, !F) -> !F\n", i + 1, i);
  }
  tfrt_text_format(&text, "return %%x%d : !F\n}\n", length);
  require(tfrt_text_status(&text));
  tfrt_model_options options = {sizeof options, .prefer_fallback = true};
  tfrt_model *model;
  const tfrt_signature *signature;
  require(tfrt_model_load_from_memory(runtime, text.data, text.size, &options, &model));
  require(tfrt_model_find_signature(model, "main", &signature));
  tfrt_text_deinit(&text);
  return signature;
}

static void keep_buffer(void *data, size_t size, void *argument) {
  (void)data;
  (void)size;
  (void)argument;
}

static void set_up(bench *self, const char *library) {
  tfrt_memory *memory;
  tfrt_runtime *runtime;
  tfrt_runtime_options options = {sizeof options, .fallback = library};
  require(tfrt_memory_create(NULL, &memory));
  require(tfrt_runtime_create(&options, &runtime));
  self->chain = load_chain(runtime, memory, CHAIN);
  self->single = load_chain(runtime, memory, 1);
  const int64_t dims[] = {WIDTH};
  require(tfrt_tensor_create(runtime, TFRT_FLOAT32, dims, 1, ones, sizeof ones, &self->our_ones));

  const tfrt_tensorflow *tf = &self->tf;
  require(tfrt_tensorflow_open(memory, library, &self->tf));
  self->outcome = tf->TF_NewStatus();
  TFE_Context *context = tf->TFE_NewContext(tf->TFE_NewContextOptions(), self->outcome);
  require(tfrt_tensorflow_error(tf, self->outcome));
  self->add = tf->TFE_NewOp(context, "AddV2", self->outcome);
  self->their_ones = tf->TFE_NewTensorHandle(
      tf->TF_NewTensor(TFRT_FLOAT32, dims, 1, ones, sizeof ones, keep_buffer, NULL), self->outcome);
}

static int compare_times(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(bench *self);
  } contenders[] = {{"bare TFE_Execute", run_bare},
                    {"fallback, in a blocking call", run_chain},
                    {"fallback, with a whole request each", run_requests},
                    {"fallback, in an asynchronous call", run_started}};
  static double times[TFRT_COUNT_OF(contenders)][TURNS];
  if (argc != 2) require(tfrt_invalid("usage: fallback_bench LIBTENSORFLOW"));
  static bench self;
  set_up(&self, argv[1]);
  for (int turn = 0; turn < TURNS; turn++) {
    for (size_t i = 0; i < TFRT_COUNT_OF(contenders); i++) {
      int64_t start = tfrt_now();
      contenders[i].run(&self);
      times[i][turn] = (double)(tfrt_now() - start) / CHAIN / 1e3;
    }
  }
  printf("%-38s %9s %9s %7s\n", "", "us per op", "more", "ratio");
  for (size_t i = 0; i < TFRT_COUNT_OF(contenders); i++) {
    qsort(times[i], TURNS, sizeof(double), compare_times);
    double median = times[i][TURNS / 2], bare = times[0][TURNS / 2];
    printf("%-38s %9.2f %9.2f %7.2f\n", contenders[i].name, median, median - bare, median / bare);
  }
  return EXIT_SUCCESS;
}

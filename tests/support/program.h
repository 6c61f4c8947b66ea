/* Loading and running whole programs. All that these return lasts until the test ends. */
#pragma once

#include "support/op_test.h"
#include "tfrt_fallback/tfrt_fallback.h"

/* For loop tests: 0, 1, 2 and 16 workers. */
enum { TEST_WORKER_SETTINGS = 4 };
int32_t test_worker_setting(int index);

/* A runtime that allocates from test_memory, so that its leaks fail the test. */
tfrt_runtime *test_runtime(int32_t worker_count);
tfrt_runtime *test_runtime_with_fallback(int32_t worker_count, const char *fallback);

tfrt_status test_try_program(tfrt_runtime *runtime, const char *mlir, tfrt_model **out_model);
tfrt_model *test_program(tfrt_runtime *runtime, const char *mlir);

/* `name` is in tests/data, or absolute. */
tfrt_model *test_model(tfrt_runtime *runtime, const char *name, const tfrt_model_options *options);

const tfrt_signature *test_signature(const tfrt_model *model, const char *name);

typedef struct {
  const tfrt_signature *signature;
  tfrt_tensor *const *inputs;
  size_t input_count;
  const tfrt_run_options *options;
} test_call;

/* `out_outputs` may be NULL. */
tfrt_status test_try_call(const test_call *call, tfrt_tensor ***out_outputs);
tfrt_tensor **test_run_call(const test_call *call, const char *file, int line);

/* CALL(signature, INPUTS(x, y))[0] */
#define CALL(...) test_run_call(&(test_call){.signature = __VA_ARGS__}, __FILE__, __LINE__)
#define TRY_CALL(...) test_try_call(&(test_call){.signature = __VA_ARGS__}, NULL)

/* How many ops of that name, such as "tf.MatMul", are left in the compiled model. */
size_t test_count_ops(const tfrt_model *model, const char *name);

/* Short names for types, to put before a program's text. */
#define TYPES                                                                                \
  "!F = tensor<*xf32> !I = tensor<*xi32> !B = tensor<*xi1> !S = tensor<*x!tf_type.string>\n" \
  "!R = tensor<*x!tf_type.resource<tensor<*xf32>>>\n"

/* Quotes its argument, so that MLIR text needs no escapes. */
#define MLIR(...) TYPES #__VA_ARGS__

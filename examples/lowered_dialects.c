/* usage: lowered_dialects
 * Runs x * x + -x twice, from MLIR text in memory: as tfrt_fallback_async, where the two terms are
 * independent by dataflow, and as tf_mlrt, where a stream computes one of them. */
#include <stdio.h>
#include <string.h>
#include <tfrt_fallback/tfrt_fallback.h>

static const char with_chains[] =
    "!t = !tfrt_fallback.tf_tensor\n"
    "func.func @main(%chain: !tfrt.chain, %x: !t) -> (!tfrt.chain, !t) {\n"
    "  %square = tfrt_fallback_async.executeop key(0) cost(1) device(\"cpu\")\n"
    "      \"tf.Square\"(%x) {T = f32} : 1\n"
    "  %negated = tfrt_fallback_async.executeop key(1) cost(1) device(\"cpu\")\n"
    "      \"tf.Neg\"(%x) {T = f32} : 1\n"
    "  %sum = tfrt_fallback_async.executeop key(2) cost(1) device(\"cpu\")\n"
    "      \"tf.AddV2\"(%square, %negated) {T = f32} : 1\n"
    "  tfrt.return %chain, %sum : !tfrt.chain, !t\n"
    "}\n";

#define NODE(op) "{node_def = \"op: '" op "' attr { key: 'T' value { type: DT_FLOAT } }\"}"

/* clang-format off */
static const char with_futures[] =
    "!t = !tf_mlrt.tensor\n"
    "func.func private @stream(%x: !t, %promise: !mlrt.promise) {\n"
    "  %square = tf_mlrt.executeop(%x) " NODE("Square") " : (!t) -> !t\n"
    "  tf_mlrt.promise_return %promise, %square\n"
    "}\n"
    "func.func @main(%x: !t) -> !t {\n"
    "  %promise, %future = \"tf_mlrt.allocate_futures\"() {num_futures = 1 : i32}\n"
    "      : () -> (!mlrt.promise, !mlrt.future)\n"
    "  %handle = mlrt.async(%x, %promise) {callee = @stream}\n"
    "      : (!t, !mlrt.promise) -> !mlrt.async_handle\n"
    "  %negated = tf_mlrt.executeop(%x) " NODE("Neg") " : (!t) -> !t\n"
    "  %square = tf_mlrt.await %future\n"
    "  %sum = tf_mlrt.executeop(%square, %negated) " NODE("AddV2") " : (!t, !t) -> !t\n"
    "  mlrt.await_handle %handle\n"
    "  return %sum : !t\n"
    "}\n";
/* clang-format on */

static tfrt_status run(tfrt_runtime *runtime, const char *dialect, const char *text,
                       tfrt_tensor *x) {
  tfrt_model *model = NULL;
  const tfrt_signature *signature = NULL;
  tfrt_tensor *y = NULL;
  tfrt_status status = tfrt_model_load_from_memory(runtime, text, strlen(text), NULL, &model);
  if (!status) status = tfrt_model_find_signature(model, "main", &signature);
  if (!status)
    status = tfrt_signature_run(signature, NULL, &x, 1, &y, 1); /* Chains are left out. */
  if (!status) printf("%s: %g\n", dialect, *(const float *)tfrt_tensor_data(y));
  tfrt_tensor_release(y);
  tfrt_model_release(model);
  return status;
}

int main(void) {
  tfrt_runtime *runtime = NULL;
  tfrt_tensor *x = NULL;
  const float five = 5;
  tfrt_status status = tfrt_runtime_create(NULL, &runtime);
  if (!status) status = tfrt_tensor_create(runtime, TFRT_FLOAT32, NULL, 0, &five, sizeof five, &x);
  if (!status) status = run(runtime, "tfrt_fallback_async", with_chains, x);
  if (!status) status = run(runtime, "tf_mlrt", with_futures, x);

  if (status) fprintf(stderr, "%s\n", tfrt_status_message(status));
  int exit_code = status != NULL;
  tfrt_status_release(status);
  tfrt_tensor_release(x);
  tfrt_runtime_release(runtime);
  return exit_code;
}

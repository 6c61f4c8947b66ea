#include "support/fusion.h"

static void destroy_pair(void *argument) {
  test_pair *pair = argument;
  tfrt_model_release(pair->fused);
  tfrt_model_release(pair->plain);
  tfrt_text_deinit(&pair->body);
  tfrt_free(pair);
}

test_pair *test_pair_create(void) {
  test_pair *pair = tfrt_allocate_zeroed(test_memory(), 1, sizeof *pair);
  pair->body = tfrt_text_make(test_memory());
  test_defer(destroy_pair, pair);
  return pair;
}

static void add_types(tfrt_text *text, const char *names) {
  size_t count = 0;
  for (const char *name = names; (name = strchr(name, '%')); name++) {
    tfrt_text_format(text, "%stensor<*x%s>", count++ ? ", " : "",
                     name[1] == 'i'                    ? "i32"
                     : tfrt_starts_with(name, "%when") ? "i1"
                                                       : "f32");
  }
}

void test_pair_op(test_pair *pair, const char *result, const char *op, const char *operands,
                  const char *attributes) {
  tfrt_text_format(&pair->body, "%s = \"tf.%s\"(%s) {%s} : (", result, op, operands, attributes);
  add_types(&pair->body, operands);
  tfrt_text_add(&pair->body, ") -> (");
  add_types(&pair->body, result);
  tfrt_text_add(&pair->body, ")\n");
}

void test_pair_constant(test_pair *pair, const char *result, const tfrt_tensor *value) {
  tfrt_text *body = &pair->body;
  tfrt_text_format(body, "%s = \"tf.Const\"() {value = dense<\"0x", result);
  for (size_t i = 0; i < tfrt_tensor_size(value); i++) {
    tfrt_text_format(body, "%02X", ((const uint8_t *)value->data)[i]);
  }
  tfrt_text_add(body, "\"> : tensor<");
  for (int i = 0; i < value->rank; i++) tfrt_text_format(body, "%lldx", (long long)value->dims[i]);
  tfrt_text_format(body, "%s>} : () -> ", value->dtype == TFRT_INT32 ? "i32" : "f32");
  add_types(body, result);
  tfrt_text_add(body, "\n");
}

void test_pair_load_text(test_pair *pair, tfrt_runtime *runtime, const char *mlir) {
  tfrt_model_options plain = {sizeof plain, .disable_fusion = true};
  ASSERT_OK(tfrt_model_load_from_memory(runtime, mlir, strlen(mlir), NULL, &pair->fused));
  ASSERT_OK(tfrt_model_load_from_memory(runtime, mlir, strlen(mlir), &plain, &pair->plain));
}

void test_pair_load(test_pair *pair, tfrt_runtime *runtime, const char *results) {
  tfrt_text text = tfrt_text_make(test_memory());
  tfrt_text_add(&text,
                "func.func @main(%x0: tensor<*xf32>, %x1: tensor<*xf32>, %x2: tensor<*xf32>) -> (");
  add_types(&text, results);
  tfrt_text_format(&text, ") {\n%sfunc.return %s : ", tfrt_text_string(&pair->body), results);
  add_types(&text, results);
  tfrt_text_add(&text, "\n}\n");
  test_pair_load_text(pair, runtime, tfrt_text_string(&text));
  tfrt_text_deinit(&text);
}

bool test_pair_compare(const test_pair *pair, tfrt_tensor *x0, tfrt_tensor *x1, tfrt_tensor *x2,
                       double tolerance) {
  test_call call = {test_signature(pair->plain, "main"), INPUTS(x0, x1, x2)};
  tfrt_tensor **expected, **found;
  tfrt_status failure = test_try_call(&call, &expected);
  tfrt_code code = tfrt_status_code(failure);
  tfrt_status_release(failure);
  call.signature = test_signature(pair->fused, "main");
  ASSERT_FAILS(test_try_call(&call, &found), code, "");
  for (size_t i = 0; !code && i < tfrt_signature_output_count(call.signature); i++) {
    ASSERT_NEAR(found[i], expected[i], tolerance);
  }
  return !code;
}

static void release_runtime(void *runtime) { tfrt_runtime_release(runtime); }

tfrt_runtime *test_runtime_for(tfrt_isa isa) {
  tfrt_runtime_options options = {sizeof options, .worker_count = 2,
                                  .instruction_set = tfrt_isa_name(isa)};
  tfrt_runtime *runtime;
  ASSERT_OK(tfrt_runtime_create(&options, &runtime));
  test_defer(release_runtime, runtime);
  return runtime;
}

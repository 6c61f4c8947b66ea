/* Hoisting and sinking, alone and in a load. */
#include "compiler/pipeline.h"
#include "import/mlir/parser.h"
#include "support/program.h"

/* clang-format off */
static const char program[] = MLIR(
  func.func @main(%x: !F, %keys: !I) -> (!F, !F, tensor<*xi64>) {
    %fixed = "tf.VarHandleOp"() {shared_name = "fixed"} : () -> !R
    %moving = "tf.VarHandleOp"() {shared_name = "moving"} : () -> !R
    %table = "tf.HashTableV2"() {shared_name = "table", key_dtype = i32, value_dtype = i32} : () -> tensor<!tf_type.resource>
    %size = "tf.LookupTableSizeV2"(%table) : (tensor<!tf_type.resource>) -> tensor<*xi64>
    %before = "tf.ReadVariableOp"(%moving) : (!R) -> !F
    "tf.AssignVariableOp"(%moving, %x) : (!R, !F) -> ()
    %y = "tf.BatchFunction"(%x, %fixed) {f = @scale, shared_name = "queue", num_batch_threads = 1,
        max_batch_size = 4, batch_timeout_micros = 0, operandSegmentSizes = array<i32: 1, 1>} : (!F, !R) -> !F
    return %y, %before, %size : !F, !F, tensor<*xi64>
  }
  func.func private @scale(%x: !F, %v: !R) -> !F {
    %factor = "tf.ReadVariableOp"(%v) : (!R) -> !F
    %negated = "tf.Neg"(%factor) : (!F) -> !F
    %y = "tf.Mul"(%x, %negated) : (!F, !F) -> !F
    return %y : !F
  }
  "tf_saved_model.session_initializer"() {initializers = [@init]} : () -> ()
  func.func @init() {
    %two = "tf.Const"() {value = dense<2.0> : tensor<f32>} : () -> !F
    %fixed = "tf.VarHandleOp"() {shared_name = "fixed"} : () -> !R
    %moving = "tf.VarHandleOp"() {shared_name = "moving"} : () -> !R
    "tf.AssignVariableOp"(%fixed, %two) : (!R, !F) -> ()
    "tf.AssignVariableOp"(%moving, %two) : (!R, !F) -> ()
    %keys = "tf.Const"() {value = dense<[5, 6, 7]> : tensor<3xi32>} : () -> !I
    %table = "tf.HashTableV2"() {shared_name = "table", key_dtype = i32, value_dtype = i32} : () -> tensor<!tf_type.resource>
    "tf.LookupTableImportV2"(%table, %keys, %keys) : (tensor<!tf_type.resource>, !I, !I) -> ()
    return
  });
/* clang-format on */

static size_t count_in(const tfrt_module *module, const char *function, const char *name) {
  size_t count = 0;
  TFRT_FOR_EACH_OP (op, tfrt_function_body(tfrt_module_function(module, function))) {
    count += tfrt_op_is(op, name);
  }
  return count;
}

START_TEST(a_read_in_a_batch_function_moves_to_the_initializer) {
  tfrt_module *module;
  ASSERT_OK(tfrt_module_create(test_memory(), &module));
  ASSERT_OK(tfrt_mlir_parse(module, tfrt_bytes_of(program)));
  tfrt_compilation compilation = {.module = module,
                                  .registry = test_environment()->registry,
                                  .options = &(tfrt_model_options){0},
                                  .scratch = tfrt_arena_make(test_memory())};
  ASSERT_OK(tfrt_run_pass(&compilation, tfrt_bytes_of("sink")));
  ck_assert_uint_eq(count_in(module, "scale", "tf.VarHandleOp"), 1);
  ASSERT_OK(tfrt_run_pass(&compilation, tfrt_bytes_of("hoist")));
  ck_assert_uint_eq(count_in(module, "scale", "tf._TfrtGetResource"), 1);
  ck_assert_uint_eq(count_in(module, "_tfrt_resource_init", "tf.Neg"), 1);
  ck_assert_uint_eq(count_in(module, "_tfrt_resource_init", "tf.LookupTableSizeV2"), 1);
  ck_assert_uint_eq(count_in(module, "main", "tf.ReadVariableOp"), 1);
  ck_assert_uint_eq(count_in(module, "init", "tf._TfrtGetResource"), 0);
  ASSERT_FAILS(tfrt_run_pass(&compilation, tfrt_bytes_of("lift")), TFRT_INVALID_ARGUMENT, "hoist");
  tfrt_module_destroy(module);
}
END_TEST

START_TEST(a_loaded_plan_has_only_what_changes) {
  tfrt_model *model = test_program(test_runtime(1), program);
  const char *gone[] = {"tf.VarHandleOp", "tf.HashTableV2", "tf.LookupTableSizeV2",
                        "tf._TfrtGetResource", "tf.Neg"};
  for (size_t i = 0; i < TFRT_COUNT_OF(gone); i++)
    ck_assert_uint_eq(test_count_ops(model, gone[i]), 0);
  const tfrt_signature *main = test_signature(model, "main");
  tfrt_tensor *x = F32(DIMS(1), 5), *keys = I32(SCALAR, 0);
  ASSERT_TENSOR(CALL(main, INPUTS(x, keys))[1], F32(SCALAR, 2));
  tfrt_tensor **outputs = CALL(main, INPUTS(x, keys));
  ASSERT_TENSOR(outputs[0], F32(DIMS(1), -10));
  ASSERT_TENSOR(outputs[1], x);
  ASSERT_TENSOR(outputs[2], I64(SCALAR, 3));
}
END_TEST

/* clang-format off */
#define TYPE_ATTR(name) "attr { key: '" name "' value { type: DT_INT64 } } "
static const char growing_table[] =
    "meta_graphs { meta_info_def { tags: 'serve' } graph_def {"
    " node { name: 'table' op: 'MutableHashTableV2' " TYPE_ATTR("key_dtype") TYPE_ATTR("value_dtype") "}"
    " node { name: 'key' op: 'Placeholder' " TYPE_ATTR("dtype") "}"
    " node { name: 'insert' op: 'LookupTableInsertV2' input: ['table', 'key', 'key'] "
             TYPE_ATTR("Tin") TYPE_ATTR("Tout") "}"
    " node { name: 'size' op: 'LookupTableSizeV2' input: 'table' } }"
    " signature_def { key: 'size' value {"
    "   outputs { key: 'size' value { name: 'size:0' dtype: DT_INT64 } } } } }";
/* clang-format on */

START_TEST(a_signature_sees_what_a_later_subgraph_inserts) {
  char *folder = (char *)test_write_file("saved_model.pbtxt", growing_table, strlen(growing_table));
  *strrchr(folder, '/') = '\0';
  tfrt_model_options options = {sizeof options, .keep_whole_graph = true};
  tfrt_model *model = test_model(test_runtime(TFRT_NO_WORKERS), folder, &options);
  folder[strlen(folder)] = '/';
  tfrt_subgraph cut = {sizeof cut, .feeds = (const char *[]){"key"}, .feed_count = 1,
                       .targets = (const char *[]){"insert"}, .target_count = 1};
  const tfrt_signature *insert;
  ASSERT_OK(tfrt_model_compile(model, &cut, &insert));
  ASSERT_OK(TRY_CALL(insert, INPUTS(I64(DIMS(2), 5, 6))));
  ASSERT_TENSOR(CALL(test_signature(model, "size"))[0], I64(SCALAR, 2));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_read_in_a_batch_function_moves_to_the_initializer);
  tcase_add_test(tests, a_loaded_plan_has_only_what_changes);
  tcase_add_test(tests, a_signature_sees_what_a_later_subgraph_inserts);
}

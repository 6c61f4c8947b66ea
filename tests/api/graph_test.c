/* The edges of graph.h that the drop-in's tests do not reach. */
#include "support/program.h"

START_TEST(a_subgraph_writes_a_frozen_variable_only_after_a_thaw) {
  tfrt_model_options options = {sizeof options, .keep_whole_graph = true};
  tfrt_model *model = test_model(test_runtime(1), "tf1", &options);
  tfrt_subgraph read = {sizeof read, .fetches = (const char *[]){"scale/read"}, .fetch_count = 1};
  tfrt_subgraph write = {sizeof write, (const char *[]){"scale/initial_value"}, 1,
                         .targets = (const char *[]){"scale/Assign"}, .target_count = 1};
  const tfrt_signature *before, *after, *writer;
  ASSERT_OK(tfrt_model_compile(model, &read, &before));
  ASSERT_FAILS(tfrt_model_compile(model, &write, &writer), TFRT_FAILED_PRECONDITION, "frozen");
  tfrt_model_thaw(model);
  ASSERT_OK(tfrt_model_compile(model, &write, &writer));
  ASSERT_OK(tfrt_model_compile(model, &read, &after));
  CALL(writer, INPUTS(F32(SCALAR, 8)));
  ASSERT_TENSOR(CALL(after)[0], F32(SCALAR, 8));
  ASSERT_TENSOR(CALL(before)[0], F32(SCALAR, 3));
}
END_TEST

START_TEST(what_a_model_lacks_is_refused) {
  tfrt_runtime *runtime = test_runtime(1);
  tfrt_model *model = test_model(runtime, "frozen.pb", NULL);
  size_t count = tfrt_model_node_count(model);
  ck_assert_str_eq(tfrt_model_node_name(model, count - 1), "y");
  ck_assert_ptr_null(tfrt_model_node_name(model, count));
  ck_assert_ptr_null(tfrt_model_node_input(model, count - 1, 1));
  const tfrt_port *const *ports;
  ASSERT_FAILS(tfrt_model_node_outputs(model, count, &ports, &count), TFRT_INVALID_ARGUMENT,
               "no node");
  tfrt_tensor *bytes;
  ASSERT_FAILS(tfrt_model_read_meta_graph(model, &bytes), TFRT_INVALID_ARGUMENT, "SavedModel");
  ASSERT_FAILS(tfrt_model_load_op(runtime, "\x12\x03Neg", 5, &(tfrt_dtype){99}, 1, NULL, &model),
               TFRT_INVALID_ARGUMENT, "input 0");
  ASSERT_FAILS(tfrt_model_load_op(runtime, "\x12\x03Neg", 4, NULL, 0, NULL, &model), TFRT_DATA_LOSS,
               "NodeDef");
  ck_assert_ptr_null(model);
}
END_TEST

START_TEST(a_subgraph_that_cannot_be_meant_is_refused) {
  tfrt_model *model = test_model(test_runtime(TFRT_NO_WORKERS), "frozen.pb", NULL);
  tfrt_subgraph twice = {sizeof twice, (const char *[]){"x", "x:0"}, 2, (const char *[]){"y"}, 1};
  const tfrt_signature *signature;
  ASSERT_FAILS(tfrt_model_compile(model, &twice, &signature), TFRT_INVALID_ARGUMENT,
               "'x:0' is fed more than once");
  ASSERT_FAILS(tfrt_model_compile(model, NULL, &signature), TFRT_INVALID_ARGUMENT,
               "nothing to fetch");
}
END_TEST

START_TEST(a_graphs_control_flow_needs_no_kernel) {
  static const char graph[] =
      "node { name: 'a' op: '_SwitchN' } node { name: 'b' op: 'RefMerge' }"
      "node { name: 'c' op: 'StatelessIf' }";
  tfrt_model *model = test_program(test_runtime_with_fallback(TFRT_NO_WORKERS, "off"), graph);
  ck_assert_uint_eq(tfrt_model_op_count(model), 3);
  for (size_t i = 0; i < 3; i++) ck_assert_str_eq(tfrt_model_op(model, i)->kernel, "native");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_subgraph_that_cannot_be_meant_is_refused);
  tcase_add_test(tests, a_graphs_control_flow_needs_no_kernel);
  tcase_add_test(tests, a_subgraph_writes_a_frozen_variable_only_after_a_thaw);
  tcase_add_test(tests, what_a_model_lacks_is_refused);
}

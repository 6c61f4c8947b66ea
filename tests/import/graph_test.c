/* Cutting functions from GraphDefs: feeds, pruning, references, and the function library. */
#include "base/text.h"
#include "import/import.h"
#include "support/graphs.h"

#define X PLACEHOLDER("x", "DT_INT32")
#define T_BOUND NODE_ATTR("T", "placeholder: 'T'")
#define INNER(...) "node_def " NODE_FIELDS(__VA_ARGS__)
#define INT32_LIST(key) NODE_ATTR(key, "list { type: DT_INT32 }")
#define CALL_ATTRS(function) \
  INT32_LIST("Tin") INT32_LIST("Tout") NODE_ATTR("f", "func { name: '" function "' }")
#define UNARY(name, body)                    \
  "function { signature { name: '" name      \
  "' input_arg { name: 'a' type: DT_INT32 }" \
  "output_arg { name: 'r' type: DT_INT32 } }" body "}"
#define RETURN(tensor) "ret { key: 'r' value: '" tensor "' }"

START_TEST(any_tensor_of_a_binary_graph_can_be_fed_or_fetched) {
  tfrt_model *model = test_model(test_runtime(TFRT_NO_WORKERS), "frozen.pb", NULL);
  tfrt_tensor **outputs =
      CALL(CUT(model, FEEDS("x:0"), FETCHES("y", "product:0", "x")), INPUTS(F32(DIMS(1, 2), 1, 1)));
  ASSERT_TENSOR(outputs[0], F32(DIMS(1, 2), 4, 0));
  ASSERT_TENSOR(outputs[1], F32(DIMS(1, 2), 4, 6));
  ASSERT_TENSOR(outputs[2], F32(DIMS(1, 2), 1, 1));
  ASSERT_TENSOR(CALL(CUT(model, FEEDS("product"), FETCHES("y")), INPUTS(F32(DIMS(2), 1, 12)))[0],
                F32(DIMS(2), 1, 2));
  ASSERT_FAILS(TRY_CUT(model, FETCHES("y")), TFRT_INVALID_ARGUMENT, "node 'x' (Placeholder)");
  ASSERT_FAILS(TRY_CUT(model, FETCHES("z")), TFRT_INVALID_ARGUMENT, "no node 'z'");
  ASSERT_FAILS(TRY_CUT(model, FETCHES("y:1")), TFRT_OUT_OF_RANGE, "no output 1");
  ASSERT_FAILS(TRY_CUT(model, TARGETS("z")), TFRT_NOT_FOUND, "no node 'z'");
}
END_TEST

START_TEST(a_default_gives_way_to_a_feed) {
  tfrt_model *model =
      GRAPH(NODE("c", "Const", "", INT32_VALUE("7")),
            NODE("p", "PlaceholderWithDefault", "'c'",
                 NODE_ATTR("dtype", "type: DT_INT32") NODE_ATTR("shape", "shape {}")),
            NODE("y", "Neg", "'p', '^p'", T_INT32));
  ASSERT_TENSOR(CALL(CUT(model, FETCHES("y")))[0], I32(SCALAR, -7));
  ASSERT_TENSOR(CALL(CUT(model, FEEDS("p"), FETCHES("y")), INPUTS(I32(SCALAR, 2)))[0],
                I32(SCALAR, -2));
}
END_TEST

START_TEST(a_malformed_node_fails_only_the_cuts_that_reach_it) {
  static const struct {
    const char *fetch, *message;
    tfrt_code code;
  } faults[] = {
      {"cycle", "a cycle", TFRT_INVALID_ARGUMENT},
      {"dangling", "no node 'nothing'", TFRT_INVALID_ARGUMENT},
      {"order", "after a control input", TFRT_INVALID_ARGUMENT},
      {"dtype", "is int32; expected float32", TFRT_INVALID_ARGUMENT},
      {"count", "has 1 inputs; expected 2", TFRT_INVALID_ARGUMENT},
      {"bare", "needs the attribute 'T'", TFRT_NOT_FOUND},
      {"empty", "no value", TFRT_FAILED_PRECONDITION},
      {"call", "no function 'nothing'", TFRT_NOT_FOUND},
      {"unknown:2", "Mystery", TFRT_UNIMPLEMENTED},
  };
  tfrt_model *model = GRAPH(X, NODE("cycle", "AddV2", "'x', 'cycle'", T_INT32),
                            NODE("dangling", "Neg", "'nothing'", T_INT32),
                            NODE("order", "Neg", "'^x', 'x'", T_INT32),
                            NODE("dtype", "Neg", "'x'", NODE_ATTR("T", "type: DT_FLOAT")),
                            NODE("count", "AddV2", "'x'", T_INT32), NODE("bare", "Neg", "'x'", ""),
                            NODE("empty", "Const", "", ""), NODE("unknown", "Mystery", "'x'", ""),
                            NODE("call", "PartitionedCall", "'x'", CALL_ATTRS("nothing")),
                            NODE("y", "Neg", "'x'", T_INT32));
  for (size_t i = 0; i < TFRT_COUNT_OF(faults); i++) {
    ASSERT_FAILS(TRY_CUT(model, FEEDS("x"), FETCHES(faults[i].fetch)), faults[i].code,
                 faults[i].message);
  }
  ASSERT_TENSOR(CALL(CUT(model, FEEDS("x"), FETCHES("y")), INPUTS(I32(SCALAR, 2)))[0],
                I32(SCALAR, -2));
}
END_TEST

START_TEST(a_graph_that_is_wrong_as_a_whole_does_not_load) {
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  tfrt_model *model;
  ASSERT_FAILS(test_try_program(runtime, X X, &model), TFRT_INVALID_ARGUMENT,
               "two nodes are named 'x'");
  ASSERT_FAILS(test_try_program(runtime, X "versions { min_consumer: 99999 }", &model),
               TFRT_INVALID_ARGUMENT, "refuses a reader");
}
END_TEST

START_TEST(a_reference_is_read_after_its_readers_control_inputs) {
  tfrt_model *model =
      GRAPH(X,
            NODE("v", "VariableV2", "",
                 NODE_ATTR("dtype", "type: DT_INT32") NODE_ATTR("shape", "shape {}")),
            NODE("set", "Assign", "'v', 'x'", T_INT32), NODE("before", "Neg", "'set'", T_INT32),
            NODE("add", "AssignAdd", "'v', 'x', '^before'", T_INT32),
            NODE("after", "Neg", "'v', '^add'", T_INT32));
  ASSERT_FAILS(TRY_CALL(CUT(model, FETCHES("v"))), TFRT_FAILED_PRECONDITION, "'v'");
  tfrt_tensor **outputs =
      CALL(CUT(model, FEEDS("x"), FETCHES("after", "before")), INPUTS(I32(SCALAR, 4)));
  ASSERT_TENSOR(outputs[0], I32(SCALAR, -8));
  ASSERT_TENSOR(outputs[1], I32(SCALAR, -4));
  ASSERT_TENSOR(CALL(CUT(model, FETCHES("v")))[0], I32(SCALAR, 8));
}
END_TEST

START_TEST(a_function_takes_its_callers_attributes) {
  tfrt_model *model =
      GRAPH(X, PLACEHOLDER("z", "DT_FLOAT"),
            NODE("ints", "Sum3", "'x', 'x'", T_INT32 NODE_ATTR("N", "i: 2")),
            NODE("floats", "Sum3", "'z'", NODE_ATTR("T", "type: DT_FLOAT") NODE_ATTR("N", "i: 1")),
            "library { function { signature { name: 'Sum3' input_arg { name: 'a' type_attr: 'T' "
            "number_attr: 'N' }",
            "output_arg { name: 'r' type_attr: 'T' } attr { name: 'T' type: 'type' } attr { name: "
            "'N' type: 'int' } }",
            INNER("all", "AddN", "'a'", T_BOUND NODE_ATTR("N", "placeholder: 'N'")),
            INNER("more", "AddV2", "'all:sum:0', 'a:0', '^a'", T_BOUND), RETURN("more:z"), "} }");
  tfrt_tensor **outputs = CALL(CUT(model, FEEDS("x", "z"), FETCHES("ints", "floats")),
                               INPUTS(I32(SCALAR, 2), F32(SCALAR, 0.25F)));
  ASSERT_TENSOR(outputs[0], I32(SCALAR, 6));
  ASSERT_TENSOR(outputs[1], F32(SCALAR, 0.5F));
}
END_TEST

#define FAILING_ASSERT                                                                       \
  INNER("no", "Const", "",                                                                   \
        NODE_ATTR("dtype", "type: DT_BOOL") NODE_ATTR("value", "tensor { dtype: DT_BOOL }")) \
  INNER("check", "Assert", "'no:output:0', 'a'", INT32_LIST("T"))

START_TEST(effects_run_by_control_ret_or_in_a_call_by_name) {
  tfrt_model *model =
      GRAPH(X, NODE("pruned", "StatefulPartitionedCall", "'x'", CALL_ATTRS("Loose")),
            NODE("named", "Loose", "'x'", ""),
            NODE("kept", "StatefulPartitionedCall", "'x'", CALL_ATTRS("Tied")),
            NODE("after", "Identity", "'x', '^kept'", T_INT32), NODE("endless", "Self", "'x'", ""),
            "library {", UNARY("Loose", FAILING_ASSERT RETURN("a")),
            UNARY("Tied", FAILING_ASSERT RETURN("a") "control_ret { key: 'c' value: 'check' }"),
            UNARY("Self", INNER("again", "Self", "'a'", "") RETURN("again:r:0")), "}");
  tfrt_tensor *x = I32(SCALAR, 5);
  ASSERT_TENSOR(CALL(CUT(model, FEEDS("x"), FETCHES("pruned")), INPUTS(x))[0], x);
  ASSERT_FAILS(TRY_CALL(CUT(model, FEEDS("x"), FETCHES("named")), INPUTS(x)), TFRT_INVALID_ARGUMENT,
               "'check'");
  ASSERT_FAILS(TRY_CALL(CUT(model, FEEDS("x"), FETCHES("after")), INPUTS(x)), TFRT_INVALID_ARGUMENT,
               "'check'");
  ASSERT_FAILS(TRY_CUT(model, FEEDS("x"), FETCHES("endless")), TFRT_FAILED_PRECONDITION,
               "function 'Self'");
}
END_TEST

static void append_text(void *text, const char *piece, size_t size) {
  tfrt_text_append(text, piece, size);
}

START_TEST(an_unknown_op_with_named_outputs_prints_but_never_runs) {
  static const char graph[] = X NODE("y", "F", "'x'", "") "library {" UNARY(
      "F", INNER("u", "Mystery", "'a'", "")
               INNER("v", "Other", "'u:q:1', 'u:p:0', 'u:q:2', 'u:p:0', 'u:q:0'", "")
                   RETURN("v:z:0")) "}";
  ASSERT_FAILS(TRY_CUT(GRAPH(graph), FEEDS("x"), FETCHES("y")), TFRT_UNIMPLEMENTED,
               "outputs' order");
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  tfrt_text text = tfrt_text_make(test_memory());
  ASSERT_OK(tfrt_print_model(runtime, test_write_file("g", graph, strlen(graph)), NULL, append_text,
                             &text));
  test_defer(tfrt_free, text.data);
  const char *parts[] = {
      "%0:4 = \"unordered.Mystery\"(%arg0) {tfrt.result_names = [\"q:0\", \"q:1\", \"p:0\", "
      "\"q:2\"]}",
      "\"tf.Other\"(%0#1, %0#2, %0#3, %0#2, %0#0)"};
  for (size_t i = 0; i < TFRT_COUNT_OF(parts); i++)
    ck_assert_msg(strstr(text.data, parts[i]), "%s", text.data);
  ASSERT_FAILS(test_try_program(runtime, text.data, NULL), TFRT_UNIMPLEMENTED, "unordered.Mystery");
}
END_TEST

START_TEST(a_case_calls_one_of_a_list_of_functions) {
  tfrt_model *model = GRAPH(
      X,
      NODE("y", "Case", "'x', 'x'",
           INT32_LIST("Tin") INT32_LIST("Tout")
               NODE_ATTR("branches", "list { func { name: 'Same' } func { name: 'Minus' } }")),
      NODE("wrong", "Wrong", "'x'", ""), "library {" UNARY("Same", RETURN("a")) "}",
      "library {" UNARY("Minus", INNER("n", "Neg", "'a'", T_INT32) RETURN("n:y:0")),
      UNARY("Wrong", INNER("n", "Neg", "'a'", T_INT32) RETURN("n:z:0")) "}");
  const tfrt_signature *cut = CUT(model, FEEDS("x"), FETCHES("y"));
  ASSERT_TENSOR(CALL(cut, INPUTS(I32(SCALAR, 0)))[0], I32(SCALAR, 0));
  ASSERT_TENSOR(CALL(cut, INPUTS(I32(SCALAR, 5)))[0], I32(SCALAR, -5));
  ASSERT_FAILS(TRY_CUT(model, FEEDS("x"), FETCHES("wrong")), TFRT_INVALID_ARGUMENT,
               "no output 'z'");
}
END_TEST

/* Merging the parts would take gigabytes. Just as many functions in one part are fine. */
START_TEST(a_field_in_very_many_parts_is_refused) {
  tfrt_text text = tfrt_text_make(test_memory());
  tfrt_text_add(&text, X "library {");
  for (int i = 0; i < 20000; i++)
    tfrt_text_add(&text, _i ? "function {} } library {" : "function {}");
  tfrt_text_add(&text, "}");
  test_defer(tfrt_free, text.data);
  ASSERT_FAILS(test_try_program(test_runtime(TFRT_NO_WORKERS), text.data, NULL),
               _i ? TFRT_DATA_LOSS : TFRT_OK, _i ? "too many parts" : "");
}
END_TEST

START_TEST(comments_end_with_any_kind_of_line) {
  tfrt_model *model = GRAPH("# a\r" X "# b\r" NODE("y", "Neg", "'x'", T_INT32));
  ck_assert_uint_eq(tfrt_model_node_count(model), 2);
}
END_TEST

START_TEST(a_long_chain_is_ordered_without_recursion) {
  enum { LENGTH = 50000 };
  tfrt_text text = tfrt_text_make(test_memory());
  for (int i = 0; i < LENGTH; i++)
    tfrt_text_format(&text, NODE("n%d", "Neg", "'n%d'", T_INT32), i, i + 1);
  tfrt_text_format(&text, NODE("n%d", "Const", "", INT32_VALUE("1")), LENGTH);
  tfrt_imported imported;
  ASSERT_OK(tfrt_import_bytes(&(tfrt_import_options){test_memory()},
                              (tfrt_bytes){text.data, text.size}, &imported));
  tfrt_op *function;
  ASSERT_OK(tfrt_graph_extract(imported.graph, &(tfrt_subgraph){FETCHES("n0")}, "f",
                               imported.module, &function));
  size_t in_order = 0;
  TFRT_FOR_EACH_OP (op, tfrt_function_body(function)) {
    in_order += op->previous && tfrt_op_operand(op, 0) == op->previous->results;
  }
  ck_assert_uint_eq(in_order, LENGTH + 1);
  tfrt_imported_deinit(&imported);
  tfrt_text_deinit(&text);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, any_tensor_of_a_binary_graph_can_be_fed_or_fetched);
  tcase_add_test(tests, a_default_gives_way_to_a_feed);
  tcase_add_test(tests, a_malformed_node_fails_only_the_cuts_that_reach_it);
  tcase_add_test(tests, a_graph_that_is_wrong_as_a_whole_does_not_load);
  tcase_add_test(tests, a_reference_is_read_after_its_readers_control_inputs);
  tcase_add_test(tests, a_function_takes_its_callers_attributes);
  tcase_add_test(tests, effects_run_by_control_ret_or_in_a_call_by_name);
  tcase_add_test(tests, an_unknown_op_with_named_outputs_prints_but_never_runs);
  tcase_add_test(tests, a_case_calls_one_of_a_list_of_functions);
  tcase_add_loop_test(tests, a_field_in_very_many_parts_is_refused, 0, 2);
  tcase_add_test(tests, comments_end_with_any_kind_of_line);
  tcase_add_test(tests, a_long_chain_is_ordered_without_recursion);
}

/* The table of ops, what follows from a definition, and how attributes and ops are compared and
 * counted. */
#include "ir/op_def.h"

#include "ir/census.h"
#include "support/op_test.h"

static const char table[] =
#include "ir/op_def_table.inc"
    ;

static void destroy_module(void *module) { tfrt_module_destroy(module); }

static tfrt_module *new_module(void) {
  tfrt_module *module;
  ASSERT_OK(tfrt_module_create(test_memory(), &module));
  test_defer(destroy_module, module);
  return module;
}

static const tfrt_op_def *find(tfrt_module *module, const char *name) {
  const tfrt_op_def *def;
  ASSERT_OK(tfrt_op_def_find(module, name, &def));
  return def;
}

static tfrt_op *make_op(const char *name, const tfrt_dtype *inputs, size_t input_count,
                        const tfrt_dtype *outputs, size_t output_count, tfrt_dict attrs) {
  tfrt_module *module = new_module();
  tfrt_op *op;
  tfrt_op_spec spec = {name, NULL, input_count, NULL, output_count, .attrs = attrs};
  ASSERT_OK(tfrt_op_create(module, &spec, &op));
  for (size_t i = 0; i < input_count; i++) {
    tfrt_value *value;
    ASSERT_OK(
        tfrt_block_add_argument(module, &module->body, tfrt_unranked_type(inputs[i]), &value));
    tfrt_op_set_operand(op, i, value);
  }
  for (size_t i = 0; i < output_count; i++) op->results[i].type = tfrt_unranked_type(outputs[i]);
  ASSERT_OK(tfrt_op_derive_attrs(module, op));
  return op;
}

#define DTYPES(...) TEST_ARRAY(tfrt_dtype, __VA_ARGS__)
#define DICT(...) ((tfrt_dict){TEST_ARRAY(tfrt_named_attr, __VA_ARGS__)})
#define NO_ATTRS ((tfrt_dict){0})

START_TEST(every_line_is_found_and_parsed) {
  tfrt_module *module = new_module();
  size_t count = 0;
  for (const char *line = table; *line; line = strchr(line, '\n') + 1, count++) {
    const char *name = tfrt_arena_copy(&module->arena, line, strcspn(line, "!|"));
    const tfrt_op_def *def = find(module, name);
    ck_assert_msg(def && strcmp(def->name, name) == 0, "%s", name);
  }
  ck_assert_uint_gt(count, 1500);
  const char *unknown[] = {"", "A", "MatMu", "MatMulX", "zzz", "MatMul|a"};
  for (size_t i = 0; i < TFRT_COUNT_OF(unknown); i++) ck_assert_ptr_null(find(module, unknown[i]));
}
END_TEST

START_TEST(defaults_keep_their_values) {
  tfrt_module *module = new_module();
  ck_assert_float_eq((float)tfrt_op_def_attr(find(module, "LeakyRelu"), NO_ATTRS, "alpha")->real,
                     0.2F);
  ck_assert_str_eq(
      tfrt_op_def_attr(find(module, "StringFormat"), NO_ATTRS, "template")->string.data, "%s");
  ck_assert_uint_eq(tfrt_op_def_attr(find(module, "Conv2D"), NO_ATTRS, "dilations")->list.count, 4);
  ck_assert_int_eq(tfrt_op_def_attr(find(module, "Placeholder"), NO_ATTRS, "shape")->type.rank, -1);
  ck_assert_ptr_null(tfrt_op_def_attr(find(module, "Conv2D"), NO_ATTRS, "padding"));
  ck_assert(find(module, "Assert")->is_stateful && !find(module, "RestoreV2")->is_stateful);
}
END_TEST

START_TEST(attributes_follow_from_operands_and_results) {
  tfrt_op *op = make_op("tf.ConcatV2", DTYPES(TFRT_BOOL, TFRT_BOOL, TFRT_BOOL, TFRT_INT64),
                        DTYPES(TFRT_BOOL), NO_ATTRS);
  ck_assert_int_eq(tfrt_dict_find(op->attrs, "N")->integer, 3);
  ck_assert_int_eq(tfrt_dict_find(op->attrs, "Tidx")->type.dtype, TFRT_INT64);
  ASSERT_OK(tfrt_op_verify(op));

  op = make_op("tf.DynamicStitch", DTYPES(TFRT_INT32, TFRT_INT32, TFRT_BOOL, TFRT_BOOL),
               DTYPES(TFRT_BOOL), NO_ATTRS);
  ck_assert_int_eq(tfrt_dict_find(op->attrs, "N")->integer, 2);

  op = make_op("tf.BatchFunction", DTYPES(TFRT_BOOL, TFRT_INT8, TFRT_INT8), DTYPES(TFRT_BOOL),
               DICT(INTS_ATTR("operandSegmentSizes", 1, 2)));
  ck_assert_uint_eq(tfrt_dict_find(op->attrs, "Tin")->list.count, 1);
  ck_assert_uint_eq(tfrt_dict_find(op->attrs, "Tcaptured")->list.count, 2);
}
END_TEST

START_TEST(result_types_follow_from_attributes) {
  tfrt_module *module = new_module();
  tfrt_type *types;
  size_t count;
  ASSERT_OK(tfrt_op_def_result_types(module, find(module, "Unpack"),
                                     DICT(INT_ATTR("num", 3), DTYPE_ATTR("T", TFRT_INT8)), &types,
                                     &count));
  ck_assert(count == 3 && types[2].dtype == TFRT_INT8);
  ASSERT_OK(tfrt_op_def_result_types(module, find(module, "VariableV2"),
                                     DICT(DTYPE_ATTR("dtype", TFRT_INT8)), &types, &count));
  ck_assert(count == 1 && types[0].dtype == TFRT_RESOURCE);
  ASSERT_FAILS(tfrt_op_def_result_types(module, find(module, "Cast"), NO_ATTRS, &types, &count),
               TFRT_NOT_FOUND, "'DstT'");
  ASSERT_FAILS(tfrt_op_def_result_types(module, find(module, "Unpack"),
                                        DICT(INT_ATTR("num", INT32_MAX)), &types, &count),
               TFRT_INVALID_ARGUMENT, "2147483647 tensors");
}
END_TEST

START_TEST(verifying_refuses_what_kernels_could_not_trust) {
  ASSERT_FAILS(
      tfrt_op_verify(make_op("tf.AddV2", DTYPES(TFRT_INT32), DTYPES(TFRT_INT32), NO_ATTRS)),
      TFRT_INVALID_ARGUMENT, "has 1 inputs; expected 2");
  ASSERT_FAILS(tfrt_op_verify(make_op("tf.AddV2", DTYPES(TFRT_INT32, TFRT_INT64),
                                      DTYPES(TFRT_INT32), NO_ATTRS)),
               TFRT_INVALID_ARGUMENT, "is int64; expected int32");
  ASSERT_FAILS(tfrt_op_verify(make_op("tf.Sum", DTYPES(TFRT_INT32, TFRT_FLOAT32),
                                      DTYPES(TFRT_INT32), NO_ATTRS)),
               TFRT_INVALID_ARGUMENT, "'Tidx' of Sum cannot be float32");
  ASSERT_FAILS(tfrt_op_verify(make_op("tf.AddN", NULL, 0, DTYPES(TFRT_INT32), NO_ATTRS)),
               TFRT_INVALID_ARGUMENT, "expected 1 or more");
  ASSERT_OK(tfrt_op_verify(
      make_op("tf.Assign", DTYPES(TFRT_RESOURCE, TFRT_INT32), DTYPES(TFRT_RESOURCE), NO_ATTRS)));
  ASSERT_OK(tfrt_op_verify(
      make_op("tf.AddV2", DTYPES(TFRT_NO_DTYPE, TFRT_INT32), DTYPES(TFRT_NO_DTYPE), NO_ATTRS)));
}
END_TEST

START_TEST(an_attribute_equals_only_itself) {
  const tfrt_attr numbers[] = {tfrt_int_attr(1), tfrt_int_attr(2)};
  const tfrt_named_attr items[] = {
      {"a", numbers[0]}, {"b", numbers[1]}, {"a", numbers[0]}, {"a", numbers[1]}};
  const int64_t dims[] = {2, 3};
  tfrt_attr bound_symbol = tfrt_symbol_attr("f");
  bound_symbol.symbol.dict = (tfrt_dict){items, 1};
  const tfrt_attr attrs[] = {{TFRT_ATTR_UNIT},
                             tfrt_bool_attr(true),
                             tfrt_bool_attr(false),
                             numbers[0],
                             tfrt_float_attr(0.0),
                             tfrt_float_attr(-0.0),
                             tfrt_string_attr("f"),
                             tfrt_dtype_attr(TFRT_INT32),
                             tfrt_shape_attr(1, dims),
                             tfrt_shape_attr(1, dims + 1),
                             tfrt_tensor_attr(I32(SCALAR, 1)),
                             tfrt_tensor_attr(I32(DIMS(1), 1)),
                             tfrt_symbol_attr("f"),
                             tfrt_symbol_attr("g"),
                             bound_symbol,
                             tfrt_list_attr(numbers, 1),
                             tfrt_list_attr(numbers + 1, 1),
                             tfrt_list_attr(numbers, 2),
                             tfrt_dict_attr((tfrt_dict){items, 1}),
                             tfrt_dict_attr((tfrt_dict){items + 3, 1}),
                             tfrt_dict_attr((tfrt_dict){items, 2})};
  for (size_t i = 0; i < TFRT_COUNT_OF(attrs); i++) {
    for (size_t j = 0; j < TFRT_COUNT_OF(attrs); j++)
      ck_assert_msg(tfrt_attr_equal(&attrs[i], &attrs[j]) == (i == j), "%zu and %zu", i, j);
  }
  tfrt_attr reordered = tfrt_dict_attr((tfrt_dict){items + 1, 2});
  ck_assert(tfrt_attr_equal(&reordered, &attrs[TFRT_COUNT_OF(attrs) - 1]));
}
END_TEST

START_TEST(the_census_follows_every_edit) {
  tfrt_module *module = new_module();
  tfrt_op *function, *op;
  ASSERT_OK(tfrt_function_create(module, "f", &function));
  ASSERT_OK(tfrt_op_create(module, &(tfrt_op_spec){"tf.NoOp"}, &op));
  ck_assert(!TFRT_MODULE_HAS(module, "tf.NoOp"));
  tfrt_edits before = tfrt_module_edits(module);
  tfrt_block_append(tfrt_function_body(function), op);
  ASSERT_OK(tfrt_op_rename(module, op, "my.op"));
  ck_assert(TFRT_MODULE_HAS(module, "tf.", "my.") && !TFRT_MODULE_HAS(module, "tf."));
  ck_assert_uint_gt(tfrt_module_edits(module).all, before.all);
  ck_assert_uint_eq(tfrt_module_edits(module).to_calls, before.to_calls);
  ASSERT_OK(tfrt_op_set_attr(module, op, "f", tfrt_symbol_attr("f")));
  ck_assert_uint_gt(tfrt_module_edits(module).to_calls, before.to_calls);
  ck_assert_uint_eq(tfrt_module_size(module), 2);
  tfrt_op_erase(function);
  tfrt_op_erase(op);
  ck_assert_uint_eq(tfrt_module_size(module), 0);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, an_attribute_equals_only_itself);
  tcase_add_test(tests, the_census_follows_every_edit);
  tcase_add_test(tests, every_line_is_found_and_parsed);
  tcase_add_test(tests, defaults_keep_their_values);
  tcase_add_test(tests, attributes_follow_from_operands_and_results);
  tcase_add_test(tests, result_types_follow_from_attributes);
  tcase_add_test(tests, verifying_refuses_what_kernels_could_not_trust);
}

/* Protobuf's text format, and the conversion of tensors and attributes. */
#include "import/node_text.h"

#include <math.h>

#include "base/text.h"
#include "import/write_node.h"
#include "support/op_test.h"

static void destroy_module(void *module) { tfrt_module_destroy(module); }

static tfrt_module *new_module(void) {
  tfrt_module *module;
  ASSERT_OK(tfrt_module_create(test_memory(), &module));
  test_defer(destroy_module, module);
  return module;
}

static tfrt_status try_tensor(const char *text) {
  return tfrt_parse_tensor_text(new_module(), tfrt_bytes_of(text), &(tfrt_tensor *){NULL});
}

static tfrt_tensor *tensor(const char *text) {
  tfrt_tensor *parsed;
  ASSERT_OK(tfrt_parse_tensor_text(new_module(), tfrt_bytes_of(text), &parsed));
  return parsed;
}

#define SIZE(n) " tensor_shape { dim { size: " #n " } } "

START_TEST(values_repeat_are_dropped_or_default_to_zero) {
  ASSERT_TENSOR(tensor("dtype: DT_INT32" SIZE(7) "int_val: [1, -2]"),
                I32(DIMS(7), 1, -2, -2, -2, -2, -2, -2));
  ASSERT_TENSOR(tensor("dtype: DT_UINT8" SIZE(1) "int_val: 200 int_val: 3"), U8(DIMS(1), 200));
  ASSERT_TENSOR(tensor("dtype: DT_DOUBLE" SIZE(2)), F64(DIMS(2), 0, 0));
  ASSERT_TENSOR(tensor("dtype: DT_STRING" SIZE(2)), STRINGS(DIMS(2), "", ""));
  ASSERT_TENSOR(tensor("dtype: DT_STRING" SIZE(3) "string_val: ['a', 'b']"),
                STRINGS(DIMS(3), "a", "b", "b"));
  ck_assert_uint_eq(*(uint16_t *)tensor("dtype: DT_BFLOAT16 half_val: 16256")->data, 16256);
}
END_TEST

START_TEST(content_outranks_values_and_must_fit) {
  ASSERT_TENSOR(tensor("dtype: 3 int_val: 9 tensor_content: '\\001\\x02\\0\\0'"), I32(SCALAR, 513));
  ASSERT_TENSOR(tensor("dtype: DT_STRING" SIZE(2) "tensor_content: '\\001\\002abc'"),
                STRINGS(DIMS(2), "a", "bc"));
  ASSERT_TENSOR(tensor("dtype: DT_BOOL tensor_content: '\\007'"), BOOLS(SCALAR, true));
  ASSERT_FAILS(try_tensor("dtype: DT_FLOAT tensor_content: 'abc'"), TFRT_INVALID_ARGUMENT,
               "has 3 bytes; expected 4");
  ASSERT_FAILS(try_tensor("dtype: DT_STRING tensor_content: '\\005ab'"), TFRT_INVALID_ARGUMENT,
               "cut off");
}
END_TEST

START_TEST(impossible_tensors_are_refused_before_allocating) {
  ASSERT_FAILS(try_tensor("dtype: DT_FLOAT" SIZE(1000000000000)), TFRT_RESOURCE_EXHAUSTED, "2 GiB");
  ASSERT_FAILS(try_tensor("dtype: DT_FLOAT" SIZE(-1)), TFRT_FAILED_PRECONDITION, "not fully known");
  ASSERT_FAILS(try_tensor("dtype: DT_INT4"), TFRT_UNIMPLEMENTED, "DT_INT4");
  ASSERT_FAILS(try_tensor(""), TFRT_INVALID_ARGUMENT, "no dtype");
}
END_TEST

START_TEST(every_spelling_of_the_text_format_is_read) {
  ASSERT_TENSOR(
      tensor("# note\r\ndtype: DT_FLOAT_REF;\r\ntensor_shape: < dim: [{size: 0x2}, {size: 02}] >,"
             "float_val: [1.5f, - 2e1, -Infinity, nan] other { a: 'x' b: [1, {}] [c.d] {} }"),
      F32(DIMS(2, 2), 1.5F, -20, -INFINITY, NAN));
  ASSERT_TENSOR(tensor("dtype: DT_BOOL" SIZE(4) "bool_val: [t, False, 1, false]"),
                BOOLS(DIMS(4), true, false, true, false));
  ASSERT_TENSOR(tensor("dtype: DT_STRING string_val: 'a\\n\\'' \"\\u00e9#\\101\""),
                STRINGS(SCALAR, "a\n'\xC3\xA9#A"));
  ASSERT_TENSOR(tensor("dtype: DT_INT64 int64_val: -9223372036854775808"), I64(SCALAR, INT64_MIN));
}
END_TEST

START_TEST(a_syntax_error_has_its_place) {
  ASSERT_FAILS(try_tensor("dtype: DT_INT32\n  int_val: 3000000000"), TFRT_DATA_LOSS,
               "line 2, column 12");
  ASSERT_FAILS(try_tensor("dtype: DT_REAL"), TFRT_DATA_LOSS, "'dtype'");
  ASSERT_FAILS(try_tensor("tensor_shape { dim {"), TFRT_DATA_LOSS, "the text ends");
  ASSERT_FAILS(try_tensor("string_val: 'abc\n'"), TFRT_DATA_LOSS, "closing quote");
  ASSERT_FAILS(try_tensor("string_val: '\\q'"), TFRT_DATA_LOSS, "escape");
  ASSERT_FAILS(try_tensor("# a\r# b\r\ndtype:\xC2\xA0"
                          "DT_INT32"),
               TFRT_DATA_LOSS, "line 3, column 7: expected a value, but found the byte 0xC2");
  ASSERT_FAILS(try_tensor("dtype: DT_UINT32 uint32_val: -1"), TFRT_DATA_LOSS, "'uint32_val'");
}
END_TEST

START_TEST(a_node_has_its_attributes_without_hints) {
  tfrt_node_text node;
  const char *text =
      "name: 'n' op: 'Op' attr { key: '_hint' value { i: 1 } } attr { key: 'k' value { i: 1 } }"
      "attr { key: 'k' value { list { i: [4, 5] } } }"
      "attr { key: 'f' value { func { name: 'g' attr { key: 'T' value { type: DT_BOOL } } } } }";
  ASSERT_OK(tfrt_parse_node_text(new_module(), tfrt_bytes_of(text), &node));
  ck_assert_str_eq(node.op, "Op");
  ck_assert_ptr_null(tfrt_dict_find(node.attrs, "_hint"));
  ck_assert_int_eq(tfrt_dict_find(node.attrs, "k")->list.items[1].integer, 5);
  ck_assert_int_eq(tfrt_dict_find(tfrt_dict_find(node.attrs, "f")->symbol.dict, "T")->type.dtype,
                   TFRT_BOOL);
}
END_TEST

START_TEST(a_written_node_reads_back_the_same) {
  const char *text =
      "op: 'Op' attr { key: 'l' value { list { b: true i: -3 f: 0.1 s: '\\0\"' type: DT_HALF "
      "shape { unknown_rank: true } func { name: 'g' } "
      "tensor { dtype: DT_STRING" SIZE(2) "string_val: ['a', '\\377'] } "
      "tensor { dtype: DT_UINT64 uint64_val: 18446744073709551615 } "
      "tensor { dtype: DT_DOUBLE double_val: 0.1 } "
      "tensor { dtype: DT_COMPLEX64 scomplex_val: [1, 2] } } } }";
  tfrt_module *module = new_module();
  tfrt_node_text node, again;
  tfrt_op *op;
  ASSERT_OK(tfrt_parse_node_text(module, tfrt_bytes_of(text), &node));
  const tfrt_attr *list = &node.attrs.items->value;
  ck_assert_uint_eq(list->list.count, 11);
  ck_assert_uint_eq(*(uint64_t *)list->list.items[7].tensor.value->data, UINT64_MAX);
  ASSERT_TENSOR(list->list.items[8].tensor.value, F64(SCALAR, 0.1));
  ck_assert_float_eq(((float *)list->list.items[9].tensor.value->data)[1], 2);
  ASSERT_OK(tfrt_op_create(module, &(tfrt_op_spec){"tf.Op", .attrs = node.attrs}, &op));
  tfrt_text written = tfrt_text_make(test_memory());
  ASSERT_OK(tfrt_write_node_text(op, &written));
  ASSERT_OK(tfrt_parse_node_text(module, (tfrt_bytes){written.data, written.size}, &again));
  ck_assert_msg(tfrt_attr_equal(&again.attrs.items->value, list), "%s", written.data);
  tfrt_text_deinit(&written);

  tfrt_tensor *strings = list->list.items[6].tensor.value, *read;
  tfrt_write_tensor_binary(strings, &written);
  ASSERT_OK(tfrt_parse_tensor_binary(module, (tfrt_bytes){written.data, written.size}, &read));
  ASSERT_TENSOR(read, STRINGS(DIMS(2), "a", "\377"));
  tfrt_text_deinit(&written);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_written_node_reads_back_the_same);
  tcase_add_test(tests, values_repeat_are_dropped_or_default_to_zero);
  tcase_add_test(tests, content_outranks_values_and_must_fit);
  tcase_add_test(tests, impossible_tensors_are_refused_before_allocating);
  tcase_add_test(tests, every_spelling_of_the_text_format_is_read);
  tcase_add_test(tests, a_syntax_error_has_its_place);
  tcase_add_test(tests, a_node_has_its_attributes_without_hints);
}

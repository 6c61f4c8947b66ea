/* TensorList, TensorArray and Optional. */
#include "support/op_test.h"

#define FLOAT_ELEMENTS DTYPE_ATTR("element_dtype", TFRT_FLOAT32)
#define FLOATS DTYPE_ATTR("dtype", TFRT_FLOAT32)
#define ANY_SHAPE I32(SCALAR, -1)

static tfrt_tensor *reserve(tfrt_tensor *shape, int32_t count) {
  return RUN("TensorListReserve", INPUTS(shape, I32(SCALAR, count)), ATTRS(FLOAT_ELEMENTS));
}

static tfrt_tensor *stack(tfrt_tensor *list) {
  return RUN("TensorListStack", INPUTS(list, ANY_SHAPE), ATTRS(FLOAT_ELEMENTS));
}

static tfrt_tensor *get(tfrt_tensor *list, int32_t index) {
  return RUN("TensorListGetItem", INPUTS(list, I32(SCALAR, index), ANY_SHAPE),
             ATTRS(FLOAT_ELEMENTS));
}

static tfrt_tensor *set(tfrt_tensor *list, int32_t index, tfrt_tensor *item) {
  return RUN("TensorListSetItem", INPUTS(list, I32(SCALAR, index), item));
}

START_TEST(a_list_made_from_a_tensor_shares_its_rows) {
  tfrt_tensor *rows = F32(DIMS(3, 2), 1, 2, 3, 4, 5, 6);
  tfrt_tensor *list = RUN("TensorListFromTensor", INPUTS(rows, I32(DIMS(1), -1)));
  ck_assert_ptr_eq(get(list, 1)->data, (float *)rows->data + 2);
  tfrt_tensor *changed = set(list, 1, F32(DIMS(2), 8, 9));
  ASSERT_TENSOR(stack(changed), F32(DIMS(3, 2), 1, 2, 8, 9, 5, 6));
  ck_assert_ptr_eq(stack(list), rows);
  tfrt_tensor *cut = RUN("TensorListResize", INPUTS(changed, I32(SCALAR, 1)));
  ASSERT_TENSOR(stack(RUN("TensorListResize", INPUTS(cut, I32(SCALAR, 3)))),
                F32(DIMS(3, 2), 1, 2, 0, 0, 0, 0));
}
END_TEST

START_TEST(unset_elements_read_as_zeros_once_their_shape_is_known) {
  tfrt_tensor *list = reserve(I32(DIMS(1), -1), 3);
  ASSERT_FAILS(TRY_RUN("TensorListStack", INPUTS(list, ANY_SHAPE), ATTRS(FLOAT_ELEMENTS)),
               TFRT_INVALID_ARGUMENT, "element shape");
  list = set(list, 1, F32(DIMS(2), 1, 2));
  ASSERT_TENSOR(get(list, 2), F32(DIMS(2), 0, 0));
  ASSERT_TENSOR(
      RUN("TensorListGather", INPUTS(list, I32(DIMS(2), 1, 0), ANY_SHAPE), ATTRS(FLOAT_ELEMENTS)),
      F32(DIMS(2, 2), 1, 2, 0, 0));
  ASSERT_FAILS(TRY_RUN("TensorListStack", INPUTS(set(list, 0, F32(DIMS(1), 1)), ANY_SHAPE),
                       ATTRS(FLOAT_ELEMENTS)),
               TFRT_INVALID_ARGUMENT, "shape [2] does not fit the element shape [1]");
  ASSERT_FAILS(TRY_RUN("TensorListSetItem", INPUTS(list, I32(SCALAR, 3), F32(DIMS(1), 1))),
               TFRT_INVALID_ARGUMENT, "index 3 is not in [0, 3)");
  ASSERT_FAILS(TRY_RUN("TensorListSetItem", INPUTS(list, I32(SCALAR, 0), I32(DIMS(1), 1))),
               TFRT_INVALID_ARGUMENT, "are float32, but are used as int32");
}
END_TEST

START_TEST(a_huge_list_of_nothing_takes_no_memory) {
  tfrt_tensor *list = reserve(I32(DIMS(1), 0), INT32_MAX);
  ck_assert_str_eq(TFRT_SHAPE_TEXT(stack(list)), "[2147483647,0]");
  ck_assert_uint_lt(tfrt_memory_in_use(test_memory()), 10 << 20);
}
END_TEST

START_TEST(pushing_stops_at_the_limit_and_popping_at_none) {
  tfrt_tensor *empty = RUN("EmptyTensorList", INPUTS(ANY_SHAPE, I32(SCALAR, 1)),
                           ATTRS(DTYPE_ATTR("element_dtype", TFRT_STRING)));
  tfrt_tensor *word = STRINGS(SCALAR, "a"), *full = RUN("TensorListPushBack", INPUTS(empty, word));
  ASSERT_FAILS(TRY_RUN("TensorListPushBack", INPUTS(full, word)), TFRT_INVALID_ARGUMENT, "full");
  const tfrt_dict strings = {(tfrt_named_attr[]){DTYPE_ATTR("element_dtype", TFRT_STRING)}, 1};
  tfrt_tensor **popped = RUN_ALL("TensorListPopBack", INPUTS(full, ANY_SHAPE), .attrs = strings);
  ASSERT_TENSOR(popped[1], word);
  ASSERT_TENSOR(RUN("TensorListLength", INPUTS(full)), I32(SCALAR, 1));
  ASSERT_FAILS(TRY_RUN("TensorListPopBack", INPUTS(popped[0], ANY_SHAPE), .attrs = strings),
               TFRT_INVALID_ARGUMENT, "empty");
}
END_TEST

START_TEST(concat_undoes_split_and_pads_unset_elements) {
  tfrt_tensor *rows = F32(DIMS(3, 1), 1, 2, 3);
  tfrt_tensor *list = RUN("TensorListSplit", INPUTS(rows, ANY_SHAPE, I64(DIMS(3), 2, 0, 1)));
  list = RUN("TensorListResize", INPUTS(list, I32(SCALAR, 4)));
  tfrt_tensor **joined =
      RUN_ALL("TensorListConcatV2", INPUTS(list, ANY_SHAPE, I64(DIMS(4), 9, 9, 9, 2)),
              ATTRS(FLOAT_ELEMENTS));
  ASSERT_TENSOR(joined[0], F32(DIMS(5, 1), 1, 2, 3, 0, 0));
  ASSERT_TENSOR(joined[1], I64(DIMS(4), 2, 0, 1, 2));
  ASSERT_FAILS(TRY_RUN("TensorListConcat", INPUTS(list), ATTRS(FLOAT_ELEMENTS)),
               TFRT_INVALID_ARGUMENT, "element 3 is unset");
  ASSERT_FAILS(TRY_RUN("TensorListSplit", INPUTS(rows, ANY_SHAPE, I64(DIMS(2), 2, INT64_MAX))),
               TFRT_INVALID_ARGUMENT, "more than the 3 rows");
}
END_TEST

START_TEST(scattering_grows_a_list_unless_its_size_is_given) {
  tfrt_tensor *rows = F32(DIMS(2), 1, 2), *indices = I32(DIMS(2), 2, 0);
  tfrt_tensor *list = RUN("TensorListScatter", INPUTS(rows, indices, ANY_SHAPE));
  list = RUN("TensorListScatterIntoExistingList", INPUTS(list, rows, I32(DIMS(2), 4, 2)));
  ASSERT_TENSOR(stack(list), F32(DIMS(5), 2, 0, 2, 0, 1));
  ASSERT_FAILS(TRY_RUN("TensorListScatterV2", INPUTS(rows, indices, ANY_SHAPE, I32(SCALAR, 2))),
               TFRT_INVALID_ARGUMENT, "index 2");
  ASSERT_FAILS(TRY_RUN("TensorListScatter", INPUTS(rows, I32(DIMS(2), 0, -1), ANY_SHAPE)),
               TFRT_INVALID_ARGUMENT, "index -1");
}
END_TEST

START_TEST(an_array_element_is_written_once_and_read_once) {
  tfrt_tensor **made = RUN_ALL("TensorArrayV3", INPUTS(I32(SCALAR, 2)), ATTRS(FLOATS));
  tfrt_tensor *array = made[0], *flow = made[1], *first = I32(SCALAR, 0), *x = F32(SCALAR, 5);
  ASSERT_FAILS(TRY_RUN("TensorArrayReadV3", INPUTS(array, first, flow), ATTRS(FLOATS)),
               TFRT_INVALID_ARGUMENT, "has not been written");
  RUN_ALL("TensorArrayWriteV3", INPUTS(array, first, x, flow));
  ASSERT_FAILS(TRY_RUN("TensorArrayWriteV3", INPUTS(array, first, x, flow)), TFRT_INVALID_ARGUMENT,
               "written before");
  ASSERT_FAILS(TRY_RUN("TensorArrayWriteV3", INPUTS(array, I32(SCALAR, 2), x, flow)),
               TFRT_INVALID_ARGUMENT, "index 2");
  ASSERT_TENSOR(RUN("TensorArrayReadV3", INPUTS(array, first, flow), ATTRS(FLOATS)), x);
  ASSERT_FAILS(TRY_RUN("TensorArrayReadV3", INPUTS(array, first, flow), ATTRS(FLOATS)),
               TFRT_INVALID_ARGUMENT, "read twice");
  RUN_ALL("TensorArrayCloseV3", INPUTS(array));
  ASSERT_FAILS(TRY_RUN("TensorArraySizeV3", INPUTS(array, flow)), TFRT_INVALID_ARGUMENT, "closed");
}
END_TEST

START_TEST(a_dynamic_array_grows_and_learns_its_shape) {
  tfrt_tensor **made =
      RUN_ALL("TensorArrayV3", INPUTS(I32(SCALAR, 0)),
              ATTRS(FLOATS, BOOL_ATTR("dynamic_size", true), BOOL_ATTR("clear_after_read", false),
                    BOOL_ATTR("identical_element_shapes", true)));
  tfrt_tensor *array = made[0], *flow = made[1];
  ASSERT_FAILS(TRY_RUN("TensorArrayConcatV3", INPUTS(array, flow), ATTRS(FLOATS)),
               TFRT_UNIMPLEMENTED, "no elements");
  RUN_ALL("TensorArraySplitV3", INPUTS(array, F32(DIMS(2), 7, 8), I64(DIMS(1), 2), flow));
  RUN_ALL("TensorArrayScatterV3", INPUTS(array, I32(DIMS(1), 2), F32(DIMS(1, 2), 1, 2), flow));
  ASSERT_TENSOR(RUN("TensorArrayGatherV3", INPUTS(array, I32(DIMS(2), 2, 1), flow), ATTRS(FLOATS)),
                F32(DIMS(2, 2), 1, 2, 0, 0));
  ASSERT_TENSOR(RUN("TensorArrayConcatV3", INPUTS(array, flow), ATTRS(FLOATS)),
                F32(DIMS(6), 7, 8, 0, 0, 1, 2));
}
END_TEST

START_TEST(an_optional_gives_back_its_components) {
  tfrt_tensor *some = RUN("OptionalFromValue", INPUTS(F32(DIMS(1), 3))),
              *none = RUN("OptionalNone");
  ASSERT_TENSOR(RUN("OptionalHasValue", INPUTS(some)), BOOLS(SCALAR, true));
  ASSERT_TENSOR(RUN("OptionalHasValue", INPUTS(none)), BOOLS(SCALAR, false));
#define GIVES(dtype)                                       \
  ATTRS(LIST_ATTR("output_types", tfrt_dtype_attr(dtype)), \
        LIST_ATTR("output_shapes", tfrt_shape_attr(-1, NULL)))
  ASSERT_TENSOR(RUN("OptionalGetValue", INPUTS(some), GIVES(TFRT_FLOAT32)), F32(DIMS(1), 3));
  ASSERT_FAILS(TRY_RUN("OptionalGetValue", INPUTS(some), GIVES(TFRT_INT32)), TFRT_INVALID_ARGUMENT,
               "is float32, but int32");
  ASSERT_FAILS(TRY_RUN("OptionalGetValue", INPUTS(none), GIVES(TFRT_INT32)), TFRT_INVALID_ARGUMENT,
               "no value");
  ASSERT_FAILS(TRY_RUN("TensorListLength", INPUTS(some)), TFRT_INVALID_ARGUMENT, "tensor list");
}
END_TEST

START_TEST(a_list_tells_what_it_knows_of_its_element_shape) {
  ASSERT_TENSOR(RUN("TensorListElementShape", INPUTS(reserve(I32(DIMS(2), -1, 3), 1)),
                    ATTRS(DTYPE_ATTR("shape_type", TFRT_INT64))),
                I64(DIMS(2), -1, 3));
  ASSERT_TENSOR(RUN("TensorListElementShape", INPUTS(reserve(ANY_SHAPE, 1)),
                    ATTRS(DTYPE_ATTR("shape_type", TFRT_INT32))),
                ANY_SHAPE);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_list_made_from_a_tensor_shares_its_rows);
  tcase_add_test(tests, unset_elements_read_as_zeros_once_their_shape_is_known);
  tcase_add_test(tests, a_huge_list_of_nothing_takes_no_memory);
  tcase_add_test(tests, pushing_stops_at_the_limit_and_popping_at_none);
  tcase_add_test(tests, concat_undoes_split_and_pads_unset_elements);
  tcase_add_test(tests, scattering_grows_a_list_unless_its_size_is_given);
  tcase_add_test(tests, an_array_element_is_written_once_and_read_once);
  tcase_add_test(tests, a_dynamic_array_grows_and_learns_its_shape);
  tcase_add_test(tests, an_optional_gives_back_its_components);
  tcase_add_test(tests, a_list_tells_what_it_knows_of_its_element_shape);
}

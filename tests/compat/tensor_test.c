/* The drop-in's tensors and strings. */
#include "compat/client.h"

static void count_call(void *data, size_t size, void *calls) {
  (void)data;
  (void)size;
  ++*(int *)calls;
}

START_TEST(lent_elements_stay_in_place_until_their_last_user_goes) {
  float data[] = {1, 2, 3, 4};
  int calls = 0;
  TF_Status *status = new_status();
  TF_Tensor *lent = TF_NewTensor(TFRT_FLOAT32, SHAPE(4), data, sizeof data, count_call, &calls);
  TF_Tensor *square = TF_AllocateTensor(TFRT_INT8, NO_DIMS, 1);
  TF_TensorBitcastFrom(lent, TFRT_FLOAT32, square, SHAPE(5), status);
  ASSERT_STATUS(status, TFRT_INVALID_ARGUMENT, "16 bytes");
  TF_TensorBitcastFrom(lent, TFRT_FLOAT32, square, SHAPE(1, 1, 1, 1, 1, 1, 2, 2), status);
  ASSERT_SUCCESS(status);
  TF_DeleteTensor(lent);
  ck_assert_int_eq(calls, 0);
  ck_assert_ptr_eq(TF_TensorData(square), data);
  assert_same(square, FLOATS(SHAPE(1, 1, 1, 1, 1, 1, 2, 2), 1, 2, 3, 4));
  TF_DeleteTensor(square);
  ck_assert_int_eq(calls, 1);
}
END_TEST

START_TEST(misaligned_elements_are_copied_and_impossible_tensors_refused) {
  _Alignas(8) char bytes[9];
  memcpy(bytes + 1, VALUES(float, 5, 6));
  int calls = 0;
  TF_Tensor *copy = keep(TF_NewTensor(TFRT_FLOAT32, SHAPE(2), bytes + 1, 8, count_call, &calls));
  ck_assert_int_eq(calls, 1);
  ck_assert(TF_TensorIsAligned(copy));
  assert_same(copy, FLOATS(SHAPE(2), 5, 6));
  ck_assert_ptr_null(TF_NewTensor(TFRT_FLOAT32, SHAPE(3), bytes, 8, count_call, &calls));
  ck_assert_int_eq(calls, 2);
  ck_assert_ptr_null(TF_AllocateTensor(TFRT_FLOAT32, SHAPE(-1), 8));
  ck_assert_ptr_null(TF_AllocateTensor(TFRT_FLOAT32, SHAPE(INT64_MAX, 4), 8));
  ck_assert_int_eq(TF_TensorElementCount(keep(TF_AllocateTensor(TFRT_FLOAT32, SHAPE(9, 0), 0))), 0);
}
END_TEST

START_TEST(strings_have_the_layout_that_callers_inline) {
  static const char text[] = "twenty-three characters";
  TF_TString string;
  const unsigned char *raw = (const unsigned char *)&string;
  TF_StringInit(&string);
  TF_StringCopy(&string, text, 22);
  ck_assert_int_eq(raw[0], 22 << 2);
  ck_assert_str_eq((const char *)raw + 1, "twenty-three character");
  TF_StringCopy(&string, text, 23);
  ck_assert_int_eq(raw[0], 23 << 2 | 1);
  ck_assert_str_eq(*(char *const *)(raw + 16), text);
  TF_StringAssignView(&string, text, 6);
  ck_assert_int_eq(raw[0], 6 << 2 | 3);
  ck_assert_ptr_eq(TF_StringGetDataPointer(&string), text);
  TF_StringDealloc(&string);
  memcpy(&string, VALUES(uint32_t, 3 << 2 | 2, 8));
  ck_assert_uint_eq(TF_StringGetSize(&string), 3);
  ck_assert_ptr_eq(TF_StringGetDataPointer(&string), raw + 8);
}
END_TEST

START_TEST(a_proto_replaces_a_tensor) {
  TF_Status *status = new_status();
  TF_Tensor *tensor = FLOATS(NO_DIMS, 0);
  static const char words[] = "\x08\x07\x12\x04\x12\x02\x08\x02\x42\x02hi\x42\x00";
  TF_TensorFromProto(&(TF_Buffer){words, sizeof words - 1}, tensor, status);
  ASSERT_SUCCESS(status);
  assert_same(tensor, WORDS("hi", ""));
  TF_TensorFromProto(&(TF_Buffer){words, 5}, tensor, status);
  ASSERT_STATUS(status, TFRT_DATA_LOSS, "TensorProto");
  assert_same(tensor, WORDS("hi", ""));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, lent_elements_stay_in_place_until_their_last_user_goes);
  tcase_add_test(tests, misaligned_elements_are_copied_and_impossible_tensors_refused);
  tcase_add_test(tests, strings_have_the_layout_that_callers_inline);
  tcase_add_test(tests, a_proto_replaces_a_tensor);
}

#include <math.h>

#include "support/program.h"
#include "tensor/half.h"
#include "tensor/values.h"

static tfrt_pool *pool(void) { return tfrt_memory_pool(test_memory()); }

START_TEST(impossible_shapes_are_refused) {
  tfrt_tensor *tensor;
  const int64_t huge = (int64_t)1 << 40;
  ASSERT_FAILS(tfrt_tensor_allocate(pool(), TFRT_INT8, 2, (int64_t[]){2, -1}, &tensor),
               TFRT_INVALID_ARGUMENT, "[2,-1]");
  ASSERT_FAILS(tfrt_tensor_allocate(pool(), TFRT_INT8, 3, (int64_t[]){huge, 0, huge}, &tensor),
               TFRT_INVALID_ARGUMENT, "too many");
  ASSERT_FAILS(tfrt_tensor_allocate(pool(), TFRT_FLOAT64, 2, (int64_t[]){huge, 1 << 22}, &tensor),
               TFRT_RESOURCE_EXHAUSTED, "float64");
  ASSERT_FAILS(tfrt_tensor_allocate(pool(), TFRT_INT8, 33, (int64_t[33]){0}, &tensor),
               TFRT_INVALID_ARGUMENT, "limit of 32");
  ck_assert_int_eq(ZEROS(TFRT_INT8, DIMS(huge, 0))->count, 0);
}
END_TEST

START_TEST(a_view_is_writable_only_when_it_is_alone) {
  tfrt_tensor *base, *view;
  ASSERT_OK(
      tfrt_tensor_from(pool(), TFRT_INT32, 1, (int64_t[]){4}, (int32_t[]){1, 2, 3, 4}, &base));
  ck_assert_uint_eq((uintptr_t)base->data % TFRT_CACHE_LINE, 0);
  ASSERT_FAILS(tfrt_tensor_view(pool(), base, 8, TFRT_INT32, 1, (int64_t[]){3}, &view),
               TFRT_INVALID_ARGUMENT, "too few");
  ASSERT_OK(tfrt_tensor_view(pool(), base, 8, TFRT_INT32, 1, (int64_t[]){2}, &view));
  ck_assert(!tfrt_tensor_is_writable(base) && !tfrt_tensor_is_writable(view));
  tfrt_tensor_release(base);
  ck_assert(tfrt_tensor_is_writable(view));
  ASSERT_TENSOR(view, I32(DIMS(2), 3, 4));
  tfrt_tensor_release(view);
}
END_TEST

static void count_release(void *count) { ++*(int *)count; }

START_TEST(wrapped_memory_is_shared_never_kept_and_released_once) {
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  const float values[] = {1, 2};
  int releases = 0;
  tfrt_tensor *wrapped, *view, *kept;
  ASSERT_OK(tfrt_tensor_wrap(runtime, TFRT_FLOAT32, (int64_t[]){2}, 1, values, sizeof values,
                             count_release, &releases, &wrapped));
  ck_assert_ptr_eq(tfrt_tensor_data(wrapped), values);
  ASSERT_OK(tfrt_tensor_view(pool(), wrapped, 4, TFRT_FLOAT32, 0, NULL, &view));
  tfrt_tensor_release(wrapped);
  ck_assert(!tfrt_tensor_is_writable(view));
  ASSERT_OK(tfrt_tensor_keep(pool(), view, &kept));
  ck_assert_int_eq(releases, 0);
  tfrt_tensor_release(view);
  ck_assert_int_eq(releases, 1);
  ASSERT_TENSOR(kept, F32(SCALAR, 2));
  tfrt_tensor_release(kept);
}
END_TEST

START_TEST(the_hosts_mistakes_are_named) {
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  const int32_t data[3] = {2};
  const int64_t two[] = {2};
  tfrt_tensor *tensor;
  ASSERT_FAILS(tfrt_tensor_create(runtime, TFRT_INT32, two, 1, data, 12, &tensor),
               TFRT_INVALID_ARGUMENT, "2 elements of 4 bytes, but 12");
  ASSERT_FAILS(tfrt_tensor_create(runtime, TFRT_STRING, two, 1, data, 8, &tensor),
               TFRT_INVALID_ARGUMENT, "tfrt_tensor_create_strings");
  ASSERT_FAILS(tfrt_tensor_create(runtime, TFRT_BOOL, two, 1, data, 2, &tensor),
               TFRT_INVALID_ARGUMENT, "0 or 1");
  ASSERT_FAILS(
      tfrt_tensor_wrap(runtime, TFRT_INT32, two, 1, (const char *)data + 1, 8, NULL, NULL, &tensor),
      TFRT_INVALID_ARGUMENT, "aligned to 4");
  ASSERT_FAILS(tfrt_tensor_create_strings(runtime, two, 1, (const char *[]){"a"}, NULL, 1, &tensor),
               TFRT_INVALID_ARGUMENT, "2 strings, but 1");
  ck_assert_ptr_null(tensor);
}
END_TEST

START_TEST(strings_are_copied_and_end_in_nul) {
  char text[] = "a\0bc";
  tfrt_tensor *tensor;
  ASSERT_OK(tfrt_tensor_create_strings(test_runtime(TFRT_NO_WORKERS), (int64_t[]){2}, 1,
                                       (const char *[]){text, NULL}, (size_t[]){3, 0}, 2, &tensor));
  text[0] = 'x';
  size_t size;
  ck_assert_mem_eq(tfrt_tensor_string(tensor, 0, &size), "a\0b", 4);
  ck_assert_uint_eq(size, 3);
  ck_assert_str_eq(tfrt_tensor_string(tensor, 1, NULL), "");
  ck_assert_ptr_null(tfrt_tensor_string(tensor, 2, &size));
  ck_assert_ptr_null(tfrt_tensor_data(tensor));
  tfrt_tensor_release(tensor);
}
END_TEST

START_TEST(every_half_survives_a_round_trip_and_ties_go_to_even) {
  uint32_t wrong = 0;
  for (uint32_t bits = 0; bits < 0x7C00; bits++) {
    float value = tfrt_float16_to_float((uint16_t)bits);
    float next = bits == 0x7BFF ? 65536.0F : tfrt_float16_to_float((uint16_t)(bits + 1));
    wrong += tfrt_float16_from_float(-value) != (bits | 0x8000);
    wrong += tfrt_float16_from_float((value + next) / 2) != bits + bits % 2;
  }
  ck_assert_uint_eq(wrong, 0);
  ck_assert(isnan(tfrt_float16_to_float(tfrt_float16_from_float(NAN))));
  ck_assert_uint_eq(tfrt_bfloat16_from_float(1.00390625F), 16256);
  ck_assert(
      isnan(tfrt_bfloat16_to_float(tfrt_bfloat16_from_float(tfrt_float_from_bits(0x7F800001)))));
}
END_TEST

static bool truth_of(const tfrt_tensor *tensor) {
  bool value;
  ASSERT_OK(tfrt_tensor_to_bool(tensor, &value));
  return value;
}

START_TEST(conditions_are_judged_as_tensorflow_does) {
  ck_assert(truth_of(F32(SCALAR, 0.5F)) && !truth_of(I64(SCALAR, 0)));
  ck_assert(truth_of(STRINGS(SCALAR, "0")) && !truth_of(STRINGS(SCALAR, "")));
  ck_assert(truth_of(BOOLS(DIMS(1), false)) && !truth_of(ZEROS(TFRT_BOOL, DIMS(0))));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, impossible_shapes_are_refused);
  tcase_add_test(tests, a_view_is_writable_only_when_it_is_alone);
  tcase_add_test(tests, wrapped_memory_is_shared_never_kept_and_released_once);
  tcase_add_test(tests, the_hosts_mistakes_are_named);
  tcase_add_test(tests, strings_are_copied_and_end_in_nul);
  tcase_add_test(tests, every_half_survives_a_round_trip_and_ties_go_to_even);
  tcase_add_test(tests, conditions_are_judged_as_tensorflow_does);
}

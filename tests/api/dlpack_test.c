/* Tensors to and from DLPack. */
#include <dlpack/dlpack.h>

#include "support/test.h"
#include "tfrt_fallback/tfrt_fallback.h"

static void release_runtime(void *runtime) { tfrt_runtime_release(runtime); }

static tfrt_runtime *make_runtime(void) {
  tfrt_runtime *runtime;
  tfrt_runtime_options options = {sizeof options, .worker_count = TFRT_NO_WORKERS};
  ASSERT_OK(tfrt_runtime_create(&options, &runtime));
  test_defer(release_runtime, runtime);
  return runtime;
}

static void count_deletion(DLManagedTensor *managed) { ++*(int *)managed->manager_ctx; }

static DLManagedTensor floats(void *data, int rank, int64_t *shape, int *deletions) {
  return (DLManagedTensor){
      {data, {kDLCPU, 0}, rank, {kDLFloat, 32, 1}, shape}, deletions, count_deletion};
}

START_TEST(row_major_elements_are_shared_until_the_release) {
  float data[] = {9, 1, 2, 3};
  int deletions = 0;
  DLManagedTensor source = floats(data, 2, (int64_t[]){1, 3}, &deletions);
  source.dl_tensor.strides = (int64_t[]){77, 1};
  source.dl_tensor.byte_offset = sizeof(float);
  tfrt_tensor *tensor;
  ASSERT_OK(tfrt_tensor_from_dlpack(make_runtime(), &source, &tensor));
  ck_assert_ptr_eq(tfrt_tensor_data(tensor), data + 1);
  ck_assert_int_eq(tfrt_tensor_dims(tensor)[1], 3);
  ck_assert_int_eq(deletions, 0);
  tfrt_tensor_release(tensor);
  ck_assert_int_eq(deletions, 1);
}
END_TEST

START_TEST(other_layouts_are_copied) {
  static const struct {
    int64_t strides[3], first;
    float expected[6];
  } layouts[] = {
      {{1, 0, 2}, 0, {0, 2, 4, 1, 3, 5}},
      {{-3, 9, -1}, 5, {5, 4, 3, 2, 1, 0}},
      {{0, 0, 1}, 1, {1, 2, 3, 1, 2, 3}},
  };
  float data[] = {0, 1, 2, 3, 4, 5};
  int deletions = 0;
  DLManagedTensor source = floats(data + layouts[_i].first, 3, (int64_t[]){2, 1, 3}, &deletions);
  source.dl_tensor.strides = (int64_t *)layouts[_i].strides;
  tfrt_tensor *tensor;
  ASSERT_OK(tfrt_tensor_from_dlpack(make_runtime(), &source, &tensor));
  ck_assert_mem_eq(tfrt_tensor_data(tensor), layouts[_i].expected, sizeof data);
  tfrt_tensor_release(tensor);
  ck_assert_int_eq(deletions, 1);
}
END_TEST

START_TEST(misaligned_elements_are_copied) {
  _Alignas(float) char bytes[1 + sizeof(float)];
  memcpy(bytes + 1, &(float){2.5F}, sizeof(float));
  DLManagedTensor source = floats(bytes + 1, 0, NULL, NULL);
  source.deleter = NULL;
  tfrt_tensor *tensor;
  ASSERT_OK(tfrt_tensor_from_dlpack(make_runtime(), &source, &tensor));
  ck_assert_float_eq(*(const float *)tfrt_tensor_data(tensor), 2.5F);
  tfrt_tensor_release(tensor);
}
END_TEST

START_TEST(a_refused_tensor_stays_with_the_caller) {
  tfrt_runtime *runtime = make_runtime();
  float data[1] = {0};
  int deletions = 0;
  tfrt_tensor *tensor;
  DLManagedTensor source = floats(data, 0, NULL, &deletions);
  source.dl_tensor.device.device_type = kDLCUDA;
  ASSERT_FAILS(tfrt_tensor_from_dlpack(runtime, &source, &tensor), TFRT_INVALID_ARGUMENT, "device");
  source = floats(data, 0, NULL, &deletions);
  source.dl_tensor.dtype.lanes = 4;
  ASSERT_FAILS(tfrt_tensor_from_dlpack(runtime, &source, &tensor), TFRT_INVALID_ARGUMENT,
               "4 lanes");
  source = floats(data, 1, (int64_t[]){-1}, &deletions);
  ASSERT_FAILS(tfrt_tensor_from_dlpack(runtime, &source, &tensor), TFRT_INVALID_ARGUMENT, "-1");
  source = floats(NULL, 1, (int64_t[]){2}, &deletions);
  ASSERT_FAILS(tfrt_tensor_from_dlpack(runtime, &source, &tensor), TFRT_INVALID_ARGUMENT, "NULL");
  ck_assert_ptr_null(tensor);
  ck_assert_int_eq(deletions, 0);
}
END_TEST

START_TEST(every_dtype_makes_the_round_trip_without_a_copy) {
  static const tfrt_dtype dtypes[] = {TFRT_FLOAT16,   TFRT_FLOAT32,    TFRT_FLOAT64, TFRT_BFLOAT16,
                                      TFRT_COMPLEX64, TFRT_COMPLEX128, TFRT_INT8,    TFRT_INT16,
                                      TFRT_INT32,     TFRT_INT64,      TFRT_UINT8,   TFRT_UINT16,
                                      TFRT_UINT32,    TFRT_UINT64,     TFRT_BOOL};
  static const char zeros[6 * 16];
  tfrt_runtime *runtime = make_runtime();
  size_t held = tfrt_runtime_memory_in_use(runtime);
  for (size_t i = 0; i < sizeof dtypes / sizeof *dtypes; i++) {
    tfrt_tensor *tensor;
    ASSERT_OK(tfrt_tensor_create(runtime, dtypes[i], (int64_t[]){2, 3}, 2, zeros,
                                 6 * tfrt_dtype_size(dtypes[i]), &tensor));
    const void *elements = tfrt_tensor_data(tensor);
    DLManagedTensor *managed;
    ASSERT_OK(tfrt_tensor_to_dlpack(tensor, &managed));
    tfrt_tensor_release(tensor);
    ck_assert_int_eq(managed->dl_tensor.strides[0], 3);
    ASSERT_OK(tfrt_tensor_from_dlpack(runtime, managed, &tensor));
    ck_assert_int_eq(tfrt_tensor_dtype(tensor), dtypes[i]);
    ck_assert_ptr_eq(tfrt_tensor_data(tensor), elements);
    tfrt_tensor_release(tensor);
  }
  ck_assert_uint_eq(tfrt_runtime_memory_in_use(runtime), held);
}
END_TEST

START_TEST(an_empty_tensor_needs_no_data) {
  int deletions = 0;
  DLManagedTensor source = floats(NULL, 2, (int64_t[]){0, 5}, &deletions), *managed;
  tfrt_tensor *tensor;
  ASSERT_OK(tfrt_tensor_from_dlpack(make_runtime(), &source, &tensor));
  ASSERT_OK(tfrt_tensor_to_dlpack(tensor, &managed));
  tfrt_tensor_release(tensor);
  ck_assert_int_eq(managed->dl_tensor.shape[1], 5);
  managed->deleter(managed);
  ck_assert_int_eq(deletions, 1);
}
END_TEST

START_TEST(strings_are_not_exported) {
  tfrt_tensor *tensor;
  DLManagedTensor *managed;
  ASSERT_OK(
      tfrt_tensor_create_strings(make_runtime(), NULL, 0, (const char *[]){"a"}, NULL, 1, &tensor));
  ASSERT_FAILS(tfrt_tensor_to_dlpack(tensor, &managed), TFRT_INVALID_ARGUMENT, "string");
  tfrt_tensor_release(tensor);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, row_major_elements_are_shared_until_the_release);
  tcase_add_loop_test(tests, other_layouts_are_copied, 0, 3);
  tcase_add_test(tests, misaligned_elements_are_copied);
  tcase_add_test(tests, a_refused_tensor_stays_with_the_caller);
  tcase_add_test(tests, every_dtype_makes_the_round_trip_without_a_copy);
  tcase_add_test(tests, an_empty_tensor_needs_no_data);
  tcase_add_test(tests, strings_are_not_exported);
}

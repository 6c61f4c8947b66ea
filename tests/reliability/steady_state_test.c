/* Once a model is warm, a blocking request allocates only the outputs that the host takes away. */
#include <stdlib.h>

#include "support/workloads.h"

enum { REQUESTS = 20 };

static void *allocate_counted(void *calls, size_t size) {
  ++*(size_t *)calls;
  return malloc(size);
}

static void deallocate(void *calls, void *block, size_t size) {
  (void)calls;
  (void)size;
  free(block);
}

START_TEST(a_warm_request_allocates_only_its_outputs) {
  size_t calls = 0;
  tfrt_runtime_options options = {sizeof options, .user_data = &calls,
                                  .worker_count = TFRT_NO_WORKERS, .allocate = allocate_counted,
                                  .deallocate = deallocate};
  tfrt_runtime *runtime;
  tfrt_model *model;
  test_workload workload = test_workload_at(_i);
  ASSERT_OK(tfrt_runtime_create(&options, &runtime));
  ASSERT_OK(tfrt_model_load(runtime, workload.path, NULL, &model));
  for (int i = 0; i < REQUESTS; i++) ASSERT_OK(test_workload_run(&workload, model));
  __attribute__((unused)) size_t warm = calls;
  for (int i = 0; i < REQUESTS; i++) ASSERT_OK(test_workload_run(&workload, model));
#ifndef TFRT_SANITIZED /* Pools may then keep nothing, so that a use after free shows. */
  ck_assert_uint_le(calls - warm,
                    REQUESTS * tfrt_signature_output_count(test_signature(model, NULL)));
#endif
  tfrt_model_release(model);
  tfrt_runtime_release(runtime);
}
END_TEST

/* The SavedModels with products, a table, a loop and TF1's control flow. A batch allocates. */
void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_warm_request_allocates_only_its_outputs, 1, 4);
  tcase_add_loop_test(tests, a_warm_request_allocates_only_its_outputs, 5, 6);
}

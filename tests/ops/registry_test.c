/* The tables of native kernels, taken together. */
#include "support/op_test.h"

/* Which of two such kernels ran would depend on the order in which the linker laid them out. */
START_TEST(no_op_has_two_kernels_for_one_dtype) {
  const tfrt_registry *registry = test_environment()->registry;
  const tfrt_kernel_def *def;
  const char *op = "";
  tfrt_dtype_set taken = 0;
  for (size_t i = 0; (def = tfrt_registry_native(registry, i)); i++) {
    tfrt_dtype_set dtypes = def->dtypes ? def->dtypes : TFRT_ALL_TYPES;
    if (strcmp(op, def->op) != 0) taken = 0;
    ck_assert_msg(!(taken & dtypes), "%s has two kernels", def->op);
    taken |= dtypes;
    op = def->op;
  }
}
END_TEST

void add_tests(TCase *tests) { tcase_add_test(tests, no_op_has_two_kernels_for_one_dtype); }

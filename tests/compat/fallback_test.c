/* The drop-in with the real libtensorflow behind it, whose path is in TFRT_TEST_LIBTENSORFLOW. */
#include <stdio.h>
#include <stdlib.h>

#include "compat/client.h"

#define TYPE(name, type) " attr { key: '" name "' value { type: " type " } }"

/* clang-format off */
static const char graph[] =
    "node { name: 'x' op: 'Placeholder'" TYPE("dtype", "DT_FLOAT") "}"
    "node { name: 'square' op: 'Square' input: 'x'" TYPE("T", "DT_FLOAT") "}"
    "node { name: 'root' op: 'Cholesky' input: 'square'" TYPE("T", "DT_FLOAT") "}"
    "node { name: 'negated' op: 'Neg' input: 'root'" TYPE("T", "DT_FLOAT") "}"
    "node { name: 'size' op: 'Size' input: 'x'" TYPE("T", "DT_FLOAT") "}";
/* clang-format on */

static client import_text(const char *text) {
  client self = new_client();
  import_bytes(self, text, strlen(text), "");
  ASSERT_SUCCESS(self.status);
  return self;
}

START_TEST(an_op_without_a_kernel_runs_in_the_real_library) {
  client self = import_text(graph);
  assert_same(fetch(self, "negated", "x", FLOATS(SHAPE(1, 1), -3)), FLOATS(SHAPE(1, 1), -3));
  fetch(self, "negated", "x", FLOATS(SHAPE(1, 2), 1, 2));
  ASSERT_STATUS(self.status, TFRT_INVALID_ARGUMENT, "root");

  TFE_Context *context = TFE_NewContext(NULL, self.status);
  TFE_Op *op = TFE_NewOp(context, "Cholesky", self.status);
  TFE_TensorHandle *x = TFE_NewTensorHandle(FLOATS(SHAPE(1, 1), 16), self.status), *root;
  TFE_OpAddInput(op, x, self.status);
  TFE_Execute(op, &root, &(int){1}, self.status);
  ASSERT_SUCCESS(self.status);
  assert_same(keep(TFE_TensorHandleResolve(root, self.status)), FLOATS(SHAPE(1, 1), 4));
  TFE_DeleteTensorHandle(root);
  TFE_DeleteTensorHandle(x);
  TFE_DeleteOp(op);
  TFE_DeleteContext(context);
}
END_TEST

START_TEST(a_custom_op_runs_once_its_library_is_loaded) {
  TF_Status *status = new_status();
  if (_i) new_client(); /* Its runtime exists before the library is loaded. */
  ck_assert_ptr_null(TF_LoadLibrary(TEST_DATA "/absent.so", status));
  ASSERT_STATUS(status, TFRT_NOT_FOUND, "absent.so");
  TF_DeleteLibraryHandle(TF_LoadLibrary(CUSTOM_OP_LIBRARY, status));
  ASSERT_SUCCESS(status);
  char text[sizeof graph + 128];
  snprintf(text, sizeof text, "%s node { name: 'swap' op: 'SwapPair' input: ['x', 'size'] }",
           graph);
  client self = import_text(text);
  TF_Tensor *second = fetch(self, "swap", "x", FLOATS(SHAPE(3), 1, 2, 3));
  ASSERT_SUCCESS(self.status);
  assert_same(second, INTS(NO_DIMS, 3));
  ck_assert_int_eq(TF_OperationNumOutputs(output_of(self, "swap").oper), 2);
  ck_assert_int_eq(TF_OperationOutputType(output_of(self, "swap")), TFRT_INT32);
}
END_TEST

void add_tests(TCase *tests) {
  enum { SKIPPED = 77 };
  const char *library = getenv("TFRT_TEST_LIBTENSORFLOW");
  if (!library || !*library) {
    puts("skipped: TFRT_TEST_LIBTENSORFLOW is not set");
    exit(SKIPPED);
  }
  setenv("TFRT_FALLBACK_LIBTENSORFLOW", library, 1);
  setenv("TF_CPP_MIN_LOG_LEVEL", "3", 0);
  tcase_add_test(tests, an_op_without_a_kernel_runs_in_the_real_library);
  tcase_add_loop_test(tests, a_custom_op_runs_once_its_library_is_loaded, 0, 2);
}

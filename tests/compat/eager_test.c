/* The drop-in's eager handles and single ops, used as cppflow uses them. */
#include "compat/client.h"

static TFE_Context *context;
static TF_Status *status;

static void delete_context(void *object) { TFE_DeleteContext(object); }
static void delete_op(void *object) { TFE_DeleteOp(object); }
static void delete_handle(void *object) { TFE_DeleteTensorHandle(object); }

static void start(void) {
  status = new_status();
  TFE_ContextOptions *options = TFE_NewContextOptions();
  context = TFE_NewContext(options, status);
  TFE_DeleteContextOptions(options);
  ASSERT_SUCCESS(status);
  test_defer(delete_context, context);
}

static TFE_TensorHandle *handle_of(const TF_Tensor *tensor) {
  TFE_TensorHandle *handle = TFE_NewTensorHandle(tensor, status);
  ASSERT_SUCCESS(status);
  test_defer(delete_handle, handle);
  return handle;
}

static TFE_Op *new_op(const char *name, TF_Tensor *const *inputs) {
  TFE_Op *op = TFE_NewOp(context, name, status);
  test_defer(delete_op, op);
  for (; *inputs; inputs++) TFE_OpAddInput(op, handle_of(*inputs), status);
  ASSERT_SUCCESS(status);
  return op;
}
#define OP(name, ...) new_op(name, (TF_Tensor *[]){__VA_ARGS__, NULL})

/* The last output, or NULL if there is none. */
static TF_Tensor *try_execute(TFE_Op *op, int capacity) {
  TFE_TensorHandle *outputs[4];
  int count = capacity;
  TFE_Execute(op, outputs, &count, status);
  if (TF_GetCode(status) || !count) return NULL;
  for (int i = 0; i < count; i++) test_defer(delete_handle, outputs[i]);
  return keep(TFE_TensorHandleResolve(outputs[count - 1], status));
}

static TF_Tensor *execute(TFE_Op *op) {
  TF_Tensor *result = try_execute(op, 4);
  ASSERT_SUCCESS(status);
  return result;
}

START_TEST(a_handle_shares_its_tensor) {
  start();
  TF_Tensor *tensor = FLOATS(SHAPE(1, 2), 1, 2);
  TFE_TensorHandle *handle = handle_of(tensor);
  ck_assert_int_eq(TFE_TensorHandleDataType(handle), TFRT_FLOAT32);
  ck_assert_int_eq(TFE_TensorHandleDim(handle, 1, status), 2);
  ck_assert_ptr_nonnull(strstr(TFE_TensorHandleBackingDeviceName(handle, status), "CPU:0"));
  ck_assert_ptr_eq(TF_TensorData(keep(TFE_TensorHandleResolve(handle, status))),
                   TF_TensorData(tensor));
  ck_assert_ptr_null(TFE_TensorHandleCopyToDevice(handle, context, "/device:GPU:0", status));
  ASSERT_STATUS(status, TFRT_INVALID_ARGUMENT, "GPU:0");
}
END_TEST

START_TEST(an_op_follows_its_inputs_and_attributes) {
  start();
  assert_same(execute(OP("AddV2", FLOATS(SHAPE(2), 1, 2), FLOATS(NO_DIMS, 5))),
              FLOATS(SHAPE(2), 6, 7));
  assert_same(execute(OP("AddV2", FLOATS(NO_DIMS, 1), FLOATS(NO_DIMS, 2))), FLOATS(NO_DIMS, 3));
  assert_same(execute(OP("AddV2", INTS(NO_DIMS, 1), INTS(NO_DIMS, 2))), INTS(NO_DIMS, 3));
  TF_Tensor *x = FLOATS(SHAPE(1, 2), -8, 2);
  TFE_Op *op = OP("Shape", x);
  TFE_OpSetAttrType(op, "out_type", TFRT_INT64);
  assert_same(execute(op), make_tensor(TFRT_INT64, SHAPE(2), VALUES(int64_t, 1, 2)));
  for (int quarters = 1; quarters < 3; quarters++) {
    op = OP("LeakyRelu", x);
    TFE_OpSetAttrFloat(op, "alpha", 0.25F * (float)quarters);
    assert_same(execute(op), FLOATS(SHAPE(1, 2), -2 * quarters, 2));
  }
  op = OP("MatMul", x, x);
  TFE_OpSetAttrBool(op, "transpose_b", 1);
  assert_same(execute(op), FLOATS(SHAPE(1, 1), 68));
  op = OP("Squeeze", FLOATS(SHAPE(1, 1), 3));
  TFE_OpSetAttrIntList(op, "squeeze_dims", (int64_t[]){1}, 1);
  assert_same(execute(op), FLOATS(SHAPE(1), 3));
  op = OP("Bucketize", x);
  TFE_OpSetAttrFloatList(op, "boundaries", (float[]){0, 1}, 2);
  assert_same(execute(op), INTS(SHAPE(1, 2), 0, 2));
  op = OP("Split", INTS(NO_DIMS, 1), x);
  TFE_OpSetAttrInt(op, "num_split", 2);
  assert_same(execute(op), FLOATS(SHAPE(1, 1), 2));
}
END_TEST

START_TEST(lists_strings_and_constants) {
  start();
  TFE_TensorHandle *parts[] = {handle_of(WORDS("a", "twenty characters or so")),
                               handle_of(WORDS("b", "more"))};
  TFE_Op *op = OP("StringJoin", NULL);
  TFE_OpAddInputList(op, parts, 2, status);
  TFE_OpSetAttrString(op, "separator", ", ", 2);
  assert_same(execute(op), WORDS("a, b", "twenty characters or so, more"));
  op = OP("ConcatV2", NULL);
  TFE_OpAddInputList(op, parts, 2, status);
  TFE_OpAddInput(op, handle_of(INTS(NO_DIMS, 0)), status);
  assert_same(execute(op), WORDS("a", "twenty characters or so", "b", "more"));
  TF_Tensor *values[] = {WORDS("x", ""), INTS(SHAPE(2, 1), 4, 5)};
  for (int i = 0; i < 2; i++) {
    op = OP("Const", NULL);
    TFE_OpSetAttrTensor(op, "value", values[i], status);
    TFE_OpSetAttrType(op, "dtype", TF_TensorType(values[i]));
    assert_same(execute(op), values[i]);
  }
}
END_TEST

START_TEST(lists_of_strings_types_and_shapes_are_attributes) {
  start();
  /* An Example whose feature "n" holds the integer 7. */
  static const char example[] = "\x0A\x0C\x0A\x0A\x0A\x01n\x12\x05\x1A\x03\x0A\x01\x07";
  TF_Tensor *serialized = keep(TF_AllocateTensor(TFRT_STRING, NO_DIMS, sizeof(TF_TString)));
  TF_StringCopy(TF_TensorData(serialized), example, sizeof example - 1);
  TFE_Op *op = OP("ParseSingleExample", serialized);
  TFE_TensorHandle *otherwise = handle_of(make_tensor(TFRT_INT64, SHAPE(1), VALUES(int64_t, 0)));
  TFE_OpAddInputList(op, &otherwise, 1, status);
  TFE_OpSetAttrInt(op, "num_sparse", 0);
  TFE_OpSetAttrStringList(op, "sparse_keys", NULL, NULL, 0);
  TFE_OpSetAttrTypeList(op, "sparse_types", NULL, 0);
  TFE_OpSetAttrStringList(op, "dense_keys", (const void *[]){"n"}, (size_t[]){1}, 1);
  TFE_OpSetAttrTypeList(op, "Tdense", (tfrt_dtype[]){TFRT_INT64}, 1);
  TFE_OpSetAttrShapeList(op, "dense_shapes", (const int64_t *[]){(int64_t[]){1}}, (int[]){1}, 1,
                         status);
  assert_same(execute(op), make_tensor(TFRT_INT64, SHAPE(1), VALUES(int64_t, 7)));
}
END_TEST

START_TEST(a_variable_lasts_from_op_to_op) {
  start();
  TFE_Op *op = OP("VarHandleOp", NULL);
  TFE_OpSetAttrType(op, "dtype", TFRT_FLOAT32);
  TFE_OpSetAttrShape(op, "shape", SHAPE(2), status);
  TFE_OpSetAttrString(op, "shared_name", "v", 1);
  TF_Tensor *variable = execute(op);
  execute(OP("AssignVariableOp", variable, FLOATS(SHAPE(2), 1, 2)));
  for (int round = 1; round < 3; round++) {
    execute(OP("AssignAddVariableOp", variable, FLOATS(SHAPE(2), 10, 10)));
    op = OP("ReadVariableOp", variable);
    TFE_OpSetAttrType(op, "dtype", TFRT_FLOAT32);
    assert_same(execute(op), FLOATS(SHAPE(2), 1 + 10 * round, 2 + 10 * round));
  }
}
END_TEST

START_TEST(a_bad_op_says_why) {
  start();
  TF_Tensor *x = FLOATS(SHAPE(2), 1, 2);
  try_execute(OP("NoSuchOp", x), 1);
  ASSERT_STATUS(status, TFRT_NOT_FOUND, "NoSuchOp");
  try_execute(OP("AddV2", x, INTS(NO_DIMS, 1)), 1);
  ASSERT_STATUS(status, TFRT_INVALID_ARGUMENT, "int32");
  try_execute(OP("AddV2", x), 1);
  ASSERT_STATUS(status, TFRT_INVALID_ARGUMENT, "AddV2");
  try_execute(OP("AddV2", x, FLOATS(SHAPE(3), 1, 2, 3)), 1);
  ASSERT_STATUS(status, TFRT_INVALID_ARGUMENT, "AddV2");
  try_execute(OP("Cast", x), 1);
  ASSERT_STATUS(status, TFRT_INVALID_ARGUMENT, "DstT");
  try_execute(OP("Unique", x), 1);
  ASSERT_STATUS(status, TFRT_INVALID_ARGUMENT, "2 outputs");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_handle_shares_its_tensor);
  tcase_add_test(tests, an_op_follows_its_inputs_and_attributes);
  tcase_add_test(tests, lists_strings_and_constants);
  tcase_add_test(tests, lists_of_strings_types_and_shapes_are_attributes);
  tcase_add_test(tests, a_variable_lasts_from_op_to_op);
  tcase_add_test(tests, a_bad_op_says_why);
}

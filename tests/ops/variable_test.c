/* The ops on resource and reference variables. */
#include <math.h>

#include "support/op_test.h"

#define FLOATS DTYPE_ATTR("dtype", TFRT_FLOAT32)
#define OF_FLOATS DTYPE_ATTR("T", TFRT_FLOAT32)
#define SHAPE_ATTR(name, ...) \
  { name, tfrt_shape_attr(DIMS(__VA_ARGS__).rank, DIMS(__VA_ARGS__).dims) }

static tfrt_tensor *handle_in(const char *container, const char *name) {
  return RUN("VarHandleOp", ATTRS(FLOATS, SHAPE_ATTR("shape", -1), STRING_ATTR("shared_name", name),
                                  STRING_ATTR("container", container)));
}

static tfrt_tensor *variable(const char *name, tfrt_tensor *value) {
  tfrt_tensor *handle = handle_in("", name);
  RUN_ALL("AssignVariableOp", INPUTS(handle, value));
  return handle;
}

static tfrt_tensor *read_as(tfrt_tensor *handle, tfrt_dtype dtype) {
  return RUN("ReadVariableOp", INPUTS(handle), ATTRS(DTYPE_ATTR("dtype", dtype)));
}

static tfrt_tensor *read_floats(tfrt_tensor *handle) { return read_as(handle, TFRT_FLOAT32); }

static tfrt_status try_read(tfrt_tensor *handle) {
  return TRY_RUN("ReadVariableOp", INPUTS(handle), ATTRS(FLOATS));
}

START_TEST(container_and_name_identify_a_variable) {
  variable("v", F32(DIMS(2), 1, 2));
  ASSERT_TENSOR(read_floats(handle_in("localhost", "v")), F32(DIMS(2), 1, 2));
  ASSERT_FAILS(try_read(handle_in("other", "v")), TFRT_FAILED_PRECONDITION,
               "variable 'v' of container 'other' is not initialised");
  const char *anonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";
  tfrt_tensor *first = variable(anonymous, F32(SCALAR, 1));
  variable(anonymous, F32(SCALAR, 2));
  RUN_ALL("DestroyResourceOp", INPUTS(first));
  ASSERT_TENSOR(read_floats(first), F32(SCALAR, 1));
}
END_TEST

START_TEST(a_destroyed_variable_can_return_with_another_dtype) {
  tfrt_tensor *v = variable("v", F32(DIMS(2), 1, 2));
  ASSERT_FAILS(TRY_RUN("AssignVariableOp", INPUTS(v, I32(SCALAR, 1))), TFRT_INVALID_ARGUMENT,
               "holds float32, but is assigned int32");
  ASSERT_FAILS(TRY_RUN("AssignVariableOp", INPUTS(v, F32(SCALAR, 1)),
                       ATTRS(BOOL_ATTR("validate_shape", true))),
               TFRT_INVALID_ARGUMENT, "has shape [2], but is assigned shape []");
  ASSERT_TENSOR(RUN("VariableShape", INPUTS(v)), I32(DIMS(1), 2));
  RUN_ALL("DestroyResourceOp", INPUTS(v));
  ASSERT_TENSOR(RUN("VarIsInitializedOp", INPUTS(v)), BOOLS(SCALAR, false));
  ASSERT_FAILS(TRY_RUN("AssignAddVariableOp", INPUTS(v, F32(SCALAR, 1))), TFRT_NOT_FOUND, "'v'");
  ASSERT_FAILS(
      TRY_RUN("DestroyResourceOp", INPUTS(v), ATTRS(BOOL_ATTR("ignore_lookup_error", false))),
      TFRT_NOT_FOUND, "does not exist");
  RUN_ALL("AssignVariableOp", INPUTS(v, I32(SCALAR, 7)));
  ASSERT_TENSOR(read_as(v, TFRT_INT32), I32(SCALAR, 7));
  ASSERT_FAILS(try_read(v), TFRT_INVALID_ARGUMENT, "holds int32, but is used as float32");
}
END_TEST

START_TEST(every_way_to_read_checks_the_variable) {
  tfrt_tensor *v = variable("v", F32(DIMS(2), 1, 2)), *w = variable("w", I32(SCALAR, 3));
  tfrt_tensor **both = RUN_ALL(
      "_ReadVariablesOp", INPUTS(v, w),
      ATTRS(LIST_ATTR("dtypes", tfrt_dtype_attr(TFRT_FLOAT32), tfrt_dtype_attr(TFRT_INT32))));
  ASSERT_TENSOR(both[0], F32(DIMS(2), 1, 2));
  ASSERT_TENSOR(both[1], I32(SCALAR, 3));
  ASSERT_TENSOR(RUN("VariableShape", INPUTS(v), ATTRS(DTYPE_ATTR("out_type", TFRT_INT64))),
                I64(DIMS(1), 2));
  ASSERT_FAILS(TRY_RUN("ResourceGather", INPUTS(w, I32(SCALAR, 0)), ATTRS(FLOATS)),
               TFRT_INVALID_ARGUMENT, "'w' holds int32, but is used as float32");
  ASSERT_OK(TRY_RUN("DisableCopyOnRead", INPUTS(v)));
  ASSERT_FAILS(TRY_RUN("DisableCopyOnRead", INPUTS(handle_in("", "unset"))),
               TFRT_FAILED_PRECONDITION, "'unset' is not initialised");
}
END_TEST

START_TEST(a_variable_copies_the_hosts_memory) {
  float buffer[] = {1, 2};
  tfrt_tensor *wrapped;
  ASSERT_OK(tfrt_tensor_borrow(tfrt_memory_pool(test_memory()), TFRT_FLOAT32, 1, (int64_t[]){2},
                               buffer, NULL, NULL, &wrapped));
  tfrt_tensor *v = variable("v", wrapped);
  tfrt_tensor_release(wrapped);
  buffer[0] = 9;
  ASSERT_TENSOR(read_floats(v), F32(DIMS(2), 1, 2));
}
END_TEST

START_TEST(updates_leave_earlier_reads_alone) {
  tfrt_tensor *v = variable("v", F32(DIMS(2), 1, 2)), *before = read_floats(v);
  RUN_ALL("AssignAddVariableOp", INPUTS(v, F32(DIMS(2), 10, 20)));
  RUN_ALL("AssignSubVariableOp", INPUTS(v, F32(DIMS(2), 1, 1)));
  RUN_ALL("ResourceApplyGradientDescent", INPUTS(v, F32(SCALAR, 0.5F), F32(DIMS(2), 4, 2)));
  ASSERT_TENSOR(read_floats(v), F32(DIMS(2), 8, 20));
  ASSERT_TENSOR(before, F32(DIMS(2), 1, 2));
  ASSERT_FAILS(TRY_RUN("AssignAddVariableOp", INPUTS(v, F32(SCALAR, 1))), TFRT_INVALID_ARGUMENT,
               "has shape [2], but the update has []");
}
END_TEST

START_TEST(a_counter_stops_at_its_limit) {
  tfrt_tensor *v = variable("v", I64(SCALAR, 1));
  const test_op count = {"ResourceCountUpTo", INPUTS(v),
                         ATTRS(DTYPE_ATTR("T", TFRT_INT64), INT_ATTR("limit", 2))};
  ASSERT_TENSOR(test_run_op(&count, __FILE__, __LINE__)[0], I64(SCALAR, 1));
  ASSERT_FAILS(test_try_op(&count, NULL), TFRT_OUT_OF_RANGE, "limit of 2");
}
END_TEST

START_TEST(scatters_keep_what_came_before_a_bad_index) {
  tfrt_tensor *v = variable("v", F32(DIMS(3), 1, 2, 3));
  RUN_ALL("ResourceScatterAdd", INPUTS(v, I32(DIMS(2), 0, 0), F32(DIMS(2), 10, 20)));
  ASSERT_FAILS(TRY_RUN("ResourceScatterUpdate", INPUTS(v, I32(DIMS(3), 1, 3, 2), F32(SCALAR, 7))),
               TFRT_INVALID_ARGUMENT, "3");
  ASSERT_TENSOR(read_floats(v), F32(DIMS(3), 31, 7, 3));
  ASSERT_FAILS(
      TRY_RUN("ResourceScatterNdSub", INPUTS(v, I32(DIMS(2, 1), 5, 2), F32(DIMS(2), 1, 1))),
      TFRT_INVALID_ARGUMENT, "5");
  ASSERT_FAILS(TRY_RUN("ResourceScatterDiv", INPUTS(v, I32(DIMS(1), 0), F32(SCALAR, 0))),
               TFRT_INVALID_ARGUMENT, "divisor of zero");
  ASSERT_TENSOR(RUN("ResourceGather", INPUTS(v, I64(DIMS(2), 2, 0)), ATTRS(FLOATS)),
                F32(DIMS(2), 2, 31));
  ASSERT_TENSOR(RUN("ResourceGatherNd", INPUTS(v, I64(DIMS(1), 1)), ATTRS(FLOATS)), F32(SCALAR, 7));
}
END_TEST

START_TEST(strings_can_be_scattered) {
  tfrt_tensor *v = variable("v", STRINGS(DIMS(2), "a", "b"));
  RUN_ALL("ResourceScatterUpdate", INPUTS(v, I32(DIMS(1), 1), STRINGS(DIMS(1), "longer")));
  RUN_ALL("ResourceScatterUpdate", INPUTS(v, I32(DIMS(1), 0), STRINGS(DIMS(1), "")));
  ASSERT_TENSOR(read_as(v, TFRT_STRING), STRINGS(DIMS(2), "", "longer"));
}
END_TEST

/* The variable is large enough to swap two buffers, and reading it whole would pin one of them, so
 * a run that is left out of a buffer's catching up shows only at the end. */
START_TEST(mixed_sparse_updates_match_a_plain_array) {
  enum { ROWS = 64, COLUMNS = 16 };
  tfrt_tensor *expected = ZEROS(TFRT_FLOAT32, DIMS(ROWS, COLUMNS));
  float(*model)[COLUMNS] = expected->data;
  tfrt_tensor *v = variable("v", ZEROS(TFRT_FLOAT32, DIMS(ROWS, COLUMNS)));
  for (int step = 1; step <= 300; step++) {
    int row = (int)test_random_between(3, ROWS - 1), column = (int)test_random_between(4, 15);
    float x = (float)step;
    int form = (int)test_random_between(0, 2);
    if (form == 0) {
      RUN_ALL("ResourceScatterAdd", INPUTS(v, I32(DIMS(2), row, 0), F32(SCALAR, x)));
      for (int i = 0; i < COLUMNS; i++) model[row][i] += x, model[0][i] += x;
    } else if (form == 1) {
      RUN_ALL("ResourceScatterNdUpdate", INPUTS(v, I32(DIMS(1, 2), row, column), F32(DIMS(1), x)));
      model[row][column] = x;
    } else {
      RUN_ALL("ResourceStridedSliceAssign",
              INPUTS(v, I32(DIMS(2), row, column), I32(DIMS(2), row - 3, column - 4),
                     I32(DIMS(2), -2, -3), F32(SCALAR, x)));
      for (int i = 0; i < 4; i++) model[row - i / 2 * 2][column - i % 2 * 3] = x;
    }
  }
  ASSERT_TENSOR(read_floats(v), expected);
}
END_TEST

START_TEST(adam_follows_its_formula) {
  enum { COUNT = 700 };
  tfrt_tensor *start = test_random_tensor(TFRT_FLOAT64, DIMS(COUNT));
  tfrt_tensor *mean = test_random_tensor(TFRT_FLOAT64, DIMS(COUNT));
  tfrt_tensor *gradient = test_random_tensor(TFRT_FLOAT64, DIMS(COUNT));
  tfrt_tensor *w = variable("w", start), *m = variable("m", mean);
  tfrt_tensor *v = variable("v", ZEROS(TFRT_FLOAT64, DIMS(COUNT)));
#define ADAM_SCALARS                                                                           \
  F64(SCALAR, 0.81), F64(SCALAR, 0.98), F64(SCALAR, 0.1), F64(SCALAR, 0.9), F64(SCALAR, 0.99), \
      F64(SCALAR, 1e-7)
  RUN_ALL("ResourceApplyAdam", INPUTS(w, m, v, ADAM_SCALARS, gradient),
          ATTRS(BOOL_ATTR("use_nesterov", _i)));
  tfrt_tensor *expected = ZEROS(TFRT_FLOAT64, DIMS(COUNT));
  for (int i = 0; i < COUNT; i++) {
    double g = ((double *)gradient->data)[i], average = 0.9 * ((double *)mean->data)[i] + 0.1 * g;
    double direction = _i ? 0.1 * g + 0.9 * average : average;
    ((double *)expected->data)[i] =
        ((double *)start->data)[i] - 0.1 * sqrt(0.02) / 0.19 * direction / (0.1 * fabs(g) + 1e-7);
  }
  ASSERT_NEAR(read_as(w, TFRT_FLOAT64), expected, 1e-9);
  ASSERT_FAILS(TRY_RUN("ResourceApplyAdam", INPUTS(w, m, w, ADAM_SCALARS, gradient)),
               TFRT_INVALID_ARGUMENT, "'w' is more than one");
}
END_TEST

/* The answers are TensorFlow 2.19's. */
START_TEST(adam_takes_complex_numbers) {
  static const double weights[2][4] = {{0.01376417, 0.54900478, -2.36379774, 1.34365579},
                                       {0.01435123, 0.35848603, -2.12542683, 1.99411037}};
  tfrt_dtype dtype = _i / 2 ? TFRT_COMPLEX128 : TFRT_COMPLEX64;
#define AS_DTYPE(tensor) RUN("Cast", INPUTS(tensor), ATTRS(DTYPE_ATTR("DstT", dtype)))
#define ONE(...) AS_DTYPE(test_tensor(TFRT_COMPLEX128, SCALAR, (double[]){__VA_ARGS__}, 1))
#define PAIR(...) AS_DTYPE(test_tensor(TFRT_COMPLEX128, DIMS(2), (double[]){__VA_ARGS__}, 2))
  tfrt_tensor *w = variable("w", PAIR(1, 2, -3, 0.5)), *m = variable("m", PAIR(0.5, -1, 0, 0.25));
  tfrt_tensor *v = variable("v", PAIR(2, 1, -1, -0.5));
  RUN_ALL("ResourceApplyAdam",
          INPUTS(w, m, v, ONE(0.5, 0.25), ONE(0.25, -0.5), ONE(0.5, 1), ONE(0.75, 0.25),
                 ONE(0.5, -0.25), ONE(0, 0.125), PAIR(1, -1, -2, 3)),
          ATTRS(BOOL_ATTR("use_nesterov", _i % 2)));
  tfrt_tensor *expected = AS_DTYPE(test_tensor(TFRT_COMPLEX128, DIMS(2), weights[_i % 2], 2));
  ASSERT_NEAR(read_as(w, dtype), expected, 1e-6);
  ASSERT_TENSOR(read_as(m, dtype), PAIR(0.625, -1.125, 0.1875, 1.4375));
  ASSERT_TENSOR(read_as(v, dtype), PAIR(1.75, -1, -0.125, -7.25));
}
END_TEST

/* Likewise. */
START_TEST(bools_add_by_or_and_subtract_by_exclusive_or) {
  tfrt_tensor *v = variable("v", BOOLS(DIMS(5), true, true, false, false, true));
  RUN_ALL(_i ? "ResourceScatterNdSub" : "ResourceScatterNdAdd",
          INPUTS(v, I32(DIMS(6, 1), 0, 1, 2, 3, 4, 4),
                 BOOLS(DIMS(6), true, false, true, false, true, true)));
  ASSERT_TENSOR(read_as(v, TFRT_BOOL), BOOLS(DIMS(5), !_i, true, true, false, true));
}
END_TEST

#define REFERENCE OUTPUT_DTYPES(TFRT_RESOURCE)

static tfrt_tensor *read_ref(tfrt_tensor *ref) {
  return RUN("tfrt.read_ref", INPUTS(ref), OUTPUT_DTYPES(TFRT_FLOAT32));
}

START_TEST(a_reference_variable_starts_with_a_shape_and_no_value) {
  variable("v", F32(SCALAR, 5)); /* Another kind, so another resource. */
  tfrt_tensor *ref = RUN("VariableV2", REFERENCE,
                         ATTRS(FLOATS, SHAPE_ATTR("shape", 2), STRING_ATTR("shared_name", "v")));
  ASSERT_TENSOR(RUN("IsVariableInitialized", INPUTS(ref), ATTRS(FLOATS)), BOOLS(SCALAR, false));
  ASSERT_FAILS(TRY_RUN("AssignAdd", INPUTS(ref, F32(DIMS(2), 1, 1)), ATTRS(OF_FLOATS), REFERENCE),
               TFRT_FAILED_PRECONDITION, "reference variable 'v' is not initialised");
  ASSERT_FAILS(TRY_RUN("Assign", INPUTS(ref, F32(SCALAR, 1)), ATTRS(OF_FLOATS), REFERENCE),
               TFRT_INVALID_ARGUMENT, "has shape [2]");
  ref = RUN("Assign", INPUTS(ref, F32(DIMS(2), 1, 2)), ATTRS(OF_FLOATS), REFERENCE);
  ref = RUN("ScatterMul", INPUTS(ref, I32(SCALAR, 1), F32(SCALAR, 4)), ATTRS(OF_FLOATS), REFERENCE);
  ASSERT_TENSOR(read_ref(ref), F32(DIMS(2), 1, 8));
  ASSERT_FAILS(try_read(ref), TFRT_FAILED_PRECONDITION, "that of reference variable 'v'");
}
END_TEST

START_TEST(a_temporary_variable_accumulates) {
  tfrt_tensor *ref = RUN("TemporaryVariable", REFERENCE, ATTRS(FLOATS, SHAPE_ATTR("shape", 2)));
  ref = RUN("AssignAdd", INPUTS(ref, F32(DIMS(2), 1, 2)), ATTRS(OF_FLOATS), REFERENCE);
  ASSERT_TENSOR(RUN("DestroyTemporaryVariable", INPUTS(ref),
                    ATTRS(OF_FLOATS, STRING_ATTR("var_name", "sum"))),
                F32(DIMS(2), 1, 2));
}
END_TEST

START_TEST(hoisted_values_come_back_by_index) {
  const test_op get = {"tf._TfrtGetResource", ATTRS(INTS_ATTR("indices", 70, 0)),
                       OUTPUT_DTYPES(TFRT_FLOAT32, TFRT_INT32)};
  RUN_ALL("tf._TfrtSetResource", INPUTS(F32(SCALAR, 1)), ATTRS(INT_ATTR("index", 70)));
  ASSERT_FAILS(test_try_op(&get, NULL), TFRT_FAILED_PRECONDITION, "value 0 is not set");
  RUN_ALL("tf._TfrtSetResource", INPUTS(I32(SCALAR, 2)), ATTRS(INT_ATTR("index", 0)));
  RUN_ALL("tf._TfrtSetResource", INPUTS(F32(SCALAR, 3)), ATTRS(INT_ATTR("index", 70)));
  tfrt_tensor **values = test_run_op(&get, __FILE__, __LINE__);
  ASSERT_TENSOR(values[0], F32(SCALAR, 3));
  ASSERT_TENSOR(values[1], I32(SCALAR, 2));
  ASSERT_FAILS(TRY_RUN("tf._TfrtSetResource", INPUTS(values[0]), ATTRS(INT_ATTR("index", -1))),
               TFRT_INVALID_ARGUMENT, "is -1");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, container_and_name_identify_a_variable);
  tcase_add_test(tests, a_destroyed_variable_can_return_with_another_dtype);
  tcase_add_test(tests, every_way_to_read_checks_the_variable);
  tcase_add_test(tests, a_variable_copies_the_hosts_memory);
  tcase_add_test(tests, updates_leave_earlier_reads_alone);
  tcase_add_test(tests, a_counter_stops_at_its_limit);
  tcase_add_test(tests, scatters_keep_what_came_before_a_bad_index);
  tcase_add_test(tests, strings_can_be_scattered);
  tcase_add_test(tests, mixed_sparse_updates_match_a_plain_array);
  tcase_add_loop_test(tests, adam_follows_its_formula, 0, 2);
  tcase_add_loop_test(tests, adam_takes_complex_numbers, 0, 4);
  tcase_add_loop_test(tests, bools_add_by_or_and_subtract_by_exclusive_or, 0, 2);
  tcase_add_test(tests, a_reference_variable_starts_with_a_shape_and_no_value);
  tcase_add_test(tests, a_temporary_variable_accumulates);
  tcase_add_test(tests, hoisted_values_come_back_by_index);
}

/* Running one op, and making and comparing tensors. All that these return lasts until the test
 * ends.
 *
 *   tfrt_tensor *y = RUN("LeakyRelu", INPUTS(F32(DIMS(2), -8, 3)), ATTRS(FLOAT_ATTR("alpha",
 * 0.25))); ASSERT_TENSOR(y, F32(DIMS(2), -2, 3)); */
#pragma once

#include "ops/registry.h"
#include "support/test.h"

typedef struct {
  int rank;
  const int64_t *dims;
} test_dims;

#define TEST_ARRAY(type, ...) \
  ((const type[]){__VA_ARGS__}), sizeof((const type[]){__VA_ARGS__}) / sizeof(type)

#define SCALAR ((test_dims){0, NULL})
#define DIMS(...) \
  ((test_dims){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__}})

/* `elements` may be NULL, for zeros. Strings are C strings. */
tfrt_tensor *test_tensor(tfrt_dtype dtype, test_dims dims, const void *elements, size_t count);

/* Real numbers in [-1, 1); integers in [-100, 100], wrapped if unsigned; bools. */
tfrt_tensor *test_random_tensor(tfrt_dtype dtype, test_dims dims);

#define ZEROS(dtype, dims) test_tensor(dtype, dims, NULL, 0)
#define F32(dims, ...) test_tensor(TFRT_FLOAT32, dims, TEST_ARRAY(float, __VA_ARGS__))
#define F64(dims, ...) test_tensor(TFRT_FLOAT64, dims, TEST_ARRAY(double, __VA_ARGS__))
#define I32(dims, ...) test_tensor(TFRT_INT32, dims, TEST_ARRAY(int32_t, __VA_ARGS__))
#define I64(dims, ...) test_tensor(TFRT_INT64, dims, TEST_ARRAY(int64_t, __VA_ARGS__))
#define U8(dims, ...) test_tensor(TFRT_UINT8, dims, TEST_ARRAY(uint8_t, __VA_ARGS__))
#define BOOLS(dims, ...) test_tensor(TFRT_BOOL, dims, TEST_ARRAY(bool, __VA_ARGS__))
#define STRINGS(dims, ...) test_tensor(TFRT_STRING, dims, TEST_ARRAY(test_string, __VA_ARGS__))
typedef const char *test_string;

/* Equal in dtype and shape, and each float within `tolerance * (1 + |expected|)`. NaN equals NaN.
 */
#define ASSERT_NEAR(actual, expected, tolerance) \
  test_assert_tensor(actual, expected, tolerance, __FILE__, __LINE__)
#define ASSERT_TENSOR(actual, expected) ASSERT_NEAR(actual, expected, 0)

void test_assert_tensor(const tfrt_tensor *actual, const tfrt_tensor *expected, double tolerance,
                        const char *file, int line);

typedef struct {
  const char *op;
  tfrt_tensor *const *inputs;
  size_t input_count;
  /* Those that follow from the inputs, such as T and N, may be left out. */
  tfrt_dict attrs;
  /* Bit i shows input i to `prepare` as a constant. */
  uint64_t constants;
  /* Needed only where the op's definition and attributes do not tell. */
  const tfrt_dtype *output_dtypes;
  size_t output_count;
} test_op;

#define INPUTS(...)                         \
  .inputs = (tfrt_tensor *[]){__VA_ARGS__}, \
  .input_count = sizeof((tfrt_tensor *[]){__VA_ARGS__}) / sizeof(tfrt_tensor *)
#define ATTRS(...) .attrs = {TEST_ARRAY(tfrt_named_attr, __VA_ARGS__)}
#define OUTPUT_DTYPES(...) .output_dtypes = TEST_ARRAY(tfrt_dtype, __VA_ARGS__)

#define BOOL_ATTR(name, value) \
  { name, tfrt_bool_attr(value) }
#define INT_ATTR(name, value) \
  { name, tfrt_int_attr(value) }
#define FLOAT_ATTR(name, value) \
  { name, tfrt_float_attr(value) }
#define STRING_ATTR(name, value) \
  { name, tfrt_string_attr(value) }
#define DTYPE_ATTR(name, value) \
  { name, tfrt_dtype_attr(value) }
#define INTS_ATTR(name, ...) \
  { name, test_ints_attr(TEST_ARRAY(int64_t, __VA_ARGS__)) }
#define LIST_ATTR(name, ...) \
  { name, tfrt_list_attr(TEST_ARRAY(tfrt_attr, __VA_ARGS__)) }

tfrt_attr test_ints_attr(const int64_t *values, size_t count);

/* With two workers and a resource manager. Set `engine->isa` to try another instruction set. */
tfrt_environment *test_environment(void);

/* `out_outputs` may be NULL. */
tfrt_status test_try_op(const test_op *op, tfrt_tensor ***out_outputs);
tfrt_tensor **test_run_op(const test_op *op, const char *file, int line);

#define TRY_RUN(...) test_try_op(&(test_op){.op = __VA_ARGS__}, NULL)
#define RUN_ALL(...) test_run_op(&(test_op){.op = __VA_ARGS__}, __FILE__, __LINE__)
#define RUN(...) (RUN_ALL(__VA_ARGS__)[0])

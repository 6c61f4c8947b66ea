/* Parsing tf.Example and tf.SequenceExample. */
#include "support/op_test.h"

/* A small protobuf writer. */
typedef struct {
  char data[1024];
  size_t size;
} message;

static message both(message first, message second) {
  ck_assert_uint_le(first.size + second.size, sizeof first.data);
  memcpy(first.data + first.size, second.data, second.size);
  first.size += second.size;
  return first;
}

static message raw(const void *data, size_t size) {
  message result = {.size = size};
  memcpy(result.data, data, size);
  return result;
}

static message varint(uint64_t value) {
  message result = {0};
  for (; value >= 128; value >>= 7) result.data[result.size++] = (char)(value | 128);
  result.data[result.size++] = (char)value;
  return result;
}

static message field(uint64_t number, message value) {
  return both(both(varint(number << 3 | 2), varint(value.size)), value);
}
static message text(const char *string) { return raw(string, strlen(string)); }
static message word(const char *string) { return field(1, field(1, text(string))); }

static message integers(const int64_t *values, size_t count) {
  message packed = {0};
  for (size_t i = 0; i < count; i++) packed = both(packed, varint((uint64_t)values[i]));
  return field(3, field(1, packed));
}

static message floats(const float *values, size_t count) {
  return field(2, field(1, raw(values, count * sizeof *values)));
}

#define INTEGERS(...) integers(TEST_ARRAY(int64_t, __VA_ARGS__))
#define FLOATS(...) floats(TEST_ARRAY(float, __VA_ARGS__))

static message entry(const char *key, message value) {
  return field(1, both(field(1, text(key)), field(2, value)));
}

/* Records that are joined are merged, so these two make any example. */
static message feature(const char *key, message value) { return field(1, entry(key, value)); }
static message two_steps(const char *key, message first, message second) {
  return field(2, entry(key, both(field(1, first), field(1, second))));
}

static void release(void *tensor) { tfrt_tensor_release(tensor); }

static tfrt_tensor *records(test_dims dims, const message *items, size_t count) {
  tfrt_bytes strings[4];
  for (size_t i = 0; i < count; i++) strings[i] = (tfrt_bytes){items[i].data, items[i].size};
  tfrt_tensor *tensor;
  ASSERT_OK(tfrt_tensor_from(tfrt_memory_pool(test_memory()), TFRT_STRING, dims.rank, dims.dims,
                             strings, &tensor));
  test_defer(release, tensor);
  return tensor;
}

#define RECORDS(dims, ...) records(dims, TEST_ARRAY(message, __VA_ARGS__))
#define NONE ZEROS(TFRT_STRING, DIMS(0))
#define NO_ITEMS(name) \
  { name, tfrt_list_attr(NULL, 0) }
#define TYPES(name, dtype) LIST_ATTR(name, tfrt_dtype_attr(dtype))
#define SHAPE(...) tfrt_shape_attr(DIMS(__VA_ARGS__).rank, DIMS(__VA_ARGS__).dims)
#define NO_SHAPE tfrt_shape_attr(0, NULL)
#define ONLY_DENSE(...)                                                                      \
  ATTRS(INT_ATTR("num_sparse", 0), NO_ITEMS("sparse_types"), NO_ITEMS("ragged_value_types"), \
        NO_ITEMS("ragged_split_types"), LIST_ATTR("dense_shapes", __VA_ARGS__))

START_TEST(dense_features_take_defaults_and_padding) {
  message first = both(both(feature("n", INTEGERS(-1)), feature("rows", FLOATS(1, 2, 3, 4))),
                       feature("other", word("x")));
  message second =
      both(both(feature("s", word("old")), feature("s", word("new"))), feature("s", text("")));
  tfrt_tensor **out = RUN_ALL(
      "ParseExampleV2",
      INPUTS(RECORDS(DIMS(2), first, second), NONE, NONE, STRINGS(DIMS(3), "n", "s", "rows"), NONE,
             I64(SCALAR, 7), STRINGS(DIMS(1), "-"), F32(SCALAR, 9)),
      ONLY_DENSE(NO_SHAPE, SHAPE(1), SHAPE(-1, 2)), .constants = _i ? 0x1E : 0);
  ASSERT_TENSOR(out[0], I64(DIMS(2), -1, 7));
  ASSERT_TENSOR(out[1], STRINGS(DIMS(2, 1), "-", "new"));
  ASSERT_TENSOR(out[2], F32(DIMS(2, 2, 2), 1, 2, 3, 4, 9, 9, 9, 9));
}
END_TEST

START_TEST(sparse_and_ragged_features_may_share_a_key) {
  message unpacked = field(3, raw("\x08\x05\x08\x06", 4));
  tfrt_tensor *key = STRINGS(DIMS(1), "n");
  tfrt_tensor **out = RUN_ALL(
      "ParseExampleV2",
      INPUTS(RECORDS(DIMS(3), feature("n", unpacked), text(""), feature("n", INTEGERS(300))), NONE,
             key, NONE, key),
      ATTRS(INT_ATTR("num_sparse", 1), TYPES("sparse_types", TFRT_INT64),
            TYPES("ragged_value_types", TFRT_INT64), TYPES("ragged_split_types", TFRT_INT32),
            NO_ITEMS("dense_shapes"), NO_ITEMS("Tdense")));
  ASSERT_TENSOR(out[0], I64(DIMS(3, 2), 0, 0, 0, 1, 2, 0));
  ASSERT_TENSOR(out[1], I64(DIMS(3), 5, 6, 300));
  ASSERT_TENSOR(out[2], I64(DIMS(2), 3, 2));
  ASSERT_TENSOR(out[3], out[1]);
  ASSERT_TENSOR(out[4], I32(DIMS(4), 0, 2, 2, 3));
}
END_TEST

static tfrt_status parse_required_pair(const char *key, message record) {
  return TRY_RUN("ParseExampleV2",
                 INPUTS(RECORDS(DIMS(1), record), NONE, NONE, STRINGS(DIMS(1), key), NONE,
                        ZEROS(TFRT_INT64, DIMS(0))),
                 ONLY_DENSE(SHAPE(2)));
}

START_TEST(faults_name_the_feature_and_the_record) {
  ASSERT_FAILS(parse_required_pair("n", text("")), TFRT_INVALID_ARGUMENT,
               "feature 'n': record 0: it is missing");
  ASSERT_FAILS(parse_required_pair("n", feature("n", INTEGERS(1, 2, 3))), TFRT_INVALID_ARGUMENT,
               "3 values, but the shape [2] needs 2");
  ASSERT_FAILS(parse_required_pair("n", feature("n", FLOATS(1, 2))), TFRT_INVALID_ARGUMENT,
               "a float_list, but the model expects an int64_list");
  message cut = feature("n", INTEGERS(1, 300));
  while (--cut.size)
    ASSERT_FAILS(parse_required_pair("n", cut), TFRT_INVALID_ARGUMENT,
                 "not a serialized tf.Example");
}
END_TEST

START_TEST(keys_that_differ_in_any_one_byte_are_told_apart) {
  for (size_t size = 1; size < 20; size++) {
    char key[20] = "", other[20];
    memset(key, 'k', size);
    ASSERT_OK(parse_required_pair(key, feature(key, INTEGERS(1, 2))));
    for (size_t i = 0; i <= size && i < 19; i++) {
      memcpy(other, key, sizeof key);
      other[i] = i < size ? 'x' : 'k';
      ASSERT_FAILS(parse_required_pair(key, feature(other, INTEGERS(1, 2))), TFRT_INVALID_ARGUMENT,
                   "missing");
    }
  }
}
END_TEST

START_TEST(a_single_example_has_no_batch_axis) {
  char long_word[200] = "";
  memset(long_word, 'w', sizeof long_word - 1);
  message record = both(feature("s", word(long_word)), feature("x", FLOATS(1, 2)));
  tfrt_tensor **out =
      RUN_ALL("ParseSingleExample", INPUTS(RECORDS(SCALAR, record), NONE),
              ATTRS(INT_ATTR("num_sparse", 1), LIST_ATTR("sparse_keys", tfrt_string_attr("x")),
                    LIST_ATTR("dense_keys", tfrt_string_attr("s")),
                    TYPES("sparse_types", TFRT_FLOAT32), LIST_ATTR("dense_shapes", NO_SHAPE)));
  ASSERT_TENSOR(out[0], I64(DIMS(2, 1), 0, 1));
  ASSERT_TENSOR(out[1], F32(DIMS(2), 1, 2));
  ASSERT_TENSOR(out[2], I64(DIMS(1), 2));
  ASSERT_TENSOR(out[3], STRINGS(SCALAR, long_word));
}
END_TEST

#define SEQUENCES(batch, is_optional)                                                         \
  "ParseSequenceExampleV2",                                                                   \
      INPUTS(batch, NONE, NONE, STRINGS(DIMS(1), "d"), NONE, STRINGS(DIMS(1), "n"),           \
             STRINGS(DIMS(1), "d"), STRINGS(DIMS(1), "n"), BOOLS(DIMS(1), is_optional),       \
             I64(SCALAR, 0)),                                                                 \
      ATTRS(TYPES("Tcontext_dense", TFRT_INT64), LIST_ATTR("context_dense_shapes", NO_SHAPE), \
            INT_ATTR("Nfeature_list_sparse", 1), INT_ATTR("Nfeature_list_dense", 1),          \
            TYPES("feature_list_sparse_types", TFRT_INT64),                                   \
            TYPES("feature_list_dense_types", TFRT_FLOAT32),                                  \
            LIST_ATTR("feature_list_dense_shapes", NO_SHAPE),                                 \
            TYPES("feature_list_ragged_value_types", TFRT_INT64),                             \
            TYPES("feature_list_ragged_split_types", TFRT_INT64))

START_TEST(feature_lists_have_an_axis_of_steps) {
  message lists =
      both(two_steps("n", INTEGERS(1), INTEGERS(2, 3)), two_steps("d", FLOATS(4), FLOATS(5)));
  tfrt_tensor *batch = RECORDS(DIMS(2), feature("d", INTEGERS(8)), lists);
  tfrt_tensor **out = RUN_ALL(SEQUENCES(batch, true));
  ASSERT_TENSOR(out[0], I64(DIMS(2), 8, 0));
  ASSERT_TENSOR(out[1], I64(DIMS(3, 3), 1, 0, 0, 1, 1, 0, 1, 1, 1));
  ASSERT_TENSOR(out[2], I64(DIMS(3), 1, 2, 3));
  ASSERT_TENSOR(out[3], I64(DIMS(3), 2, 2, 2));
  ASSERT_TENSOR(out[4], F32(DIMS(2, 2), 0, 0, 4, 5));
  ASSERT_TENSOR(out[5], I64(DIMS(2), 0, 2));
  ASSERT_TENSOR(out[6], out[2]);
  ASSERT_TENSOR(out[7], I64(DIMS(3), 0, 0, 2));
  ASSERT_TENSOR(out[8], I64(DIMS(3), 0, 1, 3));
  ASSERT_FAILS(TRY_RUN(SEQUENCES(batch, false)), TFRT_INVALID_ARGUMENT,
               "feature 'd': record 0 lacks");
}
END_TEST

START_TEST(a_single_sequence_names_the_lists_that_may_be_missing) {
#define SINGLE_SEQUENCE(optional_key)                                                           \
  "ParseSingleSequenceExample",                                                                 \
      INPUTS(RECORDS(SCALAR, feature("c", FLOATS(2.5F))), STRINGS(DIMS(2), "x", optional_key),  \
             STRINGS(SCALAR, "c"), STRINGS(SCALAR, "d"), F32(SCALAR, 0), STRINGS(SCALAR, "")),  \
      ATTRS(INT_ATTR("Ncontext_sparse", 0), INT_ATTR("Ncontext_dense", 1),                      \
            INT_ATTR("Nfeature_list_sparse", 0), INT_ATTR("Nfeature_list_dense", 1),            \
            TYPES("Tcontext_dense", TFRT_FLOAT32), LIST_ATTR("context_dense_shapes", NO_SHAPE), \
            TYPES("feature_list_dense_types", TFRT_INT64),                                      \
            LIST_ATTR("feature_list_dense_shapes", NO_SHAPE))
  tfrt_tensor **out = RUN_ALL(SINGLE_SEQUENCE("d"));
  ASSERT_TENSOR(out[0], F32(SCALAR, 2.5F));
  ASSERT_TENSOR(out[1], ZEROS(TFRT_INT64, DIMS(0)));
  ASSERT_FAILS(TRY_RUN(SINGLE_SEQUENCE("y")), TFRT_INVALID_ARGUMENT, "feature 'd': record 0 lacks");
}
END_TEST

START_TEST(a_record_with_any_byte_changed_parses_or_is_refused) {
  message whole = both(
      feature("d", INTEGERS(300)),
      both(two_steps("n", INTEGERS(1), INTEGERS(2, -3)), two_steps("d", FLOATS(4), FLOATS(5))));
  size_t refusals = 0;
  for (size_t round = 0; round < 6 * whole.size; round++) {
    message changed = whole;
    changed.data[round % whole.size] = (char)test_random();
    tfrt_status status = TRY_RUN(SEQUENCES(RECORDS(DIMS(1), changed), true));
    if (status) ASSERT_FAILS(status, TFRT_INVALID_ARGUMENT, "record 0");
    refusals += status != NULL;
  }
  ck_assert_uint_gt(refusals, whole.size);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, dense_features_take_defaults_and_padding, 0, 2);
  tcase_add_test(tests, sparse_and_ragged_features_may_share_a_key);
  tcase_add_test(tests, faults_name_the_feature_and_the_record);
  tcase_add_test(tests, keys_that_differ_in_any_one_byte_are_told_apart);
  tcase_add_test(tests, a_single_example_has_no_batch_axis);
  tcase_add_test(tests, feature_lists_have_an_axis_of_steps);
  tcase_add_test(tests, a_single_sequence_names_the_lists_that_may_be_missing);
  tcase_add_test(tests, a_record_with_any_byte_changed_parses_or_is_refused);
}

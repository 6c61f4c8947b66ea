/* The ops on tables, and the reading of vocabularies. */
#include "ops/table/vocabulary.h"
#include "support/op_test.h"

#define MAPS(key, value) DTYPE_ATTR("key_dtype", key), DTYPE_ATTR("value_dtype", value)
#define NAMED(name) STRING_ATTR("shared_name", name)
#define PAIRS_OF(width) \
  { "value_shape", tfrt_shape_attr(1, (int64_t[]){width}) }

static tfrt_tensor *find(tfrt_tensor *table, tfrt_tensor *keys, tfrt_tensor *defaults) {
  return RUN("LookupTableFindV2", INPUTS(table, keys, defaults));
}

static int64_t size_of(tfrt_tensor *table) {
  return *(int64_t *)RUN("LookupTableSizeV2", INPUTS(table))->data;
}

static tfrt_tensor **export(tfrt_tensor *table, tfrt_dtype key, tfrt_dtype value) {
  return RUN_ALL("LookupTableExportV2", INPUTS(table),
                 ATTRS(DTYPE_ATTR("Tkeys", key), DTYPE_ATTR("Tvalues", value)));
}

START_TEST(a_hash_table_is_initialised_once) {
  tfrt_tensor *table = RUN("HashTableV2", ATTRS(MAPS(TFRT_STRING, TFRT_INT64), NAMED("words")));
  tfrt_tensor *keys = STRINGS(DIMS(3), "a", "", "a"), *none = I64(SCALAR, -1);
  ASSERT_FAILS(TRY_RUN("LookupTableFindV2", INPUTS(table, keys, none)), TFRT_FAILED_PRECONDITION,
               "table 'words': it is not initialised");
  ASSERT_FAILS(TRY_RUN("InitializeTableV2", INPUTS(table, keys, I64(DIMS(3), 1, 2, 3))),
               TFRT_FAILED_PRECONDITION, "key 'a' is repeated");
  ck_assert_int_eq(size_of(table), 0);
  RUN_ALL("InitializeTableV2", INPUTS(table, keys, I64(DIMS(3), 1, 2, 1)));
  RUN_ALL("LookupTableImportV2", INPUTS(table, STRINGS(DIMS(2), "x", "y"), I64(DIMS(2), 8, 9)));
  ASSERT_FAILS(TRY_RUN("LookupTableImportV2", INPUTS(table, keys, I64(DIMS(3), 1, 2, 1))),
               TFRT_FAILED_PRECONDITION, "initialised with 2 keys");
  ASSERT_TENSOR(find(table, STRINGS(DIMS(1, 3), "", "x", "a"), none), I64(DIMS(1, 3), 2, -1, 1));
  ASSERT_FAILS(TRY_RUN("LookupTableRemoveV2", INPUTS(table, keys)), TFRT_UNIMPLEMENTED,
               "HashTable");
  ASSERT_FAILS(TRY_RUN("LookupTableFindV2", INPUTS(table, none, none)), TFRT_INVALID_ARGUMENT,
               "maps string to int64, but is used as mapping int64 to int64");
  ASSERT_FAILS(TRY_RUN("HashTableV2", ATTRS(MAPS(TFRT_STRING, TFRT_BOOL), NAMED("words"))),
               TFRT_INVALID_ARGUMENT, "string to bool");
}
END_TEST

START_TEST(a_destroyed_table_starts_afresh) {
  for (int64_t round = 0; round < 3; round++) {
    tfrt_tensor *table = RUN("HashTableV2", ATTRS(MAPS(TFRT_INT32, TFRT_INT64), NAMED("t")));
    RUN_ALL("InitializeTableV2", INPUTS(table, I32(DIMS(1), -5), I64(DIMS(1), round)));
    ASSERT_TENSOR(find(table, I32(SCALAR, -5), I64(SCALAR, -1)), I64(SCALAR, round));
    RUN_ALL("DestroyResourceOp", INPUTS(table));
    ASSERT_FAILS(TRY_RUN("LookupTableSizeV2", INPUTS(table)), TFRT_NOT_FOUND, "table 't'");
  }
  ASSERT_FAILS(TRY_RUN("HashTableV2", ATTRS(MAPS(TFRT_INT32, TFRT_INT64), NAMED("_t"))),
               TFRT_INVALID_ARGUMENT, "must not begin with '_'");
}
END_TEST

START_TEST(a_table_of_vectors_takes_a_default_for_each_key) {
  tfrt_tensor *table =
      RUN("AnonymousMutableHashTableOfTensors", ATTRS(MAPS(TFRT_INT64, TFRT_STRING), PAIRS_OF(2)));
  RUN_ALL("LookupTableInsertV2",
          INPUTS(table, I64(DIMS(2), 0, 0), STRINGS(DIMS(2, 2), "a", "b", "c", "dd")));
  ASSERT_TENSOR(find(table, I64(DIMS(2), 0, 1), STRINGS(DIMS(2, 2), "p", "q", "r", "s")),
                STRINGS(DIMS(2, 2), "c", "dd", "r", "s"));
  ASSERT_FAILS(TRY_RUN("LookupTableInsertV2", INPUTS(table, I64(DIMS(1), 3), STRINGS(DIMS(1), ""))),
               TFRT_INVALID_ARGUMENT, "need values of shape [1,2]");
  tfrt_tensor **saved = export(table, TFRT_INT64, TFRT_STRING);
  ASSERT_TENSOR(saved[0], I64(DIMS(1), 0));
  ASSERT_TENSOR(saved[1], STRINGS(DIMS(1, 2), "c", "dd"));
}
END_TEST

START_TEST(a_dense_table_survives_export_and_import) {
  tfrt_tensor *empty = STRINGS(DIMS(2), "", ""), *deleted = STRINGS(DIMS(2), "-", "-"), *tables[2];
  for (int i = 0; i < 2; i++) {
    tables[i] = RUN("AnonymousMutableDenseHashTable", INPUTS(empty, deleted),
                    ATTRS(MAPS(TFRT_STRING, TFRT_FLOAT32), INT_ATTR("initial_num_buckets", 4)));
  }
  tfrt_tensor *keys = STRINGS(DIMS(4, 2), "ab", "c", "a", "bc", "", "abc", "x", "y");
  RUN_ALL("LookupTableInsertV2", INPUTS(tables[0], keys, F32(DIMS(4), 1, 2, 3, 4)));
  RUN_ALL("LookupTableRemoveV2", INPUTS(tables[0], STRINGS(DIMS(1, 2), "x", "y")));
  ASSERT_FAILS(TRY_RUN("LookupTableFindV2", INPUTS(tables[0], deleted, F32(SCALAR, 0))),
               TFRT_INVALID_ARGUMENT, "deleted_key");
  tfrt_tensor **saved = export(tables[0], TFRT_STRING, TFRT_FLOAT32);
  ck_assert_str_eq(TFRT_SHAPE_TEXT(saved[1]), "[8,1]");
  RUN_ALL("LookupTableImportV2", INPUTS(tables[1], saved[0], saved[1]));
  ck_assert_int_eq(size_of(tables[1]), 3);
  ASSERT_TENSOR(find(tables[1], keys, F32(SCALAR, -1)), F32(DIMS(4), 1, 2, 3, -1));
}
END_TEST

START_TEST(a_lookup_large_enough_for_several_threads_is_right) {
  enum { COUNT = 100000 };
  tfrt_tensor *keys = ZEROS(TFRT_INT64, DIMS(COUNT)), *values = ZEROS(TFRT_INT64, DIMS(COUNT));
  for (int64_t i = 0; i < COUNT; i++) {
    ((int64_t *)keys->data)[i] = (i - 5) * ((int64_t)1 << 32);
    ((int64_t *)values->data)[i] = i;
  }
  tfrt_tensor *table = RUN("AnonymousHashTable", ATTRS(MAPS(TFRT_INT64, TFRT_INT64)));
  RUN_ALL("InitializeTableV2", INPUTS(table, keys, values));
  ck_assert(tfrt_tensor_equal(find(table, keys, I64(SCALAR, -1)), values));
}
END_TEST

/* Vocabularies */

static void release_contents(void *contents) { tfrt_contents_release(contents); }

static tfrt_table_contents *vocabulary;

static tfrt_status read_text(const char *text, tfrt_dtype value_dtype,
                             tfrt_vocabulary_format format) {
  tfrt_table_layout layout = {TFRT_TABLE_FIXED, {TFRT_STRING, 0, 1}, {value_dtype, 0, 1}};
  TFRT_TRY(tfrt_vocabulary_check(&format, &layout));
  ASSERT_OK(tfrt_contents_create(test_memory(), &layout, &vocabulary));
  test_defer(release_contents, vocabulary);
  return tfrt_vocabulary_read(&format, "words.txt", tfrt_bytes_of(text), vocabulary);
}

static const void *entry(const char *key) {
  tfrt_bytes bytes = tfrt_bytes_of(key);
  const void *value = tfrt_key_map_get(&vocabulary->map, (tfrt_keys){TFRT_STRING, &bytes, 1}, 0);
  ck_assert_msg(value, "'%s' is absent", key);
  return value;
}

#define WORDS(count) \
  ((tfrt_vocabulary_format){TFRT_WHOLE_LINE, TFRT_LINE_NUMBER, count, 10, {",", 1}})
#define FIELDS ((tfrt_vocabulary_format){0, 1, -1, 10, {",", 1}})

START_TEST(only_one_carriage_return_at_the_end_of_a_line_is_dropped) {
  ASSERT_OK(read_text("a\r\nb\r\r\n c,d\n\r", TFRT_INT64, WORDS(-1)));
  ck_assert_uint_eq(vocabulary->map.count, 3);
  ck_assert_int_eq(*(const int64_t *)entry("a"), 10);
  ck_assert_int_eq(*(const int64_t *)entry("b\r"), 11);
  ck_assert_int_eq(*(const int64_t *)entry(" c,d"), 12);
  ASSERT_OK(read_text("a\n\n", TFRT_INT64, WORDS(1)));
}
END_TEST

START_TEST(fields_are_parsed_as_the_tables_values) {
  ASSERT_OK(read_text("a, +020 ,x\n,-9223372036854775808", TFRT_INT64, FIELDS));
  ck_assert_int_eq(*(const int64_t *)entry("a"), 20);
  ck_assert_int_eq(*(const int64_t *)entry(""), INT64_MIN);
  ASSERT_OK(read_text("a,1", TFRT_INT32, FIELDS));
  ck_assert_int_eq(*(const int32_t *)entry("a"), 11);
  ASSERT_OK(read_text("a, 2.5e1\t", TFRT_FLOAT32, FIELDS));
  ck_assert_float_eq(*(const float *)entry("a"), 25);
}
END_TEST

START_TEST(a_bad_vocabulary_is_reported_with_its_file_and_line) {
  ASSERT_FAILS(read_text("a\n\nb", TFRT_INT64, WORDS(-1)), TFRT_INVALID_ARGUMENT,
               "'words.txt', line 2: the line is empty");
  ASSERT_FAILS(read_text("a\nb\na", TFRT_INT64, WORDS(-1)), TFRT_FAILED_PRECONDITION,
               "'words.txt', line 3: key 'a' is repeated");
  ASSERT_FAILS(read_text("a\n", TFRT_INT64, WORDS(2)), TFRT_INVALID_ARGUMENT, "has 1 lines");
  ASSERT_FAILS(read_text("", TFRT_INT64, WORDS(-1)), TFRT_OUT_OF_RANGE, "no lines");
  ASSERT_FAILS(read_text("a,1\nb", TFRT_INT64, FIELDS), TFRT_INVALID_ARGUMENT, "line 2: field 1");
  ASSERT_FAILS(read_text("a,2147483648", TFRT_INT32, FIELDS), TFRT_INVALID_ARGUMENT, "valid int32");
  ASSERT_FAILS(read_text("a,1.5x", TFRT_FLOAT64, FIELDS), TFRT_INVALID_ARGUMENT, "valid float64");
  ASSERT_FAILS(read_text("a", TFRT_STRING, WORDS(-1)), TFRT_INVALID_ARGUMENT, "line number");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, a_hash_table_is_initialised_once);
  tcase_add_test(tests, a_destroyed_table_starts_afresh);
  tcase_add_test(tests, a_table_of_vectors_takes_a_default_for_each_key);
  tcase_add_test(tests, a_dense_table_survives_export_and_import);
  tcase_add_test(tests, a_lookup_large_enough_for_several_threads_is_right);
  tcase_add_test(tests, only_one_carriage_return_at_the_end_of_a_line_is_dropped);
  tcase_add_test(tests, fields_are_parsed_as_the_tables_values);
  tcase_add_test(tests, a_bad_vocabulary_is_reported_with_its_file_and_line);
}

/* Reading checkpoints. tests/data/generate.py describes the one that TensorFlow wrote. */
#include <limits.h>
#include <stdlib.h>

#include "import/checkpoint/checkpoint.h"

#include "base/file.h"
#include "base/text.h"
#include "import/checkpoint/crc32c.h"
#include "import/checkpoint/table.h"
#include "support/op_test.h"

#define WEIGHTS TEST_DATA "/checkpoint/weights"
#define LITERAL(text) ((tfrt_bytes){text, sizeof(text) - 1})

static tfrt_arena *arena(void) { return &test_environment()->arena; }

static tfrt_status try_read(const char *prefix, const char *key, const char *slice,
                            tfrt_dtype dtype, tfrt_tensor **out_tensor) {
  tfrt_checkpoint *checkpoint;
  TFRT_TRY(tfrt_checkpoint_open(test_memory(), NULL, prefix, &checkpoint));
  tfrt_tensor *tensor;
  tfrt_status status =
      tfrt_checkpoint_read(checkpoint, tfrt_memory_pool(test_memory()), tfrt_bytes_of(key),
                           tfrt_bytes_of(slice), dtype, &tensor);
  tfrt_checkpoint_release(checkpoint);
  test_defer(tfrt_tensor_cleanup, tensor);
  if (out_tensor) *out_tensor = tensor;
  return status;
}

static tfrt_tensor *read_tensor(const char *prefix, const char *key, const char *slice,
                                tfrt_dtype dtype) {
  tfrt_tensor *tensor = NULL;
  ASSERT_OK(try_read(prefix, key, slice, dtype, &tensor));
  return tensor;
}

/* Copies one of the checkpoint's files to the test's folder, cut short or with a byte changed. */
static void copy_file(const char *suffix, size_t cut, size_t flipped) {
  tfrt_bytes bytes;
  ASSERT_OK(tfrt_file_read_all(arena(), tfrt_arena_format(arena(), WEIGHTS "%s", suffix), &bytes));
  if (flipped < bytes.size) ((char *)bytes.data)[flipped] ^= 1;
  test_write_file(tfrt_arena_format(arena(), "w%s", suffix), bytes.data, bytes.size - cut);
}

static const char *copied_prefix(void) { return tfrt_arena_format(arena(), "%s/w", test_folder()); }

START_TEST(both_forms_of_the_checksum_agree_with_the_standard) {
  ck_assert_uint_eq(tfrt_crc32c(0, "123456789", 9), 0xE3069283);
  ck_assert_uint_eq(tfrt_crc32c_mask(0xE3069283), 0xC78AB0E5);
  const char *data = test_random_tensor(TFRT_UINT8, DIMS(100))->data;
  for (size_t split = 0; split <= 100; split++) {
    ck_assert_uint_eq(tfrt_crc32c(tfrt_crc32c(0, data, split), data + split, 100 - split),
                      tfrt_crc32c_portable(0, data, 100));
  }
}
END_TEST

START_TEST(the_checksum_of_a_long_run_does_not_depend_on_its_lanes) {
  const char *data = test_random_tensor(TFRT_UINT8, DIMS(100001))->data;
  const size_t sizes[] = {32759, 32760, 32761, 32768, 65520, 100000};
  for (size_t i = 0; i < TFRT_COUNT_OF(sizes); i++) {
    ck_assert_uint_eq(tfrt_crc32c(7, data + 1, sizes[i]),
                      tfrt_crc32c_portable(7, data + 1, sizes[i]));
  }
}
END_TEST

START_TEST(snappy_copies_may_overlap_but_not_overrun) {
  tfrt_bytes plain;
  ASSERT_OK(tfrt_snappy_decode(arena(),
                               LITERAL("\x0D\x04"
                                       "ab\x05\x02\x06\x07\x00\xF0\x01"
                                       "cd\x07\x02\0\0\0"),
                               &plain));
  ck_assert(tfrt_bytes_is(plain, "abababaabcdcd"));
  const tfrt_bytes damaged[] = {LITERAL(""),
                                LITERAL("\x06\x04"
                                        "ab\x01\x03"),
                                LITERAL("\x05\x04"
                                        "ab\x01\x01"),
                                LITERAL("\x01\x04"
                                        "ab"),
                                LITERAL("\x03\x04"
                                        "ab"),
                                LITERAL("\xFF\xFF\xFF\xFF\x7F")};
  for (size_t i = 0; i < TFRT_COUNT_OF(damaged); i++) {
    ASSERT_FAILS(tfrt_snappy_decode(arena(), damaged[i], &plain), TFRT_DATA_LOSS, "damaged");
  }
}
END_TEST

START_TEST(whole_tensors_are_read) {
  ASSERT_TENSOR(read_tensor(WEIGHTS, "floats", "", TFRT_FLOAT32), F32(DIMS(2), 1.5F, -2));
  ASSERT_TENSOR(read_tensor(WEIGHTS, "flags", "", TFRT_BOOL), BOOLS(DIMS(2), true, false));
  ASSERT_TENSOR(read_tensor(WEIGHTS, "empty", "", TFRT_INT64), ZEROS(TFRT_INT64, DIMS(0, 3)));
  char long_word[201] = {0};
  memset(long_word, 'x', 200);
  ASSERT_TENSOR(read_tensor(WEIGHTS, "words", "", TFRT_STRING),
                STRINGS(DIMS(3), "one", "", long_word));
  ASSERT_TENSOR(read_tensor(WEIGHTS, "words", "3 0,2", TFRT_STRING), STRINGS(DIMS(2), "one", ""));
}
END_TEST

START_TEST(any_slice_is_put_together_from_the_stored_ones) {
  for (int trial = 0; trial < 50; trial++) {
    int row = trial ? (int)test_random_between(0, 200) : 0,
        column = trial ? (int)test_random_between(0, 2) : 0;
    int rows = trial ? (int)test_random_between(0, 200 - row) : 200,
        columns = trial ? (int)test_random_between(1, 3 - column) : 3;
    const char *slice = tfrt_arena_format(arena(), "200 3 %d,%d:%d,%d", row, rows, column, columns);
    tfrt_tensor *expected = ZEROS(TFRT_INT32, DIMS(rows, columns));
    for (int i = 0; i < rows * columns; i++) {
      ((int32_t *)expected->data)[i] = 3 * (row + i / columns) + column + i % columns;
    }
    ASSERT_TENSOR(read_tensor(WEIGHTS, "grid", trial ? slice : "", TFRT_INT32), expected);
  }
}
END_TEST

START_TEST(what_is_not_stored_is_refused) {
  ASSERT_FAILS(try_read(WEIGHTS, "other", "", TFRT_INT32, NULL), TFRT_NOT_FOUND,
               "'other' of '" WEIGHTS ".index'");
  ASSERT_FAILS(try_read(WEIGHTS, "floats", "", TFRT_INT32, NULL), TFRT_INVALID_ARGUMENT,
               "stored as float32");
  ASSERT_FAILS(try_read(WEIGHTS, "gap", "", TFRT_INT32, NULL), TFRT_INVALID_ARGUMENT, "2 of the 4");
  const char *slices[] = {"200 4 -:-", "200 3 -", "200 3 199,2:-", "200 3 -:-x",
                          "200 3 1,99999999999999999999:-"};
  for (size_t i = 0; i < TFRT_COUNT_OF(slices); i++) {
    ASSERT_FAILS(try_read(WEIGHTS, "grid", slices[i], TFRT_INT32, NULL), TFRT_INVALID_ARGUMENT,
                 "[200,3]");
  }
}
END_TEST

START_TEST(damage_names_the_file) {
  const char *prefix = copied_prefix(), *shard = ".data-00000-of-00002";
  ASSERT_FAILS(try_read(prefix, "floats", "", TFRT_FLOAT32, NULL), TFRT_NOT_FOUND, "w.index");
  copy_file(".index", 0, 20);
  ASSERT_FAILS(try_read(prefix, "floats", "", TFRT_FLOAT32, NULL), TFRT_DATA_LOSS, "w.index");
  copy_file(".index", 1, SIZE_MAX);
  ASSERT_FAILS(try_read(prefix, "floats", "", TFRT_FLOAT32, NULL), TFRT_DATA_LOSS, "w.index");
  copy_file(".index", 0, SIZE_MAX);
  ASSERT_FAILS(try_read(prefix, "floats", "", TFRT_FLOAT32, NULL), TFRT_NOT_FOUND, shard);
  copy_file(shard, 0, 0);
  ASSERT_FAILS(try_read(prefix, "floats", "", TFRT_FLOAT32, NULL), TFRT_DATA_LOSS, shard);
  copy_file(shard, 0, 100);
  ASSERT_FAILS(try_read(prefix, "words", "", TFRT_STRING, NULL), TFRT_DATA_LOSS, shard);
  copy_file(shard, 1, SIZE_MAX);
  ASSERT_FAILS(try_read(prefix, "grid", "", TFRT_INT32, NULL), TFRT_OUT_OF_RANGE, shard);
  test_write_file("w.data-00000-of-00002", "version https://git-lfs", 23);
  ASSERT_FAILS(try_read(prefix, "floats", "", TFRT_FLOAT32, NULL), TFRT_DATA_LOSS, "git lfs pull");
}
END_TEST

/* Appends a block of under 60 bytes as one Snappy literal, and returns its stored size. */
static char add_block(tfrt_text *file, tfrt_bytes entries) {
  size_t start = file->size;
  char size = (char)(entries.size + 4);
  tfrt_text_append(file, (char[]){size, (char)((size - 1) << 2)}, 2);
  tfrt_text_append(file, entries.data, entries.size);
  tfrt_text_append(file, "\0\0\0\0\1", 5);
  uint32_t crc = tfrt_crc32c_mask(tfrt_crc32c(0, file->data + start, file->size - start));
  tfrt_text_append(file, &crc, sizeof crc);
  return (char)(size + 2);
}

/* Its data are the bytes 0, 0, 1, 2, whose checksum replaces the "...." in `entries`. */
static void write_checkpoint(char *entries, size_t entries_size) {
  const char data[] = {0, 0, 1, 2};
  memcpy(memmem(entries, entries_size, "....", 4),
         &(uint32_t){tfrt_crc32c_mask(tfrt_crc32c(0, data, 4))}, 4);
  tfrt_text file = tfrt_text_make(test_memory());
  char size = add_block(&file, (tfrt_bytes){entries, entries_size}), index_offset = (char)file.size;
  char index_size = add_block(&file, (tfrt_bytes){(char[]){0, 1, 2, 'y', 0, size}, 6});
  tfrt_text_append(&file, (char[40]){0, 0, index_offset, index_size}, 40);
  tfrt_text_add(&file, "\x57\xFB\x80\x8B\x24\x75\x47\xDB");
  test_write_file("w.index", file.data, file.size);
  test_write_file("w.data-00000-of-00001", data, sizeof data);
  tfrt_text_deinit(&file);
}

START_TEST(slices_that_overlap_are_refused) {
  /* A header; the slice that is all of "x"; and "x", of one int32, which lists that slice twice. */
  char entries[] =
      "\0\0\2\x08\1"
      "\0\x08\x09\0x\0\1\1\1\x80\x7F\x08\3\x28\4\x35...."
      "\0\1\x10x\x08\3\x12\4\x12\2\x08\1\x3A\2\n\0\x3A\2\n\0";
  write_checkpoint(entries, sizeof entries - 1);
  ASSERT_FAILS(try_read(copied_prefix(), "x", "", TFRT_INT32, NULL), TFRT_DATA_LOSS,
               "slices overlap");
}
END_TEST

START_TEST(a_big_endian_checkpoint_with_compressed_blocks_is_read) {
  /* A header of one big-endian shard; then "x", an int32 scalar of 4 bytes, and its checksum. */
  char entries[] =
      "\0\0\4\x08\1\x10\1"
      "\0\1\x09x\x08\3\x28\4\x35....";
  write_checkpoint(entries, sizeof entries - 1);
  ASSERT_TENSOR(read_tensor(copied_prefix(), "x", "", TFRT_INT32), I32(SCALAR, 258));
}
END_TEST

/* Each entry of five bytes repeats a key of a thousand. */
START_TEST(keys_cannot_stand_for_much_more_than_the_file) {
  tfrt_text file = tfrt_text_make(test_memory());
  tfrt_text_append(&file, "\0\xE8\7\0", 4);
  tfrt_text_append(&file, (char[1000]){0}, 1000);
  for (int i = 0; i < 1000; i++) tfrt_text_append(&file, "\xE7\7\1\0x", 5);
  tfrt_text_append(&file, "\0\0\0\0\0", 5);
  size_t size = file.size - 1;
  tfrt_text_append(&file, &(uint32_t){tfrt_crc32c_mask(tfrt_crc32c(0, file.data, file.size))}, 4);
  size_t index_offset = file.size;
  char handle[] = {0, 1, 3, 'y', 0, (char)(size | 0x80), (char)(size >> 7)};
  char index_size = add_block(&file, (tfrt_bytes){handle, sizeof handle});
  tfrt_text_append(
      &file, (char[40]){0, 0, (char)(index_offset | 0x80), (char)(index_offset >> 7), index_size},
      40);
  tfrt_text_add(&file, "\x57\xFB\x80\x8B\x24\x75\x47\xDB");
  ASSERT_FAILS(tfrt_table_read(arena(), (tfrt_bytes){file.data, file.size}, &(tfrt_map){0}),
               TFRT_DATA_LOSS, "over 64 times the file");
  tfrt_text_deinit(&file);
}
END_TEST

START_TEST(the_kernel_restores_only_from_the_models_folder) {
  test_op restore = {
      "RestoreV2",
      INPUTS(STRINGS(SCALAR, WEIGHTS), STRINGS(DIMS(2), "floats", "grid"),
             STRINGS(DIMS(2), "", "200 3 69,2:1,1")),
      ATTRS(LIST_ATTR("dtypes", tfrt_dtype_attr(TFRT_FLOAT32), tfrt_dtype_attr(TFRT_INT32)))};
  test_environment()->folder = test_folder();
  ASSERT_FAILS(test_try_op(&restore, NULL), TFRT_PERMISSION_DENIED, "outside the model's folder");
  test_environment()->folder = realpath(TEST_DATA, (char[PATH_MAX]){0});
  tfrt_tensor **outputs = test_run_op(&restore, __FILE__, __LINE__);
  ASSERT_TENSOR(outputs[0], F32(DIMS(2), 1.5F, -2));
  ASSERT_TENSOR(outputs[1], I32(DIMS(2, 1), 208, 211));
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, both_forms_of_the_checksum_agree_with_the_standard);
  tcase_add_test(tests, the_checksum_of_a_long_run_does_not_depend_on_its_lanes);
  tcase_add_test(tests, snappy_copies_may_overlap_but_not_overrun);
  tcase_add_test(tests, whole_tensors_are_read);
  tcase_add_test(tests, any_slice_is_put_together_from_the_stored_ones);
  tcase_add_test(tests, what_is_not_stored_is_refused);
  tcase_add_test(tests, damage_names_the_file);
  tcase_add_test(tests, slices_that_overlap_are_refused);
  tcase_add_test(tests, a_big_endian_checkpoint_with_compressed_blocks_is_read);
  tcase_add_test(tests, keys_cannot_stand_for_much_more_than_the_file);
  tcase_add_test(tests, the_kernel_restores_only_from_the_models_folder);
}

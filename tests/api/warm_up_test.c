/* Warm-up requests, on a copy of the model `mlp`, whose signature add_to_bias shows what has run.
 */
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "import/checkpoint/crc32c.h"
#include "import/warm_up.h"
#include "support/program.h"

/* add_to_bias(delta = [1, 2]) */
static const char predict[] =
    "\x32\x2e\x0a\x2c\x0a\x0d\x1a\x0b"
    "add_to_bias"
    "\x12\x1b\x0a\x05"
    "delta"
    "\x12\x12\x08\x01\x12\x04\x12\x02\x08\x02\x2a\x08\x00\x00\x80\x3f\x00\x00\x00\x40";
/* A classification of two examples, "a" and "b", in the context "c". */
static const char classify[] =
    "\x12\x0f\x0a\x0d\x12\x0b\x12\x09\x0a\x01"
    "a"
    "\x0a\x01"
    "b"
    "\x12\x01"
    "c";

static void add_checked(tfrt_text *file, const void *data, size_t size) {
  uint32_t checksum = tfrt_crc32c_mask(tfrt_crc32c(0, data, size));
  tfrt_text_append(file, data, size);
  tfrt_text_append(file, &checksum, sizeof checksum);
}

static void add_record(tfrt_text *file, const char *data, uint64_t size) {
  add_checked(file, &size, sizeof size);
  add_checked(file, data, size);
}

static void write_model(size_t records, size_t bytes_cut) {
  static const char *const files[] = {"saved_model.pb", "variables/variables.index",
                                      "variables/variables.data-00000-of-00001"};
  tfrt_arena arena = tfrt_arena_make(test_memory());
  ck_assert_int_eq(mkdir(tfrt_arena_format(&arena, "%s/variables", test_folder()), 0700), 0);
  ck_assert_int_eq(mkdir(tfrt_arena_format(&arena, "%s/assets.extra", test_folder()), 0700), 0);
  for (size_t i = 0; i < TFRT_COUNT_OF(files); i++) {
    tfrt_bytes contents;
    ASSERT_OK(tfrt_file_read_all(&arena, tfrt_arena_format(&arena, TEST_DATA "/mlp/%s", files[i]),
                                 &contents));
    test_write_file(files[i], contents.data, contents.size);
  }
  tfrt_text file = tfrt_text_make(test_memory());
  for (size_t i = 0; i < records; i++) add_record(&file, predict, sizeof predict - 1);
  test_write_file(TFRT_WARM_UP_FILE, file.data, file.size - bytes_cut);
  tfrt_text_deinit(&file);
  tfrt_arena_deinit(&arena);
}

static char warning[1024];

static void keep_warning(void *user_data, tfrt_log_level level, const char *message) {
  (void)user_data;
  if (level == TFRT_LOG_WARNING) snprintf(warning, sizeof warning, "%s", message);
}

static tfrt_tensor *bias_after_load(bool skip_warm_up) {
  tfrt_runtime *runtime;
  ASSERT_OK(tfrt_runtime_create(
      &(tfrt_runtime_options){sizeof(tfrt_runtime_options), .log = keep_warning}, &runtime));
  tfrt_model *model =
      test_model(runtime, test_folder(),
                 &(tfrt_model_options){sizeof(tfrt_model_options), .skip_warm_up = skip_warm_up});
  tfrt_runtime_release(runtime);
  return CALL(test_signature(model, "add_to_bias"), INPUTS(F32(DIMS(2), 0, 0)))[0];
}

START_TEST(each_request_runs_once_unless_the_host_declines) {
  write_model(3, 0);
  ASSERT_TENSOR(bias_after_load(false), F32(DIMS(2), 3.5F, 5.5F));
  ASSERT_TENSOR(bias_after_load(true), F32(DIMS(2), 0.5F, -0.5F));
  ck_assert_str_eq(warning, "");
}
END_TEST

START_TEST(a_damaged_record_is_named_in_a_warning) {
  write_model(2, 5);
  ASSERT_TENSOR(bias_after_load(false), F32(DIMS(2), 1.5F, 1.5F));
  ck_assert_ptr_nonnull(strstr(warning, "tf_serving_warmup_requests', record 2: it is cut off"));
}
END_TEST

START_TEST(examples_get_their_context) {
  tfrt_arena arena = tfrt_arena_make(test_memory());
  tfrt_text file = tfrt_text_make(test_memory());
  add_record(&file, classify, sizeof classify - 1);
  tfrt_warm_up_request request;
  ASSERT_OK(tfrt_take_warm_up_request(&arena, &(tfrt_bytes){file.data, file.size}, &request));
  ASSERT_TENSOR(request.inputs[0], STRINGS(DIMS(2), "ca", "cb"));
  file.data[15] ^= 1;
  ASSERT_FAILS(tfrt_take_warm_up_request(&arena, &(tfrt_bytes){file.data, file.size}, &request),
               TFRT_DATA_LOSS, "checksum");
  tfrt_text_deinit(&file);
  tfrt_arena_deinit(&arena);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, each_request_runs_once_unless_the_host_declines);
  tcase_add_test(tests, a_damaged_record_is_named_in_a_warning);
  tcase_add_test(tests, examples_get_their_context);
}

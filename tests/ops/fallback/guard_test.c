/* Through the fallback, too, a model stays in its folder. */
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "ops/fallback/guard.h"
#include "ops/fallback/with_library.h"

/* clang-format off */
static const char FILES[] = PROGRAM(
  func.func @first_line(%path: !S) -> !S {
    %plain = "tf.Const"() {value = dense<""> : tensor<!tf_type.string>} : () -> !S
    %size = "tf.Const"() {value = dense<0> : tensor<i64>} : () -> !L
    %lines = "tf.TextLineDataset"(%path, %plain, %size) : (!S, !S, !L) -> !V
    %line = "tf.DatasetToSingleElement"(%lines) {output_shapes = [#tf_type.shape<>]} : (!V) -> !S
    return %line : !S
  }
  func.func @write(%path: !S) {
    "tf.WriteFile"(%path, %path) : (!S, !S) -> ()
    return
  }
  func.func private @read(%path: !S) -> !S {
    %text = "tf.ReadFile"(%path) : (!S) -> !S
    return %text : !S
  }
  func.func private @choose(%path: !S) -> !S {
    %text = "tf.If"(%path, %path) {then_branch = @read, else_branch = @read, is_stateless = false}
        : (!S, !S) -> !S
    return %text : !S
  }
  func.func @read_each(%paths: !S) -> !S {
    %texts = "tf.MapDefun"(%paths) {f = @choose, Targuments = [!tf_type.string], Tcaptured = [],
        output_shapes = [#tf_type.shape<>]} : (!S) -> !S
    return %texts : !S
  });
/* clang-format on */

static const char *in_folder(const char *name) {
  char *path = tfrt_allocate(test_memory(), PATH_MAX, 1);
  test_defer(tfrt_free, path);
  snprintf(path, PATH_MAX, "%s/%s", test_folder(), name);
  return path;
}

static tfrt_model *load_files_model(bool allow_any_file) {
  ck_assert_int_eq(mkdir(in_folder("model"), 0700), 0);
  test_write_file("model/inside.txt", "open", 4);
  ck_assert_int_eq(symlink(test_write_file("outside.txt", "private", 7), in_folder("model/link")),
                   0);
  tfrt_model_options options = {sizeof options, .allow_any_file = allow_any_file};
  return test_model(test_runtime_with_fallback(2, library_path()),
                    test_write_file("model/files.mlir", FILES, strlen(FILES)), &options);
}

#define PATH(name) INPUTS(STRINGS(SCALAR, in_folder(name)))
#define PATHS(name) INPUTS(STRINGS(DIMS(1), in_folder(name)))

START_TEST(by_default_only_the_models_own_files_are_read) {
  tfrt_model *model = load_files_model(false);
  const tfrt_signature *first_line = test_signature(model, "first_line");
  ASSERT_TENSOR(CALL(first_line, PATH("model/inside.txt"))[0], STRINGS(SCALAR, "open"));
  ASSERT_FAILS(TRY_CALL(first_line, PATH("model/../outside.txt")), TFRT_PERMISSION_DENIED,
               "allow_any_file");
  ASSERT_FAILS(TRY_CALL(first_line, PATH("model/link")), TFRT_PERMISSION_DENIED, "allow_any_file");
  ck_assert_int_eq(mkfifo(in_folder("model/pipe"), 0600), 0);
  ASSERT_FAILS(TRY_CALL(first_line, PATH("model/pipe")), TFRT_FAILED_PRECONDITION, "regular file");
  ASSERT_FAILS(TRY_CALL(test_signature(model, "read_each"), PATHS("outside.txt")),
               TFRT_PERMISSION_DENIED, "ReadFile may reach outside");
  ASSERT_FAILS(TRY_CALL(test_signature(model, "write"), PATH("new.txt")), TFRT_PERMISSION_DENIED,
               "WriteFile may reach outside");
  ck_assert(!tfrt_path_exists(in_folder("new.txt")));
}
END_TEST

START_TEST(the_host_can_allow_any_file) {
  tfrt_model *model = load_files_model(true);
  ASSERT_TENSOR(CALL(test_signature(model, "first_line"), PATH("model/link"))[0],
                STRINGS(SCALAR, "private"));
  ASSERT_TENSOR(CALL(test_signature(model, "read_each"), PATHS("outside.txt"))[0],
                STRINGS(DIMS(1), "private"));
  CALL(test_signature(model, "write"), PATH("new.txt"));
  ck_assert(tfrt_path_exists(in_folder("new.txt")));
}
END_TEST

static tfrt_status guard(const char *op, const char *attr, tfrt_attr value) {
  return tfrt_guard_op(test_environment(), op, (tfrt_dict){&(tfrt_named_attr){attr, value}, 1},
                       NULL);
}

START_TEST(an_attribute_that_names_a_file_is_refused) {
  tfrt_attr file = tfrt_string_attr("file://a");
  ASSERT_FAILS(guard("DebugIdentityV2", "debug_urls", tfrt_list_attr(&file, 1)),
               TFRT_PERMISSION_DENIED, "");
  ASSERT_OK(guard("DebugIdentityV2", "debug_urls", tfrt_list_attr(NULL, 0)));
  ASSERT_FAILS(guard("DecodeProtoV2", "descriptor_source", file), TFRT_PERMISSION_DENIED, "");
  ASSERT_OK(guard("DecodeProtoV2", "descriptor_source", tfrt_string_attr("bytes://a")));
  ASSERT_FAILS(guard("PrintV2", "output_stream", file), TFRT_PERMISSION_DENIED, "");
  ASSERT_OK(guard("PrintV2", "output_stream", tfrt_string_attr("stderr")));
  ASSERT_FAILS(guard("FixedUnigramCandidateSampler", "vocab_file", file), TFRT_PERMISSION_DENIED,
               "");
  ASSERT_FAILS(guard("SnapshotDatasetV2", "", file), TFRT_PERMISSION_DENIED, "");
  ASSERT_OK(guard("Snapshot", "", file));
  test_environment()->allows_any_file = true;
  ASSERT_FAILS(guard("Abort", "", file), TFRT_PERMISSION_DENIED, "end the host's process");
}
END_TEST

void add_tests(TCase *tests) {
  require_library();
  tcase_add_test(tests, by_default_only_the_models_own_files_are_read);
  tcase_add_test(tests, the_host_can_allow_any_file);
  tcase_add_test(tests, an_attribute_that_names_a_file_is_refused);
}

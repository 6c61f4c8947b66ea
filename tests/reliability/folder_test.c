/* A model stays in its folder, and what happens to its files after the load cannot harm the host.
 * ops/fallback/guard_test.c has the ops that libtensorflow runs. */
#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "ir/op_def.h"
#include "ops/fallback/guard.h"
#include "support/workloads.h"

/* clang-format off */
static const char readers[] = MLIR(
  func.func @file(%path: !S) -> !S {
    %text = "tf.ReadFile"(%path) : (!S) -> !S
    return %text : !S
  }
  func.func @vocabulary(%path: !S) -> tensor<i64> {
    %table = "tf.AnonymousHashTable"() {key_dtype = !tf_type.string, value_dtype = i64} : () -> !R
    "tf.InitializeTableFromTextFileV2"(%table, %path) {key_index = -2, value_index = -1}
        : (!R, !S) -> ()
    %size = "tf.LookupTableSizeV2"(%table) : (!R) -> tensor<i64>
    return %size : tensor<i64>
  }
  func.func @checkpoint(%prefix: !S) -> !F {
    %key = "tf.Const"() {value = dense<["floats"]> : tensor<1x!tf_type.string>} : () -> !S
    %whole = "tf.Const"() {value = dense<[""]> : tensor<1x!tf_type.string>} : () -> !S
    %floats = "tf.RestoreV2"(%prefix, %key, %whole) : (!S, !S, !S) -> !F
    return %floats : !F
  });
/* clang-format on */

static tfrt_arena *arena(void) { return &test_environment()->arena; }

static const char *joined(const char *folder, const char *name) {
  return tfrt_arena_format(arena(), "%s/%s", folder, name);
}

static const char *at(const char *name) { return joined(test_folder(), name); }

static void make_link(const char *target, const char *name) {
  (void)unlink(at(name));
  ck_assert_int_eq(symlink(target, at(name)), 0);
}

/* Copies a file or a folder to `name`, and calls `change` on each copied file's path if it is set.
 */
static void copy_tree(const char *source, const char *name, void (*change)(const char *path)) {
  DIR *listing = opendir(source);
  if (!listing) {
    tfrt_bytes contents;
    ASSERT_OK(tfrt_file_read_all(arena(), source, &contents));
    const char *path = test_write_file(name, contents.data, contents.size);
    if (change) change(path);
    return;
  }
  (void)mkdir(at(name), 0700);
  for (const struct dirent *entry; (entry = readdir(listing));) {
    if (entry->d_name[0] == '.') continue;
    copy_tree(joined(source, entry->d_name), joined(name, entry->d_name), change);
  }
  closedir(listing);
}

/* The model is in "model", and "model-2" is beside it. Both have the same files to read. */
static tfrt_model *load_readers(bool allow_any_file) {
  copy_tree(TEST_DATA "/checkpoint", "model", NULL);
  copy_tree(TEST_DATA "/checkpoint", "model-2", NULL);
  test_write_file("model/weights", "a\nb\n", 4);
  test_write_file("model-2/weights", "a\nb\n", 4);
  tfrt_model_options options = {sizeof options, .allow_any_file = allow_any_file};
  return test_model(test_runtime(TFRT_NO_WORKERS),
                    test_write_file("model/readers.mlir", readers, strlen(readers)), &options);
}

static const char *const reader_names[] = {"file", "vocabulary", "checkpoint"};

#define PATH(name) INPUTS(STRINGS(SCALAR, at(name)))
#define ASSERT_DENIED(reader, name) \
  ASSERT_FAILS(TRY_CALL(reader, PATH(name)), TFRT_PERMISSION_DENIED, "allow_any_file")

static void assert_reads(const tfrt_model *model, int reader, const char *name) {
  tfrt_tensor *expected[] = {STRINGS(SCALAR, "a\nb\n"), I64(SCALAR, 2), F32(DIMS(2), 1.5F, -2)};
  ASSERT_TENSOR(CALL(test_signature(model, reader_names[reader]), PATH(name))[0], expected[reader]);
}

START_TEST(no_path_leads_out_of_the_folder) {
  tfrt_model *model = load_readers(false);
  const tfrt_signature *reader = test_signature(model, reader_names[_i]);
  make_link(".", "model/here");
  make_link("../model-2", "model/there");
  assert_reads(model, _i, "model/weights");
  assert_reads(model, _i, "model-2/../model/here/weights");
  ASSERT_DENIED(reader, "model-2/weights");
  ASSERT_DENIED(reader, "model/../model-2/weights");
  ASSERT_DENIED(reader, "model/there/weights");
  ASSERT_FAILS(TRY_CALL(reader, PATH("model/absent")), TFRT_NOT_FOUND, "model/absent");

  make_link("../model-2/weights", "model/weights");
  make_link("../model-2/weights.data-00000-of-00002", "model/weights.data-00000-of-00002");
  make_link("../model-2/weights.data-00001-of-00002", "model/weights.data-00001-of-00002");
  ASSERT_DENIED(reader, "model/weights");

  ck_assert_int_eq(rename(at("model"), at("retired")), 0);
  make_link("model-2", "model");
  ASSERT_DENIED(reader, "model/weights");
}
END_TEST

START_TEST(a_name_cannot_hide_behind_a_nul) {
  const tfrt_signature *reader = test_signature(load_readers(false), reader_names[_i]);
  tfrt_bytes path = tfrt_bytes_of(at("model/weights"));
  path.size++;
  tfrt_tensor *name;
  ASSERT_OK(tfrt_tensor_from(tfrt_memory_pool(test_memory()), TFRT_STRING, 0, NULL, &path, &name));
  ASSERT_FAILS(TRY_CALL(reader, INPUTS(name)), TFRT_INVALID_ARGUMENT, "after a NUL");
  tfrt_tensor_release(name);
}
END_TEST

START_TEST(only_the_host_can_allow_more) {
  assert_reads(load_readers(true), _i, "model-2/weights");
  tfrt_model *from_memory = test_program(test_runtime(TFRT_NO_WORKERS), readers);
  ASSERT_DENIED(test_signature(from_memory, reader_names[_i]), "model/weights");
}
END_TEST

START_TEST(the_own_checkpoint_may_be_links_only_for_the_load) {
  test_workload workload = test_workload_at(1);
  make_link(joined(workload.path, "saved_model.pb"), "saved_model.pb");
  make_link(joined(workload.path, "variables"), "variables");
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  ASSERT_OK(test_workload_run(&workload, test_model(runtime, test_folder(), NULL)));
  tfrt_model *model =
      test_model(runtime, test_write_file("readers.mlir", readers, strlen(readers)), NULL);
  ASSERT_DENIED(test_signature(model, "checkpoint"), "variables/variables");
}
END_TEST

static void cut(const char *path) { ck_assert_int_eq(truncate(path, 1), 0); }
static void erase(const char *path) { ck_assert_int_eq(unlink(path), 0); }

static void swap_for_pipe(const char *path) {
  erase(path);
  ck_assert_int_eq(mkfifo(path, 0600), 0);
}

START_TEST(a_loaded_model_needs_its_files_no_more) {
  static void (*const changes[])(const char *) = {cut, erase, swap_for_pipe};
  test_workload workload = test_workload_at(_i);
  tfrt_runtime *runtime = test_runtime(TFRT_NO_WORKERS);
  for (size_t i = 0; i < TFRT_COUNT_OF(changes); i++) {
    const char *name = tfrt_arena_format(arena(), "%zu-%s", i, strrchr(workload.path, '/') + 1);
    copy_tree(workload.path, name, NULL);
    tfrt_model *model = test_model(runtime, at(name), NULL);
    copy_tree(workload.path, name, changes[i]);
    ASSERT_OK(test_workload_run(&workload, model));
  }
}
END_TEST

START_TEST(a_checkpoint_that_is_cut_between_requests_is_an_error) {
  tfrt_model *model = load_readers(false);
  const tfrt_signature *reader = test_signature(model, "checkpoint");
  assert_reads(model, 2, "model/weights");
  cut(at("model/weights.data-00000-of-00002"));
  cut(at("model/weights.data-00001-of-00002"));
  ASSERT_FAILS(TRY_CALL(reader, PATH("model/weights")), TFRT_OUT_OF_RANGE, "is cut off");
  swap_for_pipe(at("model/weights.index"));
  ASSERT_FAILS(TRY_CALL(reader, PATH("model/weights")), TFRT_FAILED_PRECONDITION, "regular file");
}
END_TEST

static const char definitions[] =
#include "ir/op_def_table.inc"
    ;

static bool suggests_a_file(const char *name) {
  static const char *const patterns[] = {
      "*file*",    "*path*",    "*dir",         "*directory*", "prefix",       "*_prefix?*",
      "*_ur[il]*", "*address*", "*source_name", "*_source",    "output_stream"};
  for (size_t i = 0; i < TFRT_COUNT_OF(patterns); i++) {
    if (fnmatch(patterns[i], name, 0) == 0) return true;
  }
  return false;
}

/* So that the guard's lists cannot fall behind a newer TensorFlow's ops. */
START_TEST(the_fallback_guards_every_op_that_seems_to_name_a_file) {
  tfrt_module *module;
  ASSERT_OK(tfrt_module_create(test_memory(), &module));
  size_t guarded = 0;
  for (const char *line = definitions; *line; line = strchr(line, '\n') + 1) {
    const tfrt_op_def *def;
    ASSERT_OK(tfrt_op_def_find(module, tfrt_arena_copy(arena(), line, strcspn(line, "!|")), &def));
    for (size_t i = 0; i < def->input_count + def->attr_count; i++) {
      const tfrt_attr_def *attr = i < def->input_count ? NULL : &def->attrs[i - def->input_count];
      tfrt_named_attr given = {attr ? attr->name : def->inputs[i].name, tfrt_string_attr("/a")};
      bool is_text = attr ? attr->kind == TFRT_ATTR_STRING : def->inputs[i].dtype == TFRT_STRING;
      if (!is_text || !suggests_a_file(given.name)) continue;
      tfrt_status status =
          tfrt_guard_op(test_environment(), def->name, (tfrt_dict){&given, 1}, NULL);
      ck_assert_msg(status, "nothing guards '%s' of %s", given.name, def->name);
      tfrt_status_release(status);
      guarded++;
    }
  }
  ck_assert_uint_gt(guarded, 50);
  tfrt_module_destroy(module);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, no_path_leads_out_of_the_folder, 0, TFRT_COUNT_OF(reader_names));
  tcase_add_loop_test(tests, a_name_cannot_hide_behind_a_nul, 0, TFRT_COUNT_OF(reader_names));
  tcase_add_loop_test(tests, only_the_host_can_allow_more, 0, TFRT_COUNT_OF(reader_names));
  tcase_add_test(tests, the_own_checkpoint_may_be_links_only_for_the_load);
  tcase_add_loop_test(tests, a_loaded_model_needs_its_files_no_more, 0, TEST_WORKLOADS);
  tcase_add_test(tests, a_checkpoint_that_is_cut_between_requests_is_an_error);
  tcase_add_test(tests, the_fallback_guards_every_op_that_seems_to_name_a_file);
}

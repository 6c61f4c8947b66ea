/* Whole SavedModels. tests/data/generate.py describes those that TensorFlow wrote. */
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "import/import.h"
#include "support/graphs.h"

static tfrt_arena *arena(void) { return &test_environment()->arena; }

static tfrt_model *load(const char *name, const char *tags) {
  tfrt_model_options options = {sizeof options, .tags = tags};
  return test_model(test_runtime(TFRT_NO_WORKERS), name, &options);
}

static tfrt_status try_load(const char *path, const char *tags) {
  tfrt_model *model;
  tfrt_model_options options = {sizeof options, .tags = tags};
  tfrt_status status = tfrt_model_load(test_runtime(TFRT_NO_WORKERS), path, &options, &model);
  tfrt_model_release(model);
  return status;
}

static const char *in_folder(const char *name) {
  return tfrt_arena_format(arena(), "%s/%s", test_folder(), name);
}

static void link_data(const char *target, const char *name) {
  ck_assert_int_eq(symlink(tfrt_arena_format(arena(), TEST_DATA "/%s", target), in_folder(name)),
                   0);
}

START_TEST(variables_are_restored_and_keep_their_state) {
  tfrt_model *model = load("mlp", NULL);
  const tfrt_signature *serve = test_signature(model, NULL);
  ck_assert_uint_eq(tfrt_model_signature_count(model), 2);
  ck_assert_int_eq(tfrt_signature_input(serve, 0)->dims[1], 4);
  ck_assert_int_eq(tfrt_signature_output(serve, 0)->dims[1], 2);
  tfrt_tensor *x = F32(DIMS(1, 4), 1, 2, 3, 4);
  ASSERT_TENSOR(CALL(serve, INPUTS(x))[0], F32(DIMS(1, 2), 7.5F, -1.5F));
  CALL(test_signature(model, "add_to_bias"), INPUTS(F32(DIMS(2), 1, 2)));
  ASSERT_TENSOR(CALL(serve, INPUTS(x))[0], F32(DIMS(1, 2), 8.5F, 0.5F));
}
END_TEST

START_TEST(assets_loops_and_captured_variables_load) {
  ASSERT_TENSOR(CALL(test_signature(load("vocabulary", NULL), NULL),
                     INPUTS(STRINGS(DIMS(2), "blue", "grey")))[0],
                I64(DIMS(2), 2, -1));
  ASSERT_TENSOR(CALL(test_signature(load("loop", NULL), NULL), INPUTS(I64(SCALAR, 5)))[0],
                I64(SCALAR, 10));
  ASSERT_TENSOR(
      CALL(test_signature(load("keras_captured", NULL), NULL), INPUTS(F32(DIMS(1, 2), 1, 10)))[0],
      F32(DIMS(1, 1), 33));
}
END_TEST

START_TEST(only_variables_that_the_restore_op_misses_are_bound_by_object) {
  const char *paths[] = {TEST_DATA "/mlp", TEST_DATA "/keras_captured"};
  for (size_t i = 0; i < TFRT_COUNT_OF(paths); i++) {
    tfrt_imported imported;
    ASSERT_OK(tfrt_import_path(&(tfrt_import_options){test_memory()}, paths[i], &imported));
    ck_assert_int_eq(tfrt_module_function(imported.module, "__restore_captured") != NULL, i == 1);
    tfrt_imported_deinit(&imported);
  }
}
END_TEST

START_TEST(a_tf1_model_has_defaults_an_init_op_and_partitions) {
  tfrt_model *model = load("tf1", NULL);
  const tfrt_signature *serve = test_signature(model, NULL);
  ASSERT_TENSOR(CALL(serve, INPUTS(F32(SCALAR, 5), F32(DIMS(1), 2)))[0], F32(DIMS(1), 11));
  ASSERT_TENSOR(CALL(serve, INPUTS(NULL, F32(DIMS(1), 2)))[0], F32(DIMS(1), 7));
  ASSERT_TENSOR(CALL(test_signature(model, "count"))[0], I32(SCALAR, 11));
  ASSERT_TENSOR(CALL(test_signature(model, "count"))[0], I32(SCALAR, 12));
  ASSERT_TENSOR(CALL(test_signature(model, "rows"), INPUTS(I32(DIMS(2), 4, 0)))[0],
                F32(DIMS(2, 2), 8, 9, 0, 1));
}
END_TEST

START_TEST(a_sparse_tensor_is_three_ports) {
  const tfrt_signature *sparse = test_signature(load("tf1", NULL), "sparse");
  ck_assert_str_eq(tfrt_signature_input(sparse, 0)->name, "x/dense_shape");
  ck_assert_int_eq(tfrt_signature_input(sparse, 1)->dtype, TFRT_INT64);
  ck_assert_str_eq(tfrt_signature_output(sparse, 2)->name, "y/values");
  ASSERT_TENSOR(CALL(sparse, INPUTS(I64(DIMS(1), 9), I64(DIMS(1, 1), 3), F32(DIMS(1), 4)))[2],
                F32(DIMS(1), 8));
}
END_TEST

START_TEST(tags_match_as_a_set) {
  ck_assert_str_eq(tfrt_signature_name(tfrt_model_signature(load("tf1", "other, serve"), 0)),
                   "only");
  ASSERT_FAILS(try_load(TEST_DATA "/tf1", "other"), TFRT_NOT_FOUND,
               "the model has 'serve', 'serve,other'");
}
END_TEST

START_TEST(the_highest_version_is_meant) {
  link_data("mlp", "9");
  link_data("loop", "0010");
  link_data("mlp", "11.old");
  ASSERT_TENSOR(CALL(test_signature(load(test_folder(), NULL), NULL), INPUTS(I64(SCALAR, 3)))[0],
                I64(SCALAR, 3));
  ck_assert_int_eq(mkdir(in_folder("11"), 0700), 0);
  ASSERT_FAILS(try_load(test_folder(), NULL), TFRT_NOT_FOUND, "/11' holds no saved_model.pb");
}
END_TEST

START_TEST(files_may_be_links_but_not_missing) {
  link_data("half_plus_two/saved_model.pb", "saved_model.pb");
  ASSERT_FAILS(try_load(test_folder(), NULL), TFRT_NOT_FOUND, "variables/variables.index");
  link_data("half_plus_two/variables", "variables");
  ASSERT_TENSOR(CALL(test_signature(load(in_folder("saved_model.pb"), NULL), NULL),
                     INPUTS(F32(DIMS(1), 3)))[0],
                F32(DIMS(1), 3.5F));
}
END_TEST

#define SIGNATURE(name, tensor)                                                       \
  "signature_def { key: '" name "' value { outputs { key: 'y' value { name: '" tensor \
  "' } } } }\r\n"

static const char *write_text_model(const char *rest) {
  const char *text = tfrt_arena_format(
      arena(),
      "\xEF\xBB\xBF# By hand\r\nmeta_graphs { meta_info_def { tags: 'serve' }\r\ngraph_def {" NODE(
          "c", "Const", "", INT32_VALUE("4"))
          PLACEHOLDER("path", "DT_STRING") "}" SIGNATURE("good", "c:0") "%s }",
      rest);
  test_write_file("saved_model.pbtxt", text, strlen(text));
  return test_folder();
}

START_TEST(a_broken_signature_leaves_the_others_usable) {
  tfrt_model *model = load(write_text_model(SIGNATURE("bad", "path:0")), NULL);
  ASSERT_TENSOR(CALL(test_signature(model, "good"))[0], I32(SCALAR, 4));
  ASSERT_FAILS(TRY_CALL(test_signature(model, "bad")), TFRT_INVALID_ARGUMENT, "node 'path'");
}
END_TEST

#define ASSET(name) "tensor_info { name: 'path:0' } filename: '" name "'"

START_TEST(an_asset_outside_the_folder_is_refused) {
  ASSERT_OK(try_load(write_text_model("asset_file_def {" ASSET("a..b/..c") "}"), NULL));
  ASSERT_FAILS(try_load(write_text_model("asset_file_def {" ASSET("a/../../b") "}"), NULL),
               TFRT_PERMISSION_DENIED, "'a/../../b'");
  const char *collection =
      "collection_def { key: 'saved_model_assets' value { any_list { value {"
      "[type.googleapis.com/tensorflow.AssetFileDef] {" ASSET("/b") "} } } } }";
  ASSERT_FAILS(try_load(write_text_model(collection), NULL), TFRT_PERMISSION_DENIED,
               "saved_model.pbtxt");
}
END_TEST

START_TEST(other_files_are_named_for_what_they_are) {
  static const struct {
    const char *name, *contents, *message;
  } files[] = {
      {"m.keras", "PK\3\4", "Keras archive"},
      {"m.zip", "PK\3\4", "zip archive"},
      {"m.h5", "\x89HDF\r\n\x1A\n", "model.export"},
      {"m.meta", "meta_info_def {}", "training checkpoint"},
      {"z_fingerprint.pb", "\x08\x81", "load the folder"},
      {"m.onnx", "\x08\x07\x12", "ONNX"},
      {"m.mlirbc", "ML\xEFR", "MLIR bytecode"},
      {"model.json", "\n{\"format\": 1}", "JSON"},
      {"m.pbtxt", "\xFF\xFEn", "UTF-16"},
      {"m.pb", "", "empty"},
  };
  for (size_t i = 0; i < TFRT_COUNT_OF(files); i++) {
    const char *path = test_write_file(files[i].name, files[i].contents, strlen(files[i].contents));
    ASSERT_FAILS(try_load(path, NULL), TFRT_INVALID_ARGUMENT, files[i].message);
    ASSERT_FAILS(try_load(path, NULL), TFRT_INVALID_ARGUMENT, files[i].name);
  }
  ASSERT_FAILS(try_load(test_write_file("m.tflite", "\x1C\0\0\0TFL3", 8), NULL),
               TFRT_INVALID_ARGUMENT, "TensorFlow Lite");
  ASSERT_FAILS(try_load(test_folder(), NULL), TFRT_NOT_FOUND, "m.h5' meant?");
  test_write_file("saved_model.pb", "version https://git-lfs.", 24);
  ASSERT_FAILS(try_load(test_folder(), NULL), TFRT_DATA_LOSS, "Git LFS pointer");
  ASSERT_FAILS(try_load(TEST_DATA "/checkpoint", NULL), TFRT_NOT_FOUND, "a checkpoint");
  ASSERT_FAILS(try_load(TEST_DATA "/checkpoint/weights", NULL), TFRT_INVALID_ARGUMENT,
               "a checkpoint");
  ASSERT_FAILS(try_load(TEST_DATA "/checkpoint/weights.index", NULL), TFRT_INVALID_ARGUMENT,
               "a checkpoint");
}
END_TEST

START_TEST(a_graph_may_be_named_like_a_fingerprint) {
  static const char graph[] = "\n\t\n\1x\x12\4NoOp";
  ASSERT_OK(try_load(test_write_file("audio_fingerprint.pb", graph, strlen(graph)), NULL));
}
END_TEST

START_TEST(a_huge_file_is_refused_by_its_start) {
  const char *foreign = test_write_file("m.h5", "\x89HDF\r\n", 6);
  const char *graph = test_write_file("m.pb", "\n\x12", 2);
  ck_assert(!truncate(foreign, (off_t)1 << 40) && !truncate(graph, (off_t)1 << 40));
  ASSERT_FAILS(try_load(foreign, NULL), TFRT_INVALID_ARGUMENT, "m.h5': this is a Keras HDF5 file");
  ASSERT_FAILS(try_load(graph, NULL), TFRT_DATA_LOSS, "limit of 2 GiB");
}
END_TEST

START_TEST(a_stray_nul_in_text_has_its_place) {
  ASSERT_FAILS(try_load(test_write_file("g", "versions {}\n", sizeof "versions {}\n"), NULL),
               TFRT_DATA_LOSS,
               "line 2, column 1: expected a field's name, but found the byte 0x00");
}
END_TEST

START_TEST(a_broken_link_is_not_taken_for_a_missing_file) {
  link_data("nothing", "saved_model.pb");
  ASSERT_FAILS(try_load(test_folder(), NULL), TFRT_NOT_FOUND,
               "saved_model.pb' is a link to a file");
}
END_TEST

static const char *const model_files[] = {"saved_model.pb", "variables/variables.index",
                                          "variables/variables.data-00000-of-00001"};

static void copy_model_files(const char *model) {
  for (size_t i = 0; i < TFRT_COUNT_OF(model_files); i++) {
    tfrt_bytes bytes;
    ASSERT_OK(tfrt_file_read_all(
        arena(), tfrt_arena_format(arena(), TEST_DATA "/%s/%s", model, model_files[i]), &bytes));
    test_write_file(model_files[i], bytes.data, bytes.size);
  }
}

START_TEST(a_closed_folder_is_not_taken_for_an_empty_one) {
  enum { NOBODY = 65534 };
  const char *variables = in_folder("variables");
  ck_assert(!mkdir(variables, 0700) && !chmod(test_folder(), 0755));
  copy_model_files("mlp");
  ck_assert(!chmod(variables, 0) && !chmod(in_folder("saved_model.pb"), 0644));
  uid_t user = geteuid();
  ck_assert(user || !seteuid(NOBODY)); /* Nothing is closed to root. */
  tfrt_status status = try_load(test_folder(), NULL);
  ck_assert(!seteuid(user) && !chmod(variables, 0700));
  prctl(PR_SET_DUMPABLE, 1); /* A change of user clears this, and LeakSanitizer needs it. */
  ASSERT_FAILS(status, TFRT_PERMISSION_DENIED, "variables/variables");
}
END_TEST

/* The files are cut to nothing, overwritten in place with another model's, or removed. */
START_TEST(a_loaded_model_outlasts_its_files) {
  ck_assert_int_eq(mkdir(in_folder("variables"), 0700), 0);
  copy_model_files("mlp");
  tfrt_model_options options = {sizeof options, .keep_whole_graph = true};
  tfrt_model *model = test_model(test_runtime(TFRT_NO_WORKERS), test_folder(), &options);
  if (_i == 1) copy_model_files("half_plus_two");
  for (size_t i = 0; _i != 1 && i < TFRT_COUNT_OF(model_files); i++) {
    const char *path = in_folder(model_files[i]);
    ck_assert_int_eq(_i ? unlink(path) : truncate(path, 0), 0);
  }
  tfrt_tensor *x = F32(DIMS(1, 4), 1, 2, 3, 4), *y = F32(DIMS(1, 2), 7.5F, -1.5F);
  const tfrt_signature *serve = test_signature(model, NULL);
  ASSERT_TENSOR(CALL(serve, INPUTS(x))[0], y);
  const tfrt_signature *cut =
      CUT(model, FEEDS("serving_default_x"), FETCHES("StatefulPartitionedCall_1"));
  ASSERT_TENSOR(CALL(cut, INPUTS(x))[0], y);
  tfrt_tensor *bytes;
  ASSERT_FAILS(tfrt_model_read_meta_graph(model, &bytes), _i == 2 ? TFRT_NOT_FOUND : TFRT_DATA_LOSS,
               "saved_model.pb");
}
END_TEST

START_TEST(a_signature_cannot_feed_one_tensor_twice) {
  tfrt_model *model =
      load(write_text_model(
               "signature_def { key: 'twice' value { inputs { key: 'a' value { name: 'path' } } "
               "inputs { key: 'b' value { name: 'path:0' } } } }"),
           NULL);
  ASSERT_FAILS(TRY_CALL(test_signature(model, "twice")), TFRT_INVALID_ARGUMENT,
               "'path:0' is fed more than once");
}
END_TEST

START_TEST(a_composite_tensor_is_a_port_for_each_part) {
  tfrt_model *model = load(
      write_text_model(
          "signature_def { key: 'ragged' value { outputs { key: 'y' value { composite_tensor { "
          "components { name: 'c' } components { name: 'c' } } } } } }"),
      NULL);
  const tfrt_signature *ragged = test_signature(model, "ragged");
  ck_assert_str_eq(tfrt_signature_output(ragged, 1)->name, "y/1");
  ASSERT_TENSOR(CALL(ragged)[1], I32(SCALAR, 4));
}
END_TEST

START_TEST(a_custom_op_takes_its_definition_from_the_models_list) {
  const char *folder = write_text_model(
      "meta_info_def { stripped_op_list { op { name: 'Pair' output_arg { name: 'a' type: DT_BOOL } "
      "output_arg { name: 'b' type_attr: 'T' } "
      "attr { name: 'T' type: 'type' default_value { type: DT_INT64 } } } } } "
      "graph_def {" NODE("p", "Pair", "", "") "}" SIGNATURE("second", "p:1")
          SIGNATURE("third", "p:2"));
  tfrt_model *model = load(folder, NULL);
  ck_assert_int_eq(tfrt_signature_output(test_signature(model, "second"), 0)->dtype, TFRT_INT64);
  ASSERT_FAILS(TRY_CALL(test_signature(model, "third")), TFRT_OUT_OF_RANGE,
               "no output 2: it has 2");
}
END_TEST

START_TEST(importing_fails_cleanly_wherever_memory_runs_out) {
  const char *paths[] = {TEST_DATA "/tf1", TEST_DATA "/keras_captured", TEST_DATA "/frames.pb"};
  for (size_t i = 0; i < TFRT_COUNT_OF(paths); i++) {
    tfrt_code code = TFRT_RESOURCE_EXHAUSTED;
    for (size_t limit = 1024; code == TFRT_RESOURCE_EXHAUSTED; limit += limit / 32) {
      tfrt_memory *memory;
      ASSERT_OK(tfrt_memory_create(&(tfrt_memory_options){.limit = limit}, &memory));
      size_t at_rest = tfrt_memory_in_use(memory);
      tfrt_imported imported;
      tfrt_status status = tfrt_import_path(&(tfrt_import_options){memory}, paths[i], &imported);
      if (!status && imported.format == TFRT_FORMAT_GRAPH_DEF) {
        tfrt_subgraph all = {FEEDS("n"), FETCHES("collatz", "guarded", "last_square")};
        status = tfrt_graph_extract(imported.graph, &all, "f", imported.module, &(tfrt_op *){NULL});
      }
      tfrt_imported_deinit(&imported);
      code = tfrt_status_code(status);
      tfrt_status_release(status);
      ck_assert_uint_eq(tfrt_memory_in_use(memory), at_rest);
      tfrt_memory_release(memory);
    }
    ck_assert_int_eq(code, TFRT_OK);
  }
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, variables_are_restored_and_keep_their_state);
  tcase_add_test(tests, assets_loops_and_captured_variables_load);
  tcase_add_test(tests, only_variables_that_the_restore_op_misses_are_bound_by_object);
  tcase_add_test(tests, a_tf1_model_has_defaults_an_init_op_and_partitions);
  tcase_add_test(tests, a_sparse_tensor_is_three_ports);
  tcase_add_test(tests, tags_match_as_a_set);
  tcase_add_test(tests, the_highest_version_is_meant);
  tcase_add_test(tests, files_may_be_links_but_not_missing);
  tcase_add_test(tests, a_broken_signature_leaves_the_others_usable);
  tcase_add_test(tests, an_asset_outside_the_folder_is_refused);
  tcase_add_test(tests, other_files_are_named_for_what_they_are);
  tcase_add_test(tests, a_graph_may_be_named_like_a_fingerprint);
  tcase_add_test(tests, a_huge_file_is_refused_by_its_start);
  tcase_add_test(tests, a_stray_nul_in_text_has_its_place);
  tcase_add_test(tests, a_broken_link_is_not_taken_for_a_missing_file);
  tcase_add_test(tests, a_closed_folder_is_not_taken_for_an_empty_one);
  tcase_add_loop_test(tests, a_loaded_model_outlasts_its_files, 0, 3);
  tcase_add_test(tests, a_signature_cannot_feed_one_tensor_twice);
  tcase_add_test(tests, a_composite_tensor_is_a_port_for_each_part);
  tcase_add_test(tests, a_custom_op_takes_its_definition_from_the_models_list);
  tcase_add_test(tests, importing_fails_cleanly_wherever_memory_runs_out);
}

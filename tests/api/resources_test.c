/* Sharing, listing, reading and replacing resources, through the public API. */
#include <stdio.h>

#include "support/program.h"
#include "support/threads.h"

/* clang-format off */
#define HANDLES                                                                                   \
  "%%v = \"tf.VarHandleOp\"() {container = \"\", shared_name = \"%s\"}"                           \
  "    : () -> tensor<!tf_type.resource<tensor<?xf32>>>\n"                                        \
  "%%t = \"tf.HashTableV2\"() {shared_name = \"ids\", key_dtype = i32, value_dtype = f32}"        \
  "    : () -> !H\n"

/* A variable starts as [x, x], and a table as {1: y, 2: y}. */
static const char program[] =
  TYPES "!H = tensor<!tf_type.resource> !V = tensor<!tf_type.resource<tensor<?xf32>>>\n"
  "\"tf_saved_model.session_initializer\"() {initializers = [@init]} : () -> ()\n"
  "func.func @init() {\n" HANDLES
  "  %%x = \"tf.Const\"() {value = dense<%.1f> : tensor<2xf32>} : () -> !F\n"
  "  %%y = \"tf.Const\"() {value = dense<%.1f> : tensor<2xf32>} : () -> !F\n"
  "  %%keys = \"tf.Const\"() {value = dense<[1, 2]> : tensor<2xi32>} : () -> !I\n"
  "  \"tf.AssignVariableOp\"(%%v, %%x) : (!V, !F) -> ()\n"
  "  \"tf.InitializeTableV2\"(%%t, %%keys, %%y) : (!H, !I, !F) -> ()\n"
  "  return\n"
  "}\n"
  "func.func @main(%%keys: !I) -> (!F, !F) {\n" HANDLES
  "  %%none = \"tf.Const\"() {value = dense<-1.0> : tensor<f32>} : () -> !F\n"
  "  %%x = \"tf.ReadVariableOp\"(%%v) : (!V) -> !F\n"
  "  %%y = \"tf.LookupTableFindV2\"(%%t, %%keys, %%none) : (!H, !I, !F) -> !F\n"
  "  return %%x, %%y : !F, !F\n"
  "}\n";
/* clang-format on */

static void release_model(void *model) { tfrt_model_release(model); }
static void release_manager(void *manager) { tfrt_resource_manager_release(manager); }
static void release_list(void *list) { tfrt_resource_list_release(list); }

static tfrt_status try_load(tfrt_runtime *runtime, const char *name, double x, double y,
                            tfrt_model_options options, tfrt_model **out_model) {
  char text[4096];
  int size = snprintf(text, sizeof text, program, name, x, y, name);
  options.struct_size = sizeof options;
  return tfrt_model_load_from_memory(runtime, text, (size_t)size, &options, out_model);
}

static tfrt_model *load(tfrt_runtime *runtime, double x, double y, tfrt_model_options options) {
  tfrt_model *model;
  ASSERT_OK(try_load(runtime, "w", x, y, options, &model));
  test_defer(release_model, model);
  return model;
}

static tfrt_model_options sharing(tfrt_runtime *runtime, uint32_t kinds) {
  tfrt_model_options options = {.shared_kinds = kinds};
  ASSERT_OK(tfrt_resource_manager_create(runtime, &options.shared_manager));
  test_defer(release_manager, options.shared_manager);
  return options;
}

static tfrt_resource_list *list_of(tfrt_resource_manager *manager) {
  tfrt_resource_list *list;
  ASSERT_OK(tfrt_resource_list_create(manager, &list));
  test_defer(release_list, list);
  return list;
}

static void assert_state(const tfrt_model *model, float x, float y) {
  tfrt_tensor **outputs = CALL(test_signature(model, "main"), INPUTS(I32(DIMS(2), 1, 2)));
  ASSERT_TENSOR(outputs[0], F32(DIMS(2), x, x));
  ASSERT_TENSOR(outputs[1], F32(DIMS(2), y, y));
}

static tfrt_status set_variable(tfrt_resource_manager *manager, float x) {
  return tfrt_resource_replace_variable(manager, NULL, "w", F32(DIMS(2), x, x));
}

static tfrt_status set_table(tfrt_resource_manager *manager, float y) {
  return tfrt_resource_replace_table(manager, NULL, "ids", I32(DIMS(2), 2, 1), F32(DIMS(2), y, y));
}

enum { BOTH = TFRT_RESOURCE_VARIABLE | TFRT_RESOURCE_TABLE };

START_TEST(equal_names_in_two_models_never_meet) {
  tfrt_runtime *runtime = test_runtime(1);
  tfrt_model *first = load(runtime, 1, 2, (tfrt_model_options){0});
  assert_state(load(runtime, 3, 4, (tfrt_model_options){0}), 3, 4);
  assert_state(first, 1, 2);
}
END_TEST

START_TEST(resources_can_be_listed_and_read) {
  tfrt_model *model = load(test_runtime(1), 1, 2, (tfrt_model_options){0});
  tfrt_resource_manager *manager = tfrt_model_resources(model);
  tfrt_resource_list *list = list_of(manager);
  ck_assert_uint_eq(tfrt_resource_list_count(list), 2);
  const tfrt_resource_info *w = tfrt_resource_list_entry(list, 0);
  const tfrt_resource_info *ids = tfrt_resource_list_entry(list, 1);
  ck_assert_str_eq(w->name, "w");
  ck_assert(w->kind == TFRT_RESOURCE_VARIABLE && w->dtype == TFRT_FLOAT32 && w->dims[0] == 2);
  ck_assert(ids->is_initialized && ids->key_dtype == TFRT_INT32 && ids->entry_count == 2);
  ck_assert_ptr_null(tfrt_resource_list_entry(list, 2));
  tfrt_tensor *value;
  ASSERT_FAILS(tfrt_resource_read_variable(manager, NULL, "ids", &value), TFRT_NOT_FOUND,
               "no variable 'ids'; there are: variable 'w'");
  ASSERT_OK(tfrt_resource_read_variable(manager, "localhost", "w", &value));
  ASSERT_TENSOR(value, F32(DIMS(2), 1, 1));
  tfrt_tensor_release(value);
}
END_TEST

START_TEST(only_what_was_declared_mutable_can_be_replaced) {
  tfrt_runtime *runtime = test_runtime(1);
  tfrt_model_options options = {.mutable_names = (const char *[]){"w"}, .mutable_name_count = 1};
  tfrt_model *model = load(runtime, 1, 2, options);
  tfrt_resource_manager *manager = tfrt_model_resources(model);
  ASSERT_OK(set_variable(manager, 5));
  ASSERT_FAILS(set_table(manager, 6), TFRT_FAILED_PRECONDITION, "mutable_names");
  ASSERT_FAILS(tfrt_resource_replace_variable(manager, NULL, "w", I32(DIMS(2), 1, 1)),
               TFRT_INVALID_ARGUMENT, "holds float32, but is assigned int32");
  ASSERT_FAILS(tfrt_resource_replace_variable(manager, NULL, "w", F32(DIMS(2, 1), 1, 1)),
               TFRT_INVALID_ARGUMENT, "[2,1]");
  assert_state(model, 5, 2);
  ASSERT_FAILS(try_load(runtime, "W", 1, 2, options, &model), TFRT_INVALID_ARGUMENT,
               "no resource 'w'; there are: variable 'W', table 'ids'");
}
END_TEST

START_TEST(a_failed_replacement_leaves_the_table_as_it_was) {
  tfrt_model *model = load(test_runtime(1), 1, 2, (tfrt_model_options){.mutable_kinds = BOTH});
  ASSERT_FAILS(tfrt_resource_replace_table(tfrt_model_resources(model), NULL, "ids",
                                           I32(DIMS(2), 1, 1), F32(DIMS(2), 7, 8)),
               TFRT_FAILED_PRECONDITION, "table 'ids': key 1 is repeated");
  assert_state(model, 1, 2);
}
END_TEST

START_TEST(models_share_just_what_they_choose) {
  tfrt_runtime *runtime = test_runtime(1);
  tfrt_model_options options = sharing(runtime, TFRT_RESOURCE_TABLE);
  tfrt_model *first = load(runtime, 1, 2, options), *second = load(runtime, 3, 2, options);
  ASSERT_OK(set_table(tfrt_model_resources(first), 9));
  assert_state(first, 1, 9);
  assert_state(second, 3, 9);
  ck_assert_uint_eq(tfrt_resource_list_count(list_of(options.shared_manager)), 1);
}
END_TEST

START_TEST(a_load_never_overwrites_a_live_resource) {
  tfrt_runtime *runtime = test_runtime(1);
  tfrt_model_options options = sharing(runtime, BOTH);
  tfrt_model *live = load(runtime, 1, 2, options), *refused;
  ASSERT_FAILS(try_load(runtime, "w", 8, 2, options, &refused), TFRT_FAILED_PRECONDITION,
               "cannot share variable 'w'");
  ASSERT_FAILS(try_load(runtime, "new", 1, 8, options, &refused), TFRT_FAILED_PRECONDITION,
               "cannot share table 'ids'");
  assert_state(live, 1, 2);
  ck_assert_uint_eq(tfrt_resource_list_count(list_of(options.shared_manager)), 2);
}
END_TEST

START_TEST(shared_resources_outlive_the_model_that_brought_them) {
  tfrt_runtime *runtime = test_runtime(1);
  tfrt_model_options options = sharing(runtime, BOTH);
  tfrt_model *first;
  ASSERT_OK(try_load(runtime, "w", 1, 2, options, &first));
  tfrt_model *second = load(runtime, 1, 2, options);
  tfrt_model_release(first);
  assert_state(second, 1, 2);
  ASSERT_OK(set_variable(options.shared_manager, 4));
  assert_state(second, 4, 2);
}
END_TEST

START_TEST(options_that_cannot_be_meant_are_refused) {
  tfrt_runtime *runtime = test_runtime(1);
  tfrt_model *model;
  tfrt_model_options options = {.shared_kinds = BOTH};
  ASSERT_FAILS(try_load(runtime, "w", 1, 2, options, &model), TFRT_INVALID_ARGUMENT,
               "need a resource manager");
  options.shared_manager = tfrt_model_resources(load(runtime, 1, 2, (tfrt_model_options){0}));
  ASSERT_FAILS(try_load(runtime, "w", 1, 2, options, &model), TFRT_INVALID_ARGUMENT,
               "from a model");
  ASSERT_FAILS(try_load(runtime, "w", 1, 2, sharing(runtime, 0), &model), TFRT_INVALID_ARGUMENT,
               "no kinds or names");
  ASSERT_FAILS(try_load(runtime, "w", 1, 2, sharing(test_runtime(1), BOTH), &model),
               TFRT_INVALID_ARGUMENT, "another runtime");
}
END_TEST

static void *allocate_but_one(void *countdown, size_t size) {
  return (*(int *)countdown)-- == 0 ? NULL : tfrt_allocate(test_memory(), 1, size);
}

static void deallocate(void *countdown, void *pointer, size_t size) {
  (void)countdown, (void)size;
  tfrt_free(pointer);
}

static tfrt_status share_replace_and_list(tfrt_runtime *runtime, tfrt_tensor *keys,
                                          tfrt_tensor *values) {
  tfrt_model_options options = {.shared_kinds = BOTH};
  tfrt_model *model = NULL;
  tfrt_resource_list *list = NULL;
  TFRT_TRY(tfrt_resource_manager_create(runtime, &options.shared_manager));
  tfrt_resource_manager *manager = options.shared_manager;
  tfrt_status status = try_load(runtime, "w", 1, 2, options, &model);
  if (!status) status = tfrt_resource_replace_table(manager, NULL, "ids", keys, values);
  if (!status) status = tfrt_resource_list_create(manager, &list);
  tfrt_resource_manager_release(manager);
  tfrt_model_release(model);
  tfrt_resource_list_release(list);
  return status;
}

START_TEST(any_allocation_may_fail) {
  tfrt_tensor *keys = I32(DIMS(1), 1), *values = F32(DIMS(1), 1);
  int countdown = -1, failures = 0;
  tfrt_runtime_options options = {sizeof options, &countdown, TFRT_NO_WORKERS,
                                  .allocate = allocate_but_one, .deallocate = deallocate};
  tfrt_runtime *runtime;
  ASSERT_OK(tfrt_runtime_create(&options, &runtime));
  for (int chosen = 0; countdown < 0; chosen++) {
    countdown = chosen;
    tfrt_status status = share_replace_and_list(runtime, keys, values);
    failures += status != NULL;
    if (status) ASSERT_FAILS(status, TFRT_RESOURCE_EXHAUSTED, "");
  }
  countdown = -1;
  tfrt_runtime_release(runtime);
  ck_assert_int_gt(failures, 10);
}
END_TEST

enum { ROUNDS = 1500, VERSIONS = 4 };

typedef struct {
  tfrt_runtime *runtime;
  tfrt_resource_manager *manager;
  const tfrt_signature *signature;
  tfrt_tensor *keys, *versions[VERSIONS];
  atomic_int faults;
} race;

static bool is_whole(tfrt_tensor *pair) {
  const float *values = tfrt_tensor_data(pair);
  bool result = values[0] == values[1] && values[0] > 0;
  tfrt_tensor_release(pair);
  return result;
}

static void read_or_replace(void *argument, size_t thread) {
  race *shared = argument;
  for (size_t i = 0; i < ROUNDS; i++) {
    tfrt_tensor *version = shared->versions[i % VERSIONS], *outputs[2];
    tfrt_status status;
    if (thread == 0) {
      status = tfrt_resource_replace_variable(shared->manager, NULL, "w", version);
    } else if (thread == 1) {
      status = tfrt_resource_replace_table(shared->manager, NULL, "ids", shared->keys, version);
    } else {
      status = tfrt_signature_run(shared->signature, NULL, &shared->keys, 1, outputs, 2);
      for (int k = 0; !status && k < 2; k++) shared->faults += !is_whole(outputs[k]);
    }
    shared->faults += status != NULL;
    tfrt_status_release(status);
  }
}

START_TEST(requests_see_a_replacement_whole_or_not_at_all) {
  tfrt_runtime *runtime = test_runtime(2);
  tfrt_model *model = load(
      runtime, 1, 1, _i ? sharing(runtime, BOTH) : (tfrt_model_options){.mutable_kinds = BOTH});
  race shared = {runtime, tfrt_model_resources(model), test_signature(model, "main"),
                 I32(DIMS(2), 1, 2)};
  for (int i = 0; i < VERSIONS; i++) shared.versions[i] = F32(DIMS(2), (float)i + 1, (float)i + 1);
  test_run_threads(5, read_or_replace, &shared);
  ck_assert_int_eq(shared.faults, 0);
  assert_state(model, VERSIONS, VERSIONS);
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_test(tests, equal_names_in_two_models_never_meet);
  tcase_add_test(tests, resources_can_be_listed_and_read);
  tcase_add_test(tests, only_what_was_declared_mutable_can_be_replaced);
  tcase_add_test(tests, a_failed_replacement_leaves_the_table_as_it_was);
  tcase_add_test(tests, models_share_just_what_they_choose);
  tcase_add_test(tests, a_load_never_overwrites_a_live_resource);
  tcase_add_test(tests, shared_resources_outlive_the_model_that_brought_them);
  tcase_add_test(tests, options_that_cannot_be_meant_are_refused);
  tcase_add_test(tests, any_allocation_may_fail);
  tcase_add_loop_test(tests, requests_see_a_replacement_whole_or_not_at_all, 0, 2);
}

/* Loading and running models through the drop-in. tests/data/generate.py describes the models. */
#include <pthread.h>
#include <stdio.h>

#include "compat/client.h"

void *TF_NewOperation(TF_Graph *graph, const char *op, const char *name);
TF_Operation *TF_FinishOperation(void *description, TF_Status *status);

static const char *const serve[] = {"serve", "other"};

static client try_load(const char *folder, int tag_count, const TF_SessionOptions *options,
                       TF_Buffer *meta_graph) {
  client self = {TF_NewGraph(), NULL, new_status()};
  test_defer(delete_graph, self.graph);
  self.session = TF_LoadSessionFromSavedModel(options, NULL, folder, serve, tag_count, self.graph,
                                              meta_graph, self.status);
  if (self.session) test_defer(delete_session, self.session);
  return self;
}

static client load(const char *folder) {
  client self = try_load(folder, 1, NULL, NULL);
  ASSERT_SUCCESS(self.status);
  return self;
}

static client import_frozen(const char *prefix) {
  char data[2048];
  FILE *file = fopen(TEST_DATA "/frozen.pb", "rb");
  size_t size = fread(data, 1, sizeof data, file);
  fclose(file);
  client self = new_client();
  import_bytes(self, data, size, prefix);
  ASSERT_SUCCESS(self.status);
  return self;
}

static bool holds(const TF_Buffer *buffer, const char *text) {
  return memmem(buffer->data, buffer->length, text, strlen(text));
}

START_TEST(a_saved_model_answers_at_any_thread_count) {
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_SetConfig(options, (char[]){0x10, (char)_i}, 2, NULL);
  client self = try_load(TEST_DATA "/half_plus_two", 1, options, NULL);
  TF_DeleteSessionOptions(options);
  ASSERT_SUCCESS(self.status);
  float data[] = {2, 4};
  TF_Tensor *x = keep(TF_NewTensor(TFRT_FLOAT32, SHAPE(2), data, sizeof data, NULL, NULL));
  assert_same(fetch(self, "StatefulPartitionedCall", "serving_default_x", x),
              FLOATS(SHAPE(2), 3, 4));
  data[1] = 10;
  assert_same(fetch(self, "StatefulPartitionedCall", "serving_default_x", x),
              FLOATS(SHAPE(2), 3, 7));
}
END_TEST

START_TEST(one_tensor_feeds_sessions_of_any_pool_also_after_a_reshape) {
  TF_SessionOptions *options = TF_NewSessionOptions();
  TF_SetConfig(options, "\x10\x01", 2, NULL);
  const char *folder = TEST_DATA "/half_plus_two";
  client clients[] = {load(folder), try_load(folder, 1, options, NULL)};
  TF_DeleteSessionOptions(options);
  TF_Tensor *x = FLOATS(SHAPE(2), 2, 4);
  for (int i = 0; i < 2; i++) {
    assert_same(fetch(clients[i], "StatefulPartitionedCall", "serving_default_x", x),
                FLOATS(SHAPE(2), 3, 4));
  }
  TF_TensorBitcastFrom(x, TFRT_FLOAT32, x, SHAPE(2, 1), NULL);
  TF_Tensor *y = fetch(clients[0], "StatefulPartitionedCall", "serving_default_x", x);
  assert_same(fetch(clients[1], "StatefulPartitionedCall", "serving_default_x", y),
              FLOATS(SHAPE(2, 1), 3.5F, 4));
}
END_TEST

START_TEST(strings_go_in_and_come_out) {
  client self = load(TEST_DATA "/vocabulary");
  TF_Tensor *words = WORDS("blue", "a word that is too long to be small", "", "red");
  assert_same(fetch(self, "StatefulPartitionedCall", "serving_default_words", words),
              make_tensor(TFRT_INT64, SHAPE(4), VALUES(int64_t, 2, -1, -1, 0)));
  assert_same(fetch(self, "serving_default_words", "serving_default_words", words), words);
}
END_TEST

START_TEST(the_tags_choose_the_meta_graph_that_is_handed_back) {
  TF_Buffer *meta_graph = TF_NewBuffer();
  client self = try_load(TEST_DATA "/tf1", 1 + _i, NULL, meta_graph);
  ASSERT_SUCCESS(self.status);
  ck_assert_int_eq(*(const char *)meta_graph->data, 0x0A); /* Its first field. */
  ck_assert(holds(meta_graph, "tensorflow/serving/predict"));
  ck_assert_int_eq(holds(meta_graph, "serving_default"), _i == 0);
  TF_DeleteBuffer(meta_graph);
}
END_TEST

START_TEST(a_model_in_text_hands_back_its_signatures_in_binary) {
  static const char text[] =
      "saved_model_schema_version: 1 meta_graphs { meta_info_def { tags: 'serve' }"
      " graph_def { node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT "
      "} } } }"
      " signature_def { key: 'echo' value { inputs { key: 'in' value { name: 'x:0' } }"
      " outputs { key: 'out' value { name: 'x:0' } } } } }";
  test_write_file("saved_model.pbtxt", text, strlen(text));
  TF_Buffer *meta_graph = TF_NewBuffer();
  client self = try_load(test_folder(), 1, NULL, meta_graph);
  ASSERT_SUCCESS(self.status);
  ck_assert(holds(meta_graph, "\x0A\x03out\x12\x05\x0A\x03x:0"));
  TF_DeleteBuffer(meta_graph);
}
END_TEST

START_TEST(a_frozen_graph_is_fed_and_fetched_anywhere) {
  client self = import_frozen("import");
  ck_assert_ptr_null(TF_GraphOperationByName(self.graph, "x"));
  TF_Tensor *x = FLOATS(SHAPE(1, 2), 1, 1), *results[3];
  assert_same(fetch(self, "import/y", "import/x", x), FLOATS(SHAPE(1, 2), 4, 0));
  assert_same(fetch(self, "import/y", "import/product", x), FLOATS(SHAPE(1, 2), 1, 0));
  TF_Output feed = output_of(self, "import/x"), product = output_of(self, "import/product");
  TF_Output fetches[] = {product, output_of(self, "import/y"), product};
  TF_SessionRun(self.session, NULL, &feed, &x, 1, fetches, results, 3, NULL, 0, NULL, self.status);
  ASSERT_SUCCESS(self.status);
  assert_same(keep(results[0]), FLOATS(SHAPE(1, 2), 4, 6));
  assert_same(keep(results[1]), FLOATS(SHAPE(1, 2), 4, 0));
  assert_same(keep(results[2]), results[0]);
}
END_TEST

START_TEST(operations_tell_their_types_shapes_and_edges) {
  client self = import_frozen("");
  size_t position = 0;
  TF_Output x = {TF_GraphNextOperation(self.graph, &position)},
            product = output_of(self, "product");
  ck_assert_str_eq(TF_OperationName(x.oper), "x");
  ck_assert_str_eq(TF_OperationOpType(product.oper), "MatMul");
  while (TF_GraphNextOperation(self.graph, &position)) continue;
  ck_assert_uint_eq(position, 6);
  ck_assert_int_eq(TF_OperationNumOutputs(product.oper), 1);
  ck_assert_int_eq(TF_OperationOutputType(product), TFRT_FLOAT32);
  ck_assert_int_eq(TF_OperationNumInputs(product.oper), 2);
  ck_assert_ptr_eq(TF_OperationInput((TF_Input){product.oper, 0}).oper, x.oper);
  TF_Input consumer;
  ck_assert_int_eq(TF_OperationOutputConsumers(x, &consumer, 1), 1);
  ck_assert_ptr_eq(consumer.oper, product.oper);
  int64_t dims[2];
  ck_assert_int_eq(TF_GraphGetTensorNumDims(self.graph, x, self.status), 2);
  TF_GraphGetTensorShape(self.graph, x, dims, 1, self.status);
  ASSERT_STATUS(self.status, TFRT_INVALID_ARGUMENT, "rank 2");
  TF_GraphGetTensorNumDims(self.graph, (TF_Output){x.oper, 1}, self.status);
  ASSERT_STATUS(self.status, TFRT_OUT_OF_RANGE, "no output 1");

  self = load(TEST_DATA "/half_plus_two");
  TF_GraphGetTensorShape(self.graph, output_of(self, "StatefulPartitionedCall"), dims, 1,
                         self.status);
  ASSERT_SUCCESS(self.status);
  ck_assert_int_eq(dims[0], -1);
}
END_TEST

static TF_Tensor *scaled(client self, float x) {
  return fetch(self, "mul", "x", FLOATS(SHAPE(1), x));
}

START_TEST(a_variable_that_was_constant_can_be_written_and_other_state_stays) {
  client self = load(TEST_DATA "/tf1");
  assert_same(scaled(self, 2), FLOATS(SHAPE(1), 6));
  assert_same(fetch(self, "AssignAdd", NULL, NULL), INTS(NO_DIMS, 11));
  TF_Output feed = output_of(self, "scale/initial_value");
  const TF_Operation *assign = output_of(self, "scale/Assign").oper;
  for (int scale = 5; scale < 7; scale++) {
    TF_Tensor *value = FLOATS(NO_DIMS, scale);
    TF_SessionRun(self.session, NULL, &feed, &value, 1, NULL, NULL, 0, &assign, 1, NULL,
                  self.status);
    ASSERT_SUCCESS(self.status);
    assert_same(scaled(self, 2), FLOATS(SHAPE(1), 2 * scale));
  }
  assert_same(fetch(self, "AssignAdd", NULL, NULL), INTS(NO_DIMS, 12));

  client second = {self.graph, TF_NewSession(self.graph, NULL, self.status), self.status};
  ASSERT_SUCCESS(self.status);
  test_defer(delete_session, second.session);
  assert_same(scaled(second, 2), FLOATS(SHAPE(1), 6));
}
END_TEST

enum { THREADS = 4, COMBINATIONS = 24, MANY = 130 };

/* Each number of fetches is a combination of its own, so the cache grows under the readers. */
static void *ask_in_many_ways(void *argument) {
  const client *self = argument;
  TF_Status *status = TF_NewStatus();
  TF_Output feed = {TF_GraphOperationByName(self->graph, "x")}, fetches[MANY];
  for (int i = 0; i < MANY; i++)
    fetches[i] = (TF_Output){TF_GraphOperationByName(self->graph, "y")};
  bool is_right = true;
  for (int round = 0; round < 10 * COMBINATIONS; round++) {
    float data[] = {(float)round, 1};
    int count = round % COMBINATIONS ? round % COMBINATIONS : MANY;
    TF_Tensor *x = TF_NewTensor(TFRT_FLOAT32, SHAPE(1, 2), data, sizeof data, NULL, NULL), *y[MANY];
    TF_SessionRun(self->session, NULL, &feed, &x, 1, fetches, y, count, NULL, 0, NULL, status);
    for (int i = 0; i < count; i++) {
      is_right &= y[i] && *(float *)TF_TensorData(y[i]) == (float)round + 3;
      TF_DeleteTensor(y[i]);
    }
    TF_DeleteTensor(x);
  }
  TF_DeleteStatus(status);
  return is_right ? argument : NULL;
}

START_TEST(threads_share_a_session) {
  client self = import_frozen("");
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, ask_in_many_ways, &self);
  for (int i = 0; i < THREADS; i++) {
    void *result;
    pthread_join(threads[i], &result);
    ck_assert_ptr_nonnull(result);
  }
}
END_TEST

START_TEST(a_bad_request_fails_and_the_session_goes_on) {
  client self = import_frozen(""), other = import_frozen("");
  TF_Tensor *x = FLOATS(SHAPE(1, 2), 1, 1), *result;
  fetch(self, "y", NULL, NULL);
  ASSERT_STATUS(self.status, TFRT_INVALID_ARGUMENT, "not fed");
  fetch(self, "y", "x", INTS(SHAPE(1, 2), 1, 1));
  ASSERT_STATUS(self.status, TFRT_INVALID_ARGUMENT, "int32");
  fetch(self, "y", "x", FLOATS(SHAPE(1, 3), 1, 1, 1));
  ASSERT_STATUS(self.status, TFRT_INVALID_ARGUMENT, "product");
  fetch(self, "y", "x", NULL);
  ASSERT_STATUS(self.status, TFRT_INVALID_ARGUMENT, "NULL");
  fetch((client){other.graph, self.session, self.status}, "y", "x", x);
  ASSERT_STATUS(self.status, TFRT_INVALID_ARGUMENT, "not in the session's graph");
  TF_Output feeds[] = {output_of(self, "x"), output_of(self, "x")}, absent = {0};
  TF_SessionRun(self.session, NULL, feeds, &x, 1, &absent, &result, 1, NULL, 0, NULL, self.status);
  ASSERT_STATUS(self.status, TFRT_INVALID_ARGUMENT, "fetch 0 is NULL");
  TF_SessionRun(self.session, NULL, feeds, (TF_Tensor *[]){x, x}, 2, feeds, &result, 1, NULL, 0,
                NULL, self.status);
  ASSERT_STATUS(self.status, TFRT_INVALID_ARGUMENT, "more than once");
  assert_same(fetch(self, "y", "x", x), FLOATS(SHAPE(1, 2), 4, 0));
  TF_CloseSession(self.session, self.status);
  fetch(self, "y", "x", x);
  ASSERT_STATUS(self.status, TFRT_CANCELLED, "closed");
}
END_TEST

START_TEST(a_timeout_ends_an_endless_request) {
  client self = load(TEST_DATA "/loop");
  TF_Output feed = output_of(self, "serving_default_n"), total = output_of(self, "PartitionedCall");
  TF_Tensor *n = make_tensor(TFRT_INT64, NO_DIMS, VALUES(int64_t, INT64_MAX)), *result;
  TF_SessionRun(self.session, &(TF_Buffer){"\x10\x05", 2}, &feed, &n, 1, &total, &result, 1, NULL,
                0, NULL, self.status);
  ASSERT_STATUS(self.status, TFRT_DEADLINE_EXCEEDED, "");
}
END_TEST

START_TEST(what_cannot_be_loaded_or_built_says_why) {
  client self = try_load(TEST_DATA "/absent", 1, NULL, NULL);
  ASSERT_STATUS(self.status, TFRT_NOT_FOUND, "absent");
  self = try_load(TEST_DATA "/mlp", 2, NULL, NULL);
  ASSERT_STATUS(self.status, TFRT_NOT_FOUND, "serve,other");
  ck_assert_ptr_null(self.session);
  import_bytes(self, "\x0A\x7F\x12", 3, "");
  ASSERT_STATUS(self.status, TFRT_INVALID_ARGUMENT, "GraphDef");
  self = import_frozen("");
  import_bytes(self, "", 0, "again");
  ASSERT_STATUS(self.status, TFRT_UNIMPLEMENTED, "already has nodes");
  ck_assert_ptr_null(TF_FinishOperation(TF_NewOperation(self.graph, "NoOp", "new"), self.status));
  ASSERT_STATUS(self.status, TFRT_UNIMPLEMENTED, "TF_FinishOperation");
}
END_TEST

void add_tests(TCase *tests) {
  tcase_add_loop_test(tests, a_saved_model_answers_at_any_thread_count, 0, 3);
  tcase_add_test(tests, one_tensor_feeds_sessions_of_any_pool_also_after_a_reshape);
  tcase_add_test(tests, strings_go_in_and_come_out);
  tcase_add_loop_test(tests, the_tags_choose_the_meta_graph_that_is_handed_back, 0, 2);
  tcase_add_test(tests, a_model_in_text_hands_back_its_signatures_in_binary);
  tcase_add_test(tests, a_frozen_graph_is_fed_and_fetched_anywhere);
  tcase_add_test(tests, operations_tell_their_types_shapes_and_edges);
  tcase_add_test(tests, a_variable_that_was_constant_can_be_written_and_other_state_stays);
  tcase_add_test(tests, threads_share_a_session);
  tcase_add_test(tests, a_bad_request_fails_and_the_session_goes_on);
  tcase_add_test(tests, a_timeout_ends_an_endless_request);
  tcase_add_test(tests, what_cannot_be_loaded_or_built_says_why);
}

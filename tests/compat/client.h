/* What a client of the drop-in does again and again. All that these return lasts until the test
 * ends. */
#pragma once

#include "support/test.h"
#include "tensorflow_api.h"

#define SHAPE(...) \
  (const int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)
#define NO_DIMS NULL, 0
#define VALUES(type, ...) (const type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})
#define FLOATS(shape, ...) make_tensor(TFRT_FLOAT32, shape, VALUES(float, __VA_ARGS__))
#define INTS(shape, ...) make_tensor(TFRT_INT32, shape, VALUES(int32_t, __VA_ARGS__))

static inline void delete_status(void *object) { TF_DeleteStatus(object); }
static inline void delete_tensor(void *object) { TF_DeleteTensor(object); }
static inline void delete_graph(void *object) { TF_DeleteGraph(object); }
static inline void delete_session(void *object) { TF_DeleteSession(object, NULL); }

static inline TF_Status *new_status(void) {
  TF_Status *status = TF_NewStatus();
  test_defer(delete_status, status);
  return status;
}

#define ASSERT_STATUS(status, code, text)                                                   \
  ck_assert_msg(TF_GetCode(status) == (code) && strstr(TF_Message(status), text), "%s: %s", \
                tfrt_code_name(TF_GetCode(status)), TF_Message(status))
#define ASSERT_SUCCESS(status) ASSERT_STATUS(status, TFRT_OK, "")

static inline TF_Tensor *keep(TF_Tensor *tensor) {
  if (tensor) test_defer(delete_tensor, tensor);
  return tensor;
}

static inline TF_Tensor *make_tensor(tfrt_dtype dtype, const int64_t *dims, int rank,
                                     const void *data, size_t size) {
  TF_Tensor *tensor = keep(TF_AllocateTensor(dtype, dims, rank, size));
  ck_assert_ptr_nonnull(tensor);
  memcpy(TF_TensorData(tensor), data, size);
  return tensor;
}

/* A vector of the strings before the NULL. */
static inline TF_Tensor *make_strings(const char *const *strings) {
  int64_t count = 0;
  while (strings[count]) count++;
  TF_Tensor *tensor = keep(TF_AllocateTensor(TFRT_STRING, &count, 1, count * sizeof(TF_TString)));
  TF_TString *elements = TF_TensorData(tensor);
  for (int64_t i = 0; i < count; i++) {
    TF_StringInit(&elements[i]);
    TF_StringCopy(&elements[i], strings[i], strlen(strings[i]));
  }
  return tensor;
}
#define WORDS(...) make_strings((const char *[]){__VA_ARGS__, NULL})

static inline void assert_same(const TF_Tensor *actual, const TF_Tensor *expected) {
  ck_assert_ptr_nonnull(actual);
  ck_assert_int_eq(TF_TensorType(actual), TF_TensorType(expected));
  ck_assert_int_eq(TF_NumDims(actual), TF_NumDims(expected));
  for (int i = 0; i < TF_NumDims(actual); i++)
    ck_assert_int_eq(TF_Dim(actual, i), TF_Dim(expected, i));
  ck_assert_uint_eq(TF_TensorByteSize(actual), TF_TensorByteSize(expected));
  if (TF_TensorType(actual) != TFRT_STRING) {
    ck_assert_mem_eq(TF_TensorData(actual), TF_TensorData(expected), TF_TensorByteSize(actual));
    return;
  }
  const TF_TString *a = TF_TensorData(actual), *b = TF_TensorData(expected);
  for (int64_t i = 0; i < TF_TensorElementCount(actual); i++) {
    ck_assert_uint_eq(TF_StringGetSize(&a[i]), TF_StringGetSize(&b[i]));
    ck_assert_str_eq(TF_StringGetDataPointer(&a[i]), TF_StringGetDataPointer(&b[i]));
  }
}

typedef struct {
  TF_Graph *graph;
  TF_Session *session;
  TF_Status *status;
} client;

/* As cppflow does, it has a session before the graph has nodes. */
static inline client new_client(void) {
  client self = {TF_NewGraph(), NULL, new_status()};
  test_defer(delete_graph, self.graph);
  self.session = TF_NewSession(self.graph, NULL, self.status);
  ASSERT_SUCCESS(self.status);
  test_defer(delete_session, self.session);
  return self;
}

static inline void import_bytes(client self, const void *data, size_t size, const char *prefix) {
  TF_Buffer *graph_def = TF_NewBufferFromString(data, size);
  TF_ImportGraphDefOptions *options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetPrefix(options, prefix);
  TF_GraphImportGraphDef(self.graph, graph_def, options, self.status);
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(graph_def);
}

static inline TF_Output output_of(client self, const char *node) {
  TF_Output output = {TF_GraphOperationByName(self.graph, node), 0};
  ck_assert_msg(output.oper, "there is no node '%s'", node);
  return output;
}

/* With one feed or, if `feed` is NULL, none. The caller checks the status. */
static inline TF_Tensor *fetch(client self, const char *node, const char *feed, TF_Tensor *value) {
  TF_Output from = feed ? output_of(self, feed) : (TF_Output){0}, to = output_of(self, node);
  TF_Tensor *result = value;
  TF_SessionRun(self.session, NULL, &from, &value, feed != NULL, &to, &result, 1, NULL, 0, NULL,
                self.status);
  ck_assert((TF_GetCode(self.status) == TFRT_OK) == (result != NULL));
  return keep(result);
}

#include "import/warm_up.h"

#include "import/checkpoint/crc32c.h"
#include "import/proto/convert.h"
#include "import/proto/unpack.h"
#include "warm_up.pb-c.h"

/* Takes `size` bytes, and the checksum after them. */
static tfrt_status take_checked(tfrt_bytes *records, uint64_t size, tfrt_bytes *out_bytes) {
  tfrt_bytes stored;
  if (!tfrt_take_bytes(records, size, out_bytes) || !tfrt_take_bytes(records, 4, &stored)) {
    return tfrt_damaged("it is cut off");
  }
  uint32_t checksum = tfrt_crc32c_mask(tfrt_crc32c(0, out_bytes->data, size));
  if (memcmp(stored.data, &checksum, sizeof checksum) == 0) return NULL;
  return tfrt_damaged("its checksum is wrong; the file must be an uncompressed TFRecord");
}

static tfrt_status begin_request(tfrt_arena *arena, const Tfrt__ModelSpec *spec, size_t count,
                                 tfrt_warm_up_request *request) {
  *request = (tfrt_warm_up_request){spec ? spec->signature_name : "", count};
  TFRT_TRY(TFRT_ARENA_NEW(arena, request->names, count));
  return TFRT_ARENA_NEW(arena, request->inputs, count);
}

static tfrt_status read_tensors(tfrt_arena *arena, const Tfrt__PredictLog__Request *logged,
                                tfrt_warm_up_request *request) {
  TFRT_TRY(begin_request(arena, logged->model_spec, logged->n_inputs, request));
  for (size_t i = 0; i < logged->n_inputs; i++) {
    request->names[i] = logged->inputs[i]->key;
    TFRT_REQUIRE(logged->inputs[i]->value, "the input '%s' has no value", request->names[i]);
    TFRT_TRY(tfrt_convert_tensor(arena, logged->inputs[i]->value, &request->inputs[i]));
  }
  return NULL;
}

static tfrt_status read_examples(tfrt_arena *arena, const Tfrt__ExampleLog__Request *logged,
                                 tfrt_warm_up_request *request) {
  const Tfrt__ExampleLog__Input *input = logged->input;
  const Tfrt__ExampleLog__List *list = !input                ? NULL
                                       : input->example_list ? input->example_list
                                                             : input->example_list_with_context;
  TFRT_REQUIRE(list, "the request has no examples");
  TFRT_TRY(begin_request(arena, logged->model_spec, 1, request));
  tfrt_bytes *examples;
  TFRT_TRY(TFRT_ARENA_NEW(arena, examples, list->n_examples));
  for (size_t i = 0; i < list->n_examples; i++) {
    /* Serialised messages that follow each other merge. */
    char *joined;
    TFRT_TRY(TFRT_ARENA_NEW(arena, joined, list->context.len + list->examples[i].len));
    tfrt_copy(joined, list->context.data, list->context.len);
    tfrt_copy(joined + list->context.len, list->examples[i].data, list->examples[i].len);
    examples[i] = (tfrt_bytes){joined, list->context.len + list->examples[i].len};
  }
  request->names[0] = "inputs";
  TFRT_TRY(tfrt_tensor_from(tfrt_memory_pool(arena->memory), TFRT_STRING, 1,
                            &(int64_t){(int64_t)list->n_examples}, examples, request->inputs));
  return tfrt_arena_defer(arena, tfrt_tensor_cleanup, request->inputs[0]);
}

tfrt_status tfrt_take_warm_up_request(tfrt_arena *arena, tfrt_bytes *records,
                                      tfrt_warm_up_request *out_request) {
  *out_request = (tfrt_warm_up_request){0};
  uint64_t size;
  tfrt_bytes bytes;
  TFRT_TRY(take_checked(records, sizeof size, &bytes));
  memcpy(&size, bytes.data, sizeof size);
  TFRT_TRY(take_checked(records, size, &bytes));
  const Tfrt__PredictionLog *log;
  TFRT_TRY(tfrt_proto_unpack(arena, &tfrt__prediction_log__descriptor, bytes, (void *)&log));
  if (log->predict_log && log->predict_log->request)
    return read_tensors(arena, log->predict_log->request, out_request);
  const Tfrt__ExampleLog *examples = log->classify_log ? log->classify_log : log->regress_log;
  return examples && examples->request ? read_examples(arena, examples->request, out_request)
                                       : NULL;
}

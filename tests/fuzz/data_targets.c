/* The targets whose input is data for a model. Each succeeds if any of its ways to read does. */
#include "api/runtime.h"
#include "fuzz/support.h"
#include "import/warm_up.h"
#include "npy.h"
#include "request.h"

/* Success if either is one. */
static tfrt_status either(tfrt_status first, tfrt_status second) {
  tfrt_status_release(second);
  if (second) return first;
  tfrt_status_release(first);
  return NULL;
}

static tfrt_status call_each_signature(const fuzz_session *session, tfrt_bytes string) {
  tfrt_tensor *input;
  TFRT_TRY(
      tfrt_tensor_create_strings(session->runtime, NULL, 0, &string.data, &string.size, 1, &input));
  const tfrt_model *program = session->programs[0];
  tfrt_status status = fuzz_call(tfrt_model_signature(program, 0), &input, 1);
  for (size_t i = 1; i < tfrt_model_signature_count(program); i++)
    status = either(status, fuzz_call(tfrt_model_signature(program, i), &input, 1));
  tfrt_tensor_release(input);
  return status;
}

static char *put_checked(char *to, tfrt_bytes bytes) {
  uint32_t checksum = fuzz_checksum(bytes);
  return mempcpy(mempcpy(to, bytes.data, bytes.size), &checksum, sizeof checksum);
}

static tfrt_status read_as_warm_up_record(const fuzz_session *session, tfrt_bytes input) {
  tfrt_arena arena = tfrt_arena_make(session->runtime->engine.memory);
  uint64_t size = input.size;
  char *start;
  TFRT_TRY(TFRT_ARENA_NEW(&arena, start, sizeof size + size + 2 * sizeof(uint32_t)));
  char *end = put_checked(put_checked(start, (tfrt_bytes){(char *)&size, sizeof size}), input);
  tfrt_warm_up_request logged;
  tfrt_status status =
      tfrt_take_warm_up_request(&arena, &(tfrt_bytes){start, (size_t)(end - start)}, &logged);
  if (!status && !logged.signature) status = tfrt_invalid("it holds no request");
  tfrt_arena_deinit(&arena);
  return status;
}

static tfrt_status run_example(const fuzz_session *session, tfrt_bytes input) {
  tfrt_status status = call_each_signature(session, input);
  return either(status, read_as_warm_up_record(session, input));
}

static tfrt_status run_vocabulary(const fuzz_session *session, tfrt_bytes input) {
  fuzz_path file = fuzz_write(session, "words.txt", input);
  return call_each_signature(session, tfrt_bytes_of(file.text));
}

static tfrt_status read_request(const fuzz_session *session, tfrt_model *model, tfrt_bytes text) {
  host owner = {.given = &(settings){0}, .runtime = session->runtime, .model = model};
  owner.batching = batching_create(owner.given);
  request parsed;
  tfrt_status status = request_from_json(&owner, text.data, text.size, &parsed);
  request_deinit(&parsed);
  batching_destroy(owner.batching, NULL);
  return status;
}

static tfrt_status run_request(const fuzz_session *session, tfrt_bytes input) {
  tfrt_arena arena = tfrt_arena_make(session->runtime->engine.memory);
  /* The parser needs a NUL after the text. */
  tfrt_bytes text = {tfrt_arena_copy(&arena, input.data, input.size), input.size};
  if (!text.data) return tfrt_out_of_memory();
  tfrt_status status = read_request(session, session->programs[0], text);
  status = either(status, read_request(session, session->programs[1], text));
  tfrt_arena_deinit(&arena);
  return status;
}

static tfrt_status read_array(const fuzz_session *session, const char *path, tfrt_dtype dtype) {
  tfrt_tensor *tensor;
  TFRT_TRY(npy_read(session->runtime, path, dtype, &tensor));
  tfrt_tensor_release(tensor);
  return NULL;
}

/* Reads it as it is, and as the dtype that its size chooses. */
static tfrt_status run_npy(const fuzz_session *session, tfrt_bytes input) {
  fuzz_path file = fuzz_write(session, "array.npy", input);
  tfrt_status status = read_array(session, file.text, TFRT_NO_DTYPE);
  return either(status, read_array(session, file.text, (tfrt_dtype)(1 + input.size % TFRT_UINT64)));
}

const fuzz_target fuzz_example = {"example", FUZZ_PROTO, run_example,
                                  .programs = {"fuzz/example.mlir"}};
const fuzz_target fuzz_vocabulary = {"vocabulary", FUZZ_TEXT, run_vocabulary,
                                     .programs = {"fuzz/vocabulary.mlir"}};
const fuzz_target fuzz_request = {"request", FUZZ_TEXT, run_request,
                                  .programs = {"tools/signatures.mlir", "tools/echo.pbtxt"}};
const fuzz_target fuzz_npy = {"npy", FUZZ_TEXT, run_npy};

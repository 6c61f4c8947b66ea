/* Gives inputs to a target in a runtime that it keeps, and watches for leaks. */
#include <stdlib.h>

#include "api/runtime.h"
#include "fuzz/support.h"

static const fuzz_target *const targets[] = {
    &fuzz_saved_model, &fuzz_graph_def,  &fuzz_text_proto, &fuzz_mlir, &fuzz_checkpoint,
    &fuzz_example,     &fuzz_vocabulary, &fuzz_request,    &fuzz_npy,  &fuzz_kernel};

/* The runtime has no workers, so a plain count will do. */
static void *allocate_counted(void *held, size_t size) {
  void *block = malloc(size);
  if (block) *(size_t *)held += size;
  return block;
}

static void free_counted(void *held, void *block, size_t size) {
  *(size_t *)held -= size;
  free(block);
}

static void start_runtime(fuzz_session *session) {
  tfrt_runtime_options options = {sizeof options,
                                  .user_data = &session->held,
                                  .worker_count = TFRT_NO_WORKERS,
                                  .allocate = allocate_counted,
                                  .deallocate = free_counted,
                                  .memory_limit = 32 << 20,
                                  .max_tensor_bytes = 64 << 10,
                                  .max_regex_steps = 100000,
                                  .fallback = "off"};
  fuzz_insist_ok(tfrt_runtime_create(&options, &session->runtime));
  for (size_t i = 0; i < FUZZ_MOST_PROGRAMS && session->target->programs[i]; i++) {
    tfrt_model_options trusted = {sizeof trusted, .allow_any_file = true};
    fuzz_path path = fuzz_join(TEST_DATA "/..", session->target->programs[i]);
    fuzz_insist_ok(tfrt_model_load(session->runtime, path.text, &trusted, &session->programs[i]));
  }
  session->held_at_rest = TFRT_MAX(session->held_at_rest, session->held);
}

void fuzz_session_init(fuzz_session *session, const char *target, const char *folder) {
  *session = (fuzz_session){.folder = folder};
  for (size_t i = 0; i < TFRT_COUNT_OF(targets); i++) {
    if (strcmp(targets[i]->name, target) == 0) session->target = targets[i];
  }
  fuzz_insist(session->target, "there is no such target");
  start_runtime(session);
  if (session->target->furnish) session->target->furnish(session);
}

void fuzz_session_deinit(fuzz_session *session) {
  for (size_t i = 0; i < FUZZ_MOST_PROGRAMS; i++) tfrt_model_release(session->programs[i]);
  tfrt_runtime_release(session->runtime);
  fuzz_insist(session->held == 0, "memory leaked");
}

tfrt_status fuzz_session_run(fuzz_session *session, tfrt_bytes input) {
  tfrt_status status = session->target->run(session, input);
  tfrt_engine_trim(&session->runtime->engine);
  /* What stays behind is a leak or a cache, and only releasing everything tells which. A program
   * keeps frames and subgraphs, so it may go on until it has grown by much. */
  if (session->held > session->held_at_rest + (session->programs[0] ? 1 << 20 : 0)) {
    fuzz_session_deinit(session);
    start_runtime(session);
  }
  return status;
}

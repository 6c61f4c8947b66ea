/* libFuzzer's entry points. tests/fuzz/run sets the variables that they read. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "executor/call.h"
#include "fuzz/mutate.h"
#include "fuzz/support.h"
#include "fuzz/watchdog.h"

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t max_size, unsigned seed);

static fuzz_session session;
static tfrt_arena arena;
static TFRT_VECTOR(tfrt_bytes) words;

/* A dictionary has a word on each line, in quotes. */
static tfrt_status read_words(const char *path) {
  tfrt_bytes file;
  TFRT_TRY(tfrt_file_read_all(&arena, path, &file));
  for (const char *line = file.data, *end; (end = strchr(line, '\n')); line = end + 1)
    TFRT_TRY(TFRT_PUSH(&arena, &words, ((tfrt_bytes){line + 1, (size_t)(end - line) - 2})));
  return NULL;
}

static tfrt_status list_ops(void) {
  const char *name;
  for (size_t i = 0; (name = fuzz_op_name(&session, i)); i++) {
    if (!strchr(name, '.')) TFRT_TRY(TFRT_PUSH(&arena, &words, tfrt_bytes_of(name)));
  }
  return NULL;
}

int LLVMFuzzerInitialize(const int *count, char ***arguments) {
  (void)count;
  (void)arguments;
  const char *target = getenv("TFRT_FUZZ_TARGET"), *folder = getenv("TFRT_FUZZ_FOLDER");
  const char *dictionary = getenv("TFRT_FUZZ_WORDS"), *seconds = getenv("TFRT_FUZZ_SECONDS");
  fuzz_insist(target && folder, "TFRT_FUZZ_TARGET and TFRT_FUZZ_FOLDER must be set");
  fuzz_session_init(&session, target, folder);
  tfrt_memory *memory;
  fuzz_insist_ok(tfrt_memory_create(NULL, &memory));
  arena = tfrt_arena_make(memory);
  if (session.target->form == FUZZ_OPS) fuzz_insist_ok(list_ops());
  if (dictionary) fuzz_insist_ok(read_words(dictionary));
  fuzz_watchdog_start(seconds ? strtod(seconds, NULL) : 0);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz_watchdog_note_progress();
  tfrt_status_release(fuzz_session_run(&session, (tfrt_bytes){(const char *)data, size}));
  return 0;
}

size_t LLVMFuzzerCustomMutator(char *data, size_t size, size_t max_size, unsigned seed) {
  fuzz_mutant mutant = {NULL, size, max_size, seed, words.items, words.count};
  mutant.data = data;
  fuzz_mutate(&mutant, session.target->form);
  return mutant.size;
}

/* A load has no deadline, and an initialiser that loops for ever is the model's own fault. The
 * linker sends the library's calls here, to give it one. */
__typeof__(tfrt_call_and_wait) call_and_wait __asm__("__real_tfrt_call_and_wait");
__typeof__(tfrt_call_and_wait) call_and_wait_briefly __asm__("__wrap_tfrt_call_and_wait");

tfrt_status call_and_wait_briefly(tfrt_engine *engine, const tfrt_callable *callable,
                                  int64_t deadline, tfrt_priority priority, tfrt_tensor **arguments,
                                  tfrt_tensor **results) {
  if (deadline == TFRT_NEVER) deadline = tfrt_deadline_after(10L * FUZZ_TIMEOUT_NS);
  return call_and_wait(engine, callable, deadline, priority, arguments, results);
}

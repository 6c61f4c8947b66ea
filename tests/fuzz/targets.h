/* What the fuzzer calls, and the test that replays its inputs. */
#pragma once

#include "base/bytes.h"
#include "tfrt_fallback/tfrt_fallback.h"

typedef struct fuzz_session fuzz_session;

/* What an input is made of, which decides how it is best mutated. */
typedef enum { FUZZ_BYTES, FUZZ_TEXT, FUZZ_PROTO, FUZZ_OPS } fuzz_form;

enum { FUZZ_MOST_PROGRAMS = 2 };

typedef struct {
  const char *name;
  fuzz_form form;
  tfrt_status (*run)(const fuzz_session *session, tfrt_bytes input);
  void (*furnish)(const fuzz_session *session); /* Fills the folder, once. May be NULL. */
  const char *programs[FUZZ_MOST_PROGRAMS];     /* Below tests/. They are loaded for `run`. */
} fuzz_target;

extern const fuzz_target fuzz_saved_model, fuzz_graph_def, fuzz_text_proto, fuzz_mlir,
    fuzz_checkpoint, fuzz_example, fuzz_vocabulary, fuzz_request, fuzz_npy, fuzz_kernel;

/* What the inputs of a target share, since setting it up would take most of their time. */
struct fuzz_session {
  const fuzz_target *target;
  const char *folder; /* For the target's files. */
  tfrt_runtime *runtime;
  tfrt_model *programs[FUZZ_MOST_PROGRAMS];
  size_t held, held_at_rest; /* Bytes. */
};

/* These three abort if there is no such target, or if memory leaks. */
void fuzz_session_init(fuzz_session *session, const char *target, const char *folder);
void fuzz_session_deinit(fuzz_session *session);
/* Returns what the library said. */
tfrt_status fuzz_session_run(fuzz_session *session, tfrt_bytes input);

/* The ops that the target `kernel` can call, in order of name, some twice. NULL past the end. */
const char *fuzz_op_name(const fuzz_session *session, size_t index);

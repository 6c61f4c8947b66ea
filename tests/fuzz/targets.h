/* What the fuzzers call, and the test that replays their inputs. */
#pragma once

#include "base/bytes.h"
#include "tfrt_fallback/tfrt_fallback.h"

typedef struct {
  tfrt_runtime *runtime;
  const char *folder; /* For the target's files. */
  tfrt_bytes input;
} fuzz_case;

/* Gives the input to the target of that name, in a runtime of its own, and returns what the library
 * said. Aborts if there is no such target, or if memory leaks. */
tfrt_status fuzz_run(const char *target, const char *folder, tfrt_bytes input);

/* The input chooses an op, its attributes, and the shapes and values of its inputs. */
tfrt_status fuzz_kernel(const fuzz_case *given);

/* What several targets use. A failure of the harness itself aborts. */
#pragma once

#include <limits.h>

#include "base/status.h"
#include "fuzz/targets.h"

enum { FUZZ_MOST_PORTS = 24, FUZZ_TIMEOUT_NS = 20000000 };

void fuzz_insist(bool holds, const char *what);
void fuzz_insist_ok(tfrt_status status);

typedef struct {
  char text[PATH_MAX];
} fuzz_path;

fuzz_path fuzz_join(const char *folder, const char *name);

/* `name` is in the session's folder, and `fixture` below tests/data. */
fuzz_path fuzz_write(const fuzz_session *session, const char *name, tfrt_bytes bytes);
void fuzz_copy(const fuzz_session *session, const char *name, const char *fixture);

/* Runs it for a short time, and drops the outputs. */
tfrt_status fuzz_call(const tfrt_signature *signature, tfrt_tensor **inputs, size_t count);

/* The checksum of `bytes`, as TensorFlow's files store it. */
uint32_t fuzz_checksum(tfrt_bytes bytes);

#include "fuzz/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "api/runtime.h"
#include "base/file.h"
#include "import/checkpoint/crc32c.h"

void fuzz_insist(bool holds, const char *what) {
  if (holds) return;
  (void)fprintf(stderr, "fuzz: %s\n", what);
  abort();
}

void fuzz_insist_ok(tfrt_status status) { fuzz_insist(!status, tfrt_status_message(status)); }

fuzz_path fuzz_join(const char *folder, const char *name) {
  fuzz_path joined;
  int size = snprintf(joined.text, sizeof joined.text, "%s/%s", folder, name);
  fuzz_insist(size < PATH_MAX, "a path is too long");
  return joined;
}

fuzz_path fuzz_write(const fuzz_session *session, const char *name, tfrt_bytes bytes) {
  fuzz_path path = fuzz_join(session->folder, name);
  for (char *end = path.text + strlen(session->folder); (end = strchr(end + 1, '/')); *end = '/') {
    *end = '\0';
    (void)mkdir(path.text, S_IRWXU);
  }
  FILE *file = fopen(path.text, "wb");
  fuzz_insist(file && fwrite(bytes.data, 1, bytes.size, file) == bytes.size && fclose(file) == 0,
              "cannot write a file");
  return path;
}

void fuzz_copy(const fuzz_session *session, const char *name, const char *fixture) {
  tfrt_arena arena = tfrt_arena_make(session->runtime->engine.memory);
  tfrt_bytes bytes;
  fuzz_insist_ok(tfrt_file_read_all(&arena, fuzz_join(TEST_DATA, fixture).text, &bytes));
  fuzz_write(session, name, bytes);
  tfrt_arena_deinit(&arena);
}

tfrt_status fuzz_call(const tfrt_signature *signature, tfrt_tensor **inputs, size_t count) {
  tfrt_tensor *outputs[FUZZ_MOST_PORTS];
  size_t output_count = tfrt_signature_output_count(signature);
  TFRT_REQUIRE(output_count <= FUZZ_MOST_PORTS, "too many outputs to try");
  tfrt_run_options options = {sizeof options, .timeout_ns = FUZZ_TIMEOUT_NS};
  TFRT_TRY(tfrt_signature_run(signature, &options, inputs, count, outputs, output_count));
  for (size_t i = 0; i < output_count; i++) tfrt_tensor_release(outputs[i]);
  return NULL;
}

uint32_t fuzz_checksum(tfrt_bytes bytes) {
  return tfrt_crc32c_mask(tfrt_crc32c(0, bytes.data, bytes.size));
}

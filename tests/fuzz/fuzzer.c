/* libFuzzer's entry point. tests/fuzz/run sets the two variables. */
#include <stdlib.h>

#include "fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *target = getenv("TFRT_FUZZ_TARGET"), *folder = getenv("TFRT_FUZZ_FOLDER");
  if (!target || !folder) abort();
  tfrt_status_release(fuzz_run(target, folder, (tfrt_bytes){(const char *)data, size}));
  return 0;
}

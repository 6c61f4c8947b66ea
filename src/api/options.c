#include "api/options.h"

enum { LARGEST_STRUCT = 4096 };

tfrt_status tfrt_options_convert(const void *given, void *out_options, size_t size) {
  memset(out_options, 0, size);
  size_t given_size = *(const size_t *)given;
  TFRT_REQUIRE(given_size >= sizeof given_size && given_size <= LARGEST_STRUCT,
               "struct_size is %zu; set it to the size of its struct", given_size);
  for (size_t i = size; i < given_size; i++) {
    if (((const char *)given)[i] == 0) continue;
    return tfrt_status_create(TFRT_UNIMPLEMENTED, "an option is set that version %s lacks",
                              tfrt_version());
  }
  memcpy(out_options, given, TFRT_MIN(size, given_size));
  return NULL;
}

void tfrt_struct_fill(void *hosts, const void *ours, size_t size) {
  size = TFRT_MIN(size, *(const size_t *)hosts);
  if (size > sizeof size) memcpy((size_t *)hosts + 1, (const size_t *)ours + 1, size - sizeof size);
}

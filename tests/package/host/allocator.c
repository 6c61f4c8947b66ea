/* Prints which allocator is live. */
#include <stdio.h>
#include <tfrt_fallback/tfrt_fallback.h>

int main(void) {
  tfrt_runtime *runtime;
  tfrt_status status = tfrt_runtime_create(NULL, &runtime);
  puts(status ? tfrt_status_message(status) : tfrt_runtime_allocator(runtime));
  tfrt_status_release(status);
  tfrt_runtime_release(runtime);
  return 0;
}

/* TF_Buffer. */
#include "buffer.h"

#include <string.h>

static void free_data(void *data, size_t size) {
  (void)size;
  free(data);
}

tfrt_status compat_buffer_fill(TF_Buffer *buffer, const void *data, size_t size) {
  REQUIRE(!buffer->data, "the TF_Buffer to fill is not empty");
  char *copy;
  TRY(NEW(copy, size));
  if (size) memcpy(copy, data, size);
  *buffer = (TF_Buffer){copy, size, free_data};
  return NULL;
}

TF_Buffer *TF_NewBuffer(void) { return calloc(1, sizeof(TF_Buffer)); }

TF_Buffer *TF_NewBufferFromString(const void *data, size_t size) {
  TF_Buffer *buffer = TF_NewBuffer();
  if (buffer && compat_report(NULL, compat_buffer_fill(buffer, data, size))) return buffer;
  free(buffer);
  return NULL;
}

TF_Buffer TF_GetBuffer(TF_Buffer *buffer) { return *buffer; }

void TF_DeleteBuffer(TF_Buffer *buffer) {
  if (buffer && buffer->data_deallocator)
    buffer->data_deallocator((void *)buffer->data, buffer->length);
  free(buffer);
}

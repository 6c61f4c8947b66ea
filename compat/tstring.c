/* TF_TString. Callers inline these functions too, so the layout and the use of malloc are fixed. */
#include <stdlib.h>
#include <string.h>

#include "tensorflow_api.h"

enum { SMALL, LARGE, OFFSET, VIEW };
enum { KIND_BITS = 2, SMALL_CAPACITY = 22 };

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && sizeof(TF_TString) == 24,
               "TensorFlow lays strings out differently on this machine");

void TF_StringInit(TF_TString *string) { memset(string, 0, sizeof *string); }

int TF_StringGetType(const TF_TString *string) { return string->small.size & VIEW; }

void TF_StringDealloc(TF_TString *string) {
  if (TF_StringGetType(string) != LARGE) return;
  free(string->large.data);
  TF_StringInit(string);
}

/* Without memory the string becomes empty. `data` may point into it. */
void TF_StringCopy(TF_TString *string, const char *data, size_t size) {
  TF_TString copy;
  TF_StringInit(&copy);
  char *block = size > SMALL_CAPACITY ? malloc(size + 1) : NULL;
  if (block) {
    memcpy(block, data, size);
    block[size] = '\0';
    copy.large.size = size << KIND_BITS | LARGE;
    copy.large.capacity = size;
    copy.large.data = block;
  } else if (size > 0 && size <= SMALL_CAPACITY) {
    copy.small.size = (uint8_t)(size << KIND_BITS | SMALL);
    memcpy(copy.small.data, data, size);
  }
  TF_StringDealloc(string);
  *string = copy;
}

void TF_StringAssignView(TF_TString *string, const char *data, size_t size) {
  TF_StringDealloc(string);
  string->view.size = size << KIND_BITS | VIEW;
  string->view.data = data;
}

const char *TF_StringGetDataPointer(const TF_TString *string) {
  switch (TF_StringGetType(string)) {
    case SMALL: return string->small.data;
    case LARGE: return string->large.data;
    case OFFSET: return (const char *)string + string->offset.distance;
    default: return string->view.data;
  }
}

size_t TF_StringGetSize(const TF_TString *string) {
  switch (TF_StringGetType(string)) {
    case SMALL: return string->small.size >> KIND_BITS;
    case OFFSET: return string->offset.size >> KIND_BITS;
    default: return string->large.size >> KIND_BITS;
  }
}

size_t TF_StringGetCapacity(const TF_TString *string) {
  switch (TF_StringGetType(string)) {
    case SMALL: return SMALL_CAPACITY;
    case LARGE: return string->large.capacity;
    default: return 0;
  }
}

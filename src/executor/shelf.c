#include "executor/shelf.h"

tfrt_status tfrt_shelf_init(tfrt_shelf *shelf, tfrt_memory *memory, size_t capacity) {
  unsigned count = 1;
  while (count < capacity) count *= 2;
  *shelf = (tfrt_shelf){tfrt_allocate_aligned(memory, count, sizeof *shelf->spots), count - 1};
  return shelf->spots ? NULL : tfrt_out_of_memory();
}

void tfrt_shelf_clear(const tfrt_shelf *shelf, void (*destroy)(void *item)) {
  for (unsigned i = 0; shelf->spots && i <= shelf->mask; i++) {
    void *item = tfrt_shelf_spot_take(&shelf->spots[i]);
    if (item) destroy(item);
  }
}

void tfrt_shelf_deinit(tfrt_shelf *shelf, void (*destroy)(void *item)) {
  tfrt_shelf_clear(shelf, destroy);
  tfrt_free(shelf->spots);
  shelf->spots = NULL;
}

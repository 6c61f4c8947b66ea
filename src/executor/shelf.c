#include "executor/shelf.h"

tfrt_status tfrt_shelf_init(tfrt_shelf *shelf, tfrt_memory *memory, size_t capacity) {
  unsigned count = 1;
  while (count < capacity) count *= 2;
  *shelf = (tfrt_shelf){tfrt_allocate_aligned(memory, count, sizeof *shelf->spots), count - 1};
  return shelf->spots ? NULL : tfrt_out_of_memory();
}

/* Acquire, with the release in tfrt_shelf_put: the item is as its last user left it. */
static void *take_from(tfrt_shelf_spot *spot) {
  if (!atomic_load_explicit(&spot->item, memory_order_relaxed)) return NULL;
  return atomic_exchange_explicit(&spot->item, NULL, memory_order_acquire);
}

void tfrt_shelf_clear(const tfrt_shelf *shelf, void (*destroy)(void *item)) {
  for (unsigned i = 0; shelf->spots && i <= shelf->mask; i++) {
    void *item = take_from(&shelf->spots[i]);
    if (item) destroy(item);
  }
}

void tfrt_shelf_deinit(tfrt_shelf *shelf, void (*destroy)(void *item)) {
  tfrt_shelf_clear(shelf, destroy);
  tfrt_free(shelf->spots);
  shelf->spots = NULL;
}

void *tfrt_shelf_take(const tfrt_shelf *shelf) {
  unsigned own = tfrt_thread_number();
  for (unsigned i = 0; i <= shelf->mask; i++) {
    void *item = take_from(&shelf->spots[(own + i) & shelf->mask]);
    if (item) return item;
  }
  return NULL;
}

bool tfrt_shelf_put(const tfrt_shelf *shelf, void *item) {
  unsigned own = tfrt_thread_number();
  for (unsigned i = 0; i <= shelf->mask; i++) {
    tfrt_shelf_spot *spot = &shelf->spots[(own + i) & shelf->mask];
    void *none = NULL;
    if (!atomic_load_explicit(&spot->item, memory_order_relaxed) &&
        atomic_compare_exchange_strong_explicit(&spot->item, &none, item, memory_order_release,
                                                memory_order_relaxed)) {
      return true;
    }
  }
  return false;
}

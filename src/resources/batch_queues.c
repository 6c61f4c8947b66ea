/* A batcher's named queues, and reading their counters. */
#include "resources/batch_state.h"

tfrt_named_queue *tfrt_batcher_queue(tfrt_batcher *batcher, tfrt_bytes name) {
  tfrt_named_queue **link = &batcher->queues;
  for (; *link; link = &(*link)->next) {
    if (tfrt_bytes_equal((tfrt_bytes){(*link)->name, (*link)->name_size}, name)) return *link;
  }
  tfrt_named_queue *queue = *link =
      tfrt_allocate_zeroed(batcher->engine->memory, 1, sizeof *queue + name.size + 1);
  if (!queue) return NULL;
  queue->name_size = name.size;
  tfrt_copy(queue->name, name.data, name.size);
  return queue;
}

tfrt_status tfrt_batcher_add_queue(tfrt_batcher *batcher, tfrt_bytes name) {
  pthread_mutex_lock(&batcher->lock);
  tfrt_named_queue *queue = tfrt_batcher_queue(batcher, name);
  pthread_mutex_unlock(&batcher->lock);
  return queue ? NULL : tfrt_out_of_memory();
}

bool tfrt_batcher_counters(tfrt_batcher *batcher, size_t queue_index,
                           tfrt_batch_counters *out_counters) {
  pthread_mutex_lock(&batcher->lock);
  tfrt_named_queue *queue = batcher->queues;
  for (; queue && queue_index > 0; queue_index--) queue = queue->next;
  if (queue) {
    *out_counters = queue->counters;
    out_counters->struct_size = sizeof *out_counters;
    out_counters->container = out_counters->name = "";
    out_counters->queue = queue->name;
    out_counters->waiting_rows =
        (uint64_t)queue->waiting_rows[0] + (uint64_t)queue->waiting_rows[1];
  }
  pthread_mutex_unlock(&batcher->lock);
  return queue;
}

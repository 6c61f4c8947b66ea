/* The memory of a tape. */
#include "executor/tape/recording.h"
#include "tensor/block.h"

void *tfrt_tape_allocate(tfrt_taping *taping, size_t size) {
  enum { PIECE = 1024 };
  size_t alignment = TFRT_SMALLEST_BUFFER;
  while (alignment < TFRT_MIN(size, TFRT_CACHE_LINE)) alignment *= 2;
  if (size > taping->allowance) return NULL;
  if (size + alignment > (size_t)(taping->end - taping->free)) {
    size_t piece = TFRT_MAX(size + alignment, PIECE);
    char *start = tfrt_arena_allocate(&taping->tape->arena, 1, piece);
    if (!start) return NULL;
    taping->free = start;
    taping->end = start + piece;
  }
  char *data = taping->free + (-(uintptr_t)taping->free & (alignment - 1));
  taping->free = data + size;
  taping->allowance -= size;
  return data;
}

void *tfrt_tape_keep(tfrt_taping *taping, const void *data, size_t size) {
  void *copy = tfrt_tape_allocate(taping, size);
  return copy ? memcpy(copy, data, size) : NULL;
}

static tfrt_tape_buffer *take_buffer(tfrt_taping *taping, size_t size) {
  if (size > TFRT_LARGEST_BUFFER) return NULL;
  unsigned size_class = 0;
  while ((size_t)TFRT_SMALLEST_BUFFER << size_class < size) size_class++;
  tfrt_tape_buffer *buffer = taping->idle[size_class];
  if (buffer) {
    taping->idle[size_class] = buffer->next;
  } else {
    void *data = tfrt_tape_allocate(taping, (size_t)TFRT_SMALLEST_BUFFER << size_class);
    buffer = data ? tfrt_arena_allocate(&taping->scratch, 1, sizeof *buffer) : NULL;
    if (!buffer) return NULL;
    *buffer = (tfrt_tape_buffer){data, size_class};
  }
  buffer->holders = 1;
  return buffer;
}

static void give_buffer(tfrt_taping *taping, tfrt_tape_buffer *buffer) {
  if (--buffer->holders) return;
  buffer->next = taping->idle[buffer->size_class];
  taping->idle[buffer->size_class] = buffer;
}

void *tfrt_tape_temporary(tfrt_taping *taping, size_t size) {
  tfrt_tape_buffer *buffer = take_buffer(taping, size);
  if (!buffer) return NULL;
  buffer->next = taping->temporaries;
  taping->temporaries = buffer;
  return buffer->data;
}

void *tfrt_taping_scratch(tfrt_taping *taping, size_t count, size_t size) {
  return tfrt_arena_allocate(&taping->scratch, count, size);
}

void tfrt_tape_vacate_temporaries(tfrt_taping *taping) {
  for (tfrt_tape_buffer *buffer; (buffer = taping->temporaries);) {
    taping->temporaries = buffer->next;
    give_buffer(taping, buffer);
  }
}

bool tfrt_tape_place(tfrt_taping *taping, tfrt_tape_value *value, const tfrt_tensor *model,
                     size_t most_bytes) {
  size_t size = tfrt_tensor_size(model), header = tfrt_tensor_header_size(model->rank);
  if (!tfrt_dtype_in(model->dtype, TFRT_PLAIN_TYPES) || !size || size > most_bytes) return false;
  tfrt_tensor *form = tfrt_arena_allocate(&taping->tape->arena, 1, header);
  if (!form) return false;
  tfrt_tensor_init(form, tfrt_pool_class(header + TFRT_ALIGNMENT_SLACK + size), model->dtype,
                   model->rank, model->dims, model->count);
  value->buffer = value->is_given ? NULL : take_buffer(taping, size);
  form->data = value->buffer ? value->buffer->data : tfrt_tape_allocate(taping, size);
  if (form->data) value->form = form;
  return form->data;
}

void tfrt_tape_vacate(tfrt_taping *taping, tfrt_tape_value *value) {
  if (value->buffer) give_buffer(taping, value->buffer);
  value->buffer = NULL;
}

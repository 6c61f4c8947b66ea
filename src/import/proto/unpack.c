/* Runs protobuf-c on an arena. Large fields, such as weights, get blocks of their own, so that each
 * can be freed as soon as it has been converted. */
#include "import/proto/unpack.h"

enum { LARGE_FIELD = 32 * 1024, HEADER_SIZE = 16 };

/* Bytes of memory for each byte of a message, which is more than the emptiest one needs. But where
 * a message comes in many parts, protobuf-c copies all the earlier ones to merge each next one. */
enum { MAX_GROWTH = 512 };

typedef struct {
  tfrt_arena *arena;
  size_t allowance;
  bool is_exhausted, is_past_allowance;
} allocator_state;

/* The arena frees a large block through a cell, to which the block's header points back. */
static void free_cell(void *object) {
  void **cell = object;
  tfrt_free(*cell);
  *cell = NULL;
}

static void *allocate_large(tfrt_arena *arena, size_t size) {
  void **cell = tfrt_arena_allocate(arena, 1, sizeof *cell);
  if (!cell) return NULL;
  tfrt_status status = tfrt_arena_defer(arena, free_cell, cell);
  if (!status) *cell = tfrt_allocate(arena->memory, 1, HEADER_SIZE + size);
  tfrt_status_release(status);
  if (!*cell) return NULL;
  *(void ***)*cell = cell;
  return (char *)*cell + HEADER_SIZE;
}

static void *allocate(void *user_data, size_t size) {
  allocator_state *state = user_data;
  state->is_past_allowance |= size > state->allowance;
  if (state->is_past_allowance) return NULL;
  state->allowance -= size;
  void *block = size >= LARGE_FIELD ? allocate_large(state->arena, size)
                                    : tfrt_arena_allocate(state->arena, 1, size);
  if (!block) state->is_exhausted = true;
  return block;
}

static void leave_to_arena(void *user_data, void *block) {
  (void)user_data;
  (void)block;
}

void tfrt_proto_discard(ProtobufCBinaryData *field) {
  if (field->len >= LARGE_FIELD) free_cell(*(void ***)(void *)(field->data - HEADER_SIZE));
  *field = (ProtobufCBinaryData){0};
}

tfrt_status tfrt_proto_check_size(uint64_t size) {
  if (size <= INT32_MAX) return NULL;
  return tfrt_damaged("%llu bytes are past protobuf's limit of 2 GiB", (unsigned long long)size);
}

tfrt_status tfrt_proto_unpack(tfrt_arena *arena, const ProtobufCMessageDescriptor *type,
                              tfrt_bytes bytes, void *out_message) {
  TFRT_TRY(tfrt_proto_check_size(bytes.size));
  allocator_state state = {arena, MAX_GROWTH * (bytes.size + 1)};
  ProtobufCAllocator allocator = {allocate, leave_to_arena, &state};
  ProtobufCMessage *message = protobuf_c_message_unpack(
      type, &allocator, bytes.size, (const uint8_t *)(bytes.size ? bytes.data : ""));
  memcpy(out_message, (const void *)&message, sizeof(void *));
  if (state.is_exhausted) return tfrt_out_of_memory();
  if (state.is_past_allowance) {
    return tfrt_damaged("this %s gives one field in too many parts; write it once",
                        type->short_name);
  }
  if (message) return NULL;
  return tfrt_damaged("not a valid %s: it is damaged or cut off", type->short_name);
}

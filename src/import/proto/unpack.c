/* Runs protobuf-c on an arena. Large fields, such as weights, get blocks of their own, so that each
 * can be freed as soon as it has been converted. */
#include "import/proto/unpack.h"

enum { LARGE_FIELD = 32 * 1024, HEADER_SIZE = 16 };

typedef struct {
  tfrt_arena *arena;
  bool is_exhausted;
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

tfrt_status tfrt_proto_unpack(tfrt_arena *arena, const ProtobufCMessageDescriptor *type,
                              tfrt_bytes bytes, void *out_message) {
  if (bytes.size > INT32_MAX) {
    return tfrt_damaged("a %s of %zu bytes is past protobuf's limit of 2 GiB", type->short_name,
                        bytes.size);
  }
  allocator_state state = {arena};
  ProtobufCAllocator allocator = {allocate, leave_to_arena, &state};
  ProtobufCMessage *message = protobuf_c_message_unpack(
      type, &allocator, bytes.size, (const uint8_t *)(bytes.size ? bytes.data : ""));
  memcpy(out_message, (const void *)&message, sizeof(void *));
  if (state.is_exhausted) return tfrt_out_of_memory();
  if (message) return NULL;
  return tfrt_damaged("not a valid %s: it is damaged or cut off", type->short_name);
}

bool tfrt_take_varint(tfrt_bytes *bytes, uint64_t *out_value) {
  *out_value = 0;
  for (size_t i = 0; i < bytes->size && i < 10; i++) {
    uint8_t byte = (uint8_t)bytes->data[i];
    *out_value |= (uint64_t)(byte & 0x7F) << 7 * i;
    if (byte < 0x80) {
      *bytes = (tfrt_bytes){bytes->data + i + 1, bytes->size - i - 1};
      return true;
    }
  }
  return false;
}

/* TensorFlow's protobuf messages, to and from the host. */
#include "api/model.h"
#include "base/file.h"
#include "import/checkpoint/crc32c.h"
#include "import/format.h"
#include "import/proto/convert.h"
#include "packed_model.pb-c.h"
#include "tfrt_fallback/graph.h"

static tfrt_status check_unchanged(bool is_unchanged) {
  if (is_unchanged) return NULL;
  return tfrt_status_create(TFRT_DATA_LOSS, "the file has changed since it was loaded");
}

static tfrt_status find_in_binary(tfrt_arena *arena, tfrt_bytes file, size_t index,
                                  tfrt_bytes *out_bytes) {
  Tfrt__PackedSavedModel *model;
  TFRT_TRY(tfrt_proto_unpack(arena, &tfrt__packed_saved_model__descriptor, file, &model));
  TFRT_TRY(check_unchanged(index < model->n_meta_graphs));
  *out_bytes = tfrt_proto_bytes(model->meta_graphs[index]);
  return NULL;
}

/* Parsing skips the fields that we do not read, so a graph from here would have holes. */
static tfrt_status pack_from_text(tfrt_arena *arena, tfrt_bytes file, size_t index,
                                  tfrt_bytes *out_bytes) {
  Tfrt__SavedModel *model;
  TFRT_TRY(tfrt_proto_unpack_text(arena, &tfrt__saved_model__descriptor, file, &model));
  TFRT_TRY(check_unchanged(index < model->n_meta_graphs));
  const Tfrt__MetaGraphDef *whole = model->meta_graphs[index];
  Tfrt__MetaGraphDef part = TFRT__META_GRAPH_DEF__INIT;
  part.meta_info_def = whole->meta_info_def;
  if (part.meta_info_def) part.meta_info_def->stripped_op_list = NULL;
  part.signature_def = whole->signature_def;
  part.n_signature_def = whole->n_signature_def;
  uint8_t *packed;
  TFRT_TRY(TFRT_ARENA_NEW(arena, packed, protobuf_c_message_get_packed_size(&part.base)));
  *out_bytes = (tfrt_bytes){(const char *)packed, protobuf_c_message_pack(&part.base, packed)};
  return NULL;
}

static tfrt_status read_meta_graph(const tfrt_imported *imported, tfrt_arena *arena,
                                   tfrt_tensor **out_bytes) {
  const char *source = imported->module->source, *slash = strrchr(source, '/');
  const char *path =
      tfrt_arena_format(arena, "%s/%s", imported->folder, slash ? slash + 1 : source);
  if (!path) return tfrt_out_of_memory();
  tfrt_bytes file, bytes;
  tfrt_detected detected;
  TFRT_TRY(tfrt_file_read_all(arena, path, &file));
  TFRT_TRY(tfrt_detect_format(path, file, &detected));
  file = detected.contents;
  TFRT_TRY(check_unchanged(tfrt_crc32c(0, file.data, file.size) == imported->checksum));
  TFRT_TRY((detected.is_text ? pack_from_text : find_in_binary)(arena, file, imported->meta_graph,
                                                                &bytes));
  return tfrt_tensor_from(tfrt_memory_pool(arena->memory), TFRT_STRING, 0, NULL, &bytes, out_bytes);
}

tfrt_status tfrt_model_read_meta_graph(const tfrt_model *model, tfrt_tensor **out_bytes) {
  *out_bytes = NULL;
  const tfrt_imported *imported = &model->imported;
  TFRT_REQUIRE(imported->format == TFRT_FORMAT_SAVED_MODEL && imported->folder,
               "only a SavedModel that was loaded from its folder has a MetaGraphDef to read");
  tfrt_arena arena = tfrt_arena_make(model->runtime->engine.memory);
  tfrt_status status = read_meta_graph(imported, &arena, out_bytes);
  tfrt_arena_deinit(&arena);
  return tfrt_status_annotate(status, "'%s'", imported->module->source);
}

tfrt_status tfrt_tensor_from_proto(tfrt_runtime *runtime, const void *proto, size_t size,
                                   tfrt_tensor **out_tensor) {
  *out_tensor = NULL;
  TFRT_REQUIRE(proto || !size, "the TensorProto's data is NULL");
  tfrt_arena arena = tfrt_arena_make(runtime->engine.memory);
  Tfrt__TensorProto *message;
  tfrt_tensor *tensor;
  tfrt_status status = tfrt_proto_unpack(&arena, &tfrt__tensor_proto__descriptor,
                                         (tfrt_bytes){proto, size}, &message);
  if (!status) status = tfrt_convert_tensor(&arena, message, &tensor);
  if (!status) *out_tensor = tfrt_tensor_retain(tensor);
  tfrt_arena_deinit(&arena);
  return status;
}

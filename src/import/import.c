/* Reads a model's file, and hands it to the importer for its format. */
#include "import/import.h"

#include <limits.h>
#include <stdlib.h>

#include "base/file.h"
#include "import/checkpoint/crc32c.h"
#include "import/find_file.h"
#include "import/format.h"
#include "import/mlir/parser.h"
#include "import/saved_model/saved_model.h"

void tfrt_imported_deinit(tfrt_imported *imported) {
  tfrt_module_destroy(imported->module);
  tfrt_graph_destroy(imported->graph);
  *imported = (tfrt_imported){0};
}

/* `file` holds the contents. It is freed as soon as they have been unpacked. */
static tfrt_status import_graph(const tfrt_import_options *options, const tfrt_detected *detected,
                                tfrt_arena *file, tfrt_imported *imported) {
  bool is_saved_model = detected->format == TFRT_FORMAT_SAVED_MODEL;
  TFRT_TRY(tfrt_graph_create(options->memory, &imported->graph));
  void *message;
  TFRT_TRY((detected->is_text ? tfrt_proto_unpack_text : tfrt_proto_unpack)(
      &imported->graph->arena,
      is_saved_model ? &tfrt__saved_model__descriptor : &tfrt__graph_def__descriptor,
      detected->contents, (void *)&message));
  if (is_saved_model)
    imported->checksum = tfrt_crc32c(0, detected->contents.data, detected->contents.size);
  tfrt_arena_deinit(file);
  if (is_saved_model) return tfrt_import_saved_model(options, message, imported);
  TFRT_REQUIRE(((const Tfrt__GraphDef *)message)->n_node > 0,
               "this is no SavedModel or MLIR text, and as a GraphDef it has no nodes");
  return tfrt_graph_index(imported->graph, message);
}

static tfrt_status import_contents(const tfrt_import_options *options, tfrt_bytes contents,
                                   tfrt_arena *file, tfrt_imported *imported) {
  const char *source = imported->module->source;
  tfrt_detected detected;
  tfrt_status status = tfrt_detect_format(source, contents, &detected);
  imported->format = detected.format;
  if (!status && detected.format == TFRT_FORMAT_MLIR) {
    return tfrt_mlir_parse(imported->module, detected.contents);
  }
  if (!status) status = import_graph(options, &detected, file, imported);
  return source ? tfrt_status_annotate(status, "'%s'", source) : status;
}

/* Links to the file itself are not followed: its folder is where the user sees it. */
static tfrt_status find_folder(tfrt_arena *scratch, const char *file, tfrt_imported *imported) {
  const char *slash = strrchr(file, '/');
  const char *folder = slash ? tfrt_arena_copy(scratch, file, (size_t)(slash - file) + 1) : ".";
  char *absolute = tfrt_arena_allocate(scratch, PATH_MAX, 1);
  if (!folder || !absolute) return tfrt_out_of_memory();
  if (!realpath(folder, absolute)) {
    return tfrt_status_create(TFRT_NOT_FOUND, "cannot find the folder of '%s'", file);
  }
  imported->folder = tfrt_arena_copy(&imported->module->arena, absolute, strlen(absolute));
  return imported->folder ? NULL : tfrt_out_of_memory();
}

/* Spares reading gigabytes of what cannot load. */
static tfrt_status check_start(const tfrt_file *file) {
  char start[TFRT_SNIFFED_BYTES];
  if (file->size <= sizeof start) return NULL;
  TFRT_TRY(tfrt_file_read_at(file, 0, start, sizeof start));
  tfrt_detected detected;
  tfrt_status status = tfrt_detect_format(file->path, (tfrt_bytes){start, sizeof start}, &detected);
  if (!status && !detected.is_text) status = tfrt_proto_check_size(file->size);
  return tfrt_status_annotate(status, "'%s'", file->path);
}

static tfrt_status read_model_file(tfrt_arena *arena, const char *path, tfrt_bytes *out_contents) {
  tfrt_file file;
  TFRT_TRY(tfrt_file_open(&file, path));
  tfrt_status status = check_start(&file);
  tfrt_file_close(&file);
  return status ? status : tfrt_file_read_all(arena, path, out_contents);
}

static tfrt_status import_path(const tfrt_import_options *options, const char *path,
                               tfrt_arena *scratch, tfrt_imported *imported) {
  tfrt_module *module = imported->module;
  const char *file;
  tfrt_bytes contents;
  TFRT_TRY(tfrt_find_model_file(scratch, path, &file));
  TFRT_TRY(read_model_file(scratch, file, &contents));
  TFRT_TRY(find_folder(scratch, file, imported));
  module->source = tfrt_arena_copy(&module->arena, file, strlen(file));
  if (!module->source) return tfrt_out_of_memory();
  return import_contents(options, contents, scratch, imported);
}

/* From `path`, or if that is NULL from `bytes`. */
static tfrt_status import(const tfrt_import_options *options, const char *path, tfrt_bytes bytes,
                          tfrt_imported *imported) {
  *imported = (tfrt_imported){0};
  TFRT_TRY(tfrt_module_create(options->memory, &imported->module));
  tfrt_arena scratch = tfrt_arena_make(options->memory);
  tfrt_status status = options->define_ops
                           ? options->define_ops(options->define_ops_argument, imported->module)
                           : NULL;
  if (!status) {
    status = path ? import_path(options, path, &scratch, imported)
                  : import_contents(options, bytes, &scratch, imported);
  }
  tfrt_arena_deinit(&scratch);
  if (status) tfrt_imported_deinit(imported);
  return status;
}

tfrt_status tfrt_import_path(const tfrt_import_options *options, const char *path,
                             tfrt_imported *out_imported) {
  return import(options, path, (tfrt_bytes){0}, out_imported);
}

tfrt_status tfrt_import_bytes(const tfrt_import_options *options, tfrt_bytes bytes,
                              tfrt_imported *out_imported) {
  return import(options, NULL, bytes, out_imported);
}

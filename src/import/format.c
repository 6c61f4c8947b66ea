/* Finds a model's file, and tells its format from its contents. */
#include "import/format.h"

#include <dirent.h>

#include "base/file.h"

enum { SNIFFED_BYTES = 4096 };

#define EXPORT_KERAS "load it in Keras and call model.export(FOLDER) to get a SavedModel"
#define BARE_CHECKPOINT                                                                           \
  "a checkpoint, which holds weights but no graph to serve; restore it in TensorFlow and export " \
  "a SavedModel"

#define MAGIC(offset, text) offset, text, sizeof(text) - 1

static const struct {
  size_t offset;
  const char *magic;
  size_t size;
  const char *extension; /* Where both are given, both must fit. */
  const char *what;
} foreign_files[] = {
    {MAGIC(0, "PK\3\4"), ".keras", "a Keras archive; " EXPORT_KERAS},
    {MAGIC(0, "PK\3\4"), NULL, "a zip archive; unpack it or, if Keras wrote it, " EXPORT_KERAS},
    {MAGIC(0, "\x89HDF\r\n"), NULL, "a Keras HDF5 file; " EXPORT_KERAS},
    {MAGIC(2, "\0\0TFL3"), NULL,
     "a TensorFlow Lite model; run it with LiteRT, or load the SavedModel that it was made from"},
    {MAGIC(0, "ML\xEFR"), NULL, "MLIR bytecode; print it as text first, as mlir-opt does"},
    {MAGIC(0, "\x1F\x8B"), NULL, "a gzip archive; unpack it"},
    {MAGIC(257, "ustar"), ".tar", "a tar archive; unpack it"},
    {MAGIC(0, "\xFF\xFE"), NULL, "text in UTF-16; save it as UTF-8"},
    {MAGIC(0, "\xFE\xFF"), NULL, "text in UTF-16; save it as UTF-8"},
    {MAGIC(0, "model_checkpoint_path:"), NULL, BARE_CHECKPOINT},
    {MAGIC(0, "\n"), ".meta", "the MetaGraphDef of a training checkpoint; export a SavedModel"},
};

static bool has_at(tfrt_bytes bytes, size_t offset, const char *magic, size_t size) {
  return bytes.size >= offset + size && memcmp(bytes.data + offset, magic, size) == 0;
}

static bool ends_with(const char *text, const char *suffix) {
  size_t size = text ? strlen(text) : 0, suffix_size = strlen(suffix);
  return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

tfrt_status tfrt_refuse_lfs_pointer(tfrt_bytes bytes) {
  if (!has_at(bytes, MAGIC(0, "version https://git-lfs"))) return NULL;
  return tfrt_status_create(TFRT_DATA_LOSS,
                            "this is a Git LFS pointer, not the file itself; run 'git lfs pull'");
}

static tfrt_status refuse_foreign_file(const char *path, tfrt_bytes bytes) {
  TFRT_REQUIRE(bytes.size > 0, "the file is empty");
  TFRT_TRY(tfrt_refuse_lfs_pointer(bytes));
  for (size_t i = 0; i < TFRT_COUNT_OF(foreign_files); i++) {
    const char *extension = foreign_files[i].extension;
    bool fits =
        has_at(bytes, foreign_files[i].offset, foreign_files[i].magic, foreign_files[i].size);
    TFRT_REQUIRE(!fits || (extension && !ends_with(path, extension)), "this is %s",
                 foreign_files[i].what);
  }
  const char *name = path ? strrchr(path, '/') : NULL;
  bool is_index =
      bytes.size >= 8 && has_at(bytes, MAGIC(bytes.size - 8, "\x57\xFB\x80\x8B\x24\x75\x47\xDB"));
  TFRT_REQUIRE(!is_index && !(name && strstr(name, ".data-0")), "this is part of " BARE_CHECKPOINT);
  /* Both begin with a version in field 1, which for a SavedModel is 1. */
  bool is_onnx = bytes.size > 1 && bytes.data[0] == 8 && bytes.data[1] > 2;
  TFRT_REQUIRE(!is_onnx,
               "this is an ONNX model; run it with ONNX Runtime, or convert it to a "
               "SavedModel");
  return NULL;
}

/* A binary model has the tags of fields 1 and 2, which are control characters, near its start. */
static bool is_text(tfrt_bytes bytes) {
  for (size_t i = 0; i < TFRT_MIN(bytes.size, SNIFFED_BYTES); i++) {
    uint8_t c = (uint8_t)bytes.data[i];
    if (c == 0 || c == 0x08 || c == 0x12) return false;
  }
  return true;
}

/* The first word outside '#' comments, or else the first character. MLIR's aliases pass for
 * comments, which does no harm. */
static tfrt_bytes first_word(tfrt_bytes text) {
  const char *at = text.data, *end = at + text.size;
  for (bool in_comment = false; at < end; at++) {
    in_comment = *at == '#' || (in_comment && *at != '\n');
    if (!in_comment && (uint8_t)*at > ' ') break;
  }
  const char *start = at;
  while (at < end && (*at == '_' || (*at >= 'a' && *at <= 'z'))) at++;
  return (tfrt_bytes){start, (size_t)(at - start) + (at == start && at < end)};
}

tfrt_status tfrt_detect_format(const char *path, tfrt_bytes bytes, tfrt_detected *out_detected) {
  if (has_at(bytes, MAGIC(0, "\xEF\xBB\xBF"))) bytes = (tfrt_bytes){bytes.data + 3, bytes.size - 3};
  *out_detected = (tfrt_detected){TFRT_FORMAT_SAVED_MODEL, is_text(bytes), bytes};
  if (ends_with(path, "/saved_model.pb") && bytes.size == 0) return NULL;
  TFRT_TRY(refuse_foreign_file(path, bytes));
  if (!out_detected->is_text) {
    /* A graph begins with a node, or lacks any; a SavedModel with its version, or a meta graph. */
    bool is_saved =
        bytes.data[0] == 8 || (bytes.data[0] != '\n' && ends_with(path, "/saved_model.pb"));
    if (!is_saved) out_detected->format = TFRT_FORMAT_GRAPH_DEF;
    return NULL;
  }
  tfrt_bytes word = first_word(bytes);
  bool is_json =
      tfrt_bytes_is(word, "{") && !has_at(bytes, MAGIC((size_t)(word.data - bytes.data), "{-#"));
  TFRT_REQUIRE(!is_json, "this is JSON; a model is a SavedModel, a GraphDef or MLIR text");
  if (tfrt_bytes_is(word, "node") || tfrt_bytes_is(word, "library") ||
      tfrt_bytes_is(word, "versions")) {
    out_detected->format = TFRT_FORMAT_GRAPH_DEF;
  } else if (!tfrt_bytes_is(word, "saved_model_schema_version") &&
             !tfrt_bytes_is(word, "meta_graphs") && !ends_with(path, "/saved_model.pbtxt")) {
    out_detected->format = TFRT_FORMAT_MLIR;
  }
  return NULL;
}

/* Folders */

typedef struct {
  const char *highest_version; /* The name of a folder. */
  const char *model;           /* The name of something else that may be meant. */
  bool has_checkpoint;
} folder_survey;

static tfrt_status find_saved_model(tfrt_arena *arena, const char *folder, const char **out_file) {
  char *file = tfrt_arena_format(arena, "%s/saved_model.pbtxt", folder);
  if (!file) return tfrt_out_of_memory();
  char *extra = file + strlen(file) - strlen("txt");
  *extra = '\0';
  if (!tfrt_path_exists(file)) *extra = 't';
  *out_file = tfrt_path_exists(file) ? file : NULL;
  return NULL;
}

static bool is_higher(const char *number, const char *other) {
  number += strspn(number, "0");
  other += strspn(other, "0");
  size_t size = strlen(number), other_size = strlen(other);
  return size != other_size ? size > other_size : strcmp(number, other) > 0;
}

static tfrt_status survey_entry(tfrt_arena *arena, const char *folder, const char *name,
                                folder_survey *survey) {
  static const char *const extensions[] = {".pb", ".pbtxt", ".mlir",  ".keras",
                                           ".h5", ".onnx",  ".tflite"};
  const char *path = tfrt_arena_format(arena, "%s/%s", folder, name), *nested;
  if (!path) return tfrt_out_of_memory();
  name = path + strlen(folder) + 1;
  if (!name[strspn(name, "0123456789")] && tfrt_path_is_folder(path) &&
      (!survey->highest_version || is_higher(name, survey->highest_version))) {
    survey->highest_version = name;
  }
  TFRT_TRY(find_saved_model(arena, path, &nested));
  bool is_model = nested != NULL;
  for (size_t i = 0; i < TFRT_COUNT_OF(extensions); i++) is_model |= ends_with(name, extensions[i]);
  if (is_model && (!survey->model || strcmp(name, survey->model) < 0)) survey->model = name;
  survey->has_checkpoint |= ends_with(name, ".index");
  return NULL;
}

static tfrt_status survey_folder(tfrt_arena *arena, const char *folder, folder_survey *survey) {
  DIR *listing = opendir(folder);
  if (!listing) return tfrt_status_create(TFRT_PERMISSION_DENIED, "cannot list '%s'", folder);
  tfrt_status status = NULL;
  for (const struct dirent *entry; !status && (entry = readdir(listing));) {
    if (entry->d_name[0] != '.') status = survey_entry(arena, folder, entry->d_name, survey);
  }
  closedir(listing);
  return status;
}

tfrt_status tfrt_find_model_file(tfrt_arena *arena, const char *path, const char **out_file) {
  if (!tfrt_path_is_folder(path)) {
    *out_file = path;
    const char *index = tfrt_arena_format(arena, "%s.index", path);
    if (!index) return tfrt_out_of_memory();
    TFRT_REQUIRE(tfrt_path_exists(path) || !tfrt_path_exists(index), "'%s' is " BARE_CHECKPOINT,
                 path);
    return NULL;
  }
  TFRT_TRY(find_saved_model(arena, path, out_file));
  if (*out_file) return NULL;
  folder_survey survey = {0};
  TFRT_TRY(survey_folder(arena, path, &survey));
  if (survey.highest_version) {
    path = tfrt_arena_format(arena, "%s/%s", path, survey.highest_version);
    if (!path) return tfrt_out_of_memory();
    TFRT_TRY(find_saved_model(arena, path, out_file));
    if (*out_file) return NULL;
    survey = (folder_survey){0};
  }
  const char *hint = "";
  if (survey.has_checkpoint) hint = ", but " BARE_CHECKPOINT;
  if (survey.model) hint = tfrt_arena_format(arena, "; is '%s/%s' meant?", path, survey.model);
  if (!hint) return tfrt_out_of_memory();
  return tfrt_status_create(TFRT_NOT_FOUND, "'%s' holds no saved_model.pb or saved_model.pbtxt%s",
                            path, hint);
}

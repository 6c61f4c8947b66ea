#include "import/format.h"

enum { LEADING_BYTES = 8 };

#define EXPORT_KERAS "load it in Keras and call model.export(FOLDER) to get a SavedModel"
#define SIDE_FILE "only a note on a SavedModel; load the folder that holds it"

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
    {MAGIC(0, "model_checkpoint_path:"), NULL, TFRT_BARE_CHECKPOINT},
    {MAGIC(0, ""), ".meta", "the MetaGraphDef of a training checkpoint; export a SavedModel"},
    {MAGIC(0, ""), "keras_metadata.pb", SIDE_FILE},
};

static bool has_at(tfrt_bytes bytes, size_t offset, const char *magic, size_t size) {
  return bytes.size >= offset + size && memcmp(bytes.data + offset, magic, size) == 0;
}

tfrt_status tfrt_refuse_lfs_pointer(tfrt_bytes bytes) {
  if (!has_at(bytes, MAGIC(0, "version https://git-lfs"))) return NULL;
  return tfrt_status_create(TFRT_DATA_LOSS,
                            "this is a Git LFS pointer, not the file itself; run 'git lfs pull'");
}

static tfrt_status refuse_foreign_file(const char *name, tfrt_bytes bytes) {
  TFRT_REQUIRE(bytes.size > 0, "the file is empty");
  TFRT_TRY(tfrt_refuse_lfs_pointer(bytes));
  for (size_t i = 0; i < TFRT_COUNT_OF(foreign_files); i++) {
    const char *extension = foreign_files[i].extension;
    bool fits =
        has_at(bytes, foreign_files[i].offset, foreign_files[i].magic, foreign_files[i].size);
    TFRT_REQUIRE(!fits || (extension && !tfrt_ends_with(name, extension)), "this is %s",
                 foreign_files[i].what);
  }
  /* A graph, which begins with a node, may well have that name too. */
  TFRT_REQUIRE(bytes.data[0] == '\n' || !tfrt_ends_with(name, "fingerprint.pb"),
               "this is " SIDE_FILE);
  bool is_index =
      bytes.size >= 8 && has_at(bytes, MAGIC(bytes.size - 8, "\x57\xFB\x80\x8B\x24\x75\x47\xDB"));
  TFRT_REQUIRE(!is_index && !strstr(name, ".data-0"), "this is part of " TFRT_BARE_CHECKPOINT);
  /* Both begin with a version in field 1, which for a SavedModel is 1. */
  bool is_onnx = bytes.size > 1 && bytes.data[0] == 8 && bytes.data[1] > 2;
  TFRT_REQUIRE(!is_onnx,
               "this is an ONNX model; run it with ONNX Runtime, or convert it to a "
               "SavedModel");
  return NULL;
}

/* A binary model has the tags of fields 1 and 2, which are control characters, near its start.
 * A stray NUL further on is left for the text's parser, which can say where it is. */
static bool is_text(tfrt_bytes bytes) {
  for (size_t i = 0; i < TFRT_MIN(bytes.size, TFRT_SNIFFED_BYTES); i++) {
    uint8_t c = (uint8_t)bytes.data[i];
    if ((c == 0 && i < LEADING_BYTES) || c == 0x08 || c == 0x12) return false;
  }
  return true;
}

/* The first word outside '#' comments, or else the first character. MLIR's aliases pass for
 * comments, which does no harm. */
static tfrt_bytes first_word(tfrt_bytes text) {
  const char *at = text.data, *end = at + text.size;
  for (bool in_comment = false; at < end; at++) {
    in_comment = *at == '#' || (in_comment && *at != '\n' && *at != '\r');
    if (!in_comment && (uint8_t)*at > ' ') break;
  }
  const char *start = at;
  while (at < end && (*at == '_' || (*at >= 'a' && *at <= 'z'))) at++;
  return (tfrt_bytes){start, (size_t)(at - start) + (at == start && at < end)};
}

tfrt_status tfrt_detect_format(const char *path, tfrt_bytes bytes, tfrt_detected *out_detected) {
  const char *name = path ? basename(path) : "";
  if (has_at(bytes, MAGIC(0, "\xEF\xBB\xBF"))) bytes = (tfrt_bytes){bytes.data + 3, bytes.size - 3};
  *out_detected = (tfrt_detected){TFRT_FORMAT_SAVED_MODEL, is_text(bytes), bytes};
  if (strcmp(name, "saved_model.pb") == 0 && bytes.size == 0) return NULL;
  TFRT_TRY(refuse_foreign_file(name, bytes));
  if (!out_detected->is_text) {
    /* A graph begins with a node, or lacks any; a SavedModel with its version, or a meta graph. */
    bool is_saved =
        bytes.data[0] == 8 || (bytes.data[0] != '\n' && strcmp(name, "saved_model.pb") == 0);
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
             !tfrt_bytes_is(word, "meta_graphs") && strcmp(name, "saved_model.pbtxt") != 0) {
    out_detected->format = TFRT_FORMAT_MLIR;
  }
  return NULL;
}

/* Keeps TensorFlow's ops within the model's folder. The lists cover the ops of ir/op_def_table.inc;
 * no others run, except those that the host has loaded. */
#include "ops/fallback/guard.h"

#include <fnmatch.h>

#include "ops/file_access.h"

/* Ops that write files, read what no one path tells, run graphs that we cannot see, or reach the
 * network or the process. */
static const char *const REFUSED[] = {
    "*DatasetToTFRecord",
    "*LMDB*",
    "*MatchingFiles*",
    "*Mlir*",
    "*PyFunc*",
    "*Reader*",
    "*Snapshot?*",
    "*SqlDataset",
    "*TPU*",
    "CalibrationStatisticsSaver",
    "Collective*",
    "CreateSummary*Writer",
    "DataServiceDataset*",
    "DatasetFromGraph",
    "DeserializeIterator",
    "DistributedSave",
    "DumpTensor",
    "FileSystemSetConfiguration",
    "ImmutableConst",
    "LoadAndRemapMatrix",
    "LoadDataset",
    "MergeV2Checkpoints",
    "RecordInput",
    "RegisterDataset*",
    "RemoteCall",
    "Restore*",
    "Rpc*",
    "Save*",
    "Skipgram",
    "StoreMinibatchStatisticsInFdo",
    "WorkerHeartbeat",
    "WriteFile",
};

static const struct {
  const char *pattern;
  tfrt_file_inputs inputs;
} BY_INPUT[] = {
    {"ReadFile", {1}},
    {"TextLineDataset", {1}},
    {"TFRecordDataset*", {1}},
    {"FixedLengthRecordDataset*", {1}},
    {"*CSVDataset*", {1}},
    {"GenerateVocabRemapping", {2}},
    {"InitializeTableFromTextFile*", {1, .first = 1}},
    {"CacheDataset*", {1, .first = 1, .must_be_empty = true}},
};

/* These are harmless if the attribute is empty, or matches one of the two patterns. */
static const struct {
  const char *pattern, *attr, *harmless[2];
} BY_ATTR[] = {
    {"Debug[IN]*", "debug_urls", {"", ""}},
    {"DecodeProtoV2", "descriptor_source", {"local://", "bytes://*"}},
    {"EncodeProto", "descriptor_source", {"local://", "bytes://*"}},
    {"FixedUnigramCandidateSampler", "vocab_file", {"", ""}},
    {"PrintV2", "output_stream", {"std*", "log(*"}},
};

static bool matches(const char *pattern, const char *text) {
  return fnmatch(pattern, text, 0) == 0;
}

static bool is_refused(const char *name) {
  for (size_t i = 0; i < TFRT_COUNT_OF(REFUSED); i++) {
    if (matches(REFUSED[i], name)) return true;
  }
  return false;
}

static tfrt_file_inputs file_inputs(const char *name) {
  for (size_t i = 0; i < TFRT_COUNT_OF(BY_INPUT); i++) {
    if (matches(BY_INPUT[i].pattern, name)) return BY_INPUT[i].inputs;
  }
  return (tfrt_file_inputs){0};
}

static bool has_harmless_attrs(const char *name, tfrt_dict attrs) {
  for (size_t i = 0; i < TFRT_COUNT_OF(BY_ATTR); i++) {
    const tfrt_attr *attr = tfrt_dict_find(attrs, BY_ATTR[i].attr);
    if (!attr || !matches(BY_ATTR[i].pattern, name)) continue;
    if (attr->kind != TFRT_ATTR_STRING) return attr->kind == TFRT_ATTR_LIST && !attr->list.count;
    const char *text = attr->string.data;
    return !attr->string.size || (*text && (matches(BY_ATTR[i].harmless[0], text) ||
                                            matches(BY_ATTR[i].harmless[1], text)));
  }
  return true;
}

static bool ends_the_process(const char *name) { return strcmp(name, "Abort") == 0; }

bool tfrt_fallback_is_guarded(const char *name) {
  return ends_the_process(name) || is_refused(name) || file_inputs(name).count;
}

static tfrt_status refuse(const char *what) {
  return tfrt_status_create(TFRT_PERMISSION_DENIED,
                            "%s may reach outside the model's folder; if the model is trusted, set "
                            "allow_any_file (--allow-any-file)",
                            what);
}

tfrt_status tfrt_guard_op(const tfrt_environment *environment, const char *name, tfrt_dict attrs,
                          tfrt_file_inputs *out_inputs) {
  if (ends_the_process(name)) {
    return tfrt_status_create(TFRT_PERMISSION_DENIED, "%s would end the host's process", name);
  }
  if (out_inputs) *out_inputs = (tfrt_file_inputs){0};
  if (environment->allows_any_file) return NULL;
  tfrt_file_inputs inputs = file_inputs(name);
  if (is_refused(name) || !has_harmless_attrs(name, attrs) || (inputs.count && !out_inputs)) {
    return refuse(name);
  }
  if (out_inputs) *out_inputs = inputs;
  return NULL;
}

/* `scratch` is emptied for each path, as resolving one takes some kilobytes. */
static tfrt_status resolve_all(const tfrt_environment *environment, tfrt_file_inputs inputs,
                               tfrt_arena *kept, tfrt_arena *scratch, const tfrt_tensor *given,
                               tfrt_tensor **out_paths) {
  const tfrt_bytes *names = given->data;
  tfrt_bytes *paths;
  TFRT_TRY(TFRT_ARENA_NEW(kept, paths, (size_t)given->count));
  for (int64_t i = 0; i < given->count; i++) {
    if (inputs.must_be_empty && names[i].size) return refuse("writing a file");
    if (inputs.must_be_empty) continue;
    const char *real;
    TFRT_TRY(tfrt_resolve_model_file(environment, scratch, names[i], &real));
    paths[i] = (tfrt_bytes){tfrt_arena_copy(kept, real, strlen(real)), strlen(real)};
    if (!paths[i].data) return tfrt_out_of_memory();
    tfrt_arena_deinit(scratch);
  }
  return tfrt_tensor_from(tfrt_memory_pool(kept->memory), TFRT_STRING, given->rank, given->dims,
                          paths, out_paths);
}

tfrt_status tfrt_guard_paths(const tfrt_environment *environment, tfrt_file_inputs inputs,
                             const tfrt_tensor *given, tfrt_tensor **out_paths) {
  *out_paths = NULL;
  TFRT_REQUIRE(given->dtype == TFRT_STRING, "a file name is %s", tfrt_dtype_name(given->dtype));
  tfrt_arena kept = tfrt_arena_make(environment->engine->memory), scratch = kept;
  tfrt_status status = resolve_all(environment, inputs, &kept, &scratch, given, out_paths);
  tfrt_arena_deinit(&scratch);
  tfrt_arena_deinit(&kept);
  return status;
}

#include "import/find_file.h"

#include <dirent.h>

#include "base/file.h"
#include "import/format.h"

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
  for (size_t i = 0; i < TFRT_COUNT_OF(extensions); i++)
    is_model |= tfrt_ends_with(name, extensions[i]);
  if (is_model && (!survey->model || strcmp(name, survey->model) < 0)) survey->model = name;
  survey->has_checkpoint |= tfrt_ends_with(name, ".index");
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
    TFRT_REQUIRE(tfrt_path_exists(path) || !tfrt_path_exists(index),
                 "'%s' is " TFRT_BARE_CHECKPOINT, path);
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
  if (survey.has_checkpoint) hint = ", but " TFRT_BARE_CHECKPOINT;
  if (survey.model) hint = tfrt_arena_format(arena, "; is '%s/%s' meant?", path, survey.model);
  if (!hint) return tfrt_out_of_memory();
  return tfrt_status_create(TFRT_NOT_FOUND, "'%s' holds no saved_model.pb or saved_model.pbtxt%s",
                            path, hint);
}

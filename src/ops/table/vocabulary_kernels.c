/* Initialising a table from a vocabulary file, away from the workers. */
#include "base/file.h"
#include "ops/file_access.h"
#include "ops/io/blocking_kernel.h"
#include "ops/string/strings.h"
#include "ops/table/vocabulary.h"
#include "resources/table.h"

typedef struct {
  const tfrt_environment *environment;
  tfrt_vocabulary_format format;
} loader;

static tfrt_status loader_prepare(tfrt_node *node, void *state) {
  *(loader *)state = (loader){node->environment,
                              {.key_index = tfrt_node_int(node, "key_index"),
                               .value_index = tfrt_node_int(node, "value_index"),
                               .line_count = tfrt_node_int(node, "vocab_size"),
                               .offset = tfrt_node_int(node, "offset"),
                               .delimiter = tfrt_node_string(node, "delimiter")}};
  return NULL;
}

static tfrt_status fill(const loader *op, tfrt_arena *arena, tfrt_bytes name, tfrt_table *table,
                        tfrt_table_contents *current) {
  tfrt_vocabulary_format format = op->format;
  TFRT_TRY(tfrt_vocabulary_check(&format, &current->layout));
  const char *path;
  tfrt_bytes text;
  TFRT_TRY(tfrt_resolve_model_file(op->environment, arena, name, &path));
  TFRT_TRY(tfrt_file_read_all(arena, path, &text));
  if (current->is_initialized) {
    /* TensorFlow reads one line before it sees that there is nothing to do. */
    if (format.line_count != 0 && text.size) format.line_count = 1;
  } else if (tfrt_starts_with(text.data, "\xEF\xBB\xBF")) {
    tfrt_log(&op->environment->engine->logger, TFRT_LOG_WARNING,
             "'%s' starts with a byte order mark, which stays part of its first line, as it does "
             "in TensorFlow",
             path);
  }
  tfrt_table_contents *filled;
  TFRT_TRY(tfrt_contents_create_like(current, &filled));
  tfrt_status status = tfrt_vocabulary_read(&format, path, text, filled);
  if (status || current->is_initialized) {
    tfrt_contents_release(filled);
  } else {
    tfrt_table_initialize(table, filled);
  }
  return status;
}

static tfrt_status load(const void *state, tfrt_context *context) {
  const loader *op = state;
  tfrt_table *table;
  tfrt_bytes name;
  TFRT_TRY(tfrt_handle_open(tfrt_input(context, 0), &tfrt_table_class, &table));
  TFRT_TRY(tfrt_input_string(context, 1, "the file name", &name));
  tfrt_arena arena = tfrt_arena_make(op->environment->engine->memory);
  tfrt_table_hold hold;
  tfrt_status status = tfrt_table_open(table, &hold);
  if (!status) status = fill(op, &arena, name, table, hold.contents);
  tfrt_table_close(hold);
  tfrt_arena_deinit(&arena);
  return tfrt_status_annotate(status, "%s", TFRT_RESOURCE_TEXT(table));
}

static void loader_start(const void *state, tfrt_context *context) {
  tfrt_start_blocking(load, state, context);
}

#define LOADER .state_size = sizeof(loader), .prepare = loader_prepare, .start = loader_start

const tfrt_kernel_def tfrt_vocabulary_kernels[] = {
    {"InitializeTableFromTextFile", LOADER},
    {"InitializeTableFromTextFileV2", LOADER},
    {0},
};

/* Printing a model: as it was read, after chosen passes, or compiled. */
#include "tfrt_fallback/print.h"

#include "api/model.h"
#include "api/options.h"
#include "base/file.h"
#include "compiler/emit/emit.h"
#include "compiler/pipeline.h"
#include "import/format.h"
#include "import/graph/graph.h"
#include "import/mlir/parser.h"
#include "import/mlir/printer.h"
#include "ir/op_def.h"
#include "ops/fallback/fallback.h"

static const char separator[] = "// -----";

typedef struct {
  tfrt_runtime *runtime;
  const char *path;
  tfrt_print_options options;
  tfrt_write_fn *write;
  void *user_data;
  bool has_written;
} printing;

static tfrt_status cut_whole_graph(tfrt_model *model) {
  tfrt_module *module = model->imported.module;
  tfrt_graph *graph = model->imported.graph;
  TFRT_VECTOR(const char *) feeds = {0}, fetches = {0};
  for (size_t i = 0; i < tfrt_graph_node_count(graph); i++) {
    tfrt_graph_node node = tfrt_graph_node_at(graph, i);
    const tfrt_op_def *def;
    TFRT_TRY(tfrt_op_def_find(module, node.op, &def));
    bool is_fed = tfrt_is_placeholder(node.op);
    if (!is_fed && (node.is_consumed || (def && !def->output_count))) continue;
    const char *name = tfrt_arena_format(&module->arena, "%s:0", node.name);
    if (!name) return tfrt_out_of_memory();
    TFRT_TRY(is_fed ? TFRT_PUSH(&module->arena, &feeds, name)
                    : TFRT_PUSH(&module->arena, &fetches, name));
  }
  tfrt_subgraph whole = {sizeof whole, feeds.items, feeds.count, fetches.items, fetches.count};
  tfrt_op *function;
  return tfrt_graph_extract(graph, &whole, "main", module, &function);
}

static tfrt_status run_passes(tfrt_compilation *compilation, const char *names) {
  while (names && *names) {
    size_t size = strcspn(names, ",");
    TFRT_TRY(tfrt_run_pass(compilation, (tfrt_bytes){names, size}));
    names += size + (names[size] == ',');
  }
  return NULL;
}

/* In MLIR an entry point's shapes are binding, and in TensorFlow's own formats they are not. */
static tfrt_status loosen_entry_points(tfrt_module *module, bool keeps_shapes) {
  TFRT_FOR_EACH_FUNCTION (function, module) {
    tfrt_block *body = tfrt_function_body(function);
    for (size_t i = 0; !keeps_shapes && i < body->argument_count; i++) {
      body->arguments[i]->type = tfrt_unranked_type(body->arguments[i]->type.dtype);
    }
    TFRT_TRY(tfrt_op_remove_attr(module, function, "tfrt.checks_shapes"));
    const char *error = tfrt_op_text(function, "tfrt.error", NULL);
    if (error)
      return tfrt_status_create(TFRT_UNIMPLEMENTED, "'%s' cannot be compiled: %s",
                                tfrt_function_name(function), error);
  }
  return NULL;
}

/* Whoever loads the text chooses anew who runs each op. */
static tfrt_status withdraw_claims(tfrt_module *module) {
  TFRT_FOR_EACH_NESTED_OP (op, &module->body) {
    if (!tfrt_op_is_hosts(op) && !tfrt_starts_with(op->name, TFRT_FALLBACK_DIALECT)) continue;
    const char *name = strchr(op->name, '.') + 1;
    if (!strchr(name, '.')) name = tfrt_arena_format(&module->arena, "tf.%s", name);
    TFRT_TRY(name ? tfrt_op_rename(module, op, name) : tfrt_out_of_memory());
  }
  return NULL;
}

static tfrt_status compile(tfrt_model *model, const char *dialect) {
  tfrt_module *module = model->imported.module;
  TFRT_TRY(tfrt_model_initialize(model));
  TFRT_TRY(loosen_entry_points(module, model->imported.format == TFRT_FORMAT_MLIR));
  tfrt_compilation compilation = tfrt_model_compilation(model, module);
  TFRT_TRY(tfrt_run_stage(&compilation, TFRT_OPTIMIZE));
  TFRT_TRY(run_passes(&compilation, "skip-unused-restores,prune,embed-restores,prune"));
  bool is_lowered = strcmp(dialect, "tf") != 0;
  if (is_lowered) TFRT_TRY(tfrt_run_stage(&compilation, TFRT_LOWER));
  TFRT_TRY(run_passes(&compilation, "hoist,name-entry-points"));
  TFRT_TRY(withdraw_claims(module));
  if (!is_lowered) return NULL;
  return strcmp(dialect, "tfrt") == 0 ? tfrt_emit_tfrt(&compilation) : tfrt_emit_mlrt(&compilation);
}

static tfrt_status print_imported(printing *self, tfrt_model *model) {
  tfrt_module *module = model->imported.module;
  if (model->imported.format == TFRT_FORMAT_GRAPH_DEF) {
    if (!self->options.emit) tfrt_graph_allow_unordered_ops(model->imported.graph);
    TFRT_TRY(cut_whole_graph(model));
  }
  tfrt_compilation unloaded = tfrt_model_compilation(model, module);
  unloaded.environment = NULL;
  unloaded.usage = NULL;
  TFRT_TRY(run_passes(&unloaded, self->options.passes));
  if (self->options.emit) TFRT_TRY(compile(model, self->options.emit));
  tfrt_text text = tfrt_text_make(module->arena.memory);
  if (self->has_written) tfrt_text_format(&text, "%s\n", separator);
  tfrt_status status = tfrt_mlir_print(module, &text);
  if (!status) self->write(self->user_data, text.data, text.size);
  self->has_written |= !status;
  tfrt_text_deinit(&text);
  return status;
}

/* Of the whole file, or else of the MLIR text `part`. */
static tfrt_status print_one(printing *self, const tfrt_bytes *part) {
  tfrt_model *model;
  tfrt_status status = tfrt_model_import(self->runtime, part ? NULL : self->path,
                                         tfrt_bytes_of("module {}"), self->options.model, &model);
  if (!status && part) {
    model->imported.module->source = self->path;
    status = tfrt_mlir_parse(model->imported.module, *part);
  }
  if (!status) status = print_imported(self, model);
  tfrt_model_release(model);
  return status;
}

/* The text before a part is overwritten with its line ends, so that errors have the lines of the
 * file. */
static tfrt_status print_parts(printing *self, tfrt_arena *arena) {
  tfrt_bytes file;
  TFRT_TRY(tfrt_file_read_all(arena, self->path, &file));
  tfrt_detected detected;
  TFRT_TRY(
      tfrt_status_annotate(tfrt_detect_format(self->path, file, &detected), "'%s'", self->path));
  TFRT_REQUIRE(detected.format == TFRT_FORMAT_MLIR, "'%s' is no MLIR text, so it cannot be split",
               self->path);
  file = detected.contents;
  tfrt_status errors = NULL;
  const char *end = file.data + file.size;
  for (char *start = (char *)file.data, *next = start; next < end;) {
    char *from = next;
    do {
      char *line_end = memchr(next, '\n', (size_t)(end - next));
      next = line_end ? line_end + 1 : (char *)end;
    } while (next < end && !tfrt_starts_with(next, separator));
    tfrt_status error = print_one(self, &(tfrt_bytes){start, (size_t)(next - start)});
    if (error && errors) {
      tfrt_status both =
          tfrt_status_create(tfrt_status_code(errors), "%s\n%s", tfrt_status_message(errors),
                             tfrt_status_message(error));
      tfrt_status_release(errors);
      tfrt_status_release(error);
      errors = both;
    } else if (error) {
      errors = error;
    }
    size_t lines = (size_t)(from - start);
    for (const char *byte = from; byte < next; byte++) lines += *byte == '\n';
    start = memset(next - lines, '\n', lines);
  }
  return errors;
}

tfrt_status tfrt_print_model(tfrt_runtime *runtime, const char *path,
                             const tfrt_print_options *options, tfrt_write_fn *write,
                             void *user_data) {
  printing self = {runtime, path, .write = write, .user_data = user_data};
  TFRT_TRY(tfrt_options_read(options, &self.options, sizeof self.options));
  TFRT_REQUIRE(path && *path && write, "printing needs a path and a function to write with");
  const char *dialect = self.options.emit;
  TFRT_REQUIRE(!dialect || strcmp(dialect, "tf") == 0 || strcmp(dialect, "tfrt") == 0 ||
                   strcmp(dialect, "mlrt") == 0,
               "cannot emit '%s'; the dialects are tf, tfrt and mlrt", dialect);
  if (!self.options.split_input_file) return print_one(&self, NULL);
  tfrt_arena arena = tfrt_arena_make(runtime->engine.memory);
  tfrt_status status = print_parts(&self, &arena);
  tfrt_arena_deinit(&arena);
  return status;
}

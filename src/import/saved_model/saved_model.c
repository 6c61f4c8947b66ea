/* Chooses a SavedModel's meta graph, and imports its restore, its init op and its signatures. */
#include "import/saved_model/saved_model.h"

#include "base/file.h"
#include "base/text.h"

#define INIT_SIGNATURE "__saved_model_init_op"
#define TRAIN_SIGNATURE "__saved_model_train_op"

typedef struct {
  tfrt_importer importer;
  const Tfrt__MetaGraphDef *meta_graph;
  const char *folder; /* May be NULL. */
  tfrt_cut assets;    /* Only its strings. */
  tfrt_op *initializers[3];
  size_t initializer_count;
} loader;

/* Tags */

/* Takes the next tag off a comma-separated list. Its size is 0 at the end. */
static tfrt_bytes take_tag(const char **list) {
  const char *start = *list + strspn(*list, ", ");
  size_t size = strcspn(start, ",");
  *list = start + size;
  while (size > 0 && start[size - 1] == ' ') size--;
  return (tfrt_bytes){start, size};
}

static bool has_tags(const Tfrt__MetaGraphDef__MetaInfoDef *info, const char *wanted) {
  size_t count = info ? info->n_tags : 0;
  const char *rest = wanted;
  for (tfrt_bytes tag; (tag = take_tag(&rest)).size;) {
    size_t i = 0;
    while (i < count && !tfrt_bytes_is(tag, info->tags[i])) i++;
    if (i == count) return false;
  }
  for (size_t i = 0; i < count; i++) {
    rest = wanted;
    tfrt_bytes tag = take_tag(&rest);
    while (tag.size && !tfrt_bytes_is(tag, info->tags[i])) tag = take_tag(&rest);
    if (!tag.size) return false;
  }
  return true;
}

static tfrt_status no_such_tags(tfrt_memory *memory, const Tfrt__SavedModel *model,
                                const char *wanted) {
  tfrt_text sets = tfrt_text_make(memory);
  for (size_t i = 0; i < model->n_meta_graphs; i++) {
    const Tfrt__MetaGraphDef__MetaInfoDef *info = model->meta_graphs[i]->meta_info_def;
    tfrt_text_add(&sets, i ? ", '" : "'");
    for (size_t j = 0; info && j < info->n_tags; j++) {
      tfrt_text_format(&sets, "%s%s", j ? "," : "", info->tags[j]);
    }
    tfrt_text_add(&sets, "'");
  }
  tfrt_status status = tfrt_text_status(&sets);
  if (!status) {
    status =
        tfrt_status_create(TFRT_NOT_FOUND, "no graph has the tags '%s'; the model has %s", wanted,
                           model->n_meta_graphs ? tfrt_text_string(&sets) : "no graphs");
  }
  tfrt_text_deinit(&sets);
  return status;
}

/* Maps, in which the last of equal keys wins */

static const Tfrt__CollectionDef *find_collection(const Tfrt__MetaGraphDef *graph,
                                                  const char *key) {
  for (size_t i = graph->n_collection_def; i-- > 0;) {
    if (strcmp(graph->collection_def[i]->key, key) == 0) return graph->collection_def[i]->value;
  }
  return NULL;
}

static const Tfrt__SignatureDef *find_signature(const Tfrt__MetaGraphDef *graph, const char *key) {
  for (size_t i = graph->n_signature_def; i-- > 0;) {
    if (strcmp(graph->signature_def[i]->key, key) == 0) return graph->signature_def[i]->value;
  }
  return NULL;
}

/* Assets */

static tfrt_status path_in_folder(const loader *load, const char *subfolder, const char *name,
                                  const char **out_path) {
  if (!load->folder) {
    return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                              "a SavedModel with %s must be loaded from its folder", subfolder);
  }
  *out_path = tfrt_arena_format(load->importer.scratch, "%s/%s/%s", load->folder, subfolder, name);
  return *out_path ? NULL : tfrt_out_of_memory();
}

static bool leaves_folder(const char *name) {
  for (const char *part = name; *part; part += strspn(part, "/")) {
    size_t size = strcspn(part, "/");
    if (tfrt_bytes_is((tfrt_bytes){part, size}, "..")) return true;
    part += size;
  }
  return *name == '/';
}

static tfrt_status add_asset(loader *load, const Tfrt__AssetFileDef *asset) {
  if (leaves_folder(asset->filename)) {
    return tfrt_status_create(TFRT_PERMISSION_DENIED,
                              "the asset '%s' is outside the model's assets folder",
                              asset->filename);
  }
  TFRT_REQUIRE(asset->tensor_info, "the asset '%s' names no tensor", asset->filename);
  tfrt_cut_string feed = {asset->tensor_info->name};
  TFRT_TRY(path_in_folder(load, "assets", asset->filename, &feed.text));
  return TFRT_PUSH(load->importer.scratch, &load->assets.strings, feed);
}

static tfrt_status list_assets(loader *load) {
  const Tfrt__MetaGraphDef *graph = load->meta_graph;
  for (size_t i = 0; i < graph->n_asset_file_def; i++) {
    TFRT_TRY(add_asset(load, graph->asset_file_def[i]));
  }
  const Tfrt__CollectionDef *collection = find_collection(graph, "saved_model_assets");
  if (graph->n_asset_file_def || !collection || !collection->any_list) return NULL;
  for (size_t i = 0; i < collection->any_list->n_value; i++) {
    Tfrt__AssetFileDef *asset;
    TFRT_TRY(tfrt_proto_unpack(load->importer.scratch, &tfrt__asset_file_def__descriptor,
                               tfrt_proto_bytes(collection->any_list->value[i]->value), &asset));
    TFRT_TRY(add_asset(load, asset));
  }
  return NULL;
}

/* Initialisers */

static tfrt_status add_initializer(loader *load, tfrt_cut cut, const char *target,
                                   const char *stem) {
  cut.targets = &target;
  cut.target_count = 1;
  return tfrt_importer_cut(&load->importer, &cut, stem,
                           &load->initializers[load->initializer_count++]);
}

static tfrt_status add_restore(loader *load, const char **out_prefix) {
  const Tfrt__MetaGraphDef__SaverDef *saver = load->meta_graph->saver_def;
  if (!saver || !*saver->restore_op_name) return NULL;
  const char *index;
  TFRT_TRY(path_in_folder(load, "variables", "variables.index", &index));
  if (!tfrt_path_exists(index)) {
    return tfrt_status_create(TFRT_NOT_FOUND, "the model's variables are missing: there is no '%s'",
                              index);
  }
  TFRT_TRY(path_in_folder(load, "variables", "variables", out_prefix));
  tfrt_cut cut = load->assets;
  tfrt_cut_string feed = {saver->filename_tensor_name, *out_prefix};
  TFRT_TRY(TFRT_PUSH(load->importer.scratch, &cut.strings, feed));
  return tfrt_status_annotate(add_initializer(load, cut, saver->restore_op_name, "__restore"),
                              "the restore op");
}

static tfrt_status find_init_op(const Tfrt__MetaGraphDef *graph, const char **out_name) {
  *out_name = NULL;
  const Tfrt__SignatureDef *signature = find_signature(graph, INIT_SIGNATURE);
  for (size_t i = 0; signature && i < signature->n_outputs; i++) {
    const Tfrt__SignatureDef__Port *port = signature->outputs[i];
    if (port->value && strcmp(port->key, INIT_SIGNATURE) == 0) *out_name = port->value->name;
  }
  static const char *const keys[] = {"saved_model_main_op", "legacy_init_op"};
  for (size_t i = 0; !*out_name && i < TFRT_COUNT_OF(keys); i++) {
    const Tfrt__CollectionDef *collection = find_collection(graph, keys[i]);
    if (!collection) continue;
    if (!collection->node_list || collection->node_list->n_value != 1) {
      return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                                "the collection '%s' must hold exactly one node", keys[i]);
    }
    *out_name = collection->node_list->value[0];
  }
  return NULL;
}

static tfrt_status list_initializers(const loader *load) {
  tfrt_module *module = load->importer.module;
  tfrt_attr *symbols;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, symbols, load->initializer_count));
  for (size_t i = 0; i < load->initializer_count; i++) {
    symbols[i] = tfrt_symbol_attr(tfrt_function_name(load->initializers[i]));
  }
  tfrt_named_attr list = {"initializers", tfrt_list_attr(symbols, load->initializer_count)};
  tfrt_op_spec spec = {.name = "tf_saved_model.session_initializer", .attrs = {&list, 1}};
  tfrt_op *op;
  TFRT_TRY(tfrt_op_create(module, &spec, &op));
  return tfrt_module_add(module, op);
}

static tfrt_status add_signatures(loader *load) {
  tfrt_map seen = {0};
  for (size_t i = load->meta_graph->n_signature_def; i-- > 0;) {
    Tfrt__MetaGraphDef__Signature *entry = load->meta_graph->signature_def[i];
    tfrt_bytes name = tfrt_bytes_of(entry->key);
    if (tfrt_bytes_is(name, INIT_SIGNATURE) || tfrt_bytes_is(name, TRAIN_SIGNATURE) ||
        !entry->value || tfrt_map_get(&seen, name)) {
      continue;
    }
    TFRT_TRY(tfrt_map_put(&seen, load->importer.scratch, name, entry));
    TFRT_TRY(tfrt_import_signature(&load->importer, entry->key, entry->value));
  }
  return NULL;
}

static tfrt_status load_meta_graph(loader *load) {
  const Tfrt__MetaGraphDef *meta_graph = load->meta_graph;
  tfrt_graph *graph = load->importer.graph;
  if (meta_graph->meta_info_def) graph->op_list = meta_graph->meta_info_def->stripped_op_list;
  TFRT_TRY(tfrt_graph_index(graph, meta_graph->graph_def));
  TFRT_TRY(list_assets(load));

  const char *prefix = NULL, *init_op;
  TFRT_TRY(add_restore(load, &prefix));
  TFRT_TRY(find_init_op(meta_graph, &init_op));
  if (init_op) {
    TFRT_TRY(tfrt_status_annotate(add_initializer(load, load->assets, init_op, "__initialize"),
                                  "the init op"));
  }
  TFRT_TRY(add_signatures(load));
  if (prefix && meta_graph->object_graph_def.len) {
    tfrt_op *missed;
    TFRT_TRY(tfrt_restore_missed_variables(&load->importer,
                                           tfrt_proto_bytes(meta_graph->object_graph_def), prefix,
                                           load->initializers, load->initializer_count, &missed));
    if (missed) load->initializers[load->initializer_count++] = missed;
  }
  return list_initializers(load);
}

tfrt_status tfrt_import_saved_model(const tfrt_import_options *options,
                                    const Tfrt__SavedModel *model, tfrt_imported *imported) {
  static const tfrt_named_attr semantics = {"tf_saved_model.semantics", {.kind = TFRT_ATTR_UNIT}};
  const char *tags = options->tags ? options->tags : "serve";
  size_t chosen = 0;
  while (chosen < model->n_meta_graphs &&
         !has_tags(model->meta_graphs[chosen]->meta_info_def, tags)) {
    chosen++;
  }
  if (chosen == model->n_meta_graphs) return no_such_tags(options->memory, model, tags);

  imported->meta_graph = chosen;
  imported->module->attrs = (tfrt_dict){&semantics, 1};
  tfrt_arena scratch = tfrt_arena_make(options->memory);
  loader load = {
      {imported->graph, imported->module, &scratch}, model->meta_graphs[chosen], imported->folder};
  tfrt_status status = load_meta_graph(&load);
  tfrt_proto_discard(&model->meta_graphs[chosen]->object_graph_def);
  tfrt_arena_deinit(&scratch);
  return status;
}

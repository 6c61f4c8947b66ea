/* Describing the nodes of a model's graph to the host. */
#include "api/model.h"
#include "import/graph/importer.h"
#include "ops/fallback/fallback.h"
#include "tfrt_fallback/graph.h"

typedef struct {
  const tfrt_port **ports;
  size_t count;
} output_list;

size_t tfrt_model_node_count(const tfrt_model *model) {
  return model->imported.graph ? tfrt_graph_node_count(model->imported.graph) : 0;
}

static tfrt_source_node *node_at(const tfrt_model *model, size_t node) {
  return node < tfrt_model_node_count(model) ? &model->imported.graph->nodes.items[node] : NULL;
}

const char *tfrt_model_node_name(const tfrt_model *model, size_t node) {
  const tfrt_source_node *source = node_at(model, node);
  return source ? source->proto->name : NULL;
}

const char *tfrt_model_node_op(const tfrt_model *model, size_t node) {
  const tfrt_source_node *source = node_at(model, node);
  return source ? source->proto->op : NULL;
}

const char *tfrt_model_node_input(const tfrt_model *model, size_t node, size_t input) {
  const tfrt_source_node *source = node_at(model, node);
  return source && input < source->proto->n_input ? source->proto->input[input] : NULL;
}

static tfrt_status apply_recorded_shapes(tfrt_arena *scratch, const Tfrt__NodeDef *node,
                                         const tfrt_node_meaning *meaning) {
  for (size_t i = 0; i < node->n_attr; i++) {
    if (strcmp(node->attr[i]->key, "_output_shapes") != 0) continue;
    Tfrt__AttrValue *value;
    TFRT_TRY(tfrt_proto_unpack(scratch, &tfrt__attr_value__descriptor,
                               tfrt_proto_bytes(node->attr[i]->value), &value));
    size_t count = value->value_case == TFRT__ATTR_VALUE__VALUE_LIST ? value->list->n_shape : 0;
    for (size_t j = 0; j < TFRT_MIN(count, meaning->result_count); j++) {
      tfrt_type *type = &meaning->result_types[j];
      if (type->rank < 0) TFRT_TRY(tfrt_convert_shape(scratch, value->list->shape[j], type));
    }
  }
  return NULL;
}

static tfrt_status make_port(tfrt_arena *arena, tfrt_type type, const tfrt_port **out_port) {
  size_t rank = (size_t)TFRT_MAX(type.rank, 0);
  tfrt_port *port;
  int64_t *dims;
  TFRT_TRY(TFRT_ARENA_NEW(arena, port, 1));
  TFRT_TRY(TFRT_ARENA_NEW(arena, dims, rank));
  tfrt_copy(dims, type.dims, rank * sizeof *dims);
  *port = (tfrt_port){sizeof *port, NULL, type.dtype, type.rank, dims};
  *out_port = port;
  return NULL;
}

static tfrt_status describe(tfrt_model *model, tfrt_module *scratch, tfrt_source_node *node,
                            output_list **out_list) {
  tfrt_importer importer = {model->imported.graph, scratch, &scratch->arena};
  tfrt_node_meaning meaning;
  TFRT_TRY(tfrt_fallback_define_ops(model->runtime->fallback, scratch));
  TFRT_TRY(tfrt_interpret_node(&importer, NULL, node, &meaning));
  if (!meaning.def) return tfrt_status_create(TFRT_NOT_FOUND, "the op is unknown");
  TFRT_TRY(apply_recorded_shapes(&scratch->arena, node->proto, &meaning));
  output_list *list;
  TFRT_TRY(TFRT_ARENA_NEW(&model->arena, list, 1));
  list->count = meaning.result_count;
  list->ports = tfrt_arena_allocate(&model->arena, list->count, sizeof(void *));
  if (!list->ports) return tfrt_out_of_memory();
  for (size_t i = 0; i < list->count; i++) {
    TFRT_TRY(make_port(&model->arena, meaning.result_types[i], &list->ports[i]));
  }
  *out_list = list;
  return tfrt_map_put(&model->node_outputs, &model->arena, tfrt_bytes_of(node->proto->name), list);
}

static tfrt_status find_or_describe(tfrt_model *model, tfrt_source_node *node,
                                    output_list **out_list) {
  *out_list = tfrt_map_get(&model->node_outputs, tfrt_bytes_of(node->proto->name));
  if (*out_list) return NULL;
  tfrt_module *scratch;
  TFRT_TRY(tfrt_module_create(model->arena.memory, &scratch));
  tfrt_status status = describe(model, scratch, node, out_list);
  tfrt_module_destroy(scratch);
  return tfrt_status_annotate(status, "node '%s' (%s)", node->proto->name, node->proto->op);
}

tfrt_status tfrt_model_node_outputs(tfrt_model *model, size_t node,
                                    const tfrt_port *const **out_ports, size_t *out_count) {
  *out_ports = NULL;
  *out_count = 0;
  tfrt_source_node *source = node_at(model, node);
  TFRT_REQUIRE(source, "there is no node %zu: the graph has %zu", node,
               tfrt_model_node_count(model));
  output_list *list;
  pthread_mutex_lock(&model->compile_lock);
  tfrt_status status = find_or_describe(model, source, &list);
  pthread_mutex_unlock(&model->compile_lock);
  TFRT_TRY(status);
  *out_ports = list->ports;
  *out_count = list->count;
  return NULL;
}

/* The ends of a GraphDef */

static tfrt_status note_if_end(tfrt_model *model, tfrt_graph_node node) {
  if (tfrt_is_placeholder(node.op)) {
    return TFRT_PUSH(&model->arena, &model->placeholders, node.name);
  }
  bool is_result =
      !node.is_consumed && strcmp(node.op, "Const") != 0 && strcmp(node.op, "NoOp") != 0;
  return is_result ? TFRT_PUSH(&model->arena, &model->last_nodes, node.name) : NULL;
}

tfrt_status tfrt_model_find_ends(tfrt_model *model) {
  if (model->imported.format != TFRT_FORMAT_GRAPH_DEF) return NULL;
  for (size_t i = 0; i < tfrt_graph_node_count(model->imported.graph); i++) {
    TFRT_TRY(note_if_end(model, tfrt_graph_node_at(model->imported.graph, i)));
  }
  return NULL;
}

const char *tfrt_model_placeholder(const tfrt_model *model, size_t index) {
  return index < model->placeholders.count ? model->placeholders.items[index] : NULL;
}

const char *tfrt_model_last_node(const tfrt_model *model, size_t index) {
  return index < model->last_nodes.count ? model->last_nodes.items[index] : NULL;
}

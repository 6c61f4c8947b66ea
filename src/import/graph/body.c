/* Builds a function's body: follows names back from its results, and schedules what they reach. */
#include "import/dataflow/dataflow.h"
#include "import/graph/importer.h"

typedef struct body_node body_node;

/* A node's output, or else a value that exists already. */
typedef struct {
  body_node *node;
  size_t output;
  tfrt_value *value;
} endpoint;

typedef struct {
  TFRT_VECTOR(endpoint) data;
  TFRT_VECTOR(body_node *) controls;
} input_list;

struct body_node {
  tfrt_source_node *source;
  tfrt_node_meaning meaning;
  TFRT_VECTOR(endpoint) feeds;
  tfrt_unknown_outputs unknown_outputs; /* Of an unknown op in a function. */
  bool is_reached;
  input_list inputs;
  tfrt_op *op;
};

typedef struct {
  size_t first, count;
} span;

typedef struct {
  tfrt_importer *importer;
  const tfrt_instance *instance; /* NULL for the main graph. */
  const tfrt_source_nodes *sources;
  tfrt_block *block;
  tfrt_arena arena;
  body_node **nodes; /* For each source, once it has been named. */
  TFRT_VECTOR(body_node *) reached;
  tfrt_map arguments; /* From a name to a span of the block's. */
  input_list end;
} builder;

static tfrt_status annotate(const tfrt_source_node *source, tfrt_status status) {
  if (!status) return NULL;
  return tfrt_status_annotate(status, "node '%s' (%s)", source->proto->name, source->proto->op);
}

static bool is_placeholder(const body_node *node) {
  return tfrt_is_placeholder(node->source->proto->op);
}

static bool has_default(const body_node *node) {
  return strcmp(node->source->proto->op, "PlaceholderWithDefault") == 0;
}

/* Following names */

static tfrt_status find_node(builder *body, tfrt_bytes name, tfrt_code code_if_absent,
                             body_node **out_node) {
  tfrt_source_node *source = tfrt_map_get(&body->sources->by_name, name);
  if (!source) {
    return tfrt_status_create(code_if_absent, "there is no node '%.*s'", TFRT_BYTES_ARGS(name));
  }
  body_node **node = &body->nodes[source - body->sources->items];
  if (!*node) {
    TFRT_TRY(TFRT_ARENA_NEW(&body->arena, *node, 1));
    (*node)->source = source;
    TFRT_TRY(annotate(
        source, tfrt_interpret_node(body->importer, body->instance, source, &(*node)->meaning)));
  }
  *out_node = *node;
  return NULL;
}

static tfrt_status reach(builder *body, body_node *node) {
  if (node->is_reached) return NULL;
  node->is_reached = true;
  return TFRT_PUSH(&body->arena, &body->reached, node);
}

/* An unknown op has as many outputs as are asked for. */
static tfrt_status check_output(body_node *node, size_t output, tfrt_code code) {
  tfrt_node_meaning *meaning = &node->meaning;
  if (!meaning->def && output < TFRT_MAX_ARG_SIZE) {
    meaning->result_count = TFRT_MAX(meaning->result_count, output + 1);
  }
  if (output < meaning->result_count) return NULL;
  return annotate(node->source, tfrt_status_create(code, "there is no output %zu: it has %zu",
                                                   output, meaning->result_count));
}

static const endpoint *feed_of(const body_node *node, size_t output) {
  for (size_t i = 0; i < node->feeds.count; i++) {
    if (node->feeds.items[i].output == output) return &node->feeds.items[i];
  }
  return NULL;
}

static tfrt_status add_output(builder *body, input_list *inputs, body_node *node, size_t output) {
  const endpoint *feed = feed_of(node, output);
  if (feed) return TFRT_PUSH(&body->arena, &inputs->data, *feed);
  TFRT_TRY(
      check_output(node, output, inputs == &body->end ? TFRT_OUT_OF_RANGE : TFRT_INVALID_ARGUMENT));
  TFRT_TRY(reach(body, node));
  return TFRT_PUSH(&body->arena, &inputs->data, (endpoint){node, output});
}

static tfrt_status add_control(builder *body, input_list *inputs, const char *name,
                               tfrt_code code_if_absent) {
  size_t output;
  tfrt_bytes node_name = tfrt_split_tensor_name(name, &output);
  if (tfrt_map_get(&body->arguments, node_name)) return NULL;
  body_node *node;
  TFRT_TRY(find_node(body, node_name, code_if_absent, &node));
  if (node->feeds.count && (is_placeholder(node) || has_default(node))) return NULL;
  TFRT_TRY(reach(body, node));
  return TFRT_PUSH(&body->arena, &inputs->controls, node);
}

/* The outputs that a node's definition calls `name`. */
static tfrt_status find_outputs(const body_node *node, tfrt_bytes name, span *out_span) {
  const tfrt_op_def *def = node->meaning.def;
  *out_span = (span){0};
  for (size_t i = 0; i < def->output_count; i++) {
    TFRT_TRY(tfrt_arg_def_size(def, &def->outputs[i], node->meaning.attrs, &out_span->count));
    if (tfrt_bytes_is(name, def->outputs[i].name)) return NULL;
    out_span->first += out_span->count;
  }
  return tfrt_invalid("there is no output '%.*s'", TFRT_BYTES_ARGS(name));
}

static tfrt_status add_unknown_output(builder *body, input_list *inputs, body_node *node,
                                      tfrt_bytes name, size_t element) {
  size_t output;
  TFRT_TRY(annotate(node->source, tfrt_number_unknown_output(body->importer, &node->unknown_outputs,
                                                             name, element, &output)));
  return add_output(body, inputs, node, output);
}

/* In a function a name is "argument" or "node:output", with ":1" after it for just one element. */
static tfrt_status add_function_input(builder *body, input_list *inputs, const char *name) {
  size_t element;
  tfrt_bytes list = tfrt_split_tensor_name(name, &element);
  const char *colon = memchr(list.data, ':', list.size);
  body_node *node = NULL;
  span values;
  if (colon) {
    tfrt_bytes node_name = {list.data, (size_t)(colon - list.data)};
    tfrt_bytes output_name = {colon + 1, list.size - node_name.size - 1};
    TFRT_TRY(find_node(body, node_name, TFRT_INVALID_ARGUMENT, &node));
    if (!node->meaning.def) return add_unknown_output(body, inputs, node, output_name, element);
    TFRT_TRY(annotate(node->source, find_outputs(node, output_name, &values)));
  } else {
    const span *argument = tfrt_map_get(&body->arguments, list);
    TFRT_REQUIRE(argument, "the function has no argument '%s'", name);
    values = *argument;
  }
  if (list.data[list.size]) {
    TFRT_REQUIRE(element < values.count, "there is no '%s': the list has %zu", name, values.count);
    values = (span){values.first + element, 1};
  }
  for (size_t i = values.first; i < values.first + values.count; i++) {
    if (node) {
      TFRT_TRY(add_output(body, inputs, node, i));
    } else {
      TFRT_TRY(
          TFRT_PUSH(&body->arena, &inputs->data, (endpoint){.value = body->block->arguments[i]}));
    }
  }
  return NULL;
}

static tfrt_status add_data(builder *body, input_list *inputs, const char *name) {
  if (body->instance) return add_function_input(body, inputs, name);
  size_t output;
  body_node *node;
  TFRT_TRY(find_node(body, tfrt_split_tensor_name(name, &output), TFRT_INVALID_ARGUMENT, &node));
  return add_output(body, inputs, node, output);
}

static tfrt_status add_inputs(builder *body, body_node *node) {
  const Tfrt__NodeDef *proto = node->source->proto;
  TFRT_REQUIRE(!is_placeholder(node), "this %s input is needed, but is not fed",
               tfrt_dtype_name(node->meaning.result_types->dtype));
  for (size_t i = 0; i < proto->n_input; i++) {
    const char *name = proto->input[i];
    if (*name == '^') {
      TFRT_TRY(add_control(body, &node->inputs, name, TFRT_INVALID_ARGUMENT));
      continue;
    }
    TFRT_REQUIRE(i == 0 || *proto->input[i - 1] != '^', "'%s' comes after a control input", name);
    TFRT_TRY(add_data(body, &node->inputs, name));
  }
  return NULL;
}

/* Making ops */

static tfrt_status create_op(builder *body, body_node *node) {
  const tfrt_node_meaning *meaning = &node->meaning;
  tfrt_op_spec spec = {.name = meaning->op_name,
                       .operand_count = node->inputs.data.count,
                       .result_types = meaning->result_types,
                       .result_count = meaning->result_count,
                       .attrs = meaning->call_attrs.count ? meaning->call_attrs : meaning->attrs,
                       .location = {node->source->proto->name}};
  tfrt_named_attr identity_type = {"T"};
  if (has_default(node)) {
    identity_type.value = tfrt_dtype_attr(meaning->result_types->dtype);
    spec.name = "tf.Identity";
    spec.attrs = (tfrt_dict){&identity_type, 1};
  }
  TFRT_TRY(tfrt_op_create(body->importer->module, &spec, &node->op));
  for (size_t i = 0; !meaning->def && i < spec.result_count; i++) {
    node->op->results[i].type = tfrt_unranked_type(TFRT_NO_DTYPE);
  }
  return tfrt_mark_if_unordered(body->importer->module, &node->unknown_outputs, node->op);
}

static tfrt_status connect(builder *body, tfrt_op *op, const input_list *inputs,
                           tfrt_dataflow_node *out_node) {
  for (size_t i = 0; i < inputs->data.count; i++) {
    endpoint from = inputs->data.items[i];
    tfrt_op_set_operand(op, i, from.value ? from.value : &from.node->op->results[from.output]);
  }
  size_t count = inputs->controls.count;
  *out_node = (tfrt_dataflow_node){op};
  if (count == 0) return NULL;
  tfrt_op **controls = tfrt_arena_allocate(&body->arena, count, sizeof(void *));
  if (!controls) return tfrt_out_of_memory();
  for (size_t i = 0; i < count; i++) controls[i] = inputs->controls.items[i]->op;
  *out_node = (tfrt_dataflow_node){op, controls, count};
  return NULL;
}

/* Puts the nodes that `body->end` reaches before the function's return. */
static tfrt_status finish(builder *body) {
  tfrt_op *end = body->block->last;
  tfrt_module *module = body->importer->module;
  for (size_t i = 0; i < body->reached.count; i++) {
    body_node *node = body->reached.items[i];
    TFRT_TRY(annotate(node->source, add_inputs(body, node)));
  }
  size_t count = body->reached.count;
  for (size_t i = 0; i < count; i++) TFRT_TRY(create_op(body, body->reached.items[i]));
  tfrt_dataflow_node *nodes, end_node;
  TFRT_TRY(TFRT_ARENA_NEW(&body->arena, nodes, count));
  for (size_t i = 0; i < count; i++) {
    const body_node *node = body->reached.items[i];
    TFRT_TRY(connect(body, node->op, &node->inputs, &nodes[i]));
    if (node->meaning.call_attrs.count) TFRT_TRY(tfrt_op_derive_attrs(module, node->op));
    TFRT_TRY(annotate(node->source, tfrt_op_verify(node->op)));
  }
  TFRT_TRY(tfrt_op_set_operands(module, end, NULL, body->end.data.count));
  TFRT_TRY(connect(body, end, &body->end, &end_node));
  TFRT_TRY(tfrt_dataflow_schedule(module, nodes, count, end_node));
  TFRT_TRY(tfrt_lower_references(module, body->block));
  return tfrt_split_restores(module, body->block);
}

static tfrt_status begin(builder *body, tfrt_op *function) {
  body->block = tfrt_function_body(function);
  body->nodes = tfrt_arena_allocate(&body->arena, body->sources->count, sizeof(void *));
  if (!body->nodes) return tfrt_out_of_memory();
  return tfrt_function_finish(body->importer->module, function, NULL, 0);
}

/* Cuts of the main graph */

static tfrt_status find_feed(builder *body, const char *tensor, endpoint *out_feed,
                             tfrt_type *out_type) {
  tfrt_bytes name = tfrt_split_tensor_name(tensor, &out_feed->output);
  TFRT_TRY(find_node(body, name, TFRT_INVALID_ARGUMENT, &out_feed->node));
  TFRT_TRY(check_output(out_feed->node, out_feed->output, TFRT_OUT_OF_RANGE));
  const tfrt_node_meaning *meaning = &out_feed->node->meaning;
  *out_type = meaning->def ? meaning->result_types[out_feed->output] : tfrt_unranked_type(0);
  out_type->is_ref = false;
  return NULL;
}

static tfrt_type with_declared(tfrt_type type, tfrt_type declared) {
  if (!type.dtype) type.dtype = declared.dtype;
  return declared.rank < 0 ? type : tfrt_tensor_type(type.dtype, declared.rank, declared.dims);
}

static tfrt_status add_feeds(builder *body, const tfrt_cut *cut) {
  tfrt_module *module = body->importer->module;
  endpoint feed;
  tfrt_type type;
  for (size_t i = 0; i < cut->feeds.count; i++) {
    const tfrt_cut_port *port = &cut->feeds.items[i];
    TFRT_TRY(find_feed(body, port->tensor, &feed, &type));
    TFRT_REQUIRE(!feed_of(feed.node, feed.output), "'%s:%zu' is fed more than once",
                 feed.node->source->proto->name, feed.output);
    type = with_declared(type, port->declared);
    TFRT_REQUIRE(!port->default_value || port->default_value->dtype == type.dtype,
                 "the default of '%s' is not %s", port->name, tfrt_dtype_name(type.dtype));
    TFRT_TRY(tfrt_block_add_argument(module, body->block, type, &feed.value));
    TFRT_TRY(TFRT_PUSH(&body->arena, &feed.node->feeds, feed));
  }
  for (size_t i = 0; i < cut->strings.count; i++) {
    const tfrt_cut_string *string = &cut->strings.items[i];
    TFRT_TRY(find_feed(body, string->tensor, &feed, &type));
    TFRT_TRY(tfrt_string_create_before(module, body->block->last, 0, tfrt_bytes_of(string->text),
                                       &feed.value));
    TFRT_TRY(TFRT_PUSH(&body->arena, &feed.node->feeds, feed));
  }
  return NULL;
}

static tfrt_status build_cut(builder *body, const tfrt_cut *cut, tfrt_op *function) {
  TFRT_TRY(begin(body, function));
  TFRT_TRY(add_feeds(body, cut));
  for (size_t i = 0; i < cut->fetches.count; i++) {
    TFRT_TRY(add_data(body, &body->end, cut->fetches.items[i].tensor));
  }
  for (size_t i = 0; i < cut->target_count; i++) {
    TFRT_TRY(add_control(body, &body->end, cut->targets[i], TFRT_NOT_FOUND));
  }
  return finish(body);
}

tfrt_status tfrt_build_cut(tfrt_importer *importer, const tfrt_cut *cut, tfrt_op *function) {
  builder body = {importer, NULL, &importer->graph->nodes,
                  .arena = tfrt_arena_make(importer->scratch->memory)};
  tfrt_status status = build_cut(&body, cut, function);
  tfrt_arena_deinit(&body.arena);
  return status;
}

/* Functions of the library */

static tfrt_status add_arguments(builder *body) {
  tfrt_module *module = body->importer->module;
  const tfrt_op_def *signature = body->instance->source->signature;
  for (size_t i = 0; i < signature->input_count; i++) {
    /* An argument's types are those of an op that has it for its only output. */
    tfrt_op_def source = *signature;
    source.outputs = &signature->inputs[i];
    source.output_count = 1;
    span *values;
    tfrt_type *types;
    TFRT_TRY(TFRT_ARENA_NEW(&body->arena, values, 1));
    values->first = body->block->argument_count;
    TFRT_TRY(
        tfrt_op_def_result_types(module, &source, body->instance->attrs, &types, &values->count));
    for (size_t j = 0; j < values->count; j++) {
      TFRT_TRY(tfrt_block_add_argument(module, body->block, types[j], NULL));
    }
    TFRT_TRY(
        tfrt_map_put(&body->arguments, &body->arena, tfrt_bytes_of(source.outputs->name), values));
  }
  return NULL;
}

static tfrt_status add_results(builder *body) {
  const tfrt_source_function *source = body->instance->source;
  tfrt_map tensors = {0};
  for (size_t i = 0; i < source->proto->n_ret; i++) {
    const Tfrt__StringEntry *entry = source->proto->ret[i];
    TFRT_TRY(tfrt_map_put(&tensors, &body->arena, tfrt_bytes_of(entry->key), entry->value));
  }
  for (size_t i = 0; i < source->signature->output_count; i++) {
    const char *name = source->signature->outputs[i].name;
    const char *tensor = tfrt_map_get(&tensors, tfrt_bytes_of(name));
    TFRT_REQUIRE(tensor, "nothing is returned for the result '%s'", name);
    TFRT_TRY(add_data(body, &body->end, tensor));
  }
  return NULL;
}

static tfrt_status add_effects(builder *body) {
  const Tfrt__FunctionDef *proto = body->instance->source->proto;
  for (size_t i = 0; i < proto->n_control_ret; i++) {
    TFRT_TRY(add_control(body, &body->end, proto->control_ret[i]->value, TFRT_INVALID_ARGUMENT));
  }
  for (size_t i = 0; body->instance->runs_every_effect && i < body->sources->count; i++) {
    const Tfrt__NodeDef *node = body->sources->items[i].proto;
    const tfrt_op_def *def;
    TFRT_TRY(tfrt_op_def_find(body->importer->module, node->op, &def));
    if (def && !def->is_stateful) continue;
    TFRT_TRY(add_control(body, &body->end, node->name, TFRT_INVALID_ARGUMENT));
  }
  return NULL;
}

static tfrt_status build_instance(builder *body) {
  TFRT_TRY(begin(body, body->instance->function));
  TFRT_TRY(add_arguments(body));
  TFRT_TRY(add_results(body));
  TFRT_TRY(add_effects(body));
  return finish(body);
}

tfrt_status tfrt_build_instance(tfrt_importer *importer, const tfrt_instance *instance) {
  builder body = {importer, instance, &instance->source->nodes,
                  .arena = tfrt_arena_make(importer->scratch->memory)};
  tfrt_status status = build_instance(&body);
  tfrt_arena_deinit(&body.arena);
  return status;
}

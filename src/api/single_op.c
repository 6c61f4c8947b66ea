/* A model made of one op. */
#include "api/model.h"
#include "import/graph/importer.h"
#include "tfrt_fallback/graph.h"

static tfrt_status check_required_attrs(const tfrt_op_def *def, tfrt_dict attrs) {
  for (size_t i = 0; i < def->attr_count; i++) {
    TFRT_REQUIRE(tfrt_op_def_attr(def, attrs, def->attrs[i].name), "%s needs the attribute '%s'",
                 def->name, def->attrs[i].name);
  }
  return NULL;
}

/* Fills in all but the operands. */
static tfrt_status specify(tfrt_module *module, tfrt_bytes node_def, const tfrt_type *input_types,
                           tfrt_op_spec *spec) {
  Tfrt__NodeDef *node;
  const tfrt_op_def *def;
  TFRT_TRY(tfrt_proto_unpack(&module->arena, &tfrt__node_def__descriptor, node_def, &node));
  TFRT_TRY(tfrt_op_def_find(module, node->op, &def));
  if (!def) return tfrt_status_create(TFRT_NOT_FOUND, "there is no op '%s'", node->op);
  TFRT_TRY(tfrt_convert_attrs(&module->arena, node->attr, node->n_attr, &spec->attrs));
  TFRT_TRY(tfrt_op_def_derive_attrs(module, def, input_types, spec->operand_count, &spec->attrs));
  TFRT_TRY(check_required_attrs(def, spec->attrs));
  tfrt_type *result_types;
  TFRT_TRY(tfrt_op_def_result_types(module, def, spec->attrs, &result_types, &spec->result_count));
  spec->result_types = result_types;
  spec->location = (tfrt_location){*node->name ? node->name : node->op};
  spec->name = tfrt_arena_format(&module->arena, "tf.%s", node->op);
  return spec->name ? NULL : tfrt_out_of_memory();
}

static tfrt_status add_function(tfrt_module *module, tfrt_bytes node_def, const tfrt_dtype *dtypes,
                                size_t input_count) {
  tfrt_op *function, *op;
  tfrt_type *types;
  tfrt_value **inputs, **outputs;
  TFRT_TRY(tfrt_function_create(module, "op", &function));
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, types, input_count));
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, inputs, input_count));
  for (size_t i = 0; i < input_count; i++) {
    TFRT_REQUIRE(dtypes && dtypes[i] > 0 && (int)dtypes[i] < TFRT_DTYPE_COUNT,
                 "input %zu has no dtype", i);
    types[i] = tfrt_unranked_type(dtypes[i]);
    TFRT_TRY(tfrt_block_add_argument(module, tfrt_function_body(function), types[i], &inputs[i]));
  }
  tfrt_op_spec spec = {.operands = inputs, .operand_count = input_count};
  TFRT_TRY(specify(module, node_def, types, &spec));
  TFRT_TRY(tfrt_op_create(module, &spec, &op));
  TFRT_TRY(tfrt_op_remove_attr(module, op, "operandSegmentSizes"));
  tfrt_block_append(tfrt_function_body(function), op);
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, outputs, op->result_count));
  for (size_t i = 0; i < op->result_count; i++) outputs[i] = &op->results[i];
  TFRT_TRY(tfrt_function_finish(module, function, outputs, op->result_count));
  return tfrt_function_export(module, function, tfrt_op_short_name(op), NULL);
}

tfrt_status tfrt_model_load_op(tfrt_runtime *runtime, const void *node_def, size_t size,
                               const tfrt_dtype *input_dtypes, size_t input_count,
                               const tfrt_model_options *options, tfrt_model **out_model) {
  *out_model = NULL;
  TFRT_REQUIRE(node_def || !size, "the NodeDef's data is NULL");
  tfrt_model *model;
  tfrt_status status =
      tfrt_model_import(runtime, NULL, tfrt_bytes_of("module {}"), options, &model);
  if (!status) {
    status = add_function(model->imported.module, (tfrt_bytes){node_def, size}, input_dtypes,
                          input_count);
  }
  if (!status) status = tfrt_model_finish(model);
  if (status) {
    tfrt_model_release(model);
  } else {
    *out_model = model;
  }
  return status;
}

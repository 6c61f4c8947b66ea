/* Taking a model's IR through the compiler: first its initialisers, then its signatures. */
#include <stdlib.h>

#include "api/signature.h"
#include "compiler/linker.h"
#include "compiler/pipeline.h"

tfrt_compilation tfrt_model_compilation(tfrt_model *model, tfrt_module *module) {
  return (tfrt_compilation){.module = module,
                            .environment = &model->environment,
                            .registry = model->runtime->registry,
                            .options = &model->options,
                            .usage = &model->usage,
                            .skipped_passes = model->runtime->skipped_passes,
                            .compiles_more_later = model->options.keep_whole_graph ||
                                                   model->imported.format == TFRT_FORMAT_GRAPH_DEF,
                            .scratch = tfrt_arena_make(module->arena.memory)};
}

typedef TFRT_VECTOR(const tfrt_callable *) callable_list;

static tfrt_status lower_initializers(tfrt_compilation *compilation, callable_list *out_callables) {
  tfrt_plan_builder builder;
  TFRT_TRY(tfrt_plan_builder_init(&builder, compilation));
  tfrt_map missing_ops = {0};
  tfrt_callees listed = {compilation->module, tfrt_session_initializer(compilation->module)};
  for (const tfrt_op *function; listed.op && (function = tfrt_next_callee(&listed));) {
    const tfrt_callable *callable;
    TFRT_TRY(tfrt_plan_entry_point(&builder, function, &missing_ops, &callable));
    TFRT_REQUIRE(!callable->argument_count && !callable->result_count,
                 "the initialiser '%s' must have no arguments or results", callable->name);
    TFRT_TRY(TFRT_PUSH(&compilation->scratch, out_callables, callable));
  }
  /* The load fails, so name what the signatures lack as well. */
  for (size_t i = 0; missing_ops.count && i < builder.graph.functions.count; i++) {
    const tfrt_function_info *info = builder.graph.functions.items[i];
    const tfrt_callable *callable;
    if (info->is_root)
      tfrt_status_release(tfrt_plan_entry_point(&builder, info->function, &missing_ops, &callable));
  }
  return tfrt_missing_ops_error(compilation, &missing_ops);
}

static tfrt_status run_initializers(tfrt_compilation *compilation) {
  if (!tfrt_session_initializer(compilation->module)) return NULL;
  callable_list callables = {0};
  tfrt_status status = lower_initializers(compilation, &callables);
  for (size_t i = 0; !status && i < callables.count; i++) {
    status = tfrt_call_and_wait(compilation->environment->engine, callables.items[i], TFRT_NEVER,
                                TFRT_PRIORITY_NORMAL, NULL, NULL);
  }
  tfrt_arena_deinit(&compilation->scratch);
  return status;
}

tfrt_status tfrt_model_initialize(tfrt_model *model) {
  tfrt_module *module = model->imported.module;
  tfrt_compilation compilation = tfrt_model_compilation(model, module);
  compilation.usage = NULL;
  TFRT_TRY(tfrt_run_stage(&compilation, TFRT_NORMALIZE));
  TFRT_TRY(tfrt_model_count_ops(model));
  TFRT_TRY(tfrt_model_find_ends(model));
  TFRT_TRY(run_initializers(&compilation));
  TFRT_TRY(
      tfrt_resource_usage_analyze(&model->usage, &model->arena, module, TFRT_FROM_ENTRY_POINTS));
  /* Any node of a GraphDef may be asked for. */
  model->usage.writes_unknown |= model->imported.format == TFRT_FORMAT_GRAPH_DEF;
  return NULL;
}

/* They have run. One that is also called stays, as a private function. */
static tfrt_status retire_initializers(tfrt_module *module) {
  tfrt_op *list = tfrt_session_initializer(module);
  if (!list) return NULL;
  tfrt_callees listed = {module, list};
  for (tfrt_op *function; (function = tfrt_next_callee(&listed));) {
    TFRT_TRY(tfrt_op_set_attr(module, function, "sym_visibility", tfrt_string_attr("private")));
    TFRT_TRY(tfrt_op_remove_attr(module, function, "tf_saved_model.exported_names"));
  }
  tfrt_op_erase(list);
  return NULL;
}

static tfrt_status disable(tfrt_module *module, tfrt_signature *signature, tfrt_status error) {
  signature->error = tfrt_status_annotate(error, "the signature '%s' cannot run", signature->name);
  return tfrt_arena_defer(&module->arena, tfrt_status_cleanup, signature->error);
}

/* The ports come from the functions as they were written, before passes blur their types. */
static tfrt_status describe_signatures(tfrt_model *model, tfrt_module *module,
                                       tfrt_signature_list *signatures) {
  TFRT_FOR_EACH_FUNCTION (function, module) {
    const tfrt_attr *names =
        tfrt_op_attr(function, "tf_saved_model.exported_names", TFRT_ATTR_LIST);
    for (size_t i = 0; names && i < names->list.count; i++) {
      TFRT_REQUIRE(names->list.items[i].kind == TFRT_ATTR_STRING,
                   "an exported name of '%s' is no string", tfrt_function_name(function));
      tfrt_signature *signature;
      TFRT_TRY(TFRT_ARENA_NEW(&module->arena, signature, 1));
      TFRT_TRY(tfrt_signature_describe(model, module, function, signature));
      signature->name = names->list.items[i].string.data;
      signature->function = tfrt_function_name(function);
      TFRT_TRY(TFRT_PUSH(&module->arena, signatures, signature));
    }
  }
  return NULL;
}

static tfrt_status lower_signature(tfrt_plan_builder *builder, tfrt_signature *signature,
                                   tfrt_map *all_missing_ops) {
  tfrt_module *module = builder->compilation->module;
  const tfrt_op *function = tfrt_module_function(module, signature->function);
  const tfrt_attr *code = tfrt_op_attr(function, "tfrt.error_code", TFRT_ATTR_INT);
  if (code) {
    return disable(module, signature,
                   tfrt_status_create((tfrt_code)code->integer, "%s",
                                      tfrt_op_text(function, "tfrt.error", "")));
  }
  tfrt_map missing_ops = {0};
  TFRT_TRY(tfrt_plan_entry_point(builder, function, &missing_ops, &signature->callable));
  if (!missing_ops.count) return NULL;
  TFRT_TRY(tfrt_plan_entry_point(builder, function, all_missing_ops, &signature->callable));
  tfrt_status error = tfrt_missing_ops_error(builder->compilation, &missing_ops);
  return tfrt_status_code(error) == TFRT_UNIMPLEMENTED ? disable(module, signature, error) : error;
}

/* Fails only if no signature can run. */
static tfrt_status lower_signatures(tfrt_compilation *compilation,
                                    const tfrt_signature_list *signatures) {
  tfrt_plan_builder builder;
  TFRT_TRY(tfrt_plan_builder_init(&builder, compilation));
  tfrt_map missing_ops = {0};
  bool any_runs = signatures->count == 0;
  for (size_t i = 0; i < signatures->count; i++) {
    TFRT_TRY(lower_signature(&builder, signatures->items[i], &missing_ops));
    any_runs |= !signatures->items[i]->error;
  }
  if (!any_runs) {
    return missing_ops.count ? tfrt_missing_ops_error(compilation, &missing_ops)
                             : tfrt_status_retain(signatures->items[0]->error);
  }
  for (size_t i = 0; i < signatures->count; i++) {
    tfrt_status error = signatures->items[i]->error;
    if (error)
      tfrt_log(&compilation->environment->engine->logger, TFRT_LOG_WARNING, "%s",
               tfrt_status_message(error));
  }
  return NULL;
}

static int compare_signatures(const void *a, const void *b) {
  return strcmp((*(tfrt_signature *const *)a)->name, (*(tfrt_signature *const *)b)->name);
}

tfrt_status tfrt_model_build(tfrt_model *model, tfrt_module *module,
                             tfrt_signature_list *signatures) {
  TFRT_TRY(retire_initializers(module));
  TFRT_TRY(describe_signatures(model, module, signatures));
  if (signatures->count)
    qsort(signatures->items, signatures->count, sizeof(void *), compare_signatures);
  tfrt_compilation compilation = tfrt_model_compilation(model, module);
  TFRT_TRY(tfrt_run_stage(&compilation, TFRT_OPTIMIZE));
  /* A subgraph opens its resources in each request, since another may destroy them. */
  if (module == model->imported.module) TFRT_TRY(tfrt_run_stage(&compilation, TFRT_BIND));
  if (!model->options.disable_fusion) TFRT_TRY(tfrt_run_stage(&compilation, TFRT_FUSE));
  TFRT_TRY(tfrt_run_stage(&compilation, TFRT_LOWER));
  tfrt_status status = lower_signatures(&compilation, signatures);
  tfrt_arena_deinit(&compilation.scratch);
  return status;
}

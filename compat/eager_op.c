/* Eager contexts and ops. A context keeps a model for each op, attributes and input dtypes. */
#include "eager_op.h"

#include <pthread.h>
#include <string.h>

#include "cache.h"
#include "run.h"
#include "tensor.h"

struct TFE_Context {
  tfrt_runtime *runtime;
  tfrt_resource_manager *resources;
  compat_cache models;
  pthread_mutex_t lock; /* For adding to them. */
};

/* Contexts */

TFE_ContextOptions *TFE_NewContextOptions(void) { return TF_NewSessionOptions(); }
void TFE_DeleteContextOptions(TFE_ContextOptions *options) { TF_DeleteSessionOptions(options); }

void TFE_ContextOptionsSetConfig(TFE_ContextOptions *options, const void *proto, size_t size,
                                 TF_Status *status) {
  TF_SetConfig(options, proto, size, status);
}

/* Ops always run at once, which is also right for a caller that would allow them to wait. */
void TFE_ContextOptionsSetAsync(TFE_ContextOptions *options, unsigned char enable) {
  (void)options;
  (void)enable;
}

TFE_Context *TFE_NewContext(const TFE_ContextOptions *options, TF_Status *status) {
  TFE_Context *context;
  if (!compat_report(status, NEW(context, 1))) return NULL;
  pthread_mutex_init(&context->lock, NULL);
  tfrt_status error = compat_runtime(options, &context->runtime);
  if (!error) error = tfrt_resource_manager_create(context->runtime, &context->resources);
  if (compat_report(status, error)) return context;
  TFE_DeleteContext(context);
  return NULL;
}

static void release_model(void *model) { tfrt_model_release(model); }

void TFE_DeleteContext(TFE_Context *context) {
  if (!context) return;
  compat_cache_deinit(&context->models, release_model);
  tfrt_resource_manager_release(context->resources);
  pthread_mutex_destroy(&context->lock);
  free(context);
}

/* Putting an op together */

static tfrt_status reserve(compat_bytes *bytes, size_t extra) {
  if (extra <= bytes->capacity - bytes->size) return NULL;
  size_t capacity = 2 * (bytes->size + extra);
  void *grown = realloc(bytes->data, capacity);
  if (!grown) return compat_out_of_memory();
  *bytes = (compat_bytes){grown, bytes->size, capacity};
  return NULL;
}

static tfrt_status append(compat_bytes *bytes, const void *item, size_t size) {
  TRY(reserve(bytes, size));
  memcpy((char *)bytes->data + bytes->size, item, size);
  bytes->size += size;
  return NULL;
}

tfrt_status compat_op_extend(TFE_Op *op, const Compat__NodeDef *part) {
  compat_bytes *node = &op->node_def;
  TRY(reserve(node, compat__node_def__get_packed_size(part) + 1));
  node->size += compat__node_def__pack(part, (uint8_t *)node->data + node->size);
  return NULL;
}

TFE_Op *TFE_NewOp(TFE_Context *context, const char *name, TF_Status *status) {
  TFE_Op *op;
  if (!compat_report(status, NEW(op, 1))) return NULL;
  op->context = context;
  Compat__NodeDef node = COMPAT__NODE_DEF__INIT;
  node.op = (char *)name;
  if (compat_report(status, compat_op_extend(op, &node))) return op;
  TFE_DeleteOp(op);
  return NULL;
}

static size_t input_count(const TFE_Op *op) { return op->inputs.size / sizeof(TF_Tensor *); }

static void drop_inputs(TFE_Op *op) {
  for (size_t i = 0; i < input_count(op); i++) TF_DeleteTensor(((TF_Tensor **)op->inputs.data)[i]);
  op->inputs.size = op->argument_sizes.size = 0;
}

void TFE_DeleteOp(TFE_Op *op) {
  if (!op) return;
  drop_inputs(op);
  free(op->node_def.data);
  free(op->inputs.data);
  free(op->argument_sizes.data);
  tfrt_status_release(op->error);
  free(op);
}

static tfrt_status add_inputs(TFE_Op *op, TFE_TensorHandle *const *inputs, int count) {
  REQUIRE(count >= 0, "a list cannot have %d inputs", count);
  for (int i = 0; i < count; i++) {
    TF_Tensor *shared;
    TRY(reserve(&op->inputs, sizeof shared));
    TRY(compat_tensor_share(inputs[i], &shared));
    TRY(append(&op->inputs, &shared, sizeof shared));
  }
  return append(&op->argument_sizes, &(int64_t){count}, sizeof(int64_t));
}

void TFE_OpAddInput(TFE_Op *op, TFE_TensorHandle *input, TF_Status *status) {
  compat_report(status, add_inputs(op, &input, 1));
}

void TFE_OpAddInputList(TFE_Op *op, TFE_TensorHandle **inputs, int count, TF_Status *status) {
  compat_report(status, add_inputs(op, inputs, count));
}

/* Running it */

/* The key is the NodeDef, the inputs' dtypes, and their number. */
typedef struct {
  const compat_bytes *bytes;
  size_t node_size, input_count;
} op_key;

static tfrt_status load(TFE_Context *context, op_key key, TF_Tensor *const *inputs,
                        tfrt_model **out_model) {
  *out_model = compat_cache_find(&context->models, key.bytes->data, key.bytes->size);
  if (*out_model) return NULL;
  tfrt_dtype *dtypes;
  TRY(NEW(dtypes, key.input_count));
  for (size_t i = 0; i < key.input_count; i++) dtypes[i] = inputs[i]->dtype;
  tfrt_model_options options = {sizeof options, .allow_any_file = true,
                                .shared_manager = context->resources,
                                .shared_kinds = TFRT_RESOURCE_VARIABLE | TFRT_RESOURCE_TABLE};
  tfrt_status status = tfrt_model_load_op(context->runtime, key.bytes->data, key.node_size, dtypes,
                                          key.input_count, &options, out_model);
  free(dtypes);
  TRY(status);
  status = compat_cache_add(&context->models, key.bytes->data, key.bytes->size, *out_model);
  if (status) tfrt_model_release(*out_model);
  return status;
}

/* Makes the key at the end of the op's own bytes. */
static tfrt_status find_model(TFE_Op *op, tfrt_model **out_model) {
  TFE_OpSetAttrIntList(op, "operandSegmentSizes", op->argument_sizes.data,
                       (int)(op->argument_sizes.size / sizeof(int64_t)));
  if (op->error) return tfrt_status_retain(op->error);
  TF_Tensor *const *inputs = op->inputs.data;
  op_key key = {&op->node_def, op->node_def.size, input_count(op)};
  for (size_t i = 0; i < key.input_count; i++) {
    TRY(append(&op->node_def, &inputs[i]->dtype, sizeof(tfrt_dtype)));
  }
  TRY(append(&op->node_def, &key.input_count, sizeof key.input_count));
  TFE_Context *context = op->context;
  *out_model = compat_cache_find(&context->models, key.bytes->data, key.bytes->size);
  if (*out_model) return NULL;
  pthread_mutex_lock(&context->lock);
  tfrt_status status = load(context, key, inputs, out_model);
  pthread_mutex_unlock(&context->lock);
  return status;
}

static tfrt_status execute(TFE_Op *op, TFE_TensorHandle **outputs, int *count) {
  tfrt_model *model;
  TRY(find_model(op, &model));
  const tfrt_signature *signature = tfrt_model_signature(model, 0);
  int needed = (int)tfrt_signature_output_count(signature);
  REQUIRE(needed <= *count, "%s has %d outputs, but there is room for %d",
          tfrt_signature_name(signature), needed, *count);
  TRY(compat_run(op->context->runtime, signature, TFRT_FOREVER, op->inputs.data, outputs));
  *count = needed;
  return NULL;
}

void TFE_Execute(TFE_Op *op, TFE_TensorHandle **outputs, int *count, TF_Status *status) {
  for (int i = 0; i < *count; i++) outputs[i] = NULL;
  size_t node_size = op->node_def.size;
  compat_report(status, execute(op, outputs, count));
  op->node_def.size = node_size;
  drop_inputs(op);
}

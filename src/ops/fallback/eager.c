/* Making and running one eager op. */
#include "ops/fallback/eager.h"

/* Stated at once, since TensorFlow would take a later choice for another kernel, with new state. */
static const char DEVICE[] = "/job:localhost/replica:0/task:0/device:CPU:0";

TFE_TensorHandle *tfrt_eager_share(tfrt_eager *eager, TFE_TensorHandle *handle) {
  return eager->error ? NULL : eager->tf->TFE_TensorHandleCopySharingTensor(handle, eager->outcome);
}

TFE_Op *tfrt_eager_create_op(tfrt_eager *eager, const char *name, tfrt_encoded_attrs attrs) {
  if (eager->error) return NULL;
  const tfrt_tensorflow *tf = eager->tf;
  TFE_Op *op = tf->TFE_NewOp(eager->bridge->context, name, eager->outcome);
  if (!tfrt_eager_check(eager)) return NULL;
  tf->TFE_OpSetDevice(op, DEVICE, eager->outcome);
  for (size_t i = 0; tfrt_eager_check(eager) && i < attrs.count; i++) {
    const Tfrt__AttrEntry *attr = attrs.items[i];
    tf->TFE_OpSetAttrValueProto(op, attr->key, attr->value.data, attr->value.len, eager->outcome);
  }
  return op;
}

void tfrt_eager_add_input(tfrt_eager *eager, TFE_Op *op, TFE_TensorHandle *moved) {
  if (!eager->error) {
    eager->tf->TFE_OpAddInput(op, moved, eager->outcome);
    tfrt_eager_check(eager);
  }
  tfrt_eager_drop(eager, moved);
}

void tfrt_eager_execute(tfrt_eager *eager, TFE_Op *op, TFE_TensorHandle **out_results,
                        size_t count) {
  int found = (int)count;
  for (size_t i = 0; i < count; i++) out_results[i] = NULL;
  if (eager->error) return;
  eager->tf->TFE_Execute(op, out_results, &found, eager->outcome);
  bool has_results = tfrt_eager_check(eager);
  if (has_results && (size_t)found == count) return;
  tfrt_eager_note(eager, tfrt_invalid("TensorFlow gave %d outputs; expected %zu", found, count));
  for (size_t i = 0; i < count; i++) {
    if (has_results) tfrt_eager_drop(eager, out_results[i]);
    out_results[i] = NULL;
  }
}

void tfrt_eager_run(tfrt_eager *eager, const tfrt_eager_call *call, TFE_TensorHandle **out_results,
                    size_t count) {
  tfrt_arena arena = tfrt_arena_make(eager->pool->memory);
  tfrt_encoded_attrs attrs = {0};
  tfrt_eager_note(eager, tfrt_encode_attrs(&arena, call->attrs, 0, &attrs));
  TFE_Op *op = tfrt_eager_create_op(eager, call->op, attrs);
  tfrt_arena_deinit(&arena);
  for (size_t i = 0; i < call->input_count; i++) tfrt_eager_add_input(eager, op, call->inputs[i]);
  tfrt_eager_execute(eager, op, out_results, count);
  if (op) eager->tf->TFE_DeleteOp(op);
}

TFE_TensorHandle *tfrt_eager_apply(tfrt_eager *eager, const tfrt_eager_call *call) {
  TFE_TensorHandle *result;
  tfrt_eager_run(eager, call, &result, 1);
  return result;
}

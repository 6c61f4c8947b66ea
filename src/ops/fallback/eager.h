/* Calls into TensorFlow, and the crossing of tensors. The first error sticks: after it, these do no
 * work and return NULL, so a row of calls needs one check. They all accept NULL for what failed. */
#pragma once

#include "ops/fallback/bridge.h"
#include "ops/fallback/encode.h"

/* For one thread at a time. */
typedef struct {
  tfrt_bridge *bridge;
  const tfrt_tensorflow *tf;
  TF_Status *outcome;
  tfrt_pool *pool;
  tfrt_status error;
  int depth; /* Of variants within variants. */
} tfrt_eager;

/* Takes over `status`, and returns whether all is still well. */
static inline bool tfrt_eager_note(tfrt_eager *eager, tfrt_status status) {
  if (TFRT_UNLIKELY(status)) eager->error = tfrt_status_first(eager->error, status);
  return !eager->error;
}

/* Likewise, for what the last call has left in `outcome`. */
static inline bool tfrt_eager_check(tfrt_eager *eager) {
  return tfrt_eager_note(eager, tfrt_tensorflow_error(eager->tf, eager->outcome));
}

static inline void tfrt_eager_drop(const tfrt_eager *eager, TFE_TensorHandle *handle) {
  if (handle) eager->tf->TFE_DeleteTensorHandle(handle);
}

/* Another reference. */
TFE_TensorHandle *tfrt_eager_share(tfrt_eager *eager, TFE_TensorHandle *handle);

TFE_Op *tfrt_eager_create_op(tfrt_eager *eager, const char *name, tfrt_encoded_attrs attrs);
void tfrt_eager_add_input(tfrt_eager *eager, TFE_Op *op, TFE_TensorHandle *moved);

/* `out_results` are all NULL on failure. */
void tfrt_eager_execute(tfrt_eager *eager, TFE_Op *op, TFE_TensorHandle **out_results,
                        size_t count);

/* An op that helps values across. Type attributes that follow from single inputs may be left out.
 */
typedef struct {
  const char *op;
  TFE_TensorHandle *const *inputs; /* Moved. */
  size_t input_count;
  tfrt_dict attrs;
} tfrt_eager_call;

void tfrt_eager_run(tfrt_eager *eager, const tfrt_eager_call *call, TFE_TensorHandle **out_results,
                    size_t count);

/* For an op with one result. */
TFE_TensorHandle *tfrt_eager_apply(tfrt_eager *eager, const tfrt_eager_call *call);

#define TFRT_EAGER_INPUTS(...)                   \
  .inputs = (TFE_TensorHandle *[]){__VA_ARGS__}, \
  .input_count = sizeof((void *[]){__VA_ARGS__}) / sizeof(void *)
#define TFRT_EAGER_ATTRS(...)                 \
  .attrs = {(tfrt_named_attr[]){__VA_ARGS__}, \
            sizeof((tfrt_named_attr[]){__VA_ARGS__}) / sizeof(tfrt_named_attr)}

/* tensors.c */

/* TensorFlow shares the elements, and holds a reference for as long as it likes. */
TFE_TensorHandle *tfrt_eager_send(tfrt_eager *eager, tfrt_tensor *tensor);

/* Likewise, but never with the host's memory: for what TensorFlow may keep past the request. */
TFE_TensorHandle *tfrt_eager_send_to_keep(tfrt_eager *eager, tfrt_tensor *tensor);

/* A copy of those elements. */
TFE_TensorHandle *tfrt_eager_constant(tfrt_eager *eager, tfrt_dtype dtype, int rank,
                                      const int64_t *dims, const void *elements);

/* Numbers stay in TensorFlow's buffer, so the tensor is foreign. */
tfrt_tensor *tfrt_eager_receive(tfrt_eager *eager, TFE_TensorHandle *moved);

/* objects.c: the same for resources and variants. */

TFE_TensorHandle *tfrt_eager_send_objects(tfrt_eager *eager, const tfrt_tensor *tensor);

/* Fills in and seals `tensor`, which is new and has the handle's dtype and shape. */
void tfrt_eager_receive_objects(tfrt_eager *eager, TFE_TensorHandle *handle, tfrt_tensor *tensor);

/* variants.c: lists and optionals, which both sides have. */

/* A scalar. */
TFE_TensorHandle *tfrt_eager_send_variant(tfrt_eager *eager, const tfrt_object *variant);

/* Whether TensorFlow's description of a variant is that of a list or an optional. */
bool tfrt_variant_has_native_form(tfrt_bytes description);

tfrt_object *tfrt_eager_receive_variant(tfrt_eager *eager, tfrt_bytes description,
                                        TFE_TensorHandle *moved);

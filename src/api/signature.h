/* The signature behind the public handle. */
#pragma once

#include "api/model.h"
#include "tfrt_fallback/signature.h"

struct tfrt_signature {
  tfrt_model *model;
  struct tfrt_batch_queue *queue; /* If set, it owns the signature, and `model` may be NULL. */
  tfrt_engine *engine;
  const char *name;
  const char *function; /* Its name in the module. */
  const tfrt_callable *callable;
  tfrt_status error; /* Why it cannot run, if it cannot. */
  size_t input_count, output_count;
  tfrt_port *inputs, *outputs;
  tfrt_map inputs_by_name, outputs_by_name; /* To the first port of each name. */
  tfrt_tensor **defaults;                   /* Borrowed; for each input, and NULL if it has none. */
  bool checks_shapes;
};

/* Describes an entry point, in the arena of its module. The callable is left to be filled in. */
tfrt_status tfrt_signature_describe(tfrt_model *model, tfrt_module *module, const tfrt_op *function,
                                    tfrt_signature *signature);

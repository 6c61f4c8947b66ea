/* Makes constants of handles, and of all else that is the same in every request, so that a request
 * neither looks them up nor counts them. */
#include "compiler/invariants.h"

static tfrt_status bind(tfrt_module *module, tfrt_op *op) {
  for (size_t i = 0; i < op->result_count; i++) {
    if (!op->results[i].uses) continue;
    tfrt_value *constant;
    TFRT_TRY(tfrt_const_create_before(module, op, tfrt_tensor_retain(op->results[i].mark.pointer),
                                      &constant));
    tfrt_value_replace(&op->results[i], constant);
  }
  tfrt_op_erase(op);
  return NULL;
}

tfrt_status tfrt_bind_invariants(tfrt_compilation *compilation) {
  /* Without a handle, folding has done it all. */
  if (!compilation->environment || !(tfrt_module_traits(compilation->module) & TFRT_TRAIT_HANDLE))
    return NULL;
  tfrt_invariants invariants;
  TFRT_TRY(tfrt_invariants_init(&invariants, compilation));
  for (size_t i = 0; i < invariants.graph.functions.count; i++) {
    tfrt_block *body = tfrt_function_body(invariants.graph.functions.items[i]->function);
    TFRT_TRY(tfrt_invariants_mark(&invariants, body));
    /* Backwards, so that the module keeps no value that only served to compute another. */
    for (tfrt_op *op = body->last, *previous; op; op = previous) {
      previous = op->previous;
      if (op->mark.number && !tfrt_value_constant(op->results))
        TFRT_TRY(bind(compilation->module, op));
    }
  }
  return NULL;
}

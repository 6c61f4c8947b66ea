/* Replaces each RestoreV2 with the tensors that it reads, so that printed text needs no checkpoint.
 */
#include "compiler/fold.h"

tfrt_status tfrt_embed_restores(tfrt_compilation *compilation) {
  if (!compilation->environment) return NULL;
  TFRT_FOR_EACH_FUNCTION (function, compilation->module) {
    TFRT_FOR_EACH_OP (op, tfrt_function_body(function)) {
      op->mark.number = false;
      if (tfrt_op_is(op, "tf.RestoreV2") && tfrt_op_can_fold(op))
        TFRT_TRY(tfrt_fold_op(compilation, op, true));
    }
  }
  return NULL;
}

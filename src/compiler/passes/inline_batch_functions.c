/* Turns each BatchFunction into a plain call, which is then inlined. A program can tell, since the
 * padding and the limit on size are gone, so a load does it only if the host asks. */
#include "compiler/pass.h"
#include "ir/op_def.h"
#include "tfrt_fallback/model.h"

tfrt_status tfrt_inline_batch_functions(tfrt_compilation *compilation) {
  tfrt_module *module = compilation->module;
  if (compilation->environment && !compilation->options->inline_batch_functions) return NULL;
  TFRT_FOR_EACH_NESTED_OP (op, &module->body) {
    const tfrt_attr *callee = tfrt_op_attr(op, "f", TFRT_ATTR_SYMBOL);
    if (!tfrt_op_is(op, "tf.BatchFunction") || !callee) continue;
    tfrt_op_set_attrs(op, (tfrt_dict){0});
    TFRT_TRY(tfrt_op_rename(module, op, "tf.StatefulPartitionedCall"));
    TFRT_TRY(tfrt_op_set_attr(module, op, "f", *callee));
    TFRT_TRY(tfrt_op_derive_attrs(module, op));
  }
  return NULL;
}

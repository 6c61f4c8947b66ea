/* Renames each op that the host has a kernel for to "host.OP", so that no later pass takes it for
 * the op that it knows, and fuses or removes it. */
#include "compiler/pass.h"

tfrt_status tfrt_claim_for_host(tfrt_compilation *compilation) {
  TFRT_FOR_EACH_NESTED_OP (op, &compilation->module->body) {
    const tfrt_kernel_def *def = tfrt_registry_find_registered(compilation->registry, op);
    if (def) TFRT_TRY(tfrt_op_rename(compilation->module, op, def->op));
  }
  return NULL;
}

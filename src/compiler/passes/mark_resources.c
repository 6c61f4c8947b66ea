/* Shows the resource analysis: each handle op gets the attribute `tfrt.is_potentially_written`. */
#include "compiler/effects.h"
#include "compiler/resource_usage.h"

tfrt_status tfrt_mark_resources(tfrt_compilation *compilation) {
  tfrt_module *module = compilation->module;
  tfrt_resource_usage usage;
  TFRT_TRY(
      tfrt_resource_usage_analyze(&usage, &compilation->scratch, module, TFRT_FROM_ENTRY_POINTS));
  TFRT_FOR_EACH_NESTED_OP (op, &module->body) {
    if (!tfrt_op_is_named_handle(op)) continue;
    bool is_written = tfrt_resource_is_written(&usage, tfrt_handle_key(op));
    TFRT_TRY(
        tfrt_op_set_attr(module, op, "tfrt.is_potentially_written", tfrt_bool_attr(is_written)));
  }
  return NULL;
}

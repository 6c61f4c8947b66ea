/* Refuses a function of MLIR text whose "tf._input_shapes" does not have an entry for each
 * argument.
 */
#include "compiler/raise/raise.h"

tfrt_status tfrt_check_input_shapes(tfrt_compilation *compilation) {
  TFRT_FOR_EACH_FUNCTION (function, compilation->module) {
    const tfrt_attr *shapes = tfrt_op_attr(function, "tf._input_shapes", TFRT_ATTR_LIST);
    size_t count = tfrt_function_body(function)->argument_count;
    if (!shapes || shapes->list.count == count || !tfrt_op_is_from_text(function)) continue;
    tfrt_status error = tfrt_invalid(
        "@%s: Number of arguments and 'tf._input_shapes' attribute size do not match. "
        "Num args: %zu, tf._input_shapes size: %zu",
        tfrt_function_name(function), count, shapes->list.count);
    return tfrt_op_annotate(compilation->module, function, error);
  }
  return NULL;
}

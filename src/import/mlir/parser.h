/* From MLIR text to IR.
 *
 * Ops keep their MLIR names, and the attributes of their generic form. A function's type follows
 * from its body; only a declaration keeps "function_type". A constant that is not needed yet (a
 * large splat, a text proto, a sparse or an elided one) stays text, of the kind OTHER. */
#pragma once

#include "ir/ir.h"

/* Fills an empty module, and borrows nothing from `text`, which has no byte order mark. An error is
 * INVALID_ARGUMENT, begins "FILE:LINE:COLUMN:" with `module->source` for the file, and shows the
 * line and a caret. */
tfrt_status tfrt_mlir_parse(tfrt_module *module, tfrt_bytes text);

/* Whether this is a tensor constant that stayed text. */
static inline bool tfrt_mlir_is_deferred(const tfrt_attr *attr) {
  return attr->kind == TFRT_ATTR_OTHER && (attr->form & TFRT_FORM_DEFERRED);
}

/* Makes the TENSOR of such a constant. Fails if it has no data. */
tfrt_status tfrt_mlir_expand(tfrt_module *module, const tfrt_attr *deferred, tfrt_attr *out_attr);

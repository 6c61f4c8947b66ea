/* From IR to MLIR text, as MLIR itself prints it: without locations, with sorted attributes and
 * numbered values, and in an op's custom form where the op fits it. */
#pragma once

#include "base/text.h"
#include "ir/ir.h"

/* Appends the module to `out`. Overwrites the marks of its values. */
tfrt_status tfrt_mlir_print(const tfrt_module *module, tfrt_text *out);

void tfrt_mlir_print_type(tfrt_type type, tfrt_text *out);

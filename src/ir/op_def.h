/* The signatures of TensorFlow's ops: their arguments, attributes and defaults. */
#pragma once

#include "ir/ir.h"

/* An input or output: one tensor, `number_attr` many, or one for each type in `type_list_attr`. */
typedef struct {
  const char *name;
  tfrt_dtype dtype; /* TFRT_NO_DTYPE if an attribute gives it. */
  const char *type_attr, *number_attr, *type_list_attr; /* Each may be NULL. */
  bool is_ref;
} tfrt_arg_def;

typedef struct {
  const char *name;
  tfrt_attr_kind kind; /* Of its items, if it is a list. */
  bool is_list, has_default;
  tfrt_attr default_value;
} tfrt_attr_def;

typedef struct tfrt_op_def {
  const char *name; /* "MatMul" */
  const tfrt_arg_def *inputs, *outputs;
  const tfrt_attr_def *attrs;
  size_t input_count, output_count, attr_count;
  bool is_stateful;
} tfrt_op_def;

/* Finds the op "MatMul". The result is NULL for an unknown one, and lives as long as the module.
 * Definitions that an importer has put in `module->op_defs` come first. */
tfrt_status tfrt_op_def_find(tfrt_module *module, const char *name, const tfrt_op_def **out_def);

/* The attribute as written, else its default, else NULL. Importers write out those that follow from
 * the operands and results (`T`, `N`, `Tout`). */
const tfrt_attr *tfrt_op_attr_or_default(const tfrt_op *op, const char *name);

/* Sets the attributes that follow from the types and numbers of operands and results, where they
 * are absent. For ops from MLIR text, and those that a pass makes. */
tfrt_status tfrt_op_derive_attrs(tfrt_module *module, tfrt_op *op);

/* Checks the numbers and dtypes of operands and results against the definition, if there is one.
 * This is what lets kernels trust them. */
tfrt_status tfrt_op_verify(const tfrt_op *op);

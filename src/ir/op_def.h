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
  bool is_list, has_default, has_minimum;
  tfrt_dtype_set allowed; /* Of a type; 0 allows any. */
  int64_t minimum;        /* Of an int, or of a list's length. */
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

/* Likewise, for an op that has not been made yet. `def` may be NULL. */
const tfrt_attr *tfrt_op_def_attr(const tfrt_op_def *def, tfrt_dict attrs, const char *name);

enum { TFRT_MAX_ARG_SIZE = 1 << 20 };

/* How many tensors one input or output stands for, which is at most TFRT_MAX_ARG_SIZE. */
tfrt_status tfrt_arg_def_size(const tfrt_op_def *def, const tfrt_arg_def *arg, tfrt_dict attrs,
                              size_t *out_size);

/* The unranked types of an op's results, in the module's arena. A reference is a resource. */
tfrt_status tfrt_op_def_result_types(tfrt_module *module, const tfrt_op_def *def, tfrt_dict attrs,
                                     tfrt_type **out_types, size_t *out_count);

/* Replaces `attrs` with a copy that also has those that follow from the operands alone. */
tfrt_status tfrt_op_def_derive_attrs(tfrt_module *module, const tfrt_op_def *def,
                                     const tfrt_type *operand_types, size_t operand_count,
                                     tfrt_dict *attrs);

/* Sets the attributes that follow from the types and numbers of operands and results, where they
 * are absent. For ops from MLIR text, and those that a pass makes. */
tfrt_status tfrt_op_derive_attrs(tfrt_module *module, tfrt_op *op);

/* Checks the numbers and dtypes of operands and results against the definition, if there is one,
 * and the attributes' allowed dtypes and minimums. This is what lets kernels trust them. A resource
 * may stand for a reference, and TFRT_NO_DTYPE for anything. */
tfrt_status tfrt_op_verify(const tfrt_op *op);

/* The dtype that an op with a definition expects of each operand, or TFRT_NO_DTYPE. */
tfrt_status tfrt_op_operand_dtypes(const tfrt_op *op, tfrt_dtype *out_dtypes);

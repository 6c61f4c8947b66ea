/* What the passes share that raise MLIR's dialects to "tf" ops in functions without regions.
 *
 * Text that cannot run is an error only if a signature or an initialiser reaches it. So a function
 * that cannot be raised loses its body and keeps the error, for the pass "keep-reached". */
#pragma once

#include "compiler/pass.h"
#include "compiler/raise/builder.h"

#define TFRT_RAISE_ERROR "tfrt.raise_error"
#define TFRT_RAISE_ERROR_CODE "tfrt.raise_error_code"

/* Rewrites `op`, which is the builder's anchor. It fails by its result, or through the builder. */
typedef tfrt_status tfrt_raise_fn(tfrt_builder *builder, tfrt_op *op);

/* Runs `raise` on each op of each function, in order, but after the ops in its regions. */
tfrt_status tfrt_raise_ops(tfrt_compilation *compilation, tfrt_raise_fn *raise);

/* Runs it on each function that has a body. The anchor is the body's first op. */
tfrt_status tfrt_raise_functions(tfrt_compilation *compilation, tfrt_raise_fn *raise);

/* How the op of one name is raised. */
typedef struct {
  const char *name;
  tfrt_raise_fn *raise;
  int operands, results; /* How many it must have: TFRT_AT_LEAST(n) if there may be more. */
} tfrt_raise_rule;

#define TFRT_AT_LEAST(count) (-1 - (count))
enum { TFRT_ANY = TFRT_AT_LEAST(0), TFRT_SOME = TFRT_AT_LEAST(1) };

/* The rule with that name, among some that end with {0}; else NULL. */
const tfrt_raise_rule *tfrt_raise_rule_find(const tfrt_raise_rule *rules, const char *name);

/* Does nothing if `rule` is NULL. */
tfrt_status tfrt_raise_by_rule(tfrt_builder *builder, tfrt_op *op, const tfrt_raise_rule *rule);

tfrt_status tfrt_check_arity(const tfrt_op *op, int operands, int results);

/* Rules that several dialects use. */
tfrt_status tfrt_raise_to_nothing(tfrt_builder *builder, tfrt_op *op);
tfrt_status tfrt_raise_to_operands(tfrt_builder *builder, tfrt_op *op);
tfrt_status tfrt_raise_constant(tfrt_builder *builder, tfrt_op *op);     /* From "value". */
tfrt_status tfrt_raise_tensor_proto(tfrt_builder *builder, tfrt_op *op); /* From "tensor_proto". */
tfrt_status tfrt_raise_cond(tfrt_builder *builder, tfrt_op *op);
tfrt_status tfrt_raise_case(tfrt_builder *builder, tfrt_op *op);
tfrt_status tfrt_raise_predicate(tfrt_builder *builder, tfrt_op *op);
tfrt_status tfrt_raise_to_int32(tfrt_builder *builder, tfrt_op *op);
tfrt_status tfrt_raise_set_resource(tfrt_builder *builder, tfrt_op *op);
tfrt_status tfrt_raise_get_resource(tfrt_builder *builder, tfrt_op *op);

/* Makes the op a call of the function that its attribute `callee` names. */
tfrt_status tfrt_raise_call(tfrt_builder *builder, tfrt_op *op, const char *callee);

/* Gives the op another name and other attributes. A "tf." op also gets those that it derives. */
tfrt_status tfrt_op_become(tfrt_builder *builder, tfrt_op *op, const char *name, tfrt_dict attrs);

/* Likewise, for a lowered dialect's op, whose results get their dtypes from the attributes. */
tfrt_status tfrt_op_become_kernel(tfrt_builder *builder, tfrt_op *op, const char *name,
                                  tfrt_dict attrs);

/* The SYMBOL for an attribute that names a function. Fails the builder if it is absent. */
tfrt_attr tfrt_callee_attr(tfrt_builder *builder, const tfrt_op *op, const char *name);

/* Brings the attributes of a "tf." op from MLIR text to the form that a GraphDef's have. */
tfrt_status tfrt_normalize_attrs(tfrt_builder *builder, tfrt_op *op);

/* Fails if the operand has another dtype. If it has none, it goes through an Identity that states
 * this one, which lowering turns into a check. TFRT_NO_DTYPE requires nothing. */
tfrt_status tfrt_require_dtype(tfrt_module *module, tfrt_op *op, size_t operand, tfrt_dtype dtype);

/* Removes the entries of a function's LIST attribute for which `erased`, of `count`, is true. */
tfrt_status tfrt_erase_port_attrs(tfrt_module *module, tfrt_op *function, const char *name,
                                  const bool *erased, size_t count);

static inline bool tfrt_op_is_from_text(const tfrt_op *op) { return op->location.line != 0; }

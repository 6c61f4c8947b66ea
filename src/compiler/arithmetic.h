/* Recognising float32 arithmetic in the IR, however its commutative operands are ordered. Every
 * function accepts a NULL value, which matches nothing, so that tests can be nested. */
#pragma once

#include "ir/ir.h"

/* The op behind a value of any dtype, if it has that name and so many operands, else NULL. */
tfrt_op *tfrt_made_by(const tfrt_value *value, const char *name, size_t operand_count);

/* The well-formed op of that name that computes a float32 value, else NULL. "tf.AddV2" also finds
 * "tf.Add", and "tf.RealDiv" also "tf.Div". */
tfrt_op *tfrt_computed_by(const tfrt_value *value, const char *name);

/* That op's first operand, else NULL. */
tfrt_value *tfrt_argument_of(const tfrt_value *value, const char *name);

/* If `known` is one of that binary op's operands, the other; else NULL. */
tfrt_value *tfrt_partner_in(const tfrt_value *value, const char *name, const tfrt_value *known);

/* Whether the value is a float32 constant of rank 0. */
bool tfrt_is_float_scalar(const tfrt_value *value, float *out_number);

/* If one of that binary op's operands is such a constant, the other; else NULL. */
tfrt_value *tfrt_partner_of_scalar(const tfrt_value *value, const char *name, float *out_number);

enum { TFRT_MOST_FACTORS = 3 };

typedef struct {
  double coefficient;
  tfrt_value *factors[TFRT_MOST_FACTORS];
  size_t count; /* May pass TFRT_MOST_FACTORS. */
} tfrt_term;

/* Multiplies out `root`, but not the values within it that something else uses too. */
tfrt_term tfrt_multiply_out(tfrt_value *root);

/* Whether the attribute, or its default, is that bool. */
bool tfrt_flag_is(const tfrt_op *op, const char *name, bool flag);

/* The attribute, or its default, if that is an integer. */
int64_t tfrt_int_or(const tfrt_op *op, const char *name, int64_t otherwise);

/* The tensor of an int32 or int64 constant, else NULL. */
const tfrt_tensor *tfrt_index_constant(const tfrt_value *value);

/* Sends the uses of `value` to a new op before its producer, which has one float32 result and the
 * attribute T. What computed the value is left for pruning. */
tfrt_status tfrt_recompute(tfrt_module *module, tfrt_value *value, tfrt_op_spec spec);

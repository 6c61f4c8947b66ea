/* The parts that the printer's files share. */
#pragma once

#include "import/mlir/printer.h"

/* Attributes and types: write_attr.c and write_tensor.c */

void tfrt_write_string(tfrt_text *out, tfrt_bytes string);
void tfrt_write_symbol(tfrt_text *out, const char *name);
void tfrt_write_attr(tfrt_text *out, const tfrt_attr *attr);
void tfrt_write_entry(tfrt_text *out, const char *name, const tfrt_attr *value);
void tfrt_write_dims(tfrt_text *out, tfrt_type shape);

/* An INT, a FLOAT or a BOOL, without its type. */
void tfrt_write_scalar(tfrt_text *out, const tfrt_attr *attr);
tfrt_dtype tfrt_scalar_dtype(const tfrt_attr *attr);

/* Says whether an entry is written. */
typedef bool tfrt_entry_filter(const void *subject, const tfrt_named_attr *entry);

/* Writes `before{...}`, sorted, unless no entry passes. Returns whether it wrote anything. */
bool tfrt_write_dict(tfrt_text *out, const char *before, tfrt_dict dict, tfrt_entry_filter *filter,
                     const void *subject);

void tfrt_write_element(tfrt_text *out, const tfrt_tensor *tensor, int64_t index);
void tfrt_write_tensor(tfrt_text *out, const tfrt_attr *attr);

/* Ops: printer.c and write_form.c */

typedef struct {
  size_t values, arguments, constants; /* The next number of each kind of name. */
} tfrt_name_counts;

typedef struct {
  tfrt_text *out;
  int indent;
  tfrt_name_counts names;
} tfrt_writer;

typedef enum {
  TFRT_REGION_LABELLED, /* Its arguments are written after `^bb0`. */
  TFRT_REGION_SHADOWED, /* They take the names of its op's last operands. */
  TFRT_REGION_FUNCTION, /* They have been named and written. */
} tfrt_region_style;

void tfrt_write_region(tfrt_writer *writer, const tfrt_block *block, tfrt_region_style style);

/* The operands from `first` on, their types, and the results' types: with commas between. */
void tfrt_write_operands(tfrt_text *out, const tfrt_op *op, size_t first);
void tfrt_write_operand_types(tfrt_text *out, const tfrt_op *op, size_t first);
void tfrt_write_result_types(tfrt_text *out, const tfrt_op *op, size_t first);
void tfrt_write_value(tfrt_text *out, const tfrt_value *value);

/* `(operands) -> results`, of those from the two positions on. */
void tfrt_write_signature(tfrt_text *out, const tfrt_op *op, size_t first_operand,
                          size_t first_result, bool has_brackets);

/* Writes an op, from its name on, by its format. If it does not fit, writes nothing. */
bool tfrt_write_form(tfrt_writer *writer, const tfrt_op *op);

/* Building ops in bulk. The first error is kept, and every later call does nothing, so a rewrite
 * checks once, at its end. */
#pragma once

#include "ir/ir.h"

typedef struct {
  tfrt_module *module;
  tfrt_arena *scratch;
  tfrt_op *anchor; /* New ops go before it, and take its location. */
  tfrt_status status;
  tfrt_value nothing; /* Stands for a value that could not be built. */
} tfrt_builder;

typedef struct {
  tfrt_value *const *items;
  size_t count;
} tfrt_values;

typedef TFRT_VECTOR(tfrt_value *) tfrt_value_list;

#define TFRT_VALUES(...)                        \
  ((tfrt_values){(tfrt_value *[]){__VA_ARGS__}, \
                 sizeof((tfrt_value *[]){__VA_ARGS__}) / sizeof(tfrt_value *)})
#define TFRT_ATTRS(...)                          \
  ((tfrt_dict){(tfrt_named_attr[]){__VA_ARGS__}, \
               sizeof((tfrt_named_attr[]){__VA_ARGS__}) / sizeof(tfrt_named_attr)})
#define TFRT_NO_VALUES ((tfrt_values){0})
#define TFRT_NO_ATTRS ((tfrt_dict){0})

/* Takes over `status`. Returns whether there has been no error so far. */
bool tfrt_build_check(tfrt_builder *builder, tfrt_status status);

/* Lists of values, in scratch memory. */
void tfrt_list_add(tfrt_builder *builder, tfrt_value_list *list, tfrt_value *value);
void tfrt_list_add_all(tfrt_builder *builder, tfrt_value_list *list, tfrt_values values);
tfrt_values tfrt_operands_of(tfrt_builder *builder, const tfrt_op *op);
tfrt_values tfrt_results_of(tfrt_builder *builder, const tfrt_op *op);

static inline tfrt_values tfrt_values_of(tfrt_value_list list) {
  return (tfrt_values){list.items, list.count};
}

tfrt_values tfrt_values_join(tfrt_builder *builder, tfrt_values first, tfrt_values second);

/* At most `count` values, from `first` on. */
tfrt_values tfrt_values_slice(tfrt_values values, size_t first, size_t count);

/* A stand-in if there are too few, as after a failure. */
tfrt_value *tfrt_value_at(tfrt_builder *builder, tfrt_values values, size_t index);

/* An op whose results have the types of `models`. Returns its results; on failure, none. A "tf." op
 * gets its derived attributes. */
tfrt_values tfrt_build_op(tfrt_builder *builder, const char *name, tfrt_values operands,
                          tfrt_values models, tfrt_dict attrs);

/* An op with one unranked result. */
tfrt_value *tfrt_build(tfrt_builder *builder, const char *name, tfrt_dtype dtype,
                       tfrt_values operands, tfrt_dict attrs);

/* Likewise, without attributes, and with the dtype of its first operand. */
tfrt_value *tfrt_build_alike(tfrt_builder *builder, const char *name, tfrt_values operands);

tfrt_value *tfrt_build_cast(tfrt_builder *builder, tfrt_value *value, tfrt_dtype dtype);
tfrt_values tfrt_build_call(tfrt_builder *builder, const tfrt_op *function, tfrt_values arguments);

/* Constants. `elements` are copied. */
tfrt_value *tfrt_build_constant(tfrt_builder *builder, tfrt_dtype dtype, int rank,
                                const int64_t *dims, const void *elements);
tfrt_value *tfrt_build_indices(tfrt_builder *builder, const int64_t *items, int count);

/* A scalar constant with the value and the dtype of an INT, a FLOAT or a BOOL. */
tfrt_value *tfrt_build_scalar(tfrt_builder *builder, tfrt_attr number);
tfrt_value *tfrt_build_int32(tfrt_builder *builder, int32_t value);

/* Sends the uses of the op's results to `values`, and erases it. Fails if their numbers or known
 * dtypes differ. */
void tfrt_build_replace(tfrt_builder *builder, tfrt_op *op, tfrt_values values);

/* A new private function that returns nothing yet, whose arguments have the types of `models`. It
 * is named after the anchor's function. NULL on failure. */
tfrt_op *tfrt_build_function(tfrt_builder *builder, const char *suffix, tfrt_values models);

/* Moves the anchor to the end of such a function, and gives its arguments. */
tfrt_values tfrt_build_enter(tfrt_builder *builder, tfrt_op *function);

/* Makes the function that was entered return `results`, and moves the anchor to `anchor`. */
void tfrt_build_leave(tfrt_builder *builder, tfrt_values results, tfrt_op *anchor);

/* A SYMBOL for a function, which may be NULL after a failure. */
static inline tfrt_attr tfrt_function_attr(const tfrt_op *function) {
  return tfrt_symbol_attr(function ? tfrt_function_name(function) : "");
}

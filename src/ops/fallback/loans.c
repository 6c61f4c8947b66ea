/* Lending variables and fixed tables to TensorFlow. */
#include "ops/fallback/loans.h"

#include <stdlib.h>

#include "ops/state/access.h"
#include "resources/table.h"

static bool is_variable(const tfrt_resource *resource) {
  const tfrt_resource_class *class_ = tfrt_resource_class_of(resource);
  return class_ == &tfrt_variable_class || class_ == &tfrt_ref_variable_class;
}

/* Variables. TensorFlow copies a lent value before it writes, so our readers never see a part. */

/* But StatefulRandomBinomial writes to the old buffer after that copy. So what may be a generator's
 * state goes as a copy that TensorFlow alone holds. */
static TFE_TensorHandle *send_value(tfrt_eager *eager, tfrt_tensor *value) {
  TFE_TensorHandle *handle = tfrt_eager_send(eager, value);
  if (value->dtype != TFRT_INT64 || value->rank != 1) return handle;
  return tfrt_eager_apply(eager, &(tfrt_eager_call){"DeepCopy", &handle, 1});
}

static TFE_TensorHandle *lend_variable(tfrt_eager *eager, tfrt_variable *variable) {
  tfrt_tensor *value = tfrt_variable_value(variable);
  tfrt_eager_note(eager,
                  tfrt_variable_current(variable, value ? value->dtype : TFRT_NO_DTYPE, &value));
  if (eager->error) return NULL;
  TFE_TensorHandle *handle = tfrt_eager_apply(
      eager,
      &(tfrt_eager_call){"VarHandleOp",
                         TFRT_EAGER_ATTRS({"dtype", tfrt_dtype_attr(value->dtype)},
                                          {"shape", tfrt_shape_attr(-1, NULL)},
                                          {"shared_name", tfrt_string_attr(TFRT_ANONYMOUS_NAME)})});
  TFE_TensorHandle *inputs[] = {tfrt_eager_share(eager, handle), send_value(eager, value)};
  tfrt_eager_run(eager, &(tfrt_eager_call){"AssignVariableOp", inputs, 2}, NULL, 0);
  return handle;
}

static void take_back_variable(tfrt_eager *eager, tfrt_variable *variable,
                               TFE_TensorHandle *handle) {
  const tfrt_tensor *old = tfrt_variable_value(variable);
  TFE_TensorHandle *input = tfrt_eager_share(eager, handle);
  tfrt_eager_call read = {"ReadVariableOp", &input, 1,
                          TFRT_EAGER_ATTRS({"dtype", tfrt_dtype_attr(old->dtype)})};
  tfrt_tensor *value = tfrt_eager_receive(eager, tfrt_eager_apply(eager, &read)), *kept;
  bool has_changed = value && (value->data != old->data || !tfrt_tensor_same_shape(value, old));
  if (has_changed && tfrt_eager_note(eager, tfrt_tensor_keep(eager->pool, value, &kept))) {
    tfrt_variable_publish(variable, eager->pool, kept);
  }
  tfrt_tensor_release(value);
}

/* Tables */

static tfrt_status export_run(const void *contents, tfrt_context *context) {
  return tfrt_contents_export((tfrt_table_contents *)contents, context);
}

static TFE_TensorHandle *copy_table(tfrt_eager *eager, tfrt_engine *engine,
                                    tfrt_table_contents *contents) {
  const tfrt_table_layout *layout = &contents->layout;
  if (layout->kind != TFRT_TABLE_FIXED) {
    tfrt_eager_note(eager, tfrt_status_create(TFRT_FAILED_PRECONDITION,
                                              "a mutable table cannot be passed to TensorFlow"));
  }
  TFE_TensorHandle *handle = tfrt_eager_apply(
      eager,
      &(tfrt_eager_call){"AnonymousHashTable",
                         TFRT_EAGER_ATTRS({"key_dtype", tfrt_dtype_attr(layout->key.dtype)},
                                          {"value_dtype", tfrt_dtype_attr(layout->value.dtype)})});
  if (eager->error || !contents->is_initialized) return handle;
  tfrt_tensor *pairs[2];
  tfrt_eager_note(eager, tfrt_kernel_run_alone(engine, eager->pool, export_run, contents, 0, NULL,
                                               0, pairs, 2));
  TFE_TensorHandle *inputs[] = {tfrt_eager_share(eager, handle), tfrt_eager_send(eager, pairs[0]),
                                tfrt_eager_send(eager, pairs[1])};
  tfrt_eager_run(eager, &(tfrt_eager_call){"LookupTableImportV2", inputs, 3}, NULL, 0);
  tfrt_tensor_release(pairs[0]);
  tfrt_tensor_release(pairs[1]);
  return handle;
}

static TFE_TensorHandle *lend_table(tfrt_eager *eager, tfrt_engine *engine, tfrt_table *table) {
  tfrt_table_hold hold;
  if (eager->error || !tfrt_eager_note(eager, tfrt_table_open(table, &hold))) return NULL;
  TFE_TensorHandle *handle = copy_table(eager, engine, hold.contents);
  tfrt_table_close(hold);
  return handle;
}

static void take_back_table(tfrt_eager *eager, tfrt_table *table, TFE_TensorHandle *handle) {
  tfrt_table_hold hold;
  if (!tfrt_eager_note(eager, tfrt_table_open(table, &hold))) return;
  const tfrt_table_layout *layout = &hold.contents->layout;
  TFE_TensorHandle *input = tfrt_eager_share(eager, handle), *pairs[2];
  tfrt_eager_run(
      eager,
      &(tfrt_eager_call){"LookupTableExportV2", &input, 1,
                         TFRT_EAGER_ATTRS({"Tkeys", tfrt_dtype_attr(layout->key.dtype)},
                                          {"Tvalues", tfrt_dtype_attr(layout->value.dtype)})},
      pairs, 2);
  tfrt_tensor *keys = tfrt_eager_receive(eager, pairs[0]);
  tfrt_tensor *values = tfrt_eager_receive(eager, pairs[1]);
  if (!eager->error && !hold.contents->is_initialized) {
    tfrt_eager_note(eager, tfrt_table_replace(table, hold.contents, keys, values));
  }
  tfrt_tensor_release(keys);
  tfrt_tensor_release(values);
  tfrt_table_close(hold);
}

/* Loans */

static int compare_loans(const void *left, const void *right) {
  uintptr_t a = (uintptr_t)((const tfrt_loan *)left)->resource;
  uintptr_t b = (uintptr_t)((const tfrt_loan *)right)->resource;
  return (a > b) - (a < b);
}

/* Each resource once, and in the order in which every op takes their locks. */
static tfrt_status list_resources(tfrt_loans *loans, tfrt_context *context) {
  TFRT_TRY(TFRT_SCRATCH(context, loans->items, tfrt_input_count(context)));
  size_t count = 0;
  for (size_t i = 0; i < tfrt_input_count(context); i++) {
    tfrt_resource *resource = tfrt_handle_resource(tfrt_input(context, i));
    if (!resource) continue;
    if (!is_variable(resource) && tfrt_resource_class_of(resource) != &tfrt_table_class) {
      return tfrt_status_create(TFRT_FAILED_PRECONDITION, "%s cannot be passed to TensorFlow",
                                TFRT_RESOURCE_TEXT(resource));
    }
    loans->items[count++] = (tfrt_loan){resource};
  }
  qsort(loans->items, count, sizeof *loans->items, compare_loans);
  for (size_t i = 0; i < count; i++) {
    if (i == 0 || loans->items[i].resource != loans->items[i - 1].resource) {
      loans->items[loans->count++] = loans->items[i];
    }
  }
  return NULL;
}

void tfrt_loans_begin(tfrt_loans *loans, tfrt_eager *eager, tfrt_context *context) {
  tfrt_eager_note(eager, list_resources(loans, context));
  for (size_t i = 0; i < loans->count; i++) {
    tfrt_loan *loan = &loans->items[i];
    if (is_variable(loan->resource)) {
      tfrt_resource_lock(loan->resource);
      loan->handle = lend_variable(eager, (tfrt_variable *)loan->resource);
    } else {
      loan->handle = lend_table(eager, tfrt_context_engine(context), (tfrt_table *)loan->resource);
    }
  }
}

TFE_TensorHandle *tfrt_loans_find(const tfrt_loans *loans, const tfrt_tensor *input) {
  if (!loans->count) return NULL;
  const tfrt_loan *loan = bsearch(&(tfrt_loan){tfrt_handle_resource(input)}, loans->items,
                                  loans->count, sizeof *loan, compare_loans);
  return loan ? loan->handle : NULL;
}

void tfrt_loans_end(const tfrt_loans *loans, tfrt_eager *eager, bool fills_tables) {
  for (size_t i = 0; i < loans->count; i++) {
    const tfrt_loan *loan = &loans->items[i];
    if (is_variable(loan->resource)) {
      if (!eager->error) take_back_variable(eager, (tfrt_variable *)loan->resource, loan->handle);
      tfrt_resource_unlock(loan->resource);
    } else if (fills_tables && !eager->error) {
      take_back_table(eager, (tfrt_table *)loan->resource, loan->handle);
    }
    tfrt_eager_drop(eager, loan->handle);
  }
}

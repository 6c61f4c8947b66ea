/* The ops that use a table. An op's TF1 form differs only in how its handle is declared. */
#include "ops/kernel_def.h"
#include "resources/table.h"

typedef struct table_op table_op;

typedef tfrt_status table_fn(const table_op *op, tfrt_context *context, tfrt_table *table,
                             tfrt_table_contents *contents);

struct table_op {
  table_fn *use;
  tfrt_dtype key_dtype, value_dtype; /* What an export is declared to return. */
};

static tfrt_status table_run(const void *state, tfrt_context *context) {
  const table_op *op = state;
  tfrt_table *table;
  TFRT_TRY(tfrt_handle_open(tfrt_input(context, 0), &tfrt_table_class, &table));
  tfrt_table_hold hold;
  tfrt_status status = tfrt_table_open(table, &hold);
  if (!status) status = op->use(op, context, table, hold.contents);
  tfrt_table_close(hold);
  return status ? tfrt_status_annotate(status, "%s", TFRT_RESOURCE_TEXT(table)) : NULL;
}

static tfrt_status uninitialized(tfrt_code code) {
  return tfrt_status_create(code,
                            "it is not initialised: its initialiser has not run, or has failed. A "
                            "TF1 model must be exported with tables_initializer() as its main op, "
                            "and a TF2 model with the table as an attribute of the saved object");
}

static tfrt_status require_mutable(const tfrt_table_contents *contents) {
  if (contents->layout.kind != TFRT_TABLE_FIXED) return NULL;
  return tfrt_status_create(TFRT_UNIMPLEMENTED,
                            "it is a HashTable, which cannot change once it is initialised");
}

static tfrt_status find(const table_op *op, tfrt_context *context, tfrt_table *table,
                        tfrt_table_contents *contents) {
  (void)op, (void)table;
  const tfrt_tensor *keys = tfrt_input(context, 1), *defaults = tfrt_input(context, 2);
  if (TFRT_LIKELY(contents->is_initialized)) {
    return tfrt_contents_find(contents, context, keys, defaults);
  }
  TFRT_TRY(tfrt_contents_check_dtypes(contents, keys->dtype, defaults->dtype));
  return uninitialized(TFRT_FAILED_PRECONDITION);
}

static tfrt_status size(const table_op *op, tfrt_context *context, tfrt_table *table,
                        tfrt_table_contents *contents) {
  (void)op, (void)table;
  int64_t count = (int64_t)tfrt_contents_size(contents);
  return tfrt_output_scalar(context, 0, TFRT_INT64, &count);
}

static tfrt_status export(const table_op *op, tfrt_context *context, tfrt_table *table,
                          tfrt_table_contents *contents) {
  (void)table;
  TFRT_TRY(tfrt_contents_check_dtypes(contents, op->key_dtype, op->value_dtype));
  if (!contents->is_initialized) return uninitialized(TFRT_ABORTED);
  return tfrt_contents_export(contents, context);
}

static tfrt_status export_prepare(tfrt_node *node, void *state) {
  *(table_op *)state =
      (table_op){export, tfrt_node_output_dtype(node, 0), tfrt_node_output_dtype(node, 1)};
  return NULL;
}

static tfrt_status insert(const table_op *op, tfrt_context *context, tfrt_table *table,
                          tfrt_table_contents *contents) {
  (void)op, (void)table;
  const tfrt_tensor *keys = tfrt_input(context, 1), *values = tfrt_input(context, 2);
  TFRT_TRY(tfrt_contents_check_pairs(contents, keys, values));
  TFRT_TRY(require_mutable(contents));
  return tfrt_contents_insert(contents, keys, values);
}

static tfrt_status remove_keys(const table_op *op, tfrt_context *context, tfrt_table *table,
                               tfrt_table_contents *contents) {
  (void)op, (void)table;
  const tfrt_tensor *keys = tfrt_input(context, 1);
  TFRT_TRY(tfrt_contents_check_dtypes(contents, keys->dtype, contents->layout.value.dtype));
  TFRT_TRY(require_mutable(contents));
  return tfrt_contents_remove(contents, keys);
}

/* As in TensorFlow, a second initialisation is judged by its number of keys alone. */
static tfrt_status check_repeat(tfrt_table *table, const tfrt_tensor *keys) {
  tfrt_table_hold hold;
  TFRT_TRY(tfrt_table_open(table, &hold));
  size_t count = tfrt_contents_size(hold.contents);
  tfrt_table_close(hold);
  if (count == (size_t)keys->count) return NULL;
  return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                            "it was initialised with %zu keys, and is now given %lld", count,
                            (long long)keys->count);
}

static tfrt_status import(const table_op *op, tfrt_context *context, tfrt_table *table,
                          tfrt_table_contents *contents) {
  (void)op;
  const tfrt_tensor *keys = tfrt_input(context, 1), *values = tfrt_input(context, 2);
  if (contents->layout.kind != TFRT_TABLE_FIXED) {
    return tfrt_table_replace(table, contents, keys, values);
  }
  TFRT_TRY(tfrt_contents_check_pairs(contents, keys, values));
  TFRT_REQUIRE(keys->count > 0, "a HashTable cannot be initialised with no keys");
  if (contents->is_initialized) return check_repeat(table, keys);
  tfrt_table_contents *filled;
  TFRT_TRY(tfrt_contents_create_like(contents, &filled));
  tfrt_status status = tfrt_contents_import(filled, keys, values);
  if (status) {
    tfrt_contents_release(filled);
    return status;
  }
  return tfrt_table_initialize(table, filled) ? NULL : check_repeat(table, keys);
}

static tfrt_status initialize(const table_op *op, tfrt_context *context, tfrt_table *table,
                              tfrt_table_contents *contents) {
  const tfrt_tensor *keys = tfrt_input(context, 1);
  TFRT_REQUIRE(contents->layout.kind == TFRT_TABLE_FIXED,
               "it is mutable, and only a HashTable takes an initialiser");
  TFRT_REQUIRE(keys->rank == 1, "the keys must be a vector, but have shape %s",
               TFRT_SHAPE_TEXT(keys));
  return import(op, context, table, contents);
}

#define USES(function) .config = &(const table_op){function}, .run = table_run
#define EXPORTS .state_size = sizeof(table_op), .prepare = export_prepare, .run = table_run

const tfrt_kernel_def tfrt_table_kernels[] = {
    {"LookupTableFind", USES(find)},
    {"LookupTableFindV2", USES(find)},
    {"LookupTableSize", USES(size)},
    {"LookupTableSizeV2", USES(size)},
    {"LookupTableExport", EXPORTS},
    {"LookupTableExportV2", EXPORTS},
    {"LookupTableInsert", USES(insert)},
    {"LookupTableInsertV2", USES(insert)},
    {"LookupTableRemoveV2", USES(remove_keys)},
    {"LookupTableImport", USES(import)},
    {"LookupTableImportV2", USES(import)},
    {"InitializeTable", USES(initialize)},
    {"InitializeTableV2", USES(initialize)},
    {0},
};

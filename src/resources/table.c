/* Publishing and replacing a table's contents under lookups that take no lock. */
#include "resources/table.h"

tfrt_status tfrt_table_open(tfrt_table *table, tfrt_table_hold *out_hold) {
  /* Acquire, with the store in `publish`: the map is whole. */
  tfrt_table_contents *contents = atomic_load_explicit(&table->pinned, memory_order_acquire);
  *out_hold = (tfrt_table_hold){contents, false};
  if (TFRT_LIKELY(contents)) return NULL;
  unsigned side;
  contents = tfrt_cell_enter(&table->contents, &side);
  tfrt_object_retain((tfrt_object *)contents);
  tfrt_cell_leave(&table->contents, side);
  *out_hold = (tfrt_table_hold){contents, true};
  if (contents) return NULL;
  return tfrt_status_create(TFRT_NOT_FOUND,
                            "it does not exist: it has been destroyed, or its op has not run");
}

/* Needs the lock. `moved` may be NULL. */
static void publish(tfrt_table *table, tfrt_table_contents *moved, bool may_pin) {
  bool pins = may_pin && moved && moved->layout.kind == TFRT_TABLE_FIXED && moved->is_initialized &&
              !table->kept;
  if (pins) table->kept = (tfrt_table_contents *)tfrt_object_retain(&moved->object);
  /* Unpinned first, so that no lookup sees the old contents after another has seen the new. */
  atomic_store(&table->pinned, NULL);
  tfrt_contents_release(tfrt_cell_replace(&table->contents, moved));
  if (pins) atomic_store_explicit(&table->pinned, moved, memory_order_release);
}

static tfrt_status create_unless_present(tfrt_table *table, const tfrt_table_layout *layout) {
  tfrt_resource_lock(&table->resource);
  tfrt_table_contents *contents = tfrt_cell_peek(&table->contents);
  tfrt_status status;
  if (contents) {
    status = tfrt_contents_check_dtypes(contents, layout->key.dtype, layout->value.dtype);
  } else {
    status = tfrt_contents_create(tfrt_memory_of(table), layout, &contents);
    if (!status) publish(table, contents, false);
  }
  tfrt_resource_unlock(&table->resource);
  return status;
}

tfrt_status tfrt_table_ensure(tfrt_table *table, const tfrt_table_layout *layout) {
  if (!tfrt_cell_peek(&table->contents)) return create_unless_present(table, layout);
  tfrt_table_hold hold;
  tfrt_status status = tfrt_table_open(table, &hold);
  if (status) {
    tfrt_status_release(status);
    return create_unless_present(table, layout);
  }
  status = tfrt_contents_check_dtypes(hold.contents, layout->key.dtype, layout->value.dtype);
  tfrt_table_close(hold);
  return status;
}

bool tfrt_table_initialize(tfrt_table *table, tfrt_table_contents *moved) {
  tfrt_resource_lock(&table->resource);
  const tfrt_table_contents *current = tfrt_cell_peek(&table->contents);
  bool is_first = !current || !current->is_initialized;
  /* A table that has been destroyed meanwhile stays so. */
  if (current && is_first) {
    publish(table, moved, !table->resource.is_replaceable);
    moved = NULL;
  }
  tfrt_resource_unlock(&table->resource);
  tfrt_contents_release(moved);
  return is_first;
}

tfrt_status tfrt_table_replace(tfrt_table *table, tfrt_table_contents *current,
                               const tfrt_tensor *keys, const tfrt_tensor *values) {
  tfrt_table_contents *contents;
  TFRT_TRY(tfrt_contents_create_like(current, &contents));
  tfrt_status status = tfrt_contents_import(contents, keys, values);
  tfrt_resource_lock(&table->resource);
  if (!status && tfrt_cell_peek(&table->contents)) {
    publish(table, contents, false);
    contents = NULL;
  }
  tfrt_resource_unlock(&table->resource);
  tfrt_contents_release(contents);
  return status;
}

/* The class */

static tfrt_table_contents *contents_of(const tfrt_resource *resource) {
  return tfrt_cell_peek(&((const tfrt_table *)resource)->contents);
}

static bool clear(tfrt_resource *resource) {
  bool existed = contents_of(resource);
  publish((tfrt_table *)resource, NULL, false);
  return existed;
}

static void deinit(tfrt_resource *resource) {
  tfrt_contents_release(((tfrt_table *)resource)->kept);
}

static tfrt_status check_join(tfrt_resource *live, tfrt_resource *incoming) {
  if (!contents_of(live) || !contents_of(incoming)) return NULL;
  return tfrt_contents_agree(contents_of(live), contents_of(incoming));
}

static void join(tfrt_resource *live, tfrt_resource *incoming) {
  tfrt_table_contents *held = contents_of(live), *brought = contents_of(incoming);
  if (!brought || (held && held->is_initialized)) return;
  tfrt_object_retain(&brought->object);
  publish((tfrt_table *)live, brought, true);
}

static void describe(tfrt_resource *resource, tfrt_resource_info *info, int64_t *dims) {
  tfrt_table_contents *contents = contents_of(resource);
  if (!contents) return;
  info->is_initialized = contents->is_initialized;
  info->key_dtype = contents->layout.key.dtype;
  info->dtype = contents->layout.value.dtype;
  info->rank = (size_t)contents->layout.value.rank;
  dims[0] = contents->layout.value.width;
  info->entry_count = tfrt_contents_size(contents);
}

const tfrt_resource_class tfrt_table_class = {
    .object = {"table", tfrt_resource_destroy},
    .kind = TFRT_RESOURCE_TABLE,
    .size = sizeof(tfrt_table),
    .clear = clear,
    .deinit = deinit,
    .check_join = check_join,
    .join = join,
    .describe = describe,
};

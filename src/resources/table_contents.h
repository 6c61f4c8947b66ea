/* What a table holds, and TensorFlow's rules for the tensors that go in and out. Thread-safe: fixed
 * contents never change once they are published, and the others have a lock. */
#pragma once

#include <pthread.h>

#include "executor/kernel.h"
#include "resources/key_map.h"

typedef enum {
  TFRT_TABLE_FIXED, /* HashTableV2: initialised once. */
  TFRT_TABLE_MUTABLE,
  TFRT_TABLE_DENSE, /* Mutable, with reserved keys and its own form for import and export. */
} tfrt_table_kind;

/* A key or a value is a scalar, or a vector of `width` elements. */
typedef struct {
  tfrt_dtype dtype;
  int rank;
  int64_t width;
} tfrt_table_column;

typedef struct {
  tfrt_table_kind kind;
  tfrt_table_column key, value;
  /* Of a dense table. The keys are not foreign, and `deleted_key` may be NULL. */
  tfrt_tensor *empty_key, *deleted_key;
  int64_t bucket_count; /* The rows of an export. It grows as TensorFlow's table would. */
  double max_load;
} tfrt_table_layout;

typedef struct {
  tfrt_object object;
  tfrt_table_layout layout;
  bool is_initialized; /* False for the empty contents with which a fixed table starts. */
  tfrt_key_map map;
  pthread_rwlock_t lock;
} tfrt_table_contents;

#define TFRT_TABLE_KEY_TYPES (TFRT_INDEX_TYPES | TFRT_ONLY(TFRT_STRING))
#define TFRT_TABLE_VALUE_TYPES (TFRT_PLAIN_TYPES | TFRT_ONLY(TFRT_STRING))

tfrt_status tfrt_contents_create(tfrt_memory *memory, const tfrt_table_layout *layout,
                                 tfrt_table_contents **out_contents);

/* Empty, initialised contents with the layout of `model`, for the caller to fill and publish. */
tfrt_status tfrt_contents_create_like(tfrt_table_contents *model,
                                      tfrt_table_contents **out_contents);

static inline void tfrt_contents_release(tfrt_table_contents *contents) {
  tfrt_object_release((tfrt_object *)contents);
}

/* Whether they are fixed, initialised, and map strings to int64 ids. */
static inline bool tfrt_contents_is_vocabulary(const tfrt_table_contents *contents) {
  const tfrt_table_layout *layout = &contents->layout;
  return layout->kind == TFRT_TABLE_FIXED && contents->is_initialized &&
         layout->key.dtype == TFRT_STRING && layout->value.dtype == TFRT_INT64;
}

/* Fails, naming both, unless these are the dtypes of the keys and the values. */
tfrt_status tfrt_contents_check_dtypes(const tfrt_table_contents *contents, tfrt_dtype key_dtype,
                                       tfrt_dtype value_dtype);

/* Fails unless `values` has one value for each of `keys`. */
tfrt_status tfrt_contents_check_pairs(const tfrt_table_contents *contents, const tfrt_tensor *keys,
                                      const tfrt_tensor *values);

/* Adds to unpublished fixed contents that have room. A key may repeat only with its value. */
tfrt_status tfrt_contents_add_once(tfrt_table_contents *contents, tfrt_keys keys, size_t index,
                                   const void *value);

/* Fills unpublished contents, as LookupTableImportV2. */
tfrt_status tfrt_contents_import(tfrt_table_contents *contents, const tfrt_tensor *keys,
                                 const tfrt_tensor *values);

/* These two are for the kinds that are not fixed. */
tfrt_status tfrt_contents_insert(tfrt_table_contents *contents, const tfrt_tensor *keys,
                                 const tfrt_tensor *values);
tfrt_status tfrt_contents_remove(tfrt_table_contents *contents, const tfrt_tensor *keys);

/* Sets output 0, as LookupTableFindV2. */
tfrt_status tfrt_contents_find(tfrt_table_contents *contents, tfrt_context *context,
                               const tfrt_tensor *keys, const tfrt_tensor *defaults);

/* Sets outputs 0 and 1, as LookupTableExportV2. */
tfrt_status tfrt_contents_export(tfrt_table_contents *contents, tfrt_context *context);

size_t tfrt_contents_size(tfrt_table_contents *contents);

/* Fails with FAILED_PRECONDITION if both have entries to compare, and they or the layouts differ.
 * Nothing else uses `incoming`. */
tfrt_status tfrt_contents_agree(tfrt_table_contents *live, const tfrt_table_contents *incoming);

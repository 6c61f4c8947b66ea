/* A lookup table of any kind: the slot in which its contents are published and replaced. */
#pragma once

#include "resources/cell.h"
#include "resources/resource.h"
#include "resources/table_contents.h"

typedef struct {
  tfrt_resource resource;
  /* The first contents of an initialised fixed table stay in `kept` for as long as the table lives,
   * so while they are current, lookups reach them through `pinned` and write to nothing. */
  tfrt_table_contents *_Atomic pinned;
  tfrt_table_contents *kept;
  tfrt_cell contents;
} tfrt_table;

extern const tfrt_resource_class tfrt_table_class;

/* The current contents, held until tfrt_table_close. */
typedef struct {
  tfrt_table_contents *contents;
  bool is_counted;
} tfrt_table_hold;

/* Takes no lock. Fails with NOT_FOUND if the table does not exist. */
tfrt_status tfrt_table_open(tfrt_table *table, tfrt_table_hold *out_hold);

static inline void tfrt_table_close(tfrt_table_hold hold) {
  if (hold.is_counted) tfrt_contents_release(hold.contents);
}

/* Makes the table exist, if it does not. Fails if it does, with other dtypes. */
tfrt_status tfrt_table_ensure(tfrt_table *table, const tfrt_table_layout *layout);

/* Takes over filled contents. Returns false, and drops them, if the table was initialised already.
 */
bool tfrt_table_initialize(tfrt_table *table, tfrt_table_contents *moved);

/* Puts these pairs in place of whatever `current`, which the caller holds, and the table have. */
tfrt_status tfrt_table_replace(tfrt_table *table, tfrt_table_contents *current,
                               const tfrt_tensor *keys, const tfrt_tensor *values);

/* From a SavedModel's message to a module. */
#pragma once

#include "import/graph/importer.h"

/* `model` is in the arena of `imported->graph`, which this indexes. */
tfrt_status tfrt_import_saved_model(const tfrt_import_options *options,
                                    const Tfrt__SavedModel *model, tfrt_imported *imported);

/* For its parts */

/* Adds the signature, or a declaration with the reason why it cannot be imported. */
tfrt_status tfrt_import_signature(tfrt_importer *importer, const char *name,
                                  const Tfrt__SignatureDef *signature);

/* Adds a function that restores the variables which signatures pass to their functions and which
 * no initialiser touches, from the checkpoint at `prefix`. The result is NULL if there are none. */
tfrt_status tfrt_restore_missed_variables(tfrt_importer *importer, tfrt_bytes object_graph,
                                          const char *prefix, tfrt_op *const *initializers,
                                          size_t initializer_count, tfrt_op **out_function);

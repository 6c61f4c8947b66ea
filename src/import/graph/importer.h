/* Cuts functions from a graph into one module, each with the functions that it calls. */
#pragma once

#include "import/graph/graph.h"

/* A function of the graph, with values for its own attributes, as one function of the module. */
typedef struct tfrt_instance {
  tfrt_source_function *source;
  tfrt_dict attrs;
  bool runs_every_effect; /* Also those of nodes that neither its results nor control_ret reach. */
  tfrt_op *function;
  struct tfrt_instance *next; /* Of the same source. */
} tfrt_instance;

/* Start it with the first three, and the rest zeroed. */
typedef struct {
  tfrt_graph *graph;
  tfrt_module *module;
  tfrt_arena *scratch;
  tfrt_map instances;
  TFRT_VECTOR(tfrt_instance *) added; /* By the current cut. */
} tfrt_importer;

typedef struct {
  const char *name;           /* In the signature. */
  const char *tensor;         /* In the graph. */
  tfrt_type declared;         /* A hint; where the graph tells the dtype, that counts. */
  tfrt_tensor *default_value; /* May be NULL. */
} tfrt_cut_port;

/* A string that is fed from within the function. */
typedef struct {
  const char *tensor, *text;
} tfrt_cut_string;

/* The module borrows the ports' names, shapes and defaults. */
typedef struct {
  TFRT_VECTOR(tfrt_cut_port) feeds, fetches;
  TFRT_VECTOR(tfrt_cut_string) strings;
  const char *const *targets;
  size_t target_count;
} tfrt_cut;

/* Adds a private function, named `stem` or like it. On failure the module gains nothing. */
tfrt_status tfrt_importer_cut(tfrt_importer *importer, const tfrt_cut *cut, const char *stem,
                              tfrt_op **out_function);

/* Makes a function the signature `name`, with the ports of `cut` unless that is NULL. */
tfrt_status tfrt_function_export(tfrt_module *module, tfrt_op *function, const char *name,
                                 const tfrt_cut *cut);

/* A function's name in the graph, which its symbol may differ from. */
const char *tfrt_function_source_name(const tfrt_op *function);

/* For the parts of the importer */

/* What a node does, as far as that follows from the node alone. */
typedef struct {
  const char *op_name;
  const tfrt_op_def *def; /* That of its op or function. NULL for an unknown op. */
  tfrt_dict attrs;
  tfrt_dict call_attrs; /* Of a call by name, whose `attrs` are the function's. */
  tfrt_type *result_types;
  size_t result_count;
} tfrt_node_meaning;

/* `within` is NULL for the main graph. The functions that the node refers to join `added`. */
tfrt_status tfrt_interpret_node(tfrt_importer *importer, const tfrt_instance *within,
                                tfrt_source_node *node, tfrt_node_meaning *out_meaning);

/* A function names a node's outputs, and only the op's definition gives their order. Start it
 * zeroed. */
typedef struct {
  tfrt_bytes first_name; /* Its elements are taken for the op's first results. */
  size_t first_count;
  TFRT_VECTOR(tfrt_attr) later; /* Each "name:element" from the first of another name on. */
} tfrt_unknown_outputs;

/* Which result of an unknown op stands for that element of that output. */
tfrt_status tfrt_number_unknown_output(tfrt_importer *importer, tfrt_unknown_outputs *outputs,
                                       tfrt_bytes name, size_t element, size_t *out_result);

/* Where their order is a guess, keeps the op from ever running, and notes its results' names. */
tfrt_status tfrt_mark_if_unordered(tfrt_module *module, const tfrt_unknown_outputs *outputs,
                                   tfrt_op *op);

tfrt_status tfrt_build_cut(tfrt_importer *importer, const tfrt_cut *cut, tfrt_op *function);
tfrt_status tfrt_build_instance(tfrt_importer *importer, const tfrt_instance *instance);

/* Gives each tensor of a "tf.RestoreV2" an op of its own, so that unused ones can be dropped. */
tfrt_status tfrt_split_restores(tfrt_module *module, tfrt_block *block);

/* Adds a "tf.RestoreV2" of one tensor before `anchor`. */
tfrt_status tfrt_restore_create_before(tfrt_module *module, tfrt_op *anchor, tfrt_value *prefix,
                                       tfrt_bytes key, tfrt_bytes slice, tfrt_dtype dtype,
                                       tfrt_value **out_value);

/* Adds a constant string before `anchor`: a scalar, or for `rank` 1 a vector of one. */
tfrt_status tfrt_string_create_before(tfrt_module *module, tfrt_op *anchor, int rank,
                                      tfrt_bytes text, tfrt_value **out_value);

/* From a model's files to IR.
 *
 * A SavedModel becomes a module as TensorFlow's own MLIR has it, with "tf_saved_model.semantics":
 *
 * - A signature is a public function with "tf_saved_model.exported_names". Each argument and result
 *   has a "tf_saved_model.index_path" of one string, in order of those names, and may have the
 *   declared SHAPE in "tfrt.shape". An argument may have a TENSOR "tfrt.default".
 * - A "tf_saved_model.session_initializer" op lists the functions, without arguments or results,
 *   that restore and then initialise. The paths of assets and the checkpoint are constants there.
 * - A signature that cannot be imported is a declaration, with its message in "tfrt.error" and its
 *   code in "tfrt.error_code".
 *
 * In every imported function, control edges have become the order of ops; TF1's Switch, Merge and
 * frames have become "tf.IfRegion" and "tf.WhileRegion"; a call by name is a
 * "tf.StatefulPartitionedCall"; and default shared names are written out. A TF1 reference is a
 * resource handle: "tf.VariableV2" returns one, ops that take a reference take one, and
 * "tfrt.read_ref" (handle) -> value stands before any other consumer. Such a value has the dtype
 * resource; its op's attributes are unchanged. */
#pragma once

#include "base/log.h"
#include "ir/ir.h"
#include "tfrt_fallback/model.h"

/* A parsed GraphDef, from which functions can be cut. One thread at a time. */
typedef struct tfrt_graph tfrt_graph;

typedef struct {
  tfrt_memory *memory;
  const tfrt_logger *logger;
  const char *tags; /* Comma-separated; NULL for "serve". */
  /* Puts custom ops in the new module's `op_defs`. May be NULL. */
  tfrt_status (*define_ops)(void *argument, tfrt_module *module);
  void *define_ops_argument;
} tfrt_import_options;

typedef enum { TFRT_FORMAT_SAVED_MODEL, TFRT_FORMAT_GRAPH_DEF, TFRT_FORMAT_MLIR } tfrt_format;

typedef struct {
  tfrt_format format;
  tfrt_module *module; /* Empty for a GraphDef. */
  tfrt_graph *graph;   /* NULL for MLIR. */
  const char *folder;  /* Absolute, and in the module's arena. NULL if there is no file. */
  size_t meta_graph;   /* Which of a SavedModel's graphs the tags chose. */
  uint32_t checksum;   /* The CRC-32C of a SavedModel's file, to know it again. */
} tfrt_imported;

/* The format is told from the contents. On failure there is nothing to deinit. */
tfrt_status tfrt_import_path(const tfrt_import_options *options, const char *path,
                             tfrt_imported *out_imported);
tfrt_status tfrt_import_bytes(const tfrt_import_options *options, tfrt_bytes bytes,
                              tfrt_imported *out_imported);
void tfrt_imported_deinit(tfrt_imported *imported);

/* Adds to `module` a public function that runs `subgraph`, exported as `name` with its ports in the
 * subgraph's order, and the functions that it calls. The module may borrow from the graph. Every
 * cut of one graph shares one tensor for each constant. */
tfrt_status tfrt_graph_extract(tfrt_graph *graph, const tfrt_subgraph *subgraph, const char *name,
                               tfrt_module *module, tfrt_op **out_function);

/* For printing. From now on, an unknown op X of which a function uses several outputs by name is no
 * error. It becomes "unordered.X", which cannot run, with those names in "tfrt.result_names". */
void tfrt_graph_allow_unordered_ops(tfrt_graph *graph);

/* A node of the main graph, for listings. */
typedef struct {
  const char *name, *op;
  bool is_consumed; /* Some node has it for an input, or it is within a TF1 loop or branch. */
} tfrt_graph_node;

size_t tfrt_graph_node_count(const tfrt_graph *graph);
tfrt_graph_node tfrt_graph_node_at(const tfrt_graph *graph, size_t index);

/* A GraphDef, indexed by name. What no cut reaches is never unpacked or converted. */
#pragma once

#include "import/import.h"
#include "import/proto/convert.h"

typedef struct {
  Tfrt__NodeDef *proto;
  tfrt_dict attrs; /* Once converted; all cuts share them, and so their constants. */
  bool is_converted, is_consumed, has_nesting;
  int64_t nesting; /* Above 0 within a loop or a branch of TF1. */
} tfrt_source_node;

typedef struct {
  tfrt_source_node *items;
  size_t count;
  tfrt_map by_name;
} tfrt_source_nodes;

typedef struct {
  const Tfrt__FunctionDef *proto;
  const tfrt_op_def *signature; /* NULL until it is unpacked. */
  tfrt_source_nodes nodes;
} tfrt_source_function;

struct tfrt_graph {
  tfrt_arena arena; /* Also holds the messages. */
  tfrt_source_nodes nodes;
  tfrt_map functions;
  const Tfrt__MetaGraphDef__OpList *op_list; /* May be NULL. */
  tfrt_map listed_ops;                       /* From a name to its bytes in `op_list`. */
  bool allows_unordered_ops;
};

tfrt_status tfrt_graph_create(tfrt_memory *memory, tfrt_graph **out_graph);
void tfrt_graph_destroy(tfrt_graph *graph);

/* `proto` is in the graph's arena, or NULL for an empty graph. */
tfrt_status tfrt_graph_index(tfrt_graph *graph, const Tfrt__GraphDef *proto);

static inline bool tfrt_is_placeholder(const char *op) {
  return strcmp(op, "Placeholder") == 0 || strcmp(op, "PlaceholderV2") == 0;
}

/* Splits "node", "node:1" or "^node" into the node's name and the output's number. */
tfrt_bytes tfrt_split_tensor_name(const char *name, size_t *out_output);

tfrt_status tfrt_graph_node_attrs(tfrt_graph *graph, tfrt_source_node *node, tfrt_dict *out_attrs);

/* The result is NULL if the graph has no such function. */
tfrt_status tfrt_graph_function(tfrt_graph *graph, const char *name,
                                tfrt_source_function **out_function);

/* The definition that the file itself gives of an op, else NULL. */
tfrt_status tfrt_graph_listed_op(tfrt_graph *graph, const char *name, const tfrt_op_def **out_def);

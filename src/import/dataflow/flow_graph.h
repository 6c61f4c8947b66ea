/* A dataflow graph while it is being scheduled. */
#pragma once

#include "import/dataflow/dataflow.h"

typedef enum {
  TFRT_ROLE_PLAIN,
  TFRT_ROLE_NO_OP,
  TFRT_ROLE_IDENTITY,
  TFRT_ROLE_TRIGGER, /* From here on, the roles of TF1's control flow. */
  TFRT_ROLE_SWITCH,
  TFRT_ROLE_SWITCH_N,
  TFRT_ROLE_MERGE,
  TFRT_ROLE_ENTER,
  TFRT_ROLE_EXIT,
  TFRT_ROLE_NEXT_ITERATION,
  TFRT_ROLE_LOOP_COND,
  TFRT_ROLE_LOOP_START, /* Ours: it waits for all the Enters of a frame. */
} tfrt_role;

typedef struct tfrt_flow_node tfrt_flow_node;

typedef struct {
  tfrt_flow_node *source; /* NULL for a value from outside the graph. */
  tfrt_use *use;          /* NULL for a control edge. */
  size_t output;
} tfrt_flow_edge;

typedef struct tfrt_flow_frame tfrt_flow_frame;

struct tfrt_flow_node {
  tfrt_op *op;
  tfrt_role role;
  /* The op's operands, in order; then those of nested ops; then the control edges. */
  tfrt_flow_edge *edges;
  size_t data_edge_count, edge_count;
  tfrt_flow_frame *frame;   /* Where it runs; NULL outside all loops. */
  tfrt_flow_frame *entered; /* For an Enter or a loop's start. */

  unsigned visit; /* For the search that orders the nodes. */
  size_t edges_followed;
  tfrt_flow_node *visitor;

  struct tfrt_guard *guard; /* For structuring: when it is live, where it went, what it yields. */
  struct tfrt_scope *scope;
  struct tfrt_guarded_value *outputs;
};

struct tfrt_flow_frame {
  const char *name;
  tfrt_flow_frame *parent;
  tfrt_map children;
  tfrt_flow_node start;
  TFRT_VECTOR(tfrt_flow_edge) enters;
  struct tfrt_region_op *loop; /* NULL if the whole loop is dead. */
};

typedef struct {
  tfrt_module *module;
  tfrt_arena *scratch;
  tfrt_flow_node end;
  TFRT_VECTOR(tfrt_flow_node *) order; /* The nodes that `end` reaches, each after its inputs. */
  unsigned search;
} tfrt_flow_graph;

static inline bool tfrt_is_back_edge(const tfrt_flow_node *node, const tfrt_flow_edge *edge) {
  return node->role == TFRT_ROLE_MERGE && edge->use && edge->source &&
         edge->source->role == TFRT_ROLE_NEXT_ITERATION;
}

/* Puts the ordered nodes of a graph with control flow before its end, within regions. */
tfrt_status tfrt_flow_graph_structure(tfrt_flow_graph *graph);

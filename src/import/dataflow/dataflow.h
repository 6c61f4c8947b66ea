/* From a dataflow graph, which only edges order, to a sequence of ops.
 *
 * A node is an op that is in no block yet. Its data edges are its operands, and those of the ops in
 * its regions; a value that no node defines is available everywhere. TF1's control flow is
 * TensorFlow's own ops, without control tokens: "tf.Switch", "tf._SwitchN", "tf.Merge" (with or
 * without its second result), "tf.Enter" {frame_name, is_constant}, "tf.Exit", "tf.LoopCond",
 * "tf.NextIteration", whose result is an operand of a Merge, "tf.ControlTrigger", and their Ref
 * forms. These become "tf.IfRegion" and "tf.WhileRegion", and "tf.NoOp" disappears. */
#pragma once

#include "ir/ir.h"

typedef struct {
  tfrt_op *op;
  tfrt_op *const *controls; /* The nodes that it waits for. */
  size_t control_count;
} tfrt_dataflow_node;

/* `end.op` is in a block already. Its operands are the fetches, and its controls the targets. Puts
 * the nodes that these reach before it, updates its operands, and drops the other nodes. A fetch
 * that turns out dead fails at run time, with INVALID_ARGUMENT. Uses the marks of the nodes' ops.
 */
tfrt_status tfrt_dataflow_schedule(tfrt_module *module, const tfrt_dataflow_node *nodes,
                                   size_t node_count, tfrt_dataflow_node end);

/* Whether scheduling does away with the op of that name, such as "RefSwitch". */
bool tfrt_is_dataflow_op(const char *name);

/* Turns each value within `block` whose type `is_ref` into a resource handle, and puts a
 * "tfrt.read_ref" before each op that wants its contents. For a function that has been scheduled.
 */
tfrt_status tfrt_lower_references(tfrt_module *module, tfrt_block *block);

/* Copying functions, within an allowance. Without one, calls that each call the next twice would
 * grow without bound, and many loops around one large body would take the square of their text. */
#pragma once

#include "compiler/call_graph.h"
#include "compiler/pass.h"

/* Takes the function's size from the allowance. False once that is spent. */
bool tfrt_may_copy(tfrt_compilation *compilation, const tfrt_op *function);

/* Whether a pass may study a function for one op that runs it. That is free if no other op does. */
bool tfrt_may_study(tfrt_compilation *compilation, const tfrt_call_graph *graph,
                    const tfrt_op *function);

/* Copies the body of `callee` before `anchor`, and gives the values that it returns. */
tfrt_status tfrt_inline_before(tfrt_compilation *compilation, tfrt_op *anchor, tfrt_op *callee,
                               tfrt_value *const *arguments, tfrt_value ***out_results);

/* Gives a sound control op callees that nothing else calls, by copying those that are shared.
 * `out_owns` is false, and nothing has changed, if one is recursive or the allowance is spent. */
tfrt_status tfrt_own_callees(tfrt_compilation *compilation, const tfrt_call_graph *graph,
                             tfrt_op *op, bool *out_owns);

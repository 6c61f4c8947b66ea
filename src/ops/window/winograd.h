/* Convolution with a constant 3x3 filter by Winograd's algorithm. */
#pragma once

#include "ops/window/convolution.h"

/* Transforms the constant filter, once for all the model's kernels. Its form is a Winograd one. */
tfrt_status tfrt_winograd_prepare(tfrt_node *node, tfrt_filter *filter);

/* Leaves the convolution undone if it has groups or too few pixels, or if any sum is not finite:
 * the transforms would spread an infinity over its tile as NaN. */
tfrt_status tfrt_winograd_try(tfrt_context *context, const tfrt_convolution *convolution,
                              bool *out_is_done);

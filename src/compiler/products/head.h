/* The ops around a convolution that its window can stand for. */
#pragma once

#include "ops/window/window.h"

/* Folds zero padding of the input into `window`, and has `conv` read what was padded. */
void tfrt_absorb_padding(tfrt_op *conv, tfrt_window *window);

/* Turns SpaceToBatchND before `conv`, and BatchToSpaceND behind it, into a dilation. If it does, it
 * gives the total by which the former padded each axis. */
bool tfrt_absorb_blocks(tfrt_op *conv, tfrt_window *window, int64_t out_paddings[TFRT_WINDOW_AXES]);

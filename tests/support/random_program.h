/* Writing random programs, with branches, loops, calls, variables, products and batching. */
#pragma once

#include "base/text.h"

/* Wide enough that a product gets a stream of its own. */
enum { TEST_PROGRAM_WIDTH = 48 };

/* Appends MLIR text, drawn from test_random. Its @main takes an int32 scalar from 0 to 3, a float32
 * matrix of that width, and a float32 vector of that width, both in [-1, 1]. Values stay small, and
 * no float decides anything, so that another order of rounding changes the answers only a little.
 */
void test_write_random_program(tfrt_text *text);

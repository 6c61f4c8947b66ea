/* The forms of a loop over contiguous elements. */
#pragma once

#include <stddef.h>

/* `output` may be `input`, if their elements have one size. */
typedef void tfrt_unary_fn(size_t count, const void *input, void *output);

/* Which operand, if any, is one element that stands for all. */
typedef enum { TFRT_REPEAT_NONE, TFRT_REPEAT_A, TFRT_REPEAT_B } tfrt_repeat;

/* `output` may be an operand that does not repeat, if their elements have one size. */
typedef void tfrt_binary_fn(size_t count, const void *a, const void *b, void *output,
                            tfrt_repeat repeat);

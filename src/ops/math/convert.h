/* Converting elements between numeric dtypes, as TensorFlow's Cast does. */
#pragma once

#include "tensor/dtype.h"
#include "tensor/element_loop.h"

/* Both dtypes are among TFRT_PLAIN_TYPES; a quantized one counts as its integer. The buffers do not
 * overlap, unless they are the same and the elements have one size.
 *
 * To a float: nearest, ties to even. Float to integer: toward zero, and some value for NaN or past
 * the range. Integer to integer: wraps. To bool: x != 0. Complex to real: the real part. */
void tfrt_convert(size_t count, tfrt_dtype from, const void *input, tfrt_dtype to, void *output);

/* The one loop that does that for two different dtypes, or NULL if it takes more. */
tfrt_unary_fn *tfrt_convert_loop(tfrt_dtype from, tfrt_dtype to);

/* A dtype that holds every value of `dtype` and that more loops are written for, else
 * TFRT_NO_DTYPE. Narrowing an integer result again gives what wrapping arithmetic would. */
tfrt_dtype tfrt_dtype_widened(tfrt_dtype dtype);

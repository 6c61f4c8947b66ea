/* The slower inner loop of products in float64, int64 and complex128. */
#pragma once

#include "ops/simd/gemm.h"
#include "tensor/dtype.h"

/* Adds the product of the row `a` and the matrix `b` to the row `c`. Integers wrap. */
void tfrt_wide_multiply_add(tfrt_dtype dtype, const void *a, size_t a_stride, tfrt_matrix b,
                            size_t depth, size_t columns, void *c);

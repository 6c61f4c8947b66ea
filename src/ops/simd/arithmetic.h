/* The vector loops of plain arithmetic in int32, int64 and float64. Any other entry is NULL. */
#pragma once

#include "ops/math/binary.h"
#include "ops/math/unary.h"
#include "ops/simd/isa.h"

typedef struct {
  tfrt_unary_fn *unary[TFRT_UNARY_OP_COUNT][TFRT_DTYPE_COUNT];
  tfrt_binary_fn *binary[TFRT_BINARY_OP_COUNT][TFRT_DTYPE_COUNT];
} tfrt_arithmetic_table;

TFRT_ISA_DECLARE(tfrt_arithmetic_table, tfrt_arithmetic);

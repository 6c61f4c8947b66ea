/* The vector loops of single float32 elementwise ops. An op without one has NULL. */
#pragma once

#include "ops/math/binary.h"
#include "ops/math/unary.h"
#include "ops/simd/isa.h"

typedef struct {
  tfrt_unary_fn *unary[TFRT_UNARY_OP_COUNT];
  tfrt_binary_fn *binary[TFRT_BINARY_OP_COUNT];
} tfrt_elementwise_table;

TFRT_ISA_DECLARE(tfrt_elementwise_table, tfrt_elementwise);

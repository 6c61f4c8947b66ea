/* Every source file in this folder is compiled once for each instruction set. It keeps all but one
 * table of functions static, so that no wide instruction leaks into other code:
 *
 *   in its header   TFRT_ISA_DECLARE(tfrt_gemm_table, tfrt_gemm);
 *   in the source   const tfrt_gemm_table TFRT_ISA_NAME(tfrt_gemm) = {...};
 *   in a kernel     op->gemm = TFRT_ISA_SELECT(tfrt_gemm, tfrt_node_isa(node)); */
#pragma once

#include "base/cpu.h"

#define TFRT_ISA_PASTE(name, isa) name##_##isa
#define TFRT_ISA_EXPAND(name, isa) TFRT_ISA_PASTE(name, isa)
#define TFRT_ISA_NAME(name) TFRT_ISA_EXPAND(name, TFRT_ISA)

#if defined(__x86_64__)
#define TFRT_ISA_DECLARE(type, name) extern const type name##_portable, name##_avx2, name##_avx512
#define TFRT_ISA_SELECT(name, isa)           \
  ((isa) == TFRT_ISA_AVX512 ? &name##_avx512 \
   : (isa) == TFRT_ISA_AVX2 ? &name##_avx2   \
                            : &name##_portable)
#else
#define TFRT_ISA_DECLARE(type, name) extern const type name##_portable
#define TFRT_ISA_SELECT(name, isa) ((void)(isa), &name##_portable)
#endif

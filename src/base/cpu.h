/* What the CPU can run, and the state of the calling thread. */
#pragma once

#include "base/status.h"

/* In order: a CPU that runs one runs those before it. The portable form is SSE2 or NEON. */
typedef enum { TFRT_ISA_PORTABLE, TFRT_ISA_AVX2, TFRT_ISA_AVX512, TFRT_ISA_COUNT } tfrt_isa;

tfrt_isa tfrt_isa_best(void);
const char *tfrt_isa_name(tfrt_isa isa);

/* NULL names the best. Fails for an unknown name, or one that this CPU cannot run. */
tfrt_status tfrt_isa_from_name(const char *name, tfrt_isa *out_isa);

extern _Thread_local unsigned tfrt_own_number; /* 0 until it is first asked for. */
unsigned tfrt_number_thread(void);

/* A small number of the calling thread's own, for spreading threads over shards. */
static inline unsigned tfrt_thread_number(void) {
  return TFRT_LIKELY(tfrt_own_number) ? tfrt_own_number : tfrt_number_thread();
}

/* The floating-point control register. Kernels flush denormals, as TensorFlow's do, round to
 * nearest and trap nothing. */
typedef uint64_t tfrt_float_mode;

#if defined(__x86_64__)
#define TFRT_KERNEL_FLOAT_MODE ((tfrt_float_mode)0x9FC0)
static inline tfrt_float_mode tfrt_float_mode_get(void) { return __builtin_ia32_stmxcsr(); }
static inline void tfrt_float_mode_set(tfrt_float_mode mode) {
  __builtin_ia32_ldmxcsr((unsigned)mode);
}
#elif defined(__aarch64__)
#define TFRT_KERNEL_FLOAT_MODE ((tfrt_float_mode)1 << 24)
static inline tfrt_float_mode tfrt_float_mode_get(void) {
  tfrt_float_mode mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
static inline void tfrt_float_mode_set(tfrt_float_mode mode) {
  __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}
#else
#error "tfrt_fallback runs on x86-64 and arm64"
#endif

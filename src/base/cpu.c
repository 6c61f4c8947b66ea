#include "base/cpu.h"

#include <stdatomic.h>
#include <string.h>

tfrt_isa tfrt_isa_best(void) {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi") || !__builtin_cpu_supports("bmi2")) {
    return TFRT_ISA_PORTABLE;
  }
  bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                    __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
  return has_avx512 ? TFRT_ISA_AVX512 : TFRT_ISA_AVX2;
#else
  return TFRT_ISA_PORTABLE;
#endif
}

const char *tfrt_isa_name(tfrt_isa isa) {
  static const char names[TFRT_ISA_COUNT][9] = {"portable", "avx2", "avx512"};
  return names[isa];
}

tfrt_status tfrt_isa_from_name(const char *name, tfrt_isa *out_isa) {
  tfrt_isa best = *out_isa = tfrt_isa_best();
  if (!name) return NULL;
  for (tfrt_isa isa = 0; isa < TFRT_ISA_COUNT; isa++) {
    if (strcmp(name, tfrt_isa_name(isa)) != 0) continue;
    TFRT_REQUIRE(isa <= best, "this CPU lacks %s; its best is %s", name, tfrt_isa_name(best));
    *out_isa = isa;
    return NULL;
  }
  return tfrt_invalid("unknown instruction set '%s'; expected portable, avx2 or avx512", name);
}

_Thread_local unsigned tfrt_own_number;

unsigned tfrt_number_thread(void) {
  static atomic_uint numbers_given;
  return tfrt_own_number = atomic_fetch_add_explicit(&numbers_given, 1, memory_order_relaxed) + 1;
}

/* The float32 multiply-adds that all the CPUs can do in a second with AVX2: the yardstick for
 * products. */
#include <immintrin.h>
#include <pthread.h>
#include <stdio.h>

#include "executor/executor.h"

/* Enough independent sums to hide the latency on two ports. */
enum { SUMS = 12, LANES = 8, TURNS = 20000000, ROUNDS = 9, MOST_THREADS = 256 };

__attribute__((target("avx2,fma"))) static void *multiply_and_add(void *out_result) {
  __m256 sums[SUMS], half = _mm256_set1_ps(0.5F), total = half;
  for (int i = 0; i < SUMS; i++) sums[i] = _mm256_set1_ps(*(float *)out_result + (float)i);
  for (int turn = 0; turn < TURNS; turn++) {
#pragma GCC unroll 12
    for (int i = 0; i < SUMS; i++) sums[i] = _mm256_fmadd_ps(sums[i], half, half);
  }
  for (int i = 0; i < SUMS; i++) total += sums[i];
  *(float *)out_result = total[0];
  return NULL;
}

int main(void) {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    fputs("This CPU lacks AVX2.\n", stderr);
    return 1;
  }
  size_t count = TFRT_MIN(tfrt_available_cpus(), MOST_THREADS);
  pthread_t threads[MOST_THREADS];
  float results[MOST_THREADS] = {0};
  int64_t best_ns = INT64_MAX;
  for (int round = 0; round < ROUNDS; round++) {
    int64_t start = tfrt_now();
    for (size_t i = 0; i < count; i++) {
      if (pthread_create(&threads[i], NULL, multiply_and_add, &results[i])) return 1;
    }
    for (size_t i = 0; i < count; i++) pthread_join(threads[i], NULL);
    int64_t elapsed = tfrt_now() - start;
    best_ns = TFRT_MIN(best_ns, elapsed);
  }
  printf("%.1f billion multiply-adds a second on %zu CPUs\n",
         (double)count * SUMS * LANES * TURNS / (double)best_ns, count);
  return 0;
}

/* Mutations that keep an input's form, which those of bytes seldom do. */
#pragma once

#include "fuzz/targets.h"

typedef struct {
  char *data;
  size_t size, capacity;
  unsigned seed;
  const tfrt_bytes *words; /* The target's dictionary; for FUZZ_OPS, the names of ops. */
  size_t word_count;
} fuzz_mutant;

void fuzz_mutate(fuzz_mutant *self, fuzz_form form);

/* libFuzzer's own mutations. */
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* Philox4x32-10, the counter-based generator behind TensorFlow's random ops, and its distributions.
 * A stream is the four-word blocks for successive counters, so threads can start anywhere in it. */
#pragma once

#include "executor/kernel.h"

typedef struct {
  uint64_t key, counter_low, counter_high;
} tfrt_philox;

/* The stream that a stateless op's two seeds stand for. */
tfrt_philox tfrt_philox_from_seeds(uint64_t first, uint64_t second);

static inline tfrt_philox tfrt_philox_skip(tfrt_philox stream, uint64_t blocks) {
  stream.counter_low += blocks;
  stream.counter_high += stream.counter_low < blocks;
  return stream;
}

/* What a stateful op sets aside for each element that it may draw, as TensorFlow's do. */
enum { TFRT_PHILOX_BLOCKS_RESERVED = 256 };

/* TensorFlow's number for this generator. */
enum { TFRT_PHILOX_ALGORITHM = 1 };

/* Fails unless the operand `alg` asks for this generator, or leaves the choice to us. */
tfrt_status tfrt_philox_check_algorithm(const tfrt_tensor *alg);

enum { TFRT_PHILOX_BLOCK_WORDS = 4, TFRT_PHILOX_BATCH_BLOCKS = 4 };

/* Reads a stream word by word. Start it as {stream}. */
typedef struct {
  tfrt_philox stream;
  unsigned left;
  uint32_t words[TFRT_PHILOX_BLOCK_WORDS * TFRT_PHILOX_BATCH_BLOCKS];
} tfrt_philox_reader;

void tfrt_philox_refill(tfrt_philox_reader *reader);

static inline uint32_t tfrt_philox_word(tfrt_philox_reader *reader) {
  if (!reader->left) tfrt_philox_refill(reader);
  return reader->words[TFRT_COUNT_OF(reader->words) - reader->left--];
}

/* In [0, 1), from two words. */
double tfrt_philox_double(tfrt_philox_reader *reader);

typedef enum {
  TFRT_UNIFORM, /* Floats in [0, 1); or integers. */
  TFRT_NORMAL,
  TFRT_TRUNCATED_NORMAL,
} tfrt_distribution;

/* Fills a tensor of floats, or of 32- or 64-bit integers. Those are `first` and less than `span`
 * more, or any value if `span` is 0. */
void tfrt_philox_fill(const tfrt_context *context, tfrt_philox stream,
                      tfrt_distribution distribution, uint64_t first, uint64_t span,
                      tfrt_tensor *tensor);

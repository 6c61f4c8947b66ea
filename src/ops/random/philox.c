/* Philox's rounds, and the turning of its words into numbers, bit for bit as TensorFlow does. */
#include "ops/random/philox.h"

#include <inttypes.h>
#include <math.h>

#include "ops/array/elements.h"
#include "tensor/half.h"

tfrt_status tfrt_philox_check_algorithm(const tfrt_tensor *alg) {
  enum { AUTOMATIC = 3 };
  int64_t algorithm;
  TFRT_TRY(tfrt_tensor_to_int(alg, "alg", &algorithm));
  TFRT_REQUIRE(algorithm == TFRT_PHILOX_ALGORITHM || algorithm == AUTOMATIC,
               "alg must be 1 (Philox) or 3 (automatic), but is %" PRId64, algorithm);
  return NULL;
}

/* Several blocks go through the rounds together, since each alone is one chain of products. */
void tfrt_philox_refill(tfrt_philox_reader *reader) {
  enum { BLOCKS = TFRT_PHILOX_BATCH_BLOCKS, ROUNDS = 10 };
  uint32_t c0[BLOCKS], c1[BLOCKS], c2[BLOCKS], c3[BLOCKS];
  for (int i = 0; i < BLOCKS; i++) {
    tfrt_philox at = tfrt_philox_skip(reader->stream, (uint64_t)i);
    c0[i] = (uint32_t)at.counter_low;
    c1[i] = (uint32_t)(at.counter_low >> 32);
    c2[i] = (uint32_t)at.counter_high;
    c3[i] = (uint32_t)(at.counter_high >> 32);
  }
  uint32_t k0 = (uint32_t)reader->stream.key, k1 = (uint32_t)(reader->stream.key >> 32);
  for (int round = 0; round < ROUNDS; round++, k0 += 0x9E3779B9, k1 += 0xBB67AE85) {
    for (int i = 0; i < BLOCKS; i++) {
      uint64_t a = (uint64_t)0xD2511F53 * c0[i], b = (uint64_t)0xCD9E8D57 * c2[i];
      c0[i] = (uint32_t)(b >> 32) ^ c1[i] ^ k0;
      c1[i] = (uint32_t)b;
      c2[i] = (uint32_t)(a >> 32) ^ c3[i] ^ k1;
      c3[i] = (uint32_t)a;
    }
  }
  uint32_t *word = reader->words;
  for (int i = 0; i < BLOCKS; i++) {
    *word++ = c0[i];
    *word++ = c1[i];
    *word++ = c2[i];
    *word++ = c3[i];
  }
  reader->left = TFRT_COUNT_OF(reader->words);
  reader->stream = tfrt_philox_skip(reader->stream, BLOCKS);
}

static uint64_t next_uint64(tfrt_philox_reader *reader) {
  uint64_t low = tfrt_philox_word(reader);
  return low | (uint64_t)tfrt_philox_word(reader) << 32;
}

tfrt_philox tfrt_philox_from_seeds(uint64_t first, uint64_t second) {
  tfrt_philox_reader scrambler = {{0x02461E293EC8F720, first, second}};
  uint64_t key = next_uint64(&scrambler);
  return (tfrt_philox){key, 0, next_uint64(&scrambler)};
}

/* A multiple of 2^-bits, which a float with so many bits of mantissa holds exactly. */
static float next_fraction(tfrt_philox_reader *reader, int bits) {
  return tfrt_float_from_bits(0x3F800000 | tfrt_philox_word(reader) << (32 - bits) >> 9) - 1;
}

double tfrt_philox_double(tfrt_philox_reader *reader) {
  uint64_t high = tfrt_philox_word(reader) & 0xFFFFF;
  return (double)(int64_t)(high << 32 | tfrt_philox_word(reader)) * 0x1p-52;
}

/* Box and Muller's transform. */
static void next_normals(tfrt_philox_reader *reader, bool is_double, double pair[2]) {
  if (is_double) {
    double radius = sqrt(-2 * log(fmax(tfrt_philox_double(reader), 1e-7)));
    double angle = 2 * M_PI * tfrt_philox_double(reader);
    pair[0] = radius * sin(angle);
    pair[1] = radius * cos(angle);
  } else {
    float radius = sqrtf(-2 * logf(fmaxf(next_fraction(reader, 23), 1e-7F)));
    float angle = (float)(2 * M_PI * next_fraction(reader, 23));
    pair[0] = radius * sinf(angle);
    pair[1] = radius * cosf(angle);
  }
}

/* A group is the elements that one block yields. */
typedef struct {
  tfrt_philox stream;
  tfrt_distribution distribution;
  uint64_t first, span;
  tfrt_tensor *tensor;
  int64_t group_size;
} fill_job;

static void fill_uniform(const fill_job *job, tfrt_philox_reader *reader, int64_t begin,
                         int64_t end) {
  tfrt_tensor *tensor = job->tensor;
  if (tensor->dtype == TFRT_FLOAT32) {
    for (int64_t i = begin; i < end; i++) ((float *)tensor->data)[i] = next_fraction(reader, 23);
  } else if (tensor->dtype == TFRT_FLOAT64) {
    for (int64_t i = begin; i < end; i++) ((double *)tensor->data)[i] = tfrt_philox_double(reader);
  } else if (tfrt_dtype_in(tensor->dtype, TFRT_HALF_TYPES)) {
    int bits = tensor->dtype == TFRT_FLOAT16 ? 10 : 7;
    for (int64_t i = begin; i < end; i++) tfrt_store_real(tensor, i, next_fraction(reader, bits));
  } else {
    for (int64_t i = begin; i < end; i++) {
      uint64_t bits = job->group_size == 2 ? next_uint64(reader) : tfrt_philox_word(reader);
      tfrt_store_int(tensor, i, (int64_t)(job->span ? job->first + bits % job->span : bits));
    }
  }
}

static void fill_normal(const fill_job *job, tfrt_philox_reader *reader, int64_t begin, int64_t end,
                        double bound) {
  while (begin < end) {
    double pair[2];
    next_normals(reader, job->group_size == 2, pair);
    for (int i = 0; i < 2 && begin < end; i++) {
      if (fabs(pair[i]) < bound) tfrt_store_real(job->tensor, begin++, pair[i]);
    }
  }
}

static void fill_groups(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const fill_job *job = argument;
  int64_t size = job->group_size, first = (int64_t)begin * size;
  int64_t last = TFRT_MIN((int64_t)end * size, job->tensor->count);
  tfrt_philox_reader reader = {tfrt_philox_skip(job->stream, begin)};
  if (job->distribution == TFRT_UNIFORM) {
    fill_uniform(job, &reader, first, last);
  } else if (job->distribution == TFRT_NORMAL) {
    fill_normal(job, &reader, first, last, INFINITY);
  } else {
    /* How many words a group takes is not known, so each has its own stretch of the stream. */
    enum { BLOCKS_PER_ELEMENT = 64 };
    for (; first < last; first += size) {
      reader =
          (tfrt_philox_reader){tfrt_philox_skip(job->stream, (uint64_t)first * BLOCKS_PER_ELEMENT)};
      fill_normal(job, &reader, first, TFRT_MIN(first + size, last), 2);
    }
  }
}

void tfrt_philox_fill(const tfrt_context *context, tfrt_philox stream,
                      tfrt_distribution distribution, uint64_t first, uint64_t span,
                      tfrt_tensor *tensor) {
  int64_t size = tfrt_element_size(tensor->dtype) == 8 ? 2 : 4;
  fill_job job = {stream, distribution, first, span, tensor, size};
  tfrt_kernel_parallel_for(context, (size_t)TFRT_DIVIDE_UP(tensor->count, size),
                           distribution == TFRT_UNIFORM ? 12 : 60, fill_groups, &job);
}

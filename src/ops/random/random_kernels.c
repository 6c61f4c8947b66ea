/* Random ops. A stateless one gets its stream from its inputs. A stateful one owns a stream, of
 * which each run reserves the next stretch, as long as TensorFlow's would. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <sys/random.h>

#include "ops/array/elements.h"
#include "ops/index/gather.h"
#include "ops/prepare.h"
#include "ops/random/philox.h"

typedef enum { STATEFUL, BY_SEED, BY_KEY } stream_source;

typedef struct {
  stream_source source;
  tfrt_distribution distribution;
  bool has_bounds; /* In the last two inputs. */
} random_kind;

typedef struct {
  random_kind kind;
  tfrt_dtype dtype;
  tfrt_philox stream;
  _Atomic(uint64_t) *blocks_used;
} random_op;

static tfrt_status random_prepare(tfrt_node *node, void *state) {
  random_op *op = state;
  op->kind = *(const random_kind *)node->config;
  op->dtype = tfrt_node_output_dtype(node, 0);
  if (op->kind.source != STATEFUL) return NULL;
  uint64_t seeds[2] = {(uint64_t)tfrt_node_int(node, "seed"),
                       (uint64_t)tfrt_node_int(node, "seed2")};
  if (!seeds[0] && !seeds[1] && getentropy(seeds, sizeof seeds) != 0) {
    return tfrt_status_create(TFRT_UNAVAILABLE, "the system gave no random seed (error %d)", errno);
  }
  op->stream = (tfrt_philox){seeds[0], 0, seeds[1]};
  return TFRT_ARENA_NEW(node->arena, op->blocks_used, 1);
}

static tfrt_status seeded_stream(const tfrt_tensor *seed, tfrt_philox *out_stream) {
  TFRT_REQUIRE(seed->rank == 1 && seed->count == 2, "seed must have shape [2], but has shape %s",
               TFRT_SHAPE_TEXT(seed));
  *out_stream = tfrt_philox_from_seeds((uint64_t)tfrt_tensor_int_at(seed, 0),
                                       (uint64_t)tfrt_tensor_int_at(seed, 1));
  return NULL;
}

/* The stream for a run that may use `blocks`. A seed, or a key and more, start at input `first`. */
static tfrt_status open_stream(const random_op *op, const tfrt_context *context, size_t first,
                               uint64_t blocks, tfrt_philox *out_stream) {
  if (op->kind.source == STATEFUL) {
    /* Relaxed: the count orders nothing else, and only keeps runs from sharing a stretch. */
    uint64_t used = atomic_fetch_add_explicit(op->blocks_used, blocks, memory_order_relaxed);
    *out_stream = tfrt_philox_skip(op->stream, used);
    return NULL;
  }
  if (op->kind.source == BY_SEED) return seeded_stream(tfrt_input(context, first), out_stream);
  const tfrt_tensor *key = tfrt_input(context, first), *counter = tfrt_input(context, first + 1);
  TFRT_TRY(tfrt_philox_check_algorithm(tfrt_input(context, first + 2)));
  TFRT_REQUIRE(key->rank == 1 && key->count == 1 && counter->rank == 1 && counter->count >= 2,
               "key and counter must have shapes [1] and [2], but have %s and %s",
               TFRT_SHAPE_TEXT(key), TFRT_SHAPE_TEXT(counter));
  const uint64_t *halves = counter->data;
  *out_stream = (tfrt_philox){*(const uint64_t *)key->data, halves[0], halves[1]};
  return NULL;
}

static tfrt_status read_bounds(const tfrt_context *context, uint64_t *out_first,
                               uint64_t *out_span) {
  const tfrt_tensor *min = tfrt_input(context, tfrt_input_count(context) - 2);
  const tfrt_tensor *max = tfrt_input(context, tfrt_input_count(context) - 1);
  TFRT_REQUIRE_RANK(min, 0, "minval");
  TFRT_REQUIRE_RANK(max, 0, "maxval");
  int64_t low = tfrt_tensor_int_at(min, 0), high = tfrt_tensor_int_at(max, 0);
  TFRT_REQUIRE(min->dtype == TFRT_UINT64 ? (uint64_t)low < (uint64_t)high : low < high,
               "minval (%" PRId64 ") must be below maxval (%" PRId64 ")", low, high);
  *out_first = (uint64_t)low;
  *out_span = (uint64_t)high - (uint64_t)low;
  return NULL;
}

static tfrt_status fill_run(const void *state, tfrt_context *context) {
  const random_op *op = state;
  tfrt_shape shape;
  TFRT_REQUIRE_RANK(tfrt_input(context, 0), 1, "the shape");
  TFRT_TRY(tfrt_tensor_to_shape(tfrt_input(context, 0), "the shape", &shape));
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, op->dtype, shape.rank, shape.dims, &result));
  uint64_t first = 0, span = 0, blocks = (uint64_t)result->count * TFRT_PHILOX_BLOCKS_RESERVED;
  if (op->kind.has_bounds && result->count) TFRT_TRY(read_bounds(context, &first, &span));
  tfrt_philox stream;
  TFRT_TRY(open_stream(op, context, 1, blocks, &stream));
  tfrt_philox_fill(context, stream, op->kind.distribution, first, span, result);
  return NULL;
}

/* Running totals of the odds of a row's classes. A logit that is not finite has none. */
static void accumulate_odds(const tfrt_tensor *logits, int64_t first, int64_t count,
                            double *totals) {
  double greatest = -INFINITY, total = 0;
  for (int64_t i = 0; i < count; i++) {
    totals[i] = tfrt_tensor_real_at(logits, first + i);
    if (isfinite(totals[i]) && totals[i] > greatest) greatest = totals[i];
  }
  for (int64_t i = 0; i < count; i++) {
    if (isfinite(totals[i])) total += exp(totals[i] - greatest);
    totals[i] = total;
  }
}

static tfrt_status multinomial_run(const void *state, tfrt_context *context) {
  const random_op *op = state;
  const tfrt_tensor *logits = tfrt_input(context, 0);
  TFRT_REQUIRE(logits->rank == 2 && logits->dims[1] > 0 && logits->dims[1] <= INT32_MAX,
               "logits must be a matrix with at least one class, but have shape %s",
               TFRT_SHAPE_TEXT(logits));
  int64_t rows = logits->dims[0], classes = logits->dims[1], samples;
  TFRT_TRY(tfrt_int_input(context, 1, "num_samples", &samples));
  TFRT_REQUIRE(samples >= 0, "num_samples must not be negative, but is %" PRId64, samples);
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, op->dtype, 2, (int64_t[]){rows, samples}, &result));
  uint64_t words = 2 * (uint64_t)rows * (uint64_t)TFRT_ROUND_UP(samples, 4);
  tfrt_philox_reader reader = {0};
  TFRT_TRY(open_stream(op, context, 2, words * TFRT_PHILOX_BLOCKS_RESERVED, &reader.stream));
  if (!result->count) return NULL;
  double *totals;
  TFRT_TRY(TFRT_SCRATCH(context, totals, (size_t)classes));
  for (int64_t row = 0; row < rows; row++) {
    accumulate_odds(logits, row * classes, classes, totals);
    for (int64_t i = 0; i < samples; i++) {
      double drawn = tfrt_philox_double(&reader) * totals[classes - 1];
      int64_t chosen = 0;
      for (int64_t left = classes; left > 0; left /= 2) {
        if (totals[chosen + left / 2] <= drawn) chosen += left - left / 2;
      }
      tfrt_store_int(result, row * samples + i, chosen);
    }
  }
  return NULL;
}

static tfrt_status shuffle_run(const void *state, tfrt_context *context) {
  const tfrt_tensor *input = tfrt_input(context, 0);
  size_t rows = input->count > 1 ? (size_t)input->dims[0] : 1;
  tfrt_philox_reader reader = {0};
  TFRT_TRY(open_stream(state, context, 1, TFRT_DIVIDE_UP(rows - 1, TFRT_PHILOX_BLOCK_WORDS),
                       &reader.stream));
  if (rows == 1) {
    tfrt_output_forward(context, 0, 0);
    return NULL;
  }
  int64_t *order;
  TFRT_TRY(TFRT_SCRATCH(context, order, rows));
  for (size_t i = 0; i < rows; i++) order[i] = (int64_t)i;
  for (size_t i = 0; i + 1 < rows; i++) {
    size_t other = i + tfrt_philox_word(&reader) % (rows - i);
    int64_t row = order[other];
    order[other] = order[i];
    order[i] = row;
  }
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output(context, 0, input->dtype, input->rank, input->dims, &result));
  tfrt_gather_rows(context, result->data, input->data, tfrt_row_size(input, 1), order, rows);
  return NULL;
}

static tfrt_status algorithm_run(const void *state, tfrt_context *context) {
  (void)state;
  return tfrt_output_scalar(context, tfrt_output_count(context) - 1, TFRT_INT32,
                            &(int32_t){TFRT_PHILOX_ALGORITHM});
}

static tfrt_status key_counter_run(const void *state, tfrt_context *context) {
  tfrt_philox stream;
  TFRT_TRY(seeded_stream(tfrt_input(context, 0), &stream));
  tfrt_tensor *key, *counter;
  TFRT_TRY(tfrt_output_vector(context, 0, TFRT_UINT64, 1, &key));
  TFRT_TRY(tfrt_output_vector(context, 1, TFRT_UINT64, 2, &counter));
  *(uint64_t *)key->data = stream.key;
  memcpy(counter->data, (uint64_t[]){stream.counter_low, stream.counter_high},
         2 * sizeof(uint64_t));
  return tfrt_output_count(context) > 2 ? algorithm_run(state, context) : NULL;
}

#define WORD_TYPES (TFRT_INDEX_TYPES | TFRT_ONLY(TFRT_UINT32) | TFRT_ONLY(TFRT_UINT64))
#define RANDOM(name, attr, types, run_fn, ...)                                              \
  {                                                                                         \
    .op = (name), .type_attr = (attr), .dtypes = (types), .state_size = sizeof(random_op),  \
    .prepare = random_prepare, .config = &(const random_kind){__VA_ARGS__}, .run = (run_fn) \
  }
#define FLOATS(name, source, distribution) \
  RANDOM(name, "dtype", TFRT_FLOAT_TYPES, fill_run, source, distribution)

const tfrt_kernel_def tfrt_random_kernels[] = {
    FLOATS("RandomUniform", STATEFUL, TFRT_UNIFORM),
    FLOATS("RandomStandardNormal", STATEFUL, TFRT_NORMAL),
    FLOATS("TruncatedNormal", STATEFUL, TFRT_TRUNCATED_NORMAL),
    FLOATS("StatelessRandomUniform", BY_SEED, TFRT_UNIFORM),
    FLOATS("StatelessRandomNormal", BY_SEED, TFRT_NORMAL),
    FLOATS("StatelessTruncatedNormal", BY_SEED, TFRT_TRUNCATED_NORMAL),
    FLOATS("StatelessRandomUniformV2", BY_KEY, TFRT_UNIFORM),
    FLOATS("StatelessRandomNormalV2", BY_KEY, TFRT_NORMAL),
    FLOATS("StatelessTruncatedNormalV2", BY_KEY, TFRT_TRUNCATED_NORMAL),
    RANDOM("RandomUniformInt", "Tout", TFRT_INDEX_TYPES, fill_run, STATEFUL, .has_bounds = true),
    RANDOM("StatelessRandomUniformInt", "dtype", WORD_TYPES, fill_run, BY_SEED, .has_bounds = true),
    RANDOM("StatelessRandomUniformIntV2", "dtype", WORD_TYPES, fill_run, BY_KEY,
           .has_bounds = true),
    RANDOM("StatelessRandomUniformFullInt", "dtype", WORD_TYPES, fill_run, BY_SEED),
    RANDOM("StatelessRandomUniformFullIntV2", "dtype", WORD_TYPES, fill_run, BY_KEY),
    RANDOM("Multinomial", "T", TFRT_FLOAT_TYPES, multinomial_run, STATEFUL),
    RANDOM("StatelessMultinomial", "T", TFRT_FLOAT_TYPES, multinomial_run, BY_SEED),
    RANDOM("RandomShuffle", "T", 0, shuffle_run, STATEFUL),
    RANDOM("StatelessShuffle", "T", 0, shuffle_run, BY_KEY),
    {.op = "StatelessRandomGetAlg", .run = algorithm_run},
    {.op = "StatelessRandomGetKeyCounter", .run = key_counter_run},
    {.op = "StatelessRandomGetKeyCounterAlg", .run = key_counter_run},
    {0},
};

/* Hash buckets and fingerprints. */
#include "ops/string/hash.h"
#include "ops/string/strings.h"

typedef enum { FARM, MURMUR, SIP } hash_kind;
static const hash_kind farm = FARM, murmur = MURMUR, sip = SIP;
static const double STRING_NS = 6;

typedef struct {
  hash_kind kind;
  uint64_t bucket_count, key[2];
} hash_bucket;

static tfrt_status hash_bucket_prepare(tfrt_node *node, void *state) {
  hash_bucket *op = state;
  int64_t bucket_count = tfrt_node_int(node, "num_buckets");
  TFRT_REQUIRE(bucket_count > 0, "num_buckets must be positive, not %" PRId64, bucket_count);
  *op = (hash_bucket){*(const hash_kind *)node->config, (uint64_t)bucket_count};
  if (op->kind != SIP) return NULL;
  tfrt_ints key = tfrt_node_ints(node, "key");
  TFRT_REQUIRE(key.count == 2, "the key must have 2 numbers, not %zu", key.count);
  memcpy(op->key, key.items, sizeof op->key);
  return NULL;
}

typedef struct {
  const hash_bucket *op;
  const tfrt_bytes *strings;
  uint64_t *buckets;
} hashing;

static void hash_range(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const hashing *job = argument;
  const hash_bucket *op = job->op;
  for (size_t i = begin; i < end; i++) {
    uint64_t hash = op->kind == FARM     ? tfrt_fingerprint(job->strings[i])
                    : op->kind == MURMUR ? tfrt_murmur_hash(job->strings[i])
                                         : tfrt_siphash(op->key, job->strings[i]);
    job->buckets[i] = hash % op->bucket_count;
  }
}

static tfrt_status hash_bucket_run(const void *state, tfrt_context *context) {
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output_for_each(context, TFRT_INT64, &output));
  hashing job = {state, tfrt_input(context, 0)->data, output->data};
  tfrt_kernel_parallel_for(context, (size_t)output->count, STRING_NS, hash_range, &job);
  return NULL;
}

static tfrt_status fingerprint_run(const void *state, tfrt_context *context) {
  (void)state;
  const tfrt_tensor *data = tfrt_input(context, 0);
  tfrt_bytes method;
  TFRT_TRY(tfrt_input_string(context, 1, "the method", &method));
  TFRT_REQUIRE(tfrt_bytes_is(method, "farmhash64"), "the method must be 'farmhash64', not '%.*s'",
               TFRT_BYTES_ARGS(method));
  TFRT_REQUIRE(data->rank > 0, "the data must have rows, but is a scalar");
  tfrt_tensor *output;
  TFRT_TRY(tfrt_output(context, 0, TFRT_UINT8, 2, (int64_t[]){data->dims[0], 8}, &output));

  size_t width = (size_t)tfrt_dims_product(data->dims, 1, data->rank);
  size_t row_size = width * tfrt_element_size(data->dtype);
  const char *rows = data->data;
  uint64_t *results = output->data;
  if (data->dtype == TFRT_STRING) { /* Each string stands for its own fingerprint. */
    uint64_t *each = results;
    if (width != 1) TFRT_TRY(TFRT_SCRATCH(context, each, (size_t)data->count));
    for (int64_t i = 0; i < data->count; i++) each[i] = tfrt_fingerprint(tfrt_strings_of(data)[i]);
    if (width == 1) return NULL;
    rows = (const char *)each;
    row_size = width * sizeof *each;
  }
  for (size_t i = 0; i < (size_t)data->dims[0]; i++) {
    results[i] = tfrt_fingerprint((tfrt_bytes){rows + i * row_size, row_size});
  }
  return NULL;
}

const tfrt_kernel_def tfrt_hash_kernels[] = {
    {.op = "StringToHashBucketFast", TFRT_KERNEL_OF(hash_bucket), .config = &farm},
    {.op = "StringToHashBucket", TFRT_KERNEL_OF(hash_bucket), .config = &murmur},
    {.op = "StringToHashBucketStrong", TFRT_KERNEL_OF(hash_bucket), .config = &sip},
    {.op = "Fingerprint",
     .dtypes = TFRT_PLAIN_TYPES | TFRT_ONLY(TFRT_STRING),
     .run = fingerprint_run},
    {0},
};

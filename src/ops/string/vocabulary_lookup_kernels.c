/* "fused.vocabulary_lookup": each word's id in a table or, failing that, a hash bucket. */
#include "ops/string/hash.h"
#include "ops/string/strings.h"
#include "resources/table.h"

static const double WORD_NS = 15;

typedef struct {
  int64_t missing; /* An id that counts as none, even if the table holds it. */
  uint64_t bucket_count, first_bucket;
  bool buckets_follow_words;
} vocabulary_lookup;

static tfrt_status vocabulary_lookup_prepare(tfrt_node *node, void *state) {
  TFRT_REQUIRE(node->op->operand_count == 2 && node->op->result_count == 1 &&
                   tfrt_node_input_dtype(node, 1) == TFRT_STRING &&
                   tfrt_node_output_dtype(node, 0) == TFRT_INT64,
               "it takes a table and strings, and gives int64");
  int64_t bucket_count = tfrt_node_int(node, "num_buckets");
  TFRT_REQUIRE(bucket_count > 0, "num_buckets must be positive, not %" PRId64, bucket_count);
  *(vocabulary_lookup *)state = (vocabulary_lookup){
      tfrt_node_int(node, "missing"), (uint64_t)bucket_count,
      (uint64_t)tfrt_node_int(node, "first_bucket"), tfrt_node_bool(node, "buckets_follow_words")};
  return NULL;
}

typedef struct {
  const vocabulary_lookup *op;
  tfrt_key_search search;
} lookup;

static void look_up_range(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const lookup *job = argument;
  const vocabulary_lookup *op = job->op;
  const tfrt_bytes *words = job->search.keys.data;
  uint64_t *ids = (void *)job->search.rows;
  uint64_t first_bucket = op->buckets_follow_words ? job->search.map->count : op->first_bucket;
  tfrt_key_map_find(&job->search, begin, end);
  for (size_t i = begin; i < end; i++) {
    if (ids[i] == (uint64_t)op->missing)
      ids[i] = first_bucket + tfrt_fingerprint(words[i]) % op->bucket_count;
  }
}

static tfrt_status look_up(const vocabulary_lookup *op, tfrt_context *context,
                           const tfrt_table_contents *contents) {
  if (!tfrt_contents_is_vocabulary(contents)) {
    return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                              "it is no initialised table from string to int64");
  }
  const tfrt_tensor *words = tfrt_input(context, 1);
  tfrt_tensor *ids;
  TFRT_TRY(tfrt_output(context, 0, TFRT_INT64, words->rank, words->dims, &ids));
  lookup job = {op,
                {&contents->map,
                 {TFRT_STRING, words->data, (size_t)words->count},
                 ids->data,
                 (const char *)&op->missing,
                 0}};
  tfrt_kernel_parallel_for(context, (size_t)words->count, WORD_NS, look_up_range, &job);
  return NULL;
}

static tfrt_status vocabulary_lookup_run(const void *state, tfrt_context *context) {
  tfrt_table *table;
  TFRT_TRY(tfrt_handle_open(tfrt_input(context, 0), &tfrt_table_class, &table));
  tfrt_table_hold hold;
  tfrt_status status = tfrt_table_open(table, &hold);
  if (!status) status = look_up(state, context, hold.contents);
  tfrt_table_close(hold);
  return status ? tfrt_status_annotate(status, "%s", TFRT_RESOURCE_TEXT(table)) : NULL;
}

const tfrt_kernel_def tfrt_vocabulary_lookup_kernels[] = {
    {.op = "fused.vocabulary_lookup", TFRT_KERNEL_OF(vocabulary_lookup)},
    {0},
};

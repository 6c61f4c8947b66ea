/* The CTC decoders: from scores of shape [steps, batch, classes] to sparse tensors of labels. */
#include <inttypes.h>

#include "ops/array/elements.h"
#include "ops/index/beam_search.h"
#include "ops/kernel_def.h"

typedef struct {
  bool merges_repeats;
  int64_t blank, beam_width; /* Each decoder has one of these. */
} decoder;

static tfrt_status decoder_prepare(tfrt_node *node, void *state) {
  decoder *op = state;
  op->merges_repeats = tfrt_node_bool(node, "merge_repeated");
  if (tfrt_node_has(node, "blank_index")) op->blank = tfrt_node_int(node, "blank_index");
  if (tfrt_node_has(node, "beam_width")) op->beam_width = tfrt_node_int(node, "beam_width");
  return tfrt_require_fits(op->beam_width, TFRT_INT32, "beam_width");
}

typedef struct {
  const float *scores;
  const int32_t *lengths;
  int64_t steps, batch, classes, paths;
  int32_t *labels; /* [paths, batch, steps] */
  size_t *counts;  /* [paths, batch] */
  float *odds;     /* [batch, paths]: the last output. */
} decoding;

static tfrt_status decoding_init(decoding *d, tfrt_context *context) {
  const tfrt_tensor *scores = tfrt_input(context, 0), *lengths = tfrt_input(context, 1);
  TFRT_REQUIRE(scores->rank == 3 && scores->count && scores->dims[2] <= INT32_MAX,
               "the inputs have shape %s; expected [steps,batch,classes], with some of each",
               TFRT_SHAPE_TEXT(scores));
  TFRT_REQUIRE_RANK(lengths, 1, "sequence_length");
  size_t last_output = tfrt_output_count(context) - 1;
  *d = (decoding){scores->data,    lengths->data,   scores->dims[0],
                  scores->dims[1], scores->dims[2], (int64_t)last_output / 3};
  bool fits = lengths->count == d->batch;
  for (int64_t i = 0; fits && i < d->batch; i++) fits = d->lengths[i] <= d->steps;
  if (!fits) {
    return tfrt_status_create(TFRT_FAILED_PRECONDITION,
                              "sequence_length must list %" PRId64 " lengths of at most %" PRId64,
                              d->batch, d->steps);
  }
  tfrt_tensor *odds;
  TFRT_TRY(tfrt_output_zeros(context, last_output, TFRT_FLOAT32, 2, (int64_t[]){d->batch, d->paths},
                             &odds));
  d->odds = odds->data;
  TFRT_TRY(TFRT_SCRATCH(context, d->counts, (size_t)odds->count));
  d->labels = tfrt_scratch(context, (size_t)odds->count, (size_t)d->steps * sizeof *d->labels);
  return d->labels ? NULL : tfrt_out_of_memory();
}

/* Drops blanks and, if the op says so, repeats. Returns how many labels are left. */
static size_t collapse(const decoder *op, int64_t blank, int32_t *labels, size_t count) {
  size_t kept = 0;
  int32_t previous = -1;
  for (size_t i = 0; i < count; i++) {
    int32_t label = labels[i];
    if (label != blank && !(op->merges_repeats && label == previous)) labels[kept++] = label;
    previous = label;
  }
  return kept;
}

/* The outputs are the indices of every path, then their values, then their shapes. */
static tfrt_status output_path(const decoding *d, tfrt_context *context, int64_t path) {
  const size_t *counts = d->counts + path * d->batch;
  int64_t total = 0, shape[] = {d->batch, 0};
  for (int64_t row = 0; row < d->batch; row++) {
    total += (int64_t)counts[row];
    shape[1] = TFRT_MAX(shape[1], (int64_t)counts[row]);
  }
  tfrt_tensor *indices, *values;
  TFRT_TRY(tfrt_output(context, (size_t)path, TFRT_INT64, 2, (int64_t[]){total, 2}, &indices));
  TFRT_TRY(tfrt_output_vector(context, (size_t)(d->paths + path), TFRT_INT64, total, &values));
  int64_t *index = indices->data, *value = values->data;
  for (int64_t row = 0; row < d->batch; row++) {
    for (int64_t i = 0; i < (int64_t)counts[row]; i++) {
      *index++ = row;
      *index++ = i;
      *value++ = d->labels[(path * d->batch + row) * d->steps + i];
    }
  }
  return tfrt_output_ints(context, (size_t)(2 * d->paths + path), TFRT_INT64, shape, 2);
}

static tfrt_status greedy_run(const void *state, tfrt_context *context) {
  const decoder *op = state;
  decoding d;
  TFRT_TRY(decoding_init(&d, context));
  TFRT_REQUIRE(op->blank >= -d.classes && op->blank < d.classes,
               "blank_index is %" PRId64 ", but there are %" PRId64 " classes", op->blank,
               d.classes);
  int64_t blank = op->blank < 0 ? op->blank + d.classes : op->blank;
  for (int64_t row = 0; row < d.batch; row++) {
    int32_t *labels = d.labels + row * d.steps, steps = TFRT_MAX(d.lengths[row], 0);
    for (int64_t step = 0; step < steps; step++) {
      const float *scores = d.scores + (step * d.batch + row) * d.classes;
      int32_t best = 0;
      for (int32_t i = 1; i < d.classes; i++) best = scores[i] > scores[best] ? i : best;
      labels[step] = best;
      d.odds[row] -= scores[best];
    }
    d.counts[row] = collapse(op, blank, labels, (size_t)steps);
  }
  return output_path(&d, context, 0);
}

static tfrt_status beam_search_run(const void *state, tfrt_context *context) {
  const decoder *op = state;
  decoding d;
  TFRT_TRY(decoding_init(&d, context));
  tfrt_beam_search *search;
  TFRT_TRY(tfrt_beam_search_create(context, (size_t)d.steps, (int32_t)d.classes,
                                   (int32_t)op->beam_width, &search));
  for (int64_t row = 0; row < d.batch; row++) {
    int32_t found =
        tfrt_beam_search_run(search, d.scores + row * d.classes,
                             (size_t)TFRT_MAX(d.lengths[row], 0), (size_t)(d.batch * d.classes));
    TFRT_REQUIRE(d.paths <= found,
                 "top_paths is %" PRId64 ", but the beam of sequence %" PRId64 " holds only %d",
                 d.paths, row, found);
    for (int32_t path = 0; path < d.paths; path++) {
      int32_t *labels = d.labels + (path * d.batch + row) * d.steps;
      size_t count = tfrt_beam_search_result(search, path, labels, &d.odds[row * d.paths + path]);
      d.counts[path * d.batch + row] = collapse(op, d.classes - 1, labels, count);
    }
  }
  for (int64_t path = 0; path < d.paths; path++) TFRT_TRY(output_path(&d, context, path));
  return NULL;
}

#define DECODER(name, run_fn)                                                       \
  {                                                                                 \
    .op = (name), .dtypes = TFRT_ONLY(TFRT_FLOAT32), .state_size = sizeof(decoder), \
    .prepare = decoder_prepare, .run = (run_fn)                                     \
  }

const tfrt_kernel_def tfrt_ctc_kernels[] = {
    DECODER("CTCGreedyDecoder", greedy_run),
    DECODER("CTCBeamSearchDecoder", beam_search_run),
    {0},
};

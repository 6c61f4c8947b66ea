/* Non-maximum suppression: picks boxes by falling score, passing over those that overlap a pick. */
#include <inttypes.h>
#include <math.h>

#include "ops/array/elements.h"
#include "ops/index/order.h"
#include "ops/math/working.h"
#include "ops/prepare.h"

typedef struct {
  float top, left, bottom, right, area;
} box;

static box box_from(const float *corners) {
  box b = {TFRT_MIN(corners[0], corners[2]), TFRT_MIN(corners[1], corners[3]),
           TFRT_MAX(corners[0], corners[2]), TFRT_MAX(corners[1], corners[3]), 0};
  b.area = (b.bottom - b.top) * (b.right - b.left);
  return b;
}

/* The intersection over the union. */
static float overlap(const box *a, const box *b) {
  float height = TFRT_MIN(a->bottom, b->bottom) - TFRT_MAX(a->top, b->top);
  float width = TFRT_MIN(a->right, b->right) - TFRT_MAX(a->left, b->left);
  if ((height <= 0) | (width <= 0) | (a->area <= 0) | (b->area <= 0)) return 0;
  return height * width / (a->area + b->area - height * width);
}

typedef struct {
  box bounds;
  float score;
  int32_t index;
} pick;

/* For soft suppression: a box's score so far, and how many picks that takes into account. */
typedef struct {
  float score;
  int64_t picks_seen;
} decay;

typedef struct {
  const float *corners, *scores;
  int64_t count, corner_step, score_step, limit;
  float max_overlap, min_score, sigma;
  tfrt_keyed *heap; /* Room for `count`. Indices are negated, so that the lowest wins a tie. */
  decay *decays;    /* Likewise; NULL unless suppression is soft. */
} contest;

/* Lowers a box's score for each pick that it has not met yet. Returns whether it changed. */
static bool soften(const contest *rules, decay *own, const box *bounds, const pick *picks,
                   int64_t picked) {
  float before = own->score, rate = -0.5F / rules->sigma;
  for (int64_t i = picked; i-- > own->picks_seen && own->score > rules->min_score;) {
    float shared = overlap(bounds, &picks[i].bounds);
    if (shared != 0) own->score *= expf(rate * shared * shared);
  }
  own->picks_seen = picked;
  return own->score != before;
}

/* Returns the number of picks. */
static int64_t choose(const contest *rules, pick *picks) {
  tfrt_keyed *heap = rules->heap;
  size_t waiting = 0;
  for (int64_t i = 0; i < rules->count; i++) {
    float score = rules->scores[i * rules->score_step];
    if (score > rules->min_score) heap[waiting++] = (tfrt_keyed){tfrt_float_key(score), -i};
    if (rules->decays) rules->decays[i] = (decay){score, 0};
  }
  tfrt_heap_build(heap, waiting);
  int64_t picked = 0;
  for (; waiting && picked < rules->limit; tfrt_heap_sink(heap, waiting, 0)) {
    int64_t index = -heap->index;
    pick next = {box_from(rules->corners + index * rules->corner_step),
                 rules->scores[index * rules->score_step], (int32_t)index};
    bool is_beaten = false;
    if (rules->decays) {
      is_beaten = soften(rules, &rules->decays[index], &next.bounds, picks, picked);
      next.score = rules->decays[index].score;
      if (is_beaten && next.score > rules->min_score) {
        heap->key = tfrt_float_key(next.score);
        continue;
      }
    }
    /* Boxes that overlap tend to score alike, so the latest picks are tried first. */
    for (int64_t i = picked; !rules->decays && !is_beaten && i-- > 0;) {
      is_beaten = overlap(&next.bounds, &picks[i].bounds) > rules->max_overlap;
    }
    if (!is_beaten) picks[picked++] = next;
    *heap = heap[--waiting];
  }
  return picked;
}

/* Leaves `value` as it is if this version of the op has no such input. */
static tfrt_status read_scalar(const tfrt_context *context, size_t input, const char *what,
                               float *value) {
  if (input >= tfrt_input_count(context)) return NULL;
  TFRT_REQUIRE_RANK(tfrt_input(context, input), 0, what);
  *value = (float)tfrt_tensor_real_at(tfrt_input(context, input), 0);
  return NULL;
}

/* The thresholds start at input `first`. */
static tfrt_status read_rules(const tfrt_context *context, size_t first, contest *rules) {
  TFRT_TRY(tfrt_require_fits(rules->count, TFRT_INT32, "the number of boxes"));
  TFRT_TRY(tfrt_int_input(context, 2, "max_output_size", &rules->limit));
  rules->min_score = -INFINITY;
  TFRT_TRY(read_scalar(context, first, "iou_threshold", &rules->max_overlap));
  TFRT_TRY(read_scalar(context, first + 1, "score_threshold", &rules->min_score));
  TFRT_TRY(read_scalar(context, first + 2, "soft_nms_sigma", &rules->sigma));
  TFRT_REQUIRE(rules->limit >= 0, "max_output_size must not be negative, but is %" PRId64,
               rules->limit);
  TFRT_REQUIRE(rules->max_overlap >= 0 && rules->max_overlap <= 1,
               "iou_threshold must be in [0, 1], but is %g", rules->max_overlap);
  TFRT_REQUIRE(rules->sigma >= 0, "soft_nms_sigma must not be negative, but is %g", rules->sigma);
  return NULL;
}

typedef struct {
  bool pads;
  float max_overlap; /* Of the first version. */
} suppress;

static tfrt_status suppress_prepare(tfrt_node *node, void *state) {
  suppress *op = state;
  op->pads = tfrt_node_has(node, "pad_to_max_output_size") &&
             tfrt_node_bool(node, "pad_to_max_output_size");
  if (tfrt_node_has(node, "iou_threshold"))
    op->max_overlap = tfrt_node_float(node, "iou_threshold");
  return NULL;
}

static tfrt_status suppress_run(const void *state, tfrt_context *context) {
  const suppress *op = state;
  const tfrt_tensor *boxes = tfrt_input(context, 0), *scores = tfrt_input(context, 1);
  TFRT_REQUIRE(boxes->rank == 2 && boxes->dims[1] == 4 && scores->rank == 1 &&
                   scores->count == boxes->dims[0],
               "boxes and scores must have shapes [n,4] and [n], but have %s and %s",
               TFRT_SHAPE_TEXT(boxes), TFRT_SHAPE_TEXT(scores));
  contest rules = {
      .count = scores->count, .corner_step = 4, .score_step = 1, .max_overlap = op->max_overlap};
  TFRT_TRY(read_rules(context, 3, &rules));
  const void *corners, *float_scores;
  TFRT_TRY(tfrt_working_input(context, boxes, TFRT_FLOAT32, &corners));
  TFRT_TRY(tfrt_working_input(context, scores, TFRT_FLOAT32, &float_scores));
  rules.corners = corners;
  rules.scores = float_scores;
  TFRT_TRY(TFRT_SCRATCH(context, rules.heap, (size_t)rules.count));
  if (rules.sigma > 0) TFRT_TRY(TFRT_SCRATCH(context, rules.decays, (size_t)rules.count));
  pick *picks;
  TFRT_TRY(TFRT_SCRATCH(context, picks, (size_t)TFRT_MIN(rules.count, rules.limit)));
  int64_t picked = choose(&rules, picks), length = op->pads ? rules.limit : picked;

  size_t outputs = tfrt_output_count(context);
  tfrt_tensor *result;
  TFRT_TRY(tfrt_output_zeros(context, 0, TFRT_INT32, 1, &length, &result));
  for (int64_t i = 0; i < picked; i++) tfrt_store_int(result, i, picks[i].index);
  if (outputs == 3) {
    TFRT_TRY(tfrt_output_zeros(context, 1, scores->dtype, 1, &length, &result));
    for (int64_t i = 0; i < picked; i++) tfrt_store_real(result, i, picks[i].score);
  }
  if (outputs == 1) return NULL;
  return tfrt_output_scalar(context, outputs - 1, TFRT_INT32, &(int32_t){(int32_t)picked});
}

typedef struct {
  bool pads_per_class, clips;
} combined;

static tfrt_status combined_prepare(tfrt_node *node, void *state) {
  *(combined *)state =
      (combined){tfrt_node_bool(node, "pad_per_class"), tfrt_node_bool(node, "clip_boxes")};
  return NULL;
}

/* A contest for each class of each image. */
typedef struct {
  contest rules; /* With the arrays of the whole batch, and a heap for each participant. */
  int64_t classes;
  pick *picks; /* `rules.limit` for each contest. */
  int64_t *picked;
} combined_job;

static const float *class_corners(const combined_job *job, int64_t image, int64_t class_) {
  const contest *rules = &job->rules;
  return rules->corners + image * rules->count * rules->corner_step +
         (rules->corner_step > 4 ? class_ * 4 : 0);
}

static void hold_contests(void *argument, size_t begin, size_t end, size_t participant) {
  const combined_job *job = argument;
  for (int64_t i = (int64_t)begin; i < (int64_t)end; i++) {
    int64_t image = i / job->classes, class_ = i % job->classes;
    contest rules = job->rules;
    rules.corners = class_corners(job, image, class_);
    rules.scores += image * rules.count * job->classes + class_;
    rules.heap += participant * (size_t)rules.count;
    job->picked[i] = choose(&rules, job->picks + i * rules.limit);
  }
}

/* Writes one image's best picks, of any class, into the four outputs. */
static void merge_classes(const combined *op, const combined_job *job, int64_t image,
                          tfrt_keyed *order, tfrt_tensor *const *outputs) {
  int64_t limit = job->rules.limit, room = outputs[1]->dims[1], count = 0;
  for (int64_t i = image * job->classes; i < (image + 1) * job->classes; i++) {
    for (int64_t at = i * limit; at < i * limit + job->picked[i]; at++) {
      order[count++] = (tfrt_keyed){~tfrt_float_key(job->picks[at].score), at};
    }
  }
  tfrt_sort_keyed(order, order + count, (size_t)count);
  count = TFRT_MIN(count, room);
  tfrt_store_int(outputs[3], image, count);
  for (int64_t i = 0; i < count; i++) {
    const pick *best = &job->picks[order[i].index];
    int64_t class_ = order[i].index / limit % job->classes, place = image * room + i;
    const float *corners = class_corners(job, image, class_) + best->index * job->rules.corner_step;
    for (int j = 0; j < 4; j++) {
      ((float *)outputs[0]->data)[place * 4 + j] =
          op->clips ? TFRT_MAX(TFRT_MIN(corners[j], 1), 0) : corners[j];
    }
    ((float *)outputs[1]->data)[place] = best->score;
    ((float *)outputs[2]->data)[place] = (float)class_;
  }
}

static tfrt_status combined_run(const void *state, tfrt_context *context) {
  const combined *op = state;
  const tfrt_tensor *boxes = tfrt_input(context, 0), *scores = tfrt_input(context, 1);
  TFRT_REQUIRE(boxes->rank == 4 && scores->rank == 3 && boxes->dims[3] == 4 &&
                   tfrt_dims_equal(2, boxes->dims, 2, scores->dims) &&
                   (boxes->dims[2] == 1 || boxes->dims[2] == scores->dims[2]),
               "boxes and scores must have shapes [b,n,1 or c,4] and [b,n,c], but have %s and %s",
               TFRT_SHAPE_TEXT(boxes), TFRT_SHAPE_TEXT(scores));
  int64_t batch = scores->dims[0], classes = scores->dims[2], total;
  combined_job job = {{boxes->data, scores->data, scores->dims[1], boxes->dims[2] * 4, classes},
                      classes};
  contest *rules = &job.rules;
  TFRT_TRY(read_rules(context, 4, rules));
  TFRT_TRY(tfrt_int_input(context, 3, "max_total_size", &total));
  TFRT_REQUIRE(rules->limit > 0 && total > 0,
               "max_output_size_per_class and max_total_size must be positive, but are %" PRId64
               " and %" PRId64,
               rules->limit, total);
  if (op->pads_per_class && classes < total) total = TFRT_MIN(total, rules->limit * classes);
  tfrt_tensor *outputs[4];
  for (size_t i = 0; i < 4; i++) {
    static const int ranks[] = {3, 2, 2, 1};
    TFRT_TRY(tfrt_output_zeros(context, i, i < 3 ? TFRT_FLOAT32 : TFRT_INT32, ranks[i],
                               (int64_t[]){batch, total, 4}, &outputs[i]));
  }
  if (!scores->count) return NULL;

  rules->limit = TFRT_MIN(rules->limit, TFRT_MIN(rules->count, total));
  size_t contests = (size_t)(batch * classes), limit = (size_t)rules->limit;
  tfrt_keyed *order;
  TFRT_TRY(TFRT_SCRATCH(context, rules->heap, (size_t)rules->count * tfrt_kernel_width(context)));
  TFRT_TRY(TFRT_SCRATCH(context, job.picks, contests * limit));
  TFRT_TRY(TFRT_SCRATCH(context, job.picked, contests));
  TFRT_TRY(TFRT_SCRATCH(context, order, 2 * (size_t)classes * limit));
  tfrt_kernel_parallel_for(context, contests, 5 * (double)rules->count, hold_contests, &job);
  for (int64_t image = 0; image < batch; image++) merge_classes(op, &job, image, order, outputs);
  return NULL;
}

#define BOX_TYPES (TFRT_ONLY(TFRT_FLOAT16) | TFRT_ONLY(TFRT_FLOAT32))

const tfrt_kernel_def tfrt_suppression_kernels[] = {
    {.op = "NonMaxSuppression", TFRT_KERNEL_OF(suppress)},
    {.op = "NonMaxSuppressionV2", .dtypes = BOX_TYPES, TFRT_KERNEL_OF(suppress)},
    {.op = "NonMaxSuppressionV3", .dtypes = BOX_TYPES, TFRT_KERNEL_OF(suppress)},
    {.op = "NonMaxSuppressionV4", .dtypes = BOX_TYPES, TFRT_KERNEL_OF(suppress)},
    {.op = "NonMaxSuppressionV5", .dtypes = BOX_TYPES, TFRT_KERNEL_OF(suppress)},
    {.op = "CombinedNonMaxSuppression", TFRT_KERNEL_OF(combined)},
    {0},
};

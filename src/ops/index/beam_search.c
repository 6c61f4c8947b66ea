/* Prefix beam search. Labellings are nodes of a tree, which lasts so that one that leaves the beam
 * and returns is again the parent of its children. Probabilities are logarithms. */
#include "ops/index/beam_search.h"

#include <math.h>

#include "ops/index/order.h"

enum { NONE = -1 };

typedef struct node {
  struct node *parent, *first_child, *next_sibling;
  int32_t label;
  int32_t place; /* In the beam, or NONE. */
} node;

typedef struct {
  node *own; /* NULL for a new labelling, until it has lasted to the end of its step. */
  node *parent;
  int32_t label;
  float total, ends_blank, ends_label;
  bool is_spent;
} labelling;

struct tfrt_beam_search {
  int32_t classes, width, count, next_count;
  labelling *beam, *next; /* The first is sorted, with the likeliest first. */
  tfrt_keyed *heap;       /* Over `next`. Once that is full, the least likely is on top. */
  node *nodes, *unused;
  node **children; /* Of the labelling that is being extended, by label. Otherwise all NULL. */
  float *scores;   /* Of each class, in this step. */
};

tfrt_status tfrt_beam_search_create(tfrt_context *context, size_t steps, int32_t classes,
                                    int32_t width, tfrt_beam_search **out_search) {
  tfrt_beam_search *search;
  TFRT_TRY(TFRT_SCRATCH(context, search, 1));
  *search = (tfrt_beam_search){.classes = classes, .width = width};
  TFRT_TRY(TFRT_SCRATCH(context, search->beam, (size_t)width));
  TFRT_TRY(TFRT_SCRATCH(context, search->next, (size_t)width));
  TFRT_TRY(TFRT_SCRATCH(context, search->heap, 2 * (size_t)width));
  TFRT_TRY(TFRT_SCRATCH(context, search->scores, (size_t)classes));
  TFRT_TRY(TFRT_SCRATCH(context, search->children, (size_t)classes));
  memset((void *)search->children, 0, (size_t)classes * sizeof(node *));
  search->nodes = tfrt_scratch(context, steps + 1, (size_t)width * sizeof(node));
  *out_search = search;
  return search->nodes ? NULL : tfrt_out_of_memory();
}

static float log_add(float a, float b) {
  float larger = TFRT_MAX(a, b);
  return larger == -INFINITY ? larger : larger + log1pf(expf(-fabsf(a - b)));
}

static void normalize(const float *logits, int32_t count, float *out_scores) {
  float largest = -INFINITY, sum = 0;
  for (int32_t i = 0; i < count; i++) largest = TFRT_MAX(logits[i], largest);
  for (int32_t i = 0; i < count; i++) sum += expf(logits[i] - largest);
  float offset = largest + logf(sum);
  for (int32_t i = 0; i < count; i++) out_scores[i] = logits[i] - offset;
}

/* A label can follow itself only after a blank. */
static float odds_before(const labelling *prefix, int32_t label) {
  return label == prefix->label ? prefix->ends_blank : prefix->total;
}

static bool has_room_for(const tfrt_beam_search *search, float total) {
  bool is_full = search->next_count == search->width;
  return total > (is_full ? search->next[search->heap->index].total : -INFINITY);
}

/* Takes the next place, or that of the least likely. */
static void admit(tfrt_beam_search *search, labelling entry) {
  bool was_full = search->next_count == search->width;
  int64_t place = was_full ? search->heap->index : search->next_count++;
  search->next[place] = entry;
  search->heap[was_full ? 0 : place] = (tfrt_keyed){~tfrt_float_key(entry.total), place};
  if (was_full) {
    tfrt_heap_sink(search->heap, (size_t)search->width, 0);
  } else if (search->next_count == search->width) {
    tfrt_heap_build(search->heap, (size_t)search->width);
  }
}

/* What a labelling of the beam becomes if this step adds no label to it. */
static labelling stay(const tfrt_beam_search *search, labelling entry) {
  if (entry.parent && entry.parent->place != NONE) {
    float arrival = odds_before(&search->beam[entry.parent->place], entry.label);
    entry.ends_label = log_add(entry.ends_label, arrival);
  }
  if (entry.parent) entry.ends_label += search->scores[entry.label];
  entry.ends_blank = entry.total + search->scores[search->classes - 1];
  entry.total = log_add(entry.ends_blank, entry.ends_label);
  return entry;
}

static void extend(tfrt_beam_search *search, const labelling *prefix) {
  node *parent = prefix->own;
  for (node *n = parent->first_child; n; n = n->next_sibling) search->children[n->label] = n;
  for (int32_t label = 0; label < search->classes - 1; label++) {
    node *child = search->children[label];
    search->children[label] = NULL;
    bool is_in_beam = child && child->place != NONE;
    if (is_in_beam && search->next[child->place].own == child) continue;
    float total = odds_before(prefix, label) + search->scores[label];
    if (has_room_for(search, total)) {
      admit(search, (labelling){child, parent, label, total, -INFINITY, total});
    } else if (is_in_beam) {
      /* As in TensorFlow, one that has been pushed out by now is not extended either. */
      search->beam[child->place].is_spent = true;
    }
  }
}

/* Makes `next` the beam. */
static void advance(tfrt_beam_search *search) {
  for (int32_t i = 0; i < search->count; i++) search->beam[i].own->place = NONE;
  search->count = search->next_count;
  search->next_count = 0;
  tfrt_sort_keyed(search->heap, search->heap + search->width, (size_t)search->count);
  for (int32_t i = 0; i < search->count; i++) {
    labelling *entry = &search->beam[i];
    *entry = search->next[search->heap[i].index];
    if (!entry->own) {
      entry->own = search->unused++;
      *entry->own = (node){entry->parent, NULL, entry->parent->first_child, entry->label};
      entry->parent->first_child = entry->own;
    }
    entry->own->place = i;
  }
}

int32_t tfrt_beam_search_run(tfrt_beam_search *search, const float *logits, size_t steps,
                             size_t stride) {
  search->nodes[0] = (node){.label = NONE};
  search->unused = search->nodes + 1;
  search->beam[0] = (labelling){.own = search->nodes, .label = NONE, .ends_label = -INFINITY};
  search->count = 1;
  for (size_t step = 0; step < steps; step++) {
    normalize(logits + step * stride, search->classes, search->scores);
    for (int32_t i = 0; i < search->count; i++) admit(search, stay(search, search->beam[i]));
    for (const labelling *entry = search->beam; entry < search->beam + search->count; entry++) {
      if (!entry->is_spent && has_room_for(search, entry->total)) extend(search, entry);
    }
    advance(search);
  }
  return search->count;
}

size_t tfrt_beam_search_result(const tfrt_beam_search *search, int32_t place, int32_t *out_labels,
                               float *out_log_probability) {
  const labelling *entry = &search->beam[place];
  size_t count = 0;
  for (const node *n = entry->own; n->parent; n = n->parent) count++;
  int32_t *label = out_labels + count;
  for (const node *n = entry->own; n->parent; n = n->parent) *--label = n->label;
  *out_log_probability = entry->total;
  return count;
}

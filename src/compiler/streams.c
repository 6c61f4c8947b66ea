#include "compiler/streams.h"

#include "compiler/control_flow.h"
#include "compiler/cost.h"

typedef TFRT_VECTOR(size_t) segment_list;

typedef struct {
  tfrt_streams *streams;
  tfrt_arena *arena;
  segment_list needs; /* Of the op at hand, apart from segment 0, which precedes all others. */
  size_t last_write;
  segment_list reads_since_write;
  size_t first_since_store; /* The first segment made since a resource was last written. */
} assigner;

static tfrt_segment *segment_at(const assigner *self, size_t index) {
  return &self->streams->segments.items[index];
}

static tfrt_status add_once(tfrt_arena *arena, segment_list *list, size_t segment) {
  bool is_new = segment && (!list->count || list->items[list->count - 1] != segment);
  return is_new ? TFRT_PUSH(arena, list, segment) : NULL;
}

static bool stores(const tfrt_op *op, unsigned effects) {
  return effects & TFRT_WRITES && op->operand_count &&
         tfrt_op_operand(op, 0)->type.dtype == TFRT_RESOURCE;
}

static tfrt_status find_needs(assigner *self, const tfrt_op *op, unsigned effects) {
  segment_list *needs = &self->needs;
  needs->count = 0;
  for (size_t i = 0; i < op->operand_count; i++) {
    TFRT_TRY(add_once(self->arena, needs, tfrt_value_segment(tfrt_op_operand(op, i))));
  }
  if (effects & (TFRT_READS | TFRT_WRITES))
    TFRT_TRY(add_once(self->arena, needs, self->last_write));
  for (size_t i = 0; effects & TFRT_WRITES && i < self->reads_since_write.count; i++) {
    TFRT_TRY(add_once(self->arena, needs, self->reads_since_write.items[i]));
  }
  if (!stores(op, effects)) return NULL;
  /* A control edge may have put an op that can fail before the store, which must then not happen.
   */
  for (; self->first_since_store < self->streams->segments.count; self->first_since_store++) {
    if (segment_at(self, self->first_since_store)->may_wait) continue;
    TFRT_TRY(add_once(self->arena, needs, self->first_since_store));
  }
  return NULL;
}

/* Starts a segment after those in `needs`, on the stream that ends in `previous` or a new one. */
static tfrt_status add_segment(assigner *self, const size_t *previous, bool waits) {
  tfrt_streams *streams = self->streams;
  size_t index = streams->segments.count;
  tfrt_segment added = {.stream = streams->first_segments.count, .may_wait = waits};
  for (size_t i = 0; i < self->needs.count; i++) {
    added.may_wait |= segment_at(self, self->needs.items[i])->may_wait;
    TFRT_TRY(TFRT_PUSH(self->arena, &added.after, self->needs.items[i]));
  }
  if (previous) {
    added.stream = segment_at(self, *previous)->stream;
    segment_at(self, *previous)->next = index;
  } else {
    TFRT_TRY(TFRT_PUSH(self->arena, &streams->first_segments, index));
  }
  return TFRT_PUSH(self->arena, &streams->segments, added);
}

/* The needed segment that still ends its stream, the lowest stream first; else NULL. */
static const size_t *segment_to_follow(const assigner *self) {
  static const size_t prologue = 0;
  const size_t *best = segment_at(self, 0)->next ? NULL : &prologue;
  for (size_t i = 0; i < self->needs.count; i++) {
    const tfrt_segment *needed = segment_at(self, self->needs.items[i]);
    if (!needed->next && (!best || needed->stream < segment_at(self, *best)->stream)) {
      best = &self->needs.items[i];
    }
  }
  return best;
}

static tfrt_status put(const assigner *self, tfrt_op *op, size_t index, double cost) {
  tfrt_segment *segment = segment_at(self, index);
  op->mark.number = index;
  segment->work_ns += cost;
  if (!tfrt_op_control(op).kind) segment->kernel_ns = TFRT_MAX(segment->kernel_ns, cost);
  return TFRT_PUSH(self->arena, &segment->ops, op);
}

static tfrt_status place(assigner *self, tfrt_op *op, unsigned effects, double cost) {
  TFRT_TRY(find_needs(self, op, effects));
  size_t index = self->needs.count ? self->needs.items[0] : 0;
  if (self->needs.count > 1 || cost >= TFRT_HEAVY_NS || effects & TFRT_WAITS) {
    index = self->streams->segments.count;
    TFRT_TRY(add_segment(self, segment_to_follow(self), effects & TFRT_AWAITS));
  }
  if (effects & TFRT_WRITES) {
    self->last_write = index;
    self->reads_since_write.count = 0;
  } else if (effects & TFRT_READS) {
    TFRT_TRY(add_once(self->arena, &self->reads_since_write, index));
  }
  return put(self, op, index, cost);
}

/* The return ends stream 0, after the end of every other stream. */
static tfrt_status place_return(assigner *self, tfrt_op *op) {
  size_t count = self->streams->segments.count, end_of_first = 0;
  self->needs.count = 0;
  for (size_t i = 0; i < count; i++) {
    if (segment_at(self, i)->next) continue;
    if (segment_at(self, i)->stream == 0) end_of_first = i;
    TFRT_TRY(add_once(self->arena, &self->needs, i));
  }
  TFRT_TRY(add_segment(self, &end_of_first, false));
  return put(self, op, count, 0);
}

/* Promises and futures are set and awaited in the order of the text. */
static bool runs_in_order(const tfrt_block *body) {
  TFRT_FOR_EACH_OP (op, body) {
    if (tfrt_starts_with(op->name, "mlrt.") || tfrt_starts_with(op->name, "tf_mlrt.")) return true;
  }
  return false;
}

tfrt_status tfrt_streams_assign(tfrt_streams *streams, tfrt_arena *arena,
                                const tfrt_compilation *compilation, const tfrt_call_graph *graph,
                                const tfrt_op *function) {
  *streams = (tfrt_streams){0};
  assigner self = {streams, arena};
  TFRT_TRY(add_segment(&self, NULL, false));
  const tfrt_block *body = tfrt_function_body(function);
  bool is_in_order = runs_in_order(body);
  for (tfrt_op *op = body->first; op != body->last; op = op->next) {
    op->mark.number = 0;
    if (tfrt_op_is(op, "tf.Const") && op->result_count == 1 && tfrt_value_constant(op->results))
      continue;
    TFRT_TRY(is_in_order ? put(&self, op, 0, 0)
                         : place(&self, op, tfrt_op_effects(compilation, graph, op),
                                 tfrt_op_cost(graph, op)));
  }
  TFRT_TRY(place_return(&self, body->last));
  for (size_t i = streams->segments.count; i-- > 0;) {
    tfrt_segment *segment = segment_at(&self, i);
    if (!segment->next) continue;
    segment->work_ns += segment_at(&self, segment->next)->work_ns;
    segment->kernel_ns = TFRT_MAX(segment->kernel_ns, segment_at(&self, segment->next)->kernel_ns);
  }
  return NULL;
}

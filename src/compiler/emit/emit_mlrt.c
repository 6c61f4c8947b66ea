/* The dialect tf_mlrt: each stream but the first becomes a function that `mlrt.async` starts. A
 * value that crosses streams gets a promise and a future, and an order between them a control
 * future. */
#include "compiler/emit/emit.h"
#include "compiler/streams.h"
#include "import/write_node.h"

typedef struct {
  tfrt_value *promise, *future; /* In the first stream's function. NULL if nothing crosses. */
} channel;

/* A value's mark leads here. */
typedef struct {
  channel crossing;
  tfrt_value *argument; /* Its twin in the first function, if it exists before any stream starts. */
  tfrt_value *twin;     /* In the stream that is being built, if `twin_stream` is that. */
  size_t twin_stream;
} whereabouts;

typedef struct {
  tfrt_emitter *emitter;
  tfrt_builder *builder;
  tfrt_streams streams;
  channel *segment_ends;
  size_t stream;
  tfrt_op *function;        /* Of that stream. */
  tfrt_value_list captured; /* What it takes from the first stream's function. */
} lowering;

static const tfrt_segment *segment_at(const lowering *self, size_t index) {
  return &self->streams.segments.items[index];
}

static tfrt_value *capture(lowering *self, tfrt_value *value) {
  if (self->stream == 0) return value;
  tfrt_list_add(self->builder, &self->captured, value);
  return tfrt_emit_argument(self->emitter, self->function, value->type);
}

static tfrt_values tensors(const lowering *self, const char *name, tfrt_values operands,
                           size_t count, tfrt_dict attrs) {
  return tfrt_emit_op(self->emitter, name, operands, NULL, self->emitter->tensor_type, count,
                      attrs);
}

static tfrt_value *await(const lowering *self, tfrt_value *future) {
  return tfrt_emit_value(self->emitter, "tf_mlrt.await", TFRT_VALUES(future),
                         self->emitter->tensor_type, TFRT_NO_ATTRS);
}

/* A constant is in no stream, so each makes its own. */
static tfrt_value *lower_constant(const lowering *self, const tfrt_tensor *value) {
  tfrt_text proto = tfrt_text_make(self->builder->scratch->memory);
  tfrt_write_tensor_binary(value, &proto);
  return tfrt_emit_value(self->emitter, "tf_mlrt.constop", TFRT_NO_VALUES,
                         self->emitter->tensor_type,
                         TFRT_ATTRS({"tensor_proto", tfrt_emit_text(self->emitter, &proto)}));
}

static tfrt_value *twin_of(lowering *self, const tfrt_value *value) {
  whereabouts *place = value->mark.pointer;
  if (self->builder->status) return &self->builder->nothing;
  if (place->twin && place->twin_stream == self->stream) return place->twin;
  const tfrt_tensor *constant = tfrt_value_constant(value);
  place->twin_stream = self->stream;
  return place->twin = constant          ? lower_constant(self, constant)
                       : place->argument ? capture(self, place->argument)
                                         : await(self, capture(self, place->crossing.future));
}

/* Ops */

static tfrt_values lower_kernel(const lowering *self, const tfrt_op *op, tfrt_values operands) {
  tfrt_emitter *emitter = self->emitter;
  tfrt_text text = tfrt_text_make(self->builder->scratch->memory);
  tfrt_build_check(self->builder, tfrt_write_node_text(op, &text));
  tfrt_attr node = tfrt_emit_text(emitter, &text);
  if (tfrt_op_control(op).kind != TFRT_CONTROL_BATCH) {
    tfrt_attr key = tfrt_int_attr(emitter->next_key++);
    key.dtype = TFRT_INT32;
    return tensors(self, "tf_mlrt.executeop", operands, op->result_count,
                   TFRT_ATTRS({"node_def", node}, {"op_key", key}));
  }
  tfrt_values futures = tfrt_emit_op(
      emitter, "tf_mlrt.batch_function", operands, NULL, tfrt_mlir_type(TFRT_FUTURE_TYPE),
      op->result_count,
      TFRT_ATTRS({"device", tfrt_string_attr(TFRT_EMITTED_DEVICE)}, {"node_def", node},
                 {"f", tfrt_function_attr(tfrt_control_callee(self->builder->module, op, 0))}));
  return tensors(self, "tf_mlrt.await_all", futures, futures.count, TFRT_NO_ATTRS);
}

static tfrt_value *to_scalar(const lowering *self, tfrt_value *tensor, tfrt_dtype dtype) {
  return tfrt_emit_value(self->emitter,
                         dtype == TFRT_BOOL ? "tf_mlrt.predicate" : "tf_mlrt.tensor_to_int32",
                         TFRT_VALUES(tensor), tfrt_scalar_type(dtype), TFRT_NO_ATTRS);
}

static tfrt_values lower_control(const lowering *self, const tfrt_op *op,
                                 tfrt_value_list operands) {
  static const char *const names[] = {[TFRT_CONTROL_CALL] = "func.call",
                                      [TFRT_CONTROL_IF] = "mlrt.cond",
                                      [TFRT_CONTROL_CASE] = "mlrt.case",
                                      [TFRT_CONTROL_LOOP] = "mlrt.while"};
  tfrt_control control = tfrt_op_control(op);
  if (control.first_argument && operands.count) {
    operands.items[0] = to_scalar(self, operands.items[0],
                                  control.kind == TFRT_CONTROL_CASE ? TFRT_INT32 : TFRT_BOOL);
  }
  bool is_loop = control.kind == TFRT_CONTROL_LOOP;
  tfrt_values results = tensors(self, names[control.kind], tfrt_values_of(operands),
                                op->result_count + is_loop, tfrt_emit_callees(self->emitter, op));
  if (is_loop)
    tfrt_value_at(self->builder, results, op->result_count)->type = tfrt_scalar_type(TFRT_BOOL);
  return results;
}

/* The type of a function's argument. Those of a map_fn's body are told by their one use. */
static tfrt_type argument_type(const lowering *self, const tfrt_value *argument) {
  const tfrt_op *user = tfrt_value_only_user(argument);
  if (tfrt_op_is(user, "mlrt.await") && user->result_count == 1)
    return tfrt_mlir_type(TFRT_FUTURE_TYPE);
  if (tfrt_op_is(user, "mlrt.promise") && user->operand_count == 2 &&
      tfrt_op_operand(user, 0) == argument) {
    return tfrt_mlir_type(TFRT_PROMISE_TYPE);
  }
  return self->emitter->tensor_type;
}

/* The dialect's own op for one that takes the same operands and attributes, else NULL. */
static const char *own_spelling(const tfrt_op *op, tfrt_value_list operands) {
  if (tfrt_op_is(op, "tf_mlrt.map_fn")) return op->name;
  if (!operands.count) return NULL;
  if (tfrt_mlir_type_is(operands.items[0]->type, TFRT_FUTURE_TYPE)) return "tf_mlrt.await";
  return tfrt_mlir_type_is(operands.items[0]->type, TFRT_PROMISE_TYPE) ? "tf_mlrt.promise" : NULL;
}

static tfrt_values lower_op(const lowering *self, const tfrt_op *op, tfrt_value_list operands) {
  tfrt_control_kind control = tfrt_op_control(op).kind;
  if (control && control != TFRT_CONTROL_BATCH) return lower_control(self, op, operands);
  const char *spelling = own_spelling(op, operands);
  if (spelling)
    return tensors(self, spelling, tfrt_values_of(operands), op->result_count, op->attrs);
  const tfrt_attr *index = tfrt_dict_find(op->attrs, "index"),
                  *indices = tfrt_dict_find(op->attrs, "indices");
  if (index && tfrt_op_is(op, "tf._TfrtSetResource")) {
    return tensors(self, "tf_mlrt.set_resource", tfrt_values_of(operands), 0,
                   TFRT_ATTRS({"index", *index}));
  }
  if (indices && tfrt_op_is(op, "tf._TfrtGetResource")) {
    return tensors(self, "tf_mlrt.get_resource", TFRT_NO_VALUES, op->result_count,
                   TFRT_ATTRS({"indices", *indices}));
  }
  return tfrt_starts_with(op->name, "tf.")
             ? lower_kernel(self, op, tfrt_values_of(operands))
             : tfrt_emit_as_it_is(self->emitter, op, tfrt_values_of(operands));
}

/* Streams */

static tfrt_value_list twins_of_operands(lowering *self, const tfrt_op *op) {
  tfrt_value_list operands = {0};
  for (size_t i = 0; i < op->operand_count; i++)
    tfrt_list_add(self->builder, &operands, twin_of(self, tfrt_op_operand(op, i)));
  return operands;
}

static void lower_segment(lowering *self, size_t index) {
  const tfrt_segment *segment = segment_at(self, index);
  for (size_t i = 0; i < segment->after.count; i++) {
    size_t earlier = segment->after.items[i];
    if (!self->segment_ends[earlier].future || segment_at(self, earlier)->stream == self->stream)
      continue;
    tensors(self, "mlrt.await_control",
            TFRT_VALUES(capture(self, self->segment_ends[earlier].future)), 0, TFRT_NO_ATTRS);
  }
  for (size_t i = 0; i < segment->ops.count; i++) {
    const tfrt_op *op = segment->ops.items[i];
    tfrt_values results = lower_op(self, op, twins_of_operands(self, op));
    for (size_t j = 0; j < op->result_count; j++) {
      whereabouts *place = op->results[j].mark.pointer;
      place->twin = tfrt_value_at(self->builder, results, j);
      place->twin_stream = self->stream;
      if (index == 0) place->argument = place->twin;
      if (!place->crossing.promise) continue;
      tensors(self, "tf_mlrt.promise",
              TFRT_VALUES(capture(self, place->crossing.promise), place->twin), 0, TFRT_NO_ATTRS);
    }
  }
  if (self->segment_ends[index].promise) {
    tensors(self, "mlrt.promise_control",
            TFRT_VALUES(capture(self, self->segment_ends[index].promise)), 0, TFRT_NO_ATTRS);
  }
}

/* From segment `index` on, but for the return, which is the last. */
static void lower_stream(lowering *self, size_t stream, size_t index, tfrt_op *function) {
  self->stream = stream;
  self->function = function;
  self->captured = (tfrt_value_list){0};
  for (; index && index + 1 < self->streams.segments.count && !self->builder->status;
       index = segment_at(self, index)->next) {
    lower_segment(self, index);
  }
}

static tfrt_value *start_stream(lowering *self, size_t stream, const tfrt_op *parent) {
  tfrt_builder *builder = self->builder;
  tfrt_op *anchor = builder->anchor, *function;
  const char *name =
      tfrt_arena_format(builder->scratch, "%s_stream_%zu", tfrt_function_name(parent), stream);
  if (!tfrt_build_check(builder, name ? tfrt_function_create(builder->module, name, &function)
                                      : tfrt_out_of_memory()) ||
      !tfrt_build_check(builder, tfrt_function_finish(builder->module, function, NULL, 0))) {
    return &builder->nothing;
  }
  builder->anchor = tfrt_function_body(function)->last;
  lower_stream(self, stream, self->streams.first_segments.items[stream], function);
  builder->anchor = anchor;
  return tfrt_emit_value(self->emitter, "mlrt.async", tfrt_values_of(self->captured),
                         tfrt_mlir_type(TFRT_ASYNC_HANDLE_TYPE),
                         TFRT_ATTRS({"callee", tfrt_function_attr(function)}));
}

static void open_channel(const lowering *self, channel *ends, bool carries_value) {
  if (ends->promise) return;
  tfrt_attr one = tfrt_int_attr(1);
  one.dtype = TFRT_INT32;
  tfrt_type promise = tfrt_mlir_type(TFRT_PROMISE_TYPE);
  tfrt_values both = tfrt_emit_op(
      self->emitter, carries_value ? "tf_mlrt.allocate_futures" : "mlrt.allocate_control_futures",
      TFRT_NO_VALUES, &promise, tfrt_mlir_type(TFRT_FUTURE_TYPE), 1,
      TFRT_ATTRS({carries_value ? "num_futures" : "num", one}));
  *ends = (channel){tfrt_value_at(self->builder, both, 0), tfrt_value_at(self->builder, both, 1)};
}

static void open_channels_for(const lowering *self, const tfrt_op *op, bool is_return) {
  const tfrt_segment *segment = segment_at(self, op->mark.number);
  for (size_t i = 0; i < op->operand_count; i++) {
    const tfrt_value *value = tfrt_op_operand(op, i);
    bool crosses = tfrt_value_segment(value) &&
                   segment_at(self, tfrt_value_segment(value))->stream != segment->stream;
    if (crosses) open_channel(self, &((whereabouts *)value->mark.pointer)->crossing, true);
  }
  /* The return waits for the streams' handles instead. */
  if (is_return || !(tfrt_op_effects(self->emitter->compilation, &self->emitter->graph, op) &
                     (TFRT_READS | TFRT_WRITES)))
    return;
  for (size_t i = 0; op == segment->ops.items[0] && i < segment->after.count; i++) {
    size_t earlier = segment->after.items[i];
    if (segment_at(self, earlier)->stream != segment->stream)
      open_channel(self, &self->segment_ends[earlier], false);
  }
}

static tfrt_status prepare(lowering *self, const tfrt_op *function, tfrt_op *lowered) {
  tfrt_arena *scratch = self->builder->scratch;
  const tfrt_block *body = tfrt_function_body(function);
  TFRT_TRY(tfrt_streams_assign(&self->streams, scratch, self->emitter->compilation,
                               &self->emitter->graph, function));
  TFRT_TRY(TFRT_ARENA_NEW(scratch, self->segment_ends, self->streams.segments.count));
  whereabouts *places;
  TFRT_TRY(TFRT_ARENA_NEW(scratch, places, body->argument_count));
  for (size_t i = 0; i < body->argument_count; i++) {
    places[i].argument =
        tfrt_emit_argument(self->emitter, lowered, argument_type(self, body->arguments[i]));
    body->arguments[i]->mark.pointer = &places[i];
  }
  TFRT_FOR_EACH_OP (op, body) {
    TFRT_TRY(TFRT_ARENA_NEW(scratch, places, op->result_count));
    for (size_t i = 0; i < op->result_count; i++) op->results[i].mark.pointer = &places[i];
    if (!tfrt_op_is(op, "tf.Const")) open_channels_for(self, op, op == body->last);
  }
  return NULL;
}

static void lower_function(tfrt_emitter *emitter, tfrt_op *function, bool is_loop_body,
                           tfrt_op *lowered) {
  tfrt_builder *builder = &emitter->builder;
  lowering self = {emitter, builder};
  if (!tfrt_build_check(builder, prepare(&self, function, lowered))) return;
  /* Every other stream comes after the first segment. */
  lower_segment(&self, 0);
  tfrt_value_list handles = {0};
  for (size_t i = 1; i < self.streams.first_segments.count; i++)
    tfrt_list_add(builder, &handles, start_stream(&self, i, function));
  lower_stream(&self, 0, segment_at(&self, 0)->next, lowered);
  tfrt_value_list results = twins_of_operands(&self, tfrt_function_body(function)->last);
  if (is_loop_body && results.count)
    results.items[results.count - 1] =
        to_scalar(&self, results.items[results.count - 1], TFRT_BOOL);
  if (handles.count)
    tensors(&self, "mlrt.await_all_handle", tfrt_values_of(handles), 0, TFRT_NO_ATTRS);
  tfrt_build_leave(builder, tfrt_values_of(results), builder->anchor);
}

tfrt_status tfrt_emit_mlrt(tfrt_compilation *compilation) {
  tfrt_emitter emitter = {.compilation = compilation,
                          .tensor_type = tfrt_mlir_type(TFRT_MLRT_TENSOR_TYPE)};
  return tfrt_emit_functions(&emitter, lower_function);
}

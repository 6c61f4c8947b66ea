/* A plan as a Graphviz graph. Instructions stand in the order in which they run, and the plan's own
 * plumbing shows only as the arrows between streams. */
#include "api/signature.h"
#include "base/quote.h"
#include "executor/plan.h"
#include "tfrt_fallback/observe.h"

typedef struct {
  tfrt_arena arena;
  tfrt_text text, arrows; /* An arrow within a cluster would draw its ends into it. */
  TFRT_VECTOR(const tfrt_callable *) functions;
  tfrt_map numbers;
} drawing;

static tfrt_status number_function(drawing *self, const tfrt_callable *function,
                                   size_t *out_number) {
  tfrt_bytes key = {tfrt_arena_copy(&self->arena, &function, sizeof(void *)), sizeof(void *)};
  if (!key.data) return tfrt_out_of_memory();
  *out_number = (uintptr_t)tfrt_map_get(&self->numbers, key); /* From 1. */
  if (*out_number) return NULL;
  TFRT_TRY(TFRT_PUSH(&self->arena, &self->functions, function));
  *out_number = self->functions.count;
  return tfrt_map_put(&self->numbers, &self->arena, key, (void *)*out_number);
}

static void draw_node(drawing *self, size_t function, uint32_t index,
                      const tfrt_instruction *instruction) {
  tfrt_text_format(&self->text, "      f%zu_%u [label=\"", function, index);
  const tfrt_origin *origin = instruction->origin;
  tfrt_text_escape(&self->text,
                   origin                               ? origin->op
                   : instruction->opcode == TFRT_REPEAT ? "repeat or return"
                                                        : "return",
                   TFRT_QUOTE_DOT);
  if (origin && origin->node) {
    tfrt_text_add(&self->text, "\\n");
    tfrt_text_escape(&self->text, origin->node, TFRT_QUOTE_DOT);
  }
  tfrt_text_add(&self->text,
                instruction->opcode == TFRT_ASYNC_KERNEL ? "\" peripheries=2];\n" : "\"];\n");
}

static bool is_drawn(const tfrt_instruction *instruction) {
  return instruction->origin || instruction->opcode == TFRT_RETURN ||
         instruction->opcode == TFRT_REPEAT;
}

static tfrt_status draw_calls(drawing *self, size_t function, uint32_t index,
                              const tfrt_instruction *instruction) {
  bool calls = instruction->opcode >= TFRT_CALL && instruction->opcode <= TFRT_WHILE;
  for (size_t i = 0, callee; calls && i < instruction->number; i++) {
    TFRT_TRY(number_function(self, instruction->callees[i], &callee));
    tfrt_text_format(&self->arrows, "  f%zu_%u -> f%zu_start [style=dotted];\n", function, index,
                     callee);
  }
  return NULL;
}

/* The ends of an edge: the last node before its send, and the first after its receive. */
typedef struct {
  int64_t sender, receiver; /* -1 for the function's start. */
} future_ends;

static tfrt_status draw_stream(drawing *self, size_t number, uint32_t stream,
                               future_ends *futures) {
  const tfrt_callable *function = self->functions.items[number - 1];
  uint32_t begin = function->stream_starts[stream];
  uint32_t end = stream + 1 < function->stream_count ? function->stream_starts[stream + 1]
                                                     : function->instruction_count;
  tfrt_text_format(&self->text,
                   "    subgraph cluster_f%zu_s%u {\n      label=\"stream %u\"; style=filled; "
                   "fillcolor=\"#eef3f8\";\n",
                   number, stream, stream);
  if (stream == 0) tfrt_text_format(&self->text, "      f%zu_start [label=\"start\"];\n", number);
  int64_t previous = -1;
  for (uint32_t i = begin; i < end; i++) {
    const tfrt_instruction *instruction = &function->instructions[i];
    if (instruction->opcode == TFRT_SEND || instruction->opcode == TFRT_FINISH)
      futures[instruction->number].sender = previous;
    if (!is_drawn(instruction)) continue;
    for (int64_t j = TFRT_MAX(previous + 1, begin); j < i; j++) {
      if (function->instructions[j].opcode == TFRT_RECEIVE)
        futures[function->instructions[j].number].receiver = i;
    }
    draw_node(self, number, i, instruction);
    if (previous >= 0)
      tfrt_text_format(&self->arrows, "  f%zu_%lld -> f%zu_%u;\n", number, (long long)previous,
                       number, i);
    if (previous < 0 && stream == 0)
      tfrt_text_format(&self->arrows, "  f%zu_start -> f%zu_%u;\n", number, number, i);
    TFRT_TRY(draw_calls(self, number, i, instruction));
    previous = i;
  }
  tfrt_text_add(&self->text, "    }\n");
  return NULL;
}

static tfrt_status draw_function(drawing *self, size_t number, const char *name) {
  const tfrt_callable *function = self->functions.items[number - 1];
  future_ends *futures;
  TFRT_TRY(TFRT_ARENA_NEW(&self->arena, futures, function->edge_count));
  tfrt_text_format(&self->text, "  subgraph cluster_f%zu {\n    label=\"", number);
  tfrt_text_escape(&self->text, name ? name : function->name, TFRT_QUOTE_DOT);
  tfrt_text_add(&self->text, "\";\n");
  for (uint32_t stream = 0; stream < function->stream_count; stream++)
    TFRT_TRY(draw_stream(self, number, stream, futures));
  tfrt_text_add(&self->text, "  }\n");
  for (size_t i = 0; i < function->edge_count; i++) {
    tfrt_text_format(&self->arrows, futures[i].sender < 0 ? "  f%zu_start" : "  f%zu_%lld", number,
                     (long long)futures[i].sender);
    tfrt_text_format(&self->arrows,
                     " -> f%zu_%lld [style=dashed color=\"#c0392b\" label=\"future\"];\n", number,
                     (long long)futures[i].receiver);
  }
  return NULL;
}

tfrt_status tfrt_signature_draw(const tfrt_signature *signature, tfrt_write_fn *write,
                                void *user_data) {
  if (signature->error) return tfrt_status_retain(signature->error);
  TFRT_REQUIRE(!signature->queue,
               "a batch queue has no plan of its own; draw the signature behind it");
  tfrt_memory *memory = signature->engine->memory;
  drawing self = {tfrt_arena_make(memory), tfrt_text_make(memory), tfrt_text_make(memory)};
  tfrt_text_add(
      &self.text,
      "digraph plan {\n  graph [fontname=Helvetica]; edge [fontname=Helvetica fontsize=9];\n"
      "  node [fontname=Helvetica fontsize=10 shape=box style=\"rounded,filled\" "
      "fillcolor=white];\n");
  size_t number;
  tfrt_status status = number_function(&self, signature->callable, &number);
  for (; !status && number <= self.functions.count; number++)
    status = draw_function(&self, number, number == 1 ? signature->name : NULL);
  tfrt_text_format(&self.text, "%s}\n", tfrt_text_string(&self.arrows));
  if (!status && (self.text.failed || self.arrows.failed)) status = tfrt_out_of_memory();
  if (!status) write(user_data, self.text.data, self.text.size);
  tfrt_text_deinit(&self.text);
  tfrt_text_deinit(&self.arrows);
  tfrt_arena_deinit(&self.arena);
  return status;
}

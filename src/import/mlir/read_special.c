/* Reads the custom forms that no format describes. */
#include "import/mlir/reader.h"
#include "import/mlir/spelling.h"

static void push_dialect_type(tfrt_reader *reader, tfrt_dialect_type which) {
  TFRT_LEX_PUSH(reader, types, tfrt_mlir_type(which));
}

static void push_text_attr(tfrt_reader *reader, const char *name, tfrt_text *text) {
  tfrt_bytes kept = tfrt_lex_keep_text(reader, text);
  tfrt_push_attr(reader, name, (tfrt_attr){.kind = TFRT_ATTR_OTHER, .string = kept});
}

/* Appends an op that the text implies. Returns NULL on failure. */
static tfrt_op *append_op(tfrt_reader *reader, tfrt_block *block, tfrt_op_spec spec) {
  tfrt_op *op;
  if (reader->status || !tfrt_lex_check(reader, tfrt_op_create(reader->module, &spec, &op)))
    return NULL;
  tfrt_block_append(block, op);
  return op;
}

/* Ends a block with a terminator whose operands are the results of `source`, which may be NULL. */
static void append_terminator(tfrt_reader *reader, tfrt_block *block, const char *name,
                              tfrt_op *source) {
  size_t count = source ? source->result_count : 0;
  tfrt_value **operands;
  if (!tfrt_lex_check(reader, TFRT_ARENA_NEW(&reader->scratch, operands, count))) return;
  for (size_t i = 0; i < count; i++) operands[i] = &source->results[i];
  append_op(reader, block,
            (tfrt_op_spec){.name = name, .operands = operands, .operand_count = count});
}

/* The end of most forms: a dict, if there is one, and the op's type. */
static void read_tail(tfrt_reader *reader, const tfrt_op_draft *op) {
  tfrt_read_optional_entries(reader);
  tfrt_lex_expect(reader, ":");
  tfrt_read_signature(reader, op, op->operands);
}

static void read_bracketed_operands(tfrt_reader *reader) {
  tfrt_lex_expect(reader, "(");
  TFRT_FOR_EACH_ITEM (reader, ")") tfrt_read_operand(reader);
}

/* builtin and func */

static void read_module(tfrt_reader *reader, const tfrt_op_draft *op) {
  (void)op;
  if (tfrt_lex_peek(reader) == '@')
    tfrt_push_attr(reader, "sym_name", tfrt_string_attr(tfrt_lex_symbol(reader)));
  if (tfrt_lex_accept(reader, "attributes")) tfrt_read_entries(reader);
  tfrt_read_region(reader, TFRT_SCOPE_ISOLATED);
}

/* Pushes the dict of an argument or a result, which is empty if there is none. */
static void read_port_attrs(tfrt_reader *reader) {
  tfrt_attr dict =
      tfrt_lex_peek(reader) == '{' ? tfrt_read_attr(reader) : tfrt_dict_attr((tfrt_dict){0});
  TFRT_LEX_PUSH(reader, items, dict);
}

static void pop_port_attrs(tfrt_reader *reader, size_t base, const char *name) {
  for (size_t i = base; i < reader->items.count && !reader->status; i++) {
    if (reader->items.items[i].dict.count)
      tfrt_push_attr(reader, name, tfrt_pop_list(reader, base));
  }
  reader->items.count = base;
}

static void read_function_results(tfrt_reader *reader) {
  size_t dicts = reader->items.count;
  if (!tfrt_lex_accept(reader, "(")) {
    tfrt_type type = tfrt_read_type(reader);
    TFRT_LEX_PUSH(reader, types, type);
    return;
  }
  TFRT_FOR_EACH_ITEM (reader, ")") {
    tfrt_type type = tfrt_read_type(reader);
    TFRT_LEX_PUSH(reader, types, type);
    read_port_attrs(reader);
  }
  pop_port_attrs(reader, dicts, "res_attrs");
}

static void read_function(tfrt_reader *reader, const tfrt_op_draft *op) {
  static const char *const visibilities[] = {"private", "public", "nested"};
  for (size_t i = 0; i < TFRT_COUNT_OF(visibilities); i++) {
    if (tfrt_lex_accept(reader, visibilities[i]))
      tfrt_push_attr(reader, "sym_visibility", tfrt_string_attr(visibilities[i]));
  }
  tfrt_push_attr(reader, "sym_name", tfrt_string_attr(tfrt_lex_symbol(reader)));
  tfrt_name_scope scope = tfrt_scope_open(reader, TFRT_SCOPE_ISOLATED);
  size_t dicts = reader->items.count;
  tfrt_lex_expect(reader, "(");
  TFRT_FOR_EACH_ITEM (reader, ")") {
    if (tfrt_lex_peek(reader) == '%') {
      tfrt_scope_read_argument(reader, &scope);
    } else {
      tfrt_scope_add_argument(reader, &scope, (tfrt_bytes){0}, 0, tfrt_read_type(reader));
    }
    read_port_attrs(reader);
    tfrt_read_location(reader, NULL);
  }
  pop_port_attrs(reader, dicts, "arg_attrs");
  size_t count = reader->status ? 0 : scope.block->argument_count;
  for (size_t i = 0; i < count; i++) TFRT_LEX_PUSH(reader, types, scope.block->arguments[i]->type);
  if (tfrt_lex_accept(reader, "->")) read_function_results(reader);
  tfrt_type type = tfrt_pop_function_type(reader, op->types, count);
  tfrt_push_attr(reader, "function_type", (tfrt_attr){.kind = TFRT_ATTR_TYPE, .type = type});
  if (tfrt_lex_accept(reader, "attributes")) tfrt_read_entries(reader);
  if (!tfrt_lex_opens_brace(reader)) {
    tfrt_scope_close(reader, &scope);
    return;
  }
  tfrt_scope_read(reader, &scope);
  if (!reader->status && !scope.block->first)
    tfrt_lex_fail(reader, op->at, "a function must end in a return");
}

/* tf_executor and tf_device */

static void push_yielded_types(tfrt_reader *reader, tfrt_block *block, const char *terminator) {
  if (!reader->status && !tfrt_op_is(block->last, terminator))
    append_terminator(reader, block, terminator, NULL);
  for (size_t i = 0; !reader->status && i < block->last->operand_count; i++) {
    tfrt_type type = tfrt_op_operand(block->last, i)->type;
    if (!tfrt_mlir_type_is(type, TFRT_CONTROL_TYPE)) TFRT_LEX_PUSH(reader, types, type);
  }
}

static void read_graph(tfrt_reader *reader, const tfrt_op_draft *op) {
  (void)op;
  push_yielded_types(reader, tfrt_read_region(reader, TFRT_SCOPE_NESTED), "tf_executor.fetch");
  tfrt_read_optional_entries(reader);
}

static void read_island(tfrt_reader *reader, const tfrt_op_draft *op) {
  (void)op;
  if (tfrt_lex_peek(reader) == '(') read_bracketed_operands(reader);
  tfrt_name_scope scope = tfrt_scope_open(reader, TFRT_SCOPE_NESTED);
  if (tfrt_lex_accept(reader, "wraps")) {
    append_terminator(reader, scope.block, "tf_executor.yield", tfrt_read_op(reader, scope.block));
    tfrt_scope_close(reader, &scope);
  } else {
    tfrt_scope_read(reader, &scope);
  }
  push_yielded_types(reader, scope.block, "tf_executor.yield");
  push_dialect_type(reader, TFRT_CONTROL_TYPE);
  tfrt_read_optional_entries(reader);
}

static void read_switch_n(tfrt_reader *reader, const tfrt_op_draft *op) {
  (void)op;
  tfrt_read_operands(reader);
  tfrt_lex_expect(reader, "of");
  size_t count = tfrt_read_result_count(reader);
  tfrt_push_attr(reader, "num_outs", tfrt_int_attr((int64_t)count));
  if (tfrt_lex_peek(reader) == '(') read_bracketed_operands(reader);
  tfrt_lex_expect(reader, ":");
  tfrt_type type = tfrt_read_type(reader);
  for (size_t i = 0; i < count; i++) TFRT_LEX_PUSH(reader, types, type);
  push_dialect_type(reader, TFRT_CONTROL_TYPE);
  tfrt_read_optional_entries(reader);
}

static void read_replicate(tfrt_reader *reader, const tfrt_op_draft *op) {
  enum { MAX_REPLICAS = 1024 };
  tfrt_name_scope scope = tfrt_scope_open(reader, TFRT_SCOPE_NESTED);
  if (tfrt_lex_accept(reader, "(")) {
    TFRT_FOR_EACH_ITEM (reader, ")") {
      bool is_list = tfrt_lex_accept(reader, "[");
      tfrt_read_operands(reader);
      if (is_list) tfrt_lex_expect(reader, "]");
      tfrt_lex_expect(reader, "as");
      tfrt_scope_read_argument(reader, &scope);
    }
  }
  for (size_t i = op->operands; i < reader->operands.count; i++) {
    if (reader->operands.items[i].value->block == scope.block) {
      tfrt_lex_fail(reader, op->at, "'%s' uses an argument of its own region", op->name);
    }
  }
  tfrt_read_entries(reader);
  int64_t replicas = 0;
  for (size_t i = op->attrs; i < reader->attrs.count; i++) {
    const tfrt_named_attr *entry = &reader->attrs.items[i];
    if (strcmp(entry->name, "n") == 0 && entry->value.kind == TFRT_ATTR_INT)
      replicas = entry->value.integer;
  }
  if (replicas < 1 || replicas > MAX_REPLICAS) {
    tfrt_lex_fail(reader, op->at, "'%s' needs an 'n' from 1 to %d", op->name, MAX_REPLICAS);
  }
  tfrt_scope_read(reader, &scope);
  if (!reader->status && !tfrt_op_is(scope.block->last, "tf_device.return")) {
    append_terminator(reader, scope.block, "tf_device.return", NULL);
  }
  for (size_t i = 0; !reader->status && i < scope.block->last->operand_count * (size_t)replicas;
       i++) {
    TFRT_LEX_PUSH(reader, types, tfrt_op_operand(scope.block->last, i / (size_t)replicas)->type);
  }
}

/* tfrt */

static void read_parallel_for(tfrt_reader *reader, const tfrt_op_draft *op) {
  tfrt_read_operand(reader);
  tfrt_lex_expect(reader, "to");
  tfrt_read_operand(reader);
  tfrt_lex_expect(reader, "fixed");
  tfrt_read_operand(reader);
  while (tfrt_lex_accept(reader, ",")) tfrt_read_operand(reader);
  tfrt_read_operand_types(reader, op, op->operands + 3);
  reader->types.count = op->types;
  tfrt_read_shadowed_region(reader, op->operands, op->operands + 2);
  push_dialect_type(reader, TFRT_CHAIN_TYPE);
}

static void read_benchmark(tfrt_reader *reader, const tfrt_op_draft *op) {
  tfrt_push_attr(reader, "name",
                 (tfrt_attr){.kind = TFRT_ATTR_STRING, .string = tfrt_lex_string(reader)});
  tfrt_lex_expect(reader, "(");
  TFRT_FOR_EACH_ITEM (reader, ")") {
    tfrt_read_operand(reader);
    tfrt_lex_expect(reader, ":");
    tfrt_read_type(reader);
  }
  while (!reader->status && tfrt_lex_peek(reader) != '{') {
    const char *name = tfrt_lex_key(reader);
    tfrt_lex_expect(reader, "=");
    tfrt_push_attr(reader, name, tfrt_read_attr(reader));
    tfrt_lex_accept(reader, ",");
  }
  tfrt_read_shadowed_region(reader, op->operands, SIZE_MAX);
  push_dialect_type(reader, TFRT_CHAIN_TYPE);
}

/* stablehlo */

static void read_enumerator(tfrt_reader *reader, const char *attr_name, const char *enum_name) {
  tfrt_bytes word = tfrt_lex_word(reader);
  if (!word.size) tfrt_lex_fail_expected(reader, "a name");
  tfrt_text text = tfrt_text_make(reader->scratch.memory);
  tfrt_text_format(&text, "#stablehlo<%s %.*s>", enum_name, TFRT_BYTES_ARGS(word));
  push_text_attr(reader, attr_name, &text);
}

static void read_compare(tfrt_reader *reader, const tfrt_op_draft *op) {
  read_enumerator(reader, "comparison_direction", "comparison_direction");
  tfrt_lex_expect(reader, ",");
  tfrt_read_operands(reader);
  if (tfrt_lex_accept(reader, ",")) read_enumerator(reader, "compare_type", "comparison_type");
  read_tail(reader, op);
}

/* Reads `= [..] x [..]`, and appends the two fields that the generic form has for it. */
static void read_dimension_pair(tfrt_reader *reader, const char *field, tfrt_text *out) {
  for (int side = 0; side < 2; side++) {
    tfrt_lex_expect(reader, side ? "x" : "=");
    const char *from = tfrt_lex_here(reader);
    if (!tfrt_read_dimension_list(reader).list.count) continue;
    if (out->size > strlen("#stablehlo.dot<")) tfrt_text_add(out, ", ");
    tfrt_text_format(out, "%s_%s_dimensions = ", side ? "rhs" : "lhs", field);
    tfrt_lex_append_since(reader, from, out);
  }
}

static void read_dot_general(tfrt_reader *reader, const tfrt_op_draft *op) {
  tfrt_read_operands(reader);
  tfrt_lex_expect(reader, ",");
  tfrt_text text = tfrt_text_make(reader->scratch.memory);
  tfrt_text_add(&text, "#stablehlo.dot<");
  if (tfrt_lex_accept(reader, "batching_dims")) {
    read_dimension_pair(reader, "batching", &text);
    tfrt_lex_expect(reader, ",");
  }
  tfrt_lex_expect(reader, "contracting_dims");
  read_dimension_pair(reader, "contracting", &text);
  tfrt_text_add(&text, ">");
  push_text_attr(reader, "dot_dimension_numbers", &text);
  if (tfrt_lex_accept(reader, ",")) {
    tfrt_lex_expect(reader, "precision");
    tfrt_lex_expect(reader, "=");
    tfrt_lex_expect(reader, "[");
    size_t base = reader->items.count;
    TFRT_FOR_EACH_ITEM (reader, "]") {
      read_enumerator(reader, "", "precision");
      if (reader->status) return;
      tfrt_attr item = reader->attrs.items[--reader->attrs.count].value;
      TFRT_LEX_PUSH(reader, items, item);
    }
    tfrt_push_attr(reader, "precision_config", tfrt_pop_list(reader, base));
  }
  read_tail(reader, op);
}

static void read_slice(tfrt_reader *reader, const tfrt_op_draft *op) {
  static const char *const names[] = {"start_indices", "limit_indices", "strides"};
  tfrt_read_operand(reader);
  tfrt_lex_expect(reader, "[");
  const char *ranges = reader->at;
  for (size_t part = 0; part < TFRT_COUNT_OF(names); part++) {
    size_t base = reader->items.count;
    reader->at = ranges;
    TFRT_FOR_EACH_ITEM (reader, "]") {
      int64_t range[3] = {tfrt_lex_integer(reader), 0, 1};
      tfrt_lex_expect(reader, ":");
      range[1] = tfrt_lex_integer(reader);
      if (tfrt_lex_accept(reader, ":")) range[2] = tfrt_lex_integer(reader);
      TFRT_LEX_PUSH(reader, items, tfrt_int_attr(range[part]));
    }
    tfrt_push_attr(reader, names[part], tfrt_pop_array(reader, base, TFRT_INT64));
  }
  read_tail(reader, op);
}

/* Makes the region that `applies NAME` stands for. */
static void apply_reducer(tfrt_reader *reader, const tfrt_name_scope *scope, const char *name,
                          tfrt_type type) {
  for (int i = 0; i < 2; i++) tfrt_scope_add_argument(reader, scope, (tfrt_bytes){0}, 0, type);
  if (reader->status) return;
  tfrt_op_spec spec = {.name = name,
                       .operands = scope->block->arguments,
                       .operand_count = 2,
                       .result_types = &type,
                       .result_count = 1};
  append_terminator(reader, scope->block, "stablehlo.return",
                    append_op(reader, scope->block, spec));
}

static void read_reduce(tfrt_reader *reader, const tfrt_op_draft *op) {
  tfrt_lex_expect(reader, "(");
  tfrt_read_operand(reader);
  tfrt_lex_expect(reader, "init");
  tfrt_lex_expect(reader, ":");
  tfrt_read_operand(reader);
  tfrt_lex_expect(reader, ")");
  const char *applied = tfrt_lex_accept(reader, "applies") ? tfrt_lex_key(reader) : NULL;
  if (applied && !tfrt_starts_with(applied, "stablehlo.")) {
    tfrt_lex_fail(reader, op->at, "'%s' cannot apply '%.200s'", op->name, applied);
  }
  tfrt_lex_expect(reader, "across");
  tfrt_lex_expect(reader, "dimensions");
  tfrt_lex_expect(reader, "=");
  tfrt_push_attr(reader, "dimensions", tfrt_read_dimension_list(reader));
  read_tail(reader, op);
  if (reader->status) return;
  tfrt_name_scope scope = tfrt_scope_open(reader, TFRT_SCOPE_NESTED);
  if (applied) {
    apply_reducer(reader, &scope, applied, reader->operands.items[op->operands + 1].value->type);
    tfrt_scope_close(reader, &scope);
    return;
  }
  tfrt_lex_expect(reader, "reducer");
  tfrt_lex_expect(reader, "(");
  TFRT_FOR_EACH_ITEM (reader, ")") {
    tfrt_scope_read_argument(reader, &scope);
    tfrt_read_location(reader, NULL);
  }
  tfrt_scope_read(reader, &scope);
}

static void read_custom_call(tfrt_reader *reader, const tfrt_op_draft *op) {
  tfrt_push_attr(reader, "call_target_name", tfrt_string_attr(tfrt_lex_symbol(reader)));
  read_bracketed_operands(reader);
  read_tail(reader, op);
}

static const struct {
  const char *name;
  void (*read)(tfrt_reader *reader, const tfrt_op_draft *op);
} special_forms[] = {
    {"builtin.module", read_module},
    {"func.func", read_function},
    {"tf_executor.graph", read_graph},
    {"tf_executor.island", read_island},
    {"tf_executor._SwitchN", read_switch_n},
    {"tf_device.replicate", read_replicate},
    {"tfrt.parallel_for.i32", read_parallel_for},
    {"tfrt_test.benchmark", read_benchmark},
    {"stablehlo.compare", read_compare},
    {"stablehlo.dot_general", read_dot_general},
    {"stablehlo.slice", read_slice},
    {"stablehlo.reduce", read_reduce},
    {"stablehlo.custom_call", read_custom_call},
};

bool tfrt_read_special_form(tfrt_reader *reader, const tfrt_op_draft *op) {
  if (strcmp(op->name, "stablehlo.constant") == 0 && tfrt_lex_peek(reader) == '(') {
    read_bracketed_operands(reader);
    read_tail(reader, op);
    return true;
  }
  for (size_t i = 0; i < TFRT_COUNT_OF(special_forms); i++) {
    if (strcmp(op->name, special_forms[i].name) != 0) continue;
    special_forms[i].read(reader, op);
    return true;
  }
  return false;
}

/* Knows which values names stand for, within the regions that are being read. */
#include "import/mlir/reader.h"

typedef struct tfrt_binding {
  tfrt_bytes key;
  tfrt_value *values;
  size_t count;
  int depth;
  struct tfrt_binding *hidden;
} tfrt_binding;

/* Values */

/* A region's argument may be named after one of several results: "%x#1". */
static tfrt_bytes indexed_key(tfrt_reader *reader, tfrt_bytes name, size_t index) {
  char *key = tfrt_arena_format(&reader->scratch, "%.*s#%zu", (int)name.size, name.data, index);
  if (!key) tfrt_lex_check(reader, tfrt_out_of_memory());
  return key ? tfrt_bytes_of(key) : name;
}

static void bind(tfrt_reader *reader, tfrt_bytes key, tfrt_value *values, size_t count) {
  tfrt_binding *binding;
  if (!tfrt_lex_check(reader, TFRT_ARENA_NEW(&reader->scratch, binding, 1))) return;
  *binding = (tfrt_binding){key, values, count, reader->depth, tfrt_map_get(&reader->values, key)};
  tfrt_lex_check(reader, tfrt_map_put(&reader->values, &reader->scratch, key, binding));
  TFRT_LEX_PUSH(reader, bindings, binding);
}

static void check_new_name(tfrt_reader *reader, tfrt_bytes name) {
  const tfrt_binding *binding = tfrt_map_get(&reader->values, name);
  if (binding && binding->depth >= reader->redefinable_depth) {
    tfrt_lex_fail(reader, name.data, "the value '%.*s' is defined twice", TFRT_BYTES_ARGS(name));
  }
}

void tfrt_name_results(tfrt_reader *reader, tfrt_bytes name, tfrt_value *values, size_t count) {
  check_new_name(reader, name);
  bind(reader, name, values, count);
}

static tfrt_value *find_value(tfrt_reader *reader, tfrt_bytes name, size_t index) {
  const tfrt_binding *binding = tfrt_map_get(&reader->values, name);
  if (index && reader->redefinable_depth > reader->visible_depth) {
    const tfrt_binding *argument = tfrt_map_get(&reader->values, indexed_key(reader, name, index));
    if (argument && (!binding || argument->depth >= binding->depth)) return argument->values;
  }
  if (!binding || binding->depth < reader->visible_depth) {
    tfrt_lex_fail(reader, name.data, "the value '%.*s' is not defined", TFRT_BYTES_ARGS(name));
  } else if (index >= binding->count) {
    tfrt_lex_fail(reader, name.data, "'%.*s' has %zu results, so there is no #%zu",
                  TFRT_BYTES_ARGS(name), binding->count, index);
  } else {
    return &binding->values[index];
  }
  return NULL;
}

void tfrt_read_operand(tfrt_reader *reader) {
  if (tfrt_lex_peek(reader) != '%') tfrt_lex_fail_expected(reader, "a value");
  tfrt_operand_text operand = {.name = tfrt_lex_sigil_name(reader, '%')};
  if (tfrt_lex_accept(reader, "#")) operand.index = (size_t)tfrt_lex_digits(reader);
  if (reader->status) return;
  operand.value = find_value(reader, operand.name, operand.index);
  if (operand.value) TFRT_LEX_PUSH(reader, operands, operand);
}

void tfrt_read_operands(tfrt_reader *reader) {
  while (tfrt_lex_peek(reader) == '%') {
    tfrt_read_operand(reader);
    const char *comma = tfrt_lex_here(reader);
    if (tfrt_lex_accept(reader, ",") && tfrt_lex_peek(reader) == '%') continue;
    reader->at = comma;
    return;
  }
}

/* Regions */

tfrt_name_scope tfrt_scope_open(tfrt_reader *reader, tfrt_scope_kind kind) {
  tfrt_name_scope scope = {NULL, reader->bindings.count, reader->visible_depth,
                           reader->redefinable_depth};
  tfrt_block *block;
  if (!tfrt_lex_check(reader, TFRT_ARENA_NEW(&reader->scratch, block, 1)) ||
      !TFRT_LEX_PUSH(reader, regions, block) || !tfrt_lex_enter(reader)) {
    return scope;
  }
  scope.block = block;
  if (kind != TFRT_SCOPE_NESTED) reader->redefinable_depth = reader->depth;
  if (kind == TFRT_SCOPE_ISOLATED) reader->visible_depth = reader->depth;
  return scope;
}

void tfrt_scope_close(tfrt_reader *reader, const tfrt_name_scope *scope) {
  if (!scope->block) return;
  while (reader->bindings.count > scope->bindings) {
    const tfrt_binding *binding = reader->bindings.items[--reader->bindings.count];
    tfrt_lex_check(reader,
                   tfrt_map_put(&reader->values, &reader->scratch, binding->key, binding->hidden));
  }
  reader->visible_depth = scope->visible_depth;
  reader->redefinable_depth = scope->redefinable_depth;
  reader->depth--;
}

void tfrt_scope_add_argument(tfrt_reader *reader, const tfrt_name_scope *scope, tfrt_bytes name,
                             size_t index, tfrt_type type) {
  tfrt_value *value;
  if (reader->status || !tfrt_lex_check(reader, tfrt_block_add_argument(
                                                    reader->module, scope->block, type, &value))) {
    return;
  }
  if (name.size) bind(reader, index ? indexed_key(reader, name, index) : name, value, 1);
}

void tfrt_scope_read_argument(tfrt_reader *reader, const tfrt_name_scope *scope) {
  tfrt_bytes name = tfrt_lex_sigil_name(reader, '%');
  check_new_name(reader, name);
  tfrt_lex_expect(reader, ":");
  tfrt_scope_add_argument(reader, scope, name, 0, tfrt_read_type(reader));
}

void tfrt_scope_read(tfrt_reader *reader, const tfrt_name_scope *scope) {
  tfrt_lex_expect(reader, "{");
  if (tfrt_lex_peek(reader) == '^') {
    tfrt_lex_sigil_name(reader, '^');
    if (tfrt_lex_accept(reader, "(")) {
      TFRT_FOR_EACH_ITEM (reader, ")") {
        tfrt_scope_read_argument(reader, scope);
        tfrt_read_location(reader, NULL);
      }
    }
    tfrt_lex_expect(reader, ":");
  }
  while (!reader->status && !tfrt_lex_accept(reader, "}")) {
    if (tfrt_lex_peek(reader) == '^')
      tfrt_lex_fail(reader, reader->at, "a region may have only one block");
    tfrt_read_op(reader, scope->block);
  }
  tfrt_scope_close(reader, scope);
}

tfrt_block *tfrt_read_region(tfrt_reader *reader, tfrt_scope_kind kind) {
  tfrt_name_scope scope = tfrt_scope_open(reader, kind);
  tfrt_scope_read(reader, &scope);
  return reader->status ? NULL : scope.block;
}

/* Reads a file of MLIR text: its aliases, ops and locations. */
#include "import/mlir/reader.h"

/* The name of the node that a location tells of, or NULL. TensorFlow writes the op's type first,
 * with a colon after it, and then "node@function". */
static const char *read_node_name(tfrt_reader *reader) {
  const char *from = tfrt_lex_here(reader);
  tfrt_lex_skip_group(reader);
  const char *end = reader->at;
  const char *node = NULL;
  reader->at = from;
  while (tfrt_lex_here(reader) < end) {
    const char *found = NULL;
    if (*reader->at == '<') {
      tfrt_lex_skip_group(reader);
    } else if (*reader->at == '#') {
      tfrt_bytes name = tfrt_lex_sigil_name(reader, '#');
      const tfrt_alias *alias = tfrt_lex_alias(reader, name);
      found = alias ? alias->node : NULL;
    } else if (*reader->at == '"') {
      tfrt_bytes name = tfrt_lex_string(reader);
      bool is_file = tfrt_lex_peek(reader) == ':';
      if (!node && !is_file && name.size && name.data[name.size - 1] != ':') {
        const char *function = memchr(name.data, '@', name.size);
        found =
            tfrt_lex_keep(reader, name.data, function ? (size_t)(function - name.data) : name.size);
      }
    } else {
      reader->at++;
    }
    if (!node) node = found;
  }
  return node;
}

static void read_alias(tfrt_reader *reader, char sigil) {
  tfrt_bytes name = tfrt_lex_sigil_name(reader, sigil);
  if (tfrt_map_get(&reader->aliases, name)) {
    tfrt_lex_fail(reader, name.data, "the alias '%.*s' is defined twice", TFRT_BYTES_ARGS(name));
  }
  tfrt_lex_expect(reader, "=");
  tfrt_alias *alias;
  if (!tfrt_lex_check(reader, TFRT_ARENA_NEW(&reader->scratch, alias, 1))) return;
  size_t alias_bytes = reader->alias_bytes;
  reader->deepest = 0;
  if (sigil == '!') {
    alias->type = tfrt_read_type(reader);
  } else if (tfrt_lex_accept(reader, "loc")) {
    if (tfrt_lex_peek(reader) != '(') tfrt_lex_fail_expected(reader, "'('");
    alias->node = read_node_name(reader);
    alias->attr = (tfrt_attr){.kind = TFRT_ATTR_OTHER, .string = tfrt_bytes_of("loc(unknown)")};
    tfrt_lex_check(reader, tfrt_map_put(&reader->aliases, &reader->scratch, name, alias));
    return;
  } else {
    reader->attr_type = (tfrt_type){0};
    alias->attr = tfrt_read_attr(reader);
    alias->type = reader->attr_type;
  }
  alias->depth = reader->deepest;
  alias->size = (size_t)(reader->at - name.data) + (reader->alias_bytes - alias_bytes);
  tfrt_lex_check(reader, tfrt_map_put(&reader->aliases, &reader->scratch, name, alias));
}

/* A location may use an alias that is defined after it, so they are all read last. */
static void name_nodes(tfrt_reader *reader) {
  for (size_t i = 0; i < reader->locations.count && !reader->status; i++) {
    tfrt_pending_location pending = reader->locations.items[i];
    reader->at = pending.at;
    const char *node = read_node_name(reader);
    if (pending.op) pending.op->location.node = node;
  }
}

static void fill_module(tfrt_reader *reader, tfrt_block *top) {
  tfrt_module *module = reader->module;
  tfrt_op *only = top->first == top->last ? top->first : NULL;
  if (tfrt_op_is(only, "builtin.module") && only->region_count == 1 &&
      !only->regions->argument_count) {
    module->name = tfrt_op_text(only, "sym_name", NULL);
    tfrt_lex_check(reader, tfrt_op_remove_attr(module, only, "sym_name"));
    module->attrs = only->attrs;
    top = only->regions;
  }
  TFRT_FOR_EACH_OP (op, top) {
    const char *name = tfrt_op_text(op, "sym_name", NULL);
    if (name && tfrt_module_symbol(module, name)) {
      tfrt_lex_fail(reader, op->mark.pointer, "the symbol '@%.200s' is defined twice", name);
    }
    if (reader->status || !tfrt_lex_check(reader, tfrt_module_add(module, op))) return;
  }
}

static tfrt_reader reader_make(tfrt_module *module, tfrt_bytes text) {
  const char *begin = text.size ? text.data : "";
  return (tfrt_reader){.module = module,
                       .scratch = tfrt_arena_make(module->arena.memory),
                       .begin = begin,
                       .at = begin,
                       .end = begin + text.size};
}

tfrt_status tfrt_mlir_parse(tfrt_module *module, tfrt_bytes text) {
  tfrt_reader reader = reader_make(module, text);
  tfrt_block top = {0};
  while (tfrt_lex_here(&reader) < reader.end) {
    if (*reader.at == '#' || *reader.at == '!') {
      read_alias(&reader, *reader.at);
    } else if (tfrt_lex_accept(&reader, "{-#")) {
      tfrt_read_metadata(&reader);
    } else {
      tfrt_read_op(&reader, &top);
    }
  }
  name_nodes(&reader);
  if (!reader.status) fill_module(&reader, &top);
  tfrt_arena_deinit(&reader.scratch);
  return reader.status;
}

tfrt_status tfrt_mlir_expand(tfrt_module *module, const tfrt_attr *deferred, tfrt_attr *out_attr) {
  tfrt_reader reader = reader_make(module, deferred->string);
  reader.expands = true;
  *out_attr = tfrt_read_attr(&reader);
  tfrt_arena_deinit(&reader.scratch);
  return reader.status;
}

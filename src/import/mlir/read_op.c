/* Reads an op, and checks it against the types that are written with it. */
#include "import/mlir/printer.h"
#include "import/mlir/reader.h"

/* Types */

/* Shapes are hints, so they may differ. */
static bool types_agree(tfrt_type a, tfrt_type b) {
  return a.kind == b.kind && a.dtype == b.dtype &&
         (a.kind != TFRT_TYPE_OTHER || tfrt_type_equal(a, b));
}

static void fail_types(tfrt_reader *reader, const char *at, tfrt_bytes what, tfrt_type found,
                       tfrt_type expected) {
  tfrt_text text = tfrt_text_make(reader->scratch.memory);
  tfrt_mlir_print_type(found, &text);
  tfrt_text_add(&text, ", but is used as ");
  tfrt_mlir_print_type(expected, &text);
  tfrt_lex_fail(reader, at, "%.*s has the type %s", TFRT_BYTES_ARGS(what), tfrt_text_string(&text));
  tfrt_text_deinit(&text);
}

void tfrt_check_operands(tfrt_reader *reader, const tfrt_op_draft *op, size_t first,
                         const tfrt_type *types, size_t count) {
  if (reader->operands.count - first != count) {
    tfrt_lex_fail(reader, op->at, "'%.200s' has %zu operands, but %zu types for them", op->name,
                  reader->operands.count - first, count);
  }
  for (size_t i = 0; i < count && !reader->status; i++) {
    tfrt_operand_text operand = reader->operands.items[first + i];
    if (!types_agree(operand.value->type, types[i])) {
      fail_types(reader, operand.name.data, operand.name, operand.value->type, types[i]);
    }
  }
}

/* Nearly every op has one, so it stays on the stack of types and takes no room in the module. */
static void read_signature_in_place(tfrt_reader *reader, const tfrt_op_draft *op, size_t first) {
  if (!tfrt_lex_enter(reader)) return;
  size_t base = reader->types.count, argument_count = tfrt_push_function_type(reader);
  reader->depth--;
  if (reader->status) return;
  tfrt_type *types = reader->types.count ? reader->types.items + base : NULL;
  tfrt_check_operands(reader, op, first, types, argument_count);
  reader->types.count -= argument_count;
  for (size_t i = 0; i < reader->types.count - base; i++) types[i] = types[argument_count + i];
}

void tfrt_read_signature(tfrt_reader *reader, const tfrt_op_draft *op, size_t first) {
  if (tfrt_lex_accept(reader, "(")) {
    read_signature_in_place(reader, op, first);
    return;
  }
  if (tfrt_lex_peek(reader) != '!') tfrt_lex_fail_expected(reader, "a function type");
  tfrt_type type = tfrt_read_type(reader);
  if (type.kind != TFRT_TYPE_FUNCTION) {
    tfrt_lex_fail(reader, op->at, "the type of '%.200s' must be a function type", op->name);
    return;
  }
  tfrt_check_operands(reader, op, first, type.detail->parts, type.detail->argument_count);
  for (size_t i = type.detail->argument_count; i < type.detail->part_count; i++) {
    TFRT_LEX_PUSH(reader, types, type.detail->parts[i]);
  }
}

/* Ops */

void tfrt_read_location(tfrt_reader *reader, tfrt_op *op) {
  if (!tfrt_lex_accept(reader, "loc")) return;
  if (tfrt_lex_peek(reader) != '(') tfrt_lex_fail_expected(reader, "'('");
  TFRT_LEX_PUSH(reader, locations, (tfrt_pending_location){op, reader->at});
  tfrt_lex_skip_group(reader);
}

static void read_generic_form(tfrt_reader *reader, const tfrt_op_draft *op) {
  tfrt_lex_expect(reader, "(");
  TFRT_FOR_EACH_ITEM (reader, ")") tfrt_read_operand(reader);
  if (tfrt_lex_accept(reader, "<")) {
    tfrt_read_entries(reader);
    for (size_t i = op->attrs; i < reader->attrs.count; i++) {
      reader->attrs.items[i].value.form |= TFRT_FORM_PROPERTY;
    }
    tfrt_lex_expect(reader, ">");
  }
  if (tfrt_lex_accept(reader, "(")) {
    tfrt_scope_kind kind = TFRT_SCOPE_NESTED;
    if (tfrt_starts_with(op->name, "tfrt")) kind = TFRT_SCOPE_SHADOWED;
    if (strcmp(op->name, "func.func") == 0 || strcmp(op->name, "builtin.module") == 0) {
      kind = TFRT_SCOPE_ISOLATED;
    }
    TFRT_FOR_EACH_ITEM (reader, ")") tfrt_read_region(reader, kind);
  }
  tfrt_read_optional_entries(reader);
  tfrt_lex_expect(reader, ":");
  tfrt_read_signature(reader, op, op->operands);
}

static const char *read_custom_name(tfrt_reader *reader) {
  tfrt_bytes word = tfrt_lex_word(reader);
  if (!word.size) tfrt_lex_fail_expected(reader, "an op");
  if (tfrt_bytes_is(word, "return")) return "func.return";
  if (tfrt_bytes_is(word, "call")) return "func.call";
  if (tfrt_bytes_is(word, "func")) return "func.func";
  if (tfrt_bytes_is(word, "module")) return "builtin.module";
  return tfrt_lex_keep(reader, word.data, word.size);
}

/* Reads `%a, %b:2 =`. Each name is pushed as an operand without a value, its count for `index`. */
static void read_result_names(tfrt_reader *reader) {
  if (tfrt_lex_peek(reader) != '%') return;
  TFRT_FOR_EACH_ITEM (reader, "=") {
    tfrt_operand_text result = {.name = tfrt_lex_sigil_name(reader, '%'), .index = 1};
    if (tfrt_lex_accept(reader, ":")) result.index = (size_t)tfrt_lex_digits(reader);
    if (!result.index || result.index > UINT32_MAX) {
      tfrt_lex_fail(reader, result.name.data, "a name cannot stand for %zu results", result.index);
    }
    TFRT_LEX_PUSH(reader, operands, result);
  }
}

static void bind_results(tfrt_reader *reader, size_t names, const tfrt_op_draft *draft,
                         tfrt_op *op) {
  size_t count = 0;
  for (size_t i = names; i < draft->operands; i++) count += reader->operands.items[i].index;
  if (count && count != op->result_count) {
    tfrt_lex_fail(reader, draft->at, "'%.200s' has %zu results, but %zu are named", op->name,
                  op->result_count, count);
  }
  count = 0;
  for (size_t i = names; i < draft->operands && !reader->status; i++) {
    tfrt_operand_text result = reader->operands.items[i];
    tfrt_name_results(reader, result.name, &op->results[count], result.index);
    count += result.index;
  }
}

/* A region is read before its op can be made, since the results' types may follow it. */
static void adopt_region(tfrt_op *op, tfrt_block *region, const tfrt_block *draft) {
  *region = *draft;
  region->parent = op;
  for (tfrt_op *inner = region->first; inner; inner = inner->next) inner->block = region;
  for (size_t i = 0; i < region->argument_count; i++) region->arguments[i]->block = region;
}

static tfrt_op *create_op(tfrt_reader *reader, const tfrt_op_draft *draft, tfrt_location location) {
  tfrt_sort_entries(reader, draft->attrs, draft->at);
  if (reader->status) return NULL;
  tfrt_op_spec spec = {.name = draft->name,
                       .operand_count = reader->operands.count - draft->operands,
                       .result_count = reader->types.count - draft->types,
                       .region_count = reader->regions.count - draft->regions,
                       .attrs.count = reader->attrs.count - draft->attrs,
                       .location = location};
  if (spec.result_count) spec.result_types = reader->types.items + draft->types;
  if (spec.attrs.count) spec.attrs.items = reader->attrs.items + draft->attrs;
  tfrt_value **operands;
  tfrt_op *op;
  if (!tfrt_lex_check(reader, TFRT_ARENA_NEW(&reader->scratch, operands, spec.operand_count)))
    return NULL;
  for (size_t i = 0; i < spec.operand_count; i++)
    operands[i] = reader->operands.items[draft->operands + i].value;
  spec.operands = operands;
  if (!tfrt_lex_check(reader, tfrt_op_create(reader->module, &spec, &op))) return NULL;
  for (size_t i = 0; i < spec.region_count; i++) {
    adopt_region(op, &op->regions[i], reader->regions.items[draft->regions + i]);
  }
  return op;
}

static bool is_return(const tfrt_op *op) {
  return tfrt_op_is(op, "func.return") || tfrt_op_is(op, "tfrt.return");
}

static void check_return(tfrt_reader *reader, const tfrt_op *function,
                         const tfrt_type_detail *type) {
  const tfrt_op *last = tfrt_function_body(function)->last;
  const char *at = last->mark.pointer;
  size_t count = type->part_count - type->argument_count;
  size_t returned = is_return(last) ? last->operand_count : 0;
  if (!is_return(last) && !tfrt_op_is(last, "tf_mlrt.promise_return")) {
    tfrt_lex_fail(reader, at, "a function must end in a return, not in '%.200s'", last->name);
  } else if (returned != count) {
    tfrt_lex_fail(reader, at, "'%s' op has %zu operands, but enclosing function returns %zu",
                  last->name, returned, count);
  }
  for (size_t i = 0; i < count && !reader->status; i++) {
    tfrt_type found = tfrt_op_operand(last, i)->type;
    tfrt_type declared = type->parts[type->argument_count + i];
    if (!types_agree(found, declared))
      fail_types(reader, at, tfrt_bytes_of("a returned value"), found, declared);
  }
}

static bool has_dict_for_each(const tfrt_op *function, const char *name, size_t count) {
  const tfrt_attr *list = tfrt_dict_find(function->attrs, name);
  if (!list) return true;
  if (list->kind != TFRT_ATTR_LIST || list->list.count != count) return false;
  for (size_t i = 0; i < count; i++) {
    if (list->list.items[i].kind != TFRT_ATTR_DICT) return false;
  }
  return true;
}

/* Checks what ir.h promises of a function. */
static void finish_function(tfrt_reader *reader, const char *at, tfrt_op *function) {
  const tfrt_attr *declared = tfrt_op_attr(function, "function_type", TFRT_ATTR_TYPE);
  const tfrt_attr *name = tfrt_op_attr(function, "sym_name", TFRT_ATTR_STRING);
  if (!declared || declared->type.kind != TFRT_TYPE_FUNCTION || !name ||
      function->region_count != 1 || function->operand_count || function->result_count) {
    tfrt_lex_fail(reader, at,
                  "'func.func' needs just a 'sym_name', a 'function_type' and a region");
    return;
  }
  const tfrt_type_detail *type = declared->type.detail;
  if (!has_dict_for_each(function, "arg_attrs", type->argument_count) ||
      !has_dict_for_each(function, "res_attrs", type->part_count - type->argument_count)) {
    tfrt_lex_fail(reader, at,
                  "a function needs one dict of attributes for each argument or result");
  }
  tfrt_block *body = tfrt_function_body(function);
  for (size_t i = body->argument_count; !body->first && i < type->argument_count; i++) {
    tfrt_lex_check(reader, tfrt_block_add_argument(reader->module, body, type->parts[i], NULL));
  }
  bool agree = body->argument_count == type->argument_count;
  for (size_t i = 0; agree && i < type->argument_count; i++)
    agree = types_agree(body->arguments[i]->type, type->parts[i]);
  if (!agree)
    tfrt_lex_fail(reader, at, "the arguments of '%.200s' do not match its type", name->string.data);
  if (!body->first) return;
  check_return(reader, function, type);
  tfrt_lex_check(reader, tfrt_op_remove_attr(reader->module, function, "function_type"));
}

/* Not inlined, so that its variables are on the stack once, and not for each level of regions. */
static __attribute__((noinline)) tfrt_op *finish_op(tfrt_reader *reader, tfrt_block *block,
                                                    const tfrt_op_draft *draft, size_t names,
                                                    tfrt_location location) {
  tfrt_op *op = create_op(reader, draft, location);
  if (!op) return NULL;
  op->mark.pointer = (void *)draft->at;
  tfrt_block_append(block, op);
  bind_results(reader, names, draft, op);
  if (tfrt_op_is(op, "func.func")) finish_function(reader, draft->at, op);
  tfrt_read_location(reader, op);
  reader->operands.count = names;
  reader->types.count = draft->types;
  reader->attrs.count = draft->attrs;
  reader->regions.count = draft->regions;
  return reader->status ? NULL : op;
}

tfrt_op *tfrt_read_op(tfrt_reader *reader, tfrt_block *block) {
  size_t names = reader->operands.count;
  read_result_names(reader);
  tfrt_op_draft draft = {.at = tfrt_lex_here(reader),
                         .operands = reader->operands.count,
                         .types = reader->types.count,
                         .attrs = reader->attrs.count,
                         .regions = reader->regions.count};
  if (is_return(block->last))
    tfrt_lex_fail(reader, draft.at, "expected '}', as a return ends its region");
  if (reader->status) return NULL;
  tfrt_location location = tfrt_lex_position(reader, draft.at);
  if (tfrt_lex_peek(reader) == '"') {
    draft.name = tfrt_lex_key(reader);
    read_generic_form(reader, &draft);
  } else {
    draft.name = read_custom_name(reader);
    if (!tfrt_read_special_form(reader, &draft)) tfrt_read_form(reader, &draft);
  }
  return finish_op(reader, block, &draft, names, location);
}

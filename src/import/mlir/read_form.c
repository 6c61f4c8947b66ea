/* Reads an op in the custom form that its format describes. */
#include "import/mlir/forms.h"
#include "import/mlir/reader.h"
#include "import/mlir/spelling.h"

typedef struct {
  tfrt_reader *reader;
  const tfrt_op_draft *op;
  const tfrt_form *form;
  size_t typed_operands; /* Where those whose types are written begin, on the stack. */
  size_t default_count;  /* Of the results, if `: N` is left out. */
} form_reader;

static void push_result(const form_reader *state, char letter, tfrt_type written) {
  tfrt_type type = tfrt_form_result(letter, state->op->name, written);
  TFRT_LEX_PUSH(state->reader, types, type);
}

tfrt_attr tfrt_read_dimension_list(tfrt_reader *reader) {
  size_t base = reader->items.count;
  tfrt_lex_expect(reader, "[");
  TFRT_FOR_EACH_ITEM (reader, "]") {
    tfrt_attr item = tfrt_read_scalar(reader, TFRT_INT64);
    TFRT_LEX_PUSH(reader, items, item);
  }
  return tfrt_pop_array(reader, base, TFRT_INT64);
}

static tfrt_attr read_named_value(const form_reader *state, char kind) {
  tfrt_reader *reader = state->reader;
  switch (kind) {
    case 'i': return tfrt_read_scalar(reader, TFRT_INT64);
    case 'n': return tfrt_read_scalar(reader, tfrt_form_suffix(state->op->name));
    case 's': return (tfrt_attr){.kind = TFRT_ATTR_STRING, .string = tfrt_lex_string(reader)};
    case '@': return tfrt_symbol_attr(tfrt_lex_symbol(reader));
    case 'u': return tfrt_bool_attr(true);
    case 'd': return tfrt_read_dimension_list(reader);
    default: reader->attr_type = (tfrt_type){0}; return tfrt_read_attr(reader);
  }
}

/* Reads a dict, if there is one, as a list of ["name", value] pairs. */
static void read_pairs(form_reader *state, const char *name) {
  tfrt_reader *reader = state->reader;
  size_t entries = reader->attrs.count;
  size_t pairs = reader->items.count;
  if (tfrt_lex_peek(reader) == '{') tfrt_read_entries(reader);
  for (size_t i = entries; i < reader->attrs.count; i++) {
    tfrt_named_attr entry = reader->attrs.items[i];
    if (strcmp(entry.name, "Tout") == 0 && entry.value.kind == TFRT_ATTR_LIST) {
      state->default_count = entry.value.list.count;
    }
    size_t base = reader->items.count;
    TFRT_LEX_PUSH(reader, items, tfrt_string_attr(entry.name));
    TFRT_LEX_PUSH(reader, items, entry.value);
    tfrt_attr pair = tfrt_pop_list(reader, base);
    TFRT_LEX_PUSH(reader, items, pair);
  }
  tfrt_sort_entries(reader, entries, state->op->at);
  reader->attrs.count = entries;
  tfrt_push_attr(reader, name, tfrt_pop_list(reader, pairs));
}

size_t tfrt_read_result_count(tfrt_reader *reader) {
  const char *at = tfrt_lex_here(reader);
  int64_t count = tfrt_lex_digits(reader);
  if (count <= TFRT_MOST_COUNTED_RESULTS) return (size_t)count;
  tfrt_lex_fail(reader, at, "an op may count %d results at most", TFRT_MOST_COUNTED_RESULTS);
  return 0;
}

static void read_counted_results(const form_reader *state) {
  tfrt_reader *reader = state->reader;
  size_t count =
      tfrt_lex_accept(reader, ":") ? tfrt_read_result_count(reader) : state->default_count;
  char letter = strchr(state->form->results, '*')[1];
  for (size_t i = 0; i < count; i++) push_result(state, letter, (tfrt_type){0});
}

void tfrt_read_operand_types(tfrt_reader *reader, const tfrt_op_draft *op, size_t first) {
  size_t base = reader->types.count;
  if (reader->operands.count == first) return;
  tfrt_lex_expect(reader, ":");
  tfrt_read_type_list(reader);
  if (reader->status) return;
  tfrt_check_operands(reader, op, first, reader->types.items + base, reader->types.count - base);
}

static void read_shared_type(const form_reader *state) {
  tfrt_reader *reader = state->reader;
  tfrt_type type = tfrt_read_type(reader);
  if (tfrt_lex_accept(reader, ","))
    type = tfrt_read_type(reader); /* The first was a predicate's. */
  if (type.kind != TFRT_TYPE_FUNCTION) {
    for (const char *letter = state->form->results; *letter; letter++)
      push_result(state, *letter, type);
    return;
  }
  for (size_t i = type.detail->argument_count; i < type.detail->part_count; i++) {
    TFRT_LEX_PUSH(reader, types, type.detail->parts[i]);
  }
}

void tfrt_read_shadowed_region(tfrt_reader *reader, size_t first, size_t skipped) {
  tfrt_name_scope scope = tfrt_scope_open(reader, TFRT_SCOPE_SHADOWED);
  for (size_t i = first; i < reader->operands.count && !reader->status; i++) {
    tfrt_operand_text operand = reader->operands.items[i];
    if (i != skipped)
      tfrt_scope_add_argument(reader, &scope, operand.name, operand.index, operand.value->type);
  }
  tfrt_scope_read(reader, &scope);
}

static void read_directive(form_reader *state, char directive) {
  tfrt_reader *reader = state->reader;
  size_t types = reader->types.count;
  switch (directive) {
    case 'a':
      if (tfrt_lex_accept(reader, "attributes")) tfrt_read_entries(reader);
      break;
    case 'd': read_pairs(state, "op_attrs"); break;
    case 'D':
      read_pairs(state, "op_attrs");
      read_pairs(state, "op_func_attrs");
      state->default_count = 0;
      break;
    case 'f':
    case 'p': tfrt_read_signature(reader, state->op, state->typed_operands); break;
    case 't': read_shared_type(state); break;
    case 'o':
    case 'O':
      tfrt_read_operand_types(reader, state->op, state->typed_operands);
      if (directive == 'o') reader->types.count = types;
      break;
    case 'r': tfrt_read_type_list(reader); break;
    case 'v':
      if (!reader->attr_type.dtype && !reader->attr_type.detail) {
        tfrt_lex_fail(reader, state->op->at, "the value of '%s' has no type", state->op->name);
      }
      TFRT_LEX_PUSH(reader, types, reader->attr_type);
      break;
    case 'n': read_counted_results(state); break;
    case 's': tfrt_read_shadowed_region(reader, state->typed_operands, SIZE_MAX); break;
    default: tfrt_lex_accept(reader, ","); break;
  }
}

static bool is_group_present(tfrt_reader *reader, const char *group) {
  const char *at = tfrt_lex_here(reader);
  group += strspn(group, "{ ");
  bool is_present = tfrt_lex_accept_bytes(reader, tfrt_form_token(*group == '*' ? "%" : group));
  reader->at = at;
  return is_present;
}

/* Returns the last character of the format that it has used. */
static const char *read_element(form_reader *state, const char *format) {
  tfrt_reader *reader = state->reader;
  switch (*format) {
    case ' ':
    case '}': break;
    case '{': return is_group_present(reader, format) ? format : strchr(format, '}');
    case '%': tfrt_read_operand(reader); break;
    case '*':
      state->typed_operands = reader->operands.count;
      tfrt_read_operands(reader);
      break;
    case '+':
      state->typed_operands = reader->operands.count;
      while (tfrt_lex_accept(reader, ",")) tfrt_read_operand(reader);
      break;
    case '&': tfrt_read_optional_entries(reader); break;
    case '~': read_directive(state, format[1]); return format + 1;
    case '$': {
      tfrt_bytes name = tfrt_form_attr_name(format);
      const char *kind = name.data + name.size + 1;
      tfrt_push_attr(reader, tfrt_lex_keep(reader, name.data, name.size),
                     read_named_value(state, *kind));
      return kind;
    }
    default: {
      tfrt_bytes token = tfrt_form_token(format);
      tfrt_lex_expect_bytes(reader, token);
      return format + token.size - 1;
    }
  }
  return format;
}

void tfrt_read_form(tfrt_reader *reader, const tfrt_op_draft *op) {
  form_reader state = {reader, op, tfrt_form_find(op->name), op->operands, 0};
  if (!state.form) {
    tfrt_lex_fail(reader, op->at,
                  "the op '%.200s' has no known custom form; write it in the generic one",
                  op->name);
    return;
  }
  if (!strstr(state.form->format, "~t")) {
    for (const char *letter = state.form->results; *letter && *letter != '*'; letter++) {
      push_result(&state, *letter, (tfrt_type){0});
    }
  }
  for (const char *format = state.form->format; *format && !reader->status; format++) {
    format = read_element(&state, format);
  }
}

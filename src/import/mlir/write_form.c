/* Prints an op in the custom form that its format describes, if reading that gives the same op. */
#include "import/mlir/forms.h"
#include "import/mlir/spelling.h"
#include "import/mlir/writer.h"

enum { MOST_SHADOWED_OPERANDS = 256 }; /* They are compared in pairs. */

typedef struct {
  tfrt_writer *writer;
  tfrt_text *out;
  const tfrt_op *op;
  const tfrt_form *form;
  size_t operands, results, regions; /* How many of each the text so far accounts for. */
  size_t typed_operands;             /* The first whose type is written. */
} form_writer;

static void truncate_text(tfrt_text *text, size_t size) {
  if (size >= text->size) return;
  text->size = size;
  text->data[size] = 0;
}

static bool is_unmentioned(const void *subject, const tfrt_named_attr *entry) {
  const char *format = subject;
  for (const char *at = format; (at = strchr(at, '$')); at++) {
    if (tfrt_bytes_is(tfrt_form_attr_name(at), entry->name)) return false;
  }
  bool has_both = strstr(format, "~D");
  if (strcmp(entry->name, "op_attrs") == 0) return !has_both && !strstr(format, "~d");
  return !has_both || strcmp(entry->name, "op_func_attrs") != 0;
}

static const tfrt_attr *mentioned_attr(const tfrt_op *op, const char *format) {
  tfrt_bytes name = tfrt_form_attr_name(format);
  for (size_t i = 0; i < op->attrs.count; i++) {
    if (tfrt_bytes_is(name, op->attrs.items[i].name)) return &op->attrs.items[i].value;
  }
  return NULL;
}

static bool write_dimension_list(tfrt_text *out, const tfrt_attr *attr) {
  if (attr->kind != TFRT_ATTR_LIST) return false;
  tfrt_text_add(out, "[");
  for (size_t i = 0; i < attr->list.count; i++) {
    if (tfrt_scalar_dtype(&attr->list.items[i]) != TFRT_INT64) return false;
    if (i) tfrt_text_add(out, ", ");
    tfrt_write_scalar(out, &attr->list.items[i]);
  }
  tfrt_text_add(out, "]");
  return true;
}

static bool write_mentioned(const form_writer *state, const tfrt_attr *attr, char kind) {
  switch (kind) {
    case 'i':
    case 'n':
      if (tfrt_scalar_dtype(attr) != (kind == 'i' ? TFRT_INT64 : tfrt_form_suffix(state->op->name)))
        return false;
      tfrt_write_scalar(state->out, attr);
      return true;
    case 'u': return attr->kind == TFRT_ATTR_BOOL && attr->flag;
    case 'd': return write_dimension_list(state->out, attr);
    case '@':
      if (attr->kind != TFRT_ATTR_SYMBOL || attr->symbol.dict.count) return false;
      tfrt_write_symbol(state->out, attr->symbol.name);
      return true;
    default:
      tfrt_write_attr(state->out, attr);
      return kind == 'a' || attr->kind == TFRT_ATTR_STRING;
  }
}

static bool has_items(const tfrt_op *op, const char *name) {
  const tfrt_attr *list = tfrt_op_attr(op, name, TFRT_ATTR_LIST);
  return list && list->list.count;
}

static bool write_pairs(const form_writer *state, const char *name, bool even_if_empty) {
  const tfrt_attr *pairs = tfrt_dict_find(state->op->attrs, name);
  if (pairs && pairs->kind != TFRT_ATTR_LIST) return false;
  size_t count = pairs ? pairs->list.count : 0;
  if (!count && !even_if_empty) return true;
  tfrt_text_add(state->out, " {");
  for (size_t i = 0; i < count; i++) {
    const tfrt_attr *pair = &pairs->list.items[i];
    if (pair->kind != TFRT_ATTR_LIST || pair->list.count != 2 ||
        pair->list.items[0].kind != TFRT_ATTR_STRING)
      return false;
    if (i) tfrt_text_add(state->out, ", ");
    tfrt_write_entry(state->out, pair->list.items[0].string.data, &pair->list.items[1]);
  }
  tfrt_text_add(state->out, "}");
  return true;
}

static bool take_result(form_writer *state, tfrt_type type) {
  return state->results < state->op->result_count &&
         tfrt_type_equal(state->op->results[state->results++].type, type);
}

static bool take_results(form_writer *state, const char *letters, tfrt_type written) {
  for (; *letters && *letters != '*'; letters++) {
    if (!take_result(state, tfrt_form_result(*letters, state->op->name, written))) return false;
  }
  return true;
}

static void write_signature(form_writer *state, bool has_brackets) {
  tfrt_write_signature(state->out, state->op, state->typed_operands, state->results, has_brackets);
  state->results = state->op->result_count;
}

static void write_shared_type(form_writer *state) {
  const tfrt_op *op = state->op;
  size_t first = state->typed_operands;
  bool has_operands = first < op->operand_count;
  bool is_shared = op->result_count || has_operands;
  if (is_shared) {
    tfrt_type type = op->result_count ? op->results[0].type : tfrt_op_operand(op, first)->type;
    /* A graph's node names the type of its first operand only. */
    size_t end =
        tfrt_starts_with(op->name, "tf_executor.") ? first + has_operands : op->operand_count;
    for (size_t i = first; i < end; i++)
      is_shared &= tfrt_type_equal(tfrt_op_operand(op, i)->type, type);
    if (is_shared && type.kind != TFRT_TYPE_FUNCTION &&
        take_results(state, state->form->results, type) && state->results == op->result_count) {
      tfrt_mlir_print_type(type, state->out);
      return;
    }
  }
  state->results = 0;
  write_signature(state, false);
}

/* Whether the text ends in ": TYPE" with the type of the op's result. */
static bool ends_in_result_type(form_writer *state) {
  if (state->op->result_count != 1) return false;
  tfrt_text *out = state->out;
  size_t end = out->size;
  tfrt_text_add(out, ": ");
  tfrt_mlir_print_type(state->op->results[state->results++].type, out);
  size_t size = out->size - end;
  bool ends_so = size && size <= end && memcmp(out->data + end - size, out->data + end, size) == 0;
  truncate_text(out, end);
  return ends_so;
}

static bool write_counted_results(form_writer *state) {
  size_t count = state->op->result_count - state->results;
  if (count || strstr(state->form->format, "~d")) tfrt_text_format(state->out, " : %zu", count);
  const char *letter = strchr(state->form->results, '*') + 1;
  while (state->results < state->op->result_count) {
    if (!take_results(state, letter, (tfrt_type){0})) return false;
  }
  return count <= TFRT_MOST_COUNTED_RESULTS;
}

static bool write_operand_types(form_writer *state, bool are_results) {
  const tfrt_op *op = state->op;
  if (state->typed_operands < op->operand_count) tfrt_text_add(state->out, " : ");
  tfrt_write_operand_types(state->out, op, state->typed_operands);
  for (size_t i = state->typed_operands; are_results && i < op->operand_count; i++) {
    if (!take_result(state, tfrt_op_operand(op, i)->type)) return false;
  }
  return true;
}

/* All regions are checked before the first is written, so that none is ever written twice. */
static bool regions_can_shadow(const form_writer *state) {
  const tfrt_op *op = state->op;
  size_t first = state->typed_operands;
  size_t most = strstr(state->form->format, "else") ? 2 : 1;
  if (!op->region_count || op->region_count > most || state->results != op->result_count ||
      op->operand_count > MOST_SHADOWED_OPERANDS) {
    return false;
  }
  for (size_t r = 0; r < op->region_count; r++) {
    const tfrt_block *region = &op->regions[r];
    if (r && !region->first) continue;
    if (region->argument_count != op->operand_count - first) return false;
    for (size_t i = first; i < op->operand_count; i++) {
      if (!tfrt_type_equal(region->arguments[i - first]->type, tfrt_op_operand(op, i)->type))
        return false;
    }
  }
  for (size_t i = first; i < op->operand_count; i++) {
    for (size_t j = first; j < i; j++) {
      if (tfrt_op_operand(op, i) == tfrt_op_operand(op, j)) return false;
    }
  }
  return true;
}

static bool write_directive(form_writer *state, char directive) {
  const tfrt_op *op = state->op;
  switch (directive) {
    case 'a':
      tfrt_write_dict(state->out, " attributes ", op->attrs, is_unmentioned, state->form->format);
      return true;
    case 'd': return write_pairs(state, "op_attrs", true);
    case 'D':
      return write_pairs(state, "op_attrs", has_items(op, "op_func_attrs")) &&
             write_pairs(state, "op_func_attrs", false);
    case 'f':
    case 'p': write_signature(state, directive == 'p'); return true;
    case 't': write_shared_type(state); return true;
    case 'o':
    case 'O': return write_operand_types(state, directive == 'O');
    case 'r':
      tfrt_write_result_types(state->out, op, 0);
      state->results = op->result_count;
      return op->result_count > 0;
    case 'v': return ends_in_result_type(state);
    case 'n': return write_counted_results(state);
    case 's':
      if (!state->regions && !regions_can_shadow(state)) return false;
      tfrt_write_region(state->writer, &op->regions[state->regions++], TFRT_REGION_SHADOWED);
      return true;
    default: return true;
  }
}

/* Moves `*format` to the group's end if its subject is absent. */
static bool enter_group(form_writer *state, const char **format) {
  const tfrt_op *op = state->op;
  const char *subject = strpbrk(*format, "*$~");
  const char *end = strchr(*format, '}');
  bool is_present = state->operands < op->operand_count;
  if (*subject == '$') {
    const tfrt_attr *attr = mentioned_attr(op, subject);
    is_present = attr && (attr->kind != TFRT_ATTR_BOOL || attr->flag || end[-1] != 'u');
  } else if (*subject == '~') {
    is_present = state->regions < op->region_count && op->regions[state->regions].first;
    if (!is_present) state->regions = op->region_count;
  } else if (!is_present && op->next && !strchr(end, ' ')) {
    return false; /* The next op's results would be read as operands. */
  }
  if (!is_present) *format = end;
  return true;
}

/* Leaves `*format` at the last character that it has used. */
static bool write_element(form_writer *state, const char **format) {
  const tfrt_op *op = state->op;
  const char *at = *format;
  switch (*at) {
    case '}': return true;
    case '{': return enter_group(state, format);
    case '%':
      if (state->operands == op->operand_count) return false;
      tfrt_write_value(state->out, tfrt_op_operand(op, state->operands++));
      return true;
    case '*':
    case '+':
      state->typed_operands = state->operands;
      state->operands = op->operand_count;
      if (state->typed_operands == op->operand_count) return *at == '+' || at[-1] == '(';
      if (*at == '+') tfrt_text_add(state->out, ", ");
      tfrt_write_operands(state->out, op, state->typed_operands);
      return true;
    case '&':
      tfrt_write_dict(state->out, " ", op->attrs, is_unmentioned, state->form->format);
      return true;
    case '~': return write_directive(state, *++*format);
    case '$': {
      const tfrt_attr *attr = mentioned_attr(op, at);
      *format = strchr(at, ':') + 1;
      return attr && write_mentioned(state, attr, **format);
    }
    default: tfrt_text_append(state->out, at, 1); return true;
  }
}

static bool has_place_for_attrs(const tfrt_op *op, const char *format) {
  if (strchr(format, '&') || strstr(format, "~a")) return true;
  for (size_t i = 0; i < op->attrs.count; i++) {
    if (is_unmentioned(format, &op->attrs.items[i])) return false;
  }
  return true;
}

bool tfrt_write_form(tfrt_writer *writer, const tfrt_op *op) {
  form_writer state = {writer, writer->out, op, tfrt_form_find(op->name)};
  if (!state.form || !has_place_for_attrs(op, state.form->format)) return false;
  size_t start = state.out->size;
  bool is_in_function = op->block && tfrt_op_is(op->block->parent, "func.func");
  tfrt_text_add(
      state.out,
      op->name + (is_in_function && tfrt_starts_with(op->name, "func.") ? strlen("func.") : 0));
  bool fits =
      strstr(state.form->format, "~t") || take_results(&state, state.form->results, (tfrt_type){0});
  for (const char *format = state.form->format; fits && *format; format++)
    fits = write_element(&state, &format);
  fits = fits && state.operands == op->operand_count && state.results == op->result_count &&
         state.regions == op->region_count;
  if (!fits) truncate_text(state.out, start);
  return fits;
}

/* Prints modules, functions, regions and ops, and names their values. */
#include "import/mlir/spelling.h"
#include "import/mlir/writer.h"
#include "ir/op_def.h"

/* Names. A value's mark is its number, shifted past its kind. */

enum { NUMBERED, ARGUMENT, CONSTANT, SHADOW, KIND_COUNT };

static void name_arguments(tfrt_writer *writer, const tfrt_block *block, bool shadow) {
  for (size_t i = 0; i < block->argument_count; i++) {
    block->arguments[i]->mark.number =
        shadow ? SHADOW : writer->names.arguments++ * KIND_COUNT + ARGUMENT;
  }
}

static void name_results(tfrt_writer *writer, const tfrt_block *block) {
  TFRT_FOR_EACH_OP (op, block) {
    if (!op->result_count) continue;
    bool is_constant =
        op->result_count == 1 && (tfrt_op_is(op, "tf.Const") || tfrt_op_is(op, "arith.constant"));
    size_t name = is_constant ? writer->names.constants++ * KIND_COUNT + CONSTANT
                              : writer->names.values++ * KIND_COUNT + NUMBERED;
    for (size_t i = 0; i < op->result_count; i++) op->results[i].mark.number = name;
  }
}

static void write_name(tfrt_text *out, size_t name) {
  size_t number = name / KIND_COUNT;
  if (name % KIND_COUNT != CONSTANT) {
    tfrt_text_format(out, name % KIND_COUNT == ARGUMENT ? "%%arg%zu" : "%%%zu", number);
  } else if (number) {
    tfrt_text_format(out, "%%cst_%zu", number - 1);
  } else {
    tfrt_text_add(out, "%cst");
  }
}

void tfrt_write_value(tfrt_text *out, const tfrt_value *value) {
  while (value->block && value->mark.number == SHADOW) {
    const tfrt_op *owner = value->block->parent;
    value =
        tfrt_op_operand(owner, owner->operand_count - value->block->argument_count + value->index);
  }
  write_name(out, value->mark.number);
  if (value->producer && value->producer->result_count > 1)
    tfrt_text_format(out, "#%zu", value->index);
}

void tfrt_write_operands(tfrt_text *out, const tfrt_op *op, size_t first) {
  for (size_t i = first; i < op->operand_count; i++) {
    if (i > first) tfrt_text_add(out, ", ");
    tfrt_write_value(out, tfrt_op_operand(op, i));
  }
}

void tfrt_write_operand_types(tfrt_text *out, const tfrt_op *op, size_t first) {
  for (size_t i = first; i < op->operand_count; i++) {
    if (i > first) tfrt_text_add(out, ", ");
    tfrt_mlir_print_type(tfrt_op_operand(op, i)->type, out);
  }
}

void tfrt_write_result_types(tfrt_text *out, const tfrt_op *op, size_t first) {
  for (size_t i = first; i < op->result_count; i++) {
    if (i > first) tfrt_text_add(out, ", ");
    tfrt_mlir_print_type(op->results[i].type, out);
  }
}

void tfrt_write_signature(tfrt_text *out, const tfrt_op *op, size_t first_operand,
                          size_t first_result, bool has_brackets) {
  has_brackets |= op->result_count != first_result + 1 ||
                  op->results[first_result].type.kind == TFRT_TYPE_FUNCTION;
  tfrt_text_add(out, "(");
  tfrt_write_operand_types(out, op, first_operand);
  tfrt_text_add(out, has_brackets ? ") -> (" : ") -> ");
  tfrt_write_result_types(out, op, first_result);
  if (has_brackets) tfrt_text_add(out, ")");
}

/* Regions */

static void write_op(tfrt_writer *writer, const tfrt_op *op);

static void start_line(const tfrt_writer *writer) {
  tfrt_text_format(writer->out, "\n%*s", 2 * writer->indent, "");
}

static void write_port_attrs(tfrt_text *out, const tfrt_op *function, const char *name,
                             size_t index) {
  const tfrt_attr *dicts = function ? tfrt_op_attr(function, name, TFRT_ATTR_LIST) : NULL;
  if (dicts && index < dicts->list.count && dicts->list.items[index].kind == TFRT_ATTR_DICT) {
    tfrt_write_dict(out, " ", dicts->list.items[index].dict, NULL, NULL);
  }
}

/* `function` may be NULL. A declaration's arguments have no names. */
static void write_arguments(tfrt_writer *writer, const tfrt_block *block, const tfrt_op *function) {
  name_arguments(writer, block, false);
  tfrt_text_add(writer->out, "(");
  for (size_t i = 0; i < block->argument_count; i++) {
    if (i) tfrt_text_add(writer->out, ", ");
    if (!function || block->first) {
      tfrt_write_value(writer->out, block->arguments[i]);
      tfrt_text_add(writer->out, ": ");
    }
    tfrt_mlir_print_type(block->arguments[i]->type, writer->out);
    write_port_attrs(writer->out, function, "arg_attrs", i);
  }
  tfrt_text_add(writer->out, ")");
}

/* A block's values are numbered before those of the regions in it, and siblings share numbers. */
void tfrt_write_region(tfrt_writer *writer, const tfrt_block *block, tfrt_region_style style) {
  tfrt_name_counts outer = writer->names;
  tfrt_text_add(writer->out, "{");
  if (style == TFRT_REGION_SHADOWED) name_arguments(writer, block, true);
  if (style == TFRT_REGION_LABELLED && block->argument_count) {
    start_line(writer);
    tfrt_text_add(writer->out, "^bb0");
    write_arguments(writer, block, NULL);
    tfrt_text_add(writer->out, ":");
  }
  name_results(writer, block);
  writer->indent++;
  TFRT_FOR_EACH_OP (op, block) {
    start_line(writer);
    if (op->result_count) write_name(writer->out, op->results[0].mark.number);
    if (op->result_count > 1) tfrt_text_format(writer->out, ":%zu", op->result_count);
    if (op->result_count) tfrt_text_add(writer->out, " = ");
    write_op(writer, op);
  }
  writer->indent--;
  start_line(writer);
  tfrt_text_add(writer->out, "}");
  writer->names = outer;
}

/* Modules and functions */

static bool is_unlisted(const void *names, const tfrt_named_attr *entry) {
  for (const char *const *name = names; *name; name++) {
    if (strcmp(*name, entry->name) == 0) return false;
  }
  return true;
}

static void write_module(tfrt_writer *writer, const char *name, tfrt_dict attrs,
                         const tfrt_block *body) {
  static const char *const shown[] = {"sym_name", NULL};
  tfrt_text_add(writer->out, name ? "module " : "module");
  if (name) tfrt_write_symbol(writer->out, name);
  tfrt_write_dict(writer->out, " attributes ", attrs, is_unlisted, shown);
  tfrt_text_add(writer->out, " ");
  tfrt_write_region(writer, body, TFRT_REGION_LABELLED);
}

static void write_function_results(tfrt_text *out, const tfrt_op *function) {
  const tfrt_op *end = tfrt_function_body(function)->last;
  const tfrt_attr *declared = end ? NULL : tfrt_op_attr(function, "function_type", TFRT_ATTR_TYPE);
  const tfrt_type_detail *type = declared ? declared->type.detail : NULL;
  size_t count = type ? type->part_count - type->argument_count : 0;
  if (tfrt_op_is(end, "func.return") || tfrt_op_is(end, "tfrt.return")) count = end->operand_count;
  const tfrt_attr *dicts = tfrt_op_attr(function, "res_attrs", TFRT_ATTR_LIST);
  bool has_brackets = count > 1 || (dicts && dicts->list.count && dicts->list.items[0].dict.count);
  for (size_t i = 0; i < count; i++) {
    tfrt_type result = type ? type->parts[type->argument_count + i] : tfrt_op_operand(end, i)->type;
    has_brackets |= result.kind == TFRT_TYPE_FUNCTION;
    tfrt_text_add(out, i ? ", " : has_brackets ? " -> (" : " -> ");
    tfrt_mlir_print_type(result, out);
    write_port_attrs(out, function, "res_attrs", i);
  }
  if (count && has_brackets) tfrt_text_add(out, ")");
}

static void write_function(tfrt_writer *writer, const tfrt_op *function) {
  static const char *const shown[] = {"sym_name",  "sym_visibility", "function_type",
                                      "arg_attrs", "res_attrs",      NULL};
  tfrt_name_counts outer = writer->names;
  const char *visibility = tfrt_op_text(function, "sym_visibility", "");
  bool is_hidden = strcmp(visibility, "private") == 0 || strcmp(visibility, "nested") == 0;
  tfrt_text_format(writer->out, "func.func %s%s", is_hidden ? visibility : "",
                   is_hidden ? " " : "");
  tfrt_write_symbol(writer->out, tfrt_function_name(function));
  const tfrt_block *body = tfrt_function_body(function);
  write_arguments(writer, body, function);
  write_function_results(writer->out, function);
  tfrt_write_dict(writer->out, " attributes ", function->attrs, is_unlisted, shown);
  if (body->first) {
    tfrt_text_add(writer->out, " ");
    tfrt_write_region(writer, body, TFRT_REGION_FUNCTION);
  }
  writer->names = outer;
}

/* The generic form */

static bool derives(const tfrt_arg_def *args, size_t count, const char *name) {
  for (size_t i = 0; i < count; i++) {
    const char *const attrs[] = {args[i].type_attr, args[i].number_attr, args[i].type_list_attr};
    for (size_t j = 0; j < TFRT_COUNT_OF(attrs); j++) {
      if (attrs[j] && strcmp(attrs[j], name) == 0) return true;
    }
  }
  return false;
}

/* A "tf." op's properties are the attributes of its definition that its types do not tell. */
static bool is_property(const void *subject, const tfrt_named_attr *entry) {
  static const char *const inherent[] = {"operandSegmentSizes", "resultSegmentSizes",
                                         "is_stateless", NULL};
  static const char *const from_results[] = {"output_shapes", "element_dtype", NULL};
  const tfrt_op *op = subject;
  const tfrt_op_def *def = op->def;
  const char *name = entry->name;
  if (entry->value.form & TFRT_FORM_PROPERTY) return true;
  if (tfrt_op_is(op, "tf._TfrtGetResource") || tfrt_op_is(op, "tf._TfrtSetResource")) {
    return name[0] != '_' && strcmp(name, "device") != 0 && name[0] != 'T';
  }
  if (!def) return false;
  if (!is_unlisted(inherent, entry)) return true;
  if (!is_unlisted(from_results, entry) || derives(def->inputs, def->input_count, name) ||
      derives(def->outputs, def->output_count, name) ||
      (tfrt_op_is(op, "tf.VarHandleOp") &&
       (strcmp(name, "dtype") == 0 || strcmp(name, "shape") == 0))) {
    return false;
  }
  for (size_t i = 0; i < def->attr_count; i++) {
    if (strcmp(def->attrs[i].name, name) == 0) return true;
  }
  return false;
}

static bool is_discardable(const void *subject, const tfrt_named_attr *entry) {
  return !is_property(subject, entry);
}

static void write_generic(tfrt_writer *writer, const tfrt_op *op) {
  tfrt_text *out = writer->out;
  tfrt_write_string(out, tfrt_bytes_of(op->name));
  tfrt_text_add(out, "(");
  tfrt_write_operands(out, op, 0);
  tfrt_text_add(out, ")");
  if (tfrt_write_dict(out, " <", op->attrs, is_property, op)) tfrt_text_add(out, ">");
  for (size_t i = 0; i < op->region_count; i++) {
    tfrt_text_add(out, i ? ", " : " (");
    tfrt_write_region(writer, &op->regions[i], TFRT_REGION_LABELLED);
  }
  if (op->region_count) tfrt_text_add(out, ")");
  tfrt_write_dict(out, " ", op->attrs, is_discardable, op);
  tfrt_text_add(out, " : ");
  tfrt_write_signature(out, op, 0, 0, false);
}

/* tf_executor */

/* Whether the op's one region ends in `terminator`, which gives all but its `last` results. */
static bool yields_results(const tfrt_op *op, const char *terminator, size_t last) {
  if (op->region_count != 1 || op->regions->argument_count ||
      !tfrt_op_is(op->regions->last, terminator))
    return false;
  const tfrt_op *end = op->regions->last;
  size_t count = 0;
  for (size_t i = 0; i < end->operand_count; i++) {
    tfrt_type type = tfrt_op_operand(end, i)->type;
    if (tfrt_mlir_type_is(type, TFRT_CONTROL_TYPE)) continue;
    if (count == op->result_count || !tfrt_type_equal(op->results[count++].type, type))
      return false;
  }
  return count + last == op->result_count &&
         (!last || tfrt_mlir_type_is(op->results[count].type, TFRT_CONTROL_TYPE));
}

static bool wraps_one_op(const tfrt_op *island) {
  const tfrt_op *inner = island->regions->first;
  const tfrt_op *end = island->regions->last;
  if (inner->next != end || inner->region_count || inner->result_count != end->operand_count ||
      island->attrs.count || end->attrs.count) {
    return false;
  }
  for (size_t i = 0; i < end->operand_count; i++) {
    if (tfrt_op_operand(end, i) != &inner->results[i]) return false;
  }
  return true;
}

static bool write_graph_part(tfrt_writer *writer, const tfrt_op *op) {
  bool is_island =
      tfrt_op_is(op, "tf_executor.island") && yields_results(op, "tf_executor.yield", 1);
  bool is_graph = tfrt_op_is(op, "tf_executor.graph") && !op->operand_count &&
                  yields_results(op, "tf_executor.fetch", 0);
  if (!is_island && !is_graph) return false;
  tfrt_text_add(writer->out, op->name);
  if (op->operand_count) tfrt_text_add(writer->out, "(");
  tfrt_write_operands(writer->out, op, 0);
  tfrt_text_add(writer->out, op->operand_count ? ") " : " ");
  if (is_island && wraps_one_op(op)) {
    tfrt_text_add(writer->out, "wraps ");
    write_generic(writer, op->regions->first);
    return true;
  }
  tfrt_write_region(writer, op->regions, TFRT_REGION_LABELLED);
  tfrt_write_dict(writer->out, " ", op->attrs, NULL, NULL);
  return true;
}

static void write_op(tfrt_writer *writer, const tfrt_op *op) {
  if (tfrt_op_is(op, "func.func")) {
    write_function(writer, op);
  } else if (tfrt_op_is(op, "builtin.module") && op->region_count == 1 && !op->operand_count &&
             !op->result_count) {
    write_module(writer, tfrt_op_text(op, "sym_name", NULL), op->attrs, op->regions);
  } else if (!write_graph_part(writer, op) && !tfrt_write_form(writer, op)) {
    write_generic(writer, op);
  }
}

tfrt_status tfrt_mlir_print(const tfrt_module *module, tfrt_text *out) {
  tfrt_writer writer = {.out = out};
  write_module(&writer, module->name, module->attrs, &module->body);
  tfrt_text_add(out, "\n");
  return tfrt_text_status(out);
}

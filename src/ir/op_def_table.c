/* Finds an op's definition in a sorted table of text, which needs no relocations and is parsed only
 * for the ops that a module has. A line is
 *
 *   NAME[!]|INPUTS|OUTPUTS|ATTRIBUTES         ! if stateful; items are separated by spaces
 *   argument    NAME:[&]TYPE[*NUMBER_ATTR]    & if a reference; TYPE is a dtype's number,
 *                                             $TYPE_ATTR or @TYPE_LIST_ATTR
 *   attribute   NAME:KIND[#ALLOWED][>MINIMUM][=DEFAULT]
 *
 * KIND is a letter of `kind_letters`, a capital for a list. ALLOWED is a tfrt_dtype_set in hex. A
 * list's items are separated by commas; strings, and the bytes of a uint8 vector, are
 * percent-encoded; a shape is like 2x3, or * for an unknown rank. */
#include <stdlib.h>

#include "base/text.h"
#include "ir/op_def.h"

static const char table[] =
#include "ir/op_def_table.inc"
    ;

static const char kind_letters[] = {
    [TFRT_ATTR_UNIT] = '-',  [TFRT_ATTR_BOOL] = 'b',   [TFRT_ATTR_INT] = 'i',
    [TFRT_ATTR_FLOAT] = 'f', [TFRT_ATTR_STRING] = 's', [TFRT_ATTR_TYPE] = 't',
    [TFRT_ATTR_SHAPE] = 'h', [TFRT_ATTR_TENSOR] = 'x', [TFRT_ATTR_SYMBOL] = 'n',
};

/* The line of that op, without its end; `data` is NULL if there is none. */
static tfrt_bytes find_line(const char *name) {
  size_t name_size = strlen(name);
  const char *low = table, *high = table + sizeof table - 1;
  while (low < high) {
    const char *line = low + (high - low) / 2;
    while (line > low && line[-1] != '\n') line--;
    const char *end = strchr(line, '\n');
    size_t size = strcspn(line, "!|");
    int order = memcmp(name, line, TFRT_MIN(size, name_size));
    if (order == 0 && size == name_size) return (tfrt_bytes){line, (size_t)(end - line)};
    if (order < 0 || (order == 0 && name_size < size)) {
      high = line;
    } else {
      low = end + 1;
    }
  }
  return (tfrt_bytes){0};
}

static size_t count_items(const char *text, char separator) {
  size_t count = *text != '\0';
  for (; *text; text++) count += *text == separator;
  return count;
}

/* Ends `text` at `separator` and returns what follows, or NULL if it is absent. */
static char *cut(char *text, char separator) {
  char *found = strchr(text, separator);
  if (found) *found++ = '\0';
  return found;
}

static tfrt_bytes decode_percents(char *text) {
  size_t size = 0;
  for (const char *from = text; *from; from++) {
    if (*from == '%') {
      text[size++] = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
      from += 2;
    } else {
      text[size++] = *from;
    }
  }
  text[size] = '\0';
  return (tfrt_bytes){text, size};
}

static tfrt_status parse_shape(tfrt_module *module, char *text, tfrt_attr *value) {
  *value = tfrt_shape_attr(-1, NULL);
  if (*text == '*') return NULL;
  size_t rank = count_items(text, 'x');
  int64_t *dims;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, dims, rank));
  for (size_t i = 0; i < rank; i++) dims[i] = strtoll(strsep(&text, "x"), NULL, 10);
  *value = tfrt_shape_attr((int)rank, dims);
  return NULL;
}

static tfrt_status parse_byte_vector(tfrt_module *module, char *text, tfrt_attr *value) {
  tfrt_bytes bytes = decode_percents(text);
  tfrt_tensor *tensor;
  TFRT_TRY(tfrt_tensor_from(tfrt_memory_pool(module->arena.memory), TFRT_UINT8, 1,
                            (int64_t[]){(int64_t)bytes.size}, bytes.data, &tensor));
  *value = tfrt_tensor_attr(tensor);
  return tfrt_module_hold(module, tensor);
}

static tfrt_status parse_value(tfrt_module *module, tfrt_attr_kind kind, char *text,
                               tfrt_attr *value) {
  switch (kind) {
    case TFRT_ATTR_SHAPE: return parse_shape(module, text, value);
    case TFRT_ATTR_TENSOR: return parse_byte_vector(module, text, value);
    case TFRT_ATTR_BOOL: *value = tfrt_bool_attr(*text == '1'); break;
    case TFRT_ATTR_INT: *value = tfrt_int_attr(strtoll(text, NULL, 10)); break;
    case TFRT_ATTR_FLOAT: *value = tfrt_float_attr(tfrt_strtof(text, NULL)); break;
    case TFRT_ATTR_TYPE: *value = tfrt_dtype_attr((tfrt_dtype)strtol(text, NULL, 10)); break;
    case TFRT_ATTR_SYMBOL: *value = tfrt_symbol_attr(decode_percents(text).data); break;
    default: *value = (tfrt_attr){.kind = TFRT_ATTR_STRING, .string = decode_percents(text)};
  }
  return NULL;
}

static tfrt_status parse_attr(tfrt_module *module, char *text, tfrt_attr_def *attr) {
  char *default_text = cut(text, '=');
  const char *minimum = cut(text, '>');
  const char *allowed = cut(text, '#');
  char letter = *cut(text, ':');
  attr->name = text;
  attr->is_list = letter < 'a';
  while (kind_letters[attr->kind] != (letter | 0x20)) attr->kind++;
  if (allowed) attr->allowed = (tfrt_dtype_set)strtoul(allowed, NULL, 16);
  attr->has_minimum = minimum != NULL;
  if (minimum) attr->minimum = strtoll(minimum, NULL, 10);
  attr->has_default = default_text != NULL;
  if (!default_text) return NULL;
  if (!attr->is_list) return parse_value(module, attr->kind, default_text, &attr->default_value);

  size_t count = count_items(default_text, ',');
  tfrt_attr *items;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, items, count));
  for (size_t i = 0; i < count; i++) {
    TFRT_TRY(parse_value(module, attr->kind, strsep(&default_text, ","), &items[i]));
  }
  attr->default_value = tfrt_list_attr(items, count);
  return NULL;
}

static tfrt_status parse_args(tfrt_module *module, char *text, const tfrt_arg_def **out_args,
                              size_t *out_count) {
  *out_count = count_items(text, ' ');
  tfrt_arg_def *args;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, args, *out_count));
  for (tfrt_arg_def *arg = args; arg < args + *out_count; arg++) {
    char *name = strsep(&text, " ");
    arg->name = name;
    arg->number_attr = cut(name, '*');
    const char *type = cut(name, ':');
    arg->is_ref = *type == '&';
    type += arg->is_ref;
    if (*type == '$') arg->type_attr = type + 1;
    if (*type == '@') arg->type_list_attr = type + 1;
    arg->dtype = (tfrt_dtype)strtol(type, NULL, 10);
  }
  *out_args = args;
  return NULL;
}

static tfrt_status parse_line(tfrt_module *module, tfrt_bytes line, tfrt_op_def *def) {
  char *text = tfrt_arena_copy(&module->arena, line.data, line.size);
  if (!text) return tfrt_out_of_memory();
  char *name = strsep(&text, "|");
  def->name = name;
  def->is_stateful = cut(name, '!') != NULL;
  TFRT_TRY(parse_args(module, strsep(&text, "|"), &def->inputs, &def->input_count));
  TFRT_TRY(parse_args(module, strsep(&text, "|"), &def->outputs, &def->output_count));
  def->attr_count = count_items(text, ' ');
  tfrt_attr_def *attrs;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, attrs, def->attr_count));
  for (size_t i = 0; i < def->attr_count; i++) {
    TFRT_TRY(parse_attr(module, strsep(&text, " "), &attrs[i]));
  }
  def->attrs = attrs;
  return NULL;
}

tfrt_status tfrt_op_def_find(tfrt_module *module, const char *name, const tfrt_op_def **out_def) {
  *out_def = tfrt_map_get(&module->op_defs, tfrt_bytes_of(name));
  if (*out_def) return NULL;
  tfrt_bytes line = find_line(name);
  if (!line.data) return NULL;
  tfrt_op_def *def;
  TFRT_TRY(TFRT_ARENA_NEW(&module->arena, def, 1));
  TFRT_TRY(parse_line(module, line, def));
  TFRT_TRY(tfrt_map_put(&module->op_defs, &module->arena, tfrt_bytes_of(def->name), def));
  *out_def = def;
  return NULL;
}

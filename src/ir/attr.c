#include "ir/attr.h"

bool tfrt_type_is(tfrt_type type, const char *spelling) {
  return type.kind == TFRT_TYPE_OTHER && type.detail && type.detail->spelling &&
         strcmp(type.detail->spelling, spelling) == 0;
}

static bool same_shape(tfrt_type a, tfrt_type b) {
  return tfrt_dims_equal(a.rank, a.dims, b.rank, b.dims);
}

bool tfrt_type_equal(tfrt_type a, tfrt_type b) {
  if (a.kind != b.kind || a.dtype != b.dtype || a.is_ref != b.is_ref) return false;
  if (a.kind == TFRT_TYPE_TENSOR && !same_shape(a, b)) return false;
  static const tfrt_type_detail none;
  const tfrt_type_detail *left = a.detail ? a.detail : &none, *right = b.detail ? b.detail : &none;
  if (strcmp(left->spelling ? left->spelling : "", right->spelling ? right->spelling : "") != 0 ||
      left->part_count != right->part_count || left->argument_count != right->argument_count) {
    return false;
  }
  for (size_t i = 0; i < left->part_count; i++) {
    if (!tfrt_type_equal(left->parts[i], right->parts[i])) return false;
  }
  return true;
}

const tfrt_attr *tfrt_dict_find(tfrt_dict dict, const char *name) {
  for (size_t i = 0; i < dict.count; i++) {
    const tfrt_named_attr *item = &dict.items[i];
    if (tfrt_same_name(item->name, name)) return &item->value;
  }
  return NULL;
}

static bool same_dict(tfrt_dict a, tfrt_dict b) {
  if (a.count != b.count) return false;
  for (size_t i = 0; i < a.count; i++) {
    const tfrt_attr *other = tfrt_dict_find(b, a.items[i].name);
    if (!other || !tfrt_attr_equal(&a.items[i].value, other)) return false;
  }
  return true;
}

static bool same_list(const tfrt_attr *a, const tfrt_attr *b) {
  if (a->list.count != b->list.count) return false;
  for (size_t i = 0; i < a->list.count; i++) {
    if (!tfrt_attr_equal(&a->list.items[i], &b->list.items[i])) return false;
  }
  return true;
}

bool tfrt_attr_equal(const tfrt_attr *a, const tfrt_attr *b) {
  if (a->kind != b->kind) return false;
  switch ((tfrt_attr_kind)a->kind) {
    case TFRT_ATTR_UNIT: return true;
    case TFRT_ATTR_BOOL: return a->flag == b->flag;
    case TFRT_ATTR_INT:
    case TFRT_ATTR_FLOAT: return a->integer == b->integer; /* A float's bits, so -0 is not 0. */
    case TFRT_ATTR_STRING:
    case TFRT_ATTR_OTHER: return tfrt_bytes_equal(a->string, b->string);
    case TFRT_ATTR_TYPE: return tfrt_type_equal(a->type, b->type);
    case TFRT_ATTR_SHAPE: return same_shape(a->type, b->type);
    case TFRT_ATTR_TENSOR: return tfrt_tensor_equal(a->tensor.value, b->tensor.value);
    case TFRT_ATTR_SYMBOL:
      return strcmp(a->symbol.name, b->symbol.name) == 0 &&
             same_dict(a->symbol.dict, b->symbol.dict);
    case TFRT_ATTR_LIST: return same_list(a, b);
    case TFRT_ATTR_DICT: return same_dict(a->dict, b->dict);
  }
  return false;
}

const char *tfrt_attr_kind_name(tfrt_attr_kind kind) {
  static const char names[][12] = {"unit",  "bool",   "int",      "float", "string",     "type",
                                   "shape", "tensor", "function", "list",  "dictionary", "opaque"};
  return names[kind];
}

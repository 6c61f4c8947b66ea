/* Attributes. They are passed by value and never change; what they point to is in the module, or
 * static. A TensorFlow attribute has the same form whichever file it came from:
 *
 *   int, float, bool, string, shape, tensor   that kind
 *   type                                      TYPE, of which only the dtype counts
 *   func                                      SYMBOL, with the callee's attributes in `dict`
 *   list(...)                                 LIST of these */
#pragma once

#include "ir/type.h"
#include "tensor/tensor.h"

typedef enum {
  TFRT_ATTR_UNIT,
  TFRT_ATTR_BOOL,
  TFRT_ATTR_INT,
  TFRT_ATTR_FLOAT,
  TFRT_ATTR_STRING,
  TFRT_ATTR_TYPE,
  TFRT_ATTR_SHAPE,
  TFRT_ATTR_TENSOR,
  TFRT_ATTR_SYMBOL,
  TFRT_ATTR_LIST,
  TFRT_ATTR_DICT,
  TFRT_ATTR_OTHER, /* MLIR text that is kept as it was, in `string`. */
} tfrt_attr_kind;

/* Bits of an attribute's `form`. */
enum {
  TFRT_FORM_ARRAY = 1,     /* A LIST as `array<i32: 1, 2>`, whose `dtype` is its items'. */
  TFRT_FORM_CORERT = 2,    /* A SHAPE as `#corert.shape`. */
  TFRT_FORM_FUNC = 4,      /* A SYMBOL as `#tf_type.func`, even with an empty dict. */
  TFRT_FORM_INDEX = 8,     /* An INT of the type `index`. */
  TFRT_FORM_DEFERRED = 16, /* An OTHER that is a tensor constant: see import/mlir/parser.h. */
  TFRT_FORM_PROPERTY = 32, /* Any attribute of an op that stood in `<{...}>`. */
};

typedef struct {
  const struct tfrt_named_attr *items;
  size_t count;
} tfrt_dict;

typedef struct tfrt_attr {
  uint8_t kind;  /* A tfrt_attr_kind. */
  uint8_t dtype; /* Of an INT or FLOAT; TFRT_NO_DTYPE stands for int64 and float32. */
  uint8_t form;  /* Which of several MLIR spellings it had. */
  union {
    bool flag;
    int64_t integer;
    double real;
    tfrt_bytes string; /* With a NUL after it. */
    tfrt_type type;    /* TYPE; and SHAPE, of which only the rank and dims count. */
    struct {
      tfrt_tensor *value;    /* Held by the module. */
      const tfrt_type *type; /* NULL unless MLIR declared more than `value` tells. */
    } tensor;
    struct {
      const char *name;
      tfrt_dict dict;
    } symbol;
    struct {
      const struct tfrt_attr *items;
      size_t count;
    } list;
    tfrt_dict dict;
  };
} tfrt_attr;

typedef struct tfrt_named_attr {
  const char *name;
  tfrt_attr value;
} tfrt_named_attr;

/* These borrow what they are given. */
static inline tfrt_attr tfrt_bool_attr(bool flag) {
  return (tfrt_attr){.kind = TFRT_ATTR_BOOL, .flag = flag};
}
static inline tfrt_attr tfrt_int_attr(int64_t integer) {
  return (tfrt_attr){.kind = TFRT_ATTR_INT, .integer = integer};
}
static inline tfrt_attr tfrt_float_attr(double real) {
  return (tfrt_attr){.kind = TFRT_ATTR_FLOAT, .real = real};
}
static inline tfrt_attr tfrt_string_attr(const char *text) {
  return (tfrt_attr){.kind = TFRT_ATTR_STRING, .string = tfrt_bytes_of(text)};
}
static inline tfrt_attr tfrt_dtype_attr(tfrt_dtype dtype) {
  return (tfrt_attr){.kind = TFRT_ATTR_TYPE,
                     .type = {.kind = TFRT_TYPE_SCALAR, .dtype = (uint8_t)dtype}};
}
static inline tfrt_attr tfrt_shape_attr(int rank, const int64_t *dims) {
  return (tfrt_attr){.kind = TFRT_ATTR_SHAPE, .type = {.rank = rank, .dims = dims}};
}
static inline tfrt_attr tfrt_tensor_attr(tfrt_tensor *value) {
  return (tfrt_attr){.kind = TFRT_ATTR_TENSOR, .tensor = {.value = value}};
}
static inline tfrt_attr tfrt_symbol_attr(const char *name) {
  return (tfrt_attr){.kind = TFRT_ATTR_SYMBOL, .symbol = {.name = name}};
}
static inline tfrt_attr tfrt_list_attr(const tfrt_attr *items, size_t count) {
  return (tfrt_attr){.kind = TFRT_ATTR_LIST, .list = {items, count}};
}
static inline tfrt_attr tfrt_dict_attr(tfrt_dict dict) {
  return (tfrt_attr){.kind = TFRT_ATTR_DICT, .dict = dict};
}

/* NULL if absent. */
const tfrt_attr *tfrt_dict_find(tfrt_dict dict, const char *name);

/* Equal in meaning: spellings, and the order of a dict, do not count. */
bool tfrt_attr_equal(const tfrt_attr *a, const tfrt_attr *b);

/* "int", "list" and so on, for messages. */
const char *tfrt_attr_kind_name(tfrt_attr_kind kind);

/* Whether an attribute of that name is a hint or a placement, which changes no answer. */
static inline bool tfrt_attr_is_hint(const char *name) {
  return name[0] == '_' || strcmp(name, "device") == 0 || tfrt_starts_with(name, "f.");
}

/* Types of IR values. They are small, and passed by value; what they point to is in the module.
 * Dtypes are binding. Shapes are hints, which no pass or kernel may rely on. */
#pragma once

#include "tensor/dtype.h"

typedef enum {
  TFRT_TYPE_TENSOR,
  TFRT_TYPE_SCALAR,   /* `i32`, `f32`: at run time a tensor of rank 0. */
  TFRT_TYPE_FUNCTION, /* Only in attributes. */
  TFRT_TYPE_OTHER,    /* `!tfrt.chain`, `!mlrt.future`, `index`: see `detail->spelling`. */
} tfrt_type_kind;

typedef struct tfrt_type {
  uint8_t kind;        /* A tfrt_type_kind. */
  uint8_t dtype;       /* A tfrt_dtype; TFRT_NO_DTYPE if it is not known until run time. */
  bool is_ref;         /* A TF1 reference to a variable of that dtype. */
  int32_t rank;        /* -1 if unknown. */
  const int64_t *dims; /* -1 for an unknown size. */
  const struct tfrt_type_detail *detail; /* Mostly NULL. */
} tfrt_type;

typedef struct tfrt_type_detail {
  /* The MLIR text of an OTHER type, or of an element type that a dtype cannot express. */
  const char *spelling;
  /* The subtypes of a resource or variant; or a function's arguments, and then its results. */
  const tfrt_type *parts;
  size_t part_count, argument_count;
} tfrt_type_detail;

static inline tfrt_type tfrt_unranked_type(tfrt_dtype dtype) {
  return (tfrt_type){.kind = TFRT_TYPE_TENSOR, .dtype = (uint8_t)dtype, .rank = -1};
}

/* Borrows `dims`. */
static inline tfrt_type tfrt_tensor_type(tfrt_dtype dtype, int rank, const int64_t *dims) {
  return (tfrt_type){.kind = TFRT_TYPE_TENSOR, .dtype = (uint8_t)dtype, .rank = rank, .dims = dims};
}

/* Whether it is the OTHER type with that spelling. */
bool tfrt_type_is(tfrt_type type, const char *spelling);
bool tfrt_type_equal(tfrt_type a, tfrt_type b);

/* One number on its way between text, a file and an element of any dtype. */
#pragma once

#include "tool.h"

typedef enum {
  KIND_OTHER,
  KIND_BOOL,
  KIND_SIGNED,
  KIND_UNSIGNED,
  KIND_FLOAT,
  KIND_COMPLEX,
  KIND_STRING
} dtype_kind;

dtype_kind kind_of(tfrt_dtype dtype);

/* The dtype of a complex number's halves; any other dtype itself. */
tfrt_dtype part_dtype(tfrt_dtype dtype);

typedef struct {
  double real;
  bool is_integer; /* Then the sign and the magnitude hold it exactly. */
  bool is_negative;
  uint64_t magnitude;
} number;

/* Reads a number that json_number_end accepts, and returns its end. */
const char *number_parse(const char *text, number *out_number);

/* `dtype` is a bool, an integer or a real type, and `element` need not be aligned. */
number number_load(tfrt_dtype dtype, const void *element);

/* Rounds to a float type. Returns false if an integer type cannot hold the value exactly. */
bool number_store(number value, tfrt_dtype dtype, void *element);

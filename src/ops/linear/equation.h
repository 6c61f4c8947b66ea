/* Einsum's equations. */
#pragma once

#include "tensor/shape.h"

/* Labels are numbered from zero, in the order in which they first appear. */
enum { TFRT_MAX_LABELS = 2 * TFRT_MAX_RANK };

typedef struct {
  int count;
  int ellipsis; /* How many labels come before it, or -1 if there is none. */
  uint8_t labels[TFRT_MAX_RANK];
} tfrt_subscripts;

typedef struct {
  int input_count, label_count;
  tfrt_subscripts inputs[2], output;
  char letters[TFRT_MAX_LABELS];
} tfrt_equation;

tfrt_status tfrt_equation_parse(tfrt_bytes text, tfrt_equation *out_equation);

/* The equation of a dense layer sums the last axes of its first input against the first axes of its
 * second, and keeps all others in order, as "abc,cde->abde" does. Returns how many axes are summed,
 * or 0 for any other equation. */
int tfrt_equation_dense_axes(const tfrt_equation *equation);

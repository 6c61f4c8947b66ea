/* Discrete Fourier transforms of any length in O(n log n), in double precision. */
#pragma once

#include "base/macros.h"

/* The real part, and then the imaginary: one vector register. */
typedef double tfrt_complex __attribute__((vector_size(16), may_alias));

/* A plan never changes, so threads may share it. */
typedef struct {
  size_t length;
  size_t points; /* Of the complex transform that does the work: half an even real length. */
  size_t padded; /* `points`; or if that has a large prime factor, the length of a convolution. */
  const tfrt_complex *roots;          /* Of unity: `padded` of them. */
  const tfrt_complex *chirp, *filter; /* For that convolution. */
  const tfrt_complex *real_roots;     /* For splitting a half-length transform. */
} tfrt_fft;

/* Sets the sizes, and returns how many numbers the tables take. `length` is above 0. */
size_t tfrt_fft_measure(tfrt_fft *plan, size_t length, bool is_real);

/* Fills in `tables`, which must outlast the plan. */
void tfrt_fft_build(tfrt_fft *plan, tfrt_complex *tables);

/* The numbers in the `line` of the functions below: a signal, and room to work in. */
static inline size_t tfrt_fft_line_size(const tfrt_fft *plan) { return 2 * (plan->padded + 1); }

/* These take a signal at the start of `line`, and return where in `line` its transform is. The
 * spectrum of a real signal, which is an array of doubles, has `length / 2 + 1` numbers. */
tfrt_complex *tfrt_fft_forward(const tfrt_fft *plan, tfrt_complex *line);
tfrt_complex *tfrt_fft_inverse(const tfrt_fft *plan, tfrt_complex *line);
tfrt_complex *tfrt_fft_real_forward(const tfrt_fft *plan, tfrt_complex *line);
double *tfrt_fft_real_inverse(const tfrt_fft *plan, tfrt_complex *line);

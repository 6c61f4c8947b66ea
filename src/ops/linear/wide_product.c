/* The slower inner loop of products in float64, int64 and complex128. */
#include "ops/linear/wide_product.h"

typedef struct {
  double real, imaginary;
} complex128;

#define ADD_PRODUCT(sum, x, y) ((sum) += (x) * (y))
#define ADD_COMPLEX_PRODUCT(sum, x, y)                                \
  ((sum).real += (x).real * (y).real - (x).imaginary * (y).imaginary, \
   (sum).imaginary += (x).real * (y).imaginary + (x).imaginary * (y).real)

/* The inner loop runs along whichever way `b` is contiguous. */
#define DEFINE_MULTIPLY_ADD(name, type, add_product)                                             \
  static void name(const type *a, size_t a_stride, tfrt_matrix matrix, size_t depth,             \
                   size_t columns, void *restrict row) {                                         \
    const type *b = matrix.data;                                                                 \
    __typeof__(type) *c = row;                                                                   \
    if (matrix.column_stride == 1) {                                                             \
      for (size_t k = 0; k < depth; k++) {                                                       \
        type x = a[k * a_stride];                                                                \
        for (size_t j = 0; j < columns; j++) add_product(c[j], x, b[k * matrix.row_stride + j]); \
      }                                                                                          \
      return;                                                                                    \
    }                                                                                            \
    for (size_t j = 0; j < columns; j++) {                                                       \
      for (size_t k = 0; k < depth; k++) {                                                       \
        add_product(c[j], a[k * a_stride], b[k * matrix.row_stride + j * matrix.column_stride]); \
      }                                                                                          \
    }                                                                                            \
  }

DEFINE_MULTIPLY_ADD(multiply_add_float64, double, ADD_PRODUCT)
DEFINE_MULTIPLY_ADD(multiply_add_int64, uint64_t, ADD_PRODUCT)
DEFINE_MULTIPLY_ADD(multiply_add_complex128, complex128, ADD_COMPLEX_PRODUCT)

void tfrt_wide_multiply_add(tfrt_dtype dtype, const void *a, size_t a_stride, tfrt_matrix b,
                            size_t depth, size_t columns, void *c) {
  switch (dtype) {
    case TFRT_FLOAT64: multiply_add_float64(a, a_stride, b, depth, columns, c); break;
    case TFRT_COMPLEX128: multiply_add_complex128(a, a_stride, b, depth, columns, c); break;
    default: multiply_add_int64(a, a_stride, b, depth, columns, c); break;
  }
}

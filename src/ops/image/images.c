/* What the ops that give a batch of NHWC images a new size have in common. */
#include "ops/image/images.h"

#include "ops/array/elements.h"

tfrt_status tfrt_resized_dims(const tfrt_tensor *images, const tfrt_tensor *size,
                              int64_t out_dims[4]) {
  TFRT_REQUIRE_RANK(images, 4, "the batch of images");
  TFRT_REQUIRE(size->rank == 1 && size->count == 2, "size must have shape [2], but has shape %s",
               TFRT_SHAPE_TEXT(size));
  memcpy(out_dims, images->dims, 4 * sizeof *out_dims);
  out_dims[1] = tfrt_tensor_int_at(size, 0);
  out_dims[2] = tfrt_tensor_int_at(size, 1);
  TFRT_REQUIRE(out_dims[1] > 0 && out_dims[2] > 0 && tfrt_dims_product(images->dims, 1, 4) > 0 &&
                   images->dims[1] <= INT32_MAX && images->dims[2] <= INT32_MAX,
               "cannot resize %s to %s: an image must have pixels, and under 2^31 a side",
               TFRT_SHAPE_TEXT(images), tfrt_dims_format(4, out_dims).text);
  return NULL;
}

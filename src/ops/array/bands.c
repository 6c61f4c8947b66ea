#include "ops/array/bands.h"

#include "ops/array/elements.h"
#include "ops/array/strided_copy.h"

static void copy_bands(void *argument, size_t begin, size_t end, size_t participant) {
  (void)participant;
  const tfrt_bands *job = argument;
  /* Every piece visits a block of the whole's rows while that is in the cache. */
  size_t block = (end - begin) * job->width <= TFRT_COPY_TILE_BYTES
                     ? end - begin
                     : TFRT_MAX(1, TFRT_COPY_TILE_BYTES / job->width);
  for (size_t row = begin; row < end; row += block) {
    size_t rows = TFRT_MIN(block, end - row);
    char *band = job->whole + row * job->width;
    for (const tfrt_band *p = job->pieces; p < job->pieces + job->count; band += p++->width) {
      char *own = p->data + row * p->width;
      if (job->joins) {
        tfrt_copy_rows(band, (ptrdiff_t)job->width, own, (ptrdiff_t)p->width, p->width, rows);
      } else {
        tfrt_copy_rows(own, (ptrdiff_t)p->width, band, (ptrdiff_t)job->width, p->width, rows);
      }
    }
  }
}

void tfrt_bands_copy(tfrt_bands *job, const tfrt_context *context, const tfrt_tensor *whole,
                     int axis) {
  if (!whole->count) return;
  job->whole = whole->data;
  size_t rows = (size_t)tfrt_dims_product(whole->dims, 0, axis);
  if (rows * job->width <= TFRT_COPY_TILE_BYTES) {
    copy_bands(job, 0, rows, 0);
    return;
  }
  tfrt_kernel_parallel_for(context, rows, (double)job->width * TFRT_BYTE_NS + (double)job->count,
                           copy_bands, job);
}

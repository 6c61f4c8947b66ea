/* Takes a product's sums from the registers, through the epilogue, to the result. */
#pragma once

#include "ops/simd/gemm.h"
#include "ops/simd/tile.h"

typedef vf32 tile_sums[TFRT_GEMM_MAX_ROWS][TFRT_GEMM_MAX_PANELS];

static TFRT_ALWAYS_INLINE void store_tile(const tfrt_gemm_strip *strip, tile_sums sums, int rows,
                                          int panels, size_t row) {
  const tfrt_epilogue *epilogue = &strip->epilogue;
  size_t stride = strip->c_stride, width = (size_t)panels * LANES;
  float *c = strip->c + row * stride;
  if (strip->columns < width || epilogue->activation.kind > TFRT_ACTIVATION_CLAMP) {
    float spilled[VECTOR_REGISTERS * LANES];
    UNROLLED for (int i = 0; i < rows; i++) {
      UNROLLED for (int p = 0; p < panels; p++) {
        vf32_store(spilled + i * width + (size_t)p * LANES, sums[i][p]);
      }
    }
    tfrt_epilogue rest = tfrt_epilogue_at(epilogue, row * stride, 0);

    apply_epilogue(&rest, spilled, width, rows, strip->columns, c, stride);
    return;
  }
  if (epilogue->scale) {
    UNROLLED for (int p = 0; p < panels; p++) {
      vf32 scale = vf32_load(epilogue->scale + (size_t)p * LANES);
      vf32 bias = epilogue->bias ? vf32_load(epilogue->bias + (size_t)p * LANES) : (vf32){0};
      UNROLLED for (int i = 0; i < rows; i++) sums[i][p] = sums[i][p] * scale + bias;
    }
  } else if (epilogue->bias) {
    UNROLLED for (int p = 0; p < panels; p++) {
      vf32 bias = vf32_load(epilogue->bias + (size_t)p * LANES);
      UNROLLED for (int i = 0; i < rows; i++) sums[i][p] += bias;
    }
  }
  if (epilogue->addend) {
    const float *addend = epilogue->addend + row * stride;
    UNROLLED for (int i = 0; i < rows; i++) {
      UNROLLED for (int p = 0; p < panels; p++) {
        sums[i][p] += vf32_load(addend + i * stride + (size_t)p * LANES);
      }
    }
  }
  if (epilogue->activation.kind == TFRT_ACTIVATION_CLAMP) {
    float low = epilogue->activation.low, high = epilogue->activation.high;
    UNROLLED for (int i = 0; i < rows; i++) {
      UNROLLED for (int p = 0; p < panels; p++) sums[i][p] = vf32_clamp(sums[i][p], low, high);
    }
  }
  UNROLLED for (int i = 0; i < rows; i++) {
    UNROLLED for (int p = 0; p < panels; p++) {
      vf32_store(c + i * stride + (size_t)p * LANES, sums[i][p]);
    }
  }
}

/* The result and the addend, `offset` floats on. */
static TFRT_ALWAYS_INLINE void prefetch_tile(const tfrt_gemm_strip *strip, int rows, int panels,
                                             size_t offset) {
  const float *addend = strip->epilogue.addend;
  size_t at = offset * sizeof(float);
  UNROLLED for (int i = 0; i < rows; i++, at += strip->c_stride * sizeof(float)) {
    UNROLLED for (int line = 0; line < panels * TFRT_SIMD_BYTES; line += TFRT_CACHE_LINE) {
      prefetch(strip->c, at + line);
      if (addend && addend != strip->c) prefetch(addend, at + line);
    }
  }
}

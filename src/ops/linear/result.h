/* Output 0 of a product or a window op. The kernel fills in `data`, in its compute dtype, with the
 * channels last, and applies `epilogue`; whatever else the output needs is done around that. */
#pragma once

#include "executor/taping.h"
#include "ops/linear/fusion.h"
#include "ops/linear/operands.h"

typedef struct {
  /* Set these before opening. */
  tfrt_dtype dtype, compute_dtype;
  const tfrt_shape *shape;   /* The output's own, but for an addend that broadcasts. */
  const tfrt_fusion *fusion; /* May be NULL. Only for float32 as the compute dtype. */
  size_t channels;           /* How many values a bias has. */
  bool is_channels_first;
  bool spares_addend; /* The kernel cannot write over its addend. */

  void *data;
  int64_t count; /* With none, leave `data` alone, but still close. */
  tfrt_epilogue epilogue;
  tfrt_tensor *tensor; /* The output, if `data` is its own. */
} tfrt_result;

tfrt_status tfrt_result_open(tfrt_context *context, tfrt_result *result);

tfrt_status tfrt_result_convert(tfrt_context *context, const tfrt_result *result);

static inline tfrt_status tfrt_result_close(tfrt_context *context, const tfrt_result *result) {
  return result->tensor ? NULL : tfrt_result_convert(context, result);
}

/* For a float32 result of that shape on a tape. False unless an epilogue does all of the fusion. */
bool tfrt_taped_epilogue(const tfrt_taping *taping, const tfrt_fusion *fusion,
                         const tfrt_shape *shape, tfrt_epilogue *out_epilogue);

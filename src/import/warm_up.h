/* A SavedModel's warm-up requests: TFRecords that each hold a PredictionLog. */
#pragma once

#include "base/arena.h"
#include "tensor/tensor.h"

#define TFRT_WARM_UP_FILE "assets.extra/tf_serving_warmup_requests"

typedef struct {
  const char *signature; /* "" for the default one; NULL for a kind of request that we skip. */
  size_t input_count;
  const char **names;
  tfrt_tensor **inputs;
} tfrt_warm_up_request;

/* Takes the first record off `records`. The request lives in `arena`. */
tfrt_status tfrt_take_warm_up_request(tfrt_arena *arena, tfrt_bytes *records,
                                      tfrt_warm_up_request *out_request);

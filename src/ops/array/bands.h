/* Copies between a tensor and its pieces along one axis. Seen as a matrix whose rows are the axes
 * before that one, the whole has each piece as a band of its columns. */
#pragma once

#include "executor/kernel.h"

typedef struct {
  char *data;
  size_t width; /* Bytes in one row. */
} tfrt_band;

enum { TFRT_USUAL_BANDS = 32 };

typedef struct {
  char *whole;
  size_t width;
  bool joins; /* Otherwise it cuts. */
  tfrt_band *pieces;
  size_t count;
  tfrt_band usual[TFRT_USUAL_BANDS];
} tfrt_bands;

static inline tfrt_status tfrt_bands_init(tfrt_bands *job, tfrt_context *context, size_t capacity,
                                          bool joins) {
  job->joins = joins;
  job->count = job->width = 0;
  job->pieces = job->usual;
  return capacity <= TFRT_USUAL_BANDS ? NULL : TFRT_SCRATCH(context, job->pieces, capacity);
}

static inline void tfrt_bands_add(tfrt_bands *job, void *data, size_t width) {
  job->pieces[job->count++] = (tfrt_band){data, width};
  job->width += width;
}

void tfrt_bands_copy(tfrt_bands *job, const tfrt_context *context, const tfrt_tensor *whole,
                     int axis);

/* The search for the likeliest labellings of one sequence of CTC scores. */
#pragma once

#include "executor/kernel.h"

typedef struct tfrt_beam_search tfrt_beam_search;

/* In scratch memory, for sequences of up to `steps` steps. The last class is the blank. */
tfrt_status tfrt_beam_search_create(tfrt_context *context, size_t steps, int32_t classes,
                                    int32_t width, tfrt_beam_search **out_search);

/* Searches the logits, whose steps are `stride` apart. Returns how many labellings it has kept. */
int32_t tfrt_beam_search_run(tfrt_beam_search *search, const float *logits, size_t steps,
                             size_t stride);

/* Writes the labels of the labelling at `place`, where 0 is the likeliest, and returns their
 * number. */
size_t tfrt_beam_search_result(const tfrt_beam_search *search, int32_t place, int32_t *out_labels,
                               float *out_log_probability);

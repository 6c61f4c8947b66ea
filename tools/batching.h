/* The batch queues that --batch-requests puts in front of signatures, and --batch-counters. */
#pragma once

#include "command_line.h"

typedef struct batching batching;

batching *batching_create(const settings *given);

/* Prints the counters first, if they were asked for. `self` and `model` may be NULL. */
void batching_destroy(batching *self, const tfrt_model *model);

/* The queues that have been made so far. NULL past the end. */
const tfrt_batch_queue *batching_queue(const batching *self, size_t index);

/* Replaces `*signature` with that of its queue, if the flags ask for one. One thread at a time. */
tfrt_status batching_apply(batching *self, const tfrt_signature **signature);

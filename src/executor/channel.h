/* A promise and its future as values of a program: two scalar variants that carry one tensor, or
 * nothing, from a function to others that run beside it. A promise that is dropped unset fails its
 * future, so unwinding a frame wakes whoever waits for it. */
#pragma once

#include "executor/future.h"
#include "executor/kernel.h"

tfrt_status tfrt_channel_create(tfrt_engine *engine, tfrt_tensor **out_promise,
                                tfrt_tensor **out_future);

/* Completes a promise with `error`, or else with `moved`, which may be NULL. Takes over both, even
 * if it fails: with INTERNAL, when `promise` is none or has been set. */
tfrt_status tfrt_channel_set(const tfrt_tensor *promise, tfrt_status error, tfrt_tensor *moved);

/* What stands behind a future, while the tensor lives; NULL if it is none. Its value is a tensor.
 */
tfrt_future *tfrt_channel_future(const tfrt_tensor *future);

/* An asynchronous kernel: input 0 is a future, and output 0, if there is one, its value. */
void tfrt_channel_await(const void *state, tfrt_context *context);
